//! The settings as they apply to one benchmark.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use wildmatch::WildMatch;

use super::Settings;
use super::values::{Percent, Span};
use crate::comparison::{RowName, Verdict};

/// `[[benchmark]]`: settings for the benchmarks whose names match.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct BenchmarkRule {
    /// A whole name, in which `*` stands for any text and `?` for any one character.
    pub name: String,
    pub threshold: Option<Percent>,
    pub unpaired_threshold: Option<Percent>,
    pub drift_threshold: Option<Percent>,
    #[serde(default)]
    pub thresholds: BTreeMap<String, Percent>,
    /// With `false`, the rows are measured and shown but never fail the gate.
    pub gate: Option<bool>,
    pub timeout: Option<Span>,
    /// With `true`, the base and the head are never alive at once.
    pub exclusive: Option<bool>,
}

impl BenchmarkRule {
    pub fn matches(&self, benchmark: &str) -> bool {
        WildMatch::new(&self.name).matches(benchmark)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum FailOn {
    Inconclusive,
    Removed,
}

/// How to treat one benchmark. Thresholds are fractions.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub threshold: f64,
    pub unpaired_threshold: f64,
    pub count_thresholds: BTreeMap<String, f64>,
    pub gates: bool,
    pub timeout: Duration,
    pub exclusive: bool,
}

impl Policy {
    /// The time limit stays, since a pull request may add a benchmark that needs a longer one.
    fn no_laxer_than(mut self, other: Self) -> Self {
        for (metric, threshold) in other.count_thresholds {
            let own = self.count_thresholds.entry(metric).or_insert(threshold);
            *own = own.min(threshold);
        }
        Self {
            threshold: self.threshold.min(other.threshold),
            unpaired_threshold: self.unpaired_threshold.min(other.unpaired_threshold),
            gates: self.gates || other.gates,
            ..self
        }
    }
}

impl Settings {
    pub fn policy(&self, benchmark: &str) -> Policy {
        let command = self.commands.iter().find(|command| command.name == benchmark);
        let policy = self.policy_from(|rule| rule.matches(benchmark));
        let timeout = command.and_then(|command| command.timeout);
        Policy { timeout: timeout.map_or(policy.timeout, |span| span.0), ..policy }
    }

    /// A region has its benchmark's rules, and those that match its own whole name.
    pub fn region_policy(&self, benchmark: &str, chain: &str) -> Policy {
        let name = RowName { benchmark, chain: Some(chain) }.whole();
        let policy = self.policy_from(|rule| rule.matches(benchmark) || rule.matches(&name));
        Policy { count_thresholds: BTreeMap::new(), ..policy }
    }

    fn policy_from(&self, applies: impl Fn(&&BenchmarkRule) -> bool) -> Policy {
        let own = self.own_policy(&applies);
        match &self.merged_from {
            Some(both) => own.no_laxer_than(both.base.own_policy(&applies)),
            None => own,
        }
    }

    fn own_policy(&self, applies: impl Fn(&&BenchmarkRule) -> bool) -> Policy {
        let rules: Vec<_> = self.rules.iter().filter(applies).collect();
        let latest_first = || rules.iter().rev();
        let threshold =
            |of_rule: fn(&&BenchmarkRule) -> Option<Percent>, general: Option<Percent>, default| {
                // A rule is about its benchmarks, so it outranks the flag, which is about all of them.
                latest_first()
                    .find_map(of_rule)
                    .or(self.threshold_flag)
                    .or(general)
                    .map_or(default, Percent::fraction)
            };
        let counts = self.thresholds.iter().chain(rules.iter().flat_map(|rule| &rule.thresholds));
        Policy {
            threshold: threshold(|rule| rule.threshold, self.threshold, 0.02),
            unpaired_threshold: threshold(
                |rule| rule.unpaired_threshold,
                self.unpaired_threshold,
                0.25,
            ),
            count_thresholds: counts
                .map(|(metric, percent)| (metric.clone(), percent.fraction()))
                .collect(),
            gates: latest_first().find_map(|rule| rule.gate).unwrap_or(true),
            timeout: latest_first()
                .find_map(|rule| rule.timeout)
                .or(self.timeout)
                .map_or(Duration::from_secs(60), |span| span.0),
            exclusive: latest_first().find_map(|rule| rule.exclusive).unwrap_or(false),
        }
    }

    pub fn startup_timeout(&self) -> Duration {
        self.startup_timeout.map_or(Duration::from_secs(300), |span| span.0)
    }

    /// `fail_on`, as a comparison records it.
    pub fn failing_verdicts(&self) -> Vec<Verdict> {
        let verdict = |choice: &FailOn| match choice {
            FailOn::Inconclusive => Verdict::Inconclusive,
            FailOn::Removed => Verdict::Removed,
        };
        self.fail_on.iter().map(verdict).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_rules_outrank_earlier_ones_then_the_flag_then_the_file() {
        let mut settings = Settings::parse(
            r#"threshold = "3%"
            [[benchmark]]
            name = "io/*"
            threshold = "10%"
            gate = false
            [[benchmark]]
            name = "io/read"
            threshold = "5%""#,
        )
        .unwrap();
        assert_eq!(settings.policy("parse").threshold, 0.03);
        settings.threshold_flag = Some("1%".parse().unwrap());
        let applied = ["parse", "io/write", "io/read", "radio/x"]
            .map(|name| settings.policy(name))
            .map(|policy| (policy.threshold, policy.gates));
        assert_eq!(applied, [(0.01, true), (0.1, false), (0.05, false), (0.01, true)]);
    }
}
