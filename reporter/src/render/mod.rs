//! A run or a comparison in, text out. Nothing here reads a clock, a file or the environment.

use paceline_probe::model::Run;
use paceline_probe::store;

use crate::comparison::Comparison;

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
