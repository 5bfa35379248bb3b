//! Which commits a history covers: the first parents since a release.

use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex::Regex;
use wildmatch::WildMatch;

use super::Store;
use crate::git::Repository;
use crate::git::lineage::Commit;
use crate::settings::Settings;

/// `v1`, `1.2`, `v1.2.3` or `name-v1.2.3`, but not `v1.2.3-rc.1` or `nightly`.
static VERSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:.*[-_/@])?(?:[vV][0-9]+|[vV]?[0-9]+(?:\.[0-9]+)+)$").expect("it is valid")
});

/// A start, and the commits that follow it.
#[derive(Clone)]
pub struct Span {
    /// What people call the start.
    pub label: String,
    /// Oldest first, from the start on. Their tags are the releases.
    pub commits: Vec<Commit>,
}

/// Whether a tag is a release.
pub fn release_tags(settings: &Settings) -> impl Fn(&str) -> bool + use<> {
    let pattern = settings.release_tags.as_deref().map(WildMatch::new);
    move |tag| pattern.as_ref().map_or_else(|| VERSION.is_match(tag), |it| it.matches(tag))
}

/// The nearest release that `commit` has, its own included.
pub fn latest_release(
    repository: &Repository,
    settings: &Settings,
    commit: &str,
) -> Option<String> {
    repository.nearest_tag(commit, release_tags(settings))
}

/// The same without its own. That release may be on a branch that it merges.
pub fn release_before(
    repository: &Repository,
    settings: &Settings,
    commit: &Commit,
) -> Option<String> {
    let is_release = release_tags(settings);
    repository
        .nearest_tag(&commit.id, |tag| is_release(tag) && commit.tags.iter().all(|own| own != tag))
}

impl Span {
    /// From the revision `since` to the commit `tip`, or from the first record without one.
    pub fn find(
        repository: &Repository,
        settings: &Settings,
        store: &Store,
        since: Option<&str>,
        tip: &str,
    ) -> Result<Self> {
        let mut commits = match since {
            Some(name) => {
                let start = repository.find_revision(name)?;
                ensure!(
                    start == tip || !repository.is_ancestor(tip, &start),
                    "{name} comes after {}; name an earlier start",
                    &tip[..7]
                );
                let later = repository.first_parents(tip, Some(&start))?;
                [vec![repository.describe(&start)?], later].concat()
            }
            None => from_first_record(repository.first_parents(tip, None)?, store)?,
        };
        let is_release = release_tags(settings);
        commits.iter_mut().for_each(|commit| commit.tags.retain(|tag| is_release(tag)));
        // A name such as `HEAD~9` means another commit tomorrow.
        let lasting = since.filter(|name| repository.is_tag(name));
        Ok(Self { label: lasting.unwrap_or(commits[0].short()).to_owned(), commits })
    }

    /// The place of the last commit.
    pub fn tip(&self) -> u32 {
        self.commits.len() as u32 - 1
    }

    pub fn commit(&self, place: u32) -> &Commit {
        &self.commits[place as usize]
    }

    pub fn short(&self, place: u32) -> &str {
        self.commit(place).short()
    }
}

fn from_first_record(mut line: Vec<Commit>, store: &Store) -> Result<Vec<Commit>> {
    let Some(first) = line.iter().position(|commit| store.has_files_for(&commit.id)) else {
        return Ok(line);
    };
    let records = store.records_of(&line[first].id)?;
    let is_base = |commit: &Commit| records.iter().any(|record| record.base == commit.id);
    let start = line[..first].iter().position(is_base).unwrap_or(first.saturating_sub(1));
    Ok(line.split_off(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_is_a_tag_that_ends_in_a_version_unless_the_settings_say_otherwise() {
        let tags = ["v1", "1.2", "v1.2.3", "pest-v2.7.9", "a/0.3.0", "v1.0.0-rc.1", "nightly", "7"];
        let by_default = tags.map(release_tags(&Settings::default()));
        assert_eq!(by_default, [true, true, true, true, true, false, false, false]);
        let is_release = release_tags(&Settings::parse("release_tags = 'pest-*'").unwrap());
        assert_eq!(Vec::from_iter(tags.into_iter().filter(|it| is_release(it))), ["pest-v2.7.9"]);
    }
}
