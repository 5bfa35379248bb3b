//! What a report says. Every format writes the same document, so the terminal stands for all.

use cargo_paceline::comparison::Verdict::*;
use cargo_paceline::comparison::{Comparison, Method, Row};
use cargo_paceline::render::{self, Format, headline};
use expect_test::expect;
use paceline_model::{Metric, Shard, SkippedTarget, Throughput};

use crate::fixtures::{self, comparison, comparison_with, counter, explained, row};
use crate::parsed::{assert_line, human, uncoloured};

#[test]
fn the_cause_comes_first_and_then_the_other_rows() {
    let mut sieve = row("sieve", Inconclusive, 0.016);
    sieve.reason = Some("sensitive to code layout".to_owned());
    let shown =
        human(&comparison(vec![sieve, explained("json_parse"), row("sort", Unchanged, 0.002)]));
    expect![[r#"
        1 of 3 benchmarks is slower than main (a1b2c3d); 1 inconclusive

        Slower in parser::validate (new), src/parser.rs:88: 92% of the added instructions
          Benchmark       Base → head  Change      Interval  Verdict
          json_parse  412 µs → 431 µs   +4.6%  [+3.9, +5.3]  slower
              more instructions
              branch misses +20.0%

        Other benchmarks
          sieve       412 µs → 419 µs   +1.6%  [+0.9, +2.3]  inconclusive
              sensitive to code layout
          sort        412 µs → 413 µs   +0.2%  [-0.5, +0.9]  unchanged

        3 compared (1 slower, 1 unchanged, 1 inconclusive) · 0 added · 0 removed · 0 failed
        Base main (a1b2c3d) · head topic (9f8e7d6) · paired, in 19.4 s · threshold 2%
        Add `--continue` to the same `compare` to measure only what is inconclusive.
    "#]]
    .assert_eq(&shown);
}

#[test]
fn the_headline_gives_the_reason_for_every_outcome() {
    type Edit = fn(&mut Comparison);
    let cases: [(&[_], Edit, &str); 13] = [
        (&[Unchanged, Unchanged], |_| {}, "None of 2 benchmarks is slower than main (a1b2c3d)"),
        (
            &[Faster, Unchanged],
            |_| {},
            "1 of 2 benchmarks is faster than main (a1b2c3d), none slower",
        ),
        (
            &[Inconclusive],
            |_| {},
            "No benchmark is confirmed slower than main (a1b2c3d); 1 inconclusive",
        ),
        (&[Unchanged, Failed], |_| {}, "; 1 failed"),
        (&[Unchanged, Removed], |_| {}, "; 1 removed"),
        (&[Slower, Inconclusive], |it| it.filtered_out = 3, "; 1 inconclusive; 3 filtered out"),
        (&[Unchanged], |it| it.benchmarks[0].edited = true, "; 1 bench target edited"),
        (&[Inconclusive], |it| it.benchmarks[0].base_failed = true, "; 1 broken on the base"),
        (
            &[Slower],
            |it| it.accepted_by = Some("slow-ok".into()),
            ", accepted by the label slow-ok",
        ),
        (&[Slower], |it| it.benchmarks[0].gates = false, "slower than main (a1b2c3d), not gating"),
        (&[Slower], |it| it.method = Method::Unpaired, "; unpaired"),
        (&[], |it| it.shard = Some(Shard { index: 2, count: 3 }), "; shard 2 of 3"),
        (&[Added], |_| {}, "No verdict: nothing was compared with main (a1b2c3d); 1 added"),
    ];
    for (verdicts, edit, ending) in cases {
        let rows = verdicts.iter().map(|verdict| row("a", *verdict, 0.1)).collect();
        let headline = headline(&comparison_with(rows, edit));
        assert!(headline.ends_with(ending), "{headline}");
    }
}

#[test]
fn what_the_gate_did_not_check_is_never_out_of_sight() {
    let unchecked = Row {
        unchecked: true,
        reason: Some("out of budget".into()),
        ..row("b", Inconclusive, 0.0)
    };
    let shown = human(&comparison_with(vec![row("a", Unchanged, 0.0), unchecked], |it| {
        let reason = "it needs a feature".to_owned();
        let target = fixtures::unknown_harness("");
        it.skipped.push(SkippedTarget { reason, harness: None, command: None, ..target });
        it.warnings.push("the threshold was loosened".to_owned());
        it.notes.push("no counters here".to_owned());
        it.head.revision = it.base.revision.clone();
    }));
    assert_line(&shown, &["No verdict:", "1 not checked", "1 bench target skipped"]);
    assert_line(&shown, &["error: the gate could not check b: out of budget"]);
    assert_line(&shown, &["warning: the threshold was loosened"]);
    assert_line(&shown, &["1 compared", "0 added", "0 removed", "0 failed"]);
    for expected in ["app/old: it needs a feature", "no counters here", "compared with itself"] {
        assert_line(&shown, &[expected]);
    }
}

#[test]
fn a_self_check_lists_each_resolution() {
    let resolved = |index: u8| Row {
        resolution: Some(0.005 * f64::from(index)),
        ..row(&format!("bench{index}"), Unchanged, 0.0)
    };
    let shown = human(&comparison_with((1..=7).map(resolved).collect(), |it| {
        it.method = Method::SelfCheck
    }));
    assert_line(&shown, &["Self-check: 0 of 7", "2% typically, 3.5% at worst"]);
    assert_line(&shown, &["bench1", " 0.5% "]);
    assert_line(&shown, &["bench7", " 3.5% "]);
}

#[test]
fn a_zero_base_shows_a_difference_and_a_zero_time_spoils_no_other_row() {
    let counted = |name: &str, verdict, base, head| {
        let change = counter("allocations", base, head);
        let row = Row::new(row(name, verdict, 0.0).key, verdict, "allocations", 0.0);
        Row { change: change.change, metrics: vec![change], ..row }
    };
    let mut instant = Row { change: None, ..row("instant", Inconclusive, 0.0) };
    instant.base.as_mut().unwrap().metrics.insert("time".into(), Metric::new(0.0, "s", "clock"));
    let shown = human(&comparison(vec![
        counted("stays", Unchanged, 0.0, 0.0),
        counted("starts", Slower, 0.0, 3.0),
        counted("stops", Faster, 3.0, 0.0),
        instant,
        row("healthy", Unchanged, 0.01),
    ]));
    assert_line(&shown, &["stays", "allocations", "0 → 0"]);
    assert_line(&shown, &["starts", "0 → 3", " +3 "]);
    assert_line(&shown, &["stops", "3 → 0", "-100%"]);
    assert_line(&shown, &["instant", "0 s → 412 µs", "n/a"]);
    assert_line(&shown, &["healthy", "+1.0%"]);
}

#[test]
fn each_side_keeps_its_own_unit_and_throughput() {
    let mut scaled = row("scaled", Slower, 0.04);
    for (side, seconds) in [(&mut scaled.base, 980e-6), (&mut scaled.head, 1.02e-3)] {
        let side = side.as_mut().unwrap();
        side.metrics.insert("time".into(), Metric::new(seconds, "s", "clock"));
        side.throughput = Some(Throughput { elements: Some(1000), ..Throughput::default() });
    }
    let mut unlike = Row { change: None, ..row("unlike", Inconclusive, 0.0) };
    unlike
        .head
        .as_mut()
        .unwrap()
        .metrics
        .insert("time".into(), Metric::new(900.0, "cycles", "custom"));
    let shown = human(&comparison(vec![scaled, unlike]));
    assert_line(&shown, &["scaled", "980 µs → 1.02 ms"]);
    assert_line(&shown, &["throughput 1.02 Melem/s → 980 kelem/s"]);
    assert_line(&shown, &["unlike", "412 µs → 900 cycles", "n/a"]);
}

#[test]
fn an_extrapolated_count_never_looks_exact() {
    let mut slower = explained("a");
    let misses = Metric { coverage: Some(0.6), ..Metric::new(1200.0, "count", "perf_event") };
    slower.head.as_mut().unwrap().metrics.insert("branch_misses".into(), misses);
    slower.metrics.push(counter("cycles", 5.0, 6.0));
    let page = render::comparison(&comparison(vec![slower]), Format::Html).unwrap();
    assert_line(&page, &["<td>branch misses", "1.00 k → ≈1.20 k"]);
}

#[test]
fn a_count_whose_interval_holds_zero_is_not_said_to_have_moved() {
    let mut slower = row("a", Slower, 0.1);
    for (metric, low) in [("cycles", -0.3), ("branches", 0.1)] {
        let mut count = counter(metric, 500.0, 600.0);
        count.change.iter_mut().for_each(|it| (it.low, it.high) = (Some(low), Some(0.9)));
        slower.metrics.push(count);
    }
    let shown = human(&comparison(vec![slower]));
    assert!(shown.contains("branches +20.0%") && !shown.contains("cycles +20.0%"), "{shown}");
}

#[test]
fn one_name_in_two_packages_is_told_apart() {
    let mut other = row("parse", Unchanged, 0.0);
    other.key.package = Some("lib".to_owned());
    let shown = human(&comparison(vec![row("parse", Slower, 0.1), other]));
    assert_line(&shown, &["parse (app)", "slower"]);
    assert_line(&shown, &["parse (lib)", "unchanged"]);
}

#[test]
fn imported_reports_are_compared_function_by_function() {
    let shown = human(&fixtures::imported());
    assert_line(&shown, &["multiply", "8.50 s → 12.1 s", "+3.60 s", "+42.4%"]);
    assert_line(&shown, &["transpose", "– → 900 ms", "head only"]);
}

#[test]
fn a_run_shows_its_counters_parts_and_testbed_in_every_format() {
    for format in [Format::Human, Format::Markdown, Format::Html] {
        let shown =
            uncoloured(&render::run(&fixtures::run(), format).unwrap()).replace('\u{a0}', " ");
        assert_line(&shown, &["3 benchmarks; 1 failed"]);
        assert_line(&shown, &["parse", "500 µs", "490 µs – 510 µs", "1.95 MiB/s"]);
        assert_line(&shown, &["cycles", "≈1.50 M (60% counted)"]);
        assert_line(&shown, &["parser::validate", "75%", "300 µs"]);
        assert_line(&shown, &["worker-1", "400 µs"]);
        assert_line(&shown, &["it panicked"]);
        assert_line(&shown, &["CPU", "Example CPU"]);
    }
}

#[test]
fn what_was_noted_while_measuring_reaches_the_reader() {
    let mut noted = row("a", Slower, 0.1);
    for side in [&mut noted.base, &mut noted.head].into_iter().flatten() {
        side.notes.push("its instructions are unmeasured".to_owned());
    }
    noted.base.as_mut().unwrap().notes.push("it has no samples".to_owned());
    let comparison = comparison(vec![noted]);
    let comment = render::markdown::comment(&comparison, &fixtures::published(&comparison));
    for shown in [human(&comparison), comment] {
        assert_eq!(shown.matches("instructions are unmeasured").count(), 1, "{shown}");
        assert!(shown.contains("On the base: it has no samples"), "{shown}");
    }
}
