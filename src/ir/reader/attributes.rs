//! Lists of attributes. Those that no analysis uses are passed over, whether or not LLVM has them yet.

use super::data_layout::DataLayout;
use super::literals;
use super::opcode::Opcode;
use super::shapes::keyword_type;
use crate::ir::Attributes;
use crate::ir::cursor::Cursor;
use crate::ir::error::Parsed;
use crate::ir::names::Numbered;

/// Where a list stands, which decides what ends it.
#[derive(Clone, Copy)]
pub(super) enum Place<'m> {
    /// Linkage, calling convention and the like count as attributes here.
    BeforeType(&'m DataLayout),
    BeforeValue,
    AfterCall,
    AfterParameters,
    Group,
}

#[derive(Default)]
pub(super) struct AttributeList {
    pub attributes: Attributes,
    /// The inclusive signed bounds that `range(..)` gives.
    pub range: Option<(i128, i128)>,
    pub linkage: Linkage,
}

pub(super) fn read(cursor: &mut Cursor<'_>, groups: &Numbered<Attributes>, place: Place<'_>) -> Parsed<AttributeList> {
    let mut list = AttributeList::default();
    loop {
        let ends_with_line = matches!(place, Place::AfterCall | Place::AfterParameters);
        match cursor.peek() {
            b'#' if cursor.peek_at(1).is_ascii_digit() => {
                cursor.advance(1);
                // LLVM takes a group that is never defined as empty.
                list.attributes |= groups.get(cursor.number()?).unwrap_or_default();
            }
            _ if ends_with_line && cursor.starts_line => return Ok(list),
            b'"' => {
                let key = cursor.string()?;
                if cursor.eat(b'=') && cursor.string()? == b"true" && key == b"null-pointer-is-valid" {
                    list.attributes |= Attributes::NULL_POINTER_IS_VALID;
                }
            }
            b'a'..=b'z' => {
                let word = cursor.word();
                if let Some(attribute) = by_keyword(word) {
                    list.attributes |= attribute;
                } else if ends_list(word, place) {
                    return Ok(list);
                }
                if let Place::BeforeType(_) = place {
                    list.linkage.note(word);
                }
                cursor.advance(word.len());
                list.read_arguments(cursor, word)?;
            }
            _ => return Ok(list),
        }
    }
}

impl AttributeList {
    fn read_arguments(&mut self, cursor: &mut Cursor<'_>, keyword: &[u8]) -> Parsed<()> {
        match (keyword, cursor.peek()) {
            (b"align" | b"cc", b'0'..=b'9') => cursor.skip(),
            (_, b'=') => cursor.skip().and_then(|()| cursor.skip()),
            (b"memory", b'(') => {
                self.attributes |= memory_effects(*cursor);
                cursor.skip()
            }
            (b"range", b'(') => {
                self.range = range(*cursor);
                cursor.skip()
            }
            (_, b'(') => cursor.skip(),
            _ => Ok(()),
        }
    }
}

fn ends_list(word: &[u8], place: Place<'_>) -> bool {
    match place {
        Place::BeforeType(layout) => keyword_type(word, layout).is_some(),
        Place::BeforeValue => literals::is_constant_keyword(word) || Opcode::from_word(word).is_some(),
        Place::AfterCall => word == b"to" || Opcode::from_word(word).is_some(),
        Place::AfterParameters => matches!(word, b"personality" | b"prefix" | b"prologue"),
        Place::Group => false,
    }
}

/// What the keywords before a global say about other definitions of it.
#[derive(Clone, Copy, Default)]
pub(super) struct Linkage {
    is_weak: bool,
    /// Whether the dynamic linker either binds it to this module's definition, or to one that does the same.
    is_bound: bool,
    pub is_thread_local: bool,
    pub is_local: bool,
}

impl Linkage {
    pub fn note(&mut self, keyword: &[u8]) {
        match keyword {
            b"weak" | b"linkonce" | b"common" | b"extern_weak" => self.is_weak = true,
            b"thread_local" => self.is_thread_local = true,
            b"internal" | b"private" => (self.is_local, self.is_bound) = (true, true),
            b"dso_local" | b"hidden" | b"protected" => self.is_bound = true,
            b"linkonce_odr" | b"weak_odr" | b"available_externally" => self.is_bound = true,
            _ => {}
        }
    }

    pub fn is_interposable(self, semantic_interposition: bool) -> bool {
        self.is_weak || (semantic_interposition && !self.is_bound)
    }
}

fn by_keyword(word: &[u8]) -> Option<Attributes> {
    Some(match word {
        b"noreturn" => Attributes::NORETURN,
        b"nounwind" => Attributes::NOUNWIND,
        b"willreturn" => Attributes::WILLRETURN,
        b"mustprogress" => Attributes::MUSTPROGRESS,
        b"readnone" => Attributes::READNONE | Attributes::READONLY,
        b"readonly" => Attributes::READONLY,
        b"noinline" => Attributes::NOINLINE,
        b"optnone" => Attributes::OPTNONE,
        b"returns_twice" => Attributes::RETURNS_TWICE,
        b"null_pointer_is_valid" => Attributes::NULL_POINTER_IS_VALID,
        b"nobuiltin" => Attributes::NOBUILTIN,
        b"convergent" => Attributes::CONVERGENT,
        b"strictfp" => Attributes::STRICTFP,
        b"noalias" => Attributes::NOALIAS,
        b"nonnull" => Attributes::NONNULL,
        b"noundef" => Attributes::NOUNDEF,
        b"byval" | b"inalloca" | b"preallocated" => Attributes::BYVAL,
        b"dereferenceable" => Attributes::DEREFERENCEABLE,
        _ => return None,
    })
}

/// Reads the arguments of `memory(read, argmem: readwrite)`.
fn memory_effects(mut cursor: Cursor<'_>) -> Attributes {
    let mut attributes = Attributes::READNONE | Attributes::READONLY;
    while cursor.eat(b'(') || cursor.eat(b',') {
        let mut access = cursor.take_word();
        if cursor.eat(b':') {
            access = cursor.take_word();
        }
        attributes &= match access {
            b"none" => attributes,
            b"read" => Attributes::READONLY,
            _ => Attributes::empty(),
        };
    }
    attributes
}

/// Reads the arguments of `range(i32 0, 10)`.
fn range(mut cursor: Cursor<'_>) -> Option<(i128, i128)> {
    cursor.eat(b'(');
    let (bits, start) = literals::typed_integer(&mut cursor)?;
    cursor.eat(b',');
    literals::signed_bounds(bits, start, literals::integer(cursor.word(), bits)?)
}
