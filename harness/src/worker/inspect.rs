//! Watches a benchmark in the way that the coordinator asks.

use paceline_probe::observe::{Findings, Workload};
use paceline_probe::protocol::Inspection;

pub fn inspect(_workload: &mut dyn Workload, inspection: Inspection) -> Findings {
    match inspection {}
}
