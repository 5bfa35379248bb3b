//! A drop-in for criterion.
