//! The settings of one analysis.

use std::collections::BTreeSet;

use super::user_facts::UserFact;
use crate::affine::NamedConstraint;
use crate::model::ScopInfo;

/// The settings of one analysis. Start from [`Options::default`] and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Rejects what would otherwise be approximated.
    pub exact: bool,
    /// Lists every obstacle of a loop, not only the first.
    pub keep_going: bool,
    /// Keeps only SCoPs with at least two loops, which a scheduler can reorder or fuse.
    pub profitable_only: bool,
    /// Affine conditions on parameters that the user vouches for, such as `n >= 1`.
    pub context: Vec<String>,
    /// Facts about data that the user vouches for: `distinct=NAME`, that an index array holds no value twice, and
    /// `checks-pass`, that no test of data leads to an abort, a panic or an exception.
    pub assume: Vec<String>,
    /// The deepest loop nest that one SCoP may hold.
    pub max_depth: u32,
    /// The steps of constraint solving that one region may take.
    pub max_work: u64,
    /// The budget for the verdicts and dependences of one SCoP, in isl's operations. 0 means no limit.
    pub max_isl_operations: u64,
    /// Makes one statement of each assignment, named `S0`, `S1` and so on, and not one of each run of blocks.
    pub source_statements: bool,
    /// Gives each statement its [`body`](crate::model::Statement::body).
    pub bodies: bool,
    /// Leaves out the typed models, for a caller that reads nothing but the published fields.
    pub(crate) published_only: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            exact: false,
            keep_going: false,
            profitable_only: false,
            context: Vec::new(),
            assume: Vec::new(),
            max_depth: 32,
            max_work: 5_000_000,
            max_isl_operations: crate::isl::DEFAULT_QUOTA,
            source_statements: false,
            bodies: false,
            published_only: false,
        }
    }
}

impl Options {
    pub(super) fn facts(&self) -> impl Iterator<Item = UserFact<'_>> {
        self.assume.iter().filter_map(|text| UserFact::parse(text).ok())
    }

    /// The names in `context` that stand for no parameter of any of these models, and so had no effect.
    pub fn unmatched_names<'m>(&self, scops: impl IntoIterator<Item = &'m ScopInfo>) -> Vec<String> {
        let facts: Vec<_> =
            self.context.iter().flat_map(|text| NamedConstraint::parse_all(text).unwrap_or_default()).collect();
        let mut names: BTreeSet<_> = facts.iter().flat_map(NamedConstraint::names).collect();
        scops.into_iter().flat_map(|scop| &scop.context_names).for_each(|name| _ = names.remove(name.as_str()));
        names.into_iter().map(String::from).collect()
    }

    /// Says what is wrong with the first entry of `assume` or `context` that cannot be read. An analysis ignores such
    /// entries.
    pub fn check(&self) -> Result<(), String> {
        self.assume.iter().try_for_each(|text| UserFact::parse(text).map(drop))?;
        self.context.iter().try_for_each(|text| {
            NamedConstraint::parse_all(text).map(drop).map_err(|cause| format!("in the context `{text}`: {cause}"))
        })
    }
}
