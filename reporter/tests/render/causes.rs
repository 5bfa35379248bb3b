//! Rows under their causes, and the rows that have nothing to say.

use cargo_paceline::comparison::Verdict::*;
use cargo_paceline::comparison::{Code, Comparison, Dependency, Row};
use cargo_paceline::render::markdown::comment;
use cargo_paceline::render::{self, Format, has_news, headline};

use crate::fixtures::*;
use crate::parsed::{assert_line, elements, human, texts, xml};

fn comment_of(comparison: &Comparison) -> String {
    comment(comparison, &published(comparison))
}

#[test]
fn a_cause_is_said_once_over_its_sizes_in_order() {
    let sizes = [1, 2, 4, 8, 16, 32, 64, 128];
    let row = |size: u32| edited(&format!("header/count_{size}"), 0.1 + f64::from(size % 7) / 10.0);
    let shown = human(&comparison(sizes.map(row).into()));
    assert_eq!(shown.matches("codec::Decoder::step").count(), 1, "{shown}");
    let listed = shown.lines().filter_map(|line| line.strip_prefix("  header/count_"));
    let listed = listed.map(|rest| rest.split(' ').next().unwrap().parse::<u32>().unwrap());
    assert_eq!(Vec::from_iter(listed), sizes);
}

#[test]
fn a_cause_with_many_rows_pushes_no_other_cause_into_a_fold() {
    let many = (1..=30).map(|size| edited(&format!("decode/{size}"), 0.5));
    let shown = comment_of(&comparison(many.chain([explained("json_parse")]).collect()));
    let unfolded = shown.split("<details>").next().unwrap();
    assert_line(unfolded, &["codec::Decoder::step", "in 30 benchmarks", "src/codec.rs#L41-L42"]);
    assert_line(unfolded, &["parser::validate", "92% of the added instructions"]);
    assert_eq!(unfolded.matches("**slower**").count(), 10);
    assert!(shown.contains("Flame graph of json_parse"));
}

#[test]
fn one_function_is_two_causes_if_it_slows_some_rows_and_speeds_others() {
    let mut faster = Row { verdict: Faster, ..edited("b", -0.2) };
    faster.causes[0].dependency = Some(Dependency {
        name: "codec".into(),
        base: Some("1.0.1".into()),
        head: Some("1.1.0".into()),
    });
    let shown = human(&comparison(vec![edited("a", 0.2), faster]));
    assert_line(&shown, &["Slower in codec::Decoder::step", "of the increase"]);
    assert_line(&shown, &["Faster in codec::Decoder::step", "codec 1.0.1 → 1.1.0", "decrease"]);
}

#[test]
fn a_share_of_instructions_is_never_given_as_a_share_of_time() {
    let mut counted = edited("b", 0.1);
    let cause = &mut counted.causes[0];
    (cause.metric, cause.unit, cause.share) = ("instructions".into(), "count".into(), 0.6);
    let shown = human(&comparison(vec![edited("a", 0.2), counted]));
    assert_line(&shown, &["90% of the increase or 60% of the added instructions in 2 benchmarks"]);
}

#[test]
fn a_thousand_rows_that_run_the_same_code_are_counted_and_drown_nothing() {
    let same =
        |index| Row { code: Some(Code::Same), ..row(&format!("calm/{index}"), Unchanged, 0.0) };
    let comparison = comparison((0..1000).map(same).chain([explained("json_parse")]).collect());
    for shown in [human(&comparison), comment_of(&comparison)] {
        assert_line(&shown, &["1001 compared", "1000 run the same code"]);
        assert!(!shown.contains("calm/") && shown.lines().count() < 40, "{shown}");
    }
    let html = render::comparison(&comparison, Format::Html).unwrap();
    let page = xml(&html);
    let fold = *elements(&page, "details").last().unwrap();
    assert_eq!(fold.descendants().filter(|it| it.has_tag_name("tbody")).count(), 1000);
    assert!(!fold.has_attribute("open"));
    assert!(texts(&page, "figure").iter().all(|chart| !chart.contains("calm/")));
}

#[test]
fn a_wider_threshold_for_the_same_code_is_told_beside_the_usual_one() {
    let brief = Row { code: Some(Code::Same), threshold: 0.055, ..row("a", Unchanged, 0.0) };
    let shown = human(&comparison(vec![brief, explained("b")]));
    assert_line(&shown, &["threshold 2%, or wider for the same code"]);
}

#[test]
fn a_large_change_in_memory_leads_although_the_time_is_the_same() {
    let calm = (0..9).map(|index| row(&format!("calm/{index}"), Unchanged, 0.01));
    let comparison = comparison(calm.chain([allocating("encode")]).collect());
    assert!(headline(&comparison).ends_with("; 1 allocates more"));
    let shown = comment_of(&comparison);
    let unfolded = shown.split("<details>").next().unwrap();
    assert_line(unfolded, &["encode", "allocated bytes 32.0 KiB → 64.0 KiB (+100%)", "unchanged"]);
    assert!(!unfolded.contains("calm/") && !unfolded.contains('✅'));
}

#[test]
fn an_unknown_harness_is_named_in_the_headline_and_gets_its_command() {
    let comparison = comparison_with(vec![row("a", Unchanged, 0.0)], |it| {
        it.skipped.push(unknown_harness("iai"))
    });
    assert!(headline(&comparison).ends_with("1 bench target skipped (iai needs a `[[command]]`)"));
    for shown in [human(&comparison), comment_of(&comparison)] {
        assert_line(&shown, &["run = [\"cargo\", \"bench\", \"--bench\", \"old\"]"]);
    }
}

#[test]
fn only_a_suite_that_is_wholly_checked_and_unchanged_is_no_news() {
    let calm = || row("calm", Unchanged, 0.01);
    assert!(!has_news(&comparison_with(vec![calm()], |it| it.notes.push("a note".into()))));
    let verdicts = [Slower, Faster, Inconclusive, Added, Removed, Failed];
    for other in verdicts.map(|verdict| row("a", verdict, 0.1)).into_iter().chain([allocating("a")])
    {
        assert!(has_news(&comparison(vec![calm(), other])));
    }
    assert!(has_news(&comparison(Vec::new())));
    assert!(has_news(&comparison_with(vec![calm()], |it| it.warnings.push("loosened".into()))));
    assert!(has_news(&comparison_with(vec![calm()], |it| it.skipped.push(unknown_harness("iai")))));
}
