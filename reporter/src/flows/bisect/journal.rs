//! Makes a bisection's comparisons, and keeps each so that Ctrl-C loses only one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use paceline_model::{BenchmarkKey, store};

use crate::bisect::{Finding, Keys, is_unsettled};
use crate::comparison::{Comparison, Row, Verdict};
use crate::console;
use crate::flows::Flow;
use crate::git::lineage::Commit;
use crate::history::Ratio;
use crate::settings::Settings;
use crate::text::counted;
use crate::variant::digest;

/// The comparisons of one bisection.
pub struct Journal<'a> {
    pub flow: &'a Flow<'a>,
    /// The commit that has every benchmark in question.
    bad: String,
    /// Whether every step runs that commit's bench sources, and not only one that lacks a benchmark.
    pub uses_bad_sources: bool,
    /// Holds a file for each, until the bisection has ended.
    pub folder: PathBuf,
    pub count: usize,
    /// The latest row for a base, a head and a benchmark, where that was not plainly unchanged.
    pub rows: BTreeMap<(String, String, BenchmarkKey), Row>,
    /// The commits that have been measured, and those that cannot be.
    working: BTreeSet<String>,
    pub broken: BTreeSet<String>,
}

impl<'a> Journal<'a> {
    /// It finds the comparisons of an interrupted bisection with the same commits and settings.
    pub fn open(flow: &'a Flow<'a>, good: &str, bad: &str) -> Self {
        let settings = Settings { budget: None, ..flow.settings.clone() };
        let request = format!("{:?}", (env!("CARGO_PKG_VERSION"), settings, &flow.scope));
        Self {
            flow,
            bad: bad.to_owned(),
            uses_bad_sources: false,
            folder: flow.project.output.join("bisect").join(digest(&(request, good, bad))),
            count: 0,
            rows: BTreeMap::new(),
            working: BTreeSet::new(),
            broken: BTreeSet::new(),
        }
    }

    /// Compares the last commit with the first, again in the rows that stay inconclusive.
    pub fn compare_ends(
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
    pub fn compare(
        &mut self,
        commits: &[Commit],
        keys: Option<&Keys>,
        repeat: usize,
    ) -> Result<Result<Comparison>> {
        let (base, head) = (&commits[0], &commits[commits.len() - 1]);
        let name = digest(&(&base.id, &head.id, keys, repeat, self.uses_bad_sources));
        let file = self.folder.join(name + ".json");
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
        if self.uses_bad_sources
            && head != self.bad
            && let Ok(borrowed) = flow.compare_with_benches_of(&self.bad, base, head)?
        {
            return Ok(Ok(borrowed));
        }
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

/// A program whose whole time hides a slower stage is followed by that stage.
pub fn finding(row: &Row) -> Option<Finding> {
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
