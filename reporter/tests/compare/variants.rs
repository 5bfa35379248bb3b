//! Comparing two commits, or one source that is built in two ways.

use crate::project::{Finished, Project, SETTINGS, harness, manifest};

#[test]
fn two_commits_from_before_adoption_are_compared_while_the_working_tree_is_broken() {
    let project = Project::empty();
    let plain = "{ version = '0.8', default-features = false }";
    project.write("Cargo.toml", &manifest("demo", plain, "[workspace]"));
    for (tag, cost) in [("v1", 100), ("v2", 200)] {
        project.benches(&format!(r#"cost!("a", {cost});"#)).commit();
        project.git(&["tag", tag]);
    }
    project.write("Cargo.toml", &manifest("demo", &harness(), "[workspace]"));
    project.write("paceline.toml", SETTINGS).benches("unfinished");
    let before = project.git(&["status", "--porcelain", "--ignored"]);

    let forward = project.compare(&["--base=v1", "--head=v2"]).exits(1);
    assert_eq!(forward.verdicts(), ["a slower"]);
    let head = &forward.json()["head"];
    assert_eq!(head["label"], "v2");
    assert_eq!(head["revision"]["commit"], project.git(&["rev-parse", "v2"]));
    assert_eq!(project.compare(&["--base=v2", "--head=v1"]).exits(0).verdicts(), ["a faster"]);
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), before);

    project.compare(&["--head=v3"]).exits(2).says("check its spelling");
    project.compare(&["--head=v1"]).exits(2).says("name the base with --base");
    project.compare(&["--head=v1", "--baseline=main"]).exits(2).says("cannot be used with");
    // The commits' builds must not pass for the working tree's.
    project.benches(r#"cost!("a", 100);"#);
    project.compare(&["--base=v1", "--head=v2"]).exits(1);
    assert_eq!(project.compare(&["--base=v1"]).exits(0).verdicts(), ["a unchanged"]);
}

#[test]
fn a_feature_is_compared_with_its_absence_on_the_heads_source() {
    let project = Project::empty();
    let features = "[features]\nchecked = []\n[workspace]";
    project.write("Cargo.toml", &manifest("demo", &harness(), features));
    project.write("paceline.toml", SETTINGS).benches(r#"cost!("a", demo::COST);"#);
    project.write("src/lib.rs", "pub const COST: u64 = 1000;").branch_off();
    let library = r#"pub const COST: u64 = if cfg!(feature = "checked") { 200 } else { 100 };"#;
    project.write("src/lib.rs", library);

    let with = project.compare(&["--head-features=checked"]).exits(1);
    assert_eq!(with.verdicts(), ["a slower"]);
    let json = with.json();
    assert_eq!(json["warnings"][0], "only the head was given the feature `checked`");
    assert_eq!(json["head"]["testbed"]["features"][0], "--features=checked");
    assert!(json["base"]["testbed"]["features"].is_null());
    assert_eq!(json["selection"][0], "--head-features=checked");

    project.commit();
    let without = project.run(&["compare", "--base-features=checked"]).exits(0).says("is faster");
    assert!(!without.stdout.contains("with itself"), "{}", without.stdout);
    let against_main = project.compare(&["--base=main", "--head-features=checked"]).exits(0);
    assert_eq!(against_main.verdicts(), ["a faster"]);
    project.compare(&["--base-features=chekced"]).exits(2).says("chekced");
}

/// A command that fails with what it saw, so that each side's row tells of its variables.
fn telling_project(settings: &str) -> Project {
    let project = Project::unbuilt();
    // The script does not tell cargo that it reads the variable.
    let script = r#"fn main() {
        println!("cargo::rerun-if-changed=build.rs");
        println!("cargo::rustc-env=BUILT={}", std::env::var("MODE").unwrap_or("none".into()));
    }"#;
    let main = r#"fn main() {
        let (run, made) = (std::env::var("MODE"), std::fs::read_to_string("made"));
        let (run, made) = (run.unwrap_or("none".into()), made.unwrap_or("nothing".into()));
        panic!("built {}, run {run}, flag {}, made {}", env!("BUILT"), cfg!(flag), made.trim())
    }"#;
    project
        .write("Cargo.toml", "[package]\nname = 'demo'\nedition = '2021'\n[workspace]")
        .write(".gitignore", "/target\n/made\nCargo.lock")
        .write("paceline.toml", &format!("{settings}[[command]]\nname = 'demo'\nbin = 'demo'"))
        .write("build.rs", script)
        .write("src/main.rs", main)
        .commit();
    project
}

fn compare_apart(project: &Project, arguments: &[&str]) -> Finished {
    let mut command = project.command(&[&["compare", "--format=json"], arguments].concat());
    Finished::from(command.env("CARGO_TARGET_DIR", "target").output().unwrap())
}

#[track_caller]
fn assert_saw(finished: Finished, base: &str, head: &str) -> Finished {
    let json = finished.json();
    for (side, expected) in [("base", base), ("head", head)] {
        let saw = json["benchmarks"][0][side]["failure"].to_string();
        assert!(saw.contains(expected), "the {side}: {saw}");
    }
    finished
}

#[test]
fn a_variable_reaches_one_sides_build_and_run_and_no_later_build() {
    let project = telling_project(SETTINGS);
    let compare = |arguments: &[&str]| compare_apart(&project, arguments);
    assert_saw(compare(&["--head-env=MODE=a"]), "built none, run none", "built a, run a")
        .says("only the head was given `MODE=a`");
    let both = ["--base-env=MODE=a", "--head-env=MODE=b=c"];
    assert_saw(compare(&both), "built a, run a", "built b=c, run b=c");
    let again = compare(&both);
    assert!(!again.stderr.contains("Compiling"), "{}", again.stderr);
    assert_saw(
        compare(&["--base-env=RUSTFLAGS=--cfg flag"]),
        "built none, run none, flag true",
        "built none, run none, flag false",
    );
    compare(&["--head-env=MODE"]).exits(2).says("write it as NAME=VALUE");
}

#[test]
fn each_side_keeps_what_its_own_set_up_made() {
    let setup = "[build]\nsetup = ['sh', '-c', 'echo $MODE > made']";
    let project = telling_project(&SETTINGS.replace("[build]", setup));
    for base in ["a", "c"] {
        let flags = [&*format!("--base-env=MODE={base}"), "--head-env=MODE=b"];
        assert_saw(compare_apart(&project, &flags), &format!("made {base}"), "made b");
    }
    project.write("src/extra.rs", "");
    compare_apart(&project, &["--head-env=MODE=b"]).exits(2).says("commit your edits");
}
