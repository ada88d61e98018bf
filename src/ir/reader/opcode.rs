//! The keywords that start an instruction or a constant expression, and the flags that follow them.

use crate::ir::cursor::Cursor;
use crate::ir::{BinaryOp, CastOp, Flags, FloatOp};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Opcode {
    Pure(Operation),
    Phi,
    Alloca,
    Load,
    Store,
    Fence,
    CmpXchg,
    AtomicRmw,
    VaArg,
    LandingPad,
    /// `tail`, `musttail` or `notail`.
    TailMarker,
    Call,
    Invoke,
    CallBr,
    Br,
    Switch,
    IndirectBr,
    Ret,
    Resume,
    Unreachable,
    /// `catchpad` or `cleanuppad`.
    Pad,
    CatchSwitch,
    /// `catchret` or `cleanupret`.
    PadReturn,
}

/// What a constant expression can do as well as an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Binary(BinaryOp),
    Float(FloatOp),
    Cast(CastOp),
    ICmp,
    FCmp,
    Select,
    Freeze,
    Gep,
    ExtractValue,
    InsertValue,
    ExtractElement,
    InsertElement,
    ShuffleVector,
}

impl Opcode {
    #[inline]
    pub fn from_word(word: &[u8]) -> Option<Self> {
        Some(match word {
            b"load" => Self::Load,
            b"store" => Self::Store,
            b"br" => Self::Br,
            b"call" => Self::Call,
            b"phi" => Self::Phi,
            b"alloca" => Self::Alloca,
            b"ret" => Self::Ret,
            b"tail" | b"musttail" | b"notail" => Self::TailMarker,
            b"invoke" => Self::Invoke,
            b"switch" => Self::Switch,
            b"unreachable" => Self::Unreachable,
            b"landingpad" => Self::LandingPad,
            b"resume" => Self::Resume,
            b"fence" => Self::Fence,
            b"cmpxchg" => Self::CmpXchg,
            b"atomicrmw" => Self::AtomicRmw,
            b"va_arg" => Self::VaArg,
            b"callbr" => Self::CallBr,
            b"indirectbr" => Self::IndirectBr,
            b"catchpad" | b"cleanuppad" => Self::Pad,
            b"catchswitch" => Self::CatchSwitch,
            b"catchret" | b"cleanupret" => Self::PadReturn,
            _ => Self::Pure(Operation::from_word(word)?),
        })
    }
}

impl Operation {
    #[inline]
    pub fn from_word(word: &[u8]) -> Option<Self> {
        Some(match word {
            b"getelementptr" => Self::Gep,
            b"add" => Self::Binary(BinaryOp::Add),
            b"sub" => Self::Binary(BinaryOp::Sub),
            b"mul" => Self::Binary(BinaryOp::Mul),
            b"sdiv" => Self::Binary(BinaryOp::SDiv),
            b"udiv" => Self::Binary(BinaryOp::UDiv),
            b"srem" => Self::Binary(BinaryOp::SRem),
            b"urem" => Self::Binary(BinaryOp::URem),
            b"and" => Self::Binary(BinaryOp::And),
            b"or" => Self::Binary(BinaryOp::Or),
            b"xor" => Self::Binary(BinaryOp::Xor),
            b"shl" => Self::Binary(BinaryOp::Shl),
            b"lshr" => Self::Binary(BinaryOp::LShr),
            b"ashr" => Self::Binary(BinaryOp::AShr),
            b"fadd" => Self::Float(FloatOp::Add),
            b"fsub" => Self::Float(FloatOp::Sub),
            b"fmul" => Self::Float(FloatOp::Mul),
            b"fdiv" => Self::Float(FloatOp::Div),
            b"frem" => Self::Float(FloatOp::Rem),
            b"fneg" => Self::Float(FloatOp::Neg),
            b"trunc" => Self::Cast(CastOp::Trunc),
            b"zext" => Self::Cast(CastOp::ZExt),
            b"sext" => Self::Cast(CastOp::SExt),
            b"ptrtoint" | b"ptrtoaddr" => Self::Cast(CastOp::PtrToInt),
            b"inttoptr" => Self::Cast(CastOp::IntToPtr),
            b"bitcast" => Self::Cast(CastOp::Bitcast),
            b"addrspacecast" => Self::Cast(CastOp::AddressSpace),
            b"fptrunc" | b"fpext" => Self::Cast(CastOp::FloatResize),
            b"fptosi" => Self::Cast(CastOp::FloatToSigned),
            b"fptoui" => Self::Cast(CastOp::FloatToUnsigned),
            b"sitofp" => Self::Cast(CastOp::SignedToFloat),
            b"uitofp" => Self::Cast(CastOp::UnsignedToFloat),
            b"icmp" => Self::ICmp,
            b"fcmp" => Self::FCmp,
            b"select" => Self::Select,
            b"freeze" => Self::Freeze,
            b"extractvalue" => Self::ExtractValue,
            b"insertvalue" => Self::InsertValue,
            b"extractelement" => Self::ExtractElement,
            b"insertelement" => Self::InsertElement,
            b"shufflevector" => Self::ShuffleVector,
            _ => return None,
        })
    }
}

/// Reads the flags after an opcode.
#[inline]
pub(super) fn flags(cursor: &mut Cursor<'_>) -> Flags {
    let mut flags = Flags::empty();
    // No flag starts as these types do.
    while !cursor.starts_line && !matches!(cursor.rest(), [b'p' | b'l', ..] | [b'i', b'0'..=b'9', ..]) {
        let word = cursor.word();
        flags |= match word {
            b"nsw" | b"nusw" => Flags::NSW,
            b"nuw" => Flags::NUW,
            b"inbounds" => Flags::INBOUNDS | Flags::NSW,
            b"exact" => Flags::EXACT,
            b"disjoint" => Flags::DISJOINT,
            b"nneg" => Flags::NNEG,
            b"samesign" => Flags::SAMESIGN,
            b"volatile" => Flags::VOLATILE,
            b"atomic" => Flags::ATOMIC,
            b"fast" | b"reassoc" => Flags::REASSOC,
            b"nnan" | b"ninf" | b"nsz" | b"arcp" | b"contract" | b"afn" => Flags::empty(),
            b"weak" | b"inalloca" | b"swifterror" => Flags::empty(),
            _ => break,
        };
        cursor.advance(word.len());
    }
    flags
}
