//! Which rows matter most, and what to call them. Tables and charts agree because both ask here.

use std::cmp::Reverse;
use std::collections::HashMap;

use paceline_model::{Benchmark, BenchmarkKey};

use super::numbers;
use crate::comparison::{
    Code, Comparison, Method, MetricChange, Row, RowName, Verdict, large_memory_changes,
};
use crate::workload::Workload;

/// A row, with what only the whole comparison can say about it.
pub struct Entry<'a> {
    pub row: &'a Row,
    pub name: String,
    pub fails: bool,
    /// Whether it came from another tool's report, where the breakdown is the point.
    pub imported: bool,
    pub is_command: bool,
    /// Those of its regions that do not matter enough to be entries beside it, worst first.
    pub regions: Vec<Entry<'a>>,
}

/// With so few rows, a fold would hide more than it saves.
pub const FEW_ROWS: usize = 5;

/// Worst first.
pub const VERDICTS: [Verdict; 7] = [
    Verdict::Failed,
    Verdict::Slower,
    Verdict::Faster,
    Verdict::Inconclusive,
    Verdict::Added,
    Verdict::Removed,
    Verdict::Unchanged,
];

/// Every benchmark, and every region that matters, worst first.
pub fn rank<'a>(comparison: &'a Comparison) -> Vec<Entry<'a>> {
    let rows = &comparison.benchmarks;
    let names = display_names(rows.iter().map(|row| &row.key));
    let plain = |row: &'a Row, name| Entry {
        row,
        name,
        fails: comparison.fails(row),
        imported: false,
        is_command: false,
        regions: Vec::new(),
    };
    let sort = |entries: &mut [Entry]| {
        // Sizes are never negative, and such numbers are in the order of their bits.
        entries.sort_by_cached_key(|entry| (entry.class(), Reverse(entry.size().to_bits())));
    };
    let mut entries = Vec::new();
    for (row, name) in rows.iter().zip(names) {
        let regions = row.regions.iter().map(|region| plain(region, region.key.name.clone()));
        let (notable, mut regions): (Vec<_>, Vec<_>) = regions.partition(Entry::matters);
        sort(&mut regions);
        entries.extend(
            notable.into_iter().map(|it| {
                plain(it.row, RowName { benchmark: &name, chain: Some(&it.name) }.shown())
            }),
        );
        entries.push(Entry {
            imported: comparison.method == Method::Unpaired
                && row.key.package.is_none()
                && row.key.target.is_none()
                && (rows.len() <= FEW_ROWS || !row.parts.is_empty()),
            is_command: Workload::of(&row.key).is_some_and(|target| target.is_command()),
            regions,
            ..plain(row, name)
        });
    }
    sort(&mut entries);
    entries
}

/// Each benchmark's name, with its package and target where the name alone is ambiguous.
pub fn display_names<'a>(keys: impl Iterator<Item = &'a BenchmarkKey> + Clone) -> Vec<String> {
    let mut uses = HashMap::<&str, usize>::new();
    for key in keys.clone() {
        *uses.entry(&key.name).or_default() += 1;
    }
    keys.map(|key| {
        let origin: Vec<&str> = key.package.iter().chain(&key.target).map(String::as_str).collect();
        match uses[key.name.as_str()] {
            2.. if !origin.is_empty() => format!("{} ({})", key.name, origin.join("/")),
            _ => key.name.clone(),
        }
    })
    .collect()
}

pub fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Slower => "slower",
        Verdict::Faster => "faster",
        Verdict::Unchanged => "unchanged",
        Verdict::Inconclusive => "inconclusive",
        Verdict::Added => "added",
        Verdict::Removed => "removed",
        Verdict::Failed => "failed",
    }
}

/// A value and its unit.
type Quantity<'a> = (f64, &'a str);

impl<'a> Entry<'a> {
    pub fn changed(&self) -> bool {
        matches!(self.row.verdict, Verdict::Slower | Verdict::Faster)
    }

    /// Whether a reviewer must see it without unfolding anything.
    pub fn matters(&self) -> bool {
        self.blocks_merge()
            || self.changed()
            || self.row.verdict == Verdict::Failed
            || self.row.could_be_much_slower()
            || self.memory_changes().next().is_some()
    }

    /// Whether it runs the same code on both sides, and there is nothing else to say about it.
    pub fn is_untouched(&self) -> bool {
        self.row.code == Some(Code::Same)
            && self.row.verdict == Verdict::Unchanged
            && !self.matters()
    }

    pub fn memory_changes(&self) -> impl Iterator<Item = &'a MetricChange> + use<'a> {
        large_memory_changes(&self.row.metrics)
    }

    /// Whether it is worth a breakdown and charts of its own.
    pub fn merits_details(&self) -> bool {
        self.changed() || (self.imported && !self.row.metrics.is_empty())
    }

    fn blocks_merge(&self) -> bool {
        self.fails || (self.row.gates && self.row.unchecked)
    }

    /// Entries of one class differ only in the size of their change. The worst class is the least.
    pub fn class(&self) -> (bool, bool, Option<usize>) {
        let verdict = VERDICTS.iter().position(|verdict| *verdict == self.row.verdict);
        (!self.blocks_merge(), !self.matters(), verdict)
    }

    fn size(&self) -> f64 {
        match self.row.change {
            Some(change) => change.estimate.abs(),
            // It grew from zero.
            None if self.changed() => f64::INFINITY,
            None => 0.0,
        }
    }

    /// The deciding metric on the base and on the head.
    pub fn quantities(&self) -> [Option<Quantity<'a>>; 2] {
        let row = self.row;
        if let Some(both) = row.metrics.iter().find(|change| change.metric == row.metric) {
            return [both.base, both.head].map(|value| Some((value, both.unit.as_str())));
        }
        [&row.base, &row.head].map(|side: &'a Option<Benchmark>| {
            let metric = side.as_ref()?.metrics.get(&row.metric)?;
            Some((metric.value, metric.unit.as_str()))
        })
    }

    /// `412 µs → 431 µs`.
    pub fn transition(&self) -> String {
        self.transition_in(&self.row.metric, self.quantities())
    }

    /// Two quantities of `metric`. One that was extrapolated never looks exact.
    pub fn transition_in(&self, metric: &str, [base, head]: [Option<Quantity>; 2]) -> String {
        let shown = |quantity: Option<Quantity>, side: &Option<Benchmark>| {
            let (value, unit) = quantity?;
            let coverage = side.as_ref().and_then(|side| side.metrics.get(metric)?.coverage);
            Some(format!("{}{}", coverage.map_or("", |_| "≈"), numbers::quantity(value, unit)))
        };
        numbers::transition(shown(base, &self.row.base), shown(head, &self.row.head))
    }

    /// `+4.6%`, or the difference where the base is zero.
    pub fn change(&self) -> String {
        match (self.row.change, self.quantities()) {
            (Some(change), _) => numbers::change(change.estimate),
            (None, [Some((0.0, unit)), Some((head, head_unit))])
                if unit == head_unit && self.row.verdict != Verdict::Inconclusive =>
            {
                numbers::signed(head, unit)
            }
            (None, [Some(_), Some(_)]) => "n/a".to_owned(),
            (None, _) => String::new(),
        }
    }
}
