//! Has two builds take turns, and profiles what changed.

use anyhow::{Result, bail};
use paceline_model::SkippedTarget;

use super::progress::Meter;
use super::{Flow, code};
use crate::comparison::Side;
use crate::evidence::{Evidence, TargetEvidence};
use crate::judge::Paired;
use crate::judge::sequential::{Purpose, SequentialTest, Status};
use crate::measure::lab::Lab;
use crate::measure::{Driver, Processes, Scope};
use crate::sides::{Sides, Which};
use crate::variant::Build;
use crate::workload::Workload;
use crate::{explain, process};

/// What a paired measurement is made of.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stages {
    /// Timing, then counting and profiling.
    All,
    Timing,
    /// Timing one build against itself.
    SelfCheck,
}

/// Two builds whose benchmarks have been listed, and have had their plain runs.
pub(super) struct Surveyed<'a> {
    builds: Sides<&'a Build>,
    sides: Sides<Side>,
    scope: &'a Scope,
    stages: Stages,
    lab: Processes<'a>,
    meter: Meter,
    notes: Vec<String>,
    pub targets: Vec<TargetEvidence>,
}

/// A paired measurement: the judge's input, and what the report says besides verdicts.
pub(super) struct Measured {
    pub paired: Paired,
    /// All the wall time after the builds.
    pub seconds: f64,
    pub warnings: Vec<String>,
    pub skipped: Vec<SkippedTarget>,
}

impl Flow<'_> {
    /// `sides` need no testbeds, which come from the builds.
    pub(super) fn survey<'a>(
        &self,
        builds: Sides<&'a Build>,
        sides: &Sides<Side>,
        scope: &'a Scope,
        stages: Stages,
        is_edited: impl Fn(&Workload) -> bool,
    ) -> Result<Surveyed<'a>> {
        let mut lab = Processes::new(builds, stages == Stages::SelfCheck);
        let mut targets = lab.targets();
        let codes = match stages {
            Stages::SelfCheck => code::Codes::default(),
            _ => code::find(builds, scope, &self.settings)?,
        };
        for target in &mut targets {
            target.reaches = codes.of(&target.key);
            target.is_edited = is_edited(&target.key);
            if !scope.has_rows_in(&target.key) {
                target.built = Sides::default();
            }
        }
        let mut meter = Meter::start(&format!("{} against {}", sides.head.label, sides.base.label));
        let count = targets.len();
        self.driver(&mut lab, scope)
            .survey_all(&mut targets, |done| meter.update(done, count, "targets surveyed"))?;
        check_started(&lab)?;
        for (key, message) in &codes.head_panics {
            targets.iter_mut().for_each(|target| target.fail_on_head(key, message));
        }
        let sides = Sides::from_fn(|side| Side {
            testbed: builds[side].testbed.clone(),
            ..sides[side].clone()
        });
        Ok(Surveyed { builds, sides, scope, stages, lab, meter, notes: codes.notes, targets })
    }

    /// Surveys one side anew. The other keeps what it has.
    pub(super) fn survey_again(&self, surveyed: &mut Surveyed, side: Which) -> Result<()> {
        self.driver(&mut surveyed.lab, surveyed.scope).survey_again(&mut surveyed.targets, side);
        process::check_interrupt()?;
        check_started(&surveyed.lab)
    }

    pub(super) fn take_turns(&self, surveyed: Surveyed) -> Result<Measured> {
        let Surveyed { builds, sides, scope, stages, mut lab, mut meter, notes, targets } =
            surveyed;
        let purpose = if stages == Stages::SelfCheck { Purpose::SelfCheck } else { Purpose::Gate };
        let evidence = self.driver(&mut lab, scope).measure(targets, purpose, |evidence| {
            let (settled, total) = count_settled(evidence, purpose);
            meter.update(settled, total, "rows settled")
        })?;
        drop(meter);
        check_started(&lab)?;

        let mut paired =
            Paired { sides, shard: scope.shard, notes, ..Paired::new(evidence, purpose) };
        if lab.replaced_linker() {
            paired.notes.push("layouts were linked with the toolchain's lld, since the project's linker cannot shuffle".to_owned());
        }
        if stages == Stages::All {
            paired.profiles = explain::comparison(builds, &paired.evidence, &self.settings)?;
            for (key, message) in &paired.profiles.head_panics {
                paired.evidence.targets.iter_mut().for_each(|it| it.fail_on_head(key, message));
            }
        }
        process::check_interrupt()?;
        let empty = paired.evidence.targets.iter().filter_map(TargetEvidence::skipped_as_empty);
        let skipped = builds.head.skipped.iter().cloned().chain(empty).collect();
        Ok(Measured {
            paired,
            seconds: lab.now(),
            warnings: [&builds.base.warnings[..], &builds.head.warnings].concat(),
            skipped,
        })
    }

    pub(super) fn driver<'a, L>(&'a self, lab: &'a mut L, scope: &'a Scope) -> Driver<'a, L> {
        Driver { lab, settings: &self.settings, scope, random: fastrand::Rng::new() }
    }
}

pub(super) fn check_started(lab: &Processes) -> Result<()> {
    match &lab.own_fault {
        Some(why) => bail!("{why}; check that the temporary folder can be written and has room"),
        None => Ok(()),
    }
}

fn count_settled(evidence: &Evidence, purpose: Purpose) -> (usize, usize) {
    let test = SequentialTest::new(evidence, purpose);
    let comparable = evidence.rows().filter(|(_, row)| row.calibrations().is_some());
    let statuses: Vec<_> =
        comparable.map(|(target, row)| test.assess(target, row).status).collect();
    (statuses.iter().filter(|status| matches!(status, Status::Settled(_))).count(), statuses.len())
}
