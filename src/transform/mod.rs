//! The way back from a schedule to a program: checks an order of a SCoP's instances, and writes IR that runs them so.
//!
//! ```
//! use scopkit::transform::{Order, TransformOptions, transform};
//!
//! let module = scopkit::Module::parse(include_str!("../../examples/gemm.ll"))?;
//! let functions = scopkit::analyze(&module, &scopkit::Options::default());
//! let plan = [(&functions[0].scops[0], Order::Auto)];
//! let transformed = transform(&module, &plan, &TransformOptions::default())?;
//! assert_eq!(transformed.scops[0].kept_because, None);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod checker;
mod copies;
mod guards;
mod llvm;
mod program;

use std::fmt;
use std::num::NonZeroU32;

use rayon::prelude::*;
use serde::Serialize;

pub use self::checker::Checker;
use self::program::{Program, Refusal};
use crate::ir::Module;
use crate::isl;
use crate::model::ScopInfo;
use crate::schedule::Steps;
pub use crate::schedule::{Instance, Violation};

/// The order in which a SCoP's new code runs its instances.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// That of the input.
    Original,
    /// An isl schedule tree or union map, or an `isl` or `jscop` export.
    Schedule(String),
    /// Edits of the original order, such as `interchange(12, 13); tile(12, 32, 64); parallel(12)`. A loop goes by its line
    /// in the source, or without debug information, by that of its header in the IR.
    Steps(String),
    /// One from isl's scheduler, with each permutable band tiled.
    Tile(NonZeroU32),
    /// What a cost model expects to be fastest. If that is the original order, the SCoP stays as it is.
    Auto,
}

/// The settings of one transformation. Start from [`TransformOptions::default`] and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TransformOptions {
    /// Also uses threads, through OpenMP's runtime. A loop that the order marks parallel gets them in any case.
    pub parallel: bool,
    /// Allows floating-point reductions to be reordered. Without it, results are the same bit for bit.
    pub reassociate: bool,
    /// The isl operations that one step for one SCoP may take. 0 means any number.
    pub max_isl_operations: u64,
}

impl Default for TransformOptions {
    fn default() -> Self {
        Self { parallel: false, reassociate: false, max_isl_operations: isl::DEFAULT_QUOTA }
    }
}

/// A module with new code.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Transformed {
    /// Its IR.
    pub text: String,
    /// One for each SCoP that was asked for, in that order.
    pub scops: Vec<ScopOutcome>,
}

/// What became of one SCoP.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ScopOutcome {
    /// Why it stays as it is, if it does.
    pub kept_because: Option<String>,
    /// What was asked for and not done, although it has new code.
    pub remark: Option<String>,
    /// Whether its new code calls OpenMP's runtime.
    pub has_threads: bool,
    /// With [`Order::Auto`], what became of each outermost loop.
    pub nests: Vec<NestReport>,
}

/// What became of one outermost loop.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NestReport {
    /// The loop's line.
    pub line: u32,
    /// The new loops around its deepest statements, from the outside in. `None` if it keeps its order.
    pub loops: Option<String>,
    /// The [steps](Order::Steps) that give those loops, if any do.
    pub steps: Option<String>,
}

/// Why an order was refused.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum TransformError {
    /// It cannot be read, does not fit the SCoP, or misses instances.
    Malformed(String),
    /// It breaks these dependences.
    Illegal(Vec<Violation>),
    /// isl's quota was spent before it was known to be legal.
    Quota,
}

impl From<isl::Error> for TransformError {
    fn from(error: isl::Error) -> Self {
        match error {
            isl::Error::Quota => Self::Quota,
            isl::Error::Invalid(message) => Self::Malformed(message),
        }
    }
}

impl fmt::Display for TransformError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Malformed(message) => f.write_str(message),
            Self::Illegal(violations) => {
                f.write_str("the schedule is illegal")?;
                violations.iter().try_for_each(|violation| write!(f, "\n  {violation}"))
            }
            Self::Quota => isl::Error::Quota.fmt(f),
        }
    }
}

impl std::error::Error for TransformError {}

/// Writes the module with some of its SCoPs generated anew, on the current rayon pool. They must come from one analysis of
/// this module, and each only once. Their input's blocks stay, for the runs that fail the check on entry.
pub fn transform(
    module: &Module,
    plan: &[(&ScopInfo, Order)],
    options: &TransformOptions,
) -> Result<Transformed, TransformError> {
    let programs: Vec<_> = plan.par_iter().map(|(info, order)| Program::new(info, order, options)).collect();
    let (mut scops, mut ready) = (Vec::new(), Vec::<(usize, Program)>::new());
    for (index, program) in programs.into_iter().enumerate() {
        scops.push(match program {
            Ok(program) => {
                let (code, has_threads) = (program.code(), program.uses.iter().any(|it| it.has_threads));
                if !module.has(&code.module) {
                    return Err(TransformError::Malformed("a SCoP is from another module".into()));
                } else if ready.iter().any(|(_, other)| other.code().overlaps(code)) {
                    return Err(TransformError::Malformed("two of the SCoPs overlap".into()));
                }
                let outcome = ScopOutcome {
                    kept_because: None,
                    has_threads,
                    nests: program.nests.clone(),
                    remark: program.remark.clone(),
                };
                ready.push((index, program));
                outcome
            }
            Err(Refusal::Kept(reason)) => ScopOutcome { kept_because: Some(reason), ..ScopOutcome::default() },
            Err(Refusal::Failed(error)) => return Err(error),
        });
    }
    let (text, outcomes) = llvm::write(module, &ready.iter().map(|(_, program)| program).collect::<Vec<_>>());
    for ((index, _), reason) in ready.iter().zip(outcomes).filter_map(|(ready, outcome)| Some((ready, outcome.err()?)))
    {
        scops[*index] = ScopOutcome { kept_because: Some(reason), ..ScopOutcome::default() };
    }
    Ok(Transformed { text, scops })
}

/// Shares out [steps](Order::Steps) among the SCoPs that have their loops. A SCoP without any gets `None`.
pub fn assign_steps(scops: &[&ScopInfo], steps: &str) -> Result<Vec<Option<Order>>, TransformError> {
    let steps: Steps = steps.parse().map_err(TransformError::Malformed)?;
    let lines =
        |info: &&ScopInfo| Ok(info.typed()?.code.as_ref().map(|code| code.loop_lines.clone()).unwrap_or_default());
    let lines = scops.iter().map(lines).collect::<isl::Result<Vec<_>>>()?;
    let mut all = lines.concat();
    if let Some(line) = steps.unknown_line(&all) {
        all.sort_unstable();
        all.dedup();
        let known: Vec<_> = all.iter().take(40).map(u32::to_string).collect();
        return Err(TransformError::Malformed(format!(
            "no SCoP has a loop at line {line}; there are loops at lines {}",
            known.join(", ")
        )));
    }
    Ok(lines
        .iter()
        .map(|lines| Some(steps.on(lines)).filter(|own| !own.is_empty()).map(|own| Order::Steps(own.to_string())))
        .collect())
}

/// Whether some steps need a statement for each assignment, as [`Options::source_statements`](crate::Options) gives.
pub(crate) fn splits_bodies(steps: &str) -> bool {
    steps.parse::<Steps>().is_ok_and(|steps| steps.distributes())
}
