//! Unions of maps between the instances of statements. A large SCoP has megabytes of them, and runs ask about few.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::{Relation, parse};

/// The pieces between each two statements, which are parsed when they are first needed.
pub(in crate::verify) struct Pairs<'t> {
    /// What precedes the opening brace.
    declarations: &'t str,
    by_ends: HashMap<[&'t str; 2], Pieces<'t>>,
}

#[derive(Default)]
struct Pieces<'t> {
    texts: Vec<&'t str>,
    parsed: OnceCell<Result<Vec<Relation>, String>>,
}

impl<'t> Pairs<'t> {
    pub fn new(text: &'t str) -> Result<Self, String> {
        let braced = text.trim_end().strip_suffix('}').and_then(|rest| rest.split_once('{'));
        let (declarations, body) = braced.ok_or_else(|| format!("a brace is missing in `{text}`"))?;
        let mut by_ends = HashMap::<_, Pieces>::default();
        for piece in body.split(';') {
            let (source, sink) = piece.split_once('>').unwrap_or((piece, ""));
            let ends = [source, sink].map(|tuple| tuple.split_once('[').map_or("", |(name, _)| name.trim()));
            by_ends.entry(ends).or_default().texts.push(piece);
        }
        Ok(Self { declarations, by_ends })
    }

    /// Whether it has the parameters and the instances of a source and a sink in `variables`. `None` if that is too
    /// hard to tell. Fails with what is wrong with the text.
    pub fn has(&self, ends: [&'t str; 2], parameters: &[&str], variables: &[i128]) -> Result<Option<bool>, String> {
        let Some(pieces) = self.by_ends.get(&ends) else { return Ok(Some(false)) };
        let parsed = pieces.parsed.get_or_init(|| {
            let text = format!("{}{{ {} }}", self.declarations, pieces.texts.join(";"));
            parse::pieces(&text, parameters).map_err(|cause| format!("{cause} in `{text}`"))
        });
        let mut answer = Some(false);
        for piece in parsed.as_ref()? {
            match piece.contains(variables) {
                Some(true) => return Ok(Some(true)),
                Some(false) => {}
                None => answer = None,
            }
        }
        Ok(answer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_pair_in_a_union() {
        let text =
            "[n] -> { S[i] -> T[i' = 1 + i] : i < n; S[i] -> S[i'] : exists (e0, e1 = floor((i)/2): 3e0 = i' - e1) }";
        let pairs = Pairs::new(text).unwrap();
        let has = |sink, from, to| pairs.has(["S", sink], &["n"], &[5, from, to]).unwrap().unwrap();
        assert_eq!(
            [has("T", 4, 5), has("T", 5, 6), has("S", 4, 8), has("S", 4, 5), has("S", 4, 6)],
            [true, false, true, true, false]
        );
    }

    #[test]
    fn refuses_bad_text() {
        let has = |text| Pairs::new(text)?.has(["S", "S"], &[], &[0, 1]);
        assert!(has("{ S[i] -> S[i + m] }").unwrap_err().contains("a variable is missing"));
        assert!(has("S[i] -> S[i + 1]").unwrap_err().contains("a brace is missing"));
    }
}
