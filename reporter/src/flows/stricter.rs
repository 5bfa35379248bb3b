//! Has a pull request judged by the stricter of its own `paceline.toml` and the base's.

use std::collections::BTreeSet;

use anyhow::Result;
use paceline_model::SkippedTarget;

use super::Flow;
use crate::git::Repository;
use crate::settings::{BuildSettings, FILE_NAME, Settings};
use crate::sides::Sides;
use crate::variant::{Build, Variant};
use crate::workload::CargoTarget;
use crate::{files, process};

impl Flow<'_> {
    /// Also returns a warning for each way in which the working tree's file is the laxer one.
    pub(super) fn with_rules_of(
        &self,
        repository: &Repository,
        commit: &str,
    ) -> Result<(Self, Vec<String>)> {
        let path = self.project.root.strip_prefix(&repository.root)?.join(FILE_NAME);
        let bytes = repository.file_at(commit, &path)?.unwrap_or_default();
        let text = files::decode(&bytes[..]).map_err(anyhow::Error::from);
        let Ok(of_base) = text.and_then(|text| Settings::parse(&text)) else {
            let warning = "the base's paceline.toml has a mistake, so the head's alone applies";
            return Ok((self.clone(), vec![warning.to_owned()]));
        };
        // The file is read again, so that no flag counts as a change.
        let file = Settings::load(&self.project.root)?;
        let ways = file.loosened_since(&of_base);
        let mut warnings =
            Vec::from_iter(ways.iter().map(|how| format!("paceline.toml loosens the gate: {how}")));
        warnings.extend((!ways.is_empty()).then(|| format!(
            "until this is merged, the base's stricter rules apply; the label `{}` accepts what they fail",
            of_base.comment.accept_label
        )));
        let (old, new) = (&of_base.build, &file.build);
        if old.profile != new.profile
            || !new.feature_flags().is_subset(&old.feature_flags()) && !new.no_default_features
        {
            let warning =
                "paceline.toml changes the profile or the features that both sides are built with";
            warnings.push(warning.to_owned());
        }
        let settings = self.settings.no_laxer_than(of_base, &file);
        Ok((Self { settings, ..self.clone() }, warnings))
    }

    /// A pull request may stop selecting what it can no longer build. Then that is left out, and
    /// this returns the bench targets that go with it.
    pub(super) fn narrow_to_what_builds(
        &mut self,
        head: &Variant,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<SkippedTarget>> {
        let own = self.settings.merged_from.as_ref().map(|both| both.head.build.clone());
        let Some(own) = own.filter(|own| own.as_flags() != self.settings.build.as_flags()) else {
            return Ok(Vec::new());
        };
        let attempt = self.builder()?.attempt_both(Sides { base: head, head }).map(|it| it.head);
        let sound = attempt.as_ref().ok().and_then(|build| without_broken(build, &own));
        let Err(error) = attempt.and_then(Build::checked) else { return Ok(Vec::new()) };
        process::check_interrupt()?;
        let wider = self.settings.build.clone();
        let (narrower, outcome) = match sound {
            Some(benches) => (BuildSettings { benches, ..wider.clone() }, "it is left out"),
            None => (own, "the head's selection applies"),
        };
        self.settings.build = narrower;
        warnings.push(format!(
            "some of what the base's paceline.toml selects does not build on the head, so {outcome}: {error:#}"
        ));
        let mut dropped = Vec::new();
        for package in self.project.workspace.iter().flat_map(|it| it.workspace_packages()) {
            for target in package.targets.iter().filter(|target| target.is_bench()) {
                let target =
                    CargoTarget { package: package.name.to_string(), name: target.name.clone() };
                let selects =
                    |build: &BuildSettings| build.selects_target(&target.package, &target.name);
                if selects(&wider) && !selects(&self.settings.build) {
                    dropped.push(target.skipped("paceline.toml no longer selects it"));
                }
            }
        }
        Ok(dropped)
    }
}

/// The names of the bench targets that are not broken, so that breaking one does not take the
/// others out of the gate. `None` unless that is a selection, and has all that the head's `own` has.
fn without_broken(build: &Build, own: &BuildSettings) -> Option<Vec<String>> {
    let built = build.executables.iter().filter_map(|it| Some(&it.key.as_bench()?.name));
    let names = BTreeSet::from_iter(built.chain(build.skipped.iter().map(|it| &it.target)));
    let can_go =
        |it: &CargoTarget| !names.contains(&it.name) && !own.selects_target(&it.package, &it.name);
    let all_can_go = build.broken.iter().all(|(key, _)| key.as_bench().is_some_and(can_go));
    (all_can_go && !build.executables.is_empty() && !names.is_empty())
        .then(|| names.into_iter().cloned().collect())
}
