//! From a benchmark's plain run, finds how many iterations make a turn, and how it may be scheduled.

use paceline_worker::protocol::{Announcement, Slice, Turn};

use super::lab::Fault;
use super::plain_run::{Allowance, Runner, median};
use crate::evidence::{Calibration, SLOW};

/// Seconds to measure in a turn. The shorter it is, the more alike the machine is for both sides.
const TURN: f64 = 0.0004;
/// The same for a benchmark with threads, which take a while to wake and to settle.
const THREADED_TURN: f64 = 0.004;
/// The most seconds of untimed set-up in a turn. This also bounds a batch's memory.
const MAX_SET_UP: f64 = 0.01;
/// Other threads count once they use this share of the time.
const THREADED_SHARE: f64 = 0.05;

pub fn benchmark(
    run: impl FnMut(Slice) -> Result<Turn, Fault>,
    announcement: &Announcement,
    allowance: Allowance,
) -> Result<Calibration, Fault> {
    let runner = Runner::complete(run, announcement.schedule, allowance)?;
    let (measured, first) = (runner.measured(), &runner.first().turn);
    let (value, seconds_each) = (runner.value(), median(measured, |step| step.seconds_each));
    let threaded = is_threaded(measured.iter().map(|step| &step.turn));
    // A self-timed value can be anything, so it counts only as far as the wall clock agrees.
    let timed =
        if announcement.custom_unit.is_none() { value.min(seconds_each) } else { seconds_each };
    let fixed = runner.fixed_seconds;
    let wanted = if threaded { THREADED_TURN } else { TURN }.max(fixed.min(MAX_SET_UP));
    let sample = runner.sample();
    let fitting = (wanted / timed).min(MAX_SET_UP / (seconds_each - timed));
    let iterations = (fitting.round() as u64).clamp(1, sample);
    let last = &measured[measured.len() - 1].turn;
    Ok(Calibration {
        iterations,
        turn: fixed + seconds_each * iterations as f64,
        sample,
        // Only a step that is a whole call has any.
        set_up: if runner.summary().is_some() { last } else { first }.overhead,
        warm_up: runner.needed_warm_up(),
        plain: runner.summary(),
        earlier_loops: first.earlier_loops,
        batch: None,
        value,
        threaded,
        below_resolution: last.value < 2.0 * last.clock_cost,
        is_command: false,
    })
}

pub fn command(mut run: impl FnMut(Slice) -> Result<Turn, Fault>) -> Result<Calibration, Fault> {
    let mut turns = vec![run(Slice::whole(1))?];
    if turns[0].elapsed < 4.0 * SLOW {
        turns.push(run(Slice::whole(1))?);
    }
    let threaded = is_threaded(turns.iter());
    // The quicker run has had less of cold caches and of interference.
    let turn = turns.iter().min_by(|left, right| left.elapsed.total_cmp(&right.elapsed));
    let turn = turn.expect("it has run");
    Ok(Calibration {
        iterations: 1,
        turn: turn.overhead + turn.elapsed,
        sample: 1,
        value: turn.value,
        threaded,
        is_command: true,
        ..Calibration::default()
    })
}

fn is_threaded<'a>(mut turns: impl Iterator<Item = &'a Turn> + Clone) -> bool {
    let total = |part: fn(&Turn) -> f64| turns.clone().map(part).sum::<f64>();
    total(|turn| turn.elsewhere) > THREADED_SHARE * total(|turn| turn.elapsed)
        || turns.all(|turn| turn.waited_for_others)
}

#[cfg(test)]
mod tests;
