//! Draws programs from a seed.
//!
//! Each program uses a few of the [`Feature`]s and is otherwise plain, so that most hold a SCoP (Groce et al., "Swarm
//! testing", 2012).

mod expressions;
mod handovers;
mod idioms;
mod loops;
mod nests;
mod reach;
mod statements;

use fastrand::Rng;

use super::tree::{Arithmetic, Expression, Op, Program, Storage, Type, Variable};

pub fn generate(rng: &mut Rng) -> Program {
    let mut generator = Generator::new(rng.fork());
    generator.declare_inputs();
    let mut body = Vec::new();
    for _ in 0..generator.pick(&[1, 1, 1, 2]) {
        if generator.chance(25) {
            generator.statement(&mut body);
        }
        generator.counted_loop(&mut body);
    }
    if generator.uses(Feature::Handovers, 60) {
        generator.handover(&mut body);
    }
    if generator.chance(30) {
        generator.statement(&mut body);
    }
    let result = generator.result();
    Program { variables: generator.variables, body, result }
}

#[derive(Clone, Copy)]
enum Feature {
    MixedTypes,
    Wrapping,
    RarePromises,
    ExtremeConstants,
    Division,
    Masks,
    Extrema,
    Selects,
    Products,
    Steps,
    OddLoops,
    Guards,
    Switches,
    EarlyExits,
    ErrorPaths,
    SecondaryCounters,
    Temporaries,
    LiveOut,
    Scalars,
    Pointers,
    FixedRows,
    ParametricRows,
    Punning,
    InvariantLoads,
    DataDependence,
    BulkAccesses,
    Callees,
    OpaqueCalls,
    Slots,
    ChosenArrays,
    Rings,
    Floats,
    /// Most subscripts are the counters, so that many loops are parallel or nearly so.
    PlainSubscripts,
    Reductions,
    RunningCopies,
    DataTemporaries,
    WorkArrays,
    PointerComparisons,
    CalleesWithLoops,
    RowPointers,
    /// Callees that cannot be inlined.
    Summaries,
    Chunks,
    CollapsedNests,
    FloatIndices,
    /// One SCoP computes the parameters of the next.
    Handovers,
}

/// How an array is usually subscripted.
#[derive(Clone)]
enum Layout {
    Flat,
    /// The lengths of the inner dimensions.
    Fixed(Vec<i128>),
    Parametric(Vec<Expression>),
    /// Every so many elements.
    Strided(Expression),
}

struct Generator {
    rng: Rng,
    /// One bit for each [`Feature`].
    features: u64,
    /// The type of most counters and parameters.
    usual: Type,
    variables: Vec<Variable>,
    parameters: Vec<usize>,
    arrays: Vec<(usize, Layout)>,
    /// Arrays behind row pointers.
    row_tables: Vec<usize>,
    /// Variables that hold data, such as sums.
    scalars: Vec<usize>,
    /// Integers that follow the enclosing loops.
    counters: Vec<usize>,
    /// Variables that hold data, and that only the result may use.
    results: Vec<usize>,
    /// Temporaries, and the counters of loops that have ended.
    leftovers: Vec<usize>,
    /// Pointers that follow a loop.
    cursors: Vec<usize>,
    /// How many loops, and how many branches, enclose the next statement.
    loop_depth: u32,
    branch_depth: u32,
    loops_left: u32,
}

impl Generator {
    fn new(mut rng: Rng) -> Self {
        let percent = rng.u32(10..40);
        let features = (0..64).filter(|_| rng.u32(..100) < percent).map(|bit| 1 << bit).sum();
        let mut generator = Self {
            loops_left: rng.u32(1..=5),
            rng,
            features,
            usual: Type::I32,
            variables: Vec::new(),
            parameters: Vec::new(),
            arrays: Vec::new(),
            row_tables: Vec::new(),
            scalars: Vec::new(),
            results: Vec::new(),
            counters: Vec::new(),
            leftovers: Vec::new(),
            cursors: Vec::new(),
            loop_depth: 0,
            branch_depth: 0,
        };
        if generator.chance(40) {
            // Verdicts are tested by loops that are easy to model, and whose data flow is intricate.
            generator.features &= generator.rng.u64(..);
            for feature in [Feature::Floats, Feature::Reductions, Feature::RunningCopies, Feature::DataTemporaries] {
                generator.features |= u64::from(generator.rng.bool()) << feature as u32;
            }
            generator.features |= 1 << Feature::PlainSubscripts as u32;
        }
        let any = generator.any_type();
        generator.usual = generator.pick(&[Type::I32, Type::I32, Type::I64, Type::I64, Type::U64, any, any]);
        generator
    }

    fn declare_inputs(&mut self) {
        for _ in 0..self.rng.u32(1..=3) {
            let (ty, storage) = (self.index_type(), self.input_storage());
            let parameter = self.declare(ty, ty, storage);
            self.parameters.push(parameter);
        }
        for _ in 0..self.rng.u32(1..=3) {
            let (element, input) = (self.data_type(), self.input_storage());
            let rare = self.pick(&[Storage::GlobalArray, Storage::GlobalArray, Storage::StackArray]);
            let storage = self.pick(&[input, input, input, Storage::UniqueArgument, rare]);
            let array = (self.declare(Type::Pointer, element, storage), self.layout());
            self.arrays.push(array);
        }
        while self.row_tables.len() < 2 && self.uses(Feature::RowPointers, 60) {
            let element = self.data_type();
            let table = self.declare(Type::Pointer, element, Storage::RowTable);
            self.row_tables.push(table);
        }
        while self.scalars.len() < 3 && self.uses(Feature::Scalars, 80) {
            let scalar = self.new_scalar();
            self.scalars.push(scalar);
        }
    }

    fn new_scalar(&mut self) -> usize {
        let (ty, input) = (self.data_type(), self.input_storage());
        let storage = self.pick(&[Storage::Local, Storage::Local, input]);
        self.declare(ty, ty, storage)
    }

    fn input_storage(&mut self) -> Storage {
        if self.uses(Feature::InvariantLoads, 50) {
            self.pick(&[Storage::Global, Storage::Member])
        } else {
            Storage::Argument
        }
    }

    fn layout(&mut self) -> Layout {
        let rank = self.pick(&[1, 1, 1, 2]);
        if self.uses(Feature::ParametricRows, 15) {
            Layout::Strided(self.row_length())
        } else if self.uses(Feature::ParametricRows, 80) {
            Layout::Parametric((0..rank).map(|_| self.row_length()).collect())
        } else if self.uses(Feature::FixedRows, 80) {
            Layout::Fixed((0..rank).map(|_| self.pick(&[2, 3, 7, 8, 10, 12, 16, 20])).collect())
        } else {
            Layout::Flat
        }
    }

    fn row_length(&mut self) -> Expression {
        match self.rng.u32(..8) {
            0 => Expression::constant(self.usual, self.rng.i128(2..20)),
            1 => self.invariant(self.usual),
            2..5 => self.parameter(self.usual),
            _ => self.new_size(),
        }
    }

    fn new_size(&mut self) -> Expression {
        let size = self.declare(self.usual, self.usual, Storage::Argument);
        self.read(size)
    }

    fn result(&mut self) -> Expression {
        let mut result = Expression::constant(Type::U64, 0);
        for variable in [&self.scalars[..], &self.leftovers, &self.results].concat() {
            if self.chance(50) {
                let operands = [result, self.read(variable).cast(Type::U64)];
                result = Expression::new(Op::Arithmetic(Arithmetic::Add), Type::U64, operands);
            }
        }
        result
    }

    fn declare(&mut self, ty: Type, element: Type, storage: Storage) -> usize {
        let in_slot = self.uses(Feature::Slots, 85) && storage.is_in_frame() && !storage.is_array();
        self.variables.push(Variable { ty, element, storage, in_slot });
        self.variables.len() - 1
    }

    fn read(&self, variable: usize) -> Expression {
        Expression::new(Op::Variable(variable), self.variables[variable].ty, [])
    }

    fn index_type(&mut self) -> Type {
        if self.uses(Feature::MixedTypes, 50) { self.any_type() } else { self.usual }
    }

    fn data_type(&mut self) -> Type {
        if self.uses(Feature::Floats, 70) { Type::Float(self.pick(&[32, 64])) } else { self.any_type() }
    }

    fn any_type(&mut self) -> Type {
        let bits = self.pick(&[8, 16, 32, 32, 64]);
        self.pick(&[Type::Signed(bits), Type::Unsigned(bits)])
    }

    /// True so often if this program has the feature, and else never.
    fn uses(&mut self, feature: Feature, percent: u32) -> bool {
        self.features & (1 << feature as u32) != 0 && self.chance(percent)
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }
}
