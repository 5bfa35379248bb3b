//! What the coordinator in `cargo paceline` and a benchmark process, its worker, say to each other.
//!
//! Messages go over a socket, because benchmarks print to stdout. A worker
//! connects anew for each benchmark that it reaches, and waits inside it until it is told to leave.
//! So it does not matter which process of a program, or which thread, registers a benchmark.
//!
//! The protocol has no version: the reporter compiles its own worker into every bench target.

mod channel;
mod encoding;
mod inspection;
mod session;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use channel::Channel;
pub(crate) use encoding::{decode, encode};
pub use inspection::Inspection;
pub use session::{Served, Session, Turns};

use crate::platform::memory::Memory;
use crate::sampling::Recording;
use crate::timing::Declared;
use paceline_host::observe::Findings;
use paceline_model::metric::{name, source, unit};
use paceline_model::{Benchmark, BenchmarkKey, Metric, Series, Throughput};

/// Holds the coordinator's address. A binary without this name in it is not a worker.
pub const ADDRESS_VARIABLE: &str = "PACELINE_COORDINATOR";

/// Holds filler of a random length, which shifts the worker's stack and heap.
pub const PADDING_VARIABLE: &str = "PACELINE_PADDING";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Take a turn. The answer is `Ran`.
    Run(Slice),
    /// Watch the benchmark instead of timing it. The answer is `Found` or `Sampled`.
    Inspect(Inspection),
    /// Go on with the program.
    Leave,
}

/// A part of one timed loop.
///
/// The first slice calls the benchmark's closure. That call, and all the state that it has made,
/// lasts until a slice ends it. Only `Run` may be requested in between.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slice {
    /// With none, it only ends a call that has begun.
    pub iterations: u64,
    /// The iterations in one of criterion's samples, from which the size of a batch follows.
    pub sample: u64,
    /// The length of a batch, for a loop that would otherwise choose it by the clock.
    pub batch: Option<u64>,
    pub ends_call: bool,
    /// How many timed loops the closure runs before its last, which is the one that counts.
    pub earlier_loops: u32,
    /// Whether the answer should say what memory the process holds, which takes a while to find.
    pub reads_memory: bool,
    /// The CPU on which to wait for the next request. The benchmark itself never runs pinned.
    pub cpu: Option<usize>,
}

impl Slice {
    /// A call of the closure from start to end, as criterion makes for each sample.
    pub fn whole(iterations: u64) -> Self {
        Self {
            iterations,
            sample: iterations,
            batch: None,
            ends_call: true,
            earlier_loops: 0,
            reads_memory: false,
            cpu: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    /// A process's first message. It has no answer.
    Hello,
    Reached(Announcement),
    Ran(Turn),
    Found(Findings),
    Sampled(Recording),
    /// The benchmark failed for this reason, and the worker is of no more use.
    Failed(String),
    /// The program asked for its final summary, so it did not exit early. It has no answer.
    Finished,
}

/// How long criterion would run a benchmark for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub warm_up_time: Duration,
    pub measurement_time: Duration,
    pub sample_size: usize,
}

impl Default for Schedule {
    /// Criterion's own defaults.
    fn default() -> Self {
        Self {
            warm_up_time: Duration::from_secs(3),
            measurement_time: Duration::from_secs(5),
            sample_size: 100,
        }
    }
}

/// A benchmark, as its worker describes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Announcement {
    /// Unique within the bench target.
    pub name: String,
    pub series: Option<Series>,
    pub throughput: Option<Throughput>,
    /// The unit of a custom measurement. Without one, values are seconds of wall time.
    pub custom_unit: Option<String>,
    pub schedule: Schedule,
}

impl Announcement {
    /// The metric that this benchmark's turns measure.
    pub fn metric(&self) -> &'static str {
        if self.custom_unit.is_some() { name::MEASUREMENT } else { name::TIME }
    }

    /// The benchmark, with no numbers yet and no package or target.
    pub fn described(&self) -> Benchmark {
        Benchmark {
            series: self.series.clone(),
            throughput: self.throughput,
            ..Benchmark::new(BenchmarkKey::named(&self.name))
        }
    }

    /// The same, with its value for one iteration.
    pub fn measured(&self, value: f64) -> Benchmark {
        let metric = match &self.custom_unit {
            Some(custom) => Metric::new(value, custom, source::CUSTOM),
            None => Metric::new(value, unit::SECONDS, source::CLOCK),
        };
        Benchmark { metrics: [(self.metric().to_owned(), metric)].into(), ..self.described() }
    }
}

/// What one slice measured. Times are in seconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// What was measured, over all iterations.
    pub value: f64,
    /// When it began, on the system's monotonic clock.
    pub began: f64,
    /// Wall time inside the `iter` method, per-iteration set-up included.
    pub elapsed: f64,
    /// Wall time in the benchmark's closure but outside the `iter` method.
    pub overhead: f64,
    /// The part of `elapsed` in which the thread was kept from a CPU.
    pub lost: f64,
    /// CPU time used by other threads and by child processes.
    pub elsewhere: f64,
    /// The benchmark's thread waited, and other threads or processes woke.
    pub waited_for_others: bool,
    /// How much of `value` reading the clock accounts for.
    pub clock_cost: f64,
    /// The benchmark reported `value` itself, so it need not be wall time.
    pub self_timed: bool,
    /// How many timed loops this call of the closure has run before this one.
    pub earlier_loops: u32,
    /// What the process holds afterwards, if that was asked.
    pub memory: Memory,
    /// On the turn that ends a call.
    pub declared: Declared,
    /// From a command: its other metrics and its regions, for one iteration.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<Box<Benchmark>>,
}
