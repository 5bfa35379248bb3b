//! Measures each side with its own sources, once a commit has the git-ignored files that it needs.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Flow;
use super::turns::{Measured, Stages};
use crate::comparison::Side;
use crate::evidence::TargetEvidence;
use crate::git::Repository;
use crate::sides::{Sides, Which};
use crate::variant::ignored::{Candidates, IgnoredFiles};
use crate::variant::{BenchSources, Build, Builder, Variant};

/// A report names at most this many files.
const NAMED_FILES: usize = 20;

impl Flow<'_> {
    /// Also returns the builds, and the head's sources of the bench targets that were edited.
    pub(super) fn measure_own_sources(
        &self,
        builder: &mut Builder,
        variants: Sides<Variant>,
        sides: &Sides<Side>,
        repository: &Repository,
    ) -> Result<(Measured, Sides<Build>, BenchSources)> {
        let (mut built, candidates) = build_with_ignored_files(builder, variants, repository)?;
        let builds = built.as_ref();
        let edited = BenchSources::edited(builds, repository)?;
        let is_edited = |key: &_| edited.targets.contains_key(key);
        let mut surveyed = self.survey(builds, sides, &self.scope, Stages::All, is_edited)?;
        let mut linked = Sides::<BTreeSet<_>>::default();
        for side in [Which::Head, Which::Base] {
            loop {
                let failures = match side {
                    Which::Head => missing_files_of_head(&surveyed.targets),
                    Which::Base => failures_of_base(&surveyed.targets),
                };
                let wanted = candidates.wanted(builds[side], builds.head, &failures, false);
                if wanted.is_subset(&linked[side]) {
                    break;
                }
                builds[side].link_ignored(wanted.clone())?;
                linked[side].extend(wanted);
                self.survey_again(&mut surveyed, side)?;
            }
        }

        let mut measured = self.take_turns(surveyed)?;
        for side in Which::BOTH {
            built[side].variant.ignored.linked.append(&mut linked[side]);
            measured.warnings.extend(warning(side, &built[side].variant.ignored));
        }
        Ok((measured, built, edited))
    }
}

/// Builds a commit again for as long as there are ignored files that its build may need.
pub(super) fn build_with_ignored_files<'a>(
    builder: &mut Builder,
    mut variants: Sides<Variant>,
    repository: &'a Repository,
) -> Result<(Sides<Build>, Candidates<'a>)> {
    let is_one_variant = variants.base == variants.head;
    let mut builds = builder.attempt_both(variants.as_ref())?;
    // Only now, since the working tree's `setup` may have made some.
    let candidates = Candidates::of(repository)?;
    let give = |variant: &mut Variant, build: &Build, head: &Build| {
        let wanted = candidates.wanted(build, head, &Vec::from_iter(build.errors()), true);
        variant.ignored.copied.extend(wanted.iter().cloned());
        !wanted.is_empty()
    };
    while give(&mut variants.head, &builds.head, &builds.head) {
        if is_one_variant {
            variants.base = variants.head.clone();
        }
        builds = builder.attempt_both(variants.as_ref())?;
    }
    let Sides { mut base, head } = builds;
    let mut head = head.checked()?;
    while give(&mut variants.base, &base, &head) {
        // Only a base that builds can show which of the head's `#[bench]` targets are newly broken.
        Sides { base, head } = builder.build_both(variants.as_ref())?;
    }
    Ok((Sides { base, head }, candidates))
}

/// Any other failure of the head's stands, even if it would not come again.
fn missing_files_of_head(targets: &[TargetEvidence]) -> Vec<&str> {
    let rows = targets.iter().flat_map(|target| &target.rows);
    let of_rows = rows.filter_map(|row| row.sides.head.as_ref()?.failure.as_deref());
    let failures = of_rows.chain(targets.iter().filter_map(|it| it.faults.head.as_deref()));
    let signs = ["NotFound", "No such file", "cannot find the"];
    failures.filter(|failure| signs.iter().any(|sign| failure.contains(sign))).collect()
}

/// How the base fails where the head works. A row that the same source does not register there
/// counts too, with no message.
fn failures_of_base(targets: &[TargetEvidence]) -> Vec<&str> {
    let mut failures = Vec::new();
    for target in targets.iter().filter(|target| target.built.base) {
        for row in &target.rows {
            if row.sides.head.as_ref().is_some_and(|head| head.failure.is_none()) {
                failures.extend(match &row.sides.base {
                    Some(base) => base.failure.as_deref(),
                    None => target.faults.base.as_deref().or((!target.is_edited).then_some("")),
                });
            }
        }
    }
    failures
}

fn warning(side: Which, given: &IgnoredFiles) -> Option<String> {
    let names = Vec::from_iter(given.all().map(|path| format!("`{}`", path.display())));
    let (named, rest) = names.split_at(names.len().min(NAMED_FILES));
    let rest = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    let whose = if side == Which::Base { "the head's" } else { "another commit's" };
    (!named.is_empty()).then(|| format!(
        "the {} was given the git-ignored {}{rest} from the working tree; one that is generated could carry {whose} change, unless `setup` in paceline.toml makes it",
        side.name(),
        named.join(", ")
    ))
}
