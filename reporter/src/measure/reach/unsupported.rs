//! Stands in for `trace` where a program cannot be traced.

use anyhow::{Result, bail};

use super::{Subject, Trace};

pub const IS_SUPPORTED: bool = false;

impl Subject<'_> {
    pub(super) fn trace(&self) -> Result<Trace> {
        bail!("tracing needs Linux on x86-64 or AArch64")
    }
}
