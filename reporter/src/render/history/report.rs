//! What a report says about a history, in reading order.

use super::chart;
use super::links::Links;
use super::trend::sparkline;
use crate::comparison::{Change, Outcome, Verdict};
use crate::history::{Drift, History, Point};
use crate::render::document::Align::{Left, Right};
use crate::render::document::{
    Block, Document, Line, Section, Table, TableRow, Tone, name, text, toned,
};
use crate::render::numbers;
use crate::render::ranking::{VERDICTS, word};
use crate::render::report::tone;
use crate::text::{counted, truncate};

/// With more benchmarks, those that have not moved are folded away.
const FEW_ROWS: usize = 10;
const BARS: u32 = 12;
pub(super) const WIDEST_SUBJECT: usize = 60;

/// For a terminal, or for release notes.
pub fn summary(history: &History, names: &[String]) -> Document {
    let mut document = opening(history);
    let all = || history.benchmarks.iter().zip(names);
    let is_leading = |drift: &Drift| {
        names.len() <= FEW_ROWS
            || !matches!(drift.verdict, Verdict::Unchanged | Verdict::Added | Verdict::Removed)
    };
    document.blocks.extend(table(history, all().filter(|(it, _)| is_leading(it)), true));
    document.blocks.push(context(history));
    let others = Vec::from_iter(all().filter(|(it, _)| !is_leading(it)));
    let heading = text(counted(others.len(), "other benchmark"));
    let section =
        |table| Block::Section(Section { heading, in_terminal: true, blocks: vec![table] });
    document.blocks.extend(table(history, others.into_iter(), true).map(section));
    document
}

/// The table, and then each benchmark's chart with its steps.
pub fn page(history: &History, names: &[String]) -> Document {
    let mut document = opening(history);
    let all = || history.benchmarks.iter().zip(names);
    document.blocks.push(context(history));
    // A long table would bury the charts, so only the biggest movers come before them.
    document.blocks.extend(table(history, all().take(FEW_ROWS), false));
    for (rank, (drift, label)) in all().enumerate().filter(|(_, (it, _))| !it.points.is_empty()) {
        let heading = name(label).text(format!(" {} ", estimate(drift.change)));
        let figure = Block::Figure { file_name: chart::file_name(rank), title: label.clone() };
        document.blocks.push(Block::Section(Section {
            heading: heading.badge(tone(drift.verdict), word(drift.verdict)),
            in_terminal: false,
            blocks: [figure].into_iter().chain(steps(history, drift)).collect(),
        }));
    }
    if names.len() > FEW_ROWS {
        let heading = text(counted(names.len() - FEW_ROWS, "other benchmark"));
        let blocks = Vec::from_iter(table(history, all().skip(FEW_ROWS), false));
        document.blocks.push(Block::Section(Section { heading, in_terminal: false, blocks }));
    }
    document
}

pub(super) fn alerts(errors: &[String], warnings: &[String]) -> Vec<Block> {
    let kinds = [(Tone::Bad, errors), (Tone::Caution, warnings)];
    let present = kinds.into_iter().filter(|(_, messages)| !messages.is_empty());
    present.map(|(tone, all)| Block::Alerts(tone, all.iter().map(text).collect())).collect()
}

fn opening(history: &History) -> Document {
    let count = |verdict| history.benchmarks.iter().filter(|it| it.verdict == verdict).count();
    let counts = VERDICTS.into_iter().filter(|verdict| count(*verdict) > 0);
    let counts = Vec::from_iter(counts.map(|it| format!("{} {}", count(it), word(it))));
    let unrecorded = (history.span.tip() - history.end) as usize;
    let counts = match (counts.join(", "), unrecorded) {
        (counts, _) if counts.is_empty() => "no records".to_owned(),
        (counts, 0) => counts,
        (counts, _) => format!("{counts}; {} not recorded", counted(unrecorded, "newer commit")),
    };
    let doubts = count(Verdict::Inconclusive) + count(Verdict::Slower) + unrecorded;
    let tone = match history.verdict {
        Outcome::Pass if doubts == 0 => Tone::Good,
        Outcome::Pass => Tone::Caution,
        _ => Tone::Bad,
    };
    let title = text("Since ").name(&history.span.label).text(format!(": {counts}"));
    Document { title, tone, blocks: alerts(&history.errors, &history.warnings) }
}

fn context(history: &History) -> Block {
    let (span, links) = (&history.span, Links(history.web_url.as_deref()));
    if span.tip() == 0 {
        let advice = "No commit follows it. `--since` names an earlier start.";
        return Block::Paragraph(toned(Tone::Muted, advice));
    }
    let last = span.commit(if history.end > 0 { history.end } else { span.tip() });
    let line =
        toned(Tone::Muted, format!("{} from ", counted(last_place(history) as usize, "commit")));
    let line =
        line.linked(&span.label, links.commit_url(&span.commits[0].id)).toned(Tone::Muted, " to ");
    let label = last.tags.first().map_or(last.short(), String::as_str);
    let line = line.linked(label, links.commit_url(&last.id));
    let threshold =
        history.benchmarks.first().map(|it| it.threshold).filter(|_| has_one_threshold(history));
    let threshold =
        threshold.map(|it| format!(" The drift threshold is {}.", numbers::percent(it)));
    Block::Paragraph(line.toned(Tone::Muted, format!(".{}", threshold.unwrap_or_default())))
}

fn last_place(history: &History) -> u32 {
    if history.end > 0 { history.end } else { history.span.tip() }
}

fn has_one_threshold(history: &History) -> bool {
    history.benchmarks.windows(2).all(|pair| pair[0].threshold == pair[1].threshold)
}

fn estimate(change: Option<Change>) -> String {
    change.map(|it| numbers::change(it.estimate)).unwrap_or_default()
}

/// The cells of a change and of its interval.
pub(super) fn change_cells(change: Option<Change>, verdict: Verdict) -> [Line; 2] {
    let has_moved = matches!(verdict, Verdict::Slower | Verdict::Faster);
    let shown = toned(if has_moved { tone(verdict) } else { Tone::Plain }, estimate(change));
    let interval = change.filter(|it| it.low != it.high).and_then(numbers::interval);
    [
        shown.sorted_by(change.map(|it| it.estimate)),
        toned(Tone::Muted, interval.unwrap_or_default()),
    ]
}

fn table<'a>(
    history: &History,
    rows: impl Iterator<Item = (&'a Drift, &'a String)>,
    names_steps: bool,
) -> Option<Block> {
    let has_one_threshold = has_one_threshold(history);
    let row = |(drift, label): (&Drift, &String)| {
        let [change, interval] = change_cells(drift.change, drift.verdict);
        let threshold =
            if has_one_threshold { String::new() } else { numbers::percent(drift.threshold) };
        let verdict = Line::default().badge(tone(drift.verdict), word(drift.verdict));
        let verdict = verdict.text(if drift.gates { "" } else { " (not gating)" });
        let trend = toned(Tone::Muted, trend(history, drift));
        let mut remarks = Vec::from_iter(drift.reason.as_ref().map(text));
        if names_steps && matches!(drift.verdict, Verdict::Slower | Verdict::Faster) {
            remarks.extend(drift.largest.iter().filter_map(|point| step(history, point)));
            remarks.extend(drift.largest.is_empty().then(|| text("no single commit stands out")));
        }
        let cells = vec![name(label), trend, change, interval, text(threshold), verdict];
        TableRow { remarks, ..cells.into() }
    };
    let rows = Vec::from_iter(rows.map(row));
    let columns = [
        ("Benchmark", Left),
        ("Trend", Left),
        ("Change", Right),
        ("Interval", Right),
        ("Threshold", Right),
        ("Verdict", Left),
    ];
    (!rows.is_empty()).then(|| Block::Table(Table::of_benchmarks(&columns, rows)))
}

/// The total at evenly spaced commits, so that the rows of a table can be read against each other.
fn trend(history: &History, drift: &Drift) -> String {
    if drift.points.is_empty() {
        return String::new();
    }
    let steps = history.end.clamp(1, BARS - 1);
    let total = |index: u32| {
        let place = u64::from(history.end) * u64::from(index) / u64::from(steps);
        let before = drift.points.partition_point(|point| u64::from(point.place) <= place);
        drift.points[..before].last().map_or(0.0, |point| point.total().log)
    };
    sparkline(&Vec::from_iter((0..=steps).map(total)), drift.threshold)
}

/// `+4.1% 9f9094e Subject, in function at file:line`.
fn step(history: &History, point: &Point) -> Option<Line> {
    let (commit, links) = (history.span.commit(point.place), Links(history.web_url.as_deref()));
    let step = point.step?;
    let line = text(format!("{} ", estimate(Some(step.measurement.ratio.change()))));
    let line = links.commit(line, &commit.id).text(format!(" {}", subject(history, point)));
    Some(match history.cause_of(point) {
        Some(it) => {
            links.function(line.text(", in "), &it.function, it.location.as_ref(), &commit.id)
        }
        None => line,
    })
}

pub(super) fn subject(history: &History, point: &Point) -> String {
    let subject = truncate(&history.span.commit(point.place).subject, WIDEST_SUBJECT);
    match point.step.map_or(0, |step| point.place - step.base - 1) {
        0 => subject,
        spanned => {
            format!("{subject} (with the {} before it)", counted(spanned as usize, "commit"))
        }
    }
}

fn steps(history: &History, drift: &Drift) -> Option<Block> {
    let links = Links(history.web_url.as_deref());
    let row = |point: &Point| {
        let (commit, measurement) = (history.span.commit(point.place), point.step?.measurement);
        let [change, interval] =
            change_cells(Some(measurement.ratio.change()), measurement.verdict);
        let cause = history.cause_of(point).map(|it| {
            links.function(Line::default(), &it.function, it.location.as_ref(), &commit.id)
        });
        let what =
            links.commit(Line::default(), &commit.id).text(format!(" {}", subject(history, point)));
        Some(
            vec![
                what.sorted_by(Some(point.place.into())),
                change,
                interval,
                cause.unwrap_or_default(),
            ]
            .into(),
        )
    };
    let rows = Vec::from_iter(chart::notable_steps(drift).into_iter().filter_map(row));
    let columns = [("Commit", Left), ("Step", Right), ("Interval", Right), ("Function", Left)];
    (!rows.is_empty()).then(|| Block::Table(Table::new(&columns, rows)))
}
