//! Other tools' results, as a run.
//!
//! `gather` finds and opens the files, `recognise` hands each text to its tool's reader, and
//! `assemble` makes one benchmark of each workload's files. The readers of single files are pure.

mod assemble;
mod console;
mod criterion;
mod dataset;
mod gather;
mod hyperfine;
mod launch;
mod number;
mod papi;
mod perf;
pub mod recognise;
mod sheet;
mod vtune;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use paceline_model::{BenchmarkKey, Run, Testbed};

use dataset::{Dataset, Kind};
use gather::Gathered;

/// Never a file's name, which differs between the two runs that `diff` must match.
const DEFAULT_NAME: &str = "workload";

#[derive(Default)]
pub struct Options<'a> {
    pub name: Option<&'a str>,
    /// How many rows of a thread report to keep.
    pub threads: Option<NonZeroUsize>,
    /// Where the run will go, which is never read as an input.
    pub output: Option<&'a Path>,
}

pub struct Imported {
    pub run: Run,
    /// The `[[command]]` for the program that VTune launched.
    pub command: Option<String>,
    pub warnings: Vec<String>,
}

pub fn import(paths: &[PathBuf], options: &Options) -> Result<Imported> {
    let Gathered { datasets, mut warnings } = gather::gather(paths, options)?;
    ensure!(!datasets.is_empty(), "there is nothing to import; {}", recognise::FORMATS);
    ensure!(
        options.threads.is_none() || datasets.iter().any(|(_, it)| it.kind == Kind::VtuneThreads),
        "--threads needs a VTune report by thread, as from `-report hotspots -group-by thread`"
    );
    let launch = datasets.iter().find_map(|(_, dataset)| dataset.launch.clone());
    if datasets.iter().any(|(_, it)| it.launch.is_some() && it.launch != launch) {
        warnings
            .push("the results launched different commands, but are taken as repeats".to_owned());
    }
    let (mut benchmarks, mut testbed) = (Vec::new(), Testbed::default());
    for (name, datasets) in by_name(datasets, options.name)? {
        let (mut benchmark, own_testbed) = assemble::benchmark(datasets)?;
        assemble::complete_testbed(&mut testbed, own_testbed);
        benchmark.key = BenchmarkKey::named(name);
        if !benchmark.metrics.is_empty() || benchmark.failure.is_some() {
            benchmarks.push(benchmark);
        }
    }
    if benchmarks.is_empty() {
        warnings
            .push("the run has a testbed but no measurements; import a report with it".to_owned());
    }
    let name = options.name.unwrap_or(DEFAULT_NAME);
    let command = launch.map(|launch| launch.to_toml(name, &testbed.collection));
    Ok(Imported { run: Run::new(testbed, benchmarks), command, warnings })
}

type Workloads = BTreeMap<String, Vec<(PathBuf, Dataset)>>;

fn by_name(datasets: Vec<(PathBuf, Dataset)>, name: Option<&str>) -> Result<Workloads> {
    let mut workloads = Workloads::new();
    for (path, dataset) in datasets {
        workloads.entry(dataset.benchmark.key.name.clone()).or_default().push((path, dataset));
    }
    let mut to_name = workloads.remove("");
    if name.is_some() && to_name.is_none() {
        ensure!(
            workloads.len() == 1,
            "--name names one benchmark, and there are {}; leave it out, or import one benchmark's folder",
            workloads.len()
        );
        to_name = workloads.pop_first().map(|(_, datasets)| datasets);
    }
    if let Some(datasets) = to_name {
        workloads.entry(name.unwrap_or(DEFAULT_NAME).to_owned()).or_default().extend(datasets);
    }
    Ok(workloads)
}
