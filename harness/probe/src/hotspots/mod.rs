//! Where a workload spends its time, by source function.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::observe::{Findings, Workload};

/// How to sample.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SamplePlan {
    /// The CPU time between two samples of a thread.
    pub interval: Duration,
    /// Sampling stops once the kernel has delivered this many bytes for one benchmark.
    pub data_limit: u64,
    /// The repository's root. Source files under it are located relative to it.
    pub root: Option<PathBuf>,
}

impl Default for SamplePlan {
    fn default() -> Self {
        Self { interval: Duration::from_micros(100), data_limit: 256 << 20, root: None }
    }
}

/// Runs the workload once, for this many iterations, and samples the stacks of its timed code.
pub fn sample(_workload: &mut dyn Workload, _iterations: u64, _plan: &SamplePlan) -> Findings {
    let unavailable = vec!["hotspots are not sampled on this system".to_owned()];
    Findings { unavailable, ..Findings::default() }
}
