//! Gives each loop its verdict and its reasons.

use rayon::prelude::*;

use super::search::Findings;
use super::{FunctionReport, InlinedLoop, LoopReport, LoopStatus, Options, Reason, versions};
use crate::cfg::LoopId;
use crate::detect::{Code, Obstacle};
use crate::facts::{FunctionFacts, location};
use crate::ir::Module;
use crate::model::block_name;

/// Fills in the report of every loop, and the models that they point to.
pub(super) fn fill(report: &mut FunctionReport, facts: &FunctionFacts, findings: Findings, options: &Options) {
    let loops = facts.flow.loops;
    let mut verdicts = vec![(LoopStatus::Rejected, None, Vec::new()); loops.len()];
    findings.rejections.into_iter().for_each(|(id, log)| verdicts[id.index()].2 = log);
    let (mut scops, mut sharing) = (Vec::with_capacity(findings.scops.len()), Vec::new());
    for found in findings.scops {
        let scop = (!options.profitable_only || found.affine_loops.len() > 1).then_some(scops.len());
        for id in found.affine_loops {
            verdicts[id.index()] = match scop {
                Some(_) => (LoopStatus::Affine, scop, Vec::new()),
                None => {
                    (LoopStatus::Rejected, None, vec![Obstacle::at_end(facts, Code::Unprofitable, loops.header(id))])
                }
            };
        }
        for (id, obstacle) in found.boxed_loops {
            verdicts[id.index()] =
                (scop.map_or(LoopStatus::Rejected, |_| LoopStatus::Approximated), scop, vec![obstacle]);
        }
        scops.extend(scop.map(|_| *found.model));
        sharing.extend(scop.map(|_| found.sharing));
    }
    let inlined =
        loops.ids().zip(&verdicts).filter_map(|(id, &(status, scop, _))| inlined_loop(facts, id, status, scop?));
    (report.inlined_loops, report.one_thread) = (inlined.collect(), facts.normalized.is_serialised);
    let statuses: Vec<_> = verdicts.iter().map(|&(status, ..)| status).collect();
    let own = loops.ids().zip(verdicts).zip(versions::group(facts)).filter(|&((id, _), _)| !facts.is_inlined(id));
    let reports =
        own.collect::<Vec<_>>().into_par_iter().with_min_len(64).map(|((id, (status, scop, log)), version)| {
            let start = facts.loop_node(id);
            LoopReport {
                header: block_name(facts, loops.header(id)),
                depth: facts.input_depth(id),
                line: facts.flow.function[loops.header(id)].line,
                source: location(facts.flow.module, start),
                written_in: start.and_then(|start| inlined_function(facts.flow.module, start)),
                is_collapsed: facts.innermost_strip(id) != id,
                version,
                worksharing: facts.normalized.dealing(loops.header(id)).map(|dealing| {
                    scop.and_then(|scop: usize| sharing[scop].clone()).unwrap_or_default().dealt(dealing)
                }),
                status,
                scop,
                reasons: log.iter().map(|obstacle| reason(facts, id, obstacle, &statuses, options)).collect(),
                parallelism: None,
                reductions: Vec::new(),
                private: Vec::new(),
                first_private: Vec::new(),
                last_private: Vec::new(),
                counters_in_memory: Vec::new(),
                openmp: None,
                no_openmp_because: None,
                conditions: Vec::new(),
                assumed: Vec::new(),
                audit: None,
                blocked_by: None,
            }
        });
    (report.loops, report.scops) = (reports.collect(), scops);
}

fn inlined_loop(facts: &FunctionFacts, id: LoopId, status: LoopStatus, scop: usize) -> Option<InlinedLoop> {
    let (module, block) = (facts.flow.module, facts.flow.loops.header(id));
    let ((callee, inlined_at), header) = (facts.normalized.call_path(block)?, &facts.flow.function[block]);
    Some(InlinedLoop {
        name: block_name(facts, block),
        function: module.plain_name(module.global(callee).name).into_owned(),
        header: format!("%{}", module.spelling(header.name)),
        line: header.line,
        inlined_at,
        source: facts.loop_location(id),
        status,
        scop,
    })
}

/// The user's function around a location, if the compiler inlined it into another.
fn inlined_function(module: &Module, location: u32) -> Option<String> {
    let frame = module.user_frame(location);
    module.inlined_at(frame).and_then(|_| module.variable_name(module.subprogram(frame)?))
}

fn reason(
    facts: &FunctionFacts,
    of_loop: LoopId,
    obstacle: &Obstacle,
    statuses: &[LoopStatus],
    options: &Options,
) -> Reason {
    let (loops, site, entry) = (facts.flow.loops, &facts.flow.function[obstacle.site], obstacle.code.explanation());
    let mut around = std::iter::successors(loops.innermost(obstacle.block), |&id| loops.parent(id));
    let inner =
        around.find(|&id| !facts.is_inlined(id)).filter(|&inner| inner != of_loop && loops.encloses(of_loop, inner));
    let (module, inlined_at) = (facts.flow.module, facts.normalized.inlined_at(obstacle.site));
    let mut nodes = [site.line].into_iter().chain(inlined_at.clone()).filter_map(|line| module.location_at(line));
    let node = nodes.find(|&node| !module.is_in_library(module.user_frame(node))).or(site.debug);
    let is_in_affine_loop = inner.is_some_and(|inner| statuses[inner.index()] == LoopStatus::Affine);
    Reason {
        code: entry.code.into(),
        message: obstacle.message(facts),
        line: site.line,
        inlined_at,
        source: location(module, node),
        remedy: Some(obstacle.remedy(facts, options.exact, is_in_affine_loop)),
        inner_loop: inner.map(|inner| block_name(facts, loops.header(inner))),
    }
}
