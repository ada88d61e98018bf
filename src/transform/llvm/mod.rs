//! Writes new code into a module's text. Only addresses, loops and checks are printed anew; all else is cloned or stays.

mod additions;
mod builder;
mod emitter;
mod entry;
mod integers;
mod metadata;
mod obstacles;
mod seams;
mod statements;
mod threads;

use std::collections::BTreeMap;

use self::additions::{Additions, allow_optimisation};
use self::emitter::Plan;
use self::obstacles::Obstacles;
use self::seams::{Edits, Seams};
use super::program::Program;
use crate::cfg::{Cfg, Dominators, Loops};
use crate::ir::{Module, ModuleText, Op, ValueId};
use crate::normalize::Callees;

/// The new module's text, and for each program whether it is in there, or else why not.
pub(super) fn write(module: &Module, programs: &[&Program]) -> (String, Vec<Result<(), String>>) {
    if let Some(own) = module.text_before_linking() {
        return (own.into(), vec![Err("its module was loaded with functions of other inputs".into()); programs.len()]);
    }
    let (text, callees) = (ModuleText::new(module), Callees::new(module));
    let (mut additions, mut edits, mut outcomes) = (Additions::new(module), Edits::new(), vec![Ok(()); programs.len()]);
    let mut by_function = BTreeMap::<_, Vec<usize>>::new();
    programs
        .iter()
        .enumerate()
        .for_each(|(index, program)| by_function.entry(program.code().function).or_default().push(index));
    for (function, indices) in
        by_function.into_iter().filter_map(|(global, indices)| Some((module.body(global)?, indices)))
    {
        if let Some(reason) = obstacles::of_function(&text, function) {
            indices.iter().for_each(|&index| outcomes[index] = Err(reason.into()));
            continue;
        }
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let (loops, reshaped) = (Loops::new(&cfg, &dominators), &programs[indices[0]].code().reshaped_loops);
        let refused: Vec<_> =
            loops.ids().map(|id| loops.header(id)).filter(|header| !reshaped.contains(header)).collect();
        let normalized = callees.normalize(function, &cfg, &dominators, &loops, &refused);
        if normalized.is_serialised {
            let reason = "its model is that of a whole OpenMP team, of which each thread runs a part";
            indices.iter().for_each(|&index| outcomes[index] = Err(reason.into()));
            continue;
        }
        let obstacles = Obstacles::new(module, &text, &normalized);
        let mut seams = Seams::new(module, &text, function, &cfg, &dominators, &normalized);
        let mut placed = Vec::new();
        for index in indices {
            if let Some(reason) = obstacles.of_program(programs[index]) {
                outcomes[index] = Err(reason.into());
                continue;
            }
            match seams.add(&normalized, programs[index].code(), additions.prefix()) {
                Ok(seam) => placed.push((index, seam)),
                Err(reason) => outcomes[index] = Err(reason),
            }
        }
        let named = (0..)
            .map(ValueId)
            .zip(&function.values)
            .filter(|(_, it)| it.block.is_some() || matches!(it.op, Op::Argument(_)));
        let locals = named.map(|(id, value)| (format!("%{}", module.spelling(value.name)), id)).collect();
        let pointer_bits = function
            .values
            .iter()
            .find(|value| value.ty.is_pointer())
            .and_then(|value| value.ty.word_bits())
            .unwrap_or(64);
        let mut parts = Vec::new();
        for (index, seam) in placed {
            let (program, normalized, locals, before) = (programs[index], &normalized, &locals, additions.text.len());
            let plan = Plan {
                seams: &seams,
                seam: &seam,
                normalized,
                locals,
                pointer_bits,
                scop: &program.scop,
                code: program.code(),
                program,
            };
            let code = plan.emit(&mut additions).map_err(|reason| outcomes[index] = Err(reason)).ok();
            if code.is_none() {
                additions.text.truncate(before);
            }
            parts.push((seam, code));
        }
        if parts.iter().any(|(_, code)| code.is_some()) {
            seams.sew(&parts, &mut edits);
        }
    }
    allow_optimisation(module.text(), &mut edits);
    (edited(module.text(), edits) + "\n" + &additions.finish(module), outcomes)
}

/// The ranges must not overlap. Insertions at one place keep their order.
fn edited(text: &str, mut edits: Edits) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut out, mut done) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in edits {
        out.extend([&text[done..range.start], &replacement]);
        done = range.end;
    }
    out + &text[done..]
}
