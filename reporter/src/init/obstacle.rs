//! What the dependency edit would break. `compare` needs no edit, so any of these rules it out.

use std::fmt;
use std::path::Path;

use cargo_metadata::semver::{Comparator, Op};
use cargo_metadata::{Dependency, Metadata, Package};
use toml_edit::{DocumentMut, Item, Table};

use crate::dependencies::{CODSPEED, CRITERION, CRITERION2, HARNESS};
use crate::files::read_text;
use crate::toolchain::{self, is_too_old};

/// The oldest criterion whose API the harness has.
const OLDEST_CRITERION: Release = (0, 4);
/// The criterion whose traits the harness re-exports.
const WRAPPED_CRITERION: Release = (0, 8);

/// A major and a minor version.
type Release = (u64, u64);

pub enum Obstacle {
    OtherHarness { package: String, harness: String },
    MinimumRust { package: String, version: String },
    PinnedRust { channel: String },
    OldCriterion { package: String },
    PlugIn { package: String, criterion: String },
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let needs = format!("and the `{HARNESS}` crate needs Rust {}", toolchain::OLDEST);
        match self {
            Self::OtherHarness { package, harness } => {
                write!(out, "{package} uses {harness}, a harness that the edit would replace")
            }
            Self::MinimumRust { package, version } => {
                write!(out, "{package} has the rust-version {version}, {needs}")
            }
            Self::PinnedRust { channel } => {
                write!(out, "the rust-toolchain file pins {channel}, {needs}")
            }
            Self::OldCriterion { package } => write!(
                out,
                "{package} uses criterion 0.3 or older, whose API the `{HARNESS}` crate lacks"
            ),
            Self::PlugIn { package, criterion } => write!(
                out,
                "{package} is built on criterion {criterion}, so the edit could break `cargo bench`"
            ),
        }
    }
}

/// The workspace's packages, without a harness in it, which is built on the real criterion.
pub fn members(workspace: &Metadata) -> impl Iterator<Item = &Package> {
    let is_harness = |package: &Package| [HARNESS, "paceline-criterion"].contains(&&**package.name);
    workspace.packages.iter().filter(move |package| !is_harness(package))
}

/// Each dependency on a crate with criterion's API, and the member that has it.
pub fn other_harnesses(workspace: &Metadata) -> impl Iterator<Item = (&Package, &Dependency)> {
    members(workspace)
        .flat_map(|member| member.dependencies.iter().map(move |it| (member, it)))
        .filter(|(_, it)| [CRITERION, CODSPEED, CRITERION2].contains(&it.name.as_str()))
}

/// The first reason not to point criterion at Paceline. Without a line to edit there is none.
pub fn find(workspace: &Metadata) -> Option<Obstacle> {
    other_harnesses(workspace).next()?;
    other_harness(workspace)
        .or_else(|| minimum_rust(workspace))
        .or_else(|| pinned_rust(workspace.workspace_root.as_std_path()))
        .or_else(|| old_requirement(workspace))
        .or_else(|| old_in_lock_file(workspace))
}

fn other_harness(workspace: &Metadata) -> Option<Obstacle> {
    let (member, harness) = other_harnesses(workspace).find(|(_, it)| it.name != CRITERION)?;
    Some(Obstacle::OtherHarness { package: member.name.to_string(), harness: harness.name.clone() })
}

/// Every member counts, since an old cargo resolves the whole workspace to build any of it.
fn minimum_rust(workspace: &Metadata) -> Option<Obstacle> {
    members(workspace).find_map(|member| {
        let version = member.rust_version.as_ref()?.to_string();
        is_too_old(&version)
            .then(|| Obstacle::MinimumRust { package: member.name.to_string(), version })
    })
}

fn pinned_rust(root: &Path) -> Option<Obstacle> {
    let channel = toolchain::pinned_channel(root)?;
    is_too_old(&channel).then_some(Obstacle::PinnedRust { channel })
}

fn release(version: &str) -> Option<Release> {
    let mut numbers = version.split(['.', '-']).map(|number| number.parse().ok());
    Some((numbers.next()??, numbers.next()??))
}

fn old_requirement(workspace: &Metadata) -> Option<Obstacle> {
    let excludes_newer = |bound: &Comparator| {
        let Some(minor) = bound.minor else { return false };
        match bound.op {
            Op::Greater | Op::GreaterEq => false,
            Op::Less => (bound.major, minor) <= OLDEST_CRITERION,
            _ => (bound.major, minor) < OLDEST_CRITERION,
        }
    };
    let (member, _) =
        other_harnesses(workspace).find(|(_, it)| it.req.comparators.iter().any(excludes_newer))?;
    Some(Obstacle::OldCriterion { package: member.name.to_string() })
}

/// A member that is locked to a criterion that is too old, or another crate that would stay on an
/// older one than the harness's.
fn old_in_lock_file(workspace: &Metadata) -> Option<Obstacle> {
    fn field<'a>(package: &'a Table, key: &str) -> Option<&'a str> {
        package.get(key).and_then(Item::as_str)
    }
    let text = read_text(workspace.workspace_root.join("Cargo.lock").as_std_path()).ok()?;
    let lock: DocumentMut = text.parse().ok()?;
    let packages = lock.get("package")?.as_array_of_tables()?;
    let only = field(packages.iter().find(|it| field(it, "name") == Some(CRITERION))?, "version")?;
    packages.iter().find_map(|entry| {
        let package = field(entry, "name")?.to_owned();
        let is_member = workspace.packages.iter().any(|member| *member.name == package);
        entry.get("dependencies")?.as_array()?.iter().find_map(|dependency| {
            // The version follows the name only where the file has several.
            let mut words = dependency.as_str()?.split(' ');
            words.next().filter(|name| *name == CRITERION)?;
            let (package, criterion) = (package.clone(), words.next().unwrap_or(only).to_owned());
            let locked = release(&criterion)?;
            if is_member {
                (locked < OLDEST_CRITERION).then_some(Obstacle::OldCriterion { package })
            } else {
                (locked < WRAPPED_CRITERION).then_some(Obstacle::PlugIn { package, criterion })
            }
        })
    })
}
