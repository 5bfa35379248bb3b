//! Where the time goes, by how near each benchmark comes to what changed.

use cargo_paceline::comparison::Verdict::{Faster, Slower, Unchanged};
use cargo_paceline::comparison::{Code, Outcome};
use cargo_paceline::evidence::Reach;

use crate::simulation::{Bench, Noise, Quirk, Scenario, bench};

const NOISY: Noise = Noise {
    turn: 0.03,
    stage: 0.0,
    process: 0.012,
    unlucky_process: 0.01,
    drift: 0.002,
    burst: 0.0,
    stall: 0.001,
    preemption: 0.02,
};

/// Rows that are all taken to run the same code. The head's first one is `first`.
fn same_code(size: usize, first: Bench) -> Scenario {
    let base = Vec::from_iter((0..size).map(|index| bench(&format!("b{index}"), 1e-4)));
    let reaches = base.iter().map(|it| (it.name.clone(), Reach::Nothing)).collect();
    let head = [&[first][..], &base[1..]].concat();
    Scenario { reaches, noise: NOISY, ..Scenario::new(base, head) }
}

#[test]
fn rows_with_the_same_code_take_a_tenth_of_a_second() {
    let mut scenario = same_code(200, bench("b0", 1.05e-4));
    scenario.reaches.insert("b0".to_owned(), Reach::Own);
    let played = scenario.play(1);
    assert_eq!((played.row("b0").verdict, played.row("b0").code), (Slower, Some(Code::Changed)));
    let rows = played.comparison.benchmarks.iter();
    assert_eq!(
        rows.filter(|it| (it.verdict, it.code) == (Unchanged, Some(Code::Same))).count(),
        199
    );
    assert!(played.machine.now < 20.0, "{} simulated seconds", played.machine.now);
    assert_eq!(played.comparison.notes, [""; 0]);
}

#[test]
fn a_change_of_a_tenth_is_caught_although_the_code_was_taken_for_the_same() {
    let rare = bench("b0", 1e-4).with(Quirk::Rare(30, 5.0));
    for (head, verdict) in
        [(bench("b0", 1.1e-4), Slower), (bench("b0", 0.9e-4), Faster), (rare, Slower)]
    {
        for seed in 0..30 {
            let played = same_code(2, head.clone()).play(seed);
            assert_eq!(
                (played.row("b0").verdict, played.row("b0").code),
                (verdict, None),
                "{seed}"
            );
            let (_, row) = played.evidence.rows().next().unwrap();
            assert!(row.calibrations().unwrap().head.plain.is_some());
        }
    }
}

#[test]
fn a_budget_that_leaves_no_time_for_a_brief_look_is_not_green() {
    let scenario =
        Scenario { settings: "budget = '50ms'".to_owned(), ..same_code(20, bench("b0", 1e-4)) };
    assert_eq!(scenario.play(1).comparison.verdict, Outcome::Error);
}

#[test]
fn a_busy_machine_gives_every_row_its_rounds() {
    // Each turn waits for the CPU, and so takes eight times as long.
    let side = |factor: fn(usize) -> f64| {
        (0..30).map(|index| bench(&format!("b{index}"), 1e-4 * factor(index))).collect()
    };
    let noise = Noise { preemption: 1.0, process: 0.002, unlucky_process: 0.0, ..NOISY };
    let head = side(|index| if index < 10 { 1.025 } else { 1.0 });
    let comparison = Scenario { noise, ..Scenario::new(side(|_| 1.0), head) }.play(1).comparison;
    assert_eq!([Slower, Unchanged].map(|verdict| comparison.count(verdict)), [10, 20]);
}

#[test]
fn stalls_are_not_reported_as_a_cost_of_few_iterations() {
    let scenario = Scenario {
        noise: Noise { stall: 0.005, ..NOISY },
        ..Scenario::new(vec![bench("a", 1e-4)], vec![bench("a", 1.05e-4)])
    };
    let is_noted = |scenario: &Scenario, seed| {
        scenario.play(seed).row("a").notes.iter().any(|it| it.contains("few of the iterations"))
    };
    assert!((0..40).all(|seed| !is_noted(&scenario, seed)));
    let rare = bench("a", 1e-4).with(Quirk::Rare(200, 21.0));
    assert!(is_noted(&Scenario::new(vec![bench("a", 1e-4)], vec![rare]), 1));
}

#[test]
fn continuing_asks_for_stronger_evidence_each_time() {
    let rounds = |continuations| -> usize {
        let mut scenario = Scenario::new(vec![bench("a", 4e-3)], vec![bench("a", 4.2e-3)]);
        (scenario.noise.process, scenario.scope.continuations) = (0.02, continuations);
        (0..20).map(|seed| scenario.play(seed).row("a").rounds).sum()
    };
    let needed = [0, 1, 9].map(rounds);
    assert!(needed[0] < needed[1] && needed[1] < needed[2], "{needed:?}");
}
