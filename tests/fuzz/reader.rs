//! Any text is read, or refused with an error that points into it.

#![no_main]

mod thread;

use libfuzzer_sys::fuzz_target;
use scopkit::Module;

fuzz_target!(init: thread::keep_rayon_here(), |bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    if let Err(error) = Module::parse(&*text) {
        let line_end = if text.contains('\n') { '\n' } else { '\r' };
        let line = text.split(line_end).nth(error.line as usize - 1).expect("the line exists");
        assert!(line.contains(&error.snippet) && error.column as usize <= error.snippet.chars().count() + 1);
    }
});
