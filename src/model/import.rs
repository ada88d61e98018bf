//! Reads a published model, which may have been saved or edited, back into a typed one. isl parses its strings.

use rustc_hash::FxHashMap;

use super::{AccessKind, ScopInfo, Statement};
use crate::affine::{Conjunction, Interval, Linear, Poly, Set, Solver, VarKind};
use crate::isl::{self, Constraints, Context, Dim, Error, Floor, Map, Result};
use crate::scop::{self, ArrayId, Footprint, LoopId, Scop, StatementId};

impl ScopInfo {
    pub(super) fn import(&self) -> Result<Scop> {
        let context = Context::new(isl::DEFAULT_QUOTA);
        let mut importer = Importer::new(self, &context);
        // An array of pointers comes before its rows.
        for (index, rows) in self.arrays.iter().enumerate().filter_map(|(at, it)| Some((at, it.rows.as_ref()?))) {
            let pointers = importer.array(&rows.pointers)?;
            let Some(base) = importer.scop[pointers].base.clone().filter(|_| pointers.0 < index) else {
                return invalid(format!("{} must be in memory, and come before its rows", rows.pointers));
            };
            let array = &mut importer.scop.arrays[index];
            (array.base, array.rows) = (Some(base), Some(pointers));
        }
        importer.scop.context = importer.parameter_set(&self.context)?;
        match importer.parameter_set(&self.assumptions) {
            Ok(cases) => importer.scop.assumptions.1 = cases,
            Err(error) => {
                let all = importer.scop.isl_assumptions(&context)?;
                let assumed = all.intersect(isl::Set::parse(&context, &self.assumptions)?)?;
                if assumed.dim(Dim::Param)? != self.parameters.len() {
                    return Err(error);
                }
                importer.scop.oversized_assumptions = Some(assumed.to_text()?);
            }
        }
        for (first, second) in &self.assumed_disjoint {
            importer.scop.assumed_disjoint.push((importer.array(first)?, importer.array(second)?));
        }
        self.statements.iter().try_for_each(|statement| importer.add_statement(statement))?;
        for load in &self.invariant_loads {
            let array = importer.array(&load.array)?;
            let (_, footprints) = importer.footprints(isl::Set::parse(&context, &load.elements)?.into_range()?, &[])?;
            let (line, always_executed) = (load.line, load.always_executed);
            importer.scop.invariant_loads.push(scop::InvariantLoad { line, array, footprints, always_executed });
        }
        self.statements
            .iter()
            .zip(importer.scop.statement_ids())
            .try_for_each(|(it, id)| importer.add_schedule(it, id))?;
        Ok(importer.scop)
    }
}

struct Importer<'a> {
    context: &'a Context,
    scop: Scop,
    arrays: FxHashMap<&'a str, ArrayId>,
    /// Whether an access has fixed each array's rank.
    is_ranked: Vec<bool>,
    /// A loop goes by its path through the schedule tree.
    loops: FxHashMap<&'a [u32], LoopId>,
}

fn invalid<T>(message: String) -> Result<T> {
    Err(Error::Invalid(message))
}

impl<'a> Importer<'a> {
    fn new(info: &'a ScopInfo, context: &'a Context) -> Self {
        let mut scop = Scop::empty();
        for (parameter, index) in info.parameters.iter().zip(0..) {
            let var = scop.solver.var(VarKind::Parameter(index), 0, Interval::default());
            scop.parameters.push(scop::Parameter {
                name: parameter.name.clone(),
                var,
                value: parameter.value.clone(),
                text: parameter.text.clone(),
            });
        }
        scop.arrays.extend(info.arrays.iter().map(|array| scop::Array {
            name: array.name.clone(),
            rank: array.rank(),
            element_size: array.element_size,
            element_type: array.element_type.clone(),
            base: array.base.clone(),
            rows: None,
            strides: array.rows.as_ref().map_or(&array.strides, |rows| &rows.strides).clone(),
            escapes: array.escapes,
            lags_in: array.lags_in.clone(),
            is_temporary: array.temporary,
        }));
        let arrays = info.arrays.iter().enumerate().map(|(index, array)| (&*array.name, ArrayId(index))).collect();
        Self { context, scop, arrays, is_ranked: vec![false; info.arrays.len()], loops: FxHashMap::default() }
    }

    fn array(&self, name: &str) -> Result<ArrayId> {
        self.arrays.get(name).map_or_else(|| invalid(format!("{name} is not among the arrays")), |&id| Ok(id))
    }

    fn parameter_set(&mut self, text: &str) -> Result<Set> {
        self.points(isl::Set::parse(self.context, text)?.params()?.into_range()?, &[])
    }

    fn points(&mut self, map: Map, loops: &[LoopId]) -> Result<Set> {
        Ok(self.footprints(map, loops)?.1.into_iter().map(|footprint| footprint.when).collect())
    }

    fn add_statement(&mut self, statement: &'a Statement) -> Result<()> {
        let Statement { name, order, .. } = statement;
        if order.len() != statement.loops.len() + 1 {
            return invalid(format!("`order` of {name} must be one longer than `loops`"));
        }
        self.context.renew_quota();
        let domain = isl::Set::parse(self.context, &statement.domain)?;
        if domain.dim(Dim::SET)? != statement.loops.len() {
            return invalid(format!("the domain of {name} must have one dimension for each of `loops`"));
        }
        let mut loops = Vec::new();
        for (level, header) in statement.loops.iter().enumerate() {
            let name = domain.dim_name(Dim::SET, level)?.unwrap_or_else(|| format!("i{level}"));
            loops.push(*self.loops.entry(&order[..=level]).or_insert_with(|| {
                let (index, depth) = (self.scop.loops.len(), level as u32 + 1);
                let counter = self.scop.solver.var(VarKind::Counter(index as u32), depth, Interval::default());
                self.scop.loops.push(scop::Loop { header: header.clone(), level, counter, name });
                LoopId(index)
            }));
        }
        let domain = self.points(domain.into_range()?.reverse()?, &loops)?;
        let first = self.scop.accesses.len();
        for access in &statement.accesses {
            self.context.renew_quota();
            let array = self.array(&access.array)?;
            let (rank, footprints) = self.footprints(Map::parse(self.context, &access.relation)?, &loops)?;
            if std::mem::replace(&mut self.is_ranked[array.0], true) && self.scop[array].rank != rank {
                return invalid(format!("the accesses to {} differ in their number of subscripts", access.array));
            }
            self.scop[array].rank = rank;
            self.scop.accesses.push(scop::Access {
                statement: StatementId(self.scop.statements.len()),
                array,
                is_write: access.kind == AccessKind::Write,
                is_exact: access.exact,
                is_assumed_within_rows: access.assumed_within_rows,
                footprints,
                reduction: access.reduction,
                line: access.line,
            });
        }
        let (name, order, accesses) = (name.clone(), order.clone(), first..self.scop.accesses.len());
        self.scop.statements.push(scop::Statement {
            name,
            loops,
            order,
            domain,
            accesses,
            is_conditional: statement.conditional,
            edited_schedule: None,
        });
        Ok(())
    }

    fn add_schedule(&mut self, statement: &Statement, id: StatementId) -> Result<()> {
        self.context.renew_quota();
        let loops = self.scop[id].loops.clone();
        let (rank, times) = self.footprints(Map::parse(self.context, &statement.schedule)?, &loops)?;
        if rank != self.scop.flat_rank() || times != [self.scop.flat_schedule(id, rank)] {
            self.scop[id].edited_schedule = Some((rank, times));
        }
        Ok(())
    }

    /// The rank and the parts of a map from the counters of `loops`.
    fn footprints(&mut self, map: Map, loops: &[LoopId]) -> Result<(usize, Vec<Footprint>)> {
        if map.dim(Dim::In)? != loops.len() {
            return invalid(format!("`{}` must have one input for each of its statement's loops", map.to_text()?));
        }
        let mut columns = vec![Poly::number(1)];
        for position in 0..map.dim(Dim::Param)? {
            let name = map.dim_name(Dim::Param, position)?.unwrap_or_default();
            let Some(parameter) = self.scop.parameters.iter().find(|parameter| parameter.name == name) else {
                return invalid(format!("{name} is not among the parameters"));
            };
            columns.push(Poly::var(parameter.var));
        }
        columns.extend(loops.iter().map(|&id| Poly::var(self.scop[id].counter)));
        let (first_output, rank) = (columns.len(), map.dim(Dim::Out)?);
        for dimension in 0..rank {
            let element =
                self.scop.solver.var(VarKind::Subscript(dimension as u32), Solver::INNERMOST, Interval::default());
            columns.push(Poly::var(element));
            if self.scop.element_names.len() == dimension {
                let mut name = format!("o{dimension}");
                while self.scop.parameters.iter().any(|parameter| parameter.name == name) {
                    name.push('_');
                }
                self.scop.element_names.push(name);
            }
        }
        let mut footprints = Vec::new();
        for (constraints, floors) in map.into_constraints()? {
            let footprint = footprint(&mut self.scop.solver, columns.clone(), first_output, &constraints, &floors);
            footprints.push(footprint.map_or_else(|| invalid("a number is too large".into()), Ok)?);
        }
        Ok((rank, footprints))
    }
}

/// `columns` has what each column up to the floors stands for. `None` if a number overflows.
fn footprint(
    solver: &mut Solver,
    mut columns: Vec<Poly>,
    first_output: usize,
    constraints: &Constraints,
    floors: &[Floor],
) -> Option<Footprint> {
    let sum = |columns: &[Poly], row: &[i128]| {
        columns.iter().zip(row).fold(Poly::number(0), |sum, (column, &factor)| &sum + &column.scaled(factor))
    };
    let outputs = first_output..columns.len();
    let mut varies: Vec<_> = (0..columns.len()).map(|column| outputs.contains(&column)).collect();
    for (dividend, divisor) in floors {
        varies.push(dividend.iter().zip(&varies).any(|(&factor, &varies)| varies && factor != 0));
        columns.push(solver.floor(&sum(&columns, dividend), *divisor)?);
    }
    // An output that an equality defines becomes a subscript, unless a floor needs it as a variable.
    for output in outputs.clone().filter(|&output| floors.iter().all(|(dividend, _)| dividend[output] == 0)) {
        let defines = |row: &&Vec<i128>| {
            row[output].abs() == 1 && (0..row.len()).all(|other| other == output || row[other] == 0 || !varies[other])
        };
        if let Some(row) = constraints.equalities.iter().find(defines) {
            columns[output] = &columns[output] - &sum(&columns, row).scaled(row[output]);
        }
    }
    let mut when = Conjunction::default();
    for (rows, signs) in [(&constraints.equalities, &[1, -1][..]), (&constraints.inequalities, &[1])] {
        for (row, &sign) in rows.iter().flat_map(|row| signs.iter().map(move |sign| (row, sign))) {
            when.push(solver.constraint(&sum(&columns, row).scaled(sign))?);
        }
    }
    let subscripts =
        columns[outputs].iter().map(|subscript| solver.linear(subscript)).collect::<Option<Vec<Linear>>>()?;
    Some(Footprint { when, subscripts })
}
