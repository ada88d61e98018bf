//! Prints a program as LLVM IR.

mod expressions;
mod ssa;

use std::collections::BTreeSet;
use std::fmt::Write;

use self::ssa::{Body, Label};
use super::tree::{ARRAY_LENGTH, Expression, Kind, Op, Program, Statement, Storage, Test, Type, mentioned};

/// A module whose function `@kernel` is the program.
pub fn print(program: &Program) -> String {
    let mut module = Module::default();
    let mut printer = Printer::new(program, &mut module);
    let mut parameters = vec!["ptr %self".to_owned()];
    for id in program.used() {
        parameters.extend(printer.declare(id));
    }
    printer.block(&program.body);
    if printer.body.is_open() {
        let result = printer.typed(&program.result);
        printer.body.end(format!("ret {result}"), &[]);
    }
    let kernel = format!("define i64 @kernel({}) {{\n{}}}\n", parameters.join(", "), printer.body.finish());
    [vec![kernel], module.callees, module.declarations.into_iter().collect()].concat().join("\n") + "\n"
}

#[derive(Default)]
struct Module {
    declarations: BTreeSet<String>,
    callees: Vec<String>,
}

/// Prints one function.
struct Printer<'a> {
    program: &'a Program,
    module: &'a mut Module,
    body: Body,
    /// Where `break` and `continue` go in each enclosing loop.
    loops: Vec<(Label, Label)>,
    /// The instruction for leaving the function early.
    early_return: &'static str,
}

impl<'a> Printer<'a> {
    fn new(program: &'a Program, module: &'a mut Module) -> Self {
        let body = Body::new(program.variables.iter().map(|variable| spell(variable.ty)).collect());
        Self { program, module, body, loops: Vec::new(), early_return: "ret i64 0" }
    }

    /// Gives a variable its home and its first value. Returns the parameter that it needs.
    fn declare(&mut self, id: usize) -> Option<String> {
        let variable = self.program.variables[id];
        let (ty, array) = (spell(variable.ty), format!("[{ARRAY_LENGTH} x {}]", spell(variable.element)));
        let first = if variable.storage == Storage::Local { constant(variable.ty, 0) } else { format!("%v{id}") };
        match variable.storage {
            Storage::Global => _ = self.module.declarations.insert(format!("@v{id} = external global {ty}")),
            Storage::GlobalArray => _ = self.module.declarations.insert(format!("@v{id} = external global {array}")),
            Storage::StackArray => self.body.line(format!("%v{id} = alloca {array}")),
            Storage::Member => {}
            _ if variable.in_slot => {
                self.body.line(format!("%v{id}.addr = alloca {ty}"));
                self.assign(id, first);
            }
            _ => self.assign(id, first),
        }
        let unique = if variable.storage == Storage::UniqueArgument { " noalias" } else { "" };
        variable.storage.is_argument().then(|| format!("{ty}{unique} %v{id}"))
    }

    /// Where a variable is, if it is in memory.
    fn home(&mut self, id: usize) -> Option<String> {
        match self.program.variables[id].storage {
            Storage::Global => Some(format!("@v{id}")),
            Storage::Member => Some(self.body.value(format!("getelementptr inbounds i8, ptr %self, i64 {}", 8 * id))),
            _ => self.program.variables[id].in_slot.then(|| format!("%v{id}.addr")),
        }
    }

    fn read(&mut self, id: usize) -> String {
        match (self.home(id), self.program.variables[id]) {
            (Some(home), variable) => self.body.value(format!("load {}, ptr {home}", spell(variable.ty))),
            (None, variable) if variable.storage == Storage::GlobalArray => format!("@v{id}"),
            (None, _) => self.body.values[id].clone(),
        }
    }

    fn assign(&mut self, id: usize, value: String) {
        match self.home(id) {
            Some(home) => self.body.line(format!("store {} {value}, ptr {home}", spell(self.program.variables[id].ty))),
            None => self.body.values[id] = value,
        }
    }

    fn block(&mut self, block: &[Statement]) {
        for statement in block {
            if self.body.is_open() {
                self.statement(statement);
            }
        }
    }

    fn statement(&mut self, statement: &Statement) {
        let Statement { kind, operands, blocks } = statement;
        match (kind, self.loops.last()) {
            (&Kind::Assign(id), _) => {
                let value = self.expression(&operands[0]);
                self.assign(id, value);
            }
            (Kind::Store, _) => {
                let (value, address) = (self.typed(&operands[1]), self.typed(&operands[0]));
                self.body.line(format!("store {value}, {address}"));
            }
            (Kind::Bulk(name), _) => {
                let mut arguments: Vec<_> = operands.iter().map(|operand| self.typed(operand)).collect();
                arguments.push("i1 false".into());
                let overload = if *name == "memset" { "p0.i64" } else { "p0.p0.i64" };
                let call = self.external("void", &format!("llvm.{name}.{overload}"), &arguments, "");
                self.body.line(call);
            }
            (Kind::If, _) => {
                let join = self.body.label();
                let arms = [0, 1].map(|arm| if blocks[arm].is_empty() { join } else { self.body.label() });
                self.branch(&operands[0], arms);
                self.arms(&arms, blocks, join);
            }
            (Kind::Switch(cases), _) => self.switch(&operands[0], cases, blocks),
            (&Kind::Loop(test), _) => self.natural_loop(test, statement),
            (Kind::Break, Some(&(target, _))) | (Kind::Continue, Some(&(_, target))) => self.body.jump(target),
            (Kind::Break | Kind::Continue | Kind::Return, _) => self.body.end(self.early_return.into(), &[]),
            (Kind::Abort, _) => {
                let call = self.external("void", "abort", &[], " cold noreturn nounwind");
                self.body.line(call);
                self.body.end("unreachable".into(), &[]);
            }
            (Kind::Assume | Kind::Opaque, _) => {
                let arguments: Vec<_> = operands.iter().map(|operand| self.typed(operand)).collect();
                let name = if *kind == Kind::Assume { "llvm.assume" } else { "opaque" };
                let call = self.external("void", name, &arguments, "");
                self.body.line(call);
            }
            (&Kind::Call { has_array }, _) => {
                let call = self.outline("void", mentioned(&blocks[0]), &statement.assigned(), |callee| {
                    callee.early_return = "ret void";
                    if has_array {
                        let array = callee.body.value("alloca [2 x i8]".into());
                        let index = callee.body.value("and i64 0, 1".into());
                        let element = callee.body.value(format!("getelementptr i8, ptr {array}, i64 {index}"));
                        callee.body.line(format!("store i8 0, ptr {element}"));
                    }
                    callee.block(&blocks[0]);
                    "void".into()
                });
                self.body.line(call);
            }
        }
    }

    fn switch(&mut self, value: &Expression, cases: &[i128], blocks: &[Vec<Statement>]) {
        let join = self.body.label();
        let mut arms = vec![join; blocks.len()];
        for index in (0..blocks.len()).rev() {
            arms[index] =
                if blocks[index].is_empty() { *arms.get(index + 1).unwrap_or(&join) } else { self.body.label() };
        }
        let mut text = format!("switch {}, label {} [", self.typed(value), arms[cases.len()]);
        for (&case, arm) in cases.iter().zip(&arms) {
            write!(text, "\n    {} {}, label {arm}", spell(value.ty), constant(value.ty, case)).unwrap();
        }
        self.body.end(text + "\n  ]", &arms);
        self.arms(&arms, blocks, join);
    }

    fn arms(&mut self, labels: &[Label], blocks: &[Vec<Statement>], join: Label) {
        for (&label, block) in labels.iter().zip(blocks).filter(|(_, block)| !block.is_empty()) {
            self.body.start(label);
            self.block(block);
            self.body.jump(join);
        }
        self.body.start(join);
    }

    fn natural_loop(&mut self, test: Test, statement: &Statement) {
        let [header, inside, step, exit] = [(); 4].map(|()| self.body.label());
        let condition = &statement.operands[0];
        if test == Test::Rotated {
            self.branch(condition, [header, exit]);
        } else {
            self.body.jump(header);
        }
        let variables = &self.program.variables;
        let is_register = |&id: &usize| variables[id].storage.is_in_frame() && !variables[id].in_slot;
        self.body.start_loop(header, &statement.assigned().into_iter().filter(is_register).collect());
        if test == Test::Top {
            self.branch(condition, [inside, exit]);
            self.body.start(inside);
        }
        self.loops.push((exit, step));
        self.block(&statement.blocks[0]);
        self.loops.pop();
        if self.body.is_target(step) {
            self.body.jump(step);
            self.body.start(step);
        }
        self.block(&statement.blocks[1]);
        if test == Test::Top {
            self.body.jump(header);
        } else {
            self.branch(condition, [header, exit]);
        }
        self.body.start(exit);
    }

    /// Goes to the first target if the condition holds. `&&` and `||` become chains of branches.
    fn branch(&mut self, condition: &Expression, targets: [Label; 2]) {
        match condition.op {
            _ if !self.body.is_open() => {}
            Op::Constant(truth) => self.body.jump(targets[usize::from(truth == 0)]),
            Op::Choice => {
                let arms = [1, 2].map(|arm| match condition.operands[arm].op {
                    Op::Constant(truth) => targets[usize::from(truth == 0)],
                    _ => self.body.label(),
                });
                self.branch(&condition.operands[0], arms);
                for (arm, rest) in arms.into_iter().zip(&condition.operands[1..]).filter(|it| !targets.contains(&it.0))
                {
                    self.body.start(arm);
                    self.branch(rest, targets);
                }
            }
            _ => {
                let text = format!("br {}, label {}, label {}", self.typed(condition), targets[0], targets[1]);
                self.body.end(text, &targets);
            }
        }
    }

    /// Declares a function, and returns a call of it. Each argument is a type and a value.
    fn external(&mut self, result: &str, name: &str, arguments: &[String], attributes: &str) -> String {
        let types: Vec<_> = arguments.iter().filter_map(|argument| argument.split(' ').next()).collect();
        self.module.declarations.insert(format!("declare {result} @{name}({}){attributes}", types.join(", ")));
        format!("call {result} @{name}({})", arguments.join(", "))
    }

    /// Defines a function that returns what `fill` gives, and returns a call of it. Slots are passed by reference,
    /// unless they are among those `assigned`.
    fn outline(
        &mut self,
        result: &str,
        variables: BTreeSet<usize>,
        assigned: &BTreeSet<usize>,
        fill: impl FnOnce(&mut Printer) -> String,
    ) -> String {
        let (mut parameters, mut arguments) = (vec!["ptr %self".to_owned()], vec!["ptr %self".to_owned()]);
        let mut copied = Vec::new();
        for id in variables.into_iter().filter(|&id| self.program.variables[id].storage.is_in_frame()) {
            let ty = spell(self.program.variables[id].ty);
            if let Some(slot) = self.home(id).filter(|_| !assigned.contains(&id)) {
                parameters.push(format!("ptr {slot}"));
                arguments.push(format!("ptr {slot}"));
            } else {
                parameters.push(format!("{ty} %v{id}"));
                arguments.push(format!("{ty} {}", self.read(id)));
                copied.extend(self.program.variables[id].in_slot.then_some((id, ty)));
            }
        }
        let mut callee = Printer::new(self.program, self.module);
        for (id, ty) in copied {
            callee.body.line(format!("%v{id}.addr = alloca {ty}"));
            callee.assign(id, format!("%v{id}"));
        }
        let returned = fill(&mut callee);
        callee.body.end(format!("ret {returned}"), &[]);
        let definition = format!("({}) {{\n{}}}\n", parameters.join(", "), callee.body.finish());
        let known = self.module.callees.iter().position(|callee| callee.ends_with(&definition));
        let name = format!("{result} @callee{}", known.unwrap_or(self.module.callees.len()));
        self.module.callees.extend(known.is_none().then(|| format!("define internal {name}{definition}")));
        format!("call {name}({})", arguments.join(", "))
    }
}

fn spell(ty: Type) -> String {
    match ty {
        Type::Pointer => "ptr".into(),
        Type::Float(32) => "float".into(),
        Type::Float(_) => "double".into(),
        _ => format!("i{}", ty.bits()),
    }
}

fn constant(ty: Type, number: i128) -> String {
    match ty {
        Type::Pointer => "null".into(),
        Type::Float(_) => format!("{}.0", number as f32 as i128),
        Type::Bool => (number != 0).to_string(),
        _ => Type::Signed(ty.bits()).wrap(number).to_string(),
    }
}
