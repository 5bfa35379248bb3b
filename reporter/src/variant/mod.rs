//! Builds the bench targets and commands of a [`Variant`]: a source, and a way to build it.
//!
//! Base and head are both variants, and [`Builder::build`] takes each through the same steps:
//!
//! 1. It gets a slot of the `cache`, which is the one that it had before if that is still there.
//!    The source goes into the slot's copy (`scratch`): a commit is exported, and the working tree is
//!    mirrored (`working_tree`). The user's files are never written. The project's `setup` runs in a
//!    commit's copy, or in the working tree before it is mirrored. The copy may then get the other
//!    side's `bench_sources`, and a commit's some `ignored` files.
//! 2. If the side's Rust is too old for the harness, another takes its place (`tools`).
//! 3. Cargo resolves the workspace (`resolution`), and the `lockfile` shows which harnesses it uses.
//!    The reporter's `stand_ins` replace them, so both sides have the same timed loops and speak the
//!    reporter's own protocol, whatever the project depends on.
//! 4. The slot gets the dependencies that others have compiled (`seed`), and unchanged files get
//!    their former `timestamps`. Then `cargo` builds the selected `targets` with `cargo bench` and
//!    `cargo run`, for both sides at once if no dependency is left to `compile`. The reporter is
//!    their runner, and so is handed each executable's `environment`.
//! 5. The `commands` that cargo does not build run their own build steps.
//!
//! Cargo runs the compiler through `wrapper`, which records how each executable was linked, so
//! that a [`Relinker`] can link it again in other orders. [`Edits`] and [`FunctionSizes`] say how
//! two builds differ in source and in machine code.

mod alignment;
mod bench_manifest;
mod bench_sources;
mod builder;
mod cache;
mod cargo;
mod commands;
mod compile;
pub mod counting;
mod dependency_versions;
pub mod difference;
mod differences;
mod edits;
pub mod environment;
mod executable;
pub mod ignored;
mod invocation;
mod items;
mod library_files;
mod links;
mod lockfile;
mod manifest;
mod named_paths;
mod packages;
mod relink;
mod resolution;
mod scratch;
mod seed;
mod setup;
pub mod sources;
mod stand_ins;
mod symbols;
mod targets;
mod timestamps;
mod tools;
mod working_tree;
pub mod wrapper;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cargo_metadata::{Artifact, Metadata};
use paceline_model::{SkippedTarget, Testbed};

pub use bench_sources::BenchSources;
pub use builder::{Builder, Role};
pub use cache::digest;
pub use cargo::failure::FULL_DISK;
pub use difference::Difference;
pub use edits::Edits;
pub use executable::Executable;
pub use relink::{LinkCommand, Relinker};
pub use symbols::FunctionSizes;
pub use targets::build_error;

use crate::settings::{LayoutSettings, Settings};
use crate::workload::Workload;
use ignored::IgnoredFiles;
use resolution::Resolution;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Source {
    /// The checkout as it stands.
    #[default]
    WorkingTree,
    /// A whole hash.
    Commit(String),
}

impl Source {
    pub fn commit(&self) -> Option<&str> {
        match self {
            Self::WorkingTree => None,
            Self::Commit(commit) => Some(commit),
        }
    }
}

/// All that may differ between two builds in one run. The rest comes from the settings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variant {
    pub source: Source,
    /// Besides those in the settings.
    pub features: BTreeSet<String>,
    /// Variables for its `setup`, its build and its run.
    pub environment: BTreeMap<String, String>,
    pub layout: LayoutSettings,
    /// Packages that get one codegen unit, whatever `layout` and the profile say.
    pub one_unit_packages: BTreeSet<String>,
    /// Another revision's, which take the place of its own.
    pub bench_sources: Option<BenchSources>,
    /// For a commit, what it gets from the working tree.
    pub ignored: IgnoredFiles,
}

impl Variant {
    /// `source`, built as the settings say.
    pub fn new(source: Source, settings: &Settings) -> Self {
        Self { source, layout: settings.layout, ..Self::default() }
    }
}

/// A variant, built.
#[derive(Clone, Default)]
pub struct Build {
    pub variant: Variant,
    pub executables: Vec<Executable>,
    pub skipped: Vec<SkippedTarget>,
    /// Bench targets of the selected packages that were not asked for, as with `bench = false`.
    pub unselected: Vec<Workload>,
    /// Targets that did not compile, each with the compiler's first error.
    pub broken: Vec<(Workload, String)>,
    /// This machine, with the side's toolchain and flags.
    pub testbed: Testbed,
    /// What a reviewer must know about this build.
    pub warnings: Vec<String>,
    /// The root of the repository, or of its copy, that it was built from.
    tree: PathBuf,
    /// The user's folder that `tree` stands for.
    checkout: PathBuf,
    /// Where `setup` and commands run: the project's root in the working tree, or in a commit's copy.
    pub root: PathBuf,
    target_folder: PathBuf,
    /// The folder with what is remembered about its copy.
    copy_state: PathBuf,
    /// Why cargo could not even start on it.
    obstacle: Option<String>,
    workspace: Option<Metadata>,
    artifacts: cargo::Artifacts,
    resolution: Option<Resolution>,
    tools: cargo::Tools,
    /// Its own Rust was too old, and another was used.
    is_toolchain_replaced: bool,
}

impl Build {
    pub fn executable(&self, key: &Workload) -> Option<&Executable> {
        self.executables.iter().find(|executable| executable.key == *key)
    }

    /// The side's own folders, which an id may hold, each with the one that `cargo bench` would use.
    pub fn folders(&self) -> Vec<(String, String)> {
        let target_folder = self.target_folder.ancestors().nth(3).unwrap_or(&self.target_folder);
        let mut folders = Vec::new();
        for (own, meant) in [(&self.tree, &*self.checkout), (&self.target_folder, target_folder)] {
            let resolved = own.canonicalize().ok().filter(|resolved| resolved != own);
            let spellings = resolved.iter().chain([own]).filter(|own| *own != meant);
            folders.extend(
                spellings.map(|own| (own.display().to_string(), meant.display().to_string())),
            );
        }
        folders
    }

    /// A path in its tree, from that tree's root.
    fn relative(&self, path: &Path) -> Option<PathBuf> {
        manifest::normalised(path).strip_prefix(&self.tree).ok().map(Path::to_owned)
    }

    /// The files that its own libraries, binaries and build scripts were compiled from.
    fn library_sources(&self) -> BTreeSet<PathBuf> {
        let of_workspace =
            |it: &Metadata| self.artifacts.library_sources(it.workspace_root.as_ref());
        self.workspace.as_ref().map(of_workspace).unwrap_or_default()
    }

    /// Whether nothing but their code differs: no profile, configuration, toolchain or variable.
    pub fn is_built_like(&self, other: &Self) -> bool {
        let Variant { source, bench_sources, ignored, .. } = other.variant.clone();
        let with_same_source = Variant { source, bench_sources, ignored, ..self.variant.clone() };
        let (own, others) = (self.features(), other.features());
        with_same_source == other.variant
            && (&self.testbed.toolchain, &self.testbed.flags)
                == (&other.testbed.toolchain, &other.testbed.flags)
            && differences::in_build(&self.root, &other.root, false).is_empty()
            && own.iter().all(|(package, on)| others.get(package).is_none_or(|it| it == on))
    }

    /// The features that ended up on, for each package in the repository that was compiled.
    fn features(&self) -> BTreeMap<String, BTreeSet<&String>> {
        let mut features = BTreeMap::<_, BTreeSet<_>>::new();
        for artifact in self.artifacts.compiled.iter().filter(|it| self.owns(it)) {
            features.entry(package_name(artifact)).or_default().extend(&artifact.features);
        }
        features
    }

    /// The packages in the repository that were compiled.
    pub fn own_packages(&self) -> BTreeSet<String> {
        self.features().into_keys().collect()
    }

    /// Whether its source is in the repository, and so belongs to the variant.
    fn owns(&self, artifact: &Artifact) -> bool {
        artifact.package_id.repr.starts_with("path+")
            && artifact.manifest_path.starts_with(&self.tree)
    }
}

/// A package's id ends in `#name@version`, or in `#version` if its folder has its name.
fn package_name(artifact: &Artifact) -> String {
    let fragment = artifact.package_id.repr.rsplit('#').next().unwrap_or_default();
    let folder = artifact.manifest_path.parent().and_then(|folder| folder.file_name());
    fragment.split_once('@').map(|(name, _)| name).or(folder).unwrap_or_default().to_owned()
}
