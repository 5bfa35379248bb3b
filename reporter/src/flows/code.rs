//! Finding out, before anything is timed, which benchmarks run the same code on both sides.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::time::Duration;

use anyhow::Result;
use paceline_model::BenchmarkKey;

use crate::evidence::Reach;
use crate::ids::Ids;
use crate::measure::Scope;
use crate::measure::reach::{self, Trace};
use crate::process::check_interrupt;
use crate::settings::Settings;
use crate::sides::{Sides, Which};
use crate::variant::{Build, Difference, Executable};
use crate::workload::Workload;

/// The share of a budget that was set which tracing may take. The verdicts need the rest.
const BUDGET_SHARE: f64 = 0.1;
/// The starts of the names of those that change with the manifest, as for a new version.
const PACKAGE_VARIABLES: [&str; 2] = ["CARGO_PKG_", "OUT_DIR"];

#[derive(Default)]
pub(super) struct Codes {
    targets: BTreeMap<Workload, HashMap<String, Reach>>,
    /// Why it is unknown for some benchmarks.
    pub notes: Vec<String>,
    /// Benchmarks that panicked on the head alone while they were traced, with the message.
    pub head_panics: Vec<(BenchmarkKey, String)>,
}

impl Codes {
    /// By the head's ids. A benchmark whose reach is unknown is left out.
    pub fn of(&self, target: &Workload) -> HashMap<String, Reach> {
        self.targets.get(target).cloned().unwrap_or_default()
    }
}

/// It fails only if it is interrupted. A command is always unknown, since it may run anything.
pub(super) fn find(builds: Sides<&Build>, scope: &Scope, settings: &Settings) -> Result<Codes> {
    let keys = builds.head.executables.iter().map(|executable| &executable.key);
    let keys = keys.filter(|key| reach::IS_SUPPORTED && !key.is_command());
    let targets = Vec::from_iter(keys.filter_map(|key| builds.map(|it| it.executable(key)).both()));
    let allowance = |budget: Duration| budget.mul_f64(BUDGET_SHARE / targets.len() as f64);
    let mut codes = Codes::default();
    for &executables in &targets {
        let trace = Difference::between(executables).and_then(|difference| {
            let allowance = settings.budget.map(|budget| allowance(budget.0));
            let mut trace =
                reach::find(builds, executables, &difference, scope, settings, allowance)?;
            if !(difference.is_linked_alike && are_run_alike(builds, executables, &difference)) {
                trace.benchmarks.iter_mut().for_each(|(_, reach)| *reach = Reach::Own);
            }
            Ok(trace)
        });
        check_interrupt()?;
        let Trace { benchmarks, failure, panic } = trace.unwrap_or_else(|error| Trace {
            failure: Some(format!("{error:#}")),
            ..Trace::default()
        });
        let key = &executables.head.key;
        codes.head_panics.extend(panic.map(|(name, message)| (key.benchmark(&name), message)));
        codes.notes.extend(failure.map(|why| {
            format!("Not every benchmark of {key} could be checked for changed code: {why}.")
        }));
        codes.targets.insert(key.clone(), benchmarks.into_iter().collect());
    }
    Ok(codes)
}

/// Whether all that is not in the programs is the same: variables, runner, which shared libraries
/// are loaded, toolchain and flags.
fn are_run_alike(
    builds: Sides<&Build>,
    executables: Sides<&Executable>,
    difference: &Difference,
) -> bool {
    let surroundings = |side: Which, with_package: bool| {
        let (build, executable) = (builds[side], executables[side]);
        let ids = Ids { folders: build.folders(), ..Ids::default() };
        let neutral = |word: &OsString| ids.name_of(&word.to_string_lossy());
        let variables = (executable.environment.iter())
            .map(|(name, value)| (neutral(name), neutral(value)))
            .filter(|(name, _)| {
                with_package || !PACKAGE_VARIABLES.iter().any(|it| name.starts_with(it))
            });
        (
            BTreeMap::from_iter(variables),
            Vec::from_iter(executable.runner.iter().map(neutral)),
            Vec::from_iter(
                difference.programs[side].shared_libraries.iter().map(|it| ids.name_of(it)),
            ),
            (&build.variant.environment, &build.testbed.toolchain, &build.testbed.flags),
        )
    };
    let are_alike = |with_package| {
        surroundings(Which::Base, with_package) == surroundings(Which::Head, with_package)
    };
    // A program that does not hold a variable's name cannot ask for it.
    let names_package = || {
        let holds = |bytes: Vec<u8>| {
            PACKAGE_VARIABLES.iter().any(|it| memchr::memmem::find(&bytes, it.as_bytes()).is_some())
        };
        std::fs::read(&executables.head.path).map_or(true, holds)
    };
    are_alike(true) || (are_alike(false) && !names_package())
}
