//! `import`: other tools' results, as a run.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;

use super::output::print;
use super::run_file;
use crate::comparison::Outcome;
use crate::console;
use crate::import::{Options, import};

#[derive(clap::Args)]
pub struct Args {
    /// Reports of VTune, PAPI, perf stat or hyperfine, the output of libtest, bencher or divan, or
    /// folders such as target/criterion. Several files of one kind are repeats
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Where to write the run. A file in baselines/ keeps its other rows
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// The benchmark's name [default: workload]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// Keep only the first N rows of a VTune report by thread
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

pub fn run(args: Args) -> Result<Outcome> {
    let options =
        Options { name: args.name.as_deref(), threads: args.threads, output: Some(&args.output) };
    let imported = import(&args.paths, &options)?;
    let notes = imported.run.benchmarks.iter().flat_map(|benchmark| &benchmark.notes);
    imported.warnings.iter().chain(notes).for_each(|warning| console::warning(warning));
    run_file::write(&args.output, &imported.run)?;
    let what = match &imported.run.benchmarks[..] {
        [only] => only.key.name.clone(),
        all => format!("{} benchmarks", all.len()),
    };
    console::status("Imported", &format!("{what} into {}", args.output.display()));
    if let Some(command) = &imported.command {
        print(&format!(
            "# In paceline.toml, this measures the same program without VTune.\n{command}"
        ))?;
    }
    Ok(Outcome::Pass)
}
