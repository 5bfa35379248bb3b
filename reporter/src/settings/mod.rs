//! `paceline.toml`.

mod build;
pub mod comment;
pub mod counters;
pub mod hotspots;
mod loosening;
mod policy;
pub mod values;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::Deserialize;

pub use build::{BuildSettings, LayoutSettings};
pub use policy::{BenchmarkRule, FailOn, Policy};
use values::{Percent, Span};

pub const FILE_NAME: &str = "paceline.toml";

/// Everything in `paceline.toml`. Each key is optional.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The smallest change that counts. The default is 2%.
    pub threshold: Option<Percent>,
    /// The same, for times that were measured at different moments. The default is 25%.
    pub unpaired_threshold: Option<Percent>,
    /// Thresholds for counts, by metric name. A count with a threshold takes part in the verdict.
    pub thresholds: BTreeMap<String, Percent>,
    /// Verdicts that fail the gate besides `slower` and `failed`.
    pub fail_on: Vec<FailOn>,
    /// How long to measure for. The default grows with the suite.
    pub budget: Option<Span>,
    /// How long one call of a benchmark may take. The default is 60s.
    pub timeout: Option<Span>,
    /// How long a bench target may take to reach its next benchmark. The default is 5m.
    pub setup_timeout: Option<Span>,
    pub build: BuildSettings,
    pub layout: LayoutSettings,
    pub counters: counters::CounterSettings,
    pub hotspots: hotspots::HotspotSettings,
    pub comment: comment::CommentSettings,
    /// Settings for some of the benchmarks. Later rules override earlier ones.
    #[serde(rename = "benchmark")]
    pub rules: Vec<BenchmarkRule>,
    /// `--threshold`, which overrides the file's thresholds for whichever metric decides.
    #[serde(skip)]
    pub threshold_flag: Option<Percent>,
}

impl Settings {
    /// Reads the file in `root`, if there is one.
    pub fn load(root: &Path) -> Result<Self> {
        let path = root.join(FILE_NAME);
        if !path.try_exists()? {
            return Ok(Self::default());
        }
        Self::parse(&crate::files::read_text(&path)?)
            .with_context(|| format!("{} has a mistake", path.display()))
    }

    pub fn parse(text: &str) -> Result<Self> {
        Ok(toml::from_str(text)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_is_reported_with_its_line() {
        for (text, line, why) in [
            ("budget = \"5m\"\ntreshold = \"2%\"", "line 2", "unknown field `treshold`"),
            ("\n\n[[benchmark]]\nname = \"a\"\nthreshold = \"2,5%\"", "line 5", "ambiguous"),
            ("[build]\nfeature = []", "line 2", "unknown field `feature`"),
            ("fail_on = [\"faster\"]", "line 1", "unknown variant `faster`"),
        ] {
            let message = Settings::parse(text).unwrap_err().to_string();
            assert!(message.contains(line) && message.contains(why), "{message}");
        }
    }
}
