//! Checks that the stand-ins for divan, libtest and `bencher` give the times of the real harnesses.
//!
//! One suite is measured by `cargo bench` and by `cargo paceline save`, in turn. A machine's speed
//! drifts between the two, so each benchmark's quickest round counts.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};
use cargo_paceline::files::read_run;
use cargo_paceline::process::capture;
use paceline_benches::repository::Repository;
use paceline_model::metric::name;

const ROUNDS: usize = 3;
const TOLERANCE: f64 = 0.1;

/// Seconds, by id.
type Times = BTreeMap<String, f64>;

fn main() -> ExitCode {
    paceline_benches::main_with_reporter(|| {
        let repository = suite()?;
        let (mut real, mut stood_in) = (Times::new(), Times::new());
        for _ in 0..ROUNDS {
            let mut cargo = Command::new("cargo");
            cargo.arg("bench").env("RUSTC_BOOTSTRAP", "subject,on_libtest");
            repository.write("target/printed.txt", &capture(repository.inside(&mut cargo))?)?;
            let import = ["import", "target/printed.txt", "--output=target/real.json"];
            keep_quickest(&mut real, &repository, &import, "target/real.json")?;
            keep_quickest(&mut stood_in, &repository, &["save", "round"], "baselines/round.json")?;
        }
        ensure!(real.keys().eq(stood_in.keys()), "the ids differ: {real:?} and {stood_in:?}");
        println!("| Benchmark | Real, ns | Stand-in, ns | Difference |\n|---|--:|--:|--:|");
        let mut worst = 0.0_f64;
        for ((id, real), own) in real.iter().zip(stood_in.values()) {
            let difference = own / real - 1.0;
            println!(
                "| `{id}` | {:.0} | {:.0} | {:+.1}% |",
                real * 1e9,
                own * 1e9,
                difference * 1e2
            );
            worst = worst.max(difference.abs());
        }
        ensure!(worst <= TOLERANCE, "a time differs by {:.1}%", worst * 1e2);
        Ok(())
    })
}

/// It is in `target/agreement`, where builds from an earlier run are kept.
fn suite() -> Result<Repository> {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("");
    let repository = Repository { root: checkout.join("target/agreement") };
    let from = checkout.join("harness/stand-ins/suite");
    for folder in ["src", "benches"] {
        repository.copy_folder(&from.join(folder), folder)?;
    }
    repository.write("Cargo.toml", &std::fs::read_to_string(from.join("copy.toml"))?)?;
    repository.write("paceline.toml", "[hotspots]\ncallgrind = false\n")?;
    repository.write(".gitignore", "/target\n/baselines\nCargo.lock\n")?;
    repository.commit_base()?;
    Ok(repository)
}

/// The reporter writes `file` when it is given `arguments`.
fn keep_quickest(
    times: &mut Times,
    repository: &Repository,
    arguments: &[&str],
    file: &str,
) -> Result<()> {
    let file = repository.root.join(file);
    _ = std::fs::remove_file(&file);
    capture(repository.inside(paceline_benches::reporter()?.args(arguments)))?;
    for benchmark in read_run(&file)?.benchmarks {
        let Some(time) = benchmark.metrics.get(name::TIME) else { continue };
        let quickest = times.entry(benchmark.key.name).or_insert(f64::INFINITY);
        *quickest = quickest.min(time.value);
    }
    Ok(())
}
