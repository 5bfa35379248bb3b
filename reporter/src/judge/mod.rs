//! Numbers in, verdicts out. Nothing here reads a clock, a file or a process.

pub mod causes;
pub mod gate;
pub mod stats;
