//! `comment`, `merge`, `init` and the action, against a fake GitHub on loopback.

mod actions;
mod comment;
mod delivery;
mod fake;
mod init;
mod merge;
mod support;
