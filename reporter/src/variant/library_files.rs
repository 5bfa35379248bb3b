//! Which of a repository's files are the code under test, as opposed to that of its benchmarks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cargo_metadata::{DependencyKind, Metadata, Package, Target};

use super::Build;
use crate::sides::Sides;

/// What the two sides' libraries, binaries and build scripts are made of, as paths from the root.
#[derive(Default)]
pub struct LibraryFiles {
    pub files: BTreeSet<PathBuf>,
    /// A bench target may include a file from one of these, as that of a binary must.
    folders: BTreeSet<PathBuf>,
    /// The files of each package whose library only serves benchmarks.
    helpers: BTreeMap<String, BTreeSet<PathBuf>>,
}

impl LibraryFiles {
    pub fn of(builds: Sides<&Build>) -> Self {
        let mut library = Self::default();
        for build in [builds.base, builds.head] {
            let Some(workspace) = &build.workspace else { continue };
            let compiled = build.library_sources();
            let mut files =
                BTreeSet::from_iter(compiled.iter().filter_map(|it| build.relative(it)));
            for package in &workspace.packages {
                let targets = package.targets.iter().filter(|it| {
                    !(it.is_bench() || it.is_test() || it.is_example() || it.is_custom_build())
                });
                let folders = Vec::from_iter(
                    targets.filter_map(|it| build.relative(it.src_path.parent()?.as_ref())),
                );
                if is_helper(package, workspace) {
                    let is_inside = |file: &PathBuf| folders.iter().any(|it| file.starts_with(it));
                    let (own, others): (BTreeSet<_>, _) = files.into_iter().partition(is_inside);
                    library.helpers.entry(package.name.to_string()).or_default().extend(own);
                    files = others;
                } else {
                    library.folders.extend(folders);
                }
            }
            library.files.extend(files);
        }
        library
    }

    pub fn has(&self, file: &Path) -> bool {
        // A library at its package's root has the folder of benchmarks inside its own.
        let mut folders = file.ancestors().take_while(|folder| !folder.ends_with("benches"));
        self.files.contains(file) || folders.any(|folder| self.folders.contains(folder))
    }

    /// The files of the helper packages that the benchmarks of `package` can use.
    pub fn helpers_of(&self, package: &Package) -> impl Iterator<Item = &PathBuf> {
        let is_used = |name: &str| {
            *package.name == name || package.dependencies.iter().any(|it| it.name == name)
        };
        self.helpers.iter().filter(move |(name, _)| is_used(name)).flat_map(|(_, files)| files)
    }
}

/// An application is unpublished and has no dependents too, so the name must say it as well.
pub fn is_helper(package: &Package, workspace: &Metadata) -> bool {
    let is_for_benches = |it: &Package| {
        it.publish.as_ref().is_some_and(Vec::is_empty)
            && (it.name.contains("bench") || is_test_support(it, workspace))
    };
    let others = || workspace.packages.iter().filter(|other| !is_for_benches(other));
    let mut needed = others().flat_map(|other| &other.dependencies);
    is_for_benches(package)
        && others().next().is_some()
        && !needed.any(|it| it.name == *package.name && it.kind != DependencyKind::Development)
}

/// One with benchmarks of its own is what those measure.
fn is_test_support(package: &Package, workspace: &Metadata) -> bool {
    let mut words = package.name.split(['-', '_']);
    let mut needed = workspace.packages.iter().flat_map(|other| &other.dependencies);
    words.any(|word| word.starts_with("test") || word.starts_with("fixture"))
        && !package.targets.iter().any(Target::is_bench)
        && needed.any(|it| it.name == *package.name)
}
