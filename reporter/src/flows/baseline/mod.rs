//! Measuring the head alone, to write a baseline or to compare with one.

mod compare;
mod save;

use anyhow::Result;
use paceline_model::baseline;
use paceline_model::{BenchmarkKey, Run, SkippedTarget};

use super::Flow;
use super::progress::Meter;
use super::turns::check_started;
use crate::comparison::Side;
use crate::evidence::TargetEvidence;
use crate::git::Repository;
use crate::measure::Processes;
use crate::measure::lab::Lab;
use crate::sides::Sides;
use crate::variant::{Build, Role};
use crate::workload::Workload;
use crate::{explain, process};

/// The head's run, and why a benchmark that the head has could be missing from it.
pub(super) struct Head {
    pub run: Run,
    unselected: Vec<Workload>,
    /// Targets that ended before their final summary.
    cut_short: Vec<Workload>,
    /// Targets with no benchmark. They are not in the run's `skipped`, which would keep their stored rows.
    empty: Vec<SkippedTarget>,
    /// The seconds of the budget that went on timing.
    spent: f64,
}

impl Head {
    fn lists_all_of(&self, target: &Workload) -> bool {
        !self.cut_short.contains(target) && !self.run.skipped.iter().any(|it| target.is(it))
    }
}

impl Flow<'_> {
    /// Whether this benchmark was among those to measure.
    fn asks_for(&self, head: &Head, key: &BenchmarkKey) -> bool {
        let Some(target) = Workload::of(key) else {
            // What was imported has only its name to go by.
            return head.run.benchmarks.iter().any(|it| it.key.name == key.name);
        };
        self.selects(head, &target) && self.scope.includes(&target, &key.name)
    }

    /// Whether cargo's flags, and the settings that stand for them, chose this target.
    fn selects(&self, head: &Head, target: &Workload) -> bool {
        target.as_bench().is_none_or(|it| self.settings.build.selects_target(&it.package, &it.name))
            && !head.unselected.contains(target)
    }

    pub(super) fn measure_head(&self) -> Result<Head> {
        let mut builder = self.builder()?;
        let baselines = self.project.root.join(baseline::FOLDER);
        let revision = Repository::around(&self.project.root)
            .and_then(|it| it.head_apart_from(&baselines))
            .ok();
        let (build, nothing) = (builder.build(&self.working_tree(), Role::Head)?, Build::default());
        let mut lab = Processes::new(Sides { base: &nothing, head: &build }, false);
        let targets = lab.targets();
        let mut meter = Meter::start("the head");
        let (benchmarks, evidence) = self
            .driver(&mut lab, &self.scope)
            .measure_head(targets, |done, total| meter.update(done, total, "passes"))?;
        drop(meter);
        check_started(&lab)?;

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
        let empty = evidence.targets.iter().filter_map(TargetEvidence::skipped_as_empty).collect();
        let cut_short = evidence.targets.into_iter().filter(|target| !target.summarised.head);
        Ok(Head {
            run,
            empty,
            spent: evidence.spent,
            unselected: build.unselected,
            cut_short: cut_short.map(|target| target.key).collect(),
        })
    }
}
