//! The side of a Callgrind measurement that runs inside Valgrind.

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
    /// The benchmark ran another process, whose work the dumps miss.
    pub ran_processes: bool,
}

/// Runs the workload once, and has Callgrind dump the costs of its timed code.
///
/// Valgrind must have been started with `--instr-atstart=no --collect-atstart=yes`. The dumps that
/// appear during the call add up to the whole. Returns `None` outside Valgrind.
pub fn bracket(workload: &mut dyn Workload, iterations: u64) -> Option<Bracketed> {
    if request(Request::IsRunning) == 0 {
        return None;
    }
    let faults_before = faults_of_children();
    let mut bracket = Bracket { sections: 0 };
    // A switch for each thread is all there is, so other threads count throughout.
    request(Request::ToggleCollection);
    let pass = workload.run(iterations, &mut bracket);
    if bracket.sections > 1 {
        request(Request::Dump);
    }
    request(Request::StopInstrumentation);
    request(Request::ToggleCollection);
    Some(Bracketed {
        map: MemoryMap::of(std::process::id()),
        self_timed: pass.self_timed,
        ran_processes: faults_of_children() != faults_before,
    })
}

struct Bracket {
    sections: u64,
}

impl Observer for Bracket {
    fn start(&mut self) {
        // Starting late keeps the closure's own set-up fast.
        if self.sections == 0 {
            request(Request::StartInstrumentation);
            request(Request::Zero);
        }
        self.sections += 1;
        request(Request::ToggleCollection);
    }

    fn stop(&mut self) {
        request(Request::ToggleCollection);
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
