//! Runs the project's `setup` command.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, bail};

use super::cargo::{Tools, failure};
use crate::process::{self, Group, Tail};
use crate::settings::Settings;

const FAILED: &str = "the `setup` command in paceline.toml failed";

/// How `setup` ended in a commit's copy.
pub enum Outcome {
    Done,
    /// The working tree's command failed, and the commit's own did not.
    DoneWithOwn,
    /// It is the commit's fault, for this reason.
    Failed(String),
}

pub fn in_working_tree(root: &Path, settings: &Settings, tools: &Tools) -> Result<()> {
    let outcome = process::run_step(root, &settings.build.setup, &tools.environment);
    process::check_interrupt()?;
    outcome.with_context(|| format!("{FAILED} in {}", root.display()))
}

/// The command may name a script that the commit does not have yet. A fault of the machine's is an error.
pub fn in_copy(root: &Path, settings: &Settings, tools: &Tools) -> Result<Outcome> {
    let Some(why) = failure_of(&settings.build.setup, root, tools)? else {
        return Ok(Outcome::Done);
    };
    Ok(match Settings::load(root) {
        Ok(own) if own.build.setup != settings.build.setup => {
            failure_of(&own.build.setup, root, tools)?.map_or(Outcome::DoneWithOwn, Outcome::Failed)
        }
        _ => Outcome::Failed(why),
    })
}

fn failure_of(words: &[String], root: &Path, tools: &Tools) -> Result<Option<String>> {
    let [program, arguments @ ..] = words else { return Ok(None) };
    let mut command = process::command_in(root, program);
    command.args(arguments).envs(&tools.environment).stdout(io::stderr()).stderr(Stdio::piped());
    let (said, why) = match Group::spawn(&mut command) {
        Ok(mut group) => {
            let tail = Tail::of(Echo(group.child.stderr.take().expect("stderr is piped")));
            let status = group.child.wait()?;
            drop(group);
            process::check_interrupt()?;
            let said = tail.text();
            match status.code() {
                Some(0) => return Ok(None),
                // A shell ends with 128 and the number of the signal that killed its child.
                None | Some(137 | 143) => bail!("{FAILED}, since it was killed; run it again"),
                Some(_) => {}
            }
            let why = format!("{FAILED} ({status}) {}", process::last_words(&said));
            (said, why)
        }
        Err(error) => {
            process::check_interrupt()?;
            (error.to_string(), format!("{FAILED}: {}", process::cannot_start(&command, &error)))
        }
    };
    match failure::fault_in(&said) {
        Some(fault) => Err(fault.context(FAILED)),
        None => Ok(Some(why.trim_end().to_owned())),
    }
}

/// Shows on stderr what is read through it.
struct Echo<R>(R);

impl<R: Read> Read for Echo<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        _ = io::stderr().write_all(&buffer[..length]);
        Ok(length)
    }
}
