//! How often the verdict is right, over many seeded pull requests whose truth is known.

use cargo_paceline::comparison::{Outcome, Row, Verdict};
use cargo_paceline::evidence::{Method, Phase};

use crate::simulation::{Noise, Quirk, Scenario, bench};

const CALM: Noise = Noise {
    turn: 0.03,
    stage: 0.0,
    process: 0.005,
    unlucky_process: 0.0,
    drift: 0.0,
    burst: 0.0,
    stall: 0.0,
    preemption: 0.0,
};
const MACHINES: [(&str, Noise); 5] = [
    ("drift", Noise { drift: 0.01, ..CALM }),
    ("bursts", Noise { burst: 0.03, preemption: 0.1, ..CALM }),
    ("heavy tails", Noise { stall: 0.01, ..CALM }),
    ("a bias in each process", Noise { process: 0.015, ..CALM }),
    ("unlucky processes", Noise { unlucky_process: 0.04, ..CALM }),
];

/// Iterations are long, so that a visit has few turns and the simulation is quick.
fn suite(size: usize, changed: usize, factor: f64, noise: Noise) -> Scenario {
    let side = |factor| {
        (0..size)
            .map(|index| {
                bench(&format!("b{index:03}"), 4e-3 * if index < changed { factor } else { 1.0 })
            })
            .collect()
    };
    Scenario {
        noise,
        settings: "threshold = '1%'\nbudget = '10h'".to_owned(),
        ..Scenario::new(side(1.0), side(factor))
    }
}

fn share(rows: &[Row], wanted: impl Fn(&Row) -> bool) -> f64 {
    rows.iter().filter(|row| wanted(row)).count() as f64 / rows.len() as f64
}

fn covers(row: &Row, truth: f64) -> bool {
    row.change.is_some_and(|change| change.low.unwrap() <= truth && truth <= change.high.unwrap())
}

#[test]
fn at_most_one_in_a_hundred_unchanged_pull_requests_fails() {
    let mut failures = 0;
    for (name, noise) in MACHINES {
        let played: Vec<_> =
            (0..40).map(|seed| suite(5, 0, 1.0, noise).play(seed).comparison).collect();
        failures += played.iter().filter(|comparison| comparison.verdict != Outcome::Pass).count();
        let rows: Vec<_> =
            played.into_iter().flat_map(|comparison| comparison.benchmarks).collect();
        let (coverage, cleared) = (
            share(&rows, |row| covers(row, 0.0)),
            share(&rows, |row| row.verdict == Verdict::Unchanged),
        );
        println!("{name}: coverage {coverage}, cleared {cleared}");
        assert!(coverage >= 0.9 && cleared >= 0.9, "{name}: {coverage} covered, {cleared} cleared");
    }
    assert!(failures <= 2, "{failures} of 200 failed");
}

#[test]
fn five_hundred_benchmarks_cry_wolf_no_more_than_five() {
    // The noise is well above the threshold, so only the error control stands in the way.
    let played = suite(500, 0, 1.0, Noise { process: 0.06, ..CALM }).play(1);
    let confirming = played
        .evidence
        .rows()
        .filter(|(_, row)| !row.readings(Method::Turns, Phase::Confirming).is_empty());
    assert!(confirming.count() >= 10);
    assert_eq!(
        [Verdict::Slower, Verdict::Faster].map(|verdict| played.comparison.count(verdict)),
        [0, 0]
    );
}

#[test]
fn real_changes_are_found_and_their_intervals_hold_the_truth() {
    for (factor, verdict, power) in [(1.02, Verdict::Slower, 0.9), (0.95, Verdict::Faster, 0.99)] {
        let mut all = Vec::new();
        for (name, noise) in MACHINES {
            let rows: Vec<_> = (0..12)
                .flat_map(|seed| suite(4, 4, factor, noise).play(seed).comparison.benchmarks)
                .collect();
            let found = share(&rows, |row| row.verdict == verdict);
            println!("{name}, {factor}: found {found}");
            assert!(found >= power, "{name}, {factor}: {found} found");
            all.extend(rows);
        }
        let coverage = share(&all, |row| covers(row, factor - 1.0));
        println!("{factor}: coverage {coverage}");
        assert!(coverage >= 0.9, "{factor}: {coverage} covered");
    }
}

#[test]
fn a_cost_that_falls_on_few_iterations_is_kept() {
    // Each makes the mean a tenth longer. The second is rarer than the calls in an ordinary visit.
    for (cost, every, factor) in [(4e-4, 50, 6.0), (4e-4, 200, 21.0), (1e-6, 5000, 501.0)] {
        let head = bench("rare", cost).with(Quirk::Rare(every, factor));
        let scenario = Scenario {
            noise: Noise { stall: 0.003, ..CALM },
            ..Scenario::new(vec![bench("rare", cost)], vec![head])
        };
        for seed in 0..5 {
            let played = scenario.play(seed);
            let row = played.row("rare");
            assert_eq!(row.verdict, Verdict::Slower, "one in {every}: {row:?}");
            assert!(
                (0.06..0.13).contains(&row.change.unwrap().estimate),
                "one in {every}: {:?}",
                row.change
            );
        }
    }
}

#[test]
fn one_binary_beside_a_busy_neighbour_never_blocks() {
    let busy = Noise { turn: 0.2, process: 0.08, burst: 0.1, preemption: 0.4, stall: 0.05, ..CALM };
    let mut inconclusive = 0;
    for seed in 0..20 {
        let scenario = Scenario {
            settings: String::new(),
            ..suite(3, 0, 1.0, if seed % 2 == 0 { busy } else { CALM })
        };
        let comparison = scenario.play(seed).comparison;
        assert_eq!(comparison.verdict, Outcome::Pass);
        inconclusive += comparison.count(Verdict::Inconclusive);
    }
    assert!(inconclusive > 0);
}
