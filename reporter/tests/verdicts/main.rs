//! Paired measuring and judging, with scripted workers on a simulated machine. No test reads a clock.

mod accuracy;
mod coordination;
mod effort;
mod fidelity;
mod inputs;
mod programs;
mod simulation;
