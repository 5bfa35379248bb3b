//! How the compiler was run for one of the project's own crates, kept so that it can be run again.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

/// The variables that cargo sets for a crate. Others may hold secrets, and are not written down.
const PREFIXES: [&str; 7] = [
    "CARGO_PKG_",
    "CARGO_MANIFEST_",
    "CARGO_CRATE_",
    "CARGO_BIN_",
    "CARGO_PRIMARY_",
    "CARGO_TARGET_TMPDIR",
    "OUT_DIR",
];

#[derive(Clone, Serialize, Deserialize)]
pub struct Invocation {
    /// The compiler and its arguments, without any wrapper.
    pub words: Vec<String>,
    pub folder: PathBuf,
    pub variables: Vec<(String, String)>,
}

impl Invocation {
    /// `output` is a library or an executable that the compiler wrote.
    pub fn read(output: &Path) -> Option<Self> {
        let stem = output.file_stem()?.to_str()?;
        let is_library = output.extension().is_some_and(|it| it == "rlib" || it == "rmeta");
        let name = if is_library { stem.strip_prefix("lib")? } else { stem };
        serde_json::from_slice(&fs::read(record_in(output.parent()?, name)).ok()?).ok()
    }

    pub fn after(&self, flag: &str) -> Option<&str> {
        self.words.windows(2).find(|pair| pair[0] == flag).map(|pair| &*pair[1])
    }

    /// The crate's name, with the suffix that its files have.
    pub fn file_stem(&self) -> Option<String> {
        let suffix = self.words.iter().find_map(|word| word.strip_prefix("extra-filename="));
        Some(format!("{}{}", self.after("--crate-name")?, suffix.unwrap_or_default()))
    }
}

/// `words` is the command that cargo has asked its wrapper to run, with any `@file` expanded.
/// `compiler` has the variables that the wrapper adds.
pub(super) fn record(words: &[OsString], compiler: &Command) -> Option<()> {
    let words = words.iter().map(|word| word.to_str().map(str::to_owned));
    let mut words: Vec<_> = words.collect::<Option<_>>()?;
    // Any wrappers come before the compiler, and this flag comes right after it.
    words.drain(..words.iter().position(|word| word == "--crate-name")?.checked_sub(1)?);
    let of_cargo = std::env::vars_os()
        .filter(|(name, _)| PREFIXES.iter().any(|it| name.to_string_lossy().starts_with(it)));
    let added = compiler.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into())));
    let variables = of_cargo
        .chain(added)
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let invocation =
        Invocation { words, folder: std::env::current_dir().ok()?, variables: variables.collect() };
    let path = record_in(invocation.after("--out-dir")?.as_ref(), &invocation.file_stem()?);
    fs::write(path, serde_json::to_vec(&invocation).ok()?).ok()
}

fn record_in(folder: &Path, file_stem: &str) -> PathBuf {
    folder.join(format!("{file_stem}.invocation"))
}
