//! Judges the few short rounds of a row that runs the same code on both sides.
//!
//! Finding that the code is the same can go wrong, so no row is skipped. The look only ever clears
//! a row, or sends it to the full trial. It clears one whose rounds lie nearer to no change than to
//! a change of [`MUST_CATCH`].

use super::reading::log_ratio;
use super::stats;
use crate::evidence::Reading;

/// The change that a brief look must not miss, unless the row's threshold is larger still.
const MUST_CATCH: f64 = 0.1;
/// Quiet rounds must lead the others by this many. If noise makes one round in five of a changed
/// row look quiet, that clears under 2 such rows in 100 (the gambler's ruin, ¼³).
const LEAD: i32 = 3;
const MAX_ROUNDS: usize = 9;
/// Rounds that are all beyond this on one side are a sign too, and more than layout usually does.
const LEANING: f64 = 0.03;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    Pending,
    Cleared,
    SignOfChange,
}

/// Half way to the change that must be caught, as a logarithm.
pub fn margin(threshold: f64) -> f64 {
    MUST_CATCH.max(threshold).ln_1p() / 2.0
}

pub fn look(readings: &[Reading], threshold: f64) -> Look {
    if readings.is_empty() {
        return Look::Pending;
    }
    let margin = margin(threshold);
    let lead: i32 = readings.iter().map(|it| if it.typical.abs() < margin { 1 } else { -1 }).sum();
    // A cost that falls on few turns shows only in what the means have over the typical ratios.
    let excess = |it: &Reading| log_ratio(it.means.base, it.means.head) - it.typical;
    let whole = stats::median(readings.iter().map(|it| it.typical).collect())
        + stats::mean(&Vec::from_iter(readings.iter().map(excess)));
    let leans = [1.0, -1.0].into_iter().any(|direction: f64| {
        readings.iter().all(|it| direction * it.typical >= LEANING.max(threshold).ln_1p())
    });
    if lead >= LEAD && whole.abs() < margin && !leans {
        Look::Cleared
    } else if lead <= -LEAD || readings.len() >= MAX_ROUNDS {
        Look::SignOfChange
    } else {
        Look::Pending
    }
}
