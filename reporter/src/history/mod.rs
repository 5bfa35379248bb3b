//! The history of a suite: paired ratios, kept on an orphan branch and chained into drift.
//!
//! Absolute times jump whenever the machine changes, and ratios that were measured in pairs do not.
//!
//! 1. A [`Record`] is one comparison, reduced to a [`Ratio`] for each benchmark. A *step* compares
//!    a commit with its parent, or with an earlier commit where there is a gap.
//! 2. The [`Store`] keeps each record in a file of its own, so that two writers never conflict and
//!    a damaged file loses one record.
//! 3. A [`Chain`] multiplies the steps along the first parents of a [`Span`]. Their errors add up,
//!    but a benchmark that runs the same code adds none. A *direct* record, which compares a commit
//!    with the release, replaces all that was chained before it.
//! 4. `drift` says which benchmarks need a direct record, and judges each against its threshold.
//! 5. A [`History`] is the result, ready to render.
//!
//! Only `store` and `span` run git. The rest is pure.

mod chain;
mod drift;
mod entry;
mod ratio;
mod record;
mod span;
mod store;
mod summary;

pub use chain::{Chain, Point, Series, Step};
pub use drift::{Doubt, MAX_DIRECT_RECORDS, drift_threshold};
pub use entry::{Entry, Measurement};
pub use ratio::Ratio;
pub use record::{Record, RecordedCause, build_flags};
pub use span::{Span, latest_release, release_before, release_tags};
pub use store::{BRANCH, Store};
pub use summary::{Drift, History};
