//! What all commands share: help, exit statuses and the way they fail.

use crate::samples::{WAVEFRONT_C, rejected};
use crate::support::{Folder, Run, assert_contains, scopkit, scopkit_on};

#[test]
fn the_version_names_the_isl() {
    assert_contains(&scopkit(&["--version"]).exits(0).stdout, scopkit::isl_version());
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let script = scopkit(&["completions", shell]).exits(0).stdout;
        assert_contains(&script, "detect");
        assert_contains(&script, "keep-going");
    }
}

#[test]
fn a_wrong_call_has_status_2_and_prints_no_result() {
    let calls: [&[&str]; 7] = [
        &["model", "-", "--context", "n >="],
        &["detect"],
        &["detect", "-", "--jobs", "0"],
        &["detect", "-", "--function", "("],
        &["detect", "-", "--tool", "ada=gnat"],
        &["model", "-", "--format", "xml"],
        &["explain", "no-such-code"],
    ];
    for call in calls {
        let run = scopkit_on("", call).exits(2);
        assert_eq!(run.stdout, "");
        assert_contains(&run.stderr, "error");
    }
}

#[test]
fn bad_ir_is_quoted_with_its_line_and_column() {
    let run = scopkit_on("define void @f() {\n  %\"é\" = add i32 %x, 1\n  ret void\n}\n", &["detect", "-"]).exits(1);
    assert_contains(&run.stderr, " --> -:2:18\n  |\n2 |   %\"é\" = add i32 %x, 1\n  |                  ^^\n");
}

#[test]
fn a_rejection_quotes_the_source_or_else_the_ir_and_its_code_is_explained() {
    let folder = Folder::with(&[("k.c", WAVEFRONT_C), ("k.ll", &rejected("f"))]);
    let text = folder.run(&["detect", "k.c", "k.ll"]).exits(0).stdout;
    for part in [
        "affine        SCoP 0   k.c:4    for (int j = 1; j < n; j++)\n",
        "rejected               k.c:9  for (int i = 0; i < n; i++)\n      cause[call]: ",
        "--> k.c:10:5",
        "10 |     report(A + i);",
        "--> k.ll:9:3",
        "9 |   call void @unknown(ptr %A)",
        "= remedy: ",
        "4 loops in 3 functions: 2 affine, 0 approximated, 2 rejected; 1 SCoP\n",
    ] {
        assert_contains(&text, part);
    }
    assert_contains(&scopkit(&["explain", "call"]).exits(0).stdout, scopkit::explain("call").unwrap().remedy);
    assert_eq!(scopkit(&["explain"]).exits(0).stdout.lines().count(), scopkit::explanations().len());
}

#[test]
fn a_model_reads_in_the_names_of_the_source() {
    let text = Folder::with(&[("k.c", WAVEFRONT_C)]).run(&["model", "k.c", "--function", "^wave"]).exits(0).stdout;
    for part in ["wavefront  k.c:2", "double A[*][100]", "read      A[i - 1, j]", "write     A[i, j]", "in 1 function"]
    {
        assert_contains(&text, part);
    }
}

#[test]
fn colour_is_only_used_where_it_is_wanted() {
    let folder = Folder::with(&[("k.ll", &rejected("f"))]);
    for command in ["detect", "model", "batch"] {
        let coloured = Run::of(folder.command(&[command, "k.ll"]).env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR"));
        assert_contains(&coloured.stdout, "\u{1b}[");
        assert_eq!(anstream::adapter::strip_str(&coloured.stdout).to_string(), folder.run(&[command, "k.ll"]).stdout);
    }
}

#[test]
fn a_missing_file_is_named_and_has_a_row() {
    let run = Folder::with(&[]).run(&["model", "absent.ll", "--format", "json"]).exits(1);
    assert_contains(&run.stderr, "absent.ll: No such file");
    let report: scopkit::Report = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(report.files[0].path, "absent.ll");
    assert_contains(report.files[0].error.as_ref().unwrap(), "No such file");
}
