//! Loops that OpenMP's runtime deals out.

use scopkit::model::AccessKind::Write;
use scopkit::{FunctionReport, LoopReport, Options};

use super::compile;
use super::sets::assert_access;

/// The report that holds the one worksharing loop of `f`, and that loop.
#[track_caller]
fn dealt(source: &str, level: &str) -> (FunctionReport, LoopReport) {
    let module = compile(source, &["-fopenmp", level]);
    let functions = scopkit::analyze_matching(&module, &Options::default(), |name| name == "f");
    let loops = functions.iter().flat_map(|function| function.loops.iter().map(move |it| (function, it)));
    let found: Vec<_> = loops.filter(|(_, it)| it.worksharing.is_some()).collect();
    assert_eq!(found.len(), 1, "{functions:#?}");
    (found[0].0.clone(), found[0].1.clone())
}

#[test]
fn the_model_is_the_whole_source_loop_under_the_name_of_its_function() {
    for (schedule, is_whole) in [("static", true), ("dynamic", true), ("static, 4", false)] {
        let source = format!(
            "long A[100];\nvoid f(int n) {{\n#pragma omp parallel for schedule({schedule})
             for (int i = 0; i < n; i++) A[i] = 1; }}"
        );
        for level in ["-O0", "-O1"] {
            let (function, report) = dealt(&source, level);
            assert_eq!((report.worksharing.unwrap().is_whole, function.one_thread), (is_whole, is_whole));
            let scop = &function.scops[report.scop.unwrap()];
            assert_eq!(scop.parameters.len(), if is_whole { 1 } else { 2 }, "{schedule} {level}: {scop:#?}");
        }
    }
}

#[test]
fn arrays_are_shared_only_if_no_thread_has_its_own_part() {
    let sharing = |subscript| {
        let source = format!(
            "int omp_get_thread_num(void); long A[100];\nvoid f(int n) {{\n#pragma omp parallel
             {{ long own[4]; int me = omp_get_thread_num();\n#pragma omp for
                for (int i = 0; i < n; i++) {{ own[i % 4] = i; A[{subscript}] += 1; }} }} }}"
        );
        let worksharing = dealt(&source, "-O0").1.worksharing.unwrap();
        (worksharing.private, worksharing.shared)
    };
    assert_eq!(sharing("0"), (vec!["own".into()], vec!["A".into()]));
    assert_eq!(sharing("me"), (vec!["own".into()], vec![]));
}

#[test]
fn a_collapsed_nest_has_the_source_s_loops() {
    let source = "void f(int n, int m, int l, long (*A)[9][9]) {\n#pragma omp parallel for collapse(3)
        for (int i = 1; i < n; i++) for (int j = 1; j < m; j++) for (int k = 0; k < l; k++) A[i][j][k] = i + j; }";
    for level in ["-O0", "-O1"] {
        let (function, report) = dealt(source, level);
        let scop = &function.scops[report.scop.unwrap()];
        assert_eq!(scop.statements[0].loops, [report.header.as_str(); 3]);
        // The optimiser drops the name `k`, and swaps the operands.
        let text = if level == "-O0" { "A[i][j][k] = i + j;" } else { "A[i][j][i2] = j + i;" };
        assert_eq!(scop.statements[0].text.as_deref(), Some(text));
        assert_access(scop, Write, "[i, j, k] -> A[i, j, k] : 1 <= i < n and 1 <= j < m and 0 <= k < l");
    }
}
