//! Draws the statements in and around loops.

use super::super::tree::Arithmetic::Mul;
use super::super::tree::Comparison::{Ge, Lt};
use super::super::tree::{Expression, Kind, Op, Statement, Type};
use super::{Feature, Generator};

impl Generator {
    /// Appends a statement of any kind.
    pub(super) fn statement(&mut self, block: &mut Vec<Statement>) {
        if self.idiom(block) {
            return;
        }
        let can_branch = self.branch_depth < 2;
        let statement = if can_branch && self.uses(Feature::Guards, 45) {
            let condition = self.condition(1);
            let blocks = [self.arm(), if self.chance(40) { self.arm() } else { Vec::new() }];
            Statement::nested(Kind::If, [condition], blocks)
        } else if can_branch && self.uses(Feature::Switches, 30) {
            self.switch()
        } else if self.uses(Feature::EarlyExits, 40) {
            let exit = self.pick(&[Kind::Break, Kind::Break, Kind::Continue, Kind::Continue, Kind::Return]);
            let mut arm = if self.chance(25) { vec![self.store()] } else { Vec::new() };
            arm.push(Statement::new(exit, []));
            Statement::nested(Kind::If, [self.condition(1)], [arm, vec![]])
        } else if self.uses(Feature::ErrorPaths, 45) {
            self.check()
        } else if self.uses(Feature::Temporaries, 45) {
            return self.temporary(block);
        } else if !self.scalars.is_empty() && self.chance(60) {
            self.scalar_update()
        } else if self.uses(Feature::BulkAccesses, 50) {
            self.bulk_access()
        } else if self.uses(Feature::OpaqueCalls, 10) {
            Statement::new(Kind::Opaque, [])
        } else if self.uses(Feature::ChosenArrays, 20) {
            return self.swap_arrays(block);
        } else if self.can_nest() && self.chance(25) {
            return self.counted_loop(block);
        } else {
            self.store()
        };
        block.push(statement);
    }

    fn arm(&mut self) -> Vec<Statement> {
        let mut arm = Vec::new();
        self.branch_depth += 1;
        if self.can_nest() && self.chance(25) {
            self.counted_loop(&mut arm);
        } else {
            self.statement(&mut arm);
        }
        self.branch_depth -= 1;
        arm
    }

    fn switch(&mut self) -> Statement {
        let ty = self.index_type();
        let value = self.any_index(ty);
        let mut cases: Vec<_> = (-1..6).map(|case| ty.wrap(case)).collect();
        self.rng.shuffle(&mut cases);
        cases.truncate(self.rng.usize(1..=3));
        let blocks: Vec<_> = (0..=cases.len()).map(|_| if self.chance(70) { self.arm() } else { Vec::new() }).collect();
        Statement::nested(Kind::Switch(cases), [value], blocks)
    }

    /// A bounds check, an assertion or an assumption.
    fn check(&mut self) -> Statement {
        let ty = self.pick(&[self.usual, Type::U64]);
        let (index, length) = (self.any_index(self.usual).cast(ty), self.parameter(ty));
        let abort = vec![Statement::new(Kind::Abort, [])];
        match self.rng.u32(..6) {
            0 => Statement::new(Kind::Assume, [index.compare(Lt, length)]),
            1 => Statement::nested(Kind::If, [self.condition(1)], [vec![], abort]),
            _ => Statement::nested(Kind::If, [index.compare(Ge, length)], [abort, vec![]]),
        }
    }

    /// Gives an index to a new variable, or to one that has a value already.
    fn temporary(&mut self, block: &mut Vec<Statement>) {
        let ty = self.index_type();
        let value = self.any_index(ty);
        if self.chance(70) {
            let temporary = self.local(block, value);
            self.leftovers.push(temporary);
        } else {
            let target = self.pick(&[&self.leftovers[..], &self.leftovers, &self.parameters].concat());
            block.push(Statement::new(Kind::Assign(target), [value.cast(self.variables[target].ty)]));
        }
    }

    fn scalar_update(&mut self) -> Statement {
        let scalar = self.pick(&self.scalars.clone());
        let value = self.updated(self.read(scalar), 65);
        Statement::new(Kind::Assign(scalar), [value])
    }

    pub(super) fn store(&mut self) -> Statement {
        let (address, ty) = self.target();
        let value = self.updated(Expression::new(Op::Load, ty, [address.clone()]), 25);
        let store = Statement::new(Kind::Store, [address, value]);
        let has_array = self.uses(Feature::Summaries, 15);
        if !has_array && !self.uses(Feature::Callees, 30) {
            return store;
        }
        let guarded = Statement::nested(Kind::If, [self.condition(0)], [vec![store.clone()], vec![]]);
        let body = match self.rng.u32(..4) {
            0 => vec![guarded],
            1 => vec![self.check(), store],
            _ => vec![store],
        };
        Statement::nested(Kind::Call { has_array }, [], [body])
    }

    /// New data, which so often is a reduction into `old`.
    fn updated(&mut self, old: Expression, percent: u32) -> Expression {
        let data = self.data(old.ty, 1);
        let op = self.operator(old.ty);
        if self.chance(percent) { self.combine(op, old, data) } else { data }
    }

    fn bulk_access(&mut self) -> Statement {
        let (target, element) = self.address();
        let count = if self.chance(40) { self.constant(self.usual) } else { self.any_index(self.usual) };
        let unit = if self.uses(Feature::Punning, 30) { 1 } else { element.bytes() };
        let length = self.with_constant(Mul, count.cast(Type::U64), unit);
        let name = self.pick(&["memset", "memset", "memcpy", "memmove"]);
        let source = if name == "memset" { self.constant(Type::U8) } else { self.address().0 };
        Statement::new(Kind::Bulk(name), [target, source, length])
    }

    /// Exchanges two pointers, as double buffering does, or lets one choose between both.
    fn swap_arrays(&mut self, block: &mut Vec<Statement>) {
        let pointers = self.arrays.iter().map(|&(array, _)| array);
        if let [first, second, ..] =
            pointers.filter(|&it| !self.variables[it].storage.is_array()).collect::<Vec<_>>()[..]
        {
            if self.chance(40) {
                let operands = [self.condition(0), self.read(first), self.read(second)];
                let chosen = self.local(block, Expression::new(Op::Select, Type::Pointer, operands));
                self.variables[chosen].element = self.variables[first].element;
                return self.cursors.push(chosen);
            }
            let saved = self.local(block, self.read(first));
            block.push(Statement::new(Kind::Assign(first), [self.read(second)]));
            block.push(Statement::new(Kind::Assign(second), [self.read(saved)]));
        }
    }
}
