//! `compare`: the gate.

use anyhow::{Result, bail};
use paceline_model::Shard;

use super::output::OutputArgs;
use super::selection::SelectionArgs;
use super::sides::SidesArgs;
use crate::comparison::Outcome;
use crate::project::Project;
use crate::settings::values::Percent;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    sides: SidesArgs,
    /// Compare with baselines/NAME.json instead of building a base
    #[arg(long, value_name = "NAME", conflicts_with = "sides")]
    baseline: Option<String>,
    /// Measure only what the last comparison of the same sources left inconclusive
    #[arg(long = "continue", conflicts_with = "baseline")]
    continues: bool,
    /// The smallest change that counts [default: 2%]
    #[arg(long, value_name = "PERCENT")]
    threshold: Option<Percent>,
    /// Measure one share of the suite, such as 1/4; `merge` joins the results
    #[arg(long, value_name = "I/N", value_parser = parse_shard)]
    shard: Option<Shard>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    selection: SelectionArgs,
}

pub fn run(args: Args) -> Result<Outcome> {
    let project = Project::current()?;
    project.forget_latest();
    let mut flow = args.selection.resolve(&project)?;
    (flow.settings.threshold_flag, flow.scope.shard) = (args.threshold, args.shard);
    let mut comparison = match &args.baseline {
        Some(name) => flow.clone().against_baseline(name)?,
        None => flow.compare_or_continue(&args.sides.resolve(), args.continues)?,
    };
    flow.add_trends(&mut comparison);
    project.keep_latest(&comparison);
    args.output.print_comparison(&comparison)
}

pub(super) fn parse_shard(text: &str) -> Result<Shard> {
    match text.split_once('/').map(|(index, count)| (index.trim().parse(), count.trim().parse())) {
        Some((Ok(index), Ok(count))) if (1..=count).contains(&index) => Ok(Shard { index, count }),
        _ => bail!("write it as I/N, with I from 1 to N, as in 1/4"),
    }
}
