//! Carries out one round: fresh processes, taking turns in each benchmark.

use std::collections::HashMap;
use std::time::Duration;

use paceline_worker::protocol::Turn;

use super::cursor::{self, Cursor, Failure, WarmUps};
use super::lab::{Fault, Lab, Launch};
use super::plan::{Layout, RoundPlan};
use super::visit::Visit;
use super::{Driver, gauges, ticks};
use crate::evidence::{Layouts, Method, Phase, Round, RowEvidence, TargetEvidence};
use crate::judge::reading;
use crate::sides::{Sides, Which};

/// Below this start-up time, whole processes in turn visit one benchmark each, to stay close in time.
const QUICK_START: f64 = 0.1;

/// What every process in a round shares.
#[derive(Clone, Copy)]
pub(super) struct RoundSetup {
    pub target: usize,
    pub method: Method,
    pub layout: Option<u32>,
    pub padding: usize,
    pub cpu: Option<usize>,
}

impl RoundSetup {
    fn launch(&self, side: Which) -> Launch {
        Launch { target: self.target, side, shuffled: self.layout.is_some(), padding: self.padding }
    }
}

/// The visits that are still to be made, by their benchmarks' names.
struct Pending<'v>(HashMap<String, &'v Visit>);

impl<'v> Pending<'v> {
    fn new(visits: &[&'v Visit], target: &TargetEvidence) -> Self {
        Self(visits.iter().map(|visit| (target.rows[visit.row].name.clone(), *visit)).collect())
    }

    /// The one that a process which failed in its set-up was most likely on the way to.
    fn first(&self) -> &'v Visit {
        self.0.values().min_by_key(|visit| visit.row).expect("a failure leaves its visit pending")
    }
}

/// How each side failed after its last visit, if it did.
pub(super) type Endings = Sides<Option<Fault>>;

/// A failure in a round, and the visit that was under way or next.
pub(super) struct Interruption<'v> {
    pub side: Which,
    pub failure: Failure,
    pub visit: &'v Visit,
}

impl<L: Lab> Driver<'_, L> {
    pub(super) fn setup(
        &mut self,
        target: usize,
        method: Method,
        layout: Option<u32>,
    ) -> RoundSetup {
        let cpu = self.random.choice(self.lab.cpus()).copied();
        RoundSetup { target, method, layout, padding: self.random.usize(..4096), cpu }
    }

    /// On an error the round is cut short, and the evidence says what to do differently.
    pub(super) fn round(
        &mut self,
        plan: &RoundPlan,
        target: &mut TargetEvidence,
    ) -> Result<(), ()> {
        target.rounds += 1;
        if plan.layout == Layout::Fresh {
            target.latest_layout = self.random.u32(..);
            if let Err(Fault(why)) = self.lab.relink(plan.target, target.latest_layout) {
                target.layouts = Layouts::Unavailable { why };
                return Err(());
            }
        }
        let layout = (plan.layout != Layout::AsBuilt).then_some(target.latest_layout);
        let setup = self.setup(plan.target, plan.method, layout);
        let (alone, together): (Vec<_>, Vec<_>) = plan.visits.iter().partition(|it| it.exclusive);

        let mut pending = Pending::new(&together, target);
        // A process cannot go back, so where the sides' orders differ it takes more than one pair.
        let mut pairs = 0;
        while !pending.0.is_empty() {
            pairs += 1;
            target.most_pairs = target.most_pairs.max(pairs);
            let visits = Vec::from_iter(pending.0.values().copied());
            let endings =
                self.side_by_side(setup, &mut pending, target).map_err(|(side, failure)| {
                    let interruption = Interruption { side, failure, visit: pending.first() };
                    self.diagnose(setup, interruption, false, target)
                })?;
            self.diagnose_endings(setup, &visits, endings, target);
        }
        for visits in
            alone.chunks(if target.startup < QUICK_START { 1 } else { alone.len().max(1) })
        {
            self.one_after_the_other(setup, visits, target)
                .map_err(|interruption| self.diagnose(setup, interruption, true, target))?;
        }
        Ok(())
    }

    /// Makes visits with both sides alive, only to see whether either fails.
    pub(super) fn try_together(
        &mut self,
        setup: RoundSetup,
        visits: &[&Visit],
        target: &TargetEvidence,
    ) -> Result<Endings, Which> {
        let mut pending = Pending::new(visits, target);
        self.side_by_side(setup, &mut pending, &mut target.clone()).map_err(|(side, _)| side)
    }

    /// Makes at least one of the pending visits, and as many more as both processes reach in step.
    fn side_by_side(
        &mut self,
        setup: RoundSetup,
        pending: &mut Pending<'_>,
        target: &mut TargetEvidence,
    ) -> Result<Endings, (Which, Failure)> {
        let warm_ups = Sides::from_fn(|side| WarmUps::of(target, side, setup.method, false));
        // A side that waits for the other's lock would wait for ever, and the survey has shown what is normal.
        let usual = target.startup + warm_ups.base.seconds().max(warm_ups.head.seconds());
        let patience = well_beyond(usual).min(self.settings.startup_timeout());
        let mut started = Sides::default();
        for side in self.random_order() {
            let worker = self.lab.start(setup.launch(side));
            let worker = worker.map_err(|fault| (side, Failure::in_set_up(fault)))?;
            started[side] = Some(Cursor::new(worker, &target.ids[side], patience));
        }
        let mut cursors: Sides<Cursor<L::Worker>> = started.both().expect("both were started");
        let before = pending.0.len();
        while !pending.0.is_empty() {
            let name = match self.meet(&mut cursors, &warm_ups, pending)? {
                Ok(name) => name,
                Err(ended) if pending.0.len() == before => {
                    return Err((ended, Failure::not_registered()));
                }
                Err(_) => break,
            };
            let visit = pending.0[&name];
            let patience = well_beyond(visit.seconds).min(target.rows[visit.row].policy.timeout);
            let Sides { base, head } = &mut cursors;
            let mut workers = [(Which::Base, &mut base.worker), (Which::Head, &mut head.worker)];
            self.random.shuffle(&mut workers);
            let mut turns = visit
                .take_turns(&mut workers, setup.cpu, patience)
                .map_err(|(side, fault)| (side, Failure::inside(&name, fault)))?;
            if let Some(cpu) = setup.cpu.filter(|_| visit.feels_ticks()) {
                ticks::even_out(&mut turns, self.lab.timers(cpu));
            }
            record(&mut target.rows, visit, setup, &turns);
            pending.0.remove(&name);
            // A visit may be shorter than what a later benchmark needs of this one.
            if !target.needs_earlier_in_full {
                Which::BOTH.into_iter().for_each(|side| cursors[side].mark_done());
            }
        }
        let Sides { base, head } = &mut cursors;
        let sound = [(base, &target.faults.base), (head, &target.faults.head)].into_iter();
        cursor::finish(sound.filter(|(_, fault)| fault.is_none()).map(|(it, _)| it).collect());
        Ok(cursors.map(|cursor| cursor.ending))
    }

    /// Moves the sides on until both are in one pending benchmark. Returns its name, or else the
    /// side that ended first.
    fn meet(
        &mut self,
        cursors: &mut Sides<Cursor<L::Worker>>,
        warm_ups: &Sides<WarmUps>,
        pending: &Pending<'_>,
    ) -> Result<Result<String, Which>, (Which, Failure)> {
        loop {
            let waits = |own: &Cursor<L::Worker>, other: &Cursor<L::Worker>| {
                own.at().is_some_and(|it| pending.0.contains_key(it) && !other.is_done_with(it))
            };
            let Sides { base, head } = &*cursors;
            let mut moves = Sides { base: !waits(base, head), head: !waits(head, base) };
            if !moves.base && !moves.head {
                match base.at().filter(|name| head.at() == Some(name)) {
                    Some(name) => return Ok(Ok(name.to_owned())),
                    None => moves.base = true,
                }
            }
            let moving =
                Vec::from_iter(self.random_order().into_iter().filter(|side| moves[*side]));
            for &side in &moving {
                cursors[side].depart(&warm_ups[side]).map_err(|failure| (side, failure))?;
            }
            let mut ended = None;
            for &side in &moving {
                if !cursors[side].arrive().map_err(|failure| (side, failure))? {
                    ended = Some(side);
                }
            }
            if let Some(side) = ended {
                return Ok(Err(side));
            }
        }
    }

    fn one_after_the_other<'v>(
        &mut self,
        setup: RoundSetup,
        visits: &[&'v Visit],
        target: &mut TargetEvidence,
    ) -> Result<(), Interruption<'v>> {
        let mut turns = Sides::<HashMap<usize, Vec<Turn>>>::default();
        for side in self.random_order() {
            turns[side] = self.alone(setup, side, visits, target)?;
        }
        for visit in visits {
            let turns = Sides::from_fn(|side| turns[side].remove(&visit.row).unwrap_or_default());
            record(&mut target.rows, visit, setup, &turns);
        }
        Ok(())
    }

    /// Each visited row's turns, from one process with no other alive.
    pub(super) fn alone<'v>(
        &mut self,
        setup: RoundSetup,
        side: Which,
        visits: &[&'v Visit],
        target: &TargetEvidence,
    ) -> Result<HashMap<usize, Vec<Turn>>, Interruption<'v>> {
        let mut pending = Pending::new(visits, target);
        let warm_ups = WarmUps::of(target, side, setup.method, true);
        let mut turns = HashMap::new();
        let mut run = || {
            let worker = self.lab.start(setup.launch(side)).map_err(Failure::in_set_up)?;
            let mut cursor =
                Cursor::new(worker, &target.ids[side], self.settings.startup_timeout());
            while !pending.0.is_empty() {
                cursor.seek(&warm_ups, |name| pending.0.contains_key(name))?;
                let name = cursor.at().expect("it was sought").to_owned();
                let visit = pending.0[&name];
                let (workers, row) = (&mut [(side, &mut cursor.worker)], &target.rows[visit.row]);
                let mut taken = visit
                    .take_turns(workers, setup.cpu, row.policy.timeout)
                    .map_err(|(_, fault)| Failure::inside(&name, fault))?;
                turns.insert(visit.row, std::mem::take(&mut taken[side]));
                pending.0.remove(&name);
                if !target.needs_earlier_in_full {
                    cursor.mark_done();
                }
            }
            cursor::finish(Vec::from_iter(target.faults[side].is_none().then_some(&mut cursor)));
            Ok(())
        };
        match run() {
            Ok(()) => Ok(turns),
            Err(failure) => Err(Interruption { side, failure, visit: pending.first() }),
        }
    }

    fn random_order(&mut self) -> [Which; 2] {
        if self.random.bool() { [Which::Base, Which::Head] } else { [Which::Head, Which::Base] }
    }
}

/// Far longer than something that normally takes `seconds`, even on a busy machine.
fn well_beyond(seconds: f64) -> Duration {
    Duration::from_secs_f64(5.0 + 10.0 * seconds)
}

fn record(rows: &mut [RowEvidence], visit: &Visit, setup: RoundSetup, turns: &Sides<Vec<Turn>>) {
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
        let round = |reading| Round { method: visit.method, phase, layout: setup.layout, reading };
        match phase {
            Phase::BriefLook => rows[place].brief_look.extend(reading),
            Phase::Screening | Phase::Confirming => rows[place].rounds.extend(reading.map(round)),
        }
    }
}
