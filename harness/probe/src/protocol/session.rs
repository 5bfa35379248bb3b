//! The worker's half of the protocol: wait inside each benchmark, and do as the coordinator asks.

use std::io;

use super::{
    ADDRESS_VARIABLE, Announcement, Channel, Destination, Inspection, PADDING_VARIABLE, Reply,
    Request, Turn, VERSION,
};
use crate::observe::Findings;
use crate::platform::scheduling::{self, Pinned};

/// A benchmark or a command. An error is why it failed, in words for its row.
pub trait Served {
    fn announcement(&self) -> &Announcement;
    fn take_turn(&mut self, iterations: u64) -> Result<Turn, String>;
    fn inspect(&mut self, inspection: Inspection) -> Result<Findings, String>;
}

/// It ends the process if the coordinator goes, since a worker then has nothing left to do.
pub struct Session {
    channel: Channel,
    destination: Destination,
}

impl Session {
    /// `None` unless a coordinator started this process.
    pub fn open() -> Option<Self> {
        let address = std::env::var(ADDRESS_VARIABLE).ok()?;
        scheduling::die_with_parent();
        // Keeping the filler moves later allocations, so that no one heap alignment favours a side.
        std::mem::forget(std::hint::black_box(std::env::var_os(PADDING_VARIABLE)));
        let channel = or_exit(Channel::connect(&address));
        let mut session = Self { channel, destination: Destination::End };
        session.send(&Reply::Hello { protocol: VERSION });
        session.destination = or_exit(match session.request() {
            Request::Advance(destination) => Ok(destination),
            other => Err(io::Error::other(format!("it asked for {other:?} outside a benchmark"))),
        });
        Some(session)
    }

    /// Runs a benchmark for the coordinator, if it is one that the coordinator wants.
    pub fn serve(&mut self, benchmark: &mut dyn Served) {
        match &self.destination {
            Destination::Next => {}
            Destination::Named(name) if *name == benchmark.announcement().name => {}
            Destination::Named(_) | Destination::End => return,
        }
        self.send(&Reply::Reached(benchmark.announcement().clone()));
        let mut pinned = None;
        self.destination = loop {
            let answer = match self.request() {
                Request::Advance(destination) => break destination,
                Request::Pin { cpu } => {
                    pinned = pinned.or_else(|| Pinned::to(allowed_for(cpu)?));
                    continue;
                }
                Request::Run { iterations } => benchmark.take_turn(iterations).map(Reply::Ran),
                Request::Inspect(inspection) => benchmark.inspect(inspection).map(Reply::Found),
            };
            self.send(&answer.unwrap_or_else(Reply::Failed));
        };
    }

    pub fn finish(&mut self) {
        self.send(&Reply::Finished);
    }

    fn send(&mut self, reply: &Reply) {
        or_exit(self.channel.send(reply));
    }

    fn request(&mut self) -> Request {
        or_exit(or_exit(self.channel.receive()).ok_or_else(|| io::Error::other("it has gone")))
    }
}

/// A process that keeps to some CPUs stays within them, and both sides choose alike.
fn allowed_for(cpu: usize) -> Option<usize> {
    let allowed = scheduling::allowed_cpus();
    Some(if allowed.contains(&cpu) { cpu } else { allowed[cpu.checked_rem(allowed.len())?] })
}

fn or_exit<T>(result: io::Result<T>) -> T {
    result.unwrap_or_else(|error| {
        eprintln!("paceline: lost touch with `cargo paceline`: {error}");
        std::process::exit(2)
    })
}
