//! Writes a typed model's sets and maps in isl's syntax.

use std::mem::take;

use crate::affine::{Conjunction, Linear, Printer, Set, Var};
use crate::scop::{Footprint, Scop, StatementId, Variable};

pub(crate) struct Notation<'s> {
    scop: &'s Scop,
    /// The parameters of the string that is being written, by index.
    current: Vec<usize>,
    /// The room that the last string's body was written in.
    scratch: String,
}

impl<'s> Notation<'s> {
    pub fn new(scop: &'s Scop) -> Self {
        Self { scop, current: Vec::new(), scratch: String::with_capacity(256) }
    }

    fn printer(&mut self) -> Printer<'_, impl FnMut(Var, &mut String)> {
        let (scop, current) = (self.scop, &mut self.current);
        let name = move |var, out: &mut String| {
            if let Variable::Parameter(index) = scop.variable(var)
                && let Err(at) = current.binary_search(&index)
            {
                current.insert(at, index);
            }
            out.push_str(scop.name_of(var));
        };
        Printer { solver: &scop.solver, name }
    }

    /// Puts braces around a set or a map, and the parameters that it uses before them.
    fn finish(&mut self, mut body: String) -> String {
        let mut text = String::with_capacity(body.len() + 16 * self.current.len() + 4);
        for (at, index) in self.current.drain(..).enumerate() {
            text.extend([if at == 0 { "[" } else { ", " }, &self.scop.parameters[index].name]);
        }
        text.extend([if text.is_empty() { "{ " } else { "] -> { " }, body.trim_end(), " }"]);
        body.clear();
        self.scratch = body;
        text
    }

    /// Such as `S0[i, j]`.
    pub fn tuple(&self, id: StatementId) -> String {
        let counters: Vec<_> = self.scop[id].loops.iter().map(|&id| &*self.scop[id].name).collect();
        [&self.scop[id].name, "[", &counters.join(", "), "]"].concat()
    }

    pub fn domain(&mut self, tuple: &str, points: &Set) -> String {
        let mut body = take(&mut self.scratch) + tuple + " : ";
        self.printer().set(&Conjunction::default(), points, &mut body);
        body.truncate(body.trim_end_matches(" : ").len());
        self.finish(body)
    }

    /// A map from `tuple` to elements, or with no tuple, a set of them.
    pub fn relation(&mut self, tuple: Option<&str>, array: &str, rank: usize, footprints: &[Footprint]) -> String {
        let mut body = take(&mut self.scratch);
        let nothing = footprints.is_empty().then(|| Footprint {
            when: Conjunction::default().with(Linear::number(-1)),
            subscripts: vec![Linear::default(); rank],
        });
        for footprint in footprints.iter().chain(&nothing) {
            let separator = if body.is_empty() { "" } else { "; " };
            body.extend([separator, tuple.unwrap_or_default(), tuple.map_or("", |_| " -> "), array, "["]);
            for (dimension, subscript) in footprint.subscripts.iter().enumerate() {
                body.push_str(if dimension == 0 { "" } else { ", " });
                self.printer().form(subscript, &mut body);
            }
            body.push_str(if footprint.when.is_universe() { "]" } else { "] : " });
            self.printer().conjunction(&footprint.when, &mut body);
        }
        self.finish(body)
    }

    /// A statement's original time, with `rank` coordinates.
    pub fn flat_schedule(&mut self, id: StatementId, tuple: &str, rank: usize) -> String {
        self.relation(Some(tuple), "", rank, &[self.scop.flat_schedule(id, rank)])
    }

    pub fn formula(&mut self, form: &Linear) -> String {
        let mut text = String::new();
        self.printer().form(form, &mut text);
        self.current.clear();
        text
    }

    /// The condition that the parameters lie outside a set.
    pub fn exclusion(&mut self, set: &Conjunction) -> String {
        let mut text = String::new();
        self.printer().complement(set, &mut text);
        self.current.clear();
        text
    }

    /// A set over all the parameters.
    pub fn parameter_set(&mut self, facts: &Conjunction, cases: &Set) -> String {
        let mut body = take(&mut self.scratch) + ": ";
        self.printer().set(facts, cases, &mut body);
        self.current = (0..self.scop.parameters.len()).collect();
        self.finish(body)
    }
}
