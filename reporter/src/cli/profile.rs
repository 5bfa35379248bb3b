//! `profile`: where the working tree's benchmarks spend their time.

use anyhow::Result;
use paceline_model::{Run, store};

use super::output::OutputArgs;
use super::selection::SelectionArgs;
use crate::comparison::Outcome;
use crate::console;
use crate::project::Project;
use crate::render::{self, Format};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    selection: SelectionArgs,
}

pub fn run(args: Args) -> Result<Outcome> {
    let project = Project::current()?;
    let run = args.selection.resolve(&project)?.profile()?;
    args.output.print_run(&run)?;
    if args.output.format != Format::Html
        && let Err(error) = keep_page(&project, &run)
    {
        console::warning(&format!("the page with the flame graphs was not written: {error:#}"));
    }
    let has_failure = run.benchmarks.iter().any(|benchmark| benchmark.failure.is_some());
    Ok(if has_failure { Outcome::Fail } else { Outcome::Pass })
}

/// Only a page can hold a flame graph, so one goes into cargo's target folder.
fn keep_page(project: &Project, run: &Run) -> Result<()> {
    let path = project.output.join("profile.html");
    store::write_atomically(&path, render::run(run, Format::Html)?.as_bytes())?;
    let has_stacks = run.benchmarks.iter().any(|benchmark| !benchmark.stacks.is_empty());
    let what = if has_stacks { "the flame graphs" } else { "this report" };
    console::status("Wrote", &format!("{what} to {}", path.display()));
    Ok(())
}
