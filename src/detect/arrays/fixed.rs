//! Dimensions of constant size, and the footprint of each access.
//!
//! These never cost exactness: an access that may cross a row is stated as the elements whose flat offsets it covers.

use smallvec::SmallVec;

use super::layout::{Cell, Extent, Layout, ratio};
use super::{ArrayShape, Footprint};
use crate::affine::{Formula, Interval, Linear, Monomial, Poly, Solver, VarKind, gcd};
use crate::detect::DetectionContext;
use crate::detect::obligation::Purpose;
use crate::ir::Op;

/// How the constant of an offset is divided by a stride.
#[derive(Clone, Copy)]
enum Rounding {
    Down,
    Nearest,
    /// Down, and leaves a whole stride rather than nothing, for a subscript that falls from the end of its row.
    Below,
}

/// A constant offset of this many rows is taken for a step in a further dimension, and not for a halo.
const MIN_ROWS_IN_PLANE: i128 = 16;

impl DetectionContext<'_> {
    /// The constant strides between the parametric ones and the element's, outermost first, and whether types
    /// vouch for them.
    pub(super) fn fixed_strides(&mut self, layout: &Layout) -> (Vec<i128>, bool) {
        let hints = &layout.hints;
        // Fortran's constant strides are products, and the prover cannot confirm them where a subscript is data.
        let is_declared = |at: &usize| layout.group[*at].partial.is_some() && self.is_fortran();
        let declared = (0..hints.len()).filter(is_declared).flat_map(|at| &hints[at].multiplied);
        let declared = declared.filter(|&&stride| {
            layout.group.iter().filter_map(|it| it.partial.as_ref()).all(|it| it.data.content() < stride)
        });
        let indexed = nested(layout, hints.iter().flat_map(|hints| &hints.typed).chain(declared));
        let selected = self.strides_of_constant_subscripts(layout, &indexed);
        let typed = nested(layout, indexed.iter().chain(&selected));
        if !typed.is_empty() {
            return (if indexed.iter().all(|stride| typed.contains(stride)) { typed } else { indexed }, true);
        }
        // A product alone is weak evidence, so it must be proven to separate two parts that both vary.
        let mut multiplied: Vec<i128> = hints.iter().flat_map(|hints| &hints.multiplied).copied().collect();
        multiplied.sort_unstable();
        multiplied.dedup();
        multiplied.retain(|&stride| {
            let solver = &self.evolution.solver;
            let has_part = |cell: &Cell, is_outer: bool| {
                let moves = |step: i128| if is_outer { 2 * step.abs() > stride } else { step % stride != 0 };
                cell.rest.terms().iter().any(|term| solver.varies(&term.0) && moves(term.1))
            };
            let is_run = |cell: &Cell| layout.group[cell.access].scalar.is_none();
            let is_evidence = |cell: &Cell| has_part(cell, true) && (has_part(cell, false) || is_run(cell));
            if stride <= layout.widest || stride % layout.element != 0 || !layout.cells.iter().any(is_evidence) {
                return false;
            }
            let mut crossing = layout.cells.iter().filter(|cell| {
                !is_run(cell) && self.within_rows(layout, cell, &[stride, layout.element], false).is_none()
            });
            crossing.nth(layout.cells.len() / 4).is_none()
        });
        (nested(layout, multiplied.iter()), false)
    }

    /// The strides of the dimensions in which all subscripts are constant. The optimiser folds those into a byte
    /// offset, so that only a global's type or the size of the offset still shows them.
    fn strides_of_constant_subscripts(&self, layout: &Layout, indexed: &[i128]) -> Vec<i128> {
        let mut strides: Vec<_> = layout.hints.iter().flat_map(|hints| &hints.selected).copied().collect();
        let base = self.evolution.parameters.get(layout.group[0].base);
        let declared = match base.map(|base| &self.scope.function[base.source].op) {
            Some(&Op::Global(global)) if layout.strides.is_empty() => {
                &self.scope.facts.flow.module.global(global).strides[..]
            }
            _ => &[],
        };
        let mut span = i128::MAX;
        for stride in declared.iter().map(|&stride| i128::from(stride)).filter(|&stride| stride > 0) {
            let selects = |cell: &Cell| {
                let is_first_element = cell.rest.vars().all(|var| self.evolution.solver.depth(var) > 0);
                let offset = cell.rest.constant() + if is_first_element { 0 } else { stride / 2 };
                offset.rem_euclid(span) >= stride && offset > 0
            };
            let steps_over =
                |cell: &Cell| cell.rest.terms().iter().any(|term| term.1 % stride == 0 && term.0 != Monomial::ONE);
            if layout.cells.iter().any(selects) && !layout.cells.iter().any(steps_over) {
                strides.push(stride);
            }
            span = stride;
        }
        if let (Some(&row), [], true) = (indexed.first(), declared, strides.iter().all(|&it| it <= layout.widest)) {
            let plane = layout.hints.iter().fold(0, |plane, hints| gcd(plane, hints.lead));
            let differs = layout.hints.iter().any(|hints| hints.lead != layout.hints[0].lead);
            strides.extend((differs && plane % row == 0 && plane / row >= MIN_ROWS_IN_PLANE).then_some(plane));
        }
        strides
    }

    /// Whether the source's types say that an access stays within its rows, so that this may be assumed.
    pub(super) fn is_bound_to_rows(&self, layout: &Layout, access: usize, rows: &[i128], are_typed: bool) -> bool {
        let (hints, access, solver) = (&layout.hints[access], &layout.group[access], &self.evolution.solver);
        let is_product = |var| matches!(solver.kind(var), VarKind::Product(_));
        // `A[0][j]` loses its type with its offset. A walk over all the rows looks the same, but for its bound.
        let has_constant_rows = || {
            let mut bounds = self.domain(access.domain).disjuncts().iter().flat_map(|points| points.vars());
            are_typed
                && !hints.typed.is_empty()
                && hints.typed.iter().all(|&scale| scale == layout.element)
                && hints.multiplied.is_empty()
                && !bounds.any(|var| solver.involves(var, &is_product))
        };
        let is_aligned = rows.iter().any(|stride| hints.aligned.contains(stride));
        // A callee that is handed a row is taken to stay within it, as it would be if it were inlined.
        (is_aligned && !access.sites.is_empty())
            || (access.is_exact && access.scalar.is_some() && (is_aligned || has_constant_rows()))
    }

    /// The first subscript in each of the dimensions with these strides, if the cell stays within its rows.
    fn within_rows(&mut self, layout: &Layout, cell: &Cell, strides: &[i128], may_assume: bool) -> Option<Vec<Poly>> {
        let (access, Extent::Bytes(length)) = (&layout.group[cell.access], &cell.extent) else { return None };
        let roundings = match cell.rest.vars().all(|var| self.evolution.solver.depth(var) > 0) {
            true => [Rounding::Down, Rounding::Nearest, Rounding::Below],
            false => [Rounding::Nearest, Rounding::Down, Rounding::Below],
        };
        let mut candidates: Vec<Vec<Poly>> = Vec::new();
        for (rounds_up, rounding) in
            [false, true].into_iter().flat_map(|rounds_up| roundings.map(|rounding| (rounds_up, rounding)))
        {
            let subscripts = split(&cell.rest, strides, rounds_up, rounding);
            if candidates.contains(&subscripts) {
                continue;
            }
            let formula = fits_rows(&self.evolution.solver, &subscripts, strides, length);
            if self.proves(&formula, access.domain, &cell.when) {
                return Some(subscripts);
            }
            candidates.push(subscripts);
        }
        let reason = Purpose::WithinRow.at(access.instruction);
        candidates.into_iter().filter(|_| may_assume).find(|subscripts| {
            let formula = fits_rows(&self.evolution.solver, subscripts, strides, length);
            self.ensure(&formula, access.domain, &cell.when, reason)
        })
    }

    pub(super) fn footprint(
        &mut self,
        layout: &Layout,
        shape: &ArrayShape,
        cell: &Cell,
        may_assume: bool,
    ) -> Option<Footprint> {
        let mut footprint = Footprint { when: cell.when.clone(), subscripts: Vec::with_capacity(shape.strides.len()) };
        let length = match &cell.extent {
            Extent::Bytes(length) => length,
            Extent::Rows { dimension, count } => {
                self.push_indices(&mut footprint, &cell.indices[..*dimension])?;
                self.push_run(&mut footprint, &cell.indices[*dimension], count)?;
                return self.anywhere_from(shape, footprint);
            }
        };
        self.push_indices(&mut footprint, &cell.indices)?;
        let strides: SmallVec<[_; 4]> =
            shape.strides[cell.indices.len()..].iter().filter_map(Poly::as_constant).collect();
        let Some((&element, rows)) = strides.split_last() else { return Some(footprint) };
        let subscripts = match rows {
            [] => Some(vec![cell.rest.divided(element)]),
            _ => self.within_rows(layout, cell, &strides, may_assume),
        };
        if let Some((last, outer)) = subscripts.as_deref().and_then(<[Poly]>::split_last) {
            self.push_indices(&mut footprint, outer)?;
            return self.push_run(&mut footprint, last, &length.divided(element)).map(|()| footprint);
        }
        let first = self.subscript(footprint.subscripts.len());
        footprint.subscripts.push(first);
        footprint = self.anywhere_from(shape, footprint)?;
        let solver = &mut self.evolution.solver;
        let steps = footprint.subscripts[cell.indices.len()..].iter().zip(&strides);
        let beyond = steps.fold(-&cell.rest, |sum, (subscript, &stride)| &sum + &solver.poly(subscript).scaled(stride));
        footprint.when.push(solver.constraint(&beyond)?);
        footprint.when.push(solver.constraint(&(length - &beyond).plus(-element))?);
        Some(footprint)
    }

    pub(super) fn subscript(&mut self, dimension: usize) -> Linear {
        Linear::var(self.evolution.solver.var(
            VarKind::Subscript(dimension as u32),
            Solver::INNERMOST,
            Interval::default(),
        ))
    }

    /// Adds a dimension for each of some single subscripts.
    fn push_indices(&mut self, footprint: &mut Footprint, indices: &[Poly]) -> Option<()> {
        for index in indices {
            footprint.subscripts.push(self.evolution.solver.linear(index)?);
        }
        Some(())
    }

    /// Adds a dimension in which `count` elements from `first` on are touched.
    pub(super) fn push_run(&mut self, footprint: &mut Footprint, first: &Poly, count: &Poly) -> Option<()> {
        if count.as_constant() == Some(1) {
            return self.push_indices(footprint, std::slice::from_ref(first));
        }
        let (subscript, solver) = (self.subscript(footprint.subscripts.len()), &mut self.evolution.solver);
        let beyond = &solver.poly(&subscript) - first;
        footprint.when.push(solver.constraint(&beyond)?);
        footprint.when.push(solver.constraint(&(count - &beyond).plus(-1))?);
        footprint.subscripts.push(subscript);
        Some(())
    }

    /// Lets each further dimension take all its values.
    pub(super) fn anywhere_from(&mut self, shape: &ArrayShape, mut footprint: Footprint) -> Option<Footprint> {
        if footprint.subscripts.is_empty() {
            footprint.subscripts.push(self.subscript(0));
        }
        for dimension in footprint.subscripts.len()..shape.strides.len() {
            self.push_run(&mut footprint, &Poly::default(), &shape.size(dimension)?)?;
        }
        Some(footprint)
    }
}

impl ArrayShape {
    /// The size of a dimension other than the first, if the strides imply one.
    pub fn size(&self, dimension: usize) -> Option<Poly> {
        ratio(&self.strides[dimension.checked_sub(1)?], &self.strides[dimension])
    }
}

/// Those of the strides that each hold a whole number of the next, outermost first.
fn nested<'s>(layout: &Layout, strides: impl Iterator<Item = &'s i128>) -> Vec<i128> {
    let row = layout.strides.last().map_or(0, Poly::content);
    let mut strides: Vec<_> = strides
        .copied()
        .filter(|&it| it > layout.widest && it < 1 << 48 && it % layout.element == 0 && row % it == 0)
        .collect();
    strides.retain(|&stride| {
        layout.strides.is_empty()
            || layout.cells.iter().any(|cell| cell.rest.terms().iter().any(|term| term.1 % stride == 0))
    });
    strides.sort_unstable_by(|a, b| b.cmp(a));
    strides.dedup_by(|next, kept| *kept % *next != 0 || kept == next);
    strides
}

/// Divides an offset by each stride in turn. The last divides all its terms. With `rounds_up`, a coefficient that
/// falls short of a stride may count as one step less a little, as on an antidiagonal.
fn split(offset: &Poly, strides: &[i128], rounds_up: bool, rounding: Rounding) -> Vec<Poly> {
    let mut rest = offset.clone();
    let subscript = |&stride: &i128| {
        let steps = rest.filter_map(|&(monomial, coefficient)| {
            let nearest = (coefficient + stride / 2).div_euclid(stride);
            let steps = match (monomial == Monomial::ONE, rounding) {
                (true, Rounding::Nearest) => nearest,
                (true, Rounding::Below) if strides.last() != Some(&stride) => (coefficient - 1).div_euclid(stride),
                (true, _) => coefficient.div_euclid(stride),
                (false, _) if rounds_up || coefficient.abs() >= stride => nearest,
                (false, _) => 0,
            };
            Some((monomial, steps))
        });
        rest = &rest - &steps.scaled(stride);
        steps
    };
    strides.iter().map(subscript).collect()
}

fn fits_rows(solver: &Solver, subscripts: &[Poly], strides: &[i128], length: &Poly) -> Formula {
    (1..strides.len()).fold(Formula::TRUE, |all, at| {
        let count = if at + 1 == strides.len() { length.divided(strides[at]) } else { Poly::number(1) };
        let room = (&subscripts[at] + &count).subtracted_from(strides[at - 1] / strides[at]);
        all.and(solver.at_least_zero(subscripts[at].clone())).and(solver.at_least_zero(room))
    })
}
