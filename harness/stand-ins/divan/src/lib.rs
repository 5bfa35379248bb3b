//! What `cargo paceline` builds in place of divan, and of `codspeed-divan-compat`.
//!
//! The attributes are divan's own. Their `expansion` registers each function before `main`, and
//! `listing` turns those into benchmarks with divan's ids. [`Divan`] offers each to the reporter,
//! and a [`Bencher`] runs the worker's loops in short batches, as divan does.

mod bencher;
pub mod counter;
mod expansion;
mod listing;
mod options;
mod runner;

pub use std::hint::black_box;

pub use bencher::Bencher;
pub use divan_macros::{bench, bench_group};
pub use runner::Divan;

#[doc(hidden)]
pub mod __private {
    pub use crate::expansion::{arguments::*, entries::*};
    pub use crate::options::{BenchOptions, IntoDuration, IntoThreads, new_counter_set};
}

pub mod prelude {
    pub use crate::{AllocProfiler, Bencher, Divan, bench, bench_group, black_box, black_box_drop};
}

/// With it, a report has allocations. It counts only in runs of its own, and not while timing.
pub type AllocProfiler<A = std::alloc::System> =
    paceline_host::platform::allocator::CountingAllocator<A>;

/// This crate's own source files.
#[cfg(feature = "sources")]
#[doc(hidden)]
pub static SOURCES: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");

pub fn main() {
    Divan::from_args().main();
}

#[inline]
pub fn black_box_drop<T>(value: T) {
    drop(black_box(value));
}

/// From `codspeed-divan-compat`: an id made of the calling file and a name.
#[macro_export]
macro_rules! codspeed_uri {
    ($name:ident) => {
        ::std::format!("{}::{}", ::std::file!(), ::std::stringify!($name))
    };
}
