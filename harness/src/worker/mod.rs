//! The driver under `cargo paceline`: wait inside each benchmark, and do as the coordinator asks.

mod inspect;
mod turn;

use std::io;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use paceline_probe::platform::scheduling::{self, Pinned};
use paceline_probe::protocol::{self, Channel, Destination, Reply, Request};

use crate::case::Case;

/// One for the process, however many `Criterion` values it makes.
static SESSION: LazyLock<Option<Mutex<Session>>> = LazyLock::new(|| {
    let address = std::env::var(protocol::ADDRESS_VARIABLE).ok()?;
    Some(Mutex::new(or_exit(Session::open(&address))))
});

pub fn is_coordinated() -> bool {
    SESSION.is_some()
}

/// Runs a benchmark for the coordinator, if it is one that the coordinator wants.
pub fn serve(case: &mut Case<'_>) {
    let mut session = session();
    let wanted = match &session.destination {
        Destination::Next => true,
        Destination::Named(name) => *name == case.announcement.name,
        Destination::End => false,
    };
    if wanted && case.selected {
        session.destination = or_exit(session.serve(case));
    }
}

pub fn finish() {
    or_exit(session().channel.send(&Reply::Finished));
}

fn session() -> MutexGuard<'static, Session> {
    SESSION
        .as_ref()
        .expect("only a coordinated process is a worker")
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
}

/// Without its coordinator a worker has nothing left to do.
fn or_exit<T>(result: io::Result<T>) -> T {
    result.unwrap_or_else(|error| {
        eprintln!("paceline: lost touch with `cargo paceline`: {error}");
        std::process::exit(2)
    })
}

struct Session {
    channel: Channel,
    destination: Destination,
}

impl Session {
    fn open(address: &str) -> io::Result<Self> {
        scheduling::die_with_parent();
        // Keeping the filler moves later allocations, so that no one heap alignment favours a side.
        std::mem::forget(std::hint::black_box(std::env::var_os(protocol::PADDING_VARIABLE)));
        let mut session =
            Self { channel: Channel::connect(address)?, destination: Destination::End };
        session.channel.send(&Reply::Hello { protocol: protocol::VERSION })?;
        match session.request()? {
            Request::Advance(destination) => Ok(Self { destination, ..session }),
            other => Err(io::Error::other(format!("it asked for {other:?} outside a benchmark"))),
        }
    }

    fn request(&mut self) -> io::Result<Request> {
        self.channel.receive()?.ok_or_else(|| io::Error::other("it has gone"))
    }

    fn serve(&mut self, case: &mut Case<'_>) -> io::Result<Destination> {
        self.channel.send(&Reply::Reached(case.announcement.clone()))?;
        let mut pinned = None;
        loop {
            match self.request()? {
                Request::Advance(destination) => return Ok(destination),
                Request::Pin { cpu } => pinned = pinned.or_else(|| Pinned::to(cpu)),
                Request::Run { iterations } => {
                    self.channel.send(&Reply::Ran(turn::take(case, iterations)))?
                }
                Request::Inspect(inspection) => {
                    self.channel.send(&Reply::Found(inspect::inspect(case, inspection)))?
                }
            }
        }
    }
}
