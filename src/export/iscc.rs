//! Assignments for iscc, barvinok's calculator.

use super::unions::{self, Unions};
use super::{Job, notes};
use crate::isl::Result;

/// The operations of iscc, which it does not take as names.
pub(super) const RESERVED: &str = "aff after any assert before card coalesce codegen coefficients cross cross_range \
    deltas deltas_map dom domain domain_map identity last lattice_width lb lexmax lexmin lift lpoly map minimizing \
    params parse_file poly pow print ran range range_map read respecting sample scan schedule solutions source sum \
    typeof ub under unwrap upoly using vertices wrap write zip";

pub(super) fn write(job: &mut Job<'_, '_>) -> Result<String> {
    let unions = Unions::new(&job.polyhedra)?;
    job.warn_of_disjointness("a comment");
    let mut text = notes::comment(&job.notes, "#");
    for (name, value) in [
        ("Context", unions.context),
        ("Assumptions", unions.assumptions),
        ("Domain", unions.domain),
        ("Read", unions.reads),
        ("MustWrite", unions.must_writes),
        ("MayWrite", unions.may_writes),
        ("Schedule", unions::flat_schedule(&job.polyhedra)?.to_text()?),
    ] {
        text += &format!("{name} := {value};\n");
    }
    Ok(text)
}
