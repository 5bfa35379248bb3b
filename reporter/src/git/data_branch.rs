//! An orphan branch of files, read and written without a checkout or an index.
//!
//! Writers give their files different names, so two versions of the branch are merged by taking
//! the files of both. A push that loses a race fetches, merges and tries again.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};

use super::Repository;
use crate::process;

/// Each round of a race has a winner, so this many writers at once all land.
const ATTEMPTS: u64 = 20;
/// A failure while the branch stood still is no race, and gets only this many tries.
const ATTEMPTS_ALONE: u64 = 3;

pub struct DataBranch<'a> {
    repository: &'a Repository,
    name: &'a str,
    remote: Option<String>,
}

pub enum Edit {
    Write(Vec<u8>),
    /// Takes a blob that the repository has.
    Link(String),
    Delete,
}

/// Each path with its blob.
type Files = BTreeMap<String, String>;

impl<'a> DataBranch<'a> {
    pub fn new(repository: &'a Repository, name: &'a str) -> Self {
        Self { repository, name, remote: repository.main_remote() }
    }

    fn local_ref(&self) -> String {
        format!("refs/heads/{}", self.name)
    }

    fn tracking_ref(&self) -> Option<String> {
        Some(format!("refs/remotes/{}/{}", self.remote.as_ref()?, self.name))
    }

    /// The local commit, and the remote's as of the last fetch.
    fn tips(&self) -> (Option<String>, Option<String>) {
        let commit = |name: String| self.repository.commit(&name);
        (commit(self.local_ref()), self.tracking_ref().and_then(commit))
    }

    fn files_in(&self, commit: Option<&str>) -> Result<Files> {
        let Some(commit) = commit else { return Ok(Files::new()) };
        let listing = self.repository.ask(&["ls-tree", "-r", "-z", "--full-tree", commit])?;
        let file = |entry: &str| {
            let (object, path) = entry.split_once('\t')?;
            Some((path.to_owned(), object.split_once(" blob ")?.1.to_owned()))
        };
        Ok(listing.split_terminator('\0').filter_map(file).collect())
    }

    /// What the local branch has done since it last had a commit in common with the remote's.
    fn unpushed(&self, local: &str, remote: &str) -> Result<Vec<(String, Edit)>> {
        let common = self.repository.common_ancestor(local, remote);
        if common.as_deref() == Some(local) {
            return Ok(Vec::new());
        }
        let (before, after) = (self.files_in(common.as_deref())?, self.files_in(Some(local))?);
        let deleted = before.keys().filter(|path| !after.contains_key(*path));
        let written = after.iter().filter(|(path, blob)| before.get(*path) != Some(blob));
        Ok(deleted
            .map(|path| (path.clone(), Edit::Delete))
            .chain(written.map(|(path, blob)| (path.clone(), Edit::Link(blob.clone()))))
            .collect())
    }

    /// Those of the local branch and of the remote's together.
    pub fn files(&self) -> Result<Files> {
        let (local, remote) = match self.tips() {
            (Some(local), Some(remote)) => (local, remote),
            (local, remote) => return self.files_in(local.or(remote).as_deref()),
        };
        let mut files = self.files_in(Some(&remote))?;
        for (path, edit) in self.unpushed(&local, &remote)? {
            match edit {
                Edit::Link(blob) => files.insert(path, blob),
                _ => files.remove(&path),
            };
        }
        Ok(files)
    }

    /// Gives `visit` each blob's place and contents, in order. One that git has lost is empty.
    pub fn read(&self, blobs: &[&str], mut visit: impl FnMut(usize, &[u8])) -> Result<()> {
        if blobs.is_empty() {
            return Ok(());
        }
        let mut git = self.git_with_input((blobs.join("\n") + "\n").as_bytes())?;
        git.args(["cat-file", "--batch", "--buffer"]).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut group = process::Group::spawn(&mut git).context("cannot run `git`")?;
        let mut output = BufReader::new(group.child.stdout.take().context("git has no output")?);
        let (mut header, mut contents) = (String::new(), Vec::new());
        for index in 0..blobs.len() {
            header.clear();
            output.read_line(&mut header)?;
            process::check_interrupt()?;
            ensure!(!header.is_empty(), "git cannot read the branch {}; try `git fsck`", self.name);
            let size = header.trim_end().rsplit(' ').next().and_then(|it| it.parse::<usize>().ok());
            // A line end follows the contents.
            contents.resize(size.map_or(0, |size| size + 1), 0);
            output.read_exact(&mut contents)?;
            visit(index, &contents[..size.unwrap_or_default()]);
        }
        Ok(())
    }

    /// Through a file, since a pipe would need a second thread to keep it from filling up.
    fn git_with_input(&self, input: &[u8]) -> Result<Command> {
        let mut file = tempfile::tempfile().context("cannot write to the temporary folder")?;
        file.write_all(input)?;
        file.rewind()?;
        let mut git = self.repository.git();
        git.stdin(file);
        Ok(git)
    }

    /// Makes these edits on the local branch, after bringing in what was fetched.
    pub fn commit(&self, message: &str, edits: Vec<(String, Edit)>) -> Result<()> {
        let attempt = || {
            let parent = self.catch_up()?;
            self.write(message, &Vec::from_iter(parent.as_deref()), &edits)
        };
        retry(attempt, || Ok(self.tips().0))
    }

    /// Makes the local branch hold all that was fetched, and returns its commit.
    fn catch_up(&self) -> Result<Option<String>> {
        let (local, remote) = match self.tips() {
            (local, None) => return Ok(local),
            (Some(local), Some(remote)) if self.repository.is_ancestor(&remote, &local) => {
                return Ok(Some(local));
            }
            (local, Some(remote)) => (local, remote),
        };
        match local {
            Some(local) if !self.repository.is_ancestor(&local, &remote) => {
                let edits = self.unpushed(&local, &remote)?;
                self.write("Join records that were made apart", &[&remote, &local], &edits)?;
            }
            _ => {
                self.check_is_free()?;
                let old = local.unwrap_or_default();
                self.repository.ask(&["update-ref", &self.local_ref(), &remote, &old])?;
            }
        }
        Ok(self.tips().0)
    }

    /// Moving a branch that is checked out would leave that checkout looking edited.
    fn check_is_free(&self) -> Result<()> {
        let worktrees = self.repository.ask(&["worktree", "list", "--porcelain"])?;
        let is_it = |line: &str| line.strip_prefix("branch ") == Some(&self.local_ref());
        ensure!(
            !worktrees.lines().any(is_it),
            "the branch {} is checked out; switch that checkout to another branch",
            self.name
        );
        Ok(())
    }

    /// Edits the first parent's files. Git refuses if the branch has gained a commit meanwhile.
    fn write(&self, message: &str, parents: &[&str], edits: &[(String, Edit)]) -> Result<()> {
        self.check_is_free()?;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        // A CI job has no identity of its own.
        let committer = self.repository.ask(&["var", "GIT_COMMITTER_IDENT"]);
        let committer =
            committer.unwrap_or_else(|_| format!("Paceline <paceline@invalid> {now} +0000"));
        let mut script = Vec::new();
        writeln!(script, "commit {}\ncommitter {committer}", self.local_ref())?;
        writeln!(script, "data {}\n{message}", message.len() + 1)?;
        for (index, parent) in parents.iter().enumerate() {
            writeln!(script, "{} {parent}", if index == 0 { "from" } else { "merge" })?;
        }
        for (path, edit) in edits {
            let path = path.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
            match edit {
                Edit::Write(contents) => {
                    writeln!(script, "M 100644 inline \"{path}\"\ndata {}", contents.len())?;
                    script.extend_from_slice(contents);
                    writeln!(script)?;
                }
                Edit::Link(blob) => writeln!(script, "M 100644 {blob} \"{path}\"")?,
                Edit::Delete => writeln!(script, "D \"{path}\"")?,
            }
        }
        writeln!(script, "done")?;
        process::capture(self.git_with_input(&script)?.args(["fast-import", "--quiet", "--done"]))?;
        Ok(())
    }

    /// Does nothing without a remote, or if that has no such branch yet.
    pub fn fetch(&self) -> Result<()> {
        let (Some(remote), Some(tracking)) = (&self.remote, self.tracking_ref()) else {
            return Ok(());
        };
        let refspec = format!("+{}:{tracking}", self.local_ref());
        let flags = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"];
        match self.repository.ask(&[&["fetch"], &flags[..], &["--", remote, &refspec]].concat()) {
            Err(error) if error.to_string().contains("couldn't find remote ref") => Ok(()),
            result => result
                .map(drop)
                .with_context(|| format!("cannot fetch {} from {remote}", self.name)),
        }
    }

    pub fn push(&self) -> Result<()> {
        let Some(remote) = &self.remote else {
            bail!(
                "there is no remote to push {} to; add one with `git remote add origin URL`",
                self.name
            );
        };
        let attempt = || {
            self.fetch()?;
            let Some(tip) = self.catch_up()? else { return Ok(()) };
            let refspec = format!("{tip}:{}", self.local_ref());
            let flags = ["--quiet", "--no-follow-tags", "--recurse-submodules=no"];
            self.repository
                .ask(&[&["push"], &flags[..], &["--", remote, &refspec]].concat())
                .map(drop)
        };
        retry(attempt, || self.fetch().map(|()| self.tips().1)).with_context(|| {
            format!(
                "cannot push {} to {remote}, so the records are only in this clone; with write access, `history push` sends them",
                self.name
            )
        })
    }
}

/// Tries again for as long as `tip` shows that other writers are getting through.
fn retry(attempt: impl Fn() -> Result<()>, tip: impl Fn() -> Result<Option<String>>) -> Result<()> {
    let (mut seen, mut alone) = (None, 0);
    for tried in 1.. {
        let Err(error) = attempt() else { break };
        process::check_interrupt()?;
        let now = tip().unwrap_or_default();
        alone = if now == seen { alone + 1 } else { 0 };
        if alone >= ATTEMPTS_ALONE || tried >= ATTEMPTS {
            return Err(error);
        }
        seen = now;
        // At random, so that the losers of one race do not meet again.
        std::thread::sleep(Duration::from_millis(fastrand::u64(..100 * tried)));
    }
    Ok(())
}
