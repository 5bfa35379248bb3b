//! `profile`: the head's counters and hotspots, with nothing kept in the repository.

use anyhow::{Result, bail};
use paceline_model::Run;

use super::Flow;

impl Flow<'_> {
    /// The working tree is built as the head of a comparison is, so that they share a build.
    pub fn profile(mut self) -> Result<Run> {
        // Those folders are inside the repository.
        self.settings.commands.iter_mut().for_each(|command| command.keep_profiles = None);
        let run = self.measure_head()?.run;
        if run.benchmarks.iter().all(|it| it.metrics.is_empty() && it.failure.is_none()) {
            let skipped = run.skipped.first().filter(|_| self.scope.filter.is_none());
            match skipped {
                Some(it) => {
                    bail!("nothing was measured; {}/{}: {}", it.package, it.target, it.reason)
                }
                None => bail!(
                    "nothing was measured; check the filter, the packages, the features and the budget"
                ),
            }
        }
        Ok(run)
    }
}
