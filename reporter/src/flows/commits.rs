//! Comparing two commits, for the flows that compare many.

use anyhow::{Result, anyhow};

use super::ignored::build_with_ignored_files;
use super::{Flow, SideRequest};
use crate::comparison::Comparison;
use crate::git::Repository;
use crate::process;
use crate::sides::{Sides, Which};
use crate::variant::{BenchSources, FULL_DISK, Source, Variant};

/// A commit is named by this much of its hash, which is unique in even the largest repository.
const NAME_LENGTH: usize = 16;

impl Flow<'_> {
    /// The inner error may be the head's own, as when it does not build, so other commits are still
    /// worth trying. After the outer one they are not.
    pub(super) fn compare_commits(&self, base: &str, head: &str) -> Result<Result<Comparison>> {
        by_fault(self.compare_variants(&requests(base, head)))
    }

    /// The same, with the bench sources of the commit `donor` on both sides.
    pub(super) fn compare_with_benches_of(
        &self,
        donor: &str,
        base: &str,
        head: &str,
    ) -> Result<Result<Comparison>> {
        let (repository, requests) =
            (Repository::around(&self.project.root)?, requests(base, head));
        let mut chosen = self.choose_variants(&repository, &requests)?;
        let donor = Variant::new(Source::Commit(donor.to_owned()), &self.settings);
        let folder = tempfile::tempdir()?;
        let lent = Which::BOTH.into_iter().try_for_each(|side| {
            let variants = Sides { base: chosen.variants[side].clone(), head: donor.clone() };
            let (builds, _) =
                build_with_ignored_files(&mut self.builder()?, variants, &repository)?;
            let sources = BenchSources::edited(builds.as_ref(), &repository)?;
            if !sources.targets.is_empty() {
                // The next builds may take the place of the donor's copy.
                let sources = sources.copied_into(&folder.path().join(side.name()))?;
                chosen.variants[side].bench_sources = Some(sources);
            }
            anyhow::Ok(())
        });
        by_fault(lent.and_then(|()| self.compare_chosen(&repository, chosen, &requests)))
    }
}

fn requests(base: &str, head: &str) -> Sides<SideRequest> {
    Sides { base, head }.map(|commit| SideRequest {
        revision: Some(commit[..NAME_LENGTH].to_owned()),
        ..SideRequest::default()
    })
}

/// Makes an error the outer one where it is not the commits' fault.
pub(super) fn by_fault<T>(result: Result<T>) -> Result<Result<T>> {
    process::check_interrupt()?;
    match result {
        Err(error) if FULL_DISK.iter().any(|it| format!("{error:#}").contains(it)) => Err(error),
        result => Ok(result),
    }
}

/// Ctrl-C usually loses a command's work, and says so. These flows keep theirs.
pub(super) fn resumable<T>(result: Result<T>) -> Result<T> {
    result.map_err(|error| match process::check_interrupt() {
        Ok(()) => error,
        Err(_) => anyhow!("interrupted; the same command goes on where this one stopped"),
    })
}
