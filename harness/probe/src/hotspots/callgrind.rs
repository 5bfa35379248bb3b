//! The side of a Callgrind measurement that runs inside Valgrind.

use std::io;
use std::path::Path;
use std::thread::{self, ThreadId};

use serde::{Deserialize, Serialize};

use super::MemoryMap;
use crate::observe::{Observer, Workload};
use crate::platform::valgrind::{Request, request};

/// What the reader of Callgrind's dumps needs to know about the call that made them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bracketed {
    pub map: MemoryMap,
    /// The benchmark used `iter_custom`, so the dumps hold its set-up too.
    pub self_timed: bool,
    /// Why the dumps do not stand for the timed code.
    pub flaw: Option<String>,
}

/// Runs the workload once, has Callgrind dump the costs of its timed code, and writes the receipt.
///
/// Valgrind must have been started with `--instr-atstart=no --collect-atstart=yes`. The dumps that
/// appear during the call add up to the whole.
pub fn bracket(workload: &mut dyn Workload, iterations: u64, receipt: &Path) -> io::Result<()> {
    if request(Request::IsRunning) == 0 {
        return Err(io::Error::other("the benchmark is not running under Valgrind"));
    }
    let faults_before = faults_of_children();
    let mut bracket = Bracket { sections: 0, home: thread::current().id(), away: false };
    // A switch for each thread is all there is, so other threads count throughout.
    request(Request::ToggleCollection);
    let pass = workload.run(iterations, &mut bracket);
    if bracket.sections > 1 {
        request(Request::Dump);
    }
    request(Request::StopInstrumentation);
    request(Request::ToggleCollection);
    let flaw = if faults_of_children() != faults_before {
        Some("it runs other processes, whose work Callgrind does not see")
    } else {
        (bracket.away && bracket.sections > 1).then_some("its batches are timed on another thread")
    };
    let bracketed = Bracketed {
        map: MemoryMap::of(std::process::id()),
        self_timed: pass.self_timed,
        flaw: flaw.map(str::to_owned),
    };
    std::fs::write(receipt, serde_json::to_vec(&bracketed)?)
}

struct Bracket {
    sections: u64,
    /// The thread whose counting is off outside the timed code.
    home: ThreadId,
    away: bool,
}

impl Bracket {
    fn toggle(&self) {
        if !self.away {
            request(Request::ToggleCollection);
        }
    }
}

impl Observer for Bracket {
    fn start(&mut self) {
        // Starting late keeps the closure's own set-up fast.
        if self.sections == 0 {
            self.away = thread::current().id() != self.home;
            request(Request::StartInstrumentation);
            request(Request::Zero);
        }
        self.sections += 1;
        self.toggle();
    }

    fn stop(&mut self) {
        self.toggle();
        // Usually the only section: what other threads do after it stays out.
        if self.sections == 1 {
            request(Request::Dump);
        }
    }
}

/// Every child that has ended adds to this: `cminflt`, the ninth field after the command's name.
fn faults_of_children() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/stat").ok()?;
    status.rsplit_once(')')?.1.split_whitespace().nth(8)?.parse().ok()
}
