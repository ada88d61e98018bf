//! Names the counters and parameters of a region as its sets come to use them.

use rustc_hash::FxHashMap;

use super::definitions::definition;
use super::names::{Names, counter_name, identifier, member_path, stem};
use super::{Footprint, Loop, Parameter, Scop};
use crate::affine::{Conjunction, Interval, Linear, Printer, Set, Solver, Var, VarKind};
use crate::cfg::LoopId;
use crate::detect::{DetectionContext, Role};
use crate::ir::ValueId;

pub(super) struct Naming<'c> {
    context: &'c DetectionContext<'c>,
    pub names: Names,
    of_var: FxHashMap<Var, String>,
    /// The parameters that have a name, in the order in which they got it.
    used: Vec<Var>,
    /// The paths of the members that share their names with others, such as `a.cols` and `b.cols`.
    paths: FxHashMap<ValueId, String>,
}

impl<'c> Naming<'c> {
    pub fn new(context: &'c DetectionContext<'c>) -> Self {
        Self {
            context,
            names: Names::default(),
            of_var: FxHashMap::default(),
            used: Vec::new(),
            paths: telling_paths(context),
        }
    }

    /// What the source calls the value of a parameter or a base. Empty if it has no name.
    pub fn stem(&self, source: ValueId) -> String {
        self.paths.get(&source).cloned().unwrap_or_else(|| stem(self.context.scope.facts, source))
    }

    /// Whether an array is the variable from which a parameter or a base of the same name is loaded.
    pub fn holds_namesake(&self, array: usize, name: &str) -> bool {
        let context = self.context;
        let is_namesake =
            |&load: &ValueId| context.hoisted(load).is_some_and(|it| it.array == array) && self.stem(load) == name;
        context.scope.function.debug.is_some() && !name.is_empty() && context.invariant_loads.iter().any(is_namesake)
    }

    pub fn name(&self, var: Var) -> &str {
        &self.of_var[&var]
    }

    /// Names the counters of a nest. Loops that do not enclose each other may share a name.
    pub fn name_counters(&mut self, loops: &[LoopId], counters: &[Var]) {
        let context = self.context;
        for (depth, (id, counter)) in loops.iter().zip(counters).enumerate() {
            if self.of_var.contains_key(counter) {
                continue;
            }
            let source = context.source_counters.get(id).and_then(|(phi, _)| counter_name(context.scope.facts, *phi));
            let mut name = source.map_or_else(|| format!("i{depth}"), |name| identifier(&name, "i"));
            while counters[..depth].iter().any(|outer| self.of_var[outer] == name) {
                name.push('_');
            }
            self.names.reserve(&name);
            self.of_var.insert(*counter, name);
        }
    }

    pub fn set(&mut self, solver: &Solver, facts: &Conjunction, cases: &Set) {
        let vars = facts.vars().chain(cases.disjuncts().iter().flat_map(Conjunction::vars));
        if let Some(mut printer) = self.printer(solver, vars) {
            printer.set(facts, cases, &mut String::new());
        }
    }

    pub fn exclusion(&mut self, solver: &Solver, excluded: &Conjunction) {
        if let Some(mut printer) = self.printer(solver, excluded.vars()) {
            printer.complement(excluded, &mut String::new());
        }
    }

    pub fn form(&mut self, solver: &Solver, form: &Linear) {
        if let Some(mut printer) = self.printer(solver, form.vars()) {
            printer.form(form, &mut String::new());
        }
    }

    pub fn footprint(&mut self, solver: &Solver, footprint: &Footprint) {
        footprint.subscripts.iter().for_each(|subscript| self.form(solver, subscript));
        if let Some(mut printer) = self.printer(solver, footprint.when.vars()) {
            printer.conjunction(&footprint.when, &mut String::new());
        }
    }

    /// A printer that names what it meets, if any of `vars` needs that. So of two parameters that want one name, the
    /// one that a reader sees first gets it.
    fn printer<'p>(
        &'p mut self,
        solver: &'p Solver,
        mut vars: impl Iterator<Item = Var>,
    ) -> Option<Printer<'p, impl FnMut(Var, &mut String)>> {
        let is_new = |var| !solver.is_floor(var) && !self.of_var.contains_key(&var);
        let has_new = vars.any(|var| solver.involves(var, &is_new));
        has_new.then_some(Printer { solver, name: move |var, _: &mut String| self.add(solver, var) })
    }

    pub fn add(&mut self, solver: &Solver, var: Var) {
        if !self.of_var.contains_key(&var) {
            let name = self.names.fresh(&self.wanted_name(solver, var));
            self.of_var.insert(var, name);
            self.used.extend((solver.depth(var) == 0).then_some(var));
        }
    }

    fn wanted_name(&self, solver: &Solver, var: Var) -> String {
        let evolution = &self.context.evolution;
        match (solver.kind(var), evolution.parameters.get(var)) {
            (_, Some(parameter)) => {
                let name = identifier(&self.stem(parameter.source), "p");
                match parameter.role {
                    Role::Integer => name,
                    Role::Address => format!("{name}_address"),
                    Role::Distance | Role::ExactDistance => format!("{name}_distance"),
                }
            }
            (VarKind::Product(monomial), _) => {
                let factors: Vec<_> =
                    monomial.factors().iter().map(|&factor| self.wanted_name(solver, factor)).collect();
                identifier(&factors.join("_x_"), "p")
            }
            (VarKind::Subscript(dimension), _) => format!("o{dimension}"),
            (VarKind::Margin(_), _) => "margin".into(),
            _ => "steps".into(),
        }
    }

    /// What always holds of the parameters named so far, beyond the limits of their types.
    pub fn known_facts(&self, solver: &Solver) -> Conjunction {
        let (evolution, used) = (&self.context.evolution, &self.used);
        let is_foreign = |var| !used.contains(&var) && !solver.is_floor(var);
        let mut facts = evolution.premises.context.clone();
        facts.retain(|fact| !fact.vars().any(|var| solver.involves(var, &is_foreign)));
        for (var, parameter) in used.iter().filter_map(|&var| Some((var, evolution.parameters.get(var)?))) {
            let (bounds, limits) = (solver.inherent_bounds(var), Interval::signed(parameter.expression.bits()));
            let is_informative =
                |limit: Option<i128>| move |bound: &i128| parameter.role == Role::Integer && Some(*bound) != limit;
            let least = bounds.min.filter(is_informative(limits.min)).map(|min| Linear::at_least(var, min));
            let greatest = bounds.max.filter(is_informative(limits.max)).map(|max| Linear::at_most(var, max));
            least.into_iter().chain(greatest).for_each(|fact| facts.push(fact));
        }
        facts
    }

    /// Gives the model its parameters, and a solver with the same variables as `solver` and nothing that was learnt.
    /// Returns the names that are taken.
    pub fn finish(mut self, solver: &Solver, scop: &mut Scop) -> Names {
        let counters: FxHashMap<Var, u32> = scop.loops.iter().map(|it: &Loop| it.counter).zip(0..).collect();
        scop.solver.reserve(solver.vars().len());
        for (var, unused) in solver.vars().zip(0..) {
            let kind = match (solver.kind(var), self.of_var.remove(&var)) {
                (kind @ VarKind::Floor(..), _) => kind.clone(),
                (&VarKind::Subscript(dimension), Some(name)) => {
                    scop.element_names.resize(scop.element_names.len().max(dimension as usize + 1), String::new());
                    scop.element_names[dimension as usize] = name;
                    VarKind::Subscript(dimension)
                }
                (_, Some(name)) if solver.depth(var) == 0 => {
                    let value = self.context.evolution.parameters.var_expression(solver, var).into_integer();
                    let text = definition(self.context, solver, var, &name, &value);
                    scop.parameters.push(Parameter { name, var, value, text });
                    VarKind::Parameter(scop.parameters.len() as u32 - 1)
                }
                _ => counters.get(&var).map_or(VarKind::Unknown(unused), |&index| VarKind::Counter(index)),
            };
            scop.solver.var(kind, solver.depth(var), Interval::default());
        }
        self.names
    }
}

fn telling_paths(context: &DetectionContext) -> FxHashMap<ValueId, String> {
    let (facts, evolution) = (context.scope.facts, &context.evolution);
    if context.scope.function.debug.is_none() {
        return FxHashMap::default();
    }
    let mut by_stem = FxHashMap::<_, Vec<_>>::default();
    for parameter in evolution.solver.vars().filter_map(|var| evolution.parameters.get(var)) {
        let source = parameter.source;
        by_stem.entry(stem(facts, source)).or_default().push((source, member_path(facts, source)));
    }
    let ambiguous = by_stem.into_values().filter(|all| all.iter().any(|(_, path)| *path != all[0].1));
    ambiguous.flatten().filter_map(|(source, path)| Some((source, path?))).collect()
}
