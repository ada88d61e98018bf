//! The typed model of a SCoP, which outlives detection. Dependences, exports and new code are all made from it, and
//! [`ScopInfo`](crate::ScopInfo) is its published view.

mod assignments;
mod build;
pub mod code;
mod definitions;
mod dimensions;
mod effects;
mod guards;
mod idioms;
mod lagging;
mod names;
mod naming;
mod objects;
mod reductions;
mod scalars;
mod source;
mod statements;
mod tree;
mod update;

use std::ops::{Index, IndexMut, Range};
use std::sync::Arc;

pub(crate) use self::build::Provenance;
pub(crate) use self::idioms::Idioms;
pub(crate) use self::names::block_name;
pub(crate) use self::objects::Tuple;
pub(crate) use self::source::{Role, Section, SourceLoop, Storage, Variable as SourceVariable};
pub(crate) use self::tree::Tree;
pub(crate) use self::update::Variant;
pub use self::update::{Reduction, ReductionOperator};
use crate::affine::{Conjunction, Linear, Set, Solver, Var, VarKind};
pub(crate) use crate::detect::Footprint;
use crate::expression::Expression;

/// One SCoP.
#[derive(Clone, Debug)]
pub(crate) struct Scop {
    /// The variables of every set below, which [`Self::variable`] explains. It knows no bounds and no facts.
    pub solver: Solver,
    pub parameters: Vec<Parameter>,
    /// The name of the variable that ranges over each dimension of an array.
    pub element_names: Vec<String>,
    /// The parameter values that can occur at all.
    pub context: Set,
    /// The model holds for the parameter values that satisfy the first and lie in the second.
    pub assumptions: (Conjunction, Set),
    /// Assumptions that a user wrote with numbers beyond machine integers, as text over all the parameters in their
    /// order. `assumptions` then allows everything.
    pub oversized_assumptions: Option<String>,
    pub assumed_disjoint: Vec<(ArrayId, ArrayId)>,
    pub invariant_loads: Vec<InvariantLoad>,
    pub arrays: Vec<Array>,
    pub loops: Vec<Loop>,
    pub statements: Vec<Statement>,
    /// Statement by statement, each in execution order.
    pub accesses: Vec<Access>,
    pub idioms: Idioms,
    /// For each loop, the source's, or else why it can have no directive. A model that was read back has none.
    pub source_loops: Vec<Result<SourceLoop, &'static str>>,
    /// Absent once a model has been saved or edited.
    pub code: Option<Arc<code::Code>>,
}

/// What a variable of a [`Scop`] stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Variable<'s> {
    /// By its index in [`Scop::parameters`].
    Parameter(usize),
    Counter(LoopId),
    /// The subscript in this dimension, of an access that touches several elements.
    Element(usize),
    Floor(&'s Linear, i64),
}

#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub name: String,
    pub var: Var,
    pub value: Expression,
    /// `value` in the source's terms, for reading.
    pub text: Option<String>,
}

/// An array, or an SSA value that passes between statements.
#[derive(Clone, Debug)]
pub(crate) struct Array {
    pub name: String,
    /// The number of subscripts. It exceeds that of the strides once the array is expanded.
    pub rank: usize,
    pub element_size: u64,
    pub element_type: String,
    /// `None` for an SSA value. With `rows`, it is only the base from which the first pointer is loaded.
    pub base: Option<Expression>,
    /// For an array behind row pointers, the array of those. Its subscripts come first, and `strides` are for the rest.
    pub rows: Option<ArrayId>,
    pub strides: Vec<Expression>,
    /// Whether code after the SCoP uses this SSA value.
    pub escapes: bool,
    /// The headers of the loops that this SSA value leaves [one step behind](lagging).
    pub lags_in: Vec<String>,
    /// Whether it is memory that no code outside the SCoP reads afterwards.
    pub is_temporary: bool,
}

/// A load that feeds a parameter or a base, and belongs to no statement.
#[derive(Clone, Debug)]
pub(crate) struct InvariantLoad {
    pub line: u32,
    pub array: ArrayId,
    pub footprints: Vec<Footprint>,
    pub always_executed: bool,
}

/// An affine loop.
#[derive(Clone, Debug)]
pub(crate) struct Loop {
    /// As the input spells it.
    pub header: String,
    /// The number of the SCoP's loops around it.
    pub level: usize,
    /// Its dimension, which counts up in steps of 1.
    pub counter: Var,
    pub name: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub name: String,
    /// Outermost first.
    pub loops: Vec<LoopId>,
    /// Its path through the schedule tree: its place, or its loop's, among its siblings at each depth.
    pub order: Vec<u32>,
    pub domain: Set,
    /// Whether data decide which instances of the domain run.
    pub is_conditional: bool,
    /// Indices into [`Scop::accesses`].
    pub accesses: Range<usize>,
    /// The rank and the values of a flat schedule that a user wrote in place of the one that follows from `order`.
    pub edited_schedule: Option<(usize, Vec<Footprint>)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Access {
    pub statement: StatementId,
    pub array: ArrayId,
    pub is_write: bool,
    /// Whether it touches all of its footprints, and not only perhaps some.
    pub is_exact: bool,
    /// Whether its footprints hold only if a subscript that is data stays within its row.
    pub is_assumed_within_rows: bool,
    /// Not cut to the statement's domain.
    pub footprints: Vec<Footprint>,
    pub reduction: Option<Reduction>,
    pub line: u32,
}

macro_rules! ids {
    ($($id:ident in $table:ident: $item:ty;)*) => {$(
        #[doc = concat!("An index into [`Scop::", stringify!($table), "`].")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $id(pub usize);

        impl Index<$id> for Scop {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$table[id.0]
            }
        }

        impl IndexMut<$id> for Scop {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$table[id.0]
            }
        }
    )*};
}

ids! {
    AccessId in accesses: Access;
    ArrayId in arrays: Array;
    LoopId in loops: Loop;
    StatementId in statements: Statement;
}

impl Scop {
    /// A model with nothing in it.
    pub fn empty() -> Self {
        Self {
            solver: Solver::new(u64::MAX),
            parameters: Vec::new(),
            element_names: Vec::new(),
            context: Set::universe(),
            assumptions: (Conjunction::default(), Set::universe()),
            oversized_assumptions: None,
            assumed_disjoint: Vec::new(),
            invariant_loads: Vec::new(),
            arrays: Vec::new(),
            loops: Vec::new(),
            statements: Vec::new(),
            accesses: Vec::new(),
            idioms: Idioms::default(),
            source_loops: Vec::new(),
            code: None,
        }
    }

    pub fn statement_ids(&self) -> impl ExactSizeIterator<Item = StatementId> + use<> {
        (0..self.statements.len()).map(StatementId)
    }

    /// A loop, and the strips that it was cut into if it is a collapsed nest. They have its header.
    pub fn dimensions(&self, id: LoopId) -> &[Loop] {
        let (own, later) = (&self[id], &self.loops[id.0..]);
        &later[..later
            .iter()
            .zip(own.level..)
            .take_while(|(it, level)| it.level == *level && it.header == own.header)
            .count()]
    }

    /// The levels of a loop's [dimensions](Self::dimensions).
    pub fn levels(&self, id: LoopId) -> Range<usize> {
        self[id].level..self[id].level + self.dimensions(id).len()
    }

    pub fn accesses_of(&self, statement: StatementId) -> &[Access] {
        &self.accesses[self[statement].accesses.clone()]
    }

    pub fn variable(&self, var: Var) -> Variable<'_> {
        match self.solver.kind(var) {
            VarKind::Parameter(index) => Variable::Parameter(*index as usize),
            VarKind::Counter(index) => Variable::Counter(LoopId(*index as usize)),
            VarKind::Subscript(dimension) => Variable::Element(*dimension as usize),
            VarKind::Floor(dividend, divisor) => Variable::Floor(dividend, *divisor),
            other => unreachable!("no set of a model has {other:?}"),
        }
    }

    /// The name of any variable but a floor.
    pub fn name_of(&self, var: Var) -> &str {
        match self.variable(var) {
            Variable::Parameter(index) => &self.parameters[index].name,
            Variable::Counter(id) => &self[id].name,
            Variable::Element(dimension) => &self.element_names[dimension],
            Variable::Floor(..) => "",
        }
    }

    /// The number of coordinates of a flat schedule: a place at each depth, and a counter between each two.
    pub fn flat_rank(&self) -> usize {
        2 * self.statements.iter().map(|statement| statement.loops.len()).max().unwrap_or(0) + 1
    }

    /// The original time of a statement's instances, padded with zeros to `rank` coordinates.
    pub fn flat_schedule(&self, id: StatementId, rank: usize) -> Footprint {
        let Statement { loops, order, .. } = &self[id];
        let coordinate = |at: usize| match at % 2 {
            0 => order.get(at / 2).map(|&place| Linear::number(place.into())),
            _ => loops.get(at / 2).map(|&id| Linear::var(self[id].counter)),
        };
        Footprint {
            when: Conjunction::default(),
            subscripts: (0..rank).map(|at| coordinate(at).unwrap_or_default()).collect(),
        }
    }
}

impl Statement {
    /// The number of loops around both.
    pub fn shared_depth(&self, other: &Self) -> usize {
        self.loops.iter().zip(&other.loops).take_while(|(mine, theirs)| mine == theirs).count()
    }
}
