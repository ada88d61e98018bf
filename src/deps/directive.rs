//! The OpenMP directive that makes a loop of the source run as its verdict allows.

use std::collections::BTreeMap;

use super::loops::Reordering;
use super::site::Site;
use super::solver::Solver;
use crate::ir::Encoding;
use crate::scop::{
    ArrayId, LoopId, ReductionOperator, Role, Scop, Section, SourceLoop, SourceVariable, Storage, Variant,
};

/// A copy of more bytes may not fit on a thread's stack.
const LARGE_COPY: u64 = 1 << 20;

/// In the order in which they are printed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Clause {
    Private,
    FirstPrivate,
    LastPrivate,
    /// With its step.
    Linear(String),
    Reduction(&'static str),
}

/// A directive for one loop.
#[derive(Clone, Debug, Default)]
pub(crate) struct Directive {
    is_fortran: bool,
    clauses: BTreeMap<Clause, Vec<String>>,
    counter: Option<String>,
    /// What must hold for the clauses to give the loop's results.
    pub conditions: Vec<String>,
}

/// Makes the directive of one loop.
struct Writer<'w, 'a> {
    solver: &'w mut Solver<'a>,
    id: LoopId,
    source: &'a SourceLoop,
    reordering: &'w Reordering,
    directive: Directive,
}

impl<'a> Solver<'a> {
    /// The directive for a loop whose iterations may be reordered, or else why none is enough.
    pub fn directive(&mut self, id: LoopId, reordering: &Reordering) -> Result<Directive, String> {
        let source =
            self.scop.source_loops.get(id.0).ok_or("a saved or edited model does not have the source's variables")?;
        let source = source.as_ref().map_err(|&reason| reason)?;
        let conditions = Vec::from_iter(source.condition.map(String::from));
        let directive = Directive { is_fortran: source.is_fortran, conditions, ..Directive::default() };
        let mut writer = Writer { solver: self, id, source, reordering, directive };
        source.variables.iter().try_for_each(|variable| writer.add(variable))?;
        writer.directive.clauses.values_mut().for_each(|names| names.sort());
        Ok(writer.directive)
    }
}

impl Directive {
    /// Such as `parallel for private(j) reduction(+:s)`. It collapses as many loops as `of` has fitting directives for.
    pub fn text<'d>(&'d self, scop: &Scop, id: LoopId, of: impl Fn(LoopId) -> Option<&'d Self>) -> String {
        let inner = |&(id, directive): &(LoopId, &'d Self)| {
            let nested = scop.source_loops[id.0].as_ref().ok()?.nested?;
            Some((nested, of(nested).filter(|inner| directive.covers(inner))?))
        };
        let mut text = String::from(if self.is_fortran { "parallel do" } else { "parallel for" });
        match std::iter::successors(Some((id, self)), inner).count() {
            1 => {}
            loops => text += &format!(" collapse({loops})"),
        }
        for (clause, names) in &self.clauses {
            let names = names.join(", ");
            text += &match clause {
                Clause::Private => format!(" private({names})"),
                Clause::FirstPrivate => format!(" firstprivate({names})"),
                Clause::LastPrivate => format!(" lastprivate({names})"),
                Clause::Linear(step) => format!(" linear({names}:{step})"),
                Clause::Reduction(operator) => format!(" reduction({operator}:{names})"),
            };
        }
        text
    }

    /// Whether these clauses also serve for the iterations of the loop that is this one's body.
    fn covers(&self, inner: &Self) -> bool {
        let items = |directive: &Self| -> Vec<_> {
            let all = directive.clauses.iter().flat_map(|(clause, names)| names.iter().map(move |name| (clause, name)));
            let is_counter = |it: &(&Clause, &String)| *it.0 == Clause::Private && inner.counter.as_ref() == Some(it.1);
            all.filter(|it| !is_counter(it)).map(|(clause, name)| (clause.clone(), name.clone())).collect()
        };
        let own = items(self);
        own == items(inner) && own.iter().all(|it| matches!(it.0, Clause::Private | Clause::Reduction(_)))
    }
}

impl<'a> Writer<'_, 'a> {
    fn add(&mut self, variable: &SourceVariable) -> Result<(), String> {
        let name = &variable.name;
        let clauses = match &variable.storage {
            &Storage::Counter { is_used_later } => {
                self.directive.counter = Some(name.clone());
                if !is_used_later && variable.objection.is_none() {
                    return Ok(());
                }
                self.directive.conditions.push("the loop runs at least once".into());
                vec![Clause::LastPrivate]
            }
            Storage::Registers(roles) => self.for_registers(variable, roles)?,
            &Storage::Memory { array, ref section, .. } if self.is_reduced(array) => {
                if let Some(Section { text, length, encoding }) = section {
                    let clause = self.reduction(array, text, *encoding)?;
                    self.directive.clauses.entry(clause).or_default().push(text.clone());
                    if !length.parse().is_ok_and(|count: u64| (1..LARGE_COPY / 16).contains(&count)) {
                        self.condition(format!("`{text}` is not empty, and fits on each thread's stack"));
                    }
                    return Ok(());
                }
                self.check_reducible(variable, array)?;
                vec![self.reduction(array, name, variable.ty.encoding)?]
            }
            Storage::Memory { array, .. } if self.reordering.counters.contains(array) => return Err(irregular(name)),
            &Storage::Memory { array, is_always_set, .. } => self.for_memory(name, array, is_always_set)?,
        };
        if let Some(objection) = variable.objection.filter(|_| !clauses.is_empty()) {
            return Err(format!("each thread needs its own `{name}`, but {objection}"));
        }
        if variable.ty.bytes >= LARGE_COPY && !clauses.is_empty() {
            let megabytes = variable.ty.bytes.div_ceil(1 << 20);
            self.directive.conditions.push(format!("each thread's stack has {megabytes} MB for `{name}`"));
        }
        if variable.is_imported && !clauses.is_empty() {
            self.condition(format!("no `use` renames `{name}`"));
        }
        clauses.into_iter().for_each(|clause| self.directive.clauses.entry(clause).or_default().push(name.clone()));
        Ok(())
    }

    fn for_registers(&mut self, variable: &SourceVariable, roles: &[Role]) -> Result<Vec<Clause>, String> {
        let (name, ty) = (&variable.name, variable.ty);
        let (mut is_first, mut is_last, mut others) = (false, false, Vec::new());
        for role in roles {
            match *role {
                Role::Dead => {}
                Role::Initial => is_first = true,
                Role::Restored => (is_first, is_last) = (true, true),
                Role::Last => is_last = true,
                Role::Linear(ref step) => others.push(Clause::Linear(step.clone())),
                Role::Carried { scalar, .. } if self.is_reduced(scalar) => {
                    others.push(self.reduction(scalar, name, ty.encoding)?);
                }
                Role::Carried { scalar, is_used_later }
                    if self.reordering.private.iter().any(|it| it.array == scalar) =>
                {
                    if is_used_later && !self.is_set_last(scalar) {
                        return Err(not_set_last(name));
                    }
                    (is_first, is_last) = (true, is_last || is_used_later);
                }
                Role::Carried { .. } | Role::Irregular => return Err(irregular(name)),
            }
        }
        match others.first() {
            None => Ok(copies(is_first, is_last)),
            Some(first) if others.len() == roles.len() && others.iter().all(|it| it == first) => {
                Ok(vec![first.clone()])
            }
            Some(_) => Err(partly_reduced(name)),
        }
    }

    fn for_memory(&mut self, name: &str, array: ArrayId, is_always_set: bool) -> Result<Vec<Clause>, String> {
        let Some(private) = self.reordering.private.iter().find(|it| it.array == array) else { return Ok(Vec::new()) };
        if private.is_last && !is_always_set && !self.source.ends_with_a_statement {
            return Err(not_set_last(name));
        }
        Ok(copies(private.is_first || self.is_read_once(array), private.is_last))
    }

    fn check_reducible(&self, variable: &SourceVariable, array: ArrayId) -> Result<(), String> {
        let (name, scop) = (&variable.name, self.solver.scop);
        let counter = scop[self.id].counter;
        let subscripts = self.sites(array).flat_map(|site| &site.access.footprints).flat_map(|it| &it.subscripts);
        let varies = |var| scop.solver.depth(var) >= scop.solver.depth(counter);
        if let Some(objection) = variable.objection {
            Err(format!("a reduction clause cannot name `{name}`, as {objection}; update a local variable"))
        } else if variable.ty.rank > 0 && scop[array].rank > 0 && !subscripts.flat_map(|it| it.vars()).any(varies) {
            Err(format!("a reduction clause would copy all of `{name}` for one element; update a local variable"))
        } else if variable.ty.element_bytes != scop[array].element_size && variable.ty.encoding != Encoding::Complex {
            Err(partly_reduced(name))
        } else {
            Ok(())
        }
    }

    fn reduction(&mut self, array: ArrayId, name: &str, encoding: Encoding) -> Result<Clause, String> {
        if self.reordering.reductions.iter().any(|it| !it.positions.is_empty()) {
            return Err("a minimum or maximum with its position needs a `declare reduction` on a struct of both".into());
        }
        let mut marks = self.sites(array).map(|site| site.access.reduction.filter(|it| !it.running_copy));
        let first = marks.next().flatten();
        let key = |mark: Option<crate::scop::Reduction>| {
            mark.map(|it| (it.operator, it.is(Variant::Logical), it.is(Variant::LowBit)))
        };
        let mark = first.filter(|_| marks.all(|mark| key(mark) == key(first)) && !self.is_read_once(array));
        let mark =
            mark.ok_or_else(|| format!("the loop does more with `{name}` than update it; update a local variable"))?;
        let is_logical = mark.is(Variant::Logical) || mark.is(Variant::LowBit) || encoding == Encoding::Boolean;
        let is_integer = matches!(encoding, Encoding::Signed | Encoding::Unsigned);
        let [in_c, in_fortran] = match (mark.operator, encoding) {
            (ReductionOperator::Add, _) if is_integer => ["+"; 2],
            (ReductionOperator::Mul, _) if is_integer => ["*"; 2],
            (ReductionOperator::FAdd, Encoding::Float | Encoding::Complex) => ["+"; 2],
            (ReductionOperator::FMul, Encoding::Float) => ["*"; 2],
            (ReductionOperator::And | ReductionOperator::Or, _) if is_integer && mark.is(Variant::LowBit) => [""; 2],
            (ReductionOperator::And, Encoding::Signed | Encoding::Unsigned | Encoding::Boolean) if is_logical => {
                ["&&", ".and."]
            }
            (ReductionOperator::Or, Encoding::Signed | Encoding::Unsigned | Encoding::Boolean) if is_logical => {
                ["||", ".or."]
            }
            (ReductionOperator::Xor, Encoding::Boolean) => ["^", ".neqv."],
            (ReductionOperator::And, _) if is_integer => ["&", "iand"],
            (ReductionOperator::Or, _) if is_integer => ["|", "ior"],
            (ReductionOperator::Xor, _) if is_integer && !is_logical => ["^", "ieor"],
            (ReductionOperator::SMin, Encoding::Signed) | (ReductionOperator::UMin, Encoding::Unsigned) => ["min"; 2],
            (ReductionOperator::SMax, Encoding::Signed) | (ReductionOperator::UMax, Encoding::Unsigned) => ["max"; 2],
            (ReductionOperator::FMin, Encoding::Float) => ["min"; 2],
            (ReductionOperator::FMax, Encoding::Float) => ["max"; 2],
            _ => [""; 2],
        };
        match in_c {
            "" => return Err(format!("OpenMP has no such reduction for the type of `{name}`")),
            "min" | "max" if encoding == Encoding::Float => {
                self.condition(format!("all that goes into `{name}` is finite"))
            }
            "&&" | "||" if is_integer => self.condition(format!("`{name}` starts as 0 or 1")),
            _ => {}
        }
        Ok(Clause::Reduction(if self.source.is_fortran { in_fortran } else { in_c }))
    }

    fn condition(&mut self, text: String) {
        if !self.directive.conditions.contains(&text) {
            self.directive.conditions.push(text);
        }
    }

    /// Whether the last iteration leaves a scalar as the whole loop does.
    fn is_set_last(&mut self, scalar: ArrayId) -> bool {
        let writes: Vec<_> = self.sites(scalar).filter(Site::is_write).collect();
        self.source.ends_with_a_statement && self.solver.is_rewritten(&writes, self.id)
    }

    fn is_reduced(&self, array: ArrayId) -> bool {
        self.reordering.reductions.iter().any(|it| it.array == array || it.positions.contains(&array))
    }

    /// Whether the model reads some of an array on entry, which the source may do in the loop.
    fn is_read_once(&self, array: ArrayId) -> bool {
        self.solver.scop.invariant_loads.iter().any(|load| load.array == array)
    }

    fn sites(&self, array: ArrayId) -> impl Iterator<Item = Site<'a>> + use<'a> {
        Site::all_in(self.solver.scop, self.id).filter(move |site| site.access.array == array)
    }
}

/// `lastprivate` copies back what no iteration has written too, even if none has run, so it needs the first value.
fn copies(is_first: bool, is_last: bool) -> Vec<Clause> {
    match (is_first, is_last) {
        (_, true) => vec![Clause::FirstPrivate, Clause::LastPrivate],
        (true, false) => vec![Clause::FirstPrivate],
        (false, false) => vec![Clause::Private],
    }
}

fn irregular(name: &str) -> String {
    format!("no clause gives `{name}` its value in each iteration; compute it from the counter")
}

fn not_set_last(name: &str) -> String {
    format!("later code may read `{name}`, which the last iteration need not set")
}

fn partly_reduced(name: &str) -> String {
    format!("no one clause serves all parts of `{name}`; use a variable for each")
}
