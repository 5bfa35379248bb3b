//! Numbers in, verdicts out. Nothing here reads a clock, a file or a process.

pub mod causes;
mod change;
pub mod details;
pub mod gate;
mod parts;
pub mod stats;
pub mod unpaired;
