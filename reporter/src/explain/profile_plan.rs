//! The benchmarks of one side of one bench target that are to be looked into.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use paceline_host::observe::{CallPath, Findings};

use super::inspector::Inspector;
use crate::cause::Cause;
use crate::evidence::{Calibration, SideEvidence};
use crate::ids::Ids;
use crate::measure::lab::Fault;
use crate::measure::{WarmUp, WarmUps};
use crate::settings::{Policy, Settings};
use crate::variant::{Build, Executable};

pub struct ProfilePlan<'a> {
    pub build: &'a Build,
    pub executable: &'a Executable,
    pub ids: &'a Ids,
    /// This side's copy of the repository.
    pub root: PathBuf,
    /// Seconds that the target spends outside its benchmarks.
    pub startup: f64,
    pub warm_ups: WarmUps,
    /// Plans that are carried out together have the same benchmarks, in the same order.
    pub subjects: Vec<Subject<'a>>,
}

impl<'a> ProfilePlan<'a> {
    pub fn inspector(&self, settings: &Settings) -> Inspector<'a> {
        Inspector::new(
            self.executable,
            self.ids,
            Vec::new(),
            self.warm_ups.clone(),
            settings.startup_timeout(),
        )
    }
}

/// What is wanted of one benchmark.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Needs {
    /// A verdict rests on its counts, so they are worth any wait.
    pub counts: bool,
    /// The same for its instructions, which can take Valgrind.
    pub instructions: bool,
    /// Its allocations, whatever its allocator.
    pub memory: bool,
    /// All that there is to know about it, as far as time allows.
    pub explanation: bool,
    /// That includes Callgrind's costs for each function.
    pub exact_costs: bool,
    /// The metric that has changed, if its change can be divided among functions.
    pub blame: Option<&'static str>,
    /// The size of the change that is being explained, as a fraction, or zero.
    pub change: f64,
}

pub struct Subject<'a> {
    pub surveyed: &'a SideEvidence,
    pub calibration: Calibration,
    /// What brings a fresh process to the state that was timed.
    pub warm_up: WarmUp,
    pub policy: &'a Policy,
    pub needs: Needs,
    /// When to stop looking for what no verdict rests on.
    pub deadline: Option<Instant>,
    /// What an iteration was measured to take, in seconds.
    pub time: Option<f64>,
    pub found: Vec<Findings>,
    /// The passes of sampling so far, and Callgrind's costs, until both have been concluded.
    pub passes: Vec<Findings>,
    pub counted: Vec<CallPath>,
    /// On the head, where both sides' costs could be compared.
    pub causes: Option<Vec<Cause>>,
    pub panic: Option<String>,
    /// A benchmark that does next to nothing can be sampled and still have no samples.
    pub was_sampled: bool,
}

impl Subject<'_> {
    /// As many iterations as take about this many seconds, set-up included.
    pub fn iterations_in(&self, seconds: f64) -> u64 {
        // A body that takes no time at all must not be asked for without end.
        let turns = (seconds / self.calibration.turn).clamp(1.0, 200.0);
        (self.calibration.iterations as f64 * turns) as u64
    }

    pub fn count(&self, metric: &str) -> Option<f64> {
        self.found.iter().find_map(|findings| Some(findings.metrics.get(metric)?.value))
    }

    /// Whether there is time to spend about this many seconds on explaining. If not, it is noted.
    pub fn has_time_to_explain(&mut self, seconds: f64) -> bool {
        let end = Instant::now() + Duration::from_secs_f64(seconds);
        let is_late =
            self.needs.explanation && self.deadline.is_some_and(|deadline| end > deadline);
        if is_late {
            self.note("The budget left no time to profile it; raise --budget.".to_owned());
        }
        self.needs.explanation && !is_late
    }

    /// Keeps findings, or a note that `missing` is because of a fault.
    pub fn record(&mut self, outcome: Result<Findings, Fault>, missing: &str) {
        match outcome {
            Ok(findings) => self.found.push(findings),
            Err(Fault(why)) => self.note(format!("{missing}: {}.", why.trim_end_matches('.'))),
        }
    }

    /// The same without Valgrind, where a panic is the benchmark's own doing.
    pub fn record_native(&mut self, outcome: Result<Findings, Fault>, missing: &str) {
        if let Err(Fault(why)) = &outcome
            && why.contains("panicked")
        {
            self.panic.get_or_insert_with(|| why.clone());
        }
        self.record(outcome, missing);
    }

    fn note(&mut self, note: String) {
        self.found.push(Findings { notes: vec![note], ..Findings::default() });
    }
}
