//! The names in the code that `#[divan::bench]` and `#[divan::bench_group]` write.
//!
//! That code builds these types from their fields, so `divan-macros` fixes their shapes.

pub mod arguments;
pub mod entries;
