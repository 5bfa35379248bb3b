//! One benchmark, for as long as its closure is alive.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use paceline_host::observe::{Observer, Pass, Runnable};

use crate::protocol::Announcement;
use crate::timing::{Batch, Driver, Extent, TimedLoop, Timing};

/// Every name given out so far, filtered out or not.
static NAMES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub fn is_registered(name: &str) -> bool {
    NAMES.lock().unwrap_or_else(PoisonError::into_inner).contains(name)
}

/// Criterion lets two groups use one id, and numbers the later ones like this.
fn register(id: &str) -> String {
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    let mut candidates =
        std::iter::once(id.to_owned()).chain((2..).map(|number| format!("{id} #{number}")));
    candidates.find(|name| names.insert(name.clone())).expect("the numbers never run out")
}

/// Converts raw measurements.
#[derive(Clone, Copy)]
pub struct Scale {
    pub raw_per_unit: f64,
}

impl Scale {
    /// For [`WallClock`](crate::timing::WallClock).
    pub const NANOSECONDS: Self = Self { raw_per_unit: 1e9 };

    /// In seconds, or in the custom unit. `id` names the benchmark if it is not a number.
    pub fn apply(self, raw_value: f64, id: &str) -> f64 {
        let value = raw_value / self.raw_per_unit;
        assert!(
            value.is_finite(),
            "benchmark `{id}` measured {value}; its measurement must be a finite number"
        );
        value
    }
}

/// Calls the benchmark's closure once, with a bencher on this driver.
pub type Body<'a> = dyn FnMut(&mut dyn Driver) + 'a;

pub struct Case<'a> {
    /// The full id, which filters match. The announcement's name also tells duplicates apart.
    pub id: String,
    pub announcement: Announcement,
    pub scale: Scale,
    body: &'a mut Body<'a>,
}

impl<'a> Case<'a> {
    pub fn new(mut announcement: Announcement, scale: Scale, body: &'a mut Body<'a>) -> Self {
        let name = register(&announcement.name);
        let id = std::mem::replace(&mut announcement.name, name);
        Self { id, announcement, scale, body }
    }

    /// Calls the benchmark's closure once.
    pub fn call(&mut self, driver: &mut dyn Driver) {
        (self.body)(driver);
    }

    /// Unwraps what a driver recorded, which is nothing if the closure timed nothing.
    pub fn recorded<T>(&self, result: Option<T>) -> T {
        result.unwrap_or_else(|| panic!("benchmark `{}` never used its bencher; call `b.iter(…)` or another `iter` method in it", self.id))
    }

    /// Calls the closure once. The observer does not see the first `lead_in` iterations.
    pub fn observe(&mut self, lead_in: u64, iterations: u64, observer: &mut dyn Observer) -> Pass {
        let mut driver = Observed { lead_in, iterations, observer, result: None };
        self.call(&mut driver);
        let (timing, elapsed) = self.recorded(driver.result);
        Pass {
            value: self.scale.apply(timing.raw_value, &self.id),
            elapsed,
            sections: timing.sections,
            self_timed: timing.self_timed,
        }
    }
}

impl Runnable for Case<'_> {
    fn run(&mut self, iterations: u64, observer: &mut dyn Observer) -> Pass {
        self.observe(0, iterations, observer)
    }
}

struct Observed<'a> {
    lead_in: u64,
    iterations: u64,
    observer: &'a mut dyn Observer,
    result: Option<(Timing, Duration)>,
}

impl Driver for Observed<'_> {
    fn drive(&mut self, timed_loop: &mut TimedLoop<'_>) {
        if self.lead_in > 0 {
            timed_loop(Extent::whole(self.lead_in), &mut ());
        }
        let (extent, began) = (Extent::whole(self.iterations), Instant::now());
        self.result = Some((timed_loop(extent, self.observer), began.elapsed()));
    }

    /// Counts must not depend on the clock, which an observer slows down.
    fn batch(&self) -> Option<Batch> {
        Some(Batch::PerSample(1000))
    }
}
