//! Results, which all go to stdout.

use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};
use paceline_model::Run;

use crate::comparison::{Comparison, Outcome};
use crate::render::{self, Format};

#[derive(clap::Args)]
pub struct OutputArgs {
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

impl OutputArgs {
    /// Prints a comparison and returns its verdict, so that text and exit code cannot disagree.
    pub fn print_comparison(&self, comparison: &Comparison) -> Result<Outcome> {
        self.print(&render::comparison(comparison, self.format)?)?;
        for error in &comparison.errors {
            crate::console::error(error);
        }
        Ok(comparison.verdict)
    }

    pub fn print_run(&self, run: &Run) -> Result<()> {
        if run.unfinished {
            crate::console::warning(
                "this run stopped early, or is still going on, so it may lack benchmarks",
            );
        }
        self.print(&render::run(run, self.format)?)
    }

    pub fn print(&self, text: &str) -> Result<()> {
        match self.format {
            // It has no colours to strip, and looking for them is slow.
            Format::Json => write(std::io::stdout(), text),
            _ => print(text),
        }
    }
}

pub fn print(text: &str) -> Result<()> {
    write(anstream::stdout(), text)
}

fn write(mut stdout: impl Write, text: &str) -> Result<()> {
    match stdout.write_all(text.as_bytes()) {
        // `| head` has seen enough, which changes no verdict.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write the result to stdout"),
    }
}
