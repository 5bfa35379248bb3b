//! `Evidence`: all that paired measuring has found so far. Planning and judging read nothing else.

use paceline_probe::protocol::Announcement;

use crate::combine::Mean;
use crate::settings::Policy;
use crate::sides::Sides;
use crate::target::TargetKey;

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub targets: Vec<TargetEvidence>,
    /// How many shards share the suite, and with it the chance of a false alarm.
    pub shards: usize,
    /// Seconds of wall time so far.
    pub spent: f64,
    /// The part of that which gave no rounds: surveys, time-outs and finding out what failed.
    pub spent_aside: f64,
}

impl Evidence {
    pub fn rows(&self) -> impl Iterator<Item = (&TargetEvidence, &RowEvidence)> {
        self.targets.iter().flat_map(|target| target.rows.iter().map(move |row| (target, row)))
    }
}

/// One bench target, or one command with its gauges as the rows after the first.
#[derive(Clone, Debug, Default)]
pub struct TargetEvidence {
    pub key: TargetKey,
    pub built: Sides<bool>,
    /// Why a side did not build, or stopped outside any benchmark.
    pub faults: Sides<Option<String>>,
    pub surveyed: bool,
    /// The side reached its final summary, so it has no benchmarks but those that it listed.
    pub summarised: Sides<bool>,
    /// Seconds that a fresh process spends outside its benchmarks.
    pub startup: f64,
    pub layouts: Layouts,
    /// What happened when both sides were alive at once, if they cannot be.
    pub conflict: Option<String>,
    pub rounds: usize,
    /// The seed of the latest relink.
    pub latest_layout: u32,
    pub rows: Vec<RowEvidence>,
}

impl TargetEvidence {
    /// Whether the two sides of one of its rows must not be alive at once.
    pub fn is_exclusive(&self, row: &RowEvidence) -> bool {
        row.policy.exclusive || row.conflict.is_some() || self.conflict.is_some()
    }
}

/// Whether a target can be linked again in another order.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Layouts {
    #[default]
    Untried,
    Available {
        /// Seconds to relink both sides.
        cost: f64,
    },
    Unavailable {
        why: String,
    },
    /// The project compiles nothing for it, so both sides run the same code.
    Needless,
}

/// One benchmark.
#[derive(Clone, Debug)]
pub struct RowEvidence {
    pub name: String,
    pub policy: Policy,
    pub sides: Sides<Option<Sighting>>,
    /// As for a target, but found in this benchmark alone.
    pub conflict: Option<String>,
    pub rounds: Vec<Round>,
    pub gauge: Option<Gauge>,
    /// The smallest difference that counts, in the row's own unit.
    pub floor: f64,
}

/// Something that a command's turns measure besides its time, and that gets a verdict.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Gauge {
    /// The time in the region with this chain.
    Region(String),
    Metric(String),
}

impl Gauge {
    pub fn name(&self) -> &str {
        let (Self::Region(name) | Self::Metric(name)) = self;
        name
    }
}

impl RowEvidence {
    pub fn new(name: &str, policy: Policy) -> Self {
        Self {
            name: name.to_owned(),
            policy,
            sides: Sides::default(),
            conflict: None,
            rounds: Vec::new(),
            gauge: None,
            floor: 0.0,
        }
    }

    /// Both sides' shapes, if the row can be compared.
    pub fn shapes(&self) -> Option<Sides<&Shape>> {
        let Sides { base, head } = self.sides.as_ref().map(Option::as_ref).both()?;
        let usable = base.failure.is_none()
            && head.failure.is_none()
            && base.announcement.custom_unit == head.announcement.custom_unit;
        Sides { base: base.shape.as_ref(), head: head.shape.as_ref() }.both().filter(|_| usable)
    }

    /// How many times the base's work the head declares. Changes are per unit of work.
    pub fn work_ratio(&self) -> f64 {
        let declared =
            self.sides.as_ref().map(|sighting| sighting.as_ref()?.announcement.throughput).both();
        declared
            .and_then(|declared| declared.head.relative_to(&declared.base))
            .map_or(1.0, |(ratio, _)| ratio)
    }

    pub fn readings(&self, phase: Phase) -> Vec<Reading> {
        self.rounds.iter().filter(|round| round.phase == phase).map(|round| round.reading).collect()
    }
}

/// A benchmark on one side.
#[derive(Clone, Debug, Default)]
pub struct Sighting {
    pub announcement: Announcement,
    /// Where it comes in the order that this side registers benchmarks.
    pub position: usize,
    /// Missing if it failed at once, or if the budget ran out first.
    pub shape: Option<Shape>,
    pub failure: Option<String>,
    /// A command's other metrics and its regions, with a repeat for each round.
    pub details: Mean,
}

/// An iteration of this many seconds is a turn by itself, and a second look at it would be dear.
pub const SLOW: f64 = 0.25;

/// A first, rough measure of a benchmark. Times are in seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shape {
    /// How many iterations make a turn.
    pub iterations: u64,
    /// The wall time of such a turn, with all its set-up.
    pub turn: f64,
    /// What one iteration measured.
    pub value: f64,
    /// Other threads or processes do part of its work.
    pub threaded: bool,
    /// Reading the clock is most of what was measured.
    pub below_resolution: bool,
    /// Each turn is a fresh process, so there is nothing to warm up and nothing that comes late.
    pub is_command: bool,
}

/// One fresh pair of processes, which is the unit of evidence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Round {
    pub phase: Phase,
    /// The seed of the link order, or `None` for the order that cargo built.
    pub layout: Option<u32>,
    pub reading: Reading,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Looking for suspects.
    Screening,
    /// Testing a suspect on data that had no part in choosing it.
    Confirming,
}

/// What one round's turns came to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    /// The logarithm of head over base in an ordinary pair of turns. Interference barely moves it.
    pub typical: f64,
    /// Each side's mean for one iteration. It has every rare cost in it, and more noise.
    pub means: Sides<f64>,
    /// How many iterations each side ran.
    pub iterations: u64,
}
