//! The history's branch, with real git and local remotes.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use cargo_paceline::history::BRANCH;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{measured, record};

const COMMITS: usize = 6;

/// Without the user's configuration, so git has no identity, as in a CI job.
fn command(program: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.env("GIT_CONFIG_GLOBAL", folder.join("none")).env("GIT_CONFIG_NOSYSTEM", "1");
    command.current_dir(folder).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[track_caller]
fn git(folder: &Path, arguments: &[&str]) -> String {
    let identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
    let output = command("git", folder).args(identity).args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

fn start(folder: &Path, arguments: &[&str]) -> Child {
    command(env!("CARGO_BIN_EXE_cargo-paceline"), folder)
        .arg("history")
        .args(arguments)
        .spawn()
        .unwrap()
}

#[track_caller]
fn ended(child: Child, code: i32) -> Output {
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(code), "{output:?}");
    output
}

#[track_caller]
fn show(folder: &Path, flags: &[&str], code: i32) -> Value {
    let output = ended(start(folder, &[&["show", "--format=json"], flags].concat()), code);
    serde_json::from_slice(&output.stdout).unwrap()
}

fn points(history: &Value) -> usize {
    history["benchmarks"][0]["points"].as_array().unwrap().len()
}

/// A remote with the release `v1.0.0` and the commits after it.
struct Scene {
    folder: TempDir,
    origin: PathBuf,
    commits: Vec<String>,
}

impl Scene {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let origin = folder.path().join("origin");
        git(folder.path(), &["init", "-b", "main", "origin"]);
        let commit = |place: usize| {
            git(&origin, &["commit", "--allow-empty", "-m", &format!("Change {place}")]);
            git(&origin, &["rev-parse", "HEAD"])
        };
        let commits = Vec::from_iter((0..=COMMITS).map(commit));
        git(&origin, &["tag", "-a", "-m", "Release", "v1.0.0", &commits[0]]);
        git(&origin, &["tag", "nightly", &commits[2]]);
        Self { folder, origin, commits }
    }

    fn clone(&self, name: &str, flags: &[&str]) -> PathBuf {
        let url = format!("file://{}", self.origin.display());
        git(self.folder.path(), &[&["clone", &url, name], flags].concat());
        self.folder.path().join(name)
    }

    /// Starts to push a record of +1.5% for each of these places.
    fn push(&self, clone: &Path, places: impl IntoIterator<Item = usize>) -> Child {
        let step = |place: usize| {
            record(&self.commits[place - 1], &self.commits[place], &[("w", measured(1.5, 0.01))])
                .to_json()
        };
        let file = clone.with_extension("json");
        fs::write(&file, places.into_iter().map(step).collect::<String>()).unwrap();
        start(clone, &["push", file.to_str().unwrap()])
    }
}

#[test]
fn pushes_that_race_all_land_and_touch_no_checkout() {
    let scene = Scene::new();
    let clones = Vec::from_iter((1..=COMMITS).map(|place| scene.clone(&place.to_string(), &[])));
    fs::write(clones[0].join("staged"), "").unwrap();
    git(&clones[0], &["add", "staged"]);
    let checkout = || {
        (
            fs::read(clones[0].join(".git/index")).unwrap(),
            git(&clones[0], &["symbolic-ref", "HEAD"]),
        )
    };
    let before = checkout();
    let pushes =
        Vec::from_iter(clones.iter().zip(1..).map(|(clone, place)| scene.push(clone, [place])));
    pushes.into_iter().for_each(|push| _ = ended(push, 0));
    assert_eq!(points(&show(&clones[0], &[], 1)), COMMITS);
    assert!(checkout() == before);
    let ancestors = git(&scene.origin, &["rev-list", BRANCH]);
    assert!(!ancestors.contains(&scene.commits[0]), "the branch is no orphan");

    ended(scene.push(&clones[1], 1..=COMMITS), 0);
    assert_eq!(
        git(&scene.origin, &["rev-list", BRANCH]),
        ancestors,
        "the second push changed something"
    );
}

#[test]
fn a_shallow_clone_fetches_what_it_lacks_and_any_span_can_be_shown() {
    let scene = Scene::new();
    ended(scene.push(&scene.clone("writer", &["--depth=1"]), 1..=COMMITS), 0);
    let clone = scene.clone("shallow", &["--depth=1", "--no-tags"]);
    let history = show(&clone, &[], 1);
    assert_eq!((&history["since"], points(&history)), (&"v1.0.0".into(), COMMITS));
    assert_eq!(points(&show(&clone, &["--since=HEAD~2"], 0)), 2);
    assert!(show(&clone, &["nothing"], 2)["errors"][0].as_str().unwrap().contains("filter"));

    git(&clone, &["tag", "v1.1.0"]);
    let released = show(&clone, &[], 0);
    assert_eq!(
        (&released["benchmarks"][0]["verdict"], points(&released)),
        (&"unchanged".into(), 0)
    );
    assert_eq!(points(&show(&clone, &["--until=v1.1.0"], 1)), COMMITS);
    git(&clone, &["tag", "--delete", "v1.0.0", "v1.1.0"]);
    assert_eq!(points(&show(&clone, &[], 1)), COMMITS);
}

#[test]
fn a_damaged_record_or_a_rewritten_branch_loses_nothing_else() {
    let scene = Scene::new();
    let writer = scene.clone("writer", &[]);
    ended(scene.push(&writer, 1..COMMITS), 0);

    // The history's branch is replaced by one that shares no commit with it, and has a damaged file.
    git(&scene.origin, &["switch", BRANCH]);
    let damaged = git(&scene.origin, &["ls-files", &format!("*/{}-*", scene.commits[3])]);
    fs::write(scene.origin.join(&damaged), b"{\"schema\":\xff").unwrap();
    git(&scene.origin, &["checkout", "--orphan", "rewritten"]);
    git(&scene.origin, &["commit", "--all", "-m", "Squash"]);
    git(&scene.origin, &["branch", "-M", BRANCH]);
    git(&scene.origin, &["switch", "main"]);
    let history = show(&scene.clone("reader", &[]), &[], 2);
    assert_eq!(points(&history), COMMITS - 2);
    assert!(history["warnings"].to_string().contains(&damaged), "{history}");

    ended(scene.push(&writer, [COMMITS]), 0);
    assert_eq!(points(&show(&scene.origin, &[], 1)), COMMITS);

    // The project's own branch loses its last two commits to another.
    git(&writer, &["reset", "--hard", "HEAD~2"]);
    git(&writer, &["commit", "--allow-empty", "-m", "Rewritten"]);
    let history = show(&writer, &[], 1);
    assert_eq!(points(&history), COMMITS - 2);
    assert!(history["warnings"][0].as_str().unwrap().contains("1 newer commit"));
}

#[test]
fn a_refused_push_says_so_and_keeps_the_records() {
    let scene = Scene::new();
    let writer = scene.clone("writer", &[]);
    git(&scene.origin, &["config", "receive.hideRefs", &format!("refs/heads/{BRANCH}")]);
    let refusal = String::from_utf8(ended(scene.push(&writer, [1]), 2).stderr).unwrap();
    assert!(refusal.contains("only in this clone"), "{refusal}");
    git(&scene.origin, &["config", "--unset", "receive.hideRefs"]);
    ended(start(&writer, &["push"]), 0);
    assert_eq!(points(&show(&scene.origin, &[], 0)), 1);

    git(&writer, &["switch", BRANCH]);
    let refusal = String::from_utf8(ended(scene.push(&writer, [2]), 2).stderr).unwrap();
    assert!(refusal.contains("is checked out"), "{refusal}");
    assert_eq!(git(&writer, &["status", "--porcelain"]), "");
}
