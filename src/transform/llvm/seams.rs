//! Joins new code to a function: the way in, the way out, and the later uses of what the SCoP defines.
//!
//! The input's blocks stay as the fallback. A value of theirs that later code uses meets the new code's in a phi of the exit.

use std::fmt::Write;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::cfg::{Cfg, Dominators, Exit};
use crate::facts::{callee_name, is_intrinsic};
use crate::ir::{BlockId, Function, Module, ModuleText, Op, Span, ValueId};
use crate::normalize::{Normalized, Start};
use crate::scop::code::Code;

pub(super) type Edits = Vec<(Range<usize>, String)>;

/// Where one SCoP lies among the input's blocks.
pub(super) struct Seam {
    /// The start of the names of its new code, and the label of the block that checks.
    pub prefix: String,
    pub start: Start,
    pub exit: Option<BlockId>,
    pub blocks: FxHashSet<BlockId>,
    /// The values for which each way out of the new code must give one: the exit's phis, and those that later code uses.
    pub outputs: Vec<ValueId>,
}

/// The new code of one SCoP.
pub(super) struct NewCode {
    pub blocks: String,
    pub allocas: String,
    /// The blocks that end it, without their branch to the exit, each with the value of each output.
    pub endings: Vec<(String, Vec<String>)>,
}

/// One function of the input.
pub(super) struct Seams<'a> {
    pub module: &'a Module,
    pub text: &'a ModuleText<'a>,
    pub function: &'a Function,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    /// The blocks in which each instruction is used. A phi uses its operand at the end of the predecessor.
    uses: Vec<Vec<BlockId>>,
    /// The exit that merges a value, and the name of that phi.
    merged: FxHashMap<ValueId, (BlockId, String)>,
    /// The input's blocks that new code goes around.
    bypassed: FxHashSet<BlockId>,
    /// The values of the working copy that new code leaves to no later code, neither by name nor in a stack slot.
    dropped: FxHashSet<ValueId>,
    /// From [`Normalized::hidden_uses`].
    hidden_uses: FxHashMap<ValueId, Vec<BlockId>>,
}

impl Seam {
    pub fn entry(&self) -> BlockId {
        let (Start::Header(block) | Start::Terminator(block)) = self.start;
        block
    }

    /// The block that goes on with the input's code.
    pub fn fallback(&self) -> String {
        format!("%{}.original", self.prefix)
    }

    /// The value with which a phi of the first header is entered.
    pub fn first_value(&self, phi: ValueId) -> String {
        format!("%{}.first{}", self.prefix, phi.0)
    }
}

impl<'a> Seams<'a> {
    pub fn new(
        module: &'a Module,
        text: &'a ModuleText<'a>,
        function: &'a Function,
        cfg: &'a Cfg,
        dominators: &'a Dominators,
        normalized: &Normalized,
    ) -> Self {
        let mut uses = vec![Vec::new(); function.values.len()];
        for block in function.block_ids().filter(|&block| cfg.is_reachable(block)) {
            for &id in &function[block].instructions {
                match function[id].op {
                    Op::Phi(_) => function.incoming(id).for_each(|(from, value)| uses[value.index()].push(from)),
                    _ => function[id].operands.iter().for_each(|value| uses[value.index()].push(block)),
                }
            }
        }
        let (merged, bypassed, dropped) = Default::default();
        let hidden_uses = normalized.hidden_uses();
        Self { module, text, function, cfg, dominators, uses, merged, bypassed, dropped, hidden_uses }
    }

    pub fn add(&mut self, normalized: &Normalized, code: &Code, prefix: String) -> Result<Seam, String> {
        let function = self.function;
        let is_input = |block: BlockId| block.index() < function.blocks.len();
        let start = match code.start {
            Start::Header(block) if is_input(block) => code.start,
            Start::Terminator(block) if normalized.has_input_terminator(block) => {
                Start::Terminator(normalized.input_block(block))
            }
            _ => return Err("it starts inside a callee".into()),
        };
        let exit = match code.exit {
            Some(Exit::Block(block)) if is_input(block) => Some(block),
            Some(Exit::Return) => None,
            _ => return Err("it ends inside a callee".into()),
        };
        let own = |&block: &BlockId| normalized.absorbed(block).iter().copied().chain([normalized.input_block(block)]);
        let mut blocks: FxHashSet<_> = code.blocks.iter().flat_map(own).collect();
        match start {
            Start::Terminator(block) => drop(blocks.remove(&block)),
            Start::Header(block) => {
                if self
                    .cfg
                    .predecessors(block)
                    .iter()
                    .any(|&from| function[function.terminator(from)].op == Op::Unknown)
                {
                    return Err("a computed jump leads to it".into());
                }
            }
        }
        let mut seam = Seam { prefix, start, exit, blocks, outputs: Vec::new() };
        let Some(exit) = exit else { return Ok(seam) };
        if function[exit].instructions.iter().any(|&id| function[id].op == Op::LandingPad) {
            return Err("it ends in a landing pad".into());
        }
        seam.outputs.extend(function.phis(exit));
        let left: FxHashSet<_> = code.outputs.iter().map(|output| output.value).collect();
        let mut dominating: Vec<_> =
            seam.blocks.iter().copied().filter(|&block| self.dominators.dominates(block, exit)).collect();
        dominating.sort_unstable();
        for id in dominating.into_iter().flat_map(|block| function[block].instructions.iter().copied()) {
            let outside = self.uses[id.index()].iter().copied().filter(|block| !seam.blocks.contains(block));
            let (after, elsewhere): (Vec<_>, Vec<_>) =
                outside.partition(|&block| self.dominators.dominates(exit, block));
            let is_invoke = function.terminator(function[id].block.unwrap_or(exit)) == id;
            if self.follows(&seam, exit, elsewhere) || (!after.is_empty() && is_invoke) {
                return Err("an error path that it shares with later code uses one of its values".into());
            }
            // A later SCoP's check may name a value that the input passes on only through a stack slot.
            seam.outputs.extend((!after.is_empty() || (left.contains(&id) && !is_invoke)).then_some(id));
        }
        self.bypassed.extend(&seam.blocks);
        let defined = code.blocks.iter().flat_map(|&block| &normalized.function()[block].instructions);
        self.dropped.extend(defined.filter(|id| !left.contains(id)));
        for &id in seam.outputs.iter().filter(|&&id| function[id].block != Some(exit)) {
            self.merged.insert(id, (exit, format!("%{}.merged{}", seam.prefix, id.0)));
        }
        Ok(seam)
    }

    /// Whether a path from the exit reaches one of some blocks without passing through the SCoP.
    fn follows(&self, seam: &Seam, exit: BlockId, mut blocks: Vec<BlockId>) -> bool {
        let mut seen = FxHashSet::default();
        while let Some(block) = blocks.pop() {
            if block == exit {
                return true;
            } else if !seam.blocks.contains(&block) && block != seam.entry() && seen.insert(block) {
                blocks.extend_from_slice(self.cfg.predecessors(block));
            }
        }
        false
    }

    /// What stands for an argument or an instruction at the end of a block.
    pub fn name(&self, id: ValueId, at: BlockId) -> String {
        match self.merged.get(&id).filter(|(exit, _)| self.dominators.dominates(*exit, at)) {
            Some((_, merged)) => merged.clone(),
            None => format!("%{}", self.module.spelling(self.function[id].name)),
        }
    }

    /// Whether an argument or an instruction has a name at the end of a block on the ways through new code too.
    pub fn is_named(&self, id: ValueId, at: BlockId) -> bool {
        !self.function[id].block.is_some_and(|block| self.bypassed.contains(&block))
            || self.merged.get(&id).is_some_and(|(exit, _)| self.dominators.dominates(*exit, at))
    }

    pub fn is_dropped(&self, value: ValueId) -> bool {
        self.dropped.contains(&value)
    }

    /// Whether the input's code after a SCoP needs a value of the working copy, though the copy does not.
    pub fn is_needed_after(&self, seam: &Seam, value: ValueId) -> bool {
        let uses = self.hidden_uses.get(&value).zip(seam.exit);
        uses.is_some_and(|(blocks, exit)| self.follows(seam, exit, blocks.clone()))
    }

    fn label(&self, block: BlockId) -> String {
        format!("%{}", self.module.spelling(self.function[block].name))
    }

    /// The edits that put the new code in. A seam without any still gets the phis that others may have named.
    pub fn sew(&self, parts: &[(Seam, Option<NewCode>)], edits: &mut Edits) {
        let function = self.function;
        let done = || parts.iter().filter_map(|(seam, code)| Some((seam, code.as_ref()?)));
        let sewing = Sewing {
            seams: self,
            starts: done()
                .map(|(seam, _)| (seam.start, seam))
                .map(|(start, seam)| (seam.entry(), matches!(start, Start::Header(_)), seam))
                .map(|(block, is_header, seam)| ((block, is_header), seam))
                .collect(),
            parts,
        };
        let transient = sewing.transient_slots();
        let mut first_phis = FxHashMap::<BlockId, String>::default();
        for block in function.block_ids() {
            let mut phis = String::new();
            sewing.merge(block, &mut phis);
            // No debug record may come before a phi.
            let start = self.text.function(function).block_starts[block.index()] as usize;
            let allocas = done().filter(|_| block == BlockId::ENTRY).map(|(_, code)| &*code.allocas);
            let merges = if sewing.header(block).is_some() { String::new() } else { std::mem::take(&mut phis) };
            edits.push((start..start, allocas.collect::<String>() + &merges));
            for &id in &function[block].instructions {
                let Some(written) = self.text.instruction(function, id) else { continue };
                let whole = written.whole.start as usize..written.whole.end as usize;
                if matches!(function[id].op, Op::Phi(_)) {
                    edits.push(sewing.phi(id, block, &mut phis));
                    continue;
                } else if self.marked_slot(id).is_some_and(|slot| transient.contains(&slot)) {
                    edits.push((whole, String::new()));
                    continue;
                }
                if let Some(seam) = sewing.starts.get(&(block, false)).filter(|_| id == function.terminator(block)) {
                    edits.push((
                        whole.start..whole.start,
                        format!("br label %{}\n\n{}:\n  ", seam.prefix, &seam.fallback()[1..]),
                    ));
                }
                let range = |span: Span| span.start as usize..span.end as usize;
                edits.extend(
                    written
                        .locals
                        .iter()
                        .filter(|(_, id)| self.merged.contains_key(id))
                        .map(|&(span, id)| (range(span), self.name(id, block))),
                );
                edits.extend(written.labels.iter().filter_map(|&(span, to)| {
                    Some((range(span), format!("%{}", sewing.checked_edge(block, to)?.prefix)))
                }));
            }
            first_phis.insert(block, phis);
        }
        let mut blocks = String::new();
        for (seam, code) in done() {
            let phis = if let Start::Header(header) = seam.start { &*first_phis[&header] } else { "" };
            let _ = write!(blocks, "\n{}:\n  {}", seam.prefix, phis);
            blocks += code.blocks.split_once(":\n").map_or("", |(_, rest)| rest.trim_start());
            if let Start::Header(header) = seam.start {
                let _ = write!(blocks, "\n{}:\n  br label {}\n", &seam.fallback()[1..], self.label(header));
            }
            for ((label, _), exit) in code.endings.iter().zip(std::iter::repeat(seam.exit).map_while(|exit| exit)) {
                let target = sewing
                    .checked_edge(seam.entry(), exit)
                    .map_or_else(|| self.label(exit), |next| format!("%{}", next.prefix));
                let _ = write!(blocks, "\n{}:\n  br label {target}\n", &label[1..]);
            }
        }
        let end = self.text.function(function).end as usize;
        edits.push((end..end, blocks));
    }

    /// The slot whose lifetime an instruction starts or ends.
    fn marked_slot(&self, id: ValueId) -> Option<ValueId> {
        let name = callee_name(self.module, self.function, id).filter(|name| is_intrinsic(name, "lifetime"));
        name.and_then(|_| {
            self.function[id].operands.iter().copied().find(|&operand| self.function[operand].ty.is_pointer())
        })
    }
}

/// All the seams of a function, once it is known which have new code.
struct Sewing<'s, 'a> {
    seams: &'s Seams<'a>,
    /// Those with new code, by their entry and whether they start with it as a header.
    starts: FxHashMap<(BlockId, bool), &'s Seam>,
    parts: &'s [(Seam, Option<NewCode>)],
}

impl Sewing<'_, '_> {
    fn header(&self, block: BlockId) -> Option<&Seam> {
        self.starts.get(&(block, true)).copied()
    }

    /// The seam whose check an edge now leads to.
    fn checked_edge(&self, from: BlockId, to: BlockId) -> Option<&Seam> {
        self.header(to).filter(|seam| !seam.blocks.contains(&from))
    }

    /// The label of the block that holds a block's own terminator.
    fn end_label(&self, block: BlockId) -> String {
        self.starts.get(&(block, false)).map_or_else(|| self.seams.label(block), |seam| seam.fallback())
    }

    /// New code marks no lifetimes, so the slots that a SCoP marks must live throughout.
    fn transient_slots(&self) -> FxHashSet<ValueId> {
        let blocks = self.starts.values().flat_map(|seam| &seam.blocks);
        blocks
            .flat_map(|&block| &self.seams.function[block].instructions)
            .filter_map(|&id| self.seams.marked_slot(id))
            .collect()
    }

    /// What a phi of `exit`, or one that merges `id` there, takes from all the new code that ends there.
    fn new_ways(&self, id: ValueId, exit: BlockId) -> Vec<String> {
        let ending = self
            .parts
            .iter()
            .filter(|(seam, _)| seam.exit == Some(exit))
            .filter_map(|(seam, code)| Some((seam, code.as_ref()?)));
        let ways = ending.flat_map(|(seam, code)| {
            let at = seam.outputs.iter().position(|&output| output == id);
            code.endings.iter().map(move |(label, values)| {
                format!(
                    "[ {}, {label} ]",
                    at.map_or_else(|| self.seams.name(id, seam.entry()), |at| values[at].clone())
                )
            })
        });
        ways.collect()
    }

    fn merge(&self, exit: BlockId, phis: &mut String) {
        let Seams { function, cfg, text, merged, .. } = self.seams;
        let outputs = self.parts.iter().filter(|(seam, _)| seam.exit == Some(exit)).flat_map(|(seam, _)| &seam.outputs);
        for (&id, (_, name)) in outputs.filter_map(|id| Some((id, merged.get(id).filter(|(at, _)| *at == exit)?))) {
            let edges = function
                .block_ids()
                .flat_map(|from| function[from].successors.iter().filter(|&&to| to == exit).map(move |_| from));
            let entering = edges.filter(|&from| self.header(exit).is_none() || self.checked_edge(from, exit).is_some());
            let value = |from| if cfg.is_reachable(from) { self.seams.name(id, from) } else { "undef".into() };
            let mut ways: Vec<_> =
                entering.map(|from| format!("[ {}, {} ]", value(from), self.end_label(from))).collect();
            ways.extend(self.new_ways(id, exit));
            let _ =
                write!(phis, "{name} = phi {} {}\n  ", text.type_of(function, id).unwrap_or_default(), ways.join(", "));
        }
    }

    /// The edit of a phi's operands. If its block is a header with new code, the ways in move to a phi in `first_phis`.
    fn phi(&self, id: ValueId, block: BlockId, first_phis: &mut String) -> (Range<usize>, String) {
        let Seams { function, text, module, .. } = self.seams;
        let written = text.instruction(function, id).expect("a phi is an instruction");
        let (mut inner, mut outer, mut start) = (Vec::new(), Vec::new(), written.operation.end as usize);
        for (&(label, _), (from, value)) in written.labels.iter().zip(function.incoming(id)) {
            let open = open_bracket(module.text(), written.operation.start as usize..label.start as usize);
            start = start.min(open);
            let value = match self.seams.merged.contains_key(&value) {
                true => self.seams.name(value, from),
                false => module.text()[open + 1..label.start as usize].trim().trim_end_matches(',').to_owned(),
            };
            let side = if self.checked_edge(from, block).is_some() { &mut outer } else { &mut inner };
            side.push(format!("[ {value}, {} ]", self.end_label(from)));
        }
        match self.header(block) {
            Some(seam) => {
                outer.extend(self.new_ways(id, block));
                let (first, opcode) = (seam.first_value(id), &module.text()[written.operation.start as usize..start]);
                let _ = write!(first_phis, "{first} = {opcode}{}\n  ", outer.join(", "));
                inner.push(format!("[ {first}, {} ]", seam.fallback()));
            }
            None => inner.extend(self.new_ways(id, block)),
        }
        (start..written.operation.end as usize, inner.join(", "))
    }
}

/// The offset of the last square bracket in a range that is not closed there.
fn open_bracket(text: &str, range: Range<usize>) -> usize {
    let (mut open, mut is_quoted) = (Vec::new(), false);
    for (at, byte) in range.clone().zip(&text.as_bytes()[range.clone()]) {
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'[' if !is_quoted => open.push(at),
            b']' if !is_quoted => drop(open.pop()),
            _ => {}
        }
    }
    open.pop().unwrap_or(range.start)
}
