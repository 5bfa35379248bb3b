//! What each format says of a history.

use cargo_paceline::bisect::{Bisection, Culprit, Endpoint};
use cargo_paceline::comparison::{Change, Outcome, Row, Verdict};
use cargo_paceline::history::{Entry, History, RecordedCause};
use cargo_paceline::render::{self, Format};
use expect_test::expect;
use paceline_model::Location;
use serde_json::{Value, json};

use crate::support::{hash, history, key, measured, record, span};

/// Four commits, of which the second is not recorded and the third is a release and adds most.
fn example(name: &str, subject: &str) -> History {
    let Entry::Measured(mut slower) = measured(6.0, 0.5) else { panic!() };
    slower.cause = Some(0);
    let mut records =
        [(0, 1, measured(1.0, 0.5)), (1, 3, Entry::Measured(slower)), (3, 4, Entry::Same)].map(
            |(base, place, entry)| {
                record(&hash(base), &hash(place), &[(name, entry), ("steady", Entry::Same)])
            },
        );
    let location = Location { file: "src/my lexer.rs".into(), line: Some(88), in_repository: true };
    records[1]
        .causes
        .push(RecordedCause { function: "Lexer<T>::next".into(), location: Some(location) });
    let mut span = span(4);
    (span.commits[3].tags, span.commits[3].subject) = (vec!["v1.1.0".into()], subject.into());
    History { web_url: Some("https://git.example/a/b".into()), ..history(span, &records) }
}

fn written(history: &History, format: Format) -> String {
    let mut text = Vec::new();
    render::history::write(history, format, &mut text).unwrap();
    anstream::adapter::strip_str(&String::from_utf8(text).unwrap()).to_string()
}

#[test]
fn text_names_the_commits_that_added_most() {
    let history = example("parse", "Validate escapes");
    expect![[r#"
        Since v1.0.0: 1 slower, 1 unchanged

          Benchmark  Trend  Change      Interval  Verdict
          parse      ▁▂▂██   +7.1%  [+6.3, +7.8]  slower
              +6.0% 0000003 Validate escapes (with the 1 commit before it), in Lexer<T>::next at src/my lexer.rs:88
              +1.0% 0000001 Change 1
          steady     ▁▁▁▁▁    0.0%                unchanged

        4 commits from v1.0.0 to 0000004. The drift threshold is 5%.
    "#]].assert_eq(&written(&history, Format::Human));
    expect![[r#"
        ### ❌ Since `v1.0.0`: 1 slower, 1 unchanged

        | Benchmark | Trend | Change | Interval | Verdict |
        | :-- | :-- | --: | --: | :-- |
        | <b>`parse`</b><br>+6.0% [`0000003`](https://git.example/a/b/commit/0000003aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa) Validate escapes (with the 1 commit before it), in `Lexer<T>::next` at [`src/my lexer.rs:88`](https://git.example/a/b/blob/0000003aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa/src/my%20lexer.rs#L88)<br>+1.0% [`0000001`](https://git.example/a/b/commit/0000001aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa) Change 1 | ▁▂▂██ | **+7.1%** | \[+6.3, +7.8\] | 🔴 **slower** |
        | `steady` | ▁▁▁▁▁ | 0.0% |  | unchanged |

        4 commits from [`v1.0.0`](https://git.example/a/b/commit/0000000aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa) to [`0000004`](https://git.example/a/b/commit/0000004aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa). The drift threshold is 5%.
    "#]].assert_eq(&written(&history, Format::Markdown));
    expect![[r#"
        benchmark,commit,change,low,high,total,verdict,function,package,target
        parse,,0.0706,0.06306,0.0782,0.0706,slower,,p,b
        parse,0000001aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa,0.01,0.00496,0.01506,0.01,unchanged,,p,b
        parse,0000003aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa,0.06,0.05471,0.06531,0.0706,slower,Lexer<T>::next,p,b
        steady,,0.0,0.0,0.0,0.0,unchanged,,p,b
    "#]].assert_eq(&written(&history, Format::Csv));
    expect![[r#"
        parse;0000001 100
        parse;0000003;Lexer<T>::next 600
    "#]]
    .assert_eq(&written(&history, Format::Folded));
}

#[test]
fn json_has_each_points_own_change_and_its_total() {
    let json: Value = serde_json::from_str(&written(&example("parse", ""), Format::Json)).unwrap();
    let parse = &json["benchmarks"][0];
    assert_eq!([&parse["name"], &parse["verdict"]], ["parse", "slower"]);
    assert_eq!(parse["change"]["estimate"], 0.0706);
    let point = &parse["points"][1];
    assert_eq!([&point["commit"], &point["base"]], [&json!(hash(3)), &json!(hash(1))]);
    assert_eq!([&point["change"]["estimate"], &point["total"]["estimate"]], [0.06, 0.0706]);
    assert_eq!(parse["largest_steps"][0], *point);
    assert_eq!(parse["points"][2]["code"], "same");
}

#[test]
fn the_page_links_each_step_and_keeps_users_text_as_text() {
    let hostile = "</title><script>alert(1)</script>\"&\u{1b}[0m";
    let page = written(&example(hostile, hostile), Format::Html);
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    let page = roxmltree::Document::parse_with_options(&page, options).unwrap();
    let all = |name| page.descendants().filter(move |it| it.tag_name().name() == name);
    assert_eq!([all("script").count(), all("svg").count()], [1, 2]);
    assert!(all("text").any(|it| it.text().is_some_and(|it| it.trim() == "v1.1.0")));
    let commit = format!("https://git.example/a/b/commit/{}", hash(3));
    let source = format!("https://git.example/a/b/blob/{}/src/my%20lexer.rs#L88", hash(3));
    let count = |url: &str| all("a").filter(|it| it.attribute("href") == Some(url)).count();
    assert_eq!([count(&commit), count(&source)], [2, 1], "in the chart and in the table");
}

#[test]
fn a_bisection_names_a_commit_once_over_its_sure_and_its_doubtful_rows() {
    let culprit = |name, verdict| {
        let change = Some(Change { estimate: 0.1, low: Some(0.05), high: Some(0.15) });
        vec![Culprit {
            commit: hash(2),
            subject: "Check more".into(),
            base: hash(1),
            skipped: Vec::new(),
            merged_by: None,
            benchmarks: vec![Row { change, ..Row::new(key(name), verdict, "time", 0.02) }],
        }]
    };
    let endpoint = |label: &str, place| Endpoint { label: label.into(), commit: hash(place) };
    let bisection = Bisection {
        schema: 1,
        verdict: Outcome::Fail,
        errors: Vec::new(),
        warnings: Vec::new(),
        good: endpoint("v1.0.0", 0),
        bad: endpoint("HEAD", 4),
        commits: 4,
        comparisons: 3,
        culprits: culprit("parse", Verdict::Slower),
        unconfirmed: culprit("print", Verdict::Inconclusive),
        spread: Vec::new(),
        benchmarks: Vec::new(),
        web_url: None,
    };
    let text = render::history::bisection(&bisection, Format::Markdown).unwrap();
    expect![[r#"
        ### ❌ `0000002` made 1 benchmark slower

        `0000002` Check more

        | Benchmark | Change | Interval | Verdict |
        | :-- | --: | --: | :-- |
        | `parse` | **+10.0%** | \[+5.0, +15.0\] | 🔴 **slower** |
        | `print` | +10.0% | \[+5.0, +15.0\] | 🟡 inconclusive |

        4 commits from `v1.0.0` to `HEAD`, in 3 comparisons.
    "#]]
    .assert_eq(&text);
}
