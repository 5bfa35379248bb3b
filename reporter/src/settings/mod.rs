//! `paceline.toml`.

mod build;
mod command;
pub mod comment;
pub mod counters;
pub mod hotspots;
mod loosening;
mod policy;
mod stricter;
pub mod values;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use paceline_model::metric::name;
use paceline_probe::regions::RegionSettings;
use serde::Deserialize;

pub use build::{BuildSettings, LayoutSettings, split_features};
pub use command::{CommandSettings, ThreadSettings};
pub use policy::{BenchmarkRule, FailOn, Policy};
use values::{Percent, Span};

use crate::sides::Sides;

pub const FILE_NAME: &str = "paceline.toml";

/// Everything in `paceline.toml`. Each key is optional.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The smallest change that counts. The default is 2%.
    pub threshold: Option<Percent>,
    /// The same, for times that were measured at different moments. The default is 25%.
    pub unpaired_threshold: Option<Percent>,
    /// How much slower than the latest release a benchmark may become. The default is 5%.
    pub drift_threshold: Option<Percent>,
    /// The tags that are releases, with `*` for any text. The default is those that end in a version.
    pub release_tags: Option<String>,
    /// Thresholds for other metrics than time, by name. A metric with one takes part in the verdict.
    pub thresholds: BTreeMap<String, Percent>,
    /// Verdicts that fail the gate besides `slower` and `failed`.
    pub fail_on: Vec<FailOn>,
    /// How long to measure for. The default grows with the suite.
    pub budget: Option<Span>,
    /// How long one call of a benchmark may take. The default is 60s.
    pub timeout: Option<Span>,
    /// How long a bench target may take to reach its next benchmark. The default is 5m.
    pub startup_timeout: Option<Span>,
    pub build: BuildSettings,
    pub layout: LayoutSettings,
    pub counters: counters::CounterSettings,
    pub hotspots: hotspots::HotspotSettings,
    pub comment: comment::CommentSettings,
    /// Whole programs to measure.
    #[serde(rename = "command")]
    pub commands: Vec<CommandSettings>,
    pub regions: RegionSettings,
    pub threads: ThreadSettings,
    /// Settings for some of the benchmarks. Later rules override earlier ones.
    #[serde(rename = "benchmark")]
    pub rules: Vec<BenchmarkRule>,
    /// `--threshold`, which takes the place of `threshold` and `unpaired_threshold`.
    #[serde(skip)]
    pub threshold_flag: Option<Percent>,
    /// For a pull request, the base's settings and its own, of which these are the stricter.
    #[serde(skip)]
    pub merged_from: Option<Box<Sides<Settings>>>,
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
        let settings: Self = toml::from_str(text)?;
        settings.check()?;
        Ok(settings)
    }

    /// Finds the mistakes that take more than one value to see.
    fn check(&self) -> Result<()> {
        self.regions.check().map_err(|why| anyhow!("in `[regions]`, {why}"))?;
        for (index, command) in self.commands.iter().enumerate() {
            command.check().with_context(|| format!("in the command `{}`", command.name))?;
            ensure!(
                self.commands[..index].iter().all(|other| other.name != command.name),
                "two commands are named `{}`; rename one",
                command.name
            );
        }
        let of_rules = self.rules.iter().flat_map(|rule| rule.thresholds.keys());
        let mut metrics = self.thresholds.keys().chain(of_rules);
        if let Some(own) =
            metrics.clone().find(|it| [name::TIME, name::MEASUREMENT].contains(&it.as_str()))
        {
            bail!(
                "`{own}` does not go under `thresholds`; set `threshold`, or `unpaired_threshold` for stored runs"
            );
        }
        let is_better = |metric: &&String| {
            [name::IPC, name::GOOD_FRAMES, name::FAST_FRAMES].contains(&metric.as_str())
        };
        match metrics.find(is_better) {
            Some(metric) => bail!(
                "a threshold limits growth, and more `{metric}` is no worse; give one to a cost, such as `cycles` or `slow_frames`"
            ),
            None => Ok(()),
        }
    }

    pub fn regions_of<'a>(&'a self, command: &'a CommandSettings) -> &'a RegionSettings {
        command.regions.as_ref().unwrap_or(&self.regions)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_threshold_that_would_not_do_what_it_says_is_refused() {
        for (metric, remedy) in [
            ("time", "set `threshold`"),
            ("measurement", "set `threshold`"),
            ("ipc", "give one to a cost"),
        ] {
            for table in ["", "[[benchmark]]\nname = 'a'\n"] {
                let refusal = Settings::parse(&format!("{table}thresholds.{metric} = '1%'"));
                assert!(refusal.unwrap_err().to_string().contains(remedy), "{metric}");
            }
        }
    }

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
