//! Polynomials, affine constraints and the prover, on checked machine integers. Knows nothing of IR or isl.
//!
//! Every decision here is one-sided. A set is called empty, or a condition proven, only if it is; otherwise the
//! answer is "not known", which costs precision and never soundness.

mod assumptions;
mod corner;
mod decision;
mod elimination;
mod failures;
mod formula;
mod iteration;
mod linear;
mod magnitude;
mod matrix;
mod occurrence;
mod parse;
mod point;
mod poly;
mod print;
mod prover;
mod refutation;
mod set;
mod simplify;
mod slack;
mod solver;
#[cfg(test)]
mod tests;

pub(crate) use assumptions::Assumptions;
pub(crate) use decision::{Split, Undecided};
pub(crate) use formula::Formula;
pub(crate) use linear::{Linear, gcd};
pub(crate) use parse::NamedConstraint;
pub(crate) use point::Point;
pub(crate) use poly::{Monomial, Poly};
pub(crate) use print::Printer;
pub(crate) use prover::Violation;
pub(crate) use set::{Conjunction, Set};
pub(crate) use solver::{Interval, Solver, Var, VarKind};
