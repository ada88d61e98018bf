//! The C API. `include-bridge/scopkit.h` documents it, and states what each function asks of its pointers.

#![allow(unsafe_code, reason = "this is the boundary with C")]

mod owned;
#[cfg(test)]
mod tests;
mod views;

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::{fs, slice, thread};

use rayon::{ThreadBuilder, ThreadPoolBuilder};

use self::owned::Owned;
use self::views::{CIsl, COptions, CResult, CScop, ScopWithModel};
use crate::export::{ExportOptions, Format};
use crate::{FileReport, Module, Options, ParseError, analyze};

/// Only touched pages cost memory, and isl recurses on the size of a set.
const STACK_BYTES: usize = 256 << 20;

type Failure = Box<dyn std::error::Error + Send + Sync>;

#[unsafe(no_mangle)]
extern "C" fn scopkit_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn scopkit_analyze_file(path: *const c_char, options: *const COptions) -> *const CResult {
    // SAFETY: a path that is not null is a C string.
    let path = (!path.is_null()).then(|| Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes())));
    let name = path.map(|path| path.display().to_string()).unwrap_or_default();
    let outcome = contain(|| {
        let bytes = fs::read(path.ok_or("the path is NULL")?)?;
        // SAFETY: the caller's promise is passed on.
        unsafe { analyze_bytes(&bytes, options) }
    });
    give_result(name, outcome)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn scopkit_analyze_buffer(
    text: *const c_char,
    length: usize,
    options: *const COptions,
) -> *const CResult {
    let outcome = contain(|| {
        if text.is_null() {
            return Err("the text is NULL".into());
        }
        // SAFETY: `text` has `length` bytes, and the caller's promise for `options` is passed on.
        unsafe { analyze_bytes(slice::from_raw_parts(text.cast(), length), options) }
    });
    give_result(String::new(), outcome)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn scopkit_result_free(result: *const CResult) {
    // SAFETY: it came from `give_result`, and the caller gives it up.
    unsafe { Owned::free(result) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn scopkit_to_isl(scop: *const CScop) -> *const CIsl {
    let outcome = contain(|| {
        // SAFETY: each SCoP of a result is the first field of a `ScopWithModel`.
        let model = &unsafe { scop.cast::<ScopWithModel>().as_ref() }.ok_or("the SCoP is NULL")?.model;
        on_own_threads(1, || Ok(model.export(Format::Isl, &ExportOptions::default())?.text))
    });
    Owned::give(|arena| CIsl::new(arena, outcome.map_err(|failure| failure.to_string())))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn scopkit_isl_free(isl: *const CIsl) {
    // SAFETY: it came from `scopkit_to_isl`, and the caller gives it up.
    unsafe { Owned::free(isl) }
}

/// Turns a panic into a failure.
fn contain<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err("internal error: this is a bug in scopkit".into()))
}

/// Runs `work` on a pool that ends with it, so that the library leaves no thread behind and spares the caller's stack.
fn on_own_threads<T: Send>(jobs: usize, work: impl FnOnce() -> Result<T, Failure> + Send) -> Result<T, Failure> {
    // A scope would give the caller's thread a handle that Rust never frees, which leak checkers report.
    let mut threads = Vec::new();
    let start = |worker: ThreadBuilder| {
        threads.push(thread::Builder::new().stack_size(STACK_BYTES).spawn(|| worker.run())?);
        Ok(())
    };
    let outcome = contain(|| ThreadPoolBuilder::new().num_threads(jobs).spawn_handler(start).build()?.install(work));
    threads.into_iter().for_each(|thread| drop(thread.join()));
    outcome
}

/// # Safety
/// `settings` is null, or is as the header describes.
unsafe fn analyze_bytes(bytes: &[u8], settings: *const COptions) -> Result<FileReport, Failure> {
    let (mut options, mut jobs) = (Options::default(), 0);
    if !settings.is_null() {
        // SAFETY: the struct starts with its size in every release.
        if unsafe { settings.cast::<usize>().read() } != size_of::<COptions>() {
            return Err("the options' `size` is not one that this library knows".into());
        }
        // SAFETY: it is as large as ours.
        let settings = unsafe { &*settings };
        (jobs, options.exact, options.profitable_only) = (settings.jobs, settings.exact, settings.profitable_only);
        let mut next = settings.context;
        // SAFETY: a list that is not null holds C strings, and ends with a null.
        unsafe {
            while !next.is_null() && !(*next).is_null() {
                options.context.push(CStr::from_ptr(*next).to_string_lossy().into_owned());
                next = next.add(1);
            }
        }
    }
    on_own_threads(jobs, || {
        let module = Module::parse(String::from_utf8_lossy(bytes))?;
        Ok(FileReport { functions: analyze(&module, &options), ..FileReport::default() })
    })
}

fn give_result(path: String, outcome: Result<FileReport, Failure>) -> *const CResult {
    let syntax = outcome.as_ref().err().and_then(|failure| failure.downcast_ref::<ParseError>());
    let place = syntax.map_or((0, 0), |error| (error.line, error.column));
    let file =
        outcome.unwrap_or_else(|failure| FileReport { error: Some(failure.to_string()), ..FileReport::default() });
    Owned::give(|arena| CResult::new(arena, FileReport { path, ..file }, place))
}
