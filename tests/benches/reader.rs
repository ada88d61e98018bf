//! The reader's throughput on one thread: `cargo bench --bench reader [-- PATH..]`.
//!
//! Reads every `.ll` file under the paths, or else IR that it generates.

use std::error::Error;
use std::fmt::Write;
use std::hint::black_box;
use std::time::{Duration, Instant};

use mimalloc::MiMalloc;
use scopkit::Module;
use walkdir::WalkDir;

/// The allocator that the `scopkit` binary uses.
#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

const ROUNDS: usize = 7;

fn main() -> Result<(), Box<dyn Error>> {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let paths: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if paths.is_empty() {
        for (functions, loops) in [(1_000, 4), (10_000, 4), (1, 4_000), (1, 40_000)] {
            let time = fastest(&generate(functions, loops)?)?;
            report(&format!("{functions} x {loops} loops"), time);
        }
    }
    for path in paths {
        let mut total = Measurement::default();
        for entry in WalkDir::new(&path).sort_by_file_name() {
            let file = entry?.into_path();
            if file.extension().is_some_and(|extension| extension == "ll") {
                match fastest(&std::fs::read_to_string(&file)?) {
                    Ok(one) => total = Measurement { bytes: total.bytes + one.bytes, time: total.time + one.time },
                    Err(error) => eprintln!("{}: {error}", file.display()),
                }
            }
        }
        report(&path, total);
    }
    Ok(())
}

#[derive(Default)]
struct Measurement {
    bytes: usize,
    time: Duration,
}

fn report(label: &str, Measurement { bytes, time }: Measurement) {
    let (megabytes, seconds) = (bytes as f64 / 1e6, time.as_secs_f64());
    println!("{label:<32} {megabytes:>8.1} MB {:>8.1} ms {:>6.0} MB/s", seconds * 1e3, megabytes / seconds);
}

fn fastest(text: &str) -> Result<Measurement, scopkit::ParseError> {
    let mut time = Duration::MAX;
    for _ in 0..ROUNDS {
        let copy = text.to_owned();
        let start = Instant::now();
        let module = black_box(Module::parse(copy)?);
        time = time.min(start.elapsed());
        drop(module);
    }
    Ok(Measurement { bytes: text.len(), time })
}

/// Functions that each scale an array in several loops, numbered as clang numbers them.
fn generate(functions: usize, loops: usize) -> Result<String, std::fmt::Error> {
    let mut text = String::new();
    for function in 0..functions {
        writeln!(text, "define void @scale{function}(ptr noundef %0, i64 noundef %1) {{\n  br label %3")?;
        for number in 0..loops {
            let [block, index, address, old, new, next, done, exit] = std::array::from_fn(|i| 3 + 7 * number + i);
            let before = if number == 0 { 2 } else { block - 7 };
            writeln!(
                text,
                "
{block}:                                                ; preds = %{before}, %{block}
  %{index} = phi i64 [ 0, %{before} ], [ %{next}, %{block} ]
  %{address} = getelementptr inbounds nuw [64 x double], ptr %0, i64 {number}, i64 %{index}
  %{old} = load double, ptr %{address}, align 8, !tbaa !0
  %{new} = fmul double %{old}, 1.500000e+00
  store double %{new}, ptr %{address}, align 8, !tbaa !0
  %{next} = add nuw nsw i64 %{index}, 1
  %{done} = icmp eq i64 %{next}, %1
  br i1 %{done}, label %{exit}, label %{block}"
            )?;
        }
        writeln!(text, "\n{}:\n  ret void\n}}\n", 3 + 7 * loops)?;
    }
    Ok(text + "!0 = !{}\n")
}
