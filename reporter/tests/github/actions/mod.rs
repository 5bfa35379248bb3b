//! The workflows that `init` writes, run from their YAML on a plain criterion project.
#![cfg(target_os = "linux")]

mod expression;
mod fetch_base;
mod history;
mod no_result;
mod runner;
mod steps;

use std::fs::File;

use serde_json::{Value, json};

use self::runner::{Job, Runner};
use crate::fake::{GitHub, Pull, REPOSITORY, TOKEN};
use crate::support::{
    FORK, Folder, command, finish, git, pull, repository_root, workflow_run_event,
};

const MANIFEST: &str = r#"[package]
name = "parser"
edition = "2021"

[dev-dependencies]
criterion = { version = "0.8", default-features = false }

[[bench]]
name = "suite"
harness = false
"#;

/// Its times are declared, so the verdict does not depend on this machine.
const BENCH: &str = r#"use criterion::{criterion_group, criterion_main, Criterion};
use std::time::Duration;

fn suite(c: &mut Criterion) {
    assert!(std::env::var_os("GH_TOKEN").or(std::env::var_os("GITHUB_TOKEN")).is_none());
    c.bench_function("parse", |b| b.iter_custom(|n| Duration::from_micros(n * parser::COST)));
    c.bench_function("print", |b| b.iter_custom(|n| Duration::from_micros(n * 100)));
}

criterion_group!(benches, suite);
criterion_main!(benches);
"#;

/// A repository that has adopted Paceline on `main`, with pull request 7 making `parse` slower.
fn project() -> Folder {
    project_after_init(&[])
}

fn unedited_project() -> Folder {
    let origin = project_after_init(&["--no-edit"]);
    assert_eq!(origin.read("Cargo.toml"), MANIFEST);
    origin
}

fn project_after_init(flags: &[&str]) -> Folder {
    let origin = Folder::new();
    let git = |arguments: &[&str]| git(origin.path(), arguments);
    origin.write("Cargo.toml", MANIFEST);
    origin.write("benches/suite.rs", BENCH);
    origin.write("src/lib.rs", "pub const COST: u64 = 100;");
    origin.write("paceline.toml", "[build]\nprofile = \"dev\"\n[layout]\nshuffle = false");
    // The same versions as the workspace, which are downloaded already.
    std::fs::copy(repository_root().join("Cargo.lock"), origin.path().join("Cargo.lock")).unwrap();
    git(&["init", "--initial-branch", "main"]);
    origin
        .run(&[&["init", "--path", repository_root().to_str().unwrap()], flags].concat())
        .exits(0);
    finish(command("cargo", origin.path()).args(["update", "--workspace"])).exits(0);
    git(&["add", "."]);
    git(&["commit", "--message", "Adopt Paceline"]);
    git(&["switch", "--create", "slow"]);
    origin.write("src/lib.rs", "pub const COST: u64 = 150;");
    open_pull_request(origin)
}

/// The same without Rust, where the pull request breaks one of two commands.
fn project_of_commands() -> Folder {
    let origin = Folder::new();
    let command = |name| format!("[[command]]\nname = '{name}'\nrun = ['sh', '{name}.sh']\n");
    origin.write(
        "paceline.toml",
        &format!("threshold = '100000%'\n{}{}", command("a"), command("b")),
    );
    origin.write("a.sh", "");
    origin.write("b.sh", "");
    git(origin.path(), &["init", "--initial-branch", "main"]);
    origin.run(&["init", "--git", "https://git.example/paceline"]).exits(2).says("--rev");
    origin.run(&["init", "--path", repository_root().to_str().unwrap()]).exits(0);
    git(origin.path(), &["add", "."]);
    git(origin.path(), &["commit", "--message", "Adopt Paceline"]);
    git(origin.path(), &["switch", "--create", "slow"]);
    origin.write("b.sh", "echo out of cheese >&2; false");
    open_pull_request(origin)
}

/// Commits the edits on `slow`, and merges that as GitHub does.
fn open_pull_request(origin: Folder) -> Folder {
    let git = |arguments: &[&str]| git(origin.path(), arguments);
    git(&["commit", "--all", "--message", "Validate more"]);
    git(&["switch", "--detach", "main"]);
    git(&["merge", "--no-ff", "--no-edit", "slow"]);
    git(&["update-ref", "refs/pull/7/merge", "HEAD"]);
    origin
}

#[track_caller]
fn assert_ended(jobs: &[Job], expected: &[(&str, i32)]) {
    let logs: String = jobs.iter().map(|job| format!("\n== {}\n{}", job.name, job.log)).collect();
    assert_eq!(Vec::from_iter(jobs.iter().map(|it| (&*it.name, it.code))), expected, "{logs}");
}

struct Scene {
    origin: Folder,
    disk: Folder,
    github: GitHub,
    pull: Pull,
    /// Scenes take turns, since they share a target folder with each other and the `compare` tests.
    _turn: File,
}

impl Scene {
    fn new(project: fn() -> Folder, from: (u64, &'static str)) -> Self {
        let turn = File::create(concat!(env!("CARGO_TARGET_TMPDIR"), "/projects.lock")).unwrap();
        turn.lock().unwrap();
        let origin = project();
        let pull =
            Pull { from, commits: vec![git(origin.path(), &["rev-parse", "slow"])], ..pull() };
        Self { origin, disk: Folder::new(), github: GitHub::with(pull.clone()), pull, _turn: turn }
    }

    fn commit(&self, name: &str) -> String {
        git(self.origin.path(), &["rev-parse", name])
    }

    fn run(&self, yaml: &str, id: u64, name: &str, event: Value) -> Vec<Job> {
        let reference = if ["workflow_run", "push"].contains(&name) {
            "refs/heads/main"
        } else {
            "refs/pull/7/merge"
        };
        let run = json!({
            "event_name": name, "event": event, "run_id": id, "repository": REPOSITORY,
            "ref": reference, "sha": self.commit(reference), "token": TOKEN,
            "base_ref": if name == "pull_request" { "main" } else { "" },
        });
        let (github, origin, disk) = (&self.github, self.origin.path(), &self.disk);
        Runner { github, origin, disk, run }.workflow(yaml)
    }

    fn pull_request(&self, yaml: &str, id: u64) -> Vec<Job> {
        let mut pull = self.pull.to_json();
        pull["base"]["sha"] = json!(self.commit("main"));
        self.run(yaml, id, "pull_request", json!({ "pull_request": pull }))
    }

    fn workflow(&self, name: &str) -> String {
        self.origin.read(&format!(".github/workflows/{name}.yml"))
    }

    #[track_caller]
    fn assert_slowdown_was_posted(&self) {
        let body = self.github.only_comment();
        for part in ["1 of 2", "parse", "+50.0%", "?raw=true", &self.commit("slow")] {
            assert!(body.contains(part), "`{part}` is not in: {body}");
        }
    }
}

#[test]
#[ignore = "builds a project, and needs jq; .ci/run runs it"]
fn from_init_to_the_comment_for_a_branch_and_its_queue() {
    let scene = Scene::new(project, (1, REPOSITORY));
    let yaml = scene.workflow("paceline");
    let sharded = yaml.replace("shard: [1]", "shard: [1, 2]");
    assert_ended(&scene.pull_request(&sharded, 11), &[("measure", 0), ("measure", 0), ("gate", 1)]);
    scene.assert_slowdown_was_posted();
    let report = scene.disk.read("artifacts/11/paceline.benchmarks.report/report.html");
    assert!(report.contains("parse"));
    let event = workflow_run_event(&scene.pull);
    assert_ended(&scene.run(&scene.workflow("paceline-forks"), 12, "workflow_run", event), &[]);

    let one_lost = yaml.replace("${{ strategy.job-total }}", "2");
    let jobs = scene.pull_request(&one_lost, 13);
    assert_ended(&jobs, &[("measure", 0), ("gate", 2)]);
    assert!(jobs[1].log.contains("shard 2/2 is missing"));
    assert!(scene.github.only_comment().contains("No result"));

    // The comparison of the last run is still in the target folder.
    let broken =
        yaml.replace("stage: measure", "stage: measure\n          arguments: --no-such-flag");
    assert_ended(&scene.pull_request(&broken, 14), &[("measure", 2), ("gate", 2)]);

    scene.github.world().state.pulls[0].labels.push("slowdown-accepted");
    let (base, head) = (scene.commit("main"), scene.commit("HEAD"));
    let head_ref = format!("refs/heads/gh-readonly-queue/main/pr-7-{base}");
    let group = json!({ "head_ref": head_ref, "head_sha": head, "base_sha": base, "base_ref": "refs/heads/main" });
    let jobs = scene.run(&yaml, 15, "merge_group", json!({ "merge_group": group }));
    assert_ended(&jobs, &[("measure", 0), ("gate", 0)]);
    assert!(scene.disk.read("outputs/comment").contains("verdict=pass\nslower=1\n"));
}

#[test]
#[ignore = "builds a project, and needs jq; .ci/run runs it"]
fn from_init_to_the_comment_for_a_fork() {
    let scene = Scene::new(project, FORK);
    let jobs = scene.pull_request(&scene.workflow("paceline"), 11);
    assert_ended(&jobs, &[("measure", 0), ("gate", 1)]);
    assert!(scene.github.comments().is_empty() && scene.disk.read("summary").contains("parse"));

    let event = workflow_run_event(&scene.pull);
    let jobs = scene.run(&scene.workflow("paceline-forks"), 12, "workflow_run", event);
    assert_ended(&jobs, &[("comment", 0)]);
    scene.assert_slowdown_was_posted();
    assert!(scene.disk.read("workspace/src/lib.rs").contains("100"), "the fork was checked out");
}

#[test]
#[ignore = "builds a project, and needs jq; .ci/run runs it"]
fn from_init_to_the_comment_without_an_edit() {
    let scene = Scene::new(unedited_project, (1, REPOSITORY));
    let jobs = scene.pull_request(&scene.workflow("paceline"), 11);
    assert_ended(&jobs, &[("measure", 0), ("gate", 1)]);
    scene.assert_slowdown_was_posted();
}

#[test]
#[ignore = "needs jq; .ci/run runs it"]
fn from_init_to_the_comment_without_a_cargo_project() {
    let scene = Scene::new(project_of_commands, (1, REPOSITORY));
    let (yaml, main) = (scene.workflow("paceline"), scene.commit("main"));
    let pushed = scene.run(&yaml, 10, "push", json!({ "before": main }));
    assert_ended(&pushed, &[("measure", 0), ("record", 0)]);
    let jobs = scene.pull_request(&yaml, 11);
    assert_ended(&jobs, &[("measure", 0), ("gate", 1)]);
    // The pull request asks for just what the push saved, and saves nothing.
    let saved = pushed[0].caches[1].strip_prefix("actions/cache/save ").unwrap();
    assert!(saved.ends_with(&main), "{saved}");
    assert_eq!(jobs[0].caches, [format!("actions/cache/restore {saved}")]);
    assert_eq!(jobs[1].caches, [""; 0]);
    let body = scene.github.only_comment();
    assert!(body.contains("1 failed") && body.contains("out of cheese"), "{body}");
}

#[test]
#[ignore = "needs jq; .ci/run runs it"]
fn the_reporter_is_installed_from_the_source_of_the_harness() {
    let script = repository_root().join(".github/actions/paceline/steps.sh");
    for (source, expected) in [
        (None, "--path /r/my paceline/reporter"),
        (Some("git+https://h/p?tag=v1#ab12"), "cargo-paceline --git https://h/p --rev ab12"),
        (
            Some("registry+https://github.com/rust-lang/crates.io-index"),
            "cargo-paceline --version =0.1.3",
        ),
        (Some("sparse+https://h/"), "cargo-paceline --version =0.1.3 --index sparse+https://h/"),
    ] {
        let temp = Folder::new();
        let harness = json!({
            "name": "paceline", "version": "0.1.3", "source": source,
            "manifest_path": "/r/my paceline/harness/Cargo.toml",
        });
        let metadata = json!({ "packages": [{ "name": "other" }, harness] });
        temp.write("paceline/metadata.json", &metadata.to_string());
        let mut bash = command("bash", temp.path());
        bash.args(["-c", r#"cargo() { echo "$*"; }; source "$0" install_reporter"#]).arg(&script);
        assert_eq!(
            finish(bash.env("RUNNER_TEMP", ".")).exits(0).stdout,
            format!("install --locked --root ./paceline/reporter {expected}\n")
        );
    }
}

#[test]
fn a_forks_oversized_shards_are_never_merged() {
    let temp = Folder::new();
    for name in ["1", "2"] {
        let shard = temp.write(&format!("paceline/results/shards/{name}.json"), "");
        File::options().write(true).open(shard).unwrap().set_len(33 << 20).unwrap();
    }
    let mut bash = command("bash", temp.path());
    bash.arg(repository_root().join(".github/actions/paceline/steps.sh")).arg("join_shards");
    bash.env("RUNNER_TEMP", ".").env("GITHUB_EVENT_NAME", "workflow_run");
    assert!(finish(&mut bash).exits(2).stdout.contains("64 MiB"));
}

#[test]
fn a_label_does_not_cancel_the_run_that_is_measuring() {
    let yaml = include_str!("../../../templates/workflows/paceline.yml");
    let workflow: Value = serde_norway::from_str(yaml).unwrap();
    for (action, cancels) in [("labeled", "false"), ("unlabeled", "false"), ("synchronize", "true")]
    {
        let context = json!({ "github": { "event": { "action": action } } });
        let setting = &workflow["concurrency"]["cancel-in-progress"];
        assert_eq!(expression::expand(setting, &context), cancels);
    }
}

#[test]
fn this_repositorys_own_checks_do_not_take_the_pull_request_for_theirs() {
    let yaml = std::fs::read_to_string(repository_root().join(".github/workflows/platforms.yml"));
    let workflow: Value = serde_norway::from_str(&yaml.unwrap()).unwrap();
    let steps = workflow["jobs"]["test"]["steps"].as_array().unwrap();
    let compare =
        steps.iter().filter_map(|it| it["run"].as_str()).find(|it| it.contains("compare"));
    for script in [compare.unwrap(), r#"source "$0""#] {
        let cargo = r#"cargo() { echo "${GITHUB_EVENT_NAME:-no event}"; exit; }"#;
        let mut bash = command("bash", repository_root());
        bash.args(["-c", &format!("{cargo}\n{script}"), ".ci/steps/80-install.sh"]);
        let run = finish(bash.env("GITHUB_EVENT_NAME", "pull_request"));
        assert_eq!(run.exits(0).stdout, "no event\n");
    }
}
