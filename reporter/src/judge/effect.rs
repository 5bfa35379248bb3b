//! How large a change is, from a row's readings. Effects are logarithms of head over base.

use super::reading::log_ratio;
use super::stats::Estimate;
use crate::evidence::Reading;

/// The share of the rounds that is cut from each end, since a whole process can be unlucky.
const TRIM: f64 = 0.2;
/// The chance, each way, of taking noise for a rare cost. That only costs precision.
const RARE_COST_RISK: f64 = 0.005;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Effect {
    pub estimate: Estimate,
    /// It is the plain mean, because of a gap from ordinary turns that is certain or large.
    pub rare_costs: bool,
}

/// Estimates the ratio of the means. It takes two readings.
///
/// Ordinary turns give it precisely, unless a cost falls on few of them. So the plain mean takes
/// over when it differs from them beyond chance, or by enough to give another verdict.
/// `offset` is subtracted from every reading.
pub fn estimate(readings: &[Reading], threshold: f64, offset: f64) -> Option<Effect> {
    let typical: Vec<_> = readings.iter().map(|reading| reading.typical - offset).collect();
    let whole = |reading: &Reading| log_ratio(reading.means.base, reading.means.head);
    let weighted = |value: &dyn Fn(&Reading) -> f64| {
        Estimate::weighted_mean(
            &readings
                .iter()
                .map(|reading| (value(reading), reading.iterations as f64))
                .collect::<Vec<_>>(),
        )
    };
    let ordinary = Estimate::trimmed_mean(&typical, TRIM)?;
    let excess = weighted(&|reading| whole(reading) - reading.typical)?;

    let zone = |effect: f64| {
        i8::from(effect >= threshold.ln_1p()) - i8::from(effect <= -threshold.ln_1p())
    };
    let (low, high) = excess.interval(RARE_COST_RISK);
    let is_certain = low > 0.0 || high < 0.0;
    let changes_verdict = zone(ordinary.value) != zone(ordinary.value + excess.value);
    let plain_mean = excess.value.abs() >= threshold / 2.0 && (is_certain || changes_verdict);
    let rare_costs = plain_mean && (is_certain || excess.value.abs() >= 2.0 * threshold);
    let estimate =
        if plain_mean { weighted(&|reading| whole(reading) - offset)? } else { ordinary };
    Some(Effect { estimate, rare_costs })
}
