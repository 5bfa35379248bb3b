//! A run: each benchmark's numbers, then the breakdowns and the testbed.

use paceline_model::metric::name as metric;
use paceline_model::{Benchmark, Metric, PartKind, Run};

use super::common::{PART_KINDS, place, section, short_commit};
use super::run_parts::{self, Ranked};
use super::scope::Scope;
use super::{skipped, testbed};
use crate::render::chart::Subject;
use crate::render::document::Align::{Left, Right};
use crate::render::document::{Block, Document, Line, Table, TableRow, Tone, name, text, toned};
use crate::render::numbers::{
    self, main_metric, metric_label, metric_order, metric_value, quantity,
};
use crate::render::ranking::FEW_ROWS;
use crate::text::counted;

const COUNTERS: usize = 6;
const HOTSPOTS: usize = 3;

/// `names` holds what each of the run's benchmarks is called.
pub fn run(run: &Run, names: &[String], scope: &Scope) -> Document {
    let named = || run.benchmarks.iter().zip(names);
    // A terminal shows a breakdown in full where it is the point, and a digest otherwise.
    let in_full = |benchmark: &Benchmark| {
        names.len() <= FEW_ROWS || benchmark.parts.iter().any(|it| it.kind != PartKind::Function)
    };
    let mut blocks = Vec::new();
    if !names.is_empty() {
        let only_time =
            named().all(|(it, _)| main_metric(&it.metrics).is_none_or(|it| it == metric::TIME));
        let columns = [
            ("Benchmark", Left),
            ("Metric", Left),
            (if only_time { "Time" } else { "Value" }, Right),
            ("Range of repeats", Right),
            ("Throughput", Right),
            ("", Left),
        ];
        let with_digest =
            |index| names.len() > FEW_ROWS && (!scope.terse || index >= scope.sections);
        let rows = named()
            .enumerate()
            .map(|(index, (it, name))| row(it, name, only_time, with_digest(index)));
        blocks.push(Block::Table(Table::of_benchmarks(&columns, rows.collect())));
    }
    blocks.extend(scope.bounded(named().enumerate().filter_map(|(index, (benchmark, it))| {
        section(name(it), in_full(benchmark), breakdown(benchmark, index, scope))
    })));
    blocks.extend(scope.appendix(skipped::section(&run.skipped, scope), &run.notes));
    blocks.extend(testbed::of_one(&run.testbed, scope));
    Document { title: title(run), tone: Tone::Plain, blocks }
}

fn title(run: &Run) -> Line {
    let mut title = text(counted(run.benchmarks.len(), "benchmark"));
    if let Some(revision) = &run.revision {
        title = title.text(" at ").name(short_commit(&revision.commit));
        title = title.text(if revision.dirty { " with uncommitted edits" } else { "" });
    }
    if let Some(rank) = run.rank {
        title = title.text(format!("; rank {} of {}", rank.index, rank.count));
    }
    if let failed @ 1.. = run.benchmarks.iter().filter(|it| it.failure.is_some()).count() {
        title = title.text(format!("; {failed} failed"));
    }
    skipped::clause(title, &run.skipped)
}

fn row(benchmark: &Benchmark, shown_name: &str, only_time: bool, with_digest: bool) -> TableRow {
    let main = main_metric(&benchmark.metrics);
    let measured = main.map(|main| &benchmark.metrics[main]);
    let failed = benchmark.failure.as_ref().map(|_| Line::default().badge(Tone::Bad, "failed"));
    let cells = vec![
        name(shown_name),
        text(main.filter(|_| !only_time).map(metric_label).unwrap_or_default()),
        text(measured.map_or("–".to_owned(), metric_value)).sorted_by(measured.map(|it| it.value)),
        toned(Tone::Muted, measured.and_then(range).unwrap_or_default()),
        text(numbers::throughput(benchmark).unwrap_or_default()),
        failed.unwrap_or_default(),
    ];
    let mut remarks = Vec::from_iter(benchmark.failure.as_ref().map(text));
    if with_digest {
        remarks.extend(digest(benchmark));
    }
    if benchmark.testbed.is_some() {
        remarks.push(toned(Tone::Caution, "kept from an earlier run on another testbed"));
    }
    remarks.extend(benchmark.notes.iter().map(|note| toned(Tone::Muted, note)));
    remarks.retain(|remark| !remark.is_empty());
    TableRow { remarks, ..cells.into() }
}

/// The first counters on one line, then the hottest functions.
fn digest(benchmark: &Benchmark) -> Vec<Line> {
    let counters = ordered(benchmark).into_iter().skip(1).take(COUNTERS);
    let counters =
        counters.map(|(name, it)| format!("{} {}", metric_label(name), metric_value(it)));
    let mut lines = vec![toned(Tone::Muted, counters.collect::<Vec<_>>().join(" · "))];
    let functions = Ranked::of(benchmark, PartKind::Function);
    for part in functions.parts.iter().take(HOTSPOTS) {
        let Some(share) = functions.share(part) else { continue };
        let line = text(format!("{} in ", numbers::share(share))).name(&part.name);
        lines.push(match &part.location {
            Some(location) => line.text(", ").name(place(location)),
            None => line,
        });
    }
    lines
}

fn breakdown(benchmark: &Benchmark, index: usize, scope: &Scope) -> Vec<Block> {
    let mut blocks = scope.figures(Subject::Benchmark(index));
    if benchmark.metrics.len() > 1 {
        let row = |(name, it): (&str, &Metric)| {
            let cells = vec![
                text(metric_label(name)),
                text(metric_value(it)),
                toned(Tone::Muted, &it.source),
            ];
            TableRow::from(cells)
        };
        let columns = [("Metric", Left), ("Value", Right), ("Source", Left)];
        let rows = ordered(benchmark).into_iter().map(row).collect();
        blocks.push(Block::Table(Table::new(&columns, rows)));
    }
    for (kind, heading) in PART_KINDS {
        blocks.extend(run_parts::table(&Ranked::of(benchmark, kind), heading, scope));
    }
    blocks.extend(run_parts::over_ranks(benchmark, "Over the ranks", scope));
    blocks
}

fn ordered(benchmark: &Benchmark) -> Vec<(&str, &Metric)> {
    let mut metrics: Vec<_> = benchmark.metrics.iter().map(|(it, of)| (it.as_str(), of)).collect();
    metrics.sort_by_key(|(name, _)| metric_order(name));
    metrics
}

fn range(metric: &Metric) -> Option<String> {
    let repeats = || metric.repeats.iter().copied().filter(|_| metric.repeats.len() > 1);
    let ends = [repeats().reduce(f64::min)?, repeats().reduce(f64::max)?];
    Some(ends.map(|end| quantity(end, &metric.unit)).join(" – "))
}
