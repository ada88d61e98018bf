//! Whether a loop is written in OpenMP's canonical form, as far as unoptimised IR shows.

use rustc_hash::FxHashSet;

use super::Reader;
use crate::ir::{BinaryOp, BlockId, CastOp, Encoding, Op, Predicate, ValueId};
use crate::normalize::Root;

const NOT_CANONICAL: &str = "it is not of the form `for (i = first; i < bound; i += step)`";

/// The parts of a canonical loop, in the input.
pub(super) struct Form {
    /// The address of its counter.
    pub counter: Root,
    /// The blocks that decide whether it goes on.
    pub test: Vec<BlockId>,
    pub latch: BlockId,
    /// What its first value, bound and step are read from.
    pub controls: FxHashSet<Root>,
    /// Its first value and the one after its last, if it is written `for (i = first; i < end; i++)`.
    pub range: Option<[ValueId; 2]>,
    /// What must hold for OpenMP, which counts the iterations beforehand, to run the same ones.
    pub condition: Option<&'static str>,
}

impl Reader<'_> {
    pub(super) fn form(&self) -> Result<Form, &'static str> {
        let (facts, input) = (self.context.scope.facts, self.input);
        let (&[(exiting, _)], &[latch]) = (facts.regions.loop_exits(self.id), facts.flow.loops.latches(self.id)) else {
            return Err("it has more than one way out");
        };
        let (exiting, latch) = (self.normalized.input_block(exiting), self.normalized.input_block(latch));
        let form = match input[exiting].successors[..] {
            [body, exit] if self.blocks.contains(&body) && !self.blocks.contains(&exit) => match self.is_fortran {
                true => self.do_form(latch, [body, exit]).filter(|_| exiting == self.header),
                false => self.for_form(exiting, latch, body),
            },
            _ => None,
        };
        form.ok_or(if self.is_fortran { "it is not a counted `do` loop" } else { NOT_CANONICAL })
    }

    /// flang counts in two phis, and stores the first to the variable on the way into the body and out of the loop.
    fn do_form(&self, latch: BlockId, successors: [BlockId; 2]) -> Option<Form> {
        let input = self.input;
        let [counter, at_exit] = successors.map(|block| {
            let store = input[block].instructions.iter().map(|&id| &input[id]).find(|it| it.op == Op::Store)?;
            let source = self.without_casts(store.operands[0]);
            input.phis(self.header).any(|phi| phi == source).then(|| Root::of(input, store.operands[1]))
        });
        let incoming = input.phis(self.header).flat_map(|phi| input.incoming(phi));
        let first_values = incoming.filter(|(from, _)| !self.blocks.contains(from)).map(|(_, value)| value);
        let counter = counter.filter(|&it| Some(it) == at_exit && self.declaration(it).is_some())?;
        let controls = self.read_by(first_values);
        Some(Form { counter, test: vec![self.header], latch, controls, range: None, condition: None })
    }

    fn for_form(&self, exiting: BlockId, latch: BlockId, body: BlockId) -> Option<Form> {
        let input = self.input;
        let test = self.blocks_before(exiting).filter(|test| !test.contains(&latch))?;
        // The step of a `for` stands before its body in the text. That of a `while` is a part of the body.
        let in_body = input[body].instructions.iter().find_map(|&id| self.position(input[id].debug));
        let in_latch = input[latch].instructions.iter().find_map(|&id| self.position(input[id].debug));
        if let Some(counter) = self.range_iterator(latch) {
            return Some(Form { counter, test, latch, controls: FxHashSet::default(), range: None, condition: None });
        }
        let [step] = self.assignments([latch])[..] else { return None };
        if in_latch? >= in_body? || !self.assignments(test.iter().copied()).is_empty() {
            return None;
        }
        let counter = Root::of(input, input[step].operands[1]);
        let (stride, direction) = self.step(input[step].operands[0], counter)?;
        let condition = &input[*input[input.terminator(exiting)].operands.first()?];
        let (Op::ICmp(predicate), &[left, right]) = (&condition.op, &condition.operands[..]) else { return None };
        let (predicate, bound) = match self.is_plain_use_of(left, counter) {
            true => (*predicate, right),
            false => (predicate.swapped(), Some(left).filter(|_| self.is_plain_use_of(right, counter))?),
        };
        // The test of `for (i = n; i; i--)` has no operator, and so has the position of the `for`.
        let is_bare = input.constant(bound) == Some(0) && condition.debug == input[input.terminator(exiting)].debug;
        let fits = match predicate {
            Predicate::Slt | Predicate::Sle | Predicate::Ult | Predicate::Ule => direction.is_none_or(|it| it > 0),
            Predicate::Sgt | Predicate::Sge | Predicate::Ugt | Predicate::Uge => direction.is_none_or(|it| it < 0),
            Predicate::Ne => direction.is_some_and(|it| it.abs() == 1) && !is_bare,
            Predicate::Eq => false,
        };
        let is_set_elsewhere =
            |id: ValueId| id != step && input[id].op == Op::Store && self.is_address_of(input[id].operands[1], counter);
        // A bound may pass through temporaries, as those of `std::min` do.
        let in_test = test.iter().flat_map(|&block| &input[block].instructions).map(|&id| &input[id]);
        let passed = in_test.filter(|it| it.op == Op::Store).map(|store| store.operands[0]);
        let first = self.first_value(counter)?;
        let is_plain = matches!(predicate, Predicate::Slt | Predicate::Ult) && direction == Some(1);
        let range = is_plain.then_some([first, bound]);
        let controls = self.read_by([first, bound, stride].into_iter().chain(passed));
        let condition = self.count_condition(counter, predicate, [first, bound], direction).ok()?;
        let is_canonical = fits && !controls.contains(&counter) && !self.instructions().any(is_set_elsewhere);
        is_canonical.then_some(Form { counter, test, latch, controls, range, condition })
    }

    /// Whether a value is a variable with no cast in the source. An implicit one has the position of its operand.
    fn is_plain_use_of(&self, value: ValueId, variable: Root) -> bool {
        let [cast, load] = [value, self.without_casts(value)].map(|it| &self.input[it]);
        self.is_load_of(value, variable) && cast.op != Op::Cast(CastOp::Trunc) && cast.debug == load.debug
    }

    /// OpenMP takes `!=` for `<` or `>`, and both bounds in the counter's type. It fails if the count is surely another.
    fn count_condition(
        &self,
        counter: Root,
        predicate: Predicate,
        [first, bound]: [ValueId; 2],
        direction: Option<i128>,
    ) -> Result<Option<&'static str>, ()> {
        let ty = self.declaration(counter).and_then(|variable| self.module.variable_type(variable)).ok_or(())?;
        let encoding = self.module.source_type(ty).encoding;
        let may_be_negative = |value| self.input.constant(value).is_none_or(|it| it < 0);
        let is_signed = matches!(predicate, Predicate::Slt | Predicate::Sle | Predicate::Sgt | Predicate::Sge);
        let is_mixed = match (predicate, encoding) {
            (Predicate::Ne, Encoding::Unsigned) => {
                return match self.input.constant(if direction == Some(1) { first } else { bound }) {
                    Some(0) => Ok(None),
                    Some(..0) => Err(()),
                    _ => Ok(Some("the counter does not wrap around")),
                };
            }
            (Predicate::Ne, _) => false,
            (_, Encoding::Unsigned) => is_signed && may_be_negative(bound),
            (_, Encoding::Signed) => !is_signed && may_be_negative(first),
            _ => false,
        };
        Ok(is_mixed.then_some("neither bound of the loop is negative"))
    }

    /// The hidden iterator that the latch of a range-based `for` advances.
    fn range_iterator(&self, latch: BlockId) -> Option<Root> {
        let operands = self.input[latch].instructions.iter().flat_map(|&id| &self.input[id].operands);
        operands.map(|&operand| Root::of(self.input, operand)).find(|&root| {
            self.declaration(root).is_some_and(|variable| {
                self.module.has_flag(variable, "flags", "DIFlagArtificial")
                    && self.module.variable_name(variable).is_some_and(|name| name.starts_with("__begin"))
            })
        })
    }

    /// The blocks from the header up to a block, unless a path passes that by.
    fn blocks_before(&self, last: BlockId) -> Option<Vec<BlockId>> {
        const MAX_TEST_BLOCKS: usize = 64;
        let (mut found, mut next) = (vec![self.header], 0);
        while let Some(&block) = found.get(next) {
            for &successor in self.input[block].successors.iter().filter(|_| block != last) {
                if self.blocks.contains(&successor) && !found.contains(&successor) {
                    found.push(successor);
                }
            }
            next = Some(next + 1).filter(|&count| count < MAX_TEST_BLOCKS)?;
        }
        Some(found)
    }

    /// What a counter's next value adds to it or takes from it, and that amount with its sign if it is constant.
    pub(super) fn step(&self, next: ValueId, counter: Root) -> Option<(ValueId, Option<i128>)> {
        let next = &self.input[self.without_casts(next)];
        let (stride, sign) = match (&next.op, &next.operands[..]) {
            (Op::Binary(BinaryOp::Add) | Op::Gep(_), &[old, stride]) if self.is_load_of(old, counter) => (stride, 1),
            (Op::Binary(BinaryOp::Add), &[stride, old]) if self.is_load_of(old, counter) => (stride, 1),
            (Op::Binary(BinaryOp::Sub), &[old, stride]) if self.is_load_of(old, counter) => (stride, -1),
            _ => return None,
        };
        Some((stride, self.input.constant(stride).map(|amount| amount * sign)))
    }

    /// What the first part of a `for` stores to the counter, if it does nothing else.
    fn first_value(&self, counter: Root) -> Option<ValueId> {
        let flow = self.context.scope.facts.flow;
        let is_outside = |&&from: &&BlockId| flow.cfg.is_reachable(from) && !flow.loops.contains(self.id, from);
        let before = self.normalized.input_block(*flow.cfg.predecessors(self.header).iter().find(is_outside)?);
        let start = self.position(Some(self.start));
        let mut stores = self.assignments([before]);
        stores.retain(|&store| self.position(self.input[store].debug) >= start);
        let [store] = stores[..] else { return None };
        self.is_address_of(self.input[store].operands[1], counter).then(|| self.input[store].operands[0])
    }

    /// Whether the body of this loop is just another, whose bounds read nothing that this one writes.
    pub(super) fn holds_only(&self, form: &Form, written: &[Root], (inner, inner_form): (&Reader, &Form)) -> bool {
        let between = self.blocks.iter().filter(|it| !inner.blocks.contains(it) && !form.test.contains(it));
        let is_control = |&id: &ValueId| match self.input[id].op {
            Op::Store => [form.counter, inner_form.counter].contains(&Root::of(self.input, self.input[id].operands[1])),
            Op::Call(_) | Op::Branch | Op::Switch => false,
            _ => true,
        };
        between.flat_map(|&block| &self.input[block].instructions).all(is_control)
            && inner_form.condition.is_none()
            && self.range_iterator(inner_form.latch).or(self.range_iterator(form.latch)).is_none()
            && !written.iter().chain([&form.counter]).any(|root| inner_form.controls.contains(root))
    }

    /// The stores of some blocks, less those to the compiler's temporaries.
    fn assignments(&self, blocks: impl IntoIterator<Item = BlockId>) -> Vec<ValueId> {
        let is_temporary = |address| match Root::of(self.input, address) {
            root @ Root::Value(slot) => {
                matches!(self.input[slot].op, Op::Alloca(_)) && self.declaration(root).is_none()
            }
            Root::Global(_) => false,
        };
        let all = blocks.into_iter().flat_map(|block| self.input[block].instructions.iter().copied());
        all.filter(|&id| self.input[id].op == Op::Store && !is_temporary(self.input[id].operands[1])).collect()
    }

    /// The variables from which some values are computed.
    fn read_by(&self, values: impl IntoIterator<Item = ValueId>) -> FxHashSet<Root> {
        let (mut pending, mut seen): (Vec<_>, FxHashSet<_>) = (values.into_iter().collect(), FxHashSet::default());
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                pending.extend(&self.input[id].operands);
                pending.extend(self.choices_before(id));
            }
        }
        seen.into_iter().map(|id| Root::of(self.input, id)).collect()
    }

    /// The conditions of the `?:` that a phi joins, whose blocks clang lays out in one run.
    fn choices_before(&self, phi: ValueId) -> impl Iterator<Item = ValueId> {
        let input = self.input;
        let (first, join) = (input.incoming(phi).map(|way| way.0.0).min(), input[phi].block.map(|it| it.0));
        let run =
            first.zip(join).filter(|_| !self.is_fortran).map_or(0..0, |(first, join)| first.saturating_sub(1)..join);
        run.flat_map(move |block| input[input.terminator(BlockId(block))].operands.iter().copied())
    }

    pub(super) fn is_load_of(&self, value: ValueId, variable: Root) -> bool {
        let value = &self.input[self.without_casts(value)];
        value.op == Op::Load && self.is_address_of(value.operands[0], variable)
    }

    pub(super) fn is_address_of(&self, pointer: ValueId, variable: Root) -> bool {
        !matches!(self.input[pointer].op, Op::Gep(_)) && Root::of(self.input, pointer) == variable
    }

    pub(super) fn without_casts(&self, mut value: ValueId) -> ValueId {
        while matches!(self.input[value].op, Op::Cast(CastOp::SExt | CastOp::ZExt | CastOp::Trunc)) {
            value = self.input[value].operands[0];
        }
        value
    }

    /// The line and column of a debug node.
    pub(super) fn position(&self, node: Option<u32>) -> Option<(u32, u32)> {
        self.module.source_location(node?).map(|it| (it.line, it.column)).filter(|it| it.0 > 0)
    }
}
