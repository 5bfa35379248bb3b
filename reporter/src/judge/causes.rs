//! From two sides' counts and function costs to the kind of change and the functions behind it.

use crate::comparison::Row;

/// Sets `causes` and `explanation` on a slower or faster row, from its `base` and `head`.
pub fn explain(_row: &mut Row) {}
