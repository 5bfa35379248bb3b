//! The packages that a pull request renamed, or added for its benchmarks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use cargo_metadata::{Package, Target};
use walkdir::{DirEntry, WalkDir};

use super::library_files::is_helper;
use super::{Build, items};
use crate::files::read_text;
use crate::sides::Sides;
use crate::workload::{CargoTarget, Workload, cargo_kind};

/// By the base's name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Renamed(pub BTreeMap<String, Renaming>);

#[derive(Clone, Debug, PartialEq)]
pub struct Renaming {
    /// The head's.
    pub name: String,
    pub folder: PathBuf,
    /// The name of its library's crate, if it has one on both sides.
    pub library: Option<Sides<String>>,
    /// The base's files with a binary's `main`.
    pub binaries: Vec<PathBuf>,
}

impl Renamed {
    pub fn on_head(&self, target: &CargoTarget) -> CargoTarget {
        let package = self.0.get(&target.package).map_or(&target.package, |it| &it.name);
        CargoTarget { package: package.clone(), name: target.name.clone() }
    }

    /// Gives the base's bench targets the names that they have on the head.
    pub fn apply_to(&self, base: &mut Build) {
        let built = base.executables.iter_mut().map(|it| &mut it.key);
        for key in built.chain(base.broken.iter_mut().map(|(key, _)| key)) {
            if let Workload::Bench(target) = key {
                *target = self.on_head(target);
            }
        }
    }
}

/// A package that only the base has was renamed if one that only the head has is in its folder.
pub fn renamed(base: &Build, head: &Build) -> Renamed {
    let renaming = |old: &Package| {
        let folder = folder_of(base, old)?;
        let new = only_in(head, base).find(|it| folder_of(head, it).as_ref() == Some(&folder))?;
        let library = Sides { base: old, head: new }
            .map(|it| Some(it.targets.iter().find(|it| is_library(it))?.name.replace('-', "_")));
        let binaries = old.targets.iter().filter(|it| it.is_bin());
        let binaries = binaries.filter_map(|it| base.relative(it.src_path.as_ref())).collect();
        let name = new.name.to_string();
        Some((old.name.to_string(), Renaming { name, folder, library: library.both(), binaries }))
    };
    Renamed(only_in(base, head).filter_map(renaming).collect())
}

/// The head's new members that can be copied into the base: those with no code under test of their
/// own, and that need no package which the base would still lack. Each is a folder with its files.
pub fn added_for_benches(
    builds: Sides<&Build>,
    renamed: &Renamed,
) -> BTreeMap<PathBuf, BTreeSet<PathBuf>> {
    let Sides { base, head } = builds;
    let (Some(workspace), Some(_)) = (&head.workspace, &base.workspace) else {
        return BTreeMap::new();
    };
    let base_has = |folder: &PathBuf| base.tree.join(folder).join("Cargo.toml").exists();
    let has_no_code = |package: &Package| {
        let mut code = package.targets.iter().filter(|it| is_library(it));
        code.all(|it| {
            let text = read_text(it.src_path.as_ref()).ok();
            text.and_then(|it| items::parse(&it)).is_some_and(|items| items.is_empty())
        }) && !package.targets.iter().any(Target::is_bin)
    };
    let new = only_in(head, base).filter(|it| renamed.0.values().all(|to| *it.name != to.name));
    let new = new.filter(|it| is_helper(it, workspace) || has_no_code(it));
    let mut new = BTreeMap::from_iter(new.filter_map(|it| Some((folder_of(head, it)?, it))));
    new.retain(|folder, _| !base_has(folder));
    loop {
        let is_lacking = |folder: &PathBuf| !base_has(folder) && !new.contains_key(folder);
        let unusable = new.iter().find(|(_, package)| {
            let paths = package.dependencies.iter().filter_map(|it| it.path.as_ref());
            paths.filter_map(|it| head.relative(it.as_ref())).any(|it| is_lacking(&it))
        });
        let Some(folder) = unusable.map(|(folder, _)| folder.clone()) else { break };
        new.remove(&folder);
    }
    let files_in = |folder: &PathBuf| {
        let is_own = |it: &DirEntry| it.depth() == 0 || !it.path().join("Cargo.toml").exists();
        let entries = WalkDir::new(head.tree.join(folder)).into_iter().filter_entry(is_own);
        let files = entries.flatten().filter(|it| it.file_type().is_file());
        files.filter_map(|it| head.relative(it.path())).collect()
    };
    new.into_keys().map(|folder| (folder.clone(), files_in(&folder))).collect()
}

pub fn named<'a>(build: &'a Build, name: &str) -> Option<&'a Package> {
    build.workspace.as_ref()?.packages.iter().find(|package| *package.name == name)
}

/// From the repository's root.
pub fn folder_of(build: &Build, package: &Package) -> Option<PathBuf> {
    build.relative(package.manifest_path.parent()?.as_std_path())
}

fn only_in<'a>(build: &'a Build, other: &'a Build) -> impl Iterator<Item = &'a Package> {
    let packages = build.workspace.iter().flat_map(|it| &it.packages);
    packages.filter(|it| named(other, &it.name).is_none())
}

fn is_library(target: &Target) -> bool {
    cargo_kind(target) == "lib"
}
