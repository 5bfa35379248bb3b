//! Comparing two builds that take turns.

use anyhow::Result;

use super::Flow;
use super::turns::{Measured, Stages};
use super::variants::{Chosen, SideRequest, working_tree_label};
use crate::comparison::{Comparison, Side};
use crate::explain;
use crate::git::Repository;
use crate::judge::{Measurements, judge};
use crate::sides::{Sides, Which};
use crate::variant::{Role, Source};
use crate::workload::Workload;

impl Flow<'_> {
    pub(super) fn compare_variants(&self, requests: &Sides<SideRequest>) -> Result<Comparison> {
        let repository = Repository::around(&self.project.root)?;
        self.compare_chosen(&repository, self.choose_variants(&repository, requests)?, requests)
    }

    pub(super) fn compare_chosen(
        &self,
        repository: &Repository,
        chosen: Chosen,
        requests: &Sides<SideRequest>,
    ) -> Result<Comparison> {
        let Chosen { mut variants, sides, note, warning } = chosen;
        // With `--head`, the working tree's settings are neither side's, but the user's own choice.
        let (mut flow, mut warnings) = match (&variants.base.source, &variants.head.source) {
            (Source::Commit(base), Source::WorkingTree) => self.with_rules_of(repository, base)?,
            _ => (self.clone(), Vec::new()),
        };
        (variants.base.layout, variants.head.layout) = (flow.settings.layout, flow.settings.layout);
        let dropped_targets = flow.narrow_to_what_builds(&variants.head, &mut warnings)?;

        let mut builder = flow.builder()?;
        let (mut measured, builds, edited) =
            flow.measure_own_sources(&mut builder, variants, &sides, repository)?;
        measured.paired.dropped_commands = flow.dropped_commands();
        flow.remeasure(&mut measured, builds.as_ref(), &mut builder, repository)?;
        flow.measure_edited(&mut measured, builds, edited, &mut builder, repository)?;
        measured.skipped.extend(dropped_targets);
        measured.warnings.extend(warnings.into_iter().chain(warning));

        let mut comparison = flow.finish(measured);
        comparison.notes.extend(note);
        comparison
            .selection
            .extend(Which::BOTH.iter().flat_map(|&it| requests[it].build_flags(it)));
        Ok(comparison)
    }

    pub fn against_itself(&self) -> Result<Comparison> {
        let repository = Repository::around(&self.project.root).ok();
        let mut builder = self.builder()?;
        let build = builder.build(&self.working_tree(), Role::Head)?;
        let side = Side {
            label: working_tree_label(repository.as_ref()),
            revision: repository.and_then(|repository| repository.head().ok()),
            ..Side::default()
        };
        let (builds, sides) =
            (Sides { base: &build, head: &build }, Sides::from_fn(|_| side.clone()));
        let surveyed = self.survey(builds, &sides, &self.scope, Stages::SelfCheck, |_| false)?;
        Ok(self.finish(self.take_turns(surveyed)?))
    }

    fn finish(&self, measured: Measured) -> Comparison {
        let mut comparison = judge(Measurements::Paired(&measured.paired), &self.settings);
        comparison.measuring_seconds = measured.seconds;
        comparison.warnings.extend(measured.warnings);
        comparison.skipped = measured.skipped;
        for side in [&mut comparison.base, &mut comparison.head] {
            side.testbed.elapsed_seconds = Some(comparison.measuring_seconds);
        }
        let rows = || comparison.benchmarks.iter();
        self.keep_profiles(&[
            ("base", &comparison.base, rows().filter_map(|row| row.base.as_ref()).collect()),
            ("head", &comparison.head, rows().filter_map(|row| row.head.as_ref()).collect()),
        ]);
        explain::bound(&mut comparison);
        self.describe_selection(&mut comparison);
        comparison
    }

    /// Both sides run the head's commands, so nothing else sees one go.
    fn dropped_commands(&self) -> Vec<String> {
        let of_base = self.settings.merged_from.iter().map(|both| &both.base);
        let dropped = of_base.flat_map(|base| self.settings.commands_gone_since(base));
        dropped
            .filter(|name| self.scope.includes(&Workload::command(name), name))
            .cloned()
            .collect()
    }
}
