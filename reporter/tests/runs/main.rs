//! Stored runs: importing them, judging two of them, and taking them out again.

mod diff;
mod matching;
mod support;
mod unpaired;
