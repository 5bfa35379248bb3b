//! The options that an attribute, a group or the runner gives a benchmark.

use std::borrow::{Borrow, Cow};
use std::collections::BTreeSet;
use std::time::Duration;

use paceline_worker::protocol::Schedule;

use crate::counter::Counts;

/// Divan has no warm-up and seldom runs for long, so there is little to wait for by default.
const USUAL_TIME: Duration = Duration::from_secs(1);
/// Divan calls a function once. This many calls in that time keep its state for thousands of batches.
const CALLS: usize = 20;

/// The attributes set each field by its name.
#[derive(Clone, Default)]
pub struct BenchOptions {
    pub ignore: Option<bool>,
    pub threads: Option<Cow<'static, [usize]>>,
    pub counters: Counts,
    /// The iterations in a batch.
    pub sample_size: Option<u32>,
    pub sample_count: Option<u32>,
    pub min_time: Option<Duration>,
    pub max_time: Option<Duration>,
    pub skip_ext_time: Option<bool>,
}

impl BenchOptions {
    /// Takes from `weaker` whatever these leave unset.
    pub(crate) fn or(self, weaker: &Self) -> Self {
        Self {
            ignore: self.ignore.or(weaker.ignore),
            threads: self.threads.or_else(|| weaker.threads.clone()),
            counters: self.counters.or(weaker.counters),
            sample_size: self.sample_size.or(weaker.sample_size),
            sample_count: self.sample_count.or(weaker.sample_count),
            min_time: self.min_time.or(weaker.min_time),
            max_time: self.max_time.or(weaker.max_time),
            skip_ext_time: self.skip_ext_time.or(weaker.skip_ext_time),
        }
    }

    pub(crate) fn allow_no_sample(&self) -> bool {
        [self.sample_size, self.sample_count].contains(&Some(0))
            || self.max_time == Some(Duration::ZERO)
    }

    /// There is at least one. A zero stands for as many as the machine can run at once.
    pub(crate) fn thread_counts(&self) -> BTreeSet<usize> {
        let all = || std::thread::available_parallelism().map_or(1, usize::from);
        let asked = self.threads.as_deref().filter(|counts| !counts.is_empty()).unwrap_or(&[1]);
        asked.iter().map(|&count| if count == 0 { all() } else { count }).collect()
    }

    pub(crate) fn schedule(&self) -> Schedule {
        let time = USUAL_TIME.max(self.min_time.unwrap_or_default());
        let time = self.max_time.map_or(time, |most| most.min(time));
        Schedule { warm_up_time: time, measurement_time: time, sample_size: CALLS }
    }
}

pub fn new_counter_set() -> Counts {
    Counts::default()
}

/// The parameter only keeps the implementation for lists from overlapping the others.
pub trait IntoThreads<const IS_LIST: bool> {
    fn into_threads(self) -> Cow<'static, [usize]>;
}

impl IntoThreads<false> for usize {
    fn into_threads(self) -> Cow<'static, [usize]> {
        vec![self].into()
    }
}

impl IntoThreads<false> for bool {
    fn into_threads(self) -> Cow<'static, [usize]> {
        vec![if self { 0 } else { 1 }].into()
    }
}

impl<L: IntoIterator<Item: Borrow<usize>>> IntoThreads<true> for L {
    fn into_threads(self) -> Cow<'static, [usize]> {
        self.into_iter().map(|count| *count.borrow()).collect()
    }
}

/// A number is in seconds.
pub trait IntoDuration {
    fn into_duration(self) -> Duration;
}

macro_rules! durations {
    ($($kind:ty => $convert:path),+) => {$(
        impl IntoDuration for $kind {
            fn into_duration(self) -> Duration {
                $convert(self)
            }
        }
    )+};
}

durations!(Duration => Duration::from, u64 => Duration::from_secs, f64 => Duration::from_secs_f64);
