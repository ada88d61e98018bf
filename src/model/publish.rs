//! Makes the published view of a typed model.

use super::{
    Access, AccessKind, Array, Assumption, Body, Expression, InvariantLoad, LiveOut, Notation, Operator, Parameter,
    Rows, SafeIf, ScopInfo, Statement,
};
use crate::affine::Conjunction;
use crate::cfg::Exit;
use crate::detect::DetectionContext;
use crate::facts::FunctionFacts;
use crate::integer::Precedence;
use crate::ir::{BlockId, type_name};
use crate::normalize::Start;
use crate::scop::code::{Code, Dialect, Printer};
use crate::scop::{Provenance, Scop, StatementId, block_name};

impl ScopInfo {
    /// `None` if a coefficient overflows as counters are shifted to their first values.
    pub(crate) fn new(context: &mut DetectionContext) -> Option<Self> {
        let (scop, provenance) = Scop::new(context)?;
        let facts = context.scope.facts;
        let code = scop.code.as_deref()?;
        let (notation, printer) = (Notation::new(&scop), Printer::new(&scop, code, Dialect::Plain));
        let mut info = Publisher { facts, scop: &scop, code, provenance, notation, printer }.publish(context);
        if !context.settings.published_only {
            info.attach(scop);
        }
        Some(info)
    }
}

struct Publisher<'a> {
    facts: &'a FunctionFacts<'a>,
    scop: &'a Scop,
    provenance: Provenance,
    notation: Notation<'a>,
    code: &'a Code,
    printer: Printer<'a>,
}

impl Publisher<'_> {
    fn publish(mut self, context: &DetectionContext) -> ScopInfo {
        let (facts, scop, region) = (self.facts, self.scop, context.scope.region);
        let (function, rank) = (facts.flow.function, scop.flat_rank());
        let assumed_because =
            context.evolution.premises.assumptions.excluded().iter().map(|(excluded, reason)| Assumption {
                condition: self.notation.exclusion(excluded),
                reason: reason.description().into(),
                line: function[reason.site].line,
            });
        ScopInfo {
            assumed_because: assumed_because.collect(),
            example: self.provenance.example.as_ref().and_then(|point| {
                scop.parameters.iter().map(|it| Some((it.name.clone(), point.get(it.var).try_into().ok()?))).collect()
            }),
            context_names: context.evolution.premises.user_facts.matched_names(),
            assumes_checks_pass: context.assumes_checks_pass,
            entry: block_name(facts, region.entry()),
            entry_line: match region.start {
                Start::Terminator(block) => Some(function[function.terminator(block)].line),
                Start::Header(_) => None,
            },
            exit: if let Some(Exit::Block(block)) = region.exit { Some(block_name(facts, block)) } else { None },
            blocks: self.block_names(region.nodes.iter().flat_map(|node| facts.regions.blocks(node))),
            parameters: scop
                .parameters
                .iter()
                .map(|it| Parameter {
                    name: it.name.clone(),
                    value: it.value.clone(),
                    text: it.text.clone(),
                    safe_if: self.safe_if(&it.value),
                })
                .collect(),
            context: self.notation.parameter_set(&Conjunction::default(), &scop.context),
            assumptions: self.notation.parameter_set(&scop.assumptions.0, &scop.assumptions.1),
            assumed_disjoint: scop
                .assumed_disjoint
                .iter()
                .map(|&(a, b)| (scop[a].name.clone(), scop[b].name.clone()))
                .collect(),
            invariant_loads: self.invariant_loads(),
            arrays: self.arrays(),
            statements: scop.statement_ids().map(|id| self.statement(id, rank, context.settings.bodies)).collect(),
            live_outs: self.live_outs(),
            ..ScopInfo::default()
        }
    }

    fn block_names<'b>(&self, blocks: impl Iterator<Item = &'b BlockId>) -> Vec<String> {
        let normalized = self.facts.normalized;
        let with_arms =
            blocks.flat_map(|&block| normalized.absorbed(block).iter().copied().chain([normalized.input_block(block)]));
        let mut blocks: Vec<_> = with_arms.collect();
        blocks.sort_unstable();
        blocks.dedup();
        blocks.into_iter().map(|block| block_name(self.facts, block)).collect()
    }

    fn safe_if(&self, value: &Expression) -> Option<SafeIf> {
        let loads = self.code.guarded_loads.iter().filter(|load| value.has(&|part| *part == load.value));
        let (mut safe_if, mut parts) =
            (SafeIf { loads: loads.map(|it| it.load).collect(), divisors: Vec::new() }, vec![value]);
        while let Some(part) = parts.pop() {
            if matches!(part.op, Operator::SDiv | Operator::UDiv | Operator::SRem | Operator::URem) {
                safe_if
                    .divisors
                    .extend(part.args[1..].iter().filter(|it| it.value.is_none_or(|number| number < 1)).cloned());
            }
            parts.extend(&part.args);
        }
        Some(safe_if).filter(|it| *it != SafeIf::default())
    }

    fn live_outs(&mut self) -> Vec<LiveOut> {
        let code = self.code;
        let live_outs = code.outputs.iter().enumerate().map(|(index, output)| {
            let (place, mut text) = (format!("{}_out", output.name), String::new());
            for (at, way) in code.ways_out.iter().enumerate() {
                let assignment = self.printer.body(&way.body, &[], &[(&place, way.values[index])]);
                if at + 1 < code.ways_out.len() {
                    text += "if (";
                    self.printer.integer(&way.when, &[], Precedence::Choice, &mut text);
                    text += &format!(") {{ {assignment} }} else ");
                } else {
                    text += &if at > 0 { format!("{{ {assignment} }}") } else { assignment };
                }
            }
            LiveOut {
                name: output.name.clone(),
                ty: type_name(output.ty),
                line: self.facts.flow.function[output.value].line,
                text,
            }
        });
        live_outs.collect()
    }

    fn invariant_loads(&mut self) -> Vec<InvariantLoad> {
        let loads = self.scop.invariant_loads.iter().enumerate().map(|(index, load)| {
            let runs = self.code.guarded_loads.iter().find(|it| it.load == index).and_then(|it| it.runs.as_ref());
            let iterations = runs.map(|(loops, points)| {
                let counters: Vec<_> = loops.iter().map(|&id| &*self.scop[id].name).collect();
                self.notation.domain(&format!("[{}]", counters.join(", ")), points)
            });
            let array = &self.scop[load.array];
            InvariantLoad {
                line: load.line,
                array: array.name.clone(),
                elements: self.notation.relation(None, &array.name, array.rank, &load.footprints),
                always_executed: load.always_executed,
                iterations,
            }
        });
        loads.collect()
    }

    fn arrays(&mut self) -> Vec<Array> {
        let arrays = self.scop.arrays.iter().enumerate().map(|(index, array)| {
            let sizes = self.provenance.sizes.get(index).into_iter().flatten();
            Array {
                name: array.name.clone(),
                element_size: array.element_size,
                element_type: array.element_type.clone(),
                base: array.base.clone().filter(|_| array.rows.is_none()),
                strides: if array.rows.is_none() { array.strides.clone() } else { Vec::new() },
                rows: array
                    .rows
                    .map(|it| Rows { pointers: self.scop[it].name.clone(), strides: array.strides.clone() }),
                sizes: sizes.map(|size| Some(self.notation.formula(size.as_ref()?))).collect(),
                escapes: array.escapes,
                lags_in: array.lags_in.clone(),
                temporary: array.is_temporary,
            }
        });
        arrays.collect()
    }

    fn statement(&mut self, id: StatementId, rank: usize, with_body: bool) -> Statement {
        let (scop, tuple) = (self.scop, self.notation.tuple(id));
        let (statement, body) = (&scop[id], &self.code.bodies[id.0]);
        let dimensions: Vec<_> = statement.loops.iter().map(|&id| &*scop[id].name).collect();
        Statement {
            name: statement.name.clone(),
            domain: self.notation.domain(&tuple, &statement.domain),
            conditional: statement.is_conditional,
            schedule: self.notation.flat_schedule(id, &tuple, rank),
            loops: statement.loops.iter().map(|&id| scop[id].header.clone()).collect(),
            order: statement.order.clone(),
            blocks: self.block_names(self.provenance.blocks[id.0].iter()),
            accesses: statement.accesses.clone().map(|index| self.access(index, &tuple)).collect(),
            source: self.provenance.sources[id.0].take(),
            text: Some(self.printer.body(body, &dimensions, &[])),
            counters: scop.source_counters(id).into_iter().map(|(name, formula)| (name.into(), formula)).collect(),
            operations: body.operation_counts(),
            body: with_body.then(|| Body::new(scop, self.code, &mut self.printer, body, &dimensions)),
        }
    }

    fn access(&mut self, index: usize, tuple: &str) -> Access {
        let access = &self.scop.accesses[index];
        let array = &self.scop[access.array];
        let earlier = &self.scop.accesses[self.scop[access.statement].accesses.start..index];
        let is_same_read = |it: &crate::scop::Access| {
            it.is_exact && !it.is_write && it.array == access.array && it.footprints == access.footprints
        };
        let (module, instruction) = (self.facts.flow.module, &self.facts.flow.function[self.provenance.sites[index]]);
        Access {
            id: Some(index),
            source_line: instruction.debug.and_then(|node| module.source_line(module.user_frame(node))),
            repeated: !access.is_exact
                && !access.is_write
                && instruction.block.is_some()
                && earlier.iter().any(is_same_read),
            kind: if access.is_write { AccessKind::Write } else { AccessKind::Read },
            exact: access.is_exact,
            assumed_within_rows: access.is_assumed_within_rows,
            line: access.line,
            inlined_at: self.facts.normalized.inlined_at(self.provenance.sites[index]),
            array: array.name.clone(),
            relation: self.notation.relation(Some(tuple), &array.name, array.rank, &access.footprints),
            reduction: access.reduction,
        }
    }
}
