//! The driver under `cargo paceline`: wait inside each benchmark, and do as the coordinator asks.

mod inspect;
mod turn;

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use paceline_probe::observe::Findings;
use paceline_probe::protocol::{Announcement, Inspection, Served, Session, Turn};

use crate::case::Case;

/// One for the process, however many `Criterion` values it makes.
static SESSION: LazyLock<Option<Mutex<Session>>> =
    LazyLock::new(|| Session::open().map(Mutex::new));

pub fn is_coordinated() -> bool {
    SESSION.is_some()
}

/// Runs a benchmark for the coordinator, if it is one that the coordinator wants.
pub fn serve(case: &mut Case<'_>) {
    if case.selected {
        session().serve(case);
    }
}

pub fn finish() {
    session().finish();
}

fn session() -> MutexGuard<'static, Session> {
    SESSION
        .as_ref()
        .expect("only a coordinated process is a worker")
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
}

impl Served for Case<'_> {
    fn announcement(&self) -> &Announcement {
        &self.announcement
    }

    fn take_turn(&mut self, iterations: u64) -> Result<Turn, String> {
        Ok(turn::take(self, iterations))
    }

    fn inspect(&mut self, inspection: Inspection) -> Result<Findings, String> {
        Ok(inspect::inspect(self, inspection))
    }
}
