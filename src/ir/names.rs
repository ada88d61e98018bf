//! Names: how they are quoted, looked up and demangled.

use std::borrow::Cow;

use foldhash::HashMap;

use super::{GlobalId, Module, Name, SourceLanguage, Span};

impl Module {
    /// A name without its sigil, quotes and escapes.
    pub(crate) fn plain_name(&self, name: Name) -> Cow<'_, str> {
        plain_name(&self.text, name)
    }

    /// What the source calls a global, without its parameters and template arguments.
    pub(crate) fn short_name(&self, id: GlobalId) -> String {
        without_arguments(&self.demangled(id).map_or_else(|| self.plain_name(self.global(id).name), Cow::from))
    }

    /// What the source calls a global, without the scopes around it.
    pub(crate) fn source_name(&self, id: GlobalId) -> String {
        let name = self.short_name(id);
        let name = name.rsplit("::").next().unwrap_or_default();
        // clang calls the static `x` of `main` `main.x`, and passes append numbers.
        let is_word = |part: &&str| part.starts_with(|first: char| !first.is_ascii_digit()) && *part != "llvm";
        name.rsplit('.').find(is_word).unwrap_or(name).to_owned()
    }

    /// The source's name for a global that Rust, C++ or flang has mangled.
    pub(crate) fn demangled(&self, id: GlobalId) -> Option<&str> {
        self.global(id).demangled.get_or_init(|| self.demangle(id).map(Box::from)).as_deref()
    }

    fn demangle(&self, id: GlobalId) -> Option<String> {
        match &*self.plain_name(self.global(id).name) {
            // flang gives every main program this name.
            "_QQmain" => Some(self.variable_name(self.body(id)?.debug?)?.to_lowercase()),
            name => demangle(name).or_else(|| {
                // It appends `_` to the name of a procedure outside any module.
                let (plain, body) = (name.strip_suffix('_')?, self.body(id)?);
                (self.language(body) == SourceLanguage::Fortran).then(|| plain.into())
            }),
        }
    }
}

/// A demangled name without the types of its result, its parameters and its template arguments.
pub(crate) fn without_arguments(name: &str) -> String {
    if !name.contains(['(', '<', '>', ' ', ':']) {
        return name.into();
    }
    // Rust spells a trait's method `<Type as Trait>::method`.
    if let Some((owner, method)) = name.strip_prefix('<').and_then(|name| name.rsplit_once(">::")) {
        let owner = owner.split(['<', ' ']).next().unwrap_or_default();
        return format!("{owner}::{}", method.split("::<").next().unwrap_or_default());
    }
    let (mut kept, mut nesting) = (String::new(), 0u32);
    for letter in name.replace("(anonymous namespace)::", "").chars() {
        let is_operator = || nesting == 0 && kept.trim_end_matches(['<', '>', '-', '=']).ends_with("operator");
        match letter {
            '<' | '>' if is_operator() => kept.push(letter),
            '(' if nesting == 0 => break,
            '<' => nesting += 1,
            '>' => nesting = nesting.saturating_sub(1),
            _ if nesting == 0 => kept.push(letter),
            _ => {}
        }
    }
    let kept = kept.trim_end_matches([' ', ':']);
    let result = kept[..kept.find("operator").unwrap_or(kept.len())].rfind(' ');
    kept[result.map_or(0, |space| space + 1)..].to_owned()
}

pub(super) fn plain_name(text: &str, name: Name) -> Cow<'_, str> {
    match name {
        Name::None => "".into(),
        Name::Number(number) => number.to_string().into(),
        Name::Text(span) if !text[span.start as usize..].starts_with('"') => {
            text[span.start as usize..span.end as usize].into()
        }
        Name::Text(span) => match unquoted(text.as_bytes(), span) {
            Cow::Borrowed(bytes) => String::from_utf8_lossy(bytes),
            Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
        },
    }
}

pub(crate) fn demangle(name: &str) -> Option<String> {
    // Rust goes first, because its older names are valid C++ too.
    if let Ok(rust) = rustc_demangle::try_demangle(name) {
        let short = format!("{rust:#}");
        if name.starts_with("_R") || short != rust.to_string() {
            return Some(short);
        }
    }
    if name.starts_with("_Z") {
        return cpp_demangle::Symbol::new(name.as_bytes()).ok()?.demangle().ok();
    }
    demangle_fortran(name)
}

/// flang writes `_Q`, then each scope and the entity as an upper-case tag and a lower-case name.
fn demangle_fortran(name: &str) -> Option<String> {
    let tagged = name.strip_prefix("_Q").filter(|tagged| tagged.starts_with(['M', 'F', 'P', 'E']))?;
    let is_name = |part: &&str| part.starts_with(|first: char| first.is_ascii_lowercase());
    let parts: Vec<_> = tagged.split(|tag: char| tag.is_ascii_uppercase()).filter(is_name).collect();
    (!parts.is_empty()).then(|| parts.join("::"))
}

#[inline]
fn unquoted(text: &[u8], span: Span) -> Cow<'_, [u8]> {
    match &text[span.start as usize..span.end as usize] {
        [b'"', inner @ .., b'"'] => unescaped(inner),
        bare => bare.into(),
    }
}

/// The bytes that a string stands for. Its escapes are `\\`, and `\` with two hexadecimal digits.
pub(super) fn unescaped(mut string: &[u8]) -> Cow<'_, [u8]> {
    if !string.contains(&b'\\') {
        return string.into();
    }
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let mut bytes = Vec::with_capacity(string.len());
    loop {
        let (byte, rest) = match string {
            [b'\\', b'\\', rest @ ..] => (b'\\', rest),
            [b'\\', high, low, rest @ ..] if let (Some(high), Some(low)) = (digit(high), digit(low)) => {
                ((high * 16 + low) as u8, rest)
            }
            [byte, rest @ ..] => (*byte, rest),
            [] => return bytes.into(),
        };
        bytes.push(byte);
        string = rest;
    }
}

/// A name with its sigil, for a message.
pub(super) fn quote(text: &[u8], sigil: char, name: Name) -> String {
    match name {
        Name::Text(span) => {
            format!("`{sigil}{}`", String::from_utf8_lossy(&text[span.start as usize..span.end as usize]))
        }
        Name::Number(number) => format!("`{sigil}{number}`"),
        Name::None => format!("`{sigil}`"),
    }
}

/// A map from numbers that mostly count up from zero, though any may be skipped.
#[derive(Debug)]
pub(super) struct Numbered<T> {
    dense: Vec<Option<T>>,
    sparse: HashMap<u32, T>,
    count: usize,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self { dense: Vec::new(), sparse: HashMap::default(), count: 0 }
    }
}

impl<T: Copy> Numbered<T> {
    #[inline]
    pub fn get(&self, number: u32) -> Option<T> {
        self.dense.get(number as usize).copied().flatten().or_else(|| self.sparse.get(&number).copied())
    }

    pub fn entries(&self) -> impl Iterator<Item = (u32, T)> {
        let dense = self.dense.iter().zip(0..).filter_map(|(item, number)| Some((number, (*item)?)));
        dense.chain(self.sparse.iter().map(|(&number, &item)| (number, item)))
    }

    /// Returns whether the number is new.
    #[inline]
    pub fn insert(&mut self, number: u32, item: T) -> bool {
        let (is_new, index) = (self.get(number).is_none(), number as usize);
        self.count += 1;
        if index < self.dense.len() {
            self.dense[index] = Some(item);
        } else if index < 4 * self.count + 64 {
            self.dense.resize(2 * index + 64, None);
            self.dense[index] = Some(item);
        } else {
            self.sparse.insert(number, item);
        }
        is_new
    }
}

/// A map from names, in which two spellings of one name are the same key.
pub(super) struct Names<'t, T> {
    text: &'t [u8],
    named: HashMap<Cow<'t, [u8]>, T>,
    numbered: Numbered<T>,
    expected: usize,
}

impl<'t, T: Copy> Names<'t, T> {
    /// `expected` is a guess at how many names there will be.
    pub fn new(text: &'t [u8], expected: usize) -> Self {
        let numbered = Numbered { dense: vec![None; expected], ..Numbered::default() };
        Self { text, named: HashMap::default(), numbered, expected }
    }

    #[inline]
    pub fn get(&self, name: Name) -> Option<T> {
        match name {
            Name::Text(span) => self.named.get(&*unquoted(self.text, span)).copied(),
            Name::Number(number) => self.numbered.get(number),
            Name::None => None,
        }
    }

    /// Returns whether the name is new.
    #[inline]
    pub fn insert(&mut self, name: Name, item: T) -> bool {
        match name {
            Name::Text(span) => {
                // Many functions have only numbers, so room for names is made when the first comes.
                if self.named.is_empty() {
                    self.named.reserve(self.expected * 2 / 3);
                }
                self.named.insert(unquoted(self.text, span), item).is_none()
            }
            Name::Number(number) => self.numbered.insert(number, item),
            Name::None => true,
        }
    }
}
