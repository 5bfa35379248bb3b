//! A row's history, as a pull request's report shows it.

use crate::comparison::Row;
use crate::render::document::{Block, Line, Tone, name, text, toned};
use crate::render::numbers::{change, percent};
use crate::render::ranking::Entry;
use crate::text::shorten;

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// A stored comparison may come from a stranger, and hold any number of points.
const MAX_BARS: usize = 16;
const WIDEST_RELEASE: usize = 60;
const NAMED_ROWS: usize = 5;

/// The bars span at least `least_range`, so that noise does not look like a trend.
pub(super) fn sparkline(values: &[f64], least_range: f64) -> String {
    let low = values.iter().copied().fold(f64::INFINITY, f64::min);
    let range = values.iter().map(|value| value - low).fold(least_range, f64::max);
    let bar = |value: &f64| BARS[(((value - low) / range * 7.0).round() as usize).min(7)];
    values.iter().map(bar).collect()
}

/// `since v1.2.0 ▁▂▃▅█ +4.0%, and +7.1% with this change`.
pub fn trend(row: &Row) -> Option<Line> {
    let trend = row.trend.as_ref()?;
    let recent = &trend.recent[trend.recent.len().saturating_sub(MAX_BARS)..];
    let bars = sparkline(&[recent, &[trend.head]].concat(), trend.drift_threshold / 2.0);
    let (base, head) = (change(*recent.last()?), change(trend.head));
    let line = toned(Tone::Muted, "since ").name(shorten(&trend.since, WIDEST_RELEASE));
    Some(line.toned(Tone::Muted, format!(" {bars} {base}, and {head} with this change")))
}

/// Names the rows that this change takes past the drift threshold. They may well be unchanged.
pub fn drift_notice(entries: &[Entry]) -> Option<Block> {
    let mut notices = entries.iter().filter_map(|entry| {
        let trend = entry.row.trend.as_ref().filter(|trend| trend.crosses_threshold)?;
        let line =
            name(shorten(&entry.name, 200)).text(format!(" is {} since ", change(trend.head)));
        Some(line.name(shorten(&trend.since, WIDEST_RELEASE)).text(format!(
            " with this change, which takes it past the drift threshold of {}",
            percent(trend.drift_threshold)
        )))
    });
    let mut lines = Vec::from_iter(notices.by_ref().take(NAMED_ROWS));
    if let rest @ 1.. = notices.count() {
        lines.push(text(format!("and {rest} more")));
    }
    (!lines.is_empty()).then_some(Block::Alerts(Tone::Caution, lines))
}
