//! Fills a SCoP's code with the closed forms of its counters, and with the conditions of its ways out.

use rustc_hash::FxHashMap;

use super::chains::premature_load;
use super::formulas::at_least_zero;
use super::{Code, GuardedLoad, Input, NodeId, Operation, Output, Unresolved, WayOut};
use crate::affine::{Conjunction, Poly, Set, Var, VarKind};
use crate::cfg::{self, Edge};
use crate::detect::DetectionContext;
use crate::integer::{Expr, Function, Symbol};
use crate::ir::{BlockId, Op, ValueId};
use crate::scop::names::{Names, counter_name, identifier, stem};
use crate::scop::{LoopId, Scop};

/// All else that the builder of a model has found of its code.
pub(in crate::scop) struct Draft {
    pub unresolved: Unresolved,
    pub blocks: Vec<BlockId>,
    /// The working copy's loop for each of the model's.
    pub loops: Vec<cfg::LoopId>,
    pub outputs: Vec<Output>,
    pub ways_out: Vec<(Edge, Vec<NodeId>)>,
    pub skipped_loads: Vec<SkippedLoad>,
    pub names: Names,
}

/// A [`GuardedLoad`] whose value is not known yet.
pub(in crate::scop) struct SkippedLoad {
    pub instruction: ValueId,
    pub index: usize,
    pub runs: Option<(Vec<LoopId>, Set)>,
}

struct Resolver<'r, 'c> {
    context: &'r mut DetectionContext<'c>,
    scop: &'r Scop,
    unresolved: Unresolved,
    /// The level of each loop's counter, and the first value of its dimension.
    counters: FxHashMap<Var, (usize, Poly)>,
}

impl Draft {
    pub fn resolve(self, context: &mut DetectionContext, scop: &Scop) -> Code {
        let Self { unresolved, blocks, loops, mut outputs, ways_out, mut skipped_loads, mut names } = self;
        let first = |id| context.source_counters.get(id).map(|(_, first)| first.clone()).unwrap_or_default();
        let counters = scop.loops.iter().zip(&loops).map(|(it, id)| (it.counter, (it.level, first(id)))).collect();
        let mut resolver = Resolver { context, scop, unresolved, counters };
        for (body, node, edge) in std::mem::take(&mut resolver.unresolved.closed) {
            match resolver.closed(resolver.unresolved.bodies[body].nodes[node].value, edge) {
                Some(closed) => resolver.unresolved.bodies[body].nodes[node].operation = closed,
                None => resolver.unresolved.bodies[body].give_up_on(node, resolver.context),
            }
        }
        let (bodies, last) = (resolver.unresolved.bodies.split_off(scop.statements.len()), ways_out.len());
        let ways_out = (1..).zip(ways_out).zip(bodies).map(|((count, (edge, values)), mut body)| {
            let when = if count == last { Some(Expr::TRUE) } else { resolver.taken(edge) };
            if when.is_none() {
                body.flaw.get_or_insert_with(|| "data decides which values it leaves for later code".into());
            }
            WayOut { when: when.unwrap_or(Expr::TRUE), body, values }
        });
        let ways_out = ways_out.collect();
        let counters = scop.loops.iter().zip(&loops).map(|(it, &id)| resolver.source_counters(id, &it.name)).collect();
        let Resolver { context, unresolved: Unresolved { bodies, mut inputs, .. }, .. } = resolver;
        let (mut flaw, mut guarded_loads) = (unsupported(context, scop), Vec::new());
        // What is read just before the SCoP may be read on entry.
        skipped_loads.retain(|it| context.scope.same_load_before(it.instruction).is_none());
        let made = context
            .invariant_loads
            .clone()
            .into_iter()
            .filter(|&id| skipped_loads.iter().all(|it| it.instruction != id));
        let mut loaded: Vec<_> = made.filter_map(|id| context.loaded_expression(id)).collect();
        let is_unnamed = |var| matches!(scop.solver.kind(var), VarKind::Unknown(_));
        let is_named = |set: &Set| {
            !set.disjuncts().iter().flat_map(Conjunction::vars).any(|var| scop.solver.involves(var, &is_unnamed))
        };
        for SkippedLoad { instruction, index, runs } in skipped_loads {
            match context.loaded_expression(instruction) {
                Some(value) if loaded.contains(&value) => {}
                Some(value) => {
                    guarded_loads.push(GuardedLoad { load: index, value, runs: runs.filter(|(_, set)| is_named(set)) })
                }
                None => {
                    flaw = Some(format!(
                        "it is not known when the load at IR line {} is safe",
                        scop.invariant_loads[index].line
                    ))
                }
            }
        }
        loaded.extend(guarded_loads.iter().map(|load| load.value.clone()));
        let premature_load =
            if context.settings.published_only { None } else { premature_load(context, scop, &bodies, &guarded_loads) };
        let on_entry = |input: &Input| if input.name.is_empty() { "" } else { "_on_entry" };
        for input in &mut inputs {
            let parameter = scop.parameters.iter().find(|it| it.value == input.value).map(|it| &it.name);
            let array = || {
                scop.arrays.iter().find(|it| it.base.as_ref() == Some(&input.value) && it.rank > 0).map(|it| &it.name)
            };
            input.name = parameter
                .or_else(array)
                .cloned()
                .unwrap_or_else(|| names.fresh_or(&identifier(&input.name, "v"), on_entry(input)));
        }
        let mut output_names = Names::default();
        outputs.iter_mut().for_each(|output| output.name = output_names.fresh(&identifier(&output.name, "v")));
        let (facts, region, function) = (context.scope.facts, context.scope.region, context.scope.function);
        let line = |&id: &cfg::LoopId| {
            facts.loop_location(id).map_or(function[facts.flow.loops.header(id)].line, |it| it.line)
        };
        let arguments = function.values.iter().take_while(|value| matches!(value.op, Op::Argument(_)));
        Code {
            module: facts.flow.module.identity(),
            function: function.global,
            arguments: arguments.map(|argument| format!("%{}", facts.flow.module.spelling(argument.name))).collect(),
            reshaped_loops: facts.normalized.reshaped_loops().collect(),
            start: region.start,
            exit: region.exit,
            loop_lines: loops.iter().map(line).collect(),
            blocks,
            inputs,
            bodies,
            counters,
            outputs,
            ways_out,
            loaded,
            guarded_loads,
            premature_load,
            flaw,
        }
    }
}

/// What a model may have that no check on entry and no body covers.
fn unsupported(context: &DetectionContext, scop: &Scop) -> Option<String> {
    if context.assumes_checks_pass {
        Some("its model leaves out checks of data that are assumed to pass".into())
    } else if let Some(array) = scop.arrays.iter().find(|array| array.rows.is_some()) {
        Some(format!("it cannot be checked that the rows of {} do not overlap", array.name))
    } else if let Some(statement) = scop.statements.iter().find(|statement| statement.is_conditional) {
        Some(format!("data decides whether {} runs", statement.name))
    } else {
        let access = scop.accesses.iter().find(|access| access.is_assumed_within_rows)?;
        Some(format!(
            "it cannot be checked that a subscript of {} from data stays within its row",
            scop[access.array].name
        ))
    }
}

impl Resolver<'_, '_> {
    fn closed(&mut self, id: ValueId, edge: Edge) -> Option<Operation> {
        let (base, pieces) = self.context.closed_form(id, edge)?;
        let cases = pieces.iter().map(|(when, value)| Some((self.condition(when)?, self.shifted(value)?)));
        let value = Expr::cases(cases.collect::<Option<Vec<_>>>()?.into_iter()).unwrap_or(Expr::Number(0));
        Some(Operation::Closed { base: base.map(|base| self.input(base, false)), value })
    }

    fn taken(&mut self, edge: Edge) -> Option<Expr> {
        let cases = self.context.way_out(edge)?;
        Some(Expr::any(cases.disjuncts().iter().map(|case| self.condition(case)).collect::<Option<Vec<_>>>()?))
    }

    fn source_counters(&mut self, id: cfg::LoopId, dimension: &str) -> Vec<(String, Expr)> {
        let (facts, function) = (self.context.scope.facts, self.context.scope.function);
        let (header, mut found) = (facts.flow.loops.header(id), Vec::new());
        for phi in function.phis(header).filter(|&phi| function[phi].ty.int_bits().is_some()) {
            let is_dimension = self.context.source_counters.get(&id).is_some_and(|(own, _)| *own == phi);
            let name = if is_dimension { Some(dimension.to_owned()) } else { counter_name(facts, phi) };
            if let Some(name) = name
                && self.context.is_recomputable(phi)
                && found.iter().all(|(known, _)| *known != name)
                && let Some(Operation::Closed { value, .. }) = self.closed(phi, (header, header))
            {
                found.push((name, value));
            }
        }
        found
    }

    fn condition(&mut self, set: &Conjunction) -> Option<Expr> {
        let mut conditions = Vec::new();
        for constraint in set {
            let poly = self.in_dimensions(self.context.evolution.solver.poly(constraint))?;
            conditions.push(at_least_zero(self.terms(&poly)?, poly.constant()));
        }
        Some(Expr::all(conditions))
    }

    fn shifted(&mut self, poly: &Poly) -> Option<Expr> {
        let poly = self.in_dimensions(poly.clone())?;
        Some(Expr::sum(self.terms(&poly)?, poly.constant()))
    }

    /// Replaces each count of iterations by its dimension less that one's first value, innermost first.
    fn in_dimensions(&mut self, mut poly: Poly) -> Option<Poly> {
        let (solver, mut below) = (&mut self.context.evolution.solver, usize::MAX);
        loop {
            let shifted = self.counters.iter().filter(|(var, (level, first))| {
                *level < below && !first.is_zero() && solver.mentions(poly.vars(), **var)
            });
            let Some((&var, (level, first))) = shifted.max_by_key(|(_, (level, _))| *level) else { return Some(poly) };
            (poly, below) = (solver.substitute(&poly, var, &(&Poly::var(var) - first))?, *level);
        }
    }

    fn terms(&mut self, poly: &Poly) -> Option<Vec<(i128, Expr)>> {
        let mut terms = Vec::new();
        for (monomial, factor) in poly.terms().iter().filter(|(monomial, _)| monomial.degree() > 0) {
            let factors = monomial.factors().iter().map(|&var| self.variable(var)).collect::<Option<Vec<_>>>()?;
            terms.push((*factor, factors.into_iter().reduce(|a, b| a.with(Function::Multiply, b))?));
        }
        (!poly.is_overflowed()).then_some(terms)
    }

    fn variable(&mut self, var: Var) -> Option<Expr> {
        let solver = &self.context.evolution.solver;
        if let VarKind::Floor(dividend, divisor) = solver.kind(var) {
            let (dividend, divisor) = (solver.poly(dividend), Expr::Number((*divisor).into()));
            return Some(Expr::sum(self.terms(&dividend)?, dividend.constant()).with(Function::Floor, divisor));
        }
        if solver.depth(var) > 0 {
            return Some(Expr::Symbol(Symbol::Dimension(self.counters.get(&var)?.0)));
        }
        // Only the variables that detection had made before the model was built are the same in both solvers.
        let is_same = |index: &usize| {
            self.context
                .evolution
                .parameters
                .get(var)
                .is_some_and(|it| *it.expression == self.scop.parameters[*index].value)
        };
        let listed = self.scop.parameters.iter().position(|parameter| parameter.var == var).filter(is_same);
        Some(Expr::Symbol(listed.map_or_else(|| Symbol::Input(self.input(var, true)), Symbol::Parameter)))
    }

    fn input(&mut self, var: Var, as_integer: bool) -> usize {
        let evolution = &self.context.evolution;
        let name = evolution.parameters.get(var).map(|it| stem(evolution.scope.facts, it.source));
        let value = evolution.parameters.var_expression(&evolution.solver, var);
        let value = if as_integer { value.into_integer() } else { value };
        self.unresolved.input(Input { name: name.unwrap_or_default(), value })
    }
}
