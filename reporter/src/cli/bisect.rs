//! `bisect`: which commits made it slower.

use anyhow::Result;

use super::output::OutputArgs;
use super::selection::SelectionArgs;
use crate::comparison::Outcome;
use crate::project::Project;
use crate::settings::values::Percent;
use crate::{console, render};

#[derive(clap::Args)]
pub struct Args {
    /// A revision from before the slowdown
    #[arg(long, value_name = "REV")]
    good: String,
    /// A revision that has it
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    bad: String,
    /// The smallest change that counts [default: 2%]
    #[arg(long, value_name = "PERCENT")]
    threshold: Option<Percent>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    selection: SelectionArgs,
}

pub fn run(args: Args) -> Result<Outcome> {
    let project = Project::current()?;
    let mut flow = args.selection.resolve(&project)?;
    flow.settings.threshold_flag = args.threshold;
    let bisection = flow.bisect(&args.good, &args.bad)?;
    args.output.print(&render::history::bisection(&bisection, args.output.format)?)?;
    bisection.errors.iter().for_each(|error| console::error(error));
    Ok(bisection.verdict)
}
