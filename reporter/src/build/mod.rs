//! Builds the bench targets of the head as it stands, and of the base in a scratch copy.

mod cargo;
mod differences;
mod executable;
mod harness;
mod lockfile;
mod manifest;
mod relink;
mod scratch;
mod seed;
mod targets;
pub mod wrapper;

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, bail};
use paceline_probe::model::{SkippedTarget, Testbed};

pub use executable::{Executable, TargetKey};
pub use relink::Relinker;

use crate::git::Repository;
use crate::project::Project;
use crate::settings::Settings;
use crate::{console, process};
use cargo::Cargo;
use harness::Harness;
use targets::Selection;

/// One side, built.
#[derive(Clone, Default)]
pub struct Build {
    pub executables: Vec<Executable>,
    pub skipped: Vec<SkippedTarget>,
    /// Targets that did not compile, each with the compiler's first error.
    pub broken: Vec<(TargetKey, String)>,
    /// This machine, with the side's toolchain and flags.
    pub testbed: Testbed,
    /// What a reviewer must know about this build.
    pub warnings: Vec<String>,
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
    _turn: File,
}

impl<'a> Builder<'a> {
    pub fn new(project: &'a Project, settings: &'a Settings) -> Result<Self> {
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
        Ok(Self { project, settings, _turn: turn })
    }

    pub fn head(&self) -> Result<Build> {
        let workspace = self.project.workspace.as_ref().with_context(|| {
            format!(
                "there is no Cargo.toml in {} or above it; run this in a cargo project",
                self.project.root.display()
            )
        })?;
        console::status("Building", "the head");
        self.set_up(&self.project.root)?;
        let selection = Selection::of_head(workspace, &self.settings.build)?;
        let _restored = lockfile::Restored::around_build(self.project)?;
        let cargo = Cargo::new(
            &self.project.root,
            self.project.output.join("build/head"),
            self.settings,
            false,
        )?;
        let mut build = cargo.build(workspace, selection)?;
        if let Some((key, error)) = build.broken.first() {
            bail!("the head's bench target {key} does not build: {error}");
        }
        build.harness = Harness::used_by(workspace, &build.artifacts)?;
        Ok(build)
    }

    pub fn base(&self, repository: &Repository, commit: &str, head: &Build) -> Result<Build> {
        let (Some(harness), Some(head_workspace)) = (&head.harness, &self.project.workspace) else {
            return Ok(Build::default());
        };
        console::status("Building", &format!("the base, {}", &commit[..7]));
        let scratch = scratch::Scratch::new(repository, self.project)?;
        let mut warnings =
            scratch.check_out(commit, harness, &self.settings.build, |root| self.set_up(root))?;
        warnings.extend(differences::between(
            &scratch.workspace,
            &self.project.root,
            self.settings,
        ));

        let own_toolchain = differences::toolchains_differ(&scratch.workspace, &self.project.root);
        let cargo = Cargo::new(
            &scratch.workspace,
            self.project.output.join("build/base"),
            self.settings,
            own_toolchain,
        )?;
        let workspace =
            cargo.workspace().context("cargo cannot read the base; name another with --base")?;
        seed::copy_dependencies(
            &head.artifacts,
            &repository.root,
            &self.project.output.join("build/head"),
            cargo.target_folder(),
        )?;
        let selection = Selection::of_base(
            &workspace,
            head_workspace,
            head,
            &self.settings.build,
            &mut warnings,
        )?;
        let mut build = cargo.build(&workspace, selection)?;
        build.warnings.append(&mut warnings);
        Ok(build)
    }

    fn set_up(&self, root: &Path) -> Result<()> {
        let [program, arguments @ ..] = &self.settings.build.setup[..] else { return Ok(()) };
        // A script of the project's own is that side's copy of it.
        let local = root.join(program);
        let mut command = process::command(if program.contains('/') {
            local.as_os_str()
        } else {
            program.as_ref()
        });
        command.args(arguments).current_dir(root).stdout(std::io::stderr());
        let status = process::Group::spawn(&mut command).and_then(|mut group| group.child.wait());
        process::check_interrupt()?;
        match status.with_context(|| {
            format!("cannot run `{program}`, the `setup` command in paceline.toml")
        })? {
            status if status.success() => Ok(()),
            status => bail!(
                "`{program}`, the `setup` command in paceline.toml, failed in {} ({status})",
                root.display()
            ),
        }
    }
}
