//! Where a workload spends its time, by source function. Nothing here is a stable API.

pub mod names;
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "unsupported.rs"
)]
mod native;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

#[cfg(feature = "programs")]
pub use native::Trace;
pub use native::{charge_addresses, symbolise};

use paceline_host::observe::{Activity, CallPath, Findings, Runnable};
use paceline_model::Stack;
use paceline_worker::sampling::{self, SamplePlan};

/// Samples a benchmark in this process. Where the kernel refuses, the findings say why.
pub fn sample(benchmark: &mut dyn Runnable, iterations: u64, plan: &SamplePlan) -> Findings {
    sampling::record(benchmark, iterations, plan)
        .map_or_else(Findings::unavailable, |recording| symbolise(&recording, plan.root.as_deref()))
}

/// Sampled paths as they are stored: by the names of their functions alone.
pub fn stacks(paths: &[CallPath]) -> Vec<Stack> {
    let mut stacks = BTreeMap::<Vec<&str>, f64>::new();
    for path in paths {
        let mut names = Vec::from_iter(path.frames.iter().map(|frame| &*frame.function));
        // A closure has its function's name. Direct recursion folds up with it.
        names.dedup();
        names.extend(match path.activity {
            Activity::User => None,
            Activity::Kernel => Some(names::KERNEL),
            Activity::Waiting => Some(names::WAITING),
        });
        *stacks.entry(names).or_default() += path.cost;
    }
    let stack = |(names, seconds): (Vec<&str>, f64)| Stack {
        frames: names.into_iter().map(str::to_owned).collect(),
        seconds,
    };
    stacks.into_iter().map(stack).collect()
}

/// When a program's threads were being measured, in nanoseconds of the monotonic clock.
pub trait Measured {
    fn spans(&self, process: u32, thread: u32) -> Vec<Range<u64>>;
    /// The moment from which that is no longer known, if there is one.
    fn known_until(&self) -> Option<u64>;
}

/// One run of a program.
#[derive(Default)]
pub struct Profile {
    pub findings: Findings,
    /// In the order that they began.
    pub threads: Vec<ThreadProfile>,
    /// The share of the run that the threads' times cover.
    pub coverage: f64,
}

/// Times are in seconds.
pub struct ThreadProfile {
    pub name: String,
    pub cpu_time: f64,
    /// From each time that it gave up the CPU until it ran again.
    pub wait_time: f64,
    pub stacks: Vec<ThreadStack>,
}

pub struct ThreadStack {
    /// Each function with its shared library, innermost first.
    pub frames: Vec<(Arc<str>, Option<Arc<str>>)>,
    /// The CPU was being told that this loop only waits.
    pub at_spin_hint: bool,
    pub cpu_time: f64,
}

/// Where an instruction is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    /// The file whose own addresses `value` is one of. Without it, `value` is a place in memory.
    pub object: Option<Arc<Path>>,
    pub value: u64,
}
