//! The command line. Each command has a module with its `Args` and its `run`.

mod bisect;
#[cfg(feature = "comment")]
mod comment;
mod compare;
mod completions;
mod diff;
mod doctor;
mod history;
mod import;
mod init;
mod latest;
mod merge;
mod output;
mod profile;
mod run_file;
mod save;
mod selection;
mod self_check;
mod show;
mod sides;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::comparison::Outcome;

/// Tells you whether a change made your benchmarks slower, and which function did it.
#[derive(Parser)]
#[command(name = "cargo-paceline", bin_name = "cargo paceline", version)]
#[command(after_help = "Exit codes: 0 passed, 1 the gate failed, 2 Paceline could not do its job.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Measure the head against a base, and gate on the result
    Compare(compare::Args),
    /// Measure, and write baselines/NAME.json
    Save(save::Args),
    /// Compare the head with itself, to see the smallest change that this machine resolves
    SelfCheck(self_check::Args),
    /// Show the counters, hotspots and flame graphs of the working tree
    Profile(profile::Args),
    /// Find the commits that made benchmarks slower
    Bisect(bisect::Args),
    /// Record each commit against its parent, and show the drift since the latest release
    History(history::Args),
    /// Judge two stored runs
    Diff(diff::Args),
    /// Print a stored run or comparison
    Show(show::Args),
    /// Join the shards of a comparison, the ranks of a job, or runs of different benchmarks
    Merge(merge::Args),
    /// Post a comparison on its pull request, and exit with its verdict
    #[cfg(feature = "comment")]
    Comment(comment::Args),
    /// Try what this machine can measure, and say how to get the rest
    Doctor(doctor::Args),
    /// Write the GitHub workflows, and make the dependency edit where it is safe
    Init(init::Args),
    /// Turn the results of another harness or a profiler into a run
    Import(import::Args),
    /// Print a script that completes `cargo-paceline` in a shell
    Completions(completions::Args),
}

impl Command {
    fn run(self) -> Result<Outcome> {
        match self {
            Self::Compare(args) => compare::run(args),
            Self::Save(args) => save::run(args),
            Self::SelfCheck(args) => self_check::run(args),
            Self::Profile(args) => profile::run(args),
            Self::Bisect(args) => bisect::run(args),
            Self::History(args) => history::run(args),
            Self::Diff(args) => diff::run(args),
            Self::Show(args) => show::run(args),
            Self::Merge(args) => merge::run(args),
            #[cfg(feature = "comment")]
            Self::Comment(args) => comment::run(args),
            Self::Doctor(args) => doctor::run(args),
            Self::Init(args) => init::run(args),
            Self::Import(args) => import::run(args),
            Self::Completions(args) => completions::run(args),
        }
    }
}

/// The reporter starts copies of its own executable, each for one job. This does it, in such a copy.
pub fn run_if_copy() -> Option<ExitCode> {
    crate::variant::wrapper::run_if_invoked()
        .or_else(crate::variant::environment::run_if_invoked)
        .or_else(crate::command::run_if_invoked)
        .or_else(crate::process::reaper::run_if_invoked)
}

/// The commands that neither judge nor write a run, so that their failure outdates no comparison.
const BYSTANDERS: [&str; 8] =
    ["comment", "show", "profile", "bisect", "history", "doctor", "init", "completions"];

pub fn main() -> ExitCode {
    // Cargo repeats the subcommand's name as the first argument.
    let words =
        std::env::args_os().enumerate().filter(|(index, word)| *index != 1 || word != "paceline");
    let words = Vec::from_iter(words.map(|(_, word)| word));
    let after_failure = || {
        if words.get(1).is_some_and(|word| !BYSTANDERS.iter().any(|it| word == it)) {
            latest::forget();
        }
    };
    let Cli { command } = Cli::try_parse_from(&words).unwrap_or_else(|error| {
        // `--help` and `--version` end here too.
        if error.use_stderr() {
            after_failure();
        }
        error.exit()
    });
    // A panic has printed its message, and must not exit with a code outside the contract.
    let outcome = match std::panic::catch_unwind(|| command.run()) {
        Ok(result) => result.inspect_err(|error| crate::console::error(&format!("{error:#}"))).ok(),
        Err(_) => None,
    };
    if outcome.is_none() {
        after_failure();
    }
    ExitCode::from(outcome.unwrap_or(Outcome::Error).exit_code())
}
