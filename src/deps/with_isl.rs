//! The last tier: single convex problems that elimination could not answer exactly, and relations for isl's users.

use super::piece::Piece;
use super::solver::{Side, Solver};
use crate::affine::{Conjunction, Linear, Poly, Var, VarKind};
use crate::isl::{self, Constraints, Context, Floor, Map, Shape};
use crate::scop::Statement;

/// One operation of isl can take any time, so larger problems are not tried.
const MAX_FLOORS: usize = 12;
const MAX_VARIABLES: usize = 48;
/// Large coefficients soon grow beyond machine integers. Each so many bits of the largest double the weight of an
/// operation.
const BITS_PER_WEIGHT: u32 = 3;
const MAX_WEIGHT: u64 = 32;

impl Solver<'_> {
    /// `columns` has the variables that are not floors.
    fn constraints(&self, set: &Conjunction, columns: &[Var]) -> Constraints {
        let mut floors = self.with_dividends(set.vars());
        floors.retain(|&var| self.space.is_floor(var));
        let row = |form: &Linear| {
            let coefficients = columns.iter().chain(&floors).map(|&var| form.coefficient(var).into());
            [form.constant].into_iter().chain(coefficients).collect()
        };
        let definitions: Vec<_> = floors.iter().filter_map(|&floor| self.definition(floor)).flatten().collect();
        let inequalities = set.constraints().iter().chain(&definitions).map(row).collect();
        Constraints { width: 1 + columns.len() + floors.len(), equalities: Vec::new(), inequalities }
    }

    /// Puts a question to a set, as a map from its other variables, which are returned too, to `outputs`.
    fn ask<T>(
        &mut self,
        set: &Conjunction,
        outputs: &[Var],
        question: impl FnOnce(Map) -> isl::Result<T>,
    ) -> Option<(T, Vec<Var>)> {
        let (floors, mut inputs): (Vec<_>, Vec<_>) =
            self.with_dividends(set.vars()).into_iter().partition(|&var| self.space.is_floor(var));
        if floors.len() > MAX_FLOORS || inputs.len() > MAX_VARIABLES || self.space.is_exhausted() {
            return None;
        }
        inputs.retain(|var| !outputs.contains(var));
        let (names, count) = (vec!["x"; inputs.len()], outputs.len());
        let shape =
            Shape { parameters: Vec::new(), input_name: None, inputs: names, output_name: None, outputs: count };
        let constraints = self.constraints(set, &[&inputs, outputs].concat());
        let largest = constraints.inequalities.iter().flat_map(|row| &row[1..]).fold(1, |most, it| it.abs().max(most));
        let answer = self.with_isl(MAX_WEIGHT.min(1 << (largest.ilog2() / BITS_PER_WEIGHT)), |context| {
            question(Map::from_constraints(context, &shape, [constraints].into_iter())?)
        });
        Some((answer?, inputs))
    }

    pub(super) fn has_point_by_isl(&mut self, set: &Conjunction) -> Option<bool> {
        self.ask(set, &[], |points| points.is_empty()).map(|(is_empty, _)| !is_empty)
    }

    /// As [`Self::nearest`], for a set with no solved variables.
    pub(super) fn nearest_by_isl(&mut self, set: &Conjunction, vars: &[Var], side: Side) -> Option<Vec<Piece>> {
        let (cases, inputs) = self.ask(set, vars, |map| map.optimum(side == Side::Source))?;
        let mut cells = Vec::new();
        for case in cases {
            let mut values = Vec::new();
            for (&var, floors) in vars.iter().zip(&case.outputs) {
                let value = self.columns(&inputs, floors)?.pop()?;
                values.push((var, self.space.linear(&value)?));
            }
            for (constraints, floors) in &case.inputs {
                let (columns, mut when) = (self.columns(&inputs, floors)?, Conjunction::default());
                for (rows, signs) in [(&constraints.equalities, &[1, -1][..]), (&constraints.inequalities, &[1])] {
                    for (row, &sign) in rows.iter().flat_map(|row| signs.iter().map(move |sign| (row, sign))) {
                        when.push(self.space.constraint(&sum(&columns, row).scaled(sign))?);
                    }
                }
                cells.push(Piece { values: values.clone(), when });
            }
        }
        Some(cells)
    }

    /// What each column of isl's rows stands for.
    fn columns(&mut self, inputs: &[Var], floors: &[Floor]) -> Option<Vec<Poly>> {
        let mut columns: Vec<_> = [Poly::number(1)].into_iter().chain(inputs.iter().copied().map(Poly::var)).collect();
        for (dividend, divisor) in floors {
            let dividend = sum(&columns, dividend);
            columns.push(if *divisor == 1 { dividend } else { self.space.floor(&dividend, *divisor)? });
        }
        Some(columns)
    }

    /// Some pairs of instances as a map.
    pub(super) fn map<'c, 'p>(
        &self,
        context: &'c Context,
        [source, sink]: [&Statement; 2],
        pieces: impl Iterator<Item = &'p Piece>,
    ) -> isl::Result<Map<'c>> {
        let sets: Vec<_> = pieces.map(Piece::conjunction).collect();
        let mut columns = self.with_dividends(sets.iter().flat_map(Conjunction::vars));
        columns.retain(|&var| matches!(self.space.kind(var), VarKind::Parameter(_)));
        let shape = Shape {
            parameters: columns.iter().map(|&var| self.scop.name_of(var)).collect(),
            input_name: Some(&source.name),
            inputs: source.loops.iter().map(|&id| &*self.scop[id].name).collect(),
            output_name: Some(&sink.name),
            outputs: sink.loops.len(),
        };
        columns.extend(&self.counters(Side::Source)[..source.loops.len()]);
        columns.extend(&self.counters(Side::Sink)[..sink.loops.len()]);
        Map::from_constraints(context, &shape, sets.iter().map(|set| self.constraints(set, &columns)))
    }
}

fn sum(columns: &[Poly], row: &[i128]) -> Poly {
    columns.iter().zip(row).fold(Poly::number(0), |sum, (column, &factor)| &sum + &column.scaled(factor))
}
