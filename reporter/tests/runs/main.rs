//! Stored runs: importing them, judging two of them, and taking them out again.

mod completions;
mod console;
mod csv_output;
mod diff;
mod drift;
mod fixtures;
mod forms;
mod import_command;
#[cfg(feature = "comment")]
mod latest;
mod limits;
mod matching;
mod readers;
mod refusals;
mod released;
mod schemas;
mod show;
mod support;
mod unpaired;
