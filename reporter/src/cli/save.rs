//! `save`: measure, and write a baseline.

use anyhow::Result;

use super::output::OutputArgs;
use super::selection::SelectionArgs;
use crate::comparison::Outcome;
use crate::pipeline::Pipeline;

#[derive(clap::Args)]
pub struct Args {
    /// The baseline to write, as baselines/NAME.json
    name: String,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    selection: SelectionArgs,
}

pub fn run(args: Args) -> Result<Outcome> {
    let (project, settings, scope) = args.selection.resolve()?;
    let run = Pipeline { project: &project, settings, scope }.save(&args.name)?;
    args.output.print_run(&run)?;
    Ok(if run.benchmarks.iter().any(|benchmark| benchmark.failure.is_some()) {
        Outcome::Fail
    } else {
        Outcome::Pass
    })
}
