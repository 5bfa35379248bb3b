//! Each text format, whole. After a change that is meant, run with `UPDATE_EXPECT=1` and read the diff.

use cargo_paceline::comparison::Verdict::*;
use cargo_paceline::comparison::{Code, Comparison, Row};
use cargo_paceline::render::markdown::comment;
use cargo_paceline::render::{self, Format};
use expect_test::expect_file;
use paceline_model::Run;
use regex::Regex;

use crate::fixtures::{self, comparison_with, edited, explained, published, row, unknown_harness};
use crate::parsed::uncoloured;

const FORMATS: [(Format, &str); 6] = [
    (Format::Human, "txt"),
    (Format::Json, "json"),
    (Format::Markdown, "md"),
    (Format::Csv, "csv"),
    (Format::Html, "html"),
    (Format::Folded, "folded"),
];

/// One of each kind of row. The browser test opens the page of this comparison's JSON.
fn pull_request() -> Comparison {
    let same = |name| Row { code: Some(Code::Same), ..row(name, Unchanged, 0.001) };
    let mut unsettled = row("sieve", Inconclusive, 0.016);
    unsettled.reason = Some("sensitive to code layout".to_owned());
    let rows = vec![
        edited("decode/1024", 0.31),
        edited("decode/64", 0.12),
        edited("decode/256", 0.095),
        explained("json_parse"),
        row("crc32", Faster, -0.05),
        fixtures::allocating("encode"),
        unsettled,
        row("<img src=x onerror=alert(1)>", Added, 0.0),
        same("sort/8"),
        same("sort/16"),
    ];
    comparison_with(rows, |it| it.skipped.push(unknown_harness("iai")))
}

/// A page without its style, script and charts, which have tests of their own.
fn shown(output: String, format: Format) -> String {
    let embedded = Regex::new(r"(?s)<(script|figure)>.*?</(?:script|figure)>");
    match format {
        Format::Html => {
            let body = &output[output.find("<main>").unwrap()..];
            embedded.unwrap().replace_all(body, "<$1/>").into_owned()
        }
        _ => uncoloured(&output),
    }
}

#[test]
fn a_comparison_in_each_format() {
    let comparison = pull_request();
    for (format, extension) in FORMATS {
        let output = shown(render::comparison(&comparison, format).unwrap(), format);
        expect_file![format!("snapshots/comparison.{extension}")].assert_eq(&output);
    }
    expect_file!["snapshots/comment.md"].assert_eq(&comment(&comparison, &published(&comparison)));
}

#[test]
fn a_run_in_each_format() {
    let run = Run { id: "0123456789abcdef".to_owned(), ..fixtures::run() };
    for (format, extension) in FORMATS {
        let output = shown(render::run(&run, format).unwrap(), format);
        expect_file![format!("snapshots/run.{extension}")].assert_eq(&output);
    }
}
