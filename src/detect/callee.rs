//! What a call that no model can hold comes down to.

use crate::facts::{Effect, Opaque, effect};
use crate::ir::{Function, Module, Op, Type, ValueId};

/// In how many bodies the root of a call is looked for.
const MAX_BODIES: usize = 32;

const ALLOCATORS: [&str; 7] =
    ["malloc", "calloc", "realloc", "free", "aligned_alloc", "posix_memalign", "__rust_no_alloc_shim_is_unstable_v2"];
const ALLOCATOR_PARTS: [&str; 7] = [
    "operator new",
    "operator delete",
    "__rust_alloc",
    "__rust_dealloc",
    "__rust_realloc",
    "raw_vec::",
    "_FortranAAllocatable",
];
const STREAMS: [&str; 14] = [
    "puts", "fputs", "putc", "fputc", "putchar", "getc", "fgetc", "getchar", "fgets", "fread", "fwrite", "fflush",
    "fopen", "fclose",
];
const STREAM_PARTS: [&str; 6] = ["printf", "scanf", "ostream", "istream", "std::io::", "_FortranAio"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Allocation,
    InputOutput,
    /// It is only declared, takes numbers and gives one, so it may well be a formula.
    Numeric,
    /// It is only declared.
    Declared,
    /// Its body is in the module, but cannot stand in the call's place.
    Defined,
    /// Through a pointer, or inline assembly.
    Indirect,
}

pub(super) struct Callee {
    /// Without its parameters.
    pub name: String,
    pub kind: Kind,
}

impl Callee {
    pub fn of(module: &Module, function: &Function, call: ValueId) -> Self {
        let Some(id) = function.callee(call) else { return Self { name: String::new(), kind: Kind::Indirect } };
        let name = module.short_name(id);
        let is_among =
            |names: &[&str], parts: &[&str]| names.contains(&&*name) || parts.iter().any(|part| name.contains(part));
        let is_number = |&id: &ValueId| matches!(function[id].ty, Type::Scalar(_)) && !function[id].ty.is_pointer();
        let arguments = function.arguments(call);
        let kind = match module.body(id) {
            Some(body) if !body.debug.is_some_and(|node| module.is_in_library(node)) => Kind::Defined,
            _ if is_among(&ALLOCATORS, &ALLOCATOR_PARTS) => Kind::Allocation,
            _ if is_among(&STREAMS, &STREAM_PARTS) => Kind::InputOutput,
            Some(_) => Kind::Defined,
            None if is_number(&call) && !arguments.is_empty() && arguments.iter().all(is_number) => Kind::Numeric,
            None => Kind::Declared,
        };
        Self { name, kind }
    }

    /// For a call of a defined function, the first call in it or in its callees that leaves the module.
    pub fn behind(module: &Module, function: &Function, call: ValueId) -> Option<Self> {
        let mut bodies = vec![module.body(function.callee(call)?)?];
        for at in 0..MAX_BODIES {
            let body = *bodies.get(at)?;
            // A block that never returns is an error path, which is no obstacle.
            let blocks = body.block_ids().filter(|&block| body[body.terminator(block)].op != Op::Unreachable);
            for &inner in blocks.flat_map(|block| &body[block].instructions) {
                if effect(module, body, inner) == Effect::Opaque(Opaque::Call) {
                    match Self::of(module, body, inner) {
                        Self { kind: Kind::Defined, .. } => {
                            let callee = body.callee(inner).and_then(|id| module.body(id));
                            bodies.extend(callee.filter(|new| bodies.iter().all(|old| old.global != new.global)));
                        }
                        root => return Some(root),
                    }
                }
            }
        }
        None
    }
}
