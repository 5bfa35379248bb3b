use paceline_model::{Benchmark, BenchmarkKey, Metric, Part, PartKind, Stack};

use super::*;
use crate::comparison::{Change, Presence, Verdict};

type Costs<'a> = &'a [(&'a str, f64)];

fn paired(change: f64) -> Row {
    let verdict = if change > 0.0 { Verdict::Slower } else { Verdict::Faster };
    let mut row = Row::new(BenchmarkKey::named("a"), verdict, name::TIME, 0.01);
    row.rounds = 12;
    row.change = Some(Change { estimate: change, low: None, high: None });
    (row.base, row.head) = (Some(Benchmark::default()), Some(Benchmark::default()));
    with_metric(row, name::TIME, 1.0, 1.0 + change)
}

fn sides(row: &mut Row) -> [&mut Benchmark; 2] {
    [row.base.as_mut().unwrap(), row.head.as_mut().unwrap()]
}

fn with_metric(mut row: Row, metric: &str, base: f64, head: f64) -> Row {
    for (side, value) in sides(&mut row).into_iter().zip([base, head]) {
        side.metrics.insert(metric.to_owned(), Metric::new(value, "count", "test"));
    }
    row
}

fn with_costs(mut row: Row, costs: [Costs; 2], metrics: &[(&str, f64)]) -> Row {
    for (side, costs) in sides(&mut row).into_iter().zip(costs) {
        for (function, cost) in costs {
            let mut part = Part::new(PartKind::Function, *function);
            part.module = (*function == "memcpy").then(|| "libc.so.6".to_owned());
            let metric = |(name, each): &(&str, f64)| {
                ((*name).into(), Metric::new(cost * each, "u", "test"))
            };
            part.metrics = metrics.iter().map(metric).collect();
            side.parts.push(part);
        }
    }
    row
}

fn counted(row: Row, base: Costs, head: Costs) -> Row {
    let sum = |costs: Costs| costs.iter().map(|(_, cost)| cost).sum();
    let row = with_metric(row, name::INSTRUCTIONS, sum(base), sum(head));
    with_costs(row, [base, head], &[(name::INSTRUCTIONS, 1.0)])
}

fn sampled(row: Row, base: Costs, head: Costs) -> Row {
    with_costs(row, [base, head], &[(name::SAMPLES, 1.0), (name::CPU_TIME, 1e-4)])
}

fn explained(mut row: Row) -> (Vec<String>, ChangeKind, String) {
    explain(&mut row);
    let Explanation { kind, summary } = row.explanation.unwrap();
    (row.causes.into_iter().map(|cause| cause.function).collect(), kind, summary)
}

fn names_of(row: Row) -> Vec<String> {
    explained(row).0
}

#[test]
fn a_function_is_named_with_its_share_and_a_profile_alone_never_calls_it_new() {
    let mut row =
        counted(paired(0.05), &[("parse", 1000.0)], &[("parse", 1004.0), ("validate", 46.0)]);
    explain(&mut row);
    let [first, second] = &row.causes[..] else { panic!("{:?}", row.causes) };
    assert_eq!((&*first.function, first.presence, first.share), ("validate", Presence::Both, 0.92));
    assert_eq!(
        (&*second.function, second.presence, second.difference),
        ("parse", Presence::Both, 4.0)
    );
    let expected =
        Explanation { kind: ChangeKind::Instructions, summary: "instructions +5.0%".into() };
    assert_eq!(row.explanation, Some(expected));
}

#[test]
fn a_faster_row_names_what_vanished() {
    let mut row =
        sampled(paired(-0.2), &[("parse", 800.0), ("validate", 200.0)], &[("parse", 790.0)]);
    explain(&mut row);
    assert_eq!((&*row.causes[0].function, row.causes[0].presence), ("validate", Presence::Both));
    assert!(row.causes[0].difference < 0.0 && (row.causes[0].share - 1.0).abs() < 1e-9);
}

#[test]
fn a_renamed_or_split_function_is_not_blamed() {
    let base = [("old", 1000.0), ("guilty", 100.0)];
    let renamed = [("new", 1000.0), ("guilty", 150.0)];
    let split = [("first", 600.0), ("second", 400.0), ("guilty", 150.0)];
    assert_eq!(names_of(counted(paired(0.05), &base, &renamed)), ["guilty"]);
    assert_eq!(names_of(counted(paired(0.05), &base, &split)), ["guilty"]);
    assert!(!names_of(sampled(paired(0.05), &base, &renamed)).contains(&"new".to_owned()));
}

#[test]
fn new_work_goes_before_the_neighbour_that_it_slowed() {
    let base = [("victim", 1000.0), ("rest", 3000.0)];
    let with_new = |cost| [("victim", 2200.0), ("rest", 3000.0), ("new", cost)];
    assert_eq!(names_of(sampled(paired(0.5), &base, &with_new(800.0))), ["new", "victim"]);
    // A small newcomer is no more than a bystander.
    assert_eq!(names_of(sampled(paired(0.35), &base, &with_new(200.0))), ["victim", "new"]);

    let base = [("victim", 1000.0), ("grown", 500.0), ("rest", 6000.0)];
    let head = [("victim", 3000.0), ("grown", 1750.0), ("rest", 6000.0)];
    let mut row = sampled(paired(3250.0 / 7500.0), &base, &head);
    assert_eq!(names_of(row.clone()), ["victim", "grown"]);
    for (side, counts) in sides(&mut row).into_iter().zip([[10.0, 5.0, 60.0], [10.0, 9.0, 60.0]]) {
        let metric = |count| (name::INSTRUCTIONS.to_owned(), Metric::new(count, "count", "test"));
        side.metrics.extend([metric(counts.iter().sum())]);
        side.parts.iter_mut().zip(counts).for_each(|(it, n)| it.metrics.extend([metric(n)]));
    }
    assert_eq!(names_of(row), ["grown", "victim"]);
}

#[test]
fn a_slower_replacement_is_blamed() {
    let row = sampled(
        paired(1.0),
        &[("old", 400.0), ("rest", 400.0)],
        &[("new", 1200.0), ("rest", 400.0)],
    );
    assert_eq!(names_of(row), ["new"]);
}

#[test]
fn growth_of_everything_alike_names_nothing() {
    let base = [("a", 400.0), ("b", 300.0), ("c", 300.0)];
    let head = base.map(|(name, cost)| (name, cost * 1.5));
    let (names, _, summary) = explained(sampled(counted(paired(0.5), &base, &head), &base, &head));
    assert_eq!((names.len(), &*summary), (0, "instructions +50.0%; no function stands out"));
}

#[test]
fn drift_between_the_passes_neither_hides_a_cause_nor_makes_one() {
    let base = [("large", 900.0), ("small", 100.0)];
    for drift in [0.95, 1.0, 1.4] {
        let head = [("large", 900.0 * drift), ("small", 100.0 * drift), ("helper", 100.0 * drift)];
        assert_eq!(names_of(sampled(paired(0.1), &base, &head)), ["helper"], "{drift}");
    }
    let slow_pass = [("large", 900.0 * 0.7), ("small", 100.0 * 0.7), ("helper", 70.0)];
    assert_eq!(names_of(sampled(paired(0.1), &base, &slow_pass)), ["helper"]);
}

#[test]
fn sampling_noise_is_almost_never_named() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut draw = |samples: usize| {
        let mut costs = ["a", "b", "c", "d"].map(|name| (name, 0.0));
        (0..samples).for_each(|_| costs[random.usize(..8).count_ones() as usize].1 += 1.0);
        costs
    };
    let named =
        (0..1000).filter(|_| !names_of(sampled(paired(0.03), &draw(500), &draw(515))).is_empty());
    assert!(named.count() <= 3);
}

#[test]
fn unchanged_instructions_leave_the_ranking_to_samples() {
    let row = counted(
        paired(2.0),
        &[("gather", 900.0), ("a", 100.0)],
        &[("gather", 900.0), ("a", 102.0)],
    );
    let row = sampled(row, &[("gather", 950.0), ("a", 50.0)], &[("gather", 2950.0), ("a", 50.0)]);
    let (names, kind, summary) = explained(with_metric(row, name::LLC_MISSES, 10.0, 500.0));
    assert_eq!((names, kind), (vec!["gather".to_owned()], ChangeKind::Speed));
    assert_eq!(summary, "instructions +0.2%, running slower, last-level cache misses +4900%");
}

#[test]
fn time_that_sampling_did_not_see_is_charged_to_nobody() {
    assert!(names_of(sampled(paired(1.0), &[("only", 1000.0)], &[("only", 1020.0)])).is_empty());
}

#[test]
fn a_sleep_is_waiting_and_a_slow_pass_is_not() {
    let row = || counted(paired(3.0), &[("work", 1000.0)], &[("work", 1000.0), ("sleep", 20.0)]);
    let row = |switches| {
        with_metric(
            with_metric(row(), name::CPU_TIME, 1.0, 1.3),
            name::CONTEXT_SWITCHES,
            0.0,
            switches,
        )
    };
    let (names, kind, _) = explained(row(200.0));
    assert_eq!((names.len(), kind), (0, ChangeKind::Waiting));
    assert_eq!(explained(row(0.01)).1, ChangeKind::Speed);
}

#[test]
fn allocation_is_the_kind_only_when_it_outgrows_the_rest() {
    let row = || with_metric(paired(0.1), name::INSTRUCTIONS, 100.0, 110.0);
    let (_, kind, summary) = explained(with_metric(row(), name::ALLOCATIONS, 0.0, 3.0));
    assert_eq!(kind, ChangeKind::Allocation);
    assert!(summary.starts_with("allocations 0 → 3, instructions +10.0%"), "{summary}");
    assert_eq!(
        explained(with_metric(row(), name::ALLOCATIONS, 10.0, 11.0)).1,
        ChangeKind::Instructions
    );
}

#[test]
fn a_change_in_libc_says_so_and_names_the_caller() {
    let mut row =
        sampled(paired(0.5), &[("app::copy", 1000.0)], &[("app::copy", 1000.0), ("memcpy", 500.0)]);
    let frames = ["app::copy", "alloc::vec::Vec::clone", "memcpy"].map(String::from).into();
    sides(&mut row)[1].stacks.push(Stack { frames, seconds: 0.05 });
    assert_eq!(explained(row).2, "mostly in libc.so.6, called from app::copy");
}

#[test]
fn imported_times_need_no_sample_counts() {
    let imported = |base: Costs, head: Costs| {
        let row = Row { rounds: 0, ..paired(0.3) };
        names_of(with_costs(row, [base, head], &[(name::CPU_TIME, 1.0)]))
    };
    assert_eq!(imported(&[("solve", 1.0), ("io", 1.0)], &[("solve", 1.6), ("io", 1.0)]), ["solve"]);
    assert!(
        imported(&[("solve", 0.05), ("io", 0.05)], &[("solve", 0.08), ("io", 0.05)]).is_empty()
    );
}

#[test]
fn costs_from_different_sources_are_not_compared() {
    let mut row = counted(paired(0.5), &[("a", 10.0)], &[("a", 15.0)]);
    sides(&mut row)[1].parts[0].metrics.get_mut(name::INSTRUCTIONS).unwrap().source =
        "other".into();
    assert_eq!(explained(row).2, "instructions +50.0%; there are no function costs to compare");
}

#[test]
fn a_change_in_hardware_instructions_is_divided_by_samples() {
    let row = with_metric(paired(0.1), name::INSTRUCTIONS, 100.0, 110.0);
    let row = Row { metric: name::INSTRUCTIONS.to_owned(), rounds: 0, ..row };
    let row = sampled(row, &[("work", 1600.0)], &[("work", 1000.0), ("helper", 100.0)]);
    assert_eq!(names_of(row), ["helper"]);
}
