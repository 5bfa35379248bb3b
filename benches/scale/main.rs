//! Measures whole commands at sizes that are too slow for `cargo bench`, each against its bar.
//!
//! `cargo run --release -p paceline-benches --bin scale`

mod history;
mod untouched;

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cargo_paceline::process::capture;
use cargo_paceline::render::Format;
use clap::{Parser, ValueEnum};
use paceline_benches::repository::{Harness, Repository};
use paceline_benches::runs::stored_run;
use paceline_host::platform::process;

#[derive(Parser)]
struct Options {
    #[arg(value_enum, default_values = ["diff", "build", "cold", "suite", "programs", "history"])]
    parts: Vec<Part>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// `diff` of 10,000 benchmarks, in each format
    Diff,
    /// A cold build of a project's benches, beside criterion's
    Build,
    /// A cold `compare` of an unedited crate, beside a cold build with criterion
    Cold,
    /// `compare` with 100 benchmarks and with 1,000, of which one is touched
    Suite,
    /// Finding the difference between two programs of 30 MB
    Programs,
    /// `history show` of 5,000 commits and 500 benchmarks, in each format
    History,
}

fn main() -> ExitCode {
    paceline_benches::main_with_reporter(|| {
        let mut met = true;
        for part in Options::parse().parts {
            met &= match part {
                Part::Diff => diff()?,
                Part::Build => build()?,
                Part::Cold => cold()?,
                Part::Suite => untouched::suite()?,
                Part::Programs => untouched::programs()?,
                Part::History => history::history()?,
            };
        }
        ensure!(met, "a bar was missed");
        Ok(())
    })
}

fn judge(figures: &str, bar: &str, met: bool) -> bool {
    println!("{figures} (bar: {bar}; {})", if met { "met" } else { "MISSED" });
    met
}

fn diff() -> Result<bool> {
    // In a cargo project, where `diff` also keeps its comparison.
    let project = with_benchmarks(Harness::Paceline, 1)?;
    let folder = tempfile::tempdir()?;
    let files = ["base.json", "head.json"].map(|name| folder.path().join(name));
    for (file, factor) in files.iter().zip([1.0, 1.5]) {
        fs::write(file, stored_run(10_000, factor))?;
    }
    let mut met = true;
    for format in Format::value_variants().iter().filter_map(Format::to_possible_value) {
        let mut reporter = paceline_benches::reporter()?;
        reporter.args(["diff", "--format", format.get_name()]).args(&files);
        reporter.stdout(fs::File::create(folder.path().join("output"))?).stderr(Stdio::null());
        let life = process::run(project.inside(&mut reporter))?;
        ensure!(life.status.code() == Some(1), "`diff` did not find the slower rows");
        let seconds = life.elapsed.as_secs_f64();
        let megabytes = life.peak_memory.context("this system gives no peak memory")? as f64 / 1e6;
        let figures = format!("diff as {}: {seconds:.2} s, {megabytes:.0} MB", format.get_name());
        met &= judge(&figures, "2 s and 500 MB", seconds < 2.0 && megabytes < 500.0);
    }
    Ok(met)
}

fn build() -> Result<bool> {
    let cold_seconds = |harness| {
        let project = with_benchmarks(harness, 12)?;
        let cargo = |words: &[&str]| capture(project.inside(Command::new("cargo").args(words)));
        cargo(&["fetch"])?;
        cargo(&["clean"])?;
        let began = Instant::now();
        cargo(&["bench", "--no-run"])?;
        anyhow::Ok(began.elapsed().as_secs_f64())
    };
    // In this order a steady drift in the machine's speed cancels out.
    let [ours, theirs, theirs_again, ours_again] =
        [Harness::Paceline, Harness::Criterion, Harness::Criterion, Harness::Paceline]
            .map(cold_seconds);
    let (ours, theirs) = ((ours? + ours_again?) / 2.0, (theirs? + theirs_again?) / 2.0);
    let ratio = ours / theirs;
    let figures = format!("cold build: {ours:.0} s, {ratio:.2} times criterion's {theirs:.0} s");
    Ok(judge(&figures, "1.5 times", ratio <= 1.5))
}

fn cold() -> Result<bool> {
    let project = with_benchmarks(Harness::Criterion, 1)?;
    project.commit_base()?;
    project.write("src/lib.rs", "// A harmless edit.")?;
    let cargo = |words: &[&str]| capture(project.inside(Command::new("cargo").args(words)));
    cargo(&["fetch"])?;
    let cold_seconds = |act: &dyn Fn() -> Result<()>| {
        _ = fs::remove_dir_all(project.root.join("target"));
        let began = Instant::now();
        act()?;
        anyhow::Ok(began.elapsed().as_secs_f64())
    };
    let build = || cargo(&["bench", "--no-run"]).map(drop);
    // Returns its seconds, and the bytes that it left, with the copies of the source.
    let compare = || {
        let cache = tempfile::tempdir()?;
        let seconds = cold_seconds(&|| {
            let mut reporter = paceline_benches::reporter()?;
            reporter.args(["compare", "--base=main"]).env("PACELINE_CACHE_DIR", cache.path());
            capture(project.inside(&mut reporter)).map(drop)
        })?;
        anyhow::Ok((seconds, bytes_in(&project.root.join("target"))? + bytes_in(cache.path())?))
    };
    // In this order a steady drift in the machine's speed cancels out.
    let ((first, _), theirs) = (compare()?, (cold_seconds(&build)? + cold_seconds(&build)?) / 2.0);
    let (second, bytes) = compare()?;
    let (ours, megabytes) = ((first + second) / 2.0, bytes as f64 / 1e6);
    let figures = format!(
        "cold compare: {ours:.0} s beside {theirs:.0} s for criterion's build, and {megabytes:.0} MB"
    );
    Ok(judge(&figures, "no longer, and 300 MB", ours <= theirs && megabytes <= 300.0))
}

/// By `du`, which counts a file once however many names cargo has given it.
fn bytes_in(folder: &Path) -> Result<u64> {
    let listing = capture(Command::new("du").arg("-sk").arg(folder))?;
    Ok(listing.split_whitespace().next().context("`du` printed nothing")?.parse::<u64>()? * 1024)
}

fn with_benchmarks(harness: Harness, count: usize) -> Result<Repository> {
    with_benchmarks_and(harness, count, "")
}

/// Every fifty benchmarks are alike, so that only their number differs between suites.
/// `more` is code that follows them.
fn with_benchmarks_and(harness: Harness, count: usize, more: &str) -> Result<Repository> {
    let project = Repository::create("scale", harness)?;
    project.write("src/lib.rs", "")?;
    let source = format!(
        r#"use std::hint::black_box;
        fn all(c: &mut criterion::Criterion) {{
            for index in 0..{count}_u64 {{
                let values = Vec::from_iter((0..100 + 20 * (index % 50)).map(|n| n * 7919 % 1009));
                c.bench_function(&format!("sort/{{index}}"), |b| b.iter(|| {{
                    let mut sorted = black_box(&values).clone();
                    sorted.sort_unstable();
                    sorted
                }}));
            }}
            {more}
        }}
        criterion::criterion_group!(benches, all);
        criterion::criterion_main!(benches);"#
    );
    project.write("benches/suite.rs", &source)?;
    Ok(project)
}
