//! Finds a benchmark's shape: how many iterations make a turn, and how it may be scheduled.

use paceline_probe::protocol::Turn;

use super::lab::Fault;
use crate::evidence::{SLOW, Shape};

/// Seconds to measure in a turn. The shorter it is, the more alike the machine is for both sides.
const TURN: f64 = 0.0004;
/// The same for a benchmark with threads, which take a while to wake and to settle.
const THREADED_TURN: f64 = 0.004;
/// The most that a turn grows to make up for untimed set-up. This also bounds a batch's memory.
const LONGEST_TURN: f64 = 0.02;
/// Reached only by a body that does nothing, or that ignores its iteration count.
const MOST_ITERATIONS: u64 = 1 << 24;

/// `run` calls the benchmark once, for that many iterations.
pub fn calibrate(
    mut run: impl FnMut(u64) -> Result<Turn, Fault>,
    is_time: bool,
) -> Result<Shape, Fault> {
    let (mut elapsed, mut elsewhere) = (0.0, 0.0);
    // Of two calls, the quicker has had less of lazy initialisation and of interference.
    let mut steady = |iterations, is_enough: &dyn Fn(&Turn) -> bool| {
        let mut turn = run(iterations)?;
        (elapsed, elsewhere) = (elapsed + turn.elapsed, elsewhere + turn.elsewhere);
        if is_enough(&turn) && (iterations > 1 || turn.elapsed < 4.0 * SLOW) {
            let again = run(iterations)?;
            (elapsed, elsewhere) = (elapsed + again.elapsed, elsewhere + again.elsewhere);
            turn =
                std::cmp::min_by(turn, again, |left, right| left.elapsed.total_cmp(&right.elapsed));
        }
        Ok((turn, elsewhere > 0.05 * elapsed))
    };
    // A self-timed value can be anything, so it counts only as far as the wall clock agrees.
    let measured = |turn: &Turn| if is_time { turn.value.min(turn.elapsed) } else { turn.elapsed };

    let mut iterations = 1;
    let (mut turn, mut threaded) = steady(1, &|_| true)?;
    let first = turn.clone();
    let is_command = first.details.is_some();
    loop {
        let wanted =
            if threaded { THREADED_TURN } else { TURN }.max(first.overhead.min(LONGEST_TURN));
        // What one call costs however short it is, such as starting a runtime, is no reason to stop.
        let fixed = if first.self_timed { first.elapsed } else { 0.0 };
        let is_dear = |turn: &Turn| turn.elapsed - measured(turn) - fixed >= LONGEST_TURN / 2.0;
        let is_enough =
            |turn: &Turn| measured(turn) >= wanted || is_dear(turn) || turn.elapsed >= SLOW;
        if is_command || is_enough(&turn) || iterations >= MOST_ITERATIONS {
            // Doubling overshoots by up to a half.
            let share = (wanted / measured(&turn)).clamp(0.5, 1.0);
            let kept = ((iterations as f64 * share).round() as u64).max(1);
            return Ok(Shape {
                iterations: kept,
                turn: turn.overhead + turn.elapsed * kept as f64 / iterations as f64,
                value: turn.value / iterations as f64,
                threaded,
                below_resolution: turn.value < 2.0 * turn.clock_cost,
                is_command,
            });
        }
        iterations *= 2;
        (turn, threaded) = steady(iterations, &is_enough)?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The shape, and the most iterations that were ever asked for.
    fn shape_of(script: impl Fn(f64) -> Turn) -> (Shape, u64) {
        let mut most = 0;
        let run = |iterations: u64| {
            most = most.max(iterations);
            Ok(script(iterations as f64))
        };
        (calibrate(run, true).unwrap(), most)
    }

    fn plain(seconds: f64) -> Turn {
        Turn { value: seconds, elapsed: seconds, clock_cost: 25e-9, ..Turn::default() }
    }

    #[test]
    fn a_turn_is_short_whatever_an_iteration_takes() {
        for each in [1e-9, 3e-7, 5e-5] {
            let (shape, _) = shape_of(|iterations| plain(each * iterations));
            assert!((shape.turn / TURN - 1.0).abs() < 0.1 && !shape.below_resolution, "{shape:?}");
        }
    }

    #[test]
    fn a_four_second_body_is_called_once() {
        let mut calls = 0;
        let run = |_| {
            calls += 1;
            Ok(plain(4.0))
        };
        let shape = calibrate(run, true).unwrap();
        assert_eq!((shape.iterations, calls), (1, 1));
    }

    #[test]
    fn heavy_set_up_for_a_tiny_routine_is_never_batched_and_is_below_resolution() {
        let (shape, most) = shape_of(|iterations| Turn {
            elapsed: 0.04 * iterations,
            ..plain(25e-9 + 3e-9 * iterations)
        });
        assert_eq!((most, shape.below_resolution), (1, true));
    }

    #[test]
    fn set_up_before_iter_lengthens_the_turn() {
        let (shape, _) = shape_of(|iterations| Turn { overhead: 0.2, ..plain(1e-6 * iterations) });
        assert_eq!(shape.iterations, 20_000);
    }

    #[test]
    fn a_self_timed_benchmark_outgrows_its_fixed_cost() {
        let (shape, _) = shape_of(|iterations| Turn {
            elapsed: 0.05 + 1e-6 * iterations,
            self_timed: true,
            ..plain(1e-6 * iterations)
        });
        assert_eq!(shape.iterations, 400);
    }

    #[test]
    fn a_body_that_takes_no_time_is_capped() {
        assert_eq!(shape_of(|_| plain(0.0)).1, MOST_ITERATIONS);
    }

    #[test]
    fn work_on_other_threads_is_noticed() {
        let (shape, _) = shape_of(|iterations| Turn {
            elsewhere: 1e-5 * iterations,
            ..plain(1e-5 * iterations)
        });
        assert_eq!((shape.threaded, shape.iterations), (true, 400));
    }
}
