//! Standard output, and the two formats that every command has.

use std::io::{self, BufWriter, StdoutLock, Write};

use super::{Outcome, Result};

pub type Stdout = BufWriter<StdoutLock<'static>>;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// Buffered standard output. Flush it at the end, or a failed write goes unnoticed.
pub fn stdout() -> Stdout {
    BufWriter::with_capacity(1 << 16, io::stdout().lock())
}

/// Writes all of a command's output.
pub fn print(write: impl FnOnce(&mut Stdout) -> io::Result<()>) -> Result<Outcome> {
    let mut out = stdout();
    write(&mut out)?;
    out.flush()?;
    Ok(Outcome::Success)
}

/// Writes `value` as one line of JSON.
pub fn json_line(out: &mut impl Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}
