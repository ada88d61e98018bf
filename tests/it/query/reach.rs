//! Every reachability routine against a plain search over instructions.

use std::collections::HashSet;

use fastrand::Rng;
use rayon::prelude::*;
use scopkit::query::{Function, Paths, Reach, Reachability};

use super::program::{Instruction, Operand, Program};
use super::{instructions, seeds, with_function};

/// A block, and a place in it.
type Point = (usize, usize);

struct Limits {
    live: bool,
    excluded: Vec<usize>,
    known_dead: Vec<(usize, usize)>,
    assumed_dead: Vec<(usize, usize)>,
}

#[test]
fn small_graphs_agree_with_a_plain_search() {
    seeds(150).for_each(|seed| check(seed, 1 + seed as usize % 14));
}

#[test]
fn large_graphs_agree_with_a_plain_search() {
    seeds(6).for_each(|seed| check(seed, 120));
}

fn check(seed: u64, size: usize) {
    let rng = &mut Rng::with_seed(seed);
    let program = Program::random(rng, size);
    let all_limits: Vec<_> = (0..6).map(|round| Limits::random(rng, &program, round)).collect();
    with_function(&program.to_string(), |function| {
        let points = instructions(function);
        let all_paths: Vec<_> = all_limits.iter().map(|limits| limits.paths(function)).collect();
        let mut questions = Vec::new();
        for (limits, paths) in all_limits.iter().zip(&all_paths) {
            for block in 0..points.len() {
                let from = (block, rng.usize(..points[block].len()));
                let [known, assumed] = [false, true].map(|assuming| limits.search(&program, from, assuming));
                for to in (0..points.len()).map(|block| (block, rng.usize(..points[block].len()))) {
                    let expected = match (known.contains(&to), assumed.contains(&to)) {
                        (_, true) => Reach::Reachable,
                        (true, false) => Reach::AssumedUnreachable,
                        (false, false) => Reach::Unreachable,
                    };
                    questions.push((points[from.0][from.1], points[to.0][to.1], paths, expected));
                }
            }
        }
        rng.shuffle(&mut questions);
        for routine in [Reachability::new(function), Reachability::without_index(function)] {
            questions.par_iter().take(20_000).for_each(|&(from, to, paths, expected)| {
                let lines = (from.line(), to.line());
                assert_eq!(
                    routine.query(from, to, paths),
                    expected,
                    "seed {seed}: lines {lines:?}, {paths:?}\n{program}"
                );
            });
        }
    });
}

impl Limits {
    fn random(rng: &mut Rng, program: &Program, round: usize) -> Self {
        let blocks = program.blocks.len();
        let most = if round < 2 { 0 } else { 2 };
        let mut edges = || {
            let sources: Vec<_> = (0..rng.usize(..=most)).map(|_| rng.usize(..blocks)).collect();
            sources
                .into_iter()
                .filter_map(|from| Some((from, *rng.choice(&program.blocks[from].successors)?)))
                .collect()
        };
        let (known_dead, assumed_dead) = (edges(), edges());
        let excluded = (0..rng.usize(..=most)).map(|_| rng.usize(..blocks)).collect();
        Self { live: round % 2 == 1, excluded, known_dead, assumed_dead }
    }

    fn paths<'f>(&self, function: &'f Function<'_>) -> Paths<'f> {
        let blocks: Vec<_> = function.blocks().collect();
        let paths = Paths::all(function);
        let paths = self.known_dead.iter().fold(paths, |paths, &(from, to)| paths.known_dead(blocks[from], blocks[to]));
        let paths =
            self.assumed_dead.iter().fold(paths, |paths, &(from, to)| paths.assume_dead(blocks[from], blocks[to]));
        let paths = self.excluded.iter().fold(paths, |paths, &block| paths.exclude(blocks[block]));
        if self.live { paths.live_edges() } else { paths }
    }

    fn search(&self, program: &Program, from: Point, assuming: bool) -> HashSet<Point> {
        let (mut seen, mut stack) = (HashSet::new(), vec![from]);
        while let Some(point @ (index, place)) = stack.pop() {
            let block = &program.blocks[index];
            let instruction = &block.instructions[place];
            if !seen.insert(point) || (self.live && matches!(instruction, Instruction::Call("never_returns"))) {
                continue;
            }
            if place + 1 < block.instructions.len() {
                stack.push((index, place + 1));
            } else if !self.excluded.contains(&index) {
                for (edge, &to) in block.successors.iter().enumerate() {
                    let dead = self.known_dead.contains(&(index, to))
                        || (assuming && self.assumed_dead.contains(&(index, to)))
                        || (self.live && only_live_edge(instruction).is_some_and(|only| only != edge));
                    stack.extend((!dead).then_some((to, 0)));
                }
            }
        }
        seen
    }
}

fn only_live_edge(terminator: &Instruction) -> Option<usize> {
    match terminator {
        Instruction::Branch(Operand::Constant(0, _)) | Instruction::Invoke("never_returns") => Some(1),
        Instruction::Branch(Operand::Constant(..)) | Instruction::Invoke("safe" | "may_hang") => Some(0),
        Instruction::Switch(Operand::Constant(number, _), cases) => {
            Some(cases.iter().position(|case| case == number).map_or(0, |case| case + 1))
        }
        _ => None,
    }
}
