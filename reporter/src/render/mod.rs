//! A run or a comparison in, text out. Nothing here reads a clock, a file or the environment.

pub mod chart;
pub mod markdown;

use paceline_probe::model::Run;
use paceline_probe::store;

use crate::comparison::{Comparison, Verdict};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Json,
}

pub fn comparison(comparison: &Comparison, format: Format) -> anyhow::Result<String> {
    Ok(match format {
        Format::Json => store::to_json(comparison),
    })
}

pub fn run(run: &Run, format: Format) -> anyhow::Result<String> {
    Ok(match format {
        Format::Json => store::to_json(run),
    })
}

/// The verdict as one line of plain text.
pub fn headline(comparison: &Comparison) -> String {
    let (slower, all) = (comparison.count(Verdict::Slower), comparison.benchmarks.len());
    format!("{slower} of {all} benchmarks got slower")
}
