//! Benchmarks that go wrong.

use std::fs;

use crate::project::{Finished, Project, SETTINGS};

#[test]
fn each_way_of_dying_fails_its_own_row() {
    let names = ["aborts", "exits", "floods", "forks", "hangs", "idle", "panics", "token"];
    let project =
        Project::with_benches(&names.map(|name| format!("cost!({name:?}, 100);")).concat());
    project.write("paceline.toml", &format!("{SETTINGS}[[benchmark]]\nname = 'hangs'\ntimeout = '1s'")).benches(
        r#"
        c.bench_function("aborts", |_| std::process::abort());
        c.bench_function("exits", |_| std::process::exit(0));
        let flood = "x".repeat(1 << 20); println!("{flood}"); eprintln!("{flood}");
        cost!("floods", 100);
        extern "C" { fn fork() -> i32; }
        // The copy holds the socket open, so only the exit status shows the death.
        c.bench_function("forks", |_| match unsafe { fork() } {
            0 => loop { std::thread::park() },
            child => { std::fs::write(std::env::var("FORK").unwrap(), child.to_string()).unwrap(); std::process::exit(7) }
        });
        c.bench_function("hangs", |b| b.iter(|| loop { eprintln!("{flood}") }));
        c.bench_function("idle", |_| {});
        c.bench_function("panics", |b| b.iter(|| panic!("out of cheese")));
        cost!("token", if std::env::var_os("GH_TOKEN").is_some() || option_env!("GH_TOKEN").is_some() { 900 } else { 100 });"#,
    );
    let fork = project.outside.path().join("fork");
    let mut command = project.command(&["compare", "--format=json"]);
    command.env("GH_TOKEN", "made-up").env("FORK", &fork);
    let finished = Finished::from(command.output().unwrap()).exits(1);
    let state = fs::read_to_string(format!("/proc/{}/stat", fs::read_to_string(fork).unwrap()));
    assert!(state.as_ref().map_or(true, |state| state.contains(") Z ")), "{state:?}");
    assert_eq!(
        finished.verdicts(),
        [
            "aborts failed",
            "exits failed",
            "floods unchanged",
            "forks failed",
            "hangs failed",
            "idle failed",
            "panics failed",
            "token unchanged"
        ]
    );
    finished
        .says("SIGABRT")
        .says("exited before reporting")
        .says("exit status: 7")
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
/// One that is traced, to find the code that it reaches, runs alone before them.
#[test]
fn both_sides_set_up_at_once() {
    let project = Project::with_benches(
        r#"let folder = std::env::var("ARRIVALS").unwrap();
        let arrived = || std::fs::read_dir(&folder).unwrap().count();
        let is_traced = std::env::var("GLIBC_TUNABLES").is_ok_and(|it| it.contains("tcache_count=0"));
        let is_paired = !is_traced && arrived() >= 2;
        if !is_traced { std::fs::write(format!("{folder}/{}", std::process::id()), "").unwrap() }
        while is_paired && arrived() % 2 == 1 { std::thread::yield_now() }
        cost!("a", 100);"#,
    );
    let arrivals = tempfile::tempdir().unwrap();
    let output =
        project.command(&["compare", "--format=json"]).env("ARRIVALS", arrivals.path()).output();
    let finished = Finished::from(output.unwrap()).exits(0);
    assert!(!finished.stdout.contains("whole processes"), "{}", finished.stdout);
}

#[test]
fn a_worker_that_cannot_be_understood_is_never_a_pass() {
    let project = Project::with_benches(r#"cost!("a", 100);"#);
    project.write(
        "benches/the-bench.rs",
        r#"use std::io::{Read, Write};
        fn main() {
            let address = std::env::var("PACELINE_COORDINATOR").unwrap();
            let mut socket = std::os::unix::net::UnixStream::connect(address).unwrap();
            socket.write_all(b"garbage\n").unwrap();
            socket.read_to_end(&mut Vec::new()).unwrap();
        }"#,
    );
    project.commit();
    project.run(&["compare", "--base=HEAD"]).exits(2).says("its messages cannot be read");
}
