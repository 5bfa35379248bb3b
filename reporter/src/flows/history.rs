//! Reading the history: for `history show`, and for the trends of a comparison.

use anyhow::Result;

use super::Flow;
use crate::comparison::Comparison;
use crate::console;
use crate::git::Repository;
use crate::history::{History, Span, Store, drift_threshold, latest_release, release_before};

impl Flow<'_> {
    /// By default from the latest release to `HEAD`. A tag that is named as the end starts by
    /// default at the release before it.
    pub fn history(&self, since: Option<&str>, until: Option<&str>) -> Result<History> {
        let repository = Repository::around(&self.project.root)?;
        let mut warnings = Vec::new();
        warnings.extend(repository.unshallow().err().map(|error| format!("{error:#}")));
        let tip = repository.find_revision(until.unwrap_or("HEAD"))?;
        let is_tag = until.is_some_and(|name| repository.is_tag(name));
        let since = match since {
            Some(name) => Some(name.to_owned()),
            None if is_tag => {
                release_before(&repository, &self.settings, &repository.describe(&tip)?)
            }
            None => latest_release(&repository, &self.settings, &tip),
        };

        let mut store = Store::open(&repository, &self.project.root)?;
        let find =
            |store: &Store| Span::find(&repository, &self.settings, store, since.as_deref(), &tip);
        let mut span = find(&store)?;
        let wanted = &span.commits[1.min(span.tip() as usize)..];
        if !wanted.iter().all(|commit| store.has_files_for(&commit.id)) {
            warnings.extend(store.fetch().err().map(|error| format!("{error:#}")));
            span = find(&store)?;
        }
        let mut history = self.judge_history(&repository, &store, span)?;
        history.warnings.extend(warnings);
        Ok(history)
    }

    pub(super) fn judge_history(
        &self,
        repository: &Repository,
        store: &Store,
        span: Span,
    ) -> Result<History> {
        let (chain, unread) = store.chain(&span.commits, &self.settings)?;
        let mut history = History::judge(span, chain, &self.settings, |it| self.scope.selects(it));
        history.warnings.extend(unread);
        history.web_url = repository.web_url();
        Ok(history)
    }

    /// Uses only the records that this clone has. Trouble with them is no reason to lose a verdict.
    pub fn add_trends(&self, comparison: &mut Comparison) {
        if let Err(error) = self.try_to_add_trends(comparison) {
            console::warning(&format!("the report has no trends: {error:#}"));
        }
    }

    fn try_to_add_trends(&self, comparison: &mut Comparison) -> Result<()> {
        let (Some(base), Ok(repository)) =
            (&comparison.base.revision, Repository::around(&self.project.root))
        else {
            return Ok(());
        };
        let store = Store::open(&repository, &self.project.root)?;
        // Two ways to build one source are not a step of its history.
        let is_of_flags = comparison
            .selection
            .iter()
            .any(|it| it.starts_with("--base-") || it.starts_with("--head-"));
        if store.is_empty() || is_of_flags {
            return Ok(());
        }
        let release = latest_release(&repository, &self.settings, &base.commit);
        let span =
            Span::find(&repository, &self.settings, &store, release.as_deref(), &base.commit)?;
        let (chain, _) = store.chain(&span.commits, &self.settings)?;
        for row in &mut comparison.benchmarks {
            let threshold = drift_threshold(&self.settings, &row.key.name);
            row.trend = chain.get(&row.key).and_then(|series| series.trend(row, &span, threshold));
        }
        Ok(())
    }
}
