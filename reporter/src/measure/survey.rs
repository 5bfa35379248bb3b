//! The first look at a bench target: which benchmarks each side has, and a plain run of each.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use paceline_worker::protocol::Announcement;

use super::calibrate;
use super::cursor::Failure;
use super::lab::{Arrival, Fault, Lab, Launch, Worker};
use super::plain_run::{Allowance, Effort};
use super::warm_up::{Extent, WarmUp};
use super::{Driver, gauges};
use crate::evidence::{Calibration, Reach, RowEvidence, SLOW, SideEvidence, TargetEvidence};
use crate::ids::{self, Ids};
use crate::sides::{Sides, Which};
use crate::workload::Workload;

/// The share of a budget that was set which one side's plain runs may take. The verdicts need the rest.
const PLAIN_RUN_SHARE: f64 = 1.0 / 6.0;
/// How many processes in a row may fail in a new benchmark without passing the one that failed
/// last. A random order can do that a few times, and ids that change would do it for ever.
const MAX_UNRELATED_FAILURES: usize = 32;

/// One side's benchmarks so far.
#[derive(Default)]
struct Walk {
    ids: Ids,
    /// Every name that it has registered, in order.
    names: IndexSet<String>,
    /// With those that are not judged here.
    benchmarks: IndexMap<String, SideEvidence>,
    /// For those that need less than a full plain run.
    efforts: HashMap<String, Effort>,
    /// Seconds that the latest process spent outside its benchmarks.
    startup: f64,
    /// The seconds that are left for plain runs.
    for_plain_runs: f64,
    /// What the latest process has reached.
    reached: HashSet<String>,
}

impl Walk {
    fn new(target: &TargetEvidence, side: Which) -> Self {
        let effort = |reach: &Reach| match reach {
            Reach::Nothing => Effort::Brief,
            Reach::Earlier => Effort::Short,
            Reach::Own => Effort::Full,
        };
        let efforts = target.reaches.iter().map(|(name, reach)| (name.clone(), effort(reach)));
        Self { ids: target.ids[side].clone(), efforts: efforts.collect(), ..Self::default() }
    }

    /// The walk that the survey made of `side`.
    fn recalled(target: &TargetEvidence, side: Which) -> Self {
        let rows = target.rows.iter().filter(|row| row.gauge.is_none());
        let judged = rows.filter_map(|row| Some((row.name.clone(), row.sides[side].clone()?)));
        let others = target.unjudged[side].iter().map(|(name, calibration)| {
            (name.clone(), SideEvidence { calibration: Some(*calibration), ..Default::default() })
        });
        Self {
            names: target.listed[side].iter().cloned().collect(),
            benchmarks: judged.chain(others).collect(),
            startup: target.startup,
            ..Self::new(target, side)
        }
    }
}

impl<L: Lab> Driver<'_, L> {
    /// One side is alive at a time, so that a port or a lock cannot be blamed on the benchmark.
    /// `targets` share the budget. Once it has run out, benchmarks are only listed.
    pub(super) fn survey(&mut self, index: usize, target: &mut TargetEvidence, targets: usize) {
        let head =
            self.walk_side(index, Which::Head, Walk::new(target, Which::Head), target, targets);
        let base =
            self.walk_side(index, Which::Base, Walk::new(target, Which::Base), target, targets);
        self.join(index, Sides { base, head }, target, targets);
    }

    /// Surveys one side anew, as after it was given files that it lacked. The other keeps what it has.
    pub fn survey_again(&mut self, targets: &mut [TargetEvidence], side: Which) {
        let count = targets.len();
        for (index, target) in targets.iter_mut().enumerate().filter(|(_, it)| it.built[side]) {
            target.ids.base.renamed.clear();
            target.faults[side] = None;
            let mut walks = Sides::from_fn(|side| Walk::recalled(target, side));
            walks[side] = self.walk_side(index, side, Walk::new(target, side), target, count);
            (target.rows, target.unjudged) = Default::default();
            self.join(index, walks, target, count);
        }
    }

    /// Gives `rows` the plain runs that the survey left out.
    pub(super) fn add_plain_runs(
        &mut self,
        index: usize,
        rows: &[usize],
        target: &mut TargetEvidence,
        targets: usize,
    ) {
        for side in [Which::Head, Which::Base] {
            let mut walk = Walk::recalled(target, side);
            for name in rows.iter().map(|row| &target.rows[*row].name) {
                walk.benchmarks.swap_remove(name);
                walk.efforts.insert(name.clone(), Effort::Short);
            }
            let mut walk = self.walk_side(index, side, walk, target, targets);
            for row in &mut target.rows {
                let surveyed = walk.benchmarks.swap_remove(&row.name);
                // It has neither if the budget ran out.
                let surveyed =
                    surveyed.filter(|it| it.calibration.is_some() || it.failure.is_some());
                row.sides[side] = surveyed.or(row.sides[side].take());
            }
        }
        rows.iter().for_each(|row| target.rows[*row].lacks_plain_run = false);
    }

    /// Makes rows of the two sides' benchmarks.
    fn join(
        &mut self,
        index: usize,
        mut walks: Sides<Walk>,
        target: &mut TargetEvidence,
        targets: usize,
    ) {
        // Only a whole list says which id took another's place.
        if target.faults == Sides::default() {
            let names = walks.as_ref().map(|walk| Vec::from_iter(walk.names.iter().cloned()));
            let pair_up = if target.is_edited { ids::pair_up_edited } else { ids::pair_up };
            target.ids.base.renamed = pair_up(names.as_ref().map(|names| &names[..]));
            if !target.ids.base.renamed.is_empty() {
                // The filter and the shards go by the head's ids.
                let walk = Walk::new(target, Which::Base);
                walks.base = self.walk_side(index, Which::Base, walk, target, targets);
            }
        }
        target.filtered_out = walks.head.names.iter().filter(|it| !self.scope.selects(it)).count();

        let mut places = HashMap::new();
        for (side, walk) in [(Which::Head, walks.head), (Which::Base, walks.base)] {
            target.startup = target.startup.max(walk.startup);
            target.listed[side] = walk.names.into_iter().collect();
            for (name, surveyed) in walk.benchmarks {
                if !self.scope.includes(&target.key, &name) {
                    let calibration = surveyed.calibration.filter(|_| surveyed.failure.is_none());
                    target.unjudged[side]
                        .extend(calibration.map(|calibration| (name, calibration)));
                    continue;
                }
                let place = *places.entry(name).or_insert_with_key(|name| {
                    let reach = target.reaches.get(name).copied();
                    target.rows.push(RowEvidence {
                        is_edited: target.is_edited,
                        reach,
                        lacks_plain_run: reach == Some(Reach::Nothing),
                        ..RowEvidence::new(name, self.settings.policy(name))
                    });
                    target.rows.len() - 1
                });
                target.rows[place].sides[side] = Some(surveyed);
            }
        }
        // A hand-written `main` may never summarise, but one that stops doing so has cut its benchmarks short.
        let lost_rows = target.rows.iter().any(|row| row.sides.head.is_none());
        if target.built.head && target.summarised.base && !target.summarised.head && lost_rows {
            let why = "it exited before reporting all its benchmarks";
            target.faults.head.get_or_insert(why.to_owned());
        }
        target.surveyed = true;
    }

    fn walk_side(
        &mut self,
        index: usize,
        side: Which,
        mut walk: Walk,
        target: &mut TargetEvidence,
        targets: usize,
    ) -> Walk {
        walk.for_plain_runs = self.budget() * PLAIN_RUN_SHARE / targets as f64;
        if target.built[side] {
            let launch = Launch { target: index, side, shuffled: false, padding: 0 };
            match self.walk(launch, &target.key, &mut walk) {
                Ok(reached) => target.summarised[side] = reached,
                Err(Fault(why)) => target.faults[side] = Some(why),
            }
        }
        walk
    }

    /// In seconds. Without a setting, the survey has no limit.
    fn budget(&self) -> f64 {
        self.settings.budget.map_or(f64::INFINITY, |span| span.0.as_secs_f64())
    }

    /// Returns whether the program reached its final summary.
    fn walk(&mut self, launch: Launch, key: &Workload, walk: &mut Walk) -> Result<bool, Fault> {
        let (mut failed_last, mut unrelated) = (None, 0);
        // A failure takes the process with it, so a new one carries on.
        while unrelated < MAX_UNRELATED_FAILURES {
            let (name, why) = match self.walk_once(launch, key, walk) {
                Ok(summarised) => return Ok(summarised),
                Err(Failure { fault, benchmark: None }) => return Err(fault),
                Err(Failure { fault: Fault(why), benchmark: Some(name) }) => (name, why),
            };
            walk.benchmarks[&name].failure = Some(why);
            let passed_last = failed_last.replace(name).is_none_or(|it| walk.reached.contains(&it));
            unrelated = if passed_last { 0 } else { unrelated + 1 };
        }
        Err(Failure::not_registered().fault)
    }

    fn walk_once(
        &mut self,
        launch: Launch,
        key: &Workload,
        walk: &mut Walk,
    ) -> Result<bool, Failure> {
        let mut since = self.lab.now();
        let mut worker = self.lab.start(launch).map_err(Failure::in_set_up)?;
        (walk.startup, walk.reached) = (0.0, HashSet::new());
        loop {
            let arrival = worker.arrive(self.settings.startup_timeout());
            walk.startup += self.lab.now() - since;
            let mut announcement = match arrival.map_err(Failure::in_set_up)? {
                Arrival::At(announcement) => *announcement,
                Arrival::End { summarised } => return Ok(summarised),
            };
            let name = walk.ids.name_of(&announcement.name);
            announcement.name.clone_from(&name);
            walk.names.insert(name.clone());
            walk.reached.insert(name.clone());
            let is_judged = self.scope.includes(key, &name);
            // As under `cargo bench`, what the filter leaves out does not run. What is only judged
            // elsewhere, as in another shard, may make what a later benchmark reads.
            if is_judged || (self.scope.selects(&name) && !key.is_command()) {
                let outcome = self.examine(&mut worker, key, announcement, walk);
                outcome.map_err(|fault| Failure::inside(&name, fault))?;
            }
            since = self.lab.now();
            worker.depart();
        }
    }

    /// Calibrates a benchmark, unless an earlier process has.
    fn examine(
        &mut self,
        worker: &mut L::Worker,
        key: &Workload,
        announcement: Announcement,
        walk: &mut Walk,
    ) -> Result<(), Fault> {
        let timeout = self.settings.policy(&announcement.name).timeout;
        if let Some(known) = walk.benchmarks.get(&announcement.name) {
            let calibration = known.calibration.as_ref().filter(|_| known.failure.is_none());
            let warm_ups = calibration
                .map(|calibration| WarmUp::in_passing(calibration, &[], Extent::PlainRun));
            return warm_ups.unwrap_or_default().run(worker, timeout);
        }
        let (began, name) = (self.lab.now(), announcement.name.clone());
        let left = self.budget() - began;
        let effort = match self.scope.includes(key, &name) {
            true => walk.efforts.get(&name).copied().unwrap_or(Effort::Full),
            false => Effort::Brief,
        };
        // The other side's first two calls need time as well.
        let first_call = if effort == Effort::Brief { SLOW } else { left / 4.0 };
        let allowance = Allowance { run: walk.for_plain_runs, first_call, effort };
        let surveyed = walk.benchmarks.entry(name.clone()).or_default();
        surveyed.announcement = announcement;
        if left <= 0.0 {
            return Ok(());
        }
        let mut last = None;
        let run = |slice| worker.run(slice, timeout).inspect(|turn| last = Some(turn.clone()));
        let calibration = if key.is_command() {
            calibrate::command(run)
        } else {
            calibrate::benchmark(run, &surveyed.announcement, allowance)
        };
        walk.for_plain_runs -= self.lab.now() - began;
        gauges::keep_details(surveyed, last.as_slice());
        let declared = last.map(|turn| turn.declared).unwrap_or_default();
        surveyed.announcement.throughput = declared.throughput.or(surveyed.announcement.throughput);
        surveyed.calibration = Some(Calibration { batch: declared.batch, ..calibration? });
        // Some harnesses let a function return without timing anything, as for want of a CPU feature.
        if declared.is_empty {
            walk.benchmarks.shift_remove(&name);
            walk.names.shift_remove(&name);
        }
        Ok(())
    }
}
