//! Judging two sides that took turns.

mod edited;
mod own_code;
mod rows;

use std::collections::{BTreeMap, BTreeSet};

pub use edited::EditedTarget;
use paceline_host::observe::{Findings, add_once};
use paceline_model::metric::name;
use paceline_model::{BenchmarkKey, Shard};
pub use rows::benchmark;
use rows::whole_processes;

use super::reason::RAISE_BUDGET;
use super::sequential::{LAYOUT_ALLOWANCE, Purpose};
use super::{causes, metrics, redraw, regions};
use crate::comparison::{Cause, Comparison, Method, Row, Side, Verdict};
use crate::evidence::{Evidence, Layouts, TargetEvidence};
use crate::settings::{Policy, Settings};
use crate::sides::{Sides, Which};
use crate::workload::Workload;

/// All that is known of two sides that took turns.
pub struct Paired {
    pub evidence: Evidence,
    pub purpose: Purpose,
    pub sides: Sides<Side>,
    pub shard: Option<Shard>,
    /// How the turns were taken, beyond what the evidence shows.
    pub notes: Vec<String>,
    pub profiles: Profiles,
    /// The rows that were measured again, from builds with one codegen unit.
    pub with_one_unit: Vec<Row>,
    pub edited: BTreeMap<Workload, EditedTarget>,
    /// The rows of those that were measured again, with the base's bench sources on both sides.
    pub with_base_sources: Vec<Row>,
    /// The names of the commands that only the base's settings have.
    pub dropped_commands: Vec<String>,
}

impl Paired {
    /// The turns of a whole suite, and nothing else.
    pub fn new(evidence: Evidence, purpose: Purpose) -> Self {
        Self {
            evidence,
            purpose,
            sides: Sides::default(),
            shard: None,
            notes: Vec::new(),
            profiles: Profiles::default(),
            with_one_unit: Vec::new(),
            edited: BTreeMap::new(),
            with_base_sources: Vec::new(),
            dropped_commands: Vec::new(),
        }
    }
}

/// The counts and function costs that were gathered after the timing.
#[derive(Clone, Default)]
pub struct Profiles {
    pub found: BTreeMap<BenchmarkKey, Sides<Vec<Findings>>>,
    /// Those of them whose stacks could not be sampled.
    pub unsampled: BTreeSet<BenchmarkKey>,
    /// The functions behind each change, where stacks and sources could say.
    pub causes: BTreeMap<BenchmarkKey, Vec<Cause>>,
    /// Benchmarks that panicked on the head alone while they were watched, with the message.
    pub head_panics: BTreeMap<BenchmarkKey, String>,
    pub notes: Vec<String>,
    /// For the testbed.
    pub collection: BTreeMap<String, String>,
}

pub(super) fn compare(paired: &Paired, settings: &Settings) -> Comparison {
    let Paired { evidence, purpose, sides, .. } = paired;
    let method = if *purpose == Purpose::Gate { Method::Paired } else { Method::SelfCheck };
    let mut comparison = Comparison {
        benchmarks: rows::rows(evidence, *purpose),
        notes: [notes(evidence), paired.notes.clone()].concat(),
        shard: paired.shard,
        filtered_out: evidence.targets.iter().map(|target| target.filtered_out).sum(),
        ..Comparison::new(method, sides.base.clone(), sides.head.clone())
    };
    add_profiles(&mut comparison, paired.profiles.clone());
    if *purpose == Purpose::Gate {
        for row in &mut comparison.benchmarks {
            compare_metrics(row, &settings.policy(&row.key.name));
            mark_new_command(row, settings);
            regions::complete(row);
            causes::explain_with(row, paired.profiles.causes.get(&row.key));
            if let Some(second) = paired.with_one_unit.iter().find(|it| it.key == row.key) {
                redraw::reconsider(row, second);
            }
        }
    }
    for (key, target) in &paired.edited {
        edited::reconsider(&mut comparison, key, target, paired);
    }
    let dropped = paired.dropped_commands.iter();
    comparison.benchmarks.extend(dropped.map(|it| removed_command(it, &settings.policy(it))));
    comparison
}

fn add_profiles(comparison: &mut Comparison, mut profiles: Profiles) {
    for row in &mut comparison.benchmarks {
        let mut found = profiles.found.remove(&row.key).unwrap_or_default();
        for (benchmark, side) in [(&mut row.base, Which::Base), (&mut row.head, Which::Head)] {
            let Some(benchmark) = benchmark else { continue };
            found[side].drain(..).for_each(|it| it.add_to(benchmark, &mut comparison.notes));
        }
    }
    add_once(&mut comparison.notes, profiles.notes);
    for side in [&mut comparison.base, &mut comparison.head] {
        side.testbed.collection.extend(profiles.collection.clone());
    }
}

fn compare_metrics(row: &mut Row, policy: &Policy) {
    metrics::compare(row, row.edited, &policy.count_thresholds, |_| None);
    // CPU time from one short pass a side could contradict the paired change.
    let cpu_time = row.head.as_ref().and_then(|head| head.metrics.get(name::CPU_TIME));
    let is_repeated = cpu_time.is_some_and(|time| !time.repeats.is_empty());
    row.metrics.retain(|it| it.metric != name::CPU_TIME || it.verdict.is_some() || is_repeated);
}

/// A command that the base's settings lack may need what only the head has.
fn mark_new_command(row: &mut Row, settings: &Settings) {
    let is_new =
        |both: &Sides<Settings>| both.base.commands.iter().all(|it| it.name != row.key.name);
    if row.base_failed
        && !row.unchecked
        && Workload::of(&row.key).is_some_and(|it| it.is_command())
        && settings.merged_from.as_deref().is_some_and(is_new)
    {
        (row.verdict, row.base_failed) = (Verdict::Added, false);
    }
}

fn removed_command(command: &str, policy: &Policy) -> Row {
    let key = Workload::command(command).benchmark(command);
    Row { gates: policy.gates, ..Row::new(key, Verdict::Removed, name::TIME, policy.threshold) }
}

/// How each target was measured, where that was not the usual way.
fn notes(evidence: &Evidence) -> Vec<String> {
    let mut notes = Vec::new();
    for TargetEvidence { key, layouts, conflict, .. } in &evidence.targets {
        if let Layouts::Unavailable { why } = layouts {
            let allowance = LAYOUT_ALLOWANCE * 100.0;
            notes.push(format!("{key} was not relinked ({why}), so a change must exceed {allowance}%, which code layout alone can cause"));
        }
        notes.extend(
            conflict.iter().map(|conflict| format!("{key}: {}", whole_processes(conflict))),
        );
    }
    let owed = evidence.rows().filter(|(_, row)| !row.lacks_plain_run);
    let calibrations = owed.filter_map(|(_, row)| row.calibrations());
    let lacking =
        calibrations.filter(|it| !it.head.is_command && it.map(|it| it.plain).both().is_none());
    if let count @ 1.. = lacking.count() {
        notes.push(format!("the budget left no time to check {count} of the benchmarks against a plain run; {RAISE_BUDGET}"));
    }
    notes
}
