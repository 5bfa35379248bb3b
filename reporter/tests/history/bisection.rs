//! The search, against made-up commits.

use std::collections::BTreeSet;

use anyhow::Result;
use cargo_paceline::bisect::{Finding, Findings, Found, Keys, Oracle, search};
use cargo_paceline::comparison::Verdict;
use cargo_paceline::history::Ratio;
use fastrand::Rng;
use paceline_model::BenchmarkKey;

use crate::support::{key, normal};

/// What a commit adds to a benchmark, as a logarithm.
type Slowdown = (usize, &'static str, f64);

struct Commits {
    count: usize,
    slowdowns: Vec<Slowdown>,
    recorded: Option<Vec<Slowdown>>,
    broken: BTreeSet<usize>,
    /// The standard error of a first comparison. A repeat halves it.
    noise: f64,
    random: Rng,
    asked: Vec<(usize, usize)>,
}

fn commits(count: usize, slowdowns: &[Slowdown]) -> Commits {
    Commits {
        count,
        slowdowns: slowdowns.to_vec(),
        recorded: None,
        broken: BTreeSet::new(),
        noise: 1e-5,
        random: Rng::with_seed(1),
        asked: Vec::new(),
    }
}

fn between(slowdowns: &[Slowdown], base: usize, head: usize, key: &BenchmarkKey) -> f64 {
    let inside = slowdowns.iter().filter(|it| base < it.0 && it.0 <= head && it.1 == key.name);
    inside.map(|it| it.2).sum()
}

impl Oracle for Commits {
    fn compare(
        &mut self,
        base: usize,
        head: usize,
        keys: &Keys,
        repeat: usize,
    ) -> Result<Findings> {
        self.asked.push((base, head));
        if self.broken.contains(&base) || self.broken.contains(&head) {
            return Ok(Findings::new());
        }
        let error = self.noise / f64::from(1 << repeat);
        let finding = |key: &BenchmarkKey| {
            let log = between(&self.slowdowns, base, head, key) + error * normal(&mut self.random);
            let verdict = match log {
                _ if log.abs() + 1.96 * error < 0.02 => Verdict::Unchanged,
                _ if log.abs() < (3.5 * error).max(0.02) => Verdict::Inconclusive,
                ..0.0 => Verdict::Faster,
                _ => Verdict::Slower,
            };
            (
                key.clone(),
                Finding { verdict, ratio: Ratio::new(log, 1.96 * error), threshold: 0.02 },
            )
        };
        Ok(keys.iter().map(finding).collect())
    }

    fn recorded(&self, base: usize, head: usize, key: &BenchmarkKey) -> Option<Ratio> {
        Some(Ratio::new(between(self.recorded.as_ref()?, base, head, key), 0.001))
    }
}

impl Commits {
    fn search(&mut self) -> Found {
        let keys = self.slowdowns.iter().map(|it| key(it.1)).collect();
        let mut slower = self.compare(0, self.count, &keys, 1).unwrap();
        slower.retain(|_, it| it.verdict == Verdict::Slower);
        self.asked.clear();
        search(self, self.count, &slower).unwrap()
    }
}

fn culprits(found: &Found) -> Vec<(usize, usize, &str)> {
    let confirmed = found.suspects.iter().filter(|it| it.finding.verdict == Verdict::Slower);
    confirmed.map(|it| (it.base, it.head, it.key.name.as_str())).collect()
}

#[test]
fn any_one_culprit_is_found_in_few_steps_and_compared_with_its_parent() {
    for count in [1, 2, 3, 16, 100] {
        for place in 1..=count {
            let mut commits = commits(count, &[(place, "w", 0.05)]);
            let found = commits.search();
            assert_eq!(
                (culprits(&found), &found.remainders[..]),
                (vec![(place - 1, place, "w")], &[][..])
            );
            assert!(commits.asked.contains(&(place - 1, place)));
            assert!(commits.asked.len() <= count.ilog2() as usize + 2, "{:?}", commits.asked);
        }
    }
}

#[test]
fn several_culprits_come_oldest_first_even_beside_an_improvement() {
    let slowdowns =
        [(50, "a", 0.03), (9, "a", 1.0), (9, "b", 0.1), (20, "c", -0.3), (41, "c", 0.5)];
    let found = commits(64, &slowdowns).search();
    assert_eq!(culprits(&found), [(8, 9, "a"), (8, 9, "b"), (40, 41, "c"), (49, 50, "a")]);
    assert_eq!(found.remainders, []);
}

#[test]
fn a_slowdown_that_was_undone_hides_no_later_one() {
    let found = commits(16, &[(3, "w", 0.4), (10, "w", -0.4), (14, "w", 0.1)]).search();
    assert_eq!(culprits(&found), [(2, 3, "w"), (13, 14, "w")]);
}

#[test]
fn commits_that_do_not_build_are_stepped_over() {
    let with_broken = |broken: &[usize]| {
        let mut commits =
            Commits { broken: broken.iter().copied().collect(), ..commits(16, &[(11, "w", 0.05)]) };
        let found = commits.search();
        (found.suspects.len(), found.suspects[0].base, found.suspects[0].head)
    };
    assert_eq!(with_broken(&[4, 5, 6, 7, 8, 9, 12]), (1, 10, 11));
    assert_eq!(with_broken(&[9, 10]), (1, 8, 11));
    assert_eq!(with_broken(&[11]), (1, 10, 12));
    assert_eq!(with_broken(&Vec::from_iter(1..16)), (1, 0, 16));
}

#[test]
fn a_slowdown_in_many_small_steps_is_spread_and_blames_none_of_them() {
    let mut slowdowns = Vec::from_iter((17..=32).map(|place| (place, "w", 0.006)));
    for culprit in [None, Some((60, "w", 0.2))] {
        slowdowns.extend(culprit);
        let found = commits(64, &slowdowns).search();
        assert_eq!(culprits(&found), Vec::from_iter(culprit.map(|_| (59, 60, "w"))));
        let [spread] = &found.remainders[..] else { panic!("{found:?}") };
        assert_eq!((spread.base, spread.head, (spread.ratio.log * 1000.0).round()), (16, 32, 96.0));
    }
}

#[test]
fn a_history_leaves_only_the_confirmation_and_a_wrong_one_only_costs_time() {
    let truth = [(70, "w", 0.05)];
    let mut known = Commits { recorded: Some(truth.to_vec()), ..commits(100, &truth) };
    assert_eq!(culprits(&known.search()), [(69, 70, "w")]);
    assert_eq!(known.asked, [(69, 70)]);
    for wrong in [vec![], vec![(20, "w", 0.05)], vec![(20, "w", 0.5)]] {
        let found = Commits { recorded: Some(wrong), ..commits(100, &truth) }.search();
        assert_eq!((culprits(&found), found.remainders.len()), (vec![(69, 70, "w")], 0));
    }
}

#[test]
fn a_history_that_knows_one_culprit_hides_no_other() {
    let truth = [(3, "w", 0.1), (12, "w", 0.1)];
    let found = Commits { recorded: Some(truth[1..].to_vec()), ..commits(16, &truth) }.search();
    assert_eq!(culprits(&found), [(2, 3, "w"), (11, 12, "w")]);
}

#[test]
fn through_noise_the_culprit_is_found_and_no_other_is_blamed() {
    let (mut right, mut wrong) = (0, 0);
    for seed in 0..500 {
        let place = Rng::with_seed(seed).usize(1..=64);
        let mut noisy = Commits {
            noise: 0.012,
            random: Rng::with_seed(seed),
            ..commits(64, &[(place, "w", 0.05)])
        };
        let found = noisy.search();
        right += usize::from(
            culprits(&found) == [(place - 1, place, "w")] && found.remainders.is_empty(),
        );
        wrong += culprits(&found).iter().filter(|it| it.1 != place).count();
    }
    assert!(right >= 485 && wrong == 0, "{right} right, {wrong} wrong");
}
