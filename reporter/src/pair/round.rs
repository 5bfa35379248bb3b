//! Carries out one round: fresh processes, taking turns in each benchmark.

use std::time::Duration;

use paceline_probe::platform::scheduling::Pinned;
use paceline_probe::protocol::{Destination, Turn};

use super::lab::{Fault, Lab, Launch, Worker};
use super::plan::{Layout, RoundPlan, Visit};
use super::{Driver, gauges};
use crate::evidence::{Layouts, Round, RowEvidence, TargetEvidence};
use crate::judge::reading;
use crate::sides::{Sides, Which};

/// Below this start-up time, whole processes in turn visit one benchmark each, to stay close in time.
const QUICK_START: f64 = 0.1;

/// What went wrong in a visit.
struct Mishap {
    side: Which,
    fault: Fault,
    /// It happened on the way to the benchmark, so the benchmark itself is not to blame.
    on_the_way: bool,
}

/// What every process in a round shares.
#[derive(Clone, Copy)]
pub(super) struct Stage {
    pub target: usize,
    pub layout: Option<u32>,
    pub padding: usize,
    pub cpu: Option<usize>,
}

impl Stage {
    fn launch(&self, side: Which) -> Launch {
        Launch { target: self.target, side, shuffled: self.layout.is_some(), padding: self.padding }
    }
}

impl<L: Lab> Driver<'_, L> {
    pub(super) fn stage(&mut self, target: usize, layout: Option<u32>) -> Stage {
        let cpu = self.random.choice(self.lab.cpus()).copied();
        Stage { target, layout, padding: self.random.usize(..4096), cpu }
    }

    /// On an error the round is cut short, and the evidence says what to do differently.
    pub(super) fn round(&mut self, plan: RoundPlan, target: &mut TargetEvidence) -> Result<(), ()> {
        target.rounds += 1;
        if plan.layout == Layout::Fresh {
            target.latest_layout = self.random.u32(..);
            if let Err(Fault(why)) = self.lab.relink(plan.target, target.latest_layout) {
                target.layouts = Layouts::Unavailable { why };
                return Err(());
            }
        }
        let stage = self
            .stage(plan.target, (plan.layout != Layout::AsBuilt).then_some(target.latest_layout));
        let (alone, mut together): (Vec<_>, Vec<_>) =
            plan.visits.iter().partition(|visit| visit.exclusive);

        together.sort_by_key(|visit| position(&target.rows[visit.row], Which::Head));
        while !together.is_empty() {
            // A process cannot go back, so what the base has passed already needs another pair.
            let mut reached = None;
            let pass: Vec<_>;
            (pass, together) = together.into_iter().partition(|visit| {
                let place = Some(position(&target.rows[visit.row], Which::Base));
                let ahead = place > reached;
                reached = reached.max(place);
                ahead
            });
            self.side_by_side(stage, &pass, target)
                .map_err(|(visit, mishap)| self.diagnose(stage, visit, mishap, target))?;
        }
        for visits in
            alone.chunks(if target.startup < QUICK_START { 1 } else { alone.len().max(1) })
        {
            self.one_after_the_other(stage, visits, target)
                .map_err(|(visit, mishap)| self.diagnose(stage, visit, mishap, target))?;
        }
        Ok(())
    }

    fn side_by_side<'v>(
        &mut self,
        stage: Stage,
        visits: &[&'v Visit],
        target: &mut TargetEvidence,
    ) -> Result<(), (&'v Visit, Mishap)> {
        // A side that waits for the other's lock would wait for ever, and the survey has shown what is normal.
        let patience = well_beyond(target.startup).min(self.settings.startup_timeout());
        let on_the_way = |side, fault| Mishap { side, fault, on_the_way: true };
        let [first, second] = self.random_order();
        let mut started = Sides::default();
        for side in [first, second] {
            started[side] = Some(
                self.lab
                    .start(stage.launch(side))
                    .map_err(|fault| (visits[0], on_the_way(side, fault)))?,
            );
        }
        let mut workers: Sides<L::Worker> = started.both().expect("both were started");
        for &visit in visits {
            let row = &target.rows[visit.row];
            let order = self.random_order();
            order
                .iter()
                .for_each(|side| workers[*side].depart(Destination::Named(row.name.clone())));
            for side in order {
                workers[side]
                    .arrive_at(&row.name, patience)
                    .map_err(|fault| (visit, on_the_way(side, fault)))?;
            }
            let turns = self
                .take_turns(&mut workers, stage, visit, row)
                .map_err(|mishap| (visit, mishap))?;
            record(&mut target.rows, visit, stage, &turns);
        }
        let finishing: Vec<_> =
            Which::BOTH.into_iter().filter(|side| target.faults[*side].is_none()).collect();
        finishing.iter().for_each(|side| workers[*side].depart(Destination::End));
        // The numbers are in, and the survey has judged how each program ends.
        finishing.iter().for_each(|side| _ = workers[*side].arrive(patience));
        Ok(())
    }

    fn take_turns(
        &mut self,
        workers: &mut Sides<L::Worker>,
        stage: Stage,
        visit: &Visit,
        row: &RowEvidence,
    ) -> Result<Sides<Vec<Turn>>, Mishap> {
        let cpu = stage.cpu.filter(|_| !visit.threaded);
        // With the coordinator on it too, the CPU never idles between turns.
        let _pinned = cpu.and_then(Pinned::to);
        for side in Which::BOTH {
            match cpu {
                Some(cpu) => workers[side].pin(cpu),
                None if visit.threaded => workers[side].set_paused(true),
                None => {}
            }
        }
        let patience = well_beyond(visit.pair_seconds).min(row.policy.timeout);
        let mut turns = Sides::<Vec<Turn>>::default();
        // Strict alternation gives every turn the same predecessor, and so the same caches.
        let order = self.random_order();
        for pair in 0..visit.warm_ups + visit.pairs {
            for side in order {
                let worker = &mut workers[side];
                // The waiting side's threads must not spin on the CPUs that the running side needs.
                visit.threaded.then(|| worker.set_paused(false));
                let turn = worker.run(visit.iterations, patience).map_err(|fault| Mishap {
                    side,
                    fault,
                    on_the_way: false,
                })?;
                visit.threaded.then(|| worker.set_paused(true));
                turns[side].extend((pair >= visit.warm_ups).then_some(turn));
            }
        }
        if visit.threaded {
            Which::BOTH.into_iter().for_each(|side| workers[side].set_paused(false));
        }
        Ok(turns)
    }

    fn one_after_the_other<'v>(
        &mut self,
        stage: Stage,
        visits: &[&'v Visit],
        target: &mut TargetEvidence,
    ) -> Result<(), (&'v Visit, Mishap)> {
        let mut turns = Sides::<Vec<Vec<Turn>>>::default();
        for side in self.random_order() {
            turns[side] = self
                .alone(stage, side, visits, target)
                .map_err(|(visit, fault)| (visit, Mishap { side, fault, on_the_way: false }))?;
        }
        for ((visit, base), head) in visits.iter().zip(turns.base).zip(turns.head) {
            record(&mut target.rows, visit, stage, &Sides { base, head });
        }
        Ok(())
    }

    /// Each visit's turns, from one process with no other alive.
    pub(super) fn alone<'v>(
        &mut self,
        stage: Stage,
        side: Which,
        visits: &[&'v Visit],
        target: &TargetEvidence,
    ) -> Result<Vec<Vec<Turn>>, (&'v Visit, Fault)> {
        let patience = self.settings.startup_timeout();
        let mut worker = self.lab.start(stage.launch(side)).map_err(|fault| (visits[0], fault))?;
        let mut order: Vec<_> = (0..visits.len()).collect();
        order.sort_by_key(|index| position(&target.rows[visits[*index].row], side));
        let mut turns = vec![Vec::new(); visits.len()];
        for index in order {
            let (visit, row) = (visits[index], &target.rows[visits[index].row]);
            worker.depart(Destination::Named(row.name.clone()));
            worker.arrive_at(&row.name, patience).map_err(|fault| (visit, fault))?;
            let cpu = stage.cpu.filter(|_| !visit.threaded);
            let _pinned = cpu.and_then(Pinned::to);
            cpu.into_iter().for_each(|cpu| worker.pin(cpu));
            let all = (0..visit.warm_ups + visit.pairs)
                .map(|_| worker.run(visit.iterations, row.policy.timeout));
            turns[index] = all
                .collect::<Result<Vec<_>, _>>()
                .map_err(|fault| (visit, fault))?
                .split_off(visit.warm_ups);
        }
        if target.faults[side].is_none() {
            worker.depart(Destination::End);
            _ = worker.arrive(patience);
        }
        Ok(turns)
    }

    /// The survey ran this benchmark well, so take away what has changed since, one thing at a time.
    fn diagnose(
        &mut self,
        stage: Stage,
        visit: &Visit,
        mishap: Mishap,
        target: &mut TargetEvidence,
    ) {
        let Mishap { side, fault: Fault(why), on_the_way } = mishap;
        let as_built = self.alone(Stage { layout: None, ..stage }, side, &[visit], target);
        let failure = match as_built {
            Err((_, Fault(why))) => why,
            Ok(_)
                if stage.layout.is_some() && self.alone(stage, side, &[visit], target).is_err() =>
            {
                target.layouts =
                    Layouts::Unavailable { why: format!("the relinked program failed: {why}") };
                return;
            }
            // It was alone already, so it fails only now and then, which is still failing.
            Ok(_) if visit.exclusive => why,
            Ok(_) => {
                let conflict = if on_the_way {
                    &mut target.conflict
                } else {
                    &mut target.rows[visit.row].conflict
                };
                *conflict = Some(format!("the {}: {why}", side.name()));
                return;
            }
        };
        target.rows[visit.row].sides[side].get_or_insert_default().failure = Some(failure);
    }

    fn random_order(&mut self) -> [Which; 2] {
        if self.random.bool() { [Which::Base, Which::Head] } else { [Which::Head, Which::Base] }
    }
}

fn position(row: &RowEvidence, side: Which) -> usize {
    row.sides[side].as_ref().map_or(0, |sighting| sighting.position)
}

/// Far longer than something that normally takes `seconds`, even on a busy machine.
fn well_beyond(seconds: f64) -> Duration {
    Duration::from_secs_f64(5.0 + 10.0 * seconds)
}

fn record(rows: &mut [RowEvidence], visit: &Visit, stage: Stage, turns: &Sides<Vec<Turn>>) {
    for side in Which::BOTH {
        rows[visit.row].sides[side]
            .iter_mut()
            .for_each(|it| gauges::keep_details(it, &turns[side]));
    }
    for &(place, phase) in &visit.records {
        let read = |turns| reading::of_turns(turns, visit.iterations, visit.threaded);
        let reading = match &rows[place].gauge {
            None => Some(read(turns)),
            Some(gauge) => {
                let own =
                    |turns: &Vec<Turn>| turns.iter().map(|it| gauges::turn_of(gauge, it)).collect();
                turns.as_ref().map(own).both().as_ref().map(read)
            }
        };
        rows[place].rounds.extend(reading.map(|reading| Round {
            phase,
            layout: stage.layout,
            reading,
        }));
    }
}
