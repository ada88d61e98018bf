//! Reads the exports of random models back.

mod c;
mod openscop;

use super::{ExportOptions, Format, notes};
use crate::deps::tests::random;

#[test]
fn a_note_stays_on_its_line() {
    let comment = notes::comment(&["%\"größe\nint x;\u{2028}\"".into()], "#");
    assert_eq!(comment, "# %\"größe\\nint x;\\u{2028}\"\n");
}

#[test]
fn what_a_format_cannot_carry_is_kept_and_warned_of() {
    let has_may_write = |scop: &crate::ScopInfo| {
        let mut accesses = scop.statements.iter().flat_map(|statement| &statement.accesses);
        accesses.any(|access| !access.exact && access.kind == crate::model::AccessKind::Write)
    };
    let mut scop = (0..).map(random::model).find(has_may_write).unwrap();
    scop.assumptions = "[n] -> { : n >= 2 }".into();
    scop.assumed_disjoint = vec![("A".into(), "B".into())];
    for format in [Format::Isl, Format::Iscc, Format::Jscop, Format::OpenScop, Format::C] {
        let export = scop.export(format, &ExportOptions::default()).unwrap();
        let warns = |subject| export.warnings.iter().any(|warning| warning.contains(subject));
        assert!(
            export.text.contains("A and B do not overlap") && export.text.contains("parameter n = %n"),
            "{format:?}"
        );
        assert!(warns("must not overlap"), "{format:?}");
        assert_eq!(warns("assumptions"), matches!(format, Format::Jscop | Format::OpenScop), "{format:?}");
        assert_eq!(warns("may-writes"), format == Format::Jscop, "{format:?}");
    }
}

#[test]
fn a_malformed_model_and_a_spent_quota_are_errors() {
    let mut scop = random::model(0);
    let starved = ExportOptions { max_isl_operations: 10, ..ExportOptions::default() };
    assert!(scop.export(Format::Isl, &starved).unwrap_err().is_quota());
    scop.statements[0].domain = "{ S0[".into();
    let error = scop.export(Format::Isl, &ExportOptions::default()).unwrap_err();
    assert!(!error.is_quota() && error.to_string().contains("{ S0["), "{error}");
}

#[cfg(feature = "isl-objects")]
#[test]
fn a_model_converts_to_objects_in_the_callers_context() -> Result<(), super::isl_rs::LibISLError> {
    use super::isl_rs::{Context, UnionMap, UnionSet};
    let (scop, context) = (random::model(1), Context::alloc());
    let objects = scop.to_isl(&context).unwrap();
    let (mut domain, mut flat) = (UnionSet::read_from_str(&context, "{}")?, UnionMap::read_from_str(&context, "{}")?);
    for statement in &scop.statements {
        domain = domain.union(UnionSet::read_from_str(&context, &statement.domain)?)?;
        flat = flat.union(UnionMap::read_from_str(&context, &statement.schedule)?)?;
    }
    assert!(objects.domain.is_equal(&domain)? && objects.must_writes.is_subset(&objects.may_writes)?);
    let order = |times: UnionMap| {
        let times = times.intersect_domain_union_set(domain.copy()?)?;
        times.copy()?.lex_lt_union_map(times)
    };
    assert!(order(objects.schedule.get_map()?)?.is_equal(&order(flat)?)?);
    Ok(())
}
