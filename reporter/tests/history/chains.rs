//! What a chain makes of its records, gaps and corrections.

use cargo_paceline::comparison::Verdict::{self, *};
use cargo_paceline::comparison::{Change, Code, Outcome, Row};
use cargo_paceline::history::{Entry, Record, drift_threshold};
use cargo_paceline::settings::Settings;

use crate::support::{chain, direct, hash, history, key, measured, record, span, step};

fn steps(entries: &[Entry]) -> Vec<Record> {
    (0..).zip(entries).map(|(base, entry)| step(base, base + 1, *entry)).collect()
}

fn tip(records: &[Record]) -> u32 {
    records.iter().map(|it| it.commit[..7].parse().unwrap()).max().unwrap()
}

/// The verdict of `w`, its change in whole percent, and whether it needs a direct record.
fn state(records: &[Record]) -> (Verdict, f64, bool) {
    let span = span(tip(records));
    let is_due =
        chain(&span, records).get(&key("w")).unwrap().needs_direct_record(0.05, span.tip());
    let history = history(span, records);
    let drift = history.benchmarks.iter().find(|it| it.key.name == "w").unwrap();
    (drift.verdict, (drift.change.unwrap().estimate * 100.0).round(), is_due)
}

#[test]
fn small_steps_add_up_and_only_a_direct_record_confirms_a_noisy_chain() {
    let mut records = steps(&[measured(1.0, 0.99); 8]);
    assert_eq!(state(&records), (Inconclusive, 8.0, true));
    records.push(direct(0, 8, measured(8.0, 1.0)));
    assert_eq!(state(&records), (Slower, 8.0, false));
    records[8] = direct(0, 8, measured(0.0, 1.0));
    assert_eq!(state(&records), (Unchanged, 0.0, false));
    assert_eq!(state(&steps(&[measured(-1.0, 0.01); 8])), (Faster, -8.0, true));
    assert_eq!(state(&steps(&[measured(1.0, 0.01); 4])), (Unchanged, 4.0, true));
    assert_eq!(state(&steps(&[measured(1.0, 0.01); 2])), (Unchanged, 2.0, false));
}

#[test]
fn the_same_code_adds_no_error_and_other_steps_make_the_chain_uncertain() {
    let same = history(span(300), &steps(&[Entry::Same; 300]));
    assert_eq!(
        same.benchmarks[0].change,
        Some(Change { estimate: 0.0, low: Some(0.0), high: Some(0.0) })
    );
    assert_eq!(state(&steps(&[measured(0.0, 1.0); 5])), (Unchanged, 0.0, false));
    assert_eq!(state(&steps(&[measured(0.0, 1.0); 8])), (Unchanged, 0.0, true));
}

#[test]
fn a_confirmed_drift_stands_until_it_is_undone() {
    let mut records =
        steps(&[measured(9.0, 1.0), measured(0.0, 1.0), Entry::Same, measured(-8.0, 1.0)]);
    records.insert(2, direct(0, 2, measured(9.0, 1.0)));
    assert_eq!(state(&records[..4]), (Slower, 9.0, false));
    assert_eq!(state(&records), (Unchanged, 0.0, false));
}

#[test]
fn the_step_after_a_release_needs_no_second_comparison_with_it() {
    assert_eq!(state(&steps(&[measured(9.0, 2.0)])), (Slower, 9.0, false));
}

#[test]
fn a_direct_record_near_the_threshold_is_repeated_twice_at_most() {
    let mut records = steps(&[measured(2.5, 1.0); 2]);
    for is_due in [true, true, false] {
        records.push(direct(0, 2, measured(5.0, 1.5)));
        assert_eq!(state(&records), (Slower, 5.0, is_due));
    }
}

#[test]
fn a_change_that_the_gate_would_not_confirm_is_no_drift() {
    let Entry::Measured(mut redrawn) = measured(30.0, 0.5) else { panic!() };
    redrawn.verdict = Inconclusive;
    let mut records = steps(&[Entry::Same, Entry::Measured(redrawn)]);
    assert_eq!(state(&records).0, Inconclusive);
    records.push(direct(0, 2, Entry::Measured(redrawn)));
    assert_eq!(state(&records).0, Inconclusive);
}

#[test]
fn a_gap_is_never_taken_for_no_change() {
    for mut records in [
        vec![step(0, 1, Entry::Same), step(2, 3, Entry::Same)],
        vec![step(2, 3, Entry::Same)],
        vec![step(0, 1, Entry::Same), step(1, 2, Entry::Failed), step(2, 3, Entry::Unmeasured)],
    ] {
        assert_eq!(state(&records), (Inconclusive, 0.0, true));
        assert_eq!(history(span(3), &records).verdict, Outcome::Error);
        records.push(direct(0, 3, measured(20.0, 1.0)));
        assert_eq!(state(&records), (Slower, 20.0, false));
    }
}

#[test]
fn a_record_that_spans_a_late_one_counts_nothing_twice() {
    let records = [
        step(0, 2, measured(21.0, 0.1)),
        step(0, 1, measured(10.0, 0.1)),
        step(0, 1, measured(10.0, 0.1)),
    ];
    assert_eq!(state(&records[..1]).1, 21.0);
    assert_eq!(state(&records).1, 21.0);
    let points = history(span(2), &records).benchmarks.remove(0).points;
    let sizes = points.iter().map(|it| it.step.unwrap().measurement.ratio.change().estimate);
    assert_eq!(Vec::from_iter(sizes), [0.1, 0.1]);
}

#[test]
fn a_direct_record_corrects_only_the_steps_since_its_release() {
    let mut records = steps(&[measured(10.0, 0.1), measured(1.0, 0.9), measured(1.0, 0.9)]);
    records.push(direct(1, 3, measured(0.0, 0.1)));
    assert_eq!(state(&records).1, 10.0);
}

#[test]
fn a_renamed_benchmark_keeps_its_points_and_disturbs_no_other() {
    let slow = measured(3.0, 0.1);
    let mut records = vec![
        record(&hash(0), &hash(1), &[("old", slow), ("other", slow)]),
        record(
            &hash(1),
            &hash(2),
            &[("old", Entry::Removed), ("w", Entry::Added), ("other", slow)],
        ),
        record(&hash(2), &hash(3), &[("w", Entry::Same), ("other", Entry::Same)]),
    ];
    let found = history(span(3), &records).benchmarks;
    let found = Vec::from_iter(found.iter().map(|it| (&*it.key.name, it.verdict, it.points.len())));
    assert_eq!(found, [("other", Slower, 3), ("w", Added, 1), ("old", Removed, 1)]);
    records.push(direct(0, 3, measured(9.0, 0.1)));
    assert_eq!(state(&records), (Slower, 9.0, false));
}

#[test]
fn a_release_that_cannot_run_a_benchmark_is_not_asked_again_at_once() {
    let records =
        [step(1, 2, Entry::Same), direct(0, 2, Entry::BaseFailed), step(2, 3, Entry::Same)];
    assert_eq!(state(&records), (Added, 0.0, false));
}

#[test]
fn a_direct_record_without_a_number_leaves_the_comparison_with_the_release_due() {
    for entry in [Entry::Unmeasured, Entry::Failed] {
        let records = [step(1, 2, Entry::Same), direct(0, 2, entry), step(2, 3, Entry::Same)];
        assert_eq!(state(&records), (Inconclusive, 0.0, true));
    }
}

#[test]
fn the_largest_steps_are_the_sure_ones_in_the_drifts_direction() {
    let entries =
        [measured(3.0, 0.5), measured(4.0, 5.0), measured(-6.0, 0.5), measured(20.0, 0.5)];
    let history = history(span(4), &steps(&entries));
    assert_eq!(Vec::from_iter(history.benchmarks[0].largest.iter().map(|it| it.place)), [4, 1]);
}

#[test]
fn a_pull_request_is_told_when_it_is_the_one_that_crosses_the_threshold() {
    let trend = |before: f64, own: f64, verdict| {
        let (span, estimate) = (span(2), own / 100.0);
        let change =
            Some(Change { estimate, low: Some(estimate - 0.005), high: Some(estimate + 0.005) });
        let row =
            Row { change, code: Some(Code::Changed), ..Row::new(key("w"), verdict, "time", 0.02) };
        let chain = chain(&span, &steps(&[measured(before, 0.1), Entry::Same]));
        chain.series[0].trend(&row, &span, 0.05).map(|it| (it.recent, it.crosses_threshold))
    };
    assert_eq!(trend(4.5, 1.0, Unchanged), Some((vec![0.0, 0.045], true)));
    assert_eq!(trend(1.0, 3.0, Slower), Some((vec![0.0, 0.01], false)));
    assert_eq!(trend(8.0, 3.0, Slower), Some((vec![0.0, 0.08], false)));
    assert_eq!(trend(1.0, 1.0, Unchanged), None);
    assert_eq!(trend(4.9, 0.3, Unchanged), None, "noise crosses nothing");
}

#[test]
fn a_trend_needs_records_up_to_the_base_which_may_be_the_release() {
    let change = Some(Change { estimate: 0.08, low: Some(0.07), high: Some(0.09) });
    let row = Row { change, ..Row::new(key("w"), Slower, "time", 0.02) };
    let crosses = |tip, record| {
        let span = span(tip);
        chain(&span, &[record]).series[0].trend(&row, &span, 0.05).map(|it| it.crosses_threshold)
    };
    assert_eq!(crosses(2, step(0, 1, measured(1.0, 0.1))), None);
    assert_eq!(crosses(0, step(99, 0, measured(9.0, 0.1))), Some(true));
}

#[test]
fn a_rule_sets_the_drift_threshold_or_keeps_it_above_its_own() {
    let settings = "drift_threshold = '4%'\n[[benchmark]]\nname = 'io/*'\nthreshold = '10%'\n\
                    [[benchmark]]\nname = 'io/read'\ndrift_threshold = '7%'";
    let settings = Settings::parse(settings).unwrap();
    let thresholds = ["parse", "io/write", "io/read"].map(|name| drift_threshold(&settings, name));
    assert_eq!(thresholds, [0.04, 0.1, 0.07]);
}
