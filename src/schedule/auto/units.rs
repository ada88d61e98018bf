//! The statements that are scheduled as one, and what the cost model knows of them.

use crate::deps::Polyhedra;
use crate::ir::{FloatOp, Op, Scalar, Type};
use crate::isl::{Result, Val};
use crate::schedule::Nest;
use crate::scop::code::{Code, Operation};
use crate::scop::{Access, ArrayId, LoopId, Scop, StatementId, Variable};

/// What a loop without a plausible bound is taken to count to.
const USUAL_TRIPS: f64 = 1000.0;
const MOST_TRIPS: i128 = 1 << 16;

/// Neighbours in one loop.
pub(super) struct Unit {
    pub statements: Vec<StatementId>,
    pub loops: Vec<LoopId>,
    /// The iterations of each loop.
    pub trips: Vec<f64>,
    pub references: Vec<Reference>,
    pub operations: f64,
    pub divisions: f64,
    pub has_floats: bool,
    /// Whether no call and no loop of its own keeps the compiler from vectorising it.
    pub is_vectorisable: bool,
    /// The number of its nodes, which unrolling multiplies.
    pub size: usize,
}

/// The accesses to one array that differ only by constants.
pub(super) struct Reference {
    pub array: ArrayId,
    pub element_size: f64,
    /// For each subscript, the factor of each loop's counter. `None` stands for a subscript from data.
    pub subscripts: Vec<Option<Vec<i64>>>,
    /// Whether the last subscript steps from one element to the next in memory.
    pub is_dense: bool,
    /// The constants of the subscripts, for each access.
    pub reads: Vec<Vec<i128>>,
    pub writes: Vec<Vec<i128>>,
    /// An expanded scalar, of which few copies are alive at once.
    pub is_temporary: bool,
}

impl Unit {
    pub fn all(polyhedra: &Polyhedra, code: &Code, nest: &Nest) -> Result<Vec<Self>> {
        let (scop, statements) = (polyhedra.scop, nest.statements());
        statements
            .chunk_by(|&a, &b| scop[a].loops == scop[b].loops)
            .map(|run| Self::new(polyhedra, code, run))
            .collect()
    }

    fn new(polyhedra: &Polyhedra, code: &Code, statements: &[StatementId]) -> Result<Self> {
        let (scop, loops) = (polyhedra.scop, polyhedra.scop[statements[0]].loops.clone());
        let mut trips = vec![1.0_f64; loops.len()];
        for &id in statements {
            let instances = polyhedra
                .domain(id)?
                .intersect_params(polyhedra.scop.isl_simple_facts(polyhedra.context)?)?
                .remove_divs()?;
            for (level, trips) in trips.iter_mut().enumerate() {
                let number = |bound: Val| bound.to_i128().ok();
                let ends = number(instances.clone().dim_min(level)?).zip(number(instances.clone().dim_max(level)?));
                let count =
                    ends.and_then(|(least, greatest)| greatest.checked_sub(least)).filter(|&span| span < MOST_TRIPS);
                *trips = trips.max(count.map_or(USUAL_TRIPS, |span| span as f64 + 1.0));
            }
        }
        let (statements, references) = (statements.to_vec(), Vec::new());
        let mut unit = Self {
            statements,
            loops,
            trips,
            references,
            operations: 0.0,
            divisions: 0.0,
            has_floats: false,
            is_vectorisable: true,
            size: 0,
        };
        for id in unit.statements.clone() {
            scop.accesses_of(id).iter().for_each(|access| unit.add_access(scop, access));
            let body = &code.bodies[id.0];
            unit.size += body.nodes.len();
            unit.is_vectorisable &=
                body.blocks.iter().enumerate().all(|(at, block)| block.targets.iter().all(|&to| to > at));
            for node in &body.nodes {
                unit.has_floats |= matches!(node.ty, Type::Scalar(Scalar::Float(_)));
                unit.is_vectorisable &= !matches!(node.ty, Type::Vector { .. } | Type::Aggregate { .. });
                match &node.operation {
                    Operation::Instruction { op: Op::FloatArithmetic(FloatOp::Div), .. } => unit.divisions += 1.0,
                    Operation::Instruction { op: Op::FloatArithmetic(FloatOp::Neg) | Op::Gep(_), .. } => {}
                    Operation::Instruction { on_data: true, .. } => unit.operations += 1.0,
                    Operation::Call { callee, .. } if callee.starts_with("llvm.sqrt") => unit.divisions += 2.0,
                    Operation::Call { callee, accesses, .. } => {
                        let is_cheap =
                            ["fmuladd", "fma.", "fabs", "min", "max", "abs"].iter().any(|name| callee.contains(name));
                        let is_cheap = is_cheap && callee.starts_with("llvm.") && accesses.is_empty();
                        unit.operations += if is_cheap { 1.0 } else { 40.0 };
                        unit.is_vectorisable &= is_cheap;
                    }
                    _ => {}
                }
            }
        }
        Ok(unit)
    }

    fn add_access(&mut self, scop: &Scop, access: &Access) {
        let (array, Some(footprint)) = (&scop[access.array], access.footprints.first()) else { return };
        let factors = |subscript: &crate::affine::Linear| {
            let mut factors = vec![0; self.loops.len()];
            for var in scop.with_dividends(subscript.vars()) {
                match scop.variable(var) {
                    Variable::Counter(id) => {
                        factors[scop[id].level] = Some(subscript.coefficient(var)).filter(|&it| it != 0).unwrap_or(2)
                    }
                    Variable::Element(_) => return None,
                    _ => {}
                }
            }
            Some(factors)
        };
        let subscripts: Vec<_> = footprint.subscripts.iter().map(factors).collect();
        let is_same = |known: &Reference| known.array == access.array && known.subscripts == subscripts;
        let at = self.references.iter().position(is_same).unwrap_or_else(|| {
            let is_dense = array.strides.last().is_none_or(|stride| stride.value == Some(array.element_size as i64));
            let (element_size, is_temporary) = (array.element_size as f64, array.base.is_none());
            self.references.push(Reference {
                array: access.array,
                element_size,
                subscripts,
                is_dense,
                reads: Vec::new(),
                writes: Vec::new(),
                is_temporary,
            });
            self.references.len() - 1
        });
        let list = if access.is_write { &mut self.references[at].writes } else { &mut self.references[at].reads };
        let constants = footprint.subscripts.iter().map(|subscript| subscript.constant).collect();
        if !list.contains(&constants) {
            list.push(constants);
        }
    }

    pub fn instances(&self) -> f64 {
        self.trips.iter().product()
    }
}

impl Reference {
    pub fn varies_with(&self, level: usize) -> bool {
        self.subscripts.iter().any(|factors| factors.as_ref().is_none_or(|factors| factors[level] != 0))
    }

    /// The number of loops that it varies with.
    pub fn varying_loops(&self) -> usize {
        let depth = self.subscripts.iter().flatten().map(Vec::len).max().unwrap_or(0);
        (0..depth).filter(|&level| self.varies_with(level)).count()
    }

    /// Whether consecutive iterations of a loop touch neighbours in memory.
    pub fn is_contiguous_in(&self, level: usize) -> bool {
        let factor = |factors: &Option<Vec<i64>>| factors.as_ref().map(|factors| factors[level].abs());
        // The copies of a temporary are laid out without the dimensions that are not needed.
        self.subscripts.split_last().is_some_and(|(last, outer)| {
            self.is_temporary
                || (self.is_dense && factor(last) == Some(1) && outer.iter().all(|factors| factor(factors) == Some(0)))
        })
    }
}
