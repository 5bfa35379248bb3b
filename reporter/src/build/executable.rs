//! A built bench target, and how cargo would run it.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use paceline_probe::model::{BenchmarkKey, SkippedTarget};

/// What makes a bench target the same one on both sides.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TargetKey {
    pub package: String,
    pub name: String,
}

impl TargetKey {
    pub fn benchmark(&self, name: &str) -> BenchmarkKey {
        BenchmarkKey {
            package: Some(self.package.clone()),
            target: Some(self.name.clone()),
            name: name.to_owned(),
        }
    }

    pub fn holds(&self, benchmark: &BenchmarkKey) -> bool {
        benchmark.package.as_ref() == Some(&self.package)
            && benchmark.target.as_ref() == Some(&self.name)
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
        write!(formatter, "{}/{}", self.package, self.name)
    }
}

#[derive(Clone, Debug)]
pub struct Executable {
    pub key: TargetKey,
    pub path: PathBuf,
    /// The package's folder on this side, where cargo runs benchmarks.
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
        let mut words =
            launcher.iter().map(OsString::as_os_str).chain([file.as_os_str(), "--bench".as_ref()]);
        let mut command = crate::process::command(words.next().expect("the file is always there"));
        command.args(words).current_dir(&self.folder).envs(self.environment.iter().cloned());
        command
    }
}
