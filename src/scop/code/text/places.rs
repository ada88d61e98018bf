//! Writes the element or the scalar that an access touches.

use std::fmt::Write;
use std::ops::Range;

use super::{Dialect, Writer};
use crate::affine::Linear;
use crate::integer::{Expr, Precedence};
use crate::ir::{Op, Type, type_name};
use crate::scop::code::{NodeId, Operation};
use crate::scop::{AccessId, ArrayId};

/// A part of an address: so many bytes times a node or a closed form, or times 1.
type Term<'b> = (i128, Option<Result<NodeId, &'b Expr>>);

impl<'w> Writer<'w, '_> {
    pub(super) fn scalar(&mut self, array: ArrayId, access: Option<AccessId>) {
        let scop = self.printer.scop;
        let footprint = access.and_then(|access| scop[access].footprints.first());
        self.element(array, footprint.map_or(&[], |footprint| &footprint.subscripts));
    }

    /// What lies at `address`, as a value of type `ty`.
    pub(super) fn place(&mut self, address: NodeId, accesses: Range<usize>, ty: Type) {
        let scop = self.printer.scop;
        if let [access] = &scop.accesses[accesses]
            && self.is_subscripted(access.array)
            && scop[access.array].element_type == type_name(ty)
        {
            if let (Operation::Element(_), [only]) = (&self.body.nodes[address].operation, &access.footprints[..]) {
                return self.element(access.array, &only.subscripts);
            } else if let Some(subscripts) = self.subscripts(address, access.array) {
                self.out.push_str(&scop[access.array].name);
                return subscripts.iter().for_each(|terms| self.subscript(terms));
            }
        }
        let name = self.printer.aliasing_type_name(ty);
        let _ = write!(self.out, "*({name} *)");
        self.operand(address, Precedence::Prefix);
    }

    /// The address of the element that the accesses choose.
    pub(super) fn chosen_address(&mut self, accesses: &[AccessId]) {
        let scop = self.printer.scop;
        let choices: Vec<_> =
            (accesses.iter()).flat_map(|&id| scop[id].footprints.iter().map(move |it| (scop[id].array, it))).collect();
        self.out.push_str(if choices.is_empty() { "(0" } else { "(" });
        for (at, (array, footprint)) in choices.iter().enumerate() {
            if at + 1 < choices.len() {
                self.integer(&scop.condition(&footprint.when), Precedence::Or);
                self.out.push_str(" ? ");
            }
            self.out.push_str(if self.printer.is_exact() { "(char *)&" } else { "&" });
            self.element(*array, &footprint.subscripts);
            self.out.push_str(if at + 1 < choices.len() { " : " } else { "" });
        }
        self.out.push(')');
    }

    fn is_subscripted(&self, array: ArrayId) -> bool {
        match self.printer.dialect {
            Dialect::Plain => true,
            Dialect::Exact { subscripted } => subscripted[array.0],
        }
    }

    fn element(&mut self, id: ArrayId, subscripts: &[Linear]) {
        let (scop, array) = (self.printer.scop, &self.printer.scop[id]);
        self.out.push_str(&array.name);
        if !self.is_subscripted(id) {
            self.out.push_str("[0");
            for (dimension, subscript) in subscripts.iter().enumerate() {
                let _ = write!(self.out, " + {}_stride{dimension} * ", array.name);
                self.integer(&scop.expr(subscript), Precedence::Prefix);
            }
            return self.out.push(']');
        }
        for subscript in subscripts {
            self.out.push('[');
            self.integer(&scop.expr(subscript), Precedence::Choice);
            self.out.push(']');
        }
        if self.printer.is_exact() && array.base.is_some() && subscripts.is_empty() {
            self.out.push_str("[0]");
        }
    }

    /// The terms of each subscript, if an address that the input computes is the array's base plus whole elements.
    fn subscripts(&self, mut address: NodeId, array: ArrayId) -> Option<Vec<Vec<Term<'w>>>> {
        let (body, array, mut terms) = (self.body, &self.printer.scop[array], Vec::<Term>::new());
        let base = loop {
            let node = Some(&body.nodes[address]).filter(|_| self.variables[address].is_none())?;
            match &node.operation {
                Operation::Input(input) => break *input,
                Operation::Closed { base, value } => {
                    terms.push(if let Expr::Number(bytes) = value { (*bytes, None) } else { (1, Some(Err(value))) });
                    break (*base)?;
                }
                Operation::Instruction { op: Op::Gep(gep), .. } => {
                    terms.push((gep.offset.into(), None));
                    for (&scale, &index) in gep.scales.iter().zip(&node.operands[1..]).rev() {
                        terms.push(match body.nodes[index].operation {
                            Operation::Instruction { op: Op::Int(number), .. } => {
                                (i128::from(scale) * i128::from(number), None)
                            }
                            _ => (scale.into(), Some(Ok(index))),
                        });
                    }
                    address = node.operands[0];
                }
                _ => return None,
            }
        };
        if array.base.as_ref() != Some(&self.printer.code.inputs[base].value) || array.strides.is_empty() {
            return None;
        }
        let mut subscripts = vec![Vec::new(); array.strides.len()];
        for (bytes, factor) in terms.into_iter().rev().filter(|(bytes, _)| *bytes != 0) {
            let mut strides =
                array.strides.iter().enumerate().filter_map(|(at, stride)| Some((at, i128::from(stride.value?))));
            let (dimension, stride) = strides.find(|&(_, stride)| stride != 0 && bytes % stride == 0)?;
            subscripts[dimension].push((bytes / stride, factor));
        }
        Some(subscripts)
    }

    fn subscript(&mut self, terms: &[Term]) {
        self.out.push_str(if terms.is_empty() { "[0" } else { "[" });
        for (at, &(count, factor)) in terms.iter().enumerate() {
            self.out.push_str(if at == 0 { "" } else { " + " });
            if count != 1 || factor.is_none() {
                let _ = write!(self.out, "{count}{}", if factor.is_some() { "L * " } else { "" });
            }
            let least = if count != 1 || terms.len() > 1 { Precedence::Prefix } else { Precedence::Choice };
            match factor {
                Some(Ok(node)) => self.operand(node, least),
                Some(Err(closed)) => self.integer(closed, least),
                None => {}
            }
        }
        self.out.push(']');
    }
}
