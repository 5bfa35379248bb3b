//! The real lab: the two builds' executables, on this machine.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use paceline_worker::platform::scheduling;

use super::lab::{Fault, Lab, Launch};
use super::temporary::TemporaryFolder;
use super::ticks::{self, Timer};
use super::worker::WorkerProcess;
use crate::evidence::{Layouts, TargetEvidence};
use crate::ids::Ids;
use crate::sides::{Sides, Which};
use crate::variant::{Build, Executable, Relinker};
use crate::workload::Workload;

/// The host's clock and the guest's drift apart by some microseconds in this time.
const TIMERS_HOLD: Duration = Duration::from_secs(2);

pub struct Processes<'a> {
    builds: Sides<&'a Build>,
    keys: Vec<Workload>,
    relinkers: Vec<Option<Sides<Relinker>>>,
    /// Give the sides unrelated layouts even when they are one executable, as an edit would.
    independent_layouts: bool,
    temporary: Sides<TemporaryFolder>,
    cpus: Vec<usize>,
    /// By CPU, with when they were found.
    timers: HashMap<usize, (Instant, Vec<Timer>)>,
    began: Instant,
    /// Why a program could not even be started, which is no fault of its side.
    pub own_fault: Option<String>,
}

impl<'a> Processes<'a> {
    pub fn new(builds: Sides<&'a Build>, independent_layouts: bool) -> Self {
        let mut keys: Vec<_> = builds
            .base
            .executables
            .iter()
            .chain(&builds.head.executables)
            .map(|executable| executable.key.clone())
            .collect();
        keys.sort();
        keys.dedup();
        let relinkers = keys.iter().map(|_| None).collect();
        Self {
            builds,
            keys,
            relinkers,
            independent_layouts,
            temporary: Sides::default(),
            cpus: scheduling::allowed_cpus(),
            timers: HashMap::new(),
            began: Instant::now(),
            own_fault: None,
        }
    }

    /// The evidence that measuring starts from, in the order that this lab numbers targets.
    pub fn targets(&self) -> Vec<TargetEvidence> {
        let target = |key: &Workload| TargetEvidence {
            key: key.clone(),
            built: self.builds.map(|build| build.executable(key).is_some()),
            faults: self.builds.map(|build| {
                let (_, error) = build.broken.iter().find(|(broken, _)| broken == key)?;
                let what = if key.is_command() { "it" } else { "its bench target" };
                Some(format!("{what} does not build: {error}"))
            }),
            ids: self.builds.map(|build| Ids { folders: build.folders(), ..Ids::default() }),
            layouts: match self.builds.head.executable(key) {
                Some(executable) if !executable.is_compiled => Layouts::Needless,
                _ => Layouts::Untried,
            },
            ..TargetEvidence::default()
        };
        self.keys.iter().map(target).collect()
    }

    /// Whether layouts were made with another linker than the project's own.
    pub fn replaced_linker(&self) -> bool {
        self.relinkers
            .iter()
            .flatten()
            .any(|relinkers| relinkers.base.replaces_linker || relinkers.head.replaces_linker)
    }

    fn executable(&self, target: usize, side: Which) -> &'a Executable {
        self.builds[side].executable(&self.keys[target]).expect("only what was built is planned")
    }

    fn relink_both(&mut self, target: usize, seed: u32) -> Result<()> {
        if self.relinkers[target].is_none() {
            let relinker = |side: Which| Relinker::new(self.executable(target, side), side.name());
            self.relinkers[target] =
                Some(Sides { base: relinker(Which::Base)?, head: relinker(Which::Head)? });
        }
        let Sides { base, head } = self.relinkers[target].as_ref().expect("they were just made");
        let head_seed = if self.independent_layouts { !seed } else { seed };
        [base.start(seed)?, head.start(head_seed)?].into_iter().try_for_each(|wait| wait())
    }
}

impl Lab for Processes<'_> {
    type Worker = WorkerProcess;

    fn start(&mut self, launch: Launch) -> Result<WorkerProcess, Fault> {
        let executable = self.executable(launch.target, launch.side);
        let relinkers = self.relinkers[launch.target].as_ref().filter(|_| launch.shuffled);
        let file = relinkers.map_or(&*executable.path, |relinkers| relinkers[launch.side].output());
        let command = executable.command_for(file, &[]);
        let started =
            WorkerProcess::start(command, &mut self.temporary[launch.side], launch.padding);
        if let (Err(Fault(why)), false) = (&started, launch.shuffled) {
            self.own_fault =
                Some(format!("{} on the {}: {why}", executable.key, launch.side.name()));
        }
        started
    }

    fn relink(&mut self, target: usize, seed: u32) -> Result<(), Fault> {
        self.relink_both(target, seed).map_err(|error| Fault(format!("{error:#}")))
    }

    fn cpus(&self) -> &[usize] {
        &self.cpus
    }

    fn timers(&mut self, cpu: usize) -> &[Timer] {
        self.timers.retain(|_, (found, _)| found.elapsed() < TIMERS_HOLD);
        &self.timers.entry(cpu).or_insert_with(|| (Instant::now(), ticks::find_timers(cpu))).1
    }

    fn now(&self) -> f64 {
        self.began.elapsed().as_secs_f64()
    }
}
