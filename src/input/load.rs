//! From an input to a parsed module.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use rustc_hash::FxHashSet;
use tempfile::TempDir;

use super::endings::{self, Kind};
use super::listing::{self, Origin};
use super::source::Source;
use super::toolchain::{Compiled, Toolchain};
use super::{Failure, Fingerprint, Input, Language, Listing, complaint};
use crate::ir::Function;
use crate::{FunctionReport, Module, Options, ParseError, Timings};

/// How bitcode starts, bare and in its wrapper.
const BITCODE_MAGIC: [&[u8]; 2] = [b"BC\xC0\xDE", b"\xDE\xC0\x17\x0B"];

/// How inputs become modules. Start from [`LoadOptions::default`] and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoadOptions {
    /// From 0 to 3. By default it is 0 for C, and otherwise 1.
    pub opt_level: Option<u8>,
    /// Makes 0 the default level for C++ and Fortran too, at which the IR shows the variables that a directive names.
    pub keep_variables: bool,
    /// Programs to use in place of those on `PATH`.
    pub tools: Vec<(Language, String)>,
    /// Flags for every compiler, which override the defaults.
    pub flags: Vec<String>,
    /// Flags for one language's tool, which come after `flags`.
    pub language_flags: Vec<(Language, String)>,
    /// The time that a compiler may take for one file.
    pub timeout: Duration,
    /// The most IR text that one input may have.
    pub max_megabytes: u64,
    /// Whether [`Loaded::analyze`] keeps the functions of the standard library that a compiler puts beside the user's.
    pub keep_library: bool,
    /// Follows calls into the other inputs of the same [`Listing`].
    pub whole_program: bool,
}

impl Default for LoadOptions {
    fn default() -> Self {
        let (tools, flags, language_flags) = Default::default();
        Self {
            opt_level: None,
            keep_variables: false,
            tools,
            flags,
            language_flags,
            timeout: Duration::from_secs(600),
            max_megabytes: 1000,
            keep_library: false,
            whole_program: false,
        }
    }
}

/// A parsed input.
#[derive(Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// What results call it.
    pub name: String,
    /// Its IR.
    pub module: Module,
    /// The command that made the IR, if the input was not IR text.
    pub command: Option<Vec<String>>,
    /// How long it took to get the text, and to parse it.
    pub phases: [(&'static str, Duration); 2],
    /// The IR names of the standard library's functions that are left out.
    left_out: FxHashSet<String>,
    input: Input,
    includes: Vec<PathBuf>,
    started: SystemTime,
}

impl Loaded {
    /// As [`analyze_timed`](crate::analyze_timed). Of a source file, it leaves out the standard library's functions,
    /// and of a Cargo project's crate those of its dependencies too, unless [`LoadOptions::keep_library`] is set.
    pub fn analyze(&self, options: &Options, wanted: impl Fn(&str) -> bool + Sync) -> (Vec<FunctionReport>, Timings) {
        self.analyze_into(options, wanted, |report| report)
    }

    /// As [`Self::analyze`], with what `finish` makes of each report.
    pub(crate) fn analyze_into<T: Send>(
        &self,
        options: &Options,
        wanted: impl Fn(&str) -> bool + Sync,
        finish: impl Fn(FunctionReport) -> T + Sync,
    ) -> (Vec<T>, Timings) {
        let is_selected = |name: &str, demangled: Option<&str>| {
            !self.left_out.contains(name) && (wanted(name) || demangled.is_some_and(&wanted))
        };
        crate::analyze::analyze_selected(&self.module, options, is_selected, finish)
    }

    /// How many of the functions that [`Self::analyze`] leaves out may have loops.
    pub fn library_functions_with_loops(&self) -> usize {
        let module = &self.module;
        let is_left_out =
            |function: &&Function| self.left_out.contains(&*module.plain_name(module.global(function.global).name));
        module.functions.iter().filter(is_left_out).filter(|function| function.may_have_cycle()).count()
    }

    /// Why some of its functions could not be read. The others are analysed all the same.
    pub fn unread(&self) -> Vec<Failure> {
        self.module.errors().map(|error| parse_failure(error.clone(), &self.input, self.command.as_deref())).collect()
    }

    /// Hashes the files that it was made from. A pipe has none.
    pub fn fingerprint(&self) -> Option<Fingerprint> {
        Fingerprint::new(&self.input, &self.includes, self.started)
    }
}

/// An input's IR, which is yet to be parsed.
pub(crate) struct Fetched<'a> {
    input: &'a Input,
    text: Text,
    started: SystemTime,
    time: Duration,
    keep_library: bool,
}

impl Fetched<'_> {
    pub fn parse(self) -> Result<Loaded, Failure> {
        let Self { input, text: (bytes, compiled), started, time, keep_library } = self;
        let (command, includes) = compiled.map(|compiled| (compiled.command, compiled.includes)).unzip();
        let start = Instant::now();
        let module = Module::parse_partially(lossy(bytes));
        let mut module = module.map_err(|error| parse_failure(error, input, command.as_deref()))?;
        let mut includes = includes.unwrap_or_default();
        if let Some((program, index)) = &input.whole_program {
            module = program.link(*index, module, &mut includes)?;
        }
        let phases = [(if command.is_some() { "compile" } else { "read" }, time), ("parse", start.elapsed())];
        Ok(Loaded {
            name: input.name.clone(),
            left_out: if keep_library { FxHashSet::default() } else { foreign_functions(&module, input) },
            module,
            command,
            phases,
            input: input.clone(),
            includes,
            started,
        })
    }
}

/// The IR names of the functions that the user did not write. IR and bitcode are taken as they come.
fn foreign_functions(module: &Module, input: &Input) -> FxHashSet<String> {
    let is_foreign = |function: &&Function| match &input.origin {
        Origin::Source(source) if source.language != Language::Bitcode => {
            function.debug.is_some_and(|node| module.is_in_library(node))
        }
        Origin::Crate(target) => {
            let source = function.debug.and_then(|node| module.source_location(node));
            !source.is_some_and(|source| target.is_own(&Path::new(&source.directory).join(&source.file)))
        }
        _ => false,
    };
    let foreign = module.own_functions().iter().filter(is_foreign);
    foreign.map(|function| module.plain_name(module.global(function.global).name).into()).collect()
}

fn parse_failure(error: ParseError, input: &Input, command: Option<&[String]>) -> Failure {
    match (command, input.path().as_deref().and_then(endings::kind)) {
        // The line is not one of the user's file, so no snippet may suggest it.
        (Some(command), _) => format!("in the output of {}: {error}", command[0]).into(),
        // A file of any name may hold IR, so its ending only explains why it does not.
        (None, Some(Kind::Header)) => endings::HEADER.to_owned().into(),
        (None, Some(Kind::Unread(reason))) => reason.to_owned().into(),
        (None, _) => Failure::Parse(error),
    }
}

pub(super) fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
}

pub(super) type Text = (Vec<u8>, Option<Compiled>);

/// Reads inputs, through a compiler where they need one.
pub(crate) struct Loader {
    toolchain: Toolchain,
}

impl Loader {
    pub fn new(options: LoadOptions) -> Self {
        Self { toolchain: Toolchain::new(options) }
    }

    pub fn list(&self, paths: &[impl AsRef<Path>]) -> Listing {
        listing::list(paths, &self.toolchain)
    }

    pub fn options(&self) -> &LoadOptions {
        &self.toolchain.options
    }

    pub fn cancel(&self) {
        self.toolchain.workspace.cancel();
    }

    pub fn is_cancelled(&self) -> bool {
        self.toolchain.workspace.is_cancelled()
    }

    pub fn fetch<'a>(&self, input: &'a Input) -> Result<Fetched<'a>, Failure> {
        if self.is_cancelled() {
            return Err(Failure::Cancelled);
        }
        let start = Instant::now();
        let (started, text) = match &input.whole_program {
            Some((program, index)) => (program.started, program.text(*index, self)?),
            None => (SystemTime::now(), self.text(input)?),
        };
        // LLVM takes this as a module, but it is what a compiler that failed leaves in a pipe.
        if text.0.is_empty() {
            return Err("the input is empty".to_owned().into());
        }
        Ok(Fetched { input, text, started, time: start.elapsed(), keep_library: self.options().keep_library })
    }

    pub(super) fn folder(&self) -> Result<TempDir, Failure> {
        self.toolchain.workspace.folder()
    }

    pub(super) fn text(&self, input: &Input) -> Result<Text, Failure> {
        let toolchain = &self.toolchain;
        let bytes = match &input.origin {
            Origin::Broken(why) => return Err(why.clone().into()),
            Origin::Crate(target) => return self.compile(|output| target.compile(toolchain, output)),
            Origin::Source(source) => {
                check_source(&source.path())?;
                let compiled = self.compile(|output| match &input.program {
                    Some(program) => program.compile(source, toolchain, output),
                    None => toolchain.compile(source, output),
                });
                return compiled.map_err(|failure| complaint::with_remedy(failure, source));
            }
            Origin::Stdin => self.read(io::stdin().lock(), 0)?,
            Origin::File(path) => self.read_file(path)?,
        };
        if !BITCODE_MAGIC.iter().any(|magic| bytes.starts_with(magic)) {
            endings::check_start(&bytes)?;
            return Ok((bytes, None));
        }
        self.compile(|output| {
            let copy = output.with_extension("bc");
            fs::write(&copy, bytes)?;
            let mut compiled = toolchain.compile(&Source::plain(Language::Bitcode, copy), output)?;
            // The copy's name differs from run to run.
            compiled.command.pop();
            Ok(compiled)
        })
    }

    /// Has `write_ir` write a temporary file, and reads it.
    fn compile(&self, write_ir: impl FnOnce(&Path) -> Result<Compiled, Failure>) -> Result<Text, Failure> {
        let folder = self.folder()?;
        let output = folder.path().join("module.ll");
        let compiled = write_ir(&output)?;
        if !output.exists() {
            return Err(format!("{} wrote no IR", compiled.command[0]).into());
        }
        Ok((self.read_file(&output)?, Some(compiled)))
    }

    fn read_file(&self, path: &Path) -> Result<Vec<u8>, Failure> {
        let file = File::open(path)?;
        self.read(&file, file.metadata()?.len())
    }

    /// A pipe's `known_size` is 0, so the limit is checked again after reading.
    fn read(&self, source: impl Read, known_size: u64) -> Result<Vec<u8>, Failure> {
        let limit = self.options().max_megabytes.saturating_mul(1_000_000);
        if known_size <= limit {
            let mut bytes = Vec::with_capacity(known_size as usize + 1);
            if source.take(limit.saturating_add(1)).read_to_end(&mut bytes)? as u64 <= limit {
                return Ok(bytes);
            }
        }
        Err(format!("the IR is larger than {} MB; --max-size raises the limit", self.options().max_megabytes).into())
    }
}

/// Names the cause where a compiler would not, as for a missing file or UTF-16 text.
fn check_source(path: &Path) -> Result<(), Failure> {
    let mut start = Vec::new();
    // The start of a pipe cannot be read twice.
    if fs::metadata(path)?.is_file() {
        File::open(path)?.take(8).read_to_end(&mut start)?;
    }
    Ok(endings::check_start(&start)?)
}
