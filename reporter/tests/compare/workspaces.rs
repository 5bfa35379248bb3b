//! Building both sides of the repositories that people really have.

use std::fs;

use crate::project::{Finished, Project, SETTINGS, bench_source, git_in, harness, manifest};

#[test]
fn one_verdict_drives_every_format_and_the_checkout_is_left_alone() {
    let project = Project::with_benches(
        r#"cost!("same", 100); cost!("doubled", 100); cost!("halved", 100); cost!("old", 100);"#,
    );
    project.benches(r#"print!("noise"); cost!("new", 100); cost!("halved", 50); cost!("doubled", 200); cost!("same", 100);"#);
    let state = || {
        [
            ["status", "--porcelain", "--ignored"],
            ["worktree", "list", "--porcelain"],
            ["diff", "--no-color", "HEAD"],
        ]
        .map(|it| project.git(&it))
    };
    let before = state();

    let first = project.compare(&[]).exits(1);
    assert_eq!(
        first.verdicts(),
        ["doubled slower", "halved faster", "new unchanged", "old removed", "same unchanged"]
    );
    let json = first.json();
    assert_eq!(
        (&json["schema"], &json["verdict"], &json["head"]["revision"]["dirty"]),
        (&1.into(), &"fail".into(), &true.into())
    );
    assert!((json["benchmarks"][0]["change"]["estimate"].as_f64().unwrap() - 1.0).abs() < 1e-6);
    assert!(json["measuring_seconds"].as_f64().unwrap() > 0.0);
    assert_eq!(state(), before);

    let base = project.git(&["rev-parse", "--short=7", "main"]);
    for format in ["--format=human", "--format=markdown"] {
        project.run(&["compare", "doubled", format]).exits(1).says("slower").says(&base);
    }
    project.compare(&["doubled", "--threshold", "150%"]).exits(0);
    project.compare(&["no such benchmark"]).exits(2).says("nothing was measured");
    project.compare(&["--threshold", "2,5"]).exits(2).says("ambiguous");
}

#[test]
fn a_workspace_with_a_base_on_plain_criterion_builds_once_from_anywhere() {
    let project = Project::empty();
    let root = |criterion: &str| {
        format!(
            "[workspace]\nmembers = ['a', 'b']\nresolver = '2'\n[workspace.dependencies]\ncriterion = {criterion}"
        )
    };
    let others = "[[bench]]\nname = 'foreign'\nharness = false\n[[bench]]\nname = 'gated'\nharness = false\nrequired-features = ['extra']\n[features]\nextra = []";
    let optional = "[package]\nname = 'b'\nedition = '2021'\n[dependencies]\ncriterion = { workspace = true, optional = true }\n[features]\ndefault = ['criterion']\n[[bench]]\nname = 'the-bench'\nharness = false";
    // Each side must read its own package's file.
    let from_file = bench_source(
        r#"let each: u64 = std::fs::read_to_string("cost").unwrap().parse().unwrap(); cost!("read", each);"#,
    );
    project
        .write("Cargo.toml", &root("{ version = '0.8', default-features = false }"))
        .write("paceline.toml", SETTINGS)
        .write("a/Cargo.toml", &manifest("a", "{ workspace = true }", others))
        .write("a/src/lib.rs", "")
        .write("a/src/main.rs", "fn main() {}")
        .write("a/benches/helpers.rs", "")
        .write("a/benches/foreign.rs", "fn main() { loop {} }")
        .write("a/benches/gated.rs", &bench_source(r#"cost!("gated", 1);"#))
        .write("a/benches/the-bench.rs", &from_file)
        .write("a/cost", "100")
        .write("b/Cargo.toml", optional)
        .write("b/benches/the-bench.rs", &from_file)
        .write("b/cost", "100")
        .branch_off();
    project
        .write("Cargo.toml", &root(&harness()))
        .write("b/cost", "300")
        .write("paceline.toml", &format!("threshold = '9%'\n{SETTINGS}"))
        .commit();

    let shared = crate::project::target_folder();
    let run_in = |folder: &str, target: &std::path::Path| {
        let mut command = project.command(&["compare", "--format=json"]);
        Finished::from(
            command
                .current_dir(project.root.join(folder))
                .env("CARGO_TARGET_DIR", target)
                .output()
                .unwrap(),
        )
    };
    let whole = run_in(".", &shared).exits(1).says("the threshold went from 2% to 9%");
    assert_eq!(whole.verdicts(), ["read unchanged", "read slower"]);
    let skipped: Vec<_> = whole.json()["skipped"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["target"].as_str().unwrap().to_owned())
        .collect();
    assert_eq!(skipped, ["foreign", "gated", "helpers"]);
    let (_, base_build) = whole.stderr.split_once("Building the base").unwrap();
    assert!(!base_build.contains("Compiling paceline-worker"), "{base_build}");

    let again = run_in(".", &shared).exits(1);
    assert!(!again.stderr.contains("Compiling"), "{}", again.stderr);
    let up: std::path::PathBuf = project.root.join("a").iter().skip(1).map(|_| "..").collect();
    let member = run_in("a", &up.join(shared.strip_prefix("/").unwrap())).exits(0);
    assert_eq!(member.verdicts(), ["read unchanged"]);
    assert!(!member.stderr.contains("Compiling paceline-worker"), "{}", member.stderr);
}

#[test]
fn submodules_outside_paths_shared_data_and_set_up_reach_the_base() {
    let (project, library) = (Project::empty(), Project::unbuilt());
    let package = |name: &str| format!("[package]\nname = '{name}'\nedition = '2021'");
    library
        .write("Cargo.toml", &package("inner"))
        .write("src/lib.rs", "pub const COST: u64 = 100;")
        .commit();
    project.git(&["submodule", "add", library.root.to_str().unwrap(), "inner"]);
    let body = r#"
        let read = |path| std::fs::read_to_string(path).unwrap().trim().parse::<u64>().unwrap();
        let (data, made) = (read("data/cost"), read("made"));
        cost!("inner", inner::COST); cost!("outer", outer::COST); cost!("data", data); cost!("made", made);
        cost!("flags", if option_env!("SLOW").is_some() { 200 } else { 100 });
        cost!("above", env!("FROM_ABOVE").len() as u64);"#;
    project
        .write("../outer/Cargo.toml", &package("outer"))
        .write("../outer/src/lib.rs", "pub const COST: u64 = 100;")
        .write("../.cargo/config.toml", "env.FROM_ABOVE = 'yes'")
        .write(
            "Cargo.toml",
            &manifest(
                "demo",
                &harness(),
                "[dependencies]\ninner.path = 'inner'\nouter.path = '../outer'\n[workspace]",
            ),
        )
        .write(
            "paceline.toml",
            &SETTINGS.replace("[build]", "[build]\nshared = ['data']\nsetup = ['sh', 'make.sh']"),
        )
        .write(".gitignore", "/data\n/made\nCargo.lock")
        .write("data/cost", "100")
        // The base has no lock file of its own, and must have the head's by now.
        .write("make.sh", "grep -q outer Cargo.lock && echo 100 > made")
        .benches(body)
        .branch_off();
    project
        .write("inner/src/lib.rs", "pub const COST: u64 = 200;")
        .write("make.sh", "echo 50 > made")
        .write(".cargo/config.toml", "env.SLOW = '1'");
    git_in(&project.root.join("inner"), &["commit", "-am", "slower"]);
    project.commit();

    let mut command = project.command(&["compare", "--format=json"]);
    let cache = tempfile::tempdir().unwrap();
    let finished =
        Finished::from(command.env("PACELINE_CACHE_DIR", cache.path()).output().unwrap())
            .exits(1)
            .says("cargo's configuration changed");
    assert_eq!(
        finished.verdicts(),
        [
            "above unchanged",
            "data unchanged",
            "flags slower",
            "inner slower",
            "made faster",
            "outer unchanged"
        ]
    );
}

#[test]
fn a_stale_lock_file_and_a_base_that_does_not_build_are_survived() {
    let project = Project::with_benches(r#"cost!("a", 100);"#);
    project.git(&["checkout", "main"]);
    let second = "[[bench]]\nname = 'second'\nharness = false\n[workspace]";
    project
        .write("Cargo.toml", &manifest("demo", &harness(), second))
        .write("benches/second.rs", "fn main() { broken }");
    project.write("Cargo.lock", "version = 4\n").commit();

    project.compare(&[]).exits(2).says("demo/second does not build");
    project.write("benches/second.rs", &bench_source(r#"cost!("b", 100);"#));
    assert_eq!(project.compare(&[]).exits(0).verdicts(), ["b unchanged", "a unchanged"]);
    assert_eq!(fs::read_to_string(project.root.join("Cargo.lock")).unwrap(), "version = 4\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_small_change_is_confirmed_only_over_relinks() {
    let project = Project::with_benches(r#"cost!("a", 100);"#);
    let unshuffled = project.benches(r#"cost!("a", 104);"#).compare(&[]).says("not relinked");
    assert_eq!(unshuffled.verdicts(), ["a inconclusive"]);
    project.write("paceline.toml", &SETTINGS.replace("shuffle = false", ""));
    assert_eq!(project.compare(&[]).exits(1).verdicts(), ["a slower"]);
}

#[test]
fn a_clean_default_branch_is_measured_against_itself() {
    let project = Project::with_benches(r#"cost!("a", 100);"#);
    project.git(&["checkout", "main"]);
    assert_eq!(project.compare(&[]).exits(0).verdicts(), ["a unchanged"]);
    project.run(&["compare"]).exits(0).says("compared with itself");
    let checked = project.run(&["self-check", "--format=json"]).exits(0).json();
    assert_eq!(
        (&checked["method"], checked["benchmarks"][0]["resolution"].is_f64()),
        (&"self_check".into(), true)
    );
}

#[test]
fn what_a_pull_request_takes_out_of_the_gate_is_shown() {
    let project = Project::empty();
    let with_second = |rest| {
        let second = "[[bench]]\nname = 'second'\nharness = false";
        manifest("demo", &harness(), &format!("{second}\n{rest}\n[features]\nx = []\n[workspace]"))
    };
    let settings = format!("fail_on = ['removed']\n{SETTINGS}[[benchmark]]\nname = 'prase/*'");
    project.write("Cargo.toml", &with_second("")).write("paceline.toml", &settings);
    project.write("benches/second.rs", &bench_source(r#"cost!("b", 100);"#));
    project.benches(r#"cost!("a", 100);"#).branch_off();
    project.write("Cargo.toml", &with_second("required-features = ['x']"));
    // The action always names a shard.
    let finished = project.compare(&["--shard=1/1"]).exits(1).says("matches no benchmark");
    assert_eq!(finished.verdicts(), ["b removed", "a unchanged"]);
    let narrowed = project.compare(&["^a$", "-p", "demo"]).exits(0);
    assert_eq!(narrowed.json()["selection"], serde_json::json!(["^a$", "--package=demo"]));
    assert!(!narrowed.stdout.contains("loosens"), "{}", narrowed.stdout);
}

#[test]
fn checkouts_that_share_a_target_folder_never_run_each_others_builds() {
    let shared = tempfile::tempdir().unwrap();
    // Both are written before either is built, so neither's files look newer than the build.
    let [first, second] = ["first", "second"].map(|name| {
        let project = Project::unbuilt();
        // With no `[workspace]`, a path dependency is not a member.
        let manifest =
            "[package]\nname = 'demo'\nedition = '2021'\n[dependencies]\ninner.path = 'inner'";
        let main =
            format!("fn main() {{ panic!(\"built from the {name} and {{}}\", inner::NAME) }}");
        project
            .write("Cargo.toml", manifest)
            .write("paceline.toml", "[[command]]\nname = 'demo'\nbin = 'demo'")
            .write("src/main.rs", &main)
            .write("inner/Cargo.toml", "[package]\nname = 'inner'\nedition = '2021'")
            .write("inner/src/lib.rs", &format!("pub const NAME: &str = \"{name}\";"))
            .commit();
        project
    });
    for (project, profile, name) in
        [(&first, "dev", "first"), (&second, "release", "second"), (&second, "dev", "second")]
    {
        let mut save = project.command(&["save", "main", "--profile", profile]);
        let output = save.env("CARGO_TARGET_DIR", shared.path()).output().unwrap();
        Finished::from(output).exits(2).says(&format!("built from the {name} and {name}"));
    }
}

#[cfg(unix)]
#[test]
fn loops_are_aligned_unless_the_compiler_has_no_such_flag() {
    use std::os::unix::fs::PermissionsExt;

    let project = Project::unbuilt();
    let refuses = "#!/bin/sh\ncase \"$*\" in *align-loops*) exit 1 ;; esac\nexec rustc \"$@\"";
    project
        .write("Cargo.toml", "[package]\nname = 'demo'\nedition = '2021'\n[workspace]")
        .write("paceline.toml", &format!("{SETTINGS}[[command]]\nname = 'demo'\nbin = 'demo'"))
        .write("src/main.rs", "fn main() {}")
        .write("later-rustc", refuses)
        .commit();
    let later = project.root.join("later-rustc");
    fs::set_permissions(&later, fs::Permissions::from_mode(0o755)).unwrap();
    let flags_with = |compiler: &std::path::Path| {
        let mut save = project.command(&["save", "main", "--format=json"]);
        save.env("CARGO_TARGET_DIR", "target").env("RUSTC", compiler);
        Finished::from(save.output().unwrap()).exits(0).json()["testbed"]["flags"].to_string()
    };
    let without = flags_with(&later);
    assert!(without.contains("align-all-functions") && !without.contains("align-loops"));

    let asked = std::process::Command::new("rustc").arg("-Cllvm-args=--help-list-hidden").output();
    let is_offered = String::from_utf8(asked.unwrap().stdout).unwrap().contains("--align-loops=");
    assert_eq!(flags_with("rustc".as_ref()).contains("align-loops=64"), is_offered);
}
