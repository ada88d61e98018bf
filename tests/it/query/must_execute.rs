//! Contexts and nonnull arguments against the state graphs of random programs.

use fastrand::Rng;
use scopkit::query::{MustExecute, Ranges};

use super::program::{Instruction, POINTERS, Program};
use super::runs::{Runs, State};
use super::{instructions, seeds, with_function};

#[test]
fn no_run_avoids_what_is_reported() {
    let (mut joins, mut nonnull) = (0, 0);
    for seed in seeds(500) {
        let rng = &mut Rng::with_seed(seed);
        let program = Program::random(rng, 2 + seed as usize % 9);
        let runs = Runs::of(&program);
        with_function(&program.to_string(), |function| {
            let points = instructions(function);
            let contexts = MustExecute::new(&Ranges::new(function));
            let mut goals: Vec<_> = points.iter().flat_map(|block| [block[0], *rng.choice(block).unwrap()]).collect();
            rng.shuffle(&mut goals);
            for goal in goals {
                let point = |state: &State| points[state.block][state.place];
                let avoids = runs.can_avoid(|state| point(state) == goal);
                for from in runs.states.iter().zip(avoids).filter(|(_, avoids)| *avoids).map(|(state, _)| point(state))
                {
                    let lines = (from.line(), goal.line());
                    assert!(!contexts.always_reaches(from, goal), "seed {seed}: lines {lines:?}\n{program}");
                }
            }
            joins += contexts.context(points[0][0]).filter(|&point| point == point.block().start()).count() - 1;

            let reported: Vec<_> = contexts.nonnull_arguments().iter().map(ToString::to_string).collect();
            for pointer in (0..POINTERS).filter(|pointer| reported.contains(&format!("%p{pointer}"))) {
                let survives_null = runs.can_avoid(|state| {
                    matches!(program.blocks[state.block].instructions[state.place], Instruction::Store(to) if to == pointer)
                });
                let mut starts =
                    runs.states.iter().zip(survives_null).filter(|(state, _)| (state.block, state.place) == (0, 0));
                assert!(starts.all(|(_, survives)| !survives), "seed {seed}: %p{pointer}\n{program}");
                nonnull += 1;
            }
        });
    }
    assert!(joins > 250 && nonnull > 50, "only {joins} joins and {nonnull} nonnull arguments were found");
}

#[test]
fn no_loop_that_is_crossed_can_go_on_for_ever() {
    let mut crossed = 0;
    for seed in seeds(4000) {
        let program = Program::random_loop(&mut Rng::with_seed(seed));
        let is_crossed = with_function(&program.to_string(), |function| {
            let points = instructions(function);
            MustExecute::new(&Ranges::new(function)).always_reaches(points[0][0], points[3][0])
        });
        if is_crossed {
            let runs = Runs::of(&program);
            let mut avoiding = runs.states.iter().zip(runs.can_avoid(|state| state.block == 3));
            assert!(!avoiding.any(|(state, avoids)| avoids && state.block == 0), "seed {seed}\n{program}");
            crossed += 1;
        }
    }
    assert!(crossed > 400, "only {crossed} loops were crossed");
}

#[test]
fn the_iterator_and_the_pair_query_agree_in_any_order() {
    for seed in seeds(150) {
        let rng = &mut Rng::with_seed(seed);
        let program = Program::random(rng, 2 + seed as usize % 14);
        with_function(&program.to_string(), |function| {
            let mut points = instructions(function).concat();
            let [listing, pairs] = [(); 2].map(|()| MustExecute::new(&Ranges::new(function)));
            let mut contexts: Vec<_> =
                points.iter().map(|&from| (from, listing.context(from).collect::<Vec<_>>())).collect();
            rng.shuffle(&mut contexts);
            rng.shuffle(&mut points);
            for (from, context) in contexts {
                let mut certain: Vec<_> = points.iter().copied().filter(|&to| pairs.always_reaches(from, to)).collect();
                certain.sort_by_key(|point| context.iter().position(|other| other == point));
                assert!(certain == context, "seed {seed}: line {}\n{program}", from.line());
                assert!(context.starts_with(&listing.context_in_block(from).collect::<Vec<_>>()));
            }
        });
    }
}
