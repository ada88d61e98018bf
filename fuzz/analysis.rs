//! Any module that the reader takes is analysed with no panic, in bounded time and memory.

#![no_main]

mod thread;

use libfuzzer_sys::{Corpus, fuzz_target};
use scopkit::{Module, Options, analyze};

fuzz_target!(init: thread::keep_rayon_here(), |bytes: &[u8]| -> Corpus {
    let Ok(module) = Module::parse(String::from_utf8_lossy(bytes)) else { return Corpus::Reject };
    let mut options = Options::default();
    options.keep_going = bytes.len() % 2 == 1;
    options.exact = bytes.len() % 3 == 1;
    for function in analyze(&module, &options) {
        assert!(function.loops.iter().filter_map(|verdict| verdict.scop).all(|scop| scop < function.scops.len()));
    }
    Corpus::Keep
});
