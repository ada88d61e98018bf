//! Outlines a module, and then reads its globals in parallel.

use rayon::prelude::*;

use super::globals;
use super::outline::{EntryKind, Outline};
use crate::ir::comments::blank_block_comments;
use crate::ir::error::{FirstFault, Parsed, fail};
use crate::ir::{Global, GlobalId, GlobalKind, Module};

/// Offsets and ids are 32 bits wide, and the top bit of an id marks a forward reference.
const MAX_TEXT_BYTES: usize = 1 << 31;

pub(super) fn prepared(text: String) -> String {
    // LLVM takes a lone CR for the end of a line. Otherwise the first comment would swallow the module.
    blank_block_comments(if text.contains('\n') { text } else { text.replace('\r', "\n") })
}

/// Reads the module that starts at an offset and a line. It lacks only its text.
pub(super) fn read_tables(text: &str, start: usize, line: u32, is_tolerant: bool) -> Parsed<Module> {
    if text.len() >= MAX_TEXT_BYTES {
        return fail(0, "the text is too long: the limit is 2 GiB");
    }
    let mut first = FirstFault::default();
    let (mut outline, outlined) = Outline::scan(text, start, line);
    first.note(outline.types.resolve(outline.is_complete));
    let read_global = |(index, entry)| globals::read(&outline, GlobalId(index as u32), entry);
    // Functions differ so much in size that each must be free to move to another thread.
    let results: Vec<_> = outline.entries.par_iter().enumerate().with_max_len(1).map(read_global).collect();

    let (mut globals, mut functions, mut unread) = (Vec::with_capacity(results.len()), Vec::new(), Vec::new());
    for (result, entry) in results.into_iter().zip(&outline.entries) {
        if let (Err(fault), EntryKind::Definition { .. }) = (&result, entry.kind) {
            unread.push((GlobalId(globals.len() as u32), fault.locate(text, entry.start.offset, entry.start.line)));
        }
        let unknown = || Global {
            name: entry.name,
            line: entry.line,
            kind: GlobalKind::Alias,
            interposable: true,
            strides: Box::default(),
            thread_local: false,
            is_local: false,
            demangled: Default::default(),
        };
        let (mut global, function) = first.note(result).unwrap_or_else(|| (unknown(), None));
        if let (GlobalKind::Function { body, .. }, Some(function)) = (&mut global.kind, function) {
            *body = Some(functions.len() as u32);
            functions.push(function);
        }
        globals.push(global);
    }
    first.note(outlined);
    if !is_tolerant || !outline.is_complete || functions.is_empty() {
        first.finish()?;
    }
    let big_endian = outline.types.layout.big_endian;
    let own_functions = functions.len();
    Ok(Module {
        text: String::new(),
        big_endian,
        globals,
        functions,
        own_functions,
        linked_from: None,
        unread,
        metadata: outline.metadata,
        identity: Default::default(),
        is_from_flang: Default::default(),
    })
}
