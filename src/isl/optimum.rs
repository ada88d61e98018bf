//! Parametric integer programming. Each answer is checked, as isl 0.27 can miss an optimum unless `.cargo/isl.site` has
//! reached its build.

use std::ffi::{c_int, c_void};

use super::binding::{Outcome, Raw};
use super::constraints::Affine;
use super::sets::{Piecewise, Space};
use super::{Constraints, Dim, Error, Floor, Map, Result, Set};

type Visit = extern "C" fn(inputs: Raw, outputs: Raw, user: *mut c_void) -> c_int;

unsafe extern "C" {
    fn isl_pw_multi_aff_foreach_piece(function: Raw, visit: Visit, user: *mut c_void) -> c_int;
}

object!(Optimum, free isl_pw_multi_aff_free, copy isl_pw_multi_aff_copy);
object!(Affines, free isl_multi_aff_free);

methods! { Map:
    fn greatest(self) -> Optimum<'c> = isl_map_lexmax_pw_multi_aff;
    fn least(self) -> Optimum<'c> = isl_map_lexmin_pw_multi_aff;
}

methods! { Optimum:
    fn into_map(self) -> Map<'c> = isl_map_from_pw_multi_aff;
    fn output(&self, at: usize) -> Piecewise<'c> = isl_pw_multi_aff_get_at;
}

methods! { Piecewise:
    fn on_parameters(self) -> Piecewise<'c> = isl_pw_aff_project_domain_on_params;
}

methods! { Space:
    fn to_no_greater(self) -> Map<'c> = isl_map_lex_ge;
    fn to_no_less(self) -> Map<'c> = isl_map_lex_le;
}

methods! { Affines:
    fn len(&self) -> usize = isl_multi_aff_size;
    fn get(&self, at: usize) -> Affine<'c> = isl_multi_aff_get_at;
}

methods! { Affine:
    fn dim(&self, dim: Dim) -> usize = isl_aff_dim;
    fn floor(&self, position: usize) -> Affine<'c> = isl_aff_get_div;
}

/// One case of a function.
pub(crate) struct Case {
    /// Where it holds.
    pub inputs: Vec<(Constraints, Vec<Floor>)>,
    /// For each output, floors of which the last is its value.
    pub outputs: Vec<Vec<Floor>>,
}

extern "C" fn collect(inputs: Raw, outputs: Raw, user: *mut c_void) -> c_int {
    // SAFETY: `user` is the vector that `optimum` lends.
    unsafe { &mut *user.cast::<Vec<(Raw, Raw)>>() }.push((inputs, outputs));
    0
}

impl<'c> Set<'c> {
    /// Its lexicographically greatest point, for each value of the parameters.
    pub(crate) fn lexmax(self) -> Result<Self> {
        self.into_range()?.checked_optimum(true)?.into_map()?.range()
    }

    /// The first coordinate of its lexicographically greatest or least point.
    pub(crate) fn extreme(self, is_greatest: bool) -> Result<Piecewise<'c>> {
        self.into_range()?.checked_optimum(is_greatest)?.output(0)?.on_parameters()
    }
}

impl<'c> Map<'c> {
    fn checked_optimum(self, is_greatest: bool) -> Result<Optimum<'c>> {
        let outputs = self.space()?.range()?;
        let (function, to_beaten) = match is_greatest {
            true => (self.clone().greatest()?, outputs.to_no_greater()?),
            false => (self.clone().least()?, outputs.to_no_less()?),
        };
        let is_unbeaten = self.is_subset(&function.clone().into_map()?.apply_range(to_beaten)?)?;
        is_unbeaten.then_some(function).ok_or_else(|| Error::Invalid("an optimum was missed".into()))
    }

    /// The lexicographically greatest or least output for each input, of a map without parameters.
    pub(crate) fn optimum(self, is_greatest: bool) -> Result<Vec<Case>> {
        let (context, mut found) = (self.context, Vec::<(Raw, Raw)>::new());
        let function = self.checked_optimum(is_greatest)?;
        // SAFETY: the function is live, and the callback is given each object to own.
        let (status, found) = unsafe {
            let status = isl_pw_multi_aff_foreach_piece(function.raw, collect, (&raw mut found).cast());
            let own = |(inputs, outputs)| (Set::from_raw(context, inputs), Affines::from_raw(context, outputs));
            (status, found.into_iter().map(own).collect::<Vec<_>>())
        };
        context.check(status == 0)?;
        let floors = |output: Affine<'_>| {
            let counts = [(Dim::In, output.dim(Dim::In)?), (Dim::Local, output.dim(Dim::Local)?)];
            let locals = (0..counts[1].1).map(|position| output.floor(position)?.into_floor(&counts));
            let mut floors = locals.collect::<Result<Vec<_>>>()?;
            floors.push(output.into_floor(&counts)?);
            Ok(floors)
        };
        let case = |(inputs, outputs): (Result<Set<'_>>, Result<Affines<'_>>)| {
            let outputs = outputs?;
            let outputs = (0..outputs.len()?).map(|at| floors(outputs.get(at)?)).collect::<Result<_>>()?;
            Ok(Case { inputs: inputs?.into_range()?.into_constraints()?, outputs })
        };
        found.into_iter().map(case).collect()
    }
}
