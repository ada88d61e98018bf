//! Prints one program as a C function.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::super::machine::must_not_overflow;
use super::super::tree::{
    ARRAY_LENGTH, Arithmetic, Comparison, Expression, Kind, Op, Program, Statement, Storage, Test, Type, Variable,
    mentioned,
};
use super::fill;
use super::openmp::Canonical;

pub struct Printer<'a> {
    name: &'a str,
    program: &'a Program,
    callees: Vec<String>,
    /// The number of the innermost loop, which its labels carry.
    innermost: Option<usize>,
    loops: usize,
    is_under_directive: bool,
    /// The statement for leaving the function early.
    early_return: &'static str,
}

impl<'a> Printer<'a> {
    /// The function, after its struct, its globals and its callees.
    pub fn print(name: &'a str, program: &'a Program) -> String {
        let (mut members, mut globals, mut locals) = (String::new(), String::new(), String::new());
        let mut parameters = format!("struct {name} *self");
        for id in program.used() {
            let Variable { ty, element, storage, .. } = program.variables[id];
            let (ty, array) =
                (spell(ty), |array: &str| format!("_Alignas(8) {} {array}[{ARRAY_LENGTH}];", spell(element)));
            match storage {
                Storage::Argument | Storage::RowTable => write!(parameters, ", {ty} v{id}"),
                Storage::UniqueArgument => write!(parameters, ", {ty} restrict v{id}"),
                Storage::Local => writeln!(locals, "  {ty} v{id} = 0;"),
                Storage::Global => writeln!(globals, "{ty} {name}_v{id};"),
                Storage::Member => write!(members, " {ty} v{id};"),
                Storage::GlobalArray => writeln!(globals, "{}", array(&format!("{name}_v{id}"))),
                Storage::StackArray => {
                    writeln!(locals, "  {} {}", array(&format!("v{id}")), fill(&format!("v{id}"), element))
                }
            }
            .unwrap();
        }
        let mut printer = Self {
            name,
            program,
            callees: Vec::new(),
            innermost: None,
            loops: 0,
            is_under_directive: false,
            early_return: "return 0;",
        };
        let (body, result) = (printer.block(&program.body), printer.expression(&program.result));
        let callees = printer.callees.concat();
        format!(
            "struct {name} {{ char first;{members} }};\n{globals}{callees}\
             __attribute__((noinline)) u64 {name}({parameters}) {{\n{locals}{body}  return {result};\n}}\n\n"
        )
    }

    /// The statements, indented.
    fn block(&mut self, block: &[Statement]) -> String {
        let statements: Vec<_> = block.iter().map(|statement| self.statement(statement)).collect();
        statements.iter().flat_map(|text| text.lines()).flat_map(|line| ["  ", line, "\n"]).collect()
    }

    fn statement(&mut self, statement: &Statement) -> String {
        let Statement { kind, operands, blocks } = statement;
        let values: Vec<_> = operands.iter().map(|operand| self.expression(operand)).collect();
        match (kind, self.innermost) {
            (&Kind::Assign(id), _) => format!("{} = {};", self.variable(id), values[0]),
            (Kind::Store, _) => format!("*({} *){} = {};", spell(operands[1].ty), values[0], values[1]),
            (Kind::Bulk(name), _) => format!("{name}({});", values.join(", ")),
            (Kind::If, _) if blocks[1].is_empty() => format!("if ({}) {{\n{}}}", values[0], self.block(&blocks[0])),
            (Kind::If, _) => {
                format!("if ({}) {{\n{}}} else {{\n{}}}", values[0], self.block(&blocks[0]), self.block(&blocks[1]))
            }
            (Kind::Switch(cases), _) => {
                let labels = cases.iter().map(|&case| format!("case {}", literal(operands[0].ty, case)));
                let arms = labels.chain(["default".into()]).zip(blocks).map(|(label, block)| {
                    format!("{label}:\n{}{}", self.block(block), if block.is_empty() { "" } else { "  break;\n" })
                });
                format!("switch ({}) {{\n{};}}", values[0], arms.collect::<String>())
            }
            (&Kind::Loop(test), _) => self.repeat(test, &values[0], statement),
            (Kind::Break, Some(number)) => format!("goto done{number};"),
            (Kind::Continue, Some(number)) => format!("goto next{number};"),
            (Kind::Break | Kind::Continue | Kind::Return, _) => self.early_return.into(),
            (Kind::Abort, _) => "abort();".into(),
            (Kind::Assume, _) => format!("if (!{}) __builtin_unreachable();", values[0]),
            (Kind::Opaque, _) => "opaque();".into(),
            (&Kind::Call { has_array }, _) => {
                let outer = (self.innermost.take(), std::mem::replace(&mut self.early_return, "return;"));
                let array = if has_array { "  char array[2]; array[!self] = 0;\n" } else { "" };
                let body = array.to_owned() + &self.block(&blocks[0]);
                (self.innermost, self.early_return) = outer;
                self.outline("void", mentioned(&blocks[0]), &body) + ";"
            }
        }
    }

    fn repeat(&mut self, test: Test, condition: &str, statement: &Statement) -> String {
        let canonical = Canonical::of(statement).filter(|_| !self.is_under_directive);
        self.loops += 1;
        let number = self.loops;
        let outer = self.innermost.replace(number);
        self.is_under_directive |= canonical.is_some();
        let body = self.block(&statement.blocks[0]);
        self.is_under_directive &= canonical.is_none();
        self.innermost = outer;
        let label = |name| {
            if body.contains(&format!("goto {name}{number};")) { format!("{name}{number}:;\n") } else { String::new() }
        };
        let (next, step) = (label("next"), self.block(&statement.blocks[1]));
        let (inside, done) = (format!("{{\n{body}{next}{step}}}"), label("done"));
        let serial = match test {
            Test::Top => format!("while ({condition}) {inside}\n{done}"),
            Test::Bottom => format!("do {inside} while ({condition});\n{done}"),
            Test::Rotated => format!("if ({condition}) do {inside} while ({condition});\n{done}"),
        };
        let Some(canonical) = canonical else { return serial };
        let variety = number + self.program.variables.len();
        let (inner, outer) =
            (canonical.inner(self.program).filter(|_| !variety.is_multiple_of(4)), self.head(&canonical, "first"));
        let directive = canonical.directive(self.program, variety, inner.as_ref().map(|it| &it.1));
        let nest = match inner {
            Some((first, inner)) => {
                let (first, enclosing) = (self.expression(first), self.innermost.replace(0));
                self.is_under_directive = true;
                let body = self.block(inner.body).replace("goto next0;", "continue;");
                (self.innermost, self.is_under_directive) = (enclosing, false);
                format!("{} {{\n{body}}}", self.head(&inner, &first))
            }
            None => format!("{{\n{body}{next}}}"),
        };
        let (ty, counter) = (spell(self.program.variables[canonical.counter].ty), canonical.counter);
        format!("#ifdef _OPENMP\n{{ {ty} first = v{counter};\n{directive}\n{outer} {nest} }}\n#else\n{serial}\n#endif")
    }

    /// A `for` without its body.
    fn head(&mut self, canonical: &Canonical, first: &str) -> String {
        let &Canonical { counter, comparison, step, bound, .. } = canonical;
        let (relation, update) = (relation(comparison), if step > 0 { "+=" } else { "-=" });
        let bound = self.expression(bound);
        format!("for (v{counter} = {first}; v{counter} {relation} {bound}; v{counter} {update} {})", step.abs())
    }

    /// An operand that needs no parentheses after a cast or beside a binary operator.
    fn expression(&mut self, expression: &Expression) -> String {
        let values: Vec<_> = expression.operands.iter().map(|operand| self.expression(operand)).collect();
        let ty = spell(expression.ty);
        match &expression.op {
            &Op::Constant(number) => literal(expression.ty, number),
            &Op::Variable(id) if self.program.variables[id].storage.is_array() => {
                format!("(char *){}", self.variable(id))
            }
            &Op::Variable(id) => self.variable(id),
            &Op::Arithmetic(op) => arithmetic(op, expression, &values[0], &values[1]),
            &Op::Compare(comparison) => format!("({} {} {})", values[0], relation(comparison), values[1]),
            Op::Cast => format!("({ty}){}", values[0]),
            Op::Select | Op::Choice => match [1, 2].map(|arm| &expression.operands[arm].op) {
                [_, Op::Constant(0)] if expression.ty == Type::Bool => format!("({} && {})", values[0], values[1]),
                [Op::Constant(1), _] if expression.ty == Type::Bool => format!("({} || {})", values[0], values[2]),
                _ => format!("({} ? {} : {})", values[0], values[1], values[2]),
            },
            Op::Element { element, rows } => {
                let lengths: String = rows.iter().flat_map(|length| [format!("[{length}]")]).collect();
                format!("(char *)&(({} (*){lengths}){})[{}]", spell(*element), values[0], values[1..].join("]["))
            }
            Op::Load => format!("(*({ty} *){})", values[0]),
            Op::Row => format!("((char **){})[{}]", values[0], values[1]),
            Op::Call => self.outline(&ty, expression.variables(), &format!("  return {};\n", values[0])),
        }
    }

    fn variable(&self, id: usize) -> String {
        match self.program.variables[id].storage {
            Storage::Global | Storage::GlobalArray => format!("{}_v{id}", self.name),
            Storage::Member => format!("self->v{id}"),
            _ => format!("v{id}"),
        }
    }

    /// Defines a function, and returns a call of it.
    fn outline(&mut self, result: &str, variables: BTreeSet<usize>, body: &str) -> String {
        let (mut parameters, mut arguments) = (format!("struct {} *self", self.name), "self".to_owned());
        for id in variables.into_iter().filter(|&id| self.program.variables[id].storage.is_in_frame()) {
            let ty = spell(self.program.variables[id].ty);
            write!(parameters, ", {ty} v{id}").unwrap();
            write!(arguments, ", ({ty})v{id}").unwrap();
        }
        let definition = format!("({parameters}) {{\n{body}}}\n");
        let known = self.callees.iter().position(|callee| callee.ends_with(&definition));
        let name = format!("{}_callee{}", self.name, known.unwrap_or(self.callees.len()));
        self.callees.extend(known.is_none().then(|| format!("static {result} {name}{definition}")));
        format!("{name}({arguments})")
    }
}

fn arithmetic(op: Arithmetic, expression: &Expression, left: &str, right: &str) -> String {
    let (symbol, wraps) = match op {
        Arithmetic::Min | Arithmetic::Max if expression.ty.is_float() && !expression.strict => {
            let suffix = if expression.ty.bits() == 32 { "f" } else { "" };
            return format!("__builtin_f{}{suffix}({left}, {right})", format!("{op:?}").to_lowercase());
        }
        Arithmetic::Min => return format!("({left} < {right} ? {left} : {right})"),
        Arithmetic::Max => return format!("({left} > {right} ? {left} : {right})"),
        Arithmetic::Add => ("+", true),
        Arithmetic::Sub => ("-", true),
        Arithmetic::Mul => ("*", true),
        Arithmetic::Shl => ("<<", true),
        Arithmetic::Div => ("/", false),
        Arithmetic::Rem => ("%", false),
        Arithmetic::And => ("&", false),
        Arithmetic::Or => ("|", false),
        Arithmetic::Xor => ("^", false),
        Arithmetic::Shr => (">>", false),
    };
    // Only an unsigned type that is not promoted to `int` wraps.
    let computed = if wraps && !expression.ty.is_float() && !must_not_overflow(expression) {
        Type::Unsigned(expression.ty.bits().max(32))
    } else {
        expression.ty
    };
    if computed == expression.ty && computed.bits() >= 32 {
        format!("({left} {symbol} {right})")
    } else {
        format!("({})(({}){left} {symbol} {right})", spell(expression.ty), spell(computed))
    }
}

fn relation(comparison: Comparison) -> &'static str {
    match comparison {
        Comparison::Eq => "==",
        Comparison::Ne => "!=",
        Comparison::Lt => "<",
        Comparison::Le => "<=",
        Comparison::Gt => ">",
        Comparison::Ge => ">=",
    }
}

pub fn spell(ty: Type) -> String {
    match ty {
        Type::Bool => "int".into(),
        Type::Signed(bits) => format!("i{bits}"),
        Type::Unsigned(bits) => format!("u{bits}"),
        Type::Float(bits) => format!("f{bits}"),
        Type::Pointer => "char *".into(),
    }
}

pub fn literal(ty: Type, number: i128) -> String {
    match (ty, i32::try_from(number)) {
        (Type::I32 | Type::Bool, Ok(0..)) => number.to_string(),
        (_, Ok(-0x7fff_ffff..)) => format!("({}){number}", spell(ty)),
        (Type::Float(_), _) => format!("({}){number}.0", spell(ty)),
        _ => format!("({}){}u", spell(ty), Type::U64.wrap(number)),
    }
}
