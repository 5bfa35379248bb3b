//! Measures a change again with one codegen unit, where a redraw of the units could be its cause.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use anyhow::Result;
use paceline_model::BenchmarkKey;
use paceline_profile::names;

use super::Flow;
use super::turns::{Measured, Stages};
use crate::comparison::{Row, Side};
use crate::git::Repository;
use crate::judge::{Measurements, functions_run, has_change, judge};
use crate::measure::Scope;
use crate::sides::{Sides, Which};
use crate::text::counted;
use crate::variant::{Build, Builder, Edits, FunctionSizes, Variant};
use crate::workload::Workload;
use crate::{console, process};

impl Flow<'_> {
    /// It builds over `builds`. Only an interruption is an error: any other leaves the verdicts.
    pub(super) fn remeasure(
        &self,
        measured: &mut Measured,
        builds: Sides<&Build>,
        builder: &mut Builder,
        repository: &Repository,
    ) -> Result<()> {
        let began = Instant::now();
        let first = judge(Measurements::Paired(&measured.paired), &self.settings);
        let suspects = suspects(&first.benchmarks, builds, repository);
        measured.seconds += began.elapsed().as_secs_f64();
        let sides = Sides { base: first.base, head: first.head };
        let second = suspects.and_then(|suspects| match suspects.is_empty() {
            true => Ok(None),
            false => self.with_one_unit(&sides, suspects, builds, builder).map(Some),
        });
        process::check_interrupt()?;
        match second {
            Ok(None) => {}
            Ok(Some(second)) => {
                measured.seconds += second.seconds;
                measured.paired.with_one_unit =
                    judge(Measurements::Paired(&second.paired), &self.settings).benchmarks;
            }
            Err(error) => measured.warnings.push(format!(
                "changes in code that was not edited could not be checked with one codegen unit: {error:#}"
            )),
        }
        Ok(())
    }

    fn with_one_unit(
        &self,
        sides: &Sides<Side>,
        suspects: BTreeSet<BenchmarkKey>,
        builds: Sides<&Build>,
        builder: &mut Builder,
    ) -> Result<Measured> {
        let count = counted(suspects.len(), "change");
        console::status("Checking", &format!("{count} in unedited code, with one codegen unit"));
        // A dependency that is the same on both sides has the same units on both.
        let variants = builds.map(|build| Variant {
            one_unit_packages: build.own_packages(),
            ..build.variant.clone()
        });
        let targets = BTreeSet::from_iter(suspects.iter().filter_map(Workload::of));
        builder.narrow_to(&targets);
        let Sides { mut base, mut head } = builder.build_both(variants.as_ref())?;
        for build in [&mut base, &mut head] {
            build.executables.retain(|executable| targets.contains(&executable.key));
        }

        let has_counts =
            |key: &BenchmarkKey| !self.settings.policy(&key.name).count_thresholds.is_empty();
        let stages = if suspects.iter().any(has_counts) { Stages::All } else { Stages::Timing };
        let scope = Scope { only: Some(suspects), ..self.scope.clone() };
        let builds = Sides { base: &base, head: &head };
        self.take_turns(self.survey(builds, sides, &scope, stages, |_| false)?)
    }
}

/// The changed rows that ran no edited code, and yet ran code that was compiled otherwise.
fn suspects(
    rows: &[Row],
    builds: Sides<&Build>,
    repository: &Repository,
) -> Result<BTreeSet<BenchmarkKey>> {
    // Building in another way is the pull request's own doing.
    if !builds.base.is_built_like(builds.head) {
        return Ok(BTreeSet::new());
    }
    let mut sizes = BTreeMap::new();
    let mut recompiled = Vec::new();
    for row in rows.iter().filter(|row| has_change(row)) {
        let sides = Sides { base: row.base.as_ref(), head: row.head.as_ref() }.both();
        let (Some(sides), Some(target)) = (sides, Workload::of(&row.key)) else { continue };
        let run = sides.map(functions_run);
        if run.base.is_empty() || run.head.is_empty() {
            continue;
        }
        let sizes = sizes.entry(target).or_insert_with_key(|target| sizes_of(builds, target));
        // A benchmark is often inlined into the harness's loop, which a profile leaves out.
        let was_run = |function: &str| {
            run.base.contains_key(function)
                || run.head.contains_key(function)
                || names::is_harness(function)
        };
        if sizes.as_ref().is_some_and(|it| it.base.differ(&it.head, was_run)) {
            recompiled.push((&row.key, run));
        }
    }
    if recompiled.is_empty() {
        return Ok(BTreeSet::new());
    }
    let locations =
        recompiled.iter().flat_map(|(_, run)| run.base.values().chain(run.head.values()));
    let files = locations.flatten().filter(|it| it.in_repository).map(|it| it.file.as_str());
    let edits = Edits::between(builds, repository, files)?;
    recompiled.retain(|(_, run)| {
        let is_edited =
            |side| run[side].iter().any(|(name, place)| edits.touch(side, name, *place));
        !Which::BOTH.into_iter().any(is_edited)
    });
    Ok(recompiled.into_iter().map(|(key, _)| key.clone()).collect())
}

/// `None` if cargo did not build the target, or built it with one unit already.
fn sizes_of(builds: Sides<&Build>, target: &Workload) -> Option<Sides<FunctionSizes>> {
    let executables = builds.map(|build| build.executable(target)).both()?;
    if executables.head.has_one_codegen_unit() {
        return None;
    }
    executables.map(|executable| FunctionSizes::read(&executable.path)).both()
}
