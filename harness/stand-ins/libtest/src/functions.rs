//! Benchmarks that are functions of a `Bencher`. The stand-in for `bencher` shares this.

use std::time::Duration;

use paceline_model::Throughput;
use paceline_worker::protocol::{Announcement, Schedule};
use paceline_worker::timing::{Declared, Driver, Extent, Stopwatch, WallClock, blocking};
use paceline_worker::{Case, Scale, serve};

use crate::platform;

/// The last slice of a timed loop.
#[derive(Clone, Copy)]
pub struct Timed {
    pub iterations: u64,
    pub nanoseconds: f64,
}

/// What a benchmark's function left in its `Bencher`.
pub struct Outcome {
    pub timed: Option<Timed>,
    pub bytes: u64,
}

/// Times the routine, and the dropping of what it returns. Outside a benchmark it runs once.
pub fn iter<O>(routine: &mut impl FnMut() -> O) -> Timed {
    let mut timed = Timed { iterations: 0, nanoseconds: 0.0 };
    let mut run = |extent: Extent, stopwatch: Stopwatch<'_, WallClock>| {
        let timing = blocking::repeated(extent, stopwatch, routine);
        timed = Timed { iterations: extent.iterations, nanoseconds: timing.raw_value };
        timing
    };
    let driven = platform::with_driver(|driver| {
        driver.drive(&mut |extent, observer| run(extent, Stopwatch::new(WallClock, observer)));
    });
    if driven.is_none() {
        run(Extent::whole(1), Stopwatch::new(WallClock, &mut ()));
    }
    timed
}

/// Offers the functions to the reporter in the order of their names, and then says that that is all.
///
/// Their own harness measures for up to three seconds, and `calls` times in that span the function
/// is called afresh.
pub fn serve<F>(mut functions: Vec<(&str, F)>, calls: usize, call: impl Fn(&F) -> Outcome) {
    // This says hello, so that the reporter knows a target with no benchmarks from a crash.
    serve::is_coordinated();
    let measurement_time = Duration::from_secs(3);
    let schedule = Schedule { measurement_time, sample_size: calls, ..Schedule::default() };
    functions.sort_by_key(|(name, _)| *name);
    for (name, function) in functions {
        let mut body = |driver: &mut dyn Driver| {
            let Outcome { timed, bytes } = platform::lend(driver, || call(&function));
            let throughput = Throughput { bytes: Some(bytes), ..Throughput::default() };
            driver.declare(Declared {
                throughput: (bytes > 0).then_some(throughput),
                batch: None,
                is_empty: timed.is_none(),
            });
        };
        let announcement = Announcement { name: name.to_owned(), schedule, ..Default::default() };
        serve::benchmark(&mut Case::new(announcement, Scale::NANOSECONDS, &mut body));
    }
    serve::finish();
}
