//! The explain stage, with real workers and the real Valgrind. Tests skip for what a machine lacks.

#[path = "../../../harness/host/tests/support/skip.rs"]
mod skip;
mod stage;
mod suite;

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use cargo_paceline::comparison::{ChangeKind, Comparison, Presence, Row, Verdict};
use libtest_mimic::{Arguments, Completion, Trial};
use paceline_model::{Benchmark, Run};
use skip::skip;
use stage::Job;

fn main() -> ExitCode {
    if std::env::var_os(paceline_worker::protocol::ADDRESS_VARIABLE).is_some() {
        suite::serve();
        return ExitCode::SUCCESS;
    }
    if let Ok(job) = std::env::var(stage::JOB) {
        println!("{}", serde_json::from_str::<Job>(&job).unwrap().carry_out().unwrap());
        return ExitCode::SUCCESS;
    }
    let linux = cfg!(target_os = "linux");
    let valgrind = linux && Command::new("valgrind").arg("--version").output().is_ok();
    macro_rules! trials {
        ($($test:ident if $possible:ident,)*) => {
            vec![$(trial(stringify!($test), $test, $possible, stringify!($possible))),*]
        };
    }
    let trials = trials![
        callgrind_counts_the_timed_code_of_every_kind_of_benchmark if valgrind,
        callgrind_names_an_added_helper_with_its_line if valgrind,
        a_threshold_on_instructions_fails_a_row_whose_time_passed if valgrind,
        counting_carries_on_when_randomisation_cannot_be_turned_off if valgrind,
        a_threshold_on_a_noisy_count_rests_on_repeats if linux,
        sampling_names_an_added_helper_without_valgrind if linux,
        an_unknown_instruction_is_explained_and_leaves_the_verdict if linux,
        a_benchmark_too_slow_for_callgrind_is_listed_as_unmeasured if linux,
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(name: &str, test: fn(), possible: bool, need: &'static str) -> Trial {
    Trial::ignorable_test(name, move || {
        if !possible {
            skip(format!("it needs {need}"));
            return Ok(Completion::ignored());
        }
        test();
        Ok(Completion::Completed)
    })
}

fn named<'a>(run: &'a Run, name: &str) -> &'a Benchmark {
    run.benchmarks.iter().find(|benchmark| benchmark.key.name == name).unwrap()
}

fn instructions(run: &Run, name: &str) -> f64 {
    let benchmark = named(run, name);
    let metric = benchmark.metrics.get("instructions");
    let metric = metric.unwrap_or_else(|| panic!("{name}: {:?}", benchmark.notes));
    assert!(metric.source.starts_with("callgrind 3."), "{}", metric.source);
    metric.value
}

fn says(notes: &[String], words: &str) -> bool {
    notes.iter().any(|note| note.contains(words))
}

fn assert_helper_is_first(row: &Row, metric: &str) {
    let cause = row.causes.first().unwrap_or_else(|| panic!("{row:#?}"));
    assert_eq!((&*cause.function, &*cause.metric), ("explain::suite::added_helper", metric));
    let location = cause.location.as_ref().unwrap();
    assert!(location.file.ends_with("tests/explain/suite.rs") && location.in_repository);
    // Both sides have one source, so it is not new, although only the head runs it.
    assert_eq!((location.line, cause.presence), (Some(suite::HELPER_LINE), Presence::Both));
}

/// A folder for the `PATH` with a `valgrind` that answers `--version` and otherwise runs `script`.
fn fake_valgrind(script: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("source");
    let version = r#"[ "$1" = --version ] && echo valgrind-3.99.0 && exit"#;
    fs::write(&source, format!("#!/bin/sh\n{version}\n{script}\n")).unwrap();
    // Another process writes it, because a fork of this one could hold it open and so unrunnable.
    let mut install = Command::new("install");
    assert!(install.arg(source).arg(folder.path().join("valgrind")).status().unwrap().success());
    folder
}

fn callgrind_counts_the_timed_code_of_every_kind_of_benchmark() {
    let run: Run = Job::new(None, &suite::NAMES, "").outcome(&[]);
    let plain = instructions(&run, "plain");
    for (name, times) in [
        ("double", 2.0),
        ("batched", 1.0),
        ("custom", 1.0),
        ("cached", 1.0),
        ("threaded", 100.0),
        ("edited", 1.0),
    ] {
        let ratio = instructions(&run, name) / plain / times;
        assert!((ratio - 1.0).abs() < 0.02, "{name}: {ratio}");
    }
    for (name, why) in [("panics", "not twice"), ("process", "runs other processes")] {
        let benchmark = named(&run, name);
        assert!(!benchmark.metrics.contains_key("instructions") && benchmark.failure.is_none());
        assert!(says(&benchmark.notes, why), "{:?}", benchmark.notes);
    }

    // Alone, and with room for one iteration where there was room for many.
    let again: Run = Job { pace: 0.015, ..Job::new(None, &["plain"], "") }.outcome(&[]);
    assert!((instructions(&again, "plain") / plain - 1.0).abs() < 1e-3);
}

fn callgrind_names_an_added_helper_with_its_line() {
    // Valgrind expands `%p` in a path, and takes defaults from the environment.
    let awkward = tempfile::Builder::new().prefix("é 5%p ").tempdir().unwrap();
    let defaults = Path::new("--callgrind:collect-systime=yes --callgrind:combine-dumps=yes");
    let comparison: Comparison = Job::new(Some(Verdict::Slower), &["edited"], "")
        .outcome(&[("TMPDIR", awkward.path()), ("VALGRIND_OPTS", defaults)]);
    let row = &comparison.benchmarks[0];
    let helper =
        row.head.iter().flat_map(|it| &it.parts).find(|it| it.name.ends_with("added_helper"));
    assert!(helper.unwrap().metrics.contains_key("instructions"));
    assert_helper_is_first(row, &row.causes[0].metric);
    assert_eq!(row.explanation.as_ref().unwrap().kind, ChangeKind::Instructions);
}

fn a_threshold_on_a_noisy_count_rests_on_repeats() {
    let job = Job::new(
        Some(Verdict::Unchanged),
        &["plain"],
        "thresholds.cpu_time = '2%'\nhotspots.callgrind = false",
    );
    let row = job.outcome::<Comparison>(&[]).benchmarks.remove(0);
    assert_eq!(row.head.unwrap().metrics["cpu_time"].repeats.len(), 10);
    let judged = row.metrics.iter().find(|it| it.metric == "cpu_time").unwrap();
    assert!(judged.verdict.is_some() && judged.change.unwrap().low.is_some(), "{judged:?}");
}

fn a_threshold_on_instructions_fails_a_row_whose_time_passed() {
    let job = Job::new(
        Some(Verdict::Unchanged),
        &["plain", "edited"],
        "thresholds.instructions = \"1%\"",
    );
    let comparison: Comparison = job.outcome(&[]);
    let [edited, plain] = &comparison.benchmarks[..] else { panic!("{comparison:?}") };
    assert_eq!((plain.verdict, plain.unchecked), (Verdict::Unchanged, false));
    assert_eq!(edited.verdict, Verdict::Slower);
    assert_helper_is_first(edited, "instructions");
    assert!(edited.causes[0].share > 0.99);
}

fn counting_carries_on_when_randomisation_cannot_be_turned_off() {
    let folder = tempfile::tempdir().unwrap();
    let (source, stub) = (folder.path().join("stub.c"), folder.path().join("stub.so"));
    let refuse =
        "#include <errno.h>\nint personality(unsigned long it) { errno = EPERM; return -1; }";
    fs::write(&source, refuse).unwrap();
    let mut compile = Command::new("cc");
    assert!(
        compile.args(["-shared", "-fPIC", "-o"]).args([&stub, &source]).status().unwrap().success()
    );

    let run: Run = Job::new(None, &["plain"], "").outcome(&[("LD_PRELOAD", &stub)]);
    assert!(instructions(&run, "plain") > 0.0);
    assert!(run.testbed.collection["valgrind_address_randomisation"].starts_with("stayed on"));
}

fn sampling_names_an_added_helper_without_valgrind() {
    let job = Job::new(Some(Verdict::Slower), &["edited"], "");
    let comparison: Comparison = job.outcome(&[("PATH", Path::new("/nonexistent"))]);
    assert!(says(&comparison.notes, "install Valgrind"));
    if let Some(note) = comparison.notes.iter().find(|note| note.contains("not sampled")) {
        return skip(note);
    }
    assert_helper_is_first(&comparison.benchmarks[0], "time");
}

fn an_unknown_instruction_is_explained_and_leaves_the_verdict() {
    let fake =
        fake_valgrind("echo 'vex amd64->IR: unhandled instruction bytes: 0x62' >&2; kill -ILL $$");
    let job = Job::new(Some(Verdict::Slower), &["plain", "edited"], "");
    let comparison: Comparison = job.outcome(&[("PATH", fake.path())]);
    let remedy = if cfg!(target_arch = "x86_64") { "target-cpu=x86-64-v3" } else { "target-cpu" };
    for row in &comparison.benchmarks {
        let head = row.head.as_ref().unwrap();
        assert!(says(&head.notes, "unmeasured") && says(&head.notes, remedy), "{:?}", head.notes);
        assert!(
            !head.metrics.contains_key("instructions") && head.metrics.contains_key("cpu_time")
        );
        assert_eq!((row.verdict, row.unchecked), (Verdict::Slower, false));
    }
}

fn a_benchmark_too_slow_for_callgrind_is_listed_as_unmeasured() {
    let fake = fake_valgrind("exit 1");
    let run: Run =
        Job { pace: 4.0, ..Job::new(None, &["plain"], "") }.outcome(&[("PATH", fake.path())]);
    let notes = &named(&run, "plain").notes;
    assert!(says(notes, "about 200 s") && says(notes, "`timeout`"), "{notes:?}");
}
