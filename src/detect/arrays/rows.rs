//! The conditions under which parametric strides keep distinct elements apart.
//!
//! All that lies within one step of a dimension must fit a window as wide as that step. The window usually starts at
//! 0, but any will do that is the same for all the array's accesses.

use super::layout::{Cell, Extent, Layout, ratio};
use crate::affine::{Conjunction, Formula, Poly, Violation};
use crate::detect::obligation::{Purpose, Reason};
use crate::detect::{DetectionContext, DomainId};

/// A run that must fit a window.
struct Occupant<'c> {
    domain: DomainId,
    when: &'c Conjunction,
    start: Poly,
    end: Poly,
}

impl DetectionContext<'_> {
    /// Moves a subscript that is never positive into the row before. Division put the row's length into the wrong one.
    pub(super) fn carry(&mut self, layout: &mut Layout) {
        let strides = &layout.strides;
        for cell in &mut layout.cells {
            let domain = layout.group[cell.access].domain;
            for dimension in (0..strides.len()).rev() {
                let (outer, inner) = cell.indices.split_at_mut(dimension + 1);
                let (width, within) = match inner.first_mut() {
                    Some(index) => (ratio(&strides[dimension], &strides[dimension + 1]), index),
                    None => (
                        Some(strides[dimension].clone()).filter(|it| it.content() % layout.element == 0),
                        &mut cell.rest,
                    ),
                };
                let falls =
                    !within.is_zero() && within.terms().iter().any(|term| term.1 < 0) && !outer[dimension].is_zero();
                let is_negative =
                    Formula::AtLeastZero(if within.constant() == 0 { -&*within } else { within.subtracted_from(-1) });
                if let Some(width) = width.filter(|_| falls)
                    && self.proves(&is_negative, domain, &cell.when)
                {
                    *within = &*within + &width;
                    outer[dimension] = outer[dimension].plus(-1);
                }
            }
        }
    }

    pub(super) fn row_reason(&self, layout: &Layout) -> Reason {
        let site = layout.group.iter().find(|access| access.is_write).unwrap_or(&layout.group[0]).instruction;
        if layout.has_nothing_within_rows() { Purpose::Stride.at(site) } else { Purpose::WithinRow.at(site) }
    }

    /// What must be excluded for the layout to be right. `None` if that would leave no real run.
    pub(super) fn row_violations(&mut self, layout: &Layout, reason: Reason) -> Option<Vec<Violation>> {
        // Elements that are only read may overlap.
        if layout.strides.is_empty() || (!layout.is_written() && !layout.needs_dense_rows()) {
            return Some(Vec::new());
        } else if self.failed.withdrawn.contains(&reason) {
            return None;
        }
        if let [stride] = &layout.strides[..]
            && layout.has_nothing_within_rows()
        {
            let is_apart = !&self.evolution.solver.between(1 - layout.element, stride, layout.element - 1);
            let each = layout
                .cells
                .iter()
                .map(|cell| self.violations(&is_apart, layout.group[cell.access].domain, &cell.when));
            let whole = |mut violation: Violation| {
                violation.causes = violation.set().constraints().to_vec();
                violation.causes.retain(|cause| cause.vars().all(|var| stride.vars().any(|own| own == var)));
                Violation { guards: Vec::new(), ..violation }
            };
            let found: Vec<_> = each.collect::<Option<Vec<_>>>()?.concat();
            return Some(
                found
                    .into_iter()
                    .map(|it| Some(whole(it.clone())).filter(|it| !it.is_unavoidable()).unwrap_or(it))
                    .collect(),
            );
        }
        let mut order: Vec<usize> = (0..layout.strides.len()).collect();
        let as_found = self.violations_in_order(layout, &order);
        let is_related =
            |pair: &[Poly]| pair[0].leading().map(|it| it.0.degree()) != pair[1].leading().map(|it| it.0.degree());
        if order.len() == 1 || !layout.has_nothing_within_rows() || layout.strides.windows(2).any(is_related) {
            return as_found;
        }
        // Nothing says which of two unrelated strides is the larger.
        order.reverse();
        let reversed = self.violations_in_order(layout, &order);
        self.evolution.solver.any_of([as_found, reversed].into_iter().flatten().collect())
    }

    fn violations_in_order(&mut self, layout: &Layout, order: &[usize]) -> Option<Vec<Violation>> {
        let (mut found, must_be_dense) = (Vec::new(), layout.needs_dense_rows());
        for (place, &dimension) in order.iter().enumerate().rev() {
            let (stride, inner) = (&layout.strides[dimension], &order[place + 1..]);
            let rows = inner.first().and_then(|&next| Some((next, ratio(stride, &layout.strides[next])?)));
            if must_be_dense && rows.is_none() && (!inner.is_empty() || stride.content() % layout.element != 0) {
                return None;
            }
            let occupant = |cell: &'_ Cell| -> Option<(Poly, Poly)> {
                match (&rows, &cell.extent) {
                    (_, Extent::Rows { dimension: spanned, .. }) if *spanned <= dimension => None,
                    (Some((next, _)), Extent::Rows { dimension: spanned, count }) if spanned == next => {
                        Some((cell.indices[*next].clone(), count.clone()))
                    }
                    (Some((next, _)), _) => Some((cell.indices[*next].clone(), Poly::number(1))),
                    (None, Extent::Bytes(length) | Extent::Rows { count: length, .. }) => {
                        let add = |sum: Poly, &at: &usize| &sum + &(&cell.indices[at] * &layout.strides[at]);
                        Some((inner.iter().fold(cell.rest.clone(), add), length.clone()))
                    }
                }
            };
            let (width, nothing) = (rows.as_ref().map_or(stride, |rows| &rows.1), Conjunction::default());
            let mut occupants = Vec::new();
            for cell in &layout.cells {
                let (start, length) = occupant(cell).unwrap_or_else(|| (Poly::default(), Poly::number(1)));
                occupants.push(Occupant {
                    domain: layout.group[cell.access].domain,
                    when: &cell.when,
                    end: &start + &length,
                    start,
                });
            }
            for access in layout.group.iter().filter(|access| access.spans.is_err()) {
                occupants.push(Occupant {
                    domain: access.domain,
                    when: &nothing,
                    start: Poly::default(),
                    end: Poly::number(1),
                });
            }
            found.extend(self.fit_window(&occupants, width, must_be_dense)?);
        }
        Some(found)
    }

    /// The violations of the window that asks for least.
    fn fit_window(&mut self, occupants: &[Occupant], width: &Poly, from_zero: bool) -> Option<Vec<Violation>> {
        let zero = Poly::default();
        let natural = self.window_violations(occupants, &zero, width);
        if from_zero || natural.as_ref().is_some_and(|[low, high]| low.is_empty() && high.is_empty()) {
            return natural.map(|both| both.concat());
        }
        let least = self.extreme(occupants.iter().map(|it| &it.start), i128::min);
        let starts_at_zero = natural.as_ref().is_some_and(|[low, _]| low.is_empty());
        let is_no_better = least.as_constant().is_some_and(|least| least == 0 || (least < 0 && starts_at_zero));
        let shifted = if is_no_better { None } else { self.window_violations(occupants, &least, width) };
        let anchored = |this: &mut Self| {
            let greatest = this.extreme(occupants.iter().map(|it| &it.end), i128::max);
            this.window_violations(occupants, &(&greatest - width), width)
        };
        let chosen = match shifted {
            Some(shifted) if shifted[0].iter().all(Violation::needs_a_negative_parameter) => Some(shifted),
            _ => natural.or(shifted).or_else(|| anchored(self)),
        };
        chosen.map(|both| both.concat())
    }

    /// Term by term, the least or the greatest of some values in the first iteration.
    fn extreme<'p>(&self, values: impl Iterator<Item = &'p Poly> + Clone, pick: fn(i128, i128) -> i128) -> Poly {
        let mut monomials: Vec<_> = values.clone().flat_map(Poly::terms).map(|term| term.0).collect();
        monomials.retain(|monomial| !self.evolution.solver.varies(monomial));
        monomials.sort_unstable();
        monomials.dedup();
        let term =
            |monomial| (monomial, values.clone().map(|value| value.coefficient(&monomial)).reduce(pick).unwrap_or(0));
        Poly::from_terms(monomials.into_iter().map(term).collect())
    }

    /// The violations of a window's lower and upper end.
    fn window_violations(&mut self, occupants: &[Occupant], start: &Poly, width: &Poly) -> Option<[Vec<Violation>; 2]> {
        let end = start + width;
        let low = self.tolerable_violations(occupants, |occupant| &occupant.start - start)?;
        Some([low, self.tolerable_violations(occupants, |occupant| &end - &occupant.end)?])
    }

    fn tolerable_violations(
        &mut self,
        occupants: &[Occupant],
        slack: impl Fn(&Occupant) -> Poly,
    ) -> Option<Vec<Violation>> {
        // Of the goals that differ only by a constant, the tightest speaks for all.
        let mut goals: Vec<(&Occupant, Poly, i128)> = Vec::new();
        for occupant in occupants {
            let goal = slack(occupant);
            let (shape, constant) = (goal.plus(-goal.constant()), goal.constant());
            match goals
                .iter_mut()
                .find(|(old, same, _)| old.domain == occupant.domain && old.when == occupant.when && *same == shape)
            {
                Some((_, _, tightest)) => *tightest = constant.min(*tightest),
                None => goals.push((occupant, shape, constant)),
            }
        }
        let mut found = Vec::new();
        for (occupant, shape, constant) in goals {
            let formula = self.evolution.solver.at_least_zero(shape.plus(constant));
            found.extend(self.violations(&formula, occupant.domain, occupant.when)?);
        }
        // A version of a loop may run only where another violation has occurred already.
        let solver = &self.evolution.solver;
        let (mut tolerable, others): (Vec<_>, Vec<_>) = found.into_iter().partition(|it| !solver.is_trivialising(it));
        for other in others {
            let set = other.set();
            let wider = tolerable.iter().find(|it| solver.is_subset(&set, &it.causes.iter().cloned().collect()))?;
            tolerable.push(Violation { causes: wider.causes.clone(), guards: set.constraints().to_vec() });
        }
        Some(tolerable)
    }
}
