//! What the coordinator in `cargo paceline` and a benchmark process, its worker, say to each other.
//!
//! Each message is a line of JSON on a socket of its own, because benchmarks print to stdout.
//! The worker opens with [`Reply::Hello`], then waits inside each benchmark that it is told to reach.

mod channel;
mod inspection;
mod session;

use serde::{Deserialize, Serialize};

pub use channel::{Channel, Listener};
pub use inspection::Inspection;
pub use session::{Served, Session};

use crate::model::metric::{name, source, unit};
use crate::model::{Benchmark, BenchmarkKey, Metric, Series, Throughput};
use crate::observe::Findings;

/// Raised for any change that an older peer could not ignore.
pub const VERSION: u32 = 1;

/// Holds the coordinator's address. A binary without this name in it is not a worker.
pub const ADDRESS_VARIABLE: &str = "PACELINE_COORDINATOR";

/// Holds filler of a random length, which shifts the worker's stack and heap.
pub const PADDING_VARIABLE: &str = "PACELINE_PADDING";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Leave this benchmark. The answer is `Reached` or `Finished`, or the process ends.
    Advance(Destination),
    /// Stay on this CPU until leaving the benchmark. There is no answer.
    Pin { cpu: usize },
    /// Call the benchmark once. The answer is `Ran`.
    Run { iterations: u64 },
    /// Watch the benchmark instead of timing it. The answer is `Found`.
    Inspect(Inspection),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Destination {
    Next,
    Named(String),
    /// Skip the rest, so that the program's own clean-up still runs.
    End,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    /// The one message that every version shares. The answer is `Advance`.
    Hello {
        protocol: u32,
    },
    Reached(Announcement),
    Ran(Turn),
    Found(Findings),
    /// The benchmark failed for this reason, and the worker is of no more use.
    Failed(String),
    /// The program asked for its final summary, so it did not exit early.
    Finished,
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

/// One call of a benchmark. Times are in seconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// What was measured, over all iterations.
    pub value: f64,
    /// Wall time inside the `iter` method, per-iteration set-up included.
    pub elapsed: f64,
    /// Wall time in the benchmark's closure but outside the `iter` method.
    pub overhead: f64,
    /// The part of `elapsed` in which the thread was kept from a CPU.
    pub lost: f64,
    /// CPU time used by other threads and by child processes.
    pub elsewhere: f64,
    /// How much of `value` reading the clock accounts for.
    pub clock_cost: f64,
    /// The benchmark reported `value` itself, so it need not be wall time.
    pub self_timed: bool,
    /// From a command: its other metrics and its regions, for one iteration.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<Box<Benchmark>>,
}
