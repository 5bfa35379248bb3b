//! Follows a bench target with all its threads and children, and tells the analysis what they do.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use nix::errno::Errno;
use nix::libc::{self, c_int};
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::Signal;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use super::analysis::{Analysis, serving_functions};
use super::files::{Files, Use};
use super::memory::{self, Mapping, Snapshot};
use super::registers::Registers;
use super::system_calls::{self, Effect};
use super::traps::{self, Traps};
use crate::evidence::Reach;
use crate::variant::Executable;
use crate::variant::difference::Program;

/// For one benchmark, or for the set-up between two. Each call stops the program twice, so this
/// many take seconds. Beyond it, files are no longer watched and no benchmark is the same.
const MAX_SYSTEM_CALLS: u32 = 100_000;

pub struct Tracer<'a> {
    program: &'a Program,
    executable: &'a Path,
    /// The socket that the worker reports to.
    coordinator: &'a Path,
    files: Files,
    analysis: Analysis<'a>,
    /// A runner comes first, if there is one.
    image: Option<Image>,
    benchmark: Option<Benchmark>,
    /// Threads and processes that are alive, besides the first.
    other_tasks: i64,
    /// The worker's latest connection.
    channel: Option<c_int>,
    system_calls: u32,
    /// Whether it has had to stop watching files.
    pub is_blind: bool,
    /// For each benchmark that has ended.
    pub reaches: Vec<Option<Reach>>,
}

/// The executable, as it was loaded.
struct Image {
    process: Pid,
    traps: Traps,
    /// The atoms that start at each address.
    functions: HashMap<u64, Vec<usize>>,
    /// What the loader added to each of its addresses.
    offset: u64,
    entry: u64,
    serving: Vec<u64>,
    sprung: Vec<u64>,
    /// What the loader mapped, before any code of the executable's ran.
    loaded: Vec<Mapping>,
}

struct Benchmark {
    task: Pid,
    return_address: u64,
    stack: u64,
    /// From when it first became suspect. The inner `None` is for memory that could not be copied.
    snapshot: Option<Option<Snapshot>>,
    has_written: bool,
}

impl<'a> Tracer<'a> {
    pub fn new(
        program: &'a Program,
        executable: &'a Executable,
        coordinator: &'a Path,
        mut files: Files,
    ) -> Self {
        let analysis = Analysis::new(program, |it| files.is_named_by(it, &executable.folder));
        Self {
            program,
            executable: &executable.path,
            coordinator,
            files,
            analysis,
            image: None,
            benchmark: None,
            other_tasks: 0,
            channel: None,
            system_calls: 0,
            is_blind: false,
            reaches: Vec::new(),
        }
    }

    /// Returns when `first` is about to exit. This thread must have started it, and have no other
    /// child. All that is traced is killed when the thread ends.
    pub fn follow(&mut self, first: Pid) -> Result<()> {
        let flags = Some(WaitPidFlag::__WALL | WaitPidFlag::__WNOTHREAD);
        waitpid(first, flags)?;
        let children = Options::PTRACE_O_TRACECLONE
            | Options::PTRACE_O_TRACEFORK
            | Options::PTRACE_O_TRACEVFORK;
        let events = Options::PTRACE_O_TRACEEXEC | Options::PTRACE_O_TRACEEXIT;
        let marks = Options::PTRACE_O_TRACESYSGOOD | Options::PTRACE_O_EXITKILL;
        ptrace::setoptions(first, children | events | marks)?;
        let mut status = WaitStatus::PtraceEvent(first, Signal::SIGTRAP, libc::PTRACE_EVENT_EXEC);
        loop {
            let task = status.pid().context("no process was waited for")?;
            let has_ended = matches!(status, WaitStatus::Exited(..) | WaitStatus::Signaled(..));
            let is_ending = matches!(status, WaitStatus::PtraceEvent(.., libc::PTRACE_EVENT_EXIT));
            if task == first && (has_ended || is_ending) {
                _ = ptrace::detach(task, None);
                return Ok(());
            }
            if !has_ended {
                let outcome = self.handle(task, status).and_then(|signal| match self.is_blind {
                    true => Ok(ptrace::cont(task, signal)?),
                    false => Ok(ptrace::syscall(task, signal)?),
                });
                // A task can be killed at any time, even while it is stopped.
                outcome.or_else(|error| match error.downcast_ref() {
                    Some(Errno::ESRCH) => Ok(()),
                    _ => Err(error),
                })?;
            }
            status = loop {
                match waitpid(None, flags) {
                    Err(Errno::EINTR) => {}
                    outcome => break outcome?,
                }
            };
        }
    }

    /// Returns the signal to pass on.
    fn handle(&mut self, task: Pid, status: WaitStatus) -> Result<Option<Signal>> {
        match status {
            WaitStatus::PtraceSyscall(_) => self.at_system_call(task)?,
            WaitStatus::PtraceEvent(.., libc::PTRACE_EVENT_EXEC) => self.after_exec(task)?,
            WaitStatus::PtraceEvent(.., libc::PTRACE_EVENT_EXIT) => self.other_tasks -= 1,
            WaitStatus::PtraceEvent(..) => self.other_tasks += 1,
            // Each new task starts with this.
            WaitStatus::Stopped(_, Signal::SIGSTOP) => {}
            WaitStatus::Stopped(_, Signal::SIGTRAP) if self.at_trap(task)? => {}
            WaitStatus::Stopped(_, signal) => return Ok(Some(signal)),
            _ => {}
        }
        Ok(None)
    }

    fn after_exec(&mut self, process: Pid) -> Result<()> {
        let file = fs::read_link(format!("/proc/{process}/exe"))?;
        if self.image.is_some() || !self.is_executable(&file) {
            self.note(Effect::Reads(file));
            return Ok(());
        }
        let (entry, atoms) = (traps::entry_point(process)?, &self.program.atoms);
        let offset = entry.wrapping_sub(self.program.entry);
        let starts = |atom: usize| atoms[atom].addresses.iter().map(|it| it.wrapping_add(offset));
        let mut functions = HashMap::<_, Vec<_>>::new();
        for atom in self.analysis.watched() {
            starts(atom).for_each(|address| functions.entry(address).or_default().push(atom));
        }
        let serving = Vec::from_iter(serving_functions(self.program).into_iter().flat_map(starts));
        let mut traps = Traps::new(process)?;
        traps
            .set_all(&Vec::from_iter(functions.keys().chain(&serving).chain([&entry]).copied()))?;
        let (sprung, loaded) = (Vec::new(), Vec::new());
        self.image =
            Some(Image { process, traps, functions, offset, entry, serving, sprung, loaded });
        Ok(())
    }

    fn is_executable(&self, file: &Path) -> bool {
        same_file::is_same_file(file, self.executable).unwrap_or(false)
    }

    /// Returns false if the trap is the program's own.
    fn at_trap(&mut self, task: Pid) -> Result<bool> {
        let (registers, Some(image)) = (Registers::of(task)?, &mut self.image) else {
            return Ok(false);
        };
        let address = registers.trap();
        if !image.traps.clear(task, address)? {
            return Ok(false);
        }
        registers.rewind(task)?;
        if address == image.entry {
            image.loaded = memory::unwatched(memory::writable_mappings(image.process)?);
        } else if image.serving.contains(&address) {
            let is_own = Path::new(&format!("/proc/{}/task/{task}", image.process)).exists();
            ensure!(is_own && self.benchmark.is_none(), "its benchmarks are not in one process");
            let (return_address, stack) = (registers.return_address(task)?, registers.stack());
            image.traps.set(return_address)?;
            image.set_again()?;
            image.sprung.push(address);
            self.analysis.begin_benchmark();
            self.system_calls = 0;
            self.benchmark =
                Some(Benchmark { task, return_address, stack, snapshot: None, has_written: false });
        } else if let Some(benchmark) = self.benchmark.take_if(|it| it.return_address == address) {
            ensure!(benchmark.task == task, "it runs several benchmarks at once");
            let is_intact = |snapshot: Snapshot| snapshot.still_holds(image.traps.memory());
            let left_something = benchmark.has_written
                || self.other_tasks > 0
                || !benchmark.snapshot.flatten().is_some_and(is_intact);
            let reach = self.analysis.end_benchmark(left_something);
            self.reaches.push(Some(reach).filter(|it| !self.is_blind || *it == Reach::Own));
            self.system_calls = 0;
            image.set_again()?;
            return Ok(true);
        } else {
            image.sprung.push(address);
        }
        let functions = image.functions.get(&address).into_iter().flatten();
        functions.for_each(|&function| self.analysis.ran(function));
        self.take_snapshot_if_due();
        Ok(true)
    }

    fn take_snapshot_if_due(&mut self) {
        if let (Some(image), Some(benchmark)) = (&self.image, &mut self.benchmark)
            && self.analysis.minds_leftovers()
        {
            benchmark.snapshot.get_or_insert_with(|| {
                let statics = self.analysis.held_variables().flat_map(|atom| {
                    let starts = atom.addresses.iter().map(|it| it.wrapping_add(image.offset));
                    starts.map(|start| start..start + atom.size)
                });
                let memory = image.traps.memory();
                Snapshot::take(
                    image.process,
                    memory,
                    &image.loaded,
                    statics.collect(),
                    benchmark.stack,
                )
            });
        }
    }

    fn at_system_call(&mut self, task: Pid) -> Result<()> {
        if let Some((number, arguments)) = Registers::of(task)?.system_call() {
            self.system_calls += 1;
            self.is_blind |= self.system_calls > MAX_SYSTEM_CALLS;
            system_calls::effect(task, number, arguments).into_iter().for_each(|it| self.note(it));
        }
        Ok(())
    }

    fn note(&mut self, effect: Effect) {
        let writes = match effect {
            Effect::Writes { descriptor } => {
                ![Some(libc::STDOUT_FILENO), Some(libc::STDERR_FILENO), self.channel]
                    .contains(&Some(descriptor))
            }
            Effect::Creates(_) | Effect::Updates(_) | Effect::Rearranges => true,
            _ => false,
        };
        self.benchmark.iter_mut().for_each(|benchmark| benchmark.has_written |= writes);
        let (path, how) = match effect {
            // The runner is only starting the bench target.
            Effect::Reads(path)
                if self.image.is_none() && path.is_file() && self.is_executable(&path) =>
            {
                return;
            }
            Effect::Reads(path) | Effect::Updates(path) => (path, Use::Read),
            Effect::Lists(path) => (path, Use::List),
            Effect::Creates(path) => return self.files.add_output(path),
            Effect::Connects { descriptor, address } if address == self.coordinator => {
                return self.channel = Some(descriptor);
            }
            Effect::Hides => return self.is_blind = true,
            _ => return,
        };
        if self.files.differs(path, how) {
            self.analysis.used_changed_file();
            self.take_snapshot_if_due();
        }
    }
}

impl Image {
    fn set_again(&mut self) -> std::io::Result<()> {
        self.sprung.drain(..).try_for_each(|address| self.traps.set(address))
    }
}
