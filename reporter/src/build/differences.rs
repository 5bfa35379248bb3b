//! Changes to how the project is built or judged, which a reviewer should hear of.

use std::path::Path;

use crate::files::read_text;
use crate::settings::Settings;

const TOOLCHAIN_FILES: [&str; 2] = ["rust-toolchain", "rust-toolchain.toml"];

/// Warnings about two workspace roots.
pub fn between(base: &Path, head: &Path) -> Vec<String> {
    let table =
        |root: &Path, file: &str| read_text(&root.join(file)).ok()?.parse::<toml::Table>().ok();
    let profiles = |root| table(root, "Cargo.toml")?.remove("profile");
    let configuration =
        |root| table(root, ".cargo/config.toml").or_else(|| table(root, ".cargo/config"));
    let changed = [
        (profiles(base) != profiles(head), "a profile in Cargo.toml"),
        (configuration(base) != configuration(head), "cargo's configuration"),
        (toolchains_differ(base, head), "the toolchain file"),
    ];
    let mut warnings: Vec<_> = changed
        .iter()
        .filter(|(differs, _)| *differs)
        .map(|(_, what)| format!("{what} changed, and each side was built with its own"))
        .collect();
    // The base's file may be in a form that this release no longer reads, which loosens nothing.
    if let (Ok(base_settings), Ok(head_settings)) = (Settings::load(base), Settings::load(head)) {
        warnings.extend(
            head_settings
                .loosened_since(&base_settings)
                .into_iter()
                .map(|how| format!("paceline.toml loosens the gate: {how}")),
        );
    }
    warnings
}

pub fn toolchains_differ(base: &Path, head: &Path) -> bool {
    let lines = |path: std::path::PathBuf| {
        Some(read_text(&path).ok()?.lines().map(str::to_owned).collect::<Vec<_>>())
    };
    // A workspace in a subfolder takes its toolchain from the nearest folder that names one.
    let nearest = |root: &Path| {
        root.ancestors()
            .find_map(|folder| TOOLCHAIN_FILES.iter().find_map(|name| lines(folder.join(name))))
    };
    nearest(base) != nearest(head)
}
