//! `[[command]]`, with real processes, in repositories without a Cargo.toml.

use serde_json::Value;

use crate::project::{Finished, Project, has_program, parts, value};

/// No time can cross this threshold, so no verdict here rests on one.
const LAX: &str = "threshold = '100000%'\nhotspots.callgrind = false\n";

fn with_commands(commands: &str) -> Project {
    let project = Project::unbuilt();
    project.write("paceline.toml", &format!("{LAX}{commands}"));
    project
}

fn shell(name: &str, script: &str, rest: &str) -> String {
    format!("[[command]]\nname = '{name}'\nrun = ['sh', '-c', '''{script}''']\n{rest}\n")
}

#[test]
fn a_pipeline_is_measured_with_each_of_its_processes() {
    let project = Project::unbuilt().with_example("pipeline", LAX);
    project.branch_off();
    project.write("note", "").commit();
    let finished = project.compare(&[]).exits(0);
    assert_eq!(finished.verdicts(), ["last-digits unchanged"]);
    let head = &finished.json()["benchmarks"][0]["head"];
    for metric in ["time", "cpu_time", "peak_memory", "page_faults"] {
        assert!(value(head, metric) > 0.0 && head["metrics"][metric]["repeats"][7].is_number());
    }
    if let Some(threads) = parts(head, "thread") {
        assert!(
            ["sed", "sort", "uniq"].iter().all(|name| threads.contains_key(*name)),
            "{threads:?}"
        );
    }
}

#[test]
fn a_dropped_command_is_removed_and_a_new_setup_script_is_not_asked_of_the_base() {
    let kept = shell("kept", "true", "");
    let project = with_commands(&(shell("dropped", "true", "") + &kept));
    project.branch_off();
    let settings = format!("{LAX}fail_on = ['removed']\nbuild.setup = ['sh', 'new.sh']\n{kept}");
    project.write("paceline.toml", &settings).write("new.sh", "").commit();
    let finished = project.compare(&[]).exits(1).says("each side ran its own");
    assert_eq!(finished.verdicts(), ["dropped removed", "kept unchanged"]);
}

#[test]
fn a_new_c_function_is_named() {
    if !has_program("valgrind") {
        return;
    }
    let settings = "threshold = '100000%'\nthresholds.instructions = '5%'\n";
    let project = Project::unbuilt().with_example("c", settings);
    project.write(".gitignore", "checksum\n").branch_off();
    let source = std::fs::read_to_string(project.root.join("checksum.c")).unwrap();
    project.write("checksum.c", &format!("#define VALIDATE\n{source}"));
    let json = project.compare(&[]).exits(1).json();
    let cause = &json["benchmarks"][0]["causes"][0];
    let told = [&cause["function"], &cause["presence"], &cause["location"]["file"]];
    assert_eq!(told, ["validate", "both", "checksum.c"], "{json:#}");
}

#[test]
fn each_side_runs_its_own_files_with_the_settings_given() {
    let script = r#"read line; [ "$line $WORD $(cat made) $(basename "$PWD")" = "in set $(cat side) data" ] \
        && rm prepared && cat side >> "$LOG" && { [ "$(uname)" != Linux ] || [ "$(nproc)" = 1 ]; }"#;
    let project = Project::unbuilt();
    let log = project.outside.path().join("log");
    let cpu = paceline_worker::platform::scheduling::allowed_cpus().pop();
    let rest = format!(
        "dir = 'data'\nstdin = 'input'\nenv = {{ WORD = 'set', LOG = '{}' }}\nprepare = ['touch', 'prepared']\n\
         build = ['cp', 'data/side', 'data/made']\n{}",
        log.display(),
        cpu.map(|cpu| format!("cpus = '{cpu}'")).unwrap_or_default()
    );
    project.write("paceline.toml", &(LAX.to_owned() + &shell("all", script, &rest)));
    project.write("data/input", "in\n").write("data/side", "b").branch_off();
    project.write("data/side", "h").commit();
    // From below the root too.
    let output = project
        .command(&["compare", "--format=json"])
        .current_dir(project.root.join("data"))
        .output();
    assert_eq!(
        crate::project::Finished::from(output.unwrap()).exits(0).verdicts(),
        ["all unchanged"]
    );
    let runs = std::fs::read_to_string(log).unwrap();
    assert!(runs.matches("bh").count() >= 8, "{runs}");
}

#[test]
fn a_command_that_goes_wrong_fails_its_own_row_and_says_why() {
    let cases = [
        (
            "exits",
            "[ ! -e new ] || { yes noise | head -50000; echo the end; exit 3; } >&2",
            "",
            "exit status: 3) noise noise the end",
        ),
        ("hangs", "[ ! -e new ] || sleep 600", "timeout = '2s'", "timed out after 2s"),
        ("killed", "[ ! -e new ] || kill -9 $$", "", "signal: 9"),
        ("no cpu", "true", "cpus = '1023'", "`cpus`"),
        ("no dir", "true", "dir = 'gone'", "cannot find its `dir`, gone"),
        ("no input", "true", "stdin = 'gone'", "cannot open its `stdin`, gone"),
        ("never resumes", "true", "start_paused = true", "never called `paceline_probe::resume()`"),
        ("unprepared", "true", "prepare = ['new']", "`prepare` step: cannot run `new`"),
    ];
    let commands: String =
        cases.iter().map(|(name, script, rest, _)| shell(name, script, rest)).collect();
    let project =
        with_commands(&(commands + &shell("fine", "true", "") + &shell("fresh", "cat new", "")));
    project.branch_off();
    project.write("new", "").commit();
    let json = project.compare(&[]).exits(1).says("write it as `./new`").json();
    let row = |name: &str| {
        json["benchmarks"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()
    };
    for (name, _, _, why) in cases {
        assert!(
            row(name)["verdict"] == "failed" && row(name)["reason"].as_str().unwrap().contains(why),
            "{:#}",
            row(name)
        );
    }
    assert_eq!([&row("fine")["verdict"], &row("fresh")["verdict"]], ["unchanged", "inconclusive"]);
}

#[test]
fn a_command_that_could_not_be_compared_honestly_stops_the_gate() {
    let project = with_commands(&shell("a", "true", "build = ['false']"));
    project.branch_off();
    project.compare(&[]).exits(2).says("the command `a` does not build: `false` failed");
    let whole_path = shell("a", &format!("\"{}/tool\"", project.root.display()), "");
    project
        .write("paceline.toml", &whole_path)
        .compare(&[])
        .exits(2)
        .says("the head's on both sides");
    let mut from_inside = project.write("inner/paceline.toml", &whole_path).command(&["compare"]);
    let output = from_inside.current_dir(project.root.join("inner")).output().unwrap();
    Finished::from(output).exits(2).says("the head's on both sides");
    project.write("paceline.toml", "[[command]]\nname = 'a'\nbin = 'a'");
    project.compare(&[]).exits(2).says("there is no Cargo.toml");
}

#[test]
#[cfg(target_os = "linux")]
fn children_count_unless_they_are_not_followed_and_the_reporters_memory_never_does() {
    let script = "head -c 40000000 /dev/zero | tail -c 30000000 | wc -c; true";
    let commands = [
        ("alone", script, "follow_children = false"),
        ("followed", script, ""),
        ("tiny", "true", ""),
    ];
    let project =
        with_commands(&commands.map(|(name, script, rest)| shell(name, script, rest)).concat());
    let run = project.run(&["save", "main", "--format=json"]).exits(0).json();
    let [alone, followed, tiny] = [0, 1, 2].map(|index| &run["benchmarks"][index]);
    assert!(value(followed, "peak_memory") > 30e6 && value(tiny, "peak_memory") < 6e6, "{run:#}");
    assert!(alone["metrics"]["peak_memory"].is_null() && value(alone, "cpu_time") > 0.0);
    let names =
        |benchmark: &Value| parts(benchmark, "thread").map(|threads| threads.contains_key("tail"));
    assert!(matches!((names(alone), names(followed)), (Some(false), Some(true)) | (None, None)));
}

#[test]
fn kept_profiles_are_numbered_and_never_overwritten_and_a_baseline_forgets_only_what_is_gone() {
    let kept = shell("kept", "true", "keep_profiles = 'profiles'");
    let project = with_commands(&(kept.clone() + &shell("other", "true", "")));
    project.write("profiles/r004/mine", "").write(".gitignore", "profiles\n").branch_off();
    project.run(&["save", "main"]).exits(0);
    project.compare(&["kept"]).exits(0);
    let listing = |folder: &str| {
        let entries = project.root.join(folder).read_dir().unwrap();
        let mut names =
            Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names.retain(|name| !name.ends_with(".folded"));
        names.join(" ")
    };
    let listings = ["profiles", "profiles/r004", "profiles/r005", "profiles/r006"].map(listing);
    assert_eq!(listings, ["r004 r005 r006", "mine", "head.json", "base.json head.json"]);
    project.run(&["show", "profiles/r006/base.json"]).exits(0).says("kept");

    project.write("paceline.toml", &format!("unpaired_threshold = '100000%'\n{LAX}{kept}"));
    assert_eq!(project.compare(&["--baseline", "main"]).verdicts()[1], "other removed");
}

#[test]
fn waiting_in_a_real_mpi_barrier_is_busy_wait() {
    if !has_program("mpicc") {
        return;
    }
    let project = Project::unbuilt().with_example("mpi", LAX);
    let run = project.run(&["save", "main", "--format=json"]).exits(0).json();
    let job = &run["benchmarks"][0];
    let Some(threads) = parts(job, "thread") else { return };
    // Either rank may start first. The one that worked less is the one that waited.
    let mut ranks = ["barrier", "barrier #2"].map(|name| threads[name]);
    ranks.sort_by(|a, b| value(a, "effective_time").total_cmp(&value(b, "effective_time")));
    let [waiter, worker] = ranks.map(|rank| value(rank, "mpi_busy_wait_time"));
    assert!(waiter > worker, "{job:#}");
    assert!(value(job, "mpi_busy_wait_time") <= value(job, "spin_time"));
}

#[test]
fn a_budget_that_cuts_the_repeats_short_says_so() {
    let project = with_commands(&shell("slow", "sleep 0.7", ""));
    project.run(&["save", "main", "--budget=2s"]).says("raise --budget");
}
