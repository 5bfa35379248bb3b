//! What a small change to a large project costs.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cargo_paceline::comparison::{Code, Verdict};
use cargo_paceline::files::read_comparison;
use cargo_paceline::process::capture;
use cargo_paceline::sides::Sides;
use cargo_paceline::variant::Difference;
use paceline_benches::repository::Harness;
use paceline_host::platform::process;

use crate::{judge, with_benchmarks_and};

/// The touched row is the last, so that each of its rounds has to pass all the others.
const TOUCHED: &str = r#"c.bench_function("touched", |b| b.iter(scale::touched));"#;
const FUNCTIONS: usize = 12_000;

pub fn suite() -> Result<bool> {
    let ((_, few_bytes), (seconds, many_bytes)) = (compare(100)?, compare(1000)?);
    let figures = format!("compare: {:.3} s for each of 1,000 benchmarks", seconds / 1000.0);
    let is_quick = judge(&figures, "0.15 s", seconds <= 150.0);
    let (few, many) = (few_bytes as f64 / 1e6, many_bytes as f64 / 1e6);
    let figures = format!("compare: {few:.0} MB for 100 benchmarks, and {many:.0} MB for 1,000");
    Ok(judge(&figures, "10 times", many <= 10.0 * few) && is_quick)
}

/// The seconds after the builds, and the most memory that the reporter or a benchmark held.
fn compare(count: usize) -> Result<(f64, u64)> {
    let project = with_benchmarks_and(Harness::Paceline, count - 1, TOUCHED)?;
    let library = |steps: u32| {
        let sum = format!(
            "(0..std::hint::black_box({steps})).fold(1, |sum, n| std::hint::black_box(sum ^ n).wrapping_mul(31))"
        );
        project
            .write("src/lib.rs", &format!("#[inline(never)] pub fn touched() -> u64 {{ {sum} }}"))
    };
    library(2000)?;
    project.commit_base()?;
    library(2100)?;
    // This builds both sides, so that the compiler's memory is not counted below.
    project.compare(&["^sort/0$"])?;

    let output = tempfile::NamedTempFile::new()?;
    let mut reporter = paceline_benches::reporter()?;
    reporter.args(["compare", "--base=main", "--format=json"]);
    let life =
        process::run(project.inside(reporter.stdout(output.reopen()?).stderr(Stdio::null())))?;
    let comparison = read_comparison(output.path())?;
    println!("{}", cargo_paceline::render::headline(&comparison));
    let same = comparison.benchmarks.iter().filter(|row| row.code == Some(Code::Same)).count();
    ensure!(
        (same, comparison.count(Verdict::Slower)) == (count - 1, 1),
        "one row must be slower, and the other {} run the same code, as {same} do",
        count - 1
    );
    Ok((
        comparison.measuring_seconds,
        life.peak_memory.context("this system gives no peak memory")?,
    ))
}

pub fn programs() -> Result<bool> {
    let folder = tempfile::tempdir()?;
    let built = |name, factor| large_program(&folder.path().join(name), factor);
    let (base, head) = std::thread::scope(|scope| {
        let base = scope.spawn(|| built("base", 3));
        (built("head", 5), base.join().expect("building does not panic"))
    });
    let (base, head) = (base?, head?);
    let began = Instant::now();
    let difference = Difference::of_files(Sides { base: &base, head: &head })?;
    let seconds = began.elapsed().as_secs_f64();
    let changed = difference.changed_functions();
    ensure!(Vec::from_iter(&changed) == ["large::f7"], "these were found changed: {changed:?}");
    let megabytes = fs::metadata(&head)?.len() as f64 / 1e6;
    let figures = format!("difference of two programs of {megabytes:.0} MB: {seconds:.2} s");
    Ok(judge(&figures, "2 s for 30 MB", seconds < 2.0 && megabytes >= 30.0))
}

/// It has no debug information, so its size is code, data and symbols. One function has `factor`.
fn large_program(folder: &Path, factor: usize) -> Result<PathBuf> {
    let mut source = "fn main() { println!(\"{}\", f0(std::env::args().count())) }\n".to_owned();
    for index in 0..FUNCTIONS {
        write!(source, "fn f{index}(n: usize) -> usize {{ let mut text = String::new();")?;
        for line in 0..8 {
            write!(source, "text += &format!(\"{index}.{line}: {{}}\", n + {line});")?;
        }
        let callees = (2 * index + 1..FUNCTIONS).take(2).map(|callee| format!(" + f{callee}(n)"));
        let factor = if index == 7 { factor } else { 7 };
        writeln!(source, "text.len() * {factor}{} }}", String::from_iter(callees))?;
    }
    fs::create_dir(folder)?;
    fs::write(folder.join("large.rs"), source)?;
    let flags = ["large.rs", "-Csave-temps", "--print=link-args=large.link", "--out-dir"];
    capture(Command::new("rustc").args(flags).arg(folder).current_dir(folder))?;
    Ok(folder.join("large"))
}
