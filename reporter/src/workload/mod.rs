//! What is measured: a bench target, or a command from `paceline.toml`.

pub mod libtest;
mod program;

use std::fmt;

use cargo_metadata::{Package, Target};
use paceline_model::{BenchmarkKey, SkippedTarget};

pub use program::{PROGRAM_VARIABLE, Program};

/// What a stored command has in place of a bench target's name.
const COMMAND: &str = "command";

/// A bench target or a binary, as cargo names it, or another target that holds benchmarks.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct CargoTarget {
    pub package: String,
    pub name: String,
}

impl CargoTarget {
    /// As a holder of benchmarks. A bench target often has its library's name, so others get one
    /// that no bench target can have.
    pub fn of(package: &Package, target: &Target) -> Self {
        let name = match cargo_kind(target) {
            "bench" => target.name.clone(),
            "lib" => "(lib)".to_owned(),
            kind => format!("({kind} {})", target.name),
        };
        Self { package: package.name.to_string(), name }
    }

    /// The target that [`of`](Self::of) gives this name.
    pub fn find_in<'a>(&self, package: &'a Package) -> Option<&'a Target> {
        package.targets.iter().find(|target| Self::of(package, target) == *self)
    }

    pub fn skipped(&self, reason: impl Into<String>) -> SkippedTarget {
        SkippedTarget {
            package: self.package.clone(),
            target: self.name.clone(),
            reason: reason.into(),
            ..SkippedTarget::default()
        }
    }
}

/// The name of its table in a manifest, and of cargo's flag for it.
pub fn cargo_kind(target: &Target) -> &'static str {
    let kinds = [
        (target.is_bench(), "bench"),
        (target.is_bin(), "bin"),
        (target.is_example(), "example"),
        (target.is_test(), "test"),
        (target.is_custom_build(), "build"),
    ];
    kinds.into_iter().find_map(|(is_it, kind)| is_it.then_some(kind)).unwrap_or("lib")
}

/// Equal values are the same workload on both sides.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Workload {
    /// Its one row has this name too.
    Command(String),
    Bench(CargoTarget),
}

impl Default for Workload {
    fn default() -> Self {
        Self::Bench(CargoTarget::default())
    }
}

impl Workload {
    pub fn command(name: &str) -> Self {
        Self::Command(name.to_owned())
    }

    pub fn bench(package: &str, name: &str) -> Self {
        Self::Bench(CargoTarget { package: package.to_owned(), name: name.to_owned() })
    }

    /// `None` for what was imported or recorded.
    pub fn of(benchmark: &BenchmarkKey) -> Option<Self> {
        match (&benchmark.package, benchmark.target.as_deref()?) {
            (Some(package), name) => Some(Self::bench(package, name)),
            (None, target) => (target == COMMAND).then(|| Self::command(&benchmark.name)),
        }
    }

    pub fn is_command(&self) -> bool {
        matches!(self, Self::Command(_))
    }

    pub fn as_bench(&self) -> Option<&CargoTarget> {
        match self {
            Self::Bench(target) => Some(target),
            Self::Command(_) => None,
        }
    }

    pub fn benchmark(&self, name: &str) -> BenchmarkKey {
        let (package, target) = match self {
            Self::Command(_) => (None, COMMAND),
            Self::Bench(target) => (Some(target.package.clone()), &*target.name),
        };
        BenchmarkKey { package, target: Some(target.to_owned()), name: name.to_owned() }
    }

    /// The row for a workload that stopped outside any benchmark.
    pub fn whole(&self) -> BenchmarkKey {
        self.benchmark(match self {
            Self::Command(name) => name,
            Self::Bench(_) => "(bench target)",
        })
    }

    pub fn is(&self, skipped: &SkippedTarget) -> bool {
        *self == Self::bench(&skipped.package, &skipped.target)
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Command(name) => write!(formatter, "the command `{name}`"),
            Self::Bench(target) => write!(formatter, "{}/{}", target.package, target.name),
        }
    }
}
