//! Debug information and loop hints, read from the text when they are asked for.

use super::cursor::Cursor;
use super::names::unescaped;
use super::{Module, SourceLocation};

/// What the `!llvm.loop` node of a loop says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct LoopHints {
    /// The `DILocation` at which the loop starts in the source.
    pub start: Option<u32>,
    /// The name of each property, such as `llvm.loop.mustprogress`.
    pub properties: Vec<String>,
}

/// How many enclosing scopes or inlined calls are followed. Broken input may link them in a cycle.
pub(super) const LONGEST_CHAIN: usize = 256;

impl Module {
    /// The place of a `DILocation` or a `DISubprogram`.
    pub(crate) fn source_location(&self, node: u32) -> Option<SourceLocation> {
        let number = |key| self.field(node, key).and_then(|mut value| value.number().ok()).unwrap_or(0);
        let file = self.scopes(node).find_map(|scope| self.field(scope, "file")?.node())?;
        Some(SourceLocation {
            directory: self.field(file, "directory").and_then(string).unwrap_or_default(),
            file: string(self.field(file, "filename")?)?,
            line: number("line"),
            column: number("column"),
        })
    }

    /// The `DILocation` of the call through which the compiler inlined this one. Following these always ends.
    pub(crate) fn inlined_at(&self, node: u32) -> Option<u32> {
        let caller = |&inner: &u32| self.field(inner, "inlinedAt")?.node();
        let mut callers = std::iter::successors(caller(&node), caller);
        callers.next().filter(|_| callers.nth(LONGEST_CHAIN).is_none())
    }

    /// The line of a `DILocation`, if it has one.
    pub(crate) fn source_line(&self, node: u32) -> Option<u32> {
        self.field(node, "line")?.number().ok().filter(|&line| line > 0)
    }

    /// The node that a field names.
    pub(crate) fn node_field(&self, node: u32, key: &str) -> Option<u32> {
        self.field(node, key)?.node()
    }

    /// The name of a variable, a member or a function.
    pub(crate) fn variable_name(&self, node: u32) -> Option<String> {
        string(self.field(node, "name")?)
    }

    pub(crate) fn loop_hints(&self, node: u32) -> LoopHints {
        let mut hints = LoopHints::default();
        for child in self.items(node).filter_map(|mut item| item.node()) {
            match self.items(child).next() {
                Some(mut first) if first.peek() == b'!' => {
                    first.advance(1);
                    hints.properties.extend(string(first));
                }
                Some(_) if self.field(child, "scope").is_some() => hints.start = hints.start.or(Some(child)),
                _ => {}
            }
        }
        hints
    }

    /// The value of `key: value` in a node such as `!DILocation(..)`.
    pub(super) fn field(&self, node: u32, key: &str) -> Option<Cursor<'_>> {
        self.items(node).find_map(|mut item| (item.eat_word(key) && item.eat(b':')).then_some(item))
    }

    pub(super) fn items(&self, node: u32) -> impl Iterator<Item = Cursor<'_>> {
        self.metadata.get(node).into_iter().flat_map(|offset| node_items(&self.text, offset))
    }
}

/// The start of each item of the tuple or the specialised node that is written at `offset`.
pub(super) fn node_items(text: &str, offset: u32) -> impl Iterator<Item = Cursor<'_>> {
    let mut first = Cursor::new(text, offset as usize);
    first.eat(b'!');
    first.take_word();
    let is_open = first.eat(b'(') || first.eat(b'{');
    let mut next = is_open.then_some(first);
    let mut is_first = true;
    std::iter::from_fn(move || {
        let mut item = next.take()?;
        let is_item = std::mem::take(&mut is_first) || (item.skip_item().is_ok() && item.eat(b','));
        next = is_item.then_some(item);
        next
    })
}

pub(super) fn string(mut cursor: Cursor<'_>) -> Option<String> {
    let bytes = (cursor.peek() == b'"').then(|| cursor.string().ok())??;
    Some(String::from_utf8_lossy(&unescaped(bytes)).into_owned())
}
