//! From a round's turns to its reading.

use paceline_probe::protocol::Turn;

use super::stats::{self, Estimate};
use crate::evidence::Reading;
use crate::sides::Sides;

/// A turn that lost more than this share of its time is left out of the typical ratio.
const DISTURBED: f64 = 0.02;
/// The share of the pairs that is cut from each end for the typical ratio.
const TRIM: f64 = 0.25;
/// A turn is a spike when it is this many times as long as the other side's turn explains.
const SPIKE: f64 = 1.5;

/// `turns` holds at least one turn a side, and as many on both.
pub fn of_turns(turns: &Sides<Vec<Turn>>, iterations: u64, threaded: bool) -> Reading {
    let pairs: Vec<_> = turns.base.iter().zip(&turns.head).collect();
    let ratio = |(base, head): &(&Turn, &Turn)| {
        log_ratio(net_value(base, threaded), net_value(head, threaded))
    };
    let is_calm = |turn: &Turn| threaded || turn.lost <= DISTURBED * turn.elapsed;
    let calm: Vec<_> =
        pairs.iter().filter(|(base, head)| is_calm(base) && is_calm(head)).map(ratio).collect();
    let all: Vec<_> = pairs.iter().map(ratio).collect();
    // Long turns are all disturbed, and then taking the lost time off has to do.
    let usable = if calm.len() * 3 >= all.len() { &calm } else { &all };
    let typical = Estimate::trimmed_mean(usable, TRIM)
        .map_or_else(|| stats::mean(usable), |estimate| estimate.value);
    let count = |sign: f64| {
        all.iter().filter(|ratio| sign * (*ratio - typical) > SPIKE.ln()).count() as u32
    };
    Reading {
        typical,
        means: turns.as_ref().map(|turns| mean_of(turns, iterations, threaded)),
        spikes: Sides { base: count(-1.0), head: count(1.0) },
        iterations: iterations * pairs.len() as u64,
    }
}

/// The mean for one iteration, over all the turns.
pub fn mean_of(turns: &[Turn], iterations: u64, threaded: bool) -> f64 {
    turns.iter().map(|turn| net_value(turn, threaded)).sum::<f64>()
        / (turns.len() as f64 * iterations as f64)
}

/// The logarithm of head over base. Where one is zero it is large but finite, and where both are it is zero.
pub fn log_ratio(base: f64, head: f64) -> f64 {
    let floor = (base.max(head) * 1e-6).max(f64::MIN_POSITIVE);
    (head.max(floor) / base.max(floor)).ln()
}

/// A turn's value without the time that other programs took from it.
fn net_value(turn: &Turn, threaded: bool) -> f64 {
    // A benchmark's own threads keep each other waiting, and that is its real cost. Lost time
    // beyond the value must have fallen, at least mostly, in untimed set-up.
    if threaded || turn.self_timed || turn.lost <= 0.0 || turn.lost >= turn.value {
        return turn.value;
    }
    let untimed = (turn.elapsed - turn.value).max(0.0);
    turn.value - (turn.lost * turn.value / turn.elapsed).max(turn.lost - untimed)
}
