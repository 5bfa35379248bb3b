//! What a record says of one benchmark, in the few bytes that keep a large suite's record small.
//!
//! This is a stored format. A reader ignores further items of a list, and takes a word that it
//! does not know for `unmeasured`.

use std::fmt;

use paceline_model::metric::name;
use serde::de::{self, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Ratio;
use crate::comparison::{Code, Row, Verdict};

/// Logarithms are stored as whole numbers of this, which is about a hundredth of a percent.
const UNIT: f64 = 1e-4;
/// A larger number, a factor of 10¹³, can only be damage.
const MAX_UNITS: f64 = 300_000.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entry {
    /// It runs the same code on both sides, so its ratio is exactly 1.
    Same,
    Measured(Measurement),
    Added,
    Removed,
    Failed,
    /// The base cannot build or run it.
    BaseFailed,
    /// It gave no ratio for another reason, such as a want of time.
    Unmeasured,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measurement {
    pub ratio: Ratio,
    pub verdict: Verdict,
    /// A place in the record's `causes`.
    pub cause: Option<u32>,
}

impl Entry {
    /// Without its cause, which the record has to number.
    pub(super) fn of(row: &Row) -> Self {
        // Another metric may have decided the row, and a chain must stay with one.
        let is_main = |metric: &str| [name::TIME, name::MEASUREMENT].contains(&metric);
        let (change, verdict) = match row.metrics.iter().find(|it| is_main(&it.metric)) {
            Some(main) if !is_main(&row.metric) => {
                (main.change, main.verdict.unwrap_or(Verdict::Inconclusive))
            }
            _ => (row.change, row.verdict),
        };
        let fits = |it: &Ratio| it.log.abs().max(it.margin()) < MAX_UNITS * UNIT;
        match (verdict, change.and_then(Ratio::of).filter(fits)) {
            (Verdict::Added, _) => Self::Added,
            (Verdict::Removed, _) => Self::Removed,
            (Verdict::Failed, _) => Self::Failed,
            (Verdict::Unchanged, _) if row.code == Some(Code::Same) => Self::Same,
            _ if row.base_failed => Self::BaseFailed,
            (_, Some(ratio)) => Self::Measured(Measurement { ratio, verdict, cause: None }),
            _ => Self::Unmeasured,
        }
    }

    pub fn measurement(self) -> Option<Measurement> {
        match self {
            Self::Measured(measurement) => Some(measurement),
            Self::Same => Some(Measurement {
                ratio: Ratio::default(),
                verdict: Verdict::Unchanged,
                cause: None,
            }),
            _ => None,
        }
    }
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Measurement { ratio, verdict, cause } = match self {
            Self::Measured(measurement) => *measurement,
            Self::Same => return serializer.serialize_str("same"),
            Self::Added => return serializer.serialize_str("added"),
            Self::Removed => return serializer.serialize_str("removed"),
            Self::Failed => return serializer.serialize_str("failed"),
            Self::BaseFailed => return serializer.serialize_str("base_failed"),
            Self::Unmeasured => return serializer.serialize_str("unmeasured"),
        };
        let log = (ratio.log / UNIT).round() as i32;
        // No measurement is exact, least of all a rounded one.
        let margin = ((ratio.margin() / UNIT).round() as u32).max(1);
        match (verdict, cause) {
            (Verdict::Unchanged, None) => (log, margin).serialize(serializer),
            (_, None) => (log, margin, verdict).serialize(serializer),
            (_, Some(cause)) => (log, margin, verdict, cause).serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EntryVisitor)
    }
}

struct EntryVisitor;

impl<'de> Visitor<'de> for EntryVisitor {
    type Value = Entry;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a word, or a list that starts with a ratio and its margin")
    }

    fn visit_str<E>(self, word: &str) -> Result<Entry, E> {
        Ok(match word {
            "same" => Entry::Same,
            "added" => Entry::Added,
            "removed" => Entry::Removed,
            "failed" => Entry::Failed,
            "base_failed" => Entry::BaseFailed,
            _ => Entry::Unmeasured,
        })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Entry, A::Error> {
        let mut number = || match items.next_element::<f64>()? {
            Some(units) if units.abs() <= MAX_UNITS => Ok(units * UNIT),
            _ => Err(<A::Error as de::Error>::custom("a ratio is missing or out of range")),
        };
        let ratio = Ratio::new(number()?, number()?);
        let verdict = match items.next_element::<String>()?.as_deref() {
            None | Some("unchanged") => Verdict::Unchanged,
            Some("slower") => Verdict::Slower,
            Some("faster") => Verdict::Faster,
            Some(_) => Verdict::Inconclusive,
        };
        let cause = items.next_element::<Option<u32>>()?.flatten();
        while items.next_element::<IgnoredAny>()?.is_some() {}
        Ok(Entry::Measured(Measurement { ratio, verdict, cause }))
    }
}

#[cfg(feature = "schema")]
impl schemars::JsonSchema for Entry {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Entry".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "oneOf": [
                {
                    "description": "`same` (it runs the same code), `added`, `removed`, `failed` (on the commit), `base_failed` or `unmeasured`. Any other word means `unmeasured`.",
                    "type": "string"
                },
                {
                    "description": "A measurement. Further items are ignored.",
                    "type": "array",
                    "minItems": 2,
                    "prefixItems": [
                        {
                            "description": "10,000 times the natural logarithm of head over base: 488 is 5% slower.",
                            "type": "number", "minimum": -MAX_UNITS, "maximum": MAX_UNITS
                        },
                        {
                            "description": "Half the width of its 95% interval, in the same unit.",
                            "type": "number", "minimum": 0, "maximum": MAX_UNITS
                        },
                        {
                            "description": "`unchanged`, which is the default, `slower` or `faster`. Any other word means inconclusive.",
                            "type": "string"
                        },
                        {
                            "description": "A place in `causes`, counted from 0.",
                            "type": ["integer", "null"], "minimum": 0
                        }
                    ]
                }
            ]
        })
    }
}
