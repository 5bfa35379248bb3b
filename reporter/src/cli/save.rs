//! `save`: measure, and write a baseline.

use anyhow::Result;

use super::output::OutputArgs;
use super::selection::SelectionArgs;
use crate::comparison::Outcome;
use crate::project::Project;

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
    let run = args.selection.resolve(&Project::current()?)?.save(&args.name)?;
    args.output.print_run(&run)?;
    Ok(if run.benchmarks.iter().any(|benchmark| benchmark.failure.is_some()) {
        Outcome::Fail
    } else {
        Outcome::Pass
    })
}
