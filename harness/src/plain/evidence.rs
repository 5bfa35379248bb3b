//! Counters and hotspots under each of criterion's results.

use paceline_probe::model::Benchmark;
use paceline_probe::observe::Workload;

use super::Pace;
use super::record::Context;

/// Adds to a benchmark that criterion has just reported.
pub fn gather(
    _workload: &mut dyn Workload,
    pace: Pace,
    _benchmark: &mut Benchmark,
    context: Context<'_>,
) {
    let _ = (pace.iteration, pace.benchmark, context.previous, context.root, context.run);
}
