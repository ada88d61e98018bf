//! The reader. One quick pass outlines the module; then its globals and function bodies are read in parallel.

mod attributes;
mod body;
mod calls;
mod data_layout;
mod globals;
mod instructions;
mod intrinsics;
mod link;
mod linker;
mod literals;
mod opcode;
mod operands;
mod operations;
mod outline;
mod recorder;
mod references;
mod shapes;
mod spelling;
mod tables;

pub(crate) use self::linker::{Linker, exported_functions};
pub(crate) use self::spelling::ModuleText;
use self::tables::{prepared, read_tables};
use super::{Module, ParseError};

impl Module {
    /// Reads LLVM IR text, of LLVM 7 to 23, in parallel on the current rayon pool.
    ///
    /// # Errors
    /// The first fault, if the text is not valid IR, is 2 GiB or longer, has a vector of more than 65,536 lanes, or
    /// nests types or constants more than 256 deep.
    pub fn parse(text: impl Into<String>) -> Result<Self, ParseError> {
        read(text.into(), false)
    }

    /// As [`Module::parse`], but a function with a fault, such as syntax of a later LLVM, is only left out.
    /// [`Module::errors`] lists those faults, and an analysis reports each with its function.
    ///
    /// # Errors
    /// The first fault, if the outline of the module cannot be made out, or none of its functions can be read.
    pub fn parse_partially(text: impl Into<String>) -> Result<Self, ParseError> {
        read(text.into(), true)
    }
}

fn read(text: String, is_tolerant: bool) -> Result<Module, ParseError> {
    let text = prepared(text);
    match read_tables(&text, 0, 1, is_tolerant) {
        Ok(module) => Ok(Module { text, ..module }),
        Err(fault) => Err(fault.locate(&text, 0, 1)),
    }
}
