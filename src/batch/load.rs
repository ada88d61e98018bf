//! From an input to a parsed module.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, Instant};

use scopkit::Module;

use super::database::Build;
use super::inputs::Origin;
use super::{Failure, Input, Language, Toolchain};

/// How bitcode starts, bare and in its wrapper.
const BITCODE_MAGIC: [&[u8]; 2] = [b"BC\xC0\xDE", b"\xDE\xC0\x17\x0B"];

/// Reads inputs, through a compiler where they need one.
pub struct Loader {
    pub toolchain: Toolchain,
    /// The most IR text that one input may have.
    pub max_megabytes: u64,
}

/// A parsed input.
pub struct Loaded<'a> {
    /// What results call it.
    pub name: &'a str,
    pub module: Module,
    /// The command that made the IR, if the input was not IR text.
    pub command: Option<Vec<String>>,
    /// How long it took to get the text, and to parse it.
    pub phases: [(&'static str, Duration); 2],
}

type Text = (Vec<u8>, Option<Vec<String>>);

impl Loader {
    pub fn load<'a>(&self, input: &'a Input) -> Result<Loaded<'a>, Failure> {
        let start = Instant::now();
        let (bytes, command) = self.text(&input.origin)?;
        // LLVM takes this as a module, but it is what a compiler that failed leaves in a pipe.
        if bytes.is_empty() {
            return Err("the input is empty".to_owned().into());
        }
        let text = String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into());
        let fetched = start.elapsed();
        let module = Module::parse(text).map_err(|error| match &command {
            // The line is not one of the user's file, so no snippet may suggest it.
            Some(command) => format!("in the output of {}: {error}", command[0]).into(),
            None => Failure::Parse(error),
        })?;
        let phases =
            [(if command.is_some() { "compile" } else { "read" }, fetched), ("parse", start.elapsed() - fetched)];
        Ok(Loaded { name: &input.name, module, command, phases })
    }

    fn text(&self, origin: &Origin) -> Result<Text, Failure> {
        let bytes = match origin {
            Origin::Broken(why) => return Err(why.clone().into()),
            Origin::Build(build) => return self.compile(build.language, &build.file, Some(build)),
            Origin::Stdin => self.read(io::stdin().lock(), 0)?,
            Origin::File(path) => match Language::of(path) {
                Some(language) => return self.compile(language, path, None),
                None => self.read_file(path)?,
            },
        };
        if !BITCODE_MAGIC.iter().any(|magic| bytes.starts_with(magic)) {
            return Ok((bytes, None));
        }
        let copy = tempfile::NamedTempFile::new()?;
        fs::write(&copy, bytes)?;
        let (text, command) = self.compile(Language::Bitcode, copy.path(), None)?;
        // The copy's name differs from run to run.
        Ok((text, command.map(|words| words[..words.len() - 1].into())))
    }

    fn compile(&self, language: Language, file: &Path, build: Option<&Build>) -> Result<Text, Failure> {
        fs::metadata(build.map_or(file.into(), |build| build.directory.join(file)))?;
        let scratch = tempfile::Builder::new().prefix("scopkit-").tempdir()?;
        let output = scratch.path().join("module.ll");
        let command = self.toolchain.compile(language, file, build, &output)?;
        if !output.exists() {
            return Err(format!("{} wrote no IR", command[0]).into());
        }
        Ok((self.read_file(&output)?, Some(command)))
    }

    fn read_file(&self, path: &Path) -> Result<Vec<u8>, Failure> {
        let file = File::open(path)?;
        self.read(&file, file.metadata()?.len())
    }

    /// A pipe's `known_size` is 0, so the limit is checked again after reading.
    fn read(&self, source: impl Read, known_size: u64) -> Result<Vec<u8>, Failure> {
        let limit = self.max_megabytes * 1_000_000;
        if known_size <= limit {
            let mut bytes = Vec::with_capacity(known_size as usize + 1);
            if source.take(limit + 1).read_to_end(&mut bytes)? as u64 <= limit {
                return Ok(bytes);
            }
        }
        Err(format!("the IR is larger than {} MB; --max-size raises the limit", self.max_megabytes).into())
    }
}
