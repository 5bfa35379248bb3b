//! The insides of `cargo paceline`, exposed for its own tests and benchmarks.
//!
//! The command line and the stored formats are stable. This library is not.
#![doc(hidden)]

pub mod aggregate;
pub mod bisect;
mod cause;
pub mod cli;
pub mod command;
pub mod comparison;
pub mod console;
mod dependencies;
pub mod doctor;
pub mod evidence;
pub mod explain;
pub mod files;
pub mod flows;
pub mod git;
pub mod history;
pub mod ids;
pub mod import;
pub mod init;
pub mod judge;
pub mod measure;
pub mod merge;
pub mod process;
pub mod project;
#[cfg(feature = "comment")]
pub mod publish;
pub mod render;
pub mod settings;
pub mod sides;
mod text;
mod toolchain;
pub mod trend;
pub mod variant;
pub mod workload;
