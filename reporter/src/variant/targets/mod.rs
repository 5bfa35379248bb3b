//! Which bench targets to build, and why the others are skipped.

mod stale;
mod unknown;

use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use cargo_metadata::{Metadata, Package, PackageId, Target};
use paceline_model::SkippedTarget;
use regex::Regex;
use serde::Deserialize;
use wildmatch::WildMatch;

pub use stale::build_error;

pub(super) use unknown::skipped as on_unknown_harness;

use super::lockfile::LockFile;
use crate::settings::{BuildSettings, CommandSettings};
use crate::workload::{CargoTarget, Workload, cargo_kind, libtest};

const NO_BENCHMARKS: &str = "it has neither `#[bench]` functions nor `harness = false`";

#[derive(Clone)]
pub struct Selection {
    /// Those without benchmarks too, since they can turn on the others' features.
    pub packages: Vec<PackageId>,
    /// They were asked for together, as cargo's `-p` and `--workspace` do.
    pub is_unified: bool,
    pub targets: Vec<CargoTarget>,
    /// Each command that runs a binary, with that binary.
    pub binaries: Vec<(Workload, CargoTarget)>,
    pub features: Vec<String>,
    pub skipped: Vec<SkippedTarget>,
    pub unselected: Vec<Workload>,
}

impl Selection {
    pub fn of_head(
        workspace: &Metadata,
        locked: &LockFile,
        settings: &BuildSettings,
    ) -> Result<Self> {
        let members = workspace.workspace_packages();
        let package_names: Vec<_> = members.iter().map(|package| package.name.as_str()).collect();
        require_matches("package", &settings.packages, &package_names)?;
        let packages: Vec<_> =
            members.into_iter().filter(|package| settings.selects_package(&package.name)).collect();
        let benches = packages.iter().flat_map(|package| {
            with_benchmarks(package).map(|target| CargoTarget::of(package, target).name)
        });
        let benches = Vec::from_iter(benches);
        let names = Vec::from_iter(benches.iter().map(String::as_str));
        require_matches("bench target", &settings.benches, &names)?;
        Self::from_packages(workspace, locked, &packages, settings)
    }

    /// The same selection, less what the base does not have. What only the head skips is removed.
    pub fn of_base(
        workspace: &Metadata,
        locked: &LockFile,
        head_workspace: &Metadata,
        settings: &BuildSettings,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let members = workspace.workspace_packages();
        let packages: Vec<_> = members
            .iter()
            .copied()
            .filter(|package| settings.selects_package(&package.name))
            .collect();
        let mut selection = Self::from_packages(workspace, locked, &packages, settings)?;
        selection.features.retain(|feature| {
            let new = declares(&head_workspace.workspace_packages(), feature)
                && !declares(&members, feature);
            if new {
                warnings
                    .push(format!("the base has no feature `{feature}`, and was built without it"));
            }
            !new
        });
        Ok(selection)
    }

    /// Adds the commands' binaries. Returns an error for the first that the workspace lacks.
    pub fn add_binaries(
        &mut self,
        workspace: &Metadata,
        commands: &[&CommandSettings],
    ) -> Result<()> {
        let packages = workspace.workspace_packages();
        let binaries = || {
            let targets = packages
                .iter()
                .flat_map(|package| package.targets.iter().map(move |it| (package, it)));
            targets.filter(|(_, target)| target.is_bin())
        };
        let mut missing = None;
        for (command, name) in commands.iter().filter_map(|it| Some((it, it.bin.as_ref()?))) {
            let Some((package, _)) = binaries().find(|(_, target)| target.name == *name) else {
                missing.get_or_insert(name);
                continue;
            };
            let binary = CargoTarget { package: package.name.to_string(), name: name.clone() };
            self.binaries.push((Workload::command(&command.name), binary));
        }
        let names: Vec<_> = binaries().map(|(_, target)| target.name.as_str()).collect();
        match missing {
            Some(name) => {
                bail!("there is no binary named `{name}`; choose from: {}", names.join(", "))
            }
            None => Ok(()),
        }
    }

    fn from_packages(
        workspace: &Metadata,
        locked: &LockFile,
        packages: &[&Package],
        settings: &BuildSettings,
    ) -> Result<Self> {
        let (mut targets, mut skipped, mut unselected) = (Vec::new(), Vec::new(), Vec::new());
        for package in packages {
            let manifest = Manifest::of(package)?;
            for target in with_benchmarks(package) {
                let (key, declared) = (CargoTarget::of(package, target), manifest.table(target));
                let selected = match &settings.benches[..] {
                    [] => declared.bench.unwrap_or(!target.is_test() && !target.is_example()),
                    _ => settings.selects_target(&package.name, &key.name),
                };
                let has_own_main = declared.harness == Some(false) || has_test_runner(target);
                if !selected {
                    unselected.push(Workload::Bench(key));
                } else if has_own_main && locked.harnesses_of(package, workspace).is_empty() {
                    skipped.push(unknown::skipped(package, target));
                } else if has_own_main || libtest::has_benchmarks(target) {
                    targets.push(key);
                } else {
                    skipped.push(key.skipped(NO_BENCHMARKS));
                }
            }
        }
        Ok(Self {
            packages: packages.iter().map(|package| package.id.clone()).collect(),
            is_unified: settings.is_whole_workspace || !settings.packages.is_empty(),
            targets,
            binaries: Vec::new(),
            features: settings.each_feature().map(str::to_owned).collect(),
            skipped,
            unselected,
        })
    }
}

/// Its bench targets, and any other target that has `#[bench]` functions.
fn with_benchmarks(package: &Package) -> impl Iterator<Item = &Target> {
    package.targets.iter().filter(|target| target.is_bench() || libtest::has_benchmarks(target))
}

/// Whether it has a custom test framework, such as `#![test_runner(criterion::runner)]`.
pub(super) fn has_test_runner(target: &Target) -> bool {
    static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^[^/\n]*#!\[[^\]]*\btest_runner\s*\(").expect("the pattern is valid")
    });
    crate::files::read_text(target.src_path.as_std_path()).is_ok_and(|it| ATTRIBUTE.is_match(&it))
}

fn require_matches(kind: &str, patterns: &[String], names: &[&str]) -> Result<()> {
    match patterns
        .iter()
        .find(|pattern| !names.iter().any(|name| WildMatch::new(pattern).matches(name)))
    {
        Some(pattern) => {
            bail!("there is no {kind} named `{pattern}`; choose from: {}", names.join(", "))
        }
        None => Ok(()),
    }
}

/// Whether `feature`, or `package/feature`, belongs to one of the packages.
pub(super) fn declares(packages: &[&Package], feature: &str) -> bool {
    let (owner, feature) =
        feature.split_once('/').map_or((None, feature), |(owner, feature)| (Some(owner), feature));
    packages.iter().any(|package| {
        owner.is_none_or(|owner| *package.name == owner) && package.features.contains_key(feature)
    })
}

/// The keys of a target's table that `cargo metadata` leaves out.
#[derive(Default, Deserialize)]
struct Declared {
    harness: Option<bool>,
    bench: Option<bool>,
}

struct Manifest(toml::Table);

impl Manifest {
    fn of(package: &Package) -> Result<Self> {
        let text = crate::files::read_text(package.manifest_path.as_std_path())?;
        text.parse().map(Self).with_context(|| format!("cannot read {}", package.manifest_path))
    }

    /// Cargo has checked the manifest, so what cannot be read is not there.
    fn table(&self, target: &Target) -> Declared {
        let is_it =
            |it: &&toml::Value| it.get("name").and_then(|it| it.as_str()) == Some(&target.name);
        let table = match self.0.get(cargo_kind(target)) {
            Some(toml::Value::Array(tables)) => tables.iter().find(is_it),
            of_library => of_library,
        };
        table.and_then(|table| table.clone().try_into().ok()).unwrap_or_default()
    }
}
