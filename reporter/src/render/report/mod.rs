//! What a report says about a comparison or a run, in reading order.

mod breakdown;
mod causes;
mod common;
mod groups;
mod headline;
mod listings;
mod rows;
mod run;
mod run_parts;
mod scope;
mod skipped;
mod testbed;

use common::section;
pub(super) use common::{place, short_commit};
pub use headline::headline;
pub(super) use rows::tone;
pub use run::run;
pub use scope::Scope;

use super::chart::{Limits, Plan, Subject};
use super::document::{Block, Document, Line, Tone, text, toned};
use super::ranking::{Entry, FEW_ROWS, VERDICTS, word};
use crate::comparison::{Comparison, Method, Outcome, Row, Verdict, large_memory_changes};
use crate::text::counted;

pub fn comparison(comparison: &Comparison, entries: &[Entry], scope: &Scope) -> Document {
    let shows_all = entries.len() <= FEW_ROWS || comparison.method == Method::SelfCheck;
    let groups = groups::of(entries);
    let leading =
        groups::leading(&groups, |entry| shows_all || entry.matters(), scope.leading_rows);
    let is_leading = |rank| leading.contains(&rank);
    let is_untouched = |rank: usize| !is_leading(rank) && entries[rank].is_untouched();
    let is_other = |rank| !is_leading(rank) && !is_untouched(rank);

    let mut blocks = Vec::new();
    for (tone, messages) in [(Tone::Bad, &comparison.errors), (Tone::Caution, &comparison.warnings)]
    {
        if !messages.is_empty() {
            blocks.push(Block::Alerts(tone, scope.messages(messages.iter().map(text))));
        }
    }
    blocks.extend(super::history::drift_notice(entries));
    blocks.extend(rows::table(&groups, is_leading, scope));
    blocks.extend(headline::context(comparison).into_iter().map(Block::Paragraph));
    blocks.extend(how_to_settle(comparison).filter(|_| !scope.terse));
    blocks.extend(groups.iter().filter_map(listings::of).take(scope.listings));
    blocks.extend(scope.figures(Subject::Overview));
    if let Some(reason) = scope.charts_missing {
        blocks.push(Block::Paragraph(text("No charts: ").text(reason)));
    }
    // Rows with charts go first, or a cause with many rows would take every section.
    let has_charts = |rank| scope.plans.iter().any(|plan| plan.subject == Subject::Benchmark(rank));
    let (charted, plain): (Vec<_>, Vec<_>) = (0..entries.len()).partition(|rank| has_charts(*rank));
    let breakdown = |rank: usize| breakdown::of(&entries[rank], rank, scope);
    blocks.extend(scope.bounded(charted.into_iter().chain(plain).filter_map(breakdown)));
    blocks.extend(scope.appendix(skipped::section(&comparison.skipped, scope), &comparison.notes));
    blocks.extend(testbed::of_both(&comparison.base.testbed, &comparison.head.testbed, scope));

    // Last, because these are the parts without a bound, and a comment is cut from its end.
    let others: Vec<_> =
        (0..entries.len()).filter(|it| is_other(*it)).map(|it| &entries[it]).collect();
    let table = Vec::from_iter(rows::table(&groups, is_other, scope));
    blocks.extend(section(others_heading(&others, leading.is_empty()), true, table));
    let untouched = (0..entries.len()).filter(|rank| is_untouched(*rank)).count();
    let heading = format!("{} with the same code", counted(untouched, "unchanged benchmark"));
    if untouched <= scope.untouched_rows {
        let table = Vec::from_iter(rows::table(&groups, is_untouched, scope));
        blocks.extend(section(text(heading), true, table));
    } else {
        let note = format!("{heading}, which `--format html` lists");
        blocks.push(Block::Paragraph(toned(Tone::Muted, note)));
    }
    Document { title: headline(comparison), tone: headline::tone(comparison), blocks }
}

/// Whether a reviewer has anything to look at: something changed, or was not checked.
pub fn has_news(comparison: &Comparison) -> bool {
    let is_news = |row: &Row| {
        row.verdict != Verdict::Unchanged
            || row.unchecked
            || row.trend.as_ref().is_some_and(|trend| trend.crosses_threshold)
            || large_memory_changes(&row.metrics).next().is_some()
    };
    comparison.verdict != Outcome::Pass
        || !comparison.warnings.is_empty()
        || !comparison.skipped.is_empty()
        || comparison.rows_and_regions().any(|(_, row)| is_news(row))
}

fn how_to_settle(comparison: &Comparison) -> Option<Block> {
    let is_unsettled = |row: &Row| row.verdict == Verdict::Inconclusive && !row.base_failed;
    let advice = "Add `--continue` to the same `compare` to measure only what is inconclusive.";
    (comparison.method == Method::Paired && comparison.benchmarks.iter().any(is_unsettled))
        .then(|| Block::Paragraph(toned(Tone::Muted, advice)))
}

/// `9 more benchmarks: 1 inconclusive, 8 unchanged`, so that a fold hides no surprise.
fn others_heading(others: &[&Entry], is_all: bool) -> Line {
    let count = |verdict| others.iter().filter(|entry| entry.row.verdict == verdict).count();
    let counts = VERDICTS.map(|verdict| (count(verdict), word(verdict)));
    let present = counts.iter().filter(|(count, _)| *count > 0);
    let kinds: Vec<_> = present.map(|(count, word)| format!("{count} {word}")).collect();
    let all = counted(others.len(), if is_all { "benchmark" } else { "more benchmark" });
    text(format!("{all}: {}", kinds.join(", ")))
}

/// Says how many charts there can be, once there are that many.
pub fn chart_limits(plans: &[Plan], limits: Limits) -> Option<Block> {
    let mut subjects: Vec<_> = plans.iter().map(|plan| plan.subject).collect();
    let groups = subjects.iter().filter(|subject| **subject == Subject::Sizes).count();
    subjects.retain(|subject| matches!(subject, Subject::Benchmark(_)));
    subjects.dedup();
    let note = format!(
        "Only the first {} benchmarks and {} groups get charts. The tables list every benchmark.",
        limits.benchmarks, limits.groups
    );
    (subjects.len() >= limits.benchmarks || groups >= limits.groups)
        .then(|| Block::Paragraph(toned(Tone::Muted, note)))
}
