//! What stands in for the profiler on other systems.

use std::path::Path;

use super::{Address, MemoryMap, SamplePlan};
use crate::model::Metric;
use crate::observe::{Findings, Workload};

fn unavailable() -> Findings {
    let reason = "There are no hotspots: they need Linux on x86-64 or 64-bit Arm.";
    Findings { unavailable: vec![reason.to_owned()], ..Findings::default() }
}

pub fn sample(_workload: &mut dyn Workload, _iterations: u64, _plan: &SamplePlan) -> Findings {
    unavailable()
}

pub fn charge_addresses(
    _costs: &[(Address, f64)],
    _map: &MemoryMap,
    _root: Option<&Path>,
    _metric: (&str, &dyn Fn(f64) -> Metric),
) -> Findings {
    unavailable()
}
