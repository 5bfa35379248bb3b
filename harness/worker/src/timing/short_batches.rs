//! Batches that are only as long as the clock needs, which is how divan times a routine.
//!
//! Their length is part of what is measured. Inputs and outputs live until their batch ends, so in
//! a longer one they would leave the cache, and the allocator could not use their memory again.

use std::sync::LazyLock;
use std::time::Instant;

use paceline_host::observe::Observer;

use super::{Batch, Driver, Extent, Timing};

/// Runs this many iterations as one timed section on the wall clock.
pub type OneBatch<'a> = dyn FnMut(u64, &mut dyn Observer) -> Timing + 'a;

/// A batch is long enough once the clock's own step is a hundredth of it, as under divan.
const CLOCK_STEPS: f64 = 100.0;

/// The least time that the clock can tell from none, in nanoseconds.
static CLOCK_STEP: LazyLock<f64> = LazyLock::new(|| {
    let step = |_| {
        let began = Instant::now();
        std::iter::repeat_with(|| began.elapsed().as_nanos()).find(|nanoseconds| *nanoseconds > 0)
    };
    (0..1000).filter_map(step).min().unwrap_or(1) as f64
});

/// Runs one timed loop. Returns the length that it chose, unless `length` or the driver gave one.
pub fn drive(driver: &mut dyn Driver, length: Option<u64>, run: &mut OneBatch<'_>) -> Option<u64> {
    let given = length.map(Batch::Iterations).or(driver.batch());
    let mut batches = Batches { given, chosen: 1, least_time: CLOCK_STEPS * *CLOCK_STEP };
    driver.drive(&mut |extent, observer| batches.run(extent, observer, run));
    given.is_none().then_some(batches.chosen)
}

struct Batches {
    given: Option<Batch>,
    /// It doubles after any whole batch that was too short, so that a cold start cannot settle it.
    chosen: u64,
    least_time: f64,
}

impl Batches {
    fn run(&mut self, extent: Extent, observer: &mut dyn Observer, run: &mut OneBatch) -> Timing {
        let mut total = Timing { raw_value: 0.0, sections: 0, self_timed: false };
        let mut left = extent.iterations;
        while left > 0 {
            let wanted = self.given.map_or(self.chosen, |batch| batch.length_in(extent.sample));
            let length = wanted.min(left);
            let time = run(length, observer).raw_value;
            if length == self.chosen && time <= self.least_time {
                self.chosen *= 2;
            }
            total.raw_value += time;
            total.sections += 1;
            left -= length;
        }
        total
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each iteration takes 30 ns, and the first 10 µs more.
    fn lengths(given: Option<Batch>, iterations: u64) -> Vec<u64> {
        let (mut batches, mut lengths) = (Batches { given, chosen: 1, least_time: 100.0 }, vec![]);
        let total = batches.run(Extent::whole(iterations), &mut (), &mut |length, _| {
            let cold = if lengths.is_empty() { 10_000 } else { 0 };
            lengths.push(length);
            Timing { raw_value: (cold + 30 * length) as f64, sections: 1, self_timed: false }
        });
        assert_eq!(total.raw_value, (10_000 + 30 * iterations) as f64);
        lengths
    }

    #[test]
    fn a_batch_doubles_until_it_is_long_enough_unless_its_length_is_given() {
        assert_eq!(lengths(None, 15), [1, 1, 2, 4, 4, 3]);
        assert_eq!(lengths(Some(Batch::Iterations(2)), 5), [2, 2, 1]);
    }
}
