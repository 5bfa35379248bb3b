//! `history record` and `bisect`, which compare many commits.

use serde_json::{Value, json};

use crate::project::Project;

/// A benchmark of `demo::spin`, whose work a profile finds in the library. So a new `size` is no
/// change in the benchmark's own code.
fn spin(size: u64) -> String {
    format!(r#"c.bench_function("w", |b| b.iter_custom(|n| demo::spin(n, {size})));"#)
}

/// `cost` is the made-up time of a call, from its `size`.
fn spinning_library(cost: &str) -> String {
    format!(
        "pub fn spin(n: u64, size: u64) -> std::time::Duration {{
            let mut left = n * ({cost});
            while left > 0 {{ left -= 1 }}
            std::time::Duration::from_nanos(n * ({cost}))
        }}"
    )
}

/// Commits a library whose `COST` is the time of the benchmark `w`. Text that is no number breaks it.
fn commit_cost(project: &Project, cost: &str) -> String {
    project.write("src/lib.rs", &format!("pub const COST: u64 = {cost};")).commit()
}

fn released_project() -> Project {
    let project = Project::with_benches(r#"cost!("w", demo::COST);"#);
    commit_cost(&project, "1000");
    project.git(&["tag", "v1.0.0"]);
    project
}

fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|it| &it[field]).collect()
}

#[test]
fn a_record_spans_what_does_not_build_or_was_missed_and_bisect_uses_the_records() {
    let project = released_project();
    let [first, broken, second, missed, last] =
        ["1010", "oops", "1100", "1100 + 0", "1110"].map(|cost| commit_cost(&project, cost));
    let record = |revisions: &str| project.run(&["history", "record", revisions, "--format=json"]);
    let state = || project.git(&["for-each-ref"]) + &project.git(&["status", "--porcelain"]);

    record(&format!("v1.0.0..{broken}")).exits(2).says("the next will span it");
    record(&second).exits(1).says("the drift of 1 benchmark since v1.0.0");
    let history = record("HEAD").exits(1).json();
    let drift = &history["benchmarks"][0];
    assert_eq!(each(&drift["points"], "commit"), [&json!(first), &json!(second), &json!(last)]);
    assert_eq!(each(&drift["points"], "base"), [&Value::Null, &json!(first), &json!(second)]);
    assert_eq!(drift["largest_steps"][0]["commit"], second);
    assert!((drift["change"]["estimate"].as_f64().unwrap() - 0.11).abs() < 0.001, "{drift}");
    let before = state();
    assert_eq!(record("HEAD").exits(1).json(), history);
    assert_eq!(state(), before);
    project.commit();
    project.run(&["history", "show"]).exits(1).says("1 slower; 1 newer commit not recorded");
    project.run(&["history", "show", "-F", "simd"]).exits(2).says("another build (--profile=dev)");

    let found = project
        .run(&["bisect", "--good=v1.0.0", "--bad", &missed, "--format=json"])
        .exits(1)
        .json();
    assert_eq!(each(&found["culprits"], "commit"), [&json!(second)]);
    assert_eq!(found["culprits"][0]["skipped"], json!([broken]));
}

#[test]
fn bisect_looks_inside_a_merge_and_goes_on_after_an_interruption() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    let project = released_project();
    project.git(&["checkout", "-b", "side"]);
    let culprit = commit_cost(&project, "1200");
    project.write("notes", "").commit();
    project.git(&["checkout", "pr"]);
    project.git(&["merge", "--no-ff", "--no-edit", "side"]);
    let arguments = ["bisect", "--good=v1.0.0", "--format=json"];

    let mut first =
        project.command(&arguments).stderr(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(first.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("step 2")));
    Command::new("kill").args(["-INT", &first.id().to_string()]).status().unwrap();
    assert!(lines.any(|line| line.contains("goes on where this one stopped")));
    assert_eq!(first.wait().unwrap().code(), Some(2));

    let found = project.run(&arguments).exits(1).says("Reusing step 1").json();
    assert_eq!(each(&found["culprits"], "commit"), [&json!(culprit)]);
    assert_eq!(found["culprits"][0]["merged_by"], project.git(&["rev-parse", "HEAD"]));
    assert_eq!(each(&found["culprits"][0]["benchmarks"], "verdict"), ["slower"]);
    project.run(&["bisect", "--good=HEAD", "--bad=v1.0.0"]).exits(2).says("must be the older");
}

#[test]
fn bisect_runs_a_younger_benchmark_on_older_commits_and_names_a_merge_that_adds_its_own() {
    let project = released_project();
    project.git(&["checkout", "-b", "side"]);
    let inside = commit_cost(&project, "1100");
    project.git(&["checkout", "pr"]);
    project.git(&["merge", "--no-ff", "--no-commit", "side"]);
    let merge = commit_cost(&project, "1500");
    project.benches(r#"cost!("renamed", demo::COST);"#).commit();
    let found = project.run(&["bisect", "--good=v1.0.0", "--format=json"]).exits(1).json();
    assert_eq!(each(&found["culprits"], "commit"), [&json!(inside), &json!(merge)]);
}

#[test]
fn bisect_finds_what_only_a_later_input_shows_and_names_what_it_cannot_search() {
    let project = released_project();
    project.write("src/lib.rs", &spinning_library("size")).benches(&spin(1000));
    let good = format!("--good={}", project.commit());
    let slow_when_large = spinning_library("if size > 1000 { 2 * size } else { size }");
    let culprit = project.write("src/lib.rs", &slow_when_large).commit();
    let needs_culprit = r#"if demo::spin(1, 1100).as_nanos() > 1100 { cost!("new", 5); }"#;
    project.benches(&(spin(1100) + needs_culprit)).commit();
    let finished = project.run(&["bisect", &good, "--format=json"]).exits(1);
    let found = finished.says("left out 1 benchmark").json();
    assert_eq!(each(&found["culprits"], "commit"), [&json!(culprit)]);
    assert_eq!(found["spread"], json!([]));
}

#[test]
fn a_release_that_ran_another_version_of_a_benchmark_does_not_replace_the_steps() {
    let project = released_project();
    project.write("src/lib.rs", &spinning_library("size")).benches(&spin(1200)).commit();
    project.git(&["tag", "v1.1.0"]);
    project.benches(&spin(1000)).commit();
    let renamed = |source: String| source.replace("spin", "turn");
    project.write("src/lib.rs", &renamed(spinning_library("size * 6 / 5")));
    project.benches(&renamed(spin(1000))).commit();
    let history = project.run(&["history", "record", "v1.1.0..", "--format=json"]).exits(1).json();
    let change = &history["benchmarks"][0]["change"];
    assert!((change["estimate"].as_f64().unwrap() - 0.2).abs() < 0.001, "{change}");
}

#[test]
fn a_release_on_a_merged_branch_starts_the_history_and_a_clone_without_parents_is_an_error() {
    let project = released_project();
    project.git(&["checkout", "-b", "release"]);
    commit_cost(&project, "2000");
    project.git(&["tag", "v1.1.0"]);
    project.git(&["checkout", "pr"]);
    project.git(&["merge", "--no-ff", "--no-edit", "release"]);
    project.run(&["history", "record"]).exits(0).says("Since v1.1.0: 1 unchanged");

    project.write(".git/shallow", &(project.git(&["rev-parse", "HEAD"]) + "\n"));
    project.run(&["history", "record"]).exits(2).says("has no parent here");
}
