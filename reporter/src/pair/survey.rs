//! The first look at a bench target: which benchmarks each side has, and their shapes.

use std::collections::HashMap;

use paceline_probe::protocol::Destination;

use super::calibrate::calibrate;
use super::lab::{Arrival, Fault, Lab, Launch, Worker};
use super::{Driver, gauges};
use crate::evidence::{RowEvidence, Sighting, TargetEvidence};
use crate::sides::Which;

/// One side's benchmarks, and how its program ended.
struct Walk {
    sightings: Vec<Sighting>,
    /// Whether it reached its final summary.
    ending: Result<bool, Fault>,
    startup: f64,
}

impl<L: Lab> Driver<'_, L> {
    /// One side is alive at a time, so that a port or a lock cannot be blamed on the benchmark.
    /// After `deadline`, benchmarks are only listed.
    pub(super) fn survey(
        &mut self,
        index: usize,
        target: &mut TargetEvidence,
        deadline: Option<f64>,
    ) {
        let mut places = HashMap::new();
        for side in [Which::Head, Which::Base].into_iter().filter(|side| target.built[*side]) {
            let walk = self.walk(
                Launch { target: index, side, shuffled: false, padding: 0 },
                target,
                deadline,
            );
            target.startup = target.startup.max(walk.startup);
            match walk.ending {
                Ok(reached) => target.summarised[side] = reached,
                Err(Fault(why)) => target.faults[side] = Some(why),
            }
            for sighting in walk.sightings {
                let name = &sighting.announcement.name;
                let place = *places.entry(name.clone()).or_insert_with(|| {
                    target.rows.push(RowEvidence::new(name, self.settings.policy(name)));
                    target.rows.len() - 1
                });
                target.rows[place].sides[side] = Some(sighting);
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

    fn walk(&mut self, launch: Launch, target: &TargetEvidence, deadline: Option<f64>) -> Walk {
        let patience = self.settings.startup_timeout();
        let mut walk = Walk { sightings: Vec::new(), ending: Ok(false), startup: 0.0 };
        let mut worker = None;
        let mut failed_last: Option<String> = None;
        for position in 0.. {
            let began = self.lab.now();
            let mut next = || {
                let worker = match &mut worker {
                    Some(worker) => worker,
                    none => none.insert(self.lab.start(launch)?),
                };
                // A failure takes the process with it, so a new one carries on from there.
                if let Some(name) = failed_last.take() {
                    worker.depart(Destination::Named(name.clone()));
                    worker.arrive_at(&name, patience)?;
                    walk.startup = 0.0;
                }
                worker.depart(Destination::Next);
                worker.arrive(patience)
            };
            let announcement = match next() {
                Ok(Arrival::At(announcement)) => Some(announcement),
                Ok(Arrival::End { summarised }) => {
                    walk.ending = Ok(summarised);
                    None
                }
                Err(fault) => return Walk { ending: Err(fault), ..walk },
            };
            walk.startup += self.lab.now() - began;
            let Some(announcement) = announcement else { break };
            if !self.scope.includes(&target.key, &announcement.name) {
                continue;
            }
            let mut sighting = Sighting { announcement, position, ..Sighting::default() };
            if let Some(running) = worker
                .as_mut()
                .filter(|_| deadline.is_none_or(|deadline| self.lab.now() < deadline))
            {
                let timeout = self.settings.policy(&sighting.announcement.name).timeout;
                let mut last = None;
                let run = |iterations| {
                    running.run(iterations, timeout).inspect(|turn| last = Some(turn.clone()))
                };
                let shape = calibrate(run, sighting.announcement.custom_unit.is_none());
                gauges::keep_details(&mut sighting, last.as_slice());
                match shape {
                    Ok(shape) => sighting.shape = Some(shape),
                    Err(Fault(why)) => {
                        sighting.failure = Some(why);
                        (worker, failed_last) = (None, Some(sighting.announcement.name.clone()));
                    }
                }
            }
            walk.sightings.push(sighting);
        }
        walk
    }
}
