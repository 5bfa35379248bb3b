//! The user's repository, which is read and fetched into but never checked out.

pub mod base;
mod baselines;
pub mod data_branch;
mod export;
pub mod lineage;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use paceline_model::Revision;

use crate::process;

pub struct Repository {
    pub root: PathBuf,
}

impl Repository {
    pub fn around(folder: &Path) -> Result<Self> {
        // Going up from `folder` keeps its spelling, so that cargo's paths stay inside the root.
        let depth = Self { root: folder.to_owned() }
            .ask(&["rev-parse", "--show-cdup"])
            .with_context(|| format!("{} is not in a git repository; commit the project, or use `save` and `compare --baseline`", folder.display()))?
            .matches("../")
            .count();
        Ok(Self {
            root: folder
                .ancestors()
                .nth(depth)
                .context("git names a root above the file system's")?
                .to_owned(),
        })
    }

    fn git(&self) -> Command {
        let mut git = process::command("git");
        // A git hook sets these for its own repository and index.
        git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
        git.env("LC_ALL", "C")
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_TERMINAL_PROMPT", "0")
            .current_dir(&self.root);
        git
    }

    fn ask(&self, arguments: &[&str]) -> Result<String> {
        Ok(process::capture(self.git().args(arguments))?.trim_end().to_owned())
    }

    /// The same, for an answer that need not be text.
    fn bytes(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let output = self.git().args(arguments).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(output.stdout)
    }

    /// The commit that a name stands for, if the repository has it.
    fn commit(&self, name: &str) -> Option<String> {
        self.ask(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ])
        .ok()
    }

    /// The checkout as it stands.
    pub fn head(&self) -> Result<Revision> {
        let commit = self
            .commit("HEAD")
            .context("the repository has no commit yet; commit the base first")?;
        Ok(Revision {
            commit,
            dirty: !self.ask(&["status", "--porcelain", "--untracked-files=normal"])?.is_empty(),
        })
    }

    /// The tracked files that differ, as paths from the root. `None` stands for the working tree.
    pub fn changed_files(&self, base: Option<&str>, head: Option<&str>) -> Result<Vec<String>> {
        let commits = Vec::from_iter(base.into_iter().chain(head));
        if commits.is_empty() {
            return Ok(Vec::new());
        }
        // Unlike `git diff`, these never refresh the user's index.
        let command = if commits.len() == 2 { &["diff-tree", "-r"][..] } else { &["diff-index"] };
        let listing = self.ask(&[command, &["--name-only", "-z"], &commits, &["--"]].concat())?;
        Ok(listing.split_terminator('\0').map(str::to_owned).collect())
    }

    /// The edits to tracked files that are not committed, as a patch.
    pub fn uncommitted_edits(&self) -> Result<Vec<u8>> {
        self.bytes(&["diff-index", "-p", "--binary", "--submodule=diff", "HEAD", "--"])
            .context("cannot read the working tree's edits")
    }

    /// The files that git neither tracks nor ignores, as paths from the root.
    pub fn untracked_files(&self) -> Result<Vec<String>> {
        let listing = self.ask(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        Ok(listing.split_terminator('\0').map(str::to_owned).collect())
    }

    /// The bytes that `commit` has at `path`, a path from the root. `None` if it has no such file.
    pub fn file_at(&self, commit: &str, path: &Path) -> Result<Option<Vec<u8>>> {
        let parts = Vec::from_iter(path.iter().map(|part| part.to_string_lossy()));
        let path = parts.join("/");
        if self.ask(&["ls-tree", commit, "--", &path])?.is_empty() {
            return Ok(None);
        }
        let contents = self.bytes(&["cat-file", "blob", &format!("{commit}:{path}")]);
        contents.map(Some).with_context(|| format!("cannot read {path} in {commit}"))
    }

    pub fn branch(&self) -> Option<String> {
        self.ask(&["symbolic-ref", "--quiet", "--short", "HEAD"]).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_is_read_in_the_c_locale() {
        let git = Repository { root: PathBuf::new() }.git();
        assert!(git.get_envs().any(|it| it == ("LC_ALL".as_ref(), Some("C".as_ref()))));
    }
}
