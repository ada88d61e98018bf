//! Statement bodies, and the way from a schedule back to a program.

mod bodies;
mod copies;
mod legality;
mod programs;

use std::process::Command;

use crate::support::{Folder, Run};

/// Compiles some files of a folder with clang, and gives what the program prints.
fn printed(folder: &Folder, arguments: &[&str]) -> String {
    Run::of(Command::new("clang-22").current_dir(folder.path("")).args(arguments).args(["-w", "-o", "program"]))
        .exits(0);
    Run::of(Command::new(folder.path("program")).env("OMP_NUM_THREADS", "3").env("OMP_WAIT_POLICY", "passive"))
        .exits(0)
        .stdout
}
