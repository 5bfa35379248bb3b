//! What one file says, before it is joined with the others.

use paceline_model::metric::unit;
use paceline_model::{Benchmark, Metric, Testbed};

use super::launch::Launch;
use super::number::to_nanosecond;

/// A kind of report. Files of one kind are repeats, and files of different kinds complete each
/// other: where two have the same number, the earlier kind gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    VtuneThreads,
    VtuneFunctions,
    VtuneTopDown,
    VtuneOther,
    VtuneSummary,
    PerfStat,
    Papi,
    Criterion,
    Console,
    Hyperfine,
    VtuneContext,
    VtuneLaunch,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dataset {
    pub kind: Kind,
    /// Its name is empty unless the file gives one.
    pub benchmark: Benchmark,
    pub testbed: Testbed,
    pub launch: Option<Launch>,
}

impl Dataset {
    pub fn new(kind: Kind, benchmark: Benchmark) -> Self {
        Self { kind, benchmark, testbed: Testbed::default(), launch: None }
    }
}

/// A metric that was added up from many rows.
pub fn total(value: f64, unit: &str, source: &str) -> Metric {
    Metric::new(if unit == unit::SECONDS { to_nanosecond(value) } else { value }, unit, source)
}

pub fn lowest_coverage(left: &Metric, right: &Metric) -> Option<f64> {
    left.coverage.into_iter().chain(right.coverage).reduce(f64::min)
}
