//! [`ScopInfo`] and its parts. Sets and maps are strings that isl reads.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::typed::Typed;
use super::{Body, Dependences, Expression, Reduction};
use crate::facts::Location;

/// The polyhedral model of one SCoP. Blocks and values are spelled as in the input, with their sigil.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ScopInfo {
    /// The block in which it starts.
    pub entry: String,
    /// The first line of `entry` that is in the SCoP, if not all of that block is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entry_line: Option<u32>,
    /// The block at which it ends, or `None` if it ends by returning.
    pub exit: Option<String>,
    /// Its blocks, less the error paths.
    pub blocks: Vec<String>,
    /// The values that stay fixed while it runs.
    pub parameters: Vec<Parameter>,
    /// The parameter values that can occur at all.
    pub context: String,
    /// The names in the user's context that stand for a value on entry.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub context_names: Vec<String>,
    /// The parameter values for which the model holds.
    pub assumptions: String,
    /// Why each part of `assumptions` was made.
    #[serde(default)]
    pub assumed_because: Vec<Assumption>,
    /// Whether the model holds only for runs in which no test of data leads to an abort, a panic or an exception, as
    /// [`Options::assume`](crate::Options::assume) may vouch.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub assumes_checks_pass: bool,
    /// Parameter values, by name, that one input gives, that meet `context` and `assumptions`, and with which the
    /// loops go round several times if they can. Absent if the search for such an input found none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub example: Option<BTreeMap<String, i64>>,
    /// Pairs of arrays assumed not to overlap. Any other pair is proven not to, or is only read.
    pub assumed_disjoint: Vec<(String, String)>,
    /// Loads that feed a parameter or a base, and belong to no statement.
    pub invariant_loads: Vec<InvariantLoad>,
    /// Arrays and scalars.
    pub arrays: Vec<Array>,
    /// In the order of the schedule's constants.
    pub statements: Vec<Statement>,
    /// The SSA values that later code uses, final counters among them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub live_outs: Vec<LiveOut>,
    /// Present once dependences have been computed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dependences: Option<Dependences>,
    /// Why `dependences` is absent although it was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dependences_error: Option<String>,
    #[serde(skip)]
    pub(super) typed: Typed,
}

/// A value that stays fixed while a SCoP runs. isl sees it as a signed integer of its type.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name in isl.
    pub name: String,
    /// Its value on entry.
    pub value: Expression,
    /// `value` in the source's terms, for reading. Present if there is debug information and `name` does not say as much.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Present if `value` may not be evaluated in every run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub safe_if: Option<SafeIf>,
}

/// Conditions under which a parameter may be evaluated.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SafeIf {
    /// The run makes each of these loads, by index in [`ScopInfo::invariant_loads`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub loads: Vec<usize>,
    /// The division by each of these is defined.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub divisors: Vec<Expression>,
}

/// A value that a SCoP leaves for later code.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LiveOut {
    /// The source's name for it where there is one, or `result` for what the function returns.
    pub name: String,
    /// Its LLVM type.
    #[serde(rename = "type")]
    pub ty: String,
    /// The IR line that defines it.
    pub line: u32,
    /// C that assigns it to `NAME_out`, after all statements have run.
    pub text: String,
}

/// One condition that a model rests on.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Assumption {
    /// A formula over the parameters, such as `cols <= 40 or rows <= 0`.
    pub condition: String,
    /// What it ensures, such as `subscripts stay within their rows`.
    pub reason: String,
    /// The IR line that needs it.
    pub line: u32,
}

/// A load whose value is read once, on entry.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct InvariantLoad {
    /// Its IR line.
    pub line: u32,
    /// The array that it reads.
    pub array: String,
    /// The set of elements that it reads.
    pub elements: String,
    /// Whether every run of the SCoP makes this load. If not, its address may be invalid in runs that do not.
    #[serde(default)]
    pub always_executed: bool,
    /// If some runs skip it and no data decides which: the iterations that make it. A run makes it if there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub iterations: Option<String>,
}

/// An array or a scalar. Element `A[i, j]` is at byte `base + i * strides[0] + j * strides[1]`.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Array {
    /// Its name in isl.
    pub name: String,
    /// The bytes of one element.
    pub element_size: u64,
    /// The LLVM type of one element, such as `double` or `i32`.
    #[serde(default)]
    pub element_type: String,
    /// `None` for an SSA value, and for an array with `rows`.
    pub base: Option<Expression>,
    /// In bytes, outermost first. A scalar has none.
    pub strides: Vec<Expression>,
    /// Present if it lies behind row pointers. It then has no `strides` of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rows: Option<Rows>,
    /// For each dimension, its size as an affine formula over the parameters, where the strides imply one.
    #[serde(default)]
    pub sizes: Vec<Option<String>>,
    /// Whether code after the SCoP uses this SSA value.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub escapes: bool,
    /// The headers of the loops that this SSA value leaves one iteration behind, as `previous` does after
    /// `previous = last; last = a[i];`. The source passes it between iterations, though no access shows that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lags_in: Vec<String>,
    /// Whether it lies on the stack, and no code outside the SCoP reads it afterwards.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub temporary: bool,
}

impl Array {
    /// Whether it is anything but an SSA value.
    pub fn is_in_memory(&self) -> bool {
        self.base.is_some() || self.rows.is_some()
    }

    /// The number of its subscripts.
    pub fn rank(&self) -> usize {
        if self.rows.is_some() { self.sizes.len() } else { self.strides.len() }
    }
}

/// Where the rows of an array lie. Element `A[i, j]` is at byte `P[i] + j * strides[0]`.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rows {
    /// The array `P`, which the SCoP never writes. The first subscripts are its own.
    pub pointers: String,
    /// For the other subscripts, in bytes.
    pub strides: Vec<Expression>,
}

/// Instructions that run together, once for each point of a domain.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Statement {
    /// Its name in isl.
    pub name: String,
    /// Its instances, with one dimension for each of `loops`. Each counts up in steps of 1.
    pub domain: String,
    /// Whether it lies under a test of data, so that any of its instances may be skipped.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub conditional: bool,
    /// `[order[0], i0, order[1], i1, ..]`, padded with zeros to the length of the SCoP's longest.
    pub schedule: String,
    /// The headers of the affine loops around it, outermost first.
    #[serde(default)]
    pub loops: Vec<String>,
    /// Its place, or its loop's, among its siblings at each depth. One longer than `loops`.
    #[serde(default)]
    pub order: Vec<u32>,
    /// The blocks that its instructions come from.
    #[serde(default)]
    pub blocks: Vec<String>,
    /// In execution order.
    pub accesses: Vec<Access>,
    /// Where the source has it, if the IR says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Location>,
    /// What it computes, as C in the model's names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Each of the source's counters as a formula in its dimensions.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub counters: BTreeMap<String, String>,
    /// The operations on data of one instance, by LLVM opcode or by callee. Each way through a test of data counts.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub operations: BTreeMap<String, u32>,
    /// Present with [`Options::bodies`](crate::Options::bodies).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<Body>,
}

/// A read or a write that a statement makes.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Access {
    /// Its number in the SCoP, which counts statement by statement from 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<usize>,
    /// Read or write.
    pub kind: AccessKind,
    /// An exact access touches just the related elements, in each instance in its relation's domain. Any other may
    /// touch any of them, or none.
    pub exact: bool,
    /// Whether the model holds only for runs in which a subscript of it that is data stays within its row.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub assumed_within_rows: bool,
    /// Its IR line, which is in the callee if it was inlined.
    pub line: u32,
    /// Its line in the source, if the IR says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_line: Option<u32>,
    /// Whether it may only read again what the instance has surely read. Figures and text leave it out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub repeated: bool,
    /// The IR lines of the calls that it was inlined through, innermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inlined_at: Vec<u32>,
    /// The array that it touches.
    pub array: String,
    /// A map from instances to elements. It is not cut to the statement's domain.
    pub relation: String,
    /// Present on the read and the write of an update such as `x += y`, whose intermediate values the statement puts
    /// to no other use.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reduction: Option<Reduction>,
}

/// The direction of an [`Access`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum AccessKind {
    /// A load, or the use of a scalar.
    Read,
    /// A store, or the definition of a scalar.
    Write,
}
