//! Running a benchmark without timing it, to bring its process to the state that is measured.

use std::time::Duration;

use paceline_worker::protocol::Slice;

use super::lab::{Fault, Worker};
use crate::evidence::{BEYOND_NOISE, Calibration, Method, Progress};

/// Seconds that one preemption can add to even the shortest warm-up.
const GRACE: f64 = 0.05;

/// How much to run of a benchmark in passing. It is always run until it has filled what it fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    FirstCall,
    Turn,
    Sample,
    PlainRun,
}

/// Whole calls of a benchmark's closure, on one side.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WarmUp {
    /// The iterations that this side needs.
    own: u64,
    /// What the side that needs most does. The other matches its iterations, so that sides with the
    /// same code do the same work, unless that takes longer than any noise explains.
    longest: Progress,
    /// The iterations in a call.
    call: u64,
    /// About how long it takes.
    pub seconds: f64,
}

impl WarmUp {
    pub fn one_call(iterations: u64) -> Self {
        Self { own: iterations, call: iterations, ..Self::default() }
    }

    /// What `side` does before it is measured. `calibrations` holds its own and the other side's.
    pub fn before_measuring(
        side: &Calibration,
        calibrations: &[&Calibration],
        method: Method,
    ) -> Self {
        let fits_in_a_turn =
            |needed| calibrations.iter().all(|calibration| needed <= calibration.iterations);
        Self::matching(side, calibrations, |calibration| match (method, calibration.plain) {
            // The turn before the first that counts is enough.
            (Method::Turns, _) if fits_in_a_turn(calibration.warm_up.iterations) => {
                Progress::default()
            }
            (Method::Turns, _) | (_, None) => calibration.warm_up,
            (_, Some(plain)) => plain.unmeasured.max(calibration.warm_up),
        })
    }

    /// What `side` does in a benchmark that it passes on the way to another, which may read what
    /// this one makes.
    pub fn in_passing(side: &Calibration, calibrations: &[&Calibration], extent: Extent) -> Self {
        Self::matching(side, calibrations, |calibration| match (extent, calibration.plain) {
            (Extent::FirstCall, _) => calibration.warm_up,
            (Extent::Turn, _) | (_, None) => {
                calibration.warm_up.max(calibration.progress_of(calibration.iterations))
            }
            (Extent::Sample, Some(plain)) if plain.is_steady => {
                calibration.warm_up.max(calibration.progress_of(calibration.sample))
            }
            (_, Some(plain)) => plain.unmeasured,
        })
    }

    fn matching(
        side: &Calibration,
        calibrations: &[&Calibration],
        need: impl Fn(&Calibration) -> Progress,
    ) -> Self {
        let own = need(side);
        let longest =
            calibrations.iter().map(|calibration| need(calibration)).fold(own, Progress::max);
        let extra = side.progress_of(longest.iterations - own.iterations).seconds;
        let seconds = (own.seconds + extra).min(BEYOND_NOISE * longest.seconds).max(own.seconds);
        let call = side.sample_among(calibrations);
        let set_up = side.set_up * own.iterations.div_ceil(call) as f64;
        // However few iterations it has, the first ones may be slow.
        Self {
            own: own.iterations,
            longest,
            call,
            seconds: seconds.max(side.warm_up.seconds) + set_up,
        }
    }

    pub fn run(&self, worker: &mut impl Worker, patience: Duration) -> Result<(), Fault> {
        let mut done = Progress::default();
        loop {
            let has_time = done.seconds < BEYOND_NOISE * self.longest.seconds + GRACE;
            let goal = self.own.max(if has_time { self.longest.iterations } else { 0 });
            if done.iterations >= goal {
                return Ok(());
            }
            let iterations = self.call.min(goal - done.iterations);
            let turn = worker.run(Slice::whole(iterations), patience)?;
            done = done.after(iterations, &turn);
        }
    }
}
