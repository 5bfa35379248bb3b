//! Allocations, their bytes and their peak, in processes of their own and with any allocator.
//!
//! A worker watches Rust's default allocator by itself. For another, the bench target is compiled
//! again. Counts do not depend on the machine's load, so the sides can run at the same time.

use std::time::Instant;

use paceline_host::observe::Findings;
use paceline_model::metric::name;
use paceline_worker::protocol::Inspection;

use super::inspector::Inspector;
use super::profile_plan::{ProfilePlan, Subject};
use crate::evidence::SLOW;
use crate::settings::Settings;
use crate::variant::Executable;
use crate::variant::counting::Counting;

/// Nearly every row is counted, so unless a verdict rests on it, it gets only this long.
const BRIEF_SECONDS: f64 = 0.002;
const GATING_SECONDS: f64 = 0.02;
const BRIEF_WARM_UP_SECONDS: f64 = 0.02;
/// The lead-in and the count, for the mean and for the peak, each slowed by the counting.
const PATIENCE: u32 = 8;

/// What both sides run of one benchmark. It is the same, since a growing buffer makes the mean
/// depend on the number of iterations.
#[derive(Clone, Copy)]
struct Pass {
    index: usize,
    iterations: u64,
    lead_in: u64,
    warms_up: bool,
}

/// `together` is how many sides may be alive at once.
pub fn count(plans: &mut [ProfilePlan], together: usize, settings: &Settings) {
    let pass = |index: usize| {
        let subjects = || plans.iter().map(|side_plan| &side_plan.subjects[index]);
        let needs = subjects().next()?.needs;
        let is_lacking = subjects().any(|it| it.count(name::PEAK_ALLOCATED_BYTES).is_none());
        let seconds = if needs.counts { GATING_SECONDS } else { BRIEF_SECONDS };
        let iterations = 1 << subjects().map(|it| it.iterations_in(seconds)).min()?.max(1).ilog2();
        let is_brief = !needs.counts && !needs.explanation;
        let is_slow = subjects().any(|it| it.calibration.turn >= SLOW);
        (needs.memory && is_lacking).then(|| Pass {
            index,
            iterations,
            lead_in: if is_slow && !needs.counts { 0 } else { iterations },
            warms_up: !is_brief || subjects().all(|it| it.warm_up.seconds <= BRIEF_WARM_UP_SECONDS),
        })
    };
    let passes = &Vec::from_iter((0..plans[0].subjects.len()).filter_map(pass));
    for plans in plans.chunks_mut(together).filter(|_| !passes.is_empty()) {
        std::thread::scope(|scope| {
            for side_plan in plans {
                scope.spawn(move || count_side(side_plan, passes, settings));
            }
        });
    }
}

fn count_side(side_plan: &mut ProfilePlan, passes: &[Pass], settings: &Settings) {
    let left = count_in(side_plan.executable, side_plan, passes, settings);
    let Some(first) = left.first() else { return };
    let why = match Counting::build(side_plan.build, side_plan.executable) {
        _ if !cfg!(target_os = "linux") => {
            "on this system they need `CountingAllocator`".to_owned()
        }
        Ok(counting) if count_in(&counting.executable, side_plan, left, settings).is_empty() => {
            return;
        }
        Ok(_) => "its allocator could not be wrapped; wrap it in `CountingAllocator`".to_owned(),
        Err(error) => {
            let cause = format!("{error:#}");
            let cause = cause.lines().next().unwrap_or_default();
            format!("its allocator cannot be watched, and {cause}; wrap it in `CountingAllocator`")
        }
    };
    let note = format!("The allocations of {} are not counted: {why}.", side_plan.executable.key);
    side_plan.subjects[first.index].found.push(Findings::unavailable(note));
}

/// Returns the passes that are left because the program's allocator cannot be watched.
fn count_in<'a>(
    executable: &Executable,
    side_plan: &mut ProfilePlan,
    passes: &'a [Pass],
    settings: &Settings,
) -> &'a [Pass] {
    let (ids, warm_ups) = (side_plan.ids, side_plan.warm_ups.clone());
    let mut inspector =
        Inspector::new(executable, ids, Vec::new(), warm_ups, settings.startup_timeout());
    for (done, pass) in passes.iter().enumerate() {
        let subject = &mut side_plan.subjects[pass.index];
        if is_out_of_time(subject) {
            let note = "The budget left no time to count some allocations; raise --budget.";
            subject.found.push(Findings::unavailable(note.to_owned()));
            continue;
        }
        let outcome = inspector.visit(subject.surveyed, |worker| {
            if pass.warms_up {
                subject.warm_up.run(worker, subject.policy.timeout)?;
            }
            let Pass { iterations, lead_in, .. } = *pass;
            let inspection = Inspection::Allocations { iterations, lead_in };
            worker.inspect(inspection, PATIENCE * subject.policy.timeout)
        });
        if outcome.as_ref().is_ok_and(|found| found.metrics.is_empty()) {
            return &passes[done..];
        }
        subject.record_native(outcome, "Its allocations were not counted");
    }
    &[]
}

fn is_out_of_time(subject: &Subject) -> bool {
    !subject.needs.counts && subject.deadline.is_some_and(|deadline| Instant::now() > deadline)
}
