//! Which commit is taken as the base.

use std::path::PathBuf;

use cargo_paceline::git::Repository;
use cargo_paceline::git::base::Event;
use serde_json::{Value, json};

use crate::project::{Project, git_in};

/// `trunk` and `pr` have each gained two commits since `fork`, and `merge` joins them as GitHub does.
struct History {
    origin: Project,
    fork: String,
    trunk: String,
    pr: String,
}

impl History {
    fn new() -> Self {
        let origin = Project::unbuilt();
        origin.git(&["symbolic-ref", "HEAD", "refs/heads/trunk"]);
        origin.commit();
        let fork = origin.commit();
        origin.git(&["checkout", "-b", "pr"]);
        let pr = (origin.commit(), origin.commit()).1;
        origin.git(&["checkout", "trunk"]);
        let trunk = (origin.commit(), origin.commit()).1;
        origin.git(&["checkout", "-b", "merge"]);
        origin.git(&["merge", "--no-ff", "--no-edit", "pr"]);
        origin.git(&["checkout", "trunk"]);
        Self { origin, fork, trunk, pr }
    }

    /// What actions/checkout makes: one commit, detached, with no branches.
    fn shallow_clone(&self, branch: &str) -> PathBuf {
        let clone = self.origin.outside.path().join(format!("clone-{}", fastrand::u32(..)));
        git_in(self.origin.outside.path(), &["init", clone.to_str().unwrap()]);
        git_in(
            &clone,
            &["remote", "add", "origin", &format!("file://{}", self.origin.root.display())],
        );
        git_in(&clone, &["fetch", "--depth=1", "origin", &self.origin.git(&["rev-parse", branch])]);
        git_in(&clone, &["checkout", "--detach", "FETCH_HEAD"]);
        clone
    }

    /// Its `base.sha` lags behind the branch, as GitHub's can.
    fn pull_request(&self) -> Option<(&'static str, Value)> {
        Some((
            "pull_request",
            json!({"pull_request": {"base": {"sha": self.fork, "ref": "trunk"}, "head": {"sha": self.pr}}}),
        ))
    }
}

fn base(
    folder: &std::path::Path,
    requested: Option<&str>,
    event: Option<(&str, Value)>,
) -> Result<String, String> {
    let repository = Repository::around(folder).unwrap();
    let event = event.map(|(name, payload)| Event { name: name.to_owned(), payload });
    let found = repository.find_base(requested, event.as_ref(), &repository.head().unwrap());
    found.map(|base| base.commit).map_err(|error| format!("{error:#}"))
}

#[test]
fn what_the_default_branch_gained_meanwhile_is_not_compared() {
    let history = History::new();
    history.origin.git(&["checkout", "pr"]);
    let root = &history.origin.root;
    assert_eq!(base(root, None, None).unwrap(), history.fork);
    assert_eq!(base(root, Some("trunk"), None).unwrap(), history.fork);
    assert_eq!(base(root, Some(&history.trunk), None).unwrap(), history.trunk);
    assert!(base(root, Some("trunc"), None).unwrap_err().contains("check its spelling"));
}

#[test]
fn a_depth_one_clone_fetches_and_deepens_as_it_needs() {
    let history = History::new();
    assert_eq!(
        base(&history.shallow_clone("merge"), None, history.pull_request()).unwrap(),
        history.trunk
    );
    assert_eq!(
        base(&history.shallow_clone("pr"), None, history.pull_request()).unwrap(),
        history.fork
    );
    assert_eq!(base(&history.shallow_clone("pr"), None, None).unwrap(), history.fork);
    assert_eq!(base(&history.shallow_clone("pr"), Some("trunk"), None).unwrap(), history.fork);
}

#[test]
fn the_merge_queue_and_a_push_name_their_base() {
    let history = History::new();
    let queued =
        json!({"merge_group": {"base_sha": history.trunk, "base_ref": "refs/heads/trunk"}});
    assert_eq!(
        base(&history.shallow_clone("merge"), None, Some(("merge_group", queued))).unwrap(),
        history.trunk
    );
    let push = |branch: &str, before: &str| {
        Some((
            "push",
            json!({"ref": branch, "before": before, "repository": {"default_branch": "trunk"}}),
        ))
    };
    assert_eq!(
        base(&history.shallow_clone("trunk"), None, push("refs/heads/trunk", &history.fork))
            .unwrap(),
        history.fork
    );
    // The last push to a branch may hold the slowdown, so it is no base.
    let earlier = history.origin.git(&["rev-parse", "pr~1"]);
    assert_eq!(
        base(&history.shallow_clone("pr"), None, push("refs/heads/pr", &earlier)).unwrap(),
        history.fork
    );
}

#[test]
fn a_base_that_cannot_be_fetched_is_unavailable() {
    let history = History::new();
    let clone = history.shallow_clone("merge");
    git_in(&clone, &["remote", "remove", "origin"]);
    for event in [history.pull_request(), None] {
        assert!(base(&clone, None, event).unwrap_err().starts_with("base unavailable"));
    }
}

#[test]
fn a_checkout_of_the_base_branch_is_not_taken_for_the_pull_request() {
    let history = History::new();
    let event = history.pull_request().map(|(_, payload)| ("pull_request_target", payload));
    let refusal = base(&history.origin.root, None, event).unwrap_err();
    assert!(refusal.contains("does not have the pull request's commit"), "{refusal}");
}

#[test]
fn a_comment_event_does_not_pass_on_the_default_branch() {
    let history = History::new();
    let event = || Some(("issue_comment", json!({"repository": {"default_branch": "trunk"}})));
    history.origin.write("result.json", "");
    for requested in [None, Some("trunk")] {
        let refusal = base(&history.origin.root, requested, event()).unwrap_err();
        assert!(refusal.contains("nothing to check"), "{refusal}");
    }
    assert_eq!(base(&history.shallow_clone("pr"), None, event()).unwrap(), history.fork);
}

#[test]
fn unpushed_commits_on_the_default_branch_are_compared_unless_there_are_edits() {
    let History { origin: project, fork, trunk, .. } = History::new();
    project.git(&["update-ref", "refs/remotes/origin/trunk", &fork]);
    assert_eq!(base(&project.root, None, None).unwrap(), fork);
    project.write(".gitignore", "edited");
    assert_eq!(base(&project.root, None, None).unwrap(), trunk);
}

#[test]
fn what_tools_leave_in_the_checkout_does_not_hide_unpushed_commits() {
    let History { origin: project, fork, .. } = History::new();
    let locks = ["Cargo.lock", "inner/Cargo.lock"];
    locks.iter().for_each(|lock| _ = project.write(lock, "committed"));
    let head = project.commit();
    for file in [&locks[..], &["result.json"]].concat() {
        project.write(file, "written by a tool");
    }
    let repository = Repository::around(&project.root).unwrap();
    let alone = repository.find_base(None, None, &repository.head().unwrap()).unwrap();
    assert_eq!(alone.commit, head);
    assert!(alone.note.unwrap().contains("only in untracked files"));

    project.git(&["update-ref", "refs/remotes/origin/trunk", &fork]);
    assert_eq!(base(&project.root, None, None).unwrap(), fork);
}
