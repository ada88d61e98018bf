//! Looking things up by name, and saying what else was meant.

use std::fmt;

const MAX_NEAR_MATCHES: usize = 5;

/// The least Jaro similarity of a name worth suggesting.
const NEAR: f64 = 0.7;

/// A name that does not stand for the kind of thing that was asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NameError {
    /// What was looked for, such as `block`.
    pub kind: &'static str,
    /// The name as it was given.
    pub name: String,
    /// The most similar names of that kind, best first. If there are only a few of that kind, all of them.
    pub near_matches: Vec<String>,
}

impl NameError {
    pub(super) fn new(kind: &'static str, name: &str, candidates: impl Iterator<Item = String>) -> Self {
        let wanted = bare(name).to_lowercase();
        let score = |candidate: &str| {
            let candidate = bare(candidate).to_lowercase();
            // A mangled name holds the name in the source.
            strsim::jaro(&wanted, &candidate).max(if candidate.contains(&wanted) { NEAR } else { 0.0 })
        };
        let mut scored: Vec<_> = candidates.map(|candidate| (score(&candidate), candidate)).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        if scored.len() > MAX_NEAR_MATCHES {
            scored.retain(|&(score, _)| score >= NEAR);
        }
        let near_matches = scored.into_iter().take(MAX_NEAR_MATCHES).map(|(_, candidate)| candidate).collect();
        Self { kind, name: name.into(), near_matches }
    }
}

impl fmt::Display for NameError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "there is no {} named `{}`", self.kind, self.name)?;
        if !self.near_matches.is_empty() {
            write!(out, "; near matches: {}", self.near_matches.join(", "))?;
        }
        Ok(())
    }
}

impl std::error::Error for NameError {}

/// A name without its sigil and its quotes.
pub(super) fn bare(name: &str) -> &str {
    let name = name.strip_prefix(['%', '@']).unwrap_or(name);
    name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(name)
}
