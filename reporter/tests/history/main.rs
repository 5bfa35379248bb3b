//! The history and the bisection, on made-up records. Nothing here builds or measures.

mod bisection;
mod branch;
mod chains;
mod format;
mod reports;
mod simulation;
mod support;
