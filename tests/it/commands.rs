//! What all commands share: help, exit statuses and the way they fail.

use crate::support::{Folder, assert_contains, scopkit, scopkit_on};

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
    let calls: [&[&str]; 6] = [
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
fn a_missing_file_is_named_and_has_a_row() {
    let run = Folder::with(&[]).run(&["model", "absent.ll", "--format", "json"]).exits(1);
    assert_contains(&run.stderr, "absent.ll: No such file");
    let report: scopkit::Report = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(report.files[0].path, "absent.ll");
    assert_contains(report.files[0].error.as_ref().unwrap(), "No such file");
}
