//! Which bench targets a pull request edited, and their sources in the base's copy.
//!
//! A bench target's sources are the files that the compiler read for it, and the data that they
//! name. A file that a library uses too is the library's, or its change would be on both sides.
//!
//! With the builds swapped, the same code puts the base's sources in the head's copy.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use super::cache::digest;
use super::library_files::LibraryFiles;
use super::links::remove;
use super::named_paths::{NamedPaths, is_rust};
use super::packages::{self, Renamed};
use super::{Build, bench_manifest, items};
use crate::files::{read_text, write_if_changed};
use crate::git::Repository;
use crate::sides::Sides;
use crate::workload::{CargoTarget, Workload};

/// The head's, for each bench target in which they differ from the base's.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BenchSources {
    /// The root of the head's copy. All other paths are from a copy's root.
    tree: PathBuf,
    pub targets: BTreeMap<Workload, TargetSources>,
    /// The head's bench targets in new packages that the base cannot be given.
    pub without_base: BTreeSet<Workload>,
    renamed: Renamed,
    /// The folders of those that it can, each with its files.
    new_members: BTreeMap<PathBuf, BTreeSet<PathBuf>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TargetSources {
    /// The folder of its package, which the pull request may have moved.
    package: Sides<PathBuf>,
    /// The head's file with its `main`.
    root: PathBuf,
    /// As the head names them. Those that only the base has are among them.
    files: BTreeSet<PathBuf>,
}

impl TargetSources {
    fn in_base(&self, file: &Path) -> PathBuf {
        moved(file, &self.package.head, &self.package.base)
    }

    /// Its files on both sides, as a profile names them.
    pub fn file_names(&self) -> BTreeSet<String> {
        let both = self.files.iter().flat_map(|file| [file.clone(), self.in_base(file)]);
        both.map(|file| file.to_string_lossy().into_owned()).collect()
    }
}

impl BenchSources {
    pub fn edited(builds: Sides<&Build>, repository: &Repository) -> Result<Self> {
        let mut edited = Self { tree: builds.head.tree.clone(), ..Self::default() };
        let commits = builds.map(|build| build.variant.source.commit());
        if commits.base == commits.head {
            return Ok(edited);
        }
        let library = LibraryFiles::of(builds);
        edited.renamed = packages::renamed(builds.base, builds.head);
        edited.new_members = packages::added_for_benches(builds, &edited.renamed);
        let is_of_base = |file: &PathBuf| library.has(file) && builds.base.tree.join(file).exists();
        edited.new_members.values_mut().for_each(|files| files.retain(|it| !is_of_base(it)));
        let executables = builds.base.executables.iter().chain(&builds.head.executables);
        let code = executables.flat_map(|it| &it.sources).filter(|it| is_rust(it));
        let code = BTreeSet::from_iter(
            code.filter_map(|it| builds.head.relative(it).or_else(|| builds.base.relative(it))),
        );
        let mut data = changed_files(builds, repository)?;
        data.retain(|file| {
            let is_cargos = file.ends_with("Cargo.toml") || file.ends_with("Cargo.lock");
            !is_cargos && !code.contains(file) && !library.has(file)
        });
        let named_by_library = LazyCell::new(|| {
            NamedPaths::in_files(library.files.iter().map(|file| builds.head.tree.join(file)))
        });

        for key in builds.head.executables.iter().map(|executable| &executable.key) {
            let Some(bench) = key.as_bench().filter(|_| builds.base.workspace.is_some()) else {
                continue;
            };
            let Some(package) = edited.folders_of(builds, &bench.package) else {
                edited.without_base.insert(key.clone());
                continue;
            };
            let Some(mut target) = compiled(builds, bench, package, &library) else { continue };
            if !data.is_empty() {
                let named =
                    NamedPaths::in_files(target.files.iter().map(|it| edited.tree.join(it)));
                let is_input = |it: &&PathBuf| {
                    named.reaches(it)
                        && (it.iter().any(|part| part == "benches")
                            || named.closeness(it) > named_by_library.closeness(it))
                };
                target.files.extend(data.iter().filter(is_input).cloned());
            }
            let is_new = builds.base.executable(key).is_none()
                && builds.base.broken.iter().all(|(broken, _)| broken != key);
            let differs = |file: &PathBuf| {
                meaning(&builds.base.tree.join(target.in_base(file)))
                    != meaning(&edited.tree.join(file))
            };
            if is_new || target.files.iter().any(differs) {
                edited.targets.insert(key.clone(), target);
            }
        }
        Ok(edited)
    }

    /// Where one of the head's packages is on each side, once the base has these sources.
    fn folders_of(&self, builds: Sides<&Build>, package: &str) -> Option<Sides<PathBuf>> {
        let folders = builds.map(|it| packages::folder_of(it, packages::named(it, package)?));
        let head = folders.head?;
        let is_in_place = self.new_members.contains_key(&head)
            || self.renamed.0.values().any(|it| it.name == package);
        Some(Sides { base: folders.base.or(is_in_place.then(|| head.clone()))?, head })
    }

    /// All that [`copy_to`](Self::copy_to) may read.
    fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        let files = self.targets.values().flat_map(|it| &it.files);
        let folders = self.targets.values().flat_map(|it| it.package.head.ancestors());
        let folders = folders.chain(self.new_members.keys().map(PathBuf::as_path));
        let manifests = folders.map(|it| it.join("Cargo.toml"));
        files.chain(self.new_members.values().flatten()).cloned().chain(manifests)
    }

    /// The same sources, which no longer need the head's copy.
    pub fn copied_into(self, folder: &Path) -> Result<Self> {
        for file in self.inputs().filter(|it| self.tree.join(it).is_file()) {
            let (from, to) = (self.tree.join(&file), folder.join(&file));
            fs::create_dir_all(to.parent().unwrap_or(folder))?;
            if file.ends_with("Cargo.toml") {
                fs::write(to, self.manifest_for(&from, folder)?)?;
            } else {
                fs::write(to, fs::read(from)?)?;
            }
        }
        Ok(Self { tree: folder.to_owned(), ..self })
    }

    /// A path in the head's manifest may have been pointed at the head's copy.
    fn manifest_for(&self, manifest: &Path, tree: &Path) -> Result<String> {
        Ok(read_text(manifest)?.replace(&*self.tree.to_string_lossy(), &tree.to_string_lossy()))
    }

    /// Changes whenever what [`copy_to`](Self::copy_to) would write does.
    pub(super) fn digest(&self) -> String {
        let contents =
            Vec::from_iter(self.inputs().map(|it| digest(&fs::read(self.tree.join(it)).ok())));
        digest(&(format!("{:?}", (&self.targets, &self.renamed, &self.new_members)), contents))
    }

    /// Those that the copy at `tree` gains.
    pub(super) fn new_manifests(&self, tree: &Path) -> Vec<PathBuf> {
        self.new_members.keys().map(|folder| tree.join(folder).join("Cargo.toml")).collect()
    }

    /// Puts them in the base's copy, which has these `manifests`. `workspace` is the path from a
    /// copy's root to the workspace's.
    pub(super) fn copy_to(
        &self,
        tree: &Path,
        workspace: &Path,
        manifests: &[PathBuf],
    ) -> Result<()> {
        let inside = tree.canonicalize()?;
        let write = |path: &Path, contents: &[u8]| {
            let folder = path.parent().context("a file has no folder")?;
            let nearest = folder.ancestors().find_map(|it| it.canonicalize().ok());
            ensure!(
                nearest.is_some_and(|it| it.starts_with(&inside)),
                "{} is reached through a link that leaves the copy",
                path.display()
            );
            fs::create_dir_all(folder)?;
            write_if_changed(path, contents)
        };
        let manifest_of_head =
            |folder: &Path| self.manifest_for(&self.tree.join(folder).join("Cargo.toml"), tree);
        for manifest in manifests.iter().filter(|_| !self.renamed.0.is_empty()) {
            // One that cannot be read is a template, or a test's fixture.
            let renamed =
                read_text(manifest).and_then(|it| bench_manifest::with_names(&it, &self.renamed));
            renamed.iter().try_for_each(|text| write(manifest, text.as_bytes()))?;
        }
        for package in self.renamed.0.values() {
            let Some(Sides { base, head }) =
                package.library.as_ref().filter(|it| it.base != it.head)
            else {
                continue;
            };
            // A package's binaries are built with its benchmarks, and use the library's former name.
            for main in package.binaries.iter().map(|file| tree.join(file)) {
                let text = read_text(&main)?.replace(&format!("extern crate {base};"), "");
                write(&main, format!("{text}\nextern crate {head} as {base};\n").as_bytes())?;
            }
        }
        for (folder, files) in &self.new_members {
            for file in files {
                write(&tree.join(file), &fs::read(self.tree.join(file))?)?;
            }
            write(&tree.join(folder).join("Cargo.toml"), manifest_of_head(folder)?.as_bytes())?;
        }
        for (key, target) in &self.targets {
            for file in &target.files {
                let place = tree.join(target.in_base(file));
                match fs::read(self.tree.join(file)) {
                    Ok(contents) => write(&place, &contents)?,
                    Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
                    Err(_) if is_within(&place, &inside) => remove(&place)?,
                    Err(_) => {}
                }
            }
            let manifest = tree.join(&target.package.base).join("Cargo.toml");
            let root = target.root.strip_prefix(&target.package.head);
            let merged = bench_manifest::with_bench(
                &read_text(&manifest)?,
                &manifest_of_head(&target.package.head)?,
                &key.as_bench().context("a command has no bench sources")?.name,
                &root.map_or(tree.join(&target.root), Path::to_owned),
                |name| {
                    self.targets.keys().any(|it| it.as_bench().is_some_and(|it| it.name == name))
                },
            )?;
            write(&manifest, merged.as_bytes())?;
        }
        let manifest = tree.join(workspace).join("Cargo.toml");
        let merged = bench_manifest::with_workspace(
            &read_text(&manifest)?,
            &manifest_of_head(workspace)?,
            &Vec::from_iter(
                self.new_members.keys().filter_map(|it| it.strip_prefix(workspace).ok()),
            ),
        )?;
        write(&manifest, merged.as_bytes())
    }
}

/// The files that may differ, with all those of a submodule that has moved.
fn changed_files(builds: Sides<&Build>, repository: &Repository) -> Result<BTreeSet<PathBuf>> {
    let commits = builds.map(|build| build.variant.source.commit());
    let mut changed = repository.changed_files(commits.base, commits.head)?;
    if commits.both().is_none() {
        changed.extend(repository.untracked_files()?);
    }
    let mut files = BTreeSet::new();
    for build in [builds.base, builds.head] {
        let walk = |path| WalkDir::new(build.tree.join(path)).follow_root_links(false).into_iter();
        let entries =
            changed.iter().flat_map(|it| walk(it).filter_entry(|it| it.file_name() != ".git"));
        let found = entries.flatten().filter(|entry| entry.path().is_file());
        files.extend(found.filter_map(|entry| build.relative(entry.path())));
    }
    Ok(files)
}

/// What the compiler read for it on either side.
fn compiled(
    builds: Sides<&Build>,
    target: &CargoTarget,
    package: Sides<PathBuf>,
    library: &LibraryFiles,
) -> Option<TargetSources> {
    let of_head = packages::named(builds.head, &target.package)?;
    let is_target = |it: &&cargo_metadata::Target| it.is_bench() && it.name == target.name;
    let root = of_head.targets.iter().find(is_target)?;
    let root = builds.head.relative(root.src_path.as_std_path())?;

    let read = |build: &Build| -> Vec<PathBuf> {
        let executable = build.executable(&Workload::Bench(target.clone()));
        let inside = build.tree.canonicalize().unwrap_or_else(|_| build.tree.clone());
        // What git ignores is only linked into a copy, and is no part of the pull request.
        let is_own = |file: &&PathBuf| file.canonicalize().is_ok_and(|it| it.starts_with(&inside));
        let sources = executable.into_iter().flat_map(|it| &it.sources).filter(is_own);
        sources.filter_map(|file| build.relative(file)).collect()
    };
    let of_base = read(builds.base).into_iter();
    let of_base = of_base.map(|file| moved(&file, &package.base, &package.head));
    let files =
        read(builds.head).into_iter().chain(of_base).chain(library.helpers_of(of_head).cloned());
    let files = files.filter(|file| !library.has(file) && !file.ends_with("Cargo.toml"));
    Some(TargetSources { files: files.chain([root.clone()]).collect(), package, root })
}

fn moved(file: &Path, from: &Path, to: &Path) -> PathBuf {
    file.strip_prefix(from).map_or(file.to_owned(), |inside| to.join(inside))
}

/// Whether its folder exists, and is in `tree` once links are followed.
fn is_within(file: &Path, tree: &Path) -> bool {
    file.parent().and_then(|it| it.canonicalize().ok()).is_some_and(|it| it.starts_with(tree))
}

/// A file's contents, without the comments and spacing of Rust. `None` if there is no such file.
fn meaning(file: &Path) -> Option<Vec<u8>> {
    let bytes = fs::read(file).ok()?;
    let text = is_rust(file).then(|| String::from_utf8_lossy(&bytes).replace("\r\n", "\n"));
    let items = text.and_then(|text| items::parse(&text));
    Some(
        items
            .map_or(bytes, |items| items.into_iter().flat_map(|it| it.text.into_bytes()).collect()),
    )
}
