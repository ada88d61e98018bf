//! Draws loops, with their counters.

use super::super::tree::Arithmetic::{Add, And, Div, Min, Mul, Rem, Shl, Sub, Xor};
use super::super::tree::Comparison::{Eq, Ge, Gt, Le, Lt, Ne};
use super::super::tree::{Arithmetic, Expression, Kind, Op, Statement, Storage, Test, Type};
use super::{Feature, Generator};

/// What makes a loop count.
pub(super) struct Control {
    pub condition: Expression,
    /// What each iteration does first, and last.
    pub start: Vec<Statement>,
    pub step: Vec<Statement>,
}

impl Generator {
    /// Appends a loop, after the assignments that start it.
    pub(super) fn counted_loop(&mut self, block: &mut Vec<Statement>) {
        let has_array = self.loop_depth > 0 && self.uses(Feature::Summaries, 60);
        if !has_array && !self.uses(Feature::CalleesWithLoops, 40) {
            return self.any_loop(block);
        }
        let mut body = Vec::new();
        self.any_loop(&mut body);
        let call = Statement::nested(Kind::Call { has_array }, [], [body]);
        block.extend(vec![call; self.pick(&[1, 1, 1, 2])]);
    }

    /// A loop with several dimensions takes the place of two or three.
    fn any_loop(&mut self, block: &mut Vec<Statement>) {
        let is_chunked = self.loop_depth < 2 && self.uses(Feature::Chunks, 25);
        if is_chunked || self.loop_depth < 2 && self.uses(Feature::CollapsedNests, 25) {
            self.loops_left = self.loops_left.saturating_sub(2);
            if is_chunked { self.chunked_loop(block) } else { self.own_loop(block, Self::collapsed_control) }
        } else if self.uses(Feature::Pointers, 30) {
            self.own_loop(block, Self::pointer_control);
        } else {
            self.own_loop(block, Self::integer_control);
        }
    }

    pub(super) fn own_loop(
        &mut self,
        block: &mut Vec<Statement>,
        control: impl FnOnce(&mut Self, &mut Vec<Statement>) -> Control,
    ) {
        self.loops_left = self.loops_left.saturating_sub(1);
        let (counters, cursors) = (self.counters.len(), self.cursors.len());
        let Control { mut condition, start, mut step } = control(self, block);
        let mut updates = Vec::new();
        while updates.len() < 2 && self.uses(Feature::SecondaryCounters, 55) {
            updates.push(self.secondary_counter(block));
        }
        if self.uses(Feature::Rings, 30) {
            updates.push(self.ring_counter(block));
        }
        if self.uses(Feature::Pointers, 50) {
            let cursor = self.cursor(block);
            updates.push(self.advance(cursor));
        }
        if self.uses(Feature::EarlyExits, 20) {
            let operands = [condition, self.condition(0), Expression::constant(Type::Bool, 0)];
            condition = Expression::new(self.pick(&[Op::Select, Op::Choice]), Type::Bool, operands);
        }

        self.loop_depth += 1;
        let mut body = self.loop_body();
        self.loop_depth -= 1;
        for update in updates {
            // An update's second arm may hold a `break`, which only the body can.
            let may_leave = update.blocks.get(1).is_some_and(|arm| !arm.is_empty());
            let place = if self.chance(60) && !may_leave { &mut step } else { &mut body };
            place.insert(self.rng.usize(..=place.len()), update);
        }
        if self.uses(Feature::OddLoops, 20) {
            let test = std::mem::replace(&mut condition, Expression::constant(Type::Bool, 1));
            let exit = Statement::nested(Kind::If, [test], [vec![], vec![Statement::new(Kind::Break, [])]]);
            body.insert(self.rng.usize(..=body.len()), exit);
        }
        let test = if self.uses(Feature::OddLoops, 35) { Test::Bottom } else { self.pick(&[Test::Top, Test::Rotated]) };
        block.push(Statement::nested(Kind::Loop(test), [condition], [[start, body].concat(), step]));

        let ended = self.counters.split_off(counters);
        if self.uses(Feature::LiveOut, 80) {
            self.leftovers.extend(ended);
        } else {
            self.cursors.truncate(cursors);
        }
    }

    fn loop_body(&mut self) -> Vec<Statement> {
        let mut body = Vec::new();
        let scalars = self.scalars.len();
        for _ in 0..self.pick(&[0, 0, 1, 1, 2]) + u32::from(self.uses(Feature::PlainSubscripts, 60)) {
            self.statement(&mut body);
        }
        if self.can_nest() && self.chance(65) {
            self.counted_loop(&mut body);
        } else if body.is_empty() || !self.uses(Feature::Reductions, 50) {
            body.push(self.store());
        }
        if self.chance(25) {
            self.statement(&mut body);
        }
        while self.scalars.len() > scalars && self.chance(85) {
            self.results.extend(self.scalars.pop());
        }
        body
    }

    pub(super) fn can_nest(&self) -> bool {
        self.loops_left > 0 && self.loop_depth < 3
    }

    fn integer_control(&mut self, block: &mut Vec<Statement>) -> Control {
        let ty = self.index_type();
        let compared = if self.uses(Feature::MixedTypes, 40) { self.any_type() } else { ty };
        let low = if self.chance(60) { Expression::constant(ty, self.pick(&[0, 0, 1])) } else { self.any_index(ty) };
        let mut high = self.upper_bound(compared);
        if self.uses(Feature::Extrema, 30) {
            let tile = self.with_constant(Add, low.clone(), 4);
            high = self.arithmetic(Min, high, tile);
        }
        let is_up = self.chance(75);
        let (start, end) = if is_up { (low, high) } else { (high, low) };
        let counter = self.local(block, start.cast(ty));
        let (op, amount) = self.stride(ty, is_up);
        let next = self.arithmetic(op, self.read(counter), amount);
        self.counters.push(counter);

        let mut tested = self.read(counter);
        if self.uses(Feature::OddLoops, 25) {
            let (op, constant) = self.pick(&[(Add, 1), (Add, 3), (Sub, 1), (Mul, 2), (Div, 2)]);
            tested = self.with_constant(op, tested, constant);
        }
        let comparison = self.pick(if is_up { &[Lt, Lt, Lt, Lt, Le, Ne] } else { &[Gt, Gt, Gt, Ge, Ge, Ne] });
        let condition = self.convert(tested, compared).compare(comparison, end.cast(compared));
        Control { condition, start: Vec::new(), step: vec![Statement::new(Kind::Assign(counter), [next])] }
    }

    pub(super) fn upper_bound(&mut self, ty: Type) -> Expression {
        match self.rng.u32(..10) {
            0 => Expression::constant(ty, self.rng.i128(2..20)),
            1..5 => self.parameter(ty),
            5..8 => self.invariant(ty),
            _ => self.any_index(ty),
        }
    }

    fn stride(&mut self, ty: Type, is_up: bool) -> (Arithmetic, Expression) {
        let (forward, backward) = if is_up { (Add, Sub) } else { (Sub, Add) };
        let amount = if self.uses(Feature::Steps, 70) { self.pick(&[2, 2, 3, 4, 7]) } else { 1 };
        if self.uses(Feature::Steps, 8) {
            (forward, self.parameter(ty))
        } else if self.uses(Feature::Steps, 4) {
            (if is_up { Shl } else { Div }, Expression::constant(ty, 2))
        } else if self.chance(if is_up { 3 } else { 50 }) {
            (backward, Expression::constant(ty, -amount))
        } else {
            (forward, Expression::constant(ty, amount))
        }
    }

    fn pointer_control(&mut self, block: &mut Vec<Statement>) -> Control {
        let cursor = self.cursor(block);
        let (element, length) = (self.variables[cursor].element, self.upper_bound(self.usual));
        let is_up = self.chance(75);
        let length = if is_up { length } else { self.with_constant(Mul, length.cast(Type::I64), -1) };
        let end = self.offset(self.read(cursor), element, length);
        let end = self.local(block, end);
        let amount = if self.uses(Feature::Steps, 50) { self.pick(&[2, 3]) } else { 1 };
        let amount = Expression::constant(Type::I64, if is_up { amount } else { -amount });
        let next = self.offset(self.read(cursor), element, amount);
        let comparison = self.pick(if is_up { &[Ne, Lt, Le] } else { &[Ne, Gt, Ge] });
        let condition = self.read(cursor).compare(comparison, self.read(end));
        Control { condition, start: Vec::new(), step: vec![Statement::new(Kind::Assign(cursor), [next])] }
    }

    /// A pointer to walk with: a new one, or one that an earlier or an outer loop moves too.
    fn cursor(&mut self, block: &mut Vec<Statement>) -> usize {
        if !self.cursors.is_empty() && self.chance(30) {
            return self.pick(&self.cursors.clone());
        }
        let (start, element) = self.address();
        let cursor = self.local(block, start);
        self.variables[cursor].element = element;
        self.cursors.push(cursor);
        cursor
    }

    fn advance(&mut self, cursor: usize) -> Statement {
        let amount = self.increment(Type::I64);
        Statement::new(Kind::Assign(cursor), [self.offset(self.read(cursor), self.variables[cursor].element, amount)])
    }

    /// The update of a further counter, which may lag behind another, toggle, or go on from an outer loop's.
    fn secondary_counter(&mut self, block: &mut Vec<Statement>) -> Statement {
        let counter = if self.counters.len() > 1 && self.chance(20) {
            self.pick(&self.counters.clone())
        } else {
            let ty = self.index_type();
            let start = if self.chance(50) { self.constant(ty) } else { self.any_index(ty) };
            self.local(block, start)
        };
        let (old, ty) = (self.read(counter), self.variables[counter].ty);
        let next = match self.rng.u32(..10) {
            0 | 1 => self.any_index(ty),
            2 => self.arithmetic(Sub, Expression::constant(ty, 1), old),
            _ => {
                let amount = self.increment(ty);
                self.arithmetic(Add, old, amount)
            }
        };
        self.counters.push(counter);
        let update = Statement::new(Kind::Assign(counter), [next]);
        if self.uses(Feature::Extrema, 20) {
            // It comes to rest at a limit, where the loop may end.
            let has_room = self.read(counter).compare(Lt, self.parameter(ty));
            let exit =
                Statement::nested(Kind::If, [self.condition(0)], [vec![Statement::new(Kind::Break, [])], vec![]]);
            Statement::nested(Kind::If, [has_room], [vec![update], vec![exit; self.pick(&[0, 1])]])
        } else if self.uses(Feature::Guards, 15) {
            Statement::nested(Kind::If, [self.condition(0)], [vec![update], vec![]])
        } else {
            update
        }
    }

    /// The update of a counter that comes back to an earlier value, though not always to its first.
    fn ring_counter(&mut self, block: &mut Vec<Statement>) -> Statement {
        let (ty, length, step) = (self.index_type(), self.pick(&[2, 3, 4, 5, 8]), self.pick(&[1, 1, 1, 2, -1]));
        let start = Expression::constant(ty, self.pick(&[0, 0, 1, 2, 4, -1]));
        let counter = self.local(block, start);
        let moved = self.with_constant(Add, self.read(counter), step);
        let next = match self.rng.u32(..4) {
            0 => self.with_constant(Rem, moved, length),
            1 => self.with_constant(And, moved, length - 1),
            2 => self.with_constant(Xor, self.read(counter), length - 1),
            _ => {
                let (end, first) = if step > 0 { (length, 0) } else { (0, length) };
                let is_at_end = moved.clone().compare(Eq, Expression::constant(ty, end));
                Expression::new(
                    self.pick(&[Op::Select, Op::Choice]),
                    ty,
                    [is_at_end, Expression::constant(ty, first), moved],
                )
            }
        };
        self.counters.push(counter);
        Statement::new(Kind::Assign(counter), [next])
    }

    fn increment(&mut self, ty: Type) -> Expression {
        match self.rng.u32(..10) {
            0 | 1 => self.parameter(ty),
            2 => self.index(ty, 0),
            _ => Expression::constant(ty, self.pick(&[1, 1, 1, 2, 3, -1])),
        }
    }

    /// Appends the assignment of a value to a new variable.
    pub(super) fn local(&mut self, block: &mut Vec<Statement>, value: Expression) -> usize {
        let variable = self.declare(value.ty, value.ty, Storage::Local);
        block.push(Statement::new(Kind::Assign(variable), [value]));
        variable
    }
}
