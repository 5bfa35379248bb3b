//! Gives a target folder the dependencies that another has compiled.
//!
//! Two copies cannot share a target folder: cargo names a workspace member's files alike wherever
//! the workspace is, and trusts their times. So only packages from outside the repository are
//! copied, and cargo still checks each one's fingerprint before it uses it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cargo_metadata::Metadata;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::Build;
use super::cache::{digest, read_record, write_record};
use super::links::remove;

/// Lists the sets of dependencies that a target folder has, latest first.
const RECORD_FILE: &str = "dependencies.json";
const MAX_RECORDED_SETS: usize = 16;
/// Where no set was compiled for the same needs, this many of the latest are likely to have most.
const MAX_NEAR_SETS: usize = 3;

/// Digests of what decides which dependencies a build compiles.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Needs {
    /// Builds that differ in this have no unit in common.
    compiler: String,
    /// Their versions, features and profiles. Missing for a set from a build that did not get to the end.
    packages: Option<String>,
}

impl Needs {
    /// `build` has its testbed and its resolution. `selection` is whatever else chooses packages.
    pub fn of(build: &Build, workspace: &Metadata, selection: impl std::hash::Hash) -> Self {
        let testbed = &build.testbed;
        let locked =
            build.resolution.iter().flat_map(|it| it.with_real_harnesses.split("[[package]]"));
        let versions = Vec::from_iter(locked.filter(|it| it.contains("\nsource = ")));
        let lines = workspace.packages.iter().flat_map(|it| &it.dependencies);
        let lines = lines.map(|it| (&it.name, &it.features, it.uses_default_features, it.optional));
        let features = Vec::from_iter(workspace.packages.iter().map(|it| &it.features));
        let profiles =
            crate::files::read_text(workspace.workspace_root.join("Cargo.toml").as_ref())
                .ok()
                .and_then(|it| Some(it.parse::<toml::Table>().ok()?.get("profile")?.to_string()));
        let one_unit = build.variant.layout.has_one_codegen_unit();
        let packages = (versions, Vec::from_iter(lines), features, &testbed.features, selection);
        Self {
            compiler: digest(&(&testbed.toolchain, &testbed.flags, &testbed.profile)),
            packages: Some(digest(&(packages, profiles, one_unit))),
        }
    }
}

/// The dependencies of one build, with all that they depend on.
#[derive(Clone, Serialize, Deserialize)]
struct DependencySet {
    needs: Needs,
    /// The hashes that cargo names their files by.
    units: BTreeSet<String>,
    /// A file of each compiled unit, from the target folder.
    outputs: BTreeSet<PathBuf>,
}

fn sets_in(folder: &Path) -> Vec<DependencySet> {
    read_record(&folder.join(RECORD_FILE)).unwrap_or_default()
}

fn record(folder: &Path, mut set: DependencySet) -> Result<()> {
    let mut sets = sets_in(folder);
    // A build of fewer targets takes nothing away.
    for earlier in sets.extract_if(.., |it| it.needs == set.needs) {
        set.units.extend(earlier.units);
        set.outputs.extend(earlier.outputs);
    }
    sets.insert(0, set);
    sets.truncate(MAX_RECORDED_SETS);
    write_record(&folder.join(RECORD_FILE), &sets)
}

/// Call this after a build, so that others can start from its dependencies.
pub fn offer_dependencies(build: &Build, mut needs: Needs) -> Result<()> {
    let (folder, artifacts) = (&build.target_folder, &build.artifacts);
    let foreign = Vec::from_iter(artifacts.compiled.iter().filter(|it| !build.owns(it)));
    let packages = BTreeSet::from_iter(foreign.iter().map(|it| &it.package_id));
    let scripts = artifacts.scripts.iter().filter(|it| packages.contains(&it.package_id));
    let paths = foreign.iter().flat_map(|it| &it.filenames).chain(scripts.map(|it| &it.out_dir));
    let units = paths.filter_map(|it| unit_of(it.as_std_path().strip_prefix(folder).ok()?));
    let outputs = foreign.iter().filter_map(|it| it.filenames.first());
    let outputs = outputs.filter_map(|it| it.as_std_path().strip_prefix(folder).ok());
    let outputs = outputs.filter(|it| unit_of(it).is_some()).map(Path::to_owned).collect();
    needs.packages.take_if(|_| !build.broken.is_empty());
    record(folder, DependencySet { needs, units: units.collect(), outputs })
}

/// Removes every other unit, so that what another copy built here cannot pass for this one's.
pub fn keep_only_dependencies(folder: &Path) -> Result<()> {
    let kept = BTreeSet::from_iter(sets_in(folder).into_iter().flat_map(|set| set.units));
    let mut entries = WalkDir::new(folder).min_depth(1).into_iter();
    while let Some(entry) = entries.next() {
        let entry = entry?;
        let Some(unit) = unit_of(entry.file_name().as_ref()) else { continue };
        if entry.file_type().is_dir() {
            entries.skip_current_dir();
        }
        if !kept.contains(&unit) {
            let path = entry.path();
            remove(path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
    }
    Ok(())
}

/// Copies from `donors`, which are target folders, latest first. Says whether `to` is then likely
/// to have every dependency.
pub fn copy_dependencies(needs: &Needs, donors: &[PathBuf], to: &Path) -> Result<bool> {
    if sets_in(to).iter().any(|it| it.needs == *needs) {
        return Ok(true);
    }
    let offers = donors.iter().flat_map(|from| sets_in(from).into_iter().map(move |it| (from, it)));
    let offers = offers.filter(|(_, set)| set.needs.compiler == needs.compiler);
    let (exact, near): (Vec<_>, Vec<_>) = offers.partition(|(_, set)| set.needs == *needs);
    for (from, set) in exact {
        if copy_set(&set, from, to)? {
            record(to, set)?;
            return Ok(true);
        }
    }
    // Each folder may hold the same few sets.
    let mut seen = BTreeSet::new();
    let near = near.into_iter().filter(|(_, set)| seen.insert(set.needs.packages.clone()));
    near.take(MAX_NEAR_SETS).try_for_each(|(from, set)| copy_set(&set, from, to).map(drop))?;
    Ok(false)
}

/// Says whether `to` now has the set. It is refused if each folder compiled one of its units by
/// itself: the two may differ in a path, and the compiler takes only the one that a crate was built with.
fn copy_set(set: &DependencySet, from: &Path, to: &Path) -> Result<bool> {
    let time = |folder: &Path, file: &Path| folder.join(file).metadata().ok()?.modified().ok();
    let mut present = BTreeSet::new();
    for output in &set.outputs {
        match (time(from, output), time(to, output)) {
            (Some(_), None) => {}
            (Some(theirs), Some(own)) if theirs == own => present.extend(unit_of(output)),
            _ => return Ok(false),
        }
    }
    if set.outputs.iter().filter_map(|it| unit_of(it)).all(|it| present.contains(&it)) {
        return Ok(true);
    }
    let entries = WalkDir::new(from).into_iter().filter_entry(|it| it.file_name() != "incremental");
    let files = entries.flatten().filter(|entry| !entry.file_type().is_dir());
    let mut files = Vec::from_iter(files.filter_map(|entry| {
        let file = entry.path().strip_prefix(from).ok()?;
        unit_of(file).filter(|it| set.units.contains(it) && !present.contains(it))?;
        Some(file.to_owned())
    }));
    // Fingerprints go last, so that a run that is killed here leaves no unit that looks whole and is not.
    files.sort_by_key(|file| {
        file.iter().any(|part| part == ".fingerprint" || part == "fingerprint")
    });
    for file in files {
        let copy = to.join(&file);
        copy_if_missing(&from.join(file), &copy)
            .with_context(|| format!("cannot copy a dependency to {}", copy.display()))?;
    }
    Ok(true)
}

/// Cargo puts a unit's hash in the name of every file or folder that belongs to it.
fn unit_of(path: &Path) -> Option<String> {
    let is_hash = |it: &&str| it.len() == 16 && it.bytes().all(|it| it.is_ascii_hexdigit());
    path.to_str()?.split(['-', '.', '/', '\\']).find(is_hash).map(str::to_owned)
}

/// Keeps the file's time, which cargo compares with those of its dependents.
fn copy_if_missing(file: &Path, copy: &Path) -> std::io::Result<()> {
    if copy.symlink_metadata().is_ok() {
        return Ok(());
    }
    fs::create_dir_all(copy.parent().unwrap_or(copy))?;
    #[cfg(unix)]
    if file.is_symlink() {
        return std::os::unix::fs::symlink(fs::read_link(file)?, copy);
    }
    let (draft, original) = (copy.with_extension("paceline-draft"), file.metadata()?);
    let mut written = File::create(&draft)?;
    std::io::copy(&mut File::open(file)?, &mut written)?;
    written.set_modified(original.modified()?)?;
    written.set_permissions(original.permissions())?;
    fs::rename(draft, copy)
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_set_is_copied_unless_the_folder_compiled_one_of_its_units_itself() {
        let top = tempfile::tempdir().unwrap();
        let [donor, fresh, apart] = ["00", "01", "02"].map(|name| top.path().join(name));
        let [inner, outer, own] =
            ["a", "b", "c"].map(|it| format!("lib{it}-{}.rlib", it.repeat(16)));
        for (folder, name) in [(&donor, &inner), (&donor, &outer), (&donor, &own), (&apart, &inner)]
        {
            fs::create_dir_all(folder).unwrap();
            fs::write(folder.join(name), "").unwrap();
        }
        let compiled_apart = File::options().write(true).open(apart.join(&inner)).unwrap();
        compiled_apart.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        let needs = Needs { compiler: String::new(), packages: Some(String::new()) };
        let outputs = BTreeSet::from([&inner, &outer].map(PathBuf::from));
        let units = outputs.iter().filter_map(|it| unit_of(it)).collect();
        record(&donor, DependencySet { needs: needs.clone(), units, outputs }).unwrap();

        for (to, expected) in [(fresh, true), (apart, false)] {
            let has_all = copy_dependencies(&needs, std::slice::from_ref(&donor), &to).unwrap();
            assert_eq!((has_all, to.join(&outer).exists()), (expected, expected));
            assert!(!to.join(&own).exists());
        }
        keep_only_dependencies(&donor).unwrap();
        assert_eq!([&outer, &own].map(|it| donor.join(it).exists()), [true, false]);
    }
}
