//! Histories of 500 commits and 100 benchmarks, recorded on machines of changing speed.
//!
//! `HISTORIES=400 cargo test --test history simulation -- --nocapture` gives more exact rates.

use cargo_paceline::comparison::Verdict;
use cargo_paceline::history::{Chain, Entry, MAX_DIRECT_RECORDS, Measurement, Ratio, Record};
use fastrand::Rng;

use crate::support::{hash, key, normal};

const COMMITS: u32 = 500;
const BENCHMARKS: usize = 100;
/// The first benchmarks each drift by just the threshold, over commits of their own.
const DRIFTING: usize = 10;
const DRIFT_COMMITS: u32 = 20;
const THRESHOLD: f64 = 0.05;
const GATE_THRESHOLD: f64 = 0.02;
/// The share of the commits that touch a benchmark's code, and of those whose job is lost.
const TOUCHING: f64 = 0.1;
const LOST: f64 = 0.01;
/// The standard deviation of what a build's layout does to a benchmark, which no interval shows.
const LAYOUT: f64 = 0.007;

/// A benchmark at a commit.
#[derive(Clone, Copy, Default)]
struct Build {
    /// The logarithms of its true cost, and of what its layout adds.
    cost: f64,
    layout: f64,
    edits: u32,
}

/// Each job gets another machine.
struct Machine {
    random: Rng,
    /// The logarithm of its slowness, which wanders while it measures.
    slowness: f64,
    noise: f64,
}

impl Machine {
    fn new(random: &mut Rng) -> Self {
        Self {
            slowness: 0.3 * normal(random),
            noise: 0.005 + 0.015 * random.f64(),
            random: random.fork(),
        }
    }

    /// Takes pairs of times until there are eight and `is_settled`, or too many.
    fn rounds(&mut self, costs: [f64; 2], is_settled: impl Fn(Ratio) -> bool) -> Ratio {
        let (mut count, mut sum, mut squares) = (0.0, 0.0, 0.0);
        loop {
            self.slowness += 0.02 * normal(&mut self.random);
            let [base, head] =
                costs.map(|it| it + self.slowness + self.noise * normal(&mut self.random));
            (count, sum, squares) =
                (count + 1.0, sum + head - base, squares + (head - base).powi(2));
            let variance = (squares - sum * sum / count) / (count - 1.0) / count;
            // Student's quantile, near enough.
            let ratio = Ratio::new(sum / count, (1.96 + 3.0 / count) * variance.sqrt());
            if count >= 8.0 && is_settled(ratio) || count >= 96.0 {
                return ratio;
            }
        }
    }

    /// As the gate does: screening in one layout, and confirming a suspect over many.
    fn compare(&mut self, base: Build, head: Build) -> Entry {
        if base.edits == head.edits {
            return Entry::Same;
        }
        let is_clear = |it: Ratio| it.log.abs() + it.margin() < GATE_THRESHOLD;
        let is_suspect = |it: Ratio| it.log.abs() > it.margin().max(0.8 * GATE_THRESHOLD);
        let is_confirmed = |it: Ratio| it.log.abs() > (2.0 * it.margin()).max(GATE_THRESHOLD);
        let costs = [base, head].map(|it| it.cost + it.layout);
        let mut ratio = self.rounds(costs, |it| is_clear(it) || is_suspect(it));
        if !is_clear(ratio) {
            ratio = self.rounds([base.cost, head.cost], |it| is_clear(it) || is_confirmed(it));
        }
        let verdict = match (is_confirmed(ratio), ratio.log > 0.0) {
            (true, true) => Verdict::Slower,
            (true, false) => Verdict::Faster,
            _ if is_clear(ratio) => Verdict::Unchanged,
            _ => Verdict::Inconclusive,
        };
        Entry::Measured(Measurement { ratio, verdict, cause: None })
    }
}

#[derive(Default)]
struct Tally {
    /// Drifts that are `slower` at the commit that completes them, and at the last commit.
    found_at_once: usize,
    found_at_end: usize,
    has_false_alarm: bool,
    measured_steps: usize,
    measured_directly: usize,
}

fn simulate(seed: u64) -> Tally {
    let (mut random, mut tally) = (Rng::with_seed(seed), Tally::default());
    let hashes = Vec::from_iter((0..=COMMITS).map(hash));
    let keys = Vec::from_iter((0..BENCHMARKS).map(|index| key(&format!("{index:03}"))));
    let onsets = Vec::from_iter((0..DRIFTING).map(|_| random.u32(1..=COMMITS - DRIFT_COMMITS)));
    let mut chain = Chain::new(hashes.iter().map(String::as_str));
    let release = [Build::default(); BENCHMARKS];
    let (mut builds, mut recorded) = (release, (0, release));
    let mut step = Record::new("", "");
    keys.iter().for_each(|key| step.insert(key, Entry::Same));
    for place in 1..=COMMITS {
        for (index, build) in builds.iter_mut().enumerate() {
            let drifts =
                onsets.get(index).is_some_and(|it| (*it..it + DRIFT_COMMITS).contains(&place));
            if drifts || random.f64() < TOUCHING {
                build.cost +=
                    if drifts { THRESHOLD.ln_1p() / f64::from(DRIFT_COMMITS) } else { 0.0 };
                (build.layout, build.edits) = (LAYOUT * normal(&mut random), build.edits + 1);
            }
        }
        let completes =
            |index: usize| onsets.get(index).is_some_and(|it| it + DRIFT_COMMITS - 1 == place);
        if random.f64() < LOST && place < COMMITS && !(0..DRIFTING).any(completes) {
            continue;
        }

        let mut machine = Machine::new(&mut random);
        (step.base, step.commit) = (hash(recorded.0), hash(place));
        let entries = step.targets[0].benchmarks.values_mut().flat_map(|it| it.values_mut());
        for (index, entry) in entries.enumerate() {
            *entry = machine.compare(recorded.1[index], builds[index]);
            tally.measured_steps += usize::from(*entry != Entry::Same);
        }
        chain.add(std::slice::from_ref(&step));
        recorded = (place, builds);
        let mut due = Vec::from_iter(0..BENCHMARKS);
        for _ in 0..MAX_DIRECT_RECORDS {
            let mut direct = Record { direct: true, ..Record::new(&hashes[0], &step.commit) };
            due.retain(|index| chain.series[*index].needs_direct_record(THRESHOLD, place));
            for &index in &due {
                direct.insert(&keys[index], machine.compare(release[index], builds[index]));
            }
            tally.measured_directly += due.len();
            chain.add(&[direct]);
        }

        for (index, series) in chain.series.iter().enumerate() {
            let verdict = series.judge(THRESHOLD, place).0;
            let is_found = usize::from(verdict == Verdict::Slower && index < DRIFTING);
            tally.found_at_once += if completes(index) { is_found } else { 0 };
            tally.found_at_end += if place == COMMITS { is_found } else { 0 };
            tally.has_false_alarm |= verdict == Verdict::Faster
                || verdict == Verdict::Slower && builds[index].cost == 0.0;
        }
    }
    tally
}

#[test]
fn a_slow_drift_is_found_and_noise_is_not_taken_for_one() {
    let count: u64 = std::env::var("HISTORIES").map_or(20, |it| it.parse().unwrap());
    let tallies = Vec::from_iter((0..count).map(simulate));
    let sum = |of: fn(&Tally) -> usize| tallies.iter().map(of).sum::<usize>();
    let drifts = tallies.len() * DRIFTING;
    let (at_once, at_end) = (sum(|it| it.found_at_once), sum(|it| it.found_at_end));
    let false_alarms = sum(|it| it.has_false_alarm.into());
    let (steps, directs) = (sum(|it| it.measured_steps), sum(|it| it.measured_directly));
    println!(
        "of {drifts} drifts, {at_once} were found at once and {at_end} at the end; \
         {false_alarms} of {count} histories had a false alarm; {steps} steps took {directs} direct measurements"
    );
    assert!(at_once * 100 >= drifts * 95 && at_end * 100 >= drifts * 95);
    assert!(false_alarms * 20 <= tallies.len());
    assert!(directs < steps, "correcting the chains must cost less than making them");
}
