//! The reporter as cargo's `RUSTC_WRAPPER`, so that bench targets and binaries can be linked again.
//!
//! Cargo has no way to pass flags to several bench targets and to nothing else. This wrapper makes
//! the compiler keep those targets' object files and record the command that links them.
//! It also notes how many codegen units they got, which cargo does not report, and lets a stable
//! compiler build the crates that have `#[bench]` functions.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Result;

use super::alignment;
use super::links::{link, remove};
use super::relink::{LinkCommand, record_for};

/// The reporter is the wrapper when it is started through a link of this name. A variable would
/// not do: a build script may clear it, and still run the wrapper that cargo tells it of.
const NAME: &str = "paceline-rustc-wrapper";
/// Beside that link, this one leads to the user's own wrapper, if there is one.
const INNER_NAME: &str = "inner-rustc-wrapper";

/// Lists the crates that may use unstable features. Build scripts watch the compiler's own variable
/// for that, so each change to it would have cargo build dependencies again.
const UNSTABLE_VARIABLE: &str = "PACELINE_UNSTABLE_CRATES";
const BOOTSTRAP_VARIABLE: &str = "RUSTC_BOOTSTRAP";

/// Lets these crates, and no others, use unstable features on any compiler.
pub(super) fn allow_unstable(cargo: &mut Command, crates: Vec<String>) {
    let is_wrapped = cfg!(target_os = "linux");
    if !crates.is_empty() && (is_wrapped || std::env::var_os(BOOTSTRAP_VARIABLE).is_none()) {
        cargo
            .env(if is_wrapped { UNSTABLE_VARIABLE } else { BOOTSTRAP_VARIABLE }, crates.join(","));
    }
}

/// Makes the wrapper in `folder` and returns its path, on the systems that need one.
pub(super) fn install(folder: &Path, inner: Option<&Path>) -> Result<Option<PathBuf>> {
    if !cfg!(target_os = "linux") {
        return Ok(None);
    }
    match inner {
        Some(inner) => link(inner, &folder.join(INNER_NAME))?,
        None => remove(&folder.join(INNER_NAME))?,
    }
    link(&std::env::current_exe()?, &folder.join(NAME))?;
    Ok(Some(folder.join(NAME)))
}

/// Runs the compiler, if cargo started this process to do so.
pub(crate) fn run_if_invoked() -> Option<ExitCode> {
    let mut arguments = std::env::args_os();
    let own = arguments.next().map(PathBuf::from).filter(|it| it.ends_with(NAME))?;
    // The link is read and not followed, since it may hold a bare name for the `PATH`.
    let inner = fs::read_link(own.with_file_name(INNER_NAME)).ok().map(OsString::from);
    let mut words = Vec::from_iter(inner.into_iter().chain(arguments));
    // What a build script compiles may be for another platform, or by another toolchain.
    let is_for_build_script = std::env::var_os("CARGO_CFG_TARGET_ARCH").is_some();
    words.retain(|word| !(is_for_build_script && alignment::is_flag(word)));
    let mut compiler = Command::new(words.first()?);
    compiler.args(&words[1..]);

    let flags = Vec::from_iter(words.iter().flat_map(expanded));
    let unstable = std::env::var(UNSTABLE_VARIABLE).unwrap_or_default();
    if flags
        .windows(2)
        .any(|it| it[0] == "--crate-name" && unstable.split(',').any(|name| it[1] == name))
    {
        compiler.env(BOOTSTRAP_VARIABLE, "1");
    }
    if !is_for_build_script {
        _ = super::invocation::record(&flags, &compiler);
    }
    let executable = executable_of(&flags).filter(|_| !is_for_build_script);
    if let Some(executable) = &executable {
        remove_saved_files(executable);
        _ = fs::write(units_record(executable), codegen_units(&flags));
        let mut print = OsString::from("--print=link-args=");
        print.push(record_for(executable));
        compiler.arg("-Csave-temps").arg(print);
    }
    let status = compiler.status();
    if let Some(executable) = &executable {
        remove_siblings(executable, |name| name.ends_with(".bc"));
    }
    let program = words[0].display();
    match status.as_ref().map(|status| (status, status.code())) {
        Ok((_, Some(code))) => return Some(u8::try_from(code).unwrap_or(101).into()),
        Ok((status, None)) => eprintln!("`{program}` ended with {status}"),
        Err(error) => eprintln!("could not execute process `{program}`: {error}"),
    }
    Some(101.into())
}

/// Cargo passes a command line that is too long in a file, as `@path`.
fn expanded(word: &OsString) -> Vec<OsString> {
    let file = word.to_str().and_then(|word| fs::read_to_string(word.strip_prefix('@')?).ok());
    file.map_or_else(|| vec![word.clone()], |text| text.lines().map(OsString::from).collect())
}

/// Holds the executable's `codegen-units`, or nothing if that was left to the compiler.
pub(super) fn units_record(executable: &Path) -> PathBuf {
    executable.with_extension("units")
}

/// The last one counts, which is how `RUSTFLAGS` overrides a profile.
fn codegen_units(words: &[OsString]) -> &str {
    let mut words = words.iter().rev().filter_map(|word| word.to_str());
    words
        .find_map(|word| word.trim_start_matches("-C").strip_prefix("codegen-units="))
        .unwrap_or_default()
}

/// What this compilation will write, if it is a program with benchmarks or a binary.
fn executable_of(words: &[OsString]) -> Option<PathBuf> {
    let words: Vec<_> = words.iter().filter_map(|word| word.to_str()).collect();
    let after = |flag: &str| words.windows(2).find(|pair| pair[0] == flag).map(|pair| pair[1]);
    // Cargo sets the first only for a bench or an integration test, and the second not for a build script.
    match after("--crate-type") {
        _ if words.contains(&"--test") => OsString::new(),
        None => std::env::var_os("CARGO_TARGET_TMPDIR")?,
        Some("bin") => std::env::var_os("CARGO_BIN_NAME")?,
        Some(_) => return None,
    };
    let suffix =
        words.iter().find_map(|word| word.strip_prefix("extra-filename=")).unwrap_or_default();
    Some(Path::new(after("--out-dir")?).join(format!("{}{suffix}", after("--crate-name")?)))
}

/// Saved files have new names each time, and would pile up.
fn remove_saved_files(executable: &Path) {
    let Some(folder) = executable.parent() else { return };
    for input in
        LinkCommand::read(executable).iter().flat_map(|command| &command.arguments).map(Path::new)
    {
        let is_temporary = |temporary: &&Path| {
            temporary.parent() == Some(folder)
                && temporary
                    .file_name()
                    .is_some_and(|name| name.to_string_lossy().starts_with("rustc"))
        };
        if let Some(temporary) = input.parent().filter(is_temporary) {
            _ = fs::remove_dir_all(temporary);
        }
    }
    remove_siblings(executable, |name| name.ends_with(".o"));
}

fn remove_siblings(executable: &Path, unwanted: impl Fn(&str) -> bool) {
    let prefix = format!("{}.", executable.file_name().unwrap_or_default().to_string_lossy());
    for entry in executable.parent().into_iter().flat_map(fs::read_dir).flatten().flatten() {
        if entry
            .file_name()
            .to_str()
            .is_some_and(|name| name.starts_with(&prefix) && unwanted(name))
        {
            _ = fs::remove_file(entry.path());
        }
    }
}
