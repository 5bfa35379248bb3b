//! `bisect`: runs the search over a repository's commits, and reports what it finds.

mod journal;

use std::fs;

use anyhow::{Context, Result, ensure};
use journal::{Journal, finding};
use paceline_model::{BenchmarkKey, SCHEMA};

use super::Flow;
use super::commits::resumable;
use crate::bisect::{
    Bisection, Culprit, Endpoint, Finding, Findings, Found, Keys, Oracle, Spread, search,
};
use crate::comparison::{Comparison, Outcome, Row, Verdict};
use crate::console;
use crate::git::Repository;
use crate::git::lineage::Commit;
use crate::history::{Chain, Ratio, Store};
use crate::text::counted;

/// A line of commits to search.
struct Line<'a, 'b> {
    journal: &'a mut Journal<'b>,
    commits: &'a [Commit],
    history: Chain,
}

struct Bisector<'a> {
    repository: &'a Repository,
    store: Store<'a>,
    journal: Journal<'a>,
    result: Bisection,
}

impl Flow<'_> {
    pub fn bisect(&self, good: &str, bad: &str) -> Result<Bisection> {
        let repository = Repository::around(&self.project.root)?;
        let mut warnings = Vec::from_iter(repository.unshallow().err().map(|it| format!("{it:#}")));
        let endpoint = |label: &str| {
            anyhow::Ok(Endpoint {
                label: label.to_owned(),
                commit: repository.find_revision(label)?,
            })
        };
        let (mut good, bad) = (endpoint(good)?, endpoint(bad)?);
        let start = repository.common_ancestor(&good.commit, &bad.commit).with_context(|| {
            format!(
                "{} and {} share no history; name two commits of one branch",
                good.label, bad.label
            )
        })?;
        ensure!(
            start != bad.commit,
            "{} has no commit that {} lacks; --good must be the older of the two",
            bad.label,
            good.label
        );
        if start != good.commit {
            let label = start[..7].to_owned();
            warnings.push(format!(
                "{} is not an ancestor of {}, so the search starts where they part, at {label}",
                good.label, bad.label
            ));
            good = Endpoint { label, commit: start };
        }
        let commits = repository.path(&good.commit, &bad.commit)?;
        let mut store = Store::open(&repository, &self.project.root)?;
        // The history only saves time, so the search does without what it cannot fetch.
        _ = store.fetch();

        let journal = Journal::open(self, &good.commit, &bad.commit);
        let result = Bisection {
            schema: SCHEMA,
            verdict: Outcome::Pass,
            errors: Vec::new(),
            warnings,
            good,
            bad,
            commits: commits.len() - 1,
            comparisons: 0,
            culprits: Vec::new(),
            unconfirmed: Vec::new(),
            spread: Vec::new(),
            benchmarks: Vec::new(),
            web_url: repository.web_url(),
        };
        let mut bisector = Bisector { repository: &repository, store, journal, result };
        resumable(bisector.run(&commits))?;
        // The next bisection of these commits is a request to measure again.
        _ = fs::remove_dir_all(&bisector.journal.folder);
        Ok(Bisection { comparisons: bisector.journal.count, ..bisector.result })
    }
}

impl Bisector<'_> {
    fn run(&mut self, commits: &[Commit]) -> Result<()> {
        let whole = self.journal.compare_ends(commits, None)?;
        let whole = whole.with_context(|| format!("cannot measure {}", self.result.bad.label))?;
        let slower = slower_in(&whole);
        let is_open = |row: &&Row| match row.verdict {
            Verdict::Inconclusive => {
                finding(row).is_none_or(|it| it.ratio.high() >= row.threshold.ln_1p())
            }
            verdict => verdict == Verdict::Failed,
        };
        let open = Vec::from_iter(whole.benchmarks.iter().filter(is_open));
        let doubt = open.first().map(|row| {
            let (count, why) =
                (counted(open.len(), "benchmark"), row.reason.as_deref().unwrap_or_default());
            format!(
                "{count} could not be judged between the two commits, such as {}: {why}",
                row.key.name
            )
        });
        if slower.is_empty() {
            self.result.errors = doubt.map_or(whole.errors, |doubt| vec![doubt]);
        } else {
            self.result.warnings.extend(doubt);
        }
        self.result.verdict = match (slower.is_empty(), self.result.errors.is_empty()) {
            (false, _) => Outcome::Fail,
            (true, true) => Outcome::Pass,
            (true, false) => Outcome::Error,
        };
        self.result.warnings.extend(unsearched(&whole.benchmarks, &self.result.good.label));
        let mut edited = slower.clone();
        edited.retain(|key, _| whole.benchmarks.iter().any(|row| row.edited && row.key == *key));
        self.result.benchmarks = whole.benchmarks;
        let mut found = self.search(commits, &slower)?;
        self.search_with_bad_sources(commits, edited, &mut found)?;
        self.report(commits, found, None)
    }

    /// A slowdown may show only with an input that the benchmark was given later. So what is left
    /// unexplained of an edited one is looked for again, as the bad commit runs it.
    fn search_with_bad_sources(
        &mut self,
        commits: &[Commit],
        mut edited: Findings,
        found: &mut Found,
    ) -> Result<()> {
        edited.retain(|key, whole| {
            whole.is_slower_without(found.suspects.iter().filter(|it| it.key == *key))
        });
        self.journal.uses_bad_sources = true;
        // The records were made with each commit's own sources.
        let mut line = Line { journal: &mut self.journal, commits, history: Chain::new([]) };
        let again = search(&mut line, commits.len() - 1, &edited)?;
        self.journal.uses_bad_sources = false;
        found.add(again);
        Ok(())
    }

    fn search(&mut self, commits: &[Commit], slower: &Findings) -> Result<Found> {
        let history = self.store.chain(commits, &self.journal.flow.settings)?.0;
        search(
            &mut Line { journal: &mut self.journal, commits, history },
            commits.len() - 1,
            slower,
        )
    }

    fn report(&mut self, commits: &[Commit], found: Found, merged_by: Option<&str>) -> Result<()> {
        for suspects in found.suspects.chunk_by(|a, b| (a.base, a.head) == (b.base, b.head)) {
            let (base, head) = (&commits[suspects[0].base], &commits[suspects[0].head]);
            let skipped = &commits[suspects[0].base + 1..suspects[0].head];
            let with = |verdict| {
                let chosen = suspects.iter().filter(move |it| it.finding.verdict == verdict);
                Keys::from_iter(chosen.map(|it| it.key.clone()))
            };
            let mut confirmed = with(Verdict::Slower);
            if skipped.is_empty() {
                self.search_merged(base, head, &mut confirmed)?;
            }
            let culprit = |keys: Keys| {
                let row =
                    |key| self.journal.rows.get(&(base.id.clone(), head.id.clone(), key)).cloned();
                (!keys.is_empty()).then(|| Culprit {
                    commit: head.id.clone(),
                    subject: head.subject.clone(),
                    base: base.id.clone(),
                    skipped: skipped.iter().map(|it| it.id.clone()).collect(),
                    merged_by: merged_by.map(str::to_owned),
                    benchmarks: keys.into_iter().filter_map(row).collect(),
                })
            };
            self.result.culprits.extend(culprit(confirmed));
            self.result.unconfirmed.extend(culprit(with(Verdict::Inconclusive)));
        }
        self.result.spread.extend(found.remainders.into_iter().map(|it| Spread {
            key: it.key,
            change: it.ratio.change(),
            after: commits[it.base].id.clone(),
            until: commits[it.head].id.clone(),
            commits: it.head - it.base,
        }));
        Ok(())
    }

    /// Looks among the commits that a merge brought in, and takes from `keys` those that they explain.
    fn search_merged(&mut self, base: &Commit, merge: &Commit, keys: &mut Keys) -> Result<()> {
        for tip in merge.parents.iter().filter(|parent| **parent != base.id) {
            let fork = self.repository.common_ancestor(&base.id, tip);
            let Some(fork) = fork.filter(|fork| fork != tip && !keys.is_empty()) else { continue };
            let commits = self.repository.path(&fork, tip)?;
            let Ok(whole) = self.journal.compare_ends(&commits, Some(keys))? else { continue };
            let mut found = self.search(&commits, &slower_in(&whole))?;
            // The merge is the better answer where its commits give no plain one.
            let unsure = found.suspects.iter().filter(|it| it.finding.verdict != Verdict::Slower);
            let unsure = unsure.map(|it| it.key.clone());
            let unsure = Keys::from_iter(unsure.chain(found.remainders.drain(..).map(|it| it.key)));
            found.suspects.retain(|it| !unsure.contains(&it.key));
            keys.retain(|key| {
                let row = self.journal.rows.get(&(base.id.clone(), merge.id.clone(), key.clone()));
                let inside = || found.suspects.iter().filter(|it| it.key == *key);
                // Resolving a conflict, or joining the two lines, may have added more.
                let adds_more = |whole: Finding| whole.is_slower_without(inside());
                inside().next().is_none() || row.and_then(finding).is_some_and(adds_more)
            });
            self.report(&commits, found, Some(&merge.id))?;
        }
        Ok(())
    }
}

impl Oracle for Line<'_, '_> {
    fn compare(
        &mut self,
        base: usize,
        head: usize,
        keys: &Keys,
        repeat: usize,
    ) -> Result<Findings> {
        let commit = &self.commits[head];
        if self.journal.broken.contains(&commit.id) {
            return Ok(Findings::new());
        }
        match self.journal.compare(&self.commits[base..=head], Some(keys), repeat)? {
            Ok(comparison) => Ok(findings(&comparison).collect()),
            Err(error) => {
                let why = format!("{error:#}");
                let why = why.lines().next().unwrap_or_default();
                console::status("Skipping", &format!("{}: {why}", commit.short()));
                self.journal.broken.insert(commit.id.clone());
                Ok(Findings::new())
            }
        }
    }

    fn recorded(&self, base: usize, head: usize, key: &BenchmarkKey) -> Option<Ratio> {
        self.history.get(key)?.between(base as u32, head as u32)
    }
}

fn findings(comparison: &Comparison) -> impl Iterator<Item = (BenchmarkKey, Finding)> {
    comparison.benchmarks.iter().filter_map(|row| Some((row.key.clone(), finding(row)?)))
}

fn slower_in(comparison: &Comparison) -> Findings {
    findings(comparison).filter(|(_, it)| it.verdict == Verdict::Slower).collect()
}

/// What the report says of the benchmarks that have no time at the good commit.
fn unsearched(rows: &[Row], good: &str) -> Option<String> {
    let added = Vec::from_iter(rows.iter().filter(|row| row.verdict == Verdict::Added));
    let (count, first) = (counted(added.len(), "benchmark"), &added.first()?.key.name);
    Some(format!(
        "the search left out {count} that {good} cannot run, such as {first}; name a later commit with --good"
    ))
}
