//! The head's copy of the harness, which the base is given too, so that both have the same timed loops.

use std::path::PathBuf;

use anyhow::{Context, Result};
use cargo_metadata::Metadata;
use serde::Deserialize;

use super::cargo::Artifacts;
use crate::dependencies::HARNESS;

#[derive(Clone, Debug, PartialEq)]
pub struct Harness {
    pub source: Source,
    /// What the head's manifests call it, usually `criterion`.
    pub names: Vec<String>,
    /// The features that the head built it with.
    pub features: Vec<String>,
}

/// Exactly the code that the head resolved to.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Folder(PathBuf),
    Git { url: String, commit: String },
    Registry { version: String, index: Option<String> },
}

impl Harness {
    /// Call this while the lock file is still as the build left it.
    pub fn used_by(workspace: &Metadata, artifacts: &Artifacts) -> Result<Option<Self>> {
        let Some(library) = artifacts
            .compiled
            .iter()
            .find(|artifact| artifact.target.name == HARNESS && artifact.target.is_lib())
        else {
            return Ok(None);
        };
        let packages = workspace.workspace_packages();
        let lines: Vec<_> = packages
            .iter()
            .flat_map(|package| &package.dependencies)
            .filter(|line| line.name == HARNESS)
            .collect();
        let locked = locked_harness(workspace)?;
        let source = match locked.source.as_deref().map(|source| source.strip_prefix("git+")) {
            None => Source::Folder(
                library.manifest_path.parent().context("a manifest has no folder")?.into(),
            ),
            Some(Some(git)) => {
                let (address, commit) =
                    git.rsplit_once('#').context("Cargo.lock names no commit for the harness")?;
                Source::Git {
                    url: address.split('?').next().unwrap_or(address).to_owned(),
                    commit: commit.to_owned(),
                }
            }
            Some(None) => Source::Registry {
                version: locked.version,
                index: lines.iter().find_map(|line| line.registry.clone()),
            },
        };
        Ok(Some(Self {
            source,
            names: lines
                .iter()
                .map(|line| line.rename.clone().unwrap_or_else(|| line.name.clone()))
                .collect(),
            features: library.features.clone(),
        }))
    }
}

#[derive(Deserialize)]
struct Locked {
    name: String,
    version: String,
    source: Option<String>,
}

fn locked_harness(workspace: &Metadata) -> Result<Locked> {
    #[derive(Deserialize)]
    struct LockFile {
        package: Vec<Locked>,
    }
    let lock: LockFile = toml::from_str(&crate::files::read_text(
        workspace.workspace_root.join("Cargo.lock").as_std_path(),
    )?)?;
    lock.package
        .into_iter()
        .rfind(|package| package.name == HARNESS)
        .context("Cargo.lock does not list the harness")
}
