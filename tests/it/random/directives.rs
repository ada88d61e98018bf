//! Random loops that set and update variables in some iterations. Each directive must leave its function's results as they were.

use std::fs;

use fastrand::Rng;
use rayon::prelude::*;
use scopkit::{Module, Options, analyze_matching};

use super::tally::{folder, seeds};
use super::{build_and_run, compile};

const KERNELS_PER_FILE: usize = 100;
const VARIABLES: [&str; 9] = ["s", "t", "narrow", "pair.x", "global", "work[0]", "work[j]", "table[1]", "*moving"];
const RESULTS: [&str; 8] = ["s", "t", "narrow", "pair.x", "work[0]", "work[2]", "moving - A", "place"];

const HEAD: &str = "unsigned global, table[2]; int limit;\n";
const START: &str = "(int first, int n, int m, unsigned *A, const unsigned *B) { int i, j = 0; long place = 200; \
    unsigned s = 3, t = 4, work[16] = {1, 2}, *moving = A + 200; unsigned char narrow = 5; struct { unsigned x, y; } pair = {6};";

/// `check` prints the number of a kernel that faults or ends differently with its directive.
const DRIVER: &str = r#"
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
typedef unsigned Kernel(int, int, int, unsigned *, const unsigned *);
static unsigned B[4096], current;
static void fault(int signal) { printf("%d\n", current), fflush(stdout), _Exit(0); }
static unsigned run(Kernel *kernel, const int *sizes) {
  unsigned A[4096] = {0};
  global = 1, table[0] = table[1] = 2, limit = sizes[3];
  unsigned sum = kernel(sizes[0], sizes[1], sizes[2], A + 2048, B + 2048);
  for (int at = 0; at < 4096; at++) sum = sum * 31 + A[at];
  return ((sum * 31 + global) * 31 + table[0]) * 31 + table[1];
}
static void check(int number, Kernel *plain, Kernel *parallel) {
  current = number, signal(SIGSEGV, fault);
  for (int at = 0; at < 4096; at++) B[at] = rand() % 9;
  for (int trial = 0; trial < 8; trial++) {
    int sizes[] = {rand() % 3, rand() % 9, rand() % 9 - 2, rand() % 9};
    if (run(plain, sizes) != run(parallel, sizes)) return (void)printf("%d\n", number);
  }
}
"#;

struct Writer {
    rng: Rng,
    variables: Vec<&'static str>,
    counters: Vec<&'static str>,
}

impl Writer {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    fn counter(&mut self) -> &'static str {
        self.pick(&self.counters.clone())
    }

    fn variable(&mut self) -> &'static str {
        self.pick(&self.variables.clone())
    }

    fn subscript(&mut self) -> String {
        if self.rng.u8(..8) == 0 { "place".into() } else { self.counters.join(" * 16 + ") }
    }

    fn value(&mut self) -> String {
        if self.rng.bool() { format!("B[{}]", self.subscript()) } else { self.counter().into() }
    }

    fn condition(&mut self) -> String {
        let test = self.pick(&["< m", "< limit", "> 1", "% 2", "== n - 1", "== limit", "> first"]);
        match self.rng.u8(..8) {
            0 => format!("B[{}] & 1", self.subscript()),
            1 => format!("m {test}"),
            _ => format!("{} {test}", self.counter()),
        }
    }

    fn statement(&mut self) -> String {
        let (variable, value) = (self.variable(), self.value());
        match self.rng.u8(..20) {
            ..3 if self.counters.len() < 2 => self.nest(),
            ..8 => format!("if ({}) {{ {} }}", self.condition(), self.statement()),
            8 => format!("if ({}) continue;", self.condition()),
            9..11 => self.pick(&["moving++;", "moving -= 2;", "moving += m;", "place--;", "place += m;"]).into(),
            11..13 => format!("{variable} {} {value};", self.pick(&["+=", "-=", "^=", "|=", "*="])),
            13 => format!("if ({value} > {variable}) {variable} = {value};"),
            14..17 => format!("{variable} = {value};"),
            _ => format!("{variable} = {value}; A[{}] = {variable} + {};", self.subscript(), self.variable()),
        }
    }

    /// Each loop starts a line, so that a directive can go before it.
    fn nest(&mut self) -> String {
        let counter = ["i", "j"][self.counters.len()];
        let end = if self.counters.is_empty() { self.pick(&["n", "n", "6"]) } else { self.pick(&["n", "m", "3", "i"]) };
        let (first, step) = (self.pick(&["0", "first"]), self.pick(&["1", "1", "2"]));
        self.counters.push(counter);
        let body: String = (0..self.rng.u8(1..4)).map(|_| self.statement()).collect();
        self.counters.pop();
        format!("\nfor ({counter} = {first}; {counter} < {end}; {counter} += {step}) {{ {body} }}")
    }
}

/// All of a function but its result's type and its name.
fn kernel(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let count = rng.usize(1..4);
    let variables = rng.choose_multiple(VARIABLES, count);
    let results: String =
        RESULTS.iter().filter(|_| rng.bool()).map(|it| format!(" sum = sum * 31 + ({it});")).collect();
    let nest = Writer { rng, variables, counters: Vec::new() }.nest();
    format!("{START}{nest} unsigned sum = 0;{results} return sum; }}\n")
}

#[test]
fn a_directive_leaves_the_results_as_they_were() {
    seeds(3 * KERNELS_PER_FILE as u64).collect::<Vec<_>>().par_chunks(KERNELS_PER_FILE).for_each(|seeds| {
        let kernels = seeds.iter().map(|&seed| format!("unsigned kernel{seed}{}", kernel(seed)));
        let source = HEAD.to_owned() + &kernels.collect::<String>();
        let (module, options) = (Module::parse(compile(&source, "-O0 -g")).unwrap(), Options::default());
        let (mut variants, mut calls) = (Vec::new(), String::new());
        for mut function in analyze_matching(&module, &options, |name| name.starts_with("kernel")) {
            function.classify_loops(&options);
            let text = kernel(function.name["kernel".len()..].parse().unwrap());
            // The arrays never overlap, but other conditions may fail.
            for found in function.loops.iter().filter(|it| it.conditions.iter().all(|it| it.contains("overlap"))) {
                let Some(directive) = found.openmp.as_ref().map(|it| format!("#pragma omp {it}")) else { continue };
                let (mut lines, number): (Vec<_>, _) = (text.lines().collect(), variants.len());
                let line = found.source.as_ref().unwrap().line - function.source.as_ref().unwrap().line;
                lines.insert(line as usize, &directive);
                variants.push(format!("unsigned variant{number}{}\n", lines.join("\n")));
                calls += &format!("check({number}, {}, variant{number});\n", function.name);
            }
        }
        assert!(3 * variants.len() > seeds.len(), "only {} loops have a directive", variants.len());
        let path = folder().join(format!("directives-{}.c", seeds[0]));
        fs::write(&path, format!("{source}{}{DRIVER}int main(void) {{ {calls} }}", variants.concat())).unwrap();
        let differing = build_and_run(&path, &["-fopenmp"]);
        let sources: String = differing.lines().map(|at| variants[at.parse::<usize>().unwrap()].as_str()).collect();
        assert!(sources.is_empty(), "{sources}");
    });
}
