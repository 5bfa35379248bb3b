use paceline_worker::platform::memory::Memory;

use super::*;
use crate::measure::plain_run::Effort;
use crate::measure::plain_run::MAX_ITERATIONS;

const UNLIMITED: Allowance =
    Allowance { run: f64::INFINITY, first_call: f64::INFINITY, effort: Effort::Full };

struct Calibrated {
    calibration: Calibration,
    longest_call: u64,
    seconds: f64,
}

/// The script is given a slice's iterations, and how many the process had run before.
fn calibrated(allowance: Allowance, script: impl Fn(f64, f64) -> Turn) -> Calibrated {
    calibrated_in_closure(allowance, |iterations, done, _| script(iterations, done))
}

/// The same, and how many this call of the closure had.
fn calibrated_in_closure(
    allowance: Allowance,
    script: impl Fn(f64, f64, f64) -> Turn,
) -> Calibrated {
    let (mut longest_call, mut done, mut in_closure, mut seconds) = (0, 0, 0, 0.0);
    let run = |Slice { iterations, ends_call, .. }| {
        let mut turn = script(iterations as f64, done as f64, in_closure as f64);
        longest_call = longest_call.max(iterations);
        (done, seconds) = (done + iterations, seconds + turn.elapsed);
        in_closure = if ends_call { 0 } else { in_closure + iterations };
        if ends_call {
            turn.memory = script(0.0, done as f64, 0.0).memory;
        }
        Ok(turn)
    };
    let calibration = benchmark(run, &Announcement::default(), allowance).unwrap();
    Calibrated { calibration, longest_call, seconds }
}

fn calibration_of(script: impl Fn(f64) -> Turn) -> Calibration {
    calibrated(UNLIMITED, |iterations, _| script(iterations)).calibration
}

fn plain(seconds: f64) -> Turn {
    Turn { value: seconds, elapsed: seconds, clock_cost: 25e-9, ..Turn::default() }
}

fn is_near(value: f64, expected: f64) -> bool {
    (value / expected - 1.0).abs() < 0.1
}

#[test]
fn a_steady_benchmark_gets_short_turns_and_a_run_of_under_a_second() {
    for each in [5e-9, 3e-7, 5e-5] {
        let Calibrated { calibration, seconds, .. } =
            calibrated(UNLIMITED, |iterations, _| plain(each * iterations));
        assert!(
            is_near(calibration.turn, TURN) && !calibration.below_resolution,
            "{calibration:?}"
        );
        assert!(is_near(calibration.sample as f64 * each, 0.075), "{calibration:?}");
        assert!((0.6..0.8).contains(&seconds), "{seconds}");
        assert_eq!(
            (calibration.warm_up.iterations, calibration.plain.unwrap().is_steady),
            (1, true)
        );
    }
}

#[test]
fn a_first_call_is_never_the_cost() {
    for (first, each) in [(0.5, 1e-6), (0.5, 0.01), (30.0, 4.0)] {
        let script =
            |iterations, done| plain(each * iterations + if done == 0.0 { first } else { 0.0 });
        let calibration = calibrated(UNLIMITED, script).calibration;
        assert!(
            is_near(calibration.value, each) && is_near(calibration.warm_up.seconds, first + each),
            "{calibration:?}"
        );
    }
}

#[test]
fn ten_slow_first_calls_are_all_warm_up() {
    let misses = |done: f64| done.min(10.0);
    let script = |iterations, done| {
        plain(1e-6 * iterations + 0.1 * (misses(done + iterations) - misses(done)))
    };
    let calibration = calibrated(UNLIMITED, script).calibration;
    assert!(
        is_near(calibration.value, 1e-6) && calibration.warm_up.iterations == 10,
        "{calibration:?}"
    );
}

#[test]
fn it_runs_on_until_a_buffer_has_filled() {
    const FULL: f64 = 1.5e6;
    let as_heap = |bytes| Memory { heap: Some(bytes), resident: None };
    let as_pages = |bytes| Memory { heap: None, resident: Some(bytes) };
    for memory in [as_heap, as_pages] {
        let script = |iterations: f64, done: f64| {
            let late = (done + iterations - FULL).clamp(0.0, iterations);
            let memory = memory(8 * (done + iterations).min(FULL) as u64);
            Turn { memory, ..plain(1e-6 * (iterations + late / 2.0)) }
        };
        let calibration = calibrated(UNLIMITED, script).calibration;
        assert!(is_near(calibration.value, 1.5e-6), "{calibration:?}");
        assert!(is_near(calibration.warm_up.iterations as f64, FULL), "{calibration:?}");
    }
}

#[test]
fn a_sudden_cost_is_not_run_far_into() {
    let script = |iterations: f64, done: f64| {
        plain(5e-9 * iterations + 1e-4 * (done + iterations - 3e5).clamp(0.0, iterations))
    };
    let Calibrated { calibration, seconds, .. } = calibrated(UNLIMITED, script);
    assert!(is_near(calibration.value, 1e-4) && seconds < 8.0, "{seconds}: {calibration:?}");
}

#[test]
fn a_cache_in_the_closure_gets_the_long_samples_that_criterion_would_give_it() {
    // It takes 0.7 s to fill. Criterion's samples follow from the pace of its hits.
    let script = |iterations: f64, _, before: f64| {
        let held = (before + iterations).min(7e5);
        let memory = Memory { heap: Some(16 * held as u64), resident: None };
        Turn { memory, ..plain(1e-8 * iterations + 1e-6 * (held - before.min(7e5))) }
    };
    let calibration = calibrated_in_closure(UNLIMITED, script).calibration;
    assert!(
        is_near(calibration.sample as f64, 7.5e6) && is_near(calibration.value, 1e-7),
        "{calibration:?}"
    );
}

#[test]
fn what_a_closure_piles_up_and_drops_needs_no_warm_up() {
    let script = |iterations: f64, _, before: f64| Turn {
        memory: Memory { heap: Some(8 * (before + iterations) as u64), resident: None },
        ..plain(1e-6 * iterations)
    };
    let Calibrated { calibration, seconds, .. } = calibrated_in_closure(UNLIMITED, script);
    assert!(calibration.warm_up.iterations == 1 && seconds < 2.0, "{seconds}: {calibration:?}");
}

#[test]
fn slow_untimed_work_in_iter_custom_is_not_taken_for_a_fixed_cost() {
    let calibration = calibration_of(|iterations| Turn {
        elapsed: iterations,
        self_timed: true,
        ..plain(1e-6 * iterations)
    });
    assert_eq!((calibration.iterations, calibration.sample), (1, 1));
}

#[test]
fn a_leak_runs_for_as_long_as_criterion_would_and_needs_no_warm_up() {
    let script = |iterations: f64, done: f64| Turn {
        memory: Memory { heap: Some(8 * (done + iterations) as u64), resident: None },
        ..plain(1e-6 * iterations)
    };
    let Calibrated { calibration, seconds, .. } = calibrated(UNLIMITED, script);
    assert!(is_near(seconds, 8.0), "{seconds}");
    assert_eq!((calibration.warm_up.iterations, calibration.plain.unwrap().is_steady), (1, false));
}

#[test]
fn without_time_for_a_plain_run_it_only_finds_the_turn() {
    let left = Allowance { run: 0.0, first_call: 2.5, effort: Effort::Full };
    let Calibrated { calibration, seconds, .. } =
        calibrated(left, |iterations, _| plain(1e-6 * iterations));
    assert_eq!((calibration.iterations, calibration.plain, seconds < 0.01), (400, None, true));
    assert_eq!(calibrated(left, |_, _| plain(4.0)).seconds, 4.0);
}

#[test]
fn heavy_set_up_for_a_tiny_routine_is_never_batched_and_is_below_resolution() {
    let script =
        |iterations, _| Turn { elapsed: 0.04 * iterations, ..plain(25e-9 + 3e-9 * iterations) };
    let Calibrated { calibration, longest_call, .. } = calibrated(UNLIMITED, script);
    assert_eq!((longest_call, calibration.below_resolution), (1, true));
}

#[test]
fn set_up_before_iter_does_not_lengthen_the_turn() {
    let calibration =
        calibration_of(|iterations| Turn { overhead: 0.2, ..plain(1e-6 * iterations) });
    assert_eq!((calibration.iterations, calibration.set_up), (400, 0.2));
}

#[test]
fn a_self_timed_benchmark_outgrows_its_fixed_cost() {
    let calibration = calibration_of(|iterations| Turn {
        elapsed: 0.5 + 1e-6 * iterations,
        self_timed: true,
        ..plain(1e-6 * iterations)
    });
    assert_eq!(calibration.iterations, 10_000);
}

#[test]
fn a_body_that_takes_no_time_is_capped() {
    assert_eq!(calibrated(UNLIMITED, |_, _| plain(0.0)).longest_call, MAX_ITERATIONS);
}

#[test]
fn other_threads_are_noticed_whether_they_work_or_only_wait() {
    let working = calibration_of(|iterations| Turn {
        elsewhere: 1e-5 * iterations,
        ..plain(1e-5 * iterations)
    });
    let waiting =
        calibration_of(|iterations| Turn { waited_for_others: true, ..plain(1e-5 * iterations) });
    assert_eq!(
        [working, waiting].map(|calibration| (calibration.threaded, calibration.iterations)),
        [(true, 400); 2]
    );
}
