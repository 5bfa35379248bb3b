//! What stands in for the profiler on other systems.

#![cfg_attr(not(feature = "internal-reporter"), allow(dead_code))]

use std::path::Path;

use super::{Address, Measured, MemoryMap, Profile, SamplePlan};
use crate::model::Metric;
use crate::observe::{Findings, Workload};

const REASON: &str = "There are no hotspots: they need Linux on x86-64 or 64-bit Arm.";

fn unavailable() -> Findings {
    Findings { unavailable: vec![REASON.to_owned()], ..Findings::default() }
}

pub enum Trace {}

impl Trace {
    pub fn of(_workload: &mut dyn Workload, _plan: &SamplePlan) -> Result<Self, String> {
        Err(REASON.to_owned())
    }

    pub fn profile(self, _measured: &dyn Measured, _own: &Path) -> Profile {
        match self {}
    }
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
