//! Takes samples while a workload runs, and keeps those that fell in its timed code.
//!
//! The kernel does the sampling, so nothing runs on the workload's threads, and no signal or lock
//! can meet its own. One more thread empties the kernel's buffers.

use std::io::{self, PipeReader, Write};
use std::ops::Range;
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use super::refusal::explain;
use super::{Coverage, Sample, SamplePlan, waits};
use crate::platform::interrupter;
use crate::platform::sampler::{self, Delivery, Refusal, Sampler, Scope};
use crate::platform::sideband::SidebandRecord;
use paceline_host::observe::{Observer, Runnable};
use paceline_host::platform::clock;
use paceline_host::platform::counting::{Host, Kernel};
use paceline_host::timeline;

pub struct Capture {
    pub samples: Vec<Sample>,
    pub sideband: Vec<SidebandRecord>,
    interval: Duration,
    lost_share: f64,
    throttled: bool,
    /// When the timed code ran.
    timed: Vec<Range<u64>>,
    /// When a limit was reached.
    cut_off: u64,
}

impl Capture {
    pub fn cut_off_at(&mut self, time: u64) {
        self.cut_off = self.cut_off.min(time);
        self.samples.retain(|sample| sample.time < time);
    }

    /// The last moment that the samples stand for.
    pub fn end(&self) -> u64 {
        self.timed.last().map_or(0, |span| span.end).min(self.cut_off)
    }

    pub fn coverage(&self) -> Coverage {
        let before = timeline::overlap(std::slice::from_ref(&(0..self.cut_off)), &self.timed);
        let within_limit = match timeline::length(&self.timed) {
            0 => 1.0,
            whole => timeline::length(&before) as f64 / whole as f64,
        };
        let Self { interval, lost_share, throttled, .. } = *self;
        Coverage { interval, lost_share, throttled, within_limit }
    }
}

/// The error says why the kernel refused, and what to do.
pub fn during(
    workload: &mut dyn Runnable,
    iterations: u64,
    plan: &SamplePlan,
    watched: Scope,
) -> Result<Capture, String> {
    let interval = plan.interval.max(sampler::shortest_interval().unwrap_or_default());
    let caller = Host.this_thread();
    let (stopped, stop) = io::pipe().map_err(|error| explain(&Refusal::Open(error)))?;
    let (started, has_started) = mpsc::channel();
    let begun = &AtomicBool::new(false);
    let mut sections = Sections { begun, started: 0, spans: Vec::new() };
    let output = thread::scope(|scope| {
        // Owned here, so that a workload that panics stops the reader too.
        let stop = Stop(stop);
        let stopped = &stopped;
        let read = move || {
            let sampler = Sampler::start(&threads_to_sample(caller), interval, watched)?;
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
    let ReaderOutput { delivery, discarded, cut_off } =
        output.map_err(|refusal| explain(&refusal))?;
    let Delivery { mut samples, sideband, lost, throttled, .. } = delivery;
    let lost_share = lost as f64 / (lost + discarded + samples.len() as u64).max(1) as f64;
    let timed = sections.spans;
    samples.retain(|sample| timeline::holds(&timed, sample.time));
    waits::measure(&mut samples, &sideband, &timed);
    let mut capture =
        Capture { samples, sideband, interval, lost_share, throttled, timed, cut_off: u64::MAX };
    cut_off.into_iter().for_each(|time| capture.cut_off_at(time));
    Ok(capture)
}

/// The same for the calling thread alone, where the kernel's own time may not be sampled.
pub fn by_signal(
    workload: &mut dyn Runnable,
    iterations: u64,
    plan: &SamplePlan,
) -> Result<Capture, String> {
    // A sleep that is resumed gains the timer's slack, 50 µs, each time.
    let interval = plan.interval.max(Duration::from_micros(250));
    let mut sections = Sections { begun: &AtomicBool::new(false), started: 0, spans: Vec::new() };
    let mut samples = interrupter::during(interval, || _ = workload.run(iterations, &mut sections))
        .map_err(|error| format!("Stacks are not sampled: a timer was refused ({error})."))?;
    let is_full = samples.len() == interrupter::MAX_SAMPLES;
    let cut_off = samples.last().filter(|_| is_full).map_or(u64::MAX, |last| last.time);
    let (timed, sideband) = (sections.spans, Vec::new());
    samples.retain(|sample| timeline::holds(&timed, sample.time));
    Ok(Capture { samples, sideband, interval, lost_share: 0.0, throttled: false, timed, cut_off })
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
    let reader = Host.this_thread();
    let mut threads = Host.threads().unwrap_or_default();
    threads.retain(|thread| *thread != reader && *thread != caller);
    threads.insert(0, caller);
    threads
}

#[derive(Default)]
struct ReaderOutput {
    delivery: Delivery,
    /// Samples from before the timed code began, which do not count towards the limit.
    discarded: u64,
    /// When the data limit was reached.
    cut_off: Option<u64>,
}

fn read(
    mut sampler: Sampler,
    stopped: &PipeReader,
    begun: &AtomicBool,
    limit: u64,
) -> ReaderOutput {
    let mut output = ReaderOutput::default();
    let delivery = &mut output.delivery;
    while output.cut_off.is_none() && sampler.wait(stopped.as_fd()) {
        sampler.drain(delivery);
        if !begun.load(Ordering::Acquire) {
            output.discarded += delivery.samples.drain(..).count() as u64;
            delivery.bytes = 0;
        }
        output.cut_off = (delivery.bytes >= limit).then(clock::now);
    }
    sampler.finish(delivery);
    output
}

/// When the timed code ran. Stamping times costs far less than switching the events on and off.
struct Sections<'a> {
    begun: &'a AtomicBool,
    started: u64,
    spans: Vec<Range<u64>>,
}

impl Observer for Sections<'_> {
    fn start(&mut self) {
        self.begun.store(true, Ordering::Release);
        self.started = clock::now();
    }

    fn stop(&mut self) {
        self.spans.push(self.started..clock::now());
    }
}
