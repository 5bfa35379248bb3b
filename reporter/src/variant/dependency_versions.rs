//! The crates from outside the repository that the two sides have at different versions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use cargo_metadata::Artifact;

use super::{Build, package_name, stand_ins};
use crate::cause::Dependency;
use crate::sides::Sides;

pub struct ChangedDependency {
    /// As paths in Rust spell it.
    pub crate_name: String,
    pub dependency: Dependency,
    /// Where its sources are, on each side that has it.
    pub folders: Sides<Option<PathBuf>>,
}

pub fn changed_dependencies(builds: Sides<&Build>) -> Vec<ChangedDependency> {
    let foreign = builds.map(|build| {
        let is_foreign = |it: &&Artifact| {
            !build.owns(it)
                && !it.target.is_custom_build()
                && !stand_ins::contain(it.manifest_path.as_std_path())
        };
        let foreign = build.artifacts.compiled.iter().filter(is_foreign);
        BTreeMap::from_iter(foreign.map(|it| ((package_name(it), version(it)), it)))
    });
    let only = |own: &'_ BTreeMap<_, _>, other: &BTreeMap<_, _>| {
        Vec::from_iter(own.keys().filter(|key| !other.contains_key(*key)).cloned())
    };
    let mut only: Sides<Vec<(String, String)>> = Sides {
        base: only(&foreign.base, &foreign.head),
        head: only(&foreign.head, &foreign.base),
    };
    let names = BTreeSet::from_iter(only.base.iter().chain(&only.head).map(|it| it.0.clone()));
    let mut changed = Vec::new();
    for name in names {
        // A side can have several versions of one crate.
        loop {
            let taken = Sides::from_fn(|side| {
                let index = only[side].iter().position(|it| it.0 == name)?;
                Some(foreign[side][&only[side].remove(index)])
            });
            let Some(either) = taken.head.or(taken.base) else { break };
            let Sides { base, head } = taken.map(|it| it.map(version));
            changed.push(ChangedDependency {
                crate_name: either.target.name.replace('-', "_"),
                dependency: Dependency { name: name.clone(), base, head },
                folders: taken.map(|it| Some(it?.manifest_path.parent()?.into())),
            });
        }
    }
    changed
}

/// The id of a git dependency does not have its commit, and the name of its checkout does.
fn version(artifact: &Artifact) -> String {
    let id = artifact.package_id.repr.as_str();
    let version = id.rsplit(['#', '@']).next().unwrap_or(id);
    let folders = artifact.manifest_path.iter().skip_while(|it| *it != "checkouts");
    match folders.into_iter().nth(2).filter(|_| id.starts_with("git+")) {
        Some(commit) => format!("{version} ({commit})"),
        None => version.to_owned(),
    }
}
