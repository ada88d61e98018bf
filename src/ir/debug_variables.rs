//! What debug information says of the source's variables: where they are visible, and what kind of value they hold.

use super::debug::LONGEST_CHAIN;
use super::{GlobalId, Module};

/// The kind of value that a variable, or each element of an array, holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Encoding {
    Signed,
    Unsigned,
    Boolean,
    Float,
    Complex,
    /// With the bytes of what it points to, or 0 if they are not known.
    Pointer(u64),
    Reference,
    #[default]
    Other,
}

/// A type of the source.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SourceType {
    pub encoding: Encoding,
    /// The number of its array dimensions.
    pub rank: usize,
    pub element_bytes: u64,
    /// 0 unless it is known at compile time.
    pub bytes: u64,
    /// Whether it has a known shape, and copying it only copies its bytes.
    pub is_plain: bool,
}

impl Module {
    pub(crate) fn source_type(&self, ty: u32) -> SourceType {
        let mut element = self.unqualified(ty);
        let mut found =
            SourceType { bytes: self.type_bytes(element).unwrap_or(0), is_plain: true, ..SourceType::default() };
        while self.has_tag(element, &["DW_TAG_array_type"]) && found.rank < LONGEST_CHAIN {
            let ranges = self.field(element, "elements").and_then(|mut it| it.node());
            let ranges: Vec<_> =
                ranges.into_iter().flat_map(|it| self.items(it)).filter_map(|mut it| it.node()).collect();
            let has_end = |&range: &u32| self.field(range, "count").or(self.field(range, "upperBound")).is_some();
            found.is_plain &= ranges.iter().all(has_end) && self.field(element, "dataLocation").is_none();
            found.rank += ranges.len().max(1);
            let Some(inner) = self.base_type(element) else { return SourceType::default() };
            element = self.unqualified(inner);
        }
        found.is_plain &= !self.has_flag(element, "flags", "DIFlagNonTrivial");
        found.element_bytes = self.type_bytes(element).unwrap_or(0);
        found.encoding = match self.field(element, "encoding").map(|it| it.word()) {
            Some(b"DW_ATE_signed" | b"DW_ATE_signed_char") => Encoding::Signed,
            Some(b"DW_ATE_unsigned" | b"DW_ATE_unsigned_char") => Encoding::Unsigned,
            Some(b"DW_ATE_boolean") => Encoding::Boolean,
            Some(b"DW_ATE_float") => Encoding::Float,
            Some(b"DW_ATE_complex_float") => Encoding::Complex,
            _ if self.has_tag(element, &["DW_TAG_pointer_type"]) => {
                Encoding::Pointer(self.base_type(element).and_then(|it| self.type_bytes(it)).unwrap_or(0))
            }
            _ if self.has_tag(element, &["DW_TAG_reference_type"]) => Encoding::Reference,
            _ => Encoding::Other,
        };
        found
    }

    /// Whether a field such as `flags: DIFlagA | DIFlagB` has this flag.
    pub(crate) fn has_flag(&self, node: u32, key: &str, flag: &str) -> bool {
        self.field(node, key).is_some_and(|mut flags| {
            loop {
                if flags.take_word() == flag.as_bytes() {
                    return true;
                } else if !flags.eat(b'|') {
                    return false;
                }
            }
        })
    }

    /// The scopes around a variable or a location, innermost first.
    pub(crate) fn scopes_around(&self, node: u32) -> impl Iterator<Item = u32> {
        self.scopes(node).skip(1)
    }

    /// Whether a scope is a namespace or a class, whose variables may need a qualified name.
    pub(crate) fn is_qualifying_scope(&self, scope: u32) -> bool {
        let kind = self.metadata.get(scope).map(|offset| &self.text[offset as usize..]);
        kind.is_some_and(|text| ["!DINamespace", "!DICompositeType"].iter().any(|it| text.starts_with(it)))
    }

    /// The `DIGlobalVariable` of a global that is one variable, and not a common block of several.
    pub(crate) fn sole_global_variable(&self, id: GlobalId) -> Option<u32> {
        let [(variable, 0)] = self.global_variables(id)[..] else { return None };
        // A class's static member has its declaration there.
        self.field(variable, "declaration").is_none().then_some(variable)
    }

    /// The variable of Rust's `for` over a range at a location, if its line has just one such loop. rustc declares it
    /// in a scope inside that of the iterator, which starts at the same place.
    pub(crate) fn range_variable(&self, location: u32) -> Option<u32> {
        let (line, retained) =
            (self.source_line(location)?, self.node_field(self.subprogram(location)?, "retainedNodes")?);
        let nodes = self.items(retained).filter_map(|mut item| item.node());
        let on_line: Vec<_> = nodes.filter(|&variable| self.source_line(variable) == Some(line)).collect();
        let mut iterators = on_line.iter().filter(|&&it| self.variable_name(it).is_some_and(|name| name == "iter"));
        let iterator = *iterators.next().filter(|_| iterators.next().is_none())?;
        self.variable_name(self.variable_type(iterator)?).filter(|ty| ty.starts_with("Range<"))?;
        let outer = self.node_field(iterator, "scope")?;
        on_line.into_iter().find(|&variable| {
            self.node_field(variable, "scope").is_some_and(|inner| {
                self.node_field(inner, "scope") == Some(outer)
                    && self.source_location(inner) == self.source_location(outer)
            })
        })
    }

    /// Whether the unit of a `DISubprogram` has more than line tables.
    pub(crate) fn describes_variables(&self, subprogram: u32) -> bool {
        let unit = self.field(subprogram, "unit").and_then(|mut it| it.node());
        unit.is_some_and(|unit| self.has_flag(unit, "emissionKind", "FullDebug"))
    }
}
