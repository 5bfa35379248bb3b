//! GitHub's Markdown: a whole report, or a pull request comment that fits a limit.

mod inline;
mod writer;

use std::collections::BTreeMap;

use super::document::{Document, benchmarks_in};
use super::report::{self, Scope};
use super::{chart, ranking};
use crate::comparison::Comparison;
use crate::text::counted;
use writer::Writer;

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

/// The body of a pull request comment, within the byte limit.
pub fn comment(comparison: &Comparison, options: &CommentOptions) -> String {
    let entries = ranking::rank(comparison);
    let mut plans = chart::plan(&entries, chart::COMMENT);
    plans.retain(|plan| options.chart_urls.contains_key(&plan.file_name));
    let scope = Scope {
        plans: &plans,
        source_url: options.source_url.as_deref(),
        charts_missing: options.charts_missing.as_deref(),
        ..Scope::COMMENT
    };
    let document = report::comparison(comparison, &entries, &scope);
    let benchmarks = benchmarks_in(&document.blocks);
    let longest_footer = footer(Some(benchmarks), options).len();
    let room = options.byte_limit.saturating_sub(longest_footer);
    let written = Writer::write(&document, &options.chart_urls, room);
    if written.text.is_empty() {
        return String::new();
    }
    let left_out = written.is_cut.then_some(benchmarks - written.benchmarks_written);
    written.text + &footer(left_out, options)
}

fn footer(left_out: Option<usize>, options: &CommentOptions) -> String {
    let mut parts = Vec::new();
    match left_out {
        None => {}
        Some(0) => parts.push("Cut to fit: details left out".to_owned()),
        Some(count) => parts.push(format!("Cut to fit: {} left out", counted(count, "benchmark"))),
    }
    match &options.report_url {
        Some(url) => parts.push(format!("[Full report]({})", inline::url(url))),
        None if left_out.is_some() => parts.push("`--format html` has them all".to_owned()),
        None => return String::new(),
    }
    format!("\n{}\n", parts.join(" · "))
}

pub(super) fn write(document: &Document) -> String {
    Writer::write(document, &BTreeMap::new(), usize::MAX).text
}
