//! From `Evidence` to rows.

use paceline_probe::model::Benchmark;

use super::sequential::{Purpose, Standing, Trial};
use super::stats::Estimate;
use crate::build::TargetKey;
use crate::comparison::{Change, Row, Verdict};
use crate::evidence::{Evidence, RowEvidence, Sighting, TargetEvidence};
use crate::sides::{Sides, Which};

/// The name of the row for a bench target that stopped outside any benchmark.
pub const WHOLE_TARGET: &str = "(bench target)";

/// An iteration that takes fewer seconds than this does no more than the loop around it.
const EMPTY_LOOP: f64 = 0.5e-9;

pub fn rows(evidence: &Evidence, purpose: Purpose) -> Vec<Row> {
    let trial = Trial::new(evidence, purpose);
    evidence.rows().map(|(target, row)| judge_row(&trial, target, row)).collect()
}

pub fn notes(_evidence: &Evidence) -> Vec<String> {
    Vec::new()
}

fn judge_row(trial: &Trial, target: &TargetEvidence, evidence: &RowEvidence) -> Row {
    let sides = Sides::from_fn(|side: Which| {
        let repeats: Vec<_> =
            evidence.rounds.iter().map(|round| round.reading.means[side]).collect();
        let value = Estimate::trimmed_mean(&repeats, 0.2).map(|estimate| estimate.value);
        Some(benchmark(&target.key, evidence.sides[side].as_ref()?, value, repeats))
    });
    let assessment = trial.assess(target, evidence);
    let verdict = match assessment.standing {
        Standing::Settled(verdict) => verdict,
        _ => Verdict::Inconclusive,
    };
    Row {
        base: sides.base,
        head: sides.head,
        rounds: evidence.rounds.len(),
        change: assessment.effect.map(|(e, l, h)| Change {
            estimate: e.exp_m1(),
            low: Some(l.exp_m1()),
            high: Some(h.exp_m1()),
        }),
        ..Row::new(target.key.benchmark(&evidence.name), verdict, "time", evidence.policy.threshold)
    }
}

/// One side of a row. Without a `value`, the survey's rough one has to do.
pub fn benchmark(
    target: &TargetKey,
    sighting: &Sighting,
    value: Option<f64>,
    repeats: Vec<f64>,
) -> Benchmark {
    let Sighting { announcement, shape, failure, .. } = sighting;
    let value = value.or(shape.map(|shape| shape.value)).filter(|_| failure.is_none());
    let mut benchmark =
        value.map_or_else(|| announcement.described(), |value| announcement.measured(value));
    if let Some(metric) = benchmark.metrics.get_mut(announcement.metric()) {
        metric.repeats = repeats;
    }
    if shape.is_some_and(|shape| shape.below_resolution) {
        benchmark.notes.push("below resolution: reading the clock is most of each timed section; time more work at once".to_owned());
    } else if announcement.custom_unit.is_none() && value.is_some_and(|value| value < EMPTY_LOOP) {
        benchmark.notes.push("it takes as long as an empty loop; if its work was optimised away, pass its inputs through `black_box`".to_owned());
    }
    Benchmark { key: target.benchmark(&announcement.name), failure: failure.clone(), ..benchmark }
}
