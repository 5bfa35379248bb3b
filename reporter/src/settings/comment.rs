//! The `[comment]` table.

use std::time::Duration;

use serde::Deserialize;

use super::values::Span;

/// `[comment]`: how a comparison is posted on its pull request.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct CommentSettings {
    /// The pull request label that accepts a slowdown.
    pub accept_label: String,
    /// With `true`, a first comment is posted only when something changed or was not checked.
    pub quiet: bool,
    /// With `false`, no charts are committed and the comment has none.
    pub charts: bool,
    /// The orphan branch that charts are committed to.
    pub chart_branch: String,
    /// The login that the token posts as. Only a GitHub App's token needs it, as `name[bot]`.
    pub author: Option<String>,
    /// How long one request to GitHub may take. The default is 20s.
    pub timeout: Option<Span>,
}

impl Default for CommentSettings {
    fn default() -> Self {
        Self {
            accept_label: "slowdown-accepted".to_owned(),
            quiet: false,
            charts: true,
            chart_branch: "paceline-charts".to_owned(),
            author: None,
            timeout: None,
        }
    }
}

impl CommentSettings {
    pub fn request_timeout(&self) -> Duration {
        self.timeout.map_or(Duration::from_secs(20), |span| span.0)
    }
}
