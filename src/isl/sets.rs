//! Sets and maps. A method without a comment is the isl function that it names.

use std::ffi::CStr;

use super::binding::{Raw, c_string};
use super::{Context, Dim, Result, Val};

object! {
    /// Integer tuples of one space.
    Set, free isl_set_free, copy isl_set_copy, read isl_set_read_from_str, print isl_set_to_str
}
object! {
    /// Pairs of integer tuples of one space.
    Map, free isl_map_free, copy isl_map_copy, read isl_map_read_from_str, print isl_map_to_str
}
object! {
    /// Sets of any number of spaces.
    UnionSet, free isl_union_set_free, copy isl_union_set_copy, print isl_union_set_to_str
}
object! {
    /// Maps of any number of spaces.
    UnionMap, free isl_union_map_free, copy isl_union_map_copy, read isl_union_map_read_from_str,
    print isl_union_map_to_str
}

object! {
    /// A quasi-affine function of the parameters, in cases.
    Piecewise, free isl_pw_aff_free, copy isl_pw_aff_copy
}

object!(Space, free isl_space_free, copy isl_space_copy);
object!(Id, free isl_id_free);
object!(Maps, free isl_map_list_free);

methods! { Id:
    pub(super) fn new(context, name: &CStr, user: Raw) -> Id<'c> = isl_id_alloc;
    pub(super) fn name(&self) -> Option<String> = isl_id_get_name;
}

methods! { Maps:
    fn len(&self) -> usize = isl_map_list_size;
    fn get(&self, at: usize) -> Map<'c> = isl_map_list_get_at;
}

methods! { Space:
    fn universal_set(self) -> Set<'c> = isl_set_universe;
    fn universal_map(self) -> Map<'c> = isl_map_universe;
    pub(super) fn range(self) -> Space<'c> = isl_space_range;
    fn pairs(self) -> Space<'c> = isl_space_map_from_set;
}

methods! { Piecewise:
    pub(crate) fn is_empty(&self) -> bool = isl_pw_aff_is_empty;
    pub(crate) fn domain(self) -> Set<'c> = isl_pw_aff_domain;
}

methods! { Set:
    pub(crate) fn intersect(self, other: Set<'c>) -> Set<'c> = isl_set_intersect;
    pub(crate) fn intersect_params(self, parameters: Set<'c>) -> Set<'c> = isl_set_intersect_params;
    pub(crate) fn union(self, other: Set<'c>) -> Set<'c> = isl_set_union;
    pub(crate) fn subtract(self, other: Set<'c>) -> Set<'c> = isl_set_subtract;
    pub(crate) fn apply(self, map: Map<'c>) -> Set<'c> = isl_set_apply;
    pub(crate) fn coalesce(self) -> Set<'c> = isl_set_coalesce;
    pub(crate) fn compute_divs(self) -> Set<'c> = isl_set_compute_divs;
    pub(crate) fn gist_params(self, known: Set<'c>) -> Set<'c> = isl_set_gist_params;
    pub(crate) fn remove_redundancies(self) -> Set<'c> = isl_set_remove_redundancies;
    pub(crate) fn params(self) -> Set<'c> = isl_set_params;
    /// The inverse of [`Map::wrap`].
    pub(crate) fn unwrapped(self) -> Map<'c> = isl_set_unwrap;
    pub(crate) fn project_out(self, dim: Dim, first: usize, count: usize) -> Set<'c> = isl_set_project_out;
    pub(crate) fn fix(self, dim: Dim, position: usize, value: Val<'c>) -> Set<'c> = isl_set_fix_val;
    pub(crate) fn is_empty(&self) -> bool = isl_set_is_empty;
    pub(crate) fn is_equal(&self, other: &Set<'c>) -> bool = isl_set_is_equal;
    pub(crate) fn is_subset(&self, other: &Set<'c>) -> bool = isl_set_is_subset;
    pub(crate) fn is_bounded(&self) -> bool = isl_set_is_bounded;
    pub(crate) fn dim(&self, dim: Dim) -> usize = isl_set_dim;
    pub(crate) fn dim_name(&self, dim: Dim, position: usize) -> Option<String> = isl_set_get_dim_name;
    pub(crate) fn dim_min(self, position: usize) -> Val<'c> = isl_set_dim_min_val;
    pub(crate) fn dim_max(self, position: usize) -> Val<'c> = isl_set_dim_max_val;
    /// A superset without local variables.
    pub(crate) fn remove_divs(self) -> Set<'c> = isl_set_remove_divs;
    pub(crate) fn involves(&self, dim: Dim, first: usize, count: usize) -> bool = isl_set_involves_dims;
    pub(crate) fn drop_constraints_on(self, dim: Dim, first: usize, count: usize) -> Set<'c> = isl_set_drop_constraints_involving_dims;
    pub(crate) fn add_dims(self, dim: Dim, count: usize) -> Set<'c> = isl_set_add_dims;
    pub(crate) fn at_least(self, dim: Dim, position: usize, value: Val<'c>) -> Set<'c> = isl_set_lower_bound_val;
    pub(crate) fn at_most(self, dim: Dim, position: usize, value: Val<'c>) -> Set<'c> = isl_set_upper_bound_val;
    /// The map from no input to this set.
    pub(crate) fn into_range(self) -> Map<'c> = isl_map_from_range;
    fn name_dim(self, dim: Dim, position: usize, name: &CStr) -> Set<'c> = isl_set_set_dim_name;
    fn find_dim(&self, dim: Dim, name: &CStr) -> Option<usize> = isl_set_find_dim_by_name;
}

methods! { Map:
    pub(crate) fn intersect_domain(self, domain: Set<'c>) -> Map<'c> = isl_map_intersect_domain;
    pub(crate) fn intersect_range(self, range: Set<'c>) -> Map<'c> = isl_map_intersect_range;
    pub(crate) fn apply_range(self, next: Map<'c>) -> Map<'c> = isl_map_apply_range;
    pub(crate) fn union(self, other: Map<'c>) -> Map<'c> = isl_map_union;
    #[cfg(test)]
    pub(crate) fn subtract(self, other: Map<'c>) -> Map<'c> = isl_map_subtract;
    pub(crate) fn coalesce(self) -> Map<'c> = isl_map_coalesce;
    pub(crate) fn intersect(self, other: Map<'c>) -> Map<'c> = isl_map_intersect;
    pub(crate) fn intersect_params(self, parameters: Set<'c>) -> Map<'c> = isl_map_intersect_params;
    pub(crate) fn is_empty(&self) -> bool = isl_map_is_empty;
    pub(super) fn is_subset(&self, other: &Map<'c>) -> bool = isl_map_is_subset;
    pub(crate) fn is_single_valued(&self) -> bool = isl_map_is_single_valued;
    pub(crate) fn tuple_name(&self, dim: Dim) -> Option<String> = isl_map_get_tuple_name;
    pub(crate) fn flatten_range(self) -> Map<'c> = isl_map_flatten_range;
    pub(crate) fn move_dims(self, to: Dim, at: usize, from: Dim, first: usize, count: usize) -> Map<'c> = isl_map_move_dims;
    /// The pairs of an input of this and one of `other`, where the first has no lexicographically smaller output.
    pub(crate) fn not_before(self, other: Map<'c>) -> Map<'c> = isl_map_lex_ge_map;
    pub(crate) fn deltas(self) -> Set<'c> = isl_map_deltas;
    pub(crate) fn reset_tuple_id(self, dim: Dim) -> Map<'c> = isl_map_reset_tuple_id;
    pub(crate) fn equate(self, dim: Dim, at: usize, other: Dim, other_at: usize) -> Map<'c> = isl_map_equate;
    pub(crate) fn order_lt(self, dim: Dim, at: usize, other: Dim, other_at: usize) -> Map<'c> = isl_map_order_lt;
    pub(crate) fn insert_dims(self, dim: Dim, at: usize, count: usize) -> Map<'c> = isl_map_insert_dims;
    pub(crate) fn reverse(self) -> Map<'c> = isl_map_reverse;
    pub(crate) fn compute_divs(self) -> Map<'c> = isl_map_compute_divs;
    pub(crate) fn gist_params(self, known: Set<'c>) -> Map<'c> = isl_map_gist_params;
    pub(crate) fn domain(self) -> Set<'c> = isl_map_domain;
    pub(crate) fn range(self) -> Set<'c> = isl_map_range;
    /// The pairs as one set, whose points are the input's coordinates followed by the output's.
    pub(crate) fn wrap(self) -> Set<'c> = isl_map_wrap;
    pub(crate) fn project_out(self, dim: Dim, first: usize, count: usize) -> Map<'c> = isl_map_project_out;
    pub(crate) fn fix(self, dim: Dim, position: usize, value: Val<'c>) -> Map<'c> = isl_map_fix_val;
    #[cfg(test)]
    pub(crate) fn is_equal(&self, other: &Map<'c>) -> bool = isl_map_is_equal;
    pub(crate) fn dim(&self, dim: Dim) -> usize = isl_map_dim;
    pub(crate) fn dim_name(&self, dim: Dim, position: usize) -> Option<String> = isl_map_get_dim_name;
    pub(super) fn space(&self) -> Space<'c> = isl_map_get_space;
    pub(super) fn align_params(self, model: Space<'c>) -> Map<'c> = isl_map_align_params;
}

methods! { UnionSet:
    pub(crate) fn empty(context) -> UnionSet<'c> = isl_union_set_empty_ctx;
    pub(crate) fn add(self, set: Set<'c>) -> UnionSet<'c> = isl_union_set_add_set;
    pub(crate) fn subtract(self, other: UnionSet<'c>) -> UnionSet<'c> = isl_union_set_subtract;
    pub(crate) fn intersect(self, other: UnionSet<'c>) -> UnionSet<'c> = isl_union_set_intersect;
    pub(crate) fn is_empty(&self) -> bool = isl_union_set_is_empty;
}

methods! { UnionMap:
    pub(crate) fn empty(context) -> UnionMap<'c> = isl_union_map_empty_ctx;
    pub(crate) fn add(self, map: Map<'c>) -> UnionMap<'c> = isl_union_map_add_map;
    pub(crate) fn union(self, other: UnionMap<'c>) -> UnionMap<'c> = isl_union_map_union;
    #[cfg(test)]
    pub(crate) fn subtract(self, other: UnionMap<'c>) -> UnionMap<'c> = isl_union_map_subtract;
    pub(crate) fn coalesce(self) -> UnionMap<'c> = isl_union_map_coalesce;
    pub(crate) fn intersect_domain(self, domain: UnionSet<'c>) -> UnionMap<'c> = isl_union_map_intersect_domain;
    pub(crate) fn domain(self) -> UnionSet<'c> = isl_union_map_domain;
    fn map_list(&self) -> Maps<'c> = isl_union_map_get_map_list;
    #[cfg(test)]
    pub(crate) fn is_equal(&self, other: &UnionMap<'c>) -> bool = isl_union_map_is_equal;
}

impl<'c> Set<'c> {
    pub(crate) fn context(&self) -> &'c Context {
        self.context
    }

    /// All points of its space.
    pub(crate) fn universe(&self) -> Result<Self> {
        self.space()?.universal_set()
    }

    pub(crate) fn with_parameter_name(self, position: usize, name: &str) -> Result<Self> {
        self.name_dim(Dim::Param, position, &c_string(name)?)
    }

    /// By name, since an operation on two sets may reorder their parameters.
    pub(crate) fn project_out_parameter(self, name: &str) -> Result<Self> {
        match self.find_dim(Dim::Param, &c_string(name)?)? {
            Some(position) => self.project_out(Dim::Param, position, 1),
            None => Ok(self),
        }
    }

    /// Gives the parameter `name` a value and removes it. Does nothing if there is no such parameter.
    pub(crate) fn bind_parameter(self, name: &str, value: &Val<'c>) -> Result<Self> {
        match self.find_dim(Dim::Param, &c_string(name)?)? {
            Some(position) => self.fix(Dim::Param, position, value.clone())?.project_out(Dim::Param, position, 1),
            None => Ok(self),
        }
    }
}

impl<'c> Map<'c> {
    pub(crate) fn context(&self) -> &'c Context {
        self.context
    }

    /// All pairs of points of its output's space.
    pub(crate) fn output_pairs(&self) -> Result<Self> {
        self.space()?.range()?.pairs()?.universal_map()
    }
}

impl<'c> UnionMap<'c> {
    pub(crate) fn maps(&self) -> Result<Vec<Map<'c>>> {
        let list = self.map_list()?;
        (0..list.len()?).map(|at| list.get(at)).collect()
    }
}
