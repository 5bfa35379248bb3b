//! Measuring the head alone, to write a baseline or to compare with one.

use anyhow::{Result, bail};
use paceline_probe::baseline;
use paceline_probe::model::{BenchmarkKey, Run};

use super::Pipeline;
use super::progress::Meter;
use crate::build::Build;
use crate::comparison::{Comparison, Side};
use crate::git::Repository;
use crate::judge::{gate, unpaired};
use crate::pair::lab::Lab;
use crate::pair::{Driver, Processes};
use crate::sides::Sides;
use crate::target::TargetKey;
use crate::{console, explain, files, process};

impl Pipeline<'_> {
    /// Returns what was measured. The baseline is left as it was if anything failed.
    pub fn save(&self, name: &str) -> Result<Run> {
        let path = baseline::path(&self.project.root, name)?;
        // Refuse a damaged file now, not after minutes of measuring.
        if path.try_exists()? {
            files::read_run(&path)?;
        }
        let run = self.measure_head()?;
        if run.benchmarks.iter().all(|benchmark| benchmark.metrics.is_empty()) {
            let why = run.benchmarks.iter().find_map(|benchmark| {
                Some(format!("{}: {}", benchmark.key.name, benchmark.failure.as_ref()?))
            });
            bail!(
                "nothing was measured, so nothing was saved; {}",
                why.as_deref().unwrap_or("check the filter, the packages and the features")
            );
        }
        if run.benchmarks.iter().any(|benchmark| benchmark.failure.is_some()) {
            console::error(
                "nothing was saved, because a benchmark failed; fix it, or leave it out with a filter",
            );
            return Ok(run);
        }
        let read = |path: &std::path::Path| files::read_text(path).map_err(std::io::Error::other);
        baseline::update(&path, &self.project.output, read, run.clone(), |key| {
            self.covers(&run, key)
        })?;
        console::status("Saved", &path.display().to_string());
        Ok(run)
    }

    pub fn against_baseline(mut self, name: &str) -> Result<Comparison> {
        let path = baseline::path(&self.project.root, name)?;
        if !path.try_exists()? {
            bail!(
                "there is no baseline {}; write it with `cargo paceline save {name}` and commit it",
                path.display()
            );
        }
        let mut stored = files::read_run(&path)?;
        self.settings.layout.imitate(&stored.testbed);
        let run = self.measure_head()?;
        // A row that was not asked for has not been removed.
        stored.benchmarks.retain(|benchmark| self.covers(&run, &benchmark.key));

        let mut comparison =
            unpaired::compare(&stored, &run, &format!("baseline {name}"), "HEAD", &self.settings);
        comparison.shard = self.scope.shard;
        comparison.measuring_seconds =
            run.testbed.elapsed_seconds.unwrap_or(comparison.measuring_seconds);
        comparison.warnings.extend(self.unmatched_rules(&comparison));
        gate::conclude(&mut comparison);
        Ok(comparison)
    }

    /// Whether the run would have measured this benchmark if the head had it.
    fn covers(&self, run: &Run, key: &BenchmarkKey) -> bool {
        let Some(target) = TargetKey::of(key) else { return false };
        let was_skipped = run.skipped.iter().any(|skipped| target.is(skipped));
        (target.is_command() || self.settings.build.selects_target(&target.package, &target.name))
            && !was_skipped
            && self.scope.includes(&target, &key.name)
    }

    fn measure_head(&self) -> Result<Run> {
        let builder = self.builder()?;
        let revision =
            Repository::around(&self.project.root).and_then(|repository| repository.head()).ok();
        let (build, nothing) = (builder.head()?, Build::default());
        let mut lab = Processes::new(Sides { base: &nothing, head: &build }, false);
        let targets = lab.targets();
        let mut meter = Meter::start("the head");
        let mut driver = Driver {
            lab: &mut lab,
            settings: &self.settings,
            scope: &self.scope,
            random: fastrand::Rng::new(),
        };
        let (benchmarks, evidence) =
            driver.measure_head(targets, |done, total| meter.update(done, total, "passes"))?;
        drop(meter);

        let mut run = Run {
            revision,
            skipped: build.skipped.clone(),
            ..Run::new(build.testbed.clone(), benchmarks)
        };
        explain::run(&mut run, &build, &evidence, &self.settings)?;
        process::check_interrupt()?;
        run.testbed.elapsed_seconds = Some(lab.now());
        let side = Side {
            label: String::new(),
            revision: run.revision.clone(),
            testbed: run.testbed.clone(),
        };
        self.keep_profiles(&[("head", &side, run.benchmarks.iter().collect())]);
        Ok(run)
    }
}
