//! The ways in which a pull request could pass without being checked.

use serde_json::Value;

use crate::project::{Finished, Project, SETTINGS, bench_source, harness, manifest, parts};

/// `spin` is real work, which a profile finds. Its time is made up all the same.
const LIBRARY: &str = "pub const COST: u64 = 100;
pub fn spin(n: u64, size: u64) -> std::time::Duration {
    let mut left = n * size;
    while left > 0 { left -= 1 }
    std::time::Duration::from_nanos(n * size * COST / 100)
}";

fn with_library(benches: &str) -> Project {
    let project = Project::with_benches(benches);
    project.git(&["checkout", "main"]);
    project.write("src/lib.rs", LIBRARY).commit();
    project.git(&["checkout", "-B", "pr"]);
    project
}

fn doubled() -> String {
    LIBRARY.replace("u64 = 100", "u64 = 200")
}

fn row(finished: &Finished, name: &str) -> Value {
    let json = finished.json();
    json["benchmarks"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap().clone()
}

fn headline(project: &Project, finished: &Finished) -> String {
    project.write("../result.json", &finished.stdout);
    let shown = project.run(&["show", "../result.json", "--format=markdown"]).stdout;
    shown.lines().find(|line| line.starts_with('#')).unwrap().to_owned()
}

#[test]
fn editing_renaming_or_adding_a_benchmark_hides_no_slowdown() {
    let project = with_library(
        r#"cost!("halved", 2 * demo::COST); cost!("old name", demo::COST);
        let size = std::fs::read("data/input").unwrap().len() as u64;
        cost!("read", size * demo::COST);"#,
    );
    let base = format!("--base={}", project.write("data/input", "abcd").commit());
    let second = "[[bench]]\nname = 'second'\nharness = false\n[workspace]";
    project
        .write("src/lib.rs", &doubled())
        .write("data/input", "ab")
        .write("Cargo.toml", &manifest("demo", &harness(), second))
        .write(
            "benches/second/main.rs",
            &(bench_source(r#"cost!("new", part::COST);"#) + "mod part;"),
        )
        .write("benches/second/part.rs", "pub use demo::COST;")
        .benches(
            r#"cost!("halved", demo::COST); cost!("new name", demo::COST);
            let size = std::fs::read("data/input").unwrap().len() as u64;
            cost!("read", size * demo::COST);"#,
        );
    let finished = project.compare(&[&base]).exits(1);
    assert_eq!(
        finished.verdicts(),
        ["new slower", "halved slower", "new name slower", "old name removed", "read slower"]
    );
    assert!(headline(&project, &finished).ends_with("; 1 removed; 2 bench targets edited"));

    // The base's copy must not keep the head's sources.
    project.git(&["stash", "--include-untracked"]);
    project.write("README.md", "");
    assert_eq!(project.compare(&[&base, "halved"]).exits(0).verdicts(), ["halved unchanged"]);
}

#[test]
fn a_helper_package_and_a_helper_that_moves_are_bench_sources() {
    let sizes = "bench_inputs::SIZE * test_utils::SIZE * common::SIZE";
    let project = with_library(&format!(r#"cost!("a", {sizes} * demo::COST);"#));
    let bench = std::fs::read_to_string(project.root.join("benches/the-bench.rs")).unwrap();
    let helper = "[dev-dependencies.bench-inputs]\npath = 'inputs'\n[dev-dependencies.test-utils]\npath = 'utils'\n[workspace]";
    project
        .write("Cargo.toml", &manifest("demo", &harness(), helper))
        .write("inputs/Cargo.toml", "[package]\nname = 'bench-inputs'\npublish = false")
        .write("inputs/src/lib.rs", "pub const SIZE: u64 = 2;")
        .write("utils/Cargo.toml", "[package]\nname = 'test-utils'\npublish = false")
        .write("utils/src/lib.rs", "pub const SIZE: u64 = 2;")
        .write("benches/common.rs", "pub const SIZE: u64 = 2;")
        .write("benches/the-bench.rs", &(bench + "mod common;"));
    let base = format!("--base={}", project.commit());
    project.git(&["rm", "benches/common.rs"]);
    project
        .write("benches/common/mod.rs", "pub const SIZE: u64 = 1;")
        .write("inputs/src/lib.rs", "pub const SIZE: u64 = 1;")
        .write("utils/src/lib.rs", "pub const SIZE: u64 = 1;")
        .write("src/lib.rs", &doubled());
    let change = &row(&project.compare(&[&base]).exits(1), "a")["change"];
    assert!((change["estimate"].as_f64().unwrap() - 1.0).abs() < 1e-6, "{change}");
}

#[test]
fn a_renamed_package_and_a_new_one_of_benchmarks_have_a_base() {
    let project = with_library(r#"cost!("a", demo::COST);"#);
    project.write("src/main.rs", "fn main() { _ = demo::COST }");
    let base = format!("--base={}", project.commit());
    let members = "[workspace]\nmembers = ['suite', 'extra']";
    let needs_library = "[dependencies]\nparser.path = '..'";
    project
        .write("Cargo.toml", &manifest("parser", &harness(), members))
        .write("src/lib.rs", &doubled())
        .write("src/main.rs", "fn main() {}")
        .benches(r#"cost!("a", parser::COST);"#)
        .write("suite/Cargo.toml", &manifest("suite", &harness(), needs_library))
        .write("suite/benches/the-bench.rs", &bench_source(r#"cost!("b", parser::COST);"#))
        .write("extra/Cargo.toml", &manifest("extra", &harness(), ""))
        .write("extra/src/lib.rs", LIBRARY)
        .write("extra/benches/the-bench.rs", &bench_source(r#"cost!("c", extra::COST);"#));
    let finished = project.compare(&[&base]).exits(1);
    assert_eq!(finished.verdicts(), ["c added", "a slower", "b slower"]);
    assert!(row(&finished, "c")["reason"].as_str().unwrap().contains("its package is new"));
}

#[test]
fn a_new_input_passes_and_new_work_in_the_bench_target_does_not() {
    let benches = |size, name| {
        format!(
            r#"fn own(n: u64, size: u64) -> std::time::Duration {{
                let mut left = n * size;
                while left > 0 {{ left -= 1 }}
                std::time::Duration::from_nanos(n * size)
            }}
            c.bench_function("input", |b| b.iter_custom(|n| demo::spin(n, {size})));
            c.bench_function("own", |b| b.iter_custom(|n| own(n, {size})));
            c.bench_function("{name} name", |b| b.iter_custom(|n| own(n, {size})));"#
        )
    };
    let project = with_library(&benches(1000, "old"));
    let finished = project.benches(&benches(1200, "new")).compare(&[]);
    if parts(&row(&finished, "own")["head"], "function").is_none() {
        let unsure =
            ["input inconclusive", "new name unchanged", "old name removed", "own inconclusive"];
        return assert_eq!(finished.verdicts(), unsure);
    }
    let finished = finished.exits(1).says("in the bench target's own code");
    assert_eq!(
        finished.verdicts(),
        ["input unchanged", "new name slower", "old name removed", "own slower"]
    );
}

#[test]
fn sources_that_need_the_heads_library_leave_the_base_its_own() {
    let project = with_library(r#"cost!("a", demo::COST); cost!("old", demo::COST);"#);
    project.write("src/lib.rs", &LIBRARY.replace("COST", "PRICE"));
    project.benches(r#"cost!("a", demo::PRICE); cost!("new", 2 * demo::PRICE);"#);
    let finished = project.compare(&[]).exits(0);
    assert_eq!(finished.verdicts(), ["a unchanged", "new added", "old removed"]);
    assert!(row(&finished, "a")["notes"][0].as_str().unwrap().contains("each side ran its own"));
    assert!(row(&finished, "new")["reason"].as_str().unwrap().contains("PRICE"));
    assert_eq!(row(&finished, "a")["own_sources"], true);
}

#[test]
fn a_smaller_input_beside_a_new_function_hides_no_slowdown() {
    let project = with_library(r#"cost!("a", common::SIZE * demo::COST);"#);
    let bench = std::fs::read_to_string(project.root.join("benches/the-bench.rs")).unwrap();
    project
        .write("benches/common/mod.rs", "pub const SIZE: u64 = 2;")
        .write("benches/the-bench.rs", &(bench + "mod common;"));
    let base = format!("--base={}", project.commit());
    project.git(&["rm", "benches/common/mod.rs"]);
    project
        .write("src/lib.rs", &(doubled() + "pub const NEW: u64 = 5;"))
        .benches(r#"cost!("a", demo::COST); cost!("new", demo::NEW);"#);
    let finished = project.compare(&[&base]).exits(1).says("also ran the base's benchmark");
    assert_eq!(finished.verdicts(), ["a slower", "new added"]);
    assert!(!project.root.join("benches/common").exists());
}

#[test]
fn ids_and_throughput_that_follow_the_side_still_match_per_call() {
    let project = with_library(
        r#"cost!(concat!("read", env!("CARGO_MANIFEST_DIR")), demo::COST);
        cost!(&format!("size/{}", demo::COST), demo::COST);
        let mut group = c.benchmark_group("output");
        group.throughput(criterion::Throughput::Bytes(demo::COST));
        group.bench_function("all", |b| b.iter_custom(|n| std::time::Duration::from_nanos(n * demo::COST)));"#,
    );
    project.write("src/lib.rs", &doubled());
    let finished = project.compare(&[]).exits(1).says("on the base, its id is size/100");
    let read = format!("read{} slower", project.root.display());
    assert_eq!(finished.verdicts(), ["output/all slower", &read, "size/200 slower"]);
    let filtered = project.compare(&["size/200"]).exits(1);
    assert!(headline(&project, &filtered).ends_with("; 2 filtered out"));
}

#[test]
fn the_base_gets_the_ignored_files_that_it_cannot_make_and_no_others() {
    let project = with_library(
        r#"let read = |path| std::fs::read_to_string(path).unwrap().parse::<u64>().unwrap();
        if !std::path::Path::new("made").exists() { std::fs::write("made", demo::COST.to_string()).unwrap() }
        let (built, made) = (include_str!("../built").len() as u64, read("made"));
        c.bench_function("read", |b| { let size = read("corpus/size"); b.iter_custom(|n| std::time::Duration::from_nanos(n * size * demo::COST)) });
        cost!("built", built * demo::COST); cost!("made", made);"#,
    );
    project.write(".gitignore", "/target\n/corpus\n/built\n/made\n/notes");
    let base = format!("--base={}", project.commit());
    for (path, text) in [("corpus/size", "3"), ("built", "ab"), ("made", "200"), ("notes", "")] {
        project.write(path, text);
    }
    let finished = project.write("src/lib.rs", &doubled()).compare(&[&base]).exits(1);
    assert_eq!(finished.verdicts(), ["built slower", "made slower", "read slower"]);
    finished.says("given the git-ignored `built`, `corpus` from");

    let head = format!("--head={}", project.commit());
    let finished = project.compare(&[&base, &head, "read"]).exits(1);
    assert_eq!(finished.verdicts(), ["read slower"]);
    finished.says("the head was given the git-ignored `built`, `corpus` from");
}

#[test]
fn a_broken_base_is_counted_and_does_not_block_its_mending() {
    let project = with_library(r#"cost!("a", demo::COST);"#);
    let settings = SETTINGS.replace("[build]", "[build]\nsetup = ['sh', 'setup.sh']");
    project.write("paceline.toml", &settings).write("setup.sh", "").commit();
    let base_with = |path, broken| {
        let base = format!("--base={}", project.write(path, broken).commit());
        project.git(&["revert", "--no-edit", "HEAD"]);
        project.compare(&[&base])
    };
    for (path, broken) in
        [("src/lib.rs", "pub const COST"), ("Cargo.toml", "[package"), ("setup.sh", "exit 3")]
    {
        let finished = base_with(path, broken).exits(0).says("does not build");
        assert_eq!(finished.verdicts(), ["a inconclusive"]);
        let headline = headline(&project, &finished);
        assert!(
            headline.ends_with("; 1 broken on the base") && !headline.contains('✅'),
            "{headline}"
        );
    }
    base_with("setup.sh", "echo No space left on device >&2; exit 1").exits(2).says("disk space");
    for command in ["compare", "save"] {
        let mut without_room = project.command(&[command, "a"]);
        without_room.env("TMPDIR", project.root.join("Cargo.toml"));
        Finished::from(without_room.output().unwrap()).exits(2).says("temporary folder");
    }
}

#[test]
fn a_pull_request_cannot_loosen_its_own_gate() {
    let project = with_library(r#"cost!("a", demo::COST);"#);
    let others =
        ["second", "third"].map(|it| format!("[[bench]]\nname = '{it}'\nharness = false\n"));
    project
        .write("Cargo.toml", &manifest("demo", &harness(), &(others.concat() + "[workspace]")))
        .write("benches/second.rs", &bench_source(r#"cost!("b", 100);"#))
        .write("benches/third.rs", &bench_source(r#"cost!("c", 100);"#));
    let base = format!("--base={}", project.commit());
    let fewer = SETTINGS.replace("[build]", "[build]\nbenches = ['second']");
    project.write("paceline.toml", &format!("threshold = '150%'\n{fewer}"));
    let finished = project.write("src/lib.rs", &doubled()).compare(&[&base]).exits(1);
    assert_eq!(finished.verdicts(), ["b unchanged", "a slower", "c unchanged"]);

    // Only the target that no longer builds gets out.
    project.write("benches/third.rs", "broken");
    let finished = project.compare(&[&base]).exits(1).says("does not build on the head");
    assert_eq!(finished.verdicts(), ["b unchanged", "a slower"]);
    assert!(headline(&project, &finished).ends_with("; 1 bench target skipped"));
}
