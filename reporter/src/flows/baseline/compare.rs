//! `compare --baseline`: the head against a stored run, and against that run's commit where in doubt.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Result, bail};
use paceline_host::observe::add_once;
use paceline_model::baseline;
use paceline_model::metric::name;
use paceline_model::{Benchmark, BenchmarkKey, Run, SkippedTarget};

use super::Head;
use crate::comparison::{Comparison, Row};
use crate::flows::{Flow, SideRequest};
use crate::git::Repository;
use crate::git::base::Event;
use crate::judge::{Measurements, Unpaired, judge};
use crate::measure::Scope;
use crate::settings::values::Span;
use crate::sides::Sides;
use crate::text::counted;
use crate::variant::build_error;
use crate::workload::Workload;
use crate::{console, explain, files, process};

/// What came of measuring the doubtful rows again.
#[derive(Default)]
struct Turns {
    rows: Vec<Row>,
    seconds: f64,
    warnings: Vec<String>,
}

impl Flow<'_> {
    pub fn against_baseline(self, name: &str) -> Result<Comparison> {
        let path = baseline::path(&self.project.root, name)?;
        if !path.try_exists()? {
            bail!(
                "there is no baseline {}; write it with `cargo paceline save {name}` and commit it",
                path.display()
            );
        }
        let stored = files::read_run(&path)?;
        let (mut flow, mut warnings) = match self.base_of_branch() {
            Ok(Some((repository, commit))) => self.with_rules_of(&repository, &commit)?,
            Ok(None) => (self, Vec::new()),
            Err(error) => (self, vec![format!("the base's paceline.toml was not read: {error:#}")]),
        };
        // Only counts depend on the layout, and the latest writer may have had none.
        let with_counts =
            stored.benchmarks.iter().filter(|it| it.metrics.contains_key(name::INSTRUCTIONS));
        let latest = with_counts.min_by_key(|it| it.testbed.is_some());
        flow.settings.layout.build_like(latest.map_or(&stored.testbed, |it| stored.testbed_of(it)));
        let dropped_targets = flow.narrow_to_what_builds(&flow.working_tree(), &mut warnings)?;
        let mut comparison = flow.against_run(stored, &format!("baseline {name}"))?;
        comparison.skipped.extend(dropped_targets);
        comparison.warnings.extend(warnings);
        Ok(comparison)
    }

    /// The commit that a pull request, or the branch that will become one, starts from.
    fn base_of_branch(&self) -> Result<Option<(Repository, String)>> {
        let Ok(repository) = Repository::around(&self.project.root) else { return Ok(None) };
        let Ok(head) = repository.head() else { return Ok(None) };
        let base = match Event::from_environment()? {
            Some(event)
                if event.name.starts_with("pull_request") || event.name == "merge_group" =>
            {
                Some(repository.find_base(None, Some(&event), &head)?)
            }
            Some(_) => None,
            // A baseline needs no base, so a repository without one is no fault.
            None => repository.find_base(None, None, &head).ok(),
        };
        Ok(base.filter(|it| it.commit != head.commit).map(|it| (repository, it.commit)))
    }

    fn against_run(&self, mut stored: Run, label: &str) -> Result<Comparison> {
        let head = self.measure_head()?;
        let has_stored_rows = |target: &SkippedTarget| {
            let is_its = |row: &Benchmark| Workload::of(&row.key).is_some_and(|it| it.is(target));
            stored.benchmarks.iter().any(is_its)
        };
        let empty = Vec::from_iter(head.empty.iter().filter(|it| !has_stored_rows(it)).cloned());
        // A `#[bench]` target that has stored rows has not merely gone stale.
        for skipped in &head.run.skipped {
            if let Some(error) = build_error(skipped).filter(|_| has_stored_rows(skipped)) {
                let SkippedTarget { package, target, .. } = skipped;
                bail!("the head's bench target {package}/{target} does not build: {error}");
            }
        }
        let filtered_out =
            stored.benchmarks.iter().filter(|it| self.filters_out(&head, &it.key)).count();
        // A row that was not asked for has not been removed.
        let unasked = stored.benchmarks.extract_if(.., |it| !self.asks_for(&head, &it.key));
        let unmatched: Vec<_> = unasked.filter(|it| Workload::of(&it.key).is_none()).collect();
        let skipped = take_other_builds(&mut stored, &head);

        let unpaired = Unpaired {
            labels: Sides { base: label, head: "HEAD" },
            shard: self.scope.shard,
            cut_short: &head.cut_short,
            ..Unpaired::new(&stored, &head.run)
        };
        let turns = self.pair(&unpaired.doubtful_rows(&self.settings), &stored, &head)?;
        let unpaired = Unpaired { paired: &turns.rows, ..unpaired };
        let mut comparison = judge(Measurements::Unpaired(&unpaired), &self.settings);

        add_once(&mut comparison.warnings, turns.warnings);
        add_once(&mut comparison.skipped, skipped);
        add_once(&mut comparison.skipped, empty);
        if let Some(first) = unmatched.first().filter(|_| self.is_whole_suite()) {
            comparison.warnings.push(format!(
                "{} of the baseline's imported rows, such as `{}`, match no benchmark and were not compared",
                unmatched.len(),
                first.key.name
            ));
        }
        comparison.measuring_seconds =
            head.run.testbed.elapsed_seconds.unwrap_or_default() + turns.seconds;
        self.describe_selection(&mut comparison);
        comparison.filtered_out = filtered_out;
        explain::bound(&mut comparison);
        Ok(comparison)
    }

    /// Whether the filter alone leaves a stored row out. Every shard gives the same answer.
    fn filters_out(&self, head: &Head, key: &BenchmarkKey) -> bool {
        !self.scope.selects(&key.name)
            && Workload::of(key).is_none_or(|target| self.selects(head, &target))
    }

    /// Lets each doubtful row take turns with the commit that it was saved from.
    fn pair(&self, doubtful: &BTreeSet<BenchmarkKey>, stored: &Run, head: &Head) -> Result<Turns> {
        let mut by_commit = BTreeMap::<_, BTreeSet<_>>::new();
        for row in stored.benchmarks.iter().filter(|row| doubtful.contains(&row.key)) {
            by_commit.entry(commit_of(row, stored, &head.run)).or_default().insert(row.key.clone());
        }
        let mut turns = Turns::default();
        for (commit, rows) in by_commit {
            let spent = head.spent + turns.seconds;
            let outcome = match commit {
                Ok(commit) => {
                    self.take_turns_with(commit, rows, spent).map_err(|it| format!("{it:#}"))
                }
                Err(why) => Err(why.to_owned()),
            };
            process::check_interrupt()?;
            match outcome {
                Ok(comparison) => {
                    turns.seconds += comparison.measuring_seconds;
                    turns.rows.extend(comparison.benchmarks);
                }
                Err(why) => turns.warnings.push(format!(
                    "what the stored times leave in doubt was not measured against the baseline's commit: {why}"
                )),
            }
        }
        Ok(turns)
    }

    /// `spent` seconds of the budget are gone.
    fn take_turns_with(
        &self,
        commit: &str,
        rows: BTreeSet<BenchmarkKey>,
        spent: f64,
    ) -> Result<Comparison> {
        let mut settings = self.settings.clone();
        if let Some(Span(budget)) = &mut settings.budget {
            *budget = budget.saturating_sub(Duration::from_secs_f64(spent));
            if budget.is_zero() {
                bail!("the budget ran out; raise --budget");
            }
        }
        let message = format!("{} against the baseline's commit", counted(rows.len(), "benchmark"));
        console::status("Checking", &message);
        let scope = Scope { only: Some(rows.clone()), ..self.scope.clone() };
        let base = SideRequest { revision: Some(commit.to_owned()), ..SideRequest::default() };
        let mut comparison = Flow { project: self.project, settings, scope }
            .compare_variants(&Sides { base, head: SideRequest::default() })?;
        comparison.benchmarks.retain(|row| rows.contains(&row.key));
        Ok(comparison)
    }
}

/// The commit that gives again what a stored row measured, or why there is none.
fn commit_of<'a>(row: &'a Benchmark, stored: &'a Run, head: &Run) -> Result<&'a str, &'static str> {
    let is_hash =
        |it: &str| [40, 64].contains(&it.len()) && it.bytes().all(|it| it.is_ascii_hexdigit());
    match stored.revision_of(row) {
        Some(revision) if revision.dirty => {
            Err("it was saved with uncommitted edits; commit them, and save it again")
        }
        // Both sides would get the head's features, and those may be the change.
        Some(_) if stored.testbed_of(row).features != head.testbed.features => {
            Err("it was saved with other features; give `compare` the same")
        }
        Some(revision) if is_hash(&revision.commit) => Ok(&revision.commit),
        _ => Err("it records none; write it with `cargo paceline save`"),
    }
}

/// Takes out the stored rows that the head lacks because it was built with other features or for
/// another platform, and says which bench targets have such rows.
fn take_other_builds(stored: &mut Run, head: &Head) -> Vec<SkippedTarget> {
    let measured = BTreeSet::from_iter(head.run.benchmarks.iter().map(|it| &it.key));
    let mut skipped = Vec::new();
    stored.benchmarks.retain(|row| {
        let origin = row.testbed.as_deref().unwrap_or(&stored.testbed);
        let Some(target) = Workload::of(&row.key).filter(|it| head.lists_all_of(it)) else {
            return true;
        };
        let is_of_other_build =
            !measured.contains(&row.key) && origin.differs_in_cfg(&head.run.testbed);
        let Some(target) = target.as_bench().filter(|_| is_of_other_build) else { return true };
        skipped.push(target.skipped(format!(
            "the baseline has `{}` from a build with other features or for another platform",
            row.key.name
        )));
        false
    });
    skipped
}
