//! The table of a comparison's benchmarks, with the reason for each verdict under its row.

use paceline_host::observe::add_once;
use paceline_model::metric::name as metric;

use super::causes;
use super::groups::Group;
use super::scope::Scope;
use crate::comparison::{Change, Code, MetricChange, Row, Verdict};
use crate::render::document::Align::{Left, Right};
use crate::render::document::{Block, Line, Table, TableRow, Tone, name, text, toned};
use crate::render::numbers::{self, is_noise, metric_change, metric_label, metric_order};
use crate::render::ranking::{Entry, VERDICTS, word};

const COUNTERS: usize = 5;
/// Under a cause with more rows than this, only the worst shows its counters.
const ROWS_WITH_EVIDENCE: usize = 3;

/// The members of `groups` whose ranks are wanted, each group under its cause.
pub fn table(groups: &[Group], is_wanted: impl Fn(usize) -> bool, scope: &Scope) -> Option<Block> {
    let mut rows: Vec<(&Entry, TableRow)> = Vec::new();
    let mut last_heading = Vec::new();
    for group in groups {
        let wanted = group.members.iter().filter(|(rank, _)| is_wanted(*rank));
        let is_brief = group.cause().is_some() && group.members.len() > ROWS_WITH_EVIDENCE;
        // A change in memory is never out of sight, even if the worst row has none.
        let in_memory = |entry: &Entry| entry.memory_changes().next().is_some();
        let shows_memory = in_memory(group.worst.1);
        let row = |&(rank, entry): &(usize, _)| {
            let with_evidence =
                !is_brief || rank == group.worst.0 || !shows_memory && in_memory(entry);
            let remarks = remarks(entry, with_evidence, scope);
            (entry, TableRow { remarks, ..Vec::new().into() })
        };
        let mut members: Vec<_> = wanted.map(row).collect();
        let heading = match group.cause() {
            _ if members.is_empty() => continue,
            Some(_) => [causes::heading(group, scope), take_shared_remarks(&mut members)].concat(),
            // Without a heading of their own, these would seem to belong to the cause above.
            None if last_heading.is_empty() => Vec::new(),
            None if group.worst.1.changed() => vec![text("No cause was found")],
            None => vec![text("Other benchmarks")],
        };
        if group.cause().is_some() || heading != last_heading {
            members[0].1.heading.clone_from(&heading);
        }
        last_heading = heading;
        rows.append(&mut members);
    }
    Some(Block::Table(Table { lists_benchmarks: true, ..with_cells("Benchmark", rows)? }))
}

pub fn of_regions(heading: &str, regions: &[Entry], scope: &Scope) -> Option<Block> {
    let row =
        |entry| (entry, TableRow { remarks: remarks(entry, true, scope), ..Vec::new().into() });
    with_cells(heading, regions.iter().map(row).collect()).map(Block::Table)
}

/// Removes the remarks that every one of several rows has, so that they can be said once.
fn take_shared_remarks(rows: &mut [(&Entry, TableRow)]) -> Vec<Line> {
    let [(_, first), _, ..] = &*rows else { return Vec::new() };
    let mut shared = first.remarks.clone();
    shared.retain(|remark| rows.iter().all(|(_, row)| row.remarks.contains(remark)));
    rows.iter_mut().for_each(|(_, row)| row.remarks.retain(|remark| !shared.contains(remark)));
    shared
}

fn with_cells(heading: &str, rows: Vec<(&Entry, TableRow)>) -> Option<Table> {
    let first = rows.first()?.0.row;
    let only_time = rows.iter().all(|(entry, _)| entry.row.metric == metric::TIME);
    let one_threshold = rows.iter().all(|(entry, _)| entry.row.threshold == first.threshold);
    let filled = |(entry, unfilled): (&Entry, TableRow)| {
        let row = entry.row;
        let unless = |is_obvious, shown: String| text(if is_obvious { "" } else { &shown });
        let optional = |shown: Option<String>| shown.unwrap_or_default();
        let [base, head] = entry.quantities();
        let cells = vec![
            name(&entry.name),
            unless(only_time, metric_label(&row.metric)),
            text(entry.transition()).sorted_by(head.or(base).map(|(value, _)| value)),
            toned(if entry.changed() { tone(row.verdict) } else { Tone::Plain }, entry.change())
                .sorted_by(row.change.map(|change| change.estimate)),
            toned(Tone::Muted, optional(row.change.and_then(numbers::interval))),
            unless(one_threshold, numbers::percent(row.threshold)).sorted_by(Some(row.threshold)),
            text(optional(row.resolution.map(numbers::percent))).sorted_by(row.resolution),
            verdict(entry).sorted_by(
                VERDICTS.iter().rev().position(|it| *it == row.verdict).map(|it| it as f64),
            ),
        ];
        TableRow { cells, ..unfilled }
    };
    let columns = [
        (heading, Left),
        ("Metric", Left),
        ("Base → head", Right),
        ("Change", Right),
        ("Interval", Right),
        ("Threshold", Right),
        ("Resolution", Right),
        ("Verdict", Left),
    ];
    Some(Table::new(&columns, rows.into_iter().map(filled).collect()))
}

pub fn tone(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::Slower | Verdict::Failed => Tone::Bad,
        Verdict::Faster => Tone::Good,
        Verdict::Inconclusive => Tone::Caution,
        Verdict::Unchanged => Tone::Muted,
        Verdict::Added | Verdict::Removed => Tone::Plain,
    }
}

fn verdict(entry: &Entry) -> Line {
    let row = entry.row;
    let is_bad = tone(row.verdict) == Tone::Bad;
    let (tone, standing) = match (row.gates, entry.fails) {
        (false, _) if is_bad => (Tone::Caution, " (not gating)"),
        (false, _) => (tone(row.verdict), " (not gating)"),
        _ if row.unchecked => (Tone::Bad, " (not checked)"),
        (true, false) if is_bad => (Tone::Caution, " (accepted)"),
        (true, true) if !is_bad => (Tone::Bad, " (fails the gate)"),
        _ => (tone(row.verdict), ""),
    };
    let code = if row.code == Some(Code::Same) { " (same code)" } else { "" };
    Line::default().badge(tone, word(row.verdict)).text(standing).toned(Tone::Muted, code)
}

fn remarks(entry: &Entry, with_evidence: bool, scope: &Scope) -> Vec<Line> {
    let row = entry.row;
    let mut remarks = Vec::from_iter(row.reason.as_ref().map(text));
    let explanation = row.explanation.as_ref().filter(|_| with_evidence);
    let summary = explanation.map_or("", |explanation| &explanation.summary);
    remarks.push(toned(Tone::Muted, summary));
    remarks.extend(crate::render::history::trend(row));
    let mut moved = if with_evidence { memory(entry, summary) } else { Vec::new() };
    if entry.changed() && with_evidence && !scope.terse {
        moved.extend(counters(entry, summary));
        moved.extend(throughput(row).map(|it| format!("throughput {it}")));
    }
    // Where the time stayed put, memory is the whole reason to look at the row.
    let tone = if entry.changed() { Tone::Muted } else { Tone::Plain };
    remarks.push(toned(tone, moved.join(" · ")));
    let mut notes = row.notes.clone();
    add_once(&mut notes, row.head.iter().flat_map(|it| it.notes.clone()));
    let of_head = notes.len();
    add_once(&mut notes, row.base.iter().flat_map(|it| it.notes.clone()));
    notes[of_head..].iter_mut().for_each(|note| note.insert_str(0, "On the base: "));
    remarks.extend(scope.messages(notes.iter().map(|note| toned(Tone::Muted, note))));
    remarks.retain(|remark| !remark.is_empty());
    remarks
}

/// `allocated bytes 31.3 KiB → 62.5 KiB (+100%)`, for what the summary does not already give.
fn memory(entry: &Entry, summary: &str) -> Vec<String> {
    let is_news = |it: &&MetricChange| {
        it.metric != entry.row.metric && !summary.contains(&metric_label(&it.metric))
    };
    let shown = |it: &MetricChange| {
        let values = [it.base, it.head].map(|value| Some((value, it.unit.as_str())));
        let (label, values) = (metric_label(&it.metric), entry.transition_in(&it.metric, values));
        format!("{label} {values} ({})", metric_change(it))
    };
    entry.memory_changes().filter(is_news).take(COUNTERS).map(shown).collect()
}

/// The counters that moved, apart from those that the row and its other remarks already give.
fn counters(entry: &Entry, summary: &str) -> Vec<String> {
    let row = entry.row;
    let is_news = |it: &&MetricChange| {
        it.metric != row.metric
            && !summary.contains(&metric_label(&it.metric))
            && is_telling(it)
            && entry.memory_changes().all(|memory| memory.metric != it.metric)
    };
    let mut moved: Vec<_> = row.metrics.iter().filter(is_news).collect();
    moved.sort_by_key(|it| (it.verdict != Some(Verdict::Slower), metric_order(&it.metric)));
    let shown = |it: &&MetricChange| format!("{} {}", metric_label(&it.metric), metric_change(it));
    moved.iter().take(COUNTERS).map(shown).collect()
}

fn is_telling(counter: &MetricChange) -> bool {
    let may_be_chance = |change: Change| change.low <= Some(0.0) && change.high >= Some(0.0);
    let moved = (counter.head - counter.base).abs() > 0.01 * counter.base.abs()
        && !counter.change.is_some_and(may_be_chance);
    let judged = matches!(counter.verdict, Some(Verdict::Slower | Verdict::Faster));
    // That instructions stayed put says as much as that they moved.
    judged || counter.metric == metric::INSTRUCTIONS || (moved && !is_noise(counter))
}

pub fn throughput(row: &Row) -> Option<String> {
    let [base, head] = [&row.base, &row.head].map(|it| it.as_ref().and_then(numbers::throughput));
    Some(format!("{} → {}", base?, head?))
}
