//! Several short profiles of one workload, as one.

use paceline_host::observe::{CallPath, Findings};
use paceline_model::metric::name;
use paceline_model::{Benchmark, Part, PartKind};

use super::Mean;

/// The mean of passes of equal length.
pub fn blend(passes: Vec<Findings>) -> Findings {
    let (mut mean, mut unavailable) = (Mean::default(), Vec::new());
    let (mut paths, count) = (Vec::new(), passes.len() as f64);
    for mut pass in passes {
        paths.extend(pass.paths.drain(..).map(|it| CallPath { cost: it.cost / count, ..it }));
        let mut measurement = Benchmark::default();
        pass.add_to(&mut measurement, &mut unavailable);
        mean.add(&measurement);
    }
    let Benchmark { metrics, mut parts, stacks, notes, .. } = mean.benchmark();
    // Functions go costliest first, and threads stay in the order that they began.
    let cost = |part: &Part| match part.metrics.get(name::CPU_TIME) {
        Some(time) if part.kind == PartKind::Function => time.value,
        _ => f64::MIN,
    };
    parts.sort_by(|left, right| cost(right).total_cmp(&cost(left)));
    Findings { metrics, parts, stacks, paths, notes, unavailable }
}
