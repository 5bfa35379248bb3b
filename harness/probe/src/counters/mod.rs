//! Counts events around the timed code.

mod plan;

pub use plan::{CountPlan, RawEvent};

use crate::observe::{Findings, Workload};

/// Runs the workload once for each pass that the events need, and gives counts per iteration.
pub fn count(_workload: &mut dyn Workload, _iterations: u64, _plan: &CountPlan) -> Findings {
    Findings { unavailable: vec!["Counters are not collected.".to_owned()], ..Findings::default() }
}
