//! One call of a benchmark's closure, cut into turns, with what the scheduler did to each.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crate::platform::memory::Memory;
use crate::platform::scheduling;
use crate::protocol::{Slice, Turn, Turns};

use crate::case::{Case, Scale};
use crate::timing::{Batch, Declared, Driver, Extent, TimedLoop};
use paceline_host::platform::clock;

/// What an empty timed section reads: the cost of the clock, or its tick if that is coarser.
static CLOCK_COST: LazyLock<Duration> = LazyLock::new(|| {
    let first_tick = |_| {
        let began = Instant::now();
        std::iter::repeat_with(|| began.elapsed()).find(|elapsed| !elapsed.is_zero())
    };
    (0..16).filter_map(first_tick).min().unwrap_or_default()
});

/// Returns the turn that ends the call.
pub fn call(case: &mut Case<'_>, turns: &mut Turns<'_>) -> Turn {
    let mut driver = Slicer {
        turns,
        id: case.id.clone(),
        scale: case.scale,
        is_custom: case.announcement.custom_unit.is_some(),
        loops: 0,
        last: None,
        declared: Declared::default(),
    };
    let began = Instant::now();
    case.call(&mut driver);
    let whole = began.elapsed();
    let memory = driver.memory();
    let declared = driver.declared;
    let (turn, in_loop) = case.recorded(driver.last.or(declared.is_empty.then(Default::default)));
    Turn { overhead: whole.saturating_sub(in_loop).as_secs_f64(), memory, declared, ..turn }
}

/// Stays inside the closure's `iter` method between turns, so that the closure's state lives on.
struct Slicer<'a, 'b> {
    turns: &'a mut Turns<'b>,
    id: String,
    scale: Scale,
    is_custom: bool,
    /// How many timed loops the closure has finished.
    loops: u32,
    /// The latest loop's last turn, and the time spent in that loop, waits included.
    last: Option<(Turn, Duration)>,
    declared: Declared,
}

impl Driver for Slicer<'_, '_> {
    fn drive(&mut self, timed_loop: &mut TimedLoop<'_>) {
        let began = Instant::now();
        let last = loop {
            let slice = self.turns.slice();
            let turn = if slice.iterations > 0 {
                self.take_turn(slice, timed_loop)
            } else {
                Turn::default()
            };
            if slice.ends_call || self.loops < slice.earlier_loops {
                break turn;
            }
            let memory = self.memory();
            self.turns.report(Turn { memory, ..turn });
        };
        self.last = Some((last, began.elapsed()));
        self.loops += 1;
    }

    fn batch(&self) -> Option<Batch> {
        self.turns.slice().batch.map(Batch::Iterations)
    }

    fn declare(&mut self, declared: Declared) {
        self.declared = declared;
    }
}

impl Slicer<'_, '_> {
    fn memory(&self) -> Memory {
        if self.turns.slice().reads_memory { Memory::current() } else { Memory::default() }
    }

    fn take_turn(&self, slice: Slice, timed_loop: &mut TimedLoop<'_>) -> Turn {
        let extent = Extent { iterations: slice.iterations, sample: slice.sample };
        let before = scheduling::usage();
        let (moment, began) = (Duration::from_nanos(clock::now()), Instant::now());
        let timing = timed_loop(extent, &mut ());
        let elapsed = began.elapsed();
        let after = scheduling::usage();
        let self_timed = timing.self_timed || self.is_custom;
        let clock_readings = if self_timed { 0.0 } else { timing.sections as f64 };
        Turn {
            value: self.scale.apply(timing.raw_value, &self.id),
            began: moment.as_secs_f64(),
            elapsed: elapsed.as_secs_f64(),
            lost: after.lost_since(&before, elapsed).as_secs_f64(),
            elsewhere: after.elsewhere_since(&before).as_secs_f64(),
            waited_for_others: after.waited_for_others_since(&before),
            clock_cost: CLOCK_COST.as_secs_f64() * clock_readings,
            self_timed,
            earlier_loops: self.loops,
            ..Turn::default()
        }
    }
}
