//! Random loops whose bounds, tests and error paths read through pointers, of which some are null wherever the input
//! survives that. The check on entry must survive it too.

use std::fs;

use fastrand::Rng;
use rayon::prelude::*;
use scopkit::transform::{Order, TransformOptions, transform};
use scopkit::{Module, Options, analyze};

use super::tally::{folder, seeds};
use super::{build_and_run, compile};

const KERNELS_PER_FILE: usize = 60;
const LOADS: [&str; 9] = ["*p", "*q", "*s", "p[1]", "**w", "get(q)", "get(s)", "(*w)[1]", "s[*p & 1]"];
const SIGNATURE: &str = "(int n, int m, int *p, int *q, int *s, int **w, int *A, float *B)";

/// Calls each old and new kernel on the same inputs, and prints those that end differently. `A` may overlap a size.
const DRIVER: &str = r#"
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
typedef void Kernel(int, int, int *, int *, int *, int **, int *, float *);
typedef struct { int sizes[8], A[160]; float B[160]; } Memory;
enum { FAULT = 100 };
extern Kernel *old[], *new[];
static sigjmp_buf ending;
static Memory memory;
_Noreturn void fail(int status) { siglongjmp(ending, status); }
static void fault(int signal) { fail(FAULT); }
static int run(Kernel *kernel, const Memory *start, int n, int m, int nulls, int overlapping) {
  int *to[4], status = sigsetjmp(ending, 0);
  if (status) return status;
  memory = *start;
  for (int at = 0; at < 4; at++) to[at] = nulls >> at & 1 ? 0 : at == overlapping ? memory.A + 32 : memory.sizes + 2 * at;
  kernel(n, m, to[0], to[1], to[2], nulls & 16 ? 0 : to + 3, memory.A, memory.B);
  return 0;
}
int main(void) {
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = fault, .sa_flags = SA_NODEFER}, 0);
  for (int k = 0; old[k]; k++)
    for (int trial = 0; trial < 300; trial++) {
      Memory start = {0};
      for (int at = 0; at < 8; at++) start.sizes[at] = rand() % 6 - 1, start.A[32 + at] = rand() % 6 - 1;
      int n = rand() % 6 - 1, m = rand() % 6 - 1, nulls = rand() & (trial % 2 ? rand() : 31), overlapping = rand() % 8;
      int expected = run(old[k], &start, n, m, nulls, overlapping);
      Memory left = memory;
      if (expected != FAULT && (run(new[k], &start, n, m, nulls, overlapping) != expected || memcmp(&left, &memory, sizeof left))) {
        printf("%d\n", k);
        break;
      }
    }
}"#;

struct Writer {
    rng: Rng,
    loads: &'static [&'static str],
    counters: Vec<char>,
}

impl Writer {
    fn counter(&mut self) -> String {
        self.rng.choice(&self.counters).map_or("n".into(), char::to_string)
    }

    fn term(&mut self) -> String {
        match self.rng.u8(..5) {
            0 | 1 => self.loads[self.rng.usize(..self.loads.len())].into(),
            2 => ["n", "m"][self.rng.usize(..2)].into(),
            3 => self.rng.u8(..5).to_string(),
            _ => self.counter(),
        }
    }

    fn sum(&mut self) -> String {
        match ["+", "-"].get(self.rng.usize(..7)) {
            Some(operator) => format!("({} {operator} {})", self.term(), self.term()),
            None => self.term(),
        }
    }

    fn condition(&mut self) -> String {
        let left = if self.rng.bool() { self.counter() } else { self.sum() };
        let test = format!("{left} {} {}", ["<", ">", "==", "!=", ">="][self.rng.usize(..5)], self.sum());
        match ["&&", "||"].get(self.rng.usize(..10)) {
            Some(operator) => format!("{test} {operator} {}", self.condition()),
            None => test,
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        match self.rng.u8(..20) {
            ..6 if depth > 0 && self.counters.len() < 3 => self.nest(depth),
            ..9 if depth > 0 => format!("if ({}) {}", self.condition(), self.block(depth - 1)),
            ..10 if depth > 0 => format!("if ({}) {} else {}", self.condition(), self.block(0), self.block(depth - 1)),
            ..13 => format!("if ({}) fail({});", self.condition(), self.rng.u8(1..10)),
            13 => format!("if ({}) {};", self.condition(), ["break", "continue"][self.rng.usize(..2)]),
            kind => {
                let (array, shift) =
                    (["A", "B"][self.rng.usize(..2)], if kind < 17 { "0".into() } else { self.term() });
                format!("{array}[32 + {} + {shift}] = ({} + {kind}) & 3;", self.counter(), self.counter())
            }
        }
    }

    fn block(&mut self, depth: u32) -> String {
        let statements: Vec<_> = (0..self.rng.u8(1..4)).map(|_| self.statement(depth)).collect();
        format!("{{ {} }}", statements.join(" "))
    }

    fn nest(&mut self, depth: u32) -> String {
        let (counter, first, end) = (['i', 'j', 'k'][self.counters.len()], self.rng.u8(..3) / 2, self.sum());
        self.counters.push(counter);
        let body = self.block(depth - 1);
        self.counters.pop();
        format!("for (int {counter} = {first}; {counter} < {end}; {counter}++) {body}")
    }
}

fn kernel(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let (loads, nests) = (&LOADS[..rng.usize(3..=LOADS.len())], rng.u8(1..3));
    let mut writer = Writer { rng, loads, counters: Vec::new() };
    format!("static void kernel{seed}{SIGNATURE} {{ {} }}\n", (0..nests).map(|_| writer.nest(3)).collect::<String>())
}

#[test]
fn the_check_on_entry_follows_no_pointer_that_the_input_does_not() {
    seeds(2 * KERNELS_PER_FILE as u64).collect::<Vec<_>>().par_chunks(KERNELS_PER_FILE).for_each(|seeds| {
        let (kernels, names): (String, String) = seeds.iter().map(|&it| (kernel(it), format!("kernel{it}, "))).unzip();
        let head = "_Noreturn void fail(int);\nstatic int get(int *size) { return *size; }";
        let level = if (seeds[0] / KERNELS_PER_FILE as u64).is_multiple_of(2) { "-O0" } else { "-O1" };
        let ir = compile(&format!("{head}\n{kernels}void *new[] = {{ {names}0 }};"), level);
        let module = Module::parse(ir.clone()).unwrap();
        let functions = analyze(&module, &Options::default());
        let plan: Vec<_> = functions.iter().flat_map(|it| &it.scops).map(|scop| (scop, Order::Original)).collect();
        let transformed = transform(&module, &plan, &TransformOptions::default()).unwrap();
        let rewritten = transformed.scops.iter().filter(|it| it.kept_because.is_none()).count();
        assert!(3 * rewritten > seeds.len(), "only {rewritten} SCoPs were rewritten");
        let files = [("driver.c", DRIVER), ("old.ll", &ir.replace("@new ", "@old ")), ("new.ll", &transformed.text)];
        let [driver, old, new] = files.map(|(name, text)| {
            let path = folder().join(format!("guards-{}-{name}", seeds[0]));
            fs::write(&path, text).unwrap();
            path
        });
        let differing = build_and_run(&driver, &[old.to_str().unwrap(), new.to_str().unwrap()]);
        let sources: String = differing.lines().map(|at| kernel(seeds[at.parse::<usize>().unwrap()])).collect();
        assert!(sources.is_empty(), "at {level}:\n{sources}");
    });
}
