//! Gives a commit's copy some of the files that git ignores in the working tree.
//!
//! A corpus is the same for every commit, but a generated file may hold the head's change. So the
//! base first gets its chance to make its own, and is given only what it still lacks.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::Build;
use super::cache::digest;
use super::cargo::configuration;
use super::links::link;
use super::named_paths::NamedPaths;
use super::scratch;
use crate::git::Repository;

/// Files and folders, as paths from the repository's root.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct IgnoredFiles {
    /// For the build. A build script may write to them, which must not reach the user's own.
    pub copied: BTreeSet<PathBuf>,
    /// For the run. The head has links too, so opening a file costs both sides the same.
    pub linked: BTreeSet<PathBuf>,
}

impl IgnoredFiles {
    /// Cargo's configuration with the files that it includes, and the toolchain file, for the
    /// workspace at `root`. Every side gets these.
    pub(super) fn configuration(repository: &Repository, root: &Path) -> Self {
        let is_configuration = |path: &PathBuf| {
            [
                ".cargo",
                ".cargo/config",
                ".cargo/config.toml",
                "rust-toolchain",
                "rust-toolchain.toml",
            ]
            .iter()
            .any(|name| path.ends_with(name))
        };
        let all = repository.ignored().unwrap_or_default().into_iter().map(PathBuf::from);
        let (mut linked, others): (BTreeSet<_>, BTreeSet<_>) = all.partition(is_configuration);
        let included = configuration::files_around(root);
        let included = included.iter().filter_map(|file| file.strip_prefix(&repository.root).ok());
        let is_ignored = |file: &&Path| others.iter().any(|ignored| file.starts_with(ignored));
        linked.extend(included.filter(is_ignored).map(Path::to_owned));
        Self { linked, ..Self::default() }
    }

    pub fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.copied.iter().chain(&self.linked)
    }

    /// Changes when one of those that are copied does.
    pub(super) fn digest(&self, checkout: &Path) -> String {
        let originals = self.copied.iter().map(|path| checkout.join(path));
        let entries = originals.filter(|it| !is_build_folder(it)).flat_map(WalkDir::new).flatten();
        let states = entries.filter_map(|entry| {
            let metadata = entry.metadata().ok()?;
            Some((entry.into_path(), metadata.len(), metadata.modified().ok()))
        });
        digest(&(&self.copied, BTreeSet::from_iter(states)))
    }

    /// What the copy at `tree` has already stays as it is.
    pub(super) fn give(&self, checkout: &Path, tree: &Path) -> Result<()> {
        for path in self.all().filter(|path| tree.join(path).symlink_metadata().is_err()) {
            let (original, place) = (checkout.join(path), tree.join(path));
            let give = || {
                fs::create_dir_all(place.parent().unwrap_or(tree))?;
                if self.linked.contains(path) || is_build_folder(&original) {
                    return Ok(link(&original, &place)?);
                }
                copy(&original, &place)
            };
            give().with_context(|| {
                format!("cannot copy {} to {}", original.display(), tree.display())
            })?;
        }
        Ok(())
    }
}

impl Build {
    /// Gives a commit that is built these files for its run.
    pub fn link_ignored(&self, mut linked: BTreeSet<PathBuf>) -> Result<()> {
        linked.retain(|path| self.tree.join(path).symlink_metadata().is_err());
        if linked.is_empty() {
            return Ok(());
        }
        scratch::note_links(&self.copy_state, linked.iter())?;
        IgnoredFiles { linked, ..IgnoredFiles::default() }.give(&self.checkout, &self.tree)
    }
}

/// Decides which of the working tree's ignored files a commit should get.
pub struct Candidates<'a> {
    repository: &'a Repository,
    ignored: Vec<String>,
}

impl<'a> Candidates<'a> {
    pub fn of(repository: &'a Repository) -> Result<Self> {
        Ok(Self { repository, ignored: repository.ignored()? })
    }

    /// What `side` should get next, of the files that it lacks: those that it is surest to need.
    /// `head` tells which sources there are, since `side` may not have been built.
    pub fn wanted(
        &self,
        side: &Build,
        head: &Build,
        failures: &[&str],
        is_for_build: bool,
    ) -> BTreeSet<PathBuf> {
        let root = &self.repository.root;
        let mut lacking = BTreeSet::new();
        if side.variant.source.commit().is_some() {
            let paths = self.ignored.iter().map(|path| Path::new(path.trim_end_matches('/')));
            paths.for_each(|path| add_lacking(root, &side.tree, path, &mut lacking));
        }
        // Each side resolves its own versions.
        lacking.retain(|path| {
            !path.ends_with("Cargo.lock")
                && side.variant.ignored.all().all(|given| given != path)
                && !(failures.is_empty() && is_build_folder(&root.join(path)))
        });
        let is_outermost =
            |path: &&PathBuf| !path.ancestors().skip(1).any(|it| lacking.contains(it));
        let lacking = Vec::from_iter(lacking.iter().filter(is_outermost));
        if lacking.is_empty() {
            return BTreeSet::new();
        }

        // A benchmark that has not run yet may still make the files that its strings name.
        let of_benches = head.executables.iter().flat_map(|it| it.sources.clone());
        let compiled = Vec::from_iter(of_benches.chain(head.library_sources()));
        let code = compiled.iter().filter(|it| it.ends_with("build.rs") == is_for_build);
        let named = NamedPaths::near(code, &lacking);
        let need = |path: &PathBuf| {
            // Most messages with a path in them have a build folder's name too.
            let is_plain = !is_build_folder(&root.join(path));
            let is_blamed = failures.iter().any(|it| it.contains(&*path.to_string_lossy()));
            let in_head = head.tree.join(path);
            let was_compiled = is_for_build
                && !failures.is_empty()
                && compiled.iter().any(|file| file.starts_with(&in_head));
            if is_plain && (is_blamed || was_compiled) {
                Some(Need::Shown)
            } else if named.reaches(path) {
                Some(Need::Named)
            } else {
                (is_plain && !failures.is_empty()).then_some(Need::Possible)
            }
        };
        let needs = Vec::from_iter(lacking.into_iter().filter_map(|it| Some((need(it)?, it))));
        let surest = needs.iter().map(|(need, _)| *need).min();
        needs.into_iter().filter(|it| Some(it.0) == surest).map(|it| it.1.clone()).collect()
    }
}

/// Why a commit may need a file, surest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// Its failure names the file, or the compiler read it for the head.
    Shown,
    /// A string in the code names it.
    Named,
    /// It fails, and nothing says why.
    Possible,
}

/// A folder that the copy has too may still lack some of its files.
fn add_lacking(checkout: &Path, tree: &Path, path: &Path, lacking: &mut BTreeSet<PathBuf>) {
    match tree.join(path).symlink_metadata() {
        Err(_) => _ = lacking.insert(path.to_owned()),
        Ok(found) if found.is_dir() && !is_build_folder(&checkout.join(path)) => {
            for entry in fs::read_dir(checkout.join(path)).into_iter().flatten().flatten() {
                add_lacking(checkout, tree, &path.join(entry.file_name()), lacking);
            }
        }
        Ok(_) => {}
    }
}

/// Paceline's own builds may be in it, and it is too large to copy.
pub(super) fn is_build_folder(folder: &Path) -> bool {
    ["CACHEDIR.TAG", "paceline/run.lock"].iter().any(|sign| folder.join(sign).exists())
}

fn copy(original: &Path, place: &Path) -> Result<()> {
    // If it were a link and were copied as one, the files below it would be copied onto themselves.
    let Ok(original) = &original.canonicalize() else { return Ok(link(original, place)?) };
    for entry in WalkDir::new(original) {
        let entry = entry?;
        let to = PathBuf::from_iter(place.iter().chain(entry.path().strip_prefix(original)?));
        if entry.file_type().is_dir() {
            fs::create_dir_all(to)?;
        } else if entry.file_type().is_file() {
            fs::copy(entry.path(), to)?;
        } else {
            link(entry.path(), &to)?;
        }
    }
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_copy_of_a_linked_folder_leaves_the_original_whole_and_apart() {
        let top = tempfile::tempdir().unwrap();
        let [store, checkout, tree] = ["store", "checkout", "tree"].map(|it| top.path().join(it));
        [&store, &checkout, &tree].iter().for_each(|it| fs::create_dir(it).unwrap());
        fs::write(store.join("text"), "whole").unwrap();
        link(&store, &checkout.join("corpus")).unwrap();

        let files = IgnoredFiles { copied: ["corpus".into()].into(), ..IgnoredFiles::default() };
        files.give(&checkout, &tree).unwrap();
        assert_eq!(fs::read_to_string(tree.join("corpus/text")).unwrap(), "whole");
        fs::write(tree.join("corpus/text"), "generated").unwrap();
        assert_eq!(fs::read_to_string(store.join("text")).unwrap(), "whole");
    }
}
