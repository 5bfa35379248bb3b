//! Adds up costs by function and by stack.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use crate::names;
use paceline_host::observe::{Activity, CallPath, Findings, Frame};
use paceline_model::{Metrics, Part, PartKind};

/// Less than this much unresolved cost is not worth a note.
const NOTABLE_SHARE: f64 = 0.05;

#[derive(Default)]
struct Function {
    cost: f64,
    module: Option<Arc<str>>,
    lines: BTreeMap<(Arc<str>, u32), f64>,
}

#[derive(Default)]
pub struct Tally {
    functions: BTreeMap<Arc<str>, Function>,
    paths: Vec<CallPath>,
    /// The cost of those paths that other threads than the main one took.
    on_other_threads: f64,
    /// The main thread's waits for anything but a lock or a sleep.
    other_waits: Vec<CallPath>,
}

impl Tally {
    /// Adds to a function's self cost.
    pub fn charge(&mut self, frame: &Frame, cost: f64) {
        let function = self.functions.entry(frame.function.clone()).or_default();
        function.cost += cost;
        function.module.clone_from(&frame.module);
        if let Some(line) = &frame.line {
            *function.lines.entry(line.clone()).or_default() += cost;
        }
    }

    /// Takes a path whose frames are innermost first, and whose cost is in intervals.
    pub fn charge_path(&mut self, mut path: CallPath, is_main_thread: bool) {
        let Some(innermost) = path.frames.first() else { return };
        match path.activity {
            Activity::User => self.charge(innermost, path.cost),
            Activity::Kernel => {
                self.charge(
                    &Frame { function: names::KERNEL.into(), ..Frame::default() },
                    path.cost,
                );
            }
            Activity::Waiting => {}
        }
        // A benchmark's own stack begins below the harness.
        let harness = path.frames.iter().position(|frame| names::is_harness(&frame.function));
        path.frames.truncate(harness.map_or(usize::MAX, |depth| depth.max(1)));
        path.frames.reverse();
        if path.activity != Activity::Waiting || path.frames.iter().any(is_lock_or_sleep) {
            self.on_other_threads += if is_main_thread { 0.0 } else { path.cost };
            self.paths.push(path);
        } else if is_main_thread {
            self.other_waits.push(path);
        }
    }

    /// The paths, with their costs in seconds.
    ///
    /// A thread that waits for a lock or sleeps has asked for that delay. Any other wait of another
    /// thread is idleness. One of the main thread may be for the other threads' work, which has its
    /// own stacks, so it counts only as far as that work does not cover it.
    pub fn into_paths(self, seconds_each: f64) -> Vec<CallPath> {
        let waited: f64 = self.other_waits.iter().map(|path| path.cost).sum();
        let uncovered = 1.0 - self.on_other_threads / waited;
        let waits = self.other_waits.into_iter().filter(|_| uncovered > 0.0);
        let waits = waits.map(|path| CallPath { cost: path.cost * uncovered, ..path });
        let in_seconds = |path: CallPath| CallPath { cost: path.cost * seconds_each, ..path };
        self.paths.into_iter().chain(waits).map(in_seconds).collect()
    }

    /// The functions, costliest first, each located at its costliest line.
    pub fn findings(&self, root: Option<&Path>, metrics: &dyn Fn(f64) -> Metrics) -> Findings {
        // The compiler records paths with their links resolved.
        let root = root.map(|root| root.canonicalize().unwrap_or_else(|_| root.to_owned()));
        let mut functions: Vec<_> = self.functions.iter().filter(|(_, it)| it.cost > 0.0).collect();
        functions.sort_by(|(_, left), (_, right)| right.cost.total_cmp(&left.cost));
        let parts = functions.iter().map(|(name, function)| {
            let hottest = function.lines.iter().max_by(|left, right| left.1.total_cmp(right.1));
            Part {
                location: hottest
                    .map(|((file, line), _)| names::locate(file, Some(*line), root.as_deref())),
                module: function.module.as_deref().map(str::to_owned),
                metrics: metrics(function.cost),
                ..Part::new(PartKind::Function, &***name)
            }
        });
        Findings { parts: parts.collect(), notes: self.unresolved_notes(), ..Findings::default() }
    }

    fn unresolved_notes(&self) -> Vec<String> {
        let whole: f64 = self.functions.values().map(|function| function.cost).sum();
        let notable = self.functions.iter().filter(|(name, function)| {
            ***name == *names::unresolved(function.module.as_deref())
                && function.cost >= NOTABLE_SHARE * whole
        });
        let note = |(_, function): (_, &Function)| {
            let (place, remedy) = match function.module.as_deref() {
                // The kernel's clock functions, whose symbols nobody can install.
                Some("vdso") => return None,
                Some(module @ "libc.so.6") => (module, "install them (on Debian, libc6-dbg)"),
                Some(module) => (module, "install its debug symbols"),
                None => ("code", "build with `strip = false` and `debug = true` in the profile"),
            };
            let percent = function.cost / whole * 100.0;
            Some(format!("{percent:.0}% of the profile is in {place} without symbols; {remedy}."))
        };
        notable.filter_map(note).collect()
    }
}

/// These are where the standard library, `parking_lot` and the C library block.
fn is_lock_or_sleep(frame: &Frame) -> bool {
    const ENDINGS: [&str; 8] = [
        "::lock_contended",
        "::read_contended",
        "::write_contended",
        "::lock_slow",
        "::lock_shared_slow",
        "::lock_exclusive_slow",
        "pthread_mutex_lock",
        "nanosleep",
    ];
    ENDINGS.iter().any(|ending| frame.function.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn idleness_and_waiting_for_other_threads_cost_nothing() {
        let mut tally = Tally::default();
        for (function, activity, cost, is_main_thread) in [
            ("work", Activity::User, 3.0, false),
            ("Mutex::lock_contended", Activity::Waiting, 2.0, false),
            ("park", Activity::Waiting, 50.0, false),
            ("join", Activity::Waiting, 8.0, true),
        ] {
            let frames = vec![Frame { function: function.into(), ..Frame::default() }];
            tally.charge_path(CallPath { frames, activity, cost, samples: 1.0 }, is_main_thread);
        }
        let paths = tally.into_paths(1.0);
        let costs = Vec::from_iter(paths.iter().map(|it| (&*it.frames[0].function, it.cost)));
        assert_eq!(costs, [("work", 3.0), ("Mutex::lock_contended", 2.0), ("join", 3.0)]);
    }
}
