//! How the time and memory of the control-flow analyses grow from 10,000 to 100,000 blocks.
//!
//! Run with `cargo bench --bench core`. Each time is CPU time, and the least of several runs.

use std::fmt::Write;
use std::hint::black_box;

use cpu_time::ThreadTime;
use mimalloc::MiMalloc;
use peakmem_alloc::{PeakMemAlloc, PeakMemAllocTrait};
use scopkit::Module;
use scopkit::query::{Block, Function, MustExecute, Paths, Ranges, Reach, Reachability};

#[global_allocator]
static ALLOCATOR: PeakMemAlloc<MiMalloc> = PeakMemAlloc::new(MiMalloc);

const SIZES: [usize; 2] = [10_000, 100_000];
const RUNS: usize = 15;
const QUERIES: usize = 100_000;
const PLAIN_QUERIES: usize = 100;

fn main() {
    let shapes = [("chain", chain as fn(usize) -> String), ("ladder", ladder), ("nest", nest)];
    let modules = shapes.map(|(name, shape)| (name, SIZES.map(|blocks| module(&shape(blocks)))));

    println!(
        "| Shape | First query | ms, 10k | ms, 100k | Growth | MB, 10k | MB, 100k | Growth |\n|{}",
        "---|".repeat(8)
    );
    for (shape, modules) in &modules {
        for (name, analysis) in ANALYSES {
            let [small, large] = modules.each_ref().map(|module| measure(|| analysis(&function(module))));
            let row = |small: f64, large: f64| format!("{small:.2} | {large:.2} | {:.1}", large / small);
            println!(
                "| {shape} | {name} | {} | {} |",
                row(small.0 * 1e3, large.0 * 1e3),
                row(small.1 / 1e6, large.1 / 1e6)
            );
        }
    }

    println!("\n| Shape | Blocks | Index, ns | Dominator tree, ns | Plain search, ns |\n|{}", "---|".repeat(5));
    for (shape, modules) in &modules {
        for (module, size) in modules.iter().zip(SIZES) {
            let [index, tree, plain] = query_times(&function(module)).map(|seconds| seconds * 1e9);
            println!("| {shape} | {size} | {index:.0} | {tree:.0} | {plain:.0} |");
        }
    }
}

type Analysis = fn(&Function<'_>);

/// Each starts from the parsed function, and builds all that its first answer needs.
const ANALYSES: [(&str, Analysis); 4] = [
    ("reach, index", |function| first_reach(function, &Reachability::new(function))),
    ("reach, dominator tree", |function| first_reach(function, &Reachability::without_index(function))),
    ("range", |function| {
        let (_, exit) = ends(function);
        assert!(Ranges::new(function).at_block_end(function.arguments().next().unwrap(), exit).is_some());
    }),
    ("must-execute", |function| {
        let (entry, exit) = ends(function);
        assert!(MustExecute::new(&Ranges::new(function)).always_reaches(entry.start(), exit.start()));
    }),
];

fn first_reach(function: &Function<'_>, routine: &Reachability<'_>) {
    let (entry, exit) = ends(function);
    assert_eq!(routine.query(entry.start(), exit.start(), &Paths::all(function)), Reach::Reachable);
}

/// The seconds that one query between random blocks takes: from the index, through the tree, and by a plain search.
fn query_times(function: &Function<'_>) -> [f64; 3] {
    let blocks: Vec<_> = function.blocks().collect();
    let successors: Vec<Vec<_>> = blocks.iter().map(|block| block.successors().map(Block::index).collect()).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let pairs: Vec<_> = (0..QUERIES).map(|_| [(); 2].map(|()| rng.usize(..blocks.len()))).collect();
    let points: Vec<_> = pairs.iter().map(|pair| pair.map(|index| blocks[index].start())).collect();
    let plain =
        || pairs[..PLAIN_QUERIES].iter().map(|&[from, to]| plain_search(&successors, from, to)).collect::<Vec<_>>();
    let paths = Paths::all(function);
    let [index, tree] = [Reachability::new(function), Reachability::without_index(function)].map(|routine| {
        let answers = || points.iter().map(|&[from, to]| routine.query(from, to, &paths) == Reach::Reachable);
        assert!(answers().take(PLAIN_QUERIES).eq(plain()));
        measure(|| answers().filter(|&reachable| reachable).count()).0 / QUERIES as f64
    });
    [index, tree, measure(plain).0 / PLAIN_QUERIES as f64]
}

fn plain_search(successors: &[Vec<usize>], from: usize, to: usize) -> bool {
    let (mut seen, mut stack) = (vec![false; successors.len()], vec![from]);
    while let Some(block) = stack.pop() {
        if block == to {
            return true;
        }
        stack.extend(successors[block].iter().filter(|&&next| !std::mem::replace(&mut seen[next], true)));
    }
    false
}

/// Blocks in a row, each of which adds to one value.
fn chain(blocks: usize) -> String {
    let mut text = "br label %b0\n".to_owned();
    for at in 0..blocks {
        let next = at + 1;
        writeln!(text, "b{at}:\n%x{next} = add i32 %x{at}, 1\nbr label %b{next}").unwrap();
    }
    text + &format!("b{blocks}:\n")
}

/// Diamonds in a row, each of which tests the value that the last one made.
fn ladder(blocks: usize) -> String {
    let mut text = String::new();
    for at in 0..blocks / 3 {
        let next = at + 1;
        writeln!(text, "%c{at} = icmp slt i32 %x{at}, {at}\nbr i1 %c{at}, label %l{at}, label %r{at}").unwrap();
        writeln!(text, "l{at}:\n%y{at} = add i32 %x{at}, 3\nbr label %j{at}\nr{at}:\nbr label %j{at}").unwrap();
        writeln!(text, "j{at}:\n%x{next} = phi i32 [ %y{at}, %l{at} ], [ %x{at}, %r{at} ]").unwrap();
    }
    text
}

/// Counted loops, each inside the last and bounded by its counter.
fn nest(blocks: usize) -> String {
    let depth = blocks / 2;
    let mut text = "br label %h0\nh0:\n".to_owned();
    for at in 1..=depth {
        let above = at - 1;
        writeln!(text, "br label %h{at}\nh{at}:\n%x{at} = phi i32 [ 0, %h{above} ], [ %n{at}, %l{at} ]").unwrap();
    }
    writeln!(text, "br label %l{depth}").unwrap();
    for at in (1..=depth).rev() {
        let above = at - 1;
        writeln!(text, "l{at}:\n%n{at} = add i32 %x{at}, 1\n%c{at} = icmp slt i32 %n{at}, %x{above}").unwrap();
        writeln!(text, "br i1 %c{at}, label %h{at}, label %l{above}").unwrap();
    }
    text + "l0:\n"
}

fn module(body: &str) -> Module {
    Module::parse(format!("define void @f(i32 %x0) {{\nentry:\n{body}ret void\n}}\n")).unwrap()
}

fn function(module: &Module) -> Function<'_> {
    Function::find(module, "f").unwrap()
}

fn ends<'f>(function: &'f Function<'_>) -> (Block<'f>, Block<'f>) {
    (function.blocks().next().unwrap(), function.blocks().last().unwrap())
}

/// The least seconds that `work` takes, and the most bytes that it holds at once.
fn measure<T>(work: impl Fn() -> T) -> (f64, f64) {
    ALLOCATOR.reset_peak_memory();
    let times = (0..RUNS).map(|_| {
        let start = ThreadTime::now();
        black_box(work());
        start.elapsed().as_secs_f64()
    });
    (times.fold(f64::INFINITY, f64::min), ALLOCATOR.get_peak_memory() as f64)
}
