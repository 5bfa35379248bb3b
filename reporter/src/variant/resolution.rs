//! The versions that a side is built with.
//!
//! Cargo resolves twice. The first time the workspace has its real harnesses, so its dependencies
//! get the versions that `cargo bench` would give them, and the lock file shows which harnesses there
//! are. The second time, in the build, the stand-ins are patched in. Both results are kept, since
//! resolving asks the registry, and a newer version there would have everything compiled again.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::cache::digest;
use super::cargo::{Cargo, configuration};
use super::lockfile::LockFile;
use super::scratch::Scratch;
use super::stand_ins::StandIns;
use crate::files::{read_text, write_if_changed};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Resolution {
    /// A digest of what it was resolved from.
    inputs: String,
    /// A digest of the head's lock file, if it started from that.
    from_head: Option<String>,
    pub with_real_harnesses: String,
    with_stand_ins: Option<String>,
}

impl Resolution {
    /// Gives the copy its lock file. A side without one of its own starts from the head's.
    pub fn find(
        scratch: &Scratch,
        cargo: &Cargo,
        stand_ins: &StandIns,
        head: Option<&Self>,
    ) -> Result<Self> {
        let start = scratch.own_lock_file().or(head.map(|it| it.with_real_harnesses.clone()));
        let manifests = Vec::from_iter(scratch.manifests.iter().map(|path| fs::read(path).ok()));
        let configuration = format!("{:?}", configuration::tables(&scratch.workspace));
        let inputs =
            digest(&(scratch.own_lock_file(), manifests, configuration, &stand_ins.folder));
        let from_head = head.filter(|_| scratch.own_lock_file().is_none());
        let from_head = from_head.map(|it| digest(&it.with_real_harnesses));
        // What was built as the head must stay fresh when it is next the base.
        let is_current = |last: &&Self| {
            let starts = [None, last.from_head.clone(), Some(digest(&last.with_real_harnesses))];
            last.inputs == inputs && starts.contains(&from_head)
        };
        let last = fs::read(kept(scratch))
            .ok()
            .and_then(|json| serde_json::from_slice::<Self>(&json).ok());
        let lock_file = scratch.lock_file();
        if let Some(last) = last.as_ref().filter(is_current) {
            let text = last.with_stand_ins.as_ref().unwrap_or(&last.with_real_harnesses);
            write_if_changed(&lock_file, text.as_bytes())?;
            return Ok(last.clone());
        }
        match start.or(last.map(|last| last.with_real_harnesses)) {
            Some(text) => write_if_changed(&lock_file, text.as_bytes())?,
            None => _ = fs::remove_file(&lock_file),
        }
        cargo.complete_lock_file()?;
        let with_real_harnesses = read_text(&lock_file)?;
        Ok(Self { inputs, from_head, with_real_harnesses, with_stand_ins: None })
    }

    pub fn lock_file(&self) -> Result<LockFile> {
        LockFile::parse(&self.with_real_harnesses)
    }

    /// Call this after the build. It returns a warning for each version that is not the locked one.
    pub fn keep(&mut self, scratch: &Scratch, side: &str) -> Result<Vec<String>> {
        let text = self.with_stand_ins.insert(read_text(&scratch.lock_file())?);
        let built = LockFile::parse(text)?;
        write_if_changed(&kept(scratch), &serde_json::to_vec(self)?)
            .context("cannot keep the lock file")?;
        let own = LockFile::parse(&scratch.own_lock_file().unwrap_or_default())?;
        let warn = |(name, locked, used)| {
            format!(
                "the {side}'s Cargo.lock has {name} {locked}, and its manifests or Paceline's harness need a later one, so it was built with {used}; an update of {name} that stops short of that is not measured"
            )
        };
        Ok(own.updates_in(&built).into_iter().map(warn).collect())
    }
}

fn kept(scratch: &Scratch) -> PathBuf {
    scratch.folder.join("resolution.json")
}
