//! The side of a Callgrind measurement that runs inside Valgrind.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::platform::valgrind::{ClientRequest, request};
use crate::protocol::{decode, encode};
use crate::sampling::MemoryMap;
use paceline_host::observe::{Observer, Runnable};
use paceline_host::platform::process::faults_of_children;

/// What the reader of Callgrind's dumps needs to know about the call that made them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bracketed {
    pub map: MemoryMap,
    /// The benchmark used `iter_custom`, so the dumps hold its set-up too.
    pub self_timed: bool,
    /// The benchmark ran another process, whose work the dumps miss.
    pub ran_processes: bool,
}

impl Bracketed {
    pub fn write(&self, receipt: &Path) -> io::Result<()> {
        let mut bytes = Vec::new();
        encode(self, &mut bytes)?;
        std::fs::write(receipt, bytes)
    }

    pub fn read(receipt: &Path) -> io::Result<Self> {
        decode(&std::fs::read(receipt)?)
    }
}

/// Runs the workload once, has Callgrind dump the costs of its timed code, and writes the receipt.
///
/// Valgrind must have been started with `--instr-atstart=no --collect-atstart=yes`. The dumps that
/// appear during the call add up to the whole.
pub fn bracket(workload: &mut dyn Runnable, iterations: u64, receipt: &Path) -> io::Result<()> {
    if request(ClientRequest::IsRunning) == 0 {
        return Err(io::Error::other("the benchmark is not running under Valgrind"));
    }
    let faults_before = faults_of_children(std::process::id());
    let mut bracket = Bracket { sections: 0 };
    let pass = workload.run(iterations, &mut bracket);
    if bracket.sections > 1 {
        request(ClientRequest::Dump);
    }
    request(ClientRequest::StopInstrumentation);
    let bracketed = Bracketed {
        map: MemoryMap::of(std::process::id()),
        self_timed: pass.self_timed,
        ran_processes: faults_of_children(std::process::id()) != faults_before,
    };
    bracketed.write(receipt)
}

/// Each thread has its own switch, so only the timing thread stops counting between sections.
struct Bracket {
    sections: u64,
}

impl Observer for Bracket {
    fn start(&mut self) {
        self.sections += 1;
        if self.sections == 1 {
            // Starting late keeps the closure's own set-up fast. It turns every thread's switch on.
            request(ClientRequest::StartInstrumentation);
            request(ClientRequest::Zero);
        } else {
            request(ClientRequest::ToggleCollection);
        }
    }

    fn stop(&mut self) {
        request(ClientRequest::ToggleCollection);
        // Usually the only section: what other threads do after it stays out.
        if self.sections == 1 {
            request(ClientRequest::Dump);
        }
    }
}
