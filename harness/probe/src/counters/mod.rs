//! Counts events around the timed code.
