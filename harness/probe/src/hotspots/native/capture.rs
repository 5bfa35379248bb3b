//! Takes samples while a workload runs, and keeps those that fell in its timed code.
//!
//! The kernel does the sampling, so nothing runs on the workload's threads, and no signal or lock
//! can meet its own. One more thread empties the kernel's buffers.

use std::io::{self, PipeReader, Write};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::hotspots::SamplePlan;
use crate::observe::{Observer, Workload};
use crate::platform::sampler::{self, Delivery, Refusal, Sample, Sampler};

pub struct Capture {
    pub samples: Vec<Sample>,
    /// The plan's interval, unless the kernel wants a longer one.
    pub interval: Duration,
    pub lost_share: f64,
    /// The share of the timed code that ran before the data limit was reached.
    pub within_limit: f64,
    pub throttled: bool,
}

impl Capture {
    /// The share of the timed code that the samples stand for.
    pub fn coverage(&self) -> f64 {
        (1.0 - self.lost_share) * self.within_limit
    }
}

pub fn during(
    workload: &mut dyn Workload,
    iterations: u64,
    plan: &SamplePlan,
) -> Result<Capture, Refusal> {
    let interval = plan.interval.max(sampler::shortest_interval().unwrap_or_default());
    let caller = sampler::current_thread();
    let (stopped, stop) = io::pipe().map_err(Refusal::Open)?;
    let (started, has_started) = mpsc::channel();
    let begun = &AtomicBool::new(false);
    let mut sections = Sections { begun, started: 0, spans: Vec::new() };
    let reading = thread::scope(|scope| {
        // Owned here, so that a workload that panics stops the reader too.
        let stop = Stop(stop);
        let stopped = &stopped;
        let read = move || {
            let sampler = Sampler::start(&threads_to_sample(caller), interval)?;
            let _ = started.send(());
            Ok(read(sampler, stopped, begun, plan.data_limit))
        };
        let reader = thread::Builder::new().spawn_scoped(scope, read).map_err(Refusal::Open)?;
        if has_started.recv().is_ok() {
            workload.run(iterations, &mut sections);
        }
        drop(stop);
        reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    let Reading { delivery: Delivery { mut samples, lost, throttled, .. }, discarded, cut_off } =
        reading?;
    let lost_share = lost as f64 / (lost + discarded + samples.len() as u64).max(1) as f64;
    samples.retain(|sample| {
        sections.contain(sample.time) && cut_off.is_none_or(|end| sample.time < end)
    });
    let within_limit = cut_off.map_or(1.0, |time| sections.share_before(time));
    Ok(Capture { samples, interval, lost_share, within_limit, throttled })
}

/// Writes rather than just closing, because a forked child may hold the pipe open too.
struct Stop(io::PipeWriter);

impl Drop for Stop {
    fn drop(&mut self) {
        let _ = self.0.write(&[0]);
    }
}

/// The caller, then every other thread but the reader.
fn threads_to_sample(caller: u32) -> Vec<u32> {
    let reader = sampler::current_thread();
    let mut threads = sampler::threads_of(std::process::id());
    threads.retain(|thread| *thread != reader && *thread != caller);
    threads.insert(0, caller);
    threads
}

#[derive(Default)]
struct Reading {
    delivery: Delivery,
    /// Samples from before the timed code began, which do not count towards the limit.
    discarded: u64,
    /// When the data limit was reached.
    cut_off: Option<u64>,
}

fn read(mut sampler: Sampler, stopped: &PipeReader, begun: &AtomicBool, limit: u64) -> Reading {
    let mut reading = Reading::default();
    let delivery = &mut reading.delivery;
    while reading.cut_off.is_none() && sampler.wait(stopped.as_fd()) {
        sampler.drain(delivery);
        if !begun.load(Ordering::Acquire) {
            reading.discarded += delivery.samples.drain(..).count() as u64;
            delivery.bytes = 0;
        }
        reading.cut_off = (delivery.bytes >= limit).then(sampler::now);
    }
    sampler.finish(delivery);
    reading
}

/// When the timed code ran. Stamping times costs far less than switching the events on and off.
struct Sections<'a> {
    begun: &'a AtomicBool,
    started: u64,
    spans: Vec<(u64, u64)>,
}

impl Observer for Sections<'_> {
    fn start(&mut self) {
        self.begun.store(true, Ordering::Release);
        self.started = sampler::now();
    }

    fn stop(&mut self) {
        let span = (self.started, sampler::now());
        self.spans.push(span);
    }
}

impl Sections<'_> {
    fn contain(&self, time: u64) -> bool {
        let first_unfinished = self.spans.partition_point(|(_, end)| *end < time);
        self.spans.get(first_unfinished).is_some_and(|(start, _)| *start <= time)
    }

    fn share_before(&self, time: u64) -> f64 {
        let before = |time: u64| -> u64 {
            self.spans.iter().map(|(start, end)| time.min(*end).saturating_sub(*start)).sum()
        };
        before(time) as f64 / before(u64::MAX).max(1) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_times_inside_a_section_count() {
        let begun = &AtomicBool::new(true);
        let sections = Sections { begun, started: 0, spans: vec![(10, 20), (50, 80)] };
        let inside = [5, 10, 20, 21, 49, 60, 81].map(|time| sections.contain(time));
        assert_eq!(inside, [false, true, true, false, false, true, false]);
        assert_eq!([0, 30, 60, 99].map(|time| sections.share_before(time)), [0.0, 0.25, 0.5, 1.0]);
    }
}
