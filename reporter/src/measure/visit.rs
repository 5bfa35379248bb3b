//! One benchmark's part in a round: what each side runs, and the turns that come of it.

use std::time::Duration;

use paceline_worker::platform::scheduling::Pinned;
use paceline_worker::protocol::{Slice, Turn};

use super::lab::{Fault, Worker};
use super::warm_up::WarmUp;
use crate::evidence::{Calibration, Method, Phase};
use crate::sides::{Sides, Which};

/// Pairs of turns in an ordinary visit. With fewer, the noise within a process outweighs that between them.
const PAIRS: f64 = 32.0;
/// Seconds beyond which a visit makes do with fewer.
const LONGEST_VISIT: f64 = 0.125;
/// Each turn of a command is a fresh process, so its visits are this many times as long.
const COMMAND_VISIT: f64 = 2.0;
/// Seconds in a turn from which one timer tick more or less makes no difference.
const LONG_TURN: f64 = 0.02;

#[derive(Clone, Debug, PartialEq)]
pub struct Visit {
    pub row: usize,
    /// The rows that its turns are evidence for. A command has several, and some may be settled.
    pub records: Vec<(usize, Phase)>,
    pub method: Method,
    /// In each turn.
    pub iterations: Sides<u64>,
    pub pairs: usize,
    pub threaded: bool,
    /// The two sides must not be alive at once.
    pub exclusive: bool,
    /// About how long it takes, on both sides together.
    pub seconds: f64,
    /// The iterations after which the closure is called afresh, as for criterion's next sample.
    sample: Sides<u64>,
    warm_up: Sides<WarmUp>,
    /// Pairs of turns after the warm-up that are not recorded. A first call is always in one or the other.
    unrecorded: usize,
    earlier_loops: Sides<u32>,
    batch: Option<u64>,
    /// About how many seconds the head's turn takes.
    turn: f64,
}

impl Visit {
    /// `stretch` makes it that many times as long as an ordinary one.
    pub fn new(
        row: usize,
        phase: Phase,
        calibrations: Sides<&Calibration>,
        method: Method,
        stretch: f64,
    ) -> Self {
        let Sides { base, head } = calibrations;
        let turn = base.iterations.min(head.iterations);
        let samples =
            calibrations.map(|calibration| calibration.sample_among(&[base, head]).max(turn));
        let (iterations, sample) = match method {
            // Equal slices of equal calls keep the two sides' state in step.
            Method::Turns => {
                (Sides::from_fn(|_| turn), Sides::from_fn(|_| samples.base.min(samples.head)))
            }
            Method::Samples | Method::Processes => (samples, samples),
        };
        let turn_seconds =
            Sides::from_fn(|side| calibrations[side].progress_of(iterations[side]).seconds);
        let ordinary = match method {
            Method::Turns => PAIRS.min(LONGEST_VISIT / (turn_seconds.base + turn_seconds.head)),
            // It repeats the plain run, and so has any cost that came seldom or late in that.
            _ => [base, head]
                .iter()
                .filter_map(|it| it.plain)
                .map(|it| it.samples)
                .fold(1, usize::max) as f64,
        };
        let stretch = if head.is_command { stretch * COMMAND_VISIT } else { stretch };
        let pairs = ((ordinary * stretch) as usize).max(1);
        let warm_up = calibrations
            .map(|calibration| WarmUp::before_measuring(calibration, &[base, head], method));
        let unrecorded = usize::from(method == Method::Turns && !head.is_command);
        let seconds = |side: Which| {
            let calls = (unrecorded + pairs).div_ceil((sample[side] / iterations[side]) as usize);
            (unrecorded + pairs) as f64 * turn_seconds[side]
                + calls as f64 * calibrations[side].set_up
                + warm_up[side].seconds
        };
        Self {
            row,
            records: vec![(row, phase)],
            method,
            iterations,
            pairs,
            threaded: base.threaded || head.threaded,
            exclusive: method == Method::Processes,
            seconds: seconds(Which::Base) + seconds(Which::Head),
            sample,
            warm_up,
            unrecorded,
            earlier_loops: calibrations.map(|calibration| calibration.earlier_loops),
            // Batches of other lengths would use the allocator in other ways.
            batch: base.batch.into_iter().chain(head.batch).min(),
            turn: turn_seconds.head,
        }
    }

    /// Whether its turns are short and on one CPU, so that the timers of that CPU matter.
    pub fn feels_ticks(&self) -> bool {
        self.method == Method::Turns && !self.threaded && self.turn < LONG_TURN
    }

    /// Has the workers, which are in this benchmark, take their turns in the order given.
    /// There is one worker where whole processes take turns.
    pub fn take_turns<W: Worker>(
        &self,
        workers: &mut [(Which, &mut W)],
        cpu: Option<usize>,
        patience: Duration,
    ) -> Result<Sides<Vec<Turn>>, (Which, Fault)> {
        // The waiting side's threads must neither spin nor get work done while the other is timed.
        let pauses = workers.len() > 1 && (self.threaded || self.method != Method::Turns);
        let set_paused = |worker: &mut W, paused| pauses.then(|| worker.set_paused(paused));
        let cpu = cpu.filter(|_| !self.threaded);
        // With the coordinator on it too, the CPU never idles between turns.
        let _pinned = cpu.and_then(Pinned::to);
        workers.iter_mut().for_each(|(_, worker)| _ = set_paused(worker, true));
        for (side, worker) in workers.iter_mut() {
            set_paused(worker, false);
            self.warm_up[*side].run(*worker, patience).map_err(|fault| (*side, fault))?;
            set_paused(worker, true);
        }
        let mut turns = Sides::<Vec<Turn>>::default();
        // Strict alternation gives every turn the same predecessor, and so the same caches.
        for index in 0..self.unrecorded + self.pairs {
            for (side, worker) in workers.iter_mut() {
                set_paused(worker, false);
                let slice = Slice { cpu, ..self.slice(*side, index) };
                let turn = worker.run(slice, patience).map_err(|fault| (*side, fault))?;
                set_paused(worker, true);
                turns[*side].extend((index >= self.unrecorded).then_some(turn));
            }
        }
        workers.iter_mut().for_each(|(_, worker)| _ = set_paused(worker, false));
        Ok(turns)
    }

    fn slice(&self, side: Which, index: usize) -> Slice {
        let (iterations, sample) = (self.iterations[side], self.sample[side]);
        let (taken, in_a_call) = (index + 1, (sample / iterations) as usize);
        Slice {
            sample,
            batch: self.batch,
            ends_call: taken.is_multiple_of(in_a_call) || taken == self.unrecorded + self.pairs,
            earlier_loops: self.earlier_loops[side],
            ..Slice::whole(iterations)
        }
    }
}
