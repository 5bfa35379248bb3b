//! One timed call of a benchmark, with what the scheduler did to it.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use paceline_probe::platform::scheduling::{self, Usage};
use paceline_probe::protocol::Turn;

use crate::case::Case;
use crate::timing::{Driver, TimedLoop, Timing};

/// What an empty timed section reads: the cost of the clock, or its tick if that is coarser.
static CLOCK_COST: LazyLock<Duration> = LazyLock::new(|| {
    let first_tick = |_| {
        let began = Instant::now();
        std::iter::repeat_with(|| began.elapsed()).find(|elapsed| !elapsed.is_zero())
    };
    (0..16).filter_map(first_tick).min().unwrap_or_default()
});

pub fn take(case: &mut Case<'_>, iterations: u64) -> Turn {
    let mut driver = Accounted { iterations, thread: std::thread::current().id(), result: None };
    let began = Instant::now();
    case.call(&mut driver);
    let whole = began.elapsed();
    let Account { timing, elapsed, lost, elsewhere } = case.recorded(driver.result);
    let self_timed = timing.self_timed || case.announcement.custom_unit.is_some();
    Turn {
        value: case.in_base_unit(timing.raw_value),
        elapsed: elapsed.as_secs_f64(),
        overhead: whole.saturating_sub(elapsed).as_secs_f64(),
        lost: lost.as_secs_f64(),
        elsewhere: elsewhere.as_secs_f64(),
        clock_cost: if self_timed {
            0.0
        } else {
            CLOCK_COST.as_secs_f64() * timing.sections as f64
        },
        self_timed,
        details: None,
    }
}

struct Account {
    timing: Timing,
    elapsed: Duration,
    lost: Duration,
    elsewhere: Duration,
}

struct Accounted {
    iterations: u64,
    /// The thread that the coordinator can pin.
    thread: std::thread::ThreadId,
    result: Option<Account>,
}

impl Driver for Accounted {
    fn drive(&mut self, timed_loop: &mut TimedLoop<'_>) {
        let before: Usage = scheduling::usage();
        let began = Instant::now();
        let timing = timed_loop(self.iterations, &mut ());
        let elapsed = began.elapsed();
        let after = scheduling::usage();
        let moved = std::thread::current().id() != self.thread;
        let elsewhere = if moved { elapsed } else { after.elsewhere_since(&before) };
        self.result =
            Some(Account { timing, elapsed, lost: after.lost_since(&before, elapsed), elsewhere });
    }
}
