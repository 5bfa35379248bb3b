//! Counting and sampling, on the real processor.
//!
//! Each has processes of its own, because sampling starts a thread, after which the C library's
//! allocator takes locks and so runs more instructions.

use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use paceline_host::counters::CountPlan;
use paceline_host::observe::Findings;
use paceline_model::metric::name;
use paceline_worker::protocol::{Inspection, Slice};
use paceline_worker::sampling::{SamplePlan, sees_kernel};

use super::conclusion::SEEN_WHOLE;
use super::inspector::Inspector;
use super::profile_plan::{ProfilePlan, Subject};
use crate::aggregate::blend;
use crate::evidence::SLOW;
use crate::measure::lab::{Fault, Worker};
use crate::settings::Settings;

const COUNTING_SECONDS: f64 = 0.02;
/// The sides take turns of this length, so that the machine's drift falls on both.
const SAMPLING_SECONDS: f64 = 0.04;
const SAMPLING_TURNS: f64 = 4.0;
/// A change that the first batch of turns leaves in doubt gets more, with this interval.
const MAX_BATCHES: usize = 3;
const CLOSER_INTERVAL: Duration = Duration::from_micros(50);
/// A slow benchmark gets a longer interval, unless one is set.
const MAX_SAMPLES: f64 = 5000.0;
/// A program that fills every CPU keeps the sampler waiting, and a full buffer loses its switches too.
const PARALLEL_INTERVAL: Duration = Duration::from_micros(500);
/// A call of `count` runs the benchmark once for each group of events.
const MAX_PASSES: u32 = 8;
/// Processes for a count that has a threshold and differs from one process to the next.
const NOISY_REPEATS: usize = 10;

pub fn count(plans: &mut [ProfilePlan], settings: &Settings) {
    let repeats_of = |subject: &Subject| {
        let mut gated = subject.policy.count_thresholds.keys();
        // A command's turns have judged those already.
        let is_noisy =
            gated.any(|it| !name::is_exact_count(it) && !subject.surveyed.details.has(it));
        if is_noisy { NOISY_REPEATS } else { 1 }
    };
    let wanted = Vec::from_iter(plans[0].subjects.iter().map(repeats_of));
    let mut passes = vec![vec![Vec::new(); wanted.len()]; plans.len()];
    for repeat in 0..wanted.iter().copied().max().unwrap_or(0) {
        let mut inspectors: Vec<_> =
            plans.iter().map(|side_plan| side_plan.inspector(settings)).collect();
        for index in (0..wanted.len()).filter(|index| repeat < wanted[*index]) {
            for side in in_turn(plans.len(), repeat) {
                let subject = &mut plans[side].subjects[index];
                if subject.needs.counts || subject.has_time_to_explain(subject.calibration.turn) {
                    let count =
                        |inspector: &mut Inspector| count_once(inspector, subject, settings);
                    passes[side][index].push(alone(&mut inspectors, side, count));
                }
            }
        }
    }
    let subjects = plans.iter_mut().flat_map(|side_plan| &mut side_plan.subjects);
    for (subject, passes) in subjects.zip(passes.into_iter().flatten()) {
        subject.record_native(Result::from_iter(passes).map(blend), "It has no counts");
    }
}

fn count_once(
    inspector: &mut Inspector,
    subject: &Subject,
    settings: &Settings,
) -> Result<Findings, Fault> {
    let is_brief = subject.calibration.turn >= SLOW && subject.policy.count_thresholds.is_empty();
    // The first two passes have instructions and allocations.
    let pass_limit = NonZeroU32::new(2).filter(|_| is_brief);
    let plan = CountPlan { pass_limit, ..settings.counters.plan() };
    let inspection =
        Inspection::Count { iterations: subject.iterations_in(COUNTING_SECONDS), plan };
    warm_up(inspector, subject)?;
    inspector.inspect(subject.surveyed, inspection, subject.policy.timeout * MAX_PASSES)
}

/// Base and head, then head and base: a steady drift then cancels.
fn in_turn(sides: usize, turn: usize) -> impl Iterator<Item = usize> {
    (0..sides).map(move |side| (side + turn) % sides)
}

/// After each batch of turns, `conclude` is told whether another is possible, and says if it is done.
pub fn sample(
    plans: &mut [ProfilePlan],
    settings: &Settings,
    conclude: impl Fn(&mut [ProfilePlan], usize, bool) -> bool,
) {
    let mut inspectors: Vec<_> =
        plans.iter().map(|side_plan| side_plan.inspector(settings)).collect();
    for index in 0..plans[0].subjects.len() {
        let longest = plans
            .iter()
            .map(|side_plan| side_plan.subjects[index].calibration.turn)
            .fold(SAMPLING_SECONDS, f64::max);
        let seconds = longest * plans.len() as f64;
        if !plans.iter_mut().all(|side_plan| side_plan.subjects[index].has_time_to_explain(seconds))
        {
            conclude(plans, index, false);
            continue;
        }
        let mut batch = Batch { index, number: 0, longest_call: longest, by_signal: false };
        for number in 0..MAX_BATCHES {
            batch.number = number;
            sample_batch(plans, &mut inspectors, batch, settings);
            if number == 0 && needs_signals(plans, index) {
                batch = Batch { number: 1, by_signal: true, ..batch };
                plans.iter_mut().for_each(|side_plan| side_plan.subjects[index].passes.clear());
                sample_batch(plans, &mut inspectors, batch, settings);
            }
            let can_go_on = |side_plan: &ProfilePlan| {
                let Subject { was_sampled, deadline, .. } = side_plan.subjects[index];
                was_sampled && deadline.is_none_or(|deadline| Instant::now() < deadline)
            };
            let may_wait =
                number + 1 < MAX_BATCHES && longest < SLOW && plans.iter().all(can_go_on);
            if conclude(plans, index, may_wait) {
                break;
            }
        }
    }
}

/// A few turns of both sides in one benchmark.
#[derive(Clone, Copy)]
struct Batch {
    index: usize,
    number: usize,
    /// Seconds that a turn takes on the slower side.
    longest_call: f64,
    by_signal: bool,
}

/// Whether the samples have missed much of a change's time, for want of permission to see the kernel.
fn needs_signals(plans: &[ProfilePlan], index: usize) -> bool {
    let subjects = || plans.iter().map(|side_plan| &side_plan.subjects[index]);
    let has_one_thread = |it: &Subject| !it.calibration.threaded && !it.calibration.is_command;
    let is_missing_time = |subject: &Subject| {
        let paths = subject.passes.iter().flat_map(|pass| &pass.paths);
        let seen = paths.map(|path| path.cost).sum::<f64>() / subject.passes.len() as f64;
        subject.time.is_some_and(|time| seen < SEEN_WHOLE * time)
    };
    !sees_kernel()
        && subjects().all(|it| it.was_sampled && it.needs.blame.is_some() && has_one_thread(it))
        && subjects().any(is_missing_time)
}

fn sample_batch(
    plans: &mut [ProfilePlan],
    inspectors: &mut [Inspector],
    batch: Batch,
    settings: &Settings,
) {
    let Batch { index, longest_call, .. } = batch;
    let turns = (SAMPLING_TURNS * SAMPLING_SECONDS / longest_call).round().max(1.0) as usize;
    let mut passes: Vec<Result<Vec<Findings>, Fault>> = vec![Ok(Vec::new()); plans.len()];
    for turn in 0..turns {
        for side in in_turn(plans.len(), turn) {
            let Ok(taken) = &mut passes[side] else { continue };
            let (side_plan, subject) = (&plans[side], &plans[side].subjects[index]);
            let outcome = alone(inspectors, side, |inspector| {
                if (batch.number, turn) == (0, 0) {
                    warm_up(inspector, subject)?;
                }
                let inspection = sampling(side_plan, subject, batch, settings);
                inspector.inspect(subject.surveyed, inspection, 2 * subject.policy.timeout)
            });
            match outcome {
                Ok(findings) => taken.push(findings),
                Err(fault) => passes[side] = Err(fault),
            }
        }
    }
    for (side_plan, passes) in plans.iter_mut().zip(passes) {
        let subject = &mut side_plan.subjects[index];
        subject.was_sampled =
            passes.as_ref().is_ok_and(|it| it.iter().all(|it| it.unavailable.is_empty()));
        match passes {
            Ok(passes) => subject.passes.extend(passes),
            // It may not expect a signal to interrupt it.
            Err(fault) if batch.by_signal => subject.record(Err(fault), "It was not sampled"),
            Err(fault) => subject.record_native(Err(fault), "It was not sampled"),
        }
    }
}

fn sampling(
    side_plan: &ProfilePlan,
    subject: &Subject,
    Batch { number, longest_call, by_signal, .. }: Batch,
    settings: &Settings,
) -> Inspection {
    let mut plan = SamplePlan { by_signal, ..settings.hotspots.plan(&side_plan.root) };
    if settings.hotspots.sampling_interval.is_none() {
        if number > 0 {
            plan.interval = CLOSER_INTERVAL;
        }
        plan.interval = plan.interval.max(Duration::from_secs_f64(longest_call / MAX_SAMPLES));
        if subject.calibration.is_command && subject.calibration.threaded {
            plan.interval = plan.interval.max(PARALLEL_INTERVAL);
        }
    }
    Inspection::Sample { iterations: subject.iterations_in(SAMPLING_SECONDS), plan }
}

/// Brings the process to the state that was timed, past any lazy initialisation.
fn warm_up(inspector: &mut Inspector, subject: &Subject) -> Result<(), Fault> {
    inspector.visit(subject.surveyed, |worker| {
        subject.warm_up.run(worker, subject.policy.timeout)?;
        if !subject.calibration.is_command || subject.calibration.turn < SLOW {
            worker.run(Slice::whole(subject.calibration.iterations), subject.policy.timeout)?;
        }
        Ok(())
    })
}

/// Acts on one side while the others are stopped.
fn alone<T>(inspectors: &mut [Inspector], side: usize, act: impl FnOnce(&mut Inspector) -> T) -> T {
    let set_others_paused = |inspectors: &mut [Inspector], paused| {
        let others = inspectors.iter_mut().enumerate().filter(|(other, _)| *other != side);
        others.for_each(|(_, inspector)| inspector.set_paused(paused));
    };
    set_others_paused(inspectors, true);
    let outcome = act(&mut inspectors[side]);
    set_others_paused(inspectors, false);
    outcome
}
