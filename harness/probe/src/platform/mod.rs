//! Every system call and all `unsafe` code in Paceline.
#![allow(unsafe_code)]

pub mod allocator;
pub mod counting;
pub mod known_loop;
pub mod machine;
pub mod scheduling;
pub mod usage;
