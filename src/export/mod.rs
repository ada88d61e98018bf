//! Writes a model in the formats of other tools. Knows nothing of the analysis, or of files.
//!
//! ```
//! use scopkit::ScopInfo;
//! use scopkit::export::{ExportError, ExportOptions, Format};
//!
//! fn tiled_loops(scop: &ScopInfo) -> Result<String, ExportError> {
//!     let mut options = ExportOptions::default();
//!     options.tile = std::num::NonZeroU32::new(32);
//!     Ok(scop.export(Format::C, &options)?.text)
//! }
//! ```

mod c;
pub(crate) mod dot;
mod iscc;
mod jscop;
mod names;
mod notes;
#[cfg(feature = "isl-objects")]
mod objects;
mod openscop;
mod pluto;
mod schedule;
#[cfg(test)]
mod tests;
mod unions;
mod yaml;

use std::borrow::Cow;
use std::fmt;
use std::num::NonZeroU32;

#[cfg(feature = "isl-objects")]
pub use self::objects::IslScop;
use crate::deps::{self, Polyhedra};
#[cfg(feature = "isl-objects")]
pub use crate::isl::isl_rs;
use crate::isl::{self, Context};
use crate::model::ScopInfo;

/// A format for one SCoP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// YAML whose values isl reads, with a schedule tree.
    Isl,
    /// Assignments for barvinok's calculator.
    Iscc,
    /// Polly's JSON.
    Jscop,
    /// The matrices that Pluto, CLooG and Candl read.
    OpenScop,
    /// The loop nest, from isl's AST generator.
    C,
}

impl Format {
    /// The usual ending of a file's name, without the dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Isl => "yaml",
            Self::Iscc => "iscc",
            Self::Jscop => "jscop",
            Self::OpenScop => "scop",
            Self::C => "c",
        }
    }

    /// Whether it heeds [`ExportOptions::reschedule`] and [`ExportOptions::tile`].
    pub fn can_reschedule(self) -> bool {
        matches!(self, Self::Isl | Self::C)
    }
}

/// The settings of one export. Start from [`ExportOptions::default`] and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExportOptions {
    /// Replaces the original schedule with one from isl's scheduler, which respects every dependence.
    pub reschedule: bool,
    /// Reschedules, and tiles each permutable band with this size.
    pub tile: Option<NonZeroU32>,
    /// Subscripts each scalar by the loops that it is private to, so that it no longer orders their iterations.
    pub expand_scalars: bool,
    /// Does the same for private arrays and scalars in memory, whose own subscripts come last. It excludes `bodies`.
    pub expand_arrays: bool,
    /// Writes what the statements compute. [`Format::C`] then gives a complete function.
    pub bodies: bool,
    /// The isl operations that one step may take. 0 means any number.
    pub max_isl_operations: u64,
}

impl Default for ExportOptions {
    fn default() -> Self {
        Self {
            reschedule: false,
            tile: None,
            expand_scalars: false,
            expand_arrays: false,
            bodies: false,
            max_isl_operations: isl::DEFAULT_QUOTA,
        }
    }
}

/// A SCoP in some format.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Export {
    /// The file's contents.
    pub text: String,
    /// What the format's readers will not see, and what was asked for but not done.
    pub warnings: Vec<String>,
}

/// Why a SCoP was not exported: isl's quota was spent, or the model was edited and is not well formed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExportError(isl::Error);

impl ExportError {
    /// Whether a larger [`ExportOptions::max_isl_operations`] may help.
    pub fn is_quota(&self) -> bool {
        self.0 == isl::Error::Quota
    }
}

impl fmt::Display for ExportError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for ExportError {}

impl ScopInfo {
    /// Writes the model in `format`.
    pub fn export(&self, format: Format, options: &ExportOptions) -> Result<Export, ExportError> {
        export(self, format, options).map_err(ExportError)
    }
}

/// One export in progress.
struct Job<'a, 'c> {
    /// The model as published, before any expansion or renaming.
    published: &'a ScopInfo,
    polyhedra: Polyhedra<'a, 'c>,
    options: &'a ExportOptions,
    /// Lines for the file's opening comment.
    notes: Vec<String>,
    warnings: Vec<String>,
}

fn export(original: &ScopInfo, format: Format, options: &ExportOptions) -> isl::Result<Export> {
    let context = Context::new(options.max_isl_operations);
    let mut notes = notes::describe(original);
    let typed = original.typed()?;
    let mut scop = Cow::Borrowed(&*typed);
    if options.expand_scalars {
        let (model, expanded) = deps::expand_scalars(&Polyhedra::new(&typed, &context))?;
        notes.extend(expanded.iter().map(|&id| notes::expansion(&model[id].name, model[id].rank)));
        scop = Cow::Owned(model);
    }
    if options.expand_arrays {
        if options.bodies {
            return Err(isl::Error::Invalid("the statements' bodies cannot be written for expanded arrays".into()));
        }
        let (model, expanded) = deps::expand_arrays(&Polyhedra::new(&scop, &context), |_| true);
        for (private, depth) in expanded {
            let name = &model[private.array].name;
            notes.push(notes::expansion(name, depth));
            notes.extend(
                private
                    .is_last
                    .then(|| format!("later code may read {name}: store the last value of each element back")),
            );
        }
        scop = Cow::Owned(model);
    }
    let reserved = match format {
        Format::Iscc => iscc::RESERVED,
        Format::C | Format::OpenScop => c::RESERVED,
        Format::Isl | Format::Jscop => "",
    };
    notes.extend(names::avoid(reserved, &mut scop));

    let mut job =
        Job { published: original, polyhedra: Polyhedra::new(&scop, &context), options, notes, warnings: Vec::new() };
    if (options.reschedule || options.tile.is_some()) && !format.can_reschedule() {
        job.warnings.push("this format always has the original schedule".into());
    }
    let text = match format {
        Format::Isl => yaml::write(&mut job),
        Format::Iscc => iscc::write(&mut job),
        Format::Jscop => jscop::write(&mut job),
        Format::OpenScop => openscop::write(&mut job),
        Format::C => c::write(&mut job),
    }?;
    Ok(Export { text, warnings: job.warnings })
}

impl Job<'_, '_> {
    /// Warns that disjointness, which no format has a place for, is only kept in `place`.
    fn warn_of_disjointness(&mut self, place: &str) {
        if !self.polyhedra.scop.assumed_disjoint.is_empty() {
            self.warnings.push(format!("the arrays that must not overlap are only listed in {place}"));
        }
    }

    /// Warns that the format has one set for both the context and the assumptions, if that loses anything.
    fn warn_of_merged_assumptions(&mut self, place: &str) -> isl::Result<()> {
        if !self.polyhedra.possible()?.is_subset(&self.polyhedra.valid()?)? {
            self.warnings.push(format!("the assumptions are merged into the context, and only set apart in {place}"));
        }
        Ok(())
    }
}
