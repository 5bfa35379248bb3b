//! Samples a program that this process starts, with every thread and process that it starts.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::slice;

use super::history::{History, Task};
use super::space::AddressSpace;
use super::tally::Tally;
use super::{findings_of, paths_of, unwound};
use crate::{Measured, Profile, ThreadProfile, ThreadStack};
use paceline_host::observe::{Activity, Runnable};
use paceline_host::timeline::{holds, length, overlap};
use paceline_worker::platform::sampler::Scope;
use paceline_worker::sampling::capture::{self, Capture};
use paceline_worker::sampling::{Sample, SamplePlan};

/// The samples of one run, before it is known which of them count.
pub struct Trace {
    capture: Capture,
    plan: SamplePlan,
}

impl Trace {
    /// `workload` starts the program and waits for it. The error says why it cannot be sampled.
    pub fn of(workload: &mut dyn Runnable, plan: &SamplePlan) -> Result<Self, String> {
        let capture = capture::during(workload, 1, plan, Scope::Programs)?;
        Ok(Self { capture, plan: plan.clone() })
    }

    /// Code under the path `own` is the project's, and the rest is named with its file.
    pub fn profile(mut self, measured: &dyn Measured, own: &Path) -> Profile {
        if let Some(time) = measured.known_until() {
            self.capture.cut_off_at(time);
        }
        let end = self.capture.end();
        let history = History::replay(std::mem::take(&mut self.capture.sideband), own, end);
        let mut samples = vec![Vec::new(); history.tasks.len()];
        self.capture.samples.sort_by_key(|sample| sample.time);
        for sample in &self.capture.samples {
            history.task_at(sample.thread, sample.time).inspect(|at| samples[*at].push(sample));
        }

        let (mut tally, mut threads) = (Tally::default(), Vec::new());
        let sampled = self.capture.coverage();
        for (index, (task, mut samples)) in history.tasks.iter().zip(samples).enumerate() {
            let spans =
                overlap(&measured.spans(task.process, task.thread), slice::from_ref(&(0..end)));
            samples.retain(|sample| holds(&spans, sample.time));
            let space = &history.spaces[task.space];
            let samples = Vec::from_iter(samples.into_iter().map(|it| unwound(it, space)));
            threads.extend(thread_profile(task, &spans, &samples, space));
            paths_of(samples.into_iter(), space, sampled.interval)
                .for_each(|path| tally.charge_path(path, index == 0));
        }
        let findings = findings_of(tally, &sampled, 1, self.plan.root.as_deref());
        Profile { findings, threads, coverage: sampled.within_limit }
    }
}

/// `None` for a thread that was never measured.
fn thread_profile(
    task: &Task,
    spans: &[Range<u64>],
    samples: &[(&Sample, Vec<u64>)],
    space: &AddressSpace,
) -> Option<ThreadProfile> {
    let (running, waiting) = (overlap(&task.running, spans), overlap(&task.waiting, spans));
    let seconds = |spans: &[Range<u64>]| length(spans) as f64 / 1e9;
    let mut stacks: HashMap<&[u64], f64> = HashMap::new();
    let mut previous = 0;
    for (sample, addresses) in samples.iter().filter(|it| it.0.activity != Activity::Waiting) {
        let cpu_time = stacks.entry(addresses).or_default();
        // Where the kernel's own code is not sampled, its time goes to the next sample after it.
        // Otherwise a thread that spins through system calls would seem to spin very little.
        *cpu_time += seconds(&overlap(slice::from_ref(&(previous..sample.time)), &running));
        previous = sample.time;
    }
    let stack = |(addresses, cpu_time): (&[u64], f64)| {
        let frames = addresses.iter().flat_map(|at| space.frames_at(*at));
        let frames = frames.map(|frame| (frame.function, frame.module)).collect();
        ThreadStack { frames, at_spin_hint: space.is_at_spin_hint(addresses[0]), cpu_time }
    };
    let stacks = stacks.into_iter().map(stack).collect();
    (!running.is_empty() || !waiting.is_empty()).then(|| ThreadProfile {
        name: task.name.clone(),
        cpu_time: seconds(&running),
        wait_time: seconds(&waiting),
        stacks,
    })
}
