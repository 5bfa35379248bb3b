//! Whether a benchmark has drifted, and whether its chain can be trusted to say.

use super::{Entry, Ratio, Series};
use crate::comparison::Verdict;
use crate::settings::Settings;
use crate::settings::values::Percent;

const DEFAULT_THRESHOLD: f64 = 0.05;
/// The most direct records that one commit gets for one benchmark.
pub const MAX_DIRECT_RECORDS: usize = 3;
/// A drift of just the threshold is measured below it half of the time. So it counts once its
/// estimate is near the threshold, and at least this share of it, as for a suspect of the gate.
const REACHING_SHARE: f64 = 0.8;
/// Near is within this many margins, which is about three standard errors.
const NEAR_MARGINS: f64 = 1.5;
/// A chain is suspect from this share of the threshold on, since its steps were mostly measured
/// in one layout, whose effect their intervals leave out.
const SUSPECT_SHARE: f64 = 0.5;
/// A chain has become uncertain when the steps since its last direct record have gathered a margin
/// of this share of the threshold.
const UNCERTAIN_SHARE: f64 = 0.5;
/// A direct record near the threshold is repeated until its margin is below this share of it.
const PRECISE_SHARE: f64 = 0.1;
/// Without a direct record, a chain must be this many margins, about four standard errors, past
/// half the threshold. It is looked at after every commit, and its steps were never confirmed.
const SURE_MARGINS: f64 = 2.0;

/// As a fraction. A benchmark whose rule says that it is noisy has no smaller one than that rule's.
pub fn drift_threshold(settings: &Settings, benchmark: &str) -> f64 {
    let rules = || settings.rules.iter().rev().filter(|rule| rule.matches(benchmark));
    let general = settings.drift_threshold.map_or(DEFAULT_THRESHOLD, Percent::fraction);
    let of_steps = rules().find_map(|rule| rule.threshold).map_or(0.0, Percent::fraction);
    rules().find_map(|rule| rule.drift_threshold).map_or(general.max(of_steps), Percent::fraction)
}

/// Why a series has no plain answer, or what its answer leaves out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    NeverMeasured,
    /// It has no number after this place.
    EndsEarly(u32),
    /// It has no number before this place.
    StartsLate(u32),
    Gap,
    Unconfirmed,
    TooWide,
}

fn reaches(ratio: Ratio, limit: f64) -> bool {
    ratio.log >= (REACHING_SHARE * limit).max(limit - NEAR_MARGINS * ratio.margin())
}

impl Series {
    /// `end` is the place of the chain's latest record.
    pub fn judge(&self, threshold: f64, end: u32) -> (Verdict, Option<Doubt>) {
        let (limit, level) = (threshold.ln_1p(), self.level);
        let start = match (self.latest, self.start) {
            ((_, Entry::Removed), _) => return (Verdict::Removed, None),
            ((place, Entry::Failed), _) if place == end => return (Verdict::Failed, None),
            (_, None) => return (Verdict::Inconclusive, Some(Doubt::NeverMeasured)),
            (_, Some(start)) => start,
        };
        let late = level.starts_late.then_some(Doubt::StartsLate(start));
        let missing = (self.end < end)
            .then_some(Doubt::EndsEarly(self.end))
            .or(level.has_gap.then_some(Doubt::Gap))
            .or(late.filter(|_| !self.is_new));
        for (direction, verdict) in [(1.0, Verdict::Slower), (-1.0, Verdict::Faster)] {
            let total = level.total.towards(direction);
            let settled = total.log - (f64::from(level.unconfirmed) * direction).max(0.0);
            let is_sure = settled - SURE_MARGINS * total.margin() >= limit / 2.0;
            if reaches(total, limit)
                && (self.is_confirmed(direction, limit) || is_sure && missing.is_none())
            {
                return (verdict, missing.or(late));
            }
        }
        let size = level.total.towards(level.total.log.signum());
        match missing {
            Some(doubt) => (Verdict::Inconclusive, Some(doubt)),
            None if reaches(size, limit) => (Verdict::Inconclusive, Some(Doubt::Unconfirmed)),
            None if size.high() >= limit => (Verdict::Inconclusive, Some(Doubt::TooWide)),
            None if self.is_new && late.is_some() => (Verdict::Added, late),
            None => (Verdict::Unchanged, None),
        }
    }

    /// Whether its latest direct comparison with the start found it past the limit.
    fn is_confirmed(&self, direction: f64, limit: f64) -> bool {
        let verdict = if direction > 0.0 { Verdict::Slower } else { Verdict::Faster };
        let measured = self.direct.filter(|it| it.base == 0).and_then(|it| it.measurement);
        measured
            .is_some_and(|it| it.verdict == verdict && reaches(it.ratio.towards(direction), limit))
    }

    /// Whether the commit at `place`, the chain's latest, should be compared with the start.
    pub fn needs_direct_record(&self, threshold: f64, place: u32) -> bool {
        if matches!(self.latest.1, Entry::Removed | Entry::Failed) {
            return false;
        }
        let (limit, direction) = (threshold.ln_1p(), self.level.total.log.signum());
        let size = self.level.total.towards(direction);
        let is_confirmed = self.is_confirmed(direction, limit);
        if let Some(direct) = self.direct.filter(|it| it.place == place) {
            let is_near = (size.log - limit).abs() < NEAR_MARGINS * size.margin();
            return direct.count < MAX_DIRECT_RECORDS
                && direct.measurement.is_some()
                && size.margin() > PRECISE_SHARE * limit
                && (is_near || size.log >= limit && !is_confirmed);
        }
        let since = self.since_direct;
        let gathered = Ratio { log: 0.0, variance: since.variance }.margin();
        let is_settled = is_confirmed && size.low() >= limit;
        let is_suspect = !is_settled && (size.log >= SUSPECT_SHARE * limit || size.high() >= limit);
        since.has_gap || gathered > UNCERTAIN_SHARE * limit || since.has_moved && is_suspect
    }
}
