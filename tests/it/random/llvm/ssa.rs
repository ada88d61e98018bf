//! The blocks of one function, with a phi wherever paths disagree on a variable.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Write};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(usize);

impl Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "%b{}", self.0)
    }
}

#[derive(Default)]
struct Block {
    /// Each predecessor, with the variables' values at its end.
    edges: Vec<(Label, Vec<String>)>,
    /// The variables that have a phi.
    phis: Vec<usize>,
    text: String,
}

pub struct Body {
    /// Each variable's value at this point. It starts as `%vN`.
    pub values: Vec<String>,
    types: Vec<String>,
    blocks: Vec<Block>,
    order: Vec<Label>,
    /// The block being written, or `None` where control cannot be.
    pub current: Option<Label>,
    temporaries: usize,
}

impl Body {
    pub fn new(types: Vec<String>) -> Self {
        let values = (0..types.len()).map(|id| format!("%v{id}")).collect();
        let blocks = vec![Block::default()];
        Self { values, types, blocks, order: vec![Label(0)], current: Some(Label(0)), temporaries: 0 }
    }

    pub fn is_open(&self) -> bool {
        self.current.is_some()
    }

    pub fn label(&mut self) -> Label {
        self.blocks.push(Block::default());
        Label(self.blocks.len() - 1)
    }

    pub fn is_target(&self, label: Label) -> bool {
        !self.blocks[label.0].edges.is_empty()
    }

    pub fn line(&mut self, instruction: String) {
        if let Some(current) = self.current {
            writeln!(self.blocks[current.0].text, "  {instruction}").unwrap();
        }
    }

    /// Adds an instruction, and returns its name.
    pub fn value(&mut self, instruction: String) -> String {
        self.temporaries += 1;
        let name = format!("%t{}", self.temporaries);
        self.line(format!("{name} = {instruction}"));
        name
    }

    pub fn end(&mut self, terminator: String, targets: &[Label]) {
        self.line(terminator);
        if let Some(current) = self.current.take() {
            for target in targets {
                self.blocks[target.0].edges.push((current, self.values.clone()));
            }
        }
    }

    pub fn jump(&mut self, target: Label) {
        self.end(format!("br label {target}"), &[target]);
    }

    /// Goes on in a block whose predecessors are all known, unless it has none.
    pub fn start(&mut self, label: Label) {
        self.start_loop(label, &BTreeSet::new());
    }

    /// As `start`, for a block whose further predecessors may change the `assigned` variables.
    pub fn start_loop(&mut self, label: Label, assigned: &BTreeSet<usize>) {
        let block = &mut self.blocks[label.0];
        let Some((_, first)) = block.edges.first() else { return };
        let differs = |id: usize| block.edges.iter().any(|(_, values)| values[id] != first[id]);
        block.phis = (0..first.len()).filter(|&id| assigned.contains(&id) || differs(id)).collect();
        self.values.clone_from(first);
        for &id in &block.phis {
            self.values[id] = format!("%v{id}.{}", label.0);
        }
        self.current = Some(label);
        self.order.push(label);
    }

    pub fn finish(self) -> String {
        let mut text = String::new();
        for Label(number) in self.order {
            let block = &self.blocks[number];
            writeln!(text, "b{number}:").unwrap();
            for &id in &block.phis {
                let incoming: Vec<_> = block.edges.iter().map(|(from, it)| format!("[ {}, {from} ]", it[id])).collect();
                writeln!(text, "  %v{id}.{number} = phi {} {}", self.types[id], incoming.join(", ")).unwrap();
            }
            text += &block.text;
        }
        text
    }
}
