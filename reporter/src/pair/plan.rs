//! What to measure next. A pure function of the evidence and the budget.

use crate::evidence::{Evidence, Layouts, Phase, SLOW, Shape, TargetEvidence};
use crate::judge::sequential::{Purpose, Standing, Trial};
use crate::sides::Sides;

/// Pairs of turns in an ordinary visit. With fewer, the noise within a process outweighs that between them.
const PAIRS: f64 = 64.0;
/// Seconds beyond which a visit makes do with fewer.
const LONGEST_VISIT: f64 = 0.25;
/// A cost that falls on one call in hundreds never shows in a short-lived process. So one visit to
/// each benchmark is this many times as long, and so are the rest if it finds one.
const LONG_VISIT: f64 = 4.0;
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

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Survey {
        target: usize,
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
    pub layout: Layout,
    pub visits: Vec<Visit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    AsBuilt,
    /// The one that the last relink made.
    Latest,
    /// Relink first.
    Fresh,
}

/// One benchmark's part in a round.
#[derive(Clone, Debug, PartialEq)]
pub struct Visit {
    pub row: usize,
    /// The rows that its turns are evidence for. A command has several, and some may be settled.
    pub records: Vec<(usize, Phase)>,
    /// In each turn, on both sides.
    pub iterations: u64,
    /// Pairs of turns that are not recorded.
    pub warm_ups: usize,
    pub pairs: usize,
    /// What a pair of turns should take.
    pub pair_seconds: f64,
    pub threaded: bool,
    /// The two sides must not be alive at once.
    pub exclusive: bool,
}

impl Visit {
    /// `stretch` makes it that many times as long as an ordinary one.
    pub fn new(row: usize, phase: Phase, shapes: Sides<&Shape>, stretch: f64) -> Self {
        let iterations = shapes.base.iterations.min(shapes.head.iterations);
        let turns = shapes.map(|shape| shape.turn * iterations as f64 / shape.iterations as f64);
        let pair_seconds = turns.base + turns.head;
        let pairs = PAIRS.min(LONGEST_VISIT / pair_seconds) * stretch;
        Self {
            row,
            records: vec![(row, phase)],
            iterations,
            warm_ups: usize::from(pair_seconds < 2.0 * SLOW && !shapes.head.is_command),
            pairs: (pairs as usize).max(1),
            pair_seconds,
            threaded: shapes.base.threaded || shapes.head.threaded,
            exclusive: false,
        }
    }

    fn seconds(&self) -> f64 {
        (self.warm_ups + self.pairs) as f64 * self.pair_seconds
    }
}

/// A row that needs more rounds.
struct Open {
    target: usize,
    visit: Visit,
    urgency: Urgency,
    rounds: usize,
}

/// Most urgent first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    Unmeasured,
    Suspect,
    Undecided,
}

pub fn plan(evidence: &Evidence, budget: Option<f64>, purpose: Purpose) -> Step {
    if let Some(target) = evidence.targets.iter().position(|target| !target.surveyed) {
        return Step::Survey { target };
    }
    let limit = budget.unwrap_or_else(|| default_budget(evidence));
    // Nobody chose the default, so it must not be what leaves the gate without an answer.
    let left = |urgency| if budget.is_none() && urgency != Urgency::Undecided { 3.0 * limit } else { limit } - evidence.spent;

    let mut open = open_rows(evidence, purpose);
    open.retain(|row| {
        row.visit.seconds() + evidence.targets[row.target].startup <= left(row.urgency)
    });
    open.sort_by_key(|row| (row.urgency, row.rounds));
    let Some(first) = open.first() else { return Step::Done };
    let (index, target) = (first.target, &evidence.targets[first.target]);
    if target.layouts == Layouts::Untried {
        return Step::TryRelinking { target: index };
    }

    // Others ride along while there is time, or where starting the processes is most of the cost.
    let all_visits: f64 =
        open.iter().filter(|row| row.target == index).map(|row| row.visit.seconds()).sum();
    let has_room = evidence.spent < limit / 2.0 || all_visits < target.startup;
    let least_urgent = if has_room { Urgency::Undecided } else { first.urgency };
    let mut cost = target.startup;
    let riders = open.iter().filter(|row| row.target == index && row.urgency <= least_urgent);
    let visits: Vec<_> = riders
        .take_while(|row| {
            cost += row.visit.seconds();
            cost <= left(row.urgency)
        })
        .map(|row| row.visit.clone())
        .collect();
    let needs_fresh = purpose == Purpose::SelfCheck
        || visits.iter().flat_map(|visit| &visit.records).any(|it| it.1 == Phase::Confirming);
    Step::Round(RoundPlan { target: index, layout: layout_for(target, needs_fresh), visits })
}

fn layout_for(target: &TargetEvidence, needs_fresh: bool) -> Layout {
    match target.layouts {
        Layouts::Available { .. } if needs_fresh => Layout::Fresh,
        Layouts::Available { cost } if cost <= CHEAP_RELINK.max(target.startup / 2.0) => {
            // The first round has the layout that showed relinking to work.
            let is_due =
                target.rounds < FIRST_LAYOUTS || target.rounds.is_multiple_of(ROUNDS_ON_A_LAYOUT);
            if is_due && target.rounds > 0 { Layout::Fresh } else { Layout::Latest }
        }
        _ => Layout::AsBuilt,
    }
}

fn open_rows(evidence: &Evidence, purpose: Purpose) -> Vec<Open> {
    let trial = Trial::new(evidence, purpose);
    let mut open: Vec<Open> = Vec::new();
    for (index, target) in evidence.targets.iter().enumerate() {
        if target.key.is_command() && target.rows.first().is_none_or(|it| it.shapes().is_none()) {
            continue;
        }
        let assessed = target.rows.iter().enumerate().filter_map(|(place, row)| {
            Some((place, row, row.shapes()?, trial.assess(target, row)))
        });
        let unsettled: Vec<_> = assessed
            .filter(|(.., assessment)| !matches!(assessment.standing, Standing::Settled(_)))
            .collect();
        let ordinary: f64 =
            unsettled.iter().map(|(_, _, shapes, _)| ordinary_seconds(*shapes)).sum();
        // Where a fresh process is dear, get more out of each one.
        let stretch = (target.startup / 4.0 / ordinary).clamp(1.0, 8.0);
        for (place, row, shapes, assessment) in unsettled {
            let (phase, urgency) = match assessment.standing {
                Standing::Unmeasured => (Phase::Screening, Urgency::Unmeasured),
                Standing::Confirming if assessment.looks_changed() => {
                    (Phase::Confirming, Urgency::Suspect)
                }
                // A suspect that is being cleared has no more claim on the time than any other row.
                Standing::Confirming => (Phase::Confirming, Urgency::Undecided),
                _ => (Phase::Screening, Urgency::Undecided),
            };
            let rounds = row.rounds.len();
            if let Some(command) =
                open.last_mut().filter(|it| it.target == index && row.gauge.is_some())
            {
                command.visit.records.push((place, phase));
                (command.urgency, command.rounds) =
                    (command.urgency, command.rounds).min((urgency, rounds));
                continue;
            }
            let is_long = !shapes.head.is_command && (assessment.rare_costs || rounds == 1);
            let stretch = stretch.max(if is_long { LONG_VISIT } else { 1.0 });
            let visited = if row.gauge.is_some() { 0 } else { place };
            let visit = Visit {
                row: visited,
                exclusive: target.is_exclusive(&target.rows[visited]),
                ..Visit::new(place, phase, shapes, stretch)
            };
            open.push(Open { target: index, visit, urgency, rounds });
        }
    }
    open
}

fn ordinary_seconds(shapes: Sides<&Shape>) -> f64 {
    Visit::new(0, Phase::Screening, shapes, 1.0).seconds()
}

/// The seconds that a round costs before it measures anything.
fn overhead(target: &TargetEvidence) -> f64 {
    match target.layouts {
        Layouts::Available { cost } => target.startup + cost,
        _ => target.startup,
    }
}

/// Enough for every row to have a fair trial, so it grows with the suite and with its set-up.
pub fn default_budget(evidence: &Evidence) -> f64 {
    let rows = evidence.rows().filter_map(|(_, row)| row.shapes().filter(|_| row.gauge.is_none()));
    let for_row = |shapes: Sides<&Shape>| {
        let least = if shapes.head.is_command { BUDGET_FOR_A_COMMAND } else { BUDGET_FOR_A_ROW };
        least.max(BUDGETED_ROUNDS * ordinary_seconds(shapes))
    };
    let for_rows: f64 = rows.map(for_row).sum();
    evidence.spent_aside
        + BUDGET_FLOOR
        + for_rows
        + BUDGETED_ROUNDS * evidence.targets.iter().map(overhead).sum::<f64>()
}
