//! The folder that a command runs in.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use cargo_metadata::{Metadata, MetadataCommand};
use paceline_model::store;

use crate::comparison::Comparison;
use crate::toolchain::{self, Toolchain};
use crate::{process, settings};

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
        // A folder with settings of its own and no manifest is a project apart from any around it.
        let has = |folder: &Path, file| folder.join(file).is_file();
        let nearest =
            folder.ancestors().find(|it| has(it, "Cargo.toml") || has(it, settings::FILE_NAME));
        if nearest.is_none_or(|nearest| !has(nearest, "Cargo.toml")) {
            let root = nearest.unwrap_or(folder);
            return Ok(Self {
                root: root.to_owned(),
                output: root.join("target/paceline"),
                workspace: None,
            });
        }
        let mut cargo = process::command(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        let mut rustc = process::command(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
        // An old toolchain may be pinned and not installed, and need not be.
        if let Some(old) = toolchain::too_old(rustc.current_dir(folder))
            && let Ok(newer) = Toolchain::in_place_of(&old)
        {
            cargo = process::command(newer.program("cargo"));
            cargo.envs(newer.environment());
        }
        let workspace =
            workspace_of(cargo.current_dir(folder)).context("cargo cannot read this workspace")?;
        Ok(Self {
            root: workspace.workspace_root.clone().into(),
            output: workspace.target_directory.join("paceline").into(),
            workspace: Some(workspace),
        })
    }

    /// The member whose folder the command runs in, unless that is the workspace's root.
    pub fn current_member(&self) -> Option<String> {
        let here = std::env::current_dir().ok()?;
        let members = self.workspace.as_ref()?.workspace_packages();
        let nearest =
            here.ancestors().take_while(|folder| *folder != self.root).find_map(|folder| {
                members.iter().find(|member| member.manifest_path == folder.join("Cargo.toml"))
            });
        nearest.map(|member| member.name.to_string())
    }

    /// Keeps a comparison for `comment`. Failing to do so is no reason to lose its verdict.
    pub fn keep_latest(&self, comparison: &Comparison) {
        // Without indentation it is half the size.
        let json = serde_json::to_vec(comparison).map_err(Into::into);
        if let Err(error) =
            json.and_then(|json| store::write_atomically(&self.latest_comparison(), &json))
        {
            crate::console::warning(&format!("{error}; `comment` will not find this comparison"));
        }
    }

    /// If this run fails, `comment` must not post the last one's verdict in its place.
    pub fn forget_latest(&self) {
        _ = std::fs::remove_file(self.latest_comparison());
    }

    /// The latest comparison, which `comment` posts by default.
    pub fn latest_comparison(&self) -> PathBuf {
        self.output.join("comparison.json")
    }
}

/// What this cargo says of the members of the workspace that it runs in.
pub fn workspace_of(cargo: &mut Command) -> Result<Metadata> {
    let json = process::capture(cargo.args(["metadata", "--no-deps", "--format-version=1"]))?;
    Ok(MetadataCommand::parse(json)?)
}
