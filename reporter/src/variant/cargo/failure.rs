//! Tells a side whose source is broken from a fault of the machine's, or of Paceline's.
//!
//! A broken base does not fail the gate. So only what is known to come from the source counts as
//! that, and anything else stops the run.

use anyhow::{Result, anyhow, bail};
use cargo_metadata::diagnostic::Diagnostic;
use cargo_metadata::{CompilerMessage, Package, PackageId};

use super::invocation::reached_from;
use crate::process::last_words;
use crate::variant::stand_ins;

/// How the systems say that a disk is full.
pub const FULL_DISK: [&str; 3] =
    ["No space left on device", "not enough space on the disk", "quota exceeded"];
const FREE_DISK: &str = "free some disk space, or set CARGO_TARGET_DIR to a folder that has more";
const OF_SCRIPT: &str = "the build script of";
const FEWER_JOBS: &str = "lower CARGO_BUILD_JOBS";

/// Each remedy, after the words by which the system, cargo, the compiler or `cc` show the need for it.
const FAULTS: [(&[&str], &str); 7] = [
    (&FULL_DISK, FREE_DISK),
    (&["File too large"], FREE_DISK),
    (
        &[
            "SIGKILL",
            "SIGTERM",
            "terminated with signal 9",
            "Killed signal",
            "unable to execute command: Killed",
            "Cannot allocate memory",
            "out of memory",
            "memory exhausted",
        ],
        "it was killed or ran out of memory, so give it more, or lower CARGO_BUILD_JOBS",
    ),
    (
        &["Too many open files", "Resource temporarily unavailable"],
        "raise the limits on open files and processes, or lower CARGO_BUILD_JOBS",
    ),
    (
        &["Read-only file system", "Input/output error"],
        "check the disk that holds the target folder",
    ),
    (
        &[
            "error: linker `",
            "could not exec the linker",
            "cannot find 'ld'",
            "invalid linker name",
            "failed to find tool",
            "could not execute process",
        ],
        "install that program, or correct cargo's configuration",
    ),
    (
        &[
            "failed to download",
            "Could not resolve host",
            "Couldn't resolve host",
            "as a dependency of package",
        ],
        "check the network and the registry's credentials, and run it again",
    ),
];

/// What linkers say when the objects or the flags that they were given are at fault.
const LINK_ERRORS: [&str; 12] = [
    "undefined reference",
    "undefined symbol",
    "Undefined symbols",
    "unresolved external",
    "duplicate symbol",
    "multiple definition",
    "cannot find -l",
    "unable to find library",
    "library not found",
    "cannot find linker script",
    "unknown argument",
    "unrecognized",
];

/// The compiler's code for `#![feature]` on the stable channel.
const NEEDS_NIGHTLY: &str = "E0554";

#[derive(Debug, Default)]
pub struct SourceError {
    /// The member that it is in, unless it is in a dependency.
    member: Option<PackageId>,
    /// The bench target that it is in, if it is in one.
    bench: Option<String>,
    pub needs_nightly: bool,
    pub text: String,
}

/// The errors in the source that made a build fail. There is at least one.
pub fn source_errors(
    of_compiler: &[CompilerMessage],
    stderr: &str,
    members: &[&Package],
) -> Result<Vec<SourceError>> {
    let reports = reports(stderr);
    let mut errors = Vec::new();
    for said in of_compiler {
        let text = cause_in(&said.message)?;
        if stand_ins::contain(said.target.src_path.as_std_path()) {
            bail!(
                "Paceline's own harness does not compile: {text}; try another toolchain or other flags, and please report this"
            );
        }
        errors.push(SourceError {
            member: members.iter().map(|it| &it.id).find(|it| **it == said.package_id).cloned(),
            bench: said.target.is_bench().then(|| said.target.name.clone()),
            needs_nightly: said.message.code.as_ref().is_some_and(|it| it.code == NEEDS_NIGHTLY),
            text,
        });
    }
    for report in &reports {
        let headline = report.lines().next().unwrap_or_default();
        if headline.starts_with("could not compile") && !headline.contains(" due to ") {
            // What the compiler said as it died comes before cargo's report.
            return Err(fault_in(stderr).unwrap_or_else(|| {
                anyhow!("{headline}, since the compiler crashed or was killed; see its output above, and run it again")
            }));
        }
        // Its report holds the compiler's whole command line, which proves nothing.
        if let Some(fault) = fault_in(report).filter(|_| !headline.starts_with("could not compile"))
        {
            return Err(fault);
        }
        if let Some((package, why)) = script_failure(report) {
            let member = members.iter().find(|it| *it.name == package).map(|it| it.id.clone());
            let text = format!("{OF_SCRIPT} `{package}` failed: {why}");
            errors.push(SourceError { member, text, ..SourceError::default() });
        }
    }
    match &reports[..] {
        _ if !errors.is_empty() => Ok(errors),
        [] => bail!("it ended without saying why, as when it is killed; run it again"),
        reports => bail!("{}", reports.join("\n")),
    }
}

/// The first of the `errors` that can have stopped a target. `bench` is its name, if it is a bench target.
pub fn error_of<'a>(
    errors: &'a [SourceError],
    package: &Package,
    bench: Option<&str>,
    members: &[&Package],
) -> &'a SourceError {
    let reached = reached_from(&[package], members);
    let is_own =
        |it: &&SourceError| it.bench.as_deref() == bench && it.member.as_ref() == Some(&package.id);
    let is_beneath = |it: &&SourceError| {
        it.bench.is_none()
            && it.member.as_ref().is_none_or(|id| reached.iter().any(|member| member.id == *id))
    };
    errors.iter().find(is_own).or_else(|| errors.iter().find(is_beneath)).unwrap_or(&errors[0])
}

/// Cargo's own errors, each with the lines that belong to it.
pub fn reports(stderr: &str) -> Vec<String> {
    let (mut reports, mut is_open) = (Vec::<String>::new(), false);
    for line in stderr.lines() {
        if let Some(headline) = line.strip_prefix("error: ") {
            reports.push(headline.to_owned());
            is_open = true;
        } else if line.starts_with("warning: ") || line.starts_with("   Compiling ") {
            is_open = false;
        } else if let Some(report) = reports.last_mut().filter(|_| is_open) {
            *report += &format!("\n{line}");
        }
    }
    reports.iter().map(|report| report.trim().to_owned()).collect()
}

/// What is wrong with the source, or an error if something else is.
fn cause_in(error: &Diagnostic) -> Result<String> {
    // Without the quoted source, which may hold any words.
    let notes = error.children.iter().map(|note| format!("\n{}", note.message));
    let said = format!("error: {}{}", error.message, String::from_iter(notes));
    if let Some(fault) = fault_in(&said).filter(|_| error.code.is_none()) {
        return Err(fault);
    }
    if !error.message.starts_with("linking with ") {
        return Ok(error.message.clone());
    }
    match said.lines().find(|line| LINK_ERRORS.iter().any(|it| line.contains(it))) {
        Some(line) => Ok(format!("linking failed: {}", line.trim())),
        None => {
            bail!("{}; see the linker's output above, and check its installation", error.message)
        }
    }
}

/// Whether an error from here says that the build lacked memory, processes or open files.
pub fn is_for_want_of_room(error: &str) -> bool {
    error.contains(FEWER_JOBS)
}

/// Whether the text of a [`SourceError`] is that of a build script.
pub fn is_of_build_script(text: &str) -> bool {
    text.starts_with(OF_SCRIPT)
}

/// The fault of the machine's that a program's output shows, with its remedy.
pub fn fault_in(text: &str) -> Option<anyhow::Error> {
    FAULTS.iter().find_map(|(signs, remedy)| {
        let line = text.lines().find(|line| signs.iter().any(|sign| line.contains(sign)))?;
        let line = last_words(line.trim().trim_start_matches("error: "));
        Some(anyhow!("{line}; {remedy}"))
    })
}

/// The package whose build script failed, and the words that say why.
fn script_failure(report: &str) -> Option<(&str, String)> {
    let package_after = |prefix| report.strip_prefix(prefix)?.split(' ').next();
    if let Some(package) = package_after("failed to run custom build command for `") {
        let (before, stderr) = report.split_once("--- stderr").unwrap_or((report, ""));
        let logged = before.lines().find_map(|line| line.trim().strip_prefix("cargo::error="));
        let said = if stderr.trim().is_empty() { logged.unwrap_or(before) } else { stderr };
        let lines = Vec::from_iter(said.lines().map(str::trim));
        return Some((package, last_words(&lines.join("\n"))));
    }
    let headline = report.lines().next()?;
    if let Some(package) = package_after("invalid output in build script of `") {
        return Some((package, headline.to_owned()));
    }
    // `cargo::error=` is shown as `package@version: message`.
    let (id, message) = headline.split_once(": ")?;
    let (package, _) = id.split_once('@').filter(|_| !id.contains(' '))?;
    Some((package, message.to_owned()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const FAILED: &str = "error: could not compile `a` (lib) due to 1 previous error";

    fn of_compiler(file: &str, message: &str, note: &str) -> Result<String, String> {
        let diagnostic =
            |message| json!({"message": message, "level": "error", "spans": [], "children": []});
        let mut error = diagnostic(message);
        error["children"] = json!([diagnostic(note)]);
        let target = json!({"name": "a", "kind": ["lib"], "src_path": file});
        let said = json!({"package_id": "a", "target": target, "message": error});
        first(&[serde_json::from_value(said).unwrap()], FAILED)
    }

    fn first(said: &[CompilerMessage], stderr: &str) -> Result<String, String> {
        source_errors(said, stderr, &[])
            .map(|mut it| it.remove(0).text)
            .map_err(|it| it.to_string())
    }

    fn of_script(status: &str, stderr: &str) -> Result<String, String> {
        first(
            &[],
            &format!(
                "error: failed to run custom build command for `a v1.0.0 (/a)`\n\nCaused by:\n  process didn't exit successfully: `/b` ({status})\n  --- stderr\n  {stderr}\n   Compiling b v1.0.0\n"
            ),
        )
    }

    #[test]
    fn broken_source_is_named_by_the_line_that_says_why() {
        let panic = "thread 'main' panicked at build.rs:1:2:\n  no table.csv\n  note: run with `RUST_BACKTRACE=1`";
        let linking = "linking with `cc` failed: exit status: 1";
        let errors = [
            of_compiler("/a/lib.rs", "cannot find macro `m`", ""),
            of_compiler(
                "/a/lib.rs",
                linking,
                "rust-lld: error: undefined symbol: f\n>>> referenced by a",
            ),
            of_script("exit status: 101", panic),
            first(&[], "error: a@1.0.0: no schema\nerror: build script logged errors"),
        ];
        let expected = [
            "cannot find macro `m`",
            "linking failed: rust-lld: error: undefined symbol: f",
            "the build script of `a` failed: panicked at build.rs:1:2: no table.csv",
            "the build script of `a` failed: no schema",
        ];
        assert_eq!(errors.map(Result::unwrap), expected);
    }

    #[test]
    fn any_other_failure_is_an_error_with_a_remedy() {
        let linking = "linking with `cc` failed: exit status: 1";
        let ours = "/target/paceline/harness/0123456789abcdef/worker/src/lib.rs";
        for (outcome, remedy) in [
            (of_compiler("/a", "failed to write `x`: No space left on device", ""), "disk space"),
            (
                of_compiler("/a", linking, "ld: final link failed: No space left on device"),
                "disk space",
            ),
            (
                of_compiler("/a", linking, "collect2: ld terminated with signal 9 [Killed]"),
                "memory",
            ),
            (
                of_compiler("/a", linking, "collect2: ld terminated with signal 7"),
                "linker's output",
            ),
            (of_compiler("/a", "linker `cc` not found", ""), "install that program"),
            (of_compiler(ours, "cannot find macro `m`", ""), "report this"),
            (of_script("signal: 9, SIGKILL: kill", ""), "memory"),
            (of_script("exit status: 101", "message: \"No space left on device\""), "disk space"),
            (
                first(&[], "error: could not compile `a` (lib); 1 warning emitted"),
                "crashed or was killed",
            ),
            (first(&[], "error: failed to download from `https://a.invalid`"), "network"),
            (first(&[], ""), "run it again"),
        ] {
            assert!(outcome.as_ref().is_err_and(|it| it.contains(remedy)), "{remedy}: {outcome:?}");
        }
    }
}
