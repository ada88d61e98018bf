//! A hunt says nothing of a mechanism that its programs never reach.

use scopkit::{FunctionReport, Module, Options, analyze_matching};

use super::super::kernel::Kernel;
use super::super::llvm;

const SEEDS: u64 = 600;

fn assumes(function: &FunctionReport, reason: &str) -> bool {
    function.scops.iter().flat_map(|scop| &scop.assumed_because).any(|it| it.reason.contains(reason))
}

/// Whether a report shows that a feature was modelled.
type Sign = fn(&FunctionReport) -> bool;

#[test]
fn the_programs_reach_summaries_chunks_collapsed_loops_and_exact_floats() {
    let mut missing: Vec<(&str, Sign)> = vec![
        ("a summary", |function| {
            let mut accesses = function.scops.iter().flat_map(|scop| &scop.statements).flat_map(|it| &it.accesses);
            // Only the callees that are not inlined have loops which no report lists.
            function.inlined_loops.is_empty()
                && accesses.any(|it| !it.inlined_at.is_empty() && it.relation.contains("o0 <"))
        }),
        ("chunks", |function| assumes(function, "chunks")),
        ("a collapsed loop", |function| function.loops.iter().any(|it| it.is_collapsed)),
        ("exact floats", |function| assumes(function, "floating-point")),
    ];
    for seed in 0..SEEDS {
        let module = Module::parse(llvm::print(&Kernel::new(seed, 1).program)).unwrap();
        let functions = analyze_matching(&module, &Options::default(), |name| name == "kernel");
        missing.retain(|(_, is_reached)| !functions.iter().any(is_reached));
        if missing.is_empty() {
            return;
        }
    }
    panic!("no program has {:?}", missing.iter().map(|it| it.0).collect::<Vec<_>>());
}
