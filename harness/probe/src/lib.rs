//! Marks the stages of a program, so that [Paceline] can say which one a change made slower.
//!
//! ```
//! # fn read() {} fn fit() {}
//! for _ in 0..100 {
//!     paceline_probe::event();
//!     let _event = paceline_probe::region("event");
//!     read();
//!     let _fit = paceline_probe::region("fit");
//!     fit();
//! }
//! ```
//!
//! The marks do nothing, and can stay in what you ship, unless one of these runs the program:
//!
//! - `cargo paceline`, when the program is a `[[command]]` in `paceline.toml`.
//! - Anything else, with `PACELINE_RECORD=run.json` set. The file is written when the program exits.
//!
//! The functions here come with the default feature, `marks`. The `tracing` feature adds
//! `RegionLayer`, which makes a region of each span. Features named `internal` are not stable.
//!
//! [Paceline]: https://docs.rs/paceline
#![warn(missing_docs)]

#[cfg(feature = "marks")]
mod marks;
#[cfg(feature = "tracing")]
mod spans;

#[cfg(feature = "marks")]
pub use marks::{Region, event, pause, region, resume, start, stop};
#[cfg(feature = "tracing")]
pub use spans::RegionLayer;

// The rest is for `paceline` and `cargo-paceline`, which pin this crate's exact version.
// It is public only with their feature, and may change in any release.
#[cfg(feature = "internal")]
#[doc(hidden)]
pub mod baseline;
#[cfg(feature = "internal")]
#[doc(hidden)]
pub mod display;
#[cfg(feature = "internal")]
#[doc(hidden)]
pub mod hotspots;
#[cfg(feature = "internal")]
#[doc(hidden)]
pub mod protocol;

// Recording needs these too. A macro would be shorter, but would hide their files from rustfmt.
#[cfg(feature = "internal")]
#[doc(hidden)]
pub mod counters;
#[cfg(not(feature = "internal"))]
#[allow(unused)]
mod counters;
#[cfg(feature = "internal")]
#[doc(hidden)]
pub mod model;
#[cfg(not(feature = "internal"))]
#[allow(unused)]
mod model;
#[cfg(feature = "internal")]
#[doc(hidden)]
pub mod observe;
#[cfg(not(feature = "internal"))]
#[allow(unused)]
mod observe;
#[cfg(feature = "internal")]
#[doc(hidden)]
pub mod platform;
#[cfg(not(feature = "internal"))]
#[allow(unused)]
mod platform;
#[cfg(feature = "internal-reporter")]
#[doc(hidden)]
pub mod regions;
#[cfg(all(feature = "marks", not(feature = "internal-reporter")))]
#[allow(unused)]
mod regions;
#[cfg(feature = "internal")]
#[doc(hidden)]
pub mod store;
#[cfg(not(feature = "internal"))]
#[allow(unused)]
mod store;
#[cfg(feature = "internal")]
#[doc(hidden)]
pub mod testbed;
#[cfg(not(feature = "internal"))]
#[allow(unused)]
mod testbed;
#[cfg(feature = "internal")]
#[doc(hidden)]
pub mod timeline;
#[cfg(not(feature = "internal"))]
#[allow(unused)]
mod timeline;
#[cfg(feature = "internal")]
#[doc(hidden)]
pub mod variables;
#[cfg(not(feature = "internal"))]
#[allow(unused)]
mod variables;
