//! Runs one benchmark on one side as `cargo bench` would, alone and unpinned, until it is steady.
//!
//! It has criterion's two phases. The warm-up is one long call of the closure, which shows how fast
//! the benchmark becomes, and so how many iterations criterion would put in a sample. Then come
//! samples, each a fresh call. Either phase is brief unless the time or the memory is still
//! drifting, as while a buffer fills or a cache warms, and neither is longer than under criterion.
//!
//! The warm-up runs in slices where criterion doubles its calls. That shows just where a buffer
//! became full, which every later process must run up to.

mod series;

use paceline_worker::protocol::{Schedule, Slice, Turn};

use super::lab::Fault;
use crate::evidence::{BEYOND_NOISE, PlainRun, Progress};
use crate::judge::reading::log_ratio;
use series::Series;
pub use series::{Step, median};

/// Criterion's samples grow in equal steps up to twice their mean length, and its regression
/// weights each by its square. That puts its estimate at 1.5 times the mean length.
const TYPICAL_SAMPLE: f64 = 1.5;
/// Seconds. A longer sample would say little more, and could come near the time-out.
const LONGEST_SAMPLE: f64 = 1.0;
/// Reached only by a body that does nothing, or that ignores its iteration count.
pub const MAX_ITERATIONS: u64 = 1 << 24;
/// Seconds in a slice of the warm-up.
const SLICE: f64 = 0.01;
/// A slice has at most an eighth of the iterations so far, in case they suddenly cost far more.
const SLICE_DIVISOR: u64 = 8;
/// Seconds that even a warm-up with no time left gets, to find the benchmark's pace.
const BRIEF_WARM_UP: f64 = 0.005;

/// How long a run lasts when nothing in it drifts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// It only finds the benchmark's pace and whether it fills anything, so it has no samples.
    Brief,
    /// For a benchmark whose own code is the same on both sides.
    Short,
    Full,
}

impl Effort {
    /// Seconds of warm-up. A cost that comes later still, with no sign before it, is missed.
    fn warm_up(self) -> f64 {
        match self {
            Self::Brief => BRIEF_WARM_UP,
            Self::Short => 0.05,
            Self::Full => 0.5,
        }
    }

    fn samples(self) -> usize {
        if self == Self::Full { 3 } else { 2 }
    }

    /// With fewer iterations than this, the run lasts for criterion's whole warm-up. Every one of a
    /// few slow calls may be the first for its input.
    fn iterations(self) -> u64 {
        if self == Self::Full { 1000 } else { 100 }
    }
}

#[derive(Clone, Copy)]
pub struct Allowance {
    /// Seconds after which the run stops, steady or not.
    pub run: f64,
    /// If the first call takes more seconds than this, there is no second.
    pub first_call: f64,
    pub effort: Effort,
}

pub struct Runner<F> {
    run: F,
    schedule: Schedule,
    allowance: Allowance,
    first: Step,
    /// What `iter_custom` spends on a turn however short it is, as in starting a runtime.
    pub fixed_seconds: f64,
    warm_up: Series,
    samples: Series,
    is_steady: bool,
}

impl<F: FnMut(Slice) -> Result<Turn, Fault>> Runner<F> {
    /// Makes the whole run.
    pub fn complete(mut run: F, schedule: Schedule, allowance: Allowance) -> Result<Self, Fault> {
        let turn = run(Slice { reads_memory: true, ..Slice::whole(1) })?;
        let done = Progress::default().after(1, &turn);
        let mut runner = Self {
            run,
            schedule,
            allowance,
            fixed_seconds: 0.0,
            warm_up: Series { memory: turn.memory, ..Series::default() },
            samples: Series::default(),
            first: Step { iterations: 1, seconds_each: turn.elapsed, turn, done },
            is_steady: false,
        };
        if !runner.first.turn.declared.is_empty && runner.first.turn.elapsed <= allowance.first_call
        {
            runner.warm_up()?;
            runner.take_samples()?;
        }
        Ok(runner)
    }

    fn warm_up(&mut self) -> Result<(), Fault> {
        let Turn { earlier_loops, self_timed, .. } = self.first.turn;
        let open =
            |iterations| Slice { ends_call: false, earlier_loops, ..Slice::whole(iterations) };
        let mut iterations = 1;
        loop {
            let step = self.step(open(iterations))?;
            let fitting = ((SLICE / step.seconds_each) as u64).max(1);
            let was_capped = iterations == MAX_ITERATIONS;
            iterations = if self_timed {
                // `iter_custom` may make its state afresh for each slice, so only a long one shows it warm.
                2 * iterations
            } else if (iterations / 2..=2 * iterations).contains(&fitting)
                && step.seconds() > SLICE / 2.0
            {
                iterations
            } else {
                fitting.min(step.done.iterations.div_ceil(SLICE_DIVISOR))
            }
            .min(MAX_ITERATIONS);
            let takes_no_time = was_capped && step.seconds() < SLICE / 10.0;
            self.warm_up.steps.push(step);
            if takes_no_time || self.is_warm() {
                break;
            }
        }
        self.samples.memory =
            (self.run)(Slice { reads_memory: true, ends_call: true, ..open(0) })?.memory;
        Ok(())
    }

    fn is_warm(&self) -> bool {
        let (series, seconds) = (&self.warm_up, self.warm_up.seconds());
        // Criterion's last call is the later half of its warm-up.
        if seconds
            >= (self.schedule.warm_up_time.as_secs_f64() / 2.0)
                .min(self.allowance.run)
                .max(BRIEF_WARM_UP)
        {
            return true;
        }
        let effort = self.allowance.effort;
        seconds >= effort.warm_up()
            && !self.is_recent(series.memory_settled())
            && !(effort != Effort::Brief
                && (self.done().iterations < effort.iterations()
                    || series.is_time_drifting()
                    || self.is_recent(series.time_settled())))
    }

    fn take_samples(&mut self) -> Result<(), Fault> {
        let Schedule { warm_up_time, measurement_time, .. } = self.schedule;
        let limit = warm_up_time.saturating_add(measurement_time).as_secs_f64();
        let (mut iterations, mut usual) = (self.sample(), None);
        let mut spent = self.warm_up.seconds();
        let effort = self.allowance.effort;
        while effort != Effort::Brief && spent < self.allowance.run {
            let step = self.step(Slice::whole(iterations))?;
            spent += step.turn.elapsed + step.turn.overhead;
            // A first sample can be far slower than the warm-up, when the closure's state starts cold.
            // Only a change after that means that the process has changed.
            let first = *usual.get_or_insert(step.seconds_each);
            if log_ratio(first, step.seconds_each).abs() > BEYOND_NOISE.ln() {
                (iterations, usual) =
                    (self.iterations_in_sample(step.seconds_each).min(8 * iterations), None);
            }
            self.samples.steps.push(step);
            let is_ample = spent >= warm_up_time.as_secs_f64()
                || (self.samples.steps.len() >= effort.samples()
                    && self.done().iterations >= effort.iterations());
            self.is_steady = is_ample
                && !self.samples.is_time_drifting()
                && !self.is_recent(self.samples.time_settled())
                && !self.is_recent(self.memory_settled());
            if self.is_steady || spent >= limit {
                break;
            }
        }
        Ok(())
    }

    fn step(&mut self, slice: Slice) -> Result<Step, Fault> {
        let turn = (self.run)(Slice { reads_memory: true, ..slice })?;
        let running =
            if turn.elsewhere > turn.lost { turn.elapsed } else { turn.elapsed - turn.lost };
        let timed = if turn.self_timed { turn.value.clamp(0.0, running) } else { 0.0 };
        if turn.self_timed && self.warm_up.steps.is_empty() {
            self.fixed_seconds = running - timed;
        }
        Ok(Step {
            iterations: slice.iterations,
            seconds_each: (running - self.fixed_seconds).max(timed) / slice.iterations as f64,
            done: self.done().after(slice.iterations, &turn),
            turn,
        })
    }
}

impl<F> Runner<F> {
    pub fn first(&self) -> &Step {
        &self.first
    }

    fn done(&self) -> Progress {
        self.samples.steps.last().or(self.warm_up.steps.last()).unwrap_or(&self.first).done
    }

    /// Whether it lies in the later half of the run. A collection that doubles is quiet for as long
    /// again as it has lived, so less than half would not show that it has stopped growing.
    fn is_recent(&self, moment: Option<Progress>) -> bool {
        moment.is_some_and(|it| it.seconds > self.first.done.seconds.midpoint(self.done().seconds))
    }

    /// When the process last grew. What the closure made, and dropped again, does not count.
    fn memory_settled(&self) -> Option<Progress> {
        let is_kept = self.warm_up.is_growth_kept_in(self.samples.memory);
        self.samples.memory_settled().or(self.warm_up.memory_settled().filter(|_| is_kept))
    }

    /// How many iterations criterion would run in one call of the closure.
    pub fn sample(&self) -> u64 {
        match (self.samples.steps.last(), self.warm_up.later_half(1)) {
            (Some(last), _) => last.iterations,
            (None, []) => 1,
            (None, later) => {
                let last_quarter = &later[later.len() / 2..];
                self.iterations_in_sample(median(last_quarter, |step| step.seconds_each))
            }
        }
    }

    fn iterations_in_sample(&self, seconds_each: f64) -> u64 {
        let Schedule { measurement_time, sample_size, .. } = self.schedule;
        let sample = TYPICAL_SAMPLE * measurement_time.as_secs_f64() / sample_size.max(1) as f64;
        ((sample.min(LONGEST_SAMPLE) / seconds_each) as u64).clamp(1, MAX_ITERATIONS)
    }

    /// The steps that say what the benchmark costs. There is at least one.
    pub fn measured(&self) -> &[Step] {
        let candidates =
            [self.samples.later_half(self.allowance.effort.samples()), self.warm_up.later_half(1)];
        let found = candidates.into_iter().find(|steps| !steps.is_empty());
        found.unwrap_or(std::slice::from_ref(&self.first))
    }

    /// What one iteration measures.
    pub fn value(&self) -> f64 {
        let total = |part: fn(&Step) -> f64| self.measured().iter().map(part).sum::<f64>();
        total(|step| step.value() * step.iterations as f64) / total(|step| step.iterations as f64)
    }

    /// What a fresh process must run before it is in the steady state.
    pub fn needed_warm_up(&self) -> Progress {
        // Memory that grows without end has no steady state to wait for.
        let by_memory = self.memory_settled().filter(|settled| !self.is_recent(Some(*settled)));
        let moments = [self.warm_up.time_settled(), self.samples.time_settled(), by_memory];
        moments.into_iter().flatten().fold(self.first.done, Progress::max)
    }

    /// `None` if there was no time for samples.
    pub fn summary(&self) -> Option<PlainRun> {
        let measured = self.samples.later_half(self.allowance.effort.samples());
        let (first, value) = (measured.first()?, self.value());
        let warm = self.warm_up.later_half(1);
        let stretches = warm.chunks(warm.len().div_ceil(4).max(1)).chain(measured.chunks(1));
        let quickest = stretches.map(|steps| median(steps, Step::value));
        Some(PlainRun {
            unmeasured: Progress {
                iterations: first.done.iterations - first.iterations,
                seconds: first.done.seconds - first.turn.elapsed,
            },
            samples: measured.len(),
            excess: log_ratio(quickest.fold(value, f64::min), value),
            is_steady: self.is_steady,
        })
    }
}
