//! GitHub's Markdown.

use std::collections::BTreeMap;

use crate::comparison::Comparison;

/// What a pull request comment can link to, and how long it may be.
#[derive(Clone, Debug)]
pub struct CommentOptions {
    /// `{server}/{owner}/{repo}/blob/{sha}`, under which causes link to their lines.
    pub source_url: Option<String>,
    /// Where each chart was published, by its file name.
    pub chart_urls: BTreeMap<String, String>,
    /// Why the charts could not be published.
    pub charts_missing: Option<String>,
    /// Where the full report is.
    pub report_url: Option<String>,
    pub byte_limit: usize,
}

impl Default for CommentOptions {
    fn default() -> Self {
        Self {
            source_url: None,
            chart_urls: BTreeMap::new(),
            charts_missing: None,
            report_url: None,
            // GitHub takes 65,536, and the caller adds a marker.
            byte_limit: 65_000,
        }
    }
}

/// The body of a pull request comment.
pub fn comment(comparison: &Comparison, _: &CommentOptions) -> String {
    format!("### {}\n", super::headline(comparison))
}
