//! One comparison, as the history keeps it.
//!
//! These types are a stored format. Add optional fields freely; anything else needs a new
//! schema version, whose records an older reader leaves out.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use paceline_model::{BenchmarkKey, Location, Shard, is_default};
use serde::{Deserialize, Serialize};

use super::Entry;
use crate::comparison::{Comparison, Verdict};
use crate::settings::Settings;

const SCHEMA: u32 = 1;

/// How each benchmark changed from `base` to `commit`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Record {
    pub schema: u32,
    /// The whole hash.
    pub commit: String,
    /// The first parent, an earlier commit where there is a gap, or the release.
    pub base: String,
    /// The base is a release, and this record corrects the steps since then.
    #[serde(default, skip_serializing_if = "is_default")]
    pub direct: bool,
    /// How many direct records of these two commits were made before this one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeat: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// How both commits were built. Only records of one build are chained. It is sorted, and has
    /// `--features=NAME` for each feature, and any of `--all-features`, `--no-default-features` and `--profile=NAME`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub build: Vec<String>,
    /// The filter and the flags that chose the benchmarks. Their form may change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub selection: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<RecordedCause>,
    pub targets: Vec<RecordedTarget>,
}

/// The function to open first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct RecordedCause {
    pub function: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
}

/// A bench target, or the commands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct RecordedTarget {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// A benchmark's name is its outer key followed by its inner key, so that a group is named once.
    pub benchmarks: BTreeMap<String, BTreeMap<String, Entry>>,
}

#[derive(Deserialize)]
struct Version {
    schema: u32,
}

/// A record's `build`, under these settings.
pub fn build_flags(settings: &Settings) -> Vec<String> {
    let profile = settings.build.profile.iter().filter(|name| *name != "bench");
    let profile = profile.map(|name| format!("--profile={name}"));
    Vec::from_iter(BTreeSet::from_iter(settings.build.feature_flags().into_iter().chain(profile)))
}

impl Record {
    /// A step with no benchmarks yet.
    pub fn new(base: &str, commit: &str) -> Self {
        Self {
            schema: SCHEMA,
            commit: commit.to_owned(),
            base: base.to_owned(),
            direct: false,
            repeat: 0,
            shard: None,
            build: Vec::new(),
            selection: Vec::new(),
            causes: Vec::new(),
            targets: Vec::new(),
        }
    }

    pub fn add_rows(&mut self, comparison: &Comparison) {
        for row in &comparison.benchmarks {
            let mut entry = Entry::of(row);
            if let (Entry::Measured(measurement), Some(cause)) = (&mut entry, row.causes.first())
                && matches!(measurement.verdict, Verdict::Slower | Verdict::Faster)
            {
                let (function, location) = (cause.function.clone(), cause.location.clone());
                let cause = RecordedCause { function, location };
                let place = self.causes.iter().position(|it| *it == cause).unwrap_or_else(|| {
                    self.causes.push(cause);
                    self.causes.len() - 1
                });
                measurement.cause = Some(place as u32);
            }
            self.insert(&row.key, entry);
        }
    }

    pub fn insert(&mut self, key: &BenchmarkKey, entry: Entry) {
        let is_its = |it: &RecordedTarget| it.package == key.package && it.target == key.target;
        let place = self.targets.iter().position(is_its).unwrap_or_else(|| {
            let (package, target) = (key.package.clone(), key.target.clone());
            self.targets.push(RecordedTarget { package, target, benchmarks: BTreeMap::new() });
            self.targets.len() - 1
        });
        let (group, rest) = key.name.split_at(key.name.rfind('/').map_or(0, |slash| slash + 1));
        let group = self.targets[place].benchmarks.entry(group.to_owned()).or_default();
        group.insert(rest.to_owned(), entry);
    }

    /// The key is lent, since a long history has millions of entries.
    pub fn for_each(&self, mut visit: impl FnMut(&BenchmarkKey, Entry)) {
        for RecordedTarget { package, target, benchmarks } in &self.targets {
            let mut key =
                BenchmarkKey { package: package.clone(), target: target.clone(), name: "".into() };
            for (group, members) in benchmarks {
                for (rest, entry) in members {
                    key.name.clone_from(group);
                    key.name.push_str(rest);
                    visit(&key, *entry);
                }
            }
        }
    }

    /// One line.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a record has only string keys") + "\n"
    }

    pub fn parse(json: &[u8]) -> Result<Self> {
        let record = serde_json::from_slice::<Self>(json);
        ensure!(
            record.as_ref().is_ok_and(|it| it.schema <= SCHEMA) || !Self::is_newer(json),
            "a newer Paceline wrote it; upgrade to read it"
        );
        let record = record?;
        for hash in [&record.commit, &record.base] {
            let is_hash = [40, 64].contains(&hash.len())
                && hash.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
            ensure!(is_hash, "it does not name its commits by their whole hashes");
        }
        Ok(record)
    }

    /// Whether it is of a later schema, and so unreadable here without being damaged.
    pub(super) fn is_newer(json: &[u8]) -> bool {
        serde_json::from_slice::<Version>(json).is_ok_and(|it| it.schema > SCHEMA)
    }
}
