//! What the recorded history says of a comparison's row.
//!
//! This type is a stored format. Add optional fields freely; anything else needs a new
//! schema version and a migration.

use paceline_model::is_default;
use serde::{Deserialize, Serialize};

/// How a benchmark has moved since the latest release. All numbers are fractions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Trend {
    /// The release's tag, or the first recorded commit where there is no release.
    pub since: String,
    /// The change since then at the latest commits, oldest first. The last is the base's.
    pub recent: Vec<f64>,
    /// The change since then on the head.
    pub head: f64,
    pub drift_threshold: f64,
    /// The base is within the drift threshold, and the head is past it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub crosses_threshold: bool,
}
