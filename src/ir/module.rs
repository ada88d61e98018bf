//! A module and its globals.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::names::Numbered;
use super::{Attributes, Function, Op, ParseError, ValueId};

/// A run of bytes of the module's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

/// What the text calls a value, a block or a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Name {
    None,
    /// Without its sigil, and with its quotes if it has any.
    Text(Span),
    /// Written or implicit.
    Number(u32),
}

/// An index into [`Module::globals`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct GlobalId(pub u32);

/// A variable, a function or an alias.
#[derive(Clone, Debug)]
pub(crate) struct Global {
    pub name: Name,
    pub line: u32,
    pub kind: GlobalKind,
    /// Whether a linker may put a different definition in its place: it is weak, or open to semantic interposition.
    pub interposable: bool,
    /// For a variable that is an array, the bytes that one step of each dimension covers, outermost first.
    pub strides: Box<[u64]>,
    /// Whether each thread has its own, at another address.
    pub thread_local: bool,
    /// Whether only its own module can name it.
    pub is_local: bool,
    /// What [`Module::demangled`] has found.
    pub(super) demangled: OnceLock<Option<Box<str>>>,
}

#[derive(Clone, Debug)]
pub(crate) enum GlobalKind {
    Variable {
        constant: bool,
        bytes: Option<u64>,
    },
    Function {
        /// Function and return attributes.
        attributes: Attributes,
        parameters: Box<[Attributes]>,
        variadic: bool,
        /// Its index in [`Module::functions`], if it is defined.
        body: Option<u32>,
    },
    /// An alias, an ifunc, or a global that could not be read.
    Alias,
}

impl Global {
    /// Whether it is a function that another module defines.
    pub fn is_declaration(&self) -> bool {
        matches!(self.kind, GlobalKind::Function { body: None, .. })
    }
}

/// A place in the program's source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SourceLocation {
    pub directory: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
}

/// A parsed module of LLVM IR. It never changes.
#[derive(Debug)]
pub struct Module {
    pub(crate) text: String,
    pub(crate) big_endian: bool,
    pub(crate) globals: Vec<Global>,
    /// The defined functions, in the order of the text.
    pub(crate) functions: Vec<Function>,
    /// How many of them are its own. The others were linked in, and only serve as callees.
    pub(super) own_functions: usize,
    /// The length of its own text, if that of other modules follows.
    pub(super) linked_from: Option<usize>,
    /// The defined functions that could not be read, in the order of the text. Nothing is known about calls to them.
    pub(crate) unread: Vec<(GlobalId, ParseError)>,
    /// Where in the text each numbered metadata node is written.
    pub(super) metadata: Numbered<u32>,
    pub(super) identity: Identity,
    pub(super) is_from_flang: OnceLock<bool>,
}

/// The same for a module and for what is made of it, and for no other module.
#[derive(Clone, Debug, Default)]
pub(crate) struct Identity(std::sync::Arc<()>);

impl Module {
    pub(crate) fn identity(&self) -> Identity {
        self.identity.clone()
    }

    pub(crate) fn is_from_flang(&self) -> bool {
        *self.is_from_flang.get_or_init(|| memchr::memmem::find(self.text.as_bytes(), b"flang version").is_some())
    }

    pub(crate) fn has(&self, identity: &Identity) -> bool {
        std::sync::Arc::ptr_eq(&self.identity.0, &identity.0)
    }

    /// The text that the module was parsed from, followed by that of any modules which were linked into it.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Why each function that [`Module::parse_partially`] left out could not be read.
    pub fn errors(&self) -> impl Iterator<Item = &ParseError> {
        self.unread.iter().map(|(_, error)| error)
    }

    /// `None` if no module was linked into it.
    pub(crate) fn text_before_linking(&self) -> Option<&str> {
        Some(&self.text[..self.linked_from?])
    }

    pub(crate) fn own_functions(&self) -> &[Function] {
        &self.functions[..self.own_functions]
    }

    pub(crate) fn global(&self, id: GlobalId) -> &Global {
        &self.globals[id.0 as usize]
    }

    /// A name as the text spells it, less its sigil.
    pub(crate) fn spelling(&self, name: Name) -> Cow<'_, str> {
        match name {
            Name::None => "".into(),
            Name::Text(span) => self.text[span.start as usize..span.end as usize].into(),
            Name::Number(number) => number.to_string().into(),
        }
    }

    /// The body of a defined function.
    pub(crate) fn body(&self, id: GlobalId) -> Option<&Function> {
        match self.global(id).kind {
            GlobalKind::Function { body, .. } => Some(&self.functions[body? as usize]),
            _ => None,
        }
    }

    /// The attributes of a function and of its result. Empty for any other global.
    pub(crate) fn attributes(&self, id: GlobalId) -> Attributes {
        match self.global(id).kind {
            GlobalKind::Function { attributes, .. } => attributes,
            _ => Attributes::empty(),
        }
    }

    /// The attributes of a call site together with its callee's.
    pub(crate) fn call_attributes(&self, function: &Function, call: ValueId) -> Attributes {
        let Op::Call(site) = &function[call].op else { return Attributes::empty() };
        site.attributes | function.callee(call).map(|callee| self.attributes(callee)).unwrap_or_default()
    }
}
