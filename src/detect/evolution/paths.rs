//! Path conditions and trip counts: when each node of a level runs, and how often each loop iterates.

use std::rc::Rc;

use super::{ScalarEvolution, Scope, Term, Truth};
use crate::affine::{Conjunction, Formula, Linear, Poly, Set, Split, Undecided};
use crate::cfg::{Edge, LoopId, Node};
use crate::detect::obligation::{Obligation, Obligations, Purpose};
use crate::detect::{Blocked, Cause, Flaw};
use crate::ir::{BlockId, Op, Predicate};

/// A switch with more cases is left undecided.
const MAX_SWITCH_CASES: usize = 64;

pub(super) type Outcome<T> = Result<T, Blocked>;

/// A set of runs, relative to the start of a level.
#[derive(Clone, Debug, Default)]
pub(in crate::detect) struct Path {
    pub set: Set,
    pub obligations: Obligations,
    /// If data decide which of these runs take place: the edge out of the last test of data, or a block at which
    /// such paths meet, twice. Paths that agree on it are told apart by their sets.
    pub guard: Option<(Edge, Cause)>,
}

impl Path {
    fn everywhere() -> Self {
        Self { set: Set::universe(), ..Self::default() }
    }

    fn unguarded(self) -> Outcome<Self> {
        match self.guard {
            None => Ok(self),
            Some(((block, _), cause)) => Err(Blocked { block, cause: Some(cause) }),
        }
    }
}

/// When a block goes to each of its successors.
#[derive(Debug, Default)]
pub(in crate::detect) struct Branch {
    pub ways: Vec<(BlockId, Set)>,
    pub obligations: Obligations,
    /// Present for a test of data that has loops under it. It has no `ways`, as it may go anywhere.
    pub data: Option<Cause>,
}

/// A counter's value when its loop is left along one edge.
#[derive(Debug)]
pub(super) struct LastIteration {
    pub cases: Vec<(Conjunction, Poly)>,
    pub obligations: Obligations,
}

/// Turns branch conditions into the sets of runs that reach each node.
pub(in crate::detect) struct PathConditions<'e, 'a> {
    pub(super) scope: Scope<'a>,
    pub(super) evolution: &'e mut ScalarEvolution<'a>,
}

impl<'a> ScalarEvolution<'a> {
    pub(in crate::detect) fn paths(&mut self) -> PathConditions<'_, 'a> {
        PathConditions { scope: self.scope, evolution: self }
    }
}

impl PathConditions<'_, '_> {
    /// When the block's terminator goes to a successor that passes `is_target`.
    fn goes_to(&mut self, block: BlockId, is_target: impl Fn(BlockId) -> bool) -> Truth {
        let (id, successors) = (self.scope.function.terminator(block), &self.scope.function[block].successors);
        let by_default = is_target(successors[0]);
        let differs: Truth = match self.scope.function[id].op {
            Op::Branch if is_target(successors[1]) != by_default => {
                self.evolution.conditions().operand_truth(id, 0).negated()
            }
            Op::Switch => {
                let (value, bits) =
                    (self.evolution.operand(id, 0), self.scope.bits(self.scope.function[id].operands[0]));
                let mut any = Truth::from(Formula::FALSE);
                for position in (1..successors.len()).filter(|&position| is_target(successors[position]) != by_default)
                {
                    let case = Term::clone(&self.evolution.operand(id, position));
                    let matches = self.evolution.conditions().compare(
                        Predicate::Eq,
                        &value,
                        &case,
                        bits.min(super::MAX_BITS),
                        id,
                    );
                    any = Truth {
                        formula: any.formula.or(matches.formula),
                        obligations: any.obligations.union(&matches.obligations),
                    };
                }
                any
            }
            _ => Formula::FALSE.into(),
        };
        if by_default { differs.negated() } else { differs }
    }

    /// The condition under which the block takes no error path, if it has any that a run without undefined
    /// behaviour could take.
    pub(in crate::detect) fn check(&mut self, block: BlockId) -> Option<Outcome<Truth>> {
        let (function, live) = (self.scope.function, self.scope.facts.regions.successors(block));
        let is_error = |target: BlockId| {
            let is_bare =
                function[target].instructions.iter().all(|&id| matches!(function[id].op, Op::Phi(_) | Op::Unreachable));
            !live.contains(&target) && !is_bare
        };
        let successors = &function[block].successors;
        let has_condition = matches!(function[function.terminator(block)].op, Op::Branch | Op::Switch);
        if live.len() == successors.len() || !has_condition || !successors.iter().any(|&target| is_error(target)) {
            return None;
        }
        Some(match successors.len() {
            ..=MAX_SWITCH_CASES => Ok(self.goes_to(block, is_error).negated()),
            _ => Err(self.scope.too_complex(block)),
        })
    }

    /// For a block with several successors.
    pub(in crate::detect) fn branch(&mut self, block: BlockId) -> Outcome<Rc<Branch>> {
        if let Some(branch) = self.evolution.memo.branches.get(block) {
            return branch.clone();
        }
        let branch = self.decided(block).or_else(|blocked| self.as_guard(blocked).ok_or(blocked)).map(Rc::new);
        self.evolution.memo.branches.put(block, Some(block), branch)
    }

    /// A test of data inside an affine loop is not boxed if loops lie under it, so that they keep their dimensions.
    fn as_guard(&self, Blocked { block, cause }: Blocked) -> Option<Branch> {
        let (regions, node) = (&self.scope.facts.regions, Node::Block(block));
        let cause = cause.filter(|cause| matches!(cause.flaw, Flaw::Data | Flaw::Overwritten | Flaw::Recurrence))?;
        let is_allowed = !self.evolution.is_exact
            && regions.level(node) != self.scope.region.level
            && self.evolution.failed.boxed(node).is_none()
            && !self.evolution.is_in_boxed_loop(block)
            && matches!(self.scope.function[self.scope.function.terminator(block)].op, Op::Branch | Op::Switch);
        let owner = regions.owner(node).filter(|_| is_allowed)?;
        let is_under = |&member: &Node| matches!(member, Node::Loop(_)) && member != owner;
        regions.members(owner).iter().any(is_under).then(|| Branch { data: Some(cause), ..Branch::default() })
    }

    fn decided(&mut self, block: BlockId) -> Outcome<Branch> {
        let (id, targets) = (self.scope.function.terminator(block), self.scope.facts.regions.successors(block));
        let blocked = |cause| Blocked { block, cause: Some(cause) };
        if let Some(blocked) = self.evolution.failed.boxed(Node::Block(block)) {
            return Err(blocked);
        } else if self.evolution.is_in_boxed_loop(block)
            || !matches!(self.scope.function[id].op, Op::Branch | Op::Switch)
        {
            return Err(blocked(Flaw::Data.of(id)));
        } else if self.scope.function[block].successors.len() > MAX_SWITCH_CASES {
            return Err(self.scope.too_complex(block));
        }
        let mut branch = Branch::default();
        for &target in targets {
            let truth = self.goes_to(block, |successor| successor == target);
            let (split, obligations) = self.lowered(truth, block).map_err(|why| {
                blocked(self.evolution.conditions().undecided(&why, self.scope.function[id].operands[0]))
            })?;
            branch.obligations.add_all(&self.evolution.pinned(&obligations, Node::Block(block), None));
            branch.ways.push((target, split.yes));
            if let [_, other] = *targets {
                branch.ways.push((other, split.no));
                break;
            }
        }
        Ok(branch)
    }

    fn lowered(&mut self, truth: Truth, block: BlockId) -> Result<(Split, Obligations), Undecided> {
        let (site, given) = (self.scope.function.terminator(block), self.evolution.given(Node::Block(block)));
        let truth = self.evolution.conditions().without_overlap_tests(truth, site);
        match self.evolution.solver.split(&truth.formula, &given) {
            Err(Undecided::NotAffine(_)) => {
                let truth = self.evolution.conditions().made_affine(truth, site);
                Ok((self.evolution.solver.split(&truth.formula, &given)?, truth.obligations))
            }
            result => Ok((result?, truth.obligations)),
        }
    }

    /// When a node runs, given that its level has started.
    pub(in crate::detect) fn path(&mut self, node: Node) -> Outcome<Rc<Path>> {
        let (regions, mut head) = (&self.scope.facts.regions, node);
        while self.evolution.memo.paths.get(head).is_none()
            && head != self.scope.region.nodes[0]
            && let Some(previous) = regions.previous(head)
        {
            head = previous;
        }
        let block = regions.first_block(head);
        let path = match self.evolution.memo.paths.get(head) {
            Some(path) if head == node => return path.clone(),
            Some(path) => path.clone(),
            None if head == self.scope.region.nodes[0]
                || head == Node::Block(block) && self.scope.facts.flow.loops.headed_by(block).is_some() =>
            {
                Ok(Rc::new(Path::everywhere()))
            }
            None => {
                let ways = |evolution: &mut ScalarEvolution| {
                    evolution.paths().any_of(regions.level(head), regions.ways_in(head), block)
                };
                let path =
                    self.evolution.deeper(ways).unwrap_or_else(|| Err(self.scope.too_complex(block))).map(Rc::new);
                self.put_path(head, path)
            }
        };
        self.put_path(node, path)
    }

    /// A loop's own path belongs to the level around it, and so outlasts guesses about its phis.
    fn put_path(&mut self, node: Node, path: Outcome<Rc<Path>>) -> Outcome<Rc<Path>> {
        let home = match node {
            Node::Block(block) => Some(block),
            Node::Loop(id) => {
                self.scope.facts.flow.loops.parent(id).map(|parent| self.scope.facts.flow.loops.header(parent))
            }
        };
        self.evolution.memo.paths.put(node, home, path)
    }

    fn any_of(&mut self, level: Option<LoopId>, edges: impl Iterator<Item = Edge>, block: BlockId) -> Outcome<Path> {
        let mut all = Path::default();
        for edge in edges {
            let path = self.guarded_path(level, edge)?;
            all.guard = match (all.guard, path.guard) {
                _ if path.set.is_plainly_empty() => all.guard,
                _ if all.set.is_plainly_empty() || all.guard == path.guard => path.guard,
                (earlier, own) => earlier.or(own).map(|(_, cause)| ((block, block), cause)),
            };
            all.obligations.add_all(&path.obligations);
            all.set = all.set.or(&path.set).ok_or_else(|| self.scope.too_complex(block))?;
        }
        all.set = self.evolution.solver.coalesced(all.set);
        Ok(all)
    }

    /// When an edge out of one of a level's nodes is taken, given that the level has started.
    pub(in crate::detect) fn edge_path(&mut self, level: Option<LoopId>, edge: Edge) -> Outcome<Path> {
        self.guarded_path(level, edge)?.unguarded()
    }

    /// As [`Self::edge_path`], also for an edge under a test of data.
    pub(super) fn guarded_path(&mut self, level: Option<LoopId>, edge: Edge) -> Outcome<Path> {
        let node = self.scope.facts.regions.holder(level, edge.0);
        let path = self.path(node)?;
        if path.set.is_plainly_empty() {
            return Ok(Path::clone(&path));
        }
        let leaves = self.leaves(node, edge)?;
        let set =
            self.evolution.solver.intersect(&path.set, &leaves.set).ok_or_else(|| self.scope.too_complex(edge.0))?;
        Ok(Path { set, obligations: path.obligations.union(&leaves.obligations), guard: leaves.guard.or(path.guard) })
    }

    /// When a node that runs is left along an edge.
    pub(in crate::detect) fn leaves(&mut self, node: Node, edge: Edge) -> Outcome<Path> {
        let regions = &self.scope.facts.regions;
        Ok(match node {
            Node::Block(block) if regions.successors(block).len() > 1 => {
                let branch = self.branch(block)?;
                if let Some(cause) = branch.data {
                    return Ok(Path { guard: Some((edge, cause)), ..Path::everywhere() });
                }
                let set = branch.ways.iter().find(|way| way.0 == edge.1).map(|way| way.1.clone());
                Path { set: set.unwrap_or_default(), obligations: branch.obligations.clone(), guard: None }
            }
            Node::Loop(id) if regions.loop_exits(id).len() > 1 => {
                let last = self.last_iteration(id, edge)?;
                Path {
                    set: self.evolution.solver.coalesced(last.cases.iter().map(|case| case.0.clone()).collect()),
                    obligations: last.obligations.clone(),
                    guard: None,
                }
            }
            _ => Path::everywhere(),
        })
    }

    /// The values of a loop's counter for which its header runs.
    pub(in crate::detect) fn iterations(&mut self, id: LoopId) -> Outcome<Rc<Path>> {
        if let Some(iterations) = self.evolution.memo.iterations.get(id) {
            return iterations.clone();
        }
        let header = self.scope.facts.flow.loops.header(id);
        let iterations = self
            .evolution
            .deeper(|evolution| evolution.paths().counted(id, header))
            .unwrap_or_else(|| Err(self.scope.too_complex(header)));
        self.evolution.memo.iterations.put(id, Some(header), iterations.map(Rc::new))
    }

    fn counted(&mut self, id: LoopId, header: BlockId) -> Outcome<Path> {
        if let Some(blocked) = self.evolution.failed.boxed(Node::Loop(id)) {
            return Err(blocked);
        }
        let edges = self.scope.facts.regions.loop_exits(id);
        let block = edges.first().map_or(header, |edge| edge.0);
        let (site, too_complex) = (self.scope.function.terminator(block), self.scope.too_complex(block));
        self.evolution.presume_strip_fills(id).ok_or(too_complex)?;
        let Path { set: exits, mut obligations, .. } =
            self.any_of(Some(id), edges.iter().copied(), block)?.unguarded()?;
        let (counter, given) = (self.evolution.counter(id), self.evolution.given(Node::Loop(id)));
        let iterations = self.evolution.solver.iterations(counter, &exits).ok_or(too_complex)?;
        let [runs, endless] = [iterations.runs, iterations.endless].map(|set| -> Set {
            set.disjuncts()
                .iter()
                .filter(|disjunct| self.evolution.solver.may_meet(&given, disjunct))
                .cloned()
                .collect()
        });
        let repeats =
            |runs: &Conjunction| !self.evolution.solver.is_empty(&given.and(runs).with(Linear::at_least(counter, 1)));
        if !endless.is_plainly_empty() && !runs.disjuncts().iter().any(repeats) {
            // A loop that waits for memory to change must be what changes it, in a body that would count as dead.
            let awaited = obligations.iter().find_map(|obligation| {
                if let Obligation::Invariant(load) = *self.evolution.obligations.get(obligation) {
                    Some(load)
                } else {
                    None
                }
            });
            let awaited = awaited.filter(|_| !self.scope.facts.flow.loops.latches(id).contains(&block));
            // With a fixed exit condition, one pass is all that any run that ends can make.
            let may_wrap = exits.disjuncts().iter().any(|exit| self.evolution.solver.mentions(exit.vars(), counter));
            // What a vector loop leaves over may fit one pass of an unrolled loop.
            if ((awaited.is_some() || may_wrap) && !self.scope.is_version(id)) || runs.is_plainly_empty() {
                return Err(Blocked { block, cause: awaited.map(|load| Flaw::Overwritten.of(load)) });
            }
        }
        self.evolution.obligations.require_at(
            &mut obligations,
            !&self.evolution.solver.within_any(&endless),
            Purpose::Termination.at(site),
            Node::Loop(id),
        );
        Ok(Path { set: self.evolution.solver.coalesced_within(runs, &given), obligations, guard: None })
    }

    pub(super) fn last_iteration(&mut self, id: LoopId, edge: Edge) -> Outcome<Rc<LastIteration>> {
        if let Some(last) = self.evolution.memo.last_iterations.get((id, edge)) {
            return last.clone();
        }
        let last = self.iterations(id).and_then(|runs| {
            let (exit, counter, given) =
                (self.edge_path(Some(id), edge)?, self.evolution.counter(id), self.evolution.given(Node::Loop(id)));
            let mut cases = self
                .evolution
                .solver
                .last_iteration(counter, &runs.set, &exit.set)
                .ok_or_else(|| self.scope.too_complex(edge.0))?;
            cases.retain(|case| self.evolution.solver.may_meet(&given, &case.0));
            let mut kept: Vec<(Conjunction, Poly)> = Vec::new();
            for case in cases {
                let covers = |wide: &(Conjunction, Poly), narrow: &(Conjunction, Poly)| {
                    self.evolution.solver.is_subset(&given.and(&narrow.0), &wide.0)
                };
                if !kept.iter().any(|old| covers(old, &case)) {
                    kept.retain(|old| !covers(&case, old));
                    kept.push(case);
                }
            }
            Ok(Rc::new(LastIteration { cases: kept, obligations: runs.obligations.union(&exit.obligations) }))
        });
        self.evolution.memo.last_iterations.put((id, edge), Some(edge.0), last)
    }
}
