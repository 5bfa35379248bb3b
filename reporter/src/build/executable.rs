//! A built bench target or command, and how to run it.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use paceline_probe::model::{BenchmarkKey, SkippedTarget};

use crate::command::Program;

/// What a command has in place of a bench target's name.
const COMMAND: &str = "command";

/// What makes a bench target, or a command, the same one on both sides.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TargetKey {
    /// Empty for a command.
    pub package: String,
    pub name: String,
}

impl TargetKey {
    pub fn of_command(name: &str) -> Self {
        Self { package: String::new(), name: name.to_owned() }
    }

    /// `None` for what was imported or recorded.
    pub fn of(benchmark: &BenchmarkKey) -> Option<Self> {
        match (benchmark.package.clone(), benchmark.target.clone()?) {
            (Some(package), name) => Some(Self { package, name }),
            (None, target) => (target == COMMAND).then(|| Self::of_command(&benchmark.name)),
        }
    }

    pub fn is_command(&self) -> bool {
        self.package.is_empty() && !self.name.is_empty()
    }

    pub fn benchmark(&self, name: &str) -> BenchmarkKey {
        let (package, target) = if self.is_command() {
            (None, COMMAND)
        } else {
            (Some(self.package.clone()), &*self.name)
        };
        BenchmarkKey { package, target: Some(target.to_owned()), name: name.to_owned() }
    }

    /// The row for a target that stopped outside any benchmark.
    pub fn whole(&self) -> BenchmarkKey {
        self.benchmark(if self.is_command() { &self.name } else { "(bench target)" })
    }

    pub fn is(&self, skipped: &SkippedTarget) -> bool {
        skipped.package == self.package && skipped.target == self.name
    }

    pub(super) fn skipped(&self, reason: impl Into<String>) -> SkippedTarget {
        SkippedTarget {
            package: self.package.clone(),
            target: self.name.clone(),
            reason: reason.into(),
        }
    }
}

impl fmt::Display for TargetKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_command() {
            return write!(formatter, "the command `{}`", self.name);
        }
        write!(formatter, "{}/{}", self.package, self.name)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Executable {
    pub key: TargetKey,
    /// Empty for a command that cargo did not build.
    pub path: PathBuf,
    /// The same file, where the linker wrote it.
    pub linked: PathBuf,
    /// The project compiled it, so where its code lands can differ between the sides.
    pub is_compiled: bool,
    pub program: Option<Program>,
    /// On this side: the package's folder, where cargo runs benchmarks, or the root for a command.
    pub folder: PathBuf,
    /// The root of this side's workspace, which the compiler ran in.
    pub workspace_root: PathBuf,
    pub environment: Vec<(OsString, OsString)>,
}

impl Executable {
    /// Runs it as `cargo bench` would. `launcher` is a program and its arguments to run it under, or empty.
    pub fn command(&self, launcher: &[OsString]) -> Command {
        self.command_for(&self.path, launcher)
    }

    /// The same, for a relinked copy.
    pub fn command_for(&self, file: &Path, launcher: &[OsString]) -> Command {
        let mut command = match &self.program {
            Some(program) => {
                program.worker(Some(file.into()).filter(|_| file != Path::new("")), launcher)
            }
            None => {
                let mut words = launcher
                    .iter()
                    .map(OsString::as_os_str)
                    .chain([file.as_os_str(), "--bench".as_ref()]);
                let mut command =
                    crate::process::command(words.next().expect("the file is always there"));
                command.args(words);
                command
            }
        };
        command.current_dir(&self.folder).envs(self.environment.iter().cloned());
        command
    }
}
