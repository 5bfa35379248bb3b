//! The Rust examples: regions, threads and ranks in binaries that cargo builds.

use std::process::Command;

use serde_json::Value;

use crate::project::{Project, SETTINGS, has_program, parts, value};

fn stages() -> Project {
    let settings = "threshold = '100000%'\nbuild.profile = 'dev'\nhotspots.callgrind = false\n";
    let project = Project::empty().with_example("stages", settings);
    let manifest = std::fs::read_to_string(project.root.join("Cargo.toml")).unwrap();
    let manifest = manifest.replace("../..", concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
    project
        .write("Cargo.toml", &format!("{manifest}[profile.dev.package.stages]\nopt-level = 2\n"));
    project
}

fn saved(project: &Project, name: &str) -> Value {
    project.run(&["save", "main", name, "--format=json"]).exits(0).json()["benchmarks"][0].take()
}

#[test]
fn an_event_loop_has_a_row_for_each_stage_in_its_window() {
    let project = stages();
    project.branch_off();
    let file = "src/bin/event-loop.rs";
    let source = std::fs::read_to_string(project.root.join(file)).unwrap();
    project.write(file, &source.replace("region(\"read\")", "region(\"decode\")"));
    let json = project.compare(&["event-loop"]).exits(0).json();
    let row = &json["benchmarks"][0];
    let told =
        |region: &Value| format!("{} {}", region["name"], region["verdict"]).replace('"', "");
    let mut regions: Vec<_> = row["regions"].as_array().unwrap().iter().map(told).collect();
    regions.sort();
    assert_eq!(
        regions,
        [
            "event decode added",
            "event read removed",
            "event reconstruct cluster unchanged",
            "event reconstruct fit unchanged",
            "event reconstruct unchanged",
            "event unchanged",
            "event write unchanged"
        ]
    );
    let head = &row["head"];
    assert_eq!(["events", "frames"].map(|name| value(head, name)), [100.0, 10.0]);
    assert!(value(head, "unmeasured_time") > 0.0);
    assert!(parts(head, "region").unwrap().values().all(|region| value(region, "calls") == 100.0));
    if let Some(functions) = parts(head, "function") {
        let has = |name: &str| functions.contains_key(&format!("event_loop::{name}"));
        // A sample may fall between the call and its mark.
        assert!(
            has("fit") && (!has("log") || value(functions["event_loop::log"], "samples") < 5.0)
        );
    }
    assert!(!json["notes"].to_string().contains("not relinked"), "{:#}", json["notes"]);
}

#[test]
fn threads_that_work_spin_and_sleep_are_each_classed_rightly() {
    let program = saved(&stages(), "threads");
    let Some(threads) = parts(&program, "thread") else { return };
    let largest = |name: &str| {
        let classes = ["effective_time", "spin_time", "overhead_time", "wait_time"].into_iter();
        classes.max_by(|a, b| value(threads[name], a).total_cmp(&value(threads[name], b))).unwrap()
    };
    let classes = ["worker", "spinner", "sleeper"].map(largest);
    assert_eq!(classes, ["effective_time", "spin_time", "wait_time"], "{program:#}");
    assert!(value(&program, "threads") == 4.0 && value(&program, "imbalance") > 1.0);
}

#[test]
fn two_real_ranks_are_reduced_alike_by_the_reporter_and_by_merge() {
    if !has_program("mpirun") {
        return;
    }
    let project = stages();
    let calls = |job: &Value| {
        assert_eq!(Vec::from_iter(parts(job, "rank").unwrap().into_keys()), ["rank 0", "rank 1"]);
        let spread = &parts(job, "region").unwrap()["solve"]["metrics"]["calls"]["ranks"];
        ["minimum", "maximum", "total", "mean"].map(|name| spread[name].as_f64().unwrap())
    };
    assert_eq!(calls(&saved(&project, "ranks")), [1.0, 2.0, 3.0, 1.5]);

    let builds = std::fs::read_dir(crate::project::target_folder().join("paceline/build")).unwrap();
    let binaries = builds.flatten().map(|build| build.path().join("debug/ranks"));
    let binary = binaries.max_by_key(|it| it.metadata().and_then(|it| it.modified()).ok()).unwrap();
    let mut job = Command::new("mpirun");
    job.args(["-n", "2"])
        .arg(&binary)
        .envs(crate::project::MPI_ANYWHERE)
        .current_dir(&project.root);
    assert!(job.env("PACELINE_RECORD", "job.json").status().unwrap().success());
    let merge = |files: &[&str]| {
        project.run(&[&["merge", "--output=all.json", "--format=json"], files].concat())
    };
    let merged = merge(&["job.rank1.json", "job.rank0.json"]).exits(0).json();
    assert_eq!(calls(&merged["benchmarks"][0]), [1.0, 2.0, 3.0, 1.5]);
    project.run(&["show", "all.json", "--format=csv"]).says("ranks,solve,calls.maximum,2.0,count");
    merge(&["job.rank0.json"]).exits(2).says("rank 1 of 2 is missing");

    let one_skips =
        r#"'-n', '2', 'sh', '-c', '[ "$PMI_RANK$OMPI_COMM_WORLD_RANK" = 0 ] || exec "$0"'"#;
    let settings = std::fs::read_to_string(project.root.join("paceline.toml")).unwrap();
    project.write("paceline.toml", &settings.replace(r#""-n", "2""#, one_skips));
    project.run(&["save", "main", "ranks"]).exits(2).says("rank 0 of 2 is missing");
}

#[test]
fn a_process_that_dies_with_its_marks_leaves_the_run_without_regions() {
    let project = stages();
    let main = "fn main() {
        paceline_probe::event();
        drop(paceline_probe::region(\"step\"));
        if std::env::args().len() > 1 { std::process::abort() }
    }";
    project.write("src/bin/twice.rs", main);
    let run_after = |first: &str| {
        let launcher = format!(r#"['sh', '-c', 'ulimit -c 0; "$0" {first}; "$0"']"#);
        let command = format!("[[command]]\nname = 'twice'\nbin = 'twice'\nlauncher = {launcher}");
        project.write("paceline.toml", &format!("{SETTINGS}{command}"));
        saved(&project, "twice")
    };
    let whole = run_after("");
    assert_eq!(value(parts(&whole, "region").unwrap()["step"], "calls"), 2.0);
    assert_eq!(value(&whole, "events"), 2.0);

    let half = run_after("die");
    assert!(parts(&half, "region").unwrap().is_empty(), "{half:#}");
    let metrics = half["metrics"].as_object().unwrap();
    assert!(metrics.keys().all(|name| !name.contains("event") && !name.contains("frame")));
    assert!(half["notes"].to_string().contains("never reported its marks"), "{half:#}");

    // The time of a window is known only to the processes themselves.
    let settings = std::fs::read_to_string(project.root.join("paceline.toml")).unwrap();
    project.write("paceline.toml", &format!("{settings}\n[regions]\nexclude = ['step']"));
    project.run(&["save", "main", "twice"]).exits(2).says("measured in part");
}
