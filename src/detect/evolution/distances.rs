//! The pairs of bases that a region subtracts or compares.

use super::Role;
use crate::affine::{Set, Solver, Var};

#[derive(Clone, Default)]
pub(in crate::detect) struct Distances {
    /// Each parameter that is a distance, with its kind and its two bases.
    all: Vec<(Var, Role, [Var; 2])>,
    /// The distances that bound a loop.
    pub lengths: Vec<Var>,
    /// Pairs of bases that a loop compares, and that so lie in one array, with the kind of distance that it uses.
    pub related_bases: Vec<(Var, Var, Role)>,
}

impl Distances {
    pub(super) fn add(&mut self, distance: Var, role: Role, bases: [Var; 2]) {
        if !self.all.contains(&(distance, role, bases)) {
            self.all.push((distance, role, bases));
        }
    }

    /// The bases between which a parameter is the distance.
    pub fn ends(&self, distance: Var) -> Option<[Var; 2]> {
        self.all.iter().find(|entry| entry.0 == distance).map(|entry| entry.2)
    }

    /// Two bases whose distance bounds a loop are the ends of one array.
    pub fn relate_ends(&mut self, solver: &Solver, counter: Var, iterations: &Set) {
        let bounds = || iterations.disjuncts().iter().flatten().filter(|bound| bound.coefficient(counter) < 0);
        for &(distance, role, [a, b]) in &self.all {
            if bounds().any(|bound| solver.mentions(bound.vars(), distance)) {
                self.lengths.push(distance);
                self.related_bases.push((a, b, role));
            }
        }
    }
}
