//! Adds the functions of other modules to one, so that its calls of them can be followed.

use foldhash::{HashMap, HashSet};

use super::attributes::Linkage;
use super::outline::{EntryKind, Outline};
use super::tables::{prepared, read_tables};
use crate::ir::names::plain_name;
use crate::ir::{Global, GlobalId, GlobalKind, Module, Name, Op, Span};

/// The functions that a module's text defines for other modules to call, as far as a quick look shows.
pub(crate) fn exported_functions(text: &str) -> Vec<String> {
    let (outline, _) = Outline::scan(text, 0, 1);
    let exported = outline.entries.iter().filter(|entry| {
        let (mut cursor, mut linkage) = (entry.start, Linkage::default());
        let keyword = cursor.take_word();
        linkage.note(keyword);
        matches!(entry.kind, EntryKind::Definition { .. }) && !linkage.is_local && keyword != b"available_externally"
    });
    exported.map(|entry| plain_name(text, entry.name).into_owned()).collect()
}

/// A module that gains the definitions of others. Its own ids and lines stay as they are.
pub(crate) struct Linker {
    pub module: Module,
    /// The globals that all modules share, by their own names.
    shared: HashMap<String, GlobalId>,
    /// The names in use. Results refer to globals by name, so each must have its own.
    taken: HashSet<String>,
}

impl Linker {
    pub fn new(module: Module) -> Self {
        let names = module.globals.iter().map(|global| module.plain_name(global.name).into_owned());
        let shared = names.clone().zip((0..).map(GlobalId)).filter(|&(_, id)| !module.global(id).is_local).collect();
        Self { shared, taken: names.collect(), module }
    }

    /// Appends another module's text and takes in its globals. A function that `is_chosen` by its name serves all calls
    /// of that name, and any other only those of its own module. Nothing is taken from a module that cannot be read.
    pub fn add(&mut self, text: String, is_chosen: impl Fn(&str) -> bool) {
        let own = &mut self.module;
        let first_node = own.metadata.entries().map(|(number, _)| number.saturating_add(1)).max().unwrap_or(0);
        let length = own.text.len();
        own.text.push('\n');
        let (start, line) = (own.text.len(), memchr::memchr_iter(b'\n', own.text.as_bytes()).count() as u32 + 1);
        append_renumbered(&mut own.text, &prepared(text), first_node);
        let other = read_tables(&own.text, start, line, true).ok().filter(|other| other.big_endian == own.big_endian);
        let Some(other) = other else { return own.text.truncate(length) };
        other.metadata.entries().for_each(|(number, offset)| _ = own.metadata.insert(number, offset));
        own.linked_from.get_or_insert(length);
        let first_body = own.functions.len() as u32;
        let ids: Vec<_> =
            other.globals.into_iter().map(|global| self.resolve(global, first_body, &is_chosen)).collect();
        for mut function in other.functions {
            function.global = ids[function.global.0 as usize];
            for value in &mut function.values {
                if let Op::Global(global) = &mut value.op {
                    *global = ids[global.0 as usize];
                }
            }
            self.module.functions.push(function);
        }
    }

    fn resolve(&mut self, mut global: Global, first_body: u32, is_chosen: impl Fn(&str) -> bool) -> GlobalId {
        let name = self.module.plain_name(global.name).into_owned();
        let mut is_shared = !global.is_local;
        let known = self.shared.get(&name).copied();
        if let GlobalKind::Function { body: Some(body), .. } = &mut global.kind {
            *body += first_body;
            is_shared &= is_chosen(&name) && known.is_none_or(|known| self.module.global(known).is_declaration());
        }
        if let Some(known) = known.filter(|_| is_shared) {
            let known_global = &mut self.module.globals[known.0 as usize];
            // A variable that turns out to be an alias may overlap another.
            if known_global.is_declaration() && !global.is_declaration()
                || matches!((&known_global.kind, &global.kind), (GlobalKind::Variable { .. }, GlobalKind::Alias))
            {
                *known_global = Global { name: known_global.name, ..global };
            }
            return known;
        }
        let id = GlobalId(self.module.globals.len() as u32);
        if is_shared {
            self.shared.insert(name.clone(), id);
        }
        if !self.taken.insert(name.clone()) {
            global.name = self.rename(global.name, &name, id);
        }
        self.module.globals.push(global);
        id
    }

    /// Spells a new name in a comment at the end of the text.
    fn rename(&mut self, old: Name, plain: &str, id: GlobalId) -> Name {
        let suffix = (id.0..).find(|suffix| self.taken.insert(format!("{plain}.{suffix}"))).unwrap_or_default();
        let spelling = self.module.spelling(old).trim_matches('"').to_owned();
        let text = &mut self.module.text;
        text.push_str("\n; ");
        let start = text.len() as u32;
        text.push_str(&format!("\"{spelling}.{suffix}\""));
        Name::Text(Span { start, end: text.len() as u32 })
    }
}

/// Copies IR, with `first_node` added to the number of each metadata node.
fn append_renumbered(target: &mut String, mut text: &str, first_node: u32) {
    while let Some(at) = memchr::memchr3(b'!', b'"', b';', text.as_bytes()) {
        let (before, after) = text.split_at(at + 1);
        target.push_str(before);
        let length = match text.as_bytes()[at] {
            b'!' => after.bytes().take_while(u8::is_ascii_digit).count(),
            b'"' => after.find('"').map_or(after.len(), |end| end + 1),
            _ => after.find('\n').unwrap_or(after.len()),
        };
        let token;
        (token, text) = after.split_at(length);
        match token.parse::<u32>().ok().filter(|_| before.ends_with('!')) {
            Some(number) => target.push_str(&(u64::from(number) + u64::from(first_node)).to_string()),
            None => target.push_str(token),
        }
    }
    target.push_str(text);
}
