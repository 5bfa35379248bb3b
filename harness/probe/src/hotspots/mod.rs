//! Where a workload spends its time, by source function.

pub mod callgrind;
pub mod names;
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "unsupported.rs"
)]
mod native;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

#[cfg(feature = "internal-reporter")]
pub use native::Trace;
pub use native::{charge_addresses, sample};
use serde::{Deserialize, Serialize};

use crate::observe::Findings;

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
    pub frames: Vec<(Rc<str>, Option<Rc<str>>)>,
    /// The CPU was being told that this loop only waits.
    pub at_spin_hint: bool,
    pub cpu_time: f64,
}

/// Which files a process had in its memory, and where.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MemoryMap {
    /// The project's own code is this file, or in this folder.
    pub executable: PathBuf,
    /// In the format of `/proc/PID/maps`.
    pub listing: String,
}

impl MemoryMap {
    /// Empty where there is no `/proc`, which leaves every address unresolved.
    pub fn of(process: u32) -> Self {
        let listing = std::fs::read(format!("/proc/{process}/maps")).unwrap_or_default();
        Self {
            executable: std::fs::read_link(format!("/proc/{process}/exe")).unwrap_or_default(),
            listing: String::from_utf8_lossy(&listing).into_owned(),
        }
    }
}

/// Where an instruction is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    /// The file whose own addresses `value` is one of. Without it, `value` is a place in memory.
    pub object: Option<Arc<Path>>,
    pub value: u64,
}
