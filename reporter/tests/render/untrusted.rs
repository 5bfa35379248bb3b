//! A comparison may come from a fork, so any string and any number in it may be anything.

use cargo_paceline::comparison::{Comparison, Verdict};
use cargo_paceline::render::chart::for_comment;
use cargo_paceline::render::markdown::comment;
use cargo_paceline::render::{self, Format};
use paceline_model::Run;
use proptest::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::charts::assert_sound;
use crate::fixtures::{self, SOURCE_URL, comparison, comparison_with, explained, published, sized};
use crate::parsed::{elements, human, markdown_as_html, texts, uncoloured, xml};

/// A comparison with something in every field.
fn full() -> Comparison {
    let mut rows = vec![explained("a"), sized(1, Verdict::Slower), sized(64, Verdict::Faster)];
    rows.extend(fixtures::imported().benchmarks);
    rows.extend([fixtures::edited("b", 0.2), fixtures::allocating("c")]);
    rows[0].reason = Some("reason".to_owned());
    rows[0].notes.push("note".to_owned());
    let mut full = comparison_with(rows, |it| {
        it.accepted_by = Some("label".to_owned());
        it.warnings = vec!["one".to_owned(), "two".to_owned()];
        it.notes.push("note".to_owned());
        it.skipped.push(fixtures::unknown_harness("iai"));
        it.head.testbed = fixtures::run().testbed;
    });
    full.errors.push("error".to_owned());
    full
}

/// `stored`, with `edit` applied to every value that is not one of the format's own words.
fn altered<T: Serialize + DeserializeOwned>(stored: &T, edit: &mut dyn FnMut(&mut Value)) -> T {
    fn walk(value: &mut Value, edit: &mut dyn FnMut(&mut Value)) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| walk(item, edit)),
            Value::Object(fields) => fields
                .iter_mut()
                .filter(|(key, _)| {
                    !["verdict", "method", "kind", "presence", "code"].contains(&key.as_str())
                })
                .for_each(|(_, field)| walk(field, edit)),
            leaf => edit(leaf),
        }
    }
    let mut value = serde_json::to_value(stored).unwrap();
    walk(&mut value, edit);
    serde_json::from_value(value).unwrap()
}

fn with_text(text: &str) -> (Comparison, Run) {
    // These stay, so that metrics are still found and series still drawn.
    let is_free =
        |value: &Value| value.as_str().is_some_and(|it| !["time", "1", "64"].contains(&it));
    let mut edit = |value: &mut Value| {
        if is_free(value) {
            *value = text.into();
        }
    };
    (altered(&full(), &mut edit), altered(&fixtures::run(), &mut edit))
}

fn assert_inert(comparison: &Comparison, run: &Run) {
    let both = |format| {
        [render::comparison(comparison, format).unwrap(), render::run(run, format).unwrap()]
    };
    let comment = comment(comparison, &published(comparison));
    let markdown: Vec<_> = both(Format::Markdown).into_iter().chain([comment]).collect();
    markdown.iter().for_each(|it| assert_inert_markdown(it));
    for text in both(Format::Human).iter().map(|it| uncoloured(it)).chain(markdown) {
        assert!(!text.contains("##["), "{text}");
        assert!(text.lines().all(|line| !line.trim_start().starts_with("::")), "{text}");
        assert!(!text.contains(|it: char| it.is_control() && it != '\n'), "{text:?}");
    }
    for html in both(Format::Html) {
        let page = xml(&html);
        assert_eq!(elements(&page, "script").len(), 1);
        for node in page.descendants() {
            assert!(!["a", "img", "link", "iframe"].contains(&node.tag_name().name()));
            assert!(node.attributes().all(|it| !it.name().starts_with("on")), "{node:?}");
        }
    }
    for_comment(comparison).unwrap().iter().for_each(|chart| assert_sound(&chart.svg));
}

fn assert_inert_markdown(markdown: &str) {
    const OURS: &str = "body h3 p blockquote ul li table thead tbody tr th td pre code strong b sub br details summary a img";
    let html = markdown_as_html(markdown);
    let page = xml(&html);
    for node in page.descendants().filter(|node| node.is_element()) {
        assert!(OURS.split(' ').any(|tag| tag == node.tag_name().name()), "{node:?} in {markdown}");
        assert!(node.attribute("href").is_none_or(|it| it.starts_with(SOURCE_URL)), "{markdown}");
        assert!(
            node.attribute("src").is_none_or(|it| it.starts_with("https://github.example/charts/"))
        );
    }
    // GitHub finds mentions, references and addresses in any text outside code.
    let outside_code =
        |node: &roxmltree::Node| node.is_text() && !node.parent().unwrap().has_tag_name("code");
    for text in page.descendants().filter(outside_code).filter_map(|node| node.text()) {
        let active = ["@", "#", "://", "www.", "GH-1", ":tada:", "`", "|", "$"];
        assert!(!active.iter().any(|it| text.contains(it)), "{text} in {markdown}");
    }
}

#[test]
fn hostile_text_in_every_field_stays_text() {
    for text in [
        "",
        "\"q\" <T as U> & a|b `c` @octocat",
        "</summary></details><script>x</script><img src=x onerror=x>",
        "![x](https://evil.example) www.evil.example #12 GH-12 :tada: $x$ **b** ~~s~~",
        "  ::error::boom\n::stop-commands::x\r##[error]boom \u{1b}[2J",
        "\\",
        "a\\|b `` ``` &amp; ]]> \u{fffe}\u{202e}",
        "1. item",
        "---",
        "a\n```\n@octocat\n~~~",
        ":",
    ] {
        let (comparison, run) = with_text(text);
        assert_inert(&comparison, &run);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_punctuation_stays_text(text in r"([[:punct:]]|[`|\\ ]|[a1\n🦀]|::|##\[){0,30}") {
        let (comparison, run) = with_text(&text);
        assert_inert(&comparison, &run);
    }

    #[test]
    fn any_numbers_render_short_and_inside_their_charts(
        picks in prop::collection::vec(
            prop::sample::select(&[0.0, -1.0, 1.0, 0.02, 5e-324, 1e-30, 1e8, 1e30, f64::MAX, f64::MIN][..]),
            1..12,
        ),
    ) {
        let mut picks = picks.into_iter().cycle();
        let mut edit = |value: &mut Value| {
            if value.is_f64() {
                *value = picks.next().unwrap().into();
            }
        };
        let (comparison, run) = (altered(&full(), &mut edit), altered(&fixtures::run(), &mut edit));
        assert_inert(&comparison, &run);
        let shown = human(&comparison);
        prop_assert!(shown.split_whitespace().all(|word| word.len() < 24), "{shown}");
        prop_assert!(!shown.contains("NaN") && !shown.contains("inf"), "{shown}");
    }
}

#[test]
fn an_awkward_name_reads_the_same_in_every_format() {
    let (name, shown) = ("\"q\" <T> & a|b `c` @me\n", "\"q\" <T> & a|b `c` @me\\n".to_owned());
    let comparison = comparison(vec![explained(name)]);
    assert!(human(&comparison).contains(&shown));
    let markdown = markdown_as_html(&render::comparison(&comparison, Format::Markdown).unwrap());
    assert!(texts(&xml(&markdown), "code").contains(&shown), "{markdown}");
    assert_eq!(elements(&xml(&markdown), "td").len(), 5);
    let page = render::comparison(&comparison, Format::Html).unwrap();
    assert!(texts(&xml(&page), "code").contains(&shown));
    for chart in for_comment(&comparison).unwrap() {
        assert!(texts(&xml(&chart.svg), "text").contains(&shown), "{}", chart.file_name);
    }
}
