//! The driver under `cargo paceline`: wait inside each benchmark, and do as the coordinator asks.

mod inspect;
mod turn;

use std::sync::LazyLock;

use crate::protocol::{Announcement, Inspection, Reply, Served, Session, Turn, Turns};

use crate::case::Case;

/// One for the process, however many `Criterion` values it makes.
static SESSION: LazyLock<Option<Session>> = LazyLock::new(Session::open);

pub fn is_coordinated() -> bool {
    SESSION.is_some()
}

/// Runs a benchmark for as long as the coordinator wants it.
///
/// The reporter traps its entry and its return, to tell a benchmark from the set-up around it.
#[inline(never)]
pub fn benchmark(case: &mut Case<'_>) {
    session().serve(case);
}

/// Says that the program has reached its end.
pub fn finish() {
    SESSION.iter().for_each(Session::finish);
}

fn session() -> &'static Session {
    SESSION.as_ref().expect("this program was built to be run by `cargo paceline`; a child process that runs benchmarks must inherit its environment")
}

impl Served for Case<'_> {
    fn announcement(&self) -> &Announcement {
        &self.announcement
    }

    fn call(&mut self, turns: &mut Turns<'_>) -> Result<Turn, String> {
        Ok(turn::call(self, turns))
    }

    fn inspect(&mut self, inspection: Inspection) -> Result<Reply, String> {
        Ok(inspect::inspect(self, inspection))
    }
}
