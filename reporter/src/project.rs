//! The folder that a command runs in.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cargo_metadata::{Metadata, MetadataCommand};

/// A cargo workspace, or a plain folder where there is none.
pub struct Project {
    /// Where `paceline.toml` and `baselines/` are.
    pub root: PathBuf,
    /// Where Paceline keeps builds and results: `paceline` in cargo's target folder.
    pub output: PathBuf,
    /// The workspace's own packages.
    pub workspace: Option<Metadata>,
}

impl Project {
    pub fn current() -> Result<Self> {
        Self::around(&std::env::current_dir().context("cannot find the current folder")?)
    }

    pub fn around(folder: &Path) -> Result<Self> {
        if !folder.ancestors().any(|folder| folder.join("Cargo.toml").is_file()) {
            return Ok(Self {
                root: folder.to_owned(),
                output: folder.join("target/paceline"),
                workspace: None,
            });
        }
        let workspace = MetadataCommand::new()
            .current_dir(folder)
            .no_deps()
            .exec()
            .context("cargo cannot read this workspace")?;
        Ok(Self {
            root: workspace.workspace_root.clone().into(),
            output: workspace.target_directory.join("paceline").into(),
            workspace: Some(workspace),
        })
    }

    /// The latest comparison, which `comment` posts by default.
    pub fn latest_comparison(&self) -> PathBuf {
        self.output.join("comparison.json")
    }
}
