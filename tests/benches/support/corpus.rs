//! The IR that both scopkit and Polly are given.

use std::error::Error;
use std::path::Path;

use scopkit::Session;
use scopkit::input::{Language, LoadOptions, Loaded};

/// Drivers for stb, CImg and Eigen.
pub const LIBRARIES: [&str; 3] =
    ["tests/fixtures/libraries/stb.c", "tests/fixtures/libraries/cimg.cpp", "tests/fixtures/libraries/eigen.cpp"];

/// The modules of a file or a folder. Source gets scopkit's default flags, less debug information, which Polly does not use.
pub fn modules(path: &Path, level: u8) -> Result<Vec<Loaded>, Box<dyn Error>> {
    let mut options = LoadOptions::default();
    options.opt_level = Some(level);
    options.language_flags.extend([Language::C, Language::Cpp, Language::Fortran].map(|it| (it, "-g0".into())));
    options.language_flags.push((Language::Rust, "-Cdebuginfo=0".into()));
    let session = Session::new(0, options)?;
    // Without an optimiser, the loops of C++ and Rust are calls of their libraries.
    let is_layered = |name: &str| matches!(Language::of(name.as_ref()), Some(Language::Cpp | Language::Rust));
    let inputs = session.list(&[path]).inputs.into_iter().filter(|input| level > 0 || !is_layered(&input.name));
    inputs.map(|input| session.load(&input).map_err(|why| format!("{}: {why}", input.name).into())).collect()
}
