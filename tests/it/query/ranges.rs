//! Ranges against every state of random programs.

use std::collections::HashMap;

use fastrand::Rng;
use scopkit::query::Ranges;

use super::program::Program;
use super::runs::Runs;
use super::{seeds, with_function};

#[test]
fn ranges_hold_every_value_seen_in_any_query_order() {
    let (mut checked, mut tight) = (0, 0);
    for seed in seeds(400) {
        let rng = &mut Rng::with_seed(seed);
        let program = Program::random(rng, 2 + seed as usize % 9);
        let runs = Runs::of(&program);

        // The extremes of each value at each block's end and on each edge, with and without poison.
        let mut seen: HashMap<_, (i128, i128)> = HashMap::new();
        for (state, successors) in runs.states.iter().zip(&runs.successors) {
            let block = &program.blocks[state.block];
            if state.place + 1 < block.instructions.len() {
                continue;
            }
            for target in successors.iter().map(|&next| Some(runs.states[next].block)).chain([None]) {
                for &value in &block.available {
                    let number = i128::from(state.values[value].signed);
                    for wraps in [true, false].into_iter().filter(|&wraps| wraps || !state.values[value].poison) {
                        let (low, high) = seen.entry((value, state.block, target, wraps)).or_insert((number, number));
                        (*low, *high) = (number.min(*low), number.max(*high));
                    }
                }
            }
        }
        let mut questions: Vec<_> = seen.into_iter().collect();
        questions.sort_unstable();

        with_function(&program.to_string(), |function| {
            let blocks: Vec<_> = function.blocks().collect();
            let values: Vec<_> =
                (0..program.bits.len()).map(|value| function.integer(&format!("v{value}")).unwrap()).collect();
            let ask = |ranges: &Ranges<'_>, (value, block, target, wraps): (usize, usize, Option<usize>, bool)| {
                let ranges = if wraps { &ranges.wrapping() } else { ranges };
                match target {
                    Some(target) => ranges.on_edge(values[value], blocks[block], blocks[target]),
                    None => ranges.at_block_end(values[value], blocks[block]),
                }
            };
            let warm = Ranges::new(function);
            for &(question, (low, high)) in &questions {
                let range = ask(&warm, question);
                let holds = range.as_ref().is_some_and(|range| range.contains(&low) && range.contains(&high));
                assert!(holds, "seed {seed}: {question:?} is {range:?}, but runs give {low} and {high}\n{program}");
                checked += 1;
                tight += usize::from(range == Some(low..=high));
            }
            rng.shuffle(&mut questions);
            for batch in questions.chunks(questions.len() / 3 + 1) {
                let cold = Ranges::new(function);
                batch
                    .iter()
                    .for_each(|&(question, _)| assert_eq!(ask(&cold, question), ask(&warm, question), "seed {seed}"));
            }
        });
    }
    assert!(2 * tight > checked, "only {tight} of {checked} ranges are exact");
}
