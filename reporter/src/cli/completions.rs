//! `completions`: print a script that completes the command line in a shell.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;
use super::output::print;
use crate::comparison::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// The shell to write the script for
    shell: Shell,
}

pub fn run(args: Args) -> Result<Outcome> {
    let mut script = Vec::new();
    // Under the executable's own name, since a script for `cargo` would replace cargo's.
    clap_complete::generate(args.shell, &mut Cli::command(), "cargo-paceline", &mut script);
    print(&String::from_utf8(script)?)?;
    Ok(Outcome::Pass)
}
