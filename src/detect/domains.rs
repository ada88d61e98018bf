//! Gives each block its domain, and boxes the branches and loops that have no affine condition.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::Blocked;
use super::obligation::Purpose;
use super::obligation::User;
use super::speculation::Stop;
use super::{Code, DetectionContext, Flaw, GuardId, Obstacle};
use crate::affine::{Conjunction, Formula, Set};
use crate::cfg::{LoopId, Node};
use crate::ir::BlockId;

/// An index into [`DetectionContext::domains`]. Blocks that always run together share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct DomainId(pub usize);

/// A part of a level that can run.
#[derive(Clone, Debug)]
pub(crate) enum Step {
    /// A block, with the condition of each edge that it can leave by. A test of data has none.
    Block {
        block: BlockId,
        domain: DomainId,
        ways: Vec<(BlockId, Set)>,
    },
    /// A non-affine subregion. Its blocks are in an order of execution, and only `certain` is sure to run, once.
    Box {
        head: Node,
        blocks: Vec<BlockId>,
        certain: Option<BlockId>,
        domain: DomainId,
    },
    Loop {
        id: LoopId,
        body: Vec<Step>,
    },
}

impl Step {
    /// Visits each block with its domain, and says whether it runs exactly once in each instance.
    pub fn for_each_block(steps: &[Self], visit: &mut impl FnMut(BlockId, DomainId, bool)) {
        for step in steps {
            match step {
                Self::Block { block, domain, .. } => visit(*block, *domain, true),
                Self::Box { blocks, certain, domain, .. } => {
                    blocks.iter().for_each(|&block| visit(block, *domain, Some(block) == *certain))
                }
                Self::Loop { body, .. } => Self::for_each_block(body, visit),
            }
        }
    }
}

impl DetectionContext<'_> {
    pub(super) fn find_domains(&mut self) -> Result<(), Stop> {
        let everywhere = self.add_domain(Set::universe(), None);
        self.steps = self.walk(&self.scope.region.nodes, everywhere)?;
        self.box_idle_tests()?;
        self.discharge_deferred()
    }

    fn add_domain(&mut self, set: Set, guard: Option<GuardId>) -> DomainId {
        self.domain_guards.push(guard);
        self.hulls.push(Rc::new(set.hull()));
        self.domains.push(set);
        DomainId(self.domains.len() - 1)
    }

    fn narrowed(&mut self, domain: DomainId, by: &Set) -> Option<DomainId> {
        if by.is_universe() {
            return Some(domain);
        }
        let both = self.evolution.solver.intersect(self.domain(domain), by)?;
        Some(self.add_domain(self.evolution.solver.coalesced(both), self.guard_of(domain)))
    }

    fn walk(&mut self, nodes: &[Node], entry: DomainId) -> Result<Vec<Step>, Stop> {
        let regions = &self.scope.facts.regions;
        let (mut steps, mut boxed) = (Vec::new(), FxHashSet::default());
        for &node in nodes {
            if boxed.contains(&node) {
                continue;
            }
            let domain = match regions.previous(node).and_then(|previous| self.domain_of.get(&previous)) {
                Some(&shared) if node != nodes[0] => shared,
                _ => self.domain_from_path(node, entry)?,
            };
            self.place(node, domain);
            if self.domain(domain).is_plainly_empty() {
                self.affine_loops.extend(self.loops_in(node));
                continue;
            }
            let step = match node {
                Node::Block(block) => self.block_step(block, domain)?,
                Node::Loop(id) => self.loop_step(id, domain)?,
            };
            steps.push(step.or_else(|blocked| self.box_step(node, domain, blocked, &mut boxed))?);
        }
        Ok(steps)
    }

    fn domain_from_path(&mut self, node: Node, entry: DomainId) -> Result<DomainId, Stop> {
        let regions = &self.scope.facts.regions;
        let too_complex = self.scope.too_complex(regions.first_block(node));
        let domain = self.evolution.paths().path(node).and_then(|path| {
            let domain = self.narrowed(entry, &path.set).ok_or(too_complex)?;
            let guard = path.guard.map(|(edge, _)| self.guard(edge, node, entry));
            Ok(if guard.is_some() { self.add_domain(self.domain(domain).clone(), guard) } else { domain })
        });
        domain.map_err(|blocked| self.retry_boxed(regions.dominator(node), regions.level(node), blocked))
    }

    fn place(&mut self, node: Node, domain: DomainId) {
        self.domain_of.insert(node, domain);
        self.evolution.know(node, self.hulls[domain.0].clone());
    }

    fn loops_in(&self, node: Node) -> Vec<LoopId> {
        let facts = self.scope.facts;
        let blocks = if let Node::Loop(id) = node { facts.flow.loops.blocks(id) } else { &[] };
        blocks.iter().filter_map(|&block| facts.flow.loops.headed_by(block)).collect()
    }

    fn block_step(&mut self, block: BlockId, domain: DomainId) -> Result<Result<Step, Blocked>, Stop> {
        self.assume_no_error(block, domain)?;
        let ways = match *self.scope.facts.regions.successors(block) {
            [] => Vec::new(),
            [only] => vec![(only, Set::universe())],
            _ => match self.evolution.paths().branch(block) {
                Ok(branch) => {
                    self.data_tests.extend(branch.data.map(|cause| Blocked { block, cause: Some(cause) }));
                    self.discharge_control(&branch.obligations, domain, User::Control(Node::Block(block)))?;
                    branch.ways.clone()
                }
                Err(blocked) => return Ok(Err(blocked)),
            },
        };
        Ok(Ok(Step::Block { block, domain, ways }))
    }

    fn loop_step(&mut self, id: LoopId, domain: DomainId) -> Result<Result<Step, Blocked>, Stop> {
        let facts = self.scope.facts;
        let iterations = match self.evolution.paths().iterations(id) {
            Ok(iterations) => iterations,
            Err(blocked) => return Ok(Err(blocked)),
        };
        let counter = self.evolution.counter(id);
        self.evolution.distances.relate_ends(&self.evolution.solver, counter, &iterations.set);
        self.discharge_control(&iterations.obligations, domain, User::Control(Node::Loop(id)))?;
        let Some(runs) = self.narrowed(domain, &iterations.set) else {
            let blocked = self.scope.too_complex(facts.flow.loops.header(id));
            return Err(self.retry_boxed(Some(Node::Loop(id)), facts.flow.loops.parent(id), blocked));
        };
        self.affine_loops.push(id);
        if self.can_repeat(id, runs, &Set::universe()) {
            self.repeating_loops.push(id);
        }
        Ok(Ok(Step::Loop { id, body: self.walk(facts.regions.nodes(Some(id)), runs)? }))
    }

    fn obstacle_at(&self, head: Node, blocked: Blocked) -> Obstacle {
        match head {
            Node::Loop(_) => Obstacle::to_counting(self.scope.facts, blocked),
            Node::Block(_) => Obstacle::to_deciding(self.scope.facts, Code::NonAffineBranch, blocked),
        }
    }

    /// Makes one statement of the element that a node heads.
    fn box_step(
        &mut self,
        head: Node,
        domain: DomainId,
        blocked: Blocked,
        boxed: &mut FxHashSet<Node>,
    ) -> Result<Step, Stop> {
        let (facts, obstacle) = (self.scope.facts, self.obstacle_at(head, blocked));
        let (level, is_whole_region) = (facts.regions.level(head), self.scope.region.nodes == [head]);
        if !is_whole_region && facts.regions.exit(head).is_none() {
            return Err(self.retry_boxed(Some(head), level, blocked));
        }
        let members = if is_whole_region { vec![head] } else { facts.regions.members(head) };
        let loops: Vec<_> = members.iter().flat_map(|&member| self.loops_in(member)).collect();
        if self.settings.exact || (level == self.scope.region.level && !loops.is_empty()) {
            self.reject(obstacle)?;
        }
        self.boxed_loops.extend(loops.iter().map(|&id| (id, obstacle)));
        let mut blocks: Vec<_> = members.iter().flat_map(|member| facts.regions.blocks(member)).copied().collect();
        blocks.sort_unstable_by_key(|&block| facts.flow.cfg.rpo_index(block));
        for &member in &members {
            if let Node::Loop(id) = member {
                self.evolution.box_loop(id);
            }
        }
        for node in blocks.iter().copied().map(Node::Block).chain(loops.into_iter().map(Node::Loop)) {
            self.place(node, domain);
        }
        let certain = if let Node::Block(block) = head { Some(block) } else { None };
        for &block in blocks.iter().filter(|&&block| Some(block) != certain) {
            self.assume_no_error(block, domain)?;
        }
        boxed.extend(members);
        Ok(Step::Box { head, blocks, certain, domain })
    }

    /// Starts again with the smallest element around a node boxed, or else the loop around it.
    pub(super) fn retry_boxed(&mut self, node: Option<Node>, level: Option<LoopId>, blocked: Blocked) -> Stop {
        let (regions, region) = (&self.scope.facts.regions, self.scope.region);
        let owner = node.and_then(|node| if region.nodes == [node] { Some(node) } else { regions.owner(node) });
        let head = owner.or(level.filter(|_| level != region.level).map(Node::Loop));
        match head.filter(|&head| self.failed.boxed(head).is_none()) {
            Some(head) => {
                self.failed.boxes.push((head, blocked));
                Stop::Retry
            }
            None => {
                self.log.push(self.obstacle_at(Node::Block(blocked.block), blocked));
                Stop::Rejected
            }
        }
    }

    fn assume_no_error(&mut self, block: BlockId, domain: DomainId) -> Result<(), Stop> {
        let facts = self.scope.facts;
        let site = facts.flow.function.terminator(block);
        let truth = match self.evolution.paths().check(block) {
            None => return Ok(()),
            Some(Ok(truth)) => truth,
            Some(Err(blocked)) => return self.reject(Obstacle::to_deciding(facts, Code::DataDependentCheck, blocked)),
        };
        if self.ensure(&truth.formula, domain, &Conjunction::default(), Purpose::NoError.at(site)) {
            return self.discharge_control(&truth.obligations, domain, User::Check(block));
        }
        let cause = self.unknown_in(&truth.formula);
        let always_fails =
            cause.is_none() && !truth.formula.any_atom(&mut |poly| self.evolution.solver.linear(poly).is_none());
        let cause = cause.or((!always_fails).then(|| Flaw::NotAffine.of(facts.flow.function[site].operands[0])));
        let code = if always_fails { Code::UnsatisfiableAssumptions } else { Code::DataDependentCheck };
        self.reject(Obstacle::to_deciding(facts, code, Blocked { block, cause }))
    }

    fn unknown_in(&self, formula: &Formula) -> Option<super::Cause> {
        let mut found = None;
        formula.any_atom(&mut |poly| {
            found = self.evolution.unknowns.cause_among(poly.vars());
            found.is_some()
        });
        found
    }
}
