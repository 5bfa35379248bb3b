//! The command line for an invocation, and the target folder that it builds in.
//!
//! Settings go in `--config` wherever they can. A variable would reach a cargo that a build script
//! runs, which would then wait for ever for the lock on this build's folder.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use cargo_metadata::Metadata;

use super::Cargo;
use super::configuration::variable_for;
use super::invocation::{Invocation, Subcommand};
use crate::variant::{cache, environment, wrapper};
use crate::workload::libtest;

/// Lints that came after a commit was written must not stop it from building.
const CAP_LINTS: &str = "--cap-lints=warn";

#[derive(Clone, Copy)]
pub enum Goal {
    /// Build everything, and hand the executables over to the reporter.
    HandOver,
    BuildAllThatCan,
}

impl Cargo<'_> {
    pub(super) fn command(
        &self,
        workspace: &Metadata,
        invocation: &Invocation,
        goal: Goal,
    ) -> Result<Command> {
        let folder = self.folder_for(invocation);
        cache::tag(&folder)?;
        // Cargo forgets each `--config` before the subcommand if there is one after it.
        let mut cargo = self.cargo();
        // A build folder that both sides shared would let one side's output pass for the other's.
        cargo.arg(config("build.build-dir", &*folder.to_string_lossy()));
        cargo.args(self.profile_overrides());
        cargo.args([config("term.progress.when", "never"), config("build.warnings", "warn")]);
        let inner = self.configuration.rustc_wrapper();
        if let Some(wrapper) = wrapper::install(&self.target_folder, inner.as_deref())? {
            cargo.env_remove("RUSTC_WRAPPER");
            cargo.arg(config("build.rustc-wrapper", &*wrapper.to_string_lossy()));
        }
        self.become_runner(&mut cargo)?;
        let targets = workspace.packages.iter().flat_map(|package| &package.targets);
        let unstable = targets.filter(|target| libtest::enables_feature(target));
        wrapper::allow_unstable(&mut cargo, unstable.map(|it| it.name.replace('-', "_")).collect());

        cargo.args(match (goal, invocation.subcommand) {
            (Goal::BuildAllThatCan, _) => &["build", "--keep-going"][..],
            (Goal::HandOver, Subcommand::Bench) => &["bench"],
            (Goal::HandOver, Subcommand::Run) => &["run"],
        });
        cargo.args(["--message-format=json", "--color=never"]);
        cargo.args(["--profile", self.profile(), "--target-dir"]).arg(folder);
        cargo.args(self.platform.chosen.iter().map(|target| format!("--target={target}")));
        cargo.args(invocation.flags());
        cargo.args(self.settings.build.all_features.then_some("--all-features"));
        cargo.args(self.settings.build.no_default_features.then_some("--no-default-features"));
        // The cap changes no code, so the testbed does not record it.
        let flags = [&self.platform.flags[..], &[CAP_LINTS.to_owned()]].concat();
        cargo.env(environment::FLAGS_VARIABLE, flags.join("\x1f"));
        Ok(cargo)
    }

    fn folder_for(&self, invocation: &Invocation) -> PathBuf {
        match &invocation.apart {
            Some(name) => self.target_folder.join("apart").join(name),
            None => self.target_folder.clone(),
        }
    }

    fn profile_overrides(&self) -> impl Iterator<Item = String> {
        let mut profile = vec!["debug=1".to_owned(), "strip=false".to_owned()];
        profile.extend(cfg!(target_os = "linux").then(|| "split-debuginfo='off'".to_owned()));
        let everywhere = self.variant.layout.has_one_codegen_unit().then(String::new);
        let packages =
            self.variant.one_unit_packages.iter().map(|name| format!("package.'{name}'."));
        for table in everywhere.into_iter().chain(packages) {
            profile
                .extend([format!("{table}codegen-units=1"), format!("{table}incremental=false")]);
        }
        profile.into_iter().map(|setting| format!("--config=profile.{}.{setting}", self.profile()))
    }

    /// A triple's runner overrides that of any `cfg` table.
    fn become_runner(&self, cargo: &mut Command) -> Result<()> {
        let key = ["target", &self.platform.triple, "runner"];
        cargo.env_remove(variable_for(&key));
        let runner: toml_edit::Value = if self.configuration.has_runner_as_string(key[1]) {
            environment::runner_without_spaces(cargo, &self.target_folder)?.join(" ").into()
        } else {
            environment::runner()?.into_iter().collect()
        };
        cargo.arg(config(&key.join("."), runner));
        Ok(())
    }
}

fn config(key: &str, value: impl Into<toml_edit::Value>) -> String {
    format!("--config={key}={}", value.into())
}
