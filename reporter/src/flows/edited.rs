//! Measures edited bench targets again, with the head's bench sources on the base's library.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use paceline_host::observe::add_once;

use super::Flow;
use super::turns::{Measured, Stages};
use crate::console;
use crate::git::Repository;
use crate::judge::{EditedTarget, Measurements, judge};
use crate::sides::Sides;
use crate::text::counted;
use crate::variant::{BenchSources, Build, Builder, Variant};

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
        let targets = BTreeSet::from_iter(sources.targets.keys().cloned());
        if targets.is_empty() {
            return Ok(());
        }
        let count = counted(targets.len(), "edited bench target");
        console::status("Checking", &format!("{count} with the base's library"));
        builder.narrow_to(&targets);
        let variant = Variant { bench_sources: Some(sources.clone()), ..builds.base.variant };
        let Sides { mut base, mut head } =
            builder.build_both(Sides { base: &variant, head: &builds.head.variant })?;
        base.executables.retain(|executable| targets.contains(&executable.key));
        head.executables.retain(|executable| base.executable(&executable.key).is_some());

        let (builds, mut rows) = (Sides { base: &base, head: &head }, Vec::new());
        if !base.executables.is_empty() {
            let sides = &measured.paired.sides;
            let surveyed = self.survey(builds, sides, &self.scope, Stages::All, |_| false)?;
            let mut second = self.take_turns(surveyed)?;
            self.remeasure(&mut second, builds, builder, repository)?;
            let judged = judge(Measurements::Paired(&second.paired), &self.settings);
            measured.seconds += second.seconds;
            add_once(&mut measured.warnings, second.warnings);
            add_once(&mut measured.paired.profiles.notes, judged.notes);
            rows = judged.benchmarks;
        }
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
}
