//! Checks a model by interpreting the input's own instructions on made-up inputs.
//!
//! It shares nothing with the analysis but the parsed IR, so a fault there cannot hide itself here.

mod binding;
mod claims;
mod compare;
mod expressions;
mod index;
mod layout;
mod machine;
mod route;
mod run;
mod search;
mod sets;
mod subject;

use std::fmt;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::index::FunctionIndex;
use self::route::Route;
use self::search::Versions;
use self::subject::Subject;
use crate::analyze::{FunctionReport, LoopReport};
use crate::ir::Module;
use crate::model::ScopInfo;

/// The settings of [`verify`]. Start from [`VerifyOptions::default`] and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VerifyOptions {
    /// Decides the inputs. The same seed gives the same verdict.
    pub seed: u64,
    /// How many inputs to try. More are tried if these lead to no comparison.
    pub runs: u32,
    /// Skips the runs outside the model's `context`, as it holds conditions that the caller vouches for.
    pub trust_context: bool,
    /// Lets [`verify_rewrite`] accept floating-point results that differ only by rounding.
    pub reassociate: bool,
    /// Ends the search for one SCoP after about so many instructions, or four times as many while no run is of use.
    pub max_steps: Option<u64>,
}

impl Default for VerifyOptions {
    fn default() -> Self {
        Self { seed: 0, runs: 18, trust_context: false, reassociate: false, max_steps: None }
    }
}

/// What [`verify`] found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// The model describes every run that was compared.
    #[non_exhaustive]
    Confirmed {
        /// The runs that were compared.
        runs: u32,
        /// Those of them that were too long, and were compared only as far as they got.
        partial_runs: u32,
        /// The memory accesses that were compared.
        accesses: u64,
        /// The statements that no run reached.
        idle_statements: Vec<String>,
        /// Whether those are most of the statements.
        #[serde(default)]
        partly: bool,
        /// The dependences seen in the runs that were looked up in [`ScopInfo::dependences`].
        #[serde(default)]
        dependences: u64,
        /// The headers of the parallel and reduction loops that gave the same results in another order.
        #[serde(default)]
        reordered_loops: Vec<String>,
        /// The headers of those that no run could reorder, as they went round too seldom or too often.
        #[serde(default)]
        unreordered_loops: Vec<String>,
    },
    /// The model differs from a run, or is not well formed.
    #[non_exhaustive]
    Mismatch {
        /// The name and the value of each parameter in that run. Values are decimal, and may exceed 64 bits.
        parameters: Vec<(String, String)>,
        /// The first difference.
        difference: String,
    },
    /// No run could be compared.
    #[non_exhaustive]
    NotRun {
        /// What was in the way.
        cause: String,
    },
}

impl Verdict {
    /// A confirmation with nothing more to say.
    fn confirmed(runs: u32, partial_runs: u32, accesses: u64) -> Self {
        let (idle_statements, reordered_loops, unreordered_loops, partly, dependences) = Default::default();
        Self::Confirmed {
            runs,
            partial_runs,
            accesses,
            idle_statements,
            partly,
            dependences,
            reordered_loops,
            unreordered_loops,
        }
    }

    fn malformed(difference: String) -> Self {
        Self::Mismatch { parameters: Vec::new(), difference }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Confirmed {
                runs,
                partial_runs,
                accesses,
                idle_statements,
                partly,
                dependences,
                reordered_loops,
                unreordered_loops,
            } => {
                let plural = |count: u64| if count == 1 { "" } else { "s" };
                write!(f, "{}confirmed: {runs} run{}", if *partly { "partly " } else { "" }, plural((*runs).into()))?;
                if *partial_runs > 0 {
                    write!(f, " ({partial_runs} cut short)")?;
                }
                write!(f, ", {accesses} access{}", if *accesses == 1 { "" } else { "es" })?;
                if *dependences > 0 {
                    write!(f, ", {dependences} dependence{}", plural(*dependences))?;
                }
                if let count @ 1.. = reordered_loops.len() {
                    write!(f, ", {count} loop{} reordered", plural(count as u64))?;
                }
                if !unreordered_loops.is_empty() {
                    write!(f, "; never reordered {}", unreordered_loops.join(", "))?;
                }
                if !idle_statements.is_empty() {
                    write!(f, "; never reached {}", idle_statements.join(", "))?;
                }
                Ok(())
            }
            Self::Mismatch { parameters, difference } => {
                f.write_str("mismatch")?;
                for (at, (name, value)) in parameters.iter().enumerate() {
                    write!(f, "{} {name} = {value}", if at == 0 { " for" } else { "," })?;
                }
                write!(f, ": {difference}")
            }
            Self::NotRun { cause } => write!(f, "not run: {cause}"),
        }
    }
}

/// Checks the model of one SCoP of `function`, which is named as in [`FunctionReport`], and its dependences if it
/// has them. [`verify_function`] checks the verdicts on loops too.
///
/// ```no_run
/// use scopkit::{Module, Options, Verdict, VerifyOptions};
///
/// fn assert_models_hold(module: &Module) {
///     for function in scopkit::analyze(module, &Options::default()) {
///         for scop in &function.scops {
///             let verdict = scopkit::verify(module, &function.name, scop, &VerifyOptions::default());
///             assert!(!matches!(verdict, Verdict::Mismatch { .. }), "{verdict}");
///         }
///     }
/// }
/// ```
pub fn verify(module: &Module, function: &str, scop: &ScopInfo, options: &VerifyOptions) -> Verdict {
    FunctionIndex::new(module, function)
        .map_or_else(Verdict::malformed, |index| verify_scop(&index, scop, &[], options))
}

/// Gives a verdict for each SCoP of a function, in parallel on the current rayon pool.
///
/// Beyond [`verify`], it tests each loop that the report calls parallel or a reduction: against the dependences that
/// runs show, and by running its iterations in other orders.
pub fn verify_function(module: &Module, function: &FunctionReport, options: &VerifyOptions) -> Vec<Verdict> {
    if function.scops.is_empty() {
        return Vec::new();
    }
    let index = match FunctionIndex::new(module, &function.name) {
        Ok(index) => index,
        Err(cause) => return vec![Verdict::malformed(cause); function.scops.len()],
    };
    let mut loops = vec![Vec::new(); function.scops.len()];
    for report in &function.loops {
        report.scop.and_then(|scop| loops.get_mut(scop)).into_iter().for_each(|own| own.push(report));
    }
    function.scops.par_iter().zip(loops).map(|(scop, loops)| verify_scop(&index, scop, &loops, options)).collect()
}

fn verify_scop(index: &FunctionIndex<'_>, scop: &ScopInfo, loops: &[&LoopReport], options: &VerifyOptions) -> Verdict {
    match Subject::new(index, scop).and_then(|subject| subject.with_claims(loops)) {
        Ok(subject) => search::verdict(Subject { trust_context: options.trust_context, ..subject }, options),
        Err(difference) => Verdict::malformed(difference),
    }
}

/// Checks that a function of `new` does what its namesake in `old` does, of which `function` is the report.
///
/// For each SCoP it runs both from their entry, on inputs that meet the SCoP's assumptions and on inputs that need
/// not, and compares results, the arguments of unknown calls and all memory outside the stack. A SCoP is confirmed
/// only if some run took other code than its own blocks. `new` must keep the names of the blocks outside the SCoPs.
pub fn verify_rewrite(old: &Module, new: &Module, function: &FunctionReport, options: &VerifyOptions) -> Vec<Verdict> {
    let verdicts = || {
        let (old, new) = (FunctionIndex::new(old, &function.name)?, FunctionIndex::new(new, &function.name)?);
        let mut in_any_scop = vec![false; old.function.blocks.len()];
        for block in function.scops.iter().flat_map(|scop| &scop.blocks) {
            in_any_scop[old.block(block)?.index()] = true;
        }
        let versions =
            Versions { old: &old, new: &new, in_any_scop, has_threads: old.value("@__kmpc_fork_call").is_ok() };
        let verdict = |scop| {
            let subject = Subject::new(&old, scop).map_err(Verdict::malformed)?;
            let route = Route::whole(&old, subject.entry);
            versions.verdict(&Subject { trust_context: options.trust_context, route, ..subject }, options)
        };
        Ok(function.scops.par_iter().map(|scop| verdict(scop).unwrap_or_else(|mismatch| mismatch)).collect())
    };
    verdicts().unwrap_or_else(|cause| vec![Verdict::malformed(cause); function.scops.len()])
}
