//! Types, reduced to their kind and size.

/// A floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FloatKind {
    Half,
    BFloat,
    Float,
    Double,
    X86Fp80,
    Fp128,
    PpcFp128,
}

/// A type that a vector can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scalar {
    Int(u32),
    /// A typed or opaque pointer, as wide as the data layout makes it.
    Pointer {
        bits: u16,
        address_space: u32,
    },
    Float(FloatKind),
}

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Void,
    Scalar(Scalar),
    Vector {
        lanes: u32,
        element: Scalar,
    },
    /// A struct or an array.
    Aggregate {
        bytes: u64,
    },
    /// A type with no fixed size: labels, metadata, tokens, scalable vectors, target types.
    Unsized,
}

impl FloatKind {
    /// The format that a keyword of LLVM stands for.
    pub fn named(word: &[u8]) -> Option<Self> {
        let all = [Self::Double, Self::Float, Self::Half, Self::BFloat, Self::X86Fp80, Self::Fp128, Self::PpcFp128];
        all.into_iter().find(|kind| kind.name().as_bytes() == word)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Half => "half",
            Self::BFloat => "bfloat",
            Self::Float => "float",
            Self::Double => "double",
            Self::X86Fp80 => "x86_fp80",
            Self::Fp128 => "fp128",
            Self::PpcFp128 => "ppc_fp128",
        }
    }

    /// Whether only one constant of this format has `number` as its nearest `f64`.
    pub fn is_told_by(self, number: f64) -> bool {
        Scalar::Float(self).bits() <= 64 && !number.is_nan()
    }
}

impl Scalar {
    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::Pointer { bits, .. } => bits.into(),
            Self::Float(FloatKind::Half | FloatKind::BFloat) => 16,
            Self::Float(FloatKind::Float) => 32,
            Self::Float(FloatKind::Double) => 64,
            Self::Float(FloatKind::X86Fp80) => 80,
            Self::Float(FloatKind::Fp128 | FloatKind::PpcFp128) => 128,
        }
    }
}

impl Type {
    pub const BOOL: Self = Self::int(1);

    pub const fn int(bits: u32) -> Self {
        Self::Scalar(Scalar::Int(bits))
    }

    /// The width of an integer.
    pub fn int_bits(self) -> Option<u32> {
        match self {
            Self::Scalar(Scalar::Int(bits)) => Some(bits),
            _ => None,
        }
    }

    /// The width of an integer or a pointer.
    pub fn word_bits(self) -> Option<u32> {
        match self {
            Self::Scalar(scalar @ (Scalar::Int(_) | Scalar::Pointer { .. })) => Some(scalar.bits()),
            _ => None,
        }
    }

    pub fn is_pointer(self) -> bool {
        matches!(self, Self::Scalar(Scalar::Pointer { .. }))
    }

    /// The bytes that a load or store of this type touches.
    pub fn store_size(self) -> Option<u64> {
        match self {
            Self::Scalar(scalar) => Some(u64::from(scalar.bits()).div_ceil(8)),
            Self::Vector { lanes, element } => Some((u64::from(lanes) * u64::from(element.bits())).div_ceil(8)),
            Self::Aggregate { bytes } => Some(bytes),
            Self::Void | Self::Unsized => None,
        }
    }
}

/// A type as models name it: as LLVM does, but any pointer is `ptr` and an aggregate is its bytes.
pub(crate) fn type_name(ty: Type) -> String {
    match ty {
        Type::Scalar(Scalar::Int(bits)) => int_name(bits),
        Type::Scalar(Scalar::Pointer { .. }) => "ptr".into(),
        Type::Scalar(Scalar::Float(kind)) => kind.name().into(),
        Type::Vector { lanes, element } => format!("<{lanes} x {}>", type_name(Type::Scalar(element))),
        _ => format!("[{} x i8]", ty.store_size().unwrap_or(0)),
    }
}

/// Such as `i32`.
pub(crate) fn int_name(bits: u32) -> String {
    ["i", itoa::Buffer::new().format(bits)].concat()
}
