//! The reporter's only `unsafe` code.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::ops::Deref;
use std::path::Path;

/// The contents of a compiler's or a linker's output, of which only the pages that are read are loaded.
pub fn map_artifact(path: &Path) -> io::Result<impl Deref<Target = [u8]> + use<>> {
    // SAFETY: the bytes must not change while they are mapped. Only a build writes these files,
    // and the reporter builds nothing in their folder while it reads them.
    unsafe { memmap2::Mmap::map(&File::open(path)?) }
}

/// Makes the thread that spawns `command` its tracer. The child stops before its first instruction.
#[cfg(target_os = "linux")]
pub fn start_traced(command: &mut std::process::Command) -> &mut std::process::Command {
    use std::os::unix::process::CommandExt;
    // SAFETY: between fork and exec, the closure makes one system call and allocates nothing.
    unsafe { command.pre_exec(|| Ok(nix::sys::ptrace::traceme()?)) }
}
