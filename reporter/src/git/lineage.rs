//! Lines of commits, and the tags on them.

use std::collections::HashMap;

use anyhow::{Context, Result};
use regex::Regex;

use super::Repository;
use crate::console;

/// How many of the newest tags can be the nearest. Each is an argument to git.
const CANDIDATE_TAGS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Commit {
    /// The whole hash.
    pub id: String,
    pub parents: Vec<String>,
    pub subject: String,
    pub tags: Vec<String>,
}

impl Commit {
    pub fn short(&self) -> &str {
        self.id.get(..7).unwrap_or(&self.id)
    }
}

impl Repository {
    /// The commit that a name stands for, fetched if it is not here.
    pub fn find_revision(&self, name: &str) -> Result<String> {
        let found =
            self.commit(&format!("refs/tags/{name}")).map_or_else(|| self.find_head(name), Ok);
        crate::process::check_interrupt()?;
        found.ok().with_context(|| {
            format!("`{name}` is not a revision here or on origin; check its spelling")
        })
    }

    pub fn is_tag(&self, name: &str) -> bool {
        self.ask(&["show-ref", "--verify", "--quiet", &format!("refs/tags/{name}")]).is_ok()
    }

    pub fn is_ancestor(&self, ancestor: &str, commit: &str) -> bool {
        self.ask(&["merge-base", "--is-ancestor", ancestor, commit]).is_ok()
    }

    pub fn common_ancestor(&self, one: &str, other: &str) -> Option<String> {
        self.ask(&["merge-base", one, other]).ok()
    }

    pub fn describe(&self, commit: &str) -> Result<Commit> {
        self.list_commits(&["--max-count=1", commit])?.pop().context("git lists no such commit")
    }

    /// `tip` and its first parents, oldest first, without those that `known` has.
    pub fn first_parents(&self, tip: &str, known: Option<&str>) -> Result<Vec<Commit>> {
        self.list_commits(&[&["--first-parent", tip, "--not"], known.as_slice()].concat())
    }

    /// A line from `start` to its descendant `tip`, each commit a parent of the next. It keeps to
    /// first parents where it can.
    pub fn path(&self, start: &str, tip: &str) -> Result<Vec<Commit>> {
        let between = self.list_commits(&["--ancestry-path", tip, "--not", start])?;
        let mut between: HashMap<_, _> =
            between.into_iter().map(|it| (it.id.clone(), it)).collect();
        let (mut line, mut next) = (Vec::new(), between.remove(tip));
        while let Some(commit) = next {
            let parents = commit.parents.iter().take_while(|parent| *parent != start);
            next = parents.into_iter().find_map(|parent| between.remove(parent));
            line.push(commit);
        }
        line.push(self.describe(start)?);
        line.reverse();
        Ok(line)
    }

    /// Oldest first.
    fn list_commits(&self, selection: &[&str]) -> Result<Vec<Commit>> {
        let format = "--format=%(objectname) %(*objectname) %(refname:strip=2)";
        let mut tags = HashMap::<String, Vec<String>>::new();
        for line in self.ask(&["for-each-ref", format, "refs/tags"])?.lines() {
            if let [object, peeled, name] = Vec::from_iter(line.splitn(3, ' '))[..] {
                let commit = if peeled.is_empty() { object } else { peeled };
                tags.entry(commit.to_owned()).or_default().push(name.to_owned());
            }
        }
        let command = ["rev-list", "--reverse", "--encoding=UTF-8", "--format=%H %P%x09%s"];
        let listing = self.ask(&[&command, selection, &["--"]].concat())?;
        let commit = |line: &str| {
            let (hashes, subject) = line.split_once('\t').unwrap_or((line, ""));
            let mut hashes = hashes.split_whitespace().map(str::to_owned);
            let id = hashes.next()?;
            let tags = tags.remove(&id).unwrap_or_default();
            Some(Commit { id, parents: hashes.collect(), subject: subject.to_owned(), tags })
        };
        Ok(listing.lines().filter(|line| !line.starts_with("commit ")).filter_map(commit).collect())
    }

    /// Of the wanted tags that `commit` has, the one that lacks the fewest of its commits.
    pub fn nearest_tag(&self, commit: &str, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
        let merged = format!("--merged={commit}");
        // The first hash is the commit of an annotated tag, and is empty for any other.
        let format = "--format=%(refname:strip=2) %(*objectname) %(objectname)";
        let tags = self.ask(&["for-each-ref", "--sort=-creatordate", &merged, format, "refs/tags"]);
        let tags = tags.ok()?;
        let wanted = tags.lines().filter_map(|line| {
            let mut words = line.split_whitespace();
            Some((words.next().filter(|tag| is_wanted(tag))?, words.next()?))
        });
        let wanted = Vec::from_iter(wanted.take(CANDIDATE_TAGS));
        // `describe` goes by dates, and among equal ones can choose a tag that a later tag has.
        let mut independent = vec!["merge-base", "--independent"];
        independent.extend(wanted.iter().map(|(_, commit)| commit));
        let latest = self.ask(&independent).ok()?;
        let latest = wanted.iter().filter(|(_, commit)| latest.contains(commit));
        let patterns = Vec::from_iter(latest.map(|(tag, _)| format!("--match={tag}")));
        let mut describe = vec!["describe", "--tags", "--abbrev=0", commit];
        describe.extend(patterns.iter().map(String::as_str));
        (!patterns.is_empty()).then(|| self.ask(&describe).ok()).flatten()
    }

    /// `origin`, or else the first remote.
    pub(super) fn main_remote(&self) -> Option<String> {
        let remotes = self.ask(&["remote"]).ok()?;
        remotes.lines().find(|it| *it == "origin").or(remotes.lines().next()).map(str::to_owned)
    }

    /// Fetches the commits and the tags that a shallow clone lacks.
    pub fn unshallow(&self) -> Result<()> {
        if self.ask(&["rev-parse", "--is-shallow-repository"])? != "true" {
            return Ok(());
        }
        const SHALLOW: &str = "this clone is shallow and cannot be deepened, so older commits and \
                               releases are out of sight (`fetch-depth: 0` in actions/checkout brings them)";
        let remote = self.main_remote().context(SHALLOW)?;
        console::status("Fetching", "the commits and tags that this shallow clone lacks");
        let flags = ["--quiet", "--unshallow", "--tags", "--no-recurse-submodules"];
        self.ask(&[&["fetch"], &flags[..], &["--", &remote]].concat()).map(drop).context(SHALLOW)
    }

    /// Where the main remote is on the web, if its address suggests that.
    pub fn web_url(&self) -> Option<String> {
        web_url(
            &self.ask(&["config", "--get", &format!("remote.{}.url", self.main_remote()?)]).ok()?,
        )
    }
}

/// Any credentials in the address are left out, since a page may be published.
fn web_url(remote: &str) -> Option<String> {
    let forms = [
        r"^(?<scheme>https?)://(?:[^/]*@)?(?<host>[\w.-]+(?::\d+)?)/",
        r"^(?:ssh|git)://(?:[^/]*@)?(?<host>[\w.-]+)(?::\d+)?/",
        r"^[\w.-]+@(?<host>[\w.-]+):/?",
    ];
    forms.into_iter().find_map(|form| {
        let pattern = Regex::new(&format!(r"{form}(?<path>[\w./~%-]+?)(?:\.git)?/?$")).ok()?;
        let parts = pattern.captures(remote)?;
        let scheme = parts.name("scheme").map_or("https", |it| it.as_str());
        Some(format!("{scheme}://{}/{}", &parts["host"], &parts["path"]))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_gives_a_web_address_without_its_credentials() {
        for remote in [
            "git@git.example:ada/parser.git",
            "https://user:p@ss@git.example/ada/parser.git/",
            "ssh://git@git.example:2222/ada/parser",
        ] {
            assert_eq!(web_url(remote).as_deref(), Some("https://git.example/ada/parser"));
        }
        for remote in ["/srv/parser.git", "file:///srv/parser", "C:/parser", "https://h/a?token=1"]
        {
            assert_eq!(web_url(remote), None, "{remote}");
        }
    }
}
