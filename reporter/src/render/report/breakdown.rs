//! One compared benchmark in depth: its charts, every metric, and its parts.

use paceline_model::PartKind;

use super::common::{PART_KINDS, section};
use super::rows;
use super::run_parts::{self, Ranked};
use super::scope::{Scope, rows_beyond};
use crate::comparison::{MetricChange, PartChange};
use crate::render::chart::Subject;
use crate::render::document::Align::{Left, Right};
use crate::render::document::{Block, Line, Table, TableRow, Tone, name, text, toned};
use crate::render::numbers::{self, metric_label, metric_order, quantity, transition};
use crate::render::ranking::{Entry, word};

/// The section of the benchmark at `rank`, if there is more to show than its row.
pub fn of(entry: &Entry, rank: usize, scope: &Scope) -> Option<Block> {
    let row = entry.row;
    let mut blocks = scope.figures(Subject::Benchmark(rank));
    let is_program = entry.is_command || !row.regions.is_empty();
    if blocks.is_empty() && !entry.merits_details() && !is_program {
        return None;
    }
    let regions = &entry.regions[..entry.regions.len().min(scope.parts)];
    let heading = if entry.regions.len() < row.regions.len() { "Other region" } else { "Region" };
    blocks.extend(rows::of_regions(heading, regions, scope));
    blocks.extend(rows_beyond(entry.regions.len(), scope));
    let throughput = rows::throughput(row);
    if row.metrics.len() > 1 || throughput.is_some() {
        let mut metrics: Vec<_> = row.metrics.iter().collect();
        metrics.sort_by_key(|it| metric_order(&it.metric));
        let columns = [
            ("Metric", Left),
            ("Base → head", Right),
            ("Change", Right),
            ("Interval", Right),
            ("Verdict", Left),
            ("Source", Left),
        ];
        let mut rows: Vec<_> =
            metrics.into_iter().take(METRICS).map(|it| metric_row(entry, it)).collect();
        if let Some(throughput) = throughput {
            let mut cells = vec![text("throughput"), text(throughput)];
            cells.resize(columns.len(), Line::default());
            rows.push(cells.into());
        }
        blocks.push(Block::Table(Table::new(&columns, rows)));
    }
    let is_the_point = entry.imported || is_program;
    let parts = if is_the_point { scope.parts } else { scope.parts.min(scope.supporting_parts) };
    let scope = &Scope { parts, ..*scope };
    for (kind, heading) in PART_KINDS {
        let parts: Vec<_> = row.parts.iter().filter(|part| part.kind == kind).collect();
        let is_told_otherwise = match kind {
            PartKind::Region => !row.regions.is_empty(),
            // Where nothing changed, the differences between two profiles are chance.
            PartKind::Function => entry.is_command && !entry.changed(),
            _ => entry.is_command,
        };
        if !parts.is_empty() && !is_told_otherwise {
            let columns = [
                (heading, Left),
                ("Metric", Left),
                ("Base → head", Right),
                ("Difference", Right),
                ("Change", Right),
            ];
            let rows = parts.iter().take(scope.parts).map(|part| part_row(part)).collect();
            blocks.push(Block::Table(Table::new(&columns, rows)));
            blocks.extend(rows_beyond(parts.len(), scope));
        }
    }
    if entry.is_command {
        blocks.extend(head_of_command(entry, scope));
    }
    let change = row.change.map(|it| format!(", {}", numbers::change(it.estimate)));
    let heading = name(&entry.name).text(": ").text(word(row.verdict));
    // Where causes are named, a terminal needs no table to repeat them.
    let in_terminal = is_the_point || (row.causes.is_empty() && !row.parts.is_empty());
    section(heading.text(change.unwrap_or_default()), in_terminal, blocks)
}

fn head_of_command(entry: &Entry, scope: &Scope) -> Vec<Block> {
    const HOTSPOTS: usize = 5;
    let Some(head) = &entry.row.head else { return Vec::new() };
    let mut blocks = Vec::new();
    if !entry.changed() {
        let scope = Scope { parts: HOTSPOTS, ..*scope };
        blocks.extend(run_parts::table(
            &Ranked::of(head, PartKind::Function),
            "Function on the head",
            &scope,
        ));
    }
    if head.parts_of(PartKind::Thread).count() > 1 {
        blocks.extend(run_parts::table(
            &Ranked::of(head, PartKind::Thread),
            "Thread on the head",
            scope,
        ));
    }
    blocks.extend(run_parts::over_ranks(head, "Over the head's ranks", scope));
    blocks
}

/// More than any source measures, so that only a made-up comparison loses one.
const METRICS: usize = 64;

fn metric_row(entry: &Entry, metric: &MetricChange) -> TableRow {
    let quantities = [metric.base, metric.head].map(|value| Some((value, metric.unit.as_str())));
    let verdict = metric.verdict.map(|it| Line::default().badge(rows::tone(it), word(it)));
    TableRow::from(vec![
        text(metric_label(&metric.metric)),
        text(entry.transition_in(&metric.metric, quantities)),
        text(numbers::metric_change(metric)),
        toned(Tone::Muted, metric.change.and_then(numbers::interval).unwrap_or_default()),
        verdict.unwrap_or_default(),
        toned(Tone::Muted, &metric.source),
    ])
}

fn part_row(part: &PartChange) -> TableRow {
    let value = |value| quantity(value, &part.unit);
    let (difference, change) = match (part.base, part.head) {
        (Some(base), Some(head)) => (
            numbers::signed(head - base, &part.unit),
            if base > 0.0 { numbers::change(head / base - 1.0) } else { "n/a".to_owned() },
        ),
        (None, Some(_)) => (String::new(), "head only".to_owned()),
        (Some(_), None) => (String::new(), "base only".to_owned()),
        (None, None) => Default::default(),
    };
    TableRow::from(vec![
        name(&part.name),
        text(metric_label(&part.metric)),
        text(transition(part.base.map(value), part.head.map(value))),
        text(difference).sorted_by(part.head.zip(part.base).map(|(head, base)| head - base)),
        text(change),
    ])
}
