//! A map as plain data, which outlives its context and may pass between threads.

use super::{Constraints, Context, Dim, Map, Result, Shape};

pub(crate) struct Frozen {
    parameters: Vec<String>,
    /// The name and the rank of the input, and of the output.
    tuples: [(Option<String>, usize); 2],
    parts: Vec<Constraints>,
}

impl Map<'_> {
    /// It must have no nested tuple.
    pub(crate) fn frozen(&self) -> Result<Frozen> {
        let name = |at| Ok(self.dim_name(Dim::Param, at)?.unwrap_or_default());
        let parameters = (0..self.dim(Dim::Param)?).map(name).collect::<Result<_>>()?;
        let tuple = |dim| Ok((self.tuple_name(dim)?, self.dim(dim)?));
        let parts = self.clone().into_constraints()?.into_iter().map(|(mut part, floors)| {
            // isl may leave out the constraints that define a floor.
            for ((dividend, divisor), column) in floors.iter().zip(part.width - floors.len()..) {
                part.define_floor(column, dividend.clone(), *divisor);
            }
            part
        });
        Ok(Frozen { parameters, tuples: [tuple(Dim::In)?, tuple(Dim::Out)?], parts: parts.collect() })
    }
}

impl Frozen {
    /// Its convex parts, with a column for each of `parameters`, which must include its own.
    pub(crate) fn parts(&self, parameters: &[&str]) -> Vec<Constraints> {
        let columns: Vec<_> =
            parameters.iter().map(|name| self.parameters.iter().position(|own| own == name)).collect();
        let widened = |row: &Vec<i128>| {
            let coefficients = columns.iter().map(|column| column.map_or(0, |at| row[1 + at]));
            [row[0]].into_iter().chain(coefficients).chain(row[1 + self.parameters.len()..].iter().copied()).collect()
        };
        let part = |part: &Constraints| Constraints {
            width: part.width + parameters.len() - self.parameters.len(),
            equalities: part.equalities.iter().map(widened).collect(),
            inequalities: part.inequalities.iter().map(widened).collect(),
        };
        self.parts.iter().map(part).collect()
    }

    pub(crate) fn thawed<'c>(&self, context: &'c Context) -> Result<Map<'c>> {
        let [(input_name, inputs), (output_name, outputs)] = &self.tuples;
        let shape = Shape {
            parameters: self.parameters.iter().map(String::as_str).collect(),
            input_name: input_name.as_deref(),
            inputs: vec!["i"; *inputs],
            output_name: output_name.as_deref(),
            outputs: *outputs,
        };
        Map::from_constraints(context, &shape, self.parts.iter().cloned())
    }
}
