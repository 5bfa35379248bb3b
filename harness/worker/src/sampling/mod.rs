//! Stack samples, as the kernel took them. `paceline-profile` turns them into functions.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub mod capture;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod refusal;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod waits;

use std::path::PathBuf;
use std::time::Duration;

use paceline_host::observe::{Activity, Runnable};
use serde::{Deserialize, Serialize};

pub const UNSUPPORTED: &str = "There are no hotspots: they need Linux on x86-64 or 64-bit Arm.";

/// How to sample.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SamplePlan {
    /// The CPU time between two samples of a thread.
    pub interval: Duration,
    /// Sampling stops once the kernel has delivered this many bytes for one benchmark.
    pub data_limit: u64,
    /// The repository's root. Source files under it are located relative to it.
    pub root: Option<PathBuf>,
    /// Sample only the benchmark's own thread, by wall time and with a signal.
    pub by_signal: bool,
}

impl Default for SamplePlan {
    fn default() -> Self {
        Self {
            interval: Duration::from_micros(100),
            data_limit: 256 << 20,
            root: None,
            by_signal: false,
        }
    }
}

/// The registers that unwinding needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Registers {
    pub instruction: u64,
    pub stack: u64,
    pub frame: u64,
    /// The return address, on architectures that keep it in a register.
    pub link: Option<u64>,
}

/// One thread, interrupted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub process: u32,
    pub thread: u32,
    /// On the clock of [`now`](paceline_host::platform::clock::now).
    pub time: u64,
    pub activity: Activity,
    /// Zero where that is one interval.
    pub stands_for: Duration,
    /// Those of the program's own code, even where the thread was in the kernel.
    pub registers: Registers,
    /// The memory from the stack pointer upwards. It is sent as bytes, after the message.
    #[serde(skip)]
    pub stack: Vec<u8>,
}

/// Which files a process had in its memory, and where.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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

/// How well the samples stand for the timed code.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    /// The plan's interval, unless the kernel wants a longer one.
    pub interval: Duration,
    pub lost_share: f64,
    /// The kernel skipped samples because taking them cost too much.
    pub throttled: bool,
    /// The share of the timed code that ran before a limit was reached.
    pub within_limit: f64,
}

impl Coverage {
    /// The share of the timed code that the samples stand for.
    pub fn share(&self) -> f64 {
        (1.0 - self.lost_share) * self.within_limit
    }
}

/// The samples of one call of a benchmark, with all that another process needs to read them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recording {
    pub process: u32,
    pub map: MemoryMap,
    pub iterations: u64,
    pub coverage: Coverage,
    pub samples: Vec<Sample>,
}

/// Whether this user's samples include time in the kernel, and waits.
pub fn sees_kernel() -> bool {
    #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
    return crate::platform::sampler::may_sample_kernel();
    #[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
    false
}

/// Runs the benchmark once, for this many iterations, and samples the stacks of its timed code.
///
/// Where the kernel refuses, the benchmark does not run and the error says why.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub fn record(
    benchmark: &mut dyn Runnable,
    iterations: u64,
    plan: &SamplePlan,
) -> Result<Recording, String> {
    let capture = match plan.by_signal {
        true => capture::by_signal(benchmark, iterations, plan)?,
        false => capture::during(
            benchmark,
            iterations,
            plan,
            crate::platform::sampler::Scope::OwnThreads,
        )?,
    };
    let (process, coverage) = (std::process::id(), capture.coverage());
    Ok(Recording {
        process,
        map: MemoryMap::of(process),
        iterations,
        coverage,
        samples: capture.samples,
    })
}

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
pub fn record(_: &mut dyn Runnable, _: u64, _: &SamplePlan) -> Result<Recording, String> {
    Err(UNSUPPORTED.to_owned())
}
