//! A run's hotspots, threads, regions and ranks.

use paceline_model::{Benchmark, Part, PartKind};

use super::common::place;
use super::scope::{Scope, rows_beyond};
use crate::render::document::Align::{Left, Right};
use crate::render::document::{Block, Table, TableRow, Tone, name, text, toned};
use crate::render::numbers::{metric_label, metric_order, metric_value, percent, quantity};
use crate::text::counted;

const METRIC_COLUMNS: usize = 6;

/// The parts of one kind, costliest first.
pub struct Ranked<'a> {
    pub parts: Vec<&'a Part>,
    /// Every metric that a part has. The first one ranks them.
    metrics: Vec<&'a str>,
    /// What the functions' self costs are shares of. Other parts overlap, and so have none.
    whole: Option<f64>,
}

impl<'a> Ranked<'a> {
    pub fn of(benchmark: &'a Benchmark, kind: PartKind) -> Self {
        let mut parts: Vec<_> = benchmark.parts_of(kind).collect();
        let mut metrics: Vec<_> =
            parts.iter().flat_map(|part| part.metrics.keys().map(String::as_str)).collect();
        metrics.sort_unstable();
        metrics.dedup();
        metrics.sort_by_key(|metric| metric_order(metric));
        let main = metrics.first().copied().unwrap_or_default();
        let cost = |part: &Part| part.metrics.get(main).map_or(f64::MIN, |metric| metric.value);
        parts.sort_by(|left, right| cost(right).total_cmp(&cost(left)));

        let costs = || parts.iter().filter_map(|part| part.metrics.get(main));
        let stated = benchmark.metrics.get(main);
        let stated = stated.filter(|whole| costs().all(|cost| cost.is_comparable_with(whole)));
        let listed: f64 = costs().map(|cost| cost.value).sum();
        let whole = stated.map_or(listed, |whole| whole.value.max(listed));
        Self { parts, metrics, whole: (kind == PartKind::Function && whole > 0.0).then_some(whole) }
    }

    pub fn share(&self, part: &Part) -> Option<f64> {
        Some(part.metrics.get(*self.metrics.first()?)?.value / self.whole?)
    }
}

pub fn table(ranked: &Ranked, heading: &str, scope: &Scope) -> Vec<Block> {
    if ranked.parts.is_empty() {
        return Vec::new();
    }
    let metrics = &ranked.metrics[..ranked.metrics.len().min(METRIC_COLUMNS)];
    let labels: Vec<_> = metrics.iter().map(|metric| metric_label(metric)).collect();
    let mut columns = vec![(heading, Left), ("Share", Right)];
    columns.extend(labels.iter().map(|label| (label.as_str(), Right)));
    columns.push(("Where", Left));
    let row = |part: &&Part| {
        let value = |metric: &&str| match part.metrics.get(*metric) {
            Some(metric) => text(metric_value(metric)).sorted_by(Some(metric.value)),
            None => text("–"),
        };
        let share = ranked.share(part);
        let share = text(share.map(percent).unwrap_or_default()).sorted_by(share);
        let mut cells = vec![name(&part.name), share];
        cells.extend(metrics.iter().map(value));
        let found_in = part.location.as_ref().map(place).or_else(|| part.module.clone());
        cells.push(name(found_in.unwrap_or_default()));
        TableRow::from(cells)
    };
    let rows = ranked.parts.iter().take(scope.parts).map(row).collect();
    let table = Block::Table(Table::new(&columns, rows));
    let hidden = ranked.metrics.len() - metrics.len();
    let note = format!("`--format csv` has {}", counted(hidden, "more metric"));
    let note = (hidden > 0).then(|| Block::Paragraph(toned(Tone::Muted, note)));
    [table].into_iter().chain(rows_beyond(ranked.parts.len(), scope)).chain(note).collect()
}

/// How the whole and each region differ between the ranks of a job.
pub fn over_ranks(benchmark: &Benchmark, heading: &str, scope: &Scope) -> Vec<Block> {
    let regions = Ranked::of(benchmark, PartKind::Region).parts;
    let regions = regions.iter().map(|region| (name(&region.name), &region.metrics));
    let mut rows = Vec::new();
    for (owner, metrics) in [(text("the whole"), &benchmark.metrics)].into_iter().chain(regions) {
        let mut metrics: Vec<_> =
            metrics.iter().filter(|(it, _)| !it.starts_with("self_")).collect();
        metrics.sort_by_key(|(metric, _)| metric_order(metric));
        rows.extend(metrics.into_iter().filter_map(|(label, metric)| {
            let values =
                metric.ranks.as_ref()?.named().map(|(_, it)| text(quantity(it, &metric.unit)));
            Some(TableRow::from(
                [&[owner.clone(), text(metric_label(label))], &values[..]].concat(),
            ))
        }));
    }
    let rest = rows_beyond(rows.len(), scope);
    rows.truncate(scope.parts);
    let columns = [
        (heading, Left),
        ("Metric", Left),
        ("Minimum", Right),
        ("Maximum", Right),
        ("Total", Right),
        ("Mean", Right),
    ];
    (!rows.is_empty())
        .then(|| Block::Table(Table::new(&columns, rows)))
        .into_iter()
        .chain(rest)
        .collect()
}
