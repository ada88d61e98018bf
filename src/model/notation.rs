//! Writes a region's sets and maps in isl's syntax, and keeps track of the parameters that they use.

use rustc_hash::FxHashMap;

use super::Parameter;
use super::names::{Names, identifier, stem};
use crate::affine::{Conjunction, Interval, Linear, Poly, Printer, Set, Space, Var, VarKind};
use crate::cfg::LoopId;
use crate::detect::{DetectionContext, Footprint, Role};

/// What compilers call a counter of their own making.
const GENERATED_COUNTERS: [&str; 4] = ["indvars", "indvar", "iter", "lsr"];

pub(super) struct Notation<'c> {
    /// A copy of the context's, since shifting counters makes new floors.
    pub space: Space,
    pub vocabulary: Vocabulary<'c>,
}

pub(super) struct Vocabulary<'c> {
    context: &'c DetectionContext<'c>,
    pub names: Names,
    of_var: FxHashMap<Var, String>,
    /// The parameters that have been written, in that order.
    used: Vec<Var>,
    /// Those of the string that is being written.
    current: Vec<Var>,
}

impl Vocabulary<'_> {
    fn write(&mut self, space: &Space, var: Var, out: &mut String) {
        if space.depth(var) == 0 && !self.current.contains(&var) {
            self.current.push(var);
        }
        if !self.of_var.contains_key(&var) {
            let name = self.names.fresh(&self.wanted_name(space, var));
            self.of_var.insert(var, name);
            self.used.extend((space.depth(var) == 0).then_some(var));
        }
        out.push_str(&self.of_var[&var]);
    }

    fn wanted_name(&self, space: &Space, var: Var) -> String {
        let evolution = &self.context.evolution;
        match (space.kind(var), evolution.parameters.get(space, var)) {
            (_, Some(parameter)) => {
                let name = identifier(&stem(evolution.facts, parameter.source), "p");
                match parameter.role {
                    Role::Integer => name,
                    Role::Address => format!("{name}_address"),
                    Role::Distance | Role::ExactDistance => format!("{name}_distance"),
                }
            }
            (VarKind::Product(monomial), _) => {
                let factors: Vec<_> =
                    monomial.factors().iter().map(|&factor| self.wanted_name(space, factor)).collect();
                identifier(&factors.join("_x_"), "p")
            }
            (VarKind::Subscript(dimension), _) => format!("o{dimension}"),
            (VarKind::Margin(_), _) => "margin".into(),
            _ => "steps".into(),
        }
    }
}

impl<'c> Notation<'c> {
    pub fn new(context: &'c DetectionContext<'c>) -> Self {
        let (names, of_var, used, current) = Default::default();
        Self {
            space: context.evolution.space.with_fresh_budget(),
            vocabulary: Vocabulary { context, names, of_var, used, current },
        }
    }

    pub fn counter(&self, id: LoopId) -> Var {
        self.space.find(&VarKind::Counter(id.0)).expect("an affine loop that runs has a counter")
    }

    /// Names the counters of a nest. Loops that do not enclose each other may share a name.
    pub fn name_counters(&mut self, loops: &[LoopId]) {
        let context = self.vocabulary.context;
        let counters: Vec<_> = loops.iter().map(|&id| self.counter(id)).collect();
        for (depth, (id, counter)) in loops.iter().zip(&counters).enumerate() {
            let Vocabulary { of_var, names, .. } = &mut self.vocabulary;
            if of_var.contains_key(counter) {
                continue;
            }
            let source = context.source_counters.get(id).map(|(phi, _)| stem(context.evolution.facts, *phi));
            let source =
                source.filter(|name| name.starts_with(char::is_alphabetic) && !GENERATED_COUNTERS.contains(&&**name));
            let mut name = source.map_or_else(|| format!("i{depth}"), |name| identifier(&name, "i"));
            while counters[..depth].iter().any(|outer| of_var[outer] == name) {
                name.push('_');
            }
            names.reserve(&name);
            of_var.insert(*counter, name);
        }
    }

    fn printer(&mut self) -> Printer<'_, impl FnMut(Var, &mut String)> {
        let Self { space, vocabulary } = self;
        let space = &*space;
        Printer { space, name: move |var, out: &mut String| vocabulary.write(space, var, out) }
    }

    /// Puts braces around a set or a map, and the parameters that it uses before them.
    fn finish(&mut self, body: &str) -> String {
        let Vocabulary { of_var, current, .. } = &mut self.vocabulary;
        current.sort_unstable();
        let names: Vec<_> = current.drain(..).map(|var| &*of_var[&var]).collect();
        if names.is_empty() { format!("{{ {body} }}") } else { format!("[{}] -> {{ {body} }}", names.join(", ")) }
    }

    pub fn tuple(&self, name: &str, loops: &[LoopId]) -> String {
        format!("{name}[{}]", self.counter_names(loops).join(", "))
    }

    pub fn counter_names(&self, loops: &[LoopId]) -> Vec<&str> {
        loops.iter().map(|&id| &*self.vocabulary.of_var[&self.counter(id)]).collect()
    }

    /// Each counter that the source starts somewhere other than 0, innermost first, with what replaces it.
    fn shifts(&self, loops: &[LoopId]) -> Vec<(Var, Poly)> {
        let shift = |&id: &LoopId| {
            let (_, first) = self.vocabulary.context.source_counters.get(&id).filter(|(_, first)| !first.is_zero())?;
            Some((self.counter(id), &Poly::var(self.counter(id)) - first))
        };
        loops.iter().rev().filter_map(shift).collect()
    }

    fn shifted_form(&mut self, form: &Linear, shifts: &[(Var, Poly)]) -> Option<Linear> {
        if !shifts.iter().any(|(counter, _)| self.space.mentions(form.vars(), *counter)) {
            return Some(form.clone());
        }
        let poly = shifts
            .iter()
            .try_fold(self.space.poly(form), |poly, (counter, value)| self.space.substitute(&poly, *counter, value))?;
        self.space.linear(&poly)
    }

    fn shifted(&mut self, set: Conjunction, shifts: &[(Var, Poly)]) -> Option<Conjunction> {
        shifts.iter().try_fold(set, |set, (counter, value)| self.space.substitute_in(&set, *counter, value))
    }

    /// The set without what the assumptions rule out or imply. It leaves out that counters are never negative.
    pub fn simplified(&self, domain: &Set) -> Set {
        let pruned = self.space.pruned(domain.clone());
        let merged = if pruned.disjuncts().len() > 1 { self.space.coalesced(pruned) } else { pruned };
        merged.disjuncts().iter().map(|disjunct| self.space.gist(disjunct, &Conjunction::default())).collect()
    }

    /// `None`, here and below, if a coefficient overflows.
    pub fn domain(&mut self, tuple: &str, loops: &[LoopId], points: &Set) -> Option<String> {
        let (shifts, mut body) = (self.shifts(loops), format!("{tuple} : "));
        let started: Conjunction = loops.iter().map(|&id| Linear::at_least(self.counter(id), 0)).collect();
        let points = points
            .disjuncts()
            .iter()
            .map(|disjunct| self.shifted(disjunct.and(&started), &shifts))
            .collect::<Option<_>>()?;
        self.printer().set(&Conjunction::default(), &points, &mut body);
        Some(self.finish(body.trim_end_matches(" : ")))
    }

    /// A map from `tuple` to elements, or with no tuple, a set of them.
    pub fn relation(
        &mut self,
        tuple: Option<&str>,
        loops: &[LoopId],
        array: &str,
        rank: usize,
        footprints: &[Footprint],
    ) -> Option<String> {
        let (shifts, mut body) = (self.shifts(loops), String::new());
        let nothing = [Footprint {
            when: Conjunction::default().with(Linear::number(-1)),
            subscripts: vec![Linear::default(); rank],
        }];
        for footprint in if footprints.is_empty() { &nothing } else { footprints } {
            body.extend([
                if body.is_empty() { "" } else { "; " },
                tuple.unwrap_or_default(),
                tuple.map_or("", |_| " -> "),
                array,
                "[",
            ]);
            for (dimension, subscript) in footprint.subscripts.iter().take(rank).enumerate() {
                let subscript = self.shifted_form(subscript, &shifts)?;
                body.push_str(if dimension == 0 { "" } else { ", " });
                self.printer().form(&subscript, &mut body);
            }
            let when = self.shifted(footprint.when.clone(), &shifts)?;
            body.push_str(if when.is_universe() { "]" } else { "] : " });
            self.printer().conjunction(&when, &mut body);
        }
        Some(self.finish(&body))
    }

    pub fn formula(&mut self, poly: &Poly) -> Option<String> {
        let (form, mut text) = (self.space.linear(poly)?, String::new());
        self.printer().form(&form, &mut text);
        self.vocabulary.current.clear();
        Some(text)
    }

    /// The condition that the parameters lie outside a set.
    pub fn exclusion(&mut self, set: &Conjunction) -> String {
        let mut text = String::new();
        self.printer().complement(set, &mut text);
        self.vocabulary.current.clear();
        text
    }

    /// A set over all the parameters written so far, and any that it adds.
    pub fn parameter_set(&mut self, facts: &Conjunction, cases: &Set) -> String {
        let mut body = String::from(": ");
        self.printer().set(facts, cases, &mut body);
        self.vocabulary.current.clone_from(&self.vocabulary.used);
        self.finish(body.trim_end())
    }

    /// What always holds of the parameters written so far, beyond the limits of their types.
    pub fn known_facts(&self) -> Conjunction {
        let (evolution, used) = (&self.vocabulary.context.evolution, &self.vocabulary.used);
        let is_foreign = |var| !used.contains(&var) && !matches!(self.space.kind(var), VarKind::Floor(..));
        let mut facts = evolution.context.clone();
        facts.retain(|fact| !fact.vars().any(|var| self.space.involves(var, &is_foreign)));
        for (var, parameter) in used.iter().filter_map(|&var| Some((var, evolution.parameters.get(&self.space, var)?)))
        {
            let (bounds, limits) = (self.space.inherent_bounds(var), Interval::signed(parameter.expression.bits()));
            let is_informative =
                |limit: Option<i128>| move |bound: &i128| parameter.role == Role::Integer && Some(*bound) != limit;
            let least = bounds.min.filter(is_informative(limits.min)).map(|min| Linear::at_least(var, min));
            let greatest = bounds.max.filter(is_informative(limits.max)).map(|max| Linear::at_most(var, max));
            least.into_iter().chain(greatest).for_each(|fact| facts.push(fact));
        }
        facts
    }

    pub fn parameters(&self) -> Vec<Parameter> {
        let Vocabulary { context, of_var, used, .. } = &self.vocabulary;
        let mut used = used.clone();
        used.sort_unstable();
        let value = |var| context.evolution.parameters.var_expression(&self.space, var).into_integer();
        used.into_iter().map(|var| Parameter { name: of_var[&var].clone(), value: value(var) }).collect()
    }
}
