//! What is known about one workload.

use serde::{Deserialize, Serialize};

use super::{Metrics, Revision, Testbed};

/// What makes a benchmark the same one in two runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct BenchmarkKey {
    /// The cargo package. Absent for a command, and for what was imported or recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package: Option<String>,
    /// The bench target, or `command`. Absent for what was imported or recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// Criterion's full id, a command's name or a region's chain.
    pub name: String,
}

impl BenchmarkKey {
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

/// One workload's measurements.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Benchmark {
    #[serde(flatten)]
    pub key: BenchmarkKey,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub series: Option<Series>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub throughput: Option<Throughput>,
    /// Why it could not be measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    #[serde(default, skip_serializing_if = "Metrics::is_empty")]
    pub metrics: Metrics,
    /// The whole, broken down. Parts of one kind never share a name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Part>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stacks: Vec<Stack>,
    /// What a reader must know to trust these numbers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Present when this row was kept from an earlier run on another testbed than the run's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub testbed: Option<Box<Testbed>>,
    /// Present when this row was kept from an earlier run of another revision than the run's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept_from: Option<Origin>,
}

/// The earlier run that a row was kept from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Origin {
    /// Absent if that run recorded none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<Revision>,
}

impl Benchmark {
    pub fn new(key: BenchmarkKey) -> Self {
        Self { key, ..Self::default() }
    }

    pub fn parts_of(&self, kind: PartKind) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(move |part| part.kind == kind)
    }
}

/// Where a parameterised benchmark stands in its group.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Series {
    pub group: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    pub parameter: String,
}

/// The work that one iteration declares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Throughput {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bits: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub elements: Option<u64>,
}

impl Throughput {
    /// How many times the base's work this is, and the unit that says so, when they share one.
    pub fn relative_to(&self, base: &Self) -> Option<(f64, &'static str)> {
        [
            (base.bytes, self.bytes, "byte"),
            (base.bits, self.bits, "bit"),
            (base.elements, self.elements, "element"),
        ]
        .into_iter()
        .find_map(|(base, head, unit)| match (base?, head?) {
            (0, _) | (_, 0) => None,
            (base, head) => Some((head as f64 / base as f64, unit)),
        })
    }
}

/// A share of a workload. A function's metrics are its self cost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Part {
    pub kind: PartKind,
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// The shared library that a function is in, without its folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    pub metrics: Metrics,
}

impl Part {
    pub fn new(kind: PartKind, name: impl Into<String>) -> Self {
        Self { kind, name: name.into(), location: None, module: None, metrics: Metrics::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum PartKind {
    Function,
    Thread,
    Region,
    Rank,
    /// Any other grouping of an imported report, such as a CPU package.
    Other,
}

/// A place in source code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Location {
    /// Never absolute, and with forward slashes.
    pub file: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// Whether `file` is a path from the repository's root, and so can be linked to.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub in_repository: bool,
}

/// The time spent with exactly this call stack. A last frame of `[kernel]` is time in the kernel,
/// and one of `[waiting]` is time off the CPU.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Stack {
    /// Outermost first.
    pub frames: Vec<String>,
    /// On the same footing as the benchmark's metrics: per iteration, or for the whole workload.
    pub seconds: f64,
}
