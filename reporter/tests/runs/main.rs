//! Stored runs: importing them, judging two of them, and taking them out again.

mod csv_output;
mod diff;
mod fixtures;
mod forms;
mod import_command;
mod matching;
mod readers;
mod refusals;
mod schemas;
mod support;
mod unpaired;
