//! The ways in which a worker can watch a benchmark.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::sampling::SamplePlan;
use paceline_host::counters::CountPlan;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Inspection {
    Count {
        iterations: u64,
        plan: CountPlan,
    },
    /// The answer has no metrics if the program's allocator cannot be watched.
    Allocations {
        iterations: u64,
        /// Iterations before those, in the same call of the closure, that are not counted.
        lead_in: u64,
    },
    Sample {
        iterations: u64,
        plan: SamplePlan,
    },
    /// For a worker under Callgrind, whose dumps hold the costs. The worker writes a
    /// [`Bracketed`](crate::callgrind::Bracketed) to `receipt`, to go with them.
    Bracket {
        iterations: u64,
        /// Iterations before those, in the same call of the closure, that are not counted.
        lead_in: u64,
        receipt: PathBuf,
    },
}
