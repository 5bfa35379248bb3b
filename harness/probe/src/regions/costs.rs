//! What is read at each mark: the clock and, on request, one thread's counters.

use std::ops::{AddAssign, Sub};

use crate::counters::counter_set::CounterSet;
use crate::counters::events::Event;
use crate::counters::{self, CountPlan};
use crate::model::metric::{name, source, unit};
use crate::model::{Metric, Metrics};
use crate::platform::clock::ThreadClock;
use crate::platform::counting::{Host, Kernel, Target};

/// About as many as a CPU counts at once.
const MOST_EVENTS: usize = 6;

/// Times are in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Costs {
    pub time: u64,
    pub cpu_time: u64,
    events: [u64; MOST_EVENTS],
}

impl Costs {
    #[inline]
    pub fn of_time(time: u64) -> Self {
        Self { time, ..Self::default() }
    }
}

impl Sub for Costs {
    type Output = Self;

    #[inline]
    fn sub(self, earlier: Self) -> Self {
        Self {
            time: self.time.wrapping_sub(earlier.time),
            cpu_time: self.cpu_time.wrapping_sub(earlier.cpu_time),
            events: std::array::from_fn(|at| self.events[at].wrapping_sub(earlier.events[at])),
        }
    }
}

impl AddAssign for Costs {
    #[inline]
    fn add_assign(&mut self, more: Self) {
        self.time = self.time.wrapping_add(more.time);
        self.cpu_time = self.cpu_time.wrapping_add(more.cpu_time);
        self.events = std::array::from_fn(|at| self.events[at].wrapping_add(more.events[at]));
    }
}

pub fn seconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e9
}

/// What every thread counts.
pub struct Counting {
    events: Vec<Event>,
    core_kinds: Vec<u32>,
}

impl Counting {
    /// A program runs once, so it gets the events of the first pass.
    pub fn new(plan: &CountPlan) -> Self {
        let schedule = counters::schedule(plan);
        let mut events = schedule.passes.concat();
        let room = schedule.passes.first().map_or(0, Vec::len).min(MOST_EVENTS);
        let left_out = events.split_off(room);
        events.retain(|event| left_out.iter().all(|other| other.metric != event.metric));
        Self { events, core_kinds: schedule.machine.core_kinds.clone() }
    }

    /// The counts among `costs`. `coverage` is the least that any thread's counters had.
    pub fn metrics(&self, costs: &Costs, coverage: f64) -> Metrics {
        let mut metrics = Metrics::new();
        if ThreadClock::EXISTS {
            let cpu_time =
                Metric::new(seconds(costs.cpu_time), unit::SECONDS, source::THREAD_CLOCK);
            metrics.insert(name::CPU_TIME.to_owned(), cpu_time);
        }
        for (event, count) in self.events.iter().zip(costs.events).filter(|_| coverage > 0.0) {
            let metric = metrics.entry(event.metric.clone()).or_insert_with(|| Metric {
                coverage: (coverage < 1.0).then_some(coverage),
                ..Metric::new(0.0, unit::COUNT, source::PERF_EVENT)
            });
            metric.value += count as f64 * event.weight / coverage;
        }
        metrics
    }
}

/// One thread's readings. Any thread may take them, as one that pauses all the others does.
pub struct Meter {
    clock: fn() -> u64,
    thread_clock: Option<ThreadClock>,
    counters: Option<CounterSet>,
    latest_time: u64,
    latest_events: [u64; MOST_EVENTS],
    /// The share of the time that the events were really counted.
    pub coverage: f64,
}

impl Meter {
    pub fn of_this_thread(clock: fn() -> u64, counting: Option<&Counting>) -> Self {
        let wanted = counting.filter(|counting| !counting.events.is_empty());
        let mut counters = wanted.and_then(|counting| {
            let target = [Target::Thread(Host.this_thread())];
            CounterSet::open(&Host, &counting.events, &counting.core_kinds, &target).ok()
        });
        counters.iter_mut().for_each(CounterSet::enable);
        Self {
            clock,
            thread_clock: counting.and_then(|_| ThreadClock::of_this_thread()),
            coverage: f64::from(wanted.is_none() || counters.is_some()),
            counters,
            latest_time: 0,
            latest_events: Default::default(),
        }
    }

    #[inline]
    pub fn reads_only_time(&self) -> bool {
        self.counters.is_none() && self.thread_clock.is_none()
    }

    /// Unlike the clock, it never steps back.
    #[inline]
    pub fn time(&mut self) -> u64 {
        self.latest_time = self.latest_time.max((self.clock)());
        self.latest_time
    }

    #[inline]
    pub fn read(&mut self) -> Costs {
        if self.counters.is_some() {
            self.read_events();
        }
        Costs {
            cpu_time: self.thread_clock.as_ref().map_or(0, ThreadClock::nanoseconds),
            time: self.time(),
            events: self.latest_events,
        }
    }

    #[cold]
    fn read_events(&mut self) {
        match self.counters.as_mut().map(CounterSet::read) {
            Some(Ok(reading)) => {
                self.latest_events[..reading.counts.len()].copy_from_slice(&reading.counts);
                self.coverage = reading.running as f64 / reading.enabled.max(1) as f64;
            }
            _ => (self.counters, self.coverage) = (None, 0.0),
        }
    }
}
