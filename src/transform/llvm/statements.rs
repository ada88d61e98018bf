//! Writes one instance of a statement, by cloning the input's instructions with new operands.

use super::emitter::{Emitter, Place};
use super::integers::Integer;
use crate::affine::{Conjunction, Linear};
use crate::integer::Expr;
use crate::ir::{Flags, FloatOp, Op, Type};
use crate::scop::code::{Body, Node, Operation};
use crate::scop::{Access, AccessId, ArrayId};
use crate::transform::copies::Copies;

/// What may be false of the partial results of a reduction in another order.
const POISON_FLAGS: [&str; 6] = [" nsw ", " nuw ", " disjoint ", " exact ", " nneg ", " samesign "];

impl<'e> Emitter<'e, '_> {
    /// Returns the value of each node.
    pub fn body(&mut self, body: &Body, dimensions: &[Integer]) -> Result<Vec<String>, String> {
        let labels: Vec<_> = (0..=body.blocks.len()).map(|_| self.out.fresh("block")).collect();
        let (mut values, running) = (Vec::<String>::with_capacity(body.nodes.len()), self.running_values(body));
        for (at, block) in body.blocks.iter().enumerate() {
            for id in block.nodes.clone() {
                let value = self.node(body, &body.nodes[id], &values, dimensions, running[id])?;
                values.push(value);
            }
            match (block.condition, &block.targets[..]) {
                _ if body.blocks.len() == 1 && block.condition.is_none() => break,
                (Some(condition), &[then, otherwise]) if block.cases.is_empty() => {
                    self.out.branch(&values[condition], &labels[then], &labels[otherwise])
                }
                (Some(condition), &[default, ref targets @ ..]) => {
                    let ty = self.plan.type_of(body.nodes[condition].value)?;
                    let cases: String = block
                        .cases
                        .iter()
                        .zip(targets)
                        .map(|(case, &to)| format!(" {ty} {case}, label {}", labels[to]))
                        .collect();
                    self.out
                        .line(format_args!("switch {ty} {}, label {} [{cases} ]", values[condition], labels[default]));
                }
                (_, targets) => self.out.jump(&labels[targets[0]]),
            }
            self.out.start(&labels[at + 1]);
        }
        Ok(values)
    }

    /// For each node, whether it depends on the running value of a reduction.
    fn running_values(&self, body: &Body) -> Vec<bool> {
        let (scop, mut running) = (self.plan.scop, Vec::<bool>::with_capacity(body.nodes.len()));
        let has_reduction = body.nodes.iter().any(|node| match &node.operation {
            Operation::ReadScalar(_, Some(access)) => scop[*access].reduction.is_some(),
            other => scop.accesses[other.memory_accesses()].iter().any(|access| access.reduction.is_some()),
        });
        for node in &body.nodes {
            running.push(match &node.operation {
                Operation::ReadScalar(_, Some(access)) => scop[*access].reduction.is_some(),
                Operation::Load(accesses) => {
                    scop.accesses[accesses.clone()].iter().any(|access| access.reduction.is_some())
                }
                Operation::ReadPhi => has_reduction,
                _ => node.operands.iter().any(|&operand| running[operand]),
            });
        }
        running
    }

    fn node(
        &mut self,
        body: &Body,
        node: &Node,
        values: &[String],
        dimensions: &[Integer],
        is_running: bool,
    ) -> Result<String, String> {
        let (plan, scop) = (self.plan, self.plan.scop);
        let operand_type = || plan.type_of(node.value);
        Ok(match &node.operation {
            Operation::Store(accesses) if let Some(copies) = self.copies_behind(node) => {
                self.clone_of(node, values, is_running)?;
                self.write_through(node, values, &scop.accesses[accesses.start], copies, dimensions)?
            }
            Operation::Instruction { .. } | Operation::Call { .. } | Operation::Load(_) | Operation::Store(_) => {
                self.clone_of(node, values, is_running)?
            }
            Operation::Element(accesses) => {
                let choices = accesses
                    .iter()
                    .flat_map(|&id| scop[id].footprints.iter().map(move |footprint| (scop[id].array, footprint)));
                let choices =
                    choices.map(|(array, it)| (self.frame.arrays[array.0].clone(), &it.when, &it.subscripts[..]));
                self.chosen_element(choices.collect(), dimensions)
            }
            Operation::ReadScalar(array, access) => {
                let (address, options) = self.scalar(*array, *access, dimensions);
                self.out.value(format_args!("load {}, ptr {address}{options}", operand_type()?))
            }
            Operation::WriteScalar(access) => {
                let (happens, end) = (scop.happens(&scop[*access]), self.out.fresh("copied"));
                if happens != Expr::TRUE {
                    let (condition, copy) = (self.condition(&happens, dimensions), self.out.fresh("copy"));
                    self.out.branch(&condition, &copy, &end);
                    self.out.start(&copy);
                }
                let (address, options) = self.scalar(scop[*access].array, Some(*access), dimensions);
                self.out.line(format_args!(
                    "store {} {}, ptr {address}{options}",
                    operand_type()?,
                    values[node.operands[0]]
                ));
                if happens != Expr::TRUE {
                    self.out.jump(&end);
                    self.out.start(&end);
                }
                String::new()
            }
            Operation::ReadPhi | Operation::WritePhi => {
                let ty = operand_type()?;
                let slot = self.phi_slots.entry(node.value).or_insert_with(|| self.out.alloca(&ty));
                match node.operands.first() {
                    Some(&value) => {
                        self.out.line(format_args!("store {ty} {}, ptr {slot}", values[value]));
                        String::new()
                    }
                    None => self.out.value(format_args!("load {ty}, ptr {slot}")),
                }
            }
            Operation::Input(index) => self.frame.inputs[*index].text.clone(),
            Operation::Closed { base, value } => {
                let value = self.integer(value, dimensions);
                let number = self.out.resized(&value, node.ty.int_bits().unwrap_or(64));
                match base.map(|base| &self.frame.inputs[base]) {
                    Some(base) if node.ty.is_pointer() && base.ty == "ptr" => self.out.offset(&base.text, &number),
                    None if node.ty.is_pointer() => self.out.value(format_args!("inttoptr i64 {number} to ptr")),
                    None => number,
                    Some(_) => return Err("an integer is derived from an address".into()),
                }
            }
            Operation::Unknown(_) => return Err(body.flaw.clone().unwrap_or_default()),
        })
    }

    /// The copies of the array that a load or a store touches, if that has any.
    fn copies_behind(&self, node: &Node) -> Option<&'e Copies> {
        let accesses = &self.plan.scop.accesses[node.operation.memory_accesses()];
        self.plan.program.copies_of(accesses.first()?.array)
    }

    /// Repeats a store to a copy in the program's own array, if the iteration is the last.
    fn write_through(
        &mut self,
        store: &Node,
        values: &[String],
        access: &Access,
        copies: &Copies,
        dimensions: &[Integer],
    ) -> Result<String, String> {
        let [last, end] = ["last", "stored"].map(|role| self.out.fresh(role));
        let is_last = self.condition(&copies.is_last, dimensions);
        self.out.branch(&is_last, &last, &end);
        self.out.start(&last);
        let original = &self.frame.originals[&copies.array];
        let choices = access.footprints.iter().map(|it| (original.clone(), &it.when, &it.subscripts[copies.depth..]));
        let (address, mut values) = (self.chosen_element(choices.collect(), dimensions), values.to_vec());
        values[store.operands[1]] = address;
        self.clone_of(store, &values, false)?;
        self.out.jump(&end);
        self.out.start(&end);
        Ok(String::new())
    }

    fn clone_of(&mut self, node: &Node, values: &[String], is_running: bool) -> Result<String, String> {
        let (normalized, text) = (self.plan.normalized, self.plan.seams.text);
        let value = &normalized.function()[node.value];
        let failure = || format!("the value at IR line {} cannot be copied", value.line);
        if value.block.is_none() {
            // A part of a larger constant has no text of its own, and needs none.
            return Ok(normalized
                .spell_constant(text, node.value)
                .map_or_else(|| "<no text>".into(), |constant| constant.into_owned()));
        }
        let operand = |id| {
            let at = value.operands.iter().position(|&operand| operand == id)?;
            node.operands
                .get(at)
                .map_or_else(|| normalized.spell_constant(text, id).map(Into::into), |&node| Some(values[node].clone()))
        };
        // For a copy, neither a constant address nor the alignment in the input's text is right.
        let instruction = match (self.copies_behind(node), &node.operands[..]) {
            (Some(_), &[address]) => {
                Some(format!("load {}, ptr {}, align 1", self.plan.type_of(node.value)?, values[address]))
            }
            (Some(_), &[stored, address]) => {
                let ty = self.plan.type_of(value.operands[0])?;
                Some(format!("store {ty} {}, ptr {}, align 1", values[stored], values[address]))
            }
            _ => normalized.spell_instruction(text, node.value, operand),
        };
        let mut instruction = instruction.filter(|it| !it.contains("<no text>")).ok_or_else(failure)?;
        if is_running && self.plan.program.reorders_reductions && node.ty != Type::Void {
            instruction = POISON_FLAGS.iter().fold(instruction, |text, flag| text.replacen(flag, " ", 1));
            let is_sum = matches!(value.op, Op::FloatArithmetic(FloatOp::Add | FloatOp::Sub | FloatOp::Mul))
                || matches!(&node.operation, Operation::Call { callee, .. } if callee.starts_with("llvm.fmuladd"));
            if is_sum && self.plan.program.reassociates {
                let opcode = instruction
                    .find("call ")
                    .map_or_else(|| instruction.find(' '), |at| Some(at + 4))
                    .unwrap_or_default();
                instruction.insert_str(opcode, " reassoc");
            }
        }
        let arrays =
            self.plan.scop.accesses[node.operation.memory_accesses()].iter().map(|access| access.array).collect();
        instruction += &self.metadata.of_clone(self.plan, node.value, self.additions);
        // If LLVM inlined a summarised callee, it would take the metadata to hold of that callee's stack too.
        if !value.flags.contains(Flags::SUMMARY) {
            instruction += &self.metadata.of_access(arrays, self.additions);
        }
        if node.ty == Type::Void {
            self.out.line(instruction);
            return Ok(String::new());
        }
        Ok(self.out.value(instruction))
    }

    /// Its address, and what follows that in a load or a store.
    fn scalar(&mut self, array: ArrayId, access: Option<AccessId>, dimensions: &[Integer]) -> (String, String) {
        let scop = self.plan.scop;
        if self.frame.arrays[array.0].strides.is_empty() {
            return (self.frame.arrays[array.0].base.clone(), String::new());
        }
        let subscripts = access.and_then(|access| scop[access].footprints.first()).map_or(&[][..], |it| &it.subscripts);
        let alignment = scop[array].element_size.next_power_of_two().min(8);
        (
            self.element(self.frame.arrays[array.0].clone(), subscripts, dimensions),
            format!(", align {alignment}{}", self.metadata.of_access(vec![array], self.additions)),
        )
    }

    /// The address of the first element whose condition holds, or else of the last.
    fn chosen_element(&mut self, choices: Vec<(Place, &Conjunction, &[Linear])>, dimensions: &[Integer]) -> String {
        let mut chosen = None::<String>;
        for (place, when, subscripts) in choices.into_iter().rev() {
            let address = self.element(place, subscripts, dimensions);
            chosen = Some(match chosen {
                Some(other) => {
                    let applies = self.condition(&self.plan.scop.condition(when), dimensions);
                    self.out.value(format_args!("select i1 {applies}, ptr {address}, ptr {other}"))
                }
                None => address,
            });
        }
        chosen.unwrap_or_else(|| "null".into())
    }

    /// Addresses wrap, as the model's do.
    fn element(&mut self, place: Place, subscripts: &[Linear], dimensions: &[Integer]) -> String {
        let mut address = place.base;
        for (subscript, stride) in subscripts.iter().zip(&place.strides).filter(|(_, stride)| *stride != "0") {
            let subscript = self.integer(&self.plan.scop.expr(subscript), dimensions);
            let subscript = self.out.resized(&subscript, 64);
            let bytes = self.out.value(format_args!("mul i64 {subscript}, {stride}"));
            address = self.out.offset(&address, &bytes);
        }
        address
    }
}
