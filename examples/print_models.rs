//! Prints each loop's verdict and each SCoP's model: `cargo run --example print_models [FILE.ll]`.

use std::error::Error;
use std::process::ExitCode;
use std::{env, fs};

use scopkit::{Module, Options, analyze};

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<(), Box<dyn Error>> {
    let text = match env::args_os().nth(1) {
        Some(path) => fs::read_to_string(path)?,
        None => include_str!("gemm.ll").to_owned(),
    };
    let module = Module::parse(text)?;
    let options = Options::default();

    for mut function in analyze(&module, &options) {
        function.classify_loops(&options);
        println!("function {}", function.name);
        for verdict in &function.loops {
            match (verdict.reasons.first(), verdict.parallelism) {
                (Some(reason), _) => println!("  loop {}: {}", verdict.header, reason.message),
                (None, Some(parallelism)) => println!("  loop {}: {parallelism:?}", verdict.header),
                (None, None) => println!("  loop {}: {:?}", verdict.header, verdict.status),
            }
        }
        for scop in &function.scops {
            println!("  SCoP at {}, assuming {}", scop.entry, scop.assumptions);
            for statement in &scop.statements {
                println!("    {}", statement.domain);
                for access in &statement.accesses {
                    println!("      {:?} {}", access.kind, access.relation);
                }
            }
        }
    }
    Ok(())
}
