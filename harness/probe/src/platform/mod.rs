//! Every system call and all `unsafe` code in Paceline.
#![allow(unsafe_code)]
pub mod scheduling;
