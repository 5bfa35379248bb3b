//! The `[hotspots]` table.

use std::path::Path;
use std::time::Duration;

use bytesize::ByteSize;
use paceline_worker::sampling::SamplePlan;
use serde::Deserialize;

use super::values::Span;

#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct HotspotSettings {
    /// The CPU time between two stack samples, from 10us to 1s. The default is 100us.
    pub sampling_interval: Option<Interval>,
    /// The most sample data to take for one benchmark. The default is 256MiB.
    pub data_limit: Option<Size>,
    /// Whether to count with Callgrind where there are no hardware counters. The default is true.
    pub callgrind: Option<bool>,
}

impl HotspotSettings {
    /// The plan for a checkout whose root is `root`.
    pub fn plan(&self, root: &Path) -> SamplePlan {
        let default = SamplePlan::default();
        SamplePlan {
            interval: self.sampling_interval.map_or(default.interval, |it| it.0),
            data_limit: self.data_limit.map_or(default.data_limit, |size| size.0),
            root: Some(root.to_owned()),
            ..default
        }
    }
}

/// A time such as `"250us"` or `"1ms"`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(try_from = "Span")]
#[cfg_attr(feature = "schema", schemars(with = "String"))]
pub struct Interval(pub Duration);

impl TryFrom<Span> for Interval {
    type Error = String;

    fn try_from(Span(span): Span) -> Result<Self, String> {
        // The kernel's timer silently raises anything shorter.
        if (Duration::from_micros(10)..=Duration::from_secs(1)).contains(&span) {
            Ok(Self(span))
        } else {
            Err(format!("a sampling interval is from 10us to 1s, and {span:?} is not"))
        }
    }
}

/// An amount of data such as `"64MiB"` or `"500 MB"`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
#[cfg_attr(feature = "schema", schemars(with = "String"))]
pub struct Size(pub u64);

impl TryFrom<String> for Size {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // A bare number could be meant in any unit.
        let has_unit = text.contains(char::is_alphabetic);
        let size = text.trim().parse::<ByteSize>().ok().filter(|size| has_unit && size.0 > 0);
        size.map(|size| Self(size.0))
            .ok_or_else(|| format!("`{text}` is not a size above zero, such as 64MiB or 1.5GB"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_reach_the_plan() {
        let text = "sampling_interval = \"1ms\"\ndata_limit = \"1.5 MiB\"";
        let plan = toml::from_str::<HotspotSettings>(text).unwrap().plan(Path::new("here"));
        assert_eq!((plan.interval, plan.data_limit), (Duration::from_millis(1), 1_572_864));
    }

    #[test]
    fn values_out_of_range_are_refused() {
        for (text, why) in [
            ("sampling_interval = \"1us\"", "from 10us to 1s"),
            ("sampling_interval = \"5m\"", "from 10us to 1s"),
            ("data_limit = \"64\"", "such as 64MiB"),
            ("data_limit = \"1,5GB\"", "such as 64MiB"),
            ("data_limit = \"0MB\"", "above zero"),
        ] {
            let message = toml::from_str::<HotspotSettings>(text).unwrap_err().to_string();
            assert!(message.contains(why), "{message}");
        }
    }
}
