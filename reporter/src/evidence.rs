//! `Evidence`: all that paired measuring has found so far. Planning and judging read nothing else.

use std::collections::HashMap;

use paceline_model::{BenchmarkKey, SkippedTarget};
use paceline_worker::protocol::{Announcement, Turn};

use crate::aggregate::Mean;
use crate::comparison::Code;
use crate::ids::Ids;
use crate::settings::Policy;
use crate::sides::{Sides, Which};
use crate::workload::Workload;

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub targets: Vec<TargetEvidence>,
    /// How many shards share the suite, and with it the chance of a false alarm.
    pub shards: usize,
    /// How often this comparison has been continued. Each time has a share of that chance too.
    pub continuations: usize,
    /// Seconds of wall time so far.
    pub spent: f64,
    /// The part of that which gave no rounds: surveys, time-outs and finding out what failed.
    /// So does what no budget can foresee: the first rounds of whole samples, and the time by which
    /// a busy machine holds rounds up.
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
    pub key: Workload,
    pub built: Sides<bool>,
    /// Why a side did not build, or stopped outside any benchmark.
    pub faults: Sides<Option<String>>,
    /// The two sides have different bench sources.
    pub is_edited: bool,
    pub ids: Sides<Ids>,
    /// What was found out before the survey, by benchmark.
    pub reaches: HashMap<String, Reach>,
    /// Every benchmark that a side has registered, in order, with those that are not judged here.
    pub listed: Sides<Vec<String>>,
    /// How many of the head's benchmarks the filter left out.
    pub filtered_out: usize,
    pub surveyed: bool,
    /// The side reached its final summary, so it has no benchmarks but those that it listed.
    pub summarised: Sides<bool>,
    /// Seconds that a fresh process spends outside its benchmarks.
    pub startup: f64,
    pub layouts: Layouts,
    /// What happened when both sides were alive at once, if they cannot be.
    pub conflict: Option<String>,
    /// Its processes fail after their last visit, as they do not when they run alone and in full.
    pub ends_badly_in_rounds: bool,
    pub rounds: usize,
    /// The seed of the latest relink.
    pub latest_layout: u32,
    pub rows: Vec<RowEvidence>,
    /// Benchmarks that are not judged here, as those of other shards, but that a row may depend on.
    pub unjudged: Sides<HashMap<String, Calibration>>,
    /// A row has failed unless those before it ran for as long as in the plain run.
    pub needs_earlier_in_full: bool,
    /// The most pairs of processes that a round has needed, where the sides' orders differ.
    pub most_pairs: usize,
}

impl TargetEvidence {
    /// It ran, and had no benchmark on either side, as when a feature holds them all.
    pub fn skipped_as_empty(&self) -> Option<SkippedTarget> {
        const REASON: &str =
            "it has no benchmarks in this build; if a feature holds them, name it with --features";
        let is_empty =
            self.built.head && self.faults == Sides::default() && self.listed == Sides::default();
        Some(self.key.as_bench().filter(|_| is_empty)?.skipped(REASON))
    }

    /// For a failure in a process that was not timed. It does nothing for another target's row.
    pub fn fail_on_head(&mut self, key: &BenchmarkKey, message: &str) {
        let rows = self.rows.iter_mut().filter(|row| self.key.benchmark(&row.name) == *key);
        for head in rows.filter_map(|row| row.sides.head.as_mut()) {
            head.failure.get_or_insert_with(|| message.to_owned());
        }
    }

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
    pub sides: Sides<Option<SideEvidence>>,
    /// As for a target, but found in this benchmark alone.
    pub conflict: Option<String>,
    /// The few short rounds that a row with the same code gets first. They count in no other test.
    pub brief_look: Vec<Reading>,
    /// The survey left out its plain run, because it has the same code.
    pub lacks_plain_run: bool,
    pub rounds: Vec<Round>,
    pub gauge: Option<Gauge>,
    /// The smallest difference that counts, in the row's own unit.
    pub floor: f64,
    /// As for its target. Only then can a change in declared throughput mean another input.
    pub is_edited: bool,
    /// `None` where that could not be found out.
    pub reach: Option<Reach>,
}

/// How near a benchmark comes to what differs between the sides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Nothing that it runs, reads or is handed differs.
    Nothing,
    /// Only something that ran before its closure differs: set-up, or an earlier benchmark.
    Earlier,
    /// Its own closure reaches a difference.
    Own,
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
            brief_look: Vec::new(),
            lacks_plain_run: false,
            rounds: Vec::new(),
            gauge: None,
            floor: 0.0,
            is_edited: false,
            reach: None,
        }
    }

    pub fn code(&self) -> Option<Code> {
        self.reach.map(|reach| if reach == Reach::Nothing { Code::Same } else { Code::Changed })
    }

    /// Both sides' calibrations, if the row can be compared.
    pub fn calibrations(&self) -> Option<Sides<&Calibration>> {
        let Sides { base, head } = self.sides.as_ref().map(Option::as_ref).both()?;
        let usable = base.failure.is_none()
            && head.failure.is_none()
            && base.announcement.custom_unit == head.announcement.custom_unit;
        Sides { base: base.calibration.as_ref(), head: head.calibration.as_ref() }
            .both()
            .filter(|_| usable)
    }

    /// One side's calibration, if the benchmark runs there.
    pub fn working_calibration(&self, side: Which) -> Option<&Calibration> {
        self.sides[side]
            .as_ref()
            .filter(|surveyed| surveyed.failure.is_none())?
            .calibration
            .as_ref()
    }

    pub fn working_calibrations(&self) -> Vec<&Calibration> {
        Which::BOTH.into_iter().filter_map(|side| self.working_calibration(side)).collect()
    }

    pub fn rounds_of(&self, method: Method) -> impl Iterator<Item = &Round> + Clone {
        self.rounds.iter().filter(move |round| round.method == method)
    }

    pub fn readings(&self, method: Method, phase: Phase) -> Vec<Reading> {
        let rounds = self.rounds_of(method).filter(|round| round.phase == phase);
        rounds.map(|round| round.reading).collect()
    }
}

/// One side of a row.
#[derive(Clone, Debug, Default)]
pub struct SideEvidence {
    pub announcement: Announcement,
    /// Missing if it failed at once, or if the budget ran out first.
    pub calibration: Option<Calibration>,
    pub failure: Option<String>,
    /// A command's other metrics and its regions, with a repeat for each round.
    pub details: Mean,
}

/// An iteration of this many seconds is a turn by itself, and a second look at it would be dear.
pub const SLOW: f64 = 0.25;
/// A shared machine's own speed varies about twofold, so no noise explains this factor.
pub const BEYOND_NOISE: f64 = 3.0;

/// What the survey found out about a benchmark on one side. Times are in seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Calibration {
    /// How many iterations make a turn.
    pub iterations: u64,
    /// The wall time of such a turn, with each iteration's set-up.
    pub turn: f64,
    /// How many iterations criterion would run in one call of the closure. State that the closure
    /// makes must live for about that long, and no longer.
    pub sample: u64,
    /// What a call of the closure takes outside its timed loop.
    pub set_up: f64,
    /// What a fresh process must run before it is steady, its first call included.
    pub warm_up: Progress,
    /// Missing for a command, and where the budget had no room for it.
    pub plain: Option<PlainRun>,
    /// How many timed loops the closure runs before the one that counts.
    pub earlier_loops: u32,
    /// The length of a batch, if its loop chose that by the clock.
    pub batch: Option<u64>,
    /// What one iteration measured.
    pub value: f64,
    /// Other threads or processes do part of its work.
    pub threaded: bool,
    /// Reading the clock is most of what was measured.
    pub below_resolution: bool,
    /// Each turn is a fresh process, so there is nothing to warm up and nothing that comes late.
    pub is_command: bool,
}

impl Calibration {
    /// The iterations in a call on this side, where `calibrations` has both sides'. Sides of about
    /// the same speed get the same number, so that noise in finding it cannot favour either.
    pub fn sample_among(&self, calibrations: &[&Self]) -> u64 {
        let least =
            calibrations.iter().map(|calibration| calibration.sample).fold(self.sample, u64::min);
        let is_own = self.sample as f64 > BEYOND_NOISE * least as f64;
        if is_own { self.sample } else { least }.max(1)
    }

    /// That many iterations at the steady pace.
    pub fn progress_of(&self, iterations: u64) -> Progress {
        Progress { iterations, seconds: self.turn * iterations as f64 / self.iterations as f64 }
    }
}

/// How far a process has run a benchmark.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Progress {
    pub iterations: u64,
    pub seconds: f64,
}

impl Progress {
    pub fn after(self, iterations: u64, turn: &Turn) -> Self {
        Self { iterations: self.iterations + iterations, seconds: self.seconds + turn.elapsed }
    }

    /// The one with more iterations.
    pub fn max(self, other: Self) -> Self {
        if other.iterations > self.iterations { other } else { self }
    }
}

/// How a benchmark ran alone and unpinned, as under `cargo bench`. Its value is the calibration's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PlainRun {
    /// The part before the samples that gave the value.
    pub unmeasured: Progress,
    pub samples: usize,
    /// How far the value is above the run's quickest stretch, as a logarithm. Interference only
    /// ever slows a run, so it can explain this much.
    pub excess: f64,
    /// Its time and memory had stopped drifting.
    pub is_steady: bool,
}

/// How the two sides take turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    /// Short slices of one timed loop. It is precise, and the first choice.
    Turns,
    /// Whole samples, as in the plain run. It is for a row that short turns measure wrongly.
    Samples,
    /// Whole samples, with one side alive at a time. It is for sides that share a file or the like.
    Processes,
}

impl Method {
    pub const ALL: [Self; 3] = [Self::Turns, Self::Samples, Self::Processes];
}

/// One fresh pair of processes, which is the unit of evidence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Round {
    pub method: Method,
    pub phase: Phase,
    /// The seed of the link order, or `None` for the order that cargo built.
    pub layout: Option<u32>,
    pub reading: Reading,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Looking for any sign that a row with the same code has changed.
    BriefLook,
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
    /// How far the noise among these turns alone may have moved `typical`, as a standard error.
    pub error: f64,
    /// Each side's mean for one iteration. It has every rare cost in it, and more noise.
    pub means: Sides<f64>,
    /// How many iterations each side ran.
    pub iterations: u64,
}
