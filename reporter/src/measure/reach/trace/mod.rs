//! Takes a traced worker through its benchmarks.
//!
//! It cannot be a `WorkerProcess`, since looking for that one's exit would take the tracer's stops.

mod analysis;
mod files;
mod memory;
mod registers;
mod system_calls;
mod tracer;
mod traps;

use std::fmt;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nix::unistd::Pid;
use paceline_worker::platform::scheduling::GroupSignal;
use paceline_worker::protocol::{self, Channel, Reply, Request, Slice};

use super::{Subject, Trace};
use crate::ids::Ids;
use crate::measure::listener::Listener;
use crate::measure::temporary::TemporaryFolder;
use crate::process::platform::start_traced;
use crate::process::{self, Group, Tail, last_words};
use files::Files;
use memory::ALLOCATOR_TUNABLES;
use tracer::Tracer;

pub const IS_SUPPORTED: bool = true;

/// About how long each benchmark runs, in seconds. More iterations show more of the files that it
/// uses and of what it leaves behind. Its functions need only one.
const WATCHED_SECONDS: f64 = 0.002;
/// The first call is slowed by its traps, and the second shows the speed for the third.
const MAX_CALLS: usize = 3;
/// From one call to the next, since a benchmark that times itself may take no time at all.
const MAX_GROWTH: f64 = 100.0;
/// How often to look whether the program has ended.
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// The worker hung up when a reply was due.
#[derive(Debug)]
struct Died;

impl fmt::Display for Died {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("it ended early")
    }
}

impl std::error::Error for Died {}

impl Subject<'_> {
    pub(super) fn trace(&self) -> Result<Trace> {
        let Self { executable, program, .. } = *self;
        let files = Files::new(&self.build.folders(), &self.other_build.folders());
        let (listener, mut temporary) = (Listener::bind()?, TemporaryFolder::default());
        let mut command = executable.command(&[]);
        temporary.give_to(&mut command)?;
        command.env(protocol::ADDRESS_VARIABLE, listener.address());
        tune_allocator(&mut command);
        start_traced(&mut command).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut tracer = Tracer::new(program, executable, listener.address().as_ref(), files);

        let mut names = Vec::new();
        let (traced, driven, stderr) = std::thread::scope(|threads| {
            let (sender, started) = mpsc::channel();
            let tracer = &mut tracer;
            let thread = threads.spawn(move || {
                let group = Group::spawn(&mut command).context("it cannot be traced")?;
                let first = Pid::from_raw(group.child.id() as i32);
                sender.send(group).expect("the driver is waiting");
                tracer.follow(first).context("it cannot be traced")
            });
            let mut group = started.recv().ok();
            let stderr = group.as_mut().and_then(|group| group.child.stderr.take()).map(Tail::of);
            let driven = self.drive(&listener, &mut names, &|| thread.is_finished());
            // The group waits for its child when it is dropped, so the tracer must have ended first.
            group.iter().for_each(|group| group.signal(GroupSignal::Kill));
            (thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), driven, stderr)
        });
        process::check_interrupt()?;

        let outcome = traced.and(driven);
        // A failure may have come inside the last benchmark, which then has no end.
        let unseen = names.len().checked_sub(tracer.reaches.len());
        if unseen != Some(0) && (outcome.is_ok() || unseen != Some(1)) {
            outcome?;
            bail!("its benchmarks do not run one by one in the process that is started");
        }
        let has_died = outcome.as_ref().is_err_and(|error| error.is::<Died>());
        let words = stderr.filter(|_| has_died).map(|stderr| last_words(&stderr.text()));
        let panic = names.last().cloned().zip(words.filter(|it| it.starts_with("panicked at ")));
        let blindness = "it makes too many system calls to follow, or uses io_uring";
        let known = |(name, reach): (String, Option<_>)| {
            reach.filter(|_| self.scope.selects(&name)).map(|reach| (name, reach))
        };
        Ok(Trace {
            panic,
            failure: (outcome.err().map(|error| format!("{error:#}")))
                .or(tracer.is_blind.then(|| blindness.to_owned())),
            benchmarks: names.into_iter().zip(tracer.reaches).filter_map(known).collect(),
        })
    }

    /// Adds each benchmark's name as the program reaches it.
    fn drive(
        &self,
        listener: &Listener,
        names: &mut Vec<String>,
        has_ended: &dyn Fn() -> bool,
    ) -> Result<()> {
        let ids = Ids { folders: self.build.folders(), ..Ids::default() };
        loop {
            let (wait, patience) = (Instant::now(), self.settings.startup_timeout());
            let mut channel = loop {
                self.check_time(wait, patience)?;
                if let Some(channel) = listener.accept(POLL_INTERVAL)? {
                    break channel;
                }
                if has_ended() {
                    return Ok(());
                }
            };
            if let Reply::Reached(announcement) = self.receive(&mut channel, patience)? {
                let name = ids.name_of(&announcement.name);
                names.push(name.clone());
                // As under `cargo bench`, what the filter leaves out does not run.
                if self.scope.selects(&name) {
                    let timeout = self.settings.policy(&name).timeout;
                    self.run(&mut channel, timeout).with_context(|| format!("in `{name}`"))?;
                }
                channel.send(&Request::Leave)?;
            }
        }
    }

    fn run(&self, channel: &mut Channel, timeout: Duration) -> Result<()> {
        let mut iterations = 1;
        for _ in 0..MAX_CALLS {
            channel.send(&Request::Run(Slice::whole(iterations)))?;
            let Reply::Ran(turn) = self.receive(channel, timeout)? else { bail!("it failed") };
            if turn.elapsed + turn.overhead > WATCHED_SECONDS / 2.0 {
                break;
            }
            let growth = (WATCHED_SECONDS / turn.elapsed).min(MAX_GROWTH);
            iterations = (iterations as f64 * growth) as u64;
        }
        Ok(())
    }

    fn receive(&self, channel: &mut Channel, patience: Duration) -> Result<Reply> {
        let wait = Instant::now();
        while !channel.is_ready(POLL_INTERVAL)? {
            self.check_time(wait, patience)?;
        }
        channel.receive_reply().ok().flatten().ok_or_else(|| Died.into())
    }

    fn check_time(&self, since: Instant, patience: Duration) -> Result<()> {
        ensure!(since.elapsed() < patience, "it timed out");
        ensure!(self.deadline.is_none_or(|it| Instant::now() < it), "the budget left no time");
        Ok(())
    }
}

/// Later tunables override earlier ones, so the project's own go first.
fn tune_allocator(command: &mut Command) {
    const VARIABLE: &str = "GLIBC_TUNABLES";
    let given = command.get_envs().find(|(name, _)| *name == VARIABLE).and_then(|(_, it)| it);
    let mut tunables = given.map(Into::into).or(std::env::var_os(VARIABLE)).unwrap_or_default();
    if !tunables.is_empty() {
        tunables.push(":");
    }
    tunables.push(ALLOCATOR_TUNABLES);
    command.env(VARIABLE, tunables);
}
