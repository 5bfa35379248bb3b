//! What `cargo bench` prints for libtest, `bencher` and divan. One text may hold any of them.

mod divan;
mod libtest;

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use paceline_model::metric::{source, unit};
use paceline_model::{Benchmark, BenchmarkKey, Metric};
use regex::Regex;

use super::dataset::{Dataset, Kind};

/// A line without its colours, or the time that a CI log puts before it.
struct Line {
    number: usize,
    text: String,
}

/// What one bench target printed.
#[derive(Default)]
struct Section {
    /// The target, where the text names it.
    title: Option<String>,
    benchmarks: Vec<Benchmark>,
}

pub fn recognises(text: &str) -> bool {
    (text.contains("ns/iter") && text.contains("bench"))
        || (text.contains("fastest") && text.contains("slowest") && text.contains('│'))
}

pub fn read(text: &str) -> Result<Vec<Dataset>> {
    let lines = plain_lines(text);
    let mut sections = libtest::read(&lines)?;
    sections.extend(divan::read(&lines)?);
    let benchmarks = with_distinct_names(sections);
    ensure!(
        !benchmarks.is_empty(),
        "no benchmark in it has a time; save all that `cargo bench` prints, as it prints it"
    );
    Ok(benchmarks.into_iter().map(|it| Dataset::new(Kind::Console, it)).collect())
}

fn plain_lines(text: &str) -> Vec<Line> {
    // `tput sgr0`, which libtest follows, also chooses a character set.
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\x1b(\[[0-9;]*[A-Za-z]|\(B)|\x0f|^.*?\d{4}-\d\d-\d\dT[\d:.]+Z ")
    });
    let text = text.replace("\r\n", "\n").replace('\u{a0}', " ");
    let line = |(index, text)| Line { number: index + 1, text: NOISE.replace_all(text, "").into() };
    text.split(['\n', '\r']).enumerate().map(line).collect()
}

/// A target that ran again gives repeats. Any other reuse of a name is numbered, as under `compare`.
fn with_distinct_names(sections: Vec<Section>) -> Vec<Benchmark> {
    let (mut numbers, mut uses, mut all) = (HashMap::new(), HashMap::new(), Vec::new());
    let mut targets = HashMap::new();
    for Section { title, benchmarks } in sections {
        let names = || Vec::from_iter(benchmarks.iter().map(|it| &*it.key.name)).join("\n");
        let next = targets.len();
        let target = *targets.entry(title.unwrap_or_else(names)).or_insert(next);
        let mut in_section = HashMap::new();
        for mut benchmark in benchmarks {
            let name = benchmark.key.name.clone();
            let count = |uses: &mut HashMap<String, usize>| {
                *uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1)
            };
            let place = (target, name.clone(), count(&mut in_section));
            let number = *numbers.entry(place).or_insert_with(|| count(&mut uses));
            if number > 1 {
                benchmark.key.name = format!("{name} #{number}");
                benchmark.notes.push(format!("`{name}` is also the name of an earlier benchmark"));
            }
            all.push(benchmark);
        }
    }
    all
}

fn benchmark(name: &str, seconds: &[(&str, f64)]) -> Benchmark {
    let metric = |(name, value): &(&str, f64)| {
        (name.to_string(), Metric::new(*value, unit::SECONDS, source::CLOCK))
    };
    let metrics = seconds.iter().map(metric).collect();
    Benchmark { metrics, ..Benchmark::new(BenchmarkKey::named(name)) }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}
