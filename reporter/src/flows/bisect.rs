//! `bisect`: gives the search its comparisons, and keeps each so that Ctrl-C loses only one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use paceline_model::{BenchmarkKey, SCHEMA, store};

use super::Flow;
use super::commits::resumable;
use crate::bisect::{
    Bisection, Culprit, Endpoint, Finding, Findings, Found, Keys, Oracle, Spread, is_unsettled,
    search,
};
use crate::comparison::{Comparison, Outcome, Row, Verdict};
use crate::console;
use crate::git::Repository;
use crate::git::lineage::Commit;
use crate::history::{Chain, Ratio, Store};
use crate::settings::Settings;
use crate::text::counted;

/// The comparisons of one bisection.
struct Journal<'a> {
    flow: &'a Flow<'a>,
    /// The commit that has every benchmark in question.
    bad: String,
    /// Holds a file for each, until the bisection has ended.
    folder: PathBuf,
    count: usize,
    /// The latest row for a base, a head and a benchmark, where that was not plainly unchanged.
    rows: BTreeMap<(String, String, BenchmarkKey), Row>,
    /// The commits that have been measured, and those that cannot be.
    working: BTreeSet<String>,
    broken: BTreeSet<String>,
}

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

        let settings = Settings { budget: None, ..self.settings.clone() };
        let request = format!("{:?}", (env!("CARGO_PKG_VERSION"), settings, &self.scope));
        let name = digest(&(request, &good.commit, &bad.commit));
        let journal = Journal {
            flow: self,
            bad: bad.commit.clone(),
            folder: self.project.output.join("bisect").join(name),
            count: 0,
            rows: BTreeMap::new(),
            working: BTreeSet::new(),
            broken: BTreeSet::new(),
        };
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
        self.result.benchmarks = whole.benchmarks;
        let found = self.search(commits, &slower)?;
        self.report(commits, found, None)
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
                let adds_more =
                    |whole: Finding| whole.would_be_slower(whole.unexplained_by(inside()));
                inside().next().is_none() || row.and_then(finding).is_some_and(adds_more)
            });
            self.report(&commits, found, Some(&merge.id))?;
        }
        Ok(())
    }
}

impl Journal<'_> {
    /// Compares the last commit with the first, again in the rows that stay inconclusive.
    fn compare_ends(
        &mut self,
        commits: &[Commit],
        keys: Option<&Keys>,
    ) -> Result<Result<Comparison>> {
        let mut whole = match self.compare(commits, keys, 0)? {
            Ok(whole) => whole,
            failure => return Ok(failure),
        };
        for repeat in 1.. {
            let is_open = |row: &&Row| finding(row).is_some_and(|it| is_unsettled(&it, repeat - 1));
            let open =
                Keys::from_iter(whole.benchmarks.iter().filter(is_open).map(|it| it.key.clone()));
            if open.is_empty() {
                break;
            }
            for row in self.compare(commits, Some(&open), repeat)??.benchmarks {
                whole
                    .benchmarks
                    .iter_mut()
                    .filter(|it| it.key == row.key)
                    .for_each(|it| it.clone_from(&row));
            }
        }
        Ok(Ok(whole))
    }

    /// Compares the last commit with the first. The inner error says why the last cannot be measured.
    fn compare(
        &mut self,
        commits: &[Commit],
        keys: Option<&Keys>,
        repeat: usize,
    ) -> Result<Result<Comparison>> {
        let (base, head) = (&commits[0], &commits[commits.len() - 1]);
        let file = self.folder.join(digest(&(&base.id, &head.id, keys, repeat)) + ".json");
        let kept = fs::read(&file).ok().and_then(|json| serde_json::from_slice(&json).ok());
        self.count += 1;
        let what = format!(
            "step {}: {} against {}, {} apart",
            self.count,
            head.short(),
            base.short(),
            counted(commits.len() - 1, "commit")
        );
        console::status(if kept.is_some() { "Reusing" } else { "Bisecting" }, &what);
        let comparison: Comparison = match kept {
            Some(kept) => kept,
            None => {
                let mut flow = self.flow.clone();
                (flow.scope.only, flow.scope.continuations) = (keys.cloned(), repeat);
                let comparison = match self.measure(flow, &base.id, &head.id)? {
                    Ok(comparison) => comparison,
                    // It has been built before, so the fault is not its own.
                    Err(error) if self.working.contains(&head.id) => return Err(error),
                    failure => return Ok(failure),
                };
                store::write_atomically(&file, &serde_json::to_vec(&comparison)?)?;
                comparison
            }
        };
        self.working.insert(head.id.clone());
        let is_slower = |row: &&Row| finding(row).is_some_and(|it| it.verdict == Verdict::Slower);
        let (slower, all) =
            (comparison.benchmarks.iter().filter(is_slower), &comparison.benchmarks);
        console::status(
            "Found",
            &format!("{} of {} slower", slower.count(), counted(all.len(), "benchmark")),
        );
        for row in
            all.iter().filter(|row| finding(row).is_some_and(|it| it.verdict != Verdict::Unchanged))
        {
            self.rows.insert((base.id.clone(), head.id.clone(), row.key.clone()), row.clone());
        }
        Ok(Ok(comparison))
    }

    /// A benchmark that is younger than `head` runs from the bad commit's sources.
    fn measure(&self, mut flow: Flow, base: &str, head: &str) -> Result<Result<Comparison>> {
        let own = flow.compare_commits(base, head)?;
        let mut missing = flow.scope.only.take().unwrap_or_default();
        let rows = own.iter().flat_map(|it| &it.benchmarks);
        rows.filter(|row| row.verdict != Verdict::Removed)
            .for_each(|it| _ = missing.remove(&it.key));
        if missing.is_empty() || head == self.bad {
            return Ok(own);
        }
        flow.scope.only = Some(missing);
        Ok(match (own, flow.compare_with_benches_of(&self.bad, base, head)?) {
            (Ok(mut own), Ok(borrowed)) => {
                own.benchmarks.retain(|row| row.verdict != Verdict::Removed);
                own.benchmarks.extend(borrowed.benchmarks);
                Ok(own)
            }
            (Err(_), Ok(borrowed)) => Ok(borrowed),
            (own, Err(_)) => own,
        })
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

/// A program whose whole time hides a slower stage is followed by that stage.
fn finding(row: &Row) -> Option<Finding> {
    let slower = [row].into_iter().chain(&row.regions).find(|it| it.verdict == Verdict::Slower);
    let row = slower.unwrap_or(row);
    if row.base_failed || matches!(row.verdict, Verdict::Added | Verdict::Removed | Verdict::Failed)
    {
        return None;
    }
    // A count has no interval, and one that rises from zero has no ratio either.
    let ratio = match row.change {
        Some(change) => Ratio::of(change).unwrap_or(Ratio::new(change.estimate.ln_1p(), 0.0)),
        None if row.verdict == Verdict::Slower => Ratio::new(1.0, f64::INFINITY),
        None => return None,
    };
    Some(Finding { verdict: row.verdict, ratio, threshold: row.threshold })
}

fn findings(comparison: &Comparison) -> impl Iterator<Item = (BenchmarkKey, Finding)> {
    comparison.benchmarks.iter().filter_map(|row| Some((row.key.clone(), finding(row)?)))
}

fn slower_in(comparison: &Comparison) -> Findings {
    findings(comparison).filter(|(_, it)| it.verdict == Verdict::Slower).collect()
}

fn digest(value: &impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
