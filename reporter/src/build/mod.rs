//! Builds the bench targets and commands of the head as it stands, and of the base in a scratch copy.

mod alignment;
mod cargo;
mod commands;
mod differences;
mod environment;
mod executable;
mod harness;
mod lockfile;
mod manifest;
mod relink;
mod scratch;
mod seed;
mod targets;
pub mod wrapper;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::Metadata;
use paceline_probe::model::{SkippedTarget, Testbed};
use paceline_probe::testbed;

pub use executable::Executable;
pub use relink::{LinkCommand, Relinker};

use crate::git::Repository;
use crate::project::Project;
use crate::settings::{CommandSettings, Settings};
use crate::target::TargetKey;
use crate::{console, process};
use cargo::Cargo;
use harness::Harness;
use targets::Selection;

/// One side, built.
#[derive(Clone, Default)]
pub struct Build {
    pub executables: Vec<Executable>,
    pub skipped: Vec<SkippedTarget>,
    /// Bench targets of the selected packages that were not asked for, as with `bench = false`.
    pub unselected: Vec<TargetKey>,
    /// Targets that did not compile, each with the compiler's first error.
    pub broken: Vec<(TargetKey, String)>,
    /// This machine, with the side's toolchain and flags.
    pub testbed: Testbed,
    /// What a reviewer must know about this build.
    pub warnings: Vec<String>,
    /// The commands that this side's own settings have, and the head's do not.
    pub dropped_commands: Vec<String>,
    artifacts: cargo::Artifacts,
    harness: Option<Harness>,
}

impl Build {
    pub fn executable(&self, key: &TargetKey) -> Option<&Executable> {
        self.executables.iter().find(|executable| executable.key == *key)
    }
}

/// Builds for one project. While it lives, other runs in that project wait.
pub struct Builder<'a> {
    project: &'a Project,
    settings: &'a Settings,
    /// Those that are to be measured.
    commands: Vec<&'a CommandSettings>,
    _turn: File,
}

impl<'a> Builder<'a> {
    pub fn new(
        project: &'a Project,
        settings: &'a Settings,
        commands: Vec<&'a CommandSettings>,
    ) -> Result<Self> {
        let checkout = Repository::around(&project.root).map_or(project.root.clone(), |it| it.root);
        commands.iter().try_for_each(|command| commands::check_is_relative(command, &checkout))?;
        let open = || {
            fs::create_dir_all(&project.output)?;
            // Cargo does not ignore its target folder for git, and not every project does.
            fs::write(project.output.join(".gitignore"), "*\n")?;
            File::create(project.output.join("run.lock"))
        };
        let turn =
            open().with_context(|| format!("cannot write to {}", project.output.display()))?;
        if let Err(fs::TryLockError::WouldBlock) = turn.try_lock() {
            console::status("Waiting", "for another `cargo paceline` in this project");
            while let Err(fs::TryLockError::WouldBlock) = turn.try_lock() {
                process::check_interrupt()?;
                std::thread::sleep(std::time::Duration::from_millis(100));
            }
        }
        Ok(Self { project, settings, commands, _turn: turn })
    }

    pub fn head(&self) -> Result<Build> {
        let root = &self.project.root;
        ensure!(
            self.project.workspace.is_some() || !self.settings.commands.is_empty(),
            "there is no Cargo.toml in {} or above it; run this in a cargo project, or add a [[command]] to paceline.toml",
            root.display()
        );
        console::status("Building", "the head");
        set_up(root, self.settings)?;
        let mut build = match (
            &self.project.workspace,
            self.commands.iter().find(|it| it.bin.is_some()),
        ) {
            (Some(workspace), _) => self.compile_head(workspace)?,
            (None, Some(command)) => bail!(
                "the command `{}` has a `bin`, and there is no Cargo.toml; give it a `run` instead",
                command.name
            ),
            (None, None) => Build { testbed: testbed::detect(), ..Build::default() },
        };
        self.add_commands(&mut build, root)?;
        match build.broken.first() {
            Some((key, error)) if key.is_command() => {
                bail!("on the head, {key} does not build: {error}")
            }
            Some((key, error)) => bail!("the head's bench target {key} does not build: {error}"),
            None => Ok(build),
        }
    }

    fn compile_head(&self, workspace: &Metadata) -> Result<Build> {
        let mut selection = Selection::of_head(workspace, &self.settings.build)?;
        selection.add_binaries(workspace, &self.commands)?;
        let _restored = lockfile::Restored::around_build(self.project)?;
        let cargo =
            Cargo::new(&self.project.root, self.target_folder("head"), self.settings, false, None)?;
        let mut build = cargo.build(workspace, selection)?;
        build.harness = Harness::used_by(workspace, &build.artifacts)?;
        Ok(build)
    }

    pub fn base(&self, repository: &Repository, commit: &str, head: &Build) -> Result<Build> {
        if head.harness.is_none() && self.commands.is_empty() {
            return Ok(Build::default());
        }
        console::status("Building", &format!("the base, {}", &commit[..7]));
        let scratch = scratch::Scratch::new(repository, self.project)?;
        let root = &scratch.workspace;
        let set_up = |root: &Path| self.set_up_base(root);
        let mut warnings =
            scratch.check_out(commit, head.harness.as_ref(), &self.settings.build, set_up)?;
        warnings.extend(differences::in_build(root, &self.project.root));
        let mut dropped_commands = Vec::new();
        // The base's file may be in a form that this release does not read, which loosens nothing.
        if let Ok(own) = Settings::load(root) {
            warnings.extend(differences::in_settings(&own, &self.project.root)?);
            dropped_commands.extend(self.settings.commands_gone_since(&own).cloned());
        }
        let mut build = match &self.project.workspace {
            Some(workspace) => {
                // They may be why it does not build.
                self.compile_base(root, repository, workspace, head, &mut warnings)
                    .inspect_err(|_| warnings.iter().for_each(|it| console::warning(it)))?
            }
            None => Build { testbed: testbed::detect(), ..Build::default() },
        };
        self.add_commands(&mut build, root)?;
        build.warnings.append(&mut warnings);
        Ok(Build { dropped_commands, ..build })
    }

    fn compile_base(
        &self,
        root: &Path,
        repository: &Repository,
        head_workspace: &Metadata,
        head: &Build,
        warnings: &mut Vec<String>,
    ) -> Result<Build> {
        let own_toolchain = differences::toolchains_differ(root, &self.project.root);
        let cargo =
            Cargo::new(root, self.target_folder("base"), self.settings, own_toolchain, Some(head))?;
        let workspace =
            cargo.workspace().context("cargo cannot read the base; name another with --base")?;
        let (from, to) = (self.target_folder("head"), self.target_folder("base"));
        seed::copy_dependencies(&head.artifacts, &repository.root, &from, &to)?;
        let mut selection =
            Selection::of_base(&workspace, head_workspace, &self.settings.build, warnings)?;
        // A binary that only the head has makes its command an added one.
        _ = selection.add_binaries(&workspace, &self.commands);
        cargo.build(&workspace, selection)
    }

    fn target_folder(&self, side: &str) -> PathBuf {
        self.project.output.join("build").join(side)
    }

    /// The head's `setup` may name a script that came with it. Returns a warning if so.
    fn set_up_base(&self, root: &Path) -> Result<Option<String>> {
        let Err(error) = set_up(root, self.settings) else { return Ok(None) };
        process::check_interrupt()?;
        match Settings::load(root) {
            Ok(own) if own.build.setup != self.settings.build.setup => set_up(root, &own)?,
            _ => return Err(error),
        }
        Ok(Some("the head's `setup` fails on the base, so each side ran its own".to_owned()))
    }
}

fn set_up(root: &Path, settings: &Settings) -> Result<()> {
    let outcome = process::run_step(root, &settings.build.setup, &BTreeMap::new());
    process::check_interrupt()?;
    outcome.with_context(|| {
        format!("the `setup` command in paceline.toml failed in {}", root.display())
    })
}
