//! A process that runs a bench target or a command for the coordinator.

use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use paceline_probe::observe::Findings;
use paceline_probe::platform::scheduling::GroupSignal;
use paceline_probe::protocol::{
    self, Channel, Destination, Inspection, Listener, Reply, Request, Turn,
};

use super::lab::{Arrival, Fault, Worker};
use crate::process::{Group, Tail, last_words};

/// How often to look for a death that the socket does not show, as when a forked child holds it open.
const GLANCE: Duration = Duration::from_millis(100);

/// How long to wait for a new process to call. One that takes longer is busy setting up already.
const FIRST_CALL: Duration = Duration::from_secs(2);

pub struct WorkerProcess {
    group: Group,
    stderr: Tail,
    link: Link,
}

enum Link {
    /// It has not called yet. This holds where to send it when it does.
    Awaited(Listener, Destination),
    Open(Channel),
}

/// Why no reply came.
enum Silence {
    Ended(ExitStatus),
    Fault(Fault),
}

impl WorkerProcess {
    /// Starts `command`, which comes from [`Executable::command`](crate::build::Executable::command).
    pub fn start(mut command: Command, padding: usize) -> Result<Self, Fault> {
        let mut start = || {
            let listener = Listener::bind()?;
            command
                .env(protocol::ADDRESS_VARIABLE, listener.address())
                .env(protocol::PADDING_VARIABLE, "-".repeat(padding));
            let mut group = Group::spawn(command.stdout(Stdio::null()).stderr(Stdio::piped()))?;
            let stderr = Tail::of(group.child.stderr.take().expect("stderr is piped"));
            std::io::Result::Ok(Self {
                group,
                stderr,
                link: Link::Awaited(listener, Destination::Next),
            })
        };
        start().map_err(|error| Fault(format!("it could not be started: {error}")))
    }

    /// Has the benchmark that it is in watched, rather than timed.
    pub fn inspect(
        &mut self,
        inspection: Inspection,
        patience: Duration,
    ) -> Result<Findings, Fault> {
        match self.ask(&Request::Inspect(inspection), patience)? {
            Reply::Found(findings) => Ok(findings),
            other => Err(out_of_turn(&other)),
        }
    }

    /// The end of all that it wrote to stderr. This kills it if it is still running.
    pub fn stderr(&mut self) -> String {
        _ = self.group.end();
        self.stderr.text()
    }

    fn send(&mut self, request: &Request) {
        // If it has died, the wait for its reply finds out how.
        if let Link::Open(channel) = &mut self.link {
            _ = channel.send(request);
        }
    }

    /// Sends it to its first destination, if it has called by now. Returns whether the link is open.
    fn answer_call(&mut self) -> std::io::Result<bool> {
        if let Link::Awaited(listener, destination) = &self.link {
            let Some(mut channel) = listener.poll()? else { return Ok(false) };
            _ = channel.send(&Request::Advance(destination.clone()));
            self.link = Link::Open(channel);
        }
        Ok(true)
    }

    fn ask(&mut self, request: &Request, patience: Duration) -> Result<Reply, Fault> {
        self.send(request);
        match self.receive(Instant::now(), patience, "timeout") {
            Ok(Reply::Failed(why)) | Err(Silence::Fault(Fault(why))) => Err(Fault(why)),
            Err(Silence::Ended(status)) => Err(self.death(status)),
            Ok(reply) => Ok(reply),
        }
    }

    /// `setting` names what sets `patience`, for the message.
    fn receive(
        &mut self,
        since: Instant,
        patience: Duration,
        setting: &str,
    ) -> Result<Reply, Silence> {
        let broken = |error: std::io::Error| {
            Silence::Fault(Fault(format!("its messages cannot be read: {error}")))
        };
        let mut nap = Duration::from_micros(100);
        loop {
            let ended = self.group.child.try_wait().map_err(broken)?;
            let mut waited = false;
            self.answer_call().map_err(broken)?;
            match &mut self.link {
                Link::Awaited(..) => {}
                Link::Open(channel) => match channel.is_ready(GLANCE) {
                    Ok(false) => waited = true,
                    Ok(true) => match channel.receive() {
                        Ok(Some(reply)) => return Ok(reply),
                        Err(error) if error.kind() == std::io::ErrorKind::InvalidData => {
                            return Err(broken(error));
                        }
                        Ok(None) | Err(_) => {}
                    },
                    // A reset means that it is dying, and its status says more.
                    Err(_) => {}
                },
            }
            if let Some(status) = ended {
                return Err(Silence::Ended(status));
            }
            if since.elapsed() > patience {
                let limit =
                    humantime::format_duration(Duration::from_millis(patience.as_millis() as u64));
                return Err(Silence::Fault(Fault(format!(
                    "timed out after {limit}; if it needs longer, raise `{setting}` in paceline.toml"
                ))));
            }
            if !waited {
                std::thread::sleep(nap);
                nap = (nap * 5 / 4).min(Duration::from_millis(10));
            }
        }
    }

    fn death(&mut self, status: ExitStatus) -> Fault {
        let words = last_words(&self.stderr());
        Fault(if words.starts_with("panicked at ") {
            words
        } else {
            format!("it exited before reporting ({status}) {words}").trim().to_owned()
        })
    }
}

impl Worker for WorkerProcess {
    fn depart(&mut self, destination: Destination) {
        match &mut self.link {
            Link::Awaited(_, first) => {
                *first = destination;
                // It stands still once it has called, so answer now, or the sides would set up in turn.
                let since = Instant::now();
                while matches!(self.answer_call(), Ok(false)) && since.elapsed() < FIRST_CALL {
                    std::thread::sleep(Duration::from_micros(100));
                }
            }
            Link::Open(_) => self.send(&Request::Advance(destination)),
        }
    }

    fn arrive(&mut self, patience: Duration) -> Result<Arrival, Fault> {
        let (since, mut summarised) = (Instant::now(), false);
        loop {
            match self.receive(since, patience, "startup_timeout") {
                Ok(Reply::Hello { protocol: protocol::VERSION }) => {}
                Ok(Reply::Hello { protocol }) => {
                    return Err(Fault(format!(
                        "its harness speaks protocol {protocol}, and this cargo-paceline speaks {}; install the release that matches the `paceline` dependency",
                        protocol::VERSION
                    )));
                }
                Ok(Reply::Reached(announcement)) => return Ok(Arrival::At(announcement)),
                Ok(Reply::Finished) => summarised = true,
                Ok(other) => return Err(out_of_turn(&other)),
                Err(Silence::Ended(status))
                    if status.success() && matches!(self.link, Link::Open(_)) =>
                {
                    return Ok(Arrival::End { summarised });
                }
                Err(Silence::Ended(status)) => return Err(self.death(status)),
                Err(Silence::Fault(fault)) => return Err(fault),
            }
        }
    }

    fn pin(&mut self, cpu: usize) {
        self.send(&Request::Pin { cpu });
    }

    fn set_paused(&mut self, paused: bool) {
        self.group.signal(if paused { GroupSignal::Pause } else { GroupSignal::Resume });
    }

    fn run(&mut self, iterations: u64, patience: Duration) -> Result<Turn, Fault> {
        match self.ask(&Request::Run { iterations }, patience)? {
            Reply::Ran(turn) => Ok(turn),
            other => Err(out_of_turn(&other)),
        }
    }
}

fn out_of_turn(reply: &Reply) -> Fault {
    Fault(format!(
        "it answered out of turn, as a benchmark that forks and returns twice would: {:.60}",
        format!("{reply:?}")
    ))
}
