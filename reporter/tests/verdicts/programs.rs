//! Commands with regions, through the same driver and judge as benchmarks.

use cargo_paceline::comparison::{Outcome, Verdict};
use cargo_paceline::render::{self, Format};

use crate::simulation::{Bench, Noise, Played, Quirk, Scenario, Stage, bench};

/// Each stage is a chain, its own milliseconds and its calls.
fn program(stages: &[(&str, f64, f64)]) -> Vec<Bench> {
    let stage = |&(chain, own, calls): &(&str, f64, f64)| Stage {
        chain: chain.to_owned(),
        own: own / 1e3,
        calls,
    };
    let stages: Vec<_> = stages.iter().map(stage).collect();
    let cost = stages.iter().map(|stage| stage.own).sum();
    vec![Bench { stages, ..bench("reco", cost) }]
}

fn event_loop(fit: f64) -> Vec<Bench> {
    program(&[
        ("event", 1.0, 100.0),
        ("event read", 20.0, 100.0),
        ("event track", 1.0, 100.0),
        ("event track cluster", 30.0, 100.0),
        ("event track fit", fit, 100.0),
    ])
}

fn scenario(base: Vec<Bench>, head: Vec<Bench>, settings: &str) -> Scenario {
    let noise = Noise { turn: 0.01, stage: 0.01, ..Noise::default() };
    Scenario { noise, settings: settings.to_owned(), ..Scenario::new(base, head) }
}

fn with_verdict(played: &Played, verdict: Verdict) -> Vec<String> {
    let rows = played.comparison.rows_and_regions();
    rows.filter(|(_, row)| row.verdict == verdict).map(|(name, _)| name.whole()).collect()
}

#[test]
fn only_the_slower_stage_and_its_parents_are_blamed() {
    for seed in 0..10 {
        let played = scenario(event_loop(40.0), event_loop(48.0), "").play(seed);
        let blamed = ["reco", "reco/event", "reco/event track", "reco/event track fit"];
        assert_eq!(with_verdict(&played, Verdict::Slower), blamed);
        assert_eq!(
            with_verdict(&played, Verdict::Unchanged),
            ["reco/event read", "reco/event track cluster"]
        );
        let places = played
            .row("reco")
            .regions
            .iter()
            .filter_map(|it| Some(&*it.explanation.as_ref()?.summary));
        let inside = "mostly in the regions inside it";
        assert_eq!(Vec::from_iter(places), [inside, inside, "in its own code"]);
        let fit = played.row("reco").regions.last().unwrap().head.as_ref().unwrap();
        assert_eq!(fit.metrics["self_time"].value, fit.metrics["time"].value);
    }
}

#[test]
fn a_small_stage_fails_the_gate_by_itself_unless_a_rule_says_otherwise() {
    let play = |settings: &str| scenario(event_loop(1.0), event_loop(1.2), settings).play(1);
    let played = play("");
    assert_eq!(with_verdict(&played, Verdict::Slower), ["reco/event track fit"]);
    assert_eq!(played.comparison.verdict, Outcome::Fail);
    for (format, told) in [
        (Format::Human, "1 of 5 regions is slower than"),
        (Format::Markdown, "reco/event track fit"),
        (Format::Csv, "reco,event track fit,time,"),
    ] {
        let report = render::comparison(&played.comparison, format).unwrap();
        assert!(report.contains(told), "{report}");
    }
    for rule in ["name = 'reco/*fit'\ngate = false", "name = 'reco'\nthreshold = '30%'"] {
        assert_eq!(play(&format!("[[benchmark]]\n{rule}")).comparison.verdict, Outcome::Pass);
    }
}

#[test]
fn a_hundred_noisy_stages_share_one_chance_of_a_false_alarm() {
    let names: Vec<_> = (0..100).map(|number| format!("stage{number:03}")).collect();
    let stages = program(&Vec::from_iter(names.iter().map(|name| (name.as_str(), 3.0, 100.0))));
    let mut unchanged = scenario(stages.clone(), stages, "");
    unchanged.noise.stage = 0.05;
    let failures = (0..10).filter(|seed| unchanged.play(*seed).comparison.verdict != Outcome::Pass);
    assert_eq!(failures.count(), 0);
}

#[test]
fn new_marks_are_added_rows_and_what_they_cost_is_no_slowdown() {
    let base = program(&[("all", 50.0, 1.0), ("old", 1.0, 1.0)]);
    // Each of the new calls takes 150 ns to time, as on a slow and busy machine.
    let head = program(&[("all", 1.0, 1.0), ("all step", 49.0 + 15.0, 1e5)]);
    let played = scenario(base, head, "").play(2);
    assert_eq!(with_verdict(&played, Verdict::Added), ["reco/all step"]);
    assert_eq!(with_verdict(&played, Verdict::Removed), ["reco/old"]);
    assert_eq!(played.comparison.verdict, Outcome::Pass);
}

#[test]
fn a_percentile_with_a_threshold_is_judged_in_turns() {
    let with_tail = |tail| vec![Bench { slowest_event: Some(tail), ..event_loop(40.0).remove(0) }];
    let play = |head, settings| scenario(with_tail(0.002), head, settings).play(3);
    assert_eq!(play(with_tail(0.003), "").comparison.verdict, Outcome::Pass);

    let gated = "thresholds.event_time_p99 = '10%'";
    assert_eq!(play(with_tail(0.00205), gated).comparison.verdict, Outcome::Pass);
    let played = play(with_tail(0.003), gated);
    let row = played.row("reco");
    assert_eq!(
        (row.verdict, &*row.metric, row.threshold),
        (Verdict::Slower, "event_time_p99", 0.1)
    );
    assert!(
        row.change
            .is_some_and(|it| it.low < Some(0.52) && it.high > Some(0.48) && it.low.is_some())
    );

    let errors = play(event_loop(40.0), gated).comparison.errors;
    assert!(
        errors[0].contains("event_time_p99 has a threshold, but it was not measured on the head")
    );
}

#[test]
fn a_stage_that_some_runs_skip_does_not_keep_the_gate_measuring_for_ever() {
    let side = vec![program(&[("step", 20.0, 1.0)]).remove(0).with(Quirk::SkipsStages)];
    let played = scenario(side.clone(), side, "").play(1);
    assert_eq!(played.row("reco").verdict, Verdict::Unchanged);
    assert!(played.machine.now < 200.0, "{} simulated seconds", played.machine.now);
}
