//! Draws code in which one SCoP computes the parameters of the next.

use super::super::tree::Arithmetic::{Add, Max, Mul, Sub};
use super::super::tree::{Kind, Statement};
use super::Generator;

impl Generator {
    /// Appends some sizes, a loop that ends their SCoP, a call that no SCoP holds, and a loop that uses the sizes.
    pub(super) fn handover(&mut self, block: &mut Vec<Statement>) {
        let first = self.size_from_anywhere(block);
        let (op, amount) = self.pick(&[(Add, 1), (Add, 2), (Sub, 1), (Mul, 2), (Max, 1)]);
        let derived = self.with_constant(op, self.read(first), amount);
        let derived = self.local(block, derived);
        self.counted_loop(block);
        if self.chance(30) {
            self.local(block, self.read(first));
            block.push(Statement::new(Kind::Assign(first), [self.constant(self.usual)]));
        }
        block.push(Statement::new(Kind::Opaque, []));
        self.parameters = self.pick(&[vec![derived], vec![derived], vec![first], vec![first, derived]]);
        self.counted_loop(block);
    }

    /// A variable that is loaded or computed, perhaps in two ways.
    fn size_from_anywhere(&mut self, block: &mut Vec<Statement>) -> usize {
        let ty = self.usual;
        let [first, second] = [(); 2].map(|()| if self.chance(50) { self.load().cast(ty) } else { self.invariant(ty) });
        let size = self.local(block, first);
        if self.chance(50) {
            let arm = vec![self.store(), Statement::new(Kind::Assign(size), [second])];
            block.push(Statement::nested(Kind::If, [self.condition(0)], [arm, vec![]]));
        }
        size
    }
}
