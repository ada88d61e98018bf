//! The variables that a loop writes, and whether a clause can name each.

use rustc_hash::FxHashSet;

use super::form::Form;
use super::{Nest, Reader, Role, Storage, Variable};
use crate::ir::{Encoding, GlobalId, Op, SourceType, ValueId};
use crate::normalize::Root;
use crate::scop::{Access, ArrayId};

impl Reader<'_> {
    /// The promoted slots that the loop writes, and the bases of the arrays that it writes, in a fixed order.
    pub(super) fn written(&self) -> Vec<Root> {
        let mut slots: Vec<_> = self.blocks.iter().flat_map(|&block| self.normalized.slots_written_in(block)).collect();
        slots.sort_unstable();
        slots.dedup();
        slots.into_iter().map(Root::Value).chain(self.written_arrays().into_iter().map(|it| it.1)).collect()
    }

    fn written_arrays(&self) -> Vec<(ArrayId, Root)> {
        let mut arrays: Vec<_> = self.accesses().filter(|it| it.0.is_write).map(|it| it.0.array).collect();
        arrays.sort_unstable();
        arrays.dedup();
        let root = |array: ArrayId| Some(Root::of(self.context.scope.function, (*self.origins.bases.get(array.0)?)?));
        arrays.into_iter().filter_map(|array| Some((array, root(array)?))).collect()
    }

    /// The model's accesses in the loop, each with its instruction.
    pub(super) fn accesses(&self) -> impl Iterator<Item = (&Access, ValueId)> {
        let own = self.origins.loops[&self.id];
        let statements = self.scop.statements.iter().filter(move |it| it.loops.contains(&own));
        statements.flat_map(|it| it.accesses.clone()).map(|at| (&self.scop.accesses[at], self.origins.instructions[at]))
    }

    pub(super) fn variables(&self, form: &Form, written: &[Root], nest: &Nest) -> Vec<Variable> {
        let arrays = self.written_arrays();
        let slots = &written[..written.len() - arrays.len()];
        let all = slots.iter().map(|&root| (None, root)).chain(arrays.iter().map(|&(array, root)| (Some(array), root)));
        let variable = |(array, root): (Option<ArrayId>, Root)| {
            // Rows have the base of the pointers that lead to them.
            let is_rows = array.is_some_and(|array| self.scop[array].rows.is_some());
            let declaration = self.declaration(root).filter(|_| !is_rows);
            let is_local = root == form.counter && self.is_declared_by_loop(root) || self.lives_in_body(root);
            if is_local && !is_rows {
                return None;
            }
            let ty = declaration.and_then(|it| self.module.variable_type(it)).map(|it| self.module.source_type(it));
            let ty = ty.unwrap_or_default();
            let storage = match (array, root) {
                (Some(array), _) if root == form.counter && !is_rows => {
                    Storage::Counter { is_used_later: !self.scop[array].is_temporary }
                }
                (Some(array), _) => self.memory(array, ty, written, nest),
                (None, Root::Value(slot)) if root == form.counter => self.counter(slot),
                (None, Root::Value(slot)) => Storage::Registers(self.roles(slot, ty, written)),
                (None, Root::Global(_)) => Storage::Registers(vec![Role::Irregular]),
            };
            let name = declaration.and_then(|it| self.module.variable_name(it));
            let name = name.or(array.map(|it| self.scop[it].name.clone())).unwrap_or_else(|| "a temporary".into());
            let is_imported = self.is_fortran && declaration.is_some_and(|it| !self.is_in_enclosing_scope(it));
            Some(Variable { name, ty, objection: self.objection(root, declaration, ty, form), is_imported, storage })
        };
        all.filter_map(variable).collect()
    }

    fn memory(&self, array: ArrayId, ty: SourceType, written: &[Root], nest: &Nest) -> Storage {
        let runs_always = |id: ValueId| {
            let domain = self.context.scope.function[id].block.and_then(|block| self.domains.get(&block).copied());
            domain.is_some() && domain == self.latch_domain()
        };
        let is_whole = self.scop[array].rank == 0 && self.scop[array].element_size == ty.bytes;
        let mut writes = self.accesses().filter(|(it, _)| it.array == array && it.is_write && it.is_exact);
        let is_always_set = is_whole && writes.any(|(_, id)| runs_always(id));
        Storage::Memory { array, is_always_set, section: self.sole_section(array, written, nest) }
    }

    /// The debug variable at an address of the input.
    pub(super) fn declaration(&self, root: Root) -> Option<u32> {
        match root {
            Root::Global(global) => self.module.sole_global_variable(global),
            Root::Value(value) => self.normalized.declared_at(value).first().copied(),
        }
    }

    /// Whether a variable goes by its plain name just before the loop.
    pub(super) fn is_visible(&self, variable: u32) -> bool {
        // A static variable has the scope of its function, wherever that declares it.
        let (declared, start) = (self.module.source_location(variable), self.module.source_location(self.start));
        let is_later = declared.zip(start).is_some_and(|(it, start)| it.file == start.file && it.line > start.line);
        (self.is_fortran || !is_later) && self.is_in_scope(variable) && !self.is_shadowed(variable)
    }

    /// Whether a local variable hides a global one, which the loop may still reach as `::name`.
    fn is_shadowed(&self, variable: u32) -> bool {
        let (module, name) = (self.module, self.module.variable_name(variable));
        let mut locals = self.input.variables.iter().map(|it| it.1);
        !self.is_in_function(variable)
            && locals.any(|local| module.variable_name(local) == name && self.is_in_scope(local))
    }

    fn is_in_function(&self, variable: u32) -> bool {
        self.module.scopes_around(variable).any(|it| Some(it) == self.input.debug)
    }

    fn is_in_enclosing_scope(&self, variable: u32) -> bool {
        let scope = self.module.scopes_around(variable).next();
        self.module.scopes_around(self.start).any(|it| Some(it) == scope)
    }

    fn is_in_scope(&self, variable: u32) -> bool {
        let module = self.module;
        let Some(scope) = module.scopes_around(variable).next() else { return false };
        // clang gives a `for` a scope of its own.
        let mut around = module.scopes_around(self.start).skip(usize::from(!self.is_fortran));
        !module.is_qualifying_scope(scope) && (!self.is_in_function(variable) || around.any(|it| it == scope))
    }

    fn is_declared_by_loop(&self, root: Root) -> bool {
        let scope = self.declaration(root).and_then(|variable| self.module.scopes_around(variable).next());
        !self.is_fortran && scope.is_some() && scope == self.module.scopes_around(self.start).next()
    }

    /// Whether it is a stack slot that each iteration has anew, and so each thread.
    fn lives_in_body(&self, root: Root) -> bool {
        let Root::Value(slot) = root else { return false };
        let uses = || self.instructions().flat_map(|id| &self.input[id].operands).filter(|&&it| it == slot).count();
        matches!(self.context.scope.function[slot].op, Op::Alloca(_))
            && match self.declaration(root) {
                Some(variable) => !self.is_in_scope(variable) && !self.is_declared_by_loop(root),
                None => self.normalized.uses_of_slot(slot) == uses(),
            }
    }

    fn objection(&self, root: Root, declaration: Option<u32>, ty: SourceType, form: &Form) -> Option<&'static str> {
        let Some(variable) = declaration else {
            return Some(match root {
                Root::Global(_) => "this file does not define it as a variable of its own",
                Root::Value(_) => "it is reached through a pointer",
            });
        };
        let has_aliases = matches!(root, Root::Value(value) if self.normalized.declared_at(value).len() > 1);
        Some(match root {
            _ if self.module.has_flag(variable, "flags", "DIFlagArtificial") => "the compiler made it",
            _ if !self.is_visible(variable) => "it has no plain name before the loop",
            _ if !ty.is_plain || ty.encoding == Encoding::Reference => "its type cannot simply be copied",
            _ if has_aliases || self.normalized.is_pointed_to(root, self.header) => {
                "a pointer from before the loop leads to it"
            }
            _ if root != form.counter && form.controls.contains(&root) => "the loop's bounds read it",
            Root::Global(global) if self.callees_name(global) => {
                "a callee would not see the copy; make it `threadprivate`"
            }
            _ => return None,
        })
    }

    fn callees_name(&self, global: GlobalId) -> bool {
        let mut pending: Vec<_> = self.instructions().filter_map(|id| self.input.callee(id)).collect();
        let mut seen = FxHashSet::default();
        while let Some(callee) = pending.pop() {
            let values = self.module.body(callee).filter(|_| seen.insert(callee)).into_iter().flat_map(|it| &it.values);
            for value in values {
                match value.op {
                    Op::Global(named) if named == global => return true,
                    Op::Global(other) => pending.push(other),
                    _ => {}
                }
            }
        }
        false
    }
}
