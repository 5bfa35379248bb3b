//! Finds which benchmarks reach a difference between the sides.
//!
//! One untimed process runs every benchmark briefly and in order (`trace`), under `ptrace`
//! (`tracer`). Each function that could lead to a difference has a trap at its entry, which is
//! sprung once and set again for the next benchmark. The files that the process uses are compared
//! with the other side's (`system_calls`, `files`).
//!
//! A brief run misses rare paths, so a benchmark counts as reaching all that the functions which it
//! ran could call (`analysis`). One that reaches a difference may hand it on to later ones, so its
//! memory is compared before and after (`memory`).

#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "unsupported.rs"
)]
mod trace;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Scope;
use crate::evidence::Reach;
use crate::settings::Settings;
use crate::sides::{Sides, Which};
use crate::variant::difference::Program;
use crate::variant::{Build, Difference, Executable};
pub use trace::IS_SUPPORTED;

/// One side's run of a bench target.
#[derive(Default)]
pub struct Trace {
    /// In the order that they ran. A benchmark is left out if its reach is unknown.
    pub benchmarks: Vec<(String, Reach)>,
    /// Why some are.
    pub failure: Option<String>,
    /// The benchmark that panicked, with the message.
    pub panic: Option<(String, String)>,
}

/// What to trace.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
struct Subject<'a> {
    executable: &'a Executable,
    program: &'a Program,
    build: &'a Build,
    other_build: &'a Build,
    scope: &'a Scope,
    settings: &'a Settings,
    deadline: Option<Instant>,
}

/// `allowance` is the time that it may take, if there is a limit.
pub fn find(
    builds: Sides<&Build>,
    executables: Sides<&Executable>,
    difference: &Difference,
    scope: &Scope,
    settings: &Settings,
    allowance: Option<Duration>,
) -> Result<Trace> {
    let deadline = allowance.map(|allowance| Instant::now() + allowance);
    let trace = |side: Which, other: Which| {
        let (executable, program) = (executables[side], &difference.programs[side]);
        let (build, other_build) = (builds[side], builds[other]);
        Subject { executable, program, build, other_build, scope, settings, deadline }.trace()
    };
    let head = trace(Which::Head, Which::Base)?;
    // Up to the first difference, the base does just what the head does. From then on, it may
    // leave something for later benchmarks that the head does not.
    let mut after = head.benchmarks.iter().skip_while(|(_, reach)| *reach == Reach::Nothing);
    if after.any(|(_, reach)| *reach == Reach::Nothing) || head.panic.is_some() {
        return Ok(head.confirmed_by(trace(Which::Base, Which::Head)?));
    }
    Ok(head)
}

impl Trace {
    fn confirmed_by(self, base: Self) -> Self {
        let on_base = HashMap::<_, _>::from_iter(base.benchmarks);
        let confirmed = |(name, reach)| match reach {
            Reach::Nothing => on_base.get(&name).map(|&it| (name, it.min(Reach::Earlier))),
            _ => Some((name, reach)),
        };
        // If the base panics too, or was stopped before it could, tracing may be the cause.
        let spares_base = |(name, _): &(String, String)| {
            base.panic.is_none() && (base.failure.is_none() || on_base.contains_key(name))
        };
        Self {
            panic: self.panic.filter(spares_base),
            benchmarks: self.benchmarks.into_iter().filter_map(confirmed).collect(),
            failure: self.failure.or(base.failure),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_counts_only_if_the_base_got_through_that_benchmark() {
        let counts = |base| {
            let head = Trace { panic: Some(("a".into(), "boom".into())), ..Trace::default() };
            head.confirmed_by(base).panic.is_some()
        };
        let stopped = || Trace { failure: Some("no time".into()), ..Trace::default() };
        let passed = Trace { benchmarks: vec![("a".into(), Reach::Own)], ..stopped() };
        assert_eq!([Trace::default(), passed, stopped()].map(counts), [true, true, false]);
    }
}
