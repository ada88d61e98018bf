//! Random SSA programs on random graphs: self-loops, duplicate edges, irreducible cycles and orphan blocks included.

use std::fmt;

use fastrand::Rng;

pub const POINTERS: usize = 2;

const BINARY: [&str; 13] =
    ["add", "sub", "mul", "shl", "and", "or", "xor", "lshr", "ashr", "sdiv", "udiv", "srem", "urem"];
const PREDICATES: [&str; 10] = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];

pub struct Program {
    /// The width of each value. The first two are the integer arguments.
    pub bits: Vec<u32>,
    pub blocks: Vec<Block>,
}

#[derive(Default)]
pub struct Block {
    /// Phis first, and the terminator last.
    pub instructions: Vec<Instruction>,
    pub successors: Vec<usize>,
    /// The values that may be used at its end.
    pub available: Vec<usize>,
}

#[derive(Clone, Copy)]
pub enum Operand {
    Value(usize),
    /// Sign-extended, with its width.
    Constant(i128, u32),
}

pub enum Instruction {
    Phi(usize, Vec<(usize, Operand)>),
    /// The result, the opcode or predicate or intrinsic, the flags, and the operands.
    Compute(usize, &'static str, &'static str, Vec<Operand>),
    Input(usize),
    Assume(Operand),
    Store(usize),
    /// The callee's name says what it may do.
    Call(&'static str),
    Invoke(&'static str),
    LandingPad,
    Jump,
    Branch(Operand),
    Switch(Operand, Vec<i128>),
    Return,
    Unreachable,
}

pub fn wrap(number: i128, bits: u32) -> i128 {
    number << (128 - bits) >> (128 - bits)
}

impl Program {
    pub fn random(rng: &mut Rng, size: usize) -> Self {
        let narrow = [2, 3, 3, 3, 4, 4, 8, 62][rng.usize(..8)];
        let mut generator = Generator { program: Self { bits: vec![narrow; 2], blocks: Vec::new() }, rng, narrow };
        generator.graph(size);
        generator.fill();
        generator.program
    }

    /// One loop of one or two blocks on tiny integers. Random graphs seldom have a loop that nearly ends.
    pub fn random_loop(rng: &mut Rng) -> Self {
        let narrow = rng.u32(2..4);
        let shape = [vec![1], vec![rng.usize(1..3), 3], [1, 3][..rng.usize(1..3)].to_vec(), vec![]];
        let blocks = shape.map(|mut successors| {
            rng.shuffle(&mut successors);
            let terminator = match successors.len() {
                0 => Instruction::Return,
                1 => Instruction::Jump,
                _ => Instruction::Branch(Operand::Constant(0, 1)),
            };
            Block { instructions: vec![terminator], successors, available: Vec::new() }
        });
        let mut generator = Generator { program: Self { bits: vec![narrow; 2], blocks: blocks.into() }, rng, narrow };
        generator.fill();
        generator.program
    }

    pub fn width(&self, operand: Operand) -> u32 {
        match operand {
            Operand::Value(value) => self.bits[value],
            Operand::Constant(_, bits) => bits,
        }
    }

    /// Which blocks the entry reaches without entering `avoided`.
    fn reached(&self, avoided: Option<usize>) -> Vec<bool> {
        let (mut seen, mut stack) = (vec![false; self.blocks.len()], vec![0]);
        while let Some(block) = stack.pop() {
            if Some(block) != avoided && !std::mem::replace(&mut seen[block], true) {
                stack.extend(&self.blocks[block].successors);
            }
        }
        seen
    }
}

struct Generator<'r> {
    rng: &'r mut Rng,
    program: Program,
    narrow: u32,
}

impl Generator<'_> {
    /// Makes the blocks, with terminators whose conditions are still to be chosen.
    fn graph(&mut self, size: usize) {
        let wildness = self.rng.u8(1..8);
        let mut pads = Vec::new();
        for index in 0..size {
            let unset = Operand::Constant(0, 1);
            let (terminator, edges) = match self.rng.u8(..24) {
                _ if index + 1 == size => (Instruction::Return, 0),
                0 if index > 0 => (if self.rng.bool() { Instruction::Return } else { Instruction::Unreachable }, 0),
                0..=5 => (Instruction::Jump, 1),
                6 | 7 => (Instruction::Switch(unset, Vec::new()), self.rng.usize(1..5)),
                8 => (Instruction::Invoke(self.callee()), 2),
                _ => (Instruction::Branch(unset), 2),
            };
            let mut successors: Vec<_> = (0..edges)
                .map(|edge| match self.rng.u8(..16) {
                    _ if edge == 0 && self.rng.u8(..4) > 0 => index + 1,
                    roll if roll < wildness => self.rng.usize(1..size),
                    roll if roll < 10 => self.rng.usize(index + 1..size.min(index + 4)),
                    _ => index.saturating_sub(self.rng.usize(..3)).max(1),
                })
                .collect();
            self.rng.shuffle(&mut successors);
            if let Instruction::Invoke(_) = terminator {
                let target = std::mem::replace(&mut successors[1], size + pads.len());
                pads.push(Block {
                    instructions: vec![Instruction::Jump],
                    successors: vec![target],
                    ..Block::default()
                });
            }
            self.program.blocks.push(Block { instructions: vec![terminator], successors, ..Block::default() });
        }
        pads.iter_mut().for_each(|pad| pad.instructions.insert(0, Instruction::LandingPad));
        self.program.blocks.append(&mut pads);
    }

    fn fill(&mut self) {
        let count = self.program.blocks.len();
        let reached = self.program.reached(None);
        let without: Vec<_> = (0..count).map(|block| self.program.reached(Some(block))).collect();
        let dominators = |block: usize| {
            (0..count).filter(|&other| other != block && reached[block] && !without[other][block]).collect::<Vec<_>>()
        };
        let mut order: Vec<_> = (0..count).collect();
        order.sort_by_cached_key(|&block| dominators(block).len());
        let mut counters = Vec::new();
        for block in order {
            let above = dominators(block).into_iter().map(|above| self.program.blocks[above].available.clone());
            self.program.blocks[block].available = above.max_by_key(Vec::len).unwrap_or(vec![0, 1]);
            self.body(block, &mut counters);
        }
        for (block, place, phi, next) in counters {
            let mut incoming = Vec::new();
            for from in 0..count {
                let edges = self.program.blocks[from].successors.iter().filter(|&&to| to == block).count();
                if edges > 0 {
                    let counts = self.program.blocks[from].available.contains(&next) && self.rng.u8(..8) > 0;
                    let operand = if counts { Operand::Value(next) } else { self.operand(from, self.narrow, 2) };
                    incoming.extend(std::iter::repeat_n((from, operand), edges));
                }
            }
            self.program.blocks[block].instructions[place] = Instruction::Phi(phi, incoming);
        }
    }

    fn body(&mut self, block: usize, counters: &mut Vec<(usize, usize, usize, usize)>) {
        let mut terminator = self.program.blocks[block].instructions.pop().unwrap();
        let entries = self.program.blocks.iter().filter(|from| from.successors.contains(&block)).count();
        let phis = if entries > 1 { self.rng.usize(..3) } else { 0 };
        let phis: Vec<_> = (0..phis).map(|_| self.define(block, self.narrow, Instruction::Input)).collect();
        for (place, phi) in phis.into_iter().enumerate() {
            let step = Operand::Constant(wrap([1, 1, -1, 2, -2, 3, 4][self.rng.usize(..7)], self.narrow), self.narrow);
            let op = ["add", "add", "sub"][self.rng.usize(..3)];
            let flags = self.flags(op);
            let next = self.compute(block, self.narrow, op, flags, vec![Operand::Value(phi), step]);
            counters.push((block, place, phi, next));
        }
        (0..self.rng.usize(..3)).for_each(|_| self.statement(block));
        match &mut terminator {
            Instruction::Branch(condition) => *condition = self.condition(block, 2),
            Instruction::Switch(value, cases) => {
                *value = self.operand(block, self.narrow, 8);
                let first = self.constant(self.narrow);
                let edges = self.program.blocks[block].successors.len() as i128;
                let stride = if self.narrow > 2 { self.rng.i128(1..3) } else { 1 };
                *cases = (1..edges).map(|case| wrap(first + case * stride, self.narrow)).collect();
            }
            _ => {}
        }
        self.program.blocks[block].instructions.push(terminator);
    }

    fn statement(&mut self, block: usize) {
        let (narrow, wide) = (self.narrow, self.narrow + 2);
        let bits = if self.rng.u8(..4) == 0 { wide } else { narrow };
        let (op, bits, operands) = match self.rng.u8(..20) {
            0..=6 => {
                (BINARY[self.rng.usize(..13)], bits, vec![self.operand(block, bits, 8), self.operand(block, bits, 2)])
            }
            7 | 8 => (["zext", "sext"][self.rng.usize(..2)], wide, vec![self.operand(block, narrow, 8)]),
            9 => ("trunc", narrow, vec![self.operand(block, wide, 8)]),
            10 => (
                "select",
                bits,
                vec![self.condition(block, 1), self.operand(block, bits, 4), self.operand(block, bits, 4)],
            ),
            11 => (
                ["smin", "smax", "umin", "umax"][self.rng.usize(..4)],
                bits,
                vec![self.operand(block, bits, 8), self.operand(block, bits, 2)],
            ),
            12 => ("freeze", bits, vec![self.operand(block, bits, 8)]),
            13 => {
                self.define(block, narrow, Instruction::Input);
                return;
            }
            roll => {
                let effect = match roll {
                    14 => Instruction::Assume(self.condition(block, 1)),
                    15 | 16 => Instruction::Call(self.callee()),
                    _ => Instruction::Store(self.rng.usize(..POINTERS)),
                };
                return self.program.blocks[block].instructions.push(effect);
            }
        };
        let flags = self.flags(op);
        self.compute(block, bits, op, flags, operands);
    }

    fn condition(&mut self, block: usize, depth: u32) -> Operand {
        let (op, operands) = match self.rng.u8(..20) {
            0 => return self.operand(block, 1, 2),
            1 | 2 => return Operand::Value(self.define(block, 1, Instruction::Input)),
            3..=5 if depth > 0 => {
                let op = ["and", "or", "xor"][self.rng.usize(..3)];
                (op, vec![self.condition(block, depth - 1), self.condition(block, depth - 1)])
            }
            6 | 7 if depth > 0 => {
                let mut operands = vec![self.condition(block, depth - 1), self.condition(block, depth - 1)];
                operands.insert(self.rng.usize(1..3), Operand::Constant(self.constant(1), 1));
                ("select", operands)
            }
            roll => {
                let bits = if roll == 8 { self.narrow + 2 } else { self.narrow };
                let mut operands = vec![self.operand(block, bits, 30), self.operand(block, bits, 2)];
                operands.rotate_left(usize::from(roll == 9));
                (PREDICATES[self.rng.usize(..10)], operands)
            }
        };
        Operand::Value(self.compute(block, 1, op, "", operands))
    }

    /// Mostly a recent value, but a constant once in `odds`.
    fn operand(&mut self, block: usize, bits: u32, odds: u8) -> Operand {
        let available = self.program.blocks[block].available.iter().rev();
        let fitting: Vec<_> = available.filter(|&&value| self.program.bits[value] == bits).collect();
        if fitting.is_empty() || self.rng.u8(..odds) == 0 {
            return Operand::Constant(self.constant(bits), bits);
        }
        let reach = if self.rng.bool() { fitting.len().min(2) } else { fitting.len() };
        Operand::Value(*fitting[self.rng.usize(..reach)])
    }

    fn constant(&mut self, bits: u32) -> i128 {
        let centre = if self.rng.u8(..4) == 0 { 1 << (bits - 1) } else { 2 };
        wrap(centre + self.rng.i128(-4..=4), bits)
    }

    fn flags(&mut self, op: &str) -> &'static str {
        let choices: &[_] = match op {
            "add" | "sub" | "mul" | "shl" | "trunc" => &["", "", "nsw", "nuw", "nuw nsw"],
            "or" => &["", "disjoint"],
            "zext" => &["", "nneg"],
            _ => &[""],
        };
        choices[self.rng.usize(..choices.len())]
    }

    fn callee(&mut self) -> &'static str {
        ["safe", "may_hang", "may_throw", "never_returns"][self.rng.usize(..4)]
    }

    fn compute(
        &mut self,
        block: usize,
        bits: u32,
        op: &'static str,
        flags: &'static str,
        operands: Vec<Operand>,
    ) -> usize {
        self.define(block, bits, |value| Instruction::Compute(value, op, flags, operands))
    }

    fn define(&mut self, block: usize, bits: u32, instruction: impl FnOnce(usize) -> Instruction) -> usize {
        let value = self.program.bits.len();
        self.program.bits.push(bits);
        self.program.blocks[block].instructions.push(instruction(value));
        self.program.blocks[block].available.push(value);
        value
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Value(value) => write!(out, "%v{value}"),
            Self::Constant(number, 1) => write!(out, "{}", number != 0),
            Self::Constant(number, _) => write!(out, "{number}"),
        }
    }
}

impl fmt::Display for Program {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let narrow = self.bits[0];
        writeln!(out, "define void @f(i{narrow} %v0, i{narrow} %v1, ptr %p0, ptr %p1) personality ptr @safe {{")?;
        for (index, block) in self.blocks.iter().enumerate() {
            writeln!(out, "b{index}:")?;
            for (place, instruction) in block.instructions.iter().enumerate() {
                writeln!(out, "  {}", self.spell(instruction, index, place))?;
            }
        }
        writeln!(out, "}}\ndeclare void @safe() nounwind willreturn\ndeclare void @may_hang() nounwind")?;
        writeln!(out, "declare void @may_throw() willreturn\ndeclare void @never_returns() noreturn")?;
        writeln!(out, "declare void @llvm.assume(i1) nounwind willreturn")?;
        for bits in [1, narrow, narrow + 2] {
            writeln!(out, "declare i{bits} @input{bits}() nounwind willreturn")?;
            for name in ["smin", "smax", "umin", "umax"] {
                writeln!(out, "declare i{bits} @llvm.{name}.i{bits}(i{bits}, i{bits}) nounwind willreturn")?;
            }
        }
        Ok(())
    }
}

impl Program {
    fn spell(&self, instruction: &Instruction, block: usize, place: usize) -> String {
        let typed = |operand: &Operand| format!("i{} {operand}", self.width(*operand));
        let label = |edge: usize| format!("label %b{}", self.blocks[block].successors[edge]);
        match instruction {
            Instruction::Phi(value, incoming) => {
                let incoming: Vec<_> =
                    incoming.iter().map(|(from, operand)| format!("[ {operand}, %b{from} ]")).collect();
                format!("%v{value} = phi i{} {}", self.bits[*value], incoming.join(", "))
            }
            Instruction::Compute(value, op, flags, operands) => {
                let (bits, all) = (self.bits[*value], operands.iter().map(typed).collect::<Vec<_>>().join(", "));
                let right = match *op {
                    "zext" | "sext" | "trunc" => format!("{op} {flags} {all} to i{bits}"),
                    "select" | "freeze" => format!("{op} {all}"),
                    _ if BINARY.contains(op) => format!("{op} {flags} {}, {}", typed(&operands[0]), operands[1]),
                    _ if PREDICATES.contains(op) => format!("icmp {op} {}, {}", typed(&operands[0]), operands[1]),
                    _ => format!("call i{bits} @llvm.{op}.i{bits}({all})"),
                };
                format!("%v{value} = {right}")
            }
            Instruction::Input(value) => format!("%v{value} = call i{0} @input{0}()", self.bits[*value]),
            Instruction::Assume(condition) => format!("call void @llvm.assume({})", typed(condition)),
            Instruction::Store(pointer) => format!("store i8 0, ptr %p{pointer}"),
            Instruction::Call(callee) => format!("call void @{callee}()"),
            Instruction::Invoke(callee) => format!("invoke void @{callee}() to {} unwind {}", label(0), label(1)),
            Instruction::LandingPad => format!("%pad{block}.{place} = landingpad {{ ptr, i32 }} cleanup"),
            Instruction::Jump => format!("br {}", label(0)),
            Instruction::Branch(condition) => format!("br {}, {}, {}", typed(condition), label(0), label(1)),
            Instruction::Switch(value, cases) => {
                let case = |(edge, case)| format!(" i{} {case}, {}", self.width(*value), label(edge + 1));
                format!(
                    "switch {}, {} [{} ]",
                    typed(value),
                    label(0),
                    cases.iter().enumerate().map(case).collect::<String>()
                )
            }
            Instruction::Return => "ret void".into(),
            Instruction::Unreachable => "unreachable".into(),
        }
    }
}
