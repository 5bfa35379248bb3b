//! A slot's copy of the repository, which holds a commit or the working tree.
//!
//! Cargo builds here, so that the harness can be replaced without touching the user's files. The
//! copy is in the user's cache folder, not under `target/`, where cargo would go up and find the
//! working tree's workspace, configuration and toolchain file.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::hash::Hash;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};

use super::cache::{digest, read_record, write_record};
use super::cargo::configuration;
use super::links::{link, remove};
use super::manifest::Relocation;
use super::stand_ins::StandIns;
use super::working_tree::Mirror;
use crate::files::{read_text, write_if_changed};
use crate::git::Repository;
use crate::project::Project;
use crate::sides::Which;

const CACHE_VARIABLE: &str = "PACELINE_CACHE_DIR";
/// In each copy's folder, this file names its slot.
const OWNER_FILE: &str = "owner";
/// Holds a digest of the commit that the copy holds, and of how it was prepared.
const STAMP_FILE: &str = "stamp";
/// Lists what was copied from the working tree, while the copy holds that.
const LISTING_FILE: &str = "listing.json";
/// Lists the links to ignored files that a commit's copy was given after its build.
const LINKS_FILE: &str = "links.json";

pub struct Scratch<'a> {
    /// The root of the user's repository, or of the project if it is not in one.
    checkout: &'a Path,
    project: &'a Project,
    side: Which,
    /// Its slot's target folder.
    pub folder: PathBuf,
    /// Holds the copy, and what is remembered about it.
    pub state: PathBuf,
    /// The copy of the repository's root.
    pub root: PathBuf,
    /// The copy of the workspace's root.
    pub workspace: PathBuf,
    pub manifests: Vec<PathBuf>,
    /// Where the source's own lock file is, if it has one. Cargo changes the one in the copy.
    own_lock_file: PathBuf,
    /// What to mark the copy with, once `setup` has run.
    stamp: Option<String>,
    is_newly_exported: bool,
}

impl<'a> Scratch<'a> {
    pub fn new(
        checkout: &'a Path,
        project: &'a Project,
        side: Which,
        slot: PathBuf,
    ) -> Result<Self> {
        let cache = std::env::var_os(CACHE_VARIABLE)
            .map(PathBuf::from)
            .or_else(|| Some(dirs::cache_dir()?.join("paceline")));
        let cache = std::path::absolute(cache.with_context(|| {
            format!("there is no cache folder for a copy of the project; set {CACHE_VARIABLE}")
        })?)?;
        if cache.starts_with(checkout) {
            bail!(
                "the cache folder {} is inside the repository, where a copy of it would see the working tree's files; set {CACHE_VARIABLE} to a folder outside it",
                cache.display()
            );
        }
        // Cargo reports paths with their links resolved, and a package is a side's own by its path.
        // On Windows that would give a form of path which cargo does not take.
        let resolved = fs::create_dir_all(&cache).and_then(|()| cache.canonicalize());
        let copies = resolved.ok().filter(|_| cfg!(unix)).unwrap_or(cache).join("bases");
        remove_orphans(&copies);
        let folder = copies.join(digest(&(&project.root, &slot)));
        let create = || {
            fs::create_dir_all(&folder)?;
            fs::write(folder.join(OWNER_FILE), slot.to_string_lossy().as_bytes())?;
            inherit_configuration(checkout, &project.root, &folder)
        };
        let parent = create().with_context(|| {
            format!(
                "cannot write to {}; set {CACHE_VARIABLE} to a folder that can be written",
                folder.display()
            )
        })?;
        let root = parent.join("tree");
        let workspace = root.join(project.root.strip_prefix(checkout)?).components().collect();
        let own_lock_file = folder.join("own.lock");
        Ok(Self {
            checkout,
            project,
            side,
            folder: slot,
            state: folder,
            root,
            workspace,
            manifests: Vec::new(),
            own_lock_file,
            stamp: None,
            is_newly_exported: false,
        })
    }

    pub fn lock_file(&self) -> PathBuf {
        self.workspace.join("Cargo.lock")
    }

    pub fn own_lock_file(&self) -> Option<String> {
        read_text(&self.own_lock_file).ok()
    }

    /// Makes the copy hold the working tree, ready to build.
    pub fn mirror(&mut self, stand_ins: &StandIns, shared: &[PathBuf]) -> Result<()> {
        _ = fs::remove_file(self.state.join(STAMP_FILE));
        let listing_file = self.state.join(LISTING_FILE);
        let before =
            fs::read(&listing_file).ok().and_then(|json| serde_json::from_slice(&json).ok());
        _ = fs::remove_file(&listing_file);
        let Mirror { manifests, listing, .. } =
            Mirror::update(self.checkout, &self.root, self.project, shared, before)?;
        let repository = Repository { root: self.checkout.to_owned() };
        if self.checkout.join(".git").exists() {
            repository.lend_head(&self.root)?;
        }
        self.own_lock_file = self.project.root.join("Cargo.lock");
        self.manifests = manifests.iter().map(|path| self.root.join(path)).collect();
        manifests.iter().try_for_each(|path| self.relocate(self.checkout, path, stand_ins))?;
        write_if_changed(&listing_file, &serde_json::to_vec(&listing)?)
    }

    /// Has the next [`mirror`](Self::mirror) remove all that the working tree lacks. Otherwise it
    /// takes a file that it did not put there for a build script's, and keeps it.
    pub fn forget_listing(&self) -> io::Result<()> {
        fs::remove_file(self.state.join(LISTING_FILE))
    }

    /// Makes cargo run them again, after whatever they had written beside the source was removed.
    pub fn touch_build_scripts(&self) {
        for manifest in &self.manifests {
            let table = read_text(manifest).ok().and_then(|text| text.parse::<toml::Table>().ok());
            let named = table.as_ref().and_then(|it| it.get("package")?.get("build")?.as_str());
            let script = manifest.with_file_name("").join(named.unwrap_or("build.rs"));
            // Most packages have none, and a link could lead to the user's own file.
            if !script.is_symlink()
                && let Ok(file) = fs::File::options().append(true).open(script)
            {
                _ = file.set_modified(SystemTime::now());
            }
        }
    }

    /// Makes the copy hold `commit`. One that was set up with these `inputs` is left as it is.
    pub fn check_out(
        &mut self,
        commit: &str,
        stand_ins: &StandIns,
        shared: &[PathBuf],
        inputs: impl Hash,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        let (side, repository) = (self.side.name(), Repository { root: self.checkout.to_owned() });
        let manifests = repository.files_named(commit, "Cargo.toml")?;
        self.manifests = manifests.iter().map(|path| self.root.join(path)).collect();
        let stamp_file = self.state.join(STAMP_FILE);
        let pointers = repository.lfs_pointers()?;
        let stamp = digest(&(commit, &stand_ins.folder, shared, inputs, &self.root, pointers));
        let links: Vec<PathBuf> = read_record(&self.state.join(LINKS_FILE)).unwrap_or_default();
        let is_ready = fs::read_to_string(&stamp_file).is_ok_and(|stored| stored == stamp)
            && self.workspace.is_dir();
        // Each run finds out anew which of them it needs, and says so.
        links.iter().filter(|_| is_ready).try_for_each(|path| remove(&self.root.join(path)))?;
        if is_ready {
            return Ok(remove(&self.state.join(LINKS_FILE))?);
        }
        self.is_newly_exported = true;
        _ = fs::remove_file(&stamp_file);
        _ = fs::remove_file(self.state.join(LISTING_FILE));
        _ = fs::remove_file(self.state.join(LINKS_FILE));

        let missing = repository.export(commit, &self.root)?;
        if self.project.workspace.is_some() && !self.workspace.join("Cargo.toml").is_file() {
            bail!(
                "the {side}, {}, does not have this cargo workspace; name a later one with --{side}",
                &commit[..7]
            );
        }
        fs::create_dir_all(&self.workspace)?;
        match fs::read(self.lock_file()) {
            Ok(own) => write_if_changed(&self.own_lock_file, &own)?,
            Err(_) => _ = fs::remove_file(&self.own_lock_file),
        }
        for path in manifests.iter().map(Path::new).filter(|path| self.root.join(path).is_file()) {
            self.relocate(&self.root, path, stand_ins)?;
        }
        shared.iter().try_for_each(|path| self.share(path))?;
        let without = |path| {
            format!(
                "the {side} lacks the submodule {path}, which is not checked out; if the working tree has it, run `git submodule update --init --recursive`"
            )
        };
        warnings.extend(missing.iter().map(without));
        self.stamp = missing.is_empty().then_some(stamp);
        Ok(())
    }

    pub fn is_newly_exported(&self) -> bool {
        self.is_newly_exported
    }

    /// Runs `setup`, which may run cargo too. A commit without a lock file gets the head's for that,
    /// since resolving afresh could give it other versions. One that `setup` writes is the side's own.
    pub fn with_lock_file<T>(
        &self,
        of_head: Option<&str>,
        set_up: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if let Some(text) = of_head.filter(|_| !self.lock_file().exists()) {
            write_if_changed(&self.lock_file(), text.as_bytes())?;
        }
        let before = fs::read(self.lock_file()).ok();
        let outcome = set_up()?;
        if let Some(after) =
            fs::read(self.lock_file()).ok().filter(|it| Some(it) != before.as_ref())
        {
            write_if_changed(&self.own_lock_file, &after)?;
        }
        Ok(outcome)
    }

    /// Lets the next run use a commit's copy as it is.
    pub fn mark_set_up(&self) -> io::Result<()> {
        self.stamp.iter().try_for_each(|stamp| fs::write(self.state.join(STAMP_FILE), stamp))
    }

    /// Has the commit exported afresh next time.
    pub fn forget(&mut self) {
        self.stamp = None;
    }

    /// Writes the copy's manifest at `path`, from the one at that path in `tree`.
    fn relocate(&self, tree: &Path, path: &Path, stand_ins: &StandIns) -> Result<()> {
        let stand_in = &stand_ins.folder_for_paceline();
        let relocation = Relocation { checkout: self.checkout, copy: &self.root, stand_in };
        let original = tree.join(path);
        // Cargo checks a vendored crate against its checksums.
        let is_vendored = original.with_file_name(".cargo-checksum.json").exists();
        // A manifest that is not TOML is a template or a test's fixture. Cargo will say so if it matters.
        let edited = read_text(&original)
            .and_then(|text| relocation.apply(&text, path.parent().unwrap_or(path)));
        let contents = match edited {
            Ok(edited) if !is_vendored => edited.into_bytes(),
            _ => fs::read(&original)
                .with_context(|| format!("cannot read {}", original.display()))?,
        };
        write_if_changed(&self.root.join(path), &contents)
    }

    fn share(&self, path: &Path) -> Result<()> {
        let (original, place) = (self.project.root.join(path), self.workspace.join(path));
        let problem = if !path
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        {
            "is not a path down from the workspace root; write it without `..` or a leading slash"
        } else if !original.exists() {
            "does not exist; create it, or take it out"
        } else if place.exists() {
            "is tracked in a commit that is compared; name only the untracked files or folders inside it"
        } else {
            let place: PathBuf = place.components().collect();
            fs::create_dir_all(place.parent().unwrap_or(&self.workspace))?;
            return link(&original, &place)
                .with_context(|| format!("cannot link {} into a commit's copy", path.display()));
        };
        bail!("`{}`, under `shared` in paceline.toml, {problem}", path.display())
    }
}

/// Call this before making these links in the copy whose `state` folder this is.
pub fn note_links<'p>(state: &Path, paths: impl Iterator<Item = &'p PathBuf>) -> Result<()> {
    let mut links: Vec<PathBuf> = read_record(&state.join(LINKS_FILE)).unwrap_or_default();
    links.extend(paths.cloned());
    write_record(&state.join(LINKS_FILE), &links)
}

/// Puts the configuration from the folders above the repository above its copy too, with the files
/// there that it includes or names. Returns the innermost folder.
fn inherit_configuration(
    repository: &Path,
    workspace: &Path,
    folder: &Path,
) -> io::Result<PathBuf> {
    let home = configuration::cargo_home(workspace, &BTreeMap::new());
    let mut named = configuration::paths_named(workspace);
    named.retain(|it| !it.starts_with(repository) && !repository.starts_with(it));

    let (mut level, mut keeps_depth) = (folder.to_owned(), false);
    let above = Vec::from_iter(repository.ancestors());
    for pair in above.windows(2).rev() {
        let (below, ancestor) = (pair[0], pair[1]);
        let beside = named.iter().filter(|it| !it.starts_with(below));
        let mut inherited: BTreeSet<&OsStr> =
            beside.filter_map(|it| it.strip_prefix(ancestor).ok()?.iter().next()).collect();
        inherited.retain(|name| *name != ".cargo" && *name != "Cargo.toml");
        // From here down, `..` must lead to the same place as it does from the repository.
        keeps_depth |= !inherited.is_empty();
        // What is above the cache folder too is found there, and must not apply twice.
        if !folder.starts_with(ancestor) {
            let found = [".cargo", "rust-toolchain", "rust-toolchain.toml"]
                .into_iter()
                .filter(|name| ancestor.join(name).exists() && Some(ancestor.join(name)) != home);
            inherited.extend(found.map(OsStr::new));
        }
        if keeps_depth || !inherited.is_empty() {
            level.push(digest(&(ancestor, &inherited)));
            fs::create_dir_all(&level)?;
            for name in inherited {
                link(&ancestor.join(name), &level.join(name))?;
            }
        }
    }
    Ok(level)
}

/// A copy lasts as long as its slot, so `cargo clean` frees it too.
fn remove_orphans(copies: &Path) {
    for copy in fs::read_dir(copies).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let owner = fs::read_to_string(copy.join(OWNER_FILE)).unwrap_or_default();
        if !owner.is_empty() && Path::new(&owner).try_exists().is_ok_and(|exists| !exists) {
            _ = fs::remove_dir_all(copy);
        }
    }
}
