//! `self-check`: compare the head with itself, to see what this machine can resolve.

use anyhow::Result;

use super::output::OutputArgs;
use super::selection::SelectionArgs;
use crate::comparison::Outcome;
use crate::pipeline::Pipeline;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    selection: SelectionArgs,
}

pub fn run(args: Args) -> Result<Outcome> {
    let (project, settings, scope) = args.selection.resolve()?;
    args.output.print_comparison(&Pipeline { project: &project, settings, scope }.against_itself()?)
}
