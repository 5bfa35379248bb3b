//! This crate's system calls, and all its `unsafe` code.
#![allow(unsafe_code)]

pub mod allocator;
pub mod clock;
pub mod counting;
pub mod known_loop;
pub mod machine;
#[cfg_attr(not(all(target_os = "linux", target_env = "gnu")), path = "no_malloc_hooks.rs")]
pub mod malloc_hooks;
pub mod process;
pub mod quick_clock;
pub mod usage;
