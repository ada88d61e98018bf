//! Arguments, constants and instructions, which share one table in each function.

use smallvec::SmallVec;

use super::{BlockId, GlobalId, Name, Type};

/// An index into [`Function::values`](super::Function::values).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ValueId(pub u32);

impl ValueId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An argument, a constant or an instruction. A constant expression is an operation with no block.
#[derive(Clone, Debug)]
pub(crate) struct Value {
    pub op: Op,
    pub ty: Type,
    pub operands: SmallVec<[ValueId; 4]>,
    /// `None` for arguments and constants.
    pub block: Option<BlockId>,
    pub flags: Flags,
    pub name: Name,
    /// The line of the IR text on which it starts, from 1.
    pub line: u32,
    /// The number of its `!dbg` node.
    pub debug: Option<u32>,
}

/// What a value computes. Operands are in the order of the IR text unless a variant says otherwise.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Op {
    Argument(Attributes),
    /// An integer, sign-extended from its width, so `true` is -1. A null pointer is 0.
    Int(i64),
    /// An integer that needs more than 64 bits, and at most 128.
    WideInt(Box<i128>),
    /// The bits of the nearest `f64`.
    Float(u64),
    /// `zeroinitializer` of a vector or an aggregate.
    Zero,
    /// `undef` or `poison`.
    Undefined,
    Global(GlobalId),
    /// A constant vector, with one operand for each lane. `splat` is spelled out.
    ConstantVector,
    /// A constant struct or array, with the byte offset of each operand.
    ConstantAggregate(Box<[u64]>),
    /// Any other constant, inline assembly or metadata.
    OpaqueConstant,

    Binary(BinaryOp),
    FloatArithmetic(FloatOp),
    Cast(CastOp),
    ICmp(Predicate),
    /// The outcomes that make it true: 1 equal, 2 greater, 4 less, 8 unordered.
    FCmp(u8),
    Select,
    Freeze,
    /// The predecessor that each operand comes from.
    Phi(Box<[BlockId]>),
    Gep(Box<Gep>),
    /// The member at this byte offset of the operand.
    ExtractValue(u64),
    InsertValue(u64),
    ExtractElement,
    InsertElement,
    ShuffleVector,

    /// The bytes of one element. The only operand, if any, counts the elements.
    Alloca(u64),
    Load,
    /// Operands: the value, the address.
    Store,
    /// Operands: the arguments, those of any bundles or of a summary, then the callee. An `invoke` is a call that ends its block; its
    /// successors are the normal and the unwind destination.
    Call(Box<Call>),
    /// `atomicrmw`, `cmpxchg` or `fence`.
    Atomic,
    LandingPad,
    /// An instruction that may have any effect. If it ends a block, control may go to any successor.
    Unknown,

    Jump,
    /// Successors: where to go if true, and if false.
    Branch,
    /// Operands: the value, then each case. Successors: the default, then each case's.
    Switch,
    Return,
    Resume,
    Unreachable,
}

/// An address: operand 0, plus `offset`, plus each further operand (sign-extended) times its scale.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Gep {
    /// The sum of the offsets of struct fields, whose indices are not operands.
    pub offset: i64,
    /// The bytes that one step of each index covers. Constant array indices are operands too.
    pub scales: SmallVec<[u64; 3]>,
}

/// What a call site says about itself. [`Module::call_attributes`](super::Module::call_attributes) adds the callee's.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Call {
    /// Function and return attributes.
    pub attributes: Attributes,
    pub arguments: SmallVec<[Attributes; 4]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum BinaryOp {
    Add,
    Sub,
    Mul,
    SDiv,
    UDiv,
    SRem,
    URem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Neg,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum CastOp {
    Trunc,
    ZExt,
    SExt,
    /// `ptrtoint` or `ptrtoaddr`.
    PtrToInt,
    IntToPtr,
    Bitcast,
    AddressSpace,
    /// `fptrunc` or `fpext`.
    FloatResize,
    FloatToSigned,
    FloatToUnsigned,
    SignedToFloat,
    UnsignedToFloat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Predicate {
    Eq,
    Ne,
    Slt,
    Sle,
    Sgt,
    Sge,
    Ult,
    Ule,
    Ugt,
    Uge,
}

impl Predicate {
    /// The predicate that holds just when this one does not.
    pub fn negated(self) -> Self {
        use Predicate::*;
        match self {
            Eq => Ne,
            Ne => Eq,
            Slt => Sge,
            Sle => Sgt,
            Sgt => Sle,
            Sge => Slt,
            Ult => Uge,
            Ule => Ugt,
            Ugt => Ule,
            Uge => Ult,
        }
    }

    /// The same test with its operands exchanged.
    pub fn swapped(self) -> Self {
        use Predicate::*;
        match self {
            Eq | Ne => self,
            Slt => Sgt,
            Sle => Sge,
            Sgt => Slt,
            Sge => Sle,
            Ult => Ugt,
            Ule => Uge,
            Ugt => Ult,
            Uge => Ule,
        }
    }
}

bitflags::bitflags! {
    /// The keywords and metadata of one instruction.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Flags: u16 {
        /// `nsw`; on an address, `nusw` or `inbounds`.
        const NSW = 1;
        const NUW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const INBOUNDS = 1 << 5;
        const SAMESIGN = 1 << 6;
        const VOLATILE = 1 << 7;
        const ATOMIC = 1 << 8;
        /// `reassoc` or `fast`.
        const REASSOC = 1 << 9;
        /// `!noundef` on a load; `noundef` on an argument or a call's result.
        const NOUNDEF = 1 << 10;
        /// In a working copy, a load that became a copy of what was last stored. That holds only within its loop's SCoP.
        const FORWARDED = 1 << 11;
        /// In a working copy, a call with a summary, or a load that its callee may make and whose value the summary needs.
        const SUMMARY = 1 << 12;
        /// In a working copy, what a `memcpy` into a promoted slot became: a load of all its bytes, which is its access,
        /// and the address and the load of each field that is used.
        const IMPORTED = 1 << 13;
    }

    /// The attributes of a function, a call or a parameter that any analysis uses.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Attributes: u32 {
        const NORETURN = 1;
        const NOUNWIND = 1 << 1;
        const WILLRETURN = 1 << 2;
        const MUSTPROGRESS = 1 << 3;
        /// `readnone` or `memory(none)`.
        const READNONE = 1 << 4;
        /// `readonly`, or a `memory(..)` that allows no write.
        const READONLY = 1 << 5;
        const NOINLINE = 1 << 6;
        const OPTNONE = 1 << 7;
        const RETURNS_TWICE = 1 << 8;
        const NULL_POINTER_IS_VALID = 1 << 9;
        const NOBUILTIN = 1 << 10;
        /// On a function or a call, it describes the result.
        const NOALIAS = 1 << 11;
        const NONNULL = 1 << 12;
        const NOUNDEF = 1 << 13;
        /// `byval`, `inalloca` or `preallocated`: the call copies what the pointer points to.
        const BYVAL = 1 << 14;
        const DEREFERENCEABLE = 1 << 15;
        /// The call has operand bundles.
        const BUNDLES = 1 << 16;
        const CONVERGENT = 1 << 17;
        /// The function depends on its thread's floating-point environment.
        const STRICTFP = 1 << 18;
        /// The call is of inline assembly that only leaves a comment for the reader of the machine code.
        const COMMENT = 1 << 19;
    }
}
