//! Sampled stacks as flame graph tools read them: `benchmark;outer;inner WEIGHT`, one to a line.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use paceline_model::{Benchmark, Run};

use super::{ranking, text};
use crate::comparison::Comparison;

/// Weights are whole numbers, and a stack can take less than a nanosecond of an iteration.
const PICOSECONDS: f64 = 1e12;

pub fn run(run: &Run) -> Result<String> {
    let names = ranking::display_names(run.benchmarks.iter().map(|benchmark| &benchmark.key));
    let folded: String =
        names.iter().zip(&run.benchmarks).map(|(name, it)| lines(name, [it])).collect();
    ensure!(
        !folded.is_empty(),
        "this run has no sampled stacks; `cargo paceline doctor` says whether this machine can take them"
    );
    Ok(folded)
}

/// The differential form, with the base's weight and then the head's. Only changed rows are
/// sampled, so a comparison can rightly have no lines.
pub fn comparison(comparison: &Comparison) -> String {
    let rows = &comparison.benchmarks;
    let names = ranking::display_names(rows.iter().map(|row| &row.key));
    let sampled = names.iter().zip(rows).filter_map(|(name, row)| {
        let sides = [row.base.as_ref()?, row.head.as_ref()?];
        sides.iter().all(|side| !side.stacks.is_empty()).then(|| lines(name, sides))
    });
    sampled.collect()
}

fn lines<const SIDES: usize>(name: &str, sides: [&Benchmark; SIDES]) -> String {
    let mut weights: BTreeMap<&[String], [f64; SIDES]> = BTreeMap::new();
    for (side, benchmark) in sides.iter().enumerate() {
        for stack in &benchmark.stacks {
            weights.entry(&stack.frames).or_insert([0.0; SIDES])[side] += stack.seconds;
        }
    }
    let line = |(frames, seconds): (&[String], [f64; SIDES])| {
        let path: Vec<_> =
            [name].into_iter().chain(frames.iter().map(String::as_str)).map(frame).collect();
        let weights = seconds.map(|seconds| ((seconds * PICOSECONDS).round() as u64).to_string());
        format!("{} {}\n", path.join(";"), weights.join(" "))
    };
    weights.into_iter().map(line).collect()
}

/// The format has no escapes. A semicolon ends a frame, a number after a space is a weight, and a
/// line that starts with `# ` is a comment.
pub(super) fn frame(name: &str) -> String {
    let name = text::without_runner_commands(&text::clean(name)).replace(';', ",");
    let name = name.trim();
    let ends_in_number = name.rsplit_once(' ').is_some_and(|(_, last)| last.parse::<f64>().is_ok());
    if ends_in_number || name.starts_with("# ") || name.starts_with("::") {
        format!("\"{name}\"")
    } else {
        name.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use paceline_model::{BenchmarkKey, Stack, Testbed};

    use super::*;
    use crate::comparison::{Method, Row, Side, Verdict};

    fn benchmark(name: &str, stacks: &[(&[&str], f64)]) -> Benchmark {
        let stack = |(frames, seconds): &(&[&str], f64)| Stack {
            frames: frames.iter().map(|frame| (*frame).to_owned()).collect(),
            seconds: *seconds,
        };
        Benchmark {
            stacks: stacks.iter().map(stack).collect(),
            ..Benchmark::new(BenchmarkKey::named(name))
        }
    }

    #[test]
    fn names_cannot_split_a_frame_a_line_or_a_weight() {
        let odd = benchmark("a;b\n", &[(&["f<[u8; 4]>", "loop 12"], 1.5e-9)]);
        let folded = run(&Run::new(Testbed::default(), vec![odd])).unwrap();
        assert_eq!(folded, "a,b\\n;f<[u8, 4]>;\"loop 12\" 1500\n");
    }

    #[test]
    fn a_run_without_stacks_is_an_error() {
        assert!(run(&Run::new(Testbed::default(), vec![benchmark("a", &[])])).is_err());
    }

    #[test]
    fn a_comparison_has_both_weights_where_both_sides_were_sampled() {
        let row = |name: &str, base: &[(&[&str], f64)]| Row {
            base: Some(benchmark(name, base)),
            head: Some(benchmark(name, &[(&["f"], 2e-12), (&["f", "g"], 3e-12)])),
            ..Row::new(BenchmarkKey::named(name), Verdict::Slower, "time", 0.02)
        };
        let mut both = Comparison::new(Method::Paired, Side::default(), Side::default());
        both.benchmarks = vec![row("a", &[(&["f"], 1e-12)]), row("b", &[])];
        assert_eq!(comparison(&both), "a;f 1 2\na;f;g 0 3\n");
    }
}
