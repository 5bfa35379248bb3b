//! `history show` of a long history of a large suite.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cargo_paceline::comparison::Verdict;
use cargo_paceline::git::Repository;
use cargo_paceline::history::{Entry, Measurement, Ratio, Record, RecordedCause, Store};
use cargo_paceline::process::capture;
use cargo_paceline::render::Format;
use clap::ValueEnum;
use paceline_host::platform::process;
use paceline_model::BenchmarkKey;

use crate::judge;

const COMMITS: usize = 5000;
const BENCHMARKS: usize = 500;
/// The share of the suite whose code a commit changes. One commit in a hundred changes all of it.
const TOUCHED: f64 = 0.1;

pub fn history() -> Result<bool> {
    let folder = tempfile::tempdir()?;
    let root = folder.path().join("repository");
    let commits = make_commits(&root)?;
    let repository = Repository::around(&root)?;
    let (mut store, mut largest) = (Store::open(&repository, &root)?, 0);
    let mut random = fastrand::Rng::with_seed(1);
    // In parts, since a child's peak memory starts at that of its parent.
    for part in Vec::from_iter(commits.windows(2).enumerate()).chunks(100) {
        let records = Vec::from_iter(part.iter().map(|(index, pair)| {
            record(pair, if index % 100 == 0 { 1.0 } else { TOUCHED }, &mut random)
        }));
        largest = records.iter().map(|it| it.to_json().len()).fold(largest, usize::max);
        store.add(&records)?;
    }
    // As a clone has them: packed, and stored as differences.
    capture(Command::new("git").args(["gc", "--quiet"]).current_dir(&root))?;
    let figures = format!("the largest record of {BENCHMARKS} benchmarks: {largest} bytes");
    let mut met = judge(&figures, "20 KB", largest < 20_000);

    for format in Format::value_variants().iter().filter_map(Format::to_possible_value) {
        let (mut reporter, output) = (paceline_benches::reporter()?, folder.path().join("output"));
        reporter.args(["history", "show", "--format", format.get_name()]).current_dir(&root);
        let life = process::run(reporter.stdout(File::create(&output)?).stderr(Stdio::null()))?;
        ensure!(life.status.code() == Some(1), "`history show` did not find the drift");
        let seconds = life.elapsed.as_secs_f64();
        let megabytes = life.peak_memory.context("this system gives no peak memory")? as f64 / 1e6;
        let figures = format!(
            "history show as {}: {seconds:.2} s, {megabytes:.0} MB, for {:.1} MB of output",
            format.get_name(),
            output.metadata()?.len() as f64 / 1e6
        );
        met &= judge(&figures, "3 s and 500 MB", seconds < 3.0 && megabytes < 500.0);
    }
    Ok(met)
}

/// Returns the hashes, from the release `v1.0.0` on.
fn make_commits(root: &Path) -> Result<Vec<String>> {
    fs::create_dir(root)?;
    let git = |arguments: &[&str], input: Stdio| {
        capture(Command::new("git").args(arguments).current_dir(root).stdin(input))
    };
    let path = root.with_extension("script");
    let mut script = BufWriter::new(File::create(&path)?);
    for place in 0..=COMMITS {
        let committer = format!("bench <bench@example.invalid> {} +0000", 1_700_000_000 + place);
        writeln!(script, "commit refs/heads/main\ncommitter {committer}")?;
        writeln!(script, "data <<END\nChange number {place}\nEND")?;
    }
    script.flush()?;
    git(&["init", "-b", "main"], Stdio::null())?;
    git(&["fast-import", "--quiet"], File::open(path)?.into())?;
    git(&["tag", "v1.0.0", &format!("main~{COMMITS}")], Stdio::null())?;
    Ok(git(&["rev-list", "--reverse", "main"], Stdio::null())?.lines().map(str::to_owned).collect())
}

/// Takes the base and the commit.
fn record(pair: &[String], touched: f64, random: &mut fastrand::Rng) -> Record {
    let mut record = Record::new(&pair[0], &pair[1]);
    let function = "suite::de::Deserializer<R>::parse_escape".to_owned();
    record.causes.push(RecordedCause { function, location: None });
    for index in 0..BENCHMARKS {
        let (log, verdict, cause) = match random.f64() {
            ..0.005 => (0.1, Verdict::Slower, Some(0)),
            _ => ((random.f64() - 0.5) * 0.01, Verdict::Unchanged, None),
        };
        let measured = Measurement { ratio: Ratio::new(log, 0.005), verdict, cause };
        let key = BenchmarkKey {
            package: Some("suite".to_owned()),
            target: Some(format!("target_{}", index / 100)),
            name: format!("deserialize/borrowed_strings_{}/{}", index / 5, 1 << (4 * (index % 5))),
        };
        let is_touched = random.f64() < touched;
        record.insert(&key, if is_touched { Entry::Measured(measured) } else { Entry::Same });
    }
    record
}
