//! How `scopkit model` scales with threads and with its input: `cargo bench --bench scaling`.

#[path = "support/cost.rs"]
mod cost;

use std::error::Error;
use std::process::Command;

use self::cost::{Cost, measure, median};

const ROUNDS: usize = 9;

/// Makes a module of some size.
type Shape = fn(usize) -> String;

fn main() -> Result<(), Box<dyn Error>> {
    println!("| Input | ms, 1,000 | ms, 10,000 | Growth | MB, 1,000 | MB, 10,000 | Growth | Two threads, 1,000 |");
    println!("|{}", "---|".repeat(8));
    let shapes: [(_, Shape); 3] =
        [("Functions", functions), ("SCoPs of one function", scops), ("Rejected loops of one function", rejected)];
    for (name, shape) in shapes {
        let (small, large) = (shape(1_000), shape(10_000));
        let [small, large, parallel] = costs([(&small, "1"), (&large, "1"), (&small, "2")])?;
        let row = |small: f64, large: f64| format!("{small:.0} | {large:.0} | {:.1}", large / small);
        let (time, memory) = (row(small.wall * 1e3, large.wall * 1e3), row(small.megabytes, large.megabytes));
        println!("| {name} | {time} | {memory} | {:.2} |", small.wall / parallel.wall);
    }
    let [deep, long] = costs([(&deep_nest(30), "1"), (&ladder(50), "1")])?;
    println!("\nA nest 30 deep: {:.0} ms. A ladder of 50 conditions: {:.0} ms.", deep.wall * 1e3, long.wall * 1e3);
    Ok(())
}

/// The median cost of each module on so many threads. They take turns, so that a slow spell hits all alike.
fn costs<const N: usize>(jobs: [(&str, &str); N]) -> Result<[Cost; N], Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let path = |index: usize| folder.path().join(format!("{index}.ll"));
    for (index, (text, _)) in jobs.iter().enumerate() {
        std::fs::write(path(index), format!("{text}declare void @report()\n"))?;
    }
    let mut rounds = jobs.map(|_| Vec::new());
    for (index, (_, threads)) in jobs.iter().enumerate().cycle().take(N * ROUNDS) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_scopkit"));
        let cost = measure(command.args(["model", "--format", "json", "--jobs", threads]).arg(path(index)))?;
        if cost.failures > 0 {
            return Err(format!("{command:?} failed").into());
        }
        rounds[index].push(cost);
    }
    Ok(rounds.map(|rounds| median(&rounds)))
}

fn function(name: usize, body: &str) -> String {
    format!("define void @f{name}(i64 %n, ptr %A, ptr %B) {{\nentry:\n{body}  ret void\n}}\n")
}

/// A loop whose counter `%{name}` runs from 0 up to `%n`.
fn counted(name: &str, body: &str) -> String {
    format!(
        "  br label %{name}.ahead
{name}.ahead:
  br label %{name}.head
{name}.head:
  %{name} = phi i64 [ 0, %{name}.ahead ], [ %{name}.next, %{name}.latch ]
  %{name}.more = icmp slt i64 %{name}, %n
  br i1 %{name}.more, label %{name}.body, label %{name}.done
{name}.body:
{body}  br label %{name}.latch
{name}.latch:
  %{name}.next = add nsw i64 %{name}, 1
  br label %{name}.head
{name}.done:
"
    )
}

/// `B[outer * n + inner] = A[inner * n + outer]`.
fn transposition(outer: &str, inner: &str) -> String {
    let element = |array: &str, row: &str, column: &str| {
        format!(
            "  %{inner}.{array}.row = mul nsw i64 %{row}, %n
  %{inner}.{array}.index = add nsw i64 %{inner}.{array}.row, %{column}
  %{inner}.{array} = getelementptr inbounds double, ptr %{array}, i64 %{inner}.{array}.index
"
        )
    };
    let copy =
        format!("  %{inner}.value = load double, ptr %{inner}.A\n  store double %{inner}.value, ptr %{inner}.B\n");
    element("A", inner, outer) + &element("B", outer, inner) + &copy
}

fn nest(number: usize) -> String {
    let (outer, inner) = (format!("i{number}"), format!("j{number}"));
    counted(&outer, &counted(&inner, &transposition(&outer, &inner)))
}

fn functions(count: usize) -> String {
    (0..count).map(|number| function(number, &nest(0))).collect()
}

fn scops(count: usize) -> String {
    function(0, &(0..count).map(|number| nest(number) + "  call void @report()\n").collect::<String>())
}

fn rejected(count: usize) -> String {
    function(0, &(0..count).map(|number| counted(&format!("i{number}"), "  call void @report()\n")).collect::<String>())
}

fn deep_nest(depth: usize) -> String {
    function(0, &(0..depth).fold(transposition("i1", "i0"), |body, level| counted(&format!("i{level}"), &body)))
}

/// One loop with a store under each of many tests of its counter.
fn ladder(conditions: usize) -> String {
    let rung = |number: usize| {
        format!(
            "  %rest{number} = urem i64 %i, {}
  %test{number} = icmp eq i64 %rest{number}, 1
  br i1 %test{number}, label %then{number}, label %join{number}
then{number}:
  store i64 %i, ptr %A
  br label %join{number}
join{number}:
",
            number + 2
        )
    };
    function(0, &counted("i", &(0..conditions).map(rung).collect::<String>()))
}
