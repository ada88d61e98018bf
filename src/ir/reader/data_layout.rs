//! The target's pointer widths and alignments, as the Language Reference's "Data Layout" defines them.

use std::collections::BTreeMap;

use crate::ir::cursor::decimal;
use crate::ir::error::{Parsed, fail};
use crate::ir::{Scalar, Type};

/// Each alignment is the ABI's, in bytes. Their keys are widths in bits.
pub(super) struct DataLayout {
    pub big_endian: bool,
    pub struct_alignment: u64,
    integers: BTreeMap<u64, u64>,
    floats: BTreeMap<u64, u64>,
    vectors: BTreeMap<u64, u64>,
    default_pointer: PointerLayout,
    other_pointers: BTreeMap<u64, PointerLayout>,
}

#[derive(Clone, Copy)]
struct PointerLayout {
    bits: u16,
    alignment: u64,
}

impl Default for DataLayout {
    fn default() -> Self {
        Self {
            big_endian: false,
            struct_alignment: 1,
            integers: [(8, 1), (16, 2), (32, 4), (64, 4)].into(),
            floats: BTreeMap::new(),
            vectors: BTreeMap::new(),
            default_pointer: PointerLayout { bits: 64, alignment: 8 },
            other_pointers: BTreeMap::new(),
        }
    }
}

impl DataLayout {
    /// Reads a layout string that starts at `offset` in the text.
    pub fn parse(string: &[u8], mut offset: usize) -> Parsed<Self> {
        let mut layout = Self::default();
        for specification in string.split(|&byte| byte == b'-') {
            if layout.apply(specification).is_none() {
                return fail(offset, format!("`{}` is not a valid data layout", specification.escape_ascii()));
            }
            offset += specification.len() + 1;
        }
        Ok(layout)
    }

    fn apply(&mut self, specification: &[u8]) -> Option<()> {
        let Some((letter, rest)) = specification.split_first() else { return Some(()) };
        let mut fields = rest.split(|&byte| byte == b':');
        let head = fields.next()?;
        let alignment = |field: Option<&[u8]>| {
            let bytes = (u16::try_from(decimal(field?)?).ok()? / 8).max(1);
            bytes.is_power_of_two().then_some(u64::from(bytes))
        };
        match letter {
            b'e' | b'E' => self.big_endian = *letter == b'E',
            b'a' => self.struct_alignment = alignment(fields.next())?,
            b'i' => drop(self.integers.insert(decimal(head)?, alignment(fields.next())?)),
            b'f' => drop(self.floats.insert(decimal(head)?, alignment(fields.next())?)),
            b'v' if head != b"e" => drop(self.vectors.insert(decimal(head)?, alignment(fields.next())?)),
            b'p' => {
                let bits = decimal(fields.next()?)?.try_into().ok().filter(|&bits| bits > 0)?;
                let pointer = PointerLayout { bits, alignment: alignment(fields.next())? };
                // Letters before the address space mark pointers as unstable or as having external state.
                match decimal(&head[head.iter().take_while(|byte| byte.is_ascii_lowercase()).count()..]) {
                    None | Some(0) => self.default_pointer = pointer,
                    Some(space) => drop(self.other_pointers.insert(space, pointer)),
                }
            }
            _ => {}
        }
        Some(())
    }

    #[inline]
    fn pointer_layout(&self, address_space: u16) -> PointerLayout {
        match address_space {
            0 => self.default_pointer,
            _ => *self.other_pointers.get(&address_space.into()).unwrap_or(&self.default_pointer),
        }
    }

    #[inline]
    pub fn pointer(&self, address_space: u16) -> Type {
        Type::Scalar(Scalar::Pointer { bits: self.pointer_layout(address_space).bits, address_space })
    }

    /// The alignment of a scalar or a vector.
    pub fn alignment(&self, ty: Type) -> u64 {
        let listed = match ty {
            Type::Scalar(Scalar::Pointer { address_space, .. }) => return self.pointer_layout(address_space).alignment,
            Type::Scalar(Scalar::Int(bits)) => {
                let next_larger = self.integers.range(u64::from(bits)..).next();
                next_larger.or_else(|| self.integers.last_key_value()).map(|(_, alignment)| alignment)
            }
            Type::Scalar(float) => self.floats.get(&float.bits().into()),
            Type::Vector { lanes, element } => self.vectors.get(&(u64::from(lanes) * u64::from(element.bits()))),
            _ => None,
        };
        listed.copied().unwrap_or_else(|| ty.store_size().unwrap_or(1).next_power_of_two())
    }
}
