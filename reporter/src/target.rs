//! The identity of a bench target or a command.

use std::fmt;

use paceline_probe::model::{BenchmarkKey, SkippedTarget};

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

    pub fn skipped(&self, reason: impl Into<String>) -> SkippedTarget {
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
