//! The structs of the header, in its order: `CScop` is `scopkit_scop`.

use std::ffi::c_char;
use std::ptr;

use super::owned::Arena;
use crate::model::{Access, AccessKind, Statement};
use crate::{FileReport, Report, ScopInfo};

#[repr(C)]
pub(super) struct COptions {
    pub size: usize,
    pub jobs: usize,
    pub context: *const *const c_char,
    pub exact: bool,
    pub profitable_only: bool,
}

#[repr(C)]
pub(super) struct CAccess {
    array: *const c_char,
    relation: *const c_char,
    line: u32,
    is_write: bool,
    is_exact: bool,
}

#[repr(C)]
pub(super) struct CStatement {
    name: *const c_char,
    domain: *const c_char,
    schedule: *const c_char,
    access_count: usize,
    accesses: *const *const CAccess,
}

#[repr(C)]
pub(super) struct CPair {
    first: *const c_char,
    second: *const c_char,
}

#[repr(C)]
pub(super) struct CScop {
    function: *const c_char,
    entry: *const c_char,
    context: *const c_char,
    assumptions: *const c_char,
    assumed_disjoint_count: usize,
    assumed_disjoint: *const *const CPair,
    statement_count: usize,
    statements: *const *const CStatement,
}

#[repr(C)]
pub(super) struct CResult {
    error: *const c_char,
    error_line: u32,
    error_column: u32,
    scop_count: usize,
    scops: *const *const CScop,
    json: *const c_char,
}

#[repr(C)]
pub(super) struct CIsl {
    error: *const c_char,
    domain: *const c_char,
    reads: *const c_char,
    must_writes: *const c_char,
    may_writes: *const c_char,
    schedule: *const c_char,
}

/// What a pointer to a `scopkit_scop` really points to.
#[repr(C)]
pub(super) struct ScopWithModel {
    view: CScop,
    pub model: ScopInfo,
}

impl CResult {
    pub fn new(arena: &mut Arena, file: FileReport, (error_line, error_column): (u32, u32)) -> Self {
        let report = Report::new(vec![file]);
        let file = &report.files[0];
        let scops = file.functions.iter().flat_map(|function| function.scops.iter().map(|scop| (&function.name, scop)));
        let with_model = |arena: &mut Arena, (function, scop): (&String, &ScopInfo)| ScopWithModel {
            view: CScop::new(arena, function, scop),
            model: scop.clone(),
        };
        Self {
            error: file.error.as_ref().map_or(ptr::null(), |error| arena.string(error)),
            error_line,
            error_column,
            scop_count: scops.clone().count(),
            scops: arena.list(scops, with_model).cast(),
            json: arena.string(&serde_json::to_string(&report).expect("a report has only string keys")),
        }
    }
}

impl CScop {
    fn new(arena: &mut Arena, function: &str, scop: &ScopInfo) -> Self {
        Self {
            function: arena.string(function),
            entry: arena.string(&scop.entry),
            context: arena.string(&scop.context),
            assumptions: arena.string(&scop.assumptions),
            assumed_disjoint_count: scop.assumed_disjoint.len(),
            assumed_disjoint: arena.list(&scop.assumed_disjoint, |arena, (first, second)| CPair {
                first: arena.string(first),
                second: arena.string(second),
            }),
            statement_count: scop.statements.len(),
            statements: arena.list(&scop.statements, CStatement::new),
        }
    }
}

impl CStatement {
    fn new(arena: &mut Arena, statement: &Statement) -> Self {
        Self {
            name: arena.string(&statement.name),
            domain: arena.string(&statement.domain),
            schedule: arena.string(&statement.schedule),
            access_count: statement.accesses.len(),
            accesses: arena.list(&statement.accesses, CAccess::new),
        }
    }
}

impl CAccess {
    fn new(arena: &mut Arena, access: &Access) -> Self {
        Self {
            array: arena.string(&access.array),
            relation: arena.string(&access.relation),
            line: access.line,
            is_write: access.kind == AccessKind::Write,
            is_exact: access.exact,
        }
    }
}

impl CIsl {
    /// Takes an export in the `isl` format, in which each line is a key and a JSON string, or why there is none.
    pub fn new(arena: &mut Arena, export: Result<String, String>) -> Self {
        let error = export.as_ref().err().map_or(ptr::null(), |error| arena.string(error));
        let mut field = |key: &str| {
            let mut lines = export.iter().flat_map(|text| text.lines());
            let value = lines.find_map(|line| serde_json::from_str(line.strip_prefix(key)?.strip_prefix(':')?).ok());
            value.map_or(ptr::null(), |value: String| arena.string(&value))
        };
        Self {
            error,
            domain: field("domain"),
            reads: field("reads"),
            must_writes: field("must_writes"),
            may_writes: field("may_writes"),
            schedule: field("schedule"),
        }
    }
}
