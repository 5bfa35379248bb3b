//! From `Evidence` to rows, each with the verdict that its rounds give.

use paceline_model::metric::name;
use paceline_model::{Benchmark, BenchmarkKey, PartKind};

use crate::comparison::{Code, Row, Verdict};
use crate::evidence::{
    BEYOND_NOISE, Evidence, Gauge, Method, RowEvidence, SideEvidence, TargetEvidence,
};
use crate::judge::effect::TRIM;
use crate::judge::metrics;
use crate::judge::reason::Reason;
use crate::judge::sequential::{Assessment, Purpose, SequentialTest, Status};
use crate::judge::stats::Estimate;
use crate::judge::work::Work;
use crate::sides::{Sides, Which};
use crate::workload::Workload;

/// An iteration that takes fewer seconds than this does no more than the loop around it.
const EMPTY_LOOP_SECONDS: f64 = 0.5e-9;

pub fn rows(evidence: &Evidence, purpose: Purpose) -> Vec<Row> {
    let test = SequentialTest::new(evidence, purpose);
    let mut rows: Vec<Row> = Vec::new();
    for target in &evidence.targets {
        for evidence in &target.rows {
            let (mut row, reason) = judge_row(&test, target, evidence);
            row.reason = reason.as_ref().map(Reason::to_string);
            match (&evidence.gauge, rows.last_mut()) {
                (Some(gauge), Some(command)) => attach(command, gauge, row, reason),
                _ => rows.push(row),
            }
        }
        // A benchmark that only the base has carries the failure. Without one it needs a row of its own.
        if let Some(message) = &target.faults.head
            && target.rows.iter().all(|row| row.sides.head.is_some())
        {
            let reason = Some(Reason::HeadFailed(message.clone()).to_string());
            let row = Row::new(target.key.whole(), Verdict::Failed, name::TIME, 0.0);
            rows.push(Row { reason, ..row });
        }
    }
    rows
}

/// Makes a gauge's row a part of its command's.
fn attach(command: &mut Row, gauge: &Gauge, mut row: Row, reason: Option<Reason>) {
    if command.base_failed || matches!(command.verdict, Verdict::Added | Verdict::Failed) {
        return;
    }
    match gauge {
        Gauge::Region(chain) => {
            row.key = BenchmarkKey::named(chain);
            [&mut row.base, &mut row.head]
                .into_iter()
                .flatten()
                .for_each(|it| it.key = row.key.clone());
            command.regions.push(row);
        }
        Gauge::Metric(metric) => metrics::add_paired(command, metric, row, reason),
    }
}

pub fn whole_processes(conflict: &str) -> String {
    format!(
        "whole processes took turns, which is noisier, after a failure with both alive ({conflict}); `exclusive = true` in paceline.toml skips that attempt"
    )
}

fn judge_row(
    test: &SequentialTest,
    target: &TargetEvidence,
    evidence: &RowEvidence,
) -> (Row, Option<Reason>) {
    let Sides { base, head } = evidence.sides.as_ref().map(Option::as_ref);
    let assessment = test.assess(target, evidence);
    let measured = Sides::from_fn(|side: Which| {
        let repeats = means(evidence, side, &assessment);
        Some(benchmark(
            &target.key,
            evidence.sides[side].as_ref()?,
            typical_value(evidence, side, &assessment),
            repeats,
        ))
    });
    let metric = head.or(base).map_or(name::TIME, |surveyed| surveyed.announcement.metric());
    let own_id = target.ids.base.own_id(&evidence.name);
    let row = Row {
        gates: evidence.policy.gates,
        edited: evidence.is_edited,
        notes: Vec::from_iter(own_id.map(|id| format!("on the base, its id is {id}"))),
        base: measured.base,
        head: measured.head,
        ..Row::new(
            target.key.benchmark(&evidence.name),
            Verdict::Inconclusive,
            metric,
            evidence.policy.threshold,
        )
    };
    let failure = |surveyed: Option<&SideEvidence>, side| {
        surveyed.map_or(&target.faults[side], |surveyed| &surveyed.failure).clone()
    };
    match (base, head, failure(base, Which::Base), failure(head, Which::Head)) {
        (.., Some(message)) => {
            (Row { verdict: Verdict::Failed, ..row }, Some(Reason::HeadFailed(message)))
        }
        (_, None, ..) => (Row { verdict: Verdict::Removed, ..row }, None),
        (_, _, Some(message), _) if is_about_the_machine(&message) => {
            (Row { unchecked: true, ..row }, Some(Reason::NoRoomForBase(message)))
        }
        (_, _, Some(message), _) => {
            // A base that fails only now and then does not undo the rounds before that.
            let looked_slower = assessment.is_surely_slower();
            let row = Row { base_failed: true, unchecked: looked_slower, ..row };
            (row, Some(Reason::BaseFailed { message, looked_slower }))
        }
        (None, ..) => (Row { verdict: Verdict::Added, ..row }, None),
        (Some(base), Some(head), ..)
            if base.announcement.custom_unit != head.announcement.custom_unit =>
        {
            (Row { verdict: Verdict::Added, ..row }, Some(Reason::UnitChanged))
        }
        (Some(base), Some(head), ..) if only_head_is_partial(base, head) => {
            (Row { verdict: Verdict::Added, ..row }, Some(Reason::BaseLacksMarks))
        }
        _ => with_assessment(row, evidence, &assessment),
    }
}

/// Whether a failure tells of a full disk, and so says nothing of the side's code.
fn is_about_the_machine(failure: &str) -> bool {
    crate::variant::FULL_DISK.iter().any(|sign| failure.contains(sign))
}

fn only_head_is_partial(base: &SideEvidence, head: &SideEvidence) -> bool {
    let has_marks =
        [name::UNMEASURED_TIME, name::EVENTS].iter().any(|metric| base.details.has(metric))
            || base.details.names_of(PartKind::Region).next().is_some();
    head.details.has(name::UNMEASURED_TIME) && !has_marks
}

/// A side's mean in each of the rounds that the assessment rests on.
fn means(evidence: &RowEvidence, side: Which, assessment: &Assessment) -> Vec<f64> {
    let is_checking = matches!(assessment.status, Status::Checking { .. });
    let rounds = evidence.rounds_of(if is_checking { Method::Turns } else { assessment.method });
    let brief_look = evidence.brief_look.iter().filter(|_| evidence.rounds.is_empty());
    rounds.map(|round| &round.reading).chain(brief_look).map(|it| it.means[side]).collect()
}

/// A side's value. The head's is the base's with the change applied, since only their ratio is known well.
fn typical_value(evidence: &RowEvidence, side: Which, assessment: &Assessment) -> Option<f64> {
    let own = |side| Some(Estimate::trimmed_mean(&means(evidence, side, assessment), TRIM)?.value);
    match (side, own(Which::Base), own(side), assessment.change) {
        (Which::Head, Some(base), Some(head), Some(change)) if base > 0.0 && head > 0.0 => {
            Some(base * (1.0 + change.estimate) * Work::of_evidence(evidence).ratio())
        }
        (_, _, value, _) => value,
    }
}

fn with_assessment(
    mut row: Row,
    evidence: &RowEvidence,
    assessment: &Assessment,
) -> (Row, Option<Reason>) {
    let readings = || evidence.rounds.iter().map(|it| &it.reading).chain(&evidence.brief_look);
    let (rounds, base_is_zero) = (readings().count(), readings().all(|it| it.means.base == 0.0));
    let is_unmeasured = matches!(assessment.status, Status::BriefLook | Status::Unmeasured);
    let all_clock = evidence.calibrations().is_some_and(|calibrations| {
        calibrations.base.below_resolution && calibrations.head.below_resolution
    });
    let inconclusive = |reason| (Verdict::Inconclusive, Some(reason));
    let (verdict, reason) = match assessment.status {
        Status::Settled(Verdict::Unchanged) if all_clock && evidence.code() != Some(Code::Same) => {
            inconclusive(Reason::BelowClockResolution)
        }
        Status::Settled(Verdict::Inconclusive) => inconclusive(why_unsettled(assessment)),
        Status::Settled(verdict) | Status::Checking { agreed: Some(verdict), .. } => {
            (verdict, None)
        }
        Status::Checking { plain, .. } => inconclusive(Reason::PlainRunDisagrees { change: plain }),
        Status::BriefLook | Status::Unmeasured => inconclusive(Reason::TooFewRounds(rounds)),
        Status::Confirming if assessment.looks_changed() => inconclusive(Reason::Unconfirmed),
        Status::Screening | Status::Confirming => inconclusive(Reason::Undecided { rounds }),
    };
    if assessment.rare_costs && matches!(verdict, Verdict::Slower | Verdict::Faster) {
        row.notes.push("much of the change falls on a few of the iterations".to_owned());
    }
    if assessment.slow_processes && verdict != Verdict::Unchanged {
        row.notes.push("some of one side's processes are far slower than the rest, as with an unlucky hash seed; the change is the mean over all of them".to_owned());
    }
    let is_checking = matches!(assessment.status, Status::Checking { .. });
    if assessment.method != Method::Turns && !is_checking {
        let unit = if assessment.method == Method::Samples { "samples" } else { "processes" };
        row.notes.push(format!(
            "short turns disagreed with a plain run, so whole {unit} took turns, which is noisier"
        ));
    }
    let plain_is_far_slower = matches!(assessment.status, Status::Checking { plain, .. } if plain.ln_1p() > BEYOND_NOISE.ln());
    row.notes.extend(evidence.conflict.as_deref().map(whole_processes));
    let row = Row {
        verdict,
        // A confirmed change shows that some difference was missed.
        code: evidence.code().filter(|code| {
            *code == Code::Changed || !matches!(verdict, Verdict::Slower | Verdict::Faster)
        }),
        unchecked: is_unmeasured
            || (verdict == Verdict::Inconclusive
                && (assessment.is_surely_slower() || plain_is_far_slower)),
        threshold: assessment.threshold,
        change: assessment.change.filter(|_| !base_is_zero),
        resolution: assessment.resolution,
        rounds,
        ..row
    };
    (row, reason)
}

/// Why all its rounds did not settle a row.
fn why_unsettled(assessment: &Assessment) -> Reason {
    let bounds = assessment.change.and_then(|change| change.low.zip(change.high));
    let margin = bounds.map_or(f64::INFINITY, |(low, high)| (high - low) / 2.0);
    if assessment.widened {
        Reason::WithinLayoutAllowance
    } else if margin < assessment.threshold / 2.0 {
        Reason::NearThreshold
    } else {
        Reason::ProcessesVary { margin }
    }
}

/// One side of a row. Without a `value`, the survey's rough one has to do.
pub fn benchmark(
    target: &Workload,
    surveyed: &SideEvidence,
    value: Option<f64>,
    repeats: Vec<f64>,
) -> Benchmark {
    let SideEvidence { announcement, calibration, failure, details, .. } = surveyed;
    let value =
        value.or(calibration.map(|calibration| calibration.value)).filter(|_| failure.is_none());
    let mut benchmark =
        value.map_or_else(|| announcement.described(), |value| announcement.measured(value));
    if let Some(metric) = benchmark.metrics.get_mut(announcement.metric()) {
        metric.repeats = repeats;
    }
    if failure.is_none() {
        let details = details.benchmark();
        metrics::add_missing(&mut benchmark, &details.metrics);
        (benchmark.parts, benchmark.notes) = (details.parts, details.notes);
    }
    if calibration.is_some_and(|calibration| calibration.below_resolution) {
        benchmark.notes.push("below resolution: reading the clock is most of each timed section; time more work at once".to_owned());
    } else if announcement.custom_unit.is_none()
        && !target.is_command()
        && value.is_some_and(|value| value < EMPTY_LOOP_SECONDS)
    {
        benchmark.notes.push("it takes as long as an empty loop; if its work was optimised away, pass its inputs through `black_box`".to_owned());
    }
    Benchmark { key: target.benchmark(&announcement.name), failure: failure.clone(), ..benchmark }
}
