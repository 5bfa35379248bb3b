//! The suite in a scratch git repository, and pull requests against it.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use cargo_paceline::process::capture;

pub const BENCHMARKS: [&str; 7] =
    ["tiny", "parse", "allocate", "search", "long", "batched", "threads"];
/// Units of work in each benchmark on the base, so one more is half a percent.
const UNITS: i32 = 200;

const MANIFEST: &str = "package = { name = 'suite', edition = '2024' }
lib.bench = false
bench = [{ name = 'suite', harness = false }]
workspace = {}
";

/// What a pull request does.
#[derive(Default)]
pub struct Edit {
    /// The true change in each benchmark, in percent.
    pub percents: [i32; BENCHMARKS.len()],
    /// The length of a function that no benchmark times, which moves the code after it.
    pub idle_lines: u32,
}

pub struct Repository {
    pub root: PathBuf,
}

impl Repository {
    /// `harness` is the value of the `criterion` line. Builds from an earlier run are kept.
    pub fn create(root: &Path, harness: &str) -> Result<Self> {
        let repository = Self { root: root.to_owned() };
        _ = fs::remove_dir_all(root.join(".git"));
        repository
            .write("Cargo.toml", &format!("{MANIFEST}dev-dependencies.criterion = {harness}\n"))?;
        repository.write(".gitignore", "/target\nCargo.lock\n")?;
        repository.write("src/lib.rs", include_str!("suite/src/lib.rs"))?;
        repository.write("benches/suite.rs", include_str!("suite/benches/suite.rs"))?;
        repository.apply(&Edit::default())?;
        let identity = [
            "-c",
            "user.name=accuracy",
            "-c",
            "user.email=accuracy@example.invalid",
            "-c",
            "commit.gpgsign=false",
        ];
        for step in [&["init", "-b", "main"][..], &["add", "."], &["commit", "-m", "base"]] {
            capture(Command::new("git").args(identity).args(step).current_dir(root))?;
        }
        Ok(repository)
    }

    /// Makes the working tree the base with this edit on it.
    pub fn apply(&self, edit: &Edit) -> Result<()> {
        let mut units = String::new();
        for (name, percent) in BENCHMARKS.iter().zip(edit.percents) {
            writeln!(
                units,
                "const {}: u32 = {};",
                name.to_uppercase(),
                UNITS + UNITS * percent / 100
            )?;
        }
        self.write("units.rs", &units)?;
        let lines: String = (0..edit.idle_lines)
            .map(|line| format!("let value = std::hint::black_box(value ^ {});\n", 977 * line))
            .collect();
        self.write("src/idle.rs", &format!("#[inline(never)]\npub fn idle(value: u64) -> u64 {{\n{lines}std::hint::black_box(value)\n}}\n"))
    }

    fn write(&self, path: &str, text: &str) -> Result<()> {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
        Ok(fs::write(path, text)?)
    }
}
