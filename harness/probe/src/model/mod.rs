//! The `Run`: the one shape that every measurement takes, whatever produced it.
//!
//! These types are a stored format. Add optional fields freely; anything else needs a new
//! [`SCHEMA`] and a migration.

mod benchmark;
pub mod metric;
mod run;
mod testbed;

pub use benchmark::{Benchmark, BenchmarkKey, Location, Part, PartKind, Series, Stack, Throughput};
pub use metric::{Metric, Metrics, Spread};
pub use run::{Rank, Revision, Run, SCHEMA, Shard, SkippedTarget};
pub use testbed::{Likeness, Testbed};

/// For `skip_serializing_if`, which keeps stored files small.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
