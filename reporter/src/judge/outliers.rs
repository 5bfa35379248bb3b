//! Rounds in which one process was far slower than is usual for its side.
//!
//! Bad luck, such as an alignment, strikes both sides alike, and trimming it away is right. A
//! change that makes some processes slow, such as a hash that some seeds break, strikes one side.

use super::stats;
use crate::evidence::Reading;

/// An outlier is at least this factor from the median round.
pub const MIN_FACTOR: f64 = 1.2;
/// It is also this many standard deviations from it, and this many thresholds.
const MIN_DEVIATIONS: f64 = 5.0;
const MIN_THRESHOLDS: f64 = 4.0;

pub struct Outliers {
    /// Rounds in which the head was unusually slow against the base.
    above: usize,
    below: usize,
}

impl Outliers {
    pub fn among(readings: &[Reading], threshold: f64) -> Self {
        let ratios = || readings.iter().map(|reading| reading.typical);
        // This runs for every row after every round, and the range alone clears nearly all.
        let range = ratios().fold(f64::MIN, f64::max) - ratios().fold(f64::MAX, f64::min);
        if readings.is_empty() || range <= MIN_FACTOR.ln() {
            return Self { above: 0, below: 0 };
        }
        let median = stats::median(ratios().collect());
        let deviation = stats::robust_deviation(&Vec::from_iter(ratios()));
        let far =
            MIN_FACTOR.ln().max(MIN_DEVIATIONS * deviation).max(MIN_THRESHOLDS * threshold.ln_1p());
        Self {
            above: ratios().filter(|ratio| *ratio > median + far).count(),
            below: ratios().filter(|ratio| *ratio < median - far).count(),
        }
    }

    /// How many more there are one way than the other.
    pub fn unmatched(&self) -> usize {
        self.above.abs_diff(self.below)
    }

    /// Whether they lean two standard deviations further than coin tosses would, as four to none do.
    pub fn are_one_sided(&self) -> bool {
        self.unmatched() > 0 && self.unmatched().pow(2) >= 4 * (self.above + self.below)
    }
}
