//! What an instruction does besides computing its value.

use std::borrow::Cow;

use super::{Attributes, Flags, Function, GlobalId, Module, Op, Scalar, Type, ValueId};

/// How many calls deep a body is searched for effects.
const MAX_CALL_DEPTH: u32 = 3;
const MAX_PURE_BODY: usize = 400;

/// Functions of `math.h` that may set `errno`, less their `f` or `l` suffix.
const MATHS_WITH_ERRNO: [&str; 33] = [
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cbrt",
    "cos",
    "cosh",
    "erf",
    "erfc",
    "exp",
    "exp10",
    "exp2",
    "expm1",
    "fdim",
    "fma",
    "fmod",
    "hypot",
    "ldexp",
    "log",
    "log10",
    "log1p",
    "log2",
    "logb",
    "pow",
    "remainder",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
];
const MATHS_WITHOUT_ERRNO: [&str; 10] =
    ["ceil", "copysign", "fabs", "floor", "fmax", "fmin", "nearbyint", "rint", "round", "trunc"];

/// The compiler's own routines for complex products and quotients. Where they return through memory, they take a pointer.
const COMPLEX_ARITHMETIC: [&str; 6] = ["__mulsc3", "__muldc3", "__mulxc3", "__divsc3", "__divdc3", "__divxc3"];

/// Intrinsics that only compute, besides those named after maths functions. LLVM knows their attributes, so a
/// declaration need not state them. The constrained ones also read the rounding mode, which only an opaque call can
/// change, and set exception flags, which no model holds.
const PURE_INTRINSICS: &str = "abs bitreverse bswap ctlz ctpop cttz fmuladd fshl fshr maximum maxnum minimum minnum \
    powi sadd scmp smax smin smul ssub uadd ucmp umax umin umul usub vector.reduce experimental.constrained";

/// Intrinsics that only inform the optimiser.
const HINTS: [&str; 13] = [
    "annotation",
    "assume",
    "dbg",
    "donothing",
    "expect",
    "experimental.noalias.scope.decl",
    "fake.use",
    "invariant",
    "lifetime",
    "prefetch",
    "ptr.annotation",
    "sideeffect",
    "var.annotation",
];

/// The effect of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    None,
    Load,
    Store,
    /// Operands: the target, the byte, the length.
    Fill,
    /// Operands: the target, the source, the length.
    Copy,
    /// A load of some lanes, through one pointer or a vector of them. The address is operand 0.
    MaskedLoad,
    /// The value is operand 0 and the address operand 1.
    MaskedStore,
    /// A call that has the accesses of its summary.
    Summarised,
    Opaque(Opaque),
}

/// Why no model can hold an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Opaque {
    Call,
    Errno,
    VolatileOrAtomic,
    Unsupported,
}

/// The name of the function that a call names directly.
pub(crate) fn callee_name<'m>(module: &'m Module, function: &Function, call: ValueId) -> Option<Cow<'m, str>> {
    Some(module.spelling(module.global(function.callee(call)?).name))
}

/// Whether `name` is `llvm.` and `family`, with any suffix of further parts.
pub(crate) fn is_intrinsic(name: &str, family: &str) -> bool {
    let suffix = name.strip_prefix("llvm.").and_then(|rest| rest.strip_prefix(family));
    suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('.'))
}

pub(crate) fn effect(module: &Module, function: &Function, id: ValueId) -> Effect {
    effect_within(module, function, id, MAX_CALL_DEPTH)
}

fn effect_within(module: &Module, function: &Function, id: ValueId, depth: u32) -> Effect {
    let value = &function[id];
    let has_size = |id: ValueId| function[id].ty.store_size().is_some();
    match value.op {
        Op::Load | Op::Store if value.flags.intersects(Flags::VOLATILE | Flags::ATOMIC) => {
            Effect::Opaque(Opaque::VolatileOrAtomic)
        }
        Op::Load if has_size(id) => Effect::Load,
        Op::Store if has_size(value.operands[0]) => Effect::Store,
        Op::Atomic => Effect::Opaque(Opaque::VolatileOrAtomic),
        Op::Load | Op::Store | Op::Alloca(_) | Op::LandingPad | Op::Unknown | Op::Resume => {
            Effect::Opaque(Opaque::Unsupported)
        }
        Op::Call(_) if value.flags.contains(Flags::SUMMARY) => Effect::Summarised,
        Op::Call(ref site) if site.attributes.contains(Attributes::COMMENT) => Effect::None,
        Op::Call(_) => call_effect(module, function, id, depth),
        _ => Effect::None,
    }
}

fn call_effect(module: &Module, function: &Function, id: ValueId, depth: u32) -> Effect {
    let (Some(callee), Op::Call(site)) = (function.callee(id), &function[id].op) else {
        return Effect::Opaque(Opaque::Call);
    };
    let name = module.spelling(module.global(callee).name);
    let attributes = module.call_attributes(function, id);
    let has_bundles = attributes.contains(Attributes::BUNDLES);
    if let Some(effect) =
        intrinsic_effect(&name, function, id).filter(|_| !has_bundles || is_intrinsic(&name, "assume"))
    {
        return effect;
    }
    let copies = site.arguments.iter().any(|argument| argument.contains(Attributes::BYVAL));
    if copies || has_bundles || attributes.intersects(Attributes::NORETURN | Attributes::RETURNS_TWICE) {
        return Effect::Opaque(Opaque::Call);
    }
    if module.body(callee).is_some() {
        return if is_pure_body(module, callee, depth) { Effect::None } else { Effect::Opaque(Opaque::Call) };
    }
    // Such a call talks to other threads, which its memory attributes do not show.
    if attributes.contains(Attributes::CONVERGENT) {
        return Effect::Opaque(Opaque::Call);
    }
    let is_declared_pure = attributes.contains(Attributes::READNONE)
        && (name.starts_with("llvm.") || attributes.contains(Attributes::NOUNWIND | Attributes::WILLRETURN));
    match library_function(module, function, id) {
        _ if is_declared_pure => Effect::None,
        Some(Library::MaySetErrno) if !attributes.contains(Attributes::READNONE) => Effect::Opaque(Opaque::Errno),
        Some(_) => Effect::None,
        None => Effect::Opaque(Opaque::Call),
    }
}

/// A function that the C library or the compiler's runtime provides, and that always returns.
enum Library {
    Pure,
    MaySetErrno,
}

/// Knows a callee by its name, if its signature fits too and nothing says that it is the program's own.
fn library_function(module: &Module, function: &Function, call: ValueId) -> Option<Library> {
    let callee = module.global(function.callee(call)?);
    let attributes = module.call_attributes(function, call);
    if attributes.contains(Attributes::NOBUILTIN) || !callee.is_declaration() {
        return None;
    }
    let (name, result) = (module.spelling(callee.name), function[call].ty);
    let mut arguments = function.arguments(call).iter().map(|&argument| function[argument].ty);
    let is_float = |ty| matches!(ty, Type::Scalar(Scalar::Float(_)));
    if COMPLEX_ARITHMETIC.contains(&&*name) {
        return (arguments.len() == 4 && arguments.all(is_float)).then_some(Library::Pure);
    }
    // Under `-ffast-math`, glibc before 2.31 calls such as `__log10_finite`.
    let name = name.strip_prefix("__").and_then(|name| name.strip_suffix("_finite")).unwrap_or(&name);
    let stems = [name, name.strip_suffix(['f', 'l']).unwrap_or(name)];
    let find = |names: &[&str]| stems.into_iter().find(|stem| names.contains(stem));
    let (stem, library) = (find(&MATHS_WITH_ERRNO).map(|stem| (stem, Library::MaySetErrno)))
        .or_else(|| Some((find(&MATHS_WITHOUT_ERRNO)?, Library::Pure)))?;
    let floats = match stem {
        "fma" => 3,
        "atan2" | "copysign" | "fdim" | "fmax" | "fmin" | "fmod" | "hypot" | "pow" | "remainder" => 2,
        _ => 1,
    };
    let fits = is_float(result)
        && arguments.len() == floats + usize::from(stem == "ldexp")
        && arguments.by_ref().take(floats).all(|ty| ty == result)
        && arguments.all(|exponent| exponent.int_bits().is_some());
    fits.then_some(library)
}

fn intrinsic_effect(name: &str, function: &Function, id: ValueId) -> Option<Effect> {
    let is = |family: &str| is_intrinsic(name, family);
    let arguments = function.arguments(id);
    let is_pointer = |at: usize| arguments.get(at).is_some_and(|&argument| function[argument].ty.is_pointer());
    if !name.starts_with("llvm.") {
        None
    } else if is("memset") || is("memcpy") || is("memmove") {
        let has_length = arguments.len() > 3 && function[arguments[2]].ty.int_bits().is_some();
        Some(match is("memset") {
            _ if name.contains(".atomic")
                || arguments.last().is_none_or(|&last| function.constant(last) != Some(0)) =>
            {
                Effect::Opaque(Opaque::VolatileOrAtomic)
            }
            true if has_length && is_pointer(0) && !is("memset.pattern") => Effect::Fill,
            false if has_length && is_pointer(0) && is_pointer(1) => Effect::Copy,
            _ => Effect::Opaque(Opaque::Unsupported),
        })
    } else if arguments.len() > 2 && (is("masked.load") || is("masked.gather") || is("masked.expandload")) {
        function[id].ty.store_size().map(|_| Effect::MaskedLoad)
    } else if arguments.len() > 2 && (is("masked.store") || is("masked.scatter") || is("masked.compressstore")) {
        function[arguments[0]].ty.store_size().map(|_| Effect::MaskedStore)
    } else {
        let maths = MATHS_WITH_ERRNO.into_iter().chain(MATHS_WITHOUT_ERRNO);
        HINTS.into_iter().chain(PURE_INTRINSICS.split(' ')).chain(maths).any(is).then_some(Effect::None)
    }
}

/// Whether a defined function touches no memory at all, not even its own stack, and always returns.
fn is_pure_body(module: &Module, callee: GlobalId, depth: u32) -> bool {
    let Some(body) = module.body(callee).filter(|body| depth > 0 && body.values.len() <= MAX_PURE_BODY) else {
        return false;
    };
    let will_return = module.attributes(callee).contains(Attributes::WILLRETURN);
    !module.global(callee).interposable
        && body.block_ids().all(|block| {
            (will_return || body[block].successors.iter().all(|&next| next > block))
                && body[block].instructions.iter().all(|&id| effect_within(module, body, id, depth - 1) == Effect::None)
        })
}
