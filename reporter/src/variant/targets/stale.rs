//! `#[bench]` functions that do not compile.
//!
//! A project on a stable compiler never builds them, so they may have gone stale long ago. That
//! must not keep its other benchmarks from being measured. Only one that the base can build fails.

use paceline_model::SkippedTarget;

use crate::variant::Build;
use crate::workload::{CargoTarget, Workload, libtest};

/// Begins the reason for skipping one.
const DOES_NOT_BUILD: &str = "it does not build: ";

/// The compiler's error, for a target that was skipped because it does not compile.
pub fn build_error(skipped: &SkippedTarget) -> Option<&str> {
    skipped.reason.strip_prefix(DOES_NOT_BUILD)
}

impl Build {
    /// For a head that has anything else to measure.
    pub(in crate::variant) fn skip_stale_libtest(&mut self) {
        let Some(workspace) = self.workspace.as_ref().filter(|_| !self.executables.is_empty())
        else {
            return;
        };
        let is_libtest = |key: &&CargoTarget| {
            workspace.packages.iter().filter_map(|it| key.find_in(it)).any(libtest::has_benchmarks)
        };
        self.broken.retain(|(key, error)| {
            let Some(target) = key.as_bench().filter(is_libtest) else { return true };
            self.skipped.push(target.skipped(format!("{DOES_NOT_BUILD}{error}")));
            false
        });
        self.skipped.sort();
    }

    /// Takes that back for each that builds on the base. The others are no fault of the base's.
    pub(in crate::variant) fn fail_newly_broken_libtest(&mut self, base: &mut Self) {
        self.skipped.retain(|skipped| {
            let Some(error) = build_error(skipped) else { return true };
            let key = Workload::bench(&skipped.package, &skipped.target);
            base.broken.retain(|(broken, _)| *broken != key);
            let was_built = base.executable(&key).is_some();
            self.broken.extend(was_built.then(|| (key, error.to_owned())));
            !was_built
        });
    }
}
