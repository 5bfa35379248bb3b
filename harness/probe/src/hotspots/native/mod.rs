//! The profiler: samples are captured, unwound, symbolised and then added up by function.

// Only the reporter samples whole programs, and every user compiles the harness.
#![cfg_attr(not(feature = "internal-reporter"), allow(dead_code))]

mod capture;
#[cfg(feature = "internal-reporter")]
mod history;
mod image;
#[cfg(feature = "internal-reporter")]
mod program;
mod space;
mod spin;
mod tally;
mod unwind;

use std::collections::HashMap;
use std::path::Path;

use capture::Capture;
#[cfg(feature = "internal-reporter")]
pub use program::Trace;
use space::AddressSpace;
use tally::Tally;

use super::{Address, MemoryMap, SamplePlan};
use crate::model::Metric;
use crate::model::metric::{name, source, unit};
use crate::observe::{Findings, Workload};
use crate::platform::sampler::{Refusal, Sample, Scope};

/// Runs the workload once, for this many iterations, and samples the stacks of its timed code.
///
/// Where the kernel refuses, the workload does not run and the findings say why.
pub fn sample(workload: &mut dyn Workload, iterations: u64, plan: &SamplePlan) -> Findings {
    let capture = match capture::during(workload, iterations, plan, Scope::OwnThreads) {
        Ok(capture) => capture,
        Err(refusal) => {
            return Findings { unavailable: vec![explain(&refusal)], ..Findings::default() };
        }
    };
    let process = std::process::id();
    let space = AddressSpace::new(&MemoryMap::of(process));
    findings_of(&tally_samples(&capture.samples, process, &space), &capture, iterations, plan)
}

fn findings_of(tally: &Tally, capture: &Capture, iterations: u64, plan: &SamplePlan) -> Findings {
    let coverage = capture.coverage();
    let seconds_each = capture.interval.as_secs_f64() / coverage / iterations.max(1) as f64;
    let mut findings = tally.findings(plan.root.as_deref(), &|samples| {
        let mut time = Metric::new(samples * seconds_each, unit::SECONDS, source::SAMPLING);
        time.coverage = (coverage < 1.0).then_some(coverage);
        let samples = Metric::new(samples, unit::COUNT, source::SAMPLING);
        [(name::CPU_TIME.to_owned(), time), (name::SAMPLES.to_owned(), samples)].into()
    });
    findings.stacks = tally.stacks(seconds_each);
    findings.notes.extend(caveats(capture));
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
    let mut tally = Tally::default();
    for (address, cost) in costs {
        let frames = match &address.object {
            Some(object) => space.frames_in(object, address.value),
            None => space.frames_at(address.value),
        };
        tally.charge(&frames[0], *cost);
    }
    tally.findings(root, &|cost| [(name.to_owned(), metric(cost))].into())
}

fn tally_samples(samples: &[Sample], process: u32, space: &AddressSpace) -> Tally {
    let mut tally = Tally::default();
    let mut counts: HashMap<Vec<u64>, f64> = HashMap::new();
    for sample in samples {
        if sample.process == process {
            let addresses =
                unwind::addresses(sample.registers, &sample.stack, |at| space.rule_at(at));
            *counts.entry(addresses).or_default() += 1.0;
        } else {
            tally.charge_stack([image::Frame::placeholder("[child processes]")].into_iter(), 1.0);
        }
    }
    for (addresses, count) in counts {
        tally.charge_stack(addresses.iter().flat_map(|at| space.frames_at(*at)), count);
    }
    tally
}

fn caveats(capture: &Capture) -> Vec<String> {
    let mut notes = Vec::new();
    if capture.lost_share >= 0.01 {
        notes.push(format!(
            "{:.0}% of the stack samples were lost; a longer `hotspots.sampling_interval` avoids that.",
            capture.lost_share * 100.0
        ));
    }
    if capture.within_limit() < 1.0 {
        notes.push(format!(
            "Sampling reached its `data_limit` after {:.0}% of the timed code.",
            capture.within_limit() * 100.0
        ));
    }
    if capture.throttled {
        let note = "The kernel throttled sampling, so functions' times are too low; a longer `hotspots.sampling_interval` avoids that.";
        notes.push(note.to_owned());
    }
    notes
}

fn explain(refusal: &Refusal) -> String {
    let cause = match refusal {
        Refusal::Map(error) => format!(
            "the kernel would not map even a small sample buffer ({error}); raise `kernel.perf_event_mlock_kb` or `ulimit -l`"
        ),
        Refusal::Open(error) => {
            let remedy = match error.raw_os_error() {
                Some(libc::EACCES) => "run `sudo sysctl kernel.perf_event_paranoid=2`",
                Some(libc::EPERM) => "in a container, add `--cap-add PERFMON`",
                Some(libc::EMFILE | libc::ENFILE) => "raise `ulimit -n`",
                _ => "this kernel or sandbox cannot sample",
            };
            format!("perf_event_open failed ({error}); {remedy}")
        }
    };
    format!("Stacks are not sampled: {cause}.")
}

#[cfg(test)]
mod tests {
    use std::io::Error;

    use super::*;

    #[test]
    fn each_refusal_has_its_own_remedy() {
        for (refusal, remedy) in [
            (Refusal::Map(Error::from_raw_os_error(libc::EPERM)), "ulimit -l"),
            (Refusal::Open(Error::from_raw_os_error(libc::EPERM)), "PERFMON"),
            (Refusal::Open(Error::from_raw_os_error(libc::EACCES)), "perf_event_paranoid"),
            (Refusal::Open(Error::from_raw_os_error(libc::EMFILE)), "ulimit -n"),
            (Refusal::Open(Error::from_raw_os_error(libc::ENOSYS)), "cannot sample"),
        ] {
            assert!(explain(&refusal).contains(remedy), "{}", explain(&refusal));
        }
    }
}
