//! The pull request comment.

use cargo_paceline::comparison::Verdict::*;
use cargo_paceline::comparison::{Comparison, Presence, Row};
use cargo_paceline::render::markdown::{CommentOptions, comment};

use crate::fixtures::{SOURCE_URL, comparison, comparison_with, explained, published, row};
use crate::parsed::{elements, markdown_as_html, texts, xml};

fn links(comparison: &Comparison) -> Vec<String> {
    let html = markdown_as_html(&comment(comparison, &published(comparison)));
    elements(&xml(&html), "a").iter().map(|link| link.attribute("href").unwrap().into()).collect()
}

#[test]
fn there_is_no_green_tick_while_a_row_could_be_much_slower() {
    let has_tick = |others: &[(_, f64)]| {
        let others = others.iter().map(|(verdict, change)| row("b", *verdict, *change));
        let comparison = comparison(others.chain([row("a", Unchanged, 0.0)]).collect());
        comment(&comparison, &published(&comparison)).contains('✅')
    };
    assert!(has_tick(&[(Inconclusive, 0.02)]) && has_tick(&[(Added, 0.0)]));
    assert!(!has_tick(&[(Inconclusive, 0.2)]) && !has_tick(&[(Added, 0.0), (Removed, 0.0)]));
}

#[test]
fn there_is_no_green_tick_where_an_edit_to_a_benchmark_could_hide_a_slowdown() {
    let has_tick = |rows| {
        let comparison = comparison(rows);
        comment(&comparison, &published(&comparison)).contains('✅')
    };
    let edited = || Row { edited: true, ..row("a", Unchanged, 0.0) };
    assert!(has_tick(vec![edited()]));
    assert!(!has_tick(vec![Row { own_sources: true, ..edited() }]));
    assert!(!has_tick(vec![edited(), row("in a renamed file", Removed, 0.0)]));
}

#[test]
fn the_verdict_and_its_rows_come_before_the_chart_and_the_folds() {
    let mut rows: Vec<_> =
        (0..11).map(|index| row(&format!("calm{index}"), Unchanged, 0.0)).collect();
    rows.push(explained("json_parse"));
    let comparison = comparison(rows);
    let html = markdown_as_html(&comment(&comparison, &published(&comparison)));
    let page = xml(&html);
    let order = page.root_element().children().map(|node| node.tag_name().name());
    let order: Vec<_> = order.filter(|tag| !tag.is_empty()).collect();
    assert_eq!(order, ["h3", "p", "table", "p", "p", "p", "details", "details"]);
    assert_eq!(texts(&page, "h3"), ["❌ 1 of 12 benchmarks is slower than main (a1b2c3d)"]);
    assert_eq!(texts(&page, "td")[1..5], ["412 µs → 431 µs", "+4.6%", "[+3.9, +5.3]", "🔴 slower"]);
    assert!(!texts(&page, "table")[0].contains("calm"));
    let images: Vec<_> =
        elements(&page, "img").iter().map(|it| it.attribute("src").unwrap()).collect();
    let expected = ["overview", "benchmark-1", "flame-1"];
    assert_eq!(images, expected.map(|it| format!("https://github.example/charts/{it}.svg")));
}

#[test]
fn without_charts_it_says_why_and_shows_no_broken_image() {
    let options = CommentOptions {
        charts_missing: Some("the token is read-only".into()),
        ..Default::default()
    };
    let shown = comment(&comparison(vec![explained("a")]), &options);
    assert!(
        shown.contains("No charts: the token is read-only") && !shown.contains("<img"),
        "{shown}"
    );
}

#[test]
fn a_cause_links_to_its_line_only_inside_the_repository() {
    let with_file = |file: &str, in_repository, presence| {
        let mut row = explained("a");
        let location = row.causes[0].location.as_mut().unwrap();
        (location.file, location.in_repository) = (file.to_owned(), in_repository);
        row.causes[0].presence = presence;
        links(&comparison(vec![row]))
    };
    assert_eq!(
        with_file("src/a b(1).rs", true, Presence::New),
        [format!("{SOURCE_URL}/src/a%20b%281%29.rs#L88")]
    );
    assert!(with_file("src/a.rs", false, Presence::Both).is_empty());
    assert!(with_file("src/a.rs", true, Presence::Vanished).is_empty());
    assert!(with_file("../../../other/repo", true, Presence::Both).is_empty());
}

#[test]
fn three_thousand_rows_are_cut_between_rows_with_the_worst_kept() {
    let name = |index| format!("{}/{index:04}", "ベンチマーク🦀".repeat(12));
    let rows = (0..3000).map(|index| match index {
        2950.. => row(&name(index), Slower, f64::from(index - 2900) / 100.0),
        _ => row(&name(index), Unchanged, 0.0),
    });
    let comparison = comparison(rows.collect());
    let report_url = Some("https://github.example/runs/1".to_owned());
    let shown = comment(&comparison, &CommentOptions { report_url, ..published(&comparison) });
    assert!((60_000..=65_000).contains(&shown.len()), "{}", shown.len());

    let html = markdown_as_html(&shown);
    let page = xml(&html);
    let rows: Vec<_> = texts(&page, "tr").into_iter().filter(|row| row.contains('🦀')).collect();
    // The ten worst lead, and each part has its sizes in order.
    assert!(rows[0].contains("/2990") && rows[9].contains("/2999") && rows[10].contains("/2950"));
    assert!(rows.iter().all(|row| row.ends_with("slower") || row.ends_with("unchanged")));
    let footer = format!("Cut to fit: {} benchmarks left out · Full report", 3000 - rows.len());
    assert_eq!(texts(&page, "p").last(), Some(&footer));
    assert!(texts(&page, "summary").last().unwrap().contains("40 slower, 2950 unchanged"));
}

#[test]
fn any_limit_is_kept_with_every_fold_closed() {
    let comparison = comparison((0..12).map(|index| explained(&format!("bench{index}"))).collect());
    let options = published(&comparison);
    for byte_limit in (0..comment(&comparison, &options).len() + 200).step_by(61) {
        let shown = comment(&comparison, &CommentOptions { byte_limit, ..options.clone() });
        assert!(shown.len() <= byte_limit);
        assert_eq!(shown.starts_with("### "), !shown.is_empty());
        assert!(byte_limit < 200 || !shown.is_empty());
        xml(&markdown_as_html(&shown));
    }
}

#[test]
fn a_flood_of_warnings_does_not_push_the_rows_out() {
    let flooded = comparison_with(vec![explained("json_parse")], |it| {
        it.warnings = vec!["long ".repeat(5000); 200]
    });
    let shown = comment(&flooded, &CommentOptions::default());
    assert!(shown.contains("and 190 more") && shown.contains("parser::validate"));
}
