//! Counts events around the timed code.

mod allocations;
pub mod counter_set;
pub mod events;
mod meter;
pub mod obstacle;
mod plan;
mod schedule;
mod sections;
mod tally;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex, PoisonError};

pub use plan::{CountPlan, RawEvent};
pub use schedule::{Machine, Schedule};
pub use sections::MAX_SECTIONS;

use self::events::Event;
use self::tally::Tally;
use crate::observe::{Findings, Runnable};
use crate::platform::allocator;
use crate::platform::counting::{Host, Kernel};
use crate::platform::malloc_hooks::Hooks;
use paceline_model::metric::name;

/// Runs the workload once for each pass that the events need, and gives counts per iteration.
pub fn count(workload: &mut dyn Runnable, iterations: u64, plan: &CountPlan) -> Findings {
    let schedule = schedule(plan);
    let steps = steps(&schedule, allocator::is_installed(), iterations);
    carry_out(&Host, &schedule, &steps, workload, iterations, plan)
}

/// Counts allocations alone, in a program that need not have a counting allocator.
///
/// `None` if it has none, and its own allocator does not pass each request on to the C library's.
pub fn count_allocations(workload: &mut dyn Runnable, iterations: u64) -> Option<Findings> {
    let _hooks = if allocator::is_installed() { None } else { Some(Hooks::install()?) };
    let mut tally = Tally::default();
    allocations::count(workload, iterations, &mut tally);
    if iterations > 1 {
        allocations::count_peak(workload, &mut tally);
    }
    Some(tally.finish())
}

/// The most times that [`count`] runs the workload when nothing limits it.
pub fn passes(plan: &CountPlan) -> u32 {
    steps(&schedule(plan), allocator::is_installed(), u64::MAX).len() as u32
}

/// What this machine can count of a plan. It is found out once, and not for each benchmark.
pub fn schedule(plan: &CountPlan) -> Arc<Schedule> {
    static LATEST: Mutex<Option<(CountPlan, Arc<Schedule>)>> = Mutex::new(None);
    let plan = CountPlan { pass_limit: None, ..plan.clone() };
    let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
    latest.take_if(|(known, _)| *known != plan);
    let probe = || (plan.clone(), Arc::new(Schedule::probe(&Host, Machine::host(), &plan)));
    Arc::clone(&latest.get_or_insert_with(probe).1)
}

/// One run of the workload.
enum Step<'a> {
    /// The software counts, with the hardware events that matter most.
    First(&'a [Event]),
    Hardware(&'a [Event]),
    Allocations,
    Peak,
}

/// The most useful first.
fn steps(schedule: &Schedule, allocator: bool, iterations: u64) -> Vec<Step<'_>> {
    let mut passes = schedule.passes.iter();
    let mut steps = vec![Step::First(passes.next().map_or(&[], Vec::as_slice))];
    steps.extend(allocator.then_some(Step::Allocations));
    steps.extend(passes.map(|events| Step::Hardware(events)));
    steps.extend((allocator && iterations > 1).then_some(Step::Peak));
    steps
}

impl Step<'_> {
    fn metrics(&self) -> Vec<String> {
        match self {
            Self::First(events) | Self::Hardware(events) => {
                events.iter().map(|event| event.metric.clone()).collect()
            }
            Self::Allocations => vec![name::ALLOCATIONS.into(), name::ALLOCATED_BYTES.into()],
            Self::Peak => vec![name::PEAK_ALLOCATED_BYTES.into()],
        }
    }
}

fn carry_out(
    kernel: &dyn Kernel,
    schedule: &Schedule,
    steps: &[Step],
    workload: &mut dyn Runnable,
    iterations: u64,
    plan: &CountPlan,
) -> Findings {
    let limit = plan.pass_limit.map_or(steps.len(), |limit| steps.len().min(limit.get() as usize));
    let mut tally = Tally::default();
    tally.left_out.extend(steps[limit..].iter().flat_map(Step::metrics));
    // One cause for everything is said once, with the hardware.
    let other_gaps = schedule.gaps.iter().filter(|(_, why)| {
        schedule.no_hardware.as_ref().is_none_or(|hardware| hardware.cause != why.cause)
    });
    tally.missing.extend(other_gaps.cloned());
    for step in &steps[..limit] {
        match *step {
            Step::First(hardware) | Step::Hardware(hardware) => {
                let usage = matches!(step, Step::First(_));
                let migrations = usage && !schedule.lacks(name::MIGRATIONS);
                let pass = meter::Pass { hardware, usage, migrations };
                tally.add(meter::run(kernel, &schedule.machine, &pass, workload, iterations));
            }
            Step::Allocations => allocations::count(workload, iterations, &mut tally),
            Step::Peak => allocations::count_peak(workload, &mut tally),
        }
    }
    let mut findings = tally.finish();
    findings.unavailable.splice(..0, about_hardware(schedule));
    findings
}

/// What is said once a run about the CPU's counters.
pub fn about_hardware(schedule: &Schedule) -> Option<String> {
    let fallback =
        if cfg!(unix) { " CPU time, faults and switches come from getrusage." } else { "" };
    match &schedule.no_hardware {
        Some(obstacle) => Some(format!("Cannot count hardware events: {obstacle}.{fallback}")),
        None if schedule.machine.core_kinds.is_empty() || schedule.passes.is_empty() => None,
        None => Some("This CPU has several kinds of core, and counts are summed over all.".into()),
    }
}
