//! Why a row is inconclusive, failed, unchecked or without a base.
//!
//! A stored comparison holds a reason as text. This is the only place that words one.

use std::fmt;

use paceline_model::display;

use crate::sides::{Sides, Which};

pub const RAISE_BUDGET: &str = "raise --budget, or select fewer benchmarks";

#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    /// The head failed, with this message.
    HeadFailed(String),
    /// The base failed while the sides took turns.
    BaseFailed {
        message: String,
        looked_slower: bool,
    },
    /// The base failed for want of disk space, with this message.
    NoRoomForBase(String),
    /// The base's stored run records a failure, with this message.
    StoredBaseFailed(String),
    /// The head's bench target exited before its final summary, and had not reached this row.
    CutShort,
    /// This side's stored run is unfinished, and lacks the row.
    NotReached(Which),
    /// Only the head has it, and the head's bench sources fail with the base's library in this way.
    NeedsHeadLibrary(String),
    /// An edit to the benchmark made it slower, and no profile shows in whose code.
    EditUnexplained,
    DuplicateName,
    UnitChanged,
    /// The head's program leaves part of its time out, and the base's cannot.
    BaseLacksMarks,

    BelowClockResolution,
    WithinLayoutAllowance,
    NearThreshold,
    /// `margin` is half the width of the row's interval.
    ProcessesVary {
        margin: f64,
    },
    RepeatsVary,
    /// A stored time rose by no more than the machine's speed can change.
    WithinDrift,
    /// A stored time is much lower than the head's, but cannot be compared with it.
    SlowerOnOtherTestbed(Incomparable),
    /// The time rose beyond drift, and that of the baseline's commit has risen with it.
    BaselineOutdated,
    /// A call costs more than the stored one, and declares more work.
    MoreWorkDeclared {
        per_unit: Option<f64>,
    },
    /// A metric with a threshold of its own is inconclusive.
    MetricVaries(String),
    /// The change is gone with one codegen unit, which leaves `remaining`.
    UnitsRedrawn {
        remaining: Option<f64>,
    },

    /// The budget ran out before the row had an estimate.
    TooFewRounds(usize),
    /// The budget ran out with the row neither cleared nor a suspect.
    Undecided {
        rounds: usize,
    },
    /// The budget ran out with the row still a suspect.
    Unconfirmed,
    /// The budget ran out while the turns and the plain run, which showed `change`, disagreed.
    PlainRunDisagrees {
        change: f64,
    },

    /// Every metric that could have decided the row.
    NothingComparable(Vec<Incomparable>),
    /// A metric has a threshold that cannot be applied.
    ThresholdNotApplied(Incomparable),
    /// One of a command's other metrics took turns, and was left unchecked.
    OfMetric {
        metric: String,
        reason: Box<Reason>,
    },
}

/// A metric that may not decide a verdict.
#[derive(Clone, Debug, PartialEq)]
pub struct Incomparable {
    pub metric: String,
    pub obstacle: Obstacle,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    MissingOn(Which),
    MissingOnBoth,
    UnitsDiffer(Sides<String>),
    SourcesDiffer(Sides<String>),
    /// A multiplexed counter ran for only this share of the time.
    Extrapolated {
        coverage: f64,
    },
    /// The testbeds differ in these facts.
    TestbedsDiffer(Vec<String>),
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HeadFailed(message) => out.write_str(message),
            Self::BaseFailed { message, looked_slower } => {
                let seen = if *looked_slower { "it looked slower, and then " } else { "" };
                write!(out, "{seen}on the base, {message}")?;
                out.write_str("; unless this change mends that, name a working base with --base")
            }
            Self::NoRoomForBase(message) => write!(out, "the disk was full on the base ({message}); free some space and measure again"),
            Self::StoredBaseFailed(message) => write!(out, "it failed on the base: {message}"),
            Self::CutShort => out.write_str(
                "its bench target exited without reaching it; if it was removed, end `main` \
                 with `final_summary()` and save the baseline again",
            ),
            Self::NotReached(side) => write!(
                out,
                "the {}'s run lacks it, and stopped early; measure again, with a `main` that \
                 ends in `final_summary()`",
                side.name()
            ),
            Self::NeedsHeadLibrary(message) => write!(out, "with the base's library, {message}"),
            Self::EditUnexplained => out.write_str(
                "the edit to the benchmark takes longer, and no profile tells whether that is a larger \
                 input or slower code in the bench target",
            ),
            Self::DuplicateName => out
                .write_str("a run holds two benchmarks of this name; rename one and measure again"),
            Self::UnitChanged => out.write_str("the base measures it in another unit"),
            Self::BaseLacksMarks => {
                out.write_str("the base has no marks, so it cannot leave out what the head does")
            }

            Self::BelowClockResolution => out.write_str("below the clock's resolution"),
            Self::WithinLayoutAllowance => out.write_str("within what code layout alone can cause"),
            Self::NearThreshold => out.write_str("too close to the threshold to call"),
            Self::ProcessesVary { margin } => write!(
                out,
                "±{}, as it varies from process to process",
                display::change(*margin).trim_start_matches('+')
            ),
            Self::RepeatsVary => out.write_str(
                "the repeats vary too much to settle it; add repeats, or compare the revisions \
                 in turns",
            ),
            Self::WithinDrift => out.write_str(
                "no count explains it, and the machine's drift could; `compare --base REV` can tell",
            ),
            Self::SlowerOnOtherTestbed(metric) => {
                write!(out, "{metric}; `compare --base REV` can tell whether it is slower")
            }
            Self::BaselineOutdated => out.write_str(
                "the baseline's commit is now as slow, so the machine or an input has changed; \
                 save the baseline again",
            ),
            Self::MoreWorkDeclared { per_unit } => write!(
                out,
                "the workload changed: a call costs more, but not a unit of its declared work{}; \
                 `compare --base REV` can tell a larger input from a larger output",
                in_brackets(*per_unit)
            ),
            Self::MetricVaries(metric) => {
                write!(out, "{metric} has a threshold, and varies too much")
            }
            Self::UnitsRedrawn { remaining } => write!(
                out,
                "the compiler's doing: an edit elsewhere redrew the codegen units, and with one \
                 unit the change goes away{}",
                in_brackets(*remaining)
            ),

            Self::TooFewRounds(rounds) => write!(
                out,
                "the budget ran out after {rounds} rounds, too few to judge; {RAISE_BUDGET}"
            ),
            Self::Undecided { rounds } => write!(out, "the budget ran out after {rounds} rounds"),
            Self::Unconfirmed => {
                write!(out, "the budget ran out before it was confirmed; {RAISE_BUDGET}")
            }
            Self::PlainRunDisagrees { change } => write!(
                out,
                "a plain run showed {}, and the budget ran out before that was checked; \
                 {RAISE_BUDGET}",
                display::change(*change)
            ),

            Self::NothingComparable(metrics) if metrics.is_empty() => out.write_str(
                "neither side has instructions, time or cpu_time; measure one of them, or give \
                 another metric a threshold under [thresholds] in paceline.toml",
            ),
            Self::NothingComparable(metrics) => {
                metrics.iter().try_for_each(|metric| write!(out, "{metric}; "))?;
                out.write_str(
                    "measure both sides with one tool on one machine, or let \
                     `compare --base REV` do so",
                )
            }
            Self::ThresholdNotApplied(Incomparable { metric, obstacle }) => write!(
                out,
                "{metric} has a threshold, but {obstacle}; measure it alike on both sides, or \
                 remove the threshold"
            ),
            Self::OfMetric { metric, reason } => write!(out, "for {metric}, {reason}"),
        }
    }
}

impl fmt::Display for Incomparable {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} is not comparable: {}", self.metric, self.obstacle)
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MissingOn(side) => write!(out, "it was not measured on the {}", side.name()),
            Self::MissingOnBoth => out.write_str("it was not measured on either side"),
            Self::UnitsDiffer(Sides { base, head }) => {
                write!(out, "its units differ ({base} against {head})")
            }
            Self::SourcesDiffer(Sides { base, head }) => {
                write!(out, "its sources differ ({base} against {head})")
            }
            Self::Extrapolated { coverage } => write!(
                out,
                "it was counted for only {:.0}% of the time, and extrapolated",
                (coverage * 100.0).floor()
            ),
            Self::TestbedsDiffer(facts) => {
                write!(out, "the testbeds differ in {}", facts.join(", "))
            }
        }
    }
}

/// As in ` (+4.6%)`, or nothing without a change.
pub fn in_brackets(change: Option<f64>) -> String {
    change.map(|change| format!(" ({})", display::change(change))).unwrap_or_default()
}
