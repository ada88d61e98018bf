//! What an analysis returns, which is also the JSON that the commands print.

use serde::{Deserialize, Serialize};

use super::{Audit, Worksharing};
use crate::facts::Location;
use crate::model::{Blocker, LoopReduction, Parallelism, ScopInfo};

/// The results for some files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of the JSON format.
    pub schema: u32,
    /// In the order of the inputs.
    pub files: Vec<FileReport>,
}

impl Report {
    /// The version of the JSON format that this release writes.
    pub const SCHEMA: u32 = 1;

    /// A report in the current format.
    pub fn new(files: Vec<FileReport>) -> Self {
        Self { schema: Self::SCHEMA, files }
    }
}

/// The results for one file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FileReport {
    /// The file, as it was named.
    pub path: String,
    /// Why it was not analysed.
    pub error: Option<String>,
    /// Its defined functions, in the order of the text.
    pub functions: Vec<FunctionReport>,
}

/// The results for one function.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FunctionReport {
    /// Its name in the IR, with no `@` and no quotes.
    pub name: String,
    /// Its name in the source, if `name` is mangled. For an OpenMP region, that of the function which it stands in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub demangled: Option<String>,
    /// The IR line of its `define`.
    #[serde(default)]
    pub line: u32,
    /// Where the source defines it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Location>,
    /// Why its text could not be read, with the line and column. It then has no loops and no SCoPs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Its natural loops, each before those inside it.
    pub loops: Vec<LoopReport>,
    /// The loops of callees that lie in its SCoPs. Each also has a verdict of its own, in the callee's report.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inlined_loops: Vec<InlinedLoop>,
    /// The blocks of each cycle that has more than one entry.
    #[serde(default)]
    pub irreducible: Vec<Vec<String>>,
    /// Whether its models are those of an OpenMP team of one thread, which runs all iterations of each worksharing loop.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub one_thread: bool,
    /// Its SCoPs, which do not overlap.
    pub scops: Vec<ScopInfo>,
}

/// The verdict on one natural loop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LoopReport {
    /// Its header block.
    pub header: String,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// The IR line of its header.
    #[serde(default)]
    pub line: u32,
    /// Where the source has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Location>,
    /// The function that has it in the source, if the compiler inlined that into this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub written_in: Option<String>,
    /// Whether it stands for a nest, and has a dimension for each loop of that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_collapsed: bool,
    /// Present if the optimiser made several loops out of one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<LoopVersion>,
    /// Present if it stands under a worksharing directive, in a build with OpenMP.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worksharing: Option<Worksharing>,
    /// Whether it is modelled.
    pub status: LoopStatus,
    /// The index of the SCoP that holds it.
    pub scop: Option<usize>,
    /// Why it is not affine. The root cause comes first.
    pub reasons: Vec<Reason>,
    /// Set by [`FunctionReport::compute_dependences`] and [`FunctionReport::classify_loops`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parallelism: Option<Parallelism>,
    /// The reductions that it carries, if `parallelism` is `reduction`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reductions: Vec<LoopReduction>,
    /// The scalars and arrays of which each iteration needs a copy of its own, unless it is sequential.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub private: Vec<String>,
    /// Those of `private` whose copies must start with the value from before the loop.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub first_private: Vec<String>,
    /// Those of `private` that later code may read. Each element must end as in the last iteration that wrote it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub last_private: Vec<String>,
    /// Those of `private` that count its iterations in memory. Each copy must start with its own iteration's count.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub counters_in_memory: Vec<String>,
    /// An OpenMP directive for the source as written, such as `parallel for private(j)`, unless it is sequential.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub openmp: Option<String>,
    /// Why it has no directive, although it is not sequential.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_openmp_because: Option<String>,
    /// What the verdict and the directive rest on, in words, unless it is sequential.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<String>,
    /// The entries of [`Options::assume`](crate::Options::assume) that are among those conditions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumed: Vec<String>,
    /// Whether the directive that it stands under lets threads race. Set with `parallelism`, if it has `worksharing`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audit: Option<Audit>,
    /// Why it is sequential.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocked_by: Option<Blocker>,
}

/// A loop of a callee, as one chain of calls reaches it from a SCoP.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct InlinedLoop {
    /// What the `loops` of statements call it: `header`, then `@` and each line of `inlined_at`.
    pub name: String,
    /// The callee's name in the IR.
    pub function: String,
    /// Its header block in the callee.
    pub header: String,
    /// The IR line of that header.
    pub line: u32,
    /// The IR lines of the calls, innermost first.
    pub inlined_at: Vec<u32>,
    /// Where the source has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Location>,
    /// Whether it is a dimension of the SCoP, or lies inside one statement.
    pub status: LoopStatus,
    /// The index of the SCoP.
    pub scop: usize,
}

/// How far a loop is modelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LoopStatus {
    /// It lies in a SCoP, and its iterations are known exactly.
    Affine,
    /// It lies inside one statement of a SCoP.
    Approximated,
    /// It lies in no SCoP.
    Rejected,
}

/// One of the loops that an optimiser made out of one source loop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LoopVersion {
    /// The header of the first version, which names the group.
    pub group: String,
    /// `vector`, `unrolled`, `remainder` or `scalar`.
    pub kind: String,
}

/// An obstacle to modelling a loop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reason {
    /// A stable code, which [`explain`](crate::explain) describes.
    pub code: String,
    /// What is in the way, in the source's names.
    pub message: String,
    /// The IR line of the obstacle.
    pub line: u32,
    /// If that is in a callee, the IR lines of the calls that lead there, innermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inlined_at: Vec<u32>,
    /// Where the source has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Location>,
    /// What to change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
    /// The header of the inner loop that holds the obstacle.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inner_loop: Option<String>,
}
