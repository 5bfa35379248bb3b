//! `compare --continue`: measures again what the last comparison left unsettled.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use paceline_host::observe::add_once;
use paceline_model::{BenchmarkKey, store};
use serde::{Deserialize, Serialize};

use super::Flow;
use super::variants::{Chosen, SideRequest};
use crate::comparison::{Comparison, Row, Verdict};
use crate::git::Repository;
use crate::judge::gate;
use crate::settings::Settings;
use crate::sides::Sides;
use crate::text::counted;
use crate::variant::Source;
use crate::{console, explain};

/// The last comparison that took turns. Unlike the one for `comment`, it outlives a failed command,
/// so that Ctrl-C loses no settled row.
#[derive(Serialize, Deserialize)]
struct Progress {
    /// A hash of all that was asked for, but the budget.
    request: u64,
    continuations: usize,
    comparison: Comparison,
}

impl Flow<'_> {
    pub fn compare_or_continue(
        &self,
        requests: &Sides<SideRequest>,
        continues: bool,
    ) -> Result<Comparison> {
        let repository = Repository::around(&self.project.root)?;
        let chosen = self.choose_variants(&repository, requests)?;
        let request = self.hash_request(&repository, &chosen)?;
        let progress = if continues {
            self.continue_from(self.last_progress(request)?, &repository, chosen, requests)?
        } else {
            let comparison = self.compare_chosen(&repository, chosen, requests)?;
            Progress { request, continuations: 0, comparison }
        };
        let json = serde_json::to_vec(&progress)?;
        if let Err(error) = store::write_atomically(&self.progress_file(), &json) {
            // An older file would be continued in its place.
            _ = fs::remove_file(self.progress_file());
            console::warning(&format!("{error}; `--continue` will not find this comparison"));
        }
        Ok(progress.comparison)
    }

    fn continue_from(
        &self,
        last: Progress,
        repository: &Repository,
        chosen: Chosen,
        requests: &Sides<SideRequest>,
    ) -> Result<Progress> {
        let rows = last.comparison.benchmarks.iter();
        let keys = rows.filter(|row| is_unsettled(row)).map(|row| row.key.clone());
        let unsettled = BTreeSet::from_iter(keys);
        console::status(
            "Continuing",
            &format!("with {}", counted(unsettled.len(), "unsettled row")),
        );
        if unsettled.is_empty() {
            return Ok(last);
        }
        let (mut flow, continuations) = (self.clone(), last.continuations + 1);
        (flow.scope.only, flow.scope.continuations) = (Some(unsettled.clone()), continuations);
        let more = flow.compare_chosen(repository, chosen, requests)?;
        let comparison = join(last.comparison, more, &unsettled);
        Ok(Progress { continuations, comparison, ..last })
    }

    fn last_progress(&self, request: u64) -> Result<Progress> {
        const REMEDY: &str = "run `compare` without --continue";
        let json = fs::read(self.progress_file()).ok();
        let last: Progress = json
            .and_then(|json| serde_json::from_slice(&json).ok())
            .with_context(|| format!("there is no comparison to continue; {REMEDY}"))?;
        ensure!(
            last.request == request,
            "the last comparison had other sources, settings or flags; give the same ones, \
             with any --budget, or {REMEDY}"
        );
        Ok(last)
    }

    fn progress_file(&self) -> PathBuf {
        self.project.output.join("progress.json")
    }

    fn hash_request(&self, repository: &Repository, chosen: &Chosen) -> Result<u64> {
        let mut hasher = DefaultHasher::new();
        let settings = Settings { budget: None, ..self.settings.clone() };
        let revisions = chosen.sides.as_ref().map(|it| it.revision.as_ref().map(|it| &it.commit));
        let asked = (&chosen.variants, revisions, settings, &self.scope);
        (env!("CARGO_PKG_VERSION"), format!("{asked:?}")).hash(&mut hasher);
        if chosen.variants.head.source == Source::WorkingTree {
            repository.uncommitted_edits()?.hash(&mut hasher);
            // Other untracked files are often the last run's own output.
            for file in repository.untracked_files()?.iter().filter(|it| it.ends_with(".rs")) {
                (file, fs::read(repository.root.join(file)).ok()).hash(&mut hasher);
            }
        }
        Ok(hasher.finish())
    }
}

/// Whether more time could give it, or one of its regions, an answer. They are measured together,
/// so a slowdown that is confirmed for one would be put at stake again.
fn is_unsettled(row: &Row) -> bool {
    let parts = || row.regions.iter().chain([row]);
    parts().any(|it| it.unchecked || (it.verdict == Verdict::Inconclusive && !it.base_failed))
        && !parts().any(|it| it.verdict == Verdict::Slower)
}

/// `last`, with what `more` has found of its `unsettled` rows.
fn join(mut last: Comparison, more: Comparison, unsettled: &BTreeSet<BenchmarkKey>) -> Comparison {
    for row in more.benchmarks {
        match last.benchmarks.iter_mut().find(|it| it.key == row.key) {
            Some(old) if unsettled.contains(&row.key) => *old = row,
            // A bench target that fails outside its benchmarks has a row of its own.
            None if row.verdict == Verdict::Failed => last.benchmarks.push(row),
            _ => {}
        }
    }
    last.measuring_seconds += more.measuring_seconds;
    add_once(&mut last.notes, more.notes);
    add_once(&mut last.warnings, more.warnings);
    gate::conclude(&mut last);
    explain::bound(&mut last);
    last
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_with_a_confirmed_slowdown_is_not_measured_again() {
        let row = |verdict| Row::new(BenchmarkKey::named("a"), verdict, "time", 0.02);
        let with_regions = |first| {
            let regions = vec![row(first), row(Verdict::Inconclusive)];
            is_unsettled(&Row { regions, ..row(Verdict::Unchanged) })
        };
        assert_eq!([Verdict::Unchanged, Verdict::Slower].map(with_regions), [true, false]);
    }
}
