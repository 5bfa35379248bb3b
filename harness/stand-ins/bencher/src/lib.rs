//! What `cargo paceline` builds in place of the `bencher` crate.
//!
//! That crate is a port of libtest, so this is mostly the stand-in for libtest under other names.

pub mod bench;
mod suite;

pub use std::hint::black_box;

pub use bench::{BenchSamples, Bencher, fmt_bench_samples};
pub use paceline_libtest::stats;
pub use suite::*;

/// This crate's own source files.
#[cfg(feature = "sources")]
#[doc(hidden)]
pub static SOURCES: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
