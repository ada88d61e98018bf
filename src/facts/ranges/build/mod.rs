//! Turns a function into equations, in one walk of its dominator tree.

mod edges;

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::equation::{ALWAYS, Equation, Rule, Term, intrinsic, tracked_bits};
use super::interval::{Bounds, clamp, signed_limits};
use super::scopes::Scopes;
use crate::facts::FlowGraph;
use crate::facts::conditions::comparison;
use crate::ir::{BlockId, Flags, Op, Predicate, Type, ValueId};

/// How many of the latest facts on the way to a join are carried across it. With no limit, `n` nested conditions
/// could need `n` squared equations.
const MAX_JOINED_FACTS: usize = 32;

type Terms = SmallVec<[Term; 4]>;

pub(super) fn equations(flow: FlowGraph<'_>) -> (Vec<Equation>, Scopes) {
    let FlowGraph { function, cfg, dominators, .. } = flow;
    let mut builder = Builder {
        flow,
        equations: Vec::with_capacity(function.values.len() + 10 * function.blocks.len()),
        scopes: Scopes::new(function),
        declared: function.declared_ranges.iter().map(|&(value, low, high)| (value, (low, high))).collect(),
        constants: FxHashMap::default(),
        open_cycles: Vec::new(),
    };
    builder.push_certain(Rule::Any, [ALWAYS; 2], 1);
    (0..function.argument_count).for_each(|argument| builder.define(ValueId(argument)));

    // With siblings in reverse postorder, only an edge that closes a cycle leads to a block already walked.
    let mut stack = vec![BlockId::ENTRY];
    while let Some(block) = stack.pop() {
        builder.block(block);
        let first_child = stack.len();
        stack.extend_from_slice(dominators.children(block));
        stack[first_child..].sort_unstable_by_key(|&child| Reverse(cfg.rpo_index(child)));
    }
    builder.close_cycles();
    (builder.equations, builder.scopes)
}

struct Builder<'a> {
    flow: FlowGraph<'a>,
    equations: Vec<Equation>,
    scopes: Scopes,
    declared: FxHashMap<ValueId, Bounds>,
    constants: FxHashMap<(i64, u8), Term>,
    open_cycles: Vec<OpenCycle>,
}

/// A [`Rule::Cycle`] whose second input comes from blocks that the walk has yet to see.
struct OpenCycle {
    term: Term,
    head: BlockId,
    /// The source of each edge, with the value that it brings, if any.
    edges: SmallVec<[(BlockId, Option<ValueId>); 1]>,
}

/// Blocks and joins.
impl Builder<'_> {
    fn block(&mut self, block: BlockId) {
        let FlowGraph { module, function, dominators, .. } = self.flow;
        let mark = self.scopes.mark();
        let mut reached = dominators.idom(block).map_or(ALWAYS, |dominator| self.enter(block, dominator));
        for &id in &function[block].instructions {
            self.define(id);
            if matches!(intrinsic(module, function, id), Some("assume" | "experimental.guard"))
                && function[function[id].operands[0]].ty == Type::BOOL
            {
                reached = self.learn(function[id].operands[0], true, reached);
            }
        }
        self.scopes.end_block(block, reached, mark);
        self.leave(block, reached);
    }

    /// Takes on what holds on every edge into `block`. The result is empty if none of them is taken.
    fn enter(&mut self, block: BlockId, dominator: BlockId) -> Term {
        let FlowGraph { cfg, dominators, .. } = self.flow;
        self.scopes.enter_below(dominator);
        // A loop's back edges add nothing: what is defined outside it has not changed since it was entered.
        let entering = |&from: &BlockId| cfg.is_reachable(from) && !dominators.dominates(block, from);
        let sources: SmallVec<[_; 4]> = cfg.predecessors(block).iter().copied().filter(entering).collect();
        if let [from] = sources[..] {
            self.scopes.inherit(from, block);
        } else if sources.iter().all(|&from| self.scopes.reached(from).is_some()) {
            self.join_facts(block, dominator, &sources);
        }
        let reached = self.merge(block, sources.iter().map(|&from| (from, None)), 1);
        self.equations[reached as usize].never_poison = true;
        reached
    }

    fn join_facts(&mut self, block: BlockId, dominator: BlockId, sources: &[BlockId]) {
        let FlowGraph { function, dominators, .. } = self.flow;
        let mut values: SmallVec<[_; 8]> =
            self.scopes.narrowed_since(dominator, sources[0], block).take(MAX_JOINED_FACTS).collect();
        values.sort_unstable();
        values.dedup();
        for value in values {
            let before = self.scopes.current(value);
            if function[value].block.is_none_or(|home| dominators.dominates(home, dominator))
                && sources.iter().all(|&from| self.scopes.on_edge(value, from, block) != before)
                && let Some(bits) = tracked_bits(function, value)
            {
                let joined = self.merge(block, sources.iter().map(|&from| (from, Some(value))), bits);
                self.scopes.narrow(value, joined);
            }
        }
    }

    /// The union of what each edge into `head` brings, if it is taken.
    fn merge(&mut self, head: BlockId, edges: impl Iterator<Item = (BlockId, Option<ValueId>)>, bits: u8) -> Term {
        let (mut early, mut late) = (Terms::new(), SmallVec::new());
        for (from, value) in edges {
            match self.scopes.reached(from) {
                Some(_) => early.extend(self.brought(from, head, value, bits)),
                None => late.push((from, value)),
            }
        }
        let entering = self.union(early, bits);
        if late.is_empty() {
            return entering;
        }
        let term = self.push(Rule::Cycle, [entering; 2], bits);
        self.open_cycles.push(OpenCycle { term, head, edges: late });
        term
    }

    fn close_cycles(&mut self) {
        for OpenCycle { term, head, edges } in std::mem::take(&mut self.open_cycles) {
            let bits = self.equations[term as usize].bits;
            let brought = edges.into_iter().filter_map(|(from, value)| self.brought(from, head, value, bits)).collect();
            self.equations[term as usize].inputs[1] = self.union(brought, bits);
        }
    }

    fn brought(&mut self, from: BlockId, to: BlockId, value: Option<ValueId>, bits: u8) -> Option<Term> {
        let taken = self.scopes.taken(from, to)?;
        let Some(value) = value else { return Some(taken) };
        let term = self.scopes.on_edge(value, from, to).unwrap_or_else(|| self.term(value, bits));
        Some(self.push(Rule::Gate, [term, taken], bits))
    }
}

/// Instructions.
impl Builder<'_> {
    fn define(&mut self, id: ValueId) {
        let FlowGraph { module, function, .. } = self.flow;
        let Some(bits) = tracked_bits(function, id) else { return };
        let value = &function[id];
        let mut term = match (&value.op, value.block, &value.operands[..]) {
            (Op::Phi(_), Some(block), _) => {
                self.merge(block, function.incoming(id).map(|(from, value)| (from, Some(value))), bits)
            }
            (Op::Select, _, &[condition, if_true, if_false]) => {
                let arms = [self.arm(if_true, condition, true, bits), self.arm(if_false, condition, false, bits)];
                self.push(Rule::Union, arms, bits)
            }
            _ => match Rule::of_instruction(module, function, id) {
                Some((rule, operands)) => {
                    let operand_bits = tracked_bits(function, operands[0]).unwrap_or(bits);
                    let inputs = operands.map(|operand| self.term(operand, operand_bits));
                    self.push(rule, inputs, bits)
                }
                None => self.push(Rule::Any, [ALWAYS; 2], bits),
            },
        };
        if let Some(&bounds) = self.declared.get(&id) {
            let (low, high) = clamp(bounds, signed_limits(bits.into()));
            term = self.push(Rule::Declared(low as i64, high as i64), [term, ALWAYS], bits);
        }
        self.equations[term as usize].never_poison |= value.flags.contains(Flags::NOUNDEF);
        self.scopes.define(id, term);
    }

    /// What a `select` yields when its condition is `outcome`.
    fn arm(&mut self, value: ValueId, condition: ValueId, outcome: bool, bits: u8) -> Term {
        let mut term = self.term(value, bits);
        if let Some((left, predicate, right)) = comparison(self.flow.function, condition, outcome) {
            for (tested, predicate, other) in [(left, predicate, right), (right, predicate.swapped(), left)] {
                if tested == value {
                    let other = self.term(other, bits);
                    term = self.push(Rule::Satisfying(predicate), [term, other], bits);
                }
            }
        }
        let test = [self.term(condition, 1), self.constant(-i64::from(outcome), 1)];
        let chosen = self.push(Rule::Satisfying(Predicate::Eq), test, 1);
        self.push(Rule::Gate, [term, chosen], bits)
    }
}

/// Terms.
impl Builder<'_> {
    /// The term for `value` where the walk is now.
    fn term(&mut self, value: ValueId, bits: u8) -> Term {
        match (self.scopes.current(value), self.flow.function.constant(value)) {
            (Some(term), _) => term,
            (None, Some(number)) => self.constant(number as i64, bits),
            (None, None) => self.push(Rule::Any, [ALWAYS; 2], bits),
        }
    }

    fn constant(&mut self, number: i64, bits: u8) -> Term {
        let next = self.equations.len() as Term;
        let term = *self.constants.entry((number, bits)).or_insert(next);
        if term == next {
            self.push_certain(Rule::Between(number, number), [ALWAYS; 2], bits);
        }
        term
    }

    /// A balanced tree, so that a change to one of many inputs is cheap.
    fn union(&mut self, mut terms: Terms, bits: u8) -> Term {
        let mut next = 0;
        while next + 1 < terms.len() {
            terms.push(self.push(Rule::Union, [terms[next], terms[next + 1]], bits));
            next += 2;
        }
        terms.pop().unwrap_or_else(|| self.push_certain(Rule::Between(0, -1), [ALWAYS; 2], bits))
    }

    fn gate(&mut self, reached: Term, test: Term) -> Term {
        self.push_certain(Rule::Gate, [reached, test], 1)
    }

    fn push(&mut self, rule: Rule, inputs: [Term; 2], bits: u8) -> Term {
        self.equations.push(Equation { rule, inputs, bits, never_poison: false });
        self.equations.len() as Term - 1
    }

    /// Adds a term that is never poison.
    fn push_certain(&mut self, rule: Rule, inputs: [Term; 2], bits: u8) -> Term {
        self.equations.push(Equation { rule, inputs, bits, never_poison: true });
        self.equations.len() as Term - 1
    }
}
