//! Says in the source's terms what a parameter stands for.

use crate::affine::{Solver, Var, VarKind};
use crate::detect::{DetectionContext, describe_operand};
use crate::expression::{Expression, Operator};

/// The formula of a parameter, unless there is no debug information or its `name` says as much.
pub(super) fn definition(
    context: &DetectionContext,
    solver: &Solver,
    var: Var,
    name: &str,
    value: &Expression,
) -> Option<String> {
    if context.scope.function.debug.is_none() || matches!(solver.kind(var), VarKind::Product(_)) {
        return None;
    }
    let formula = in_source_terms(context, value)?;
    let text = formula.to_string();
    let bare = text.strip_prefix('(').and_then(|it| it.strip_suffix(')')).filter(|_| formula.args.is_empty());
    let is_named = formula.args.is_empty() && bare.is_none() && text.rsplit(['.', '>', '%', '*']).next() == Some(name);
    let text = bare.unwrap_or(&text);
    (!is_named && text.contains(char::is_alphabetic)).then(|| text.into())
}

/// The same expression for reading: without casts, and with the source's words for its values and loads.
fn in_source_terms(context: &DetectionContext, value: &Expression) -> Option<Expression> {
    let (parameters, facts) = (&context.evolution.parameters, context.scope.facts);
    match value.op {
        Operator::Value | Operator::Load => {
            let source =
                parameters.named_by(value).or_else(|| Some(parameters.get(parameters.find(value)?)?.source))?;
            Some(Expression::named(value.ty.clone(), describe_operand(facts, source)))
        }
        Operator::ZExt | Operator::SExt | Operator::Trunc | Operator::PtrToInt => {
            in_source_terms(context, &value.args[0])
        }
        _ => {
            let args = value.args.iter().map(|operand| in_source_terms(context, operand)).collect::<Option<_>>()?;
            Some(Expression { args, ty: value.ty.clone(), name: None, ..*value })
        }
    }
}
