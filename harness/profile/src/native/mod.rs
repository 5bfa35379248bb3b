//! The profiler: samples are unwound, symbolised and then added up by function.

// Only the reporter samples whole programs, and every user compiles the harness.
#![cfg_attr(not(feature = "programs"), allow(dead_code))]

#[cfg(feature = "programs")]
mod history;
mod image;
#[cfg(feature = "programs")]
mod program;
mod space;
mod spin;
mod tally;
mod unwind;

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

#[cfg(feature = "programs")]
pub use program::Trace;
use space::AddressSpace;
use tally::Tally;

use super::Address;
use paceline_host::observe::{Activity, CallPath, Findings, Frame};
use paceline_model::Metric;
use paceline_model::metric::{name, source, unit};
use paceline_worker::sampling::{Coverage, MemoryMap, Recording, Sample};

/// The files that the process had loaded must be as they were. Source under `root` is located from it.
pub fn symbolise(recording: &Recording, root: Option<&Path>) -> Findings {
    let space = AddressSpace::new(&recording.map);
    let tally = tally_samples(recording, &space);
    findings_of(tally, &recording.coverage, recording.iterations, root)
}

fn findings_of(tally: Tally, sampled: &Coverage, iterations: u64, root: Option<&Path>) -> Findings {
    let coverage = sampled.share();
    let seconds_each = sampled.interval.as_secs_f64() / coverage / iterations.max(1) as f64;
    let mut findings = tally.findings(root, &|samples| {
        let mut time = Metric::new(samples * seconds_each, unit::SECONDS, source::SAMPLING);
        time.coverage = (coverage < 1.0).then_some(coverage);
        let samples = Metric::new(samples, unit::COUNT, source::SAMPLING);
        [(name::CPU_TIME.to_owned(), time), (name::SAMPLES.to_owned(), samples)].into()
    });
    findings.paths = tally.into_paths(seconds_each);
    findings.stacks = crate::stacks(&findings.paths);
    findings.notes.extend(caveats(sampled));
    findings
}

/// Adds up exact costs by function, as samples are. `metric` is a name and how to make its value.
pub fn charge_addresses(
    costs: &[(Address, f64)],
    map: &MemoryMap,
    root: Option<&Path>,
    (name, metric): (&str, &dyn Fn(f64) -> Metric),
) -> Findings {
    let space = AddressSpace::new(map);
    let (mut tally, mut chains) = (Tally::default(), HashMap::<_, f64>::new());
    for (address, cost) in costs {
        let frames = match &address.object {
            Some(object) => space.frames_in(object, address.value),
            None => space.frames_at(address.value),
        };
        tally.charge(&frames[0], *cost);
        let chain = frames.into_iter().rev().map(|frame| Frame { column: 0, ..frame });
        *chains.entry(Vec::from_iter(chain)).or_default() += cost;
    }
    let path = |(frames, cost)| CallPath { frames, cost, ..CallPath::default() };
    Findings {
        paths: chains.into_iter().map(path).collect(),
        ..tally.findings(root, &|cost| [(name.to_owned(), metric(cost))].into())
    }
}

/// One path for each stack that the samples have, innermost frame first, with its cost in intervals.
fn paths_of<'a>(
    samples: impl Iterator<Item = (&'a Sample, Vec<u64>)>,
    space: &AddressSpace,
    interval: Duration,
) -> impl Iterator<Item = CallPath> {
    let mut totals: HashMap<_, (f64, f64)> = HashMap::new();
    for (sample, addresses) in samples {
        let (cost, count) = totals.entry((addresses, sample.activity)).or_default();
        *count += 1.0;
        *cost += match sample.stands_for {
            Duration::ZERO => 1.0,
            time => time.div_duration_f64(interval),
        };
    }
    totals.into_iter().map(|((addresses, activity), (cost, samples))| {
        let frames = addresses.iter().flat_map(|at| space.frames_at(*at)).collect();
        CallPath { frames, activity, cost, samples }
    })
}

fn unwound<'a>(sample: &'a Sample, space: &AddressSpace) -> (&'a Sample, Vec<u64>) {
    (sample, unwind::addresses(sample.registers, &sample.stack, |at| space.rule_at(at)))
}

fn tally_samples(recording: &Recording, space: &AddressSpace) -> Tally {
    let mut tally = Tally::default();
    let (own, others): (Vec<_>, Vec<_>) =
        recording.samples.iter().partition(|sample| sample.process == recording.process);
    for is_main in [true, false] {
        let samples = own.iter().filter(|it| (it.thread == it.process) == is_main);
        let samples = samples.map(|sample| unwound(sample, space));
        paths_of(samples, space, recording.coverage.interval)
            .for_each(|path| tally.charge_path(path, is_main));
    }
    let samples = others.iter().filter(|it| it.activity != Activity::Waiting).count() as f64;
    if samples > 0.0 {
        let frames = vec![Frame { function: "[child processes]".into(), ..Frame::default() }];
        tally
            .charge_path(CallPath { frames, cost: samples, samples, ..CallPath::default() }, false);
    }
    tally
}

fn caveats(sampled: &Coverage) -> Vec<String> {
    let mut notes = Vec::new();
    if sampled.lost_share >= 0.01 {
        notes.push(format!(
            "{:.0}% of the stack samples were lost; a longer `hotspots.sampling_interval` avoids that.",
            sampled.lost_share * 100.0
        ));
    }
    if sampled.within_limit < 1.0 {
        notes.push(format!(
            "Sampling reached its `data_limit` after {:.0}% of the timed code.",
            sampled.within_limit * 100.0
        ));
    }
    if sampled.throttled {
        let note = "The kernel throttled sampling, so functions' times are too low; a longer `hotspots.sampling_interval` avoids that.";
        notes.push(note.to_owned());
    }
    notes
}
