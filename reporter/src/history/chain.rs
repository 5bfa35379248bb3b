//! Multiplies the recorded ratios along a line of commits.

use std::collections::HashMap;

use paceline_model::BenchmarkKey;

use super::{Entry, Measurement, Ratio, Record, RecordedCause};
use crate::comparison::Verdict;

/// Every benchmark over a line of commits, each known by its place. Place 0 is the start.
pub struct Chain {
    places: HashMap<String, u32>,
    by_key: HashMap<BenchmarkKey, usize>,
    pub series: Vec<Series>,
    pub causes: Vec<RecordedCause>,
    /// The places that have a record, in order.
    pub recorded: Vec<u32>,
}

/// One benchmark over the commits.
pub struct Series {
    pub key: BenchmarkKey,
    pub points: Vec<Point>,
    /// The place from which it was measured, or `None` if it has not been yet.
    pub start: Option<u32>,
    /// The place up to which it was.
    pub(super) end: u32,
    pub(super) level: Level,
    /// The start's commit lacks it or cannot run it, so its change counts from its own `start`.
    pub(super) is_new: bool,
    /// The latest step that lists it, and what that says.
    pub(super) latest: (u32, Entry),
    pub(super) direct: Option<Direct>,
    pub(super) since_direct: SinceDirect,
}

#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub place: u32,
    /// `None` where only a direct record measured it.
    pub step: Option<Step>,
    pub(super) level: Level,
    /// A direct record gave its total.
    pub is_direct: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The place that it starts from.
    pub base: u32,
    /// Its cause is a place in the chain's `causes`.
    pub measurement: Measurement,
    pub has_same_code: bool,
}

/// Where a benchmark stands, against the start.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Level {
    pub total: Ratio,
    /// The part of the total's logarithm that comes from inconclusive measurements.
    pub unconfirmed: f32,
    /// The total lacks some commits in its middle.
    pub has_gap: bool,
    /// The total lacks the first commits.
    pub starts_late: bool,
}

/// The latest direct records of a benchmark, which are all of one pair of commits.
#[derive(Clone, Copy)]
pub(super) struct Direct {
    pub base: u32,
    pub place: u32,
    pub count: usize,
    /// Pooled over the records. `None` if the release could not run it.
    pub measurement: Option<Measurement>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct SinceDirect {
    pub variance: f64,
    pub has_moved: bool,
    pub has_gap: bool,
}

impl Point {
    /// The change since the series' start.
    pub fn total(&self) -> Ratio {
        self.level.total
    }
}

impl Chain {
    /// Takes the commits' hashes, oldest first.
    pub fn new<'a>(commits: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            places: commits.into_iter().map(str::to_owned).zip(0..).collect(),
            by_key: HashMap::new(),
            series: Vec::new(),
            causes: Vec::new(),
            recorded: Vec::new(),
        }
    }

    pub fn get(&self, key: &BenchmarkKey) -> Option<&Series> {
        Some(&self.series[*self.by_key.get(key)?])
    }

    /// The place of the latest record.
    pub fn end(&self) -> u32 {
        self.recorded.last().copied().unwrap_or_default()
    }

    /// Takes the records of one commit. Commits must come oldest first.
    pub fn add(&mut self, records: &[Record]) {
        let mut records = Vec::from_iter(records);
        // Where two steps list a benchmark, the first counts, and the shortest says most.
        records
            .sort_by_key(|it| (it.direct, std::cmp::Reverse(self.places.get(&it.base).copied())));
        records.into_iter().for_each(|record| self.add_one(record));
    }

    fn add_one(&mut self, record: &Record) {
        let Some(&place) = self.places.get(&record.commit) else { return };
        let base = self.places.get(&record.base).copied().filter(|base| *base < place);
        if record.direct && base.is_none() {
            return;
        }
        if place > self.end() {
            self.recorded.push(place);
        }
        let (first_cause, cause_count) = (self.causes.len() as u32, record.causes.len() as u32);
        self.causes.extend_from_slice(&record.causes);
        let mut next = 0;
        record.for_each(|key, mut entry| {
            if let Entry::Measured(Measurement { cause, .. }) = &mut entry {
                *cause = cause.filter(|it| *it < cause_count).map(|it| first_cause + it);
            }
            // Records mostly list the same benchmarks in the same order, which saves hashing each.
            let expected = self.series.get(next).is_some_and(|it| it.key == *key).then_some(next);
            let index = expected.or_else(|| self.by_key.get(key).copied()).unwrap_or_else(|| {
                self.by_key.insert(key.clone(), self.series.len());
                self.series.push(Series::new(key.clone()));
                self.series.len() - 1
            });
            next = index + 1;
            match base {
                Some(base) if record.direct => self.series[index].add_direct(base, place, entry),
                _ => self.series[index].add_step(base, place, entry),
            }
        });
    }
}

impl Series {
    fn new(key: BenchmarkKey) -> Self {
        Self {
            key,
            points: Vec::new(),
            start: None,
            end: 0,
            level: Level::default(),
            is_new: false,
            latest: (0, Entry::Unmeasured),
            direct: None,
            since_direct: SinceDirect::default(),
        }
    }

    /// The change since its start.
    pub fn total(&self) -> Ratio {
        self.level.total
    }

    /// The product of the steps from one place to another, if they leave no commit out.
    pub fn between(&self, base: u32, head: u32) -> Option<Ratio> {
        let first = self.points.partition_point(|point| point.place <= base);
        let (mut reached, mut product) = (base, Ratio::default());
        for point in self.points[first..].iter().take_while(|point| point.place <= head) {
            let step = point.step.filter(|step| step.base == reached)?;
            (reached, product) = (point.place, product + step.measurement.ratio);
        }
        (reached == head).then_some(product)
    }

    /// `base` is `None` for a commit that is not on the line.
    fn add_step(&mut self, base: Option<u32>, place: u32, entry: Entry) {
        if self.start.is_some() && self.end >= place {
            return;
        }
        self.latest = (place, entry);
        let mut measurement = match entry.measurement() {
            Some(measurement) => measurement,
            None if entry == Entry::Added => {
                self.is_new |= self.start.is_none();
                return self.skip_to(place);
            }
            None => {
                let is_gap = matches!(entry, Entry::BaseFailed | Entry::Unmeasured);
                self.since_direct.has_gap |= is_gap && place > 0;
                return;
            }
        };
        let Some(mut base) = base else { return self.skip_to(place) };
        let mut has_same_code = entry == Entry::Same;
        if self.start.is_none() || base > self.end {
            self.skip_to(base);
        } else if base < self.end {
            // It spans commits whose own records came later. What is left is its own.
            let Some(known) = self.between(base, self.end) else { return self.skip_to(place) };
            if known != Ratio::default() {
                measurement = remainder(measurement, known);
                has_same_code = false;
            }
            base = self.end;
        }
        self.level = self.level.after(measurement);
        if base == 0 {
            // The first step is itself a comparison with the start.
            self.direct = Some(Direct { base, place, count: 1, measurement: Some(measurement) });
        } else {
            self.since_direct.variance += measurement.ratio.variance;
            self.since_direct.has_moved |= !has_same_code;
        }
        let step = Some(Step { base, measurement, has_same_code });
        self.points.push(Point { place, step, level: self.level, is_direct: false });
        self.end = place;
    }

    /// Goes on from `place`, with nothing known of the commits since the last point.
    fn skip_to(&mut self, place: u32) {
        match self.start {
            Some(_) => self.level.has_gap = true,
            None => (self.start, self.level.starts_late) = (Some(place), place > 0),
        }
        let is_just_added = self.is_new && self.start == Some(place);
        self.since_direct.has_gap |= place > 0 && !is_just_added;
        self.end = place;
    }

    fn add_direct(&mut self, base: u32, place: u32, entry: Entry) {
        // These say nothing of the release, so the comparison with it is still due.
        if matches!(entry, Entry::Failed | Entry::Unmeasured) {
            return;
        }
        let earlier = self.direct.filter(|it| (it.base, it.place) == (base, place));
        let measurement = match (earlier.and_then(|it| it.measurement), entry.measurement()) {
            (Some(first), Some(second)) => Some(pooled(first, second)),
            (first, second) => first.or(second),
        };
        let count = earlier.map_or(0, |it| it.count) + 1;
        self.direct = Some(Direct { base, place, count, measurement });
        self.since_direct = SinceDirect::default();
        let Some(measurement) = measurement else {
            self.is_new |= base == 0 && self.level.starts_late;
            return;
        };
        let at_base = match self.points.binary_search_by_key(&base, |point| point.place) {
            Ok(index) => self.points[index].level,
            Err(_) if base == 0 => Level::default(),
            Err(_) => return,
        };
        if base == 0 {
            (self.start, self.is_new) = (Some(0), false);
        }
        self.level = at_base.after(measurement);
        let step = self.points.pop_if(|point| point.place == place).and_then(|point| point.step);
        self.points.push(Point { place, step, level: self.level, is_direct: true });
        self.end = place;
        if self.latest.0 < place {
            self.latest = (place, entry);
        }
    }
}

impl Level {
    fn after(self, Measurement { ratio, verdict, .. }: Measurement) -> Self {
        let doubtful = if verdict == Verdict::Inconclusive { ratio.log as f32 } else { 0.0 };
        Self { total: self.total + ratio, unconfirmed: self.unconfirmed + doubtful, ..self }
    }
}

/// The verdict and the cause of the whole stay with what is left, if that is most of it.
fn remainder(whole: Measurement, known: Ratio) -> Measurement {
    let ratio = whole.ratio - known;
    if ratio.log.abs() > known.log.abs() && ratio.log * whole.ratio.log > 0.0 {
        return Measurement { ratio, ..whole };
    }
    let verdict = if ratio.log.abs() > ratio.margin() && whole.verdict == Verdict::Inconclusive {
        Verdict::Inconclusive
    } else {
        Verdict::Unchanged
    };
    Measurement { ratio, verdict, cause: None }
}

/// A repeat takes its own share of the chance of a false alarm, so either may confirm a change.
fn pooled(first: Measurement, second: Measurement) -> Measurement {
    let ranked = [Verdict::Slower, Verdict::Faster, Verdict::Unchanged];
    let verdict = ranked.into_iter().find(|it| [first.verdict, second.verdict].contains(it));
    Measurement {
        ratio: first.ratio.pooled(second.ratio),
        verdict: verdict.unwrap_or(Verdict::Inconclusive),
        cause: first.cause.or(second.cause),
    }
}
