//! Pointers that choose between arrays, as when the optimiser merges the stores of two branches.

use std::rc::Rc;

use super::{ScalarEvolution, Term};
use crate::affine::Set;
use crate::cfg::{Edge, Node};
use crate::detect::obligation::Obligations;
use crate::ir::{Op, ValueId};

const MAX_TARGETS: usize = 8;
/// How many choices and offsets deep a pointer is followed.
const MAX_DEPTH: u32 = 8;

/// One of the places that a pointer may lead to.
pub(in crate::detect) struct Target {
    /// It has a base, and is right wherever this target is chosen.
    pub address: Term,
    /// The value whose computation shows the array's strides best.
    pub pointer: ValueId,
    /// It is chosen nowhere else.
    pub when: Set,
    /// Whether it is chosen all over `when`, and not as data decide.
    pub is_exact: bool,
}

impl Target {
    /// The one target of a pointer that makes no choice.
    pub fn sole(address: Term, pointer: ValueId) -> Self {
        Self { address, pointer, when: Set::universe(), is_exact: true }
    }
}

impl ScalarEvolution<'_> {
    /// The targets of a pointer as control passes along an edge, or within a block if both ends are that block.
    pub(in crate::detect) fn targets(&mut self, pointer: ValueId, edge: Edge) -> Option<Vec<Target>> {
        self.targets_within(pointer, edge, MAX_DEPTH)
    }

    fn targets_within(&mut self, pointer: ValueId, edge: Edge, depth: u32) -> Option<Vec<Target>> {
        let address = self.term_on(pointer, edge);
        if address.base.is_some() {
            return Some(vec![Target::sole(Rc::unwrap_or_clone(address), pointer)]);
        }
        let (function, loops) = (self.scope.function, self.scope.facts.flow.loops);
        let home = function[pointer].block.filter(|&home| self.scope.region.contains(home))?;
        let depth = depth.checked_sub(1).filter(|_| self.solver.spend(16))?;
        // After its loop, the choice would be that of the last iteration.
        if loops.innermost(home).is_some_and(|around| !loops.contains(around, edge.1)) {
            return None;
        }
        let (operands, mut targets) = (&function[pointer].operands, Vec::new());
        match (&function[pointer].op, loops.headed_by(home)) {
            (Op::Gep(gep), _) => {
                for target in self.targets_within(operands[0], (home, home), depth)? {
                    targets.push(Target {
                        address: self.offset(target.address, pointer, gep).ok()?,
                        pointer,
                        ..target
                    });
                }
            }
            _ if self.is_in_boxed_loop(home) => return None,
            (Op::Select, _) => {
                let truth = self.conditions().operand_truth(pointer, 0);
                let split = self.solver.split(&truth.formula, &self.given_at(pointer)).ok();
                for (arm, when) in [(1, split.as_ref().map(|it| &it.yes)), (2, split.as_ref().map(|it| &it.no))] {
                    let inner = self.targets_within(operands[arm], (home, home), depth)?;
                    targets.extend(self.chosen(inner, when.map(|when| (when, &truth.obligations)))?);
                }
            }
            (Op::Phi(_), None) => {
                let (regions, node) = (&self.scope.facts.regions, Node::Block(home));
                for edge in regions.ways_in(node) {
                    let (_, arm) = function.incoming(pointer).find(|way| way.0 == edge.0)?;
                    let inner = self.targets_within(arm, edge, depth)?;
                    let path = self.paths().edge_path(regions.level(node), edge).ok();
                    targets.extend(self.chosen(inner, path.as_ref().map(|path| (&path.set, &path.obligations)))?);
                }
            }
            (Op::Phi(_), Some(headed)) => {
                for (when, address) in self.recurrences().rotation(pointer, headed)? {
                    address.base?;
                    targets.push(Target { address, pointer, when: when.into(), is_exact: true });
                }
            }
            _ => return None,
        }
        (targets.len() <= MAX_TARGETS).then_some(targets)
    }

    /// The targets of one arm of a choice. Without a set on which the arm is taken, it may be taken anywhere.
    fn chosen(&mut self, mut targets: Vec<Target>, taken: Option<(&Set, &Obligations)>) -> Option<Vec<Target>> {
        let Some((when, obligations)) = taken else {
            targets.iter_mut().for_each(|target| target.is_exact = false);
            return Some(targets);
        };
        let guard = self.solver.within_any(when);
        for target in &mut targets {
            target.address.obligations = self.guarded(&target.address.obligations, &guard).union(obligations);
            target.when = self.solver.intersect(&target.when, when)?;
        }
        Some(targets)
    }
}
