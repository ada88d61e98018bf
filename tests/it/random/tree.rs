//! A small typed language of loop nests, which can be printed as LLVM IR or as C.

use std::collections::BTreeSet;

/// The elements of every array.
pub const ARRAY_LENGTH: i128 = 4096;
/// The rows of a [`Storage::RowTable`], and the elements from one to the next.
pub const ROWS: i128 = 48;
pub const ROW_SPACING: i128 = 80;

/// One function. Each local variable starts as zero, so any statement can be dropped.
#[derive(Clone, Debug)]
pub struct Program {
    pub variables: Vec<Variable>,
    pub body: Vec<Statement>,
    /// A `u64` that is returned at the end.
    pub result: Expression,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Bool,
    Signed(u32),
    Unsigned(u32),
    Float(u32),
    Pointer,
}

#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub ty: Type,
    /// What a pointer usually points to.
    pub element: Type,
    pub storage: Storage,
    /// Whether the IR keeps an argument or a local in a stack slot.
    pub in_slot: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Argument,
    /// A `restrict` pointer.
    UniqueArgument,
    /// An argument that points to the addresses of rows of `element`.
    RowTable,
    Local,
    Global,
    /// A field of the struct that the argument `self` points to.
    Member,
    GlobalArray,
    StackArray,
}

#[derive(Clone, Debug)]
pub struct Expression {
    pub op: Op,
    pub ty: Type,
    /// Whether it carries the promise that suits it: `nsw`, `nuw`, `exact`, `disjoint`, `nneg`, `inbounds` or
    /// `reassoc`. A floating-point minimum or maximum that is strict passes a NaN on.
    pub strict: bool,
    pub operands: Vec<Expression>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// A whole number, whatever its type.
    Constant(i128),
    Variable(usize),
    Arithmetic(Arithmetic),
    Compare(Comparison),
    Cast,
    /// Evaluates both alternatives.
    Select,
    /// Evaluates one alternative, as `?:`, `&&` and `||` do.
    Choice,
    /// A pointer, then one index more than there are `rows`, the lengths of the inner dimensions.
    Element {
        element: Type,
        rows: Vec<i128>,
    },
    Load,
    /// Loads the address of a row. Operands: a [`Storage::RowTable`], an `i64`.
    Row,
    /// Evaluates its operand in a function of its own.
    Call,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: Kind,
    pub operands: Vec<Expression>,
    pub blocks: Vec<Vec<Statement>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Assign(usize),
    /// Operands: the address, the value.
    Store,
    /// `memset`, `memcpy` or `memmove`, with its three arguments.
    Bulk(&'static str),
    If,
    /// A block for each case, then the default. An empty case shares the block that follows it.
    Switch(Vec<i128>),
    /// Blocks: the body, then the step, which is where `continue` goes.
    Loop(Test),
    /// Outside a loop, this and `Continue` return.
    Break,
    Continue,
    Return,
    Abort,
    Assume,
    /// Calls a function of which nothing is known.
    Opaque,
    /// Runs its block in a function of its own, which gets copies of the arguments and the locals. One with an array
    /// on its stack is summarised, and not inlined.
    Call {
        has_array: bool,
    },
}

/// Where a loop tests its condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Top,
    Bottom,
    /// At the bottom, and once ahead of the loop.
    Rotated,
}

impl Program {
    /// The variables that it reads or assigns.
    pub fn used(&self) -> BTreeSet<usize> {
        let mut used = mentioned(&self.body);
        used.extend(self.result.variables());
        used
    }
}

impl Type {
    pub const I32: Self = Self::Signed(32);
    pub const I64: Self = Self::Signed(64);
    pub const U8: Self = Self::Unsigned(8);
    pub const U64: Self = Self::Unsigned(64);

    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Signed(bits) | Self::Unsigned(bits) | Self::Float(bits) => bits,
            Self::Pointer => 64,
        }
    }

    pub fn bytes(self) -> i128 {
        (self.bits() / 8).into()
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Signed(_))
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }

    /// The value of this type that has the same low bits as `number`.
    pub fn wrap(self, number: i128) -> i128 {
        let spare = 128 - self.bits();
        if self.is_signed() || self.is_float() { (number << spare) >> spare } else { number & ((1 << self.bits()) - 1) }
    }
}

impl Storage {
    pub fn is_argument(self) -> bool {
        matches!(self, Self::Argument | Self::UniqueArgument | Self::RowTable)
    }

    pub fn is_array(self) -> bool {
        matches!(self, Self::GlobalArray | Self::StackArray)
    }

    /// Whether a callee needs it as an argument.
    pub fn is_in_frame(self) -> bool {
        self.is_argument() || matches!(self, Self::Local | Self::StackArray)
    }
}

impl Expression {
    pub fn new(op: Op, ty: Type, operands: impl Into<Vec<Self>>) -> Self {
        Self { op, ty, strict: false, operands: operands.into() }
    }

    pub fn constant(ty: Type, number: i128) -> Self {
        Self::new(Op::Constant(ty.wrap(number)), ty, [])
    }

    pub fn cast(self, ty: Type) -> Self {
        match (self.ty, ty) {
            (from, to) if from == to => self,
            // Few numbers overflow an `i64`.
            (Type::Float(_), Type::Signed(..64) | Type::Unsigned(_)) => self.cast(Type::I64).cast(ty),
            _ => Self::new(Op::Cast, ty, [self]),
        }
    }

    pub fn compare(self, comparison: Comparison, other: Self) -> Self {
        Self::new(Op::Compare(comparison), Type::Bool, [self, other])
    }

    pub fn variables(&self) -> BTreeSet<usize> {
        match self.op {
            Op::Variable(variable) => [variable].into(),
            _ => self.operands.iter().flat_map(Self::variables).collect(),
        }
    }
}

impl Statement {
    pub fn new(kind: Kind, operands: impl Into<Vec<Expression>>) -> Self {
        Self::nested(kind, operands, [])
    }

    pub fn nested(kind: Kind, operands: impl Into<Vec<Expression>>, blocks: impl Into<Vec<Vec<Self>>>) -> Self {
        Self { kind, operands: operands.into(), blocks: blocks.into() }
    }

    /// The variables that it or a statement within it assigns.
    pub fn assigned(&self) -> BTreeSet<usize> {
        match self.kind {
            Kind::Assign(variable) => [variable].into(),
            _ => self.blocks.iter().flatten().flat_map(Self::assigned).collect(),
        }
    }
}

/// The variables that a block reads or assigns.
pub fn mentioned(block: &[Statement]) -> BTreeSet<usize> {
    let mut variables = BTreeSet::new();
    for statement in block {
        if let Kind::Assign(variable) = statement.kind {
            variables.insert(variable);
        }
        variables.extend(statement.operands.iter().flat_map(Expression::variables));
        variables.extend(statement.blocks.iter().flat_map(|inner| mentioned(inner)));
    }
    variables
}
