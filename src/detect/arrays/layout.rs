//! An array's accesses, divided by its parametric strides.

use super::ArrayShape;
use super::hints::Hints;
use crate::affine::{Conjunction, Monomial, Poly, Solver, gcd};
use crate::detect::accesses::ByteAccess;
use crate::ir::{Function, Scalar, Type};

/// The size of an element that only `memset` and `memcpy` touch, unless their bytes call for less.
const UNTYPED_ELEMENT: i128 = 8;

/// One span of one access.
#[derive(Debug)]
pub(super) struct Cell {
    pub access: usize,
    pub when: Conjunction,
    /// One for each parametric stride.
    pub indices: Vec<Poly>,
    /// The bytes beyond those.
    pub rest: Poly,
    pub extent: Extent,
}

#[derive(Debug)]
pub(super) enum Extent {
    Bytes(Poly),
    /// Some whole rows of a parametric dimension.
    Rows {
        dimension: usize,
        count: Poly,
    },
}

#[derive(Debug)]
pub(super) struct Layout<'g> {
    pub group: &'g [ByteAccess],
    /// One for each of `group`.
    pub hints: Vec<Hints>,
    pub strides: Vec<Poly>,
    pub cells: Vec<Cell>,
    pub origin: Poly,
    pub element: i128,
    /// The widest scalar that is loaded or stored.
    pub widest: i128,
}

pub(super) fn scalar_size(scalar: Scalar) -> i128 {
    Type::Scalar(scalar).store_size().unwrap_or(1).max(1).into()
}

/// `outer / inner`, if that leaves no remainder.
pub(super) fn ratio(outer: &Poly, inner: &Poly) -> Option<Poly> {
    let (quotient, remainder) = outer.divided_by(inner);
    remainder.is_zero().then_some(quotient)
}

impl<'g> Layout<'g> {
    /// `None` if some subscript would not be affine.
    pub fn new(solver: &mut Solver, function: &Function, group: &'g [ByteAccess], strides: Vec<Poly>) -> Option<Self> {
        let mut cells = Vec::new();
        for (access, span) in
            group.iter().enumerate().flat_map(|(at, access)| access.spans().iter().map(move |span| (at, span)))
        {
            let (mut indices, mut rest) = (Vec::new(), span.offset.clone());
            for stride in &strides {
                let (index, remainder) = rest.divided_by(stride);
                indices.push(index);
                rest = remainder;
            }
            let whole_rows = strides.iter().enumerate().find_map(|(dimension, stride)| {
                let count = ratio(&span.length, stride)
                    .filter(|_| rest.is_zero() && indices[dimension + 1..].iter().all(Poly::is_zero))?;
                (dimension + 1 < strides.len() || count.as_constant() != Some(1))
                    .then_some(Extent::Rows { dimension, count })
            });
            let extent = whole_rows.unwrap_or_else(|| Extent::Bytes(span.length.clone()));
            let mut when = span.when.clone();
            if span.length.as_constant().is_none()
                && let Some(is_not_empty) = solver.constraint(&span.length.plus(-1))
            {
                when.push(is_not_empty);
            }
            let (Extent::Bytes(size) | Extent::Rows { count: size, .. }) = &extent;
            let is_affine = |poly: &Poly| {
                !poly.is_overflowed() && poly.terms().iter().all(|term| term.0.degree() < 2 || !solver.varies(&term.0))
            };
            if !indices.iter().chain([&rest, size]).all(is_affine) {
                return None;
            }
            cells.push(Cell { access, when, indices, rest, extent });
        }
        let sizes = group.iter().filter_map(|access| access.scalar.map(scalar_size));
        let natural = sizes.clone().reduce(gcd).unwrap_or(UNTYPED_ELEMENT);
        let is_typed = sizes.clone().next().is_some();
        let origin = match solver.depth(group[0].base) {
            0 => common_origin(solver, &cells, if is_typed { natural } else { 1 }, strides.is_empty()),
            // A row starts where its pointer leads.
            _ => Poly::default(),
        };
        let mut element = natural;
        for cell in &mut cells {
            cell.rest = &cell.rest - &origin;
            element = gcd(element, cell.rest.content());
            if let Extent::Bytes(length) = &cell.extent {
                element = gcd(element, length.content());
            }
        }
        if !is_typed {
            element = strides.iter().fold(element, |element, stride| gcd(element, stride.content()));
        }
        let hints = |access: &ByteAccess| {
            if access.is_rebased { Hints::default() } else { Hints::of(function, access.pointer) }
        };
        let hints = group.iter().map(hints).collect();
        Some(Self { group, hints, strides, cells, origin, element, widest: sizes.max().unwrap_or(element) })
    }

    pub fn is_written(&self) -> bool {
        self.group.iter().any(|access| access.is_write)
    }

    /// Whether some access is stated in terms of whole rows, which must then start at 0 and leave no gap.
    pub fn needs_dense_rows(&self) -> bool {
        self.group.iter().any(|access| access.spans.is_err())
            || self.cells.iter().any(|cell| matches!(cell.extent, Extent::Rows { .. }))
    }

    /// Whether each access touches just the element at which its parametric subscripts point.
    pub fn has_nothing_within_rows(&self) -> bool {
        let is_one =
            |cell: &Cell| matches!(&cell.extent, Extent::Bytes(length) if length.as_constant() == Some(self.element));
        !self.needs_dense_rows() && self.cells.iter().all(|cell| cell.rest.is_zero() && is_one(cell))
    }

    /// `fixed` are the constant strides between the parametric ones and the element's.
    pub fn shape(&self, fixed: Vec<i128>) -> ArrayShape {
        let last = (!fixed.is_empty() || !self.has_nothing_within_rows()).then_some(self.element);
        let mut scalars = self.group.iter().filter_map(|access| access.scalar);
        ArrayShape {
            base: self.group[0].base,
            origin: self.origin.clone(),
            element_size: self.element,
            scalar: scalars
                .next()
                .filter(|&first| scalar_size(first) == self.element && scalars.all(|other| other == first)),
            strides: self.strides.iter().cloned().chain(fixed.into_iter().chain(last).map(Poly::number)).collect(),
            is_written: self.is_written(),
            pointers: None,
        }
    }
}

/// The invariant part of all the offsets that is better seen as part of the base: bytes that make no whole element,
/// and in a flat array, products.
fn common_origin(solver: &Solver, cells: &[Cell], element: i128, is_flat: bool) -> Poly {
    let Some(first) = cells.first() else { return Poly::default() };
    first.rest.filter_map(|&(monomial, coefficient)| {
        let mut others = cells.iter().map(|cell| cell.rest.coefficient(&monomial));
        if monomial == Monomial::ONE {
            let spare = coefficient.rem_euclid(element);
            return others.all(|other| other.rem_euclid(element) == spare).then_some((monomial, spare));
        }
        let is_awkward = coefficient % element != 0 || (is_flat && monomial.degree() > 1);
        (is_awkward && !solver.varies(&monomial) && others.all(|other| other == coefficient))
            .then_some((monomial, coefficient))
    })
}
