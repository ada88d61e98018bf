//! Draws a function's verdicts on its control-flow graph.

use std::collections::HashMap;

use super::{FunctionReport, LoopReport, LoopStatus};
use crate::export::dot::{Drawing, Mark, Node};
use crate::ir::{Block, Module};

impl FunctionReport {
    /// The control-flow graph in Graphviz's DOT, with each SCoP in a box and each loop's verdict on its header.
    /// `None` if `module` is not the one that was analysed.
    pub fn to_dot(&self, module: &Module) -> Option<String> {
        let at = module.functions.binary_search_by_key(&self.line, |function| module.global(function.global).line);
        let blocks = &module.functions[at.ok()?].blocks;
        let names: Vec<_> = blocks.iter().map(|block| format!("%{}", module.spelling(block.name))).collect();
        let index: HashMap<_, _> = names.iter().zip(0..).collect();
        let node = |(block, name): (&Block, &String)| Node {
            lines: vec![name.clone()],
            mark: Mark::None,
            scop: None,
            successors: block.successors.iter().map(|successor| successor.index()).collect(),
        };
        let mut nodes: Vec<_> = blocks.iter().zip(&names).map(node).collect();
        let find = |name: &String| -> Option<usize> { index.get(name).copied() };

        for (at, scop) in self.scops.iter().enumerate() {
            for block in &scop.blocks {
                nodes[find(block)?].scop = Some(at);
            }
        }
        for block in self.irreducible.iter().flatten() {
            let node = &mut nodes[find(block)?];
            node.mark = Mark::Rejected;
            node.lines.push("in an irreducible cycle".into());
        }
        for report in &self.loops {
            annotate(&mut nodes[find(&report.header)?], report);
        }
        let title = self.demangled.as_ref().unwrap_or(&self.name).clone();
        let scops = (0..self.scops.len()).map(|at| format!("SCoP {at}")).collect();
        Some(Drawing { title, nodes, scops }.to_dot())
    }
}

fn annotate(header: &mut Node, report: &LoopReport) {
    let (mark, verdict) = match report.status {
        LoopStatus::Affine => (Mark::Affine, "affine loop"),
        LoopStatus::Approximated => (Mark::Approximated, "approximated loop"),
        LoopStatus::Rejected => (Mark::Rejected, "rejected loop"),
    };
    header.mark = mark;
    header.lines.push(match (mark, report.parallelism) {
        (Mark::Affine, Some(parallelism)) => format!("{verdict}, {parallelism}"),
        _ => verdict.into(),
    });
    header.lines.extend(report.reasons.iter().map(|it| format!("{} (line {}): {}", it.code, it.line, it.message)));
}
