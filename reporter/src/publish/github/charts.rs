//! Charts, committed to an orphan branch, since a comment can only link to an image.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Client, Failure, encode};
use crate::render::chart::Chart;

#[derive(Deserialize)]
struct Object {
    sha: String,
}

#[derive(Deserialize)]
struct Reference {
    object: Object,
}

#[derive(Deserialize)]
struct Commit {
    sha: String,
    tree: Object,
}

/// Commits the charts into `folder` and returns the commit. History is never rewritten, so the
/// links in earlier comments keep working.
pub fn commit(
    client: &Client,
    branch: &str,
    folder: &str,
    charts: &[Chart],
) -> Result<String, Failure> {
    let entry = |chart: &Chart| {
        let path = format!("{folder}/{}", chart.file_name);
        json!({ "path": path, "mode": "100644", "type": "blob", "content": chart.svg })
    };
    let entries: Vec<_> = charts.iter().map(entry).collect();
    client.retry(|| {
        let parent = tip(client, branch)?;
        let tree = write_tree(client, parent.as_ref(), &entries)?;
        if let Some(unchanged) = parent.as_ref().filter(|parent| parent.tree.sha == tree.sha) {
            return Ok(unchanged.sha.clone());
        }
        let request = json!({
            // Other services would otherwise build each of these commits.
            "message": format!("Add Paceline's charts for {folder} [skip ci]"),
            "tree": tree.sha,
            "parents": Vec::from_iter(parent.iter().map(|parent| &parent.sha)),
        });
        let commit: Object = client.post(&client.route("git/commits"), &request)?;
        advance(client, branch, parent.is_some(), &commit.sha)?;
        Ok(commit.sha)
    })
}

fn tip(client: &Client, branch: &str) -> Result<Option<Commit>, Failure> {
    match client.get::<Reference>(&client.route(&format!("git/ref/heads/{}", encode(branch)))) {
        Ok(tip) => client.get(&client.route(&format!("git/commits/{}", tip.object.sha))).map(Some),
        Err(failure) if failure.is(&[404]) => Ok(None),
        Err(failure) => Err(failure),
    }
}

fn write_tree(
    client: &Client,
    parent: Option<&Commit>,
    entries: &[Value],
) -> Result<Object, Failure> {
    let mut request = json!({ "tree": entries });
    if let Some(parent) = parent {
        request["base_tree"] = json!(parent.tree.sha);
    }
    client.post(&client.route("git/trees"), &request)
}

fn advance(client: &Client, branch: &str, exists: bool, commit: &str) -> Result<(), Failure> {
    let moved: Result<Reference, _> = if exists {
        let route = client.route(&format!("git/refs/heads/{}", encode(branch)));
        client.patch(&route, &json!({ "sha": commit, "force": false }))
    } else {
        let request = json!({ "ref": format!("refs/heads/{branch}"), "sha": commit });
        client.post(&client.route("git/refs"), &request)
    };
    moved.map(drop).map_err(|mut failure| {
        // Another job moved the branch first, so start again from its commit.
        if failure.is(&[409, 422]) {
            failure.retry_after = Some(Duration::ZERO);
        }
        failure
    })
}
