//! Child processes: none sees a token, and none outlives the reporter.

mod group;
pub mod platform;
pub mod reaper;
mod spawn;
mod tail;

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, anyhow, bail, ensure};
use paceline_host::platform::process::end_with_this_thread;

pub use group::{Group, check_interrupt, stop_children_at_any_end};
pub use spawn::{command, command_in};
pub use tail::{Tail, last_words};

pub fn cannot_start(command: &Command, error: &io::Error) -> anyhow::Error {
    let folder = command.get_current_dir().unwrap_or(Path::new(""));
    let program = Path::new(command.get_program());
    let shown = program.strip_prefix(folder).unwrap_or(program).display();
    let remedy = match error.kind() {
        io::ErrorKind::PermissionDenied => "make it executable".to_owned(),
        _ if program.is_relative() && folder.join(program).is_file() => {
            format!("write it as `./{shown}`")
        }
        _ if program.is_absolute() && program.is_file() => {
            "check its `#!` line, and its line endings".to_owned()
        }
        _ => "check that it is built or installed, and that each argument is a word of its own"
            .to_owned(),
    };
    anyhow!("cannot run `{shown}` ({error}); {remedy}")
}

/// Runs one of the user's build steps, with its output on stderr. No words means no step.
pub fn run_step(
    folder: &Path,
    words: &[String],
    environment: &BTreeMap<String, String>,
) -> Result<()> {
    let [program, arguments @ ..] = words else { return Ok(()) };
    let mut command = command_in(folder, program);
    command.args(arguments).envs(environment).stdout(io::stderr());
    let status = Group::spawn(&mut command).and_then(|mut group| group.child.wait());
    let status = status.map_err(|error| cannot_start(&command, &error))?;
    ensure!(status.success(), "`{program}` failed ({status})");
    Ok(())
}

/// Runs a short command and returns its stdout. Its stderr becomes the error.
pub fn capture(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    // It is not in a `Group`, from which ssh could not ask for a passphrase.
    let output = end_with_this_thread(command)
        .output()
        .with_context(|| format!("cannot run `{program}`; is it installed?"))?;
    check_interrupt()?;
    if !output.status.success() {
        bail!(
            "`{program}` failed ({}): {}",
            output.status,
            String::from_utf8_lossy(&output.stderr).trim()
        );
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
