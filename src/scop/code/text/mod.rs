//! A body as C statements in the model's names.

mod expressions;
mod places;
mod sharing;

use std::collections::BTreeSet;
use std::fmt::Write;

pub(crate) use self::expressions::c_type;
use self::sharing::Sharing;
use super::{Body, Code, NodeId, Operation};
use crate::integer::{Expr, Precedence, Symbol};
use crate::scop::{Scop, StatementId};

/// Whom the text is for.
#[derive(Clone, Copy)]
pub(crate) enum Dialect<'a> {
    /// A reader, who needs no cast that only widens or wraps.
    Plain,
    /// A compiler. An array that is not marked in `subscripted` is a `char *`, with its strides in `NAME_stride0` and on.
    Exact { subscripted: &'a [bool] },
}

pub(crate) struct Printer<'a> {
    scop: &'a Scop,
    code: &'a Code,
    dialect: Dialect<'a>,
    /// What each temporary's number follows.
    prefix: String,
    /// What exact text needs ahead of it.
    pub declarations: BTreeSet<String>,
    /// The first thing that C cannot say exactly.
    pub inexact: Option<String>,
}

impl Scop {
    /// Each of the source's counters around a statement, and its formula in the dimensions.
    pub fn source_counters(&self, id: StatementId) -> Vec<(&str, String)> {
        let Some(code) = self.code.as_deref() else { return Vec::new() };
        let dimensions: Vec<_> = self[id].loops.iter().map(|&id| &*self[id].name).collect();
        let mut found: Vec<(&str, String)> = Vec::new();
        for (name, value) in self[id].loops.iter().flat_map(|id| &code.counters[id.0]) {
            let mut formula = String::new();
            write_integer(self, code, value, &dimensions, Precedence::Choice, &mut formula);
            // An inner loop may step a variable on from where an outer one has it.
            found.retain(|(outer, _)| outer != name);
            found.push((name, formula));
        }
        found
    }
}

fn write_integer(scop: &Scop, code: &Code, expr: &Expr, dimensions: &[&str], least: Precedence, out: &mut String) {
    expr.write_c(out, least, &|symbol, out| {
        out.push_str(match symbol {
            Symbol::Parameter(index) => &scop.parameters[index].name,
            Symbol::Input(index) => &code.inputs[index].name,
            Symbol::Dimension(level) | Symbol::Counter(level) => dimensions[level],
        });
    });
}

/// One body being written.
struct Writer<'w, 'a> {
    printer: &'w mut Printer<'a>,
    body: &'w Body,
    dimensions: &'w [&'w str],
    sharing: Sharing,
    /// The variable that holds each node that has one.
    variables: Vec<Option<String>>,
    /// The variable of each phi, by the index of the node that reads it, and whether it is still to be declared.
    phis: Vec<(NodeId, String, bool)>,
    temporaries: usize,
    out: String,
}

impl<'a> Printer<'a> {
    pub fn new(scop: &'a Scop, code: &'a Code, dialect: Dialect<'a>) -> Self {
        Self::with_prefix(scop, code, dialect, "t")
    }

    /// The names of temporaries start with `prefix`.
    pub fn with_prefix(scop: &'a Scop, code: &'a Code, dialect: Dialect<'a>, prefix: &str) -> Self {
        let names = scop.parameters.iter().map(|it| &it.name).chain(scop.arrays.iter().map(|it| &it.name));
        let names = names.chain(scop.loops.iter().map(|it| &it.name)).chain(code.inputs.iter().map(|it| &it.name));
        let mut prefix = String::from(prefix);
        while names.clone().any(|name| name.strip_prefix(&prefix).is_some_and(|rest| rest.parse::<usize>().is_ok())) {
            prefix.push('t');
        }
        Self { scop, code, dialect, prefix, declarations: BTreeSet::new(), inexact: None }
    }

    /// The statements of a body on one line, and then an assignment to each of `results`.
    pub fn body(&mut self, body: &Body, dimensions: &[&str], results: &[(&str, NodeId)]) -> String {
        let mut writer = self.writer(body, dimensions, results.iter().map(|result| result.1));
        writer.write_blocks();
        for &(place, node) in results {
            writer.assign(place, node);
        }
        writer.out.truncate(writer.out.trim_end().len());
        writer.out
    }

    /// One node as an expression, with `$0`, `$1` and so on for its operands.
    pub fn operation(&mut self, body: &Body, id: NodeId, dimensions: &[&str]) -> String {
        let mut writer = self.writer(body, dimensions, std::iter::empty());
        body.nodes[id]
            .operands
            .iter()
            .enumerate()
            .for_each(|(at, &operand)| writer.variables[operand] = Some(format!("${at}")));
        writer.computation(id, Precedence::Choice);
        writer.out
    }

    /// An expression over the parameters, the inputs and some dimensions.
    pub fn integer(&self, expr: &Expr, dimensions: &[&str], least: Precedence, out: &mut String) {
        write_integer(self.scop, self.code, expr, dimensions, least, out);
    }

    fn writer<'w>(
        &'w mut self,
        body: &'w Body,
        dimensions: &'w [&'w str],
        results: impl Iterator<Item = NodeId>,
    ) -> Writer<'w, 'a> {
        let (sharing, variables) = (Sharing::new(body, results), vec![None; body.nodes.len()]);
        Writer {
            printer: self,
            body,
            dimensions,
            sharing,
            variables,
            phis: Vec::new(),
            temporaries: 0,
            out: String::with_capacity(8 * body.nodes.len()),
        }
    }

    fn is_exact(&self) -> bool {
        matches!(self.dialect, Dialect::Exact { .. })
    }
}

impl Writer<'_, '_> {
    fn write_blocks(&mut self) {
        let (body, end) = (self.body, self.body.blocks.len());
        for id in (0..body.nodes.len()).filter(|&id| matches!(body.nodes[id].operation, Operation::ReadPhi)) {
            let name = self.temporary();
            self.phis.push((id, name, true));
        }
        if is_nested(body, 0, end, &mut vec![false; end]) {
            self.write_nested(0, end);
        } else {
            self.write_with_jumps();
        }
        let mut declarations = String::new();
        for (id, name, _) in std::mem::take(&mut self.phis).into_iter().filter(|&(.., is_undeclared)| is_undeclared) {
            let _ = write!(declarations, "{} {name}; ", self.type_name(body.nodes[id].ty));
        }
        self.out.insert_str(0, &declarations);
    }

    fn write_nested(&mut self, mut at: usize, stop: usize) {
        while at != stop {
            let block = &self.body.blocks[at];
            block.nodes.clone().for_each(|id| self.write_node(id));
            let (Some(condition), &[then, otherwise]) = (block.condition, &block.targets[..]) else {
                at = block.targets[0];
                continue;
            };
            at = join(self.body, then, otherwise);
            if let Some((phi, values)) = self.choice([then, otherwise], at) {
                let _ = write!(self.out, "{} ", self.printer.type_name(self.body.nodes[self.phis[phi].0].ty));
                self.out.extend([&self.phis[phi].1, " = "]);
                self.select(condition, values, Precedence::Choice);
                self.out.push_str("; ");
                self.phis[phi].2 = false;
                continue;
            }
            let (first, second) = if then == at { (otherwise, then) } else { (then, otherwise) };
            self.out.push_str(if then == at { "if (!" } else { "if (" });
            self.operand(condition, if then == at { Precedence::Primary } else { Precedence::Choice });
            self.out.push_str(") { ");
            self.write_nested(first, at);
            if second != at {
                self.out.push_str("} else { ");
                self.write_nested(second, at);
            }
            self.out.push_str("} ");
        }
    }

    /// The phi and its two values, if the arms do nothing but give it one.
    fn choice(&self, arms: [usize; 2], join: usize) -> Option<(usize, [NodeId; 2])> {
        let only_write = |arm: usize| {
            let block = self.body.blocks.get(arm).filter(|block| arm != join && block.targets[..] == [join])?;
            let mut roots = block.nodes.clone().filter(|&id| self.sharing.is_root(id));
            let write = roots.next().filter(|_| roots.next().is_none())?;
            matches!(self.body.nodes[write].operation, Operation::WritePhi).then(|| &self.body.nodes[write])
        };
        let (first, second) = (only_write(arms[0])?, only_write(arms[1])?);
        let writes =
            self.body.nodes.iter().filter(|it| matches!(it.operation, Operation::WritePhi) && it.value == first.value);
        let phi = self.phi(first.value).filter(|_| first.value == second.value && writes.count() == 2)?;
        Some((phi, [first.operands[0], second.operands[0]]))
    }

    fn phi(&self, value: crate::ir::ValueId) -> Option<usize> {
        self.phis.iter().position(|(id, ..)| self.body.nodes[*id].value == value)
    }

    fn write_with_jumps(&mut self) {
        let body = self.body;
        let jumps = |at: usize| {
            body.blocks[at].targets.iter().filter(move |&&to| to != at + 1 || body.blocks[at].condition.is_some())
        };
        let labelled: BTreeSet<usize> = (0..body.blocks.len()).flat_map(jumps).copied().collect();
        if self.printer.is_exact() {
            let labels: Vec<_> = labelled.iter().map(|at| format!("L{at}")).collect();
            let _ = write!(self.out, "{{ __label__ {}; ", labels.join(", "));
        }
        for at in 0..=body.blocks.len() {
            if labelled.contains(&at) {
                let _ = write!(self.out, "L{at}:; ");
            }
            let Some(block) = body.blocks.get(at) else { break };
            block.nodes.clone().for_each(|id| self.write_node(id));
            let Some(condition) = block.condition else {
                jumps(at).for_each(|to| self.out += &format!("goto L{to}; "));
                continue;
            };
            let is_branch = block.cases.is_empty() && block.targets.len() == 2;
            self.out.push_str(if is_branch { "if (" } else { "switch (" });
            self.operand(condition, Precedence::Choice);
            if is_branch {
                let _ = write!(self.out, ") goto L{}; else goto L{}; ", block.targets[0], block.targets[1]);
                continue;
            }
            self.out.push_str(") { ");
            block
                .cases
                .iter()
                .zip(&block.targets[1..])
                .for_each(|(case, to)| self.out += &format!("case {case}: goto L{to}; "));
            let _ = write!(self.out, "default: goto L{}; }} ", block.targets[0]);
        }
        self.out.push_str(if self.printer.is_exact() { "} " } else { "" });
    }

    fn write_node(&mut self, id: NodeId) {
        if !self.sharing.is_root(id) {
            return;
        }
        let (scop, node) = (self.printer.scop, &self.body.nodes[id]);
        match &node.operation {
            Operation::Store(accesses) => {
                self.place(node.operands[1], accesses.clone(), self.body.nodes[node.operands[0]].ty);
                self.assign("", node.operands[0]);
            }
            Operation::WriteScalar(access) => {
                let happens = scop.happens(&scop[*access]);
                if happens != Expr::TRUE {
                    self.out.push_str("if (");
                    self.integer(&happens, Precedence::Choice);
                    self.out.push_str(") ");
                }
                let start = self.out.len();
                self.scalar(scop[*access].array, Some(*access));
                let place = self.out[start..].to_owned();
                self.assign("", node.operands[0]);
                if self.sharing.lives_on_in_scalar(node.operands[0]) {
                    self.variables[node.operands[0]] = Some(place);
                }
            }
            Operation::WritePhi => {
                if let Some(phi) = self.phi(node.value) {
                    self.assign(&self.phis[phi].1.clone(), node.operands[0]);
                }
            }
            _ if node.ty == crate::ir::Type::Void => {
                self.computation(id, Precedence::Choice);
                self.out.push_str("; ");
            }
            _ => {
                let name = self.temporary();
                let _ = write!(self.out, "{} {name} = ", self.printer.type_name(node.ty));
                self.computation(id, Precedence::Choice);
                self.out.push_str("; ");
                self.variables[id] = Some(name);
            }
        }
    }

    fn assign(&mut self, place: &str, value: NodeId) {
        self.out.extend([place, " = "]);
        self.operand(value, Precedence::Choice);
        self.out.push_str("; ");
    }

    fn temporary(&mut self) -> String {
        self.temporaries += 1;
        format!("{}{}", self.printer.prefix, self.temporaries - 1)
    }

    fn integer(&mut self, expr: &Expr, least: Precedence) {
        self.printer.integer(expr, self.dimensions, least, &mut self.out);
    }

    fn type_name(&mut self, ty: crate::ir::Type) -> String {
        self.printer.type_name(ty)
    }
}

/// The first block that all paths from two blocks reach, where every branch leads forwards.
fn join(body: &Body, first: usize, second: usize) -> usize {
    let mut frontier = BTreeSet::from([first, second]);
    while let Some(earliest) = frontier.pop_first() {
        if frontier.is_empty() {
            return earliest;
        }
        frontier.extend(body.blocks[earliest].targets.iter().filter(|&&to| to > earliest));
    }
    body.blocks.len()
}

/// Whether `if` and `else` suffice from one block up to another, with no block written twice.
fn is_nested(body: &Body, mut at: usize, stop: usize, seen: &mut [bool]) -> bool {
    while at != stop {
        let Some(block) = body.blocks.get(at).filter(|_| !std::mem::replace(&mut seen[at], true)) else { return false };
        if !block.cases.is_empty() || block.targets.iter().any(|&to| to <= at) {
            return false;
        }
        at = match block.targets[..] {
            [then, otherwise] => {
                let join = join(body, then, otherwise);
                if !is_nested(body, then, join, seen) || !is_nested(body, otherwise, join, seen) {
                    return false;
                }
                join
            }
            _ => block.targets[0],
        };
    }
    true
}
