//! The `scopkit` command. It uses only the library's public API.

#![forbid(unsafe_code)]

mod batch;
mod cli;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
