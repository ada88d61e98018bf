//! The code on entry to a SCoP: it evaluates the parameters without any risk, and checks all that the model assumed.

use rustc_hash::FxHashMap;

use super::builder::Value;
use super::emitter::{Emitter, Place};
use super::integers::Integer;
use crate::codegen::{Extent, Storage};
use crate::expression::{Expression, Operator};
use crate::integer::{Expr, Function, Symbol};
use crate::scop::ArrayId;

/// Loops count in 64 bits with room to spare if the parameters of their bounds are no larger.
const LARGEST_SIZE: i128 = 1 << 40;
/// The most bytes for the copies of one scalar or array.
const LARGEST_STORAGE: i128 = 1 << 30;

/// The expressions that have been evaluated.
pub(super) type Evaluated = FxHashMap<Expression, Value>;

impl Emitter<'_, '_> {
    /// Goes to `fallback`, with nothing changed, unless the new code may run.
    pub fn check_entry(&mut self, fallback: &str) -> Result<(), String> {
        let (scop, code, program) = (self.plan.scop, self.plan.code, self.plan.program);
        self.frame.parameters = vec![Integer::number(0); scop.parameters.len()];
        for guard in &program.load_guards {
            self.evaluate_parameters(|index| {
                guard.is_safe.has(&mut |part| *part == Expr::Symbol(Symbol::Parameter(index)))
            })?;
            let (address, is_safe) = (self.address(&guard.load.args[0])?, self.condition(&guard.is_safe, &[]));
            let (ty, out) = (&guard.load.ty, &mut self.out);
            let (before, skipped) =
                (out.block.clone(), if guard.is_exact { out.fresh("loaded") } else { fallback.into() });
            out.require(&is_safe, &skipped);
            let mut value = out.value(format_args!("load {ty}, ptr {address}, align 1"));
            if guard.is_exact && out.block != before {
                let loading = out.block.clone();
                out.jump(&skipped);
                out.start(&skipped);
                value = out.value(format_args!("phi {ty} [ {value}, {loading} ], [ zeroinitializer, {before} ]"));
            }
            let value = self.frozen(Value::new(ty, value));
            self.evaluated.insert(guard.load.clone(), value);
        }
        self.evaluate_parameters(|_| true)?;
        let is_size = |&index: &usize| {
            self.frame.parameters[index].magnitude > LARGEST_SIZE as f64
                && program.loops.mentions(|part| *part == Expr::Symbol(Symbol::Parameter(index)))
        };
        let sizes: Vec<_> = (0..scop.parameters.len()).filter(is_size).collect();
        let limits = sizes.iter().flat_map(|&index| {
            [(Function::AtLeast, -LARGEST_SIZE), (Function::AtMost, LARGEST_SIZE)]
                .map(|(test, limit)| Expr::Symbol(Symbol::Parameter(index)).with(test, Expr::Number(limit)))
        });
        let holds = self.condition(
            &Expr::all([scop.membership(&scop.context), program.assumed.clone()].into_iter().chain(limits)),
            &[],
        );
        self.out.require(&holds, fallback);
        for index in sizes {
            let text = self.out.resized(&self.frame.parameters[index], 64);
            self.frame.parameters[index] = Integer { text, bits: 64, magnitude: LARGEST_SIZE as f64 };
        }
        self.frame.inputs = code.inputs.iter().map(|input| self.evaluate(&input.value)).collect::<Result<_, _>>()?;
        for array in &scop.arrays {
            let base = array.base.as_ref().map(|base| self.address(base)).transpose()?.unwrap_or_default();
            let strides =
                array.strides.iter().map(|stride| Ok(self.evaluate(stride)?.text)).collect::<Result<_, String>>()?;
            self.frame.arrays.push(Place { base, strides });
        }
        self.check_disjointness(fallback);
        self.frame.originals =
            program.copies.iter().map(|it| (it.array, self.frame.arrays[it.array.0].clone())).collect();
        let all: Vec<_> = (0..scop.arrays.len()).map(ArrayId).collect();
        self.allocate(&all, fallback);
        Ok(())
    }

    fn evaluate_parameters(&mut self, is_wanted: impl Fn(usize) -> bool) -> Result<(), String> {
        for (index, parameter) in self.plan.scop.parameters.iter().enumerate().filter(|&(index, _)| is_wanted(index)) {
            self.frame.parameters[index] =
                Integer::of_type(self.evaluate(&parameter.value)?.text, parameter.value.bits());
        }
        Ok(())
    }

    fn check_disjointness(&mut self, fallback: &str) {
        let mut ranges = FxHashMap::default();
        for &(first, second) in &self.plan.scop.assumed_disjoint {
            let [a, b] = [first, second].map(|id| ranges.entry(id).or_insert_with(|| self.byte_range(id)).clone());
            let (before, after) =
                (self.out.apply(Function::AtMost, &a.1, &b.0), self.out.apply(Function::AtMost, &b.1, &a.0));
            let is_apart =
                [after, a.2, b.2].iter().fold(before, |any, reason| self.out.apply(Function::Or, &any, reason));
            self.out.require(&is_apart.text, fallback);
        }
    }

    /// The first address that the SCoP may touch, that after the last, and whether it touches none.
    fn byte_range(&mut self, id: ArrayId) -> (Integer, Integer, Integer) {
        let Extent { is_touched, bounds } =
            self.plan.program.extents[id.0].as_ref().expect("an array that is assumed apart has an extent");
        let place = self.frame.arrays[id.0].clone();
        let address = self.out.value(format_args!("ptrtoint ptr {} to i128", place.base));
        let mut start = Integer { text: address, bits: 128, magnitude: u64::MAX as f64 };
        let mut end = self.out.apply(Function::Add, &start, &Integer::number(self.plan.scop[id].element_size.into()));
        for ((least, greatest), stride) in bounds.iter().zip(place.strides) {
            // Subscripts and strides have 64 bits, and so have the offsets of a run without undefined behaviour.
            let stride = stride
                .parse()
                .map_or_else(|_| Integer { text: stride, bits: 64, magnitude: 60_f64.exp2() }, Integer::number);
            let [a, b] = [least, greatest].map(|subscript| {
                let subscript = self.integer(subscript, &[]);
                let subscript =
                    Integer { text: self.out.resized(&subscript, 128), bits: 128, magnitude: 60_f64.exp2() };
                self.out.apply(Function::Multiply, &subscript, &stride)
            });
            let (low, high) = (self.out.apply(Function::Min, &a, &b), self.out.apply(Function::Max, &a, &b));
            (start, end) = (self.out.apply(Function::Add, &start, &low), self.out.apply(Function::Add, &end, &high));
        }
        let [start, end] = [start, end]
            .map(|it| Integer { text: self.out.value(format_args!("freeze i{} {}", it.bits, it.text)), ..it });
        let is_touched = self.condition(is_touched, &[]);
        (start, end, Integer::of_type(self.out.value(format_args!("xor i1 {is_touched}, true")), 1))
    }

    /// Gives those of `arrays` that need it their storage, or else goes to `failure` with none.
    pub fn allocate(&mut self, arrays: &[ArrayId], failure: &str) {
        let mut is_short = None::<String>;
        for &id in arrays {
            let array = &self.plan.scop[id];
            match &self.plan.program.storage[id.0] {
                None => {}
                Some(Storage { extent: None, .. }) => {
                    let ty = self.plan.scalar_type(id);
                    self.frame.arrays[id.0] = Place { base: self.out.alloca(&ty), strides: Vec::new() };
                }
                Some(Storage { is_kept, extent: Some(extent) }) => {
                    let is_null = self.allocate_copies(id, array.element_size.next_power_of_two(), is_kept, extent);
                    is_short = Some(
                        is_short
                            .map_or(is_null.clone(), |other| self.out.value(format_args!("or i1 {other}, {is_null}"))),
                    );
                }
            }
        }
        if let Some(is_short) = is_short {
            let (short, enough) = (self.out.fresh("short"), self.out.fresh("allocated"));
            self.out.branch(&is_short, &short, &enough);
            self.out.start(&short);
            self.release();
            self.out.jump(failure);
            self.out.start(&enough);
        }
    }

    /// Returns whether that failed.
    fn allocate_copies(&mut self, id: ArrayId, element_size: u64, is_kept: &[bool], extent: &Extent) -> String {
        let (mut bytes, mut lead, mut strides) =
            (Integer::number(element_size.into()), "0".to_owned(), vec!["0".to_owned(); is_kept.len()]);
        let (is_touched, limit) = (self.condition(&extent.is_touched, &[]), Integer::number(LARGEST_STORAGE));
        for (at, (least, greatest)) in extent.bounds.iter().enumerate().rev().filter(|&(at, _)| is_kept[at]) {
            let span = self.integer(
                &greatest.clone().with(Function::Subtract, least.clone()).with(Function::Add, Expr::Number(1)),
                &[],
            );
            let count = self.out.choose(&is_touched, &span, &Integer::number(1));
            let least = self.integer(least, &[]);
            let least = self.out.resized(&least, 64);
            strides[at] = self.out.resized(&bytes, 64);
            let skipped = self.out.value(format_args!("mul i64 {least}, {}", strides[at]));
            lead = self.out.value(format_args!("sub i64 {lead}, {skipped}"));
            let all = self.out.apply(Function::Multiply, &bytes, &count);
            let capped = self.out.apply(Function::Min, &all, &limit);
            bytes = Integer { text: self.out.resized(&capped, 64), bits: 64, magnitude: limit.magnitude };
        }
        let is_too_large = self.out.apply(Function::AtLeast, &bytes, &limit).text;
        let bits = self.plan.pointer_bits;
        let size = self.out.choose(&is_too_large, &Integer::number(1), &bytes);
        let size = self.out.resized(&size, bits);
        self.additions.declare(if bits == 32 { "ptr @malloc(i32)" } else { "ptr @malloc(i64)" });
        let memory = self.out.value(format_args!("call ptr @malloc(i{bits} {size})"));
        self.frame.arrays[id.0] = Place { base: self.out.offset(&memory, &lead), strides };
        let is_null = self.out.value(format_args!("icmp eq ptr {memory}, null"));
        self.allocations.push(memory);
        self.out.value(format_args!("or i1 {is_null}, {is_too_large}"))
    }

    pub fn release(&mut self) {
        for memory in &self.allocations {
            self.additions.declare("void @free(ptr)");
            self.out.line(format_args!("call void @free(ptr {memory})"));
        }
    }

    fn address(&mut self, expression: &Expression) -> Result<String, String> {
        let value = self.evaluate(expression)?;
        Ok(if value.ty == "ptr" { value.text } else { self.out.value(format_args!("inttoptr {value} to ptr")) })
    }

    fn number(&mut self, expression: &Expression) -> Result<String, String> {
        let value = self.evaluate(expression)?;
        Ok(if value.ty == "ptr" { self.out.value(format_args!("ptrtoint {value} to i64")) } else { value.text })
    }

    /// The input may never look at a value that the check does, so it may be poison.
    fn frozen(&mut self, value: Value) -> Value {
        Value { text: self.out.value(format_args!("freeze {value}")), ty: value.ty }
    }

    pub fn evaluate(&mut self, expression: &Expression) -> Result<Value, String> {
        if let Some(known) = self.evaluated.get(expression) {
            return Ok(known.clone());
        }
        let (ty, is_pointer) = (&expression.ty, expression.is_pointer());
        let value = match (expression.op, &expression.args[..]) {
            (Operator::Const, _) if is_pointer => {
                Value::new(ty, format!("inttoptr (i64 {} to ptr)", expression.value.unwrap_or(0)))
            }
            (Operator::Const, _) => Value::new(ty, expression.value.unwrap_or(0).to_string()),
            (Operator::Value, _) => {
                let value = Value::new(ty, self.plan.on_entry(expression.name.as_deref().unwrap_or_default())?);
                // LLVM would lose what it knows of a pointer's object.
                if ty.starts_with('i') { self.frozen(value) } else { value }
            }
            (Operator::Load, _) if self.plan.program.load_guards.iter().any(|guard| guard.load == *expression) => {
                return Err(format!("it is not known when `{expression}` may be read"));
            }
            (Operator::Load, [address]) => {
                self.plan.require_stored(address)?;
                let address = self.address(address)?;
                let value = Value::new(ty, self.out.value(format_args!("load {ty}, ptr {address}, align 1")));
                if ty.starts_with('i') { self.frozen(value) } else { value }
            }
            (Operator::PtrToInt, [operand]) => {
                let value = Value::new("i64", self.number(operand)?);
                self.frozen(value)
            }
            (cast @ (Operator::ZExt | Operator::SExt | Operator::Trunc), [operand]) => {
                let operand = self.evaluate(operand)?;
                Value::new(ty, self.out.value(format_args!("{} {operand} to {ty}", opcode(cast))))
            }
            (Operator::Add, [base, offsets @ ..]) if is_pointer => {
                let mut address = self.address(base)?;
                for offset in offsets {
                    let offset = self.number(offset)?;
                    address = self.out.offset(&address, &offset);
                }
                Value::new(ty, address)
            }
            (operator, [first, rest @ ..]) => {
                let (mut left, bits) = (self.number(first)?, expression.bits());
                for operand in rest {
                    let right = self.number(operand)?;
                    left = self.wrapping(operator, bits, &left, &right);
                }
                Value::new(
                    ty,
                    if is_pointer { self.out.value(format_args!("inttoptr i64 {left} to ptr")) } else { left },
                )
            }
            _ => return Err(format!("`{expression}` is not well formed")),
        };
        self.evaluated.insert(expression.clone(), value.clone());
        Ok(value)
    }

    /// Where the operation is undefined the input does not make it, so any value will do.
    fn wrapping(&mut self, operator: Operator, bits: u32, left: &str, right: &str) -> String {
        let (out, name, ty) = (&mut self.out, opcode(operator), format!("i{bits}"));
        match operator {
            Operator::SMin | Operator::SMax | Operator::UMin | Operator::UMax => {
                let order = if name.ends_with("min") { "lt" } else { "gt" };
                let is_left = out.value(format_args!("icmp {}{order} {ty} {left}, {right}", &name[..1]));
                out.value(format_args!("select i1 {is_left}, {ty} {left}, {ty} {right}"))
            }
            Operator::SDiv | Operator::SRem | Operator::UDiv | Operator::URem
                if !right.parse::<i64>().is_ok_and(|it| it > 0) =>
            {
                let mut traps = out.value(format_args!("icmp eq {ty} {right}, 0"));
                if name.starts_with('s') {
                    let least = out.value(format_args!("shl {ty} 1, {}", bits - 1));
                    let (is_least, is_minus_one) = (
                        out.value(format_args!("icmp eq {ty} {left}, {least}")),
                        out.value(format_args!("icmp eq {ty} {right}, -1")),
                    );
                    let overflows = out.value(format_args!("and i1 {is_least}, {is_minus_one}"));
                    traps = out.value(format_args!("or i1 {traps}, {overflows}"));
                }
                let divisor = out.value(format_args!("select i1 {traps}, {ty} 1, {ty} {right}"));
                out.value(format_args!("{name} {ty} {left}, {divisor}"))
            }
            Operator::Shl | Operator::LShr | Operator::AShr => {
                let shifted = out.value(format_args!("{name} {ty} {left}, {right}"));
                out.value(format_args!("freeze {ty} {shifted}"))
            }
            _ => out.value(format_args!("{name} {ty} {left}, {right}")),
        }
    }
}

fn opcode(operator: Operator) -> String {
    format!("{operator:?}").to_lowercase()
}
