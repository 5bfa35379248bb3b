//! One side's process, taken from benchmark to benchmark and started afresh when need be.

use std::ffi::OsString;
use std::time::Duration;

use paceline_probe::observe::Findings;
use paceline_probe::protocol::{Destination, Inspection};

use crate::build::Executable;
use crate::evidence::Sighting;
use crate::pair::WorkerProcess;
use crate::pair::lab::{Fault, Worker};

/// How long a program may take over its own clean-up.
const FAREWELL: Duration = Duration::from_secs(2);

pub struct Visitor<'a> {
    executable: &'a Executable,
    launcher: Vec<OsString>,
    setup_patience: Duration,
    /// The process, and the position of the benchmark that it is in.
    current: Option<(WorkerProcess, usize)>,
    /// Once a process has failed on the way to a benchmark, another would fail there too.
    stuck: Option<Fault>,
    /// What the last process to fail wrote to stderr.
    pub last_words: String,
}

impl<'a> Visitor<'a> {
    pub fn new(
        executable: &'a Executable,
        launcher: Vec<OsString>,
        setup_patience: Duration,
    ) -> Self {
        Self {
            executable,
            launcher,
            setup_patience,
            current: None,
            stuck: None,
            last_words: String::new(),
        }
    }

    pub fn inspect(
        &mut self,
        benchmark: &Sighting,
        inspection: Inspection,
        patience: Duration,
    ) -> Result<Findings, Fault> {
        self.visit(benchmark, |worker| worker.inspect(inspection, patience))
    }

    /// Does something in a benchmark. A fault ends the process, and the next visit starts another.
    pub fn visit<T>(
        &mut self,
        benchmark: &Sighting,
        act: impl FnOnce(&mut WorkerProcess) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        if let Some(fault) = &self.stuck {
            return Err(fault.clone());
        }
        let outcome = match self.reach(benchmark) {
            Ok(worker) => act(worker),
            Err(fault) => Err(self.stuck.insert(fault).clone()),
        };
        if let Some((mut worker, _)) = self.current.take_if(|_| outcome.is_err()) {
            self.last_words = worker.stderr();
        }
        outcome
    }

    /// Keeps its background threads from taking time from the other side.
    pub fn set_paused(&mut self, paused: bool) {
        if let Some((worker, _)) = &mut self.current {
            worker.set_paused(paused);
        }
    }

    fn reach(&mut self, benchmark: &Sighting) -> Result<&mut WorkerProcess, Fault> {
        if self.current.as_ref().is_some_and(|(_, position)| *position > benchmark.position) {
            self.dismiss();
        }
        let is_there = self.current.as_ref().is_some_and(|(_, at)| *at == benchmark.position);
        let worker = match self.current.take() {
            Some((worker, _)) => worker,
            None => {
                let mut command = self.executable.command(&self.launcher);
                // Valgrind would download debug information from these while it starts.
                command.env_remove("DEBUGINFOD_URLS");
                WorkerProcess::start(command, 0)?
            }
        };
        let (worker, _) = self.current.insert((worker, benchmark.position));
        if !is_there {
            let name = &benchmark.announcement.name;
            worker.depart(Destination::Named(name.clone()));
            worker.arrive_at(name, self.setup_patience)?;
        }
        Ok(worker)
    }

    /// Ends the process, so that the next visit starts another.
    pub fn dismiss(&mut self) {
        if let Some((mut worker, _)) = self.current.take() {
            worker.depart(Destination::End);
            _ = worker.arrive(FAREWELL);
        }
    }
}

impl Drop for Visitor<'_> {
    fn drop(&mut self) {
        self.dismiss();
    }
}
