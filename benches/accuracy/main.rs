//! Measures Paceline's accuracy beside criterion's, and prints a Markdown table for each part.
//!
//! `cargo run --release -p paceline-benches --bin accuracy [-- PART]`

mod cargo_bench;
mod contestants;
mod culprits;
mod pull_request;
mod scores;
mod shapes;

use std::process::ExitCode;

use clap::{Parser, ValueEnum};

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// How often each tool is right about small changes of a known size
    Scores,
    /// Each tool's estimate on benchmarks that short turns can get wrong
    Shapes,
    /// How often the edited function is the first cause, for slowdowns planted in a published crate
    Culprits,
}

#[derive(Parser)]
struct Options {
    #[arg(value_enum, default_values = ["scores", "shapes", "culprits"])]
    parts: Vec<Part>,
    /// For `scores`, how many pull requests change nothing. As many again change five benchmarks
    #[arg(long, default_value_t = 10)]
    runs: usize,
    /// Criterion's time for each benchmark on each side. Its own default is 8
    #[arg(long, default_value_t = 8.0)]
    criterion_seconds: f64,
    #[arg(long, default_value_t = fastrand::u64(..1_000_000))]
    seed: u64,
    /// For `culprits`, only the slowdowns whose description contains this
    #[arg(long, default_value = "")]
    plant: String,
}

fn main() -> ExitCode {
    paceline_benches::main_with_reporter(|| {
        let Options { parts, runs, criterion_seconds, seed, plant } = Options::parse();
        for part in parts {
            match part {
                Part::Scores => scores::print_table(runs, criterion_seconds, seed)?,
                Part::Shapes => shapes::print_table(criterion_seconds)?,
                Part::Culprits => culprits::print_table(&plant)?,
            }
            println!();
        }
        Ok(())
    })
}
