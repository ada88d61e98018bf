//! Any module that the reader takes is analysed with no panic, in bounded time and memory.

#![no_main]

mod mutate;
mod thread;

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target, fuzzer_mutate};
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

fuzz_mutator!(|bytes: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let is_usable = |text: &Vec<u8>| text.len() <= max_size && Module::parse(String::from_utf8_lossy(text)).is_ok();
    let edited = (random.u8(..8) > 0).then(|| mutate::variants(&bytes[..size], random).find(is_usable));
    match edited.flatten() {
        Some(text) => {
            bytes[..text.len()].copy_from_slice(&text);
            text.len()
        }
        None => fuzzer_mutate(bytes, size, max_size),
    }
});
