//! Renames the parameters and arrays whose names are words of a format's own language.

use std::borrow::Cow;

use crate::model::ScopInfo;

/// Replaces each name among the words of `reserved`, in all that isl reads. Returns a note on each.
pub(super) fn avoid(reserved: &str, scop: &mut Cow<'_, ScopInfo>) -> Vec<String> {
    let mut notes = Vec::new();
    for word in reserved.split_whitespace() {
        if !has_name(scop, word) {
            continue;
        }
        let mut name = format!("{word}_");
        while has_name(scop, &name) {
            name.push('_');
        }
        for text in texts(scop.to_mut()) {
            *text = map_words(text, |found| (found == word).then(|| name.clone()));
        }
        notes.push(format!("{word} is spelled {name} below"));
    }
    notes
}

fn has_name(scop: &ScopInfo, name: &str) -> bool {
    scop.parameters.iter().any(|it| it.name == name) || scop.arrays.iter().any(|it| it.name == name)
}

fn texts(scop: &mut ScopInfo) -> Vec<&mut String> {
    let mut texts = vec![&mut scop.context, &mut scop.assumptions];
    texts.extend(scop.parameters.iter_mut().map(|parameter| &mut parameter.name));
    texts.extend(scop.arrays.iter_mut().map(|array| &mut array.name));
    for statement in &mut scop.statements {
        texts.extend([&mut statement.domain, &mut statement.schedule]);
        texts.extend(statement.accesses.iter_mut().flat_map(|access| [&mut access.array, &mut access.relation]));
    }
    texts
}

/// Whether `character` can be part of a name or a number.
pub(super) fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Replaces the names and numbers for which `replacement` has something.
pub(super) fn map_words(text: &str, replacement: impl Fn(&str) -> Option<String>) -> String {
    let mut result = String::with_capacity(text.len());
    for piece in text.split_inclusive(|character| !is_in_word(character)) {
        let word = piece.trim_end_matches(|character| !is_in_word(character));
        result.extend([replacement(word).as_deref().unwrap_or(word), &piece[word.len()..]]);
    }
    result
}
