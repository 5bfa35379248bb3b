//! A Rust that can compile the harness, for a project whose own is too old.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use cargo_metadata::semver::Version;

use crate::files::read_text;
use crate::process;

const FILES: [&str; 2] = ["rust-toolchain", "rust-toolchain.toml"];
pub const OLDEST: &str = env!("CARGO_PKG_RUST_VERSION");
/// The first day on which nightly had all that the oldest Rust has.
const OLDEST_NIGHTLY: &str = "nightly-2025-06-21";

#[derive(Clone, Debug, PartialEq)]
pub struct Toolchain {
    sysroot: PathBuf,
    /// As `rustc --version` gives it.
    pub version: String,
}

impl Toolchain {
    /// The one that this starts. It is called once for each question.
    pub fn of(rustc: impl Fn() -> Command) -> Result<Self> {
        let ask =
            |words: &[&str]| anyhow::Ok(process::capture(rustc().args(words))?.trim().to_owned());
        Ok(Self { version: ask(&["--version"])?, sysroot: ask(&["--print", "sysroot"])?.into() })
    }

    /// An installed toolchain to use in place of `old`, on the same channel if there is one.
    pub fn in_place_of(old: &str) -> Result<Self> {
        let listing = process::capture(process::command("rustup").args(["toolchain", "list"]));
        let installed = listing.iter().flat_map(|listing| listing.lines()).filter_map(|line| {
            let name = line.split_whitespace().next()?;
            let rustc = || {
                let mut rustup = process::command("rustup");
                rustup.args(["run", name, "rustc"]);
                rustup
            };
            Self::of(rustc).ok().filter(|it| it.program("cargo").is_file())
        });
        let channel = if is_nightly(old) { "nightly" } else { "stable" };
        best(installed, old).with_context(|| {
            format!(
                "this project's Rust, {old}, is older than the {OLDEST} that Paceline's harness needs, and no newer one is installed; \
                 run `rustup toolchain install {channel}`, which changes nothing in the project"
            )
        })
    }

    /// The variables that make cargo, and whatever it starts, use this toolchain.
    pub fn environment(&self) -> BTreeMap<String, String> {
        let paths = [
            ("RUSTUP_TOOLCHAIN", self.sysroot.clone()),
            ("CARGO", self.program("cargo")),
            ("RUSTC", self.program("rustc")),
        ];
        paths.map(|(name, path)| (name.to_owned(), path.display().to_string())).into()
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.sysroot.join("bin").join(name).with_extension(std::env::consts::EXE_EXTENSION)
    }
}

/// Runs a command whose answer depends only on the toolchain. Each side asks the same few questions,
/// and starting a compiler is slow, so the answer is kept for folders that pin the same one.
pub fn ask(command: &mut Command) -> Result<String> {
    static ANSWERS: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let answers = || ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
    let (words, variables) =
        (Vec::from_iter(command.get_args()), Vec::from_iter(command.get_envs()));
    let pinned = command.get_current_dir().and_then(pin);
    let question = format!("{:?}", (command.get_program(), words, variables, pinned));
    if let Some(answer) = answers().get(&question) {
        return Ok(answer.clone());
    }
    let answer = process::capture(command)?;
    answers().insert(question, answer.clone());
    Ok(answer)
}

/// The version that `rustc` has, if that is too old. It installs nothing to find out.
pub fn too_old(rustc: &mut Command) -> Option<String> {
    let version = match ask(rustc.env("RUSTUP_AUTO_INSTALL", "0").arg("--version")) {
        Ok(version) => version.trim().trim_start_matches("rustc ").to_owned(),
        Err(_) => pinned_channel(rustc.get_current_dir()?)?,
    };
    is_too_old(&version).then_some(version)
}

/// The toolchain that rustup has chosen for a folder. A copy of the folder would miss an override.
pub fn active_in(folder: &Path) -> Option<String> {
    let mut rustup = process::command("rustup");
    // The variable makes the question another for each folder.
    rustup.args(["show", "active-toolchain"]).current_dir(folder).env("PWD", folder);
    let answer = ask(&mut rustup).ok()?;
    let (name, why) = answer.trim().split_once(" (")?;
    why.starts_with("directory override").then(|| name.to_owned())
}

/// The text of the file that pins a folder's toolchain, which may be in a folder above.
pub fn pin(folder: &Path) -> Option<String> {
    let text = |folder: &Path| FILES.iter().find_map(|name| read_text(&folder.join(name)).ok());
    folder.ancestors().find_map(text)
}

pub fn pinned_channel(folder: &Path) -> Option<String> {
    let text = pin(folder)?;
    // The file's older form is the channel alone.
    let Ok(table) = text.parse::<toml::Table>() else { return Some(text.trim().to_owned()) };
    Some(table.get("toolchain")?.get("channel")?.as_str()?.to_owned())
}

fn best(installed: impl Iterator<Item = Toolchain>, old: &str) -> Option<Toolchain> {
    let number = |it: &Toolchain| release(it.version.trim_start_matches("rustc "));
    installed
        .filter(|it| number(it) >= release(OLDEST))
        .max_by_key(|it| (is_nightly(&it.version) == is_nightly(old), number(it)))
}

pub fn is_too_old(version: &str) -> bool {
    match release(version) {
        Some(number) => Some(number) < release(OLDEST),
        None => version.starts_with("nightly-2") && version < OLDEST_NIGHTLY,
    }
}

/// The major and minor numbers that a version or a channel begins with.
fn release(version: &str) -> Option<Version> {
    let mut numbers = version.split(['.', '-', ' ']).map(str::parse);
    Some(Version::new(numbers.next()?.ok()?, numbers.next()?.ok()?, 0))
}

fn is_nightly(version: &str) -> bool {
    version.contains("nightly")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_and_channels_are_told_apart_by_age() {
        let old = ["1.70", "1.88.0 (6b00bc388 2025-06-23)", "1.9.0-nightly", "nightly-2024-02-01"];
        let recent = [
            "1.89",
            "1.100.0",
            "1.95.0-nightly (a 2026-01-01)",
            "stable",
            "nightly",
            "nightly-2026-01-01",
        ];
        assert_eq!((old.map(is_too_old), recent.map(is_too_old)), ([true; 4], [false; 6]));
    }

    #[test]
    fn the_newest_on_the_projects_channel_takes_its_place() {
        let chosen = |installed: &[&str], old| {
            let toolchain =
                |it: &&str| Toolchain { sysroot: PathBuf::new(), version: format!("rustc {it}") };
            best(installed.iter().map(toolchain), old).map(|it| it.version)
        };
        let installed = ["1.90.0", "1.97.0-nightly", "1.95.0", "1.80.0-nightly"];
        assert_eq!(chosen(&installed, "1.70").unwrap(), "rustc 1.95.0");
        assert_eq!(chosen(&installed, "nightly-2024-02-01").unwrap(), "rustc 1.97.0-nightly");
        assert_eq!(chosen(&["1.80.0"], "1.70"), None);
    }
}
