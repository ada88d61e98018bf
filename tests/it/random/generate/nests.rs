//! Draws the loops whose dimensions are not their own counters: collapsed nests, and chunks of a run-time size.

use super::super::tree::Arithmetic::{Add, Div, Min, Mul, Rem, Sub};
use super::super::tree::Comparison::{Le, Lt, Ne};
use super::super::tree::{Expression, Kind, Statement, Test};
use super::Generator;
use super::loops::Control;

impl Generator {
    /// One counter, from which each iteration recovers two or three.
    pub(super) fn collapsed_control(&mut self, block: &mut Vec<Statement>) -> Control {
        let ty = self.usual;
        let sizes: Vec<_> = (0..self.pick(&[2, 2, 2, 3])).map(|_| self.size()).collect();
        let first = Expression::constant(ty, self.pick(&[0, 0, 0, 0, 0, 0, 1]));
        let (flat, mut start) = (self.local(block, first), Vec::new());
        if self.chance(30) {
            self.counters.push(flat);
        }
        let (mut rest, is_outermost_first) = (self.read(flat), self.chance(50));
        for at in 1..sizes.len() {
            let divisor = if is_outermost_first { self.product(&sizes[at..]) } else { sizes[sizes.len() - at].clone() };
            let quotient = self.arithmetic(Div, rest.clone(), divisor.clone());
            let remainder = if self.chance(70) {
                self.arithmetic(Rem, rest, divisor)
            } else {
                let whole = self.arithmetic(Mul, quotient.clone(), divisor);
                self.arithmetic(Sub, rest, whole)
            };
            let (counter, others) = if is_outermost_first { (quotient, remainder) } else { (remainder, quotient) };
            let counter = self.local(&mut start, counter);
            self.counters.push(counter);
            rest = others;
        }
        let last = self.local(&mut start, rest);
        self.counters.push(last);
        let total = if self.chance(70) { self.product(&sizes) } else { self.upper_bound(ty) };
        let condition = self.read(flat).compare(self.pick(&[Lt, Lt, Lt, Le, Ne]), total);
        Control { start, ..self.unit_steps(flat, condition) }
    }

    /// A loop over chunks, around one over the elements of each, of which the last is clipped.
    pub(super) fn chunked_loop(&mut self, block: &mut Vec<Statement>) {
        let (ty, width, length, mut body) = (self.usual, self.size(), self.size(), Vec::new());
        let first = Expression::constant(ty, self.pick(&[0, 0, 0, 1]));
        let (at, is_relative) = (self.local(block, first), self.chance(40));
        let next = self.arithmetic(Add, self.read(at), width.clone());
        let (first, end) = if is_relative {
            let left = self.arithmetic(Sub, length.clone(), self.read(at));
            (Expression::constant(ty, 0), self.arithmetic(Min, width, left))
        } else {
            (self.read(at), self.arithmetic(Min, next.clone(), length.clone()))
        };
        self.loop_depth += 1;
        self.own_loop(&mut body, |this, block| {
            let (counter, mut start) = (this.local(block, first), Vec::new());
            let element =
                if is_relative { this.arithmetic(Add, this.read(at), this.read(counter)) } else { this.read(counter) };
            let element = this.local(&mut start, element);
            this.counters.extend([at, element, element]);
            let condition = this.read(counter).compare(this.pick(&[Lt, Lt, Lt, Le]), end);
            Control { start, ..this.unit_steps(counter, condition) }
        });
        self.loop_depth -= 1;
        let condition = self.read(at).compare(self.pick(&[Lt, Lt, Lt, Le]), length);
        let (test, step) = (self.pick(&[Test::Top, Test::Rotated]), Statement::new(Kind::Assign(at), [next]));
        block.push(Statement::nested(Kind::Loop(test), [condition], [body, vec![step]]));
    }

    fn size(&mut self) -> Expression {
        if self.chance(80) { self.new_size() } else { self.invariant(self.usual) }
    }

    fn product(&mut self, sizes: &[Expression]) -> Expression {
        sizes.iter().cloned().reduce(|all, size| self.arithmetic(Mul, all, size)).expect("there is a size")
    }

    fn unit_steps(&mut self, counter: usize, condition: Expression) -> Control {
        let next = self.with_constant(Add, self.read(counter), 1);
        Control { condition, start: Vec::new(), step: vec![Statement::new(Kind::Assign(counter), [next])] }
    }
}
