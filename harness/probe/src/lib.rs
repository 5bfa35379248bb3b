//! The measuring core of Paceline.
//!
//! Benchmarks use the `paceline` crate and never name this one. Everything
//! behind the `internal` feature serves `paceline` and `cargo-paceline`, which
//! pin this crate's exact version, and may change in any release.
#![cfg(feature = "internal")]

#[doc(hidden)]
pub mod baseline;
#[doc(hidden)]
pub mod counters;
#[doc(hidden)]
pub mod display;
#[doc(hidden)]
pub mod hotspots;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod observe;
#[doc(hidden)]
pub mod platform;
#[doc(hidden)]
pub mod protocol;
#[doc(hidden)]
pub mod store;
#[doc(hidden)]
pub mod testbed;
