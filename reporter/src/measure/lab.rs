//! The edge of measuring: processes, the linker and the clock. Tests put scripts in their place.

use std::time::Duration;

use paceline_worker::protocol::{Announcement, Slice, Turn};

use super::ticks::Timer;
use crate::sides::Which;

/// Why a worker is of no more use, in words for its row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault(pub String);

#[derive(Clone, Debug, PartialEq)]
pub enum Arrival {
    At(Box<Announcement>),
    /// The process exited cleanly. `summarised` is whether it had reached its final summary.
    End {
        summarised: bool,
    },
}

/// A program that waits inside each of its benchmarks. Dropping it kills it.
pub trait Worker {
    /// Lets it leave the benchmark that it is in, if any. It does not wait, so that both sides
    /// can set up at once.
    fn depart(&mut self);
    /// Waits for it to reach its next benchmark, whose name no earlier one has had.
    fn arrive(&mut self, patience: Duration) -> Result<Arrival, Fault>;
    /// Stops or restarts all its threads.
    fn set_paused(&mut self, paused: bool);
    fn run(&mut self, slice: Slice, patience: Duration) -> Result<Turn, Fault>;
}

/// Which process to start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    /// An index into the evidence's targets.
    pub target: usize,
    pub side: Which,
    /// The latest relink, rather than what cargo built.
    pub shuffled: bool,
    /// Bytes by which to shift its stack and heap.
    pub padding: usize,
}

pub trait Lab {
    type Worker: Worker;

    fn start(&mut self, launch: Launch) -> Result<Self::Worker, Fault>;
    /// Links both sides of a target again, in the order that `seed` picks.
    fn relink(&mut self, target: usize, seed: u32) -> Result<(), Fault>;
    /// The CPUs that workers can wait on.
    fn cpus(&self) -> &[usize];
    /// The periodic interrupts of one of them.
    fn timers(&mut self, cpu: usize) -> &[Timer];
    /// Seconds since measuring began.
    fn now(&self) -> f64;
}
