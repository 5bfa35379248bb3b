//! Finding the commits that made benchmarks slower.
//!
//! `search` is pure: it asks an [`Oracle`] to compare commits, and decides which to ask about next.
//! A [`Bisection`] is the result, ready to render.

mod search;

use paceline_model::BenchmarkKey;
pub use search::{
    Finding, Findings, Found, Keys, Oracle, Remainder, Suspect, is_unsettled, search,
};
use serde::Serialize;

use crate::comparison::{Change, Outcome, Row};

#[derive(Serialize)]
pub struct Bisection {
    pub schema: u32,
    pub verdict: Outcome,
    /// Why the verdict is `error`: each a cause with its remedy.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    pub good: Endpoint,
    pub bad: Endpoint,
    /// The commits after the good one, up to the bad one.
    pub commits: usize,
    pub comparisons: usize,
    /// Oldest first.
    pub culprits: Vec<Culprit>,
    /// Commits that the search ended at, and whose own comparison stayed inconclusive.
    pub unconfirmed: Vec<Culprit>,
    pub spread: Vec<Spread>,
    /// The bad commit against the good one.
    pub benchmarks: Vec<Row>,
    /// The repository's address on the web, under which commits and files are linked.
    #[serde(skip)]
    pub web_url: Option<String>,
}

#[derive(Serialize)]
pub struct Endpoint {
    pub label: String,
    pub commit: String,
}

#[derive(Clone, Serialize)]
pub struct Culprit {
    pub commit: String,
    pub subject: String,
    /// What it was compared with: its parent, unless commits were skipped.
    pub base: String,
    /// The commits just before it that could not be measured. Any of them may be the one to blame.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<String>,
    /// The merge that brought it in, if it is from another branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merged_by: Option<String>,
    pub benchmarks: Vec<Row>,
}

/// A slowdown to which no single commit adds as much as the threshold.
#[derive(Serialize)]
pub struct Spread {
    #[serde(flatten)]
    pub key: BenchmarkKey,
    /// What the culprits leave unexplained.
    pub change: Change,
    /// It came after this commit,
    pub after: String,
    /// and no later than this one.
    pub until: String,
    pub commits: usize,
}
