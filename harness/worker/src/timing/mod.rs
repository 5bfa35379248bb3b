//! The timed loops, which every harness and both drivers share.

mod loops;
pub mod short_batches;
mod threads;

use std::time::{Duration, Instant};

use paceline_host::observe::Observer;
use paceline_model::Throughput;
use serde::{Deserialize, Serialize};

pub use loops::{Batch, awaiting, blocking};
pub use threads::on_threads;

/// A timed loop. Each call goes on from the state that the last one left.
pub type TimedLoop<'a> = dyn FnMut(Extent, &mut dyn Observer) -> Timing + 'a;

/// How much of a sample to run.
#[derive(Clone, Copy)]
pub struct Extent {
    pub iterations: u64,
    /// The iterations in the whole sample, which set the size of its batches.
    pub sample: u64,
}

impl Extent {
    pub fn whole(iterations: u64) -> Self {
        Self { iterations, sample: iterations }
    }
}

/// Decides how often and for how long a timed loop runs, and takes its results.
///
/// It is `Send` so that a bencher is, as criterion's is.
pub trait Driver: Send {
    fn drive(&mut self, timed_loop: &mut TimedLoop<'_>);

    /// The batches for a loop that would otherwise choose their length by the clock.
    fn batch(&self) -> Option<Batch> {
        None
    }

    /// Called at most once, as the benchmark's closure ends.
    fn declare(&mut self, _declared: Declared) {}
}

/// What some harnesses know of a benchmark only once its closure has run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    pub throughput: Option<Throughput>,
    /// The length of a batch, if the loop chose that by the clock.
    pub batch: Option<u64>,
    /// The closure timed nothing, and its harness allows that.
    pub is_empty: bool,
}

/// What a timed loop measured.
#[derive(Clone, Copy)]
pub struct Timing {
    /// As the clock's `to_f64` gives it.
    pub raw_value: f64,
    pub sections: u64,
    pub self_timed: bool,
}

/// What a benchmark is measured by: wall time, or a quantity of the user's own.
pub trait Clock {
    type Started;
    type Value;

    fn start(&self) -> Self::Started;
    fn end(&self, started: Self::Started) -> Self::Value;
    fn zero(&self) -> Self::Value;
    fn add(&self, left: &Self::Value, right: &Self::Value) -> Self::Value;
    fn to_f64(&self, value: &Self::Value) -> f64;
}

/// Wall time, in nanoseconds.
pub struct WallClock;

impl Clock for WallClock {
    type Started = Instant;
    type Value = Duration;

    #[inline(always)]
    fn start(&self) -> Instant {
        Instant::now()
    }

    #[inline(always)]
    fn end(&self, started: Instant) -> Duration {
        started.elapsed()
    }

    fn zero(&self) -> Duration {
        Duration::ZERO
    }

    fn add(&self, left: &Duration, right: &Duration) -> Duration {
        *left + *right
    }

    fn to_f64(&self, value: &Duration) -> f64 {
        value.as_nanos() as f64
    }
}

/// Adds up a measurement over timed sections, and tells an observer of each.
pub struct Stopwatch<'a, C: Clock> {
    clock: C,
    observer: &'a mut dyn Observer,
    total: C::Value,
    sections: u64,
}

impl<'a, C: Clock> Stopwatch<'a, C> {
    pub fn new(clock: C, observer: &'a mut dyn Observer) -> Self {
        Self { total: clock.zero(), clock, observer, sections: 0 }
    }

    #[inline(always)]
    fn start(&mut self) -> C::Started {
        self.observer.start();
        self.clock.start()
    }

    #[inline(always)]
    fn stop(&mut self, started: C::Started) {
        let section = self.clock.end(started);
        self.observer.stop();
        self.total = self.clock.add(&self.total, &section);
        self.sections += 1;
    }

    /// Times one call.
    #[inline(always)]
    pub fn section<O>(&mut self, routine: impl FnOnce() -> O) -> O {
        let started = self.start();
        let output = std::hint::black_box(routine());
        self.stop(started);
        output
    }

    /// Ends a section that the routine measured itself.
    fn reported(self, value: &C::Value) -> Timing {
        self.observer.stop();
        Timing { raw_value: self.clock.to_f64(value), sections: 1, self_timed: true }
    }

    fn timing(self) -> Timing {
        Timing {
            raw_value: self.clock.to_f64(&self.total),
            sections: self.sections,
            self_timed: false,
        }
    }
}
