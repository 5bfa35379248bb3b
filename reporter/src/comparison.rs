//! The `Comparison`: what judging hands to rendering and publishing.
//!
//! These types are a stored format. Add optional fields freely; anything else needs a new
//! schema version and a migration.

use paceline_model::{
    Benchmark, BenchmarkKey, PartKind, Revision, SCHEMA, Shard, SkippedTarget, Testbed, is_default,
};
use serde::{Deserialize, Serialize};

pub use crate::cause::*;
use crate::text::shorten;
use crate::trend::Trend;

/// Columns of a benchmark's name that are shown before a region's.
const LONGEST_OWNER: usize = 200;

/// A slowdown from this fraction on is a large one, unless the row's threshold is larger still.
const MUCH_SLOWER: f64 = 0.1;

/// Two revisions, judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Comparison {
    pub schema: u32,
    pub verdict: Outcome,
    /// Why the verdict is `error`: each a cause with its remedy.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
    pub method: Method,
    /// All the wall time after the builds.
    pub measuring_seconds: f64,
    pub base: Side,
    pub head: Side,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// The filter and cargo's flags that chose the benchmarks. Shards must agree on them, and
    /// their form may change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub selection: Vec<String>,
    /// Verdicts that fail the gate besides `slower` and `failed`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fail_on: Vec<Verdict>,
    /// How many benchmarks the filter left out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub filtered_out: usize,
    /// The base's `accept_label`, where the pull request has changed that setting.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accept_label: Option<String>,
    /// The pull request label that accepted the slower rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted_by: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<SkippedTarget>,
    /// What a reviewer must see beside the verdict, such as a loosened threshold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// How the numbers were taken, and what this machine could not measure.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Ordered by package, target and name.
    pub benchmarks: Vec<Row>,
}

impl Comparison {
    /// A comparison with no rows yet. [`crate::judge::gate::conclude`] sets its verdict.
    pub fn new(method: Method, base: Side, head: Side) -> Self {
        Self {
            schema: SCHEMA,
            verdict: Outcome::Error,
            errors: Vec::new(),
            method,
            measuring_seconds: 0.0,
            base,
            head,
            shard: None,
            selection: Vec::new(),
            fail_on: Vec::new(),
            filtered_out: 0,
            accept_label: None,
            accepted_by: None,
            skipped: Vec::new(),
            warnings: Vec::new(),
            notes: Vec::new(),
            benchmarks: Vec::new(),
        }
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.benchmarks.iter().filter(|row| row.verdict == verdict).count()
    }

    /// Every row that has a verdict: the benchmarks, each before its regions.
    pub fn rows_and_regions(&self) -> impl Iterator<Item = (RowName<'_>, &Row)> {
        self.benchmarks.iter().flat_map(|row| {
            let whole = RowName { benchmark: &row.key.name, chain: None };
            let regions = row
                .regions
                .iter()
                .map(move |it| (RowName { chain: Some(&it.key.name), ..whole }, it));
            [(whole, row)].into_iter().chain(regions)
        })
    }

    pub fn regions(&self) -> impl Iterator<Item = &Row> {
        self.benchmarks.iter().flat_map(|row| &row.regions)
    }

    /// Whether this row fails the gate.
    pub fn fails(&self, row: &Row) -> bool {
        let failing = |verdict| match verdict {
            Verdict::Slower => self.accepted_by.is_none(),
            Verdict::Failed => true,
            other => self.fail_on.contains(&other) && !row.base_failed,
        };
        self.is_gated(row) && failing(row.verdict)
    }

    /// Whether the gate depends on this row at all.
    pub fn is_gated(&self, row: &Row) -> bool {
        row.gates && !(row.fails_by_base_settings && self.accepted_by.is_some())
    }
}

/// What reports and `[[benchmark]]` rules call a benchmark, or one of its regions.
#[derive(Clone, Copy)]
pub struct RowName<'a> {
    pub benchmark: &'a str,
    pub chain: Option<&'a str>,
}

impl RowName<'_> {
    pub fn whole(self) -> String {
        [Some(self.benchmark), self.chain].into_iter().flatten().collect::<Vec<_>>().join("/")
    }

    /// Each region has a copy of the benchmark's name, which a fork can make huge.
    pub fn shown(self) -> String {
        match self.chain {
            Some(_) => {
                RowName { benchmark: &shorten(self.benchmark, LONGEST_OWNER), ..self }.whole()
            }
            None => self.whole(),
        }
    }
}

/// The gate's answer. It alone decides the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Pass,
    Fail,
    /// Something that the gate should have checked was not checked.
    Error,
}

impl Outcome {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Pass => 0,
            Self::Fail => 1,
            Self::Error => 2,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// Both sides took turns on one machine.
    Paired,
    /// Two runs from different moments.
    Unpaired,
    /// The head took turns with itself, to show what this machine can resolve.
    SelfCheck,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Side {
    /// What people call it: a branch, a baseline or a file.
    pub label: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<Revision>,
    #[serde(default)]
    pub testbed: Testbed,
}

/// One benchmark, judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Row {
    #[serde(flatten)]
    pub key: BenchmarkKey,
    pub verdict: Verdict,
    /// Why it is inconclusive or failed, or added although the base has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// False when the settings say that this row never fails the gate.
    #[serde(rename = "gate")]
    pub gates: bool,
    /// The gate needed an answer for this row and did not get one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unchecked: bool,
    /// It fails on the base and works on the head, so there is nothing to compare it with.
    #[serde(default, skip_serializing_if = "is_default")]
    pub base_failed: bool,
    /// The pull request edits the sources of its bench target.
    #[serde(default, skip_serializing_if = "is_default")]
    pub edited: bool,
    /// Each side ran its own version of the benchmark, so an edit to that may hide or cause a change.
    #[serde(default, skip_serializing_if = "is_default")]
    pub own_sources: bool,
    /// The pull request's own settings would let it pass, so the label accepts it whatever its verdict.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fails_by_base_settings: bool,
    /// Whether it reaches a difference between the sides. Absent where that is unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    /// The metric that decided the verdict.
    pub metric: String,
    /// The smallest change in `metric` that counts, as a fraction.
    pub threshold: f64,
    /// Null when there is no ratio: one side is missing, or the base is zero.
    pub change: Option<Change>,
    /// Fresh pairs of processes behind a paired verdict.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rounds: usize,
    /// From a self-check: the smallest change that this machine resolves, as a fraction.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resolution: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explanation>,
    /// The functions behind the change, most to blame first. Empty when none stands out.
    #[serde(default)]
    pub causes: Vec<Cause>,
    /// Each metric that both sides have from the same source.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<MetricChange>,
    /// Functions, threads and other parts matched across the sides, largest change first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<PartChange>,
    /// The stages of a program, each named by its chain and with a verdict of its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub regions: Vec<Row>,
    /// Its recorded history, if it changed or has now drifted too far.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trend: Option<Trend>,
    /// Caveats about this row.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<Benchmark>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head: Option<Benchmark>,
}

impl Row {
    /// A gating row with a verdict and nothing else.
    pub fn new(key: BenchmarkKey, verdict: Verdict, metric: &str, threshold: f64) -> Self {
        Self {
            key,
            verdict,
            reason: None,
            gates: true,
            unchecked: false,
            base_failed: false,
            edited: false,
            own_sources: false,
            fails_by_base_settings: false,
            code: None,
            metric: metric.to_owned(),
            threshold,
            change: None,
            rounds: 0,
            resolution: None,
            explanation: None,
            causes: Vec::new(),
            metrics: Vec::new(),
            parts: Vec::new(),
            regions: Vec::new(),
            trend: None,
            notes: Vec::new(),
            base: None,
            head: None,
        }
    }

    /// Whether it is unsettled, and a large slowdown has not been ruled out.
    pub fn could_be_much_slower(&self) -> bool {
        self.verdict == Verdict::Inconclusive
            && self.change.is_none_or(|change| change.could_be_much_slower(self.threshold))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Slower,
    Faster,
    Unchanged,
    Inconclusive,
    Added,
    Removed,
    Failed,
}

/// What a benchmark runs and reads on the head, against the base.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Code {
    /// Neither its timed code nor its set-up reaches a difference, and no other input changed.
    Same,
    Changed,
}

/// The head against the base, as fractions: 0.046 is 4.6% more.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Change {
    pub estimate: f64,
    /// Null without repeats.
    pub low: Option<f64>,
    pub high: Option<f64>,
}

impl Change {
    /// The change between two single values, unless the base is zero.
    pub fn between(base: f64, head: f64) -> Option<Self> {
        let estimate = head / base - 1.0;
        estimate.is_finite().then_some(Self { estimate, low: None, high: None })
    }

    pub fn could_be_much_slower(self, threshold: f64) -> bool {
        self.high.is_none_or(|high| high >= MUCH_SLOWER.max(threshold))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct MetricChange {
    pub metric: String,
    pub unit: String,
    pub source: String,
    pub base: f64,
    pub head: f64,
    /// Null when the base is zero.
    pub change: Option<Change>,
    /// Present when this metric has a threshold, and so takes part in the verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct PartChange {
    pub kind: PartKind,
    pub name: String,
    pub metric: String,
    pub unit: String,
    pub source: String,
    /// Null where that side has no such number.
    pub base: Option<f64>,
    pub head: Option<f64>,
}
