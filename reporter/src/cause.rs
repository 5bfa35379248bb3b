//! Why a row changed, as a comparison stores it.
//!
//! These types are a stored format. Add optional fields freely; anything else needs a new
//! schema version and a migration.

use paceline_model::metric::name;
use paceline_model::{Location, is_default};
use serde::{Deserialize, Serialize};

use crate::comparison::MetricChange;

/// What kind of change it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Explanation {
    pub kind: ChangeKind,
    /// A short phrase with the figures, which also says so when no function stands out.
    pub summary: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// More, or fewer, instructions.
    Instructions,
    /// The same instructions at another speed, as with cache or branch misses.
    Speed,
    Allocation,
    /// Time off the CPU.
    Waiting,
    /// The evidence does not say.
    Unknown,
}

/// A function whose cost changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Cause {
    pub function: String,
    /// Its first edited line if it was edited, and otherwise where it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// The shared library that it is in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    pub presence: Presence,
    /// The fraction of the whole change in `metric` that this function explains.
    pub share: f64,
    pub metric: String,
    pub unit: String,
    /// The head's cost less the base's, in `unit`.
    pub difference: f64,
    /// The cost is that of the function with all that it calls, less any other cause among that.
    /// Otherwise it is the function's self cost.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inclusive: bool,
    /// Its lines that were edited, in the head's version of `location`'s file and in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edited_lines: Vec<LineRange>,
    /// Where an inclusive `difference` was spent, largest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub beneath: Vec<Beneath>,
    /// The crate that it is in, if the sides have different versions of that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dependency: Option<Dependency>,
    /// Its source on both sides, as one diff. A long function has only the lines that matter.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub source: Vec<SourceLine>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine_code: Option<MachineCode>,
}

/// Which sides' source has a function or a line, or which sides' program has an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    #[default]
    Both,
    New,
    Vanished,
}

/// Lines count from 1, and the last is included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct LineRange {
    pub first: u32,
    pub last: u32,
}

/// A part of a cause's inclusive change. No two parts overlap.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Beneath {
    /// A function, or words such as `its own code`, `the allocator`, `the kernel` and `waiting`.
    pub name: String,
    pub kind: BeneathKind,
    /// The head's cost less the base's, in the cause's unit.
    pub difference: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum BeneathKind {
    /// The cause's own instructions.
    Own,
    /// A function that it calls, which may be in the standard library or a shared one.
    Function,
    Allocator,
    Kernel,
    /// Time off the CPU.
    Waiting,
}

/// A crate from outside the repository. A version is absent on a side that lacks the crate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Dependency {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head: Option<String>,
}

/// One line of a diff. An added line has no base number, and a removed one has no head number.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct SourceLine {
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_line: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head_line: Option<u32>,
    /// Seconds for each iteration, with all that the line calls. Absent where no sample fell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head_seconds: Option<f64>,
}

/// How the compiled function differs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct MachineCode {
    /// The function that was disassembled: the cause, or one that it was inlined into.
    pub symbol: String,
    /// How many instructions it has. Absent on a side that has no such function.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_instructions: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head_instructions: Option<usize>,
    /// Runs of instructions that differ, each with a few neighbours. Empty if none does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hunks: Vec<Vec<Instruction>>,
    /// How many more instructions differ than the hunks have room for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub omitted: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Instruction {
    pub text: String,
    pub presence: Presence,
}

/// The changes in memory that a report shows whatever the row's verdict, from the row's metrics.
pub fn large_memory_changes(metrics: &[MetricChange]) -> impl Iterator<Item = &MetricChange> {
    const MIN_RATIO: f64 = 1.2;
    metrics.iter().filter(|it| {
        // A buffer that grows once in many iterations adds a fraction of these to each.
        let least = match it.metric.as_str() {
            name::ALLOCATIONS => 0.9,
            name::ALLOCATED_BYTES | name::PEAK_ALLOCATED_BYTES => 64.0,
            _ => return false,
        };
        // The change is per unit of work, where the sides declare different work.
        let ratio = it.change.map_or(f64::INFINITY, |change| 1.0 + change.estimate);
        (it.head - it.base).abs() >= least && ratio.max(ratio.recip()) >= MIN_RATIO
    })
}
