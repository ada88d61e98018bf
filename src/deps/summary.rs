//! Dependences as plain data, in isl's syntax.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::edges::{Edge, Flow};
use super::piece::{Order, Piece};
use super::solver::{Side, Solver, unlearnt};
use crate::affine::{self, Conjunction, Interval, Printer, Set, Var, VarKind};
use crate::model::{Dependence, DependenceKind, Dependences, Distance};
use crate::scop::{ArrayId, Statement};

/// A bound on a distance that is this large says no more than that a parameter has a type.
const FARTHEST: i128 = 1 << 24;
/// The steps that making relations easier to read may take, in each SCoP.
const TIDYING_STEPS: u64 = 1 << 20;

/// The parts of a map, and the parameters that they use.
#[derive(Default)]
struct Text {
    parameters: BTreeSet<u32>,
    parts: String,
}

impl Text {
    fn append(&mut self, other: &Self) {
        self.parameters.extend(&other.parameters);
        self.parts.extend([if self.parts.is_empty() || other.parts.is_empty() { "" } else { "; " }, &other.parts]);
    }
}

/// Prints the edges of one SCoP.
pub(crate) struct Publisher<'s, 'a> {
    solver: &'s mut Solver<'a>,
    /// Knows nothing of the parameters, so that a tidied relation still says all that it needs.
    plain: affine::Solver,
}

impl<'s, 'a> Publisher<'s, 'a> {
    pub fn new(solver: &'s mut Solver<'a>) -> Self {
        Self { solver, plain: affine::Solver::new(TIDYING_STEPS) }
    }

    pub fn summary(&mut self, flow: &Flow<'a>) -> Dependences {
        let [mut raw, mut war, mut waw, mut reduction, mut bounds] = std::array::from_fn(|_| Text::default());
        let ends = |edge: &Edge<'_>| (edge.source.access.statement, edge.sink.access.statement);
        let mut binding: FxHashMap<_, Vec<&(Order, Piece)>> =
            flow.edges.iter().filter(|edge| edge.reduction).map(|edge| (ends(edge), Vec::new())).collect();
        for edge in flow.edges.iter().filter(|edge| !edge.reduction) {
            binding.get_mut(&ends(edge)).into_iter().for_each(|pieces| pieces.extend(&edge.pieces));
        }
        // Several pairs of accesses often give one relation, which a union needs once.
        let (mut seen, mut edges) = (FxHashSet::default(), Vec::with_capacity(flow.edges.len()));
        let mut add = |which: u8, union: &mut Text, text: &Text| {
            if seen.insert((which, text.parts.clone())) {
                union.append(text);
            }
        };
        let mut described = FxHashMap::default();
        for edge in &flow.edges {
            let (text, distance) = &*described
                .entry((ends(edge), &edge.pieces))
                .or_insert_with(|| (self.whole_text(edge), self.distances(edge)));
            match edge.kind {
                DependenceKind::Raw => add(0, &mut raw, text),
                DependenceKind::War => add(1, &mut war, text),
                DependenceKind::Waw => add(2, &mut waw, text),
            }
            match edge.reduction.then(|| &binding[&ends(edge)][..]) {
                None => {}
                Some([]) => add(3, &mut reduction, text),
                Some(binding) => {
                    let pieces = self.difference(edge, binding);
                    add(3, &mut reduction, &self.text(edge, pieces));
                }
            }
            edges.push(self.dependence(edge, text, distance.clone()));
        }
        let mut bounded = FxHashSet::default();
        for edge in flow.reduction_bounds.iter().filter(|edge| bounded.insert((ends(edge), &edge.pieces))) {
            add(4, &mut bounds, &self.whole_text(edge));
        }
        let names = |arrays: &[ArrayId]| {
            arrays.iter().collect::<BTreeSet<_>>().into_iter().map(|&id| self.solver.scop[id].name.clone()).collect()
        };
        let [raw, war, waw, reduction, reduction_bounds] =
            [raw, war, waw, reduction, bounds].map(|it| self.braced(&it));
        let (memory_based, approximated) = (names(&flow.memory_based), names(&self.solver.approximated));
        let limit = self.solver.limit();
        Dependences {
            raw,
            war,
            waw,
            reduction,
            reduction_bounds,
            edges,
            memory_based,
            approximated,
            limit,
            ..Dependences::default()
        }
    }

    pub fn describe(&mut self, edge: &Edge<'a>) -> Dependence {
        let (text, distance) = (self.whole_text(edge), self.distances(edge));
        self.dependence(edge, &text, distance)
    }

    /// The pairs of an edge that the loops at some levels carry. `None` if they carry none.
    pub fn carried(&mut self, edge: &Edge<'a>, levels: Range<usize>) -> Option<String> {
        let pieces: Vec<_> =
            edge.pieces.iter().filter(|it| levels.contains(&it.0.level)).map(|it| it.1.clone()).collect();
        (!pieces.is_empty()).then(|| self.text(edge, pieces)).map(|text| self.braced(&text))
    }

    /// The pairs of an edge that are not among some others, or fewer.
    fn difference(&mut self, edge: &Edge<'a>, others: &[&(Order, Piece)]) -> Vec<Piece> {
        const MAX_REGIONS: usize = 64;
        let (solver, mut pieces) = (&mut *self.solver, Vec::new());
        let unknowns = solver.unknowns(Side::Sink, 0, edge.sink.depth());
        for (order, piece) in &edge.pieces {
            let rest =
                others.iter().filter(|other| other.0 == *order).try_fold(vec![piece.when.clone()], |rest, other| {
                    let mut set = Conjunction::default();
                    solver.constrain(&mut set, &other.1.conjunction(), &piece.values)?;
                    Some(solver.subtract(rest, &set)).filter(|rest| rest.len() <= MAX_REGIONS)
                });
            pieces.extend(rest.iter().flatten().filter_map(|when| solver.solve(piece.equalities(), when, &unknowns)));
        }
        pieces
    }

    fn distances(&mut self, edge: &Edge<'a>) -> Vec<Distance> {
        (0..edge.source.shared_depth(&edge.sink)).map(|level| self.solver.distance(edge, level)).collect()
    }

    fn dependence(&self, edge: &Edge<'a>, text: &Text, distance: Vec<Distance>) -> Dependence {
        Dependence {
            kind: edge.kind,
            array: edge.source.array.name.clone(),
            source: edge.source.statement.name.clone(),
            source_line: edge.source.access.line,
            sink: edge.sink.statement.name.clone(),
            sink_line: edge.sink.access.line,
            relation: self.braced(text),
            distance,
            reduction: edge.reduction,
        }
    }

    fn braced(&self, text: &Text) -> String {
        let names: Vec<_> = text.parameters.iter().map(|&at| &*self.solver.scop.parameters[at as usize].name).collect();
        match names.is_empty() {
            true => ["{ ", &text.parts, " }"].concat(),
            false => ["[", &names.join(", "), "] -> { ", &text.parts, " }"].concat(),
        }
    }

    fn whole_text(&mut self, edge: &Edge<'a>) -> Text {
        self.text(edge, edge.pieces.iter().map(|it| it.1.clone()).collect())
    }

    fn text(&mut self, edge: &Edge<'a>, mut pieces: Vec<Piece>) -> Text {
        if self.plain.vars().len() != self.solver.space.vars().len() {
            self.plain = unlearnt(&self.solver.space, self.plain.work_left());
        }
        let mut text = Text::default();
        pieces.iter_mut().for_each(|piece| piece.values.sort_unstable_by_key(|it| it.0));
        while !pieces.is_empty() {
            let values = pieces[0].values.clone();
            let set: Set = pieces.extract_if(.., |piece| piece.values == values).map(|piece| piece.when).collect();
            let is_affordable = self.plain.spend(1);
            for when in &if is_affordable { self.plain.coalesced(set) } else { set } {
                let is_affordable = self.plain.spend(when.constraints().len().pow(2));
                let when = if is_affordable { self.plain.gist(when, &Conjunction::default()) } else { when.clone() };
                self.write(
                    [edge.source.statement, edge.sink.statement],
                    &Piece { values: values.clone(), when },
                    &mut text,
                );
            }
        }
        text
    }

    /// Such as `S[i, j] -> T[i + 1, j'] : j < j' < n`.
    fn write(&self, statements: [&Statement; 2], piece: &Piece, Text { parameters, parts }: &mut Text) {
        let (scop, space) = (self.solver.scop, &self.solver.space);
        let name = |var: Var, out: &mut String| match *space.kind(var) {
            VarKind::Placeholder(number) => {
                let (level, side) = (number as usize / 2, number as usize % 2);
                out.extend([&scop[statements[side].loops[level]].name, ["", "'"][side]]);
            }
            ref kind => {
                parameters.extend(if let VarKind::Parameter(index) = kind { Some(index) } else { None });
                out.push_str(scop.name_of(var));
            }
        };
        let mut printer = Printer { solver: space, name };
        parts.push_str(if parts.is_empty() { "" } else { "; " });
        for (side, statement) in [Side::Source, Side::Sink].into_iter().zip(statements) {
            parts.extend([if side == Side::Sink { " -> " } else { "" }, &statement.name, "["]);
            for (level, &counter) in self.solver.counters(side)[..statement.loops.len()].iter().enumerate() {
                parts.push_str(if level == 0 { "" } else { ", " });
                printer.form(&piece.value(counter), parts);
            }
            parts.push(']');
        }
        parts.push_str(if piece.when.is_universe() { "" } else { " : " });
        printer.conjunction(&piece.when, parts);
    }
}

impl Solver<'_> {
    fn distance(&mut self, edge: &Edge<'_>, level: usize) -> Distance {
        let mut all = None::<Interval>;
        for (order, piece) in &edge.pieces {
            let delta = self.substituted(&self.delta(level), &piece.values);
            let mut own = match delta.as_ref().map(|delta| (delta, delta.as_constant())) {
                Some((_, Some(constant))) if constant.abs() < FARTHEST => Interval::new(constant, constant),
                Some((delta, _)) if all != Some(Interval::default()) => self.bounds(&piece.when, delta, FARTHEST),
                _ => Interval::default(),
            };
            if order.level == level {
                own.min = own.min.max(Some(1));
            }
            all = Some(all.unwrap_or(own).hull(own));
        }
        let Interval { min, max } = all.unwrap_or_default();
        Distance { min: min.map(|it| it as i64), max: max.map(|it| it as i64) }
    }
}
