//! Measures edited bench targets again, with one side's bench sources on both libraries.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use paceline_host::observe::add_once;

use super::Flow;
use super::commits::by_fault;
use super::turns::{Measured, Stages};
use crate::comparison::{Row, Verdict};
use crate::console;
use crate::git::Repository;
use crate::judge::{EditedTarget, Measurements, judge};
use crate::measure::Scope;
use crate::sides::Sides;
use crate::text::counted;
use crate::variant::{BenchSources, Build, Builder, Variant};
use crate::workload::Workload;

impl Flow<'_> {
    /// It builds over `builds`.
    pub(super) fn measure_edited(
        &self,
        measured: &mut Measured,
        builds: Sides<Build>,
        mut sources: BenchSources,
        builder: &mut Builder,
        repository: &Repository,
    ) -> Result<()> {
        let runs_on_head = |key: &_| {
            measured.paired.evidence.rows().any(|(target, row)| {
                target.key == *key && row.sides.head.as_ref().is_some_and(|it| it.failure.is_none())
            })
        };
        sources.targets.retain(|key, _| runs_on_head(key));
        for key in std::mem::take(&mut sources.without_base) {
            let why = "its package is new, and has or needs code that the base lacks".to_owned();
            let edited = EditedTarget {
                sources: BTreeSet::new(),
                former_ids: HashMap::new(),
                with_head_sources: Err(why),
            };
            measured.paired.edited.insert(key, edited);
        }
        if sources.targets.is_empty() {
            return Ok(());
        }
        // The next builds may take the place of the base's copy.
        let folder = tempfile::tempdir()?;
        let swapped = Sides { base: &builds.head, head: &builds.base };
        let of_base = BenchSources::edited(swapped, repository)?.copied_into(folder.path())?;
        let variants = builds.as_ref().map(|build| &build.variant);
        self.with_head_sources(measured, variants, sources, builder, repository)?;
        self.with_base_sources(measured, variants, of_base, builder, repository)
    }

    fn with_head_sources(
        &self,
        measured: &mut Measured,
        variants: Sides<&Variant>,
        sources: BenchSources,
        builder: &mut Builder,
        repository: &Repository,
    ) -> Result<()> {
        let targets = BTreeSet::from_iter(sources.targets.keys().cloned());
        let count = counted(targets.len(), "edited bench target");
        console::status("Checking", &format!("{count} with the base's library"));
        builder.narrow_to(&targets);
        let variant = Variant { bench_sources: Some(sources.clone()), ..variants.base.clone() };
        let mut builds = builder.build_both(Sides { base: &variant, ..variants })?;
        keep_shared(&mut builds, &targets);
        let mut rows =
            self.measure_again(measured, builds.as_ref(), &self.scope, builder, repository)?;
        let base = &builds.base;
        for (key, target) in sources.targets {
            let error = base.broken.iter().find(|(broken, _)| *broken == key).map(|it| &it.1);
            let skipped = base.skipped.iter().find(|it| key.is(it)).map(|it| &it.reason);
            let with_head_sources = match base.executable(&key) {
                Some(_) => {
                    Ok(rows.extract_if(.., |row| row.key == key.benchmark(&row.key.name)).collect())
                }
                None => {
                    Err(error.or(skipped).cloned().unwrap_or("cargo did not select it".to_owned()))
                }
            };
            let first = measured.paired.evidence.targets.iter().filter(|it| it.key == key);
            let pairs = first.flat_map(|it| it.ids.base.renamed.clone());
            let former_ids = pairs.map(|(base, head)| (head, base)).collect();
            let edited =
                EditedTarget { sources: target.file_names(), former_ids, with_head_sources };
            measured.paired.edited.insert(key, edited);
        }
        Ok(())
    }

    /// For the rows that would otherwise pass with each side running its own benchmark.
    fn with_base_sources(
        &self,
        measured: &mut Measured,
        variants: Sides<&Variant>,
        mut sources: BenchSources,
        builder: &mut Builder,
        repository: &Repository,
    ) -> Result<()> {
        let rows = judge(Measurements::Paired(&measured.paired), &self.settings).benchmarks;
        let open = rows.into_iter().filter(|it| it.own_sources && it.verdict != Verdict::Slower);
        let open = BTreeSet::from_iter(open.map(|row| row.key));
        let mut targets = BTreeSet::from_iter(open.iter().filter_map(Workload::of));
        targets.retain(|key| sources.targets.contains_key(key));
        let scope = Scope { only: Some(open), ..self.scope.clone() };
        // A head that fails to build one target gets no base, so the others are built again without it.
        while !targets.is_empty() {
            let count = counted(targets.len(), "bench target");
            console::status("Checking", &format!("{count} of the base's with the head's library"));
            builder.narrow_to(&targets);
            sources.targets.retain(|key, _| targets.contains(key));
            let variant = Variant { bench_sources: Some(sources.clone()), ..variants.head.clone() };
            let built = by_fault(builder.attempt_both(Sides { head: &variant, ..variants }))?;
            let Ok(mut builds) = built else { break };
            if targets.iter().any(|key| builds.head.executable(key).is_none()) {
                targets.retain(|key| builds.head.executable(key).is_some());
                continue;
            }
            keep_shared(&mut builds, &targets);
            measured.paired.with_base_sources =
                self.measure_again(measured, builds.as_ref(), &scope, builder, repository)?;
            break;
        }
        Ok(())
    }

    /// Adds its time, warnings and notes to `measured`.
    fn measure_again(
        &self,
        measured: &mut Measured,
        builds: Sides<&Build>,
        scope: &Scope,
        builder: &mut Builder,
        repository: &Repository,
    ) -> Result<Vec<Row>> {
        if builds.base.executables.is_empty() {
            return Ok(Vec::new());
        }
        let surveyed =
            self.survey(builds, &measured.paired.sides, scope, Stages::All, |_| false)?;
        let mut second = self.take_turns(surveyed)?;
        self.remeasure(&mut second, builds, builder, repository)?;
        let judged = judge(Measurements::Paired(&second.paired), &self.settings);
        measured.seconds += second.seconds;
        add_once(&mut measured.warnings, second.warnings);
        add_once(&mut measured.paired.profiles.notes, judged.notes);
        Ok(judged.benchmarks)
    }
}

/// Leaves both sides those of `targets` that the base has built.
fn keep_shared(Sides { base, head }: &mut Sides<Build>, targets: &BTreeSet<Workload>) {
    base.executables.retain(|executable| targets.contains(&executable.key));
    head.executables.retain(|executable| base.executable(&executable.key).is_some());
}
