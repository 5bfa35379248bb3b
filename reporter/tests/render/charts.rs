//! The charts, and the page that holds them.

use cargo_paceline::comparison::Verdict::*;
use cargo_paceline::comparison::{Comparison, Row};
use cargo_paceline::render::chart::for_comment;
use cargo_paceline::render::{self, Format};
use paceline_model::{Metric, Stack};

use crate::fixtures::{self, comparison, explained, row, sized};
use crate::parsed::{elements, text_of, texts, xml};

fn chart(comparison: &Comparison, file_name: &str) -> String {
    let mut charts = for_comment(comparison).unwrap().into_iter();
    charts.find(|chart| chart.file_name == file_name).expect(file_name).svg
}

/// Checks that a chart parses, and that all its marks are inside it.
pub fn assert_sound(svg: &str) {
    let chart = xml(svg);
    let root = chart.root_element();
    let size = |name| root.attribute(name).unwrap().parse::<f64>().unwrap();
    let limits = [size("width"), size("height")];
    for node in root.children().filter(|node| node.is_element()) {
        let points = node.attribute("points").unwrap_or_default().split_whitespace();
        let points = points.filter_map(|point| point.split_once(','));
        let anchors =
            [("x", "y"), ("cx", "cy")].map(|(x, y)| node.attribute(x).zip(node.attribute(y)));
        for (x, y) in points.chain(anchors.into_iter().flatten()) {
            let inside = |(at, limit): (&str, f64)| (0.0..=limit).contains(&at.parse().unwrap());
            assert!([x, y].into_iter().zip(limits).all(inside), "{node:?}");
        }
    }
}

#[test]
fn the_overview_is_worst_first_and_places_changes_against_the_threshold() {
    let rows =
        [("a", Faster, -0.1), ("b", Unchanged, 0.01), ("c", Slower, 0.05), ("d", Slower, 0.2)];
    let svg = chart(
        &comparison(rows.map(|(name, verdict, by)| row(name, verdict, by)).into()),
        "overview.svg",
    );
    let chart = xml(&svg);
    let labels = texts(&chart, "text").join(" ");
    assert!(
        labels.ends_with("d +20.0% slower c +5.0% slower b +1.0% unchanged a -10.0% faster"),
        "{labels}"
    );

    let band = elements(&chart, "rect")[1];
    let [left, width] =
        ["x", "width"].map(|name| band.attribute(name).unwrap().parse::<f64>().unwrap());
    let tip = |triangle: &roxmltree::Node| {
        let x: f64 =
            triangle.attribute("points").unwrap().split(',').next().unwrap().parse().unwrap();
        (x - left) / width * 0.04 - 0.02
    };
    let drawn: Vec<_> = elements(&chart, "polygon").iter().map(tip).collect();
    assert_eq!(drawn.len(), 3);
    for (drawn, expected) in drawn.into_iter().zip([0.2, 0.05, -0.1]) {
        assert!((drawn - expected).abs() < 0.005, "{drawn} is not {expected}");
    }
}

#[test]
fn a_benchmark_shows_each_process_its_counters_and_its_causes() {
    let svg = chart(&comparison(vec![explained("a")]), "benchmark-1.svg");
    let chart = xml(&svg);
    assert_eq!(elements(&chart, "circle").len(), 12);
    let labels = texts(&chart, "text").join("|");
    assert!(labels.contains("branch misses|1.00 k → 1.20 k|+20.0%"), "{labels}");
    assert!(labels.contains("parser::validate|new, 92%|+150 k"), "{labels}");
}

#[test]
fn an_imported_diff_is_drawn_by_function() {
    let labels = texts(&xml(&chart(&fixtures::imported(), "benchmark-1.svg")), "text").join("|");
    assert!(
        labels.contains("multiply|8.50 s → 12.1 s|+3.60 s|transpose|– → 900 ms|head only"),
        "{labels}"
    );
}

#[test]
fn the_flame_graph_marks_what_came_and_what_went() {
    let came = row("a", Slower, 0.5);
    let went = Row { base: came.head.clone(), head: came.base.clone(), ..row("a", Faster, -0.33) };
    for (row, label, fill) in [
        (came, "▲ parser::validate +206 µs", "#C4321C"),
        (went, "▼ parser::validate -206 µs", "#0969DA"),
    ] {
        let svg = chart(&comparison(vec![row]), "flame-1.svg");
        let chart = xml(&svg);
        let frame =
            elements(&chart, "text").into_iter().find(|it| text_of(*it) == label).expect(label);
        let rectangle = frame.prev_sibling_element().unwrap();
        assert_eq!(rectangle.attribute("fill"), Some(fill));
        // A third of the graph's 740 pixels, less the gap to the next frame.
        assert_eq!(rectangle.attribute("width"), Some("245.7"));
        assert!(texts(&chart, "text").contains(&"lexer::next".to_owned()));
    }
}

#[test]
fn the_flame_graph_says_so_if_its_samples_disagree_with_a_counted_cause() {
    let disagrees = |difference| {
        let mut row = explained("a");
        row.causes[0].difference = difference;
        chart(&comparison(vec![row]), "flame-1.svg").contains("samples disagree")
    };
    assert!(disagrees(-1e3) && !disagrees(1e3));
}

/// The labels of the flame graph of a row whose stacks each take 1 µs, and twice that in `step`.
fn flame_labels(stacks: &[String]) -> Vec<String> {
    let mut row = fixtures::edited("a", 0.5);
    for (side, in_step) in [(&mut row.base, 1e-6), (&mut row.head, 2e-6)] {
        let stack = |frames: &String| Stack {
            frames: frames.split(';').map(str::to_owned).collect(),
            seconds: if frames.contains("step") { in_step } else { 1e-6 },
        };
        side.as_mut().unwrap().stacks = stacks.iter().map(stack).collect();
    }
    texts(&xml(&chart(&comparison(vec![row]), "flame-1.svg")), "text").split_off(2)
}

#[test]
fn the_flame_graph_folds_recursion_and_shortens_names() {
    let cycle = "<app::Json as app::Parser<app::Rule>>::value;app::State<R>::rule;";
    let stacks = [1, 5, 40].map(|depth| format!("{}codec::Decoder::step", cycle.repeat(depth)));
    let labels = flame_labels(&[&stacks[..], &[format!("{cycle}app::skip")]].concat());
    assert_eq!(labels, ["▲ State::rule +3.00 µs", "▲ Decoder::step +3.00 µs", "app::skip"]);
}

#[test]
fn a_cause_with_many_callers_is_one_frame() {
    let through_rule = |rule| format!("main;rule{rule};codec::Decoder::step;malloc");
    let stacks = Vec::from_iter((0..200).map(through_rule).chain(["main".to_owned()]));
    let expected = ["main", "[many call paths]", "Decoder::step", "malloc"];
    assert_eq!(flame_labels(&stacks), expected.map(|name| format!("▲ {name} +200 µs")));
}

#[test]
fn sizes_are_in_numeric_order_and_zero_keeps_an_axis_linear() {
    let labels = |sizes: [u64; 3]| {
        let svg = chart(&comparison(sizes.map(|size| sized(size, Slower)).into()), "sizes-1.svg");
        assert_sound(&svg);
        texts(&xml(&svg), "text").join("|")
    };
    let wide = labels([16, 1024, 65536]);
    assert!(wide.contains("size (log scale)") && wide.contains("16|1024|64 Ki"), "{wide}");
    assert!(!labels([0, 1024, 65536]).contains("log scale"));
}

#[test]
fn degenerate_data_draws_inside_the_frame() {
    assert_eq!(for_comment(&comparison(vec![])).unwrap(), []);
    assert_eq!(for_comment(&comparison(vec![row("a", Added, 0.0)])).unwrap(), []);
    let mut instant = sized(1, Faster);
    instant.head.as_mut().unwrap().metrics.insert("time".into(), Metric::new(0.0, "s", "clock"));
    let cases = [
        vec![row("a", Faster, -0.5), row("b", Faster, -0.999)],
        vec![row("a", Slower, 0.0)],
        vec![instant, sized(1_000_000, Slower)],
    ];
    for rows in cases {
        let charts = for_comment(&comparison(rows)).unwrap();
        assert!(charts.len() >= 3);
        charts.iter().for_each(|chart| assert_sound(&chart.svg));
    }
}

#[test]
fn a_large_suite_gets_few_charts_and_a_page_with_every_row() {
    let comparison = comparison((1..=300).map(|size| sized(size, Slower)).collect());
    let names: Vec<_> =
        for_comment(&comparison).unwrap().into_iter().map(|it| it.file_name).collect();
    assert_eq!(names.len(), 8, "{names:?}");

    let html = render::comparison(&comparison, Format::Html).unwrap();
    let page = xml(&html);
    assert_eq!(elements(&page, "figure").len(), 62);
    assert!(
        html.contains("The 30 most notable of 300")
            && html.contains("Only the first 30 benchmarks")
    );
    assert_eq!(texts(&page, "td").iter().filter(|cell| cell.starts_with("decode/")).count(), 300);
}
