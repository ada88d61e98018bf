//! Private arrays: each iteration gets a copy in storage of its own, and the last one also writes the program's memory.

use crate::codegen::with_vocabulary;
use crate::deps::{self, Polyhedra};
use crate::integer::{Expr, Function, Symbol};
use crate::ir::Type;
use crate::isl::{self, Context, Dim};
use crate::scop::code::{Code, Operation};
use crate::scop::{ArrayId, Scop, Tuple};

/// An array whose first subscripts are the counters of the loops that it is private to.
#[derive(Clone)]
pub(super) struct Copies {
    pub array: ArrayId,
    /// The number of those loops.
    pub depth: usize,
    /// Whether a statement's dimensions are those of the last iteration that writes it.
    pub is_last: Expr,
}

/// The model in which the private arrays among those that are wanted have copies.
pub(super) fn with_copies(
    scop: &Scop,
    context: &Context,
    is_wanted: impl Fn(ArrayId) -> bool,
) -> isl::Result<(Scop, Vec<Copies>)> {
    let polyhedra = Polyhedra::new(scop, context);
    let can_move = |array| is_wanted(array) && scop.code.as_deref().is_some_and(|code| can_move(scop, code, array));
    let (expanded, private) = deps::expand_arrays(&polyhedra, can_move);
    let mut copies = Vec::new();
    for &(deps::Private { array, .. }, depth) in &private {
        context.renew_quota();
        match last_iteration(&Polyhedra::new(&expanded, context), array, depth) {
            Err(isl::Error::Quota) => {}
            found => copies.extend(found?.map(|is_last| Copies { array, depth, is_last })),
        }
    }
    context.renew_quota();
    if copies.len() == private.len() {
        return Ok((expanded, copies));
    }
    Ok((deps::expand_arrays(&polyhedra, |array| copies.iter().any(|it| it.array == array)).0, copies))
}

/// Whether each access is a load or a store of one element of one type, whose address follows from the model alone.
fn can_move(scop: &Scop, code: &Code, array: ArrayId) -> bool {
    let (mut types, size) = (Vec::new(), scop[array].element_size);
    for body in &code.bodies {
        for node in &body.nodes {
            let accesses = &scop.accesses[node.operation.memory_accesses()];
            if accesses.iter().all(|access| access.array != array) {
                continue;
            }
            let operands = node.operands.iter().map(|&operand| &body.nodes[operand]);
            let (addresses, values): (Vec<_>, Vec<_>) =
                operands.partition(|operand| matches!(operand.operation, Operation::Element(_)));
            match (&node.operation, accesses, &addresses[..], &values[..]) {
                (Operation::Load(_), [only], [_], []) if only.is_exact => types.push(node.ty),
                (Operation::Store(_), [only], [_], [value]) if only.is_exact => types.push(value.ty),
                _ => return false,
            }
        }
    }
    let fills_an_element = |ty: &Type| matches!(ty, Type::Scalar(_)) && ty.store_size() == Some(size);
    [1, 2, 4, 8].contains(&size)
        && types.len() == scop.accesses.iter().filter(|access| access.array == array).count()
        && types.iter().all(|ty| *ty == types[0] && fills_an_element(ty))
}

/// The test for the last iteration that writes an expanded array. `None` unless it writes all that the others do.
fn last_iteration(polyhedra: &Polyhedra, array: ArrayId, depth: usize) -> isl::Result<Option<Expr>> {
    let (scop, context, rank) = (polyhedra.scop, polyhedra.context, polyhedra.scop[array].rank);
    let writes = scop.accesses.iter().filter(|access| access.array == array && access.is_write).map(|write| {
        let relation = scop.isl_relation(context, write.statement, Tuple { name: None, rank }, &write.footprints)?;
        relation.intersect_domain(polyhedra.domain(write.statement)?)?.range()
    });
    let Some(written) = writes.reduce(|all, more| all?.union(more?)) else { return Ok(None) };
    let written = written?.intersect_params(scop.isl_simple_facts(context)?)?.coalesce()?;
    if written.is_empty()? || !written.is_bounded()? {
        return Ok(None);
    }
    let last = written.clone().project_out(Dim::SET, depth, rank - depth)?.lexmax()?;
    let by_last = written.clone().intersect(last.clone().add_dims(Dim::SET, rank - depth)?)?;
    let elements = written.intersect_params(polyhedra.valid()?)?.project_out(Dim::SET, 0, depth)?;
    if !elements.is_subset(&by_last.project_out(Dim::SET, 0, depth)?)? {
        return Ok(None);
    }
    let tests = (0..depth).map(|level| {
        let value = last.clone().project_out(Dim::SET, 0, level)?.extreme(true)?;
        let value = with_vocabulary(scop, |vocabulary| value.to_expr(value.clone().domain()?, vocabulary))?;
        Ok(Expr::Symbol(Symbol::Dimension(level)).with(Function::Equal, value))
    });
    Ok(Some(Expr::all(tests.collect::<isl::Result<Vec<_>>>()?)))
}
