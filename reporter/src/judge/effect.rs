//! How large a change is, from a row's readings. Effects are logarithms of head over base.

use super::outliers::Outliers;
use super::reading::log_ratio;
use super::stats::{self, Estimate};
use crate::evidence::Reading;

/// The share of the rounds that is cut from each end, since a whole process can be unlucky.
/// It is the usual choice for a trimmed mean.
pub const TRIM: f64 = 0.2;
/// Most pairs of processes agree closely, and the rest differ by several times as much. So more is
/// cut from this many rounds on, when enough are left to say how uncertain their mean is.
const TRIM_OF_MANY: (usize, f64) = (20, 0.3);
/// The chance, each way, of taking noise for a rare cost. That only costs precision.
const RARE_COST_RISK: f64 = 0.005;
/// Beside a large change, a rare cost is weighed against this share of it, and not the threshold.
const MATERIAL_SHARE: f64 = 0.1;
/// A rare cost is worth a note if it is this share of the change.
const NOTABLE_SHARE: f64 = 1.0 / 3.0;

/// The evidence of a cost that falls on few turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RareCosts {
    None,
    /// The means show enough to matter, which may be chance.
    Possible,
    /// There is good reason to look for more of it, and the estimate includes it.
    Likely,
    /// It is beyond chance, and much of the change.
    Certain,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Effect {
    pub estimate: Estimate,
    pub rare_costs: RareCosts,
    /// One side has processes that are far slower than its others, so none is trimmed.
    pub slow_processes: bool,
}

/// Estimates the ratio of the means. It takes two readings.
///
/// Ordinary turns give it precisely, unless a cost falls on few of them. So what the plain mean has
/// over them is added when that is beyond chance, or enough to give another verdict.
/// `offset` is subtracted from every reading.
pub fn estimate(readings: &[Reading], threshold: f64, offset: f64) -> Option<Effect> {
    let typical: Vec<_> = readings.iter().map(|reading| reading.typical - offset).collect();
    let slow_processes = Outliers::among(readings, threshold).are_one_sided();
    let trim = match TRIM_OF_MANY {
        _ if slow_processes => 0.0,
        (many, share) if readings.len() >= many => share,
        _ => TRIM,
    };
    let ordinary = Estimate::trimmed_mean(&typical, trim)?;
    let excess = |reading: &Reading| (whole(reading) - reading.typical, reading.iterations as f64);
    let excess = Estimate::weighted_mean(&Vec::from_iter(readings.iter().map(excess)))?;

    let zone = |effect: f64| {
        i8::from(effect >= threshold.ln_1p()) - i8::from(effect <= -threshold.ln_1p())
    };
    let (low, high) = excess.interval(RARE_COST_RISK);
    let is_certain = low > 0.0 || high < 0.0;
    let changes_verdict = zone(ordinary.value) != zone(ordinary.value + excess.value);
    let scale = threshold.max(MATERIAL_SHARE * ordinary.value.abs());
    let is_material = excess.value.abs() >= scale / 2.0;
    let is_notable = excess.value / (ordinary.value + excess.value) >= NOTABLE_SHARE;
    let rare_costs = match (is_material, is_certain) {
        (true, true) if is_notable => RareCosts::Certain,
        (true, true) => RareCosts::Likely,
        _ if shows_only_in_long_rounds(readings, scale) => RareCosts::Likely,
        (true, false) => RareCosts::Possible,
        (false, _) => RareCosts::None,
    };
    let plain_mean = rare_costs >= RareCosts::Likely || (is_material && changes_verdict);
    let estimate = if plain_mean { ordinary.plus(excess) } else { ordinary };
    Some(Effect { estimate, rare_costs, slow_processes })
}

/// The logarithm of the ratio of a round's means.
fn whole(reading: &Reading) -> f64 {
    log_ratio(reading.means.base, reading.means.head)
}

/// A cost that comes late in a process is in the long rounds alone, and the short ones would hide it.
fn shows_only_in_long_rounds(readings: &[Reading], threshold: f64) -> bool {
    let longest = readings.iter().map(|reading| reading.iterations).max().unwrap_or_default();
    let excess = |reading: &Reading| whole(reading) - reading.typical;
    let long = Vec::from_iter(readings.iter().filter(|reading| 2 * reading.iterations > longest));
    let short = Vec::from_iter(readings.iter().filter(|reading| 4 * reading.iterations <= longest));
    if short.is_empty() {
        return false;
    }
    let noise = stats::median(short.into_iter().map(|reading| excess(reading).abs()).collect());
    stats::mean(&long.into_iter().map(excess).collect::<Vec<_>>()).abs()
        >= threshold.max(3.0 * noise)
}
