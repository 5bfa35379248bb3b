//! What to measure next. A pure function of the evidence and the budget.

use std::collections::HashMap;

use super::cursor::WarmUps;
use super::visit::Visit;
use crate::evidence::{
    Calibration, Evidence, Layouts, Method, Phase, Reading, RowEvidence, TargetEvidence,
};
use crate::judge::sequential::{Assessment, Purpose, SequentialTest, Status};
use crate::judge::stats;
use crate::sides::{Sides, Which};

/// A cost that falls on one call in hundreds never shows in a short-lived process. So one visit to
/// each benchmark is this many times as long, and so are the rest if it finds one.
const LONG_VISIT: f64 = 8.0;
/// Where whole processes differ by far, many short visits say more than a few ordinary ones.
const SHORT_VISIT: f64 = 0.25;
/// The length of each visit in a brief look.
const BRIEF_VISIT: f64 = 0.375;
/// After this many layouts, screening keeps each for [`ROUNDS_ON_A_LAYOUT`] rounds.
const FIRST_LAYOUTS: usize = 8;
const ROUNDS_ON_A_LAYOUT: usize = 6;
/// A relink that takes fewer seconds than this is made for screening too, not only to confirm.
const CHEAP_RELINK: f64 = 0.5;

/// The default budget: this many seconds, and for each benchmark and target what these allow.
const BUDGET_FLOOR: f64 = 10.0;
const BUDGET_FOR_A_ROW: f64 = 2.0;
/// Whole processes cannot take short turns, and so need more of them.
const BUDGET_FOR_A_COMMAND: f64 = 20.0;
const BUDGETED_ROUNDS: f64 = 16.0;
/// The default budget never stops a row before it has this many rounds, whatever others have taken.
const FAIR_ROUNDS: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Survey {
        target: usize,
    },
    /// These rows have the same code, and yet need the full trial.
    PlainRuns {
        target: usize,
        rows: Vec<usize>,
    },
    /// Finds out whether the target can be relinked, and at what cost.
    TryRelinking {
        target: usize,
    },
    Round(RoundPlan),
    Done,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RoundPlan {
    pub target: usize,
    pub method: Method,
    pub layout: Layout,
    pub visits: Vec<Visit>,
    /// About how long it takes on a quiet machine.
    pub seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    AsBuilt,
    /// The one that the last relink made.
    Latest,
    /// Relink first.
    Fresh,
}

/// A row that needs more rounds.
struct Open {
    target: usize,
    visit: Visit,
    /// Seconds in the benchmarks that come before it, if none of them is visited.
    warm_ups: f64,
    is_following_up: bool,
    /// Its brief look has shown a sign of change, and the full trial begins with a plain run.
    awaits_plain_run: bool,
    urgency: Urgency,
    rounds: usize,
}

impl Open {
    fn is_in(&self, phase: Phase) -> bool {
        self.visit.records.iter().any(|record| record.1 == phase)
    }
}

/// Most urgent first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    Unmeasured,
    MaybeMuchSlower,
    Suspect,
    Undecided,
}

pub fn plan(evidence: &Evidence, budget: Option<f64>, purpose: Purpose) -> Step {
    if let Some(target) = evidence.targets.iter().position(|target| !target.surveyed) {
        return Step::Survey { target };
    }
    let limit = budget.unwrap_or_else(|| default_budget(evidence));
    let left = |row: &Open| match (budget, row.urgency) {
        (None, _) if row.rounds < FAIR_ROUNDS => f64::INFINITY,
        (Some(_), _) => limit - evidence.spent,
        (None, Urgency::Undecided) if evidence.continuations == 0 => limit - evidence.spent,
        // The default budget triples for the rows that the gate, or the user, needs an answer for.
        (None, _) => limit + 2.0 * (limit - evidence.spent_aside) - evidence.spent,
    };

    let mut open = open_rows(evidence, purpose);
    open.retain(|row| {
        row.visit.seconds + row.warm_ups + evidence.targets[row.target].startup <= left(row)
    });
    // One walk through a target makes all its plain runs, so they wait for its other brief looks.
    open.sort_by_key(|row| {
        (row.urgency, !row.is_in(Phase::BriefLook), !row.awaits_plain_run, row.rounds)
    });
    let Some(first) = open.first() else { return Step::Done };
    let (index, target) = (first.target, &evidence.targets[first.target]);
    let (method, urgency, awaits_plain_run) =
        (first.visit.method, first.urgency, first.awaits_plain_run);
    open.retain(|row| {
        (row.target, row.visit.method, row.awaits_plain_run) == (index, method, awaits_plain_run)
    });
    if awaits_plain_run {
        return Step::PlainRuns {
            target: index,
            rows: open.iter().map(|it| it.visit.row).collect(),
        };
    }
    if target.layouts == Layouts::Untried && !open.iter().all(|row| row.is_in(Phase::BriefLook)) {
        return Step::TryRelinking { target: index };
    }

    // Others ride along while there is time, or where relinking and starting the processes is most of the cost.
    let all_visits: f64 = open.iter().map(|row| row.visit.seconds).sum();
    let has_room =
        evidence.spent < limit.midpoint(evidence.spent_aside) || all_visits < overhead(target);
    let is_following_up = open.iter().any(|row| row.is_following_up);
    let least_urgent = if has_room { Urgency::Undecided } else { urgency };
    let (mut cost, mut warm_ups) = (target.startup, 0.0);
    open.retain(|row| {
        let with_it = (cost + row.visit.seconds, row.warm_ups.max(warm_ups));
        let rides = row.urgency <= least_urgent && with_it.0 + with_it.1 <= left(row);
        (cost, warm_ups) = if rides { with_it } else { (cost, warm_ups) };
        rides
    });
    let needs_fresh =
        purpose == Purpose::SelfCheck || open.iter().any(|row| row.is_in(Phase::Confirming));
    let layout = layout_for(target, needs_fresh, is_following_up);
    let fixed = if layout == Layout::Fresh { overhead(target) - target.startup } else { 0.0 };
    let visits = open.into_iter().map(|row| row.visit).collect();
    Step::Round(RoundPlan {
        target: index,
        method,
        layout,
        visits,
        seconds: fixed + cost + warm_ups,
    })
}

fn layout_for(target: &TargetEvidence, needs_fresh: bool, is_following_up: bool) -> Layout {
    match target.layouts {
        Layouts::Available { .. } if needs_fresh => Layout::Fresh,
        Layouts::Available { cost } if cost <= CHEAP_RELINK.max(target.startup / 2.0) => {
            // An outlier may be its layout's doing, and must not be repeated for that reason.
            // The first round has the layout that showed relinking to work.
            let is_due = is_following_up
                || target.rounds < FIRST_LAYOUTS
                || target.rounds.is_multiple_of(ROUNDS_ON_A_LAYOUT);
            if is_due && target.rounds > 0 { Layout::Fresh } else { Layout::Latest }
        }
        _ => Layout::AsBuilt,
    }
}

fn open_rows(evidence: &Evidence, purpose: Purpose) -> Vec<Open> {
    let test = SequentialTest::new(evidence, purpose);
    let mut open: Vec<Open> = Vec::new();
    for (index, target) in evidence.targets.iter().enumerate() {
        if target.key.is_command()
            && target.rows.first().is_none_or(|it| it.calibrations().is_none())
        {
            continue;
        }
        let assessed = target.rows.iter().enumerate().filter_map(|(place, row)| {
            Some((place, row, row.calibrations()?, test.assess(target, row)))
        });
        let unsettled: Vec<_> = assessed
            .filter(|(.., assessment)| !matches!(assessment.status, Status::Settled(_)))
            .collect();
        let ordinary: f64 =
            unsettled.iter().map(|(_, _, calibrations, _)| ordinary_seconds(*calibrations)).sum();
        // Where a fresh process is dear, get more out of each one.
        let stretch = (target.startup / 4.0 / ordinary).clamp(1.0, 8.0);
        let mut warm_ups = HashMap::new();
        for (place, row, calibrations, assessment) in unsettled {
            let urgency =
                if assessment.could_be_far_off() { Urgency::Suspect } else { Urgency::Undecided };
            let (phase, urgency) = match assessment.status {
                Status::BriefLook => (Phase::BriefLook, Urgency::Unmeasured),
                Status::Unmeasured => (Phase::Screening, Urgency::Unmeasured),
                Status::Checking { .. } => (Phase::Screening, Urgency::Suspect),
                // A suspect that is being cleared has no more claim on the time than any other row.
                Status::Confirming if !assessment.looks_changed() => (Phase::Confirming, urgency),
                Status::Confirming => (Phase::Confirming, Urgency::Suspect),
                _ => (Phase::Screening, urgency),
            };
            let urgency = match assessment.could_be_much_slower() {
                true => urgency.min(Urgency::MaybeMuchSlower),
                false => urgency,
            };
            // A round gives a gauge nothing if one of its runs lacks that, so a command's tries count.
            let rounds = if target.key.is_command() { target.rounds } else { row.rounds.len() };
            let method = assessment.method;
            if let Some(command) =
                open.last_mut().filter(|it| it.target == index && row.gauge.is_some())
            {
                command.visit.records.push((place, phase));
                (command.urgency, command.rounds) =
                    (command.urgency, command.rounds).min((urgency, rounds));
                continue;
            }
            let mut visit = Visit::new(
                place,
                phase,
                calibrations,
                method,
                stretch_for(row, &assessment, stretch),
            );
            visit.row = if row.gauge.is_some() { 0 } else { place };
            // Whole samples run every earlier benchmark too, as the plain run did.
            let first = if method == Method::Turns { visit.row } else { 0 };
            visit.exclusive |=
                target.rows[first..=visit.row].iter().any(|it| target.is_exclusive(it));
            let warm_ups = warm_ups
                .entry(method)
                .or_insert_with(|| seconds_to_pass(target, method))[visit.row];
            open.push(Open {
                target: index,
                visit,
                warm_ups,
                is_following_up: assessment.is_following_up,
                awaits_plain_run: row.lacks_plain_run && phase != Phase::BriefLook,
                urgency,
                rounds,
            });
        }
    }
    open
}

/// How many ordinary visits long the row's next one is, where others of its target have `usual`.
fn stretch_for(row: &RowEvidence, assessment: &Assessment, usual: f64) -> f64 {
    let is_command = row.calibrations().is_some_and(|calibrations| calibrations.head.is_command);
    if is_command || assessment.method != Method::Turns {
        usual
    } else if assessment.status == Status::BriefLook {
        BRIEF_VISIT
    } else if assessment.needs_long_visits || row.rounds.len() == 1 {
        usual.max(LONG_VISIT)
    } else if assessment.slow_processes {
        usual * SHORT_VISIT
    } else {
        usual * useful_share(row)
    }
}

/// How much of an ordinary visit is worth making. Where whole processes differ by far more than
/// the turns within one, more processes say more than longer ones.
fn useful_share(row: &RowEvidence) -> f64 {
    let readings = row.rounds_of(Method::Turns).map(|round| round.reading);
    let Some(first) = readings.clone().next().filter(|_| row.rounds.len() >= FIRST_LAYOUTS) else {
        return 1.0;
    };
    let in_first_visit =
        |it: Reading| it.error * (it.iterations as f64 / first.iterations as f64).sqrt();
    let within = stats::median(readings.clone().map(in_first_visit).collect());
    let between = stats::robust_deviation(&Vec::from_iter(readings.map(|it| it.typical)));
    // At this share, the turns' own noise is half of what a round has in all.
    let share = (2.0 * within / between).powi(2);
    if share < 1.0 { share.max(SHORT_VISIT) } else { 1.0 }
}

/// For each row, the seconds that both sides spend in the benchmarks before it.
fn seconds_to_pass(target: &TargetEvidence, method: Method) -> Vec<f64> {
    let warm_ups = Which::BOTH.map(|side| WarmUps::of(target, side, method, true));
    let sum_before = |total: &mut f64, row: &RowEvidence| {
        let own: f64 = warm_ups.iter().filter_map(|it| Some(it.0.get(&row.name)?.seconds)).sum();
        Some(std::mem::replace(total, *total + own))
    };
    target.rows.iter().scan(0.0, sum_before).collect()
}

fn ordinary_seconds(calibrations: Sides<&Calibration>) -> f64 {
    Visit::new(0, Phase::Screening, calibrations, Method::Turns, 1.0).seconds
}

/// The seconds that a round costs before it measures anything.
fn overhead(target: &TargetEvidence) -> f64 {
    let starts = target.startup * target.most_pairs.max(1) as f64;
    match target.layouts {
        Layouts::Available { cost } => starts + cost,
        _ => starts,
    }
}

/// Enough for every row to have a fair trial, so it grows with the suite and with its set-up.
pub fn default_budget(evidence: &Evidence) -> f64 {
    let rows =
        evidence.rows().filter_map(|(_, row)| row.calibrations().filter(|_| row.gauge.is_none()));
    let for_row = |calibrations: Sides<&Calibration>| {
        let least =
            if calibrations.head.is_command { BUDGET_FOR_A_COMMAND } else { BUDGET_FOR_A_ROW };
        least.max(BUDGETED_ROUNDS * ordinary_seconds(calibrations))
    };
    let for_rows: f64 = rows.map(for_row).sum();
    evidence.spent_aside
        + BUDGET_FLOOR
        + for_rows
        + BUDGETED_ROUNDS * evidence.targets.iter().map(overhead).sum::<f64>()
}
