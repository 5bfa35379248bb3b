//! `compare` and `save` on real repositories, with real cargo and real processes.
//!
//! The benchmarks report made-up times through `iter_custom`, so no verdict depends on timing.
#![cfg(unix)]

mod baselines;
mod cargo_setups;
mod causes;
mod codegen_units;
mod commands;
mod continuation;
mod faults;
mod fidelity;
mod gate;
mod git_setups;
mod harnesses;
mod history;
mod interruptions;
mod no_edit;
mod profile;
mod project;
mod recording;
mod relinking;
mod same_code;
#[path = "../../../harness/host/tests/support/skip.rs"]
mod skip;
mod stages;
mod variants;
mod warm_builds;
mod working_tree;
mod workspaces;
