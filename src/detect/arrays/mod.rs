//! Delinearisation: groups accesses into arrays, gives each array its dimensions, and each access its subscripts.

mod aliasing;
mod fixed;
mod hints;
mod layout;
mod partial;
mod row_pointers;
mod rows;
mod strides;
mod unit_stride;

use std::ops::Range;

use self::layout::Layout;
use super::accesses::ByteAccess;
use super::speculation::Stop;
use super::{DetectionContext, Flaw};
use crate::affine::{Conjunction, Linear, Poly, Var};
use crate::ir::{Scalar, ValueId};

/// An array. Element `[i, j]` is at byte `base + origin + i * strides[0] + j * strides[1]`.
#[derive(Clone, Debug)]
pub(crate) struct ArrayShape {
    pub base: Var,
    pub origin: Poly,
    pub element_size: i128,
    /// The type of all its loads and stores, if they agree and fill one element.
    pub scalar: Option<Scalar>,
    pub strides: Vec<Poly>,
    pub is_written: bool,
    /// For an array behind row pointers, the array of those. Its subscripts come first, and select the base.
    pub pointers: Option<usize>,
}

/// What one instruction reads or writes, in one region's terms.
#[derive(Clone, Debug)]
pub(crate) struct MemoryAccess {
    pub array: usize,
    pub is_write: bool,
    pub is_exact: bool,
    pub footprints: Vec<Footprint>,
    /// Whether a subscript that is data is assumed to stay within its row.
    pub is_assumed_within_rows: bool,
    /// For a summarised call, the ids of the values that stand for the callee's loads or stores. Otherwise empty.
    pub sites: Range<u32>,
}

/// Some elements. A dimension in which there are several has a subscript variable, which `when` constrains.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Footprint {
    pub when: Conjunction,
    pub subscripts: Vec<Linear>,
}

impl DetectionContext<'_> {
    pub(super) fn find_arrays(&mut self, mut accesses: Vec<ByteAccess>) -> Result<(), Stop> {
        let joined = self.join_related_bases(&mut accesses);
        let groups = self.grouped(accesses)?;
        self.check_invariant_loads(&groups)?;
        groups.into_iter().try_for_each(|group| self.add_array(group))?;
        self.accesses.values_mut().for_each(|both| both.sort_by_key(|access| access.is_write));
        self.find_alias_pairs(&joined);
        Ok(())
    }

    /// Tries parametric dimensions, and otherwise approximates the accesses that need them.
    fn add_array(&mut self, mut group: Vec<ByteAccess>) -> Result<(), Stop> {
        let pointers = match self.row_pointers(&group) {
            Ok(pointers) => pointers,
            Err(obstacle) => return self.reject(obstacle),
        };
        let mut shaped = self.shaped(&group);
        // The bounds of a summary must not cost the other accesses their subscripts.
        if shaped.is_none() && group.iter().any(|access| !access.sites.is_empty()) {
            group
                .iter_mut()
                .filter(|access| !access.sites.is_empty())
                .try_for_each(|access| self.approximate(access))?;
            shaped = self.shaped(&group);
        }
        let (shape, found) = match shaped {
            Some(shaped) => shaped,
            None => {
                self.has_shapeless_array = true;
                for access in &mut group {
                    let solver = &mut self.evolution.solver;
                    let mut fits = |poly: &Poly| solver.linear(poly).is_some();
                    if !access.spans().iter().all(|span| fits(&span.offset) && fits(&span.length)) {
                        self.approximate(access)?;
                    }
                }
                match self.delinearize(&group, Vec::new()) {
                    Some(shaped) => shaped,
                    None => return self.reject(group[0].obstacle(Some(Flaw::TooComplex.of(group[0].pointer)))),
                }
            }
        };
        for (access, mut found) in group.iter().zip(found) {
            if let Some(load) = self.evolution.unknowns.load_of_row(access.base)
                && self.select_row(&mut found, load).is_none()
            {
                return self.reject(access.obstacle(Some(Flaw::TooComplex.of(access.pointer))));
            }
            self.accesses.entry(access.instruction).or_default().push(found);
        }
        self.arrays.push(ArrayShape { pointers, ..shape });
        Ok(())
    }

    fn shaped(&mut self, group: &[ByteAccess]) -> Option<(ArrayShape, Vec<MemoryAccess>)> {
        let strides = strides::parametric(&self.evolution.solver, self.telling_offsets(group))?;
        let restored = self.with_unit_stride_restored(group, &strides);
        let shaped = restored.and_then(|restored| self.delinearize(&restored, strides.clone()));
        shaped.or_else(|| self.delinearize(group, strides))
    }

    fn approximate(&mut self, access: &mut ByteAccess) -> Result<(), Stop> {
        let cause = Flaw::NotAffine.of(access.pointer);
        (access.is_exact, access.spans) = (false, Err(cause));
        if self.settings.exact { self.reject(access.obstacle(Some(cause))) } else { Ok(()) }
    }

    /// The shape with these parametric strides, and each access in its terms, if all fit it.
    fn delinearize(&mut self, group: &[ByteAccess], strides: Vec<Poly>) -> Option<(ArrayShape, Vec<MemoryAccess>)> {
        let mut layout = Layout::new(&mut self.evolution.solver, self.scope.function, group, strides)?;
        self.carry(&mut layout);
        let reason = self.row_reason(&layout);
        let row_violations = self.row_violations(&layout, reason)?;
        self.assume_unless_withdrawn(&row_violations, reason).then_some(())?;
        let (fixed, are_typed) = self.fixed_strides(&layout);
        let is_bound: Vec<_> =
            (0..group.len()).map(|at| self.is_bound_to_rows(&layout, at, &fixed, are_typed)).collect();
        let blank = |&ByteAccess { is_write, is_exact, domain, ref sites, .. }: &ByteAccess| MemoryAccess {
            array: self.arrays.len(),
            is_write,
            is_exact: is_exact && self.guard_of(domain).is_none(),
            footprints: Vec::new(),
            is_assumed_within_rows: false,
            sites: sites.clone(),
        };
        let (shape, mut found) = (layout.shape(fixed), group.iter().map(blank).collect::<Vec<_>>());
        // What is assumed for some accesses may prove that the others stay within a row.
        let mut cells: Vec<_> = layout.cells.iter().collect();
        cells.sort_by_key(|cell| (group[cell.access].scalar.is_none(), !is_bound[cell.access]));
        for cell in cells {
            found[cell.access].footprints.push(self.footprint(&layout, &shape, cell, is_bound[cell.access])?);
        }
        for (at, _) in group.iter().enumerate().filter(|(_, access)| access.spans.is_err()) {
            let (footprint, is_assumed) = match self.partial_footprint(&layout, &shape, at) {
                Some(partial) => partial,
                None => (self.anywhere_from(&shape, Footprint::default())?, false),
            };
            (found[at].footprints, found[at].is_assumed_within_rows) = (vec![footprint], is_assumed);
        }
        Some((shape, found))
    }

    /// The access of an invariant load.
    pub fn hoisted(&self, load: ValueId) -> Option<&MemoryAccess> {
        self.accesses.get(&load)?.first()
    }
}
