/// Runs all of rayon's work on the fuzzer's own thread, so that an input always covers the same code.
pub fn keep_rayon_here() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().expect("no pool exists yet");
}
