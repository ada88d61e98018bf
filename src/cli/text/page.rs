//! The frame around a command's text: headings, places and the closing sum.

use std::fmt::{self, Write};
use std::path::Path;

use scopkit::{FunctionReport, Location, LoopStatus};

use super::{Palette, counted, printable};
use crate::batch::{Sources, source_loops};

/// What it takes to describe the functions of one input.
pub struct Page<'a> {
    pub palette: Palette,
    pub sources: Sources<'a>,
    /// The file that holds the IR, unless a compiler made it on the way.
    pub ir_name: Option<&'a str>,
}

impl Page<'_> {
    /// A short name for a place: in the source if it is known there, and otherwise in the IR.
    pub fn place(&self, source: Option<&Location>, ir_line: u32) -> String {
        match source {
            Some(Location { file, line, .. }) => {
                let name = Path::new(file).file_name().unwrap_or_default().to_string_lossy();
                format!("{}:{line}", printable(&name))
            }
            None => format!("IR line {ir_line}"),
        }
    }

    /// A function's heading.
    pub fn function(&self, out: &mut String, function: &FunctionReport) -> fmt::Result {
        let Palette { strong, faint, .. } = self.palette;
        let name = printable(function.demangled.as_ref().unwrap_or(&function.name));
        let place = self.place(function.source.as_ref(), function.line);
        writeln!(out, "\n{strong}{name}{strong:#}  {faint}{place}{faint:#}")
    }
}

/// Counts of source loops and SCoPs.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    functions: usize,
    loops: usize,
    affine: usize,
    approximated: usize,
    scops: usize,
}

impl Tally {
    pub fn of(function: &FunctionReport) -> Self {
        let loops = source_loops(function);
        let with = |status| loops.iter().filter(|each| each.verdict().status == status).count();
        let (affine, approximated) = (with(LoopStatus::Affine), with(LoopStatus::Approximated));
        Self { functions: 1, loops: loops.len(), affine, approximated, scops: function.scops.len() }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            functions: self.functions + other.functions,
            loops: self.loops + other.loops,
            affine: self.affine + other.affine,
            approximated: self.approximated + other.approximated,
            scops: self.scops + other.scops,
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { functions, loops, affine, approximated, scops } = *self;
        let rejected = loops - affine - approximated;
        write!(f, "{} in {}: ", counted(loops, "loop"), counted(functions, "function"))?;
        write!(f, "{affine} affine, {approximated} approximated, {rejected} rejected; {}", counted(scops, "SCoP"))
    }
}
