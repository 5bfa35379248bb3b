//! What a report says about a bisection.

use anyhow::Result;
use paceline_model::store;

use super::data::bounds;
use super::links::Links;
use super::report::{WIDEST_SUBJECT, alerts, change_cells};
use crate::bisect::{Bisection, Culprit, Spread};
use crate::comparison::{Comparison, Method, Outcome, Row, RowName, Side, Verdict};
use crate::render::csv::{Text, finish, origin, writer};
use crate::render::document::Align::{Left, Right};
use crate::render::document::{Block, Document, Line, Table, TableRow, Tone, name, text, toned};
use crate::render::report::{short_commit, tone};
use crate::render::{Format, folded, html, markdown, numbers, ranking, terminal};
use crate::text::{counted, truncate};

const HEADER: &str = "commit,subject,benchmark,change,low,high,verdict,function,package,target\n";
const NAMED_COMMITS: usize = 10;

pub fn bisection(bisection: &Bisection, format: Format) -> Result<String> {
    Ok(match format {
        Format::Json => store::to_json(bisection),
        Format::Csv => csv(bisection)?,
        Format::Folded => bisection.culprits.iter().map(stacks).collect(),
        Format::Human => terminal::write(&document(bisection)),
        Format::Markdown => markdown::write(&document(bisection)),
        Format::Html => html::write(&document(bisection), &[]),
    })
}

fn document(bisection: &Bisection) -> Document {
    let links = Links(bisection.web_url.as_deref());
    let mut blocks = alerts(&bisection.errors, &bisection.warnings);
    let mut culprits = bisection.culprits.clone();
    for doubtful in &bisection.unconfirmed {
        match culprits
            .iter_mut()
            .find(|it| (&it.base, &it.commit) == (&doubtful.base, &doubtful.commit))
        {
            Some(same) => same.benchmarks.extend_from_slice(&doubtful.benchmarks),
            None => culprits.push(doubtful.clone()),
        }
    }
    let rows = Vec::from_iter(culprits.iter().flat_map(|culprit| rows(culprit, links)));
    if !rows.is_empty() {
        let columns = [
            ("Benchmark", Left),
            ("Change", Right),
            ("Interval", Right),
            ("Verdict", Left),
            ("Function", Left),
        ];
        blocks.push(Block::Table(Table::new(&columns, rows)));
    }
    if !bisection.spread.is_empty() {
        blocks.push(Block::List(bisection.spread.iter().map(|it| spread(it, links)).collect()));
    }
    let (commits, comparisons) =
        (counted(bisection.commits, "commit"), counted(bisection.comparisons, "comparison"));
    let context = toned(Tone::Muted, format!("{commits} from ")).name(&bisection.good.label);
    let context = context.toned(Tone::Muted, " to ").name(&bisection.bad.label);
    blocks.push(Block::Paragraph(context.toned(Tone::Muted, format!(", in {comparisons}."))));
    let tone = if bisection.verdict == Outcome::Pass { Tone::Good } else { Tone::Bad };
    Document { title: headline(bisection), tone, blocks }
}

fn headline(bisection: &Bisection) -> Line {
    let blamed = bisection.culprits.iter().flat_map(|it| &it.benchmarks).map(|row| &row.key);
    let slower = counted(std::collections::BTreeSet::from_iter(blamed).len(), "benchmark");
    let is_spread = !bisection.spread.is_empty();
    let line = match (&bisection.culprits[..], bisection.verdict) {
        ([], Outcome::Pass) => {
            return text("Nothing is slower than at ").name(&bisection.good.label);
        }
        ([], Outcome::Error) => return text("Could not tell whether anything is slower"),
        ([], _) if is_spread => return text("The slowdown is spread over many commits"),
        ([], _) => return text("No commit could be confirmed as the cause"),
        ([only], _) if only.skipped.is_empty() => name(short_commit(&only.commit)),
        ([only], _) => text(format!("One of {}", counted(only.skipped.len() + 1, "commit"))),
        (several, _) => text(counted(several.len(), "commit")),
    };
    let rest = if is_spread { ", and more is spread over many" } else { "" };
    line.text(format!(" made {slower} slower{rest}"))
}

fn rows(culprit: &Culprit, links: Links) -> Vec<TableRow> {
    let subject = truncate(&culprit.subject, 2 * WIDEST_SUBJECT);
    let mut heading =
        vec![links.commit(Line::default(), &culprit.commit).text(format!(" {subject}"))];
    heading.extend(
        culprit.merged_by.iter().map(|it| links.commit(toned(Tone::Muted, "merged by "), it)),
    );
    if !culprit.skipped.is_empty() {
        let count = counted(culprit.skipped.len(), "commit");
        let line = text(format!("or the {count} before it, which could not be measured:"));
        let named = culprit.skipped.iter().rev().take(NAMED_COMMITS);
        let line = named.fold(line, |line, commit| links.commit(line.text(" "), commit));
        heading.push(line.text(if culprit.skipped.len() > NAMED_COMMITS { " …" } else { "" }));
    }
    let names = ranking::display_names(culprit.benchmarks.iter().map(|row| &row.key));
    let row = |label: String, row: &Row| {
        let [change, interval] = change_cells(row.change, row.verdict);
        let cause = row.causes.first().map(|it| {
            links.function(Line::default(), &it.function, it.location.as_ref(), &culprit.commit)
        });
        let verdict = Line::default().badge(tone(row.verdict), ranking::word(row.verdict));
        let summary = row.explanation.iter().map(|it| toned(Tone::Muted, &it.summary));
        let remarks = row.reason.iter().map(text).chain(summary).collect();
        TableRow {
            remarks,
            ..vec![name(label), change, interval, verdict, cause.unwrap_or_default()].into()
        }
    };
    let mut rows = Vec::new();
    for (benchmark, label) in culprit.benchmarks.iter().zip(&names) {
        rows.push(row(label.clone(), benchmark));
        for region in benchmark.regions.iter().filter(|it| it.verdict == Verdict::Slower) {
            rows.push(row(
                RowName { benchmark: label, chain: Some(&region.key.name) }.shown(),
                region,
            ));
        }
    }
    if let Some(first) = rows.first_mut() {
        first.heading = heading;
    }
    rows
}

fn spread(spread: &Spread, links: Links) -> Line {
    let (change, commits) =
        (numbers::change(spread.change.estimate), counted(spread.commits, "commit"));
    let line = name(&spread.key.name).text(format!(": {change} is spread over {commits}, from "));
    let line = links.commit(links.commit(line, &spread.after).text(" to "), &spread.until);
    line.text(", and none of them is slower by the threshold")
}

/// A slowdown that is spread over many commits has their range in the place of a commit.
fn csv(bisection: &Bisection) -> Result<String> {
    let mut writer = writer(HEADER);
    for culprit in bisection.culprits.iter().chain(&bisection.unconfirmed) {
        for row in &culprit.benchmarks {
            let what = (&culprit.commit, Text(&culprit.subject), Text(&row.key.name));
            let function = Text(row.causes.first().map_or("", |cause| &cause.function));
            writer.serialize((
                what,
                bounds(row.change),
                row.verdict,
                function,
                origin(&row.key),
            ))?;
        }
    }
    for Spread { key, change, after, until, .. } in &bisection.spread {
        let what = (format!("{after}..{until}"), "", Text(&key.name));
        writer.serialize((what, bounds(Some(*change)), Verdict::Slower, "", origin(key)))?;
    }
    finish(writer)
}

/// The stacks of its rows, under its commit.
fn stacks(culprit: &Culprit) -> String {
    let empty = Comparison::new(Method::Paired, Side::default(), Side::default());
    let lines = folded::comparison(&Comparison { benchmarks: culprit.benchmarks.clone(), ..empty });
    lines.lines().map(|line| format!("{};{line}\n", short_commit(&culprit.commit))).collect()
}
