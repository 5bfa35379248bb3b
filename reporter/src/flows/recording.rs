//! `history record`: compares commits with their parents, and with the release where that is due.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use paceline_model::store::write_atomically;
use paceline_model::{BenchmarkKey, Shard};

use super::Flow;
use super::commits::resumable;
use crate::comparison::{Comparison, Outcome};
use crate::console;
use crate::git::Repository;
use crate::git::lineage::Commit;
use crate::history::{
    BRANCH, Entry, History, MAX_DIRECT_RECORDS, Record, Span, Store, build_flags, drift_threshold,
    release_before, release_tags,
};
use crate::settings::values::Percent;
use crate::text::counted;

/// How many earlier commits are tried as a step's base, while they do not build.
const MAX_BASES: usize = 6;
/// A direct comparison must be able to confirm a drift, so its threshold is at most this share of
/// the drift's. It is what the two defaults have.
const DIRECT_THRESHOLD_SHARE: f64 = 0.4;

pub struct RecordRequest<'a> {
    /// A revision, or a range as `FROM..TO`.
    pub revisions: &'a str,
    pub pushes: bool,
    /// A file for the new records, which another job can push.
    pub output: Option<&'a Path>,
}

struct Recorder<'a> {
    flow: &'a Flow<'a>,
    repository: &'a Repository,
    store: Store<'a>,
    output: Option<&'a Path>,
    /// The new records, a line each.
    written: String,
    /// The commits that could not be measured.
    broken: BTreeSet<String>,
    warnings: Vec<String>,
}

impl Flow<'_> {
    /// Returns the history up to the last of the commits.
    pub fn record(&self, request: &RecordRequest) -> Result<History> {
        let repository = Repository::around(&self.project.root)?;
        let mut recorder = Recorder {
            flow: self,
            repository: &repository,
            store: Store::open(&repository, &self.project.root)?,
            output: request.output,
            written: String::new(),
            broken: BTreeSet::new(),
            warnings: Vec::new(),
        };
        let history = resumable(recorder.record(request.revisions))?;
        // With no file, the next job knows that this one failed.
        if recorder.broken.is_empty() {
            recorder.write_output()?;
        }
        if request.pushes {
            console::status("Pushing", BRANCH);
            recorder.store.push()?;
        }
        Ok(history)
    }
}

impl Recorder<'_> {
    fn record(&mut self, revisions: &str) -> Result<History> {
        let (repository, settings) = (self.repository, &self.flow.settings);
        let shallow = repository.unshallow().err().map(|error| format!("{error:#}"));
        self.warnings.extend(shallow.clone());
        if self.store.fetch().is_err() {
            console::status("Using", &format!("this clone's {BRANCH}, since it cannot be fetched"));
        }
        let find =
            |name: &str| repository.find_revision(if name.is_empty() { "HEAD" } else { name });
        ensure!(!revisions.contains("..."), "write a range with two dots, as in v1.0.0..main");
        let range = revisions.split_once("..");
        let tip = find(range.map_or(revisions, |(_, to)| to))?;
        let commits = match range {
            Some((from, _)) => repository.first_parents(&tip, Some(&find(from)?))?,
            None => vec![repository.describe(&tip)?],
        };
        ensure!(
            !commits.is_empty()
                || range.is_some_and(|(from, _)| find(from).is_ok_and(|it| it == tip)),
            "{revisions} holds no commit; write the older revision first"
        );

        let (is_release, mut last_measured, mut failure) = (release_tags(settings), None, None);
        for (index, commit) in commits.iter().enumerate() {
            let progress = format!("{} ({} of {})", commit.short(), index + 1, commits.len());
            console::status("Recording", &format!("{progress}: {}", commit.subject));
            self.warnings.extend(failure.take());
            if commit.parents.is_empty() {
                if let Some(why) = &shallow {
                    bail!("{} has no parent here: {why}", commit.short());
                }
                self.warnings.push(format!("{} has no parent to be compared with", commit.short()));
                continue;
            }
            // The commits before a range are another job's, which may still be measuring them.
            match self.record_step(commit, range.is_none())? {
                Ok(()) => last_measured = Some(commit),
                Err(error) => failure = Some(self.leave_gap(commit, &format!("{error:#}"))),
            }
            // Each release ends the chain that began at the one before.
            let ends_chain = commit.id == tip || commit.tags.iter().any(|tag| is_release(tag));
            if ends_chain && let Some(last) = last_measured.take() {
                self.correct_chain(last)?;
            }
        }

        let span = self.span_before(&repository.describe(&tip)?)?;
        let mut history = self.flow.judge_history(repository, &self.store, span)?;
        if let Some(failure) = failure {
            (history.errors, history.verdict) = (vec![failure], Outcome::Error);
        } else if history.span.tip() == 0 || self.shard().is_some() && history.benchmarks.is_empty()
        {
            // The first commit has nothing to record, and a shard may rightly have nothing either.
            (history.errors, history.verdict) = (Vec::new(), Outcome::Pass);
        }
        history.warnings.append(&mut self.warnings);
        Ok(history)
    }

    /// From the release before `commit`, even if it is one itself.
    fn span_before(&self, commit: &Commit) -> Result<Span> {
        let (repository, settings) = (self.repository, &self.flow.settings);
        let release = release_before(repository, settings, commit);
        Span::find(repository, settings, &self.store, release.as_deref(), &commit.id)
    }

    /// The inner error says why the commit cannot be measured.
    fn record_step(&mut self, commit: &Commit, spans_missed: bool) -> Result<Result<()>> {
        self.store.remove_damaged(&commit.id)?;
        if !self.own_steps(&commit.id)?.is_empty() {
            console::status("Skipping", &format!("{}, which has a record", commit.short()));
            return Ok(Ok(()));
        }
        let mut step = None;
        for base in self.bases(commit, spans_missed)? {
            let comparison = match self.flow.compare_commits(&base, &commit.id)? {
                Ok(it) if it.benchmarks.is_empty() && it.verdict == Outcome::Error => {
                    return Ok(Err(anyhow!(it.errors.join("; "))));
                }
                Ok(comparison) => comparison,
                Err(error) => return Ok(Err(error)),
            };
            let is_base_broken = has_broken_base(&comparison);
            if step.is_none() || !is_base_broken {
                step = Some(self.record_of(&base, &commit.id, &comparison));
            }
            if !is_base_broken {
                break;
            }
            console::status(
                "Skipping",
                &format!("{}, which cannot run the benchmarks", &base[..7]),
            );
            self.broken.insert(base);
        }
        step.map_or(Ok(()), |step| self.keep(step)).map(Ok)
    }

    /// Returns what the report says of it.
    fn leave_gap(&mut self, commit: &Commit, why: &str) -> String {
        console::warning(why);
        self.broken.insert(commit.id.clone());
        let why = why.lines().next().unwrap_or_default();
        format!("{} has no record, and the next will span it: {why}", commit.short())
    }

    /// The commits to try as the base of a step, best first.
    fn bases(&self, commit: &Commit, spans_missed: bool) -> Result<Vec<String>> {
        let (parent, span) = (&commit.parents[0], self.span_before(commit)?);
        let ancestors = self.repository.first_parents(parent, None)?;
        let ancestors =
            || ancestors.iter().rev().map(|it| &it.id).filter(|it| !self.broken.contains(*it));
        // A step that began before the release would count for neither side of it.
        let since_release = BTreeSet::from_iter(span.commits.iter().map(|it| &it.id));
        let mut recorded = None;
        for ancestor in ancestors().take_while(|it| since_release.contains(it)) {
            if !self.steps_of(ancestor)?.is_empty() {
                recorded = Some(ancestor);
                break;
            }
        }
        let preferred = [recorded.filter(|_| spans_missed), ancestors().next(), recorded];
        let mut bases = Vec::new();
        for base in preferred.into_iter().flatten().chain(ancestors().take(MAX_BASES)) {
            if !bases.contains(base) && bases.len() < MAX_BASES {
                bases.push(base.clone());
            }
        }
        // With nothing before it that builds, its record still says which benchmarks it has.
        bases.extend(bases.is_empty().then(|| parent.clone()));
        Ok(bases)
    }

    /// Compares `commit` with the release, in the benchmarks whose chains need it.
    fn correct_chain(&mut self, commit: &Commit) -> Result<()> {
        let span = self.span_before(commit)?;
        let (release, settings) = (&span.commits[0].id, &self.flow.settings);
        let (mut own, mut is_repeat_of_step) = (BTreeSet::new(), false);
        for step in self.own_steps(&commit.id)? {
            is_repeat_of_step |= step.base == *release;
            step.for_each(|key, _| _ = own.insert(key.clone()));
        }
        let threshold = |key: &BenchmarkKey| drift_threshold(settings, &key.name);
        for repeat in 0..MAX_DIRECT_RECORDS {
            let (chain, _) = self.store.chain(&span.commits, settings)?;
            own.retain(|key| {
                chain.get(key).is_some_and(|it| it.needs_direct_record(threshold(key), span.tip()))
            });
            let Some(least) = own.iter().map(threshold).reduce(f64::min) else { break };
            let count = counted(own.len(), "benchmark");
            console::status("Checking", &format!("the drift of {count} since {}", span.label));
            let mut flow = self.flow.clone();
            (flow.scope.only, flow.scope.continuations) =
                (Some(own.clone()), repeat + usize::from(is_repeat_of_step));
            let most = least * DIRECT_THRESHOLD_SHARE;
            if own.iter().any(|key| settings.policy(&key.name).threshold > most * 1.001) {
                flow.settings.threshold_flag = format!("{}%", most * 100.0).parse::<Percent>().ok();
            }
            let mut comparison = match flow.compare_commits(release, &commit.id)? {
                Ok(comparison) => comparison,
                Err(error) => {
                    let label = &span.label;
                    self.warnings.push(format!("the comparison with {label} failed: {error:#}"));
                    break;
                }
            };
            comparison.benchmarks.retain(|row| own.contains(&row.key));
            let mut record =
                Record { direct: true, repeat, ..self.record_of(release, &commit.id, &comparison) };
            let is_missing =
                |key: &&BenchmarkKey| comparison.benchmarks.iter().all(|it| it.key != **key);
            own.iter().filter(is_missing).for_each(|key| record.insert(key, Entry::Unmeasured));
            // Two versions of a benchmark say less than the steps, which mostly ran one.
            for row in comparison.benchmarks.extract_if(.., |row| row.own_sources) {
                record.insert(&row.key, Entry::BaseFailed);
            }
            self.keep(record)?;
            // What gave no number now would give none in a repeat.
            own.retain(|key| {
                comparison.benchmarks.iter().any(|it| it.key == *key && it.change.is_some())
            });
        }
        Ok(())
    }

    fn shard(&self) -> Option<Shard> {
        self.flow.scope.shard.filter(|shard| shard.count > 1)
    }

    fn selection(&self) -> Vec<String> {
        let filter = self.flow.scope.filter.iter().map(ToString::to_string);
        filter.chain(self.flow.settings.build.as_flags()).collect()
    }

    /// Those of this run's build.
    fn steps_of(&self, commit: &str) -> Result<Vec<Record>> {
        let (mut steps, build) = (self.store.records_of(commit)?, build_flags(&self.flow.settings));
        steps.retain(|step| !step.direct && step.build == build);
        Ok(steps)
    }

    /// The steps that measured what this run would. There are none unless they measured all of it.
    fn own_steps(&self, commit: &str) -> Result<Vec<Record>> {
        let (mut steps, selection) = (self.steps_of(commit)?, self.selection());
        steps.retain(|step| step.selection == selection);
        let shards = Vec::from_iter(steps.iter().map(|step| step.shard));
        let has_all =
            |count| (1..=count).all(|index| shards.contains(&Some(Shard { index, count })));
        steps.retain(|step| match (step.shard, self.shard()) {
            (Some(shard), None) => has_all(shard.count),
            (its, own) => its == own,
        });
        Ok(steps)
    }

    fn record_of(&self, base: &str, commit: &str, comparison: &Comparison) -> Record {
        let mut record = Record {
            shard: self.shard(),
            build: build_flags(&self.flow.settings),
            selection: self.selection(),
            ..Record::new(base, commit)
        };
        record.add_rows(comparison);
        record
    }

    fn keep(&mut self, record: Record) -> Result<()> {
        self.written += &record.to_json();
        self.write_output()?;
        self.store.add(&[record])
    }

    fn write_output(&self) -> Result<()> {
        Ok(self.output.map_or(Ok(()), |file| write_atomically(file, self.written.as_bytes()))?)
    }
}

/// Whether the base could run nothing that the head has.
fn has_broken_base(comparison: &Comparison) -> bool {
    let rows = || comparison.benchmarks.iter();
    rows().any(|row| row.base_failed) && rows().all(|row| row.base_failed || row.change.is_none())
}
