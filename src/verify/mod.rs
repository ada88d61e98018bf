//! Checks a model by interpreting the input's own instructions on made-up inputs.
//!
//! It shares nothing with the analysis but the parsed IR, so a fault there cannot hide itself here.

mod binding;
mod compare;
mod machine;
mod run;
mod search;
mod sets;
mod subject;

use std::fmt;

use serde::{Deserialize, Serialize};

use self::subject::Subject;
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
}

impl Default for VerifyOptions {
    fn default() -> Self {
        Self { seed: 0, runs: 18, trust_context: false }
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

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Confirmed { runs, partial_runs, accesses, idle_statements } => {
                write!(f, "confirmed: {runs} run{}", if *runs == 1 { "" } else { "s" })?;
                if *partial_runs > 0 {
                    write!(f, " ({partial_runs} cut short)")?;
                }
                write!(f, ", {accesses} access{}", if *accesses == 1 { "" } else { "es" })?;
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

/// Checks the model of one SCoP of `function`, which is named as in [`FunctionReport`](crate::FunctionReport).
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
    match Subject::new(module, function, scop) {
        Ok(subject) => search::verdict(&Subject { trust_context: options.trust_context, ..subject }, options),
        Err(difference) => Verdict::Mismatch { parameters: Vec::new(), difference },
    }
}
