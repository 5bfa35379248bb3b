//! A history for scripts, spreadsheets and flame graph tools.

use std::io::{self, Write};

use paceline_model::{BenchmarkKey, SCHEMA, is_default};
use serde::Serialize;

use crate::comparison::{Change, Code, Outcome, Verdict};
use crate::history::{History, Point, RecordedCause};
use crate::render::csv::{Text, origin};
use crate::render::folded::frame;

const HEADER: &str = "benchmark,commit,change,low,high,total,verdict,function,package,target\n";

/// Without its `benchmarks`.
#[derive(Serialize)]
struct Whole<'a> {
    schema: u32,
    verdict: Outcome,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    errors: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [String],
    since: &'a str,
    commits: Vec<Commit<'a>>,
}

#[derive(Serialize)]
struct Commit<'a> {
    commit: &'a str,
    subject: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    releases: &'a [String],
}

/// Without its `points`.
#[derive(Serialize)]
struct Benchmark<'a> {
    #[serde(flatten)]
    key: &'a BenchmarkKey,
    verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    gate: bool,
    threshold: f64,
    change: Option<Change>,
    largest_steps: Vec<Step<'a>>,
}

#[derive(Serialize)]
struct Step<'a> {
    commit: &'a str,
    /// Only where it is not the commit just before.
    #[serde(skip_serializing_if = "Option::is_none")]
    base: Option<&'a str>,
    change: Option<Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<Code>,
    /// This and `total` are left out where the same code leaves nothing to say.
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total: Option<Change>,
    #[serde(skip_serializing_if = "is_default")]
    direct: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<&'a RecordedCause>,
}

impl<'a> Step<'a> {
    fn of(history: &'a History, point: &Point) -> Self {
        const NONE: Change = Change { estimate: 0.0, low: Some(0.0), high: Some(0.0) };
        let id = |place| history.span.commit(place).id.as_str();
        let is_same = point.step.is_some_and(|step| step.has_same_code);
        Self {
            commit: id(point.place),
            base: point.step.filter(|step| step.base + 1 < point.place).map(|step| id(step.base)),
            change: point
                .step
                .map(|step| if is_same { NONE } else { step.measurement.ratio.change() }),
            code: is_same.then_some(Code::Same),
            verdict: point.step.filter(|_| !is_same).map(|step| step.measurement.verdict),
            total: (!is_same || point.is_direct).then(|| point.total().change()),
            direct: point.is_direct,
            cause: history.cause_of(point),
        }
    }
}

pub fn json(history: &History, out: &mut impl Write) -> io::Result<()> {
    let commits = history.span.commits.iter();
    let whole = Whole {
        schema: SCHEMA,
        verdict: history.verdict,
        errors: &history.errors,
        warnings: &history.warnings,
        since: &history.span.label,
        commits: commits
            .map(|it| Commit { commit: &it.id, subject: &it.subject, releases: &it.tags })
            .collect(),
    };
    // Most points say only that a commit left the code alone, in the same words for each benchmark.
    let mut untouched = vec![Vec::new(); history.span.commits.len()];
    with_list(out, &whole, "benchmarks", &history.benchmarks, |out, drift| {
        let benchmark = Benchmark {
            key: &drift.key,
            verdict: drift.verdict,
            reason: drift.reason.as_deref(),
            gate: drift.gates,
            threshold: drift.threshold,
            change: drift.change,
            largest_steps: drift.largest.iter().map(|point| Step::of(history, point)).collect(),
        };
        with_list(out, &benchmark, "points", &drift.points, |out, point| {
            let is_plain =
                point.step.is_some_and(|it| it.has_same_code && it.base + 1 == point.place);
            if !is_plain || point.is_direct {
                return Ok(serde_json::to_writer(out, &Step::of(history, point))?);
            }
            let text = &mut untouched[point.place as usize];
            if text.is_empty() {
                *text = serde_json::to_vec(&Step::of(history, point))?;
            }
            out.write_all(text)
        })
    })?;
    writeln!(out)
}

/// An object with one more field, a list that is written item by item, since it may have millions.
fn with_list<W: Write, T>(
    out: &mut W,
    object: &impl Serialize,
    field: &str,
    items: &[T],
    mut write: impl FnMut(&mut W, &T) -> io::Result<()>,
) -> io::Result<()> {
    let mut opening = serde_json::to_string(object)?;
    opening.pop();
    write!(out, "{opening},\"{field}\":[")?;
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            out.write_all(b",")?;
        }
        write(out, item)?;
    }
    out.write_all(b"]}")
}

pub(super) fn bounds(change: Option<Change>) -> [Option<f64>; 3] {
    change.map(|it| [Some(it.estimate), it.low, it.high]).unwrap_or_default()
}

/// For each benchmark the whole span, with no commit, and then each commit that changed its code.
pub fn csv(history: &History, out: &mut impl Write) -> io::Result<()> {
    out.write_all(HEADER.as_bytes())?;
    for drift in &history.benchmarks {
        let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
        let mut line =
            |commit: &str, change, total: Option<Change>, verdict: Option<Verdict>, function| {
                let numbers = (bounds(change), total.map(|it| it.estimate));
                writer.serialize((
                    Text(&drift.key.name),
                    commit,
                    numbers,
                    verdict,
                    Text(function),
                    origin(&drift.key),
                ))
            };
        line("", drift.change, drift.change, Some(drift.verdict), "")?;
        for step in
            drift.points.iter().map(|it| Step::of(history, it)).filter(|it| it.total.is_some())
        {
            let function = step.cause.map_or("", |cause| &cause.function);
            line(step.commit, step.change, step.total, step.verdict, function)?;
        }
        writer.flush()?;
        out.write_all(writer.get_ref())?;
    }
    Ok(())
}

/// `benchmark;commit;function WEIGHT` for each step that is surely slower, in hundredths of a percent.
pub fn folded(history: &History, names: &[String]) -> String {
    let mut lines = String::new();
    for (drift, name) in history.benchmarks.iter().zip(names) {
        for point in &drift.points {
            let ratio = point.step.map(|step| step.measurement.ratio);
            let Some(ratio) = ratio.filter(|ratio| ratio.low() > 0.0) else { continue };
            let function = history.cause_of(point).map(|cause| cause.function.as_str());
            let frames = [Some(name.as_str()), Some(history.span.short(point.place)), function];
            let path = Vec::from_iter(frames.into_iter().flatten().map(frame)).join(";");
            lines += &format!("{path} {:.0}\n", ratio.log.exp_m1() * 1e4);
        }
    }
    lines
}
