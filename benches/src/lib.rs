//! What the benchmarks share.

pub mod repository;
pub mod runs;

use std::process::{Command, ExitCode};

use anyhow::Result;
use cargo_paceline::cli;

/// The input sizes to measure: the first alone, or all of them with `FULL_SIZE=1`.
///
/// The speed bars are set at sizes that take seconds, which is too long to gate every pull request on.
pub fn sizes<T>(all: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
    all.into_iter().take(if is_full_size() { usize::MAX } else { 1 })
}

pub fn is_full_size() -> bool {
    std::env::var_os("FULL_SIZE").is_some()
}

/// The `main` of a program that is also the reporter that it measures, which so cannot be stale.
pub fn main_with_reporter(measure: impl FnOnce() -> Result<()>) -> ExitCode {
    cli::run_if_copy().unwrap_or_else(|| match std::env::args().nth(1).as_deref() {
        Some("paceline") => cli::main(),
        _ => measure()
            .inspect_err(|error| eprintln!("error: {error:#}"))
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS),
    })
}

/// Starts the reporter, in a program whose `main` is [`main_with_reporter`].
pub fn reporter() -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("paceline");
    Ok(command)
}
