//! Times, counts and samples the program, as the coordinator asks.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use paceline_host::counters::{self, CountPlan};
use paceline_host::observe::{Findings, Observer, Pass, Runnable};
use paceline_model::metric::{name, source};
use paceline_model::{Benchmark, Metrics};
use paceline_probe::regions::handover::RecordingPlan;
use paceline_profile::{Measured, Trace};
use paceline_worker::callgrind::Bracketed;
use paceline_worker::platform::scheduling::{self, Pinned};
use paceline_worker::protocol::{Announcement, Inspection, Reply, Served, Slice, Turn, Turns};
use paceline_worker::sampling::{MemoryMap, SamplePlan};

use super::once::Finished;
use super::{Program, threads};
use crate::aggregate::blend;

pub struct Worker {
    program: Program,
    announcement: Announcement,
    /// Keeps this process, and so the program, on the command's CPUs.
    confined: Result<Option<Pinned>, String>,
}

impl Worker {
    pub fn new(program: Program) -> Self {
        let announcement = Announcement { name: program.name.clone(), ..Announcement::default() };
        let confined = program.cpus.as_deref().map(confine).transpose();
        Self { program, announcement, confined }
    }

    fn attempt<T>(&self, act: impl FnOnce(&Program) -> Result<T>) -> Result<T, String> {
        self.confined.as_ref().map_err(Clone::clone)?;
        act(&self.program).map_err(|error| format!("{error:#}").trim().to_owned())
    }
}

/// The kernel would quietly leave out a CPU that is not there.
fn confine(cpus: &[usize]) -> Result<Pinned, String> {
    let allowed = scheduling::allowed_cpus();
    let pinned = Some(cpus).filter(|cpus| cpus.iter().all(|cpu| allowed.contains(cpu)));
    pinned.and_then(Pinned::among).ok_or_else(|| match &allowed[..] {
        [] => "`cpus` needs Linux; remove it".to_owned(),
        _ => format!("its `cpus` are not all available here; choose from {allowed:?}"),
    })
}

impl Served for Worker {
    fn announcement(&self) -> &Announcement {
        &self.announcement
    }

    fn call(&mut self, turns: &mut Turns<'_>) -> Result<Turn, String> {
        let Slice { iterations, ends_call, .. } = turns.slice();
        self.attempt(|program| {
            ensure!(iterations == 1 && ends_call, "a command's turn is one whole run");
            turn(program)
        })
    }

    fn inspect(&mut self, inspection: Inspection) -> Result<Reply, String> {
        let findings = self.attempt(|program| match inspection {
            Inspection::Count { iterations, plan } => count(program, iterations, plan),
            Inspection::Allocations { .. } => Ok(Findings::default()),
            Inspection::Sample { iterations, plan } => {
                let passes = (0..iterations).map(|_| sample(program, &plan));
                Ok(blend(passes.collect::<Result<_>>()?))
            }
            Inspection::Bracket { iterations, receipt, .. } => {
                under_tool(program, iterations, &receipt)
            }
        });
        findings.map(Reply::Found)
    }
}

fn turn(program: &Program) -> Result<Turn> {
    let began = Instant::now();
    let finished = program.run_once(Some(RecordingPlan::default()), &mut ())?;
    let details = finished.summary(program)?;
    let life = &finished.life;
    let all_threads = life.usage.map_or(0.0, |usage| usage.cpu_microseconds as f64 * 1e-6);
    Ok(Turn {
        value: details.metrics[name::TIME].value,
        elapsed: life.elapsed.as_secs_f64(),
        overhead: began.elapsed().saturating_sub(life.elapsed).as_secs_f64(),
        lost: life.alone.as_ref().map_or(0.0, |alone| alone.queued.as_secs_f64()),
        // Where the kernel does not say, assume threads: pinning them would hide what they gain.
        elsewhere: (life.alone.as_ref())
            .map_or(all_threads, |alone| (all_threads - alone.main_thread.as_secs_f64()).max(0.0)),
        details: Some(Box::new(details)),
        ..Turn::default()
    })
}

/// Regions are counted from inside, and the whole from outside, each in runs of their own.
fn count(program: &Program, iterations: u64, plan: CountPlan) -> Result<Findings> {
    let recording = RecordingPlan { counters: Some(plan.clone()), ..RecordingPlan::default() };
    let finished = program.run_once(Some(recording), &mut ())?;
    let Benchmark { mut metrics, mut parts, mut notes, .. } = finished.summary(program)?;
    // The timed runs have the rest already, and without the cost of counting.
    let keep_counts = |metrics: &mut Metrics| {
        metrics.retain(|_, it| [source::PERF_EVENT, source::THREAD_CLOCK].contains(&&*it.source));
    };
    keep_counts(&mut metrics);
    parts.iter_mut().for_each(|part| keep_counts(&mut part.metrics));
    parts.retain(|part| !part.metrics.is_empty());
    if finished.is_partial() || finished.has_unwanted_children(program) {
        if metrics.values().any(|metric| metric.source == source::PERF_EVENT) {
            notes.push("Its hardware counts cover only the threads that mark regions.".to_owned());
        }
        let unavailable =
            counters::about_hardware(&counters::schedule(&plan)).into_iter().collect();
        return Ok(Findings { metrics, parts, notes, unavailable, ..Findings::default() });
    }
    let mut runs = Runs { program, recording: None, last: None };
    let mut whole = counters::count(&mut runs, iterations, &plan);
    runs.last.transpose()?;
    keep_counts(&mut whole.metrics);
    for (name, metric) in &mut whole.metrics {
        metric.ranks = metrics.remove(name).and_then(|recorded| recorded.ranks);
    }
    whole.notes.extend(notes);
    Ok(Findings { parts, ..whole })
}

fn sample(program: &Program, plan: &SamplePlan) -> Result<Findings> {
    let plan = SamplePlan {
        interval: program.sampling_interval.unwrap_or(plan.interval),
        data_limit: program.data_limit.unwrap_or(plan.data_limit),
        ..plan.clone()
    };
    let recording = RecordingPlan { log_switches: true, ..RecordingPlan::default() };
    let mut runs = Runs { program, recording: Some(recording), last: None };
    let (trace, finished) = match (Trace::of(&mut runs, &plan), runs.last.transpose()?) {
        (Ok(trace), Some(finished)) => (trace, finished),
        (trace, _) => {
            return Ok(Findings {
                unavailable: trace.err().into_iter().collect(),
                ..Findings::default()
            });
        }
    };
    let profile = trace.profile(&Wanted { program, finished: &finished }, &own_code(program)?);
    let classed = threads::classed(&profile.threads, profile.coverage, &program.threads);
    let mut findings = profile.findings;
    findings.parts.extend(classed.parts);
    findings.notes.extend(classed.notes);
    Ok(Findings { metrics: classed.metrics, ..findings })
}

/// Callgrind writes its own dumps.
fn under_tool(program: &Program, iterations: u64, receipt: &Path) -> Result<Findings> {
    (0..iterations).try_for_each(|_| program.run_once(None, &mut ()).map(drop))?;
    let map = MemoryMap { executable: own_code(program)?, ..MemoryMap::default() };
    Bracketed { map, ..Bracketed::default() }.write(receipt)?;
    Ok(Findings::default())
}

fn own_code(program: &Program) -> Result<PathBuf> {
    Ok(Path::new(program.binary.as_deref().unwrap_or(".".as_ref())).canonicalize()?)
}

/// The program, for what watches a workload. It stops at the first failure.
struct Runs<'a> {
    program: &'a Program,
    recording: Option<RecordingPlan>,
    last: Option<Result<Finished>>,
}

impl Runnable for Runs<'_> {
    fn run(&mut self, iterations: u64, observer: &mut dyn Observer) -> Pass {
        let began = Instant::now();
        for _ in 0..iterations {
            if !matches!(self.last, Some(Err(_))) {
                self.last = Some(self.program.run_once(self.recording.clone(), observer));
            }
        }
        let elapsed = began.elapsed();
        Pass { value: elapsed.as_secs_f64(), elapsed, sections: iterations, self_timed: false }
    }
}

/// Which of a run's samples count.
struct Wanted<'a> {
    program: &'a Program,
    finished: &'a Finished,
}

impl Measured for Wanted<'_> {
    fn spans(&self, process: u32, thread: u32) -> Vec<Range<u64>> {
        if self.finished.is_partial() {
            // A process without marks, such as `mpirun`, is outside whatever was chosen.
            let report = self.finished.reports.iter().find(|report| report.process == process);
            report.and_then(|it| Some(it.switches.as_ref()?.spans_of(thread))).unwrap_or_default()
        } else {
            let is_followed = self.program.follow_children || process == self.finished.life.id;
            Vec::from_iter(is_followed.then_some(0..u64::MAX))
        }
    }

    fn known_until(&self) -> Option<u64> {
        self.finished.reports.iter().filter_map(|it| it.switches.as_ref()?.known_until()).min()
    }
}
