//! A model's sets and relations as isl objects, built from matrices.

use super::{AccessId, Footprint, LoopId, Scop, StatementId, Variable};
use crate::affine::{Conjunction, Linear, Set, Var};
use crate::isl::{self, Constraints, Context, Map, Result, Shape};

/// The outputs of a relation.
#[derive(Clone, Copy)]
pub(crate) struct Tuple<'a> {
    pub name: Option<&'a str>,
    pub rank: usize,
}

/// The name and the dimensions of the inputs of a relation.
type Inputs<'a> = (Option<&'a str>, &'a [LoopId]);

impl Scop {
    /// The parameter values that can occur. It has all the parameters, in their order.
    pub fn isl_context<'c>(&self, context: &'c Context) -> Result<isl::Set<'c>> {
        self.isl_parameters(context, &Conjunction::default(), &self.context)
    }

    /// The parameter values for which the model holds. It has all the parameters, in their order.
    pub fn isl_assumptions<'c>(&self, context: &'c Context) -> Result<isl::Set<'c>> {
        let Some(text) = &self.oversized_assumptions else {
            return self.isl_parameters(context, &self.assumptions.0, &self.assumptions.1);
        };
        let mut names = self.parameters.iter().enumerate();
        names.try_fold(isl::Set::parse(context, text)?, |set, (at, it)| set.with_parameter_name(at, &it.name))
    }

    /// The bounds on single parameters that are not about the limits of types. All else would only slow isl down.
    pub fn isl_simple_facts<'c>(&self, context: &'c Context) -> Result<isl::Set<'c>> {
        let mut facts = self.context.hull().and(&self.assumptions.0).and(&self.assumptions.1.hull());
        facts.retain(|fact| matches!(fact.terms(), [(var, _)] if !self.solver.is_floor(*var)) && !fact.is_extreme());
        self.isl_parameters(context, &Conjunction::default(), &facts.into())
    }

    /// The values of all the parameters that satisfy `facts` and lie in `cases`.
    pub fn isl_parameters<'c>(&self, context: &'c Context, facts: &Conjunction, cases: &Set) -> Result<isl::Set<'c>> {
        let parts: Vec<_> = cases.disjuncts().iter().map(|case| facts.and(case)).collect();
        let parts = parts.iter().map(|when| (when, &[][..]));
        let all = (0..self.parameters.len()).collect();
        self.map(context, all, (None, &[]), Tuple { name: None, rank: 0 }, parts)?.domain()?.params()
    }

    /// A statement's instances. Like the objects below, it has only the parameters that it uses.
    pub fn isl_domain<'c>(&self, context: &'c Context, statement: StatementId) -> Result<isl::Set<'c>> {
        self.isl_instances(context, statement, &self[statement].domain)
    }

    /// A set over a statement's dimensions.
    pub fn isl_instances<'c>(
        &self,
        context: &'c Context,
        statement: StatementId,
        points: &Set,
    ) -> Result<isl::Set<'c>> {
        self.points(context, self.inputs(statement), points)
    }

    /// A set over the counters of some loops, each inside the one before.
    pub fn isl_iterations<'c>(&self, context: &'c Context, loops: &[LoopId], points: &Set) -> Result<isl::Set<'c>> {
        self.points(context, (None, loops), points)
    }

    fn inputs(&self, statement: StatementId) -> Inputs<'_> {
        (Some(&self[statement].name), &self[statement].loops)
    }

    fn points<'c>(&self, context: &'c Context, inputs: Inputs, points: &Set) -> Result<isl::Set<'c>> {
        let used = self.parameters_of(points.disjuncts().iter().flat_map(Conjunction::vars));
        let parts = points.disjuncts().iter().map(|when| (when, &[][..]));
        self.map(context, used, inputs, Tuple { name: None, rank: 0 }, parts)?.domain()
    }

    /// An access relation, not cut to its statement's domain.
    pub fn isl_access<'c>(&self, context: &'c Context, id: AccessId) -> Result<Map<'c>> {
        let (access, array) = (&self[id], &self[self[id].array]);
        self.isl_relation(
            context,
            access.statement,
            Tuple { name: Some(&array.name), rank: array.rank },
            &access.footprints,
        )
    }

    /// A statement's flat schedule, with `rank` coordinates unless a user wrote it.
    pub fn isl_flat_schedule<'c>(&self, context: &'c Context, id: StatementId, rank: usize) -> Result<Map<'c>> {
        match &self[id].edited_schedule {
            Some((rank, times)) => self.isl_relation(context, id, Tuple { name: None, rank: *rank }, times),
            None => self.isl_relation(context, id, Tuple { name: None, rank }, &[self.flat_schedule(id, rank)]),
        }
    }

    /// The map from a statement's instances to some footprints.
    pub fn isl_relation<'c>(
        &self,
        context: &'c Context,
        statement: StatementId,
        outputs: Tuple,
        footprints: &[Footprint],
    ) -> Result<Map<'c>> {
        self.relation(context, self.inputs(statement), outputs, footprints)
    }

    /// The elements of some footprints that have no counter.
    pub fn isl_elements<'c>(
        &self,
        context: &'c Context,
        tuple: Tuple,
        footprints: &[Footprint],
    ) -> Result<isl::Set<'c>> {
        self.relation(context, (None, &[]), tuple, footprints)?.range()
    }

    fn relation<'c>(
        &self,
        context: &'c Context,
        inputs: Inputs,
        outputs: Tuple,
        footprints: &[Footprint],
    ) -> Result<Map<'c>> {
        let vars = footprints.iter().flat_map(|it| it.when.vars().chain(it.subscripts.iter().flat_map(Linear::vars)));
        let parts = footprints.iter().map(|it| (&it.when, &it.subscripts[..]));
        self.map(context, self.parameters_of(vars), inputs, outputs, parts)
    }

    /// The parameters among some variables and under their floors, by index and in order.
    pub fn parameters_of(&self, vars: impl Iterator<Item = Var>) -> Vec<usize> {
        let is_parameter = |var| if let Variable::Parameter(index) = self.variable(var) { Some(index) } else { None };
        self.with_dividends(vars).into_iter().filter_map(is_parameter).collect()
    }

    /// The variables that the assumptions mention, with repeats.
    pub fn assumed_vars(&self) -> impl Iterator<Item = Var> {
        let (facts, cases) = &self.assumptions;
        facts.vars().chain(cases.disjuncts().iter().flat_map(Conjunction::vars))
    }

    /// The variables and all that lie under their floors, in order, which puts a floor after its dividend's.
    pub fn with_dividends(&self, vars: impl Iterator<Item = Var>) -> Vec<Var> {
        let (mut stack, mut found): (Vec<_>, _) = (vars.collect(), Vec::new());
        while let Some(var) = stack.pop() {
            if let Err(at) = found.binary_search(&var) {
                found.insert(at, var);
                if let Variable::Floor(dividend, _) = self.variable(var) {
                    stack.extend(dividend.vars());
                }
            }
        }
        found
    }

    fn map<'c, 'p>(
        &self,
        context: &'c Context,
        parameters: Vec<usize>,
        (input_name, loops): Inputs,
        outputs: Tuple,
        parts: impl Iterator<Item = (&'p Conjunction, &'p [Linear])>,
    ) -> Result<Map<'c>> {
        let shape = Shape {
            parameters: parameters.iter().map(|&index| &*self.parameters[index].name).collect(),
            input_name,
            inputs: loops.iter().map(|&id| &*self[id].name).collect(),
            output_name: outputs.name,
            outputs: outputs.rank,
        };
        let (first_input, first_output) = (1 + parameters.len(), 1 + parameters.len() + loops.len());
        let constraints = |(when, subscripts): (&Conjunction, &[Linear])| {
            let mut floors = self.with_dividends(when.vars().chain(subscripts.iter().flat_map(Linear::vars)));
            floors.retain(|&var| self.solver.is_floor(var));
            let width = first_output + outputs.rank + floors.len();
            let column = |var| match self.variable(var) {
                Variable::Parameter(index) => 1 + parameters.partition_point(|&other| other < index),
                Variable::Counter(id) => first_input + self[id].level,
                Variable::Element(dimension) => first_output + dimension,
                Variable::Floor(..) => first_output + outputs.rank + floors.partition_point(|&other| other < var),
            };
            let row = |form: &Linear| {
                let mut row = vec![0; width];
                row[0] = form.constant;
                form.terms().iter().for_each(|&(var, coefficient)| row[column(var)] += i128::from(coefficient));
                row
            };
            let mut equalities: Vec<_> = subscripts.iter().map(row).collect();
            equalities.iter_mut().zip(first_output..).for_each(|(row, output)| row[output] -= 1);
            let inequalities = when.constraints().iter().map(row).collect();
            let mut part = Constraints { width, equalities, inequalities };
            for &floor in &floors {
                let Variable::Floor(dividend, divisor) = self.variable(floor) else { continue };
                part.define_floor(column(floor), row(dividend), divisor.into());
            }
            part
        };
        Map::from_constraints(context, &shape, parts.map(constraints))
    }
}
