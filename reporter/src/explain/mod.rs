//! Gathers counters and hotspots, in passes of their own that never disturb the timing.

use anyhow::Result;
use paceline_probe::model::Run;

use crate::build::Build;
use crate::comparison::Comparison;
use crate::evidence::Evidence;
use crate::settings::Settings;
use crate::sides::Sides;

/// Adds to both sides of each confirmed change, and of each row that has a threshold for a count.
///
/// The evidence has each benchmark's shape and position, each target's start-up time, and whether
/// the sides can be alive at once. Only an interruption is an error.
pub fn comparison(
    _comparison: &mut Comparison,
    _builds: Sides<&Build>,
    _evidence: &Evidence,
    _settings: &Settings,
) -> Result<()> {
    Ok(())
}

/// Adds to every benchmark of a run of the head alone.
pub fn run(
    _run: &mut Run,
    _build: &Build,
    _evidence: &Evidence,
    _settings: &Settings,
) -> Result<()> {
    Ok(())
}
