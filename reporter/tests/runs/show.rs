//! `show` with a filter.

use paceline_model::store::to_json;

use crate::support::*;

fn folder() -> Folder {
    let run = |parse| {
        run_of(
            [("json/parse", parse), ("sort", 1.0)]
                .map(|(name, time)| benchmark(name, &[("time", time)])),
        )
    };
    let folder = Folder::new();
    folder.write("run.json", to_json(&run(1.0)));
    folder.write("comparison.json", to_json(&compare(&run(1.0), &run(2.0), "")));
    folder
}

#[test]
fn a_filter_narrows_a_run_or_a_comparison_and_must_match_something() {
    let folder = folder();
    for file in ["run.json", "comparison.json"] {
        let shown = folder.paceline(&format!("show {file} pars.$")).stdout;
        assert!(shown.contains("json/parse") && !shown.contains("sort"), "{shown}");
        let refused = folder.paceline(&format!("show {file} ^parse"));
        assert_eq!(refused.code, 2);
        assert_mentions(&refused.stderr, &[file, "matches `^parse`"]);
    }
}

#[test]
fn a_filter_never_turns_a_failed_gate_green() {
    let shown = folder().paceline("show comparison.json sort --format markdown").stdout;
    assert_mentions(
        &shown,
        &["❌", "1 filtered out", "the filter hides 1 of the benchmarks that fail"],
    );
}
