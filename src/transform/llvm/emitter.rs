//! Writes the new code of one SCoP: its check, its loops, and its ways out.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::additions::Additions;
use super::builder::{Builder, Value};
use super::entry::Evaluated;
use super::integers::{Integer, width};
use super::metadata::Metadata;
use super::seams::{NewCode, Seam, Seams};
use crate::expression::{Expression, Operator, entry_expression};
use crate::integer::{Expr, Function, Symbol};
use crate::ir::ValueId;
use crate::isl::{Ast, For};
use crate::normalize::{Normalized, Start};
use crate::schedule::UNROLL;
use crate::scop::code::{Code, Operation};
use crate::scop::{ArrayId, Scop};
use crate::transform::program::Program;

/// A loop with more iterations stays a loop, whatever its mark.
const MOST_UNROLLED: i128 = 16;
const NOT_COMPUTED: &str = "it needs a value that the new code of an earlier SCoP does not leave";

/// All that does not change while a SCoP is written.
pub(super) struct Plan<'a> {
    pub seams: &'a Seams<'a>,
    pub seam: &'a Seam,
    pub normalized: &'a Normalized<'a>,
    /// The input's arguments and instructions, by their spelling.
    pub locals: &'a FxHashMap<String, ValueId>,
    pub pointer_bits: u32,
    pub scop: &'a Scop,
    pub code: &'a Code,
    pub program: &'a Program,
}

/// Where an array's elements lie, in bytes.
#[derive(Clone, Default)]
pub(super) struct Place {
    pub base: String,
    pub strides: Vec<String>,
}

/// The values that loops and statements use. A thread gets a copy.
#[derive(Clone, Default)]
pub(super) struct Frame {
    pub parameters: Vec<Integer>,
    pub inputs: Vec<Value>,
    pub arrays: Vec<Place>,
    /// Where the program itself keeps each array that has copies.
    pub originals: BTreeMap<ArrayId, Place>,
    pub counters: Vec<Integer>,
}

/// Writes into one function: the input's, or that of a thread.
pub(super) struct Emitter<'e, 'a> {
    pub plan: &'e Plan<'a>,
    pub additions: &'e mut Additions,
    pub out: Builder,
    pub frame: Frame,
    pub metadata: Metadata,
    pub evaluated: Evaluated,
    /// What must be freed at the end.
    pub allocations: Vec<String>,
    /// The slot of each phi within a statement.
    pub phi_slots: FxHashMap<ValueId, String>,
}

impl<'a> Plan<'a> {
    pub fn emit(&self, additions: &mut Additions) -> Result<NewCode, String> {
        let metadata = Metadata::new(self, additions);
        let mut emitter = Emitter::new(self, additions, &self.seam.prefix, metadata);
        emitter.check_entry(&self.seam.fallback())?;
        let outputs = emitter.find_outputs()?;
        emitter.declare_scopes();
        emitter.ast(&self.program.loops, false)?;
        let endings = emitter.leave(&outputs)?;
        Ok(NewCode { blocks: emitter.out.text, allocas: emitter.out.allocas, endings })
    }

    /// What stands, where the new code starts, for a value that the model names.
    pub fn on_entry(&self, name: &str) -> Result<String, String> {
        if name.starts_with('@') {
            return Ok(name.into());
        }
        let id = *self.locals.get(name).ok_or_else(|| format!("the function has no `{name}`"))?;
        match self.seam.start {
            Start::Header(header) if self.seams.function[id].block == Some(header) => Ok(self.seam.first_value(id)),
            _ if !self.seams.is_named(id, self.seam.entry()) => Err(NOT_COMPUTED.into()),
            _ => {
                self.require_computed(self.normalized.replacement(id)).map(|()| self.seams.name(id, self.seam.entry()))
            }
        }
    }

    /// Fails if an address is that of a promoted stack slot which an earlier SCoP's new code leaves stale.
    pub fn require_stored(&self, address: &Expression) -> Result<(), String> {
        let (base, offset) = match (address.op, &address.args[..]) {
            (Operator::Add, [base, offset]) => (base, offset.value),
            _ => (address, Some(0)),
        };
        let slot = base.name.as_ref().and_then(|name| self.locals.get(name));
        let Some((&slot, offset)) = slot.zip(offset) else { return Ok(()) };
        self.normalized.loaded_at(slot, offset as u64, self.code.start).try_for_each(|it| self.require_computed(it))
    }

    /// A model may spell a value from before its SCoP by operands that no later instruction uses.
    fn require_computed(&self, value: ValueId) -> Result<(), String> {
        if self.defines(value) || !self.seams.is_dropped(value) { Ok(()) } else { Err(NOT_COMPUTED.into()) }
    }

    /// Whether a value of the working copy lies in this SCoP.
    fn defines(&self, value: ValueId) -> bool {
        self.normalized.function()[value].block.is_some_and(|block| self.code.blocks.binary_search(&block).is_ok())
    }

    pub fn type_of(&self, value: ValueId) -> Result<String, String> {
        let ty = self.normalized.spell_type(self.seams.text, value).map(std::borrow::Cow::into_owned);
        ty.ok_or_else(|| {
            format!("the type of the value at IR line {} is not known", self.normalized.function()[value].line)
        })
    }

    /// A type that can hold a scalar.
    pub fn scalar_type(&self, id: ArrayId) -> String {
        let mut nodes = self.code.bodies.iter().flat_map(|body| &body.nodes);
        let write = nodes
            .find(|node| matches!(node.operation, Operation::WriteScalar(access) if self.scop[access].array == id));
        write.and_then(|node| self.type_of(node.value).ok()).unwrap_or_else(|| self.scop[id].element_type.clone())
    }
}

/// Where the new code gets a value that later code needs.
enum Source {
    /// A constant, or a value from before the SCoP.
    Fixed(String),
    /// By its index among the model's outputs.
    Output(usize),
}

/// What each way out gives to the seam's outputs, and stores into the stack slots that became SSA values.
struct Outputs {
    values: Vec<Source>,
    /// An address and a type.
    stores: Vec<(String, String, Source)>,
}

impl<'e, 'a> Emitter<'e, 'a> {
    pub fn new(plan: &'e Plan<'a>, additions: &'e mut Additions, prefix: &str, metadata: Metadata) -> Self {
        let (frame, evaluated, allocations, phi_slots) = Default::default();
        Self { plan, additions, out: Builder::new(prefix), frame, metadata, evaluated, allocations, phi_slots }
    }

    pub fn integer(&mut self, expr: &Expr, dimensions: &[Integer]) -> Integer {
        self.out.integer(expr, &|symbol| self.frame.integer(symbol, dimensions))
    }

    pub fn condition(&mut self, expr: &Expr, dimensions: &[Integer]) -> String {
        self.out.condition(expr, &|symbol| self.frame.integer(symbol, dimensions))
    }

    pub fn ast(&mut self, ast: &Ast, unrolls: bool) -> Result<(), String> {
        match ast {
            Ast::Block(parts) => parts.iter().try_for_each(|part| self.ast(part, unrolls))?,
            Ast::Mark(mark, inner) => self.ast(inner, unrolls || mark == UNROLL)?,
            Ast::Call(statement, arguments) => {
                let dimensions: Vec<_> = arguments.iter().map(|argument| self.integer(argument, &[])).collect();
                self.body(&self.plan.code.bodies[*statement], &dimensions)?;
            }
            Ast::If(condition, then, otherwise) => {
                let condition = self.condition(condition, &[]);
                let [yes, no, end] = ["then", "else", "end"].map(|role| self.out.fresh(role));
                self.out.branch(&condition, &yes, if otherwise.is_some() { &no } else { &end });
                for (label, arm) in [(&yes, then)].into_iter().chain(otherwise.iter().map(|arm| (&no, arm))) {
                    self.out.start(label);
                    self.ast(arm, unrolls)?;
                    self.out.jump(&end);
                }
                self.out.start(&end);
            }
            Ast::For(it) => {
                if let (true, &Expr::Number(first), &Expr::Number(last)) = (unrolls, &it.first, &it.last)
                    && last - first < MOST_UNROLLED
                {
                    let mut values = (first..=last).step_by(it.step as usize);
                    return values.try_for_each(|value| self.iteration(it, Integer::number(value), true));
                }
                let (first, last) = (self.integer(&it.first, &[]), self.integer(&it.last, &[]));
                match self.plan.program.uses[it.id].has_threads && width(first.magnitude + last.magnitude) == 64 {
                    true => self.fork(it, &first, &last)?,
                    false => self.counted_loop(it, &first, &last, unrolls)?,
                }
            }
        }
        Ok(())
    }

    fn iteration(&mut self, it: &For, counter: Integer, unrolls: bool) -> Result<(), String> {
        self.frame.counters.push(counter);
        self.ast(&it.body, unrolls)?;
        self.frame.counters.pop();
        Ok(())
    }

    /// The loop is tested before it starts and then at its end, as LLVM likes it.
    pub fn counted_loop(&mut self, it: &For, first: &Integer, last: &Integer, unrolls: bool) -> Result<(), String> {
        let magnitude = first.magnitude.max(last.magnitude);
        let bits = width(magnitude + it.step as f64);
        let (start, bound) = (self.out.resized(first, bits), self.out.resized(last, bits));
        let [header, latch, end, counter, next] =
            ["loop", "latch", "end", "counter", "next"].map(|role| self.out.fresh(role));
        let (runs, before) = (self.out.apply(Function::AtMost, first, last).text, self.out.block.clone());
        self.out.branch(&runs, &header, &end);
        self.out.start(&header);
        self.out.line(format_args!("{counter} = phi i{bits} [ {start}, {before} ], [ {next}, {latch} ]"));
        let hints = self.metadata.enter_loop(&self.plan.program.uses[it.id], unrolls, self.additions);
        self.iteration(it, Integer { text: counter.clone(), bits, magnitude }, unrolls)?;
        self.metadata.leave_loop(&self.plan.program.uses[it.id]);
        self.out.jump(&latch);
        self.out.start(&latch);
        self.out.line(format_args!("{next} = add nsw i{bits} {counter}, {}", it.step));
        let goes_on = self.out.value(format_args!("icmp sle i{bits} {next}, {bound}"));
        self.out.line(format_args!("br i1 {goes_on}, label {header}, label {end}{hints}"));
        self.out.start(&end);
        Ok(())
    }

    /// What comes from before the SCoP is read now, while the slots still hold it.
    fn find_outputs(&mut self) -> Result<Outputs, String> {
        let Plan { normalized, seam, code, .. } = self.plan;
        let values = seam
            .outputs
            .iter()
            .map(|&id| Ok(self.source(normalized.replacement(id))?.unwrap_or(Source::Fixed("undef".into()))));
        let mut outputs = Outputs { values: values.collect::<Result<_, String>>()?, stores: Vec::new() };
        let Some(exit) = seam.exit else { return Ok(outputs) };
        for field in normalized.fields_written(|block| code.blocks.binary_search(&block).is_ok()) {
            let Some(held) = normalized.held_at(field, exit) else { continue };
            let Some(source) = self.source(held)? else { continue };
            let slot = self.plan.seams.name(field.slot, seam.entry());
            outputs.stores.push((self.out.offset(&slot, &field.offset.to_string()), self.plan.type_of(held)?, source));
        }
        Ok(outputs)
    }

    /// `None` for a value of the working copy that nothing after the SCoP can see.
    fn source(&mut self, id: ValueId) -> Result<Option<Source>, String> {
        let Plan { normalized, seams, seam, code, .. } = self.plan;
        let value = &normalized.function()[id];
        if let Some(index) = code.outputs.iter().position(|output| output.value == id) {
            return Ok(Some(Source::Output(index)));
        } else if let Some(constant) = normalized.spell_constant(seams.text, id).filter(|_| value.block.is_none()) {
            return Ok(Some(Source::Fixed(constant.into_owned())));
        }
        let is_own = self.plan.defines(id);
        if (is_own || !normalized.is_present(id)) && !seams.is_needed_after(seam, id) {
            return Ok(None);
        }
        match entry_expression(seams.module, normalized, code.start, id).filter(|_| !is_own) {
            Some(expression) => Ok(Some(Source::Fixed(self.evaluate(&expression)?.text))),
            None => Err(format!("later code needs the value from IR line {}, which new code lacks", value.line)),
        }
    }

    fn leave(&mut self, outputs: &Outputs) -> Result<Vec<(String, Vec<String>)>, String> {
        let Plan { code, seam, .. } = self.plan;
        if code.ways_out.is_empty() && !code.outputs.is_empty() {
            return Err("it never ends".into());
        }
        let mut endings = Vec::new();
        for at in 0..code.ways_out.len().max(1) {
            let (mut values, next) = (Vec::new(), self.out.fresh("other"));
            if let Some(way) = code.ways_out.get(at) {
                if at + 1 < code.ways_out.len() {
                    let (is_taken, taken) = (self.condition(&way.when, &[]), self.out.fresh("taken"));
                    self.out.branch(&is_taken, &taken, &next);
                    self.out.start(&taken);
                }
                let nodes = self.body(&way.body, &[])?;
                values.extend(way.values.iter().map(|&node| nodes[node].clone()));
            }
            let value = |source: &Source| match source {
                Source::Fixed(text) => text.clone(),
                Source::Output(index) => values[*index].clone(),
            };
            for (address, ty, source) in &outputs.stores {
                self.out.line(format_args!("store {ty} {}, ptr {address}, align 1", value(source)));
            }
            self.release();
            match (seam.exit, code.outputs.first()) {
                (Some(_), _) => {
                    let ending = self.out.fresh("done");
                    self.out.jump(&ending);
                    endings.push((ending, outputs.values.iter().map(value).collect()));
                }
                (None, Some(result)) => {
                    let ty = self.plan.type_of(self.plan.normalized.function()[result.value].operands[0])?;
                    self.out.line(format_args!("ret {ty} {}", values[0]));
                }
                (None, None) => self.out.line("ret void"),
            }
            if at + 1 < code.ways_out.len() {
                self.out.start(&next);
            }
        }
        Ok(endings)
    }
}

impl Frame {
    fn integer(&self, symbol: Symbol, dimensions: &[Integer]) -> Integer {
        match symbol {
            Symbol::Parameter(index) => self.parameters[index].clone(),
            Symbol::Input(index) => {
                let Value { ty, text } = &self.inputs[index];
                Integer::of_type(text.clone(), ty[1..].parse().unwrap_or(64))
            }
            Symbol::Dimension(level) => dimensions[level].clone(),
            Symbol::Counter(depth) => self.counters[depth].clone(),
        }
    }
}
