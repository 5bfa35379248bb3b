//! A set of benchmarks measured together.

use std::hash::{BuildHasher, RandomState};

use serde::{Deserialize, Serialize};

use super::{Benchmark, Testbed};

/// The version of the stored formats that this release writes.
pub const SCHEMA: u32 = 1;

/// Measurements of one revision. A baseline is a run that is kept in the repository.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Run {
    pub schema: u32,
    /// Tells this run from every other.
    #[serde(default)]
    pub id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<Revision>,
    pub testbed: Testbed,
    /// Present when this is one rank's share of a job, which `merge` joins with the others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rank: Option<Rank>,
    /// Its bench target did not reach its end, so a benchmark that it lacks may still exist.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub unfinished: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<SkippedTarget>,
    /// What holds for the whole run, such as a source that this machine lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Everything that the run measured, ordered by package, target and name.
    pub benchmarks: Vec<Benchmark>,
}

impl Run {
    pub fn new(testbed: Testbed, mut benchmarks: Vec<Benchmark>) -> Self {
        Self::sort(&mut benchmarks);
        Self {
            schema: SCHEMA,
            id: format!("{:016x}", RandomState::new().hash_one(std::time::SystemTime::now())),
            revision: None,
            testbed,
            rank: None,
            unfinished: false,
            skipped: Vec::new(),
            notes: Vec::new(),
            benchmarks,
        }
    }

    /// Where one of its benchmarks was measured.
    pub fn testbed_of<'a>(&'a self, benchmark: &'a Benchmark) -> &'a Testbed {
        benchmark.testbed.as_deref().unwrap_or(&self.testbed)
    }

    /// The source that one of its benchmarks was measured at, if that is known.
    pub fn revision_of<'a>(&'a self, benchmark: &'a Benchmark) -> Option<&'a Revision> {
        benchmark.kept_from.as_ref().map_or(&self.revision, |origin| &origin.revision).as_ref()
    }

    pub(crate) fn sort(benchmarks: &mut [Benchmark]) {
        benchmarks.sort_by(|left, right| left.key.cmp(&right.key));
    }
}

/// The state of the source that was measured.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Revision {
    /// The full commit hash.
    pub commit: String,
    /// Whether there were uncommitted edits on top of it.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub dirty: bool,
}

/// A bench target that was selected but not measured.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct SkippedTarget {
    pub package: String,
    pub target: String,
    pub reason: String,
    /// The harness that it uses, if Paceline has no stand-in for that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub harness: Option<String>,
    /// The `[[command]]` table for paceline.toml that would time it whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

/// One of several jobs that share a suite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Shard {
    /// From 1 to `count`.
    pub index: u32,
    pub count: u32,
}

/// One process of an MPI job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Rank {
    /// From 0, as MPI counts.
    pub index: u32,
    pub count: u32,
}
