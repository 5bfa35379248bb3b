//! A row's other metrics: how each changed, and the verdicts of those that have thresholds.

use std::collections::BTreeMap;

use paceline_model::metric::name;
use paceline_model::{Benchmark, Metric, Metrics};

use super::change::MetricPair;
use super::parts;
use super::reason::{Incomparable, Obstacle, Reason};
use super::work::Work;
use crate::comparison::{Code, MetricChange, Row, Verdict};
use crate::sides::{Sides, Which};

/// Adds the metrics that a side lacks, and the ranks' spread of those that it has.
pub fn add_missing(side: &mut Benchmark, metrics: &Metrics) {
    for (name, metric) in metrics {
        side.metrics.entry(name.clone()).or_insert_with(|| metric.clone()).ranks =
            metric.ranks.clone();
    }
}

/// Gives a command the verdict that one of its other metrics got in turns, which [`compare`] keeps.
pub fn add_paired(command: &mut Row, metric: &str, judged: Row, reason: Option<Reason>) {
    let (Some(base), Some(head)) = (&command.base, &command.head) else { return };
    let Some(change) = shared_metrics(base, head, false).into_iter().find(|it| it.metric == metric)
    else {
        return;
    };
    command.metrics.push(MetricChange {
        change: judged.change,
        verdict: Some(judged.verdict),
        ..change
    });
    if judged.unchecked && !command.unchecked {
        command.unchecked = true;
        let of_metric = |it| Reason::OfMetric { metric: metric.to_owned(), reason: Box::new(it) };
        command.reason = reason.map(|reason| of_metric(reason).to_string());
    }
}

/// Fills `metrics` and `parts` from the row's sides, and applies the thresholds of other metrics.
///
/// The row must have its own verdict already. A slower metric makes it slower, and an inconclusive
/// one keeps it from being unchanged. `obstacle` may rule out a metric that both sides have.
pub fn compare(
    row: &mut Row,
    is_per_unit: bool,
    thresholds: &BTreeMap<String, f64>,
    obstacle: impl Fn(&str) -> Option<Obstacle>,
) {
    let (Some(base), Some(head)) = (&row.base, &row.head) else { return };
    if row.base_failed || matches!(row.verdict, Verdict::Added | Verdict::Removed | Verdict::Failed)
    {
        return;
    }
    let mut metrics = shared_metrics(base, head, is_per_unit);
    let mut unchecked = None;
    for (metric, threshold) in thresholds.iter().filter(|(metric, _)| **metric != row.metric) {
        if let Some(paired) = row.metrics.iter().find(|paired| paired.metric == *metric) {
            metrics
                .iter_mut()
                .filter(|it| it.metric == *metric)
                .for_each(|it| it.clone_from(paired));
            continue;
        }
        match comparable(metric, base, head, is_per_unit)
            .and_then(|it| obstacle(metric).map_or(Ok(it), Err))
        {
            Ok(pair) => set_verdict(&mut metrics, metric, pair.verdict(*threshold)),
            // The same code has the same counts, so they were not taken.
            Err(Obstacle::MissingOnBoth) if row.code == Some(Code::Same) => {}
            Err(obstacle) => {
                unchecked.get_or_insert(Incomparable { metric: metric.clone(), obstacle });
            }
        }
    }
    row.parts = parts::changes(base, head, &row.metric);
    let note = Work::of_benchmarks(base, head, is_per_unit)
        .note()
        .filter(|note| !row.notes.contains(note));
    row.notes.extend(note);
    row.metrics = metrics;
    mirror_own_verdict(row);
    promote_slower_count(row, thresholds);
    let unsettled = row.metrics.iter().find(|it| it.verdict == Some(Verdict::Inconclusive));
    if let Some(unsettled) = unsettled.filter(|_| row.verdict == Verdict::Unchanged) {
        row.reason = Some(Reason::MetricVaries(unsettled.metric.clone()).to_string());
        row.verdict = Verdict::Inconclusive;
    }
    if let Some(metric) = unchecked.filter(|_| !row.unchecked) {
        row.unchecked = true;
        row.reason = Some(Reason::ThresholdNotApplied(metric).to_string());
    }
}

/// A metric's two sides if they may decide a verdict, else why they may not.
pub fn comparable<'a>(
    name: &'a str,
    base: &'a Benchmark,
    head: &'a Benchmark,
    is_per_unit: bool,
) -> Result<MetricPair<'a>, Obstacle> {
    let work = Work::of_benchmarks(base, head, is_per_unit).ratio();
    let (base, head) = match (base.metrics.get(name), head.metrics.get(name)) {
        (Some(base), Some(head)) => (base, head),
        (Some(_), None) => return Err(Obstacle::MissingOn(Which::Head)),
        (None, Some(_)) => return Err(Obstacle::MissingOn(Which::Base)),
        (None, None) => return Err(Obstacle::MissingOnBoth),
    };
    let sides = Sides { base, head };
    if base.unit != head.unit {
        return Err(Obstacle::UnitsDiffer(sides.map(|it| it.unit.clone())));
    }
    if base.source != head.source {
        return Err(Obstacle::SourcesDiffer(sides.map(|it| it.source.clone())));
    }
    match [base, head].iter().filter_map(|metric| metric.coverage).reduce(f64::min) {
        Some(coverage) => Err(Obstacle::Extrapolated { coverage }),
        None => Ok(MetricPair { name, base, head, work }),
    }
}

fn shared_metrics(base: &Benchmark, head: &Benchmark, is_per_unit: bool) -> Vec<MetricChange> {
    let work = Work::of_benchmarks(base, head, is_per_unit).ratio();
    let shared = |(name, base): (&String, &Metric)| {
        let head = head.metrics.get(name).filter(|head| head.is_comparable_with(base))?;
        Some(MetricChange {
            metric: name.clone(),
            unit: base.unit.clone(),
            source: base.source.clone(),
            base: base.value,
            head: head.value,
            change: MetricPair { name, base, head, work }.change(),
            verdict: None,
        })
    };
    // How many samples were taken describes the profiler, not the workload.
    base.metrics.iter().filter(|(metric, _)| *metric != name::SAMPLES).filter_map(shared).collect()
}

fn set_verdict(metrics: &mut [MetricChange], metric: &str, verdict: Verdict) {
    if let Ok(index) = metrics.binary_search_by(|entry| entry.metric.as_str().cmp(metric)) {
        metrics[index].verdict = Some(verdict);
    }
}

/// The deciding metric keeps the row's own figures, which may rest on paired evidence.
fn mirror_own_verdict(row: &mut Row) {
    let Some(own) = row.metrics.iter_mut().find(|entry| entry.metric == row.metric) else { return };
    own.change = row.change.or(own.change);
    own.verdict = (!row.unchecked).then_some(row.verdict);
}

fn promote_slower_count(row: &mut Row, thresholds: &BTreeMap<String, f64>) {
    if row.verdict == Verdict::Slower {
        return;
    }
    // Growth from zero has no ratio, and outranks any that has one.
    let size = |entry: &MetricChange| entry.change.map_or(f64::INFINITY, |change| change.estimate);
    let slower = row.metrics.iter().filter(|entry| entry.verdict == Some(Verdict::Slower));
    let Some(worst) = slower.max_by(|left, right| size(left).total_cmp(&size(right))) else {
        return;
    };
    row.verdict = Verdict::Slower;
    row.threshold = thresholds[&worst.metric];
    row.metric = worst.metric.clone();
    row.change = worst.change;
    // The gate has its answer, whatever kept the first metric from giving one.
    row.unchecked = false;
    row.notes.extend(row.reason.take());
}
