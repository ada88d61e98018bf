//! What the verdict on a loop rests on, in words.

use std::collections::{BTreeSet, HashSet};

use crate::deps::Site;
use crate::model::{Assumption, ScopInfo};
use crate::scop::{ArrayId, LoopId, Scop};

/// A bound from here on says only that a value is not near the limits of its type.
const REMOTE_BITS: u32 = 30;
const LONGEST_FORMULA: usize = 40;

/// The binary logarithm of a formula's largest number, if that is remote.
pub(crate) fn remoteness(formula: &str) -> Option<u32> {
    let words = formula.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    words.filter_map(|word| word.parse::<u128>().ok()?.checked_ilog2()).max().filter(|&bits| bits >= REMOTE_BITS)
}

/// The assumptions of a model: each as a formula if that would mean something to the source's author, or else by its
/// purpose.
pub(super) fn of_model(info: &ScopInfo) -> Vec<String> {
    let mut conditions = Vec::new();
    for Assumption { condition, reason, .. } in &info.assumed_because {
        let text = match remoteness(condition).is_some() {
            true => "no index overflows".into(),
            false => in_source_terms(info, condition).map_or_else(|| reason.clone(), |formula| format!("`{formula}`")),
        };
        conditions.extend((!conditions.contains(&text)).then_some(text));
    }
    let mut accesses = info.statements.iter().flat_map(|statement| &statement.accesses);
    conditions.extend(accesses.any(|it| it.assumed_within_rows).then(|| "subscripts stay within their bounds".into()));
    conditions
}

/// A condition with each parameter's formula for its name, unless one of them would tell the reader nothing.
fn in_source_terms(info: &ScopInfo, condition: &str) -> Option<String> {
    let is_separator = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
    let spell = |piece: &str| {
        let word = piece.trim_end_matches(is_separator);
        let rest = &piece[word.len()..];
        match info.parameters.iter().find(|it| it.name == word).and_then(|it| it.text.as_deref()) {
            Some(text) if text.len() > LONGEST_FORMULA || text.contains('…') => None,
            Some(text) if text.split(' ').any(|part| part.chars().all(is_separator)) => Some(format!("({text}){rest}")),
            Some(text) => Some(format!("{text}{rest}")),
            // Values that derive from one variable are told apart by a number.
            None if word.rsplit_once('_').is_some_and(|(_, suffix)| suffix.parse::<u32>().is_ok()) => None,
            None => Some(piece.to_owned()),
        }
    };
    // One variable may be read twice, and give two parameters.
    let words: Vec<_> = condition.split(is_separator).collect();
    let named = info.parameters.iter().filter(|it| words.contains(&&*it.name));
    let mut seen = HashSet::new();
    named.map(|it| it.text.as_ref().unwrap_or(&it.name)).all(|spelling| seen.insert(spelling)).then_some(())?;
    condition.split_inclusive(is_separator).map(spell).collect()
}

/// The overlaps that a loop's verdict rules out. For the sake of one short sentence it may rule out more.
pub(super) fn of_aliasing(scop: &Scop, id: LoopId) -> Vec<String> {
    if scop.assumed_disjoint.is_empty() {
        return Vec::new();
    }
    let [mut is_touched, mut is_written, mut is_fixed] = std::array::from_fn(|_| vec![false; scop.arrays.len()]);
    for site in Site::all_in(scop, id) {
        is_touched[site.access.array.0] = true;
        is_written[site.access.array.0] |= site.is_write();
    }
    // The whole model is wrong if anything overwrites these.
    let fixed = scop.invariant_loads.iter().map(|load| load.array).chain(scop.arrays.iter().filter_map(|it| it.rows));
    fixed.for_each(|array| is_fixed[array.0] = true);
    let (mut written, mut others, mut conditions) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    let name = |array: &ArrayId| format!("`{}`", scop[*array].name);
    for (target, other) in scop.assumed_disjoint.iter().flat_map(|&(a, b)| [(a, b), (b, a)]) {
        if target == other {
            conditions.extend(is_written[target.0].then(|| format!("the rows of {} do not overlap", name(&target))));
        } else if (is_written[target.0] && is_touched[other.0]) || (is_fixed[other.0] && !is_fixed[target.0]) {
            written.insert(target);
            others.insert(other);
        }
    }
    conditions.dedup();
    let (others, written): (Vec<_>, Vec<_>) =
        (others.difference(&written).map(name).collect(), written.iter().map(name).collect());
    conditions.extend(match (written.len(), others.len()) {
        (0, _) => None,
        (_, 0) | (1, 1) => Some(format!("{} do not overlap", listed(&[written, others].concat(), "and"))),
        (1, _) => Some(format!("{} does not overlap {}", written[0], listed(&others, "or"))),
        _ => Some(format!("{} overlap neither each other nor {}", listed(&written, "and"), listed(&others, "or"))),
    });
    conditions
}

fn listed(names: &[String], conjunction: &str) -> String {
    match names {
        [first @ .., last] if !first.is_empty() => format!("{} {conjunction} {last}", first.join(", ")),
        _ => names.concat(),
    }
}
