//! `scopkit explain`.

use std::io::{self, Write};

use scopkit::Explanation;

use super::text::Palette;
use super::{Error, Outcome, Result, output};

/// Say what a rejection code means, with an example and a remedy
#[derive(clap::Args)]
pub struct Args {
    /// A code that `detect` printed; without one, all codes are listed
    code: Option<String>,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let palette = Palette::for_stdout();
    let Some(code) = &args.code else { return output::print(|out| list(out, palette)) };
    let entry = scopkit::explain(code).ok_or_else(|| {
        let codes: Vec<_> = scopkit::explanations().iter().map(|entry| entry.code).collect();
        Error::Usage(format!("`{code}` is not a rejection code. The codes are: {}", codes.join(", ")))
    })?;
    output::print(|out| describe(out, palette, entry))
}

fn list(out: &mut impl Write, Palette { strong, .. }: Palette) -> io::Result<()> {
    let entries = scopkit::explanations();
    let width = entries.iter().map(|entry| entry.code.len()).max().unwrap_or(0);
    entries.iter().try_for_each(|entry| {
        let first_sentence = entry.meaning.split_inclusive(". ").next().unwrap_or_default().trim_end();
        writeln!(out, "{strong}{:width$}{strong:#}  {first_sentence}", entry.code)
    })
}

fn describe(out: &mut impl Write, Palette { strong, .. }: Palette, entry: &Explanation) -> io::Result<()> {
    writeln!(out, "{strong}{}{strong:#}\n{}\n\n{strong}Example{strong:#}", entry.code, entry.meaning)?;
    entry.example.lines().try_for_each(|line| writeln!(out, "    {line}"))?;
    writeln!(out, "\n{strong}Remedy{strong:#}\n{}", entry.remedy)
}
