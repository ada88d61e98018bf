//! Maps to and from rows of machine integers.

use std::ffi::{CStr, c_int};

use super::binding::{Argument, Outcome, Raw, c_string};
use super::matrix::{BasicMap, Matrix};
use super::sets::Space;
use super::{Context, Dim, Map, Result, Set, Val};

unsafe extern "C" {
    fn isl_mat_set_element_si(matrix: Raw, row: c_int, column: c_int, value: c_int) -> Raw;
    fn isl_mat_set_element_val(matrix: Raw, row: c_int, column: c_int, value: Raw) -> Raw;
}

object!(BasicSet, free isl_basic_set_free);
object!(BasicSets, free isl_basic_set_list_free);
object!(Affine, free isl_aff_free);

methods! { Space:
    fn new(context, parameters: usize, inputs: usize, outputs: usize) -> Space<'c> = isl_space_alloc;
    fn name_dim(self, dim: Dim, position: usize, name: &CStr) -> Space<'c> = isl_space_set_dim_name;
    fn name_tuple(self, dim: Dim, name: &CStr) -> Space<'c> = isl_space_set_tuple_name;
    fn empty_map(self) -> Map<'c> = isl_map_empty;
    fn constrained(self, zero: Matrix<'c>, natural: Matrix<'c>, a: Dim, b: Dim, c: Dim, d: Dim, e: Dim) -> BasicMap<'c>
        = isl_basic_map_from_constraint_matrices;
}

methods! { Matrix:
    fn uninitialised(context, height: usize, width: usize) -> Matrix<'c> = isl_mat_alloc;
}

methods! { BasicMap:
    fn into_map(self) -> Map<'c> = isl_map_from_basic_map;
}

methods! { Set:
    fn basic_sets(&self) -> BasicSets<'c> = isl_set_get_basic_set_list;
}

methods! { BasicSets:
    fn len(&self) -> usize = isl_basic_set_list_size;
    fn get(&self, at: usize) -> BasicSet<'c> = isl_basic_set_list_get_at;
}

methods! { BasicSet:
    fn into_set(self) -> Set<'c> = isl_set_from_basic_set;
    fn dim(&self, dim: Dim) -> usize = isl_basic_set_dim;
    fn floor(&self, position: usize) -> Affine<'c> = isl_basic_set_get_div;
    fn equalities(&self, a: Dim, b: Dim, c: Dim, d: Dim) -> Matrix<'c> = isl_basic_set_equalities_matrix;
    fn inequalities(&self, a: Dim, b: Dim, c: Dim, d: Dim) -> Matrix<'c> = isl_basic_set_inequalities_matrix;
}

methods! { Affine:
    fn denominator(&self) -> Val<'c> = isl_aff_get_denominator_val;
    fn scaled(self, factor: Val<'c>) -> Affine<'c> = isl_aff_scale_val;
    fn constant(&self) -> Val<'c> = isl_aff_get_constant_val;
    fn coefficient(&self, dim: Dim, position: usize) -> Val<'c> = isl_aff_get_coefficient_val;
}

/// The names and the dimensions of a map.
pub(crate) struct Shape<'a> {
    pub parameters: Vec<&'a str>,
    pub input_name: Option<&'a str>,
    pub inputs: Vec<&'a str>,
    pub output_name: Option<&'a str>,
    pub outputs: usize,
}

/// One convex part of a map. A row holds the constant, and then the coefficients of the parameters, the inputs, the
/// outputs and the local variables.
#[derive(Clone, PartialEq)]
pub(crate) struct Constraints {
    pub width: usize,
    /// Rows that equal 0.
    pub equalities: Vec<Vec<i128>>,
    /// Rows that are at least 0.
    pub inequalities: Vec<Vec<i128>>,
}

impl Constraints {
    /// Makes the variable in `column` the floor of a row over a divisor.
    pub(crate) fn define_floor(&mut self, column: usize, dividend: Vec<i128>, divisor: i128) {
        let mut remainder = dividend;
        remainder[column] -= divisor;
        let mut slack: Vec<_> = remainder.iter().map(|entry| -entry).collect();
        slack[0] += divisor - 1;
        self.inequalities.extend([remainder, slack]);
    }
}

/// A local variable that is the floor of a row, which has only earlier local variables, over a divisor.
pub(crate) type Floor = (Vec<i128>, i128);

impl<'c> Matrix<'c> {
    fn from_rows(context: &'c Context, rows: &[Vec<i128>], width: usize) -> Result<Self> {
        let large = rows.iter().flatten().filter(|&&entry| c_int::try_from(entry).is_err());
        let mut large = large.map(|&entry| Val::new(context, entry)).collect::<Result<Vec<_>>>()?.into_iter();
        let mut matrix = Self::uninitialised(context, rows.len(), width)?.into_raw();
        // SAFETY: each call takes the matrix and passes a null on, and checks the position itself.
        unsafe {
            for (row, entries) in (0..).zip(rows) {
                for (column, &entry) in (0..).zip(entries) {
                    matrix = match c_int::try_from(entry) {
                        Ok(entry) => isl_mat_set_element_si(matrix, row, column, entry),
                        Err(_) => {
                            let entry = large.next().map_or(std::ptr::null_mut(), Argument::into_raw);
                            isl_mat_set_element_val(matrix, row, column, entry)
                        }
                    };
                }
            }
            Self::from_raw(context, matrix)
        }
    }

    fn integers(&self) -> Result<Vec<Vec<i128>>> {
        self.rows()?.iter().map(|row| row.iter().map(Val::to_i128).collect()).collect()
    }
}

impl Affine<'_> {
    /// `counts` has the number of columns of each kind.
    pub(super) fn into_floor(self, counts: &[(Dim, usize)]) -> Result<Floor> {
        let divisor = self.denominator()?;
        let dividend = self.scaled(divisor.clone())?;
        let columns = counts.iter().flat_map(|&(dim, count)| (0..count).map(move |at| (dim, at)));
        let entries = [dividend.constant()].into_iter().chain(columns.map(|(dim, at)| dividend.coefficient(dim, at)));
        Ok((entries.map(|entry| entry?.to_i128()).collect::<Result<_>>()?, divisor.to_i128()?))
    }
}

impl<'c> Set<'c> {
    pub(crate) fn convex_parts(&self) -> Result<Vec<Self>> {
        let parts = self.basic_sets()?;
        (0..parts.len()?).map(|at| parts.get(at)?.into_set()).collect()
    }
}

impl<'c> Map<'c> {
    /// The union of some convex parts.
    pub(crate) fn from_constraints(
        context: &'c Context,
        shape: &Shape,
        parts: impl Iterator<Item = Constraints>,
    ) -> Result<Self> {
        use Dim::{Constant, In, Local, Out, Param};
        let mut space = Space::new(context, shape.parameters.len(), shape.inputs.len(), shape.outputs)?;
        for (dim, names) in [(Param, &shape.parameters), (In, &shape.inputs)] {
            for (position, name) in names.iter().enumerate() {
                space = space.name_dim(dim, position, &c_string(name)?)?;
            }
        }
        for (dim, name) in [(In, shape.input_name), (Out, shape.output_name)] {
            if let Some(name) = name {
                space = space.name_tuple(dim, &c_string(name)?)?;
            }
        }
        let mut union = None::<Self>;
        for Constraints { width, equalities, inequalities } in parts {
            let (zero, natural) =
                (Matrix::from_rows(context, &equalities, width)?, Matrix::from_rows(context, &inequalities, width)?);
            let part = space.clone().constrained(zero, natural, Constant, Param, In, Out, Local)?.into_map()?;
            union = Some(match union {
                Some(union) => union.union(part)?,
                None => part,
            });
        }
        union.map_or_else(|| space.empty_map(), Ok)
    }

    /// Its convex parts, each with the definitions of its local variables.
    pub(crate) fn into_constraints(self) -> Result<Vec<(Constraints, Vec<Floor>)>> {
        use Dim::{Constant, In, Local, Param};
        let parts = self.wrap()?.compute_divs()?.basic_sets()?;
        let read = |part: BasicSet<'c>| {
            // To an affine expression, a set's dimensions are inputs.
            let counts = [(Param, part.dim(Param)?), (In, part.dim(Dim::SET)?), (Local, part.dim(Local)?)];
            let floor = |position| part.floor(position)?.into_floor(&counts);
            let constraints = Constraints {
                width: 1 + counts.iter().map(|(_, count)| count).sum::<usize>(),
                equalities: part.equalities(Constant, Param, Dim::SET, Local)?.integers()?,
                inequalities: part.inequalities(Constant, Param, Dim::SET, Local)?.integers()?,
            };
            Ok((constraints, (0..counts[2].1).map(floor).collect::<Result<_>>()?))
        };
        (0..parts.len()?).map(|at| read(parts.get(at)?)).collect()
    }
}
