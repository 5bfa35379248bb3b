//! `self-check`: compare the head with itself, to see what this machine can resolve.

use anyhow::Result;

use super::output::OutputArgs;
use super::selection::SelectionArgs;
use crate::comparison::Outcome;
use crate::project::Project;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    selection: SelectionArgs,
}

pub fn run(args: Args) -> Result<Outcome> {
    args.output.print_comparison(&args.selection.resolve(&Project::current()?)?.against_itself()?)
}
