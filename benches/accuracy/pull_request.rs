//! The suite in a scratch git repository, and pull requests against it.

use std::fmt::Write;

use anyhow::Result;
use paceline_benches::repository::{Harness, Repository};

pub const BENCHMARKS: [&str; 7] =
    ["tiny", "parse", "allocate", "search", "long", "batched", "threads"];
/// Units of work in each benchmark on the base, so one more is half a percent.
const UNITS: i32 = 200;

pub fn base(harness: Harness) -> Result<Repository> {
    let repository = Repository::create("suite", harness)?;
    repository.write("src/lib.rs", include_str!("suite/src/lib.rs"))?;
    repository.write("benches/suite.rs", include_str!("suite/benches/suite.rs"))?;
    Edit::default().apply(&repository)?;
    repository.commit_base()?;
    Ok(repository)
}

/// What a pull request does.
#[derive(Default)]
pub struct Edit {
    /// The true change in each benchmark, in percent.
    pub percents: [i32; BENCHMARKS.len()],
    /// The length of a function that no benchmark times, which moves the code after it.
    pub idle_lines: u32,
}

impl Edit {
    /// Makes the working tree the base with this edit on it.
    pub fn apply(&self, repository: &Repository) -> Result<()> {
        let mut units = String::new();
        for (name, percent) in BENCHMARKS.iter().zip(self.percents) {
            writeln!(
                units,
                "pub const {}: u32 = {};",
                name.to_uppercase(),
                UNITS + UNITS * percent / 100
            )?;
        }
        // In the library, since a new size in a bench target's own sources is no regression.
        repository.write("src/units.rs", &units)?;
        let lines: String = (0..self.idle_lines)
            .map(|line| format!("let value = std::hint::black_box(value ^ {});\n", 977 * line))
            .collect();
        repository.write("src/idle.rs", &format!("#[inline(never)]\npub fn idle(value: u64) -> u64 {{\n{lines}std::hint::black_box(value)\n}}\n"))
    }
}
