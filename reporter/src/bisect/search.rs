//! A binary search that follows each benchmark into every half that made it slower.
//!
//! Commits are known by their places in a line, from the good one at 0. The first half of a range
//! is compared, and the second half is what that leaves of the whole. Only where that is in doubt
//! is the second half compared too. A range that cannot be halved is always compared itself, so no
//! commit is blamed by inference.
//!
//! A half that is faster is followed too, since undoing one slowdown can hide another beside it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use paceline_model::BenchmarkKey;

use crate::comparison::Verdict;
use crate::history::Ratio;

/// How often an inconclusive comparison is made again.
const MAX_REPEATS: usize = 2;
/// With a margin below this share of its threshold, an inconclusive row is simply near the
/// threshold, and a repeat would say the same.
const PRECISE_SHARE: f64 = 0.25;
/// An inconclusive half is followed from this share of the threshold on, as the gate's suspects are.
const SUSPECT_SHARE: f64 = 0.8;

pub type Keys = BTreeSet<BenchmarkKey>;
pub type Findings = BTreeMap<BenchmarkKey, Finding>;

/// One benchmark between two commits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Finding {
    pub verdict: Verdict,
    pub ratio: Ratio,
    /// The smallest change that counts, as a fraction.
    pub threshold: f64,
}

pub trait Oracle {
    /// The paired verdicts. A benchmark that either commit cannot build or run is left out.
    /// `repeat` counts the earlier comparisons of the same commits that were inconclusive.
    fn compare(&mut self, base: usize, head: usize, keys: &Keys, repeat: usize)
    -> Result<Findings>;

    /// What the history has, if it has every commit in between.
    fn recorded(&self, base: usize, head: usize, key: &BenchmarkKey) -> Option<Ratio>;
}

/// A range that cannot be halved, and was slower or may be.
#[derive(Clone, Debug, PartialEq)]
pub struct Suspect {
    pub base: usize,
    pub head: usize,
    pub key: BenchmarkKey,
    pub finding: Finding,
}

/// What no suspect explains, and the range that it lies in.
#[derive(Clone, Debug, PartialEq)]
pub struct Remainder {
    pub key: BenchmarkKey,
    pub ratio: Ratio,
    pub base: usize,
    pub head: usize,
}

#[derive(Debug, Default)]
pub struct Found {
    /// Oldest first.
    pub suspects: Vec<Suspect>,
    pub remainders: Vec<Remainder>,
}

impl Found {
    /// Takes in a second search, in the benchmarks for which that has a suspect.
    pub fn add(&mut self, mut second: Self) {
        let keys = Keys::from_iter(second.suspects.iter().map(|it| it.key.clone()));
        self.remainders.retain(|it| !keys.contains(&it.key));
        self.remainders.extend(second.remainders.into_iter().filter(|it| keys.contains(&it.key)));
        let place = |it: &Suspect| (it.head, it.base, it.key.clone());
        second.suspects.append(&mut self.suspects);
        second.suspects.sort_by_key(place);
        second.suspects.dedup_by_key(|it| place(it));
        self.suspects = second.suspects;
    }
}

/// Whether measuring it again could settle it.
pub fn is_unsettled(finding: &Finding, repeats: usize) -> bool {
    finding.verdict == Verdict::Inconclusive
        && repeats < MAX_REPEATS
        && finding.ratio.high() >= finding.limit()
        && finding.ratio.margin() > PRECISE_SHARE * finding.limit()
}

impl Finding {
    fn limit(&self) -> f64 {
        self.threshold.ln_1p()
    }

    fn is_suspect(&self) -> bool {
        self.verdict == Verdict::Slower
            || self.verdict == Verdict::Inconclusive
                && self.ratio.log >= SUSPECT_SHARE * self.limit()
    }

    /// What these suspects leave of this finding's ratio.
    fn unexplained_by<'a>(&self, suspects: impl Iterator<Item = &'a Suspect>) -> Ratio {
        suspects.fold(self.ratio, |rest, it| rest - it.finding.ratio)
    }

    /// Whether what these suspects leave is still surely past the threshold.
    pub fn is_slower_without<'a>(&self, suspects: impl Iterator<Item = &'a Suspect>) -> bool {
        self.inferred(self.unexplained_by(suspects)).is_some_and(|it| it.verdict == Verdict::Slower)
    }

    /// The finding for a ratio that was worked out and not measured, if it leaves no doubt.
    fn inferred(&self, ratio: Ratio) -> Option<Self> {
        let verdict = if ratio.log <= -self.limit() && ratio.high() < 0.0 {
            Verdict::Faster
        } else if ratio.high() < self.limit() {
            Verdict::Unchanged
        } else if ratio.log >= self.limit() && ratio.low() > 0.0 {
            Verdict::Slower
        } else {
            return None;
        };
        Some(Self { verdict, ratio, ..*self })
    }
}

/// `slower` holds the benchmarks that are slower at the place `bad` than at 0.
pub fn search(oracle: &mut impl Oracle, bad: usize, slower: &Findings) -> Result<Found> {
    let mut search = Search {
        oracle,
        uses_history: true,
        measured: BTreeMap::new(),
        suspects: Vec::new(),
        slight: Vec::new(),
        refuted: Keys::new(),
    };
    search.narrow(0, bad, slower.clone(), BTreeSet::new())?;

    // A record may be wrong, or from a machine on which the slowdown does not show.
    let mut misled = slower.clone();
    misled.retain(|key, whole| {
        let error = search.oracle.recorded(0, bad, key).map(|it| it - whole.ratio);
        let agrees = error.is_some_and(|it| it.log.abs() <= it.margin() + whole.limit() / 2.0);
        let is_trusted = agrees && !search.refuted.contains(key);
        let is_left = whole.is_slower_without(search.suspects_of(key));
        !is_trusted && (is_left || search.remainder(key, whole, bad).is_some())
    });
    search.suspects.retain(|it| !misled.contains_key(&it.key));
    search.slight.retain(|(key, ..)| !misled.contains_key(key));
    search.uses_history = false;
    search.narrow(0, bad, misled, BTreeSet::new())?;

    let remainders = slower.iter().filter_map(|(key, it)| search.remainder(key, it, bad)).collect();
    search.suspects.sort_by_key(|it| (it.head, it.base));
    Ok(Found { suspects: search.suspects, remainders })
}

struct Search<'a, O> {
    oracle: &'a mut O,
    uses_history: bool,
    measured: BTreeMap<(usize, usize), BTreeMap<BenchmarkKey, Option<Finding>>>,
    suspects: Vec<Suspect>,
    /// The ranges that are slower, but by less than the threshold.
    slight: Vec<(BenchmarkKey, usize, usize)>,
    /// The benchmarks that were followed to a commit which then proved not to be slower.
    refuted: Keys,
}

impl<O: Oracle> Search<'_, O> {
    /// `skipped` holds the places at which these benchmarks cannot be measured.
    fn narrow(
        &mut self,
        good: usize,
        bad: usize,
        mut changed: Findings,
        skipped: BTreeSet<usize>,
    ) -> Result<()> {
        if changed.is_empty() {
            return Ok(());
        }
        let Some(middle) = midpoint(good, bad, &skipped) else {
            changed.retain(|_, finding| finding.is_suspect());
            let findings = self.measure(good, bad, changed.keys().cloned().collect())?;
            let suspect = |(key, finding)| Suspect { base: good, head: bad, key, finding };
            let mut followed = self.keep_changed(good, bad, findings);
            followed.retain(|_, finding| finding.is_suspect());
            self.refuted.extend(changed.into_keys().filter(|key| !followed.contains_key(key)));
            self.suspects.extend(followed.into_iter().map(suspect));
            return Ok(());
        };
        let first = self.estimate(good, middle, &changed)?;
        let (mut second, mut doubtful, mut unmeasured) =
            <(Findings, Findings, Findings)>::default();
        for (key, whole) in changed {
            match first.get(&key).map(|it| whole.inferred(whole.ratio - it.ratio)) {
                Some(Some(rest)) => second.insert(key, rest),
                Some(None) => doubtful.insert(key, whole),
                None => unmeasured.insert(key, whole),
            };
        }
        second.extend(self.estimate(middle, bad, &doubtful)?);

        let first = self.keep_changed(good, middle, first);
        self.narrow(good, middle, first, skipped.clone())?;
        let second = self.keep_changed(middle, bad, second);
        self.narrow(middle, bad, second, skipped.clone())?;
        self.narrow(good, bad, unmeasured, skipped.into_iter().chain([middle]).collect())
    }

    fn keep_changed(&mut self, base: usize, head: usize, mut findings: Findings) -> Findings {
        findings.retain(|key, finding| {
            if !finding.is_suspect() && finding.ratio.low() > 0.0 {
                self.slight.push((key.clone(), base, head));
            }
            finding.is_suspect() || finding.verdict == Verdict::Faster
        });
        findings
    }

    /// From the history where that leaves no doubt, and otherwise by measuring.
    fn estimate(&mut self, base: usize, head: usize, wanted: &Findings) -> Result<Findings> {
        let (mut findings, mut unknown) = (Findings::new(), Keys::new());
        for (key, whole) in wanted {
            let recorded = self.oracle.recorded(base, head, key).filter(|_| self.uses_history);
            match recorded.and_then(|ratio| whole.inferred(ratio)) {
                Some(finding) => _ = findings.insert(key.clone(), finding),
                None => _ = unknown.insert(key.clone()),
            }
        }
        findings.extend(self.measure(base, head, unknown)?);
        Ok(findings)
    }

    fn measure(&mut self, base: usize, head: usize, keys: Keys) -> Result<Findings> {
        let measured = self.measured.entry((base, head)).or_default();
        let mut open =
            Keys::from_iter(keys.iter().filter(|it| !measured.contains_key(it)).cloned());
        let mut repeat = 0;
        while !open.is_empty() {
            let findings = self.oracle.compare(base, head, &open, repeat)?;
            open.retain(|key| {
                let (known, new) = (measured.entry(key.clone()).or_default(), findings.get(key));
                *known = new.copied().or(*known);
                new.is_some_and(|it| is_unsettled(it, repeat))
            });
            repeat += 1;
        }
        Ok(keys.into_iter().filter_map(|key| measured[&key].map(|it| (key, it))).collect())
    }

    fn suspects_of(&self, key: &BenchmarkKey) -> impl Iterator<Item = &Suspect> {
        self.suspects.iter().filter(move |it| it.key == *key)
    }

    fn remainder(&self, key: &BenchmarkKey, whole: &Finding, bad: usize) -> Option<Remainder> {
        let ratio = whole.unexplained_by(self.suspects_of(key));
        let ranges = || self.slight.iter().filter(|(of, ..)| of == key);
        // Beside a culprit, a remainder that no range shows is only the error in the culprit's size.
        let is_real = self.suspects_of(key).next().is_none()
            || whole.is_slower_without(self.suspects_of(key)) && ranges().next().is_some();
        is_real.then(|| Remainder {
            key: key.clone(),
            ratio,
            base: ranges().map(|it| it.1).min().unwrap_or(0),
            head: ranges().map(|it| it.2).max().unwrap_or(bad),
        })
    }
}

/// The middle of the longest run of untried commits. Those next to one that does not build are
/// likely not to build either.
fn midpoint(good: usize, bad: usize, skipped: &BTreeSet<usize>) -> Option<usize> {
    let inside = skipped.range(good + 1..bad).copied();
    let bounds = Vec::from_iter([good].into_iter().chain(inside).chain([bad]));
    let longest = bounds.windows(2).max_by_key(|run| run[1] - run[0])?;
    (longest[1] - longest[0] > 1).then(|| longest[0].midpoint(longest[1]))
}
