//! Where a workload spends its time, by source function.

pub mod callgrind;
pub mod names;
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "unsupported.rs"
)]
mod native;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub use native::{charge_addresses, sample};
use serde::{Deserialize, Serialize};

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

/// Which files a process had in its memory, and where.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MemoryMap {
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
