//! Draws subscripts, conditions, addresses and data.

use super::super::tree::Arithmetic::{self, Add, And, Div, Max, Min, Mul, Or, Rem, Shl, Shr, Sub, Xor};
use super::super::tree::Comparison::{Eq, Ge, Gt, Le, Lt, Ne};
use super::super::tree::{Expression, Op, Storage, Type};
use super::{Feature, Generator, Layout};

impl Generator {
    /// An integer that is mostly quasi-affine in the counters and parameters, with operators nested up to `depth`.
    pub(super) fn index(&mut self, ty: Type, depth: u32) -> Expression {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        let operand = self.index(ty, depth);
        if self.uses(Feature::Division, 30) {
            let (op, divisor) = (self.pick(&[Div, Rem]), self.pick(&[2, 2, 3, 4, 5, 8, -2, -3]));
            self.with_constant(op, operand, divisor)
        } else if self.uses(Feature::Masks, 30) {
            let masks = [(And, 1), (And, 3), (And, 6), (And, -2), (And, -4), (Or, 1), (Or, 3), (Xor, 1), (Xor, -1)];
            let shifts = [(Shl, 1), (Shl, 2), (Shr, 1), (Shr, 2), (Shr, (ty.bits() - 1).into())];
            let (op, constant) = self.pick(&[&masks[..], &shifts].concat());
            self.with_constant(op, operand, constant)
        } else if self.uses(Feature::Extrema, 30) {
            let (op, other) = (self.pick(&[Min, Max]), self.index(ty, depth));
            self.arithmetic(op, operand, other)
        } else if self.uses(Feature::Selects, 25) {
            let operands = [self.condition(depth), operand, self.index(ty, depth)];
            Expression::new(self.pick(&[Op::Select, Op::Choice]), ty, operands)
        } else if self.uses(Feature::Products, 20) {
            let (op, factor) = (self.pick(&[Mul, Mul, Mul, Mul, Div, Rem]), self.leaf(ty));
            self.arithmetic(op, operand, factor)
        } else if self.uses(Feature::MixedTypes, 20) {
            let other = self.any_type();
            let inner = self.index(other, depth + 1);
            self.convert(inner, ty)
        } else if self.uses(Feature::FloatIndices, 15) {
            self.scaled_as_float(operand).cast(ty)
        } else if self.uses(Feature::Callees, 20) {
            Expression::new(Op::Call, ty, [operand])
        } else {
            let (op, other) = match self.rng.u32(..10) {
                0..3 => return operand,
                3..6 => (self.pick(&[Add, Add, Sub]), self.constant(ty)),
                6..9 => (self.pick(&[Add, Add, Sub]), self.leaf(ty)),
                _ => (Mul, self.constant(ty)),
            };
            self.arithmetic(op, operand, other)
        }
    }

    /// An integer in floating-point arithmetic, which may round it.
    fn scaled_as_float(&mut self, integer: Expression) -> Expression {
        let ty = Type::Float(self.pick(&[32, 64]));
        let mut value = integer.cast(ty);
        for _ in 0..self.rng.u32(..3) {
            let (op, constant) =
                self.pick(&[(Div, 2), (Div, 4), (Div, -2), (Div, 3), (Mul, 3), (Sub, 1), (Add, 1 << 24)]);
            value = self.combine(op, value, Expression::constant(ty, constant));
        }
        value
    }

    /// An index of no more than the usual intricacy.
    pub(super) fn any_index(&mut self, ty: Type) -> Expression {
        let depth = self.pick(&[0, 1, 1, 1, 2]);
        self.index(ty, depth)
    }

    /// An index that no enclosing loop changes.
    pub(super) fn invariant(&mut self, ty: Type) -> Expression {
        let counters = std::mem::take(&mut self.counters);
        let invariant = self.any_index(ty);
        self.counters = counters;
        invariant
    }

    fn leaf(&mut self, ty: Type) -> Expression {
        let value = if self.uses(Feature::DataDependence, 8) {
            self.load()
        } else if !self.leftovers.is_empty() && self.chance(25) {
            let leftover = self.pick(&self.leftovers.clone());
            self.read(leftover)
        } else if !self.counters.is_empty() && self.chance(75) {
            let counter = self.pick(&self.counters.clone());
            self.read(counter)
        } else if self.chance(80) {
            self.parameter(ty)
        } else {
            self.constant(ty)
        };
        self.convert(value, ty)
    }

    pub(super) fn parameter(&mut self, ty: Type) -> Expression {
        let value = if !self.arrays.is_empty() && self.uses(Feature::InvariantLoads, 15) {
            let (array, _) = self.pick(&self.arrays.clone());
            let (element, index) = (self.variables[array].element, self.constant(Type::I64));
            Expression::new(Op::Load, element, [self.offset(self.read(array), element, index)])
        } else {
            let parameter = self.pick(&self.parameters.clone());
            self.read(parameter)
        };
        self.convert(value, ty)
    }

    pub(super) fn constant(&mut self, ty: Type) -> Expression {
        if self.uses(Feature::ExtremeConstants, 25) {
            let power = self.pick(&[0, 1 << 7, 1 << 8, 1 << (ty.bits() - 2), 1 << (ty.bits() - 1)]);
            Expression::constant(ty, power + self.rng.i128(-4..=2))
        } else {
            Expression::constant(ty, self.pick(&[0, 1, 1, 1, 2, 2, 3, 4, 5, 8]))
        }
    }

    pub(super) fn condition(&mut self, depth: u32) -> Expression {
        if depth > 0 && self.chance(25) {
            let (first, second) = (self.condition(depth - 1), self.condition(depth - 1));
            let truth = |value| Expression::constant(Type::Bool, value);
            let (op, operands) = match self.rng.u32(..5) {
                0 => (Op::Arithmetic(self.pick(&[And, Or, Xor])), vec![first, second]),
                1 | 2 => (self.pick(&[Op::Select, Op::Choice, Op::Choice]), vec![first, second, truth(0)]),
                _ => (self.pick(&[Op::Select, Op::Choice, Op::Choice]), vec![first, truth(1), second]),
            };
            return Expression::new(op, Type::Bool, operands);
        }
        if !self.arrays.is_empty() && self.uses(Feature::PointerComparisons, 35) {
            return self.pointer_comparison();
        }
        if self.uses(Feature::Floats, 15) {
            let ty = self.data_type();
            let (left, right) = (self.data(ty, 0), Expression::constant(ty, self.rng.i128(0..4)));
            return left.compare(self.pick(&[Eq, Ne, Lt, Le, Gt, Ge]), right);
        }
        let ty = self.index_type();
        if self.uses(Feature::FloatIndices, 25) {
            let (left, right) = (self.leaf(ty), self.leaf(ty));
            let left = self.scaled_as_float(left);
            let right = right.cast(left.ty);
            return left.compare(self.pick(&[Eq, Ne, Lt, Le, Gt, Ge]), right);
        } else if self.uses(Feature::Masks, 10) {
            let (left, right, limit) = (self.leaf(ty), self.leaf(ty), self.pick(&[3, 4, 7, 8]));
            return self.arithmetic(Or, left, right).compare(self.pick(&[Lt, Gt]), Expression::constant(ty, limit));
        }
        let left = if self.uses(Feature::DataDependence, 30) { self.data(ty, 0) } else { self.index(ty, depth) };
        let right = if self.chance(40) { self.constant(ty) } else { self.leaf(ty) };
        left.compare(self.pick(&[Eq, Ne, Lt, Lt, Le, Gt, Ge]), right)
    }

    /// Compares an element's address with another, or with the start of an array.
    fn pointer_comparison(&mut self) -> Expression {
        let features = self.features;
        self.features &= !(1 << Feature::PointerComparisons as u32);
        let ((left, _), (array, _)) = (self.address(), self.pick(&self.arrays.clone()));
        let right = if self.chance(60) { self.read(array) } else { self.address().0 };
        self.features = features;
        left.compare(self.pick(&[Eq, Ne, Ne, Ne, Lt, Ge]), right)
    }

    /// An address to store to, and the type that lies there.
    pub(super) fn target(&mut self) -> (Expression, Type) {
        if !self.uses(Feature::PlainSubscripts, 65) {
            return self.address();
        }
        let (element, storage) = (self.data_type(), self.pick(&[Storage::Argument, Storage::UniqueArgument]));
        let array = self.declare(Type::Pointer, element, storage);
        let rows = vec![40; self.counters.len().clamp(1, 3) - 1];
        let mut operands = vec![self.read(array)];
        operands.extend(self.counters.iter().rev().take(3).rev().map(|&counter| self.read(counter).cast(Type::I64)));
        operands.resize(rows.len() + 2, Expression::constant(Type::I64, 0));
        (
            Expression { strict: true, ..Expression::new(Op::Element { element, rows }, Type::Pointer, operands) },
            element,
        )
    }

    /// An address, and the type that lies there.
    pub(super) fn address(&mut self) -> (Expression, Type) {
        if !self.row_tables.is_empty() && self.chance(50) {
            let (table, ty) = (self.pick(&self.row_tables.clone()), self.index_type());
            let (row, column) = (self.subscript(ty).cast(Type::I64), self.subscript(ty));
            let (row, element) =
                (Expression::new(Op::Row, Type::Pointer, [self.read(table), row]), self.variables[table].element);
            return (self.offset(row, element, column), element);
        }
        let (base, layout) = if !self.cursors.is_empty() && self.chance(60) {
            let cursor = self.pick(&self.cursors.clone());
            if self.chance(60) {
                return (self.read(cursor), self.variables[cursor].element);
            }
            (cursor, Layout::Flat)
        } else {
            self.pick(&self.arrays.clone())
        };
        let element = if self.uses(Feature::Punning, 25) { self.data_type() } else { self.variables[base].element };
        let (mut base, ty) = (self.read(base), self.index_type());
        if self.uses(Feature::ChosenArrays, 15) {
            let (other, _) = self.pick(&self.arrays.clone());
            base = Expression::new(
                self.pick(&[Op::Select, Op::Choice]),
                Type::Pointer,
                [self.condition(0), base, self.read(other)],
            );
        }
        let layout = if self.uses(Feature::Punning, 15) { self.layout() } else { layout };
        let outer = self.subscript(ty);
        let address = match layout {
            Layout::Flat => self.offset(base, element, outer),
            Layout::Strided(stride) => {
                let index = self.arithmetic(Mul, outer, stride);
                self.offset(base, element, index)
            }
            Layout::Fixed(rows) => {
                let mut operands = vec![base, outer];
                for &row in &rows {
                    let field = Expression::constant(ty, self.rng.i128(0..row));
                    operands.push(if row <= 3 && self.chance(70) { field } else { self.subscript(ty) });
                }
                Expression {
                    strict: self.chance(85),
                    ..Expression::new(Op::Element { element, rows }, Type::Pointer, operands)
                }
            }
            Layout::Parametric(rows) => self.parametric(base, element, outer, rows),
        };
        (address, element)
    }

    /// `base[(i * n + j) * m + k]`, or the same with the last subscript added to the pointer.
    fn parametric(&mut self, base: Expression, element: Type, outer: Expression, rows: Vec<Expression>) -> Expression {
        let (mut start, mut last) = (None, outer);
        for row in rows {
            let index = match start {
                Some(start) => self.arithmetic(Add, start, last),
                None => last,
            };
            last = self.subscript(index.ty);
            start = Some(self.arithmetic(Mul, index, row));
        }
        let start = start.expect("there is an inner dimension");
        if self.chance(35) {
            let row = self.offset(base, element, start);
            self.offset(row, element, last)
        } else {
            let index = self.arithmetic(Add, start, last);
            self.offset(base, element, index)
        }
    }

    fn subscript(&mut self, ty: Type) -> Expression {
        if !self.counters.is_empty() && self.uses(Feature::PlainSubscripts, 75) {
            let counter = self.pick(&self.counters.clone());
            return self.read(counter).cast(ty);
        }
        let depth = self.pick(&[0, 0, 0, 1, 1, 2]);
        self.index(ty, depth)
    }

    pub(super) fn offset(&mut self, base: Expression, element: Type, index: Expression) -> Expression {
        let index = if self.chance(85) { self.convert(index, Type::I64) } else { index };
        let address = Expression::new(Op::Element { element, rows: Vec::new() }, Type::Pointer, [base, index]);
        Expression { strict: !self.uses(Feature::Wrapping, 50), ..address }
    }

    pub(super) fn load(&mut self) -> Expression {
        if self.arrays.is_empty() {
            return self.parameter(self.usual);
        }
        // A subscript may be loaded, but the chain is kept short.
        let features = self.features;
        if self.chance(75) {
            self.features &= !(1 << Feature::DataDependence as u32);
        }
        let (address, ty) = self.address();
        self.features = features;
        let load = Expression::new(Op::Load, ty, [address]);
        if self.uses(Feature::Callees, 25) { Expression::new(Op::Call, ty, [load]) } else { load }
    }

    /// A value to store. Its arithmetic wraps.
    pub(super) fn data(&mut self, ty: Type, depth: u32) -> Expression {
        if depth > 0 && self.chance(45) {
            let (left, right) = (self.data(ty, depth - 1), self.data(ty, depth - 1));
            if self.uses(Feature::Selects, 30) {
                return Expression::new(self.pick(&[Op::Select, Op::Choice]), ty, [self.condition(0), left, right]);
            }
            let op = self.operator(ty);
            return self.combine(op, left, right);
        }
        if !self.scalars.is_empty() && self.chance(35) {
            let scalar = self.pick(&self.scalars.clone());
            self.read(scalar).cast(ty)
        } else if self.chance(70) {
            self.load().cast(ty)
        } else {
            self.leaf(if ty.is_float() { self.usual } else { ty }).cast(ty)
        }
    }

    /// An operator for data.
    pub(super) fn operator(&mut self, ty: Type) -> Arithmetic {
        let operators = [Add, Add, Add, Sub, Mul, Min, Max, And, Or, Xor];
        self.pick(&operators[..if ty.is_float() { 7 } else { 10 }])
    }

    pub(super) fn combine(&mut self, op: Arithmetic, left: Expression, right: Expression) -> Expression {
        Expression {
            strict: left.ty.is_float() && self.chance(30),
            ..Expression::new(Op::Arithmetic(op), left.ty, [left, right])
        }
    }

    pub(super) fn with_constant(&mut self, op: Arithmetic, left: Expression, right: i128) -> Expression {
        let right = Expression::constant(left.ty, right);
        self.arithmetic(op, left, right)
    }

    /// Computes in the type of `left`, with C's promises unless this program has others.
    pub(super) fn arithmetic(&mut self, op: Arithmetic, left: Expression, right: Expression) -> Expression {
        let (ty, right) = (left.ty, self.convert(right, left.ty));
        let strict = if matches!(op, Add | Sub | Mul) && ty.is_signed() {
            !self.uses(Feature::Wrapping, 60)
        } else {
            self.uses(Feature::RarePromises, 40)
        };
        Expression { strict, ..Expression::new(Op::Arithmetic(op), ty, [left, right]) }
    }

    pub(super) fn convert(&mut self, value: Expression, ty: Type) -> Expression {
        if value.ty == ty {
            value
        } else {
            Expression { strict: self.uses(Feature::RarePromises, 40), ..value.cast(ty) }
        }
    }
}
