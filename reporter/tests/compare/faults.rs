//! Benchmarks that go wrong, and a reporter that is stopped.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::project::{Finished, Project, SETTINGS};

#[test]
fn each_way_of_dying_fails_its_own_row() {
    let names = ["aborts", "exits", "floods", "hangs", "idle", "panics", "token"];
    let project =
        Project::with_benches(&names.map(|name| format!("cost!({name:?}, 100);")).concat());
    project.write("paceline.toml", &format!("{SETTINGS}[[benchmark]]\nname = 'hangs'\ntimeout = '1s'")).benches(
        r#"
        c.bench_function("aborts", |_| std::process::abort());
        c.bench_function("exits", |_| std::process::exit(0));
        let flood = "x".repeat(1 << 20); println!("{flood}"); eprintln!("{flood}");
        cost!("floods", 100);
        c.bench_function("hangs", |b| b.iter(|| loop { std::thread::park() }));
        c.bench_function("idle", |_| {});
        c.bench_function("panics", |b| b.iter(|| panic!("out of cheese")));
        cost!("token", if std::env::var_os("GH_TOKEN").is_some() || option_env!("GH_TOKEN").is_some() { 900 } else { 100 });"#,
    );
    let finished = Finished::from(
        project.command(&["compare", "--format=json"]).env("GH_TOKEN", "made-up").output().unwrap(),
    )
    .exits(1);
    assert_eq!(
        finished.verdicts(),
        [
            "aborts failed",
            "exits failed",
            "floods unchanged",
            "hangs failed",
            "idle failed",
            "panics failed",
            "token unchanged"
        ]
    );
    finished
        .says("SIGABRT")
        .says("exited before reporting")
        .says("timed out after 1s")
        .says("never used its bencher")
        .says("out of cheese");
}

#[test]
fn a_lock_held_from_set_up_makes_whole_processes_take_turns() {
    let body = |each| {
        format!(
            r#"let file = std::fs::File::create(std::env::var("THE_LOCK").unwrap()).unwrap(); file.try_lock().unwrap(); cost!("locked", {each});"#
        )
    };
    let project = Project::with_benches(&body(100));
    project.benches(&body(200));
    let output = project
        .command(&["compare", "--format=json"])
        .env("THE_LOCK", project.outside.path().join("lock"))
        .output()
        .unwrap();
    assert_eq!(
        Finished::from(output).exits(1).says("whole processes took turns").verdicts(),
        ["locked slower"]
    );
}

/// Each process after the two surveys waits in its set-up until its counterpart is there too.
#[test]
fn both_sides_set_up_at_once() {
    let project = Project::with_benches(
        r#"let folder = std::env::var("ARRIVALS").unwrap();
        let arrived = || std::fs::read_dir(&folder).unwrap().count();
        let is_paired = arrived() >= 2;
        std::fs::write(format!("{folder}/{}", std::process::id()), "").unwrap();
        while is_paired && arrived() % 2 == 1 { std::thread::yield_now() }
        cost!("a", 100);"#,
    );
    let arrivals = tempfile::tempdir().unwrap();
    let output =
        project.command(&["compare", "--format=json"]).env("ARRIVALS", arrivals.path()).output();
    let finished = Finished::from(output.unwrap()).exits(0);
    assert!(!finished.stdout.contains("whole processes"), "{}", finished.stdout);
}

/// The benchmark starts a child, says who they both are, and waits for ever.
#[cfg(target_os = "linux")]
#[test]
fn stopping_the_reporter_leaves_no_process_and_no_file() {
    let project = Project::with_benches(
        r#"c.bench_function("waits", |b| b.iter(|| {
            let child = std::process::Command::new("sleep").arg("100").spawn().unwrap();
            std::fs::write(std::env::var("PIDS").unwrap(), format!("{} {}\n", std::process::id(), child.id())).unwrap();
            loop { std::thread::park() }
        }));"#,
    );
    let eventually = |condition: &dyn Fn() -> bool| {
        assert!(
            (0..6000).map(|_| std::thread::sleep(Duration::from_millis(100))).any(|()| condition())
        );
    };
    let is_gone = |pid: &str| {
        fs::read_to_string(format!("/proc/{pid}/stat"))
            .map_or(true, |status| status.contains(") Z "))
    };
    for signal in ["INT", "TERM", "KILL"] {
        let (list, temporary) = (project.outside.path().join(signal), tempfile::tempdir().unwrap());
        let mut command = project.command(&["save", "main"]);
        let mut reporter = command
            .env("PIDS", &list)
            .env("TMPDIR", temporary.path())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        eventually(&|| fs::read_to_string(&list).is_ok_and(|pids| pids.ends_with('\n')));
        let send = |signal: &str, pid: &str| {
            Command::new("sh").args(["-c", &format!("kill -{signal} {pid}")]).status().unwrap()
        };
        send(signal, &reporter.id().to_string());
        let status = reporter.wait().unwrap();

        let pids = fs::read_to_string(&list).unwrap();
        let (worker, child) = pids.trim().split_once(' ').unwrap();
        eventually(&|| is_gone(worker));
        if signal == "KILL" {
            // A killed reporter can do nothing, and the kernel ends only the worker itself.
            send("KILL", child);
        } else {
            assert_eq!(
                (status.code(), fs::read_dir(temporary.path()).unwrap().count()),
                (Some(2), 0)
            );
            eventually(&|| is_gone(child));
        }
        assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), "");
    }
}
