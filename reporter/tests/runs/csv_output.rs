//! `--format csv`.

use cargo_paceline::render::{self, Format};
use paceline_model::{Part, PartKind, Run};

use crate::support::*;

fn with_function(seconds: f64) -> Run {
    let mut run = run(&[("time", seconds), ("page_faults", 0.0)]);
    let metrics = [metric("time", seconds / 2.0)].into();
    run.benchmarks[0].parts =
        vec![Part { metrics, ..Part::new(PartKind::Function, "f<a, \"b\">") }];
    run.benchmarks[0].key.package = Some("core".to_owned());
    run
}

#[test]
fn a_run_has_one_value_a_row() {
    assert_eq!(
        render::run(&with_function(0.5), Format::Csv).unwrap(),
        r#"benchmark,part,metric,value,unit,source,coverage,part_kind,package,target
a,,page_faults,0.0,count,test,,,core,
a,,time,0.5,s,test,,,core,
a,"f<a, ""b"">",time,0.25,s,test,,function,core,
"#
    );
}

#[test]
fn a_comparison_has_one_verdict_a_benchmark_and_leaves_missing_numbers_empty() {
    let mut head = with_function(0.25);
    head.benchmarks.push(benchmark("new", &[("time", 2.0)]));
    assert_eq!(
        render::comparison(&compare(&with_function(0.5), &head, ""), Format::Csv).unwrap(),
        r#"benchmark,part,metric,base,head,unit,source,change,low,high,verdict,reason,part_kind,package,target,code
new,,time,,2.0,s,test,,,,added,,,,,
a,,time,0.5,0.25,s,test,-0.5,,,faster,,,core,,
a,,page_faults,0.0,0.0,count,test,,,,,,,core,,
a,"f<a, ""b"">",time,0.25,0.125,s,test,-0.5,,,,,function,core,,
"#
    );
}

#[test]
fn a_name_that_starts_like_a_formula_stays_text() {
    for (name, cell) in [
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-x", "'-x"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("\t=1", r"\t=1"),
        ("a\n=1", r"a\n=1"),
        ("::error::x", "'::error::x"),
        ("a=1", "a=1"),
    ] {
        let run = run_of([benchmark(name, &[("time", 1.0)])]);
        let comparison = render::comparison(&compare(&run, &run, ""), Format::Csv);
        for text in [render::run(&run, Format::Csv).unwrap(), comparison.unwrap()] {
            let row = csv::Reader::from_reader(text.as_bytes()).into_records().next().unwrap();
            assert_eq!(&row.unwrap()[0], cell);
        }
    }
}
