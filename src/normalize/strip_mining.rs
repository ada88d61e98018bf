//! Cuts a collapsed loop into the nest that it stands for, so that `flat / cols` and `flat % cols` become counters.
//!
//! The loop goes round through an inner header until a new counter reaches `cols`, and then once through its own. The
//! same instructions run in the same order whatever `cols` is, so a bad guess here costs a model but cannot falsify one.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::draft::Draft;
use crate::cfg::{Cfg, Dominators, LoopId, Loops};
use crate::ir::{BinaryOp, BlockId, CastOp, Function, Op, Predicate, Type, ValueId};

/// The most strips of one loop, one inside the other.
const MAX_STRIPS: usize = 3;
/// How many operations are followed behind a dividend or a divisor.
const MAX_DEPTH: u32 = 12;

/// A loop that only the working copy has. It is the whole body of the loop around it.
#[derive(Clone, Copy)]
pub(crate) struct Strip {
    pub header: BlockId,
    /// The header of the input's loop.
    pub collapsed: BlockId,
    /// The iterations of that loop in one run of this.
    pub length: ValueId,
}

/// Cuts the `wanted` loops of the input whose counter is divided by a size that is known only at run time. The strips of
/// one loop are listed outermost first.
pub(super) fn strip_mine(draft: &mut Draft, input_loops: &Loops, wanted: impl Fn(BlockId) -> bool) -> Vec<Strip> {
    let function = &*draft.function;
    let in_loops = function.block_ids().filter(|&it| input_loops.innermost(draft.origins.input_block(it)).is_some());
    let divisions = in_loops.flat_map(|block| &function[block].instructions).filter(|&&id| is_division(function, id));
    let mut counters: Vec<_> = divisions.map(|&id| bare(function, function[id].operands[0])).collect();
    let is_wanted = |block| draft.origins.input_block(block) == block && wanted(block);
    counters.retain(|&id| matches!(function[id].op, Op::Phi(_)) && function[id].block.is_some_and(is_wanted));
    if counters.is_empty() {
        return Vec::new();
    }
    counters.sort_unstable_by_key(|&id| (function[id].block, id));
    counters.dedup_by_key(|id| function[*id].block);
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let finder = Finder { draft, cfg: &cfg, dominators: &dominators, loops: &Loops::new(&cfg, &dominators) };
    let found: Vec<_> = counters.into_iter().filter_map(|counter| finder.collapsed(counter)).collect();
    found.into_iter().flat_map(|collapsed| collapsed.cut(draft)).collect()
}

/// Whether it is a quotient or a remainder by something other than a constant.
fn is_division(function: &Function, id: ValueId) -> bool {
    matches!(function[id].op, Op::Binary(BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem))
        && function[id].ty.int_bits().is_some()
        && function.constant(function[id].operands[1]).is_none()
}

fn is_quotient(function: &Function, id: ValueId) -> bool {
    matches!(function[id].op, Op::Binary(BinaryOp::SDiv | BinaryOp::UDiv))
}

/// A value without the casts and the neutral operations around it, of which OpenMP's loops have many.
fn bare(function: &Function, id: ValueId) -> ValueId {
    let inner = |&id: &ValueId| {
        let is = |position: usize, number| function.constant(function[id].operands[position]) == Some(number);
        let position = match function[id].op {
            Op::Cast(CastOp::SExt | CastOp::ZExt | CastOp::Trunc) | Op::Freeze => 0,
            Op::Binary(BinaryOp::Add | BinaryOp::Sub) if is(1, 0) => 0,
            Op::Binary(BinaryOp::Mul | BinaryOp::SDiv | BinaryOp::UDiv) if is(1, 1) => 0,
            Op::Binary(BinaryOp::Mul) if is(0, 1) => 1,
            _ => return None,
        };
        Some(function[id].operands[position])
    };
    std::iter::successors(Some(id), inner).take(MAX_DEPTH as usize).last().unwrap_or(id)
}

/// A loop that counts from 0 in steps of 1.
struct Collapsed {
    header: BlockId,
    latch: BlockId,
    counter: ValueId,
    step: ValueId,
    /// For each strip, the divisions whose divisors multiply to its length.
    lengths: Vec<Vec<ValueId>>,
}

struct Finder<'a> {
    draft: &'a Draft<'a>,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    loops: &'a Loops,
}

impl Finder<'_> {
    fn collapsed(&self, counter: ValueId) -> Option<Collapsed> {
        let (function, loops) = (&*self.draft.function, self.loops);
        let header = function[counter].block?;
        let id = loops.headed_by(header)?;
        let &[latch] = loops.latches(id) else { return None };
        let (_, step) = function.incoming(counter).find(|way| way.0 == latch)?;
        let counts = function
            .incoming(counter)
            .all(|way| way.0 == latch || function.constant(bare(function, way.1)) == Some(0))
            && function[step].op == Op::Binary(BinaryOp::Add)
            && matches!(function[step].operands[..], [old, by] if old == counter && function.constant(by) == Some(1));
        let back_edges = function[latch].successors.iter().filter(|&&it| it == header).count();
        (counts && back_edges == 1 && loops.innermost(latch) == Some(id)).then_some(())?;
        let always = loops.blocks(id).iter().filter(|&&block| self.dominators.dominates(block, latch));
        let mut divisions: Vec<_> = always.flat_map(|&block| function[block].instructions.iter().copied()).collect();
        divisions.retain(|&it| is_division(function, it));
        let mut found: Vec<_> = divisions.iter().filter_map(|&it| self.length(it, counter, MAX_DEPTH)).collect();
        // A remainder alone is more often a position in a ring, which is not worth a dimension.
        let mut anywhere = loops.blocks(id).iter().flat_map(|&block| function[block].instructions.iter().copied());
        let has_quotient = anywhere.any(|it| {
            is_division(function, it) && is_quotient(function, it) && self.length(it, counter, MAX_DEPTH).is_some()
        });
        (has_quotient && !found.is_empty() && self.steers(id, &divisions)).then_some(())?;
        found.sort_by_cached_key(|length| Reverse(self.factors(length).len()));
        let mut lengths: Vec<Vec<_>> = Vec::new();
        for length in found {
            if lengths.len() < MAX_STRIPS && lengths.last().is_none_or(|outer| self.is_proper_factor(&length, outer)) {
                lengths.push(length);
            }
        }
        Some(Collapsed { header, latch, counter, step, lengths })
    }

    /// The divisions that lead from the counter to this one, less those of which only the remainder is used.
    fn length(&self, division: ValueId, counter: ValueId, depth: u32) -> Option<Vec<ValueId>> {
        let (function, mut dividend) = (&*self.draft.function, division);
        self.is_fixed(function[division].operands[1], MAX_DEPTH).then_some(())?;
        for depth in (0..depth).rev() {
            dividend = bare(function, function[dividend].operands[0]);
            match function[dividend].op {
                _ if dividend == counter => return Some(vec![division]),
                Op::Binary(BinaryOp::Sub | BinaryOp::SRem | BinaryOp::URem) => {}
                _ if is_division(function, dividend) => {
                    return Some([self.length(dividend, counter, depth)?, vec![division]].concat());
                }
                _ => break,
            }
        }
        None
    }

    /// Whether a value looks the same in every iteration of every loop.
    fn is_fixed(&self, id: ValueId, depth: u32) -> bool {
        let value = &self.draft.function[id];
        value.block.is_none_or(|block| self.loops.innermost(block).is_none())
            || matches!(value.op, Op::Binary(_) | Op::Cast(_) | Op::Gep(_) | Op::Load)
                && value.operands.iter().all(|&it| depth > 0 && self.is_fixed(it, depth - 1))
    }

    /// Whether some of the divisions go into an address or a branch of the loop.
    fn steers(&self, id: LoopId, divisions: &[ValueId]) -> bool {
        let (function, mut blocks) = (&*self.draft.function, self.loops.blocks(id).to_vec());
        blocks.sort_unstable_by_key(|&block| self.cfg.rpo_index(block));
        let mut derived: FxHashSet<_> = divisions.iter().copied().collect();
        self.draft.instructions(&blocks).any(|user| {
            let is_derived = function[user].operands.iter().any(|it| derived.contains(it));
            derived.extend((is_derived && function[user].ty.int_bits().is_some()).then_some(user));
            is_derived && matches!(function[user].op, Op::Gep(_) | Op::Branch)
        })
    }

    fn factors(&self, divisions: &[ValueId]) -> Vec<ValueId> {
        let function = &*self.draft.function;
        let (mut factors, mut pending): (Vec<_>, Vec<_>) =
            (Vec::new(), divisions.iter().map(|&it| function[it].operands[1]).collect());
        while let Some(id) = pending.pop().map(|id| bare(function, id)) {
            match function[id].op {
                Op::Binary(BinaryOp::Mul) if factors.len() + pending.len() < MAX_DEPTH as usize => {
                    pending.extend(&function[id].operands)
                }
                _ => factors.push(id),
            }
        }
        factors
    }

    fn is_proper_factor(&self, inner: &[ValueId], outer: &[ValueId]) -> bool {
        let mut left = self.factors(outer);
        let mut take =
            |factor| left.iter().position(|&it| self.is_alike(it, factor, MAX_DEPTH)).map(|at| left.remove(at));
        self.factors(inner).into_iter().all(|factor| take(factor).is_some()) && !left.is_empty()
    }

    /// Unoptimised code computes each size again for each use.
    fn is_alike(&self, first: ValueId, second: ValueId, depth: u32) -> bool {
        let function = &*self.draft.function;
        let [first, second] = [first, second].map(|id| bare(function, id));
        let (left, right) = (&function[first], &function[second]);
        self.draft.same(first, second)
            || (depth > 0 && left.op == right.op && matches!(left.op, Op::Binary(_) | Op::Gep(_) | Op::Load))
                && left.operands.iter().zip(&right.operands).all(|(&a, &b)| self.is_alike(a, b, depth - 1))
    }
}

impl Collapsed {
    /// Level 0 is the loop's own. Each level has a header, and an end that goes round or on to the end of the level above.
    fn cut(&self, draft: &mut Draft) -> Vec<Strip> {
        let (depth, ty) = (self.lengths.len(), draft.function[self.counter].ty);
        let line = draft.function[self.header].line;
        let headers: Vec<_> =
            (0..=depth).map(|level| if level == 0 { self.header } else { draft.add_part(self.header, line) }).collect();
        let ends: Vec<_> = (0..=depth).map(|_| draft.add_part(self.latch, line)).collect();
        let (phis, back_edge) = (draft.phis(&[self.header]), draft.function.terminator(self.latch));
        let metadata = draft.edit()[self.latch].loop_metadata.take();
        draft.edit()[self.latch]
            .successors
            .iter_mut()
            .filter(|it| **it == self.header)
            .for_each(|it| *it = ends[depth]);
        // The input's phis go with its instructions, and so keep their uses.
        let moved = std::mem::take(&mut draft.edit()[self.header].instructions);
        let mut lengths: Vec<_> = self.lengths.iter().map(|it| product(draft, it, ty, ends[depth])).collect();
        lengths.push(draft.constant(Op::Int(1), ty));
        for phi in phis {
            let (back, mut entering): (Vec<_>, Vec<_>) =
                draft.function.incoming(phi).partition(|it| it.0 == self.latch);
            for level in 0..depth {
                let copy = emit(draft, Op::Phi(Box::default()), draft.function[phi].ty, &[], headers[level]);
                let mut next = back[0].1;
                if phi == self.counter {
                    // The same value, in a form that does not wait for the strip's trip count.
                    next = emit(draft, Op::Binary(BinaryOp::Add), ty, &[copy, lengths[level]], ends[level]);
                    draft.edit()[next].flags = draft.function[self.step].flags;
                }
                draft.set_incoming(copy, &[&entering[..], &[(ends[level], next)]].concat());
                entering = vec![(headers[level], copy)];
            }
            draft.set_incoming(phi, &[entering[0], (ends[depth], back[0].1)]);
        }
        for level in 1..=depth {
            let count = emit(draft, Op::Phi(Box::default()), ty, &[], headers[level]);
            let next = emit(draft, Op::Binary(BinaryOp::Add), ty, &[count, lengths[level]], ends[level]);
            let zero = draft.zero(ty);
            draft.set_incoming(count, &[(headers[level - 1], zero), (ends[level], next)]);
            let is_full = emit(draft, Op::ICmp(Predicate::Eq), Type::BOOL, &[next, lengths[level - 1]], ends[level]);
            draft.terminate(ends[level], Op::Branch, &[is_full], &[ends[level - 1], headers[level]], line);
        }
        draft.terminate(ends[0], Op::Jump, &[], &[self.header], line);
        moved.into_iter().for_each(|id| draft.append(headers[depth], id));
        self.hand_over_successors(draft, headers[depth]);
        headers.windows(2).for_each(|pair| draft.terminate(pair[0], Op::Jump, &[], &pair[1..], line));
        for end in ends {
            let terminator = draft.function.terminator(end);
            draft.edit()[terminator].debug = draft.function[back_edge].debug;
            draft.edit()[end].loop_metadata = metadata;
        }
        (1..=depth).map(|at| Strip { header: headers[at], collapsed: self.header, length: lengths[at - 1] }).collect()
    }

    fn hand_over_successors(&self, draft: &mut Draft, heir: BlockId) {
        let successors = std::mem::take(&mut draft.edit()[self.header].successors);
        for phi in draft.phis(&successors) {
            let renamed = |(from, value)| (if from == self.header { heir } else { from }, value);
            let incoming: Vec<_> = draft.function.incoming(phi).map(renamed).collect();
            draft.set_incoming(phi, &incoming);
        }
        draft.edit()[heir].successors = successors;
    }
}

/// Computes the product of some divisors in a type.
fn product(draft: &mut Draft, divisions: &[ValueId], ty: Type, block: BlockId) -> ValueId {
    let mut factors = Vec::new();
    for &division in divisions {
        let (divisor, own) = (draft.function[division].operands[1], draft.function[division].ty);
        let cast = match draft.function[division].op {
            _ if own.int_bits() > ty.int_bits() => CastOp::Trunc,
            Op::Binary(BinaryOp::SDiv | BinaryOp::SRem) => CastOp::SExt,
            _ => CastOp::ZExt,
        };
        factors.push(if own == ty { divisor } else { emit(draft, Op::Cast(cast), ty, &[divisor], block) });
    }
    let times = |all, factor| emit(draft, Op::Binary(BinaryOp::Mul), ty, &[all, factor], block);
    factors.into_iter().reduce(times).expect("a length has a divisor")
}

fn emit(draft: &mut Draft, op: Op, ty: Type, operands: &[ValueId], block: BlockId) -> ValueId {
    let id = draft.instruction(op, ty, operands, block, draft.function[block].line);
    draft.append(block, id);
    id
}
