//! `scopkit query`.

use serde_json::{Value, json};

use crate::support::{Run, assert_contains, scopkit, scopkit_on};

const FOLDER: &str = "tests/fixtures/queries";

/// Runs `scopkit query` on a fixture. `words` are the question, the function and any flags.
fn query(file: &str, words: &str) -> Run {
    let (path, words) = (format!("{FOLDER}/{file}"), words.split(' ').collect::<Vec<_>>());
    scopkit(&[&["query", words[0], &path, "--function"], &words[1..]].concat())
}

#[test]
fn the_worked_cases_get_their_answers() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("../../fixtures/queries/expected.json")).unwrap();
    assert_eq!(cases.len(), 53);
    for case in cases {
        let path = format!("{FOLDER}/{}", case["file"].as_str().unwrap());
        let words = case["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
        let args: Vec<_> = ["query"].into_iter().chain(words).chain([&path, "--format", "json"]).collect();
        let answer = scopkit(&args).exits(0).json();
        let is_listed = |block| answer["blocks"].as_array().unwrap().contains(block);
        for (key, expected) in case["expect"].as_object().unwrap() {
            let holds = match key.as_str() {
                "within" | "contains" => *expected == json!([answer["min"], answer["max"]]),
                "includes" => expected.as_array().unwrap().iter().all(is_listed),
                "excludes" => !expected.as_array().unwrap().iter().any(is_listed),
                _ => answer[key] == *expected,
            };
            assert!(holds, "{case} got {answer}");
        }
    }
}

#[test]
fn assumed_answers_are_marked() {
    let ask = |flags: &str| query("reach.ll", &format!("reach diamond --assume-dead %entry %left {flags}")).exits(0);
    assert_eq!(ask("--from entry --to left --format json").json(), json!({"reachable": false, "assumed": true}));
    assert_eq!(ask("--from join --to left --format json").json(), json!({"reachable": false, "assumed": false}));
    assert_eq!(ask("--from entry --to join").stdout, "reachable\n");
    assert_eq!(ask("--from entry --to left").stdout, "unreachable if the assumed edges are dead\n");
}

#[test]
fn ranges_can_supply_dead_edges() {
    let text = "define void @f(i8 %x) {\n  %low = and i8 %x, 7\n  %big = icmp ugt i8 %low, 7\n  \
                br i1 %big, label %never, label %end\nnever:\n  br label %end\nend:\n  ret void\n}";
    let ask =
        |flag| scopkit_on(text, &["query", "reach", "-", "-f", "f", "--from", "%0", "--to", "%never", flag]).stdout;
    assert_eq!([ask("--live-edges"), ask("--ranges")], ["reachable\n", "unreachable\n"]);
}

#[test]
fn ranges_on_edges_and_in_dead_blocks() {
    let range = |words| query("ranges.ll", words).exits(0);
    assert_eq!(range("range count_up --value %next --block %loop --edge-to %loop").stdout, "[1, 399]\n");
    assert_eq!(range("range count_up --value %next --block %loop --edge-to %exit").stdout, "[400, 400]\n");
    let dead = range("range self_reference --value %self --block %orphan --format json");
    assert_eq!(dead.json(), json!({"min": null, "max": null}));
}

#[test]
fn a_wrong_name_lists_near_matches() {
    for (words, message) in [
        ("nonnull count_upp", "no defined function named `count_upp`; near matches: @count_up"),
        ("range count_up --value %nxt --block %loop", "near matches: %next"),
        ("range count_up --value %next --block %lop", "no block named `%lop`; near matches: %loop"),
        ("must-execute triangle --from %outer.lach", "near matches: %outer.latch"),
        (
            "range count_up --value %iv --block %entry --edge-to %exit",
            "no edge from %entry to %exit; its successors: %loop",
        ),
    ] {
        let run = query("ranges.ll", words).exits(2);
        assert_contains(&run.stderr, message);
        assert_eq!(run.stdout, "");
    }
}

#[test]
fn quoted_names_can_be_asked_about() {
    let text = "define void @\"größe 1\"(ptr %\"a b\") {\n  store i8 0, ptr %\"a b\"\n  ret void\n}";
    let run = scopkit_on(text, &["query", "nonnull", "-", "--function", "größe 1", "--format", "json"]);
    assert_eq!(run.exits(0).json(), json!({"arguments": ["%\"a b\""]}));
}

#[test]
fn a_broken_file_fails() {
    assert_contains(&query("missing.ll", "nonnull f").exits(1).stderr, "missing.ll");
}
