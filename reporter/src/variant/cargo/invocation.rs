//! The cargo commands that a selection stands for.
//!
//! Cargo unifies features over the packages of one command. So each target is built by the command
//! that a user would run it with: the default members' benchmarks by `cargo bench`, another
//! member's by `cargo bench -p`, and a command's binary by `cargo run`. The benchmarks inside a
//! library get a `cargo bench -p` to themselves, since `--lib` would mean every package's library.

use std::collections::BTreeSet;

use cargo_metadata::{Artifact, Dependency, DependencyKind, Metadata, Package, Target};

use crate::variant::targets::{Selection, declares};
use crate::workload::{CargoTarget, cargo_kind};

#[derive(Clone, Copy, PartialEq)]
pub enum Subcommand {
    Bench,
    Run,
}

pub struct Invocation<'a> {
    pub subcommand: Subcommand,
    pub packages: Vec<&'a Package>,
    pub targets: Vec<CargoTarget>,
    features: Vec<String>,
    /// A name for a target folder of its own, if it needs one.
    pub apart: Option<String>,
}

impl<'a> Invocation<'a> {
    /// Binaries come last, since `cargo bench` puts its own builds of them in the same place.
    pub fn plan(workspace: &'a Metadata, selection: &Selection) -> Vec<Self> {
        let (members, defaults) =
            (workspace.workspace_packages(), workspace.workspace_default_packages());
        let is_selected = |package: &&Package| selection.packages.contains(&package.id);
        let (together, alone): (Vec<_>, Vec<_>) = (members.iter().copied().filter(is_selected))
            .partition(|it| selection.is_unified || has(&defaults, it));
        let has_binary =
            |package: &&Package| selection.binaries.iter().any(|(_, it)| is_in(it, package));
        let named =
            Vec::from_iter(members.iter().copied().filter(|it| is_selected(it) || has_binary(it)));
        let new = |subcommand, packages, targets, label: Option<String>| {
            let mut new = Self { subcommand, packages, targets, features: Vec::new(), apart: None };
            selection.features.iter().for_each(|it| new.add_feature(it, &named, &members));
            // Cargo gives a dynamic library one name whatever its features, so that one command
            // would overwrite what another has linked.
            let reached = reached_from(&new.packages, &members);
            let is_dynamic = |target: &Target| target.is_dylib() || target.is_cdylib();
            new.apart = label.filter(|_| reached.iter().flat_map(|it| &it.targets).any(is_dynamic));
            new
        };

        let mut plan = Vec::new();
        let mut benches = Vec::new();
        for target in &selection.targets {
            let Some(&package) = members.iter().find(|it| is_in(target, it)) else { continue };
            if target.find_in(package).is_some_and(Target::is_bench) {
                benches.push(target);
            } else {
                let label = Some(format!("bench-{}", package.name));
                plan.push(new(Subcommand::Bench, vec![package], vec![target.clone()], label));
            }
        }
        let alone = alone.into_iter().map(|it| (vec![it], Some(format!("bench-{}", it.name))));
        for (packages, label) in [(together, None)].into_iter().chain(alone) {
            let is_theirs = |target: &&CargoTarget| packages.iter().any(|it| is_in(target, it));
            let targets = Vec::from_iter(benches.iter().copied().filter(is_theirs).cloned());
            if !targets.is_empty() {
                plan.push(new(Subcommand::Bench, packages, targets, label));
            }
        }
        let binaries = BTreeSet::from_iter(selection.binaries.iter().map(|it| &it.1));
        for binary in binaries {
            let has_its_name = |package: &&&Package| {
                package.targets.iter().any(|it| it.is_bin() && it.name == binary.name)
            };
            let owners = Vec::from_iter(defaults.iter().filter(has_its_name));
            let needs_no_flag =
                defaults.iter().all(is_selected) && matches!(owners[..], [it] if is_in(binary, it));
            let own = members.iter().copied().filter(|it| is_in(binary, it));
            let packages = if needs_no_flag { defaults.clone() } else { own.collect() };
            let label = format!("run-{}", binary.package);
            plan.push(new(Subcommand::Run, packages, vec![binary.clone()], Some(label)));
        }
        plan
    }

    /// Cargo refuses a feature that none of a command's packages has. One that belongs to another
    /// of the `named` packages is turned on there, if these depend on it.
    fn add_feature(&mut self, feature: &str, named: &[&'a Package], members: &[&'a Package]) {
        let (prefix, bare) = feature.split_once('/').unwrap_or(("", feature));
        let takes = |package: &&Package| {
            declares(&[*package], feature)
                || package.dependencies.iter().any(|it| key_of(it) == prefix.trim_end_matches('?'))
        };
        if self.packages.iter().any(takes) || !named.iter().any(takes) {
            self.features.push(feature.to_owned());
            return;
        }
        let reached = reached_from(&self.packages, members);
        for &owner in named.iter().filter(|it| takes(it) && has(&reached, it)) {
            let mut dependencies = self.packages.iter().flat_map(|it| &it.dependencies);
            match dependencies.find(|it| leads_to(it, owner) && declares(&[owner], feature)) {
                Some(direct) => {
                    let weak = if direct.optional { "?" } else { "" };
                    self.features.push(format!("{}{weak}/{bare}", key_of(direct)));
                }
                None => {
                    self.features.push(feature.to_owned());
                    // `cargo run` takes one package, and will say that it lacks the feature.
                    self.packages.extend((self.subcommand == Subcommand::Bench).then_some(owner));
                }
            }
        }
    }

    /// The flags that select its packages, targets and features.
    pub fn flags(&self) -> Vec<String> {
        let packages = match (self.subcommand, &self.packages[..]) {
            (Subcommand::Bench, packages) | (Subcommand::Run, packages @ [_]) => packages,
            (Subcommand::Run, _default_members) => &[],
        };
        let flag = |key| match self.target_of(key) {
            library if cargo_kind(library) == "lib" => "--lib".to_owned(),
            target => format!("--{}={}", cargo_kind(target), target.name),
        };
        (packages.iter().map(|package| format!("--package={}", package.id)))
            .chain(self.targets.iter().map(flag))
            .chain(self.features.iter().map(|feature| format!("--features={feature}")))
            .collect()
    }

    pub fn package_of(&self, target: &CargoTarget) -> &'a Package {
        let package = self.packages.iter().find(|it| is_in(target, it));
        package.expect("an invocation has its targets' packages")
    }

    pub fn target_of(&self, key: &CargoTarget) -> &'a Target {
        let package = self.package_of(key);
        let target = match self.subcommand {
            Subcommand::Bench => key.find_in(package),
            Subcommand::Run => package.targets.iter().find(|it| it.is_bin() && it.name == key.name),
        };
        target.expect("it was selected from this package")
    }

    /// The executable that cargo made for one of its targets.
    pub fn artifact<'b>(&self, key: &CargoTarget, all: &'b [Artifact]) -> Option<&'b Artifact> {
        let target = self.target_of(key);
        // A library or a binary is also built without its benchmarks, for others to use.
        let is_test = self.subcommand == Subcommand::Bench;
        all.iter().find(|it| {
            (&it.target.kind, &it.target.name) == (&target.kind, &target.name)
                && (it.profile.test == is_test || target.is_bench())
                && it.package_id == self.package_of(key).id
        })
    }
}

/// `packages`, and the members that their targets can be built from.
pub fn reached_from<'a>(packages: &[&'a Package], members: &[&'a Package]) -> Vec<&'a Package> {
    let (mut reached, mut done) = (packages.to_vec(), 0);
    while let Some(&package) = reached.get(done) {
        let is_built =
            |it: &&Dependency| done < packages.len() || it.kind != DependencyKind::Development;
        for dependency in package.dependencies.iter().filter(is_built) {
            let member = members.iter().find(|it| leads_to(dependency, it) && !has(&reached, it));
            reached.extend(member);
        }
        done += 1;
    }
    reached
}

fn leads_to(dependency: &Dependency, member: &Package) -> bool {
    dependency.path.as_deref() == member.manifest_path.parent()
}

/// What the manifest calls it.
fn key_of(dependency: &Dependency) -> &str {
    dependency.rename.as_ref().unwrap_or(&dependency.name)
}

fn has(packages: &[&Package], package: &Package) -> bool {
    packages.iter().any(|it| it.id == package.id)
}

fn is_in(target: &CargoTarget, package: &Package) -> bool {
    *package.name == target.package
}
