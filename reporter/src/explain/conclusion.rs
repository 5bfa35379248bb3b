//! Turns a benchmark's passes of sampling into what is stored: its profile, and its causes.

use std::collections::BTreeMap;
use std::sync::Arc;

use paceline_host::observe::{CallPath, Findings, Frame};
use paceline_model::PartKind;
use paceline_model::metric::name;
use paceline_profile::names;
use paceline_worker::sampling::sees_kernel;

use super::attribution::{Attribution, Costs};
use super::profile_plan::{ProfilePlan, Subject};
use crate::aggregate::blend;
use crate::sides::{Sides, Which};

/// Samples that add up to this share of the measured time have seen all of it. The rest is the
/// difference between two moments of one machine.
pub const SEEN_WHOLE: f64 = 0.8;
const UNSEEN: &str = "Time in the kernel and time spent waiting were not sampled, so no function is \
    charged with them; run `sudo sysctl kernel.perf_event_paranoid=1`.";

/// Returns false, and leaves the passes, if it `may_wait` and more samples could change the answer.
///
/// `attribution` is asked for only if the benchmark has a change to explain.
pub fn conclude<'a, 'b: 'a>(
    plans: &mut [ProfilePlan],
    index: usize,
    attribution: impl Fn() -> Option<&'a Attribution<'b>>,
    may_wait: bool,
) -> bool {
    if let [base, head] = plans
        && let Some(times) = times_to_blame([&base.subjects[index], &head.subjects[index]])
        && let Some(attribution) = attribution()
    {
        return blame(Sides { base, head }, index, times, attribution, may_wait);
    }
    for subject in plans.iter_mut().map(|side_plan| &mut side_plan.subjects[index]) {
        let findings = blend(std::mem::take(&mut subject.passes));
        keep(subject, findings);
    }
    true
}

/// Both sides' times, if there is a change to divide and costs to divide it by.
fn times_to_blame([base, head]: [&Subject; 2]) -> Option<Sides<f64>> {
    let times = Sides { base: base.time, head: head.time }.both()?;
    let has_samples = [base, head].iter().any(|it| it.passes.iter().any(|it| !it.paths.is_empty()));
    let is_sampled = has_samples && base.was_sampled && head.was_sampled;
    let is_counted = !base.counted.is_empty() && !head.counted.is_empty();
    let can_blame = match head.needs.blame? {
        name::TIME => (is_sampled || is_counted) && times.base != times.head,
        _ => is_counted,
    };
    can_blame.then_some(times)
}

fn blame(
    mut plans: Sides<&mut ProfilePlan>,
    index: usize,
    times: Sides<f64>,
    attribution: &Attribution,
    may_wait: bool,
) -> bool {
    let mut sampled = Sides::from_fn(|side| blend(plans[side].subjects[index].passes.clone()));
    let mut timed = Sides::<Vec<CallPath>>::default();
    let renamed =
        attribution.correct(Sides { base: &mut sampled.base.paths, head: &mut sampled.head.paths });
    for side in Which::BOTH {
        rename(plans[side], index, &mut sampled[side], &renamed[side]);
        let total = total(&sampled[side].paths);
        let is_all_seen = sees_kernel() || total >= SEEN_WHOLE * times[side];
        timed[side].clone_from(&sampled[side].paths);
        if is_all_seen {
            timed[side].iter_mut().for_each(|path| path.cost *= times[side] / total);
        } else if total > 0.0 {
            sampled[side].unavailable.push(UNSEEN.to_owned());
        }
    }
    let counted = Sides::from_fn(|side| &plans[side].subjects[index].counted[..]);
    let costs = Costs { sampled: timed.as_ref().map(Vec::as_slice), counted, times };
    let suspects = match plans.head.subjects[index].needs.blame {
        Some(name::TIME) => attribution.suspects(costs),
        _ => attribution.suspects_by_count(costs),
    };
    if may_wait && !suspects.are_settled() {
        return false;
    }
    plans.head.subjects[index].causes = Some(attribution.causes(suspects, costs));
    for side in Which::BOTH {
        keep(&mut plans[side].subjects[index], std::mem::take(&mut sampled[side]));
    }
    true
}

/// Gives merged functions the names that their callers know them by.
fn rename(
    side_plan: &mut ProfilePlan,
    index: usize,
    sampled: &mut Findings,
    renamed: &BTreeMap<Arc<str>, Frame>,
) {
    let (root, subject) = (side_plan.root.canonicalize().ok(), &mut side_plan.subjects[index]);
    for part in subject.found.iter_mut().chain([sampled]).flat_map(|it| &mut it.parts) {
        if let Some(Frame { function, line, .. }) = renamed.get(&*part.name) {
            part.name = function.to_string();
            part.location =
                line.as_ref().map(|(file, line)| names::locate(file, Some(*line), root.as_deref()));
        }
    }
    for frame in subject.counted.iter_mut().flat_map(|path| &mut path.frames) {
        if let Some(right) = renamed.get(&frame.function) {
            frame.clone_from(right);
        }
    }
}

fn keep(subject: &mut Subject, mut findings: Findings) {
    let paths = std::mem::take(&mut findings.paths);
    findings.stacks = paceline_profile::stacks(&paths);
    // Several threads can together spend more time than passes.
    let is_serial = !subject.calibration.threaded;
    if let Some(time) = subject.time.filter(|time| is_serial && total(&paths) >= SEEN_WHOLE * time)
    {
        scale(&mut findings, time / total(&paths));
    }
    subject.found.push(findings);
    (subject.passes, subject.counted) = (Vec::new(), Vec::new());
}

/// Being sampled slows a benchmark, and no function may seem to cost more than the whole.
fn scale(findings: &mut Findings, factor: f64) {
    if !factor.is_finite() {
        return;
    }
    findings.stacks.iter_mut().for_each(|stack| stack.seconds *= factor);
    let functions = findings.parts.iter_mut().filter(|part| part.kind == PartKind::Function);
    for time in functions.filter_map(|function| function.metrics.get_mut(name::CPU_TIME)) {
        time.repeats.iter_mut().chain([&mut time.value]).for_each(|value| *value *= factor);
    }
}

fn total(paths: &[CallPath]) -> f64 {
    paths.iter().map(|path| path.cost).sum()
}
