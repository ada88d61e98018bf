//! Strongly connected components, by Kosaraju's two searches.

use super::{Digraph, Lists, NONE, Node};

/// The strongly connected components of a graph, numbered so that no edge leads to a lower number.
#[derive(Clone, Debug)]
pub(crate) struct Components<N> {
    number: Vec<u32>,
    members: Lists<N>,
}

impl<N: Node> Components<N> {
    pub fn new(graph: &Digraph<N>) -> Self {
        let mut number = vec![NONE; graph.len()];
        let mut count = 0;
        let mut stack = Vec::new();
        for root in graph.postorder(graph.nodes()).into_iter().rev() {
            if number[root.index()] != NONE {
                continue;
            }
            stack.push(root);
            while let Some(node) = stack.pop() {
                if number[node.index()] == NONE {
                    number[node.index()] = count;
                    stack.extend_from_slice(graph.predecessors(node));
                }
            }
            count += 1;
        }
        let members = Lists::group(count as usize, graph.nodes().map(|node| (number[node.index()] as usize, node)));
        Self { number, members }
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn of(&self, node: N) -> u32 {
        self.number[node.index()]
    }

    /// In ascending order.
    pub fn members(&self, component: u32) -> &[N] {
        &self.members[component as usize]
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[N]> {
        (0..self.len() as u32).map(|component| self.members(component))
    }
}
