//! What libtest, `bencher` and divan print, and what hyperfine exports.

use crate::fixtures::{try_read, values};
use crate::support::assert_mentions;

const LIBTEST: &str = include_str!("fixtures/libtest.txt");
const DIVAN: &str = include_str!("fixtures/divan.txt");
const HYPERFINE: &str = include_str!("fixtures/hyperfine.json");

/// Each benchmark's name and its nanoseconds.
fn times(text: &str) -> Vec<String> {
    let describe = |it: paceline_model::Benchmark| match it.metrics.get("time") {
        Some(time) => format!("{} {:.2}", it.key.name, time.value * 1e9),
        None => format!("{} {}", it.key.name, it.failure.unwrap()),
    };
    try_read(text).unwrap().into_iter().map(describe).collect()
}

#[test]
fn libtest_gives_each_target_its_own_rows() {
    let expected = [
        "parse::long 1234567.25",
        "parse 0.31",
        "noisy 12.00",
        "broken it failed",
        "parse #2 1228.00",
    ];
    assert_eq!(times(LIBTEST), expected);
    assert_eq!(times(&LIBTEST.repeat(2)), [expected, expected].concat());
    assert_eq!(times("test a b ... bench: 7 ns/iter (+/- 1)"), ["a b 7.00"]);
}

#[test]
fn quiet_libtest_gives_the_same_names() {
    let quiet = "running 8 tests
        iii 3/8
        test huge ... iitest small ... bench: 1.70 ns/iter (+/- 3.64)
         5/8
        broken --- FAILED
        test last ... bench: 2.00 ns/iter (+/- 2.21)";
    assert_eq!(times(quiet), ["small 1.70", "broken it failed", "last 2.00"]);
    let error = try_read(&quiet.replace("running 8", "running 9")).unwrap_err();
    assert!(format!("{error:#}").contains("1 of the tests"), "{error:#}");
}

#[test]
fn divan_gives_the_median_of_each_leaf() {
    let expected = [
        "b::plain 605.60",
        "b::sizes::two  words 1111.00",
        "b::sizes::9::t=2 90000000000.00",
        "b::noisy 0.50",
        "b::group::last 2500000.00",
    ];
    assert_eq!(times(DIVAN), expected);
    assert_eq!(times(&format!("{LIBTEST}{DIVAN}")).len(), 10);
}

#[test]
fn logs_and_pasted_text_give_the_same_times() {
    for text in [LIBTEST, DIVAN] {
        for before in ["    ", "2026-01-02T03:04:05.6789012Z ", "\x1b[1m\x1b(B\x1b[m"] {
            let changed =
                String::from_iter(text.lines().map(|line| format!("{before}{line} \r\n")));
            assert_eq!(times(&changed), times(text), "{before:?}");
        }
    }
}

#[test]
fn hyperfine_gives_each_run_as_a_repeat_in_both_layouts() {
    let second = r#"{"schema_version": 2, "results": [{"command": "sort -n big", "name": "sort big",
        "measurements": [{"time_wall_clock": {"value": 0.25}, "exit_code": 0}, {"time_wall_clock": {"value": 0.75}, "exit_code": 1}],
        "summary": {"time_wall_clock": {"unit": "second", "mean": 0.5, "median": 0.5}, "time_user": {"mean": 0.25}, "time_system": {"mean": 0.125}}}]}"#;
    let read = try_read(HYPERFINE).unwrap();
    assert_eq!(read, try_read(second).unwrap());
    assert_eq!(
        values(&read[0].metrics),
        [("cpu_time", 0.375), ("median_time", 0.5), ("time", 0.5)]
    );
    assert_eq!(read[0].metrics["time"].repeats, [0.25, 0.75]);
    assert_eq!(read[0].notes, ["1 of its runs did not exit with 0"]);
}

#[test]
fn what_is_cut_short_or_altered_is_refused() {
    let cut = |text: &str, before| text[..text.find(before).unwrap()].to_owned();
    for (text, phrases) in [
        (cut(LIBTEST, "test noisy"), ["line 3", "cut short"]),
        (cut(LIBTEST, "31 ns/iter"), ["line 6", "cut short"]),
        (LIBTEST.replace("1,228", "1.228"), ["line 17", "altered"]),
        (cut(DIVAN, "╰─ group"), ["line 12", "cut short"]),
        (cut(DIVAN, "2.5 ms"), ["line 15", "cut short"]),
        (DIVAN.replace("605.6", "605,6"), ["line 3", "`605,6 ns` is not a time"]),
        (DIVAN.replace("\n   ╰", "\n╰"), ["line 15", "indentation"]),
        (cut(HYPERFINE, "\"times\""), ["line 9", "cut short"]),
    ] {
        assert_mentions(&try_read(&text).unwrap_err(), &phrases);
    }
}
