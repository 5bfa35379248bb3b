//! Takes a worker through its benchmarks, in whatever order its process registers them.
//!
//! A later benchmark may read what an earlier one made, so those that are passed on the way are
//! run too, briefly.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::lab::{Arrival, Fault, Worker};
use super::warm_up::{Extent, WarmUp};
use crate::evidence::{Calibration, Method, TargetEvidence};
use crate::ids::Ids;
use crate::sides::Which;

/// What one side runs in each benchmark that it passes. Any other is skipped.
#[derive(Clone, Debug, Default)]
pub struct WarmUps(pub HashMap<String, WarmUp>);

impl WarmUps {
    /// Unless the side `is_alone`, it skips the benchmarks that must not run beside the other.
    pub fn of(target: &TargetEvidence, side: Which, method: Method, is_alone: bool) -> Self {
        let extent = match method {
            _ if target.needs_earlier_in_full => Extent::PlainRun,
            Method::Turns => Extent::Turn,
            Method::Samples | Method::Processes => Extent::Sample,
        };
        let rows = target.rows.iter().filter(|row| row.gauge.is_none());
        let rows = rows.filter(|row| is_alone || !target.is_exclusive(row));
        let judged = rows.filter_map(|row| {
            // Most of a large suite has the same code, and every round for the rest passes it.
            let is_brief = extent == Extent::Turn && row.lacks_plain_run;
            let extent = if is_brief { Extent::FirstCall } else { extent };
            Some((&row.name, row.working_calibration(side)?, row.working_calibrations(), extent))
        });
        let others = target.unjudged[side].iter().map(|(name, own)| {
            (
                name,
                own,
                Vec::from_iter(Which::BOTH.iter().filter_map(|it| target.unjudged[*it].get(name))),
                extent,
            )
        });
        let entry = |(name, own, calibrations, extent): (&String, _, Vec<&Calibration>, _)| {
            (name.clone(), WarmUp::in_passing(own, &calibrations, extent))
        };
        Self(judged.chain(others).map(entry).collect())
    }

    /// One iteration of each, which unlike a turn's worth is the same on every machine.
    pub fn with_one_iteration(&self) -> Self {
        Self(self.0.keys().map(|name| (name.clone(), WarmUp::one_call(1))).collect())
    }

    pub fn seconds(&self) -> f64 {
        self.0.values().map(|warm_up| warm_up.seconds).sum()
    }
}

/// A fault, and where the process was.
#[derive(Clone, Debug)]
pub struct Failure {
    pub fault: Fault,
    /// `None` in the set-up between benchmarks.
    pub benchmark: Option<String>,
}

impl Failure {
    pub fn in_set_up(fault: Fault) -> Self {
        Self { fault, benchmark: None }
    }

    pub fn inside(benchmark: &str, fault: Fault) -> Self {
        Self { fault, benchmark: Some(benchmark.to_owned()) }
    }

    pub fn not_registered() -> Self {
        let why = "a fresh process did not register it; its id must be the same in every run";
        Self::in_set_up(Fault(why.to_owned()))
    }
}

pub struct Cursor<W> {
    pub worker: W,
    /// For each step on the way.
    pub patience: Duration,
    ids: Ids,
    at: Option<String>,
    /// Benchmarks that it has left, or has been run in.
    done: HashSet<String>,
    /// How it failed on its way out.
    pub ending: Option<Fault>,
}

impl<W: Worker> Cursor<W> {
    pub fn new(worker: W, ids: &Ids, patience: Duration) -> Self {
        Self { worker, patience, ids: ids.clone(), at: None, done: HashSet::new(), ending: None }
    }

    /// The benchmark that it is waiting in.
    pub fn at(&self) -> Option<&str> {
        self.at.as_deref()
    }

    pub fn is_done_with(&self, name: &str) -> bool {
        self.done.contains(name)
    }

    /// The benchmark that it is in has been run, and needs no more in passing.
    pub fn mark_done(&mut self) {
        self.done.extend(self.at.clone());
    }

    /// Leaves the benchmark that it is in, without waiting for the next.
    pub fn depart(&mut self, warm_ups: &WarmUps) -> Result<(), Failure> {
        if let Some(name) = self.at.take().filter(|name| self.done.insert(name.clone()))
            && let Some(warm_up) = warm_ups.0.get(&name)
        {
            let outcome = warm_up.run(&mut self.worker, self.patience);
            outcome.map_err(|fault| Failure::inside(&name, fault))?;
        }
        self.worker.depart();
        Ok(())
    }

    /// Returns false once the program has ended.
    pub fn arrive(&mut self) -> Result<bool, Failure> {
        if let Arrival::At(reached) =
            self.worker.arrive(self.patience).map_err(Failure::in_set_up)?
        {
            self.at = Some(self.ids.name_of(&reached.name));
        }
        Ok(self.at.is_some())
    }

    /// Goes on to the next benchmark that is wanted, which may be the one that it is in.
    pub fn seek(
        &mut self,
        warm_ups: &WarmUps,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<(), Failure> {
        while !self.at().is_some_and(&is_wanted) {
            self.depart(warm_ups)?;
            if !self.arrive()? {
                return Err(Failure::not_registered());
            }
        }
        Ok(())
    }
}

/// Skips the remaining benchmarks, so that each program's own clean-up runs. A failure is only noted,
/// since the numbers are in, and skipping may be its cause.
pub fn finish<W: Worker>(mut cursors: Vec<&mut Cursor<W>>) {
    cursors.retain(|cursor| cursor.at.is_some());
    while !cursors.is_empty() {
        cursors.iter_mut().for_each(|cursor| _ = cursor.depart(&WarmUps::default()));
        cursors.retain_mut(|cursor| {
            let arrival = cursor.arrive();
            cursor.ending = arrival.as_ref().err().map(|failure| failure.fault.clone());
            arrival.unwrap_or(false)
        });
    }
}
