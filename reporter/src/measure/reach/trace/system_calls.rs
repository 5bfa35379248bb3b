//! What a system call that is about to run will do with files.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use nix::libc::{self, c_int, c_long};
use nix::unistd::Pid;

use super::traps::memory_of;

#[derive(Debug, PartialEq)]
pub enum Effect {
    /// It opens a file, runs it, or asks about it.
    Reads(PathBuf),
    Lists(PathBuf),
    /// It makes a file or a folder, or empties a file.
    Creates(PathBuf),
    /// It opens a file for writing, and keeps what is in it.
    Updates(PathBuf),
    Writes {
        descriptor: c_int,
    },
    /// It renames, links or removes something.
    Rearranges,
    Connects {
        descriptor: c_int,
        address: PathBuf,
    },
    /// From now on, files can be read without a system call that names them.
    Hides,
}

pub fn effect(task: Pid, number: c_long, [first, second, third, _]: [u64; 4]) -> Option<Effect> {
    let (descriptor, here) = (first as c_int, libc::AT_FDCWD);
    let path = |folder, address| path_at(task, folder, address);
    let open = |path: PathBuf, flags: c_int| match flags {
        _ if flags & libc::O_ACCMODE == libc::O_RDONLY => Effect::Reads(path),
        _ if flags & libc::O_TRUNC != 0 || !path.exists() => Effect::Creates(path),
        _ => Effect::Updates(path),
    };
    let make =
        |path: PathBuf| if path.exists() { Effect::Reads(path) } else { Effect::Creates(path) };
    Some(match number {
        libc::SYS_openat => open(path(descriptor, second)?, third as c_int),
        // Its flags are in a structure, so it is taken to do both.
        libc::SYS_openat2 => Effect::Updates(path(descriptor, second)?),
        libc::SYS_newfstatat
        | libc::SYS_statx
        | libc::SYS_faccessat
        | libc::SYS_faccessat2
        | libc::SYS_readlinkat
        | libc::SYS_execveat => Effect::Reads(path(descriptor, second)?),
        libc::SYS_execve | libc::SYS_chdir => Effect::Reads(path(here, first)?),
        libc::SYS_getdents64 => Effect::Lists(opened_as(task, descriptor)?),
        libc::SYS_mkdirat => make(path(descriptor, second)?),
        libc::SYS_write
        | libc::SYS_writev
        | libc::SYS_pwrite64
        | libc::SYS_pwritev
        | libc::SYS_pwritev2
        | libc::SYS_sendto
        | libc::SYS_sendmsg
        | libc::SYS_sendmmsg
        | libc::SYS_sendfile
        | libc::SYS_fallocate
        | libc::SYS_ftruncate => Effect::Writes { descriptor },
        libc::SYS_copy_file_range | libc::SYS_splice => {
            Effect::Writes { descriptor: third as c_int }
        }
        // The new name will not show which file it is.
        libc::SYS_linkat => Effect::Updates(path(descriptor, second)?),
        libc::SYS_renameat2
        | libc::SYS_symlinkat
        | libc::SYS_unlinkat
        | libc::SYS_truncate
        | SYS_RENAMEAT => Effect::Rearranges,
        // A socket's path follows two bytes for its family.
        libc::SYS_connect => Effect::Connects { descriptor, address: text_at(task, second + 2)? },
        libc::SYS_io_uring_setup => Effect::Hides,
        // Only the older architecture has the calls that take no folder.
        #[cfg(target_arch = "x86_64")]
        libc::SYS_open => open(path(here, first)?, second as c_int),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_stat | libc::SYS_lstat | libc::SYS_access | libc::SYS_readlink => {
            Effect::Reads(path(here, first)?)
        }
        #[cfg(target_arch = "x86_64")]
        libc::SYS_mkdir => make(path(here, first)?),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_link => Effect::Updates(path(here, first)?),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_creat
        | libc::SYS_rename
        | libc::SYS_symlink
        | libc::SYS_unlink
        | libc::SYS_rmdir => Effect::Rearranges,
        _ => return None,
    })
}

/// The `libc` crate lacks this number for AArch64 with glibc.
const SYS_RENAMEAT: c_long = if cfg!(target_arch = "aarch64") { 38 } else { 264 };

/// `None` if the path is empty, which means a file that is already open.
fn path_at(task: Pid, folder: c_int, address: u64) -> Option<PathBuf> {
    let path = text_at(task, address).filter(|path| !path.as_os_str().is_empty())?;
    Some(if path.is_absolute() { path } else { opened_as(task, folder)?.join(path) })
}

fn opened_as(task: Pid, descriptor: c_int) -> Option<PathBuf> {
    let link = if descriptor == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{descriptor}") };
    fs::read_link(format!("/proc/{task}/{link}")).ok()
}

fn text_at(task: Pid, address: u64) -> Option<PathBuf> {
    let mut bytes = vec![0; libc::PATH_MAX as usize];
    // The read stops short where the mapping ends.
    let length = memory_of(task).ok()?.read_at(&mut bytes, address).ok()?;
    bytes.truncate(memchr::memchr(0, &bytes[..length])?);
    Some(OsString::from_vec(bytes).into())
}
