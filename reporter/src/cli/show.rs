//! `show`: print a stored run or comparison.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use regex::Regex;

use super::output::OutputArgs;
use crate::comparison::{Comparison, Outcome, Row, RowName};
use crate::files::{Stored, read_stored};

#[derive(clap::Args)]
pub struct Args {
    /// A run, a baseline or a comparison
    file: PathBuf,
    /// Show only the benchmarks whose ids match this regular expression
    filter: Option<Regex>,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Result<Outcome> {
    let mut stored = read_stored(&args.file)?;
    if let Some(filter) = &args.filter {
        let is_empty = match &mut stored {
            Stored::Run(run) => {
                run.benchmarks.retain(|benchmark| filter.is_match(&benchmark.key.name));
                run.benchmarks.is_empty()
            }
            Stored::Comparison(comparison) => {
                narrow(comparison, filter);
                comparison.benchmarks.is_empty()
            }
        };
        ensure!(
            !is_empty,
            "no benchmark in {} matches `{filter}`; leave the filter out to see them all",
            args.file.display()
        );
    }
    match stored {
        Stored::Run(run) => args.output.print_run(&run)?,
        // Showing an old verdict is not gating on it.
        Stored::Comparison(comparison) => _ = args.output.print_comparison(&comparison)?,
    }
    Ok(Outcome::Pass)
}

/// The verdict stays that of the whole comparison, so that no filter can turn it green.
fn narrow(comparison: &mut Comparison, filter: &Regex) {
    let matches = |row: &Row| {
        let benchmark = &row.key.name;
        let mut regions =
            row.regions.iter().map(|it| RowName { benchmark, chain: Some(&it.key.name) }.whole());
        filter.is_match(benchmark) || regions.any(|name| filter.is_match(&name))
    };
    let (shown, hidden): (Vec<_>, Vec<_>) =
        std::mem::take(&mut comparison.benchmarks).into_iter().partition(matches);
    let fails = |row: &&Row| row.regions.iter().chain([*row]).any(|it| comparison.fails(it));
    if let count @ 1.. = hidden.iter().filter(fails).count() {
        comparison
            .warnings
            .push(format!("the filter hides {count} of the benchmarks that fail the gate"));
    }
    comparison.filtered_out = comparison.filtered_out.saturating_add(hidden.len());
    comparison.benchmarks = shown;
}
