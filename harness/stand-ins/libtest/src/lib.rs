//! What `cargo paceline` builds in place of the compiler's `test` crate, for `#[bench]`.
//!
//! The compiler turns each `#[bench]` and `#[test]` into a constant of a type from a crate named
//! `test`, and writes a `main` that hands them all to that crate. A dependency of that name takes
//! the place of the toolchain's own, so the compiler still finds the benchmarks and names them.

pub mod bench;
mod expansion;
#[doc(hidden)]
pub mod functions;
mod platform;
pub mod stats;

pub use bench::{Bencher, black_box};
pub use expansion::*;

/// The real crate has these names here too, and editors suggest `test::test::Bencher`.
pub mod test {
    pub use crate::Bencher;
    pub use crate::expansion::*;
}

/// This crate's own source files.
#[cfg(feature = "sources")]
#[doc(hidden)]
pub static SOURCES: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
