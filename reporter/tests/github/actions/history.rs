//! Pushes are recorded, and a pull request's comment shows what the records say.

use serde_json::{Value, json};

use super::expression::expand;
use super::{Scene, assert_ended, open_pull_request, project};
use crate::fake::REPOSITORY;
use crate::support::{Folder, git};

/// A release, two commits on `main` that stay within the drift threshold, and a pull request that
/// does not. The steps are large, since without relinking a change must exceed 5%.
fn drifting_project() -> Folder {
    let origin = project();
    let git = |arguments: &[&str]| git(origin.path(), arguments);
    git(&["switch", "main"]);
    origin.write(
        "paceline.toml",
        &format!("drift_threshold = '50%'\n{}", origin.read("paceline.toml")),
    );
    git(&["commit", "--all", "--message", "Allow more drift"]);
    git(&["tag", "v1.0.0"]);
    for cost in [110, 130] {
        origin.write("src/lib.rs", &format!("pub const COST: u64 = {cost};"));
        git(&["commit", "--all", "--message", "Check a little more"]);
    }
    git(&["switch", "--force-create", "slow"]);
    origin.write("src/lib.rs", "pub const COST: u64 = 170;");
    open_pull_request(origin)
}

#[test]
#[ignore = "builds a project, and needs jq; .ci/run runs it"]
fn a_push_is_recorded_and_the_next_comment_has_the_trend() {
    let scene = Scene::new(drifting_project, (1, REPOSITORY));
    let yaml = scene.workflow("paceline");
    let sharded = yaml.replace("shard: [1]", "shard: [1, 2]");
    let pushed = scene.run(&sharded, 10, "push", json!({ "before": scene.commit("v1.0.0") }));
    assert_ended(&pushed, &[("measure", 0), ("measure", 0), ("record", 0)]);
    assert!(!pushed[2].steps.iter().any(|step| step == "Compare"));
    let files = git(scene.origin.path(), &["ls-tree", "-r", "--name-only", "paceline-history"]);
    for commit in ["main~", "main"].map(|name| scene.commit(name)) {
        assert!(files.matches(&commit).count() >= 2, "a shard of {commit} is not in: {files}");
    }

    assert_ended(&scene.pull_request(&yaml, 11), &[("measure", 0), ("gate", 1)]);
    let body = scene.github.only_comment();
    for part in
        ["v1.0.0", "▁▂▄█ +30.0%, and +70.0% with this change", "past the drift threshold of 50%"]
    {
        assert!(body.contains(part), "`{part}` is not in: {body}");
    }
}

#[test]
fn a_newer_push_cancels_no_record_but_does_cancel_a_pull_requests_run() {
    let yaml = include_str!("../../../templates/workflows/paceline.yml");
    let workflow: Value = serde_norway::from_str(yaml).unwrap();
    let group = |event, commit| {
        let github = json!({ "workflow": "w", "event_name": event, "ref": "r", "sha": commit });
        expand(&workflow["concurrency"]["group"], &json!({ "github": github }))
    };
    assert_ne!(group("push", "1"), group("push", "2"));
    assert_eq!(group("pull_request", "1"), group("pull_request", "2"));
}
