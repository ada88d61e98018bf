//! The C export with statement bodies. `scop` takes the program's own values, and computes the model's from them.

use std::fmt::Write;

use super::loops::Loops;
use super::{WIDE, expression, list, parameters};
use crate::codegen::{Extent, Generator, Storage};
use crate::deps::Polyhedra;
use crate::expression::{Expression, Operator};
use crate::integer::{Expr, Precedence};
use crate::ir::type_name;
use crate::isl::{Error, Result};
use crate::model::ScopInfo;
use crate::scop::code::{Code, Dialect, Printer, c_type};
use crate::scop::{ArrayId, Scop};

fn cannot<T>(why: impl std::fmt::Display) -> Result<T> {
    Err(Error::Invalid(format!("its statements cannot be written as C: {why}")))
}

/// The two functions. `check` returns 0 unless the parameters meet the assumptions.
pub(super) fn complete(
    info: &ScopInfo,
    polyhedra: &Polyhedra,
    generator: &Generator,
    integer: &str,
    check: &str,
    warnings: &mut Vec<String>,
) -> Result<String> {
    let scop = polyhedra.scop;
    let Some(code) = scop.code.as_deref() else { return cannot("a model that was saved or edited has no bodies") };
    if let Some(flaw) = code.flaw() {
        return cannot(flaw);
    }
    let mut signature = Signature::new(scop, code, integer)?;
    let mut subscripted = Vec::new();
    for (array, published) in scop.arrays.iter().zip(&info.arrays) {
        subscripted.push(if array.base.is_some() {
            signature.add_array(array, &published.sizes)?
        } else {
            array.rank == 0
        });
    }
    signature.add_inputs()?;
    let mut body = String::from(check);
    body += &disjointness(scop, generator, &signature, warnings)?;
    let release = scalars(scop, &generator.storage(&[])?, &mut body)?;

    let mut printer = Printer::new(scop, code, Dialect::Exact { subscripted: &subscripted });
    let call = |statement: usize, dimensions: &[String]| {
        let dimensions: Vec<_> = dimensions.iter().map(String::as_str).collect();
        format!("{{ {} }}", printer.body(&code.bodies[statement], &dimensions, &[]))
    };
    body += &Loops::new(scop, integer, Precedence::Primary, call).write(&generator.ast);
    let places: Vec<_> = code.outputs.iter().map(|output| format!("{}_out", output.name)).collect();
    for (at, way) in code.ways_out.iter().enumerate() {
        let targets: Vec<_> = places.iter().map(|place| format!("*{place}")).collect();
        let results: Vec<_> = targets.iter().map(String::as_str).zip(way.values.iter().copied()).collect();
        body += if at > 0 { "  else " } else { "  " };
        if at + 1 < code.ways_out.len() {
            body += "if (";
            printer.integer(&way.when, &[], Precedence::Choice, &mut body);
            body += ") ";
        }
        let _ = writeln!(body, "{{ {} }}", printer.body(&way.body, &[], &results));
    }
    if let Some(what) = printer.inexact {
        return cannot(format_args!("C lacks {what}"));
    }
    let outputs = code
        .outputs
        .iter()
        .zip(&places)
        .map(|(output, place)| Ok(format!("{} *{place}", known_type(&type_name(output.ty))?)));
    let outputs = outputs.collect::<Result<Vec<_>>>()?;

    let mut text: String = printer.declarations.iter().map(|declaration| format!("{declaration}\n")).collect();
    let Signature { declarations, arguments, mut leaves, .. } = signature;
    let _ = writeln!(
        text,
        "\nstatic int scop_loops({}) {{\n{body}{release}  return 1;\n}}\n",
        list([declarations, outputs.clone()].concat())
    );
    leaves.sort_by_key(|leaf| {
        code.arguments.iter().position(|argument| leaf.value.name.as_ref() == Some(argument)).unwrap_or(usize::MAX)
    });
    text += "// Runs the SCoP and returns 1, or changes nothing and returns 0 if its assumptions are not met.\n";
    if !places.is_empty() {
        text += "// The arguments that end in _out get the values that it leaves for later code.\n";
    }
    if !code.guarded_loads.is_empty() {
        warnings.push("the function reads on entry what the input reads only in some runs".into());
    }
    let declarations = leaves.into_iter().map(|leaf| format!("{} {}", leaf.ty, leaf.name)).chain(outputs).collect();
    let _ = writeln!(
        text,
        "int scop({}) {{\n  return scop_loops({});\n}}",
        list(declarations),
        [arguments, places].concat().join(", ")
    );
    Ok(text)
}

fn known_type(llvm: &str) -> Result<&'static str> {
    c_type(llvm).map_or_else(|| cannot(format_args!("C lacks the type `{llvm}`")), Ok)
}

/// A value that the caller passes.
struct Leaf {
    value: Expression,
    ty: &'static str,
    name: String,
}

/// The declarations of `scop_loops`, and what `scop` passes for each.
struct Signature<'a> {
    scop: &'a Scop,
    code: &'a Code,
    declarations: Vec<String>,
    arguments: Vec<String>,
    leaves: Vec<Leaf>,
    /// For each array so far, its strides in bytes.
    strides: Vec<Vec<String>>,
}

impl<'a> Signature<'a> {
    fn new(scop: &'a Scop, code: &'a Code, integer: &str) -> Result<Self> {
        let (arguments, leaves, strides) = Default::default();
        let mut signature = Self { scop, code, declarations: parameters(scop, integer), arguments, leaves, strides };
        signature.arguments =
            scop.parameters.iter().map(|it| signature.value(&it.value, &it.name)).collect::<Result<_>>()?;
        Ok(signature)
    }

    fn add(&mut self, declaration: String, value: &Expression, name: &str) -> Result<()> {
        let argument = self.value(value, name)?;
        self.arguments.push(if value.is_pointer() { format!("(void *){argument}") } else { argument });
        self.declarations.push(declaration);
        Ok(())
    }

    /// Returns whether it is an array to C as well.
    fn add_array(&mut self, array: &crate::scop::Array, sizes: &[Option<String>]) -> Result<bool> {
        let (name, Some(base)) = (&array.name, &array.base) else { return Ok(false) };
        let is_dense = array.strides.last().is_none_or(|stride| stride.value == Some(array.element_size as i64));
        let is_plain =
            |size: &&String| size.parse::<u32>().is_ok() || self.scop.parameters.iter().any(|it| it.name == **size);
        let rows: Option<String> =
            sizes.iter().skip(1).map(|size| Some(format!("[{}]", size.as_ref().filter(is_plain)?))).collect();
        if let Some((element, rows)) = c_type(&array.element_type).zip(rows).filter(|_| is_dense) {
            self.add(
                if rows.is_empty() { format!("{element} *{name}") } else { format!("{element} (*{name}){rows}") },
                base,
                name,
            )?;
            self.strides
                .push((1..=array.rank).map(|rank| format!("(long long)sizeof {name}{}", "[0]".repeat(rank))).collect());
            return Ok(true);
        }
        self.add(format!("char *{name}"), base, name)?;
        self.strides.push((0..array.rank).map(|at| format!("{name}_stride{at}")).collect());
        for (at, stride) in array.strides.iter().enumerate() {
            self.add(format!("long long {name}_stride{at}"), stride, &format!("{name}_stride"))?;
        }
        Ok(false)
    }

    fn add_inputs(&mut self) -> Result<()> {
        let scop = self.scop;
        let is_declared = |name: &str| {
            scop.parameters.iter().any(|it| it.name == name) || scop.arrays.iter().any(|it| it.name == name)
        };
        for input in self.code.inputs.iter().filter(|input| !is_declared(&input.name)) {
            // Closed forms are computed in 64 bits.
            let is_narrow = input.value.ty.starts_with('i') && input.value.bits() < 64;
            self.add(
                format!("{} {}", if is_narrow { "long long" } else { known_type(&input.value.ty)? }, input.name),
                &input.value,
                &input.name,
            )?;
        }
        Ok(())
    }

    /// The argument for one of the program's values, which gets `hint` for a name if the model has none for it.
    fn leaf(&mut self, value: &Expression, hint: &str) -> Result<String> {
        if let Some(known) = self.leaves.iter().find(|leaf| leaf.value == *value) {
            return Ok(known.name.clone());
        }
        let named = self
            .scop
            .parameters
            .iter()
            .map(|it| (&it.value, &it.name))
            .chain(self.code.inputs.iter().map(|it| (&it.value, &it.name)));
        let mut name = named.into_iter().find(|(own, _)| *own == value).map_or(hint, |(_, name)| name).to_owned();
        while self.leaves.iter().any(|leaf| leaf.name == name) {
            name.push('_');
        }
        let ty = if value.is_pointer() { "const void *" } else { known_type(&value.ty)? };
        self.leaves.push(Leaf { value: value.clone(), ty, name: name.clone() });
        Ok(name)
    }

    /// An expression with its wrapping arithmetic, as a postfix or prefix expression of C.
    fn value(&mut self, value: &Expression, hint: &str) -> Result<String> {
        use Operator::*;
        if value.op == Value || (value.op == Load && !self.code.loaded.contains(value)) {
            return self.leaf(value, hint);
        }
        let operands = value.args.iter().map(|operand| self.value(operand, hint)).collect::<Result<Vec<_>>>()?;
        let ty = known_type(&value.ty)?;
        let unsigned = |value: &Expression, text: &str| {
            let wide = if value.bits() > 64 { WIDE } else { "long long" };
            match c_type(&value.ty).filter(|_| !value.is_pointer() && value.bits() > 1) {
                Some(own) => format!("(unsigned {wide})(unsigned {}){text}", own.trim_start_matches("signed ")),
                None => format!("(unsigned {wide}){text}"),
            }
        };
        let fold = |symbol: &str, is_signed: bool| {
            let operands = value
                .args
                .iter()
                .zip(&operands)
                .map(|(value, text)| if is_signed { text.clone() } else { unsigned(value, text) });
            operands.reduce(|left, right| match symbol {
                "min" | "max" => format!("{symbol}({left}, {right})"),
                "/" | "%" => format!("({right} ? {left} {symbol} {right} : 0)"),
                _ => format!("({left} {symbol} {right})"),
            })
        };
        let text = match value.op {
            Const => value
                .value
                .map(|number| if number == i64::MIN { format!("({} - 1)", number + 1) } else { format!("({number})") }),
            Load => return Ok(format!("(*({ty} const *){})", operands[0])),
            ZExt => Some(unsigned(&value.args[0], &operands[0])),
            SExt if value.args[0].bits() == 1 => Some(format!("-{}", operands[0])),
            Trunc if value.bits() == 1 => Some(format!("({} & 1)", operands[0])),
            SExt | Trunc | PtrToInt => Some(operands[0].clone()),
            Add if value.is_pointer() => Some(format!("((const char *){})", operands.join(" + "))),
            Add => fold("+", false),
            Sub => fold("-", false),
            Mul => fold("*", false),
            And => fold("&", false),
            Or => fold("|", false),
            Xor => fold("^", false),
            Shl => fold("<<", false),
            LShr | AShr => fold(">>", value.op == AShr),
            SDiv | UDiv => fold("/", value.op == SDiv),
            SRem | URem => fold("%", value.op == SRem),
            SMin | UMin => fold("min", value.op == SMin),
            SMax | UMax | Value => fold("max", value.op == SMax),
        };
        Ok(format!("({ty}){}", text.unwrap_or_default()))
    }
}

/// Statements that return 0 if two arrays overlap that must not.
fn disjointness(
    scop: &Scop,
    generator: &Generator,
    signature: &Signature,
    warnings: &mut Vec<String>,
) -> Result<String> {
    let (mut text, mut bounded) = (String::new(), Vec::new());
    let integer = |expr: &Expr| expression(scop, expr, Precedence::Prefix);
    for (index, strides) in signature.strides.iter().enumerate() {
        let (id, name) = (ArrayId(index), &scop.arrays[index].name);
        let is_paired = scop.assumed_disjoint.iter().any(|pair| [pair.0, pair.1].contains(&id));
        let Some(Extent { is_touched, bounds }) = is_paired.then(|| generator.extent(id)).transpose()?.flatten() else {
            continue;
        };
        for (end, function, extra) in [("start", "min", 0), ("end", "max", scop[id].element_size)] {
            let offsets = bounds.iter().zip(strides).map(|((least, greatest), stride)| {
                format!(
                    " + {function}(({WIDE}){} * {stride}, ({WIDE}){} * {stride})",
                    integer(least),
                    integer(greatest)
                )
            });
            let address = format!("({WIDE})(__UINTPTR_TYPE__){name}{} + {extra}", offsets.collect::<String>());
            let _ = writeln!(text, "  {WIDE} {name}_{end} = {} ? {address} : 0;", integer(&is_touched));
        }
        bounded.push(id);
    }
    for &(first, second) in &scop.assumed_disjoint {
        let (a, b) = (&scop[first].name, &scop[second].name);
        if bounded.contains(&first) && bounded.contains(&second) {
            let _ = writeln!(text, "  if ({a}_start < {b}_end && {b}_start < {a}_end)\n    return 0;");
        } else if !warnings.iter().any(|warning| warning.contains("not checked")) {
            warnings.push("an array whose subscripts are data is not checked for overlaps".into());
        }
    }
    Ok(text)
}

/// Declares the scalars. Returns the statements that free those which are expanded.
fn scalars(scop: &Scop, storage: &[Option<Storage>], body: &mut String) -> Result<String> {
    let (mut release, integer) = (String::new(), |expr: &Expr| expression(scop, expr, Precedence::Prefix));
    for (array, storage) in
        scop.arrays.iter().zip(storage).filter_map(|(array, storage)| Some((array, storage.as_ref()?)))
    {
        let (name, ty) = (&array.name, known_type(&array.element_type)?);
        if array.rank == 0 {
            let _ = writeln!(body, "  {ty} {name} = 0;");
            continue;
        }
        let _ = writeln!(body, "  long long {name}_count = 1, {name}_lead = 0;");
        for at in (0..array.rank).rev() {
            let Some(extent) = storage.extent.as_ref().filter(|_| storage.is_kept[at]) else {
                let _ = writeln!(body, "  long long {name}_stride{at} = 0;");
                continue;
            };
            let (least, greatest) = (integer(&extent.bounds[at].0), integer(&extent.bounds[at].1));
            let _ = writeln!(body, "  long long {name}_stride{at} = {name}_count;");
            let _ = writeln!(body, "  if ({}) {{", integer(&extent.is_touched));
            let _ = writeln!(
                body,
                "    {name}_lead -= {least} * {name}_count;\n    {name}_count *= {greatest} - {least} + 1;\n  }}"
            );
        }
        let _ = writeln!(body, "  {ty} *{name}_memory = __builtin_malloc({name}_count * sizeof({ty}));");
        let _ = writeln!(
            body,
            "  if (!{name}_memory) {{\n{release}    return 0;\n  }}\n  {ty} *{name} = {name}_memory + {name}_lead;"
        );
        let _ = writeln!(release, "  __builtin_free({name}_memory);");
    }
    Ok(release)
}
