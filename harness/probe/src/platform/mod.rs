//! Every system call and all `unsafe` code in Paceline.
#![allow(unsafe_code)]

pub mod allocator;
pub mod counting;
pub mod known_loop;
pub mod machine;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub mod sampler;
pub mod scheduling;
pub mod usage;
pub mod valgrind;
