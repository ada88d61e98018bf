//! `scopkit loops`: directives, their conditions, and the facts that a user vouches for.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Folder, Run, assert_contains, scopkit};

const C: &str = "tests/fixtures/deps/directives.c";

/// The loops of a report, by source line.
fn by_line(report: &Value) -> BTreeMap<usize, Value> {
    let functions = report["files"][0]["functions"].as_array().unwrap();
    let loops = functions.iter().flat_map(|function| function["loops"].as_array().unwrap());
    loops.map(|it| (it["source"]["line"].as_u64().unwrap() as usize, it.clone())).collect()
}

fn loops_of(path: &str) -> BTreeMap<usize, Value> {
    by_line(&scopkit(&["loops", path, "--format", "json", "--assume", "distinct=order"]).exits(0).json())
}

fn run_on(source: &str, flags: &[&str]) -> Run {
    Folder::with(&[("k.c", source)]).run(&[&["loops", "k.c"], flags].concat()).exits(0)
}

fn first_loop(source: &str, flags: &[&str]) -> Value {
    by_line(&run_on(source, &[&["--format", "json"], flags].concat()).json()).pop_first().unwrap().1
}

fn check_marks(path: &str, comment: &str) {
    let (source, mut wrong) = (std::fs::read_to_string(path).unwrap(), Vec::new());
    let (lines, loops): (Vec<_>, _) = (source.lines().collect(), loops_of(path));
    assert_eq!(loops.iter().filter(|it| lines[it.0 - 1].contains(comment)).count(), source.matches(comment).count());
    for (line, found) in loops {
        let is_right = match lines[line - 1].split_once(comment).map(|(_, mark)| (mark, mark.strip_prefix("none: "))) {
            None => found["parallelism"] == "sequential",
            Some((_, Some(reason))) => found["no_openmp_because"].as_str().is_some_and(|it| it.contains(reason)),
            Some((directive, None)) => found["openmp"] == directive,
        };
        wrong.extend((!is_right).then(|| format!("{path}:{line}: {found}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn each_loop_of_c_gets_its_directive_or_the_reason_for_none() {
    check_marks(C, " // ");
}

#[test]
fn fortran_gets_directives_in_its_own_syntax() {
    check_marks("tests/fixtures/deps/directives.f90", " ! ");
}

/// Builds the program once for each depth of loop, with the directives of all loops at that depth.
#[test]
fn the_suggested_directives_leave_a_program_s_results_as_they_were() {
    let (source, loops) = (std::fs::read_to_string(C).unwrap(), loops_of(C));
    let output = |depth: u64| {
        let with_directive = |(number, line): (usize, &str)| match loops
            .get(&number)
            .filter(|it| it["depth"] == depth)
            .and_then(|it| it["openmp"].as_str())
        {
            Some(directive) => format!("#pragma omp {directive}\n{line}\n"),
            None => format!("{line}\n"),
        };
        let program: String = (1..).zip(source.lines()).map(with_directive).collect();
        assert_eq!(program.contains("#pragma omp"), depth > 0);
        let folder = Folder::with(&[("program.c", &program)]);
        Run::of(Command::new("cc").arg("-fopenmp").arg(folder.path("program.c")).arg("-o").arg(folder.path("program")))
            .exits(0);
        let threads = [("OMP_NUM_THREADS", "4"), ("OMP_WAIT_POLICY", "passive")];
        Run::of(Command::new(folder.path("program")).envs(threads)).exits(0).stdout
    };
    let expected = output(0);
    (1..=2).for_each(|depth| assert!(output(depth) == expected, "the directives at depth {depth} change the results"));
}

#[test]
fn a_loop_that_openmp_might_count_differently_has_a_condition() {
    for (head, expected) in [
        ("unsigned i = 0; i < wide; i++", Some("neither bound of the loop is negative")),
        ("int i = n; i < size; i++", Some("neither bound of the loop is negative")),
        ("unsigned i = 9; i != size; i--", Some("the counter does not wrap around")),
        ("int i = 0; i < size; i++", None),
        ("unsigned i = 0; i != size; i++", None),
    ] {
        let source = format!("void f(int n, long wide, unsigned size, int *a) {{ for ({head}) a[i] = 0; }}");
        let found = first_loop(&source, &[]);
        assert_eq!(found["openmp"], "parallel for", "{head}");
        let mut conditions = found["conditions"].as_array().into_iter().flatten().filter_map(Value::as_str);
        assert_eq!(conditions.find(|it| it.contains("counter") || it.contains("bound")), expected, "{head}");
    }
}

#[test]
fn a_clause_for_a_variable_of_another_module_asks_that_it_keeps_its_name() {
    let scale = "integer :: a(9)\ndo i = 1, 9\ng = a(i)\na(i) = g * g\nend do\nend subroutine";
    let source = format!(
        "module m\ninteger :: g\ncontains\nsubroutine own(a)\n{scale}\nend\nsubroutine other(a)\nuse m\n{scale}\n"
    );
    let report = Folder::with(&[("k.f90", &source)]).run(&["loops", "k.f90", "--format", "json"]).exits(0).json();
    let conditions: Vec<_> = by_line(&report).into_values().map(|it| it["conditions"].clone()).collect();
    assert_eq!(conditions, [Value::Null, json!(["no `use` renames `g`"])]);
}

#[test]
fn a_directive_comes_with_its_conditions() {
    let source = "float f(int n, float *a, float *b) {\nfloat s = 0;\nfor (int i = 0; i < n; i++) s += a[i] = b[i];\nreturn s; }";
    assert_eq!(
        first_loop(source, &[])["conditions"],
        json!(["`s` may be rounded differently", "`a` and `b` do not overlap"])
    );
    assert_contains(&run_on(source, &[]).stdout, "reduction   k.c:3  #pragma omp parallel for reduction(+:s)  if ");
    let optimised = first_loop(source, &["-O1"]);
    assert_eq!((&optimised["parallelism"], optimised.get("openmp")), (&json!("reduction"), None));
    assert_contains(optimised["no_openmp_because"].as_str().unwrap(), "-O0");
}

#[test]
fn the_text_tells_sequential_loops_from_those_that_were_not_analysed() {
    let source = "void g(void); void f(int n, int *restrict a, int *restrict at) {
for (int i = 2; i < n; i++)
  a[i] = a[i - 2];
for (int i = 0; i < n; i++) a[at[i]] = i;
for (int i = 0; i < n; i++) g(); }";
    let text = run_on(source, &[]).stdout;
    assert_contains(&text, "sequential  k.c:2  `a` is written at k.c:3 and is read at k.c:3 2 iterations later");
    assert_contains(&text, "sequential  k.c:4  `a` is written at k.c:4 and may be overwritten");
    assert_contains(&text, "unknown     k.c:5  ");
    assert_contains(&text, "3 loops in 1 function: 0 parallel, 0 reduction, 2 sequential, 1 unknown");
}

#[test]
fn the_json_is_that_of_deps_without_the_models_and_batch_rows_carry_the_blocker() {
    let path = crate::deps::LOOPS;
    let mut full = scopkit(&["deps", path, "--format", "json"]).exits(0).json();
    full["files"][0]["functions"].as_array_mut().unwrap().iter_mut().for_each(|function| function["scops"] = json!([]));
    assert_eq!(scopkit(&["loops", path, "--format", "json"]).exits(0).json(), full);
    let row = scopkit(&["batch", path, "--format", "jsonl", "--function", "shift"]).exits(0).json();
    assert_eq!(row["verdicts"][0]["blocked_by"]["message"], "it carries a dependence on A");
}

fn scatter(body: &str) -> String {
    format!(
        "void abort(void); void f(int n, int *restrict x, int (*restrict y)[4], int *restrict at, int *restrict other) {{\nfor (int i = 0; i < n; i++) {{ {body} }} }}"
    )
}

#[test]
fn a_verdict_that_a_fact_would_change_names_it_and_then_lists_it() {
    for (body, fact) in [
        ("x[at[i]] = x[at[i]] / 2;", "distinct=at"),
        ("x[2 * at[i + 1] + 1] = x[2 * at[i + 1]];", "distinct=at"),
        ("\nfor (int k = 0; k < 4; k++) y[at[i]][k] = y[at[i]][3 - k] / 2;", "distinct=at"),
        ("if (x[i] < 0) abort(); x[i] = 0;", "checks-pass"),
    ] {
        assert_eq!(first_loop(&scatter(body), &[])["blocked_by"]["assume"], json!([fact]), "{body}");
        let found =
            by_line(&run_on(&scatter(body), &["--format", "json", "--assume", fact]).json()).pop_first().unwrap().1;
        assert_eq!((&found["parallelism"], &found["assumed"]), (&json!("parallel"), &json!([fact])), "{body}");
    }
    assert_eq!(first_loop(&scatter("x[i] = at[i];"), &["--assume", "distinct=at"]).get("assumed"), None);
    assert_contains(&scopkit(&["loops", C, "--assume", "sorted=at"]).exits(2).stderr, "cannot assume `sorted=at`");
}

#[test]
fn distinct_indices_do_not_excuse_accesses_that_meet_all_the_same() {
    for body in [
        "x[at[i]] = x[at[i] + 1];",
        "x[at[i]] = x[at[i + 1]];",
        "x[at[i]] = x[other[i]];",
        "x[at[i]] = x[i];",
        "x[at[i / 2]] = i;",
        "x[at[i] / 2] = i;",
        "x[at[i] + i] = i;",
        "x[(char)at[i]] = i;",
        "x[2 * at[i]] = x[at[i]];",
        "x[at[i] + other[i]] = i;",
        "at[i] = other[i] / 2; x[at[i]] = i;",
    ] {
        let found = first_loop(&scatter(body), &["--assume", "distinct=at", "--assume", "distinct=other"]);
        assert_eq!((&found["parallelism"], found["blocked_by"].get("assume")), (&json!("sequential"), None), "{body}");
    }
}

#[test]
fn the_directives_of_a_build_with_openmp_are_audited() {
    let path = "tests/fixtures/deps/audit.c";
    let (source, text) =
        (std::fs::read_to_string(path).unwrap(), scopkit(&["loops", path, "--", "-fopenmp"]).exits(0).stdout);
    let marks = (1..).zip(source.lines()).filter_map(|(number, line)| Some((number, line.split_once(" // ")?.1)));
    for (number, mark) in marks {
        let (word, message) = mark.split_once(": ").unwrap_or((mark, ""));
        let place = format!("audit.c:{number}");
        let is_own = |line: &&str| line.starts_with("  ") && line.split_whitespace().nth(1) == Some(&place);
        let [line] = text.lines().filter(is_own).collect::<Vec<_>>()[..] else {
            panic!("{place} is not once in:\n{text}")
        };
        assert!(line.trim_start().starts_with(word) && line.contains(message), "{line} is not `{mark}`");
    }
    assert_contains(&text, "12 directives: 2 confirmed, 4 with a race");
    assert!(!text.contains("#pragma"), "{text}");
    let optimised = scopkit(&["loops", path, "-O1", "--", "-fopenmp"]).exits(0).stdout;
    assert_contains(&optimised, "0 confirmed, 0 with a race");
}

#[test]
fn fortran_arrays_with_a_halo_keep_their_dimensions_unoptimised() {
    let source = "subroutine copy(low, high, m, u, v)
          integer low, high
          real(8) u(low-2:high+2, m), v(low-2:high+3, m)
          do k = 1, m
            do j = low, high
              u(j, k) = v(j, k)
            end do
          end do
        end";
    let text = Folder::with(&[("k.f90", source)]).run(&["loops", "k.f90"]).exits(0).stdout;
    assert_contains(&text, "2 loops in 1 function: 2 parallel");
}

#[test]
fn two_readings_of_one_variable_are_not_shown_as_one() {
    let source = "int n; void other(void); void use(double *);
        void f(void) {
          double work[n + 2][n + 2];
          other();
          for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) work[i][j] = 1;
          use(work[0]);
        }";
    let text = Folder::with(&[("a.c", source)]).run(&["loops", "a.c"]).exits(0).stdout;
    assert_contains(&text, "subscripts stay within their rows");
    assert!(!text.contains("n <= n"), "{text}");
}
