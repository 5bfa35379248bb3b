//! `show`: print a stored run or comparison.

use std::path::PathBuf;

use anyhow::Result;

use super::output::OutputArgs;
use crate::comparison::Outcome;
use crate::files::{Stored, read_stored};

#[derive(clap::Args)]
pub struct Args {
    /// A run, a baseline or a comparison
    file: PathBuf,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Result<Outcome> {
    match read_stored(&args.file)? {
        Stored::Run(run) => args.output.print_run(&run)?,
        // Showing an old verdict is not gating on it.
        Stored::Comparison(comparison) => _ = args.output.print_comparison(&comparison)?,
    }
    Ok(Outcome::Pass)
}
