//! The values of a model's parameters, bases and strides on entry to its SCoP.

use rustc_hash::FxHashMap;

use super::layout::Layout;
use super::machine::{Frame, Lane, Machine, Taint, Trace};
use super::subject::{Placement, Subject};
use crate::ir::{Scalar, Type};
use crate::model::AccessKind;

pub(super) struct Binding {
    pub parameters: Vec<i128>,
    /// `None` for an SSA value.
    pub arrays: Vec<Option<Layout>>,
    /// The inputs that each parameter depends on.
    pub taints: Vec<Taint>,
    /// Whether a parameter or a base is poison, so that the model may have taken any value for it.
    pub poisoned: bool,
}

impl Binding {
    /// The zones of memory that its arrays start in.
    pub fn zones(&self, machine: &Machine<'_>) -> Vec<u64> {
        self.bases().map(|base| machine.memory.zone(base)).collect()
    }

    pub fn bases(&self) -> impl Iterator<Item = u64> {
        self.arrays.iter().flatten().filter_map(Layout::base)
    }

    /// Learns where the rows of arrays lie, from the pointers that a run has loaded.
    pub fn find_rows(&mut self, subject: &Subject<'_>, machine: &mut Machine<'_>, trace: &Trace) {
        let bits = subject.index.pointer_bits;
        let ty = Type::Scalar(Scalar::Pointer { bits: bits as u16, address_space: 0 });
        for (array, pointers) in subject.row_pointers.iter().enumerate().filter_map(|(at, it)| Some((at, (*it)?))) {
            let accesses = subject.statements.iter().flat_map(|statement| &statement.accesses);
            let mut lines: Vec<_> = accesses.filter(|it| it.array == pointers).map(|it| it.model.line).collect();
            lines.extend(subject.invariants.iter().filter(|load| load.array == pointers).map(|load| load.line));
            let mut starts = FxHashMap::default();
            for load in trace.touches().filter(|touch| touch.kind == AccessKind::Read && lines.contains(&touch.line)) {
                for address in (load.address..load.address + load.bytes).step_by(bits as usize / 8) {
                    starts.entry(address).or_insert_with(|| machine.peek(Lane::new(address.into()), ty).bits as u64);
                }
            }
            let table = self.arrays[pointers].clone();
            self.arrays[array] = self.arrays[array].as_ref().zip(table).map(|(own, table)| own.behind(table, starts));
        }
    }

    /// Fails if an expression names a value that the run has not computed.
    pub fn new(subject: &Subject<'_>, machine: &mut Machine<'_>, frame: &Frame<'_>) -> Result<Self, String> {
        let results = subject.expressions.evaluate(machine, frame, subject.index.pointer_bits)?;
        let bases = subject.placements.iter().flatten().flat_map(|placement| &placement.base);
        let mut arrays = Vec::<Option<Layout>>::with_capacity(subject.placements.len());
        for ((array, placement), pointers) in
            subject.scop.arrays.iter().zip(&subject.placements).zip(&subject.row_pointers)
        {
            let layout = placement.as_ref().map(|Placement { base, strides }| {
                let strides = strides.iter().map(|stride| stride.signed(&results)).collect();
                Layout::flat(base.map_or(0, |base| results[base.at].bits as u64), strides, array.element_size)
            });
            arrays.push(match (layout, pointers.and_then(|pointers| arrays[pointers].clone())) {
                (Some(layout), Some(table)) => Some(layout.behind(table, FxHashMap::default())),
                (layout, _) => layout,
            });
        }
        Ok(Self {
            parameters: subject.parameters.iter().map(|parameter| parameter.signed(&results)).collect(),
            arrays,
            taints: subject.parameters.iter().map(|parameter| results[parameter.at].taint).collect(),
            poisoned: subject.parameters.iter().chain(bases).any(|operand| results[operand.at].poison),
        })
    }
}
