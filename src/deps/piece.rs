//! Convex sets of pairs of instances, with their equalities solved. Most pairs of accesses end here: the equalities of
//! their subscripts contradict the order of their instances, or give one instance as a formula in the other.

use smallvec::SmallVec;

use super::solver::{Side, Solver};
use crate::affine::{self, Conjunction, Linear, Var, VarKind};
use crate::scop::Footprint;

/// Variables, each with a form that mentions none of them.
pub(super) type Values = Vec<(Var, Linear)>;

/// The points that satisfy `when`, and in which some other variables have given values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Piece {
    pub values: Values,
    pub when: Conjunction,
}

/// How a source comes before a sink: both run in one iteration of the outer `level` loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Order {
    pub level: usize,
    /// Whether the source runs in an earlier iteration of the next loop. If not, it is earlier in the text.
    pub is_carried: bool,
}

impl Piece {
    fn empty() -> Self {
        Self { values: Vec::new(), when: Conjunction::default().with(Linear::number(-1)) }
    }

    pub fn value(&self, var: Var) -> Linear {
        self.values.iter().find(|it| it.0 == var).map_or_else(|| Linear::var(var), |it| it.1.clone())
    }

    /// Each is zero.
    pub fn equalities(&self) -> impl Iterator<Item = Linear> {
        self.values
            .iter()
            .map(|(var, value)| value.combine(1, &Linear::var(*var), -1).expect("`var` is not in `value`"))
    }

    pub fn conjunction(&self) -> Conjunction {
        self.equalities().fold(self.when.clone(), |all, equality| all.with(equality.negated()).with(equality))
    }
}

impl Solver<'_> {
    /// Replaces variables all at once, under floors too. Here and below, `None` means that a number overflowed.
    pub(super) fn substituted(&mut self, form: &Linear, values: &[(Var, Linear)]) -> Option<Linear> {
        let is_replaced = |var| values.iter().any(|it| it.0 == var);
        let stays = |space: &affine::Solver, var| !space.involves(var, &is_replaced);
        if form.vars().all(|var| stays(&self.space, var)) {
            return Some(form.clone());
        }
        let mut sum = form.filter(|var| stays(&self.space, var));
        for &(var, scale) in form.terms() {
            sum = match (values.iter().find(|it| it.0 == var), self.space.kind(var)) {
                (Some((_, value)), _) => sum.combine(1, value, scale)?,
                (None, VarKind::Floor(dividend, divisor)) if !stays(&self.space, var) => {
                    let (dividend, divisor) = (dividend.clone(), *divisor);
                    let dividend = self.substituted(&dividend, values)?;
                    sum.combine(1, &self.space.floor_of_form(&dividend, divisor.into())?, scale)?
                }
                _ => continue,
            };
        }
        Some(sum)
    }

    /// Adds constraints to a set, with values in place of their variables.
    pub(super) fn constrain<'c>(
        &mut self,
        set: &mut Conjunction,
        constraints: impl IntoIterator<Item = &'c Linear>,
        values: &[(Var, Linear)],
    ) -> Option<()> {
        let constraints = constraints.into_iter();
        set.reserve(constraints.size_hint().0);
        for constraint in constraints {
            if set.is_contradiction() {
                break;
            }
            self.space.spend(2 + set.constraints().len() / 3);
            let form = self.substituted(constraint, values)?;
            set.push(self.space.normalized(form));
        }
        Some(())
    }

    /// Solves each equality for the first of `unknowns` in it, where that needs no division.
    pub(super) fn solve<'c>(
        &mut self,
        equalities: impl IntoIterator<Item = Linear>,
        constraints: impl IntoIterator<Item = &'c Linear>,
        unknowns: &[Var],
    ) -> Option<Piece> {
        let (mut piece, mut unsolved) = (Piece::default(), SmallVec::<[Linear; 2]>::new());
        for equality in equalities {
            self.space.spend(2);
            let equality = self.substituted(&equality, &piece.values)?;
            let [form, opposite] = [equality.negated(), equality].map(Linear::tightened);
            match self.solution(&form, unknowns) {
                _ if form.constant + opposite.constant < 0 => return Some(Piece::empty()),
                Some(solution) => self.add_value(&mut piece.values, solution)?,
                None if form.as_constant().is_some_and(|constant| constant != 0) => return Some(Piece::empty()),
                None => unsolved.extend([form, opposite]),
            }
        }
        self.constrain(&mut piece.when, &unsolved, &piece.values)?;
        self.constrain(&mut piece.when, constraints, &piece.values)?;
        // Two bounds may pin an unknown down.
        loop {
            let all = piece.when.constraints();
            let is_equality = |&(at, form): &(usize, &Linear)| {
                all[..at].iter().any(|other| other.constant == -form.constant && other.is_opposite_to(form))
            };
            let mut equalities = all.iter().enumerate().filter(is_equality);
            let Some(solution) = equalities.find_map(|(_, form)| self.solution(form, unknowns)) else {
                return Some(piece);
            };
            let old = std::mem::take(&mut piece.when);
            self.constrain(&mut piece.when, &old, std::slice::from_ref(&solution))?;
            self.add_value(&mut piece.values, solution)?;
        }
    }

    fn solution(&self, equality: &Linear, unknowns: &[Var]) -> Option<(Var, Linear)> {
        let &var = unknowns.iter().find(|&&var| self.space.mentions(equality.vars(), var))?;
        let (scale, rest) = (equality.coefficient(var), equality.without(var));
        (scale.abs() == 1 && !self.space.mentions(rest.vars(), var))
            .then(|| (var, if scale > 0 { rest.negated() } else { rest }))
    }

    fn add_value(&mut self, values: &mut Values, new: (Var, Linear)) -> Option<()> {
        for (_, value) in values.iter_mut() {
            if self.space.mentions(value.vars(), new.0) {
                *value = self.substituted(value, std::slice::from_ref(&new))?;
            }
        }
        values.push(new);
        Some(())
    }

    /// The pairs, in this order, in which a source's and a sink's part touch one element. The conditions of the side
    /// that is `given` are left out.
    pub(super) fn conflict(
        &mut self,
        [source, sink]: [&Footprint; 2],
        order: Order,
        unknowns: &[Var],
        given: Option<Side>,
    ) -> Option<Piece> {
        let mut equalities: SmallVec<[Linear; 8]> = (0..order.level).map(|level| self.delta(level)).collect();
        let mut implied = SmallVec::<[Linear; 4]>::new();
        implied.extend(order.is_carried.then(|| self.delta(order.level).plus(-1)));
        for ((first, second), &element) in source.subscripts.iter().zip(&sink.subscripts).zip(&self.elements) {
            equalities.push(first.combine(1, second, -1)?);
            // Two runs meet only if each starts before the other ends, which may leave one solution.
            let bounds = |part: &'_ Footprint| -> SmallVec<[Linear; 2]> {
                part.when.constraints().iter().filter(|it| it.coefficient(element).abs() == 1).cloned().collect()
            };
            for first in bounds(source) {
                let opposed =
                    bounds(sink).into_iter().filter(|it| it.coefficient(element) != first.coefficient(element));
                implied.extend(opposed.filter_map(|second| first.combine(1, &second, 1)));
            }
        }
        let [sources, sinks] = [(Side::Source, source), (Side::Sink, sink)]
            .map(|(side, part)| if Some(side) == given { &[] } else { part.when.constraints() });
        self.solve(equalities, implied.iter().chain(sources).chain(sinks), unknowns)
    }

    /// The elements' subscripts, and then one side's counters from the innermost outwards.
    pub(super) fn unknowns(&self, side: Side, rank: usize, depth: usize) -> SmallVec<[Var; 12]> {
        self.elements[..rank].iter().chain(self.counters(side)[..depth].iter().rev()).copied().collect()
    }

    /// Moves the points of `region` that lie outside `set` to `outside`, and returns the others, if there may be any.
    pub(super) fn divide(
        &self,
        region: Conjunction,
        set: &Conjunction,
        mut outside: impl FnMut(Conjunction),
    ) -> Option<Conjunction> {
        self.space.spend(4 + region.constraints().len());
        let is_empty = || set.states_all(&region) && self.space.is_empty(set);
        let Some(both) = self.space.meet(&region, set).filter(|_| !is_empty()) else {
            outside(region);
            return None;
        };
        let mut inside = region;
        for constraint in set {
            if !self.space.implies(&inside, constraint) {
                outside(inside.clone().with(constraint.complement()));
                inside.push(constraint.clone());
            }
        }
        Some(both)
    }

    /// The points of some regions that lie outside a set.
    pub(super) fn subtract(&self, regions: Vec<Conjunction>, set: &Conjunction) -> Vec<Conjunction> {
        let mut rest = Vec::new();
        for region in regions {
            self.divide(region, set, |outside| rest.push(outside));
        }
        rest
    }
}
