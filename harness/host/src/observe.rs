//! The seam between a benchmark's timed loops and whatever watches them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use paceline_model::{Benchmark, Metrics, Part, Stack};

/// Told when timed code starts and stops, on the thread that runs it.
///
/// A batched benchmark has many timed sections in one call, with untimed set-up between them.
/// It is `Send` because a benchmark may hand its bencher to another thread, as `ThreadPool::install` does.
pub trait Observer: Send {
    /// Called just before the clock starts.
    fn start(&mut self);
    /// Called just after the clock stops.
    fn stop(&mut self);
}

/// Watches nothing.
impl Observer for () {
    fn start(&mut self) {}
    fn stop(&mut self) {}
}

/// A benchmark that can be run on demand.
pub trait Runnable {
    /// Calls the benchmark's closure once, for this many iterations.
    fn run(&mut self, iterations: u64, observer: &mut dyn Observer) -> Pass;
}

/// What one call of a benchmark's closure reported.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pass {
    /// The total over all iterations: seconds, or the unit of a custom measurement.
    pub value: f64,
    /// Wall time inside the `iter` method, per-iteration set-up included.
    pub elapsed: Duration,
    /// How many times the clock was started.
    pub sections: u64,
    /// The benchmark used `iter_custom`, so the observer saw its set-up too.
    pub self_timed: bool,
}

/// What watching a workload found out, per iteration.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    pub metrics: Metrics,
    pub parts: Vec<Part>,
    pub stacks: Vec<Stack>,
    /// The costs in more detail than is stored, for the process that has symbolised them.
    #[serde(skip)]
    pub paths: Vec<CallPath>,
    /// Caveats about this benchmark's numbers.
    pub notes: Vec<String>,
    /// What this machine cannot measure, and why. Said once a run, not once a benchmark.
    pub unavailable: Vec<String>,
}

impl Findings {
    pub fn unavailable(why: String) -> Self {
        Self { unavailable: vec![why], ..Self::default() }
    }

    /// Adds these findings to a benchmark, and what was unavailable to its run's notes.
    pub fn add_to(self, benchmark: &mut Benchmark, run_notes: &mut Vec<String>) {
        benchmark.metrics.extend(self.metrics);
        for part in self.parts {
            let known = benchmark
                .parts
                .iter_mut()
                .find(|known| known.kind == part.kind && known.name == part.name);
            match known {
                Some(known) => known.metrics.extend(part.metrics),
                None => benchmark.parts.push(part),
            }
        }
        benchmark.stacks.extend(self.stacks);
        add_once(&mut benchmark.notes, self.notes);
        add_once(run_notes, self.unavailable);
    }
}

/// A source function, and the place in it that an instruction belongs to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Frame {
    pub function: Arc<str>,
    /// The shared library that it is in.
    pub module: Option<Arc<str>>,
    /// The file is as the compiler saw it.
    pub line: Option<(Arc<str>, u32)>,
    /// Counted from 1, and 0 where it is not known.
    pub column: u32,
    pub is_inlined: bool,
}

/// What a thread was doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Activity {
    #[default]
    User,
    Kernel,
    Waiting,
}

/// The cost of one chain of calls, line by line.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CallPath {
    /// Outermost first. Counted instructions have only the function that they were compiled into,
    /// and those inlined there.
    pub frames: Vec<Frame>,
    pub activity: Activity,
    /// Seconds or instructions, for one iteration.
    pub cost: f64,
    /// How many samples that rests on, or zero if it was counted.
    pub samples: f64,
}

/// Appends the notes that are not there yet.
pub fn add_once<T: Clone + Ord>(notes: &mut Vec<T>, more: impl IntoIterator<Item = T>) {
    // A fork's file can hold a million of them.
    let mut known = BTreeSet::from_iter(notes.iter().cloned());
    notes.extend(more.into_iter().filter(|note| known.insert(note.clone())));
}
