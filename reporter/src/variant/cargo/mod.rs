//! Running cargo for one side.
//!
//! A selection becomes the `cargo bench` and `cargo run` commands that a user would type
//! (`invocation`). They build as ever, and then hand each executable to the reporter, which stands
//! in as their runner (`environment`). If one fails, `failure` decides whether the source is to
//! blame, and it is run again without the targets that cannot be built.

mod artifacts;
mod command;
pub mod configuration;
pub mod failure;
mod invocation;
mod manifests;
mod output;
mod target_platform;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cargo_metadata::Metadata;
use paceline_host::testbed;
use paceline_model::Testbed;
use paceline_worker::protocol;

pub use artifacts::Artifacts;

use super::stand_ins::Patches;
use super::targets::{Selection, has_test_runner, on_unknown_harness};
use super::{Build, Executable, Variant, alignment, environment};
use crate::settings::Settings;
use crate::workload::{CargoTarget, Workload};
use crate::{console, process, project, toolchain};
use command::Goal;
use configuration::Configuration;
use failure::SourceError;
use invocation::{Invocation, Subcommand};
use output::Output;
use target_platform::TargetPlatform;

/// How one side's cargo and compiler are started.
#[derive(Clone, Default)]
pub struct Tools {
    /// Let rustup choose by this side's toolchain file, rather than inherit the working tree's choice.
    pub own_toolchain: bool,
    /// The variant's variables, and those that choose the toolchain.
    pub environment: BTreeMap<String, String>,
}

impl Tools {
    pub fn command(&self, name: &str, folder: &Path) -> Command {
        let inherited = std::env::var_os(name.to_uppercase()).filter(|_| !self.own_toolchain);
        let own = self.environment.get(&name.to_uppercase()).map(Into::into);
        self.command_for(own.or(inherited).unwrap_or_else(|| name.into()), folder)
    }

    fn command_for(&self, program: OsString, folder: &Path) -> Command {
        let mut command = process::command(program);
        if self.own_toolchain {
            command.env_remove("RUSTUP_TOOLCHAIN").env_remove("CARGO");
        }
        command.current_dir(folder).envs(&self.environment);
        command
    }

    fn rustc(&self, configuration: &Configuration, folder: &Path) -> Command {
        match configuration.rustc() {
            Some(configured) => self.command_for(configured.into(), folder),
            None => self.command("rustc", folder),
        }
    }
}

pub struct Cargo<'a> {
    root: &'a Path,
    target_folder: PathBuf,
    settings: &'a Settings,
    variant: &'a Variant,
    tools: &'a Tools,
    pub patches: Patches,
    configuration: Configuration<'a>,
    platform: TargetPlatform,
}

impl<'a> Cargo<'a> {
    /// For the base, `head` is the head's build.
    pub fn new(
        root: &'a Path,
        target_folder: PathBuf,
        settings: &'a Settings,
        variant: &'a Variant,
        tools: &'a Tools,
        head: Option<&Build>,
    ) -> Result<Self> {
        let unread = || format!("cannot read cargo's configuration for {}", root.display());
        let configuration = Configuration::load(root, &tools.environment).with_context(unread)?;
        let rustc = || tools.rustc(&configuration, root);
        let mut platform = TargetPlatform::find(&configuration, rustc).with_context(unread)?;
        if variant.layout.align {
            let takes = |flag: &str| toolchain::ask(rustc().args([flag, "--print", "sysroot"]));
            let head_flags = head.map(|head| &head.testbed.flags[..]);
            let flags = alignment::flags(head_flags, |flag| takes(flag).is_ok());
            platform.flags.extend(flags.into_iter().map(str::to_owned));
        }
        let patches = Patches::default();
        Ok(Self { root, target_folder, settings, variant, tools, patches, configuration, platform })
    }

    fn rustc(&self) -> Command {
        self.tools.rustc(&self.configuration, self.root)
    }

    fn cargo(&self) -> Command {
        let mut cargo = self.tools.command("cargo", self.root);
        cargo.args(&self.patches.flags);
        cargo
    }

    pub fn workspace(&self) -> Result<Metadata> {
        let workspace = project::workspace_of(&mut self.cargo())?;
        let was_edited = manifests::restore_all(&workspace)?;
        if was_edited { project::workspace_of(&mut self.cargo()) } else { Ok(workspace) }
    }

    /// Locks what is not locked yet, and moves nothing that is.
    pub fn complete_lock_file(&self) -> Result<()> {
        process::capture(self.cargo().args(["update", "--workspace", "--quiet"])).map(drop)
    }

    /// Adds what cargo makes to `build`. A target that its source keeps from building goes to
    /// `build.broken`. Any other failure is an error.
    pub fn build(
        &self,
        workspace: &Metadata,
        selection: Selection,
        build: &mut Build,
    ) -> Result<()> {
        (build.skipped, build.unselected) =
            (selection.skipped.clone(), selection.unselected.clone());
        build.artifacts = Artifacts::default();
        let libraries = toolchain::ask(self.rustc().args(["--print", "target-libdir"]))?;
        let mut outcome =
            Outcome { selection: &selection, workspace, shown: BTreeSet::new(), build };
        for mut invocation in Invocation::plan(workspace, &selection) {
            let output = self
                .carry_out(&mut invocation, &mut outcome)
                .with_context(|| format!("cargo cannot build {}", self.root.display()))?;
            let Some(output) = output else { continue };
            for target in &invocation.targets {
                self.adopt(&invocation, target, &output, libraries.trim().as_ref(), &mut outcome)?;
            }
        }
        outcome.build.skipped.sort();
        Ok(())
    }

    /// Takes targets out of `invocation` until it succeeds, or has none left.
    fn carry_out(
        &self,
        invocation: &mut Invocation,
        outcome: &mut Outcome,
    ) -> Result<Option<Output>> {
        let mut may_retry = true;
        while !invocation.targets.is_empty() {
            let mut output = self.run(invocation, Goal::HandOver, outcome)?;
            if output.status.success() {
                return Ok(Some(output));
            }
            // Only cargo knows which features end up enabled, and it says so before it compiles anything.
            if let Some((target, features)) = missing_features(&output.stderr, invocation) {
                invocation.targets.retain(|it| *it != target);
                let why = format!("it needs the features {features}; add them with --features");
                outcome.build.skipped.push(target.skipped(why));
                continue;
            }
            let mut errors = outcome.source_errors(&output)?;
            // `cargo bench` stops at the first error, and has no `--keep-going`.
            if invocation.targets.len() > 1 {
                output = self.run(invocation, Goal::BuildAllThatCan, outcome)?;
                if !output.status.success() {
                    errors = outcome.source_errors(&output)?;
                }
            }
            let is_built =
                |it: &CargoTarget| invocation.artifact(it, &output.artifacts.compiled).is_some();
            let (mut built, mut stopped): (Vec<_>, Vec<_>) =
                invocation.targets.iter().cloned().partition(is_built);
            // A build script may fail only at times.
            if stopped.is_empty() && !std::mem::take(&mut may_retry) {
                stopped.append(&mut built);
            }
            stopped.iter().for_each(|target| outcome.note_stopped(invocation, target, &errors));
            invocation.targets = built;
        }
        Ok(None)
    }

    fn run(&self, invocation: &Invocation, goal: Goal, outcome: &mut Outcome) -> Result<Output> {
        let mut edited = manifests::Edited::default();
        edited.rename_namesakes(invocation)?;
        edited.add_patches(outcome.workspace, &self.patches.flags)?;
        edited.add_libtest(outcome.workspace, invocation.subcommand, &self.patches.libtest)?;
        let output = Output::of(&mut self.command(outcome.workspace, invocation, goal)?)?;
        outcome.build.artifacts.add(&output.artifacts);
        Ok(output)
    }

    /// Makes an executable of a target that cargo has handed over.
    fn adopt(
        &self,
        invocation: &Invocation,
        target: &CargoTarget,
        output: &Output,
        libraries: &Path,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let found = invocation.artifact(target, &output.artifacts.compiled).and_then(|artifact| {
            let path = artifact.executable.as_ref()?.as_std_path();
            Some((artifact, path, output.handovers.iter().find(|it| it.is_for(path))?))
        });
        let (artifact, path, handover) = found.with_context(|| {
            format!(
                "cargo did not hand over `{}`; is it built for another platform than {}?",
                target.name, self.platform.triple
            )
        })?;
        let mut executable = Executable {
            path: path.to_owned(),
            linked: artifacts::as_written(artifact, path),
            sources: artifacts::sources(artifact, self.root),
            is_compiled: true,
            folder: handover.folder(),
            workspace_root: self.root.to_owned(),
            tree: outcome.build.tree.clone(),
            toolchain_libraries: libraries.to_owned(),
            environment: handover.environment(&self.tools.environment),
            ..Executable::default()
        };
        if invocation.subcommand == Subcommand::Bench {
            // Another harness would take `--bench` as an order to run everything, so look before running.
            let contents = std::fs::read(path)?;
            if memchr::memmem::find(&contents, protocol::ADDRESS_VARIABLE.as_bytes()).is_none() {
                let (package, target) =
                    (invocation.package_of(target), invocation.target_of(target));
                outcome.build.skipped.push(on_unknown_harness(package, target));
                return Ok(());
            }
            executable.runner = self.platform.runner.clone();
        }
        let keys = outcome.workloads(invocation, target);
        if let Some(runner) = executable.runner.first().map(Path::new)
            && !environment::can_find(runner, &executable.environment)
        {
            let shown = runner.strip_prefix(&executable.tree).unwrap_or(runner).display();
            let why = format!("cargo's `runner`, `{shown}`, does not exist");
            ensure!(runner.starts_with(&executable.tree), "{why}; install it, or correct its name");
            outcome.build.broken.extend(keys.into_iter().map(|key| (key, why.clone())));
            return Ok(());
        }
        let each = keys.into_iter().map(|key| Executable { key, ..executable.clone() });
        outcome.build.executables.extend(each);
        Ok(())
    }

    fn profile(&self) -> &str {
        self.settings.build.profile.as_deref().unwrap_or("bench")
    }

    pub fn testbed(&self) -> Result<Testbed> {
        let version = toolchain::ask(self.rustc().arg("-vV"))?;
        let mut with_own_features = self.settings.build.clone();
        with_own_features.features.extend(self.variant.features.iter().cloned());
        let mut testbed = Testbed {
            toolchain: version.lines().next().map(str::to_owned),
            profile: Some(self.profile().to_owned()),
            features: Vec::from_iter(with_own_features.feature_flags()),
            ..testbed::detect()
        };
        testbed.set_flags(self.platform.flags.iter().map(String::as_str));
        testbed
            .collection
            .insert(Testbed::BUILD.to_owned(), self.variant.layout.describe().to_owned());
        Ok(testbed)
    }
}

/// What has become of a selection so far.
struct Outcome<'a> {
    selection: &'a Selection,
    workspace: &'a Metadata,
    /// The errors that the user has seen, since cargo repeats them each time.
    shown: BTreeSet<String>,
    build: &'a mut Build,
}

impl Outcome<'_> {
    /// Shows the errors of a cargo that failed, and returns them if the source is to blame.
    fn source_errors(&mut self, output: &Output) -> Result<Vec<SourceError>> {
        let of_compiler = output.errors.iter().map(|said| {
            said.message.rendered.clone().unwrap_or_else(|| said.message.message.clone())
        });
        let of_cargo = failure::reports(&output.stderr).into_iter();
        for error in of_compiler.chain(of_cargo.map(|report| format!("error: {report}"))) {
            if self.shown.insert(error.clone()) {
                console::relay(&error);
            }
        }
        failure::source_errors(&output.errors, &output.stderr, &self.workspace.workspace_packages())
    }

    fn note_stopped(
        &mut self,
        invocation: &Invocation,
        target: &CargoTarget,
        errors: &[SourceError],
    ) {
        let package = invocation.package_of(target);
        let bench = (invocation.subcommand == Subcommand::Bench).then_some(&*target.name);
        let error = failure::error_of(errors, package, bench, &self.workspace.workspace_packages());
        let needs_nightly = error.needs_nightly && bench.is_some();
        if needs_nightly && has_test_runner(invocation.target_of(target)) {
            self.build.skipped.push(target.skipped("its `test_runner` needs a nightly toolchain"));
        } else {
            let keys = self.workloads(invocation, target).into_iter();
            self.build.broken.extend(keys.map(|key| (key, error.text.clone())));
        }
    }

    /// Several commands may run one binary.
    fn workloads(&self, invocation: &Invocation, target: &CargoTarget) -> Vec<Workload> {
        let commands = self.selection.binaries.iter().filter(|(_, binary)| binary == target);
        match invocation.subcommand {
            Subcommand::Bench => vec![Workload::Bench(target.clone())],
            Subcommand::Run => commands.map(|(key, _)| key.clone()).collect(),
        }
    }
}

fn missing_features(stderr: &str, invocation: &Invocation) -> Option<(CargoTarget, String)> {
    let mut benches =
        invocation.targets.iter().filter(|_| invocation.subcommand == Subcommand::Bench);
    benches.find_map(|target| {
        let (_, rest) = stderr.split_once(&format!(
            "target `{}` in package `{}` requires the features: ",
            invocation.target_of(target).name,
            target.package
        ))?;
        Some((target.clone(), rest.lines().next()?.to_owned()))
    })
}
