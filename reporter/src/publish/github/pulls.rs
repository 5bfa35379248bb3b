//! Pull requests, as the API and event payloads both describe them.

use serde::Deserialize;

use super::{Client, Failure, encode};

#[derive(Clone, Debug, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    #[serde(default)]
    pub labels: Vec<Label>,
    #[serde(default)]
    pub head: Tip,
    #[serde(default)]
    pub base: Tip,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Label {
    pub name: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Tip {
    pub sha: Option<String>,
    /// Absent once a fork is deleted.
    pub repo: Option<Repository>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Repository {
    pub id: Option<u64>,
    #[serde(default)]
    pub full_name: String,
}

/// The run that a `workflow_run` event follows. GitHub writes this, and a fork cannot.
#[derive(Clone, Debug, Deserialize)]
pub struct WorkflowRun {
    pub head_sha: String,
    pub head_branch: Option<String>,
    pub head_repository: Option<Repository>,
}

impl Tip {
    fn repository_id(&self) -> Option<u64> {
        self.repo.as_ref()?.id
    }
}

impl PullRequest {
    pub fn is_from_fork(&self) -> bool {
        self.head.repository_id() != self.base.repository_id()
    }

    /// GitHub's labels ignore case.
    pub fn label(&self, name: &str) -> Option<&str> {
        let mut names = self.labels.iter().map(|label| label.name.as_str());
        names.find(|it| it.to_lowercase() == name.to_lowercase())
    }
}

pub fn get(client: &Client, number: u64) -> Result<PullRequest, Failure> {
    client.get(&client.route(&format!("pulls/{number}")))
}

/// The open pull requests whose head is exactly what a run measured.
pub fn measured_by(client: &Client, run: &WorkflowRun) -> Result<Vec<PullRequest>, Failure> {
    let (Some(branch), Some(fork)) = (&run.head_branch, &run.head_repository) else {
        return Ok(Vec::new());
    };
    let owner = fork.full_name.split('/').next().unwrap_or_default();
    let head = encode(&format!("{owner}:{branch}"));
    let mut pulls: Vec<PullRequest> =
        client.list(&client.route(&format!("pulls?state=open&head={head}")))?;
    pulls.retain(|pull| {
        pull.head.sha.as_ref() == Some(&run.head_sha) && pull.head.repository_id() == fork.id
    });
    Ok(pulls)
}

/// Whether `head` has commits that `commit` lacks.
pub fn has_left_behind(client: &Client, head: &str, commit: &str) -> Result<bool, Failure> {
    #[derive(Deserialize)]
    struct Difference {
        ahead_by: u64,
    }
    let route = client.route(&format!("compare/{}...{}?per_page=1", encode(commit), encode(head)));
    match client.get::<Difference>(&route) {
        Ok(difference) => Ok(difference.ahead_by > 0),
        // A commit that was never pushed was never the pull request's head.
        Err(failure) if failure.is(&[404]) => Ok(false),
        Err(failure) => Err(failure),
    }
}
