//! Prints programs as C, with a `main` that calls each on inputs for which its behaviour is defined.

mod function;
mod machine;

use std::fmt::Write;

use fastrand::Rng;

use self::function::{Printer, literal, spell};
use self::machine::{PATTERN, Run, is_input};
use super::generate::generate;
use super::tree::{ARRAY_LENGTH, Program, Storage, Type, Variable};

const ATTEMPTS: usize = 30;
const RUNS: usize = 3;
/// The elements that lie ahead of a pointer argument, for negative subscripts.
const MARGIN: i128 = 1024;

/// A program and some calls of it.
pub struct Kernel {
    pub name: String,
    pub program: Program,
    pub runs: Vec<Run>,
}

impl Kernel {
    /// Draws programs until one has calls that are defined, and in which it iterates.
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        loop {
            let program = generate(&mut rng);
            let runs = (0..ATTEMPTS).filter_map(|_| machine::run(&program, inputs(&program, &mut rng)));
            let runs: Vec<_> = runs.filter(|run| run.iterations > 1).take(RUNS).collect();
            if !runs.is_empty() {
                return Self { name: format!("kernel{seed}"), program, runs };
            }
        }
    }
}

/// A translation unit. Its `main` names each kernel that returns something other than its run predicts, and fails.
pub fn print(kernels: &[Kernel]) -> String {
    let mut text = prelude();
    let mut calls = String::new();
    for kernel in kernels {
        text += &Printer::print(&kernel.name, &kernel.program);
        calls.extend(kernel.runs.iter().map(|run| call(kernel, run)));
    }
    let buffers = kernels.iter().map(|kernel| kernel.program.variables.len()).max().unwrap_or(1);
    text + &format!(
        "static u64 buffers[{buffers}][{ARRAY_LENGTH}];\n\nint main(void) {{\n  int wrong = 0;\n{calls}  return wrong;\n}}\n"
    )
}

fn inputs(program: &Program, rng: &mut Rng) -> Vec<i128> {
    let (mut shared, may_alias) = (None, rng.u32(..4) == 0);
    let input = |(id, variable): (usize, &Variable)| match (variable.ty, variable.storage) {
        (_, Storage::Local) => 0,
        (_, storage) if storage.is_array() => machine::pointer(id, 0),
        (Type::Pointer, storage) => {
            let owner = if may_alias && storage != Storage::UniqueArgument { *shared.get_or_insert(id) } else { id };
            machine::pointer(owner, MARGIN * program.variables[owner].element.bytes() + 8 * rng.i128(0..3))
        }
        (ty, _) => ty.wrap(match rng.u32(..20) {
            0 => (1 << [7, 8, ty.bits() - 1][rng.usize(..3)]) + rng.i128(-3..3),
            1 | 2 => rng.i128(-3..2),
            3..7 => rng.i128(10..40),
            _ => rng.i128(2..10),
        }),
    };
    program.variables.iter().enumerate().map(input).collect()
}

fn prelude() -> String {
    let mut text = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n\n".to_owned();
    text += "#define TIMES4(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__\n";
    let copies = (ARRAY_LENGTH / PATTERN.len() as i128).ilog(4);
    let pattern = (0..copies).fold(PATTERN.map(|it| it.to_string()).join(", "), |inner, _| format!("TIMES4({inner})"));
    for bits in [8, 16, 32, 64] {
        writeln!(text, "typedef __INT{bits}_TYPE__ __attribute__((may_alias)) i{bits};").unwrap();
        writeln!(text, "typedef __UINT{bits}_TYPE__ __attribute__((may_alias)) u{bits};").unwrap();
        writeln!(text, "static const u{bits} pattern{bits}[] = {{{pattern}}};").unwrap();
    }
    text + "\n__attribute__((weak)) void opaque(void) {}\n\n"
}

/// A block that sets up memory, calls a kernel and checks its result.
fn call(Kernel { name, program, .. }: &Kernel, run: &Run) -> String {
    let mut text = format!("  {{\n    static struct {name} self;\n");
    let mut arguments = vec!["&self".to_owned()];
    for id in program.used() {
        let Variable { ty, storage, .. } = program.variables[id];
        let value = match machine::split(run.inputs[id]) {
            Some((owner, offset)) if ty == Type::Pointer && storage != Storage::StackArray => {
                let array = if storage.is_array() { format!("{name}_v{id}") } else { format!("buffers[{owner}]") };
                writeln!(text, "    {}", fill(&array, program.variables[owner].element)).unwrap();
                format!("(char *){array} + {offset}")
            }
            _ if is_input(storage) => literal(ty, run.inputs[id]),
            _ => continue,
        };
        match storage {
            Storage::Global => writeln!(text, "    {name}_v{id} = {value};").unwrap(),
            Storage::Member => writeln!(text, "    self.v{id} = {value};").unwrap(),
            _ => arguments.extend(storage.is_argument().then_some(value)),
        }
    }
    let result = literal(Type::U64, run.result);
    text + &format!("    if ({name}({}) != {result}) puts(\"{name}\"), wrong = 1;\n  }}\n", arguments.join(", "))
}

/// A statement that gives an array its first contents.
fn fill(array: &str, element: Type) -> String {
    format!("memcpy({array}, pattern{}, {ARRAY_LENGTH} * sizeof({}));", element.bits(), spell(element))
}
