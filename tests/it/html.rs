//! The HTML report, as a user works it in headless Chromium.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::samples::{WAVEFRONT_C, affine};
use crate::support::Folder;

/// Loads the report with `html_probe.js` at its end, and returns what that script saw.
fn probe(folder: &Folder) -> Value {
    folder.write(
        "probed.html",
        format!("{}<script>{}</script>", folder.read("report.html"), include_str!("html_probe.js")),
    );
    let mut browser = Command::new("chromium");
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    browser.args(["--disable-component-update", "--disable-sync", "--dump-dom"]);
    // Chromium's sandbox refuses to start as root.
    browser.args((folder.path("probed.html").metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", folder.path("profile").display())).arg(folder.path("probed.html"));
    let page = String::from_utf8(browser.output().expect("./setup installs chromium").stdout).unwrap();
    let seen = page
        .split_once(r#"<script id="seen" type="application/json">"#)
        .and_then(|(_, rest)| rest.split_once("</script>"));
    serde_json::from_str(seen.unwrap_or_else(|| panic!("the probe did not finish:\n{page}")).0).unwrap()
}

#[test]
fn the_report_sorts_filters_and_shows_source_models_and_plots() {
    let awkward = "=\"'><script>größe<!--.ll";
    let function = "</template><img src=x><script>größe</script>";
    let folder = Folder::with(&[("wave.c", WAVEFRONT_C), (awkward, &affine(function)), ("broken.ll", "<script>")]);
    folder.run(&["batch", "wave.c", awkward, "broken.ll", "-O0", "--html", "report.html"]).exits(1);
    let expected = json!({
        "coverage": "75% of 4 loops lie in a SCoP",
        "files": [awkward, "broken.ll", "wave.c"],
        "byLoops": ["wave.c", awkward, "broken.ll"],
        "byLoopsAgain": ["broken.ll", awkward, "wave.c"],
        "byFunctionName": ["wave.c"],
        "unfiltered": 3,
        "byReason": ["wave.c"],
        "functions": [function, "wavefront", "show"],
        "rejectedLines": WAVEFRONT_C.lines().skip(8).take(2).collect::<Vec<_>>(),
        "models": 2,
        // For n = 6, the counters run from 1 to 5, and each instance feeds the next in both directions.
        "instances": 25,
        "arrows": 40,
        "scripts": 2,
        "references": 0,
    });
    assert_eq!(probe(&folder), expected);
}

#[test]
fn a_sketch_shows_the_innermost_two_loops_at_their_largest() {
    let source = "void f(int n, double A[][50]) {
        for (int t = 0; t < n; t++) for (int i = 0; i <= t; i++) for (int j = 1; j < 50; j++) A[i][j] = A[i][j - 1]; }";
    let report = Folder::with(&[("k.c", source)]).run(&["model", "k.c", "--format", "json"]).exits(0).stdout;
    let report: scopkit::Report = serde_json::from_str(&report).unwrap();
    let [sketch] = &report.files[0].functions[0].scops[0].sketches(9, &Default::default())[..] else {
        panic!("one nest has one sketch")
    };
    assert_eq!(
        (&sketch.parameters[..], &sketch.enclosing[..], sketch.cropped),
        (&[("n".into(), 6)][..], &[5][..], true)
    );
    assert_eq!(sketch.iterations.len(), 6 * 8);
    let along_rows = sketch.iterations.windows(2).filter(|pair| pair[0][0] == pair[1][0]);
    let expected: Vec<_> = along_rows.map(|pair| (scopkit::model::DependenceKind::Raw, pair[0], pair[1])).collect();
    assert_eq!(sketch.dependences, expected);
}
