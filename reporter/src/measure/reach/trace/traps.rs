//! Traps in a running program, each of which is sprung once.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;

use nix::unistd::Pid;

use super::registers::TRAP;

pub struct Traps {
    process: Pid,
    memory: File,
    /// What each trap stands in for. An address stays here, since another thread may have sprung
    /// its trap too, and a forked child has copies.
    originals: HashMap<u64, [u8; TRAP.len()]>,
}

impl Traps {
    pub fn new(process: Pid) -> io::Result<Self> {
        Ok(Self { process, memory: memory_of(process)?, originals: HashMap::new() })
    }

    /// Sets many with one write, which is safe only before the program has started.
    pub fn set_all(&mut self, addresses: &[u64]) -> io::Result<()> {
        let (Some(&first), Some(&last)) = (addresses.iter().min(), addresses.iter().max()) else {
            return Ok(());
        };
        let mut code = vec![0; (last - first) as usize + TRAP.len()];
        self.memory.read_exact_at(&mut code, first)?;
        for &address in addresses {
            let place = code[(address - first) as usize..].first_chunk_mut();
            let original = std::mem::replace(place.expect("the last trap was counted"), TRAP);
            self.originals.entry(address).or_insert(original);
        }
        self.memory.write_all_at(&code, first)
    }

    pub fn set(&mut self, address: u64) -> io::Result<()> {
        if !self.originals.contains_key(&address) {
            let mut original = TRAP;
            self.memory.read_exact_at(&mut original, address)?;
            self.originals.insert(address, original);
        }
        self.memory.write_all_at(&TRAP, address)
    }

    /// Removes the trap that `task` sprang. Returns false if it is the program's own.
    pub fn clear(&self, task: Pid, address: u64) -> io::Result<bool> {
        match self.originals.get(&address) {
            None => return Ok(false),
            Some(original) if task == self.process => {
                self.memory.write_all_at(original, address)?
            }
            Some(original) => memory_of(task)?.write_all_at(original, address)?,
        }
        Ok(true)
    }

    pub fn memory(&self) -> &File {
        &self.memory
    }
}

/// A tracer may write even to code through this file.
pub fn memory_of(task: Pid) -> io::Result<File> {
    File::options().read(true).write(true).open(format!("/proc/{task}/mem"))
}

/// Where the executable's first instruction was loaded, from the process's auxiliary vector.
pub fn entry_point(process: Pid) -> io::Result<u64> {
    let vector = fs::read(format!("/proc/{process}/auxv"))?;
    let words = Vec::from_iter(vector.as_chunks().0.iter().map(|it| u64::from_ne_bytes(*it)));
    let entry = words.chunks_exact(2).find(|pair| pair[0] == nix::libc::AT_ENTRY);
    entry.map(|pair| pair[1]).ok_or_else(|| io::Error::other("it has no entry point"))
}
