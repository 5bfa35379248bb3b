//! Adopting Paceline: which files change, and how.

mod manifest;
mod obstacle;
mod source;
mod workflows;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use cargo_metadata::Metadata;

pub use manifest::Editable;
pub use obstacle::Obstacle;
pub use source::Source;

use crate::git::Repository;
use crate::project::Project;
use crate::settings::Settings;

/// Everything that `init` would do, worked out before anything is written.
#[derive(Default)]
pub struct Plan {
    pub repository: PathBuf,
    pub manifests: Vec<Change>,
    /// Why criterion stays, although it was allowed to be replaced.
    pub obstacle: Option<Obstacle>,
    /// The action's `reporter` input, where no dependency says where Paceline comes from.
    pub reporter: Option<String>,
    /// Files that do not exist yet.
    pub workflows: Vec<Change>,
    /// Files that exist with other content, which may be the user's edits.
    pub kept: Vec<PathBuf>,
}

pub struct Change {
    pub path: PathBuf,
    pub before: String,
    pub after: String,
}

pub fn plan(project: &Project, source: &Source, mut editable: Editable) -> Result<Plan> {
    let root = project.root.canonicalize()?;
    let repository = root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&root);
    let mut plan = Plan { repository: repository.to_owned(), ..Plan::default() };
    let workspace = project.workspace.as_ref();
    plan.obstacle = workspace.filter(|_| editable.criterion).and_then(obstacle::find);
    editable.criterion &= plan.obstacle.is_none();
    let edit = |workspace| plan.edit_manifests(workspace, source, editable);
    let uses_paceline = workspace.map(edit).transpose()? == Some(true);
    let has_harness = uses_paceline || workspace.is_some_and(crate::dependencies::has_harness);
    if !has_harness && Settings::load(&root)?.commands.is_empty() {
        let remedy = "add a [[command]] to paceline.toml";
        match workspace {
            None => bail!(
                "there is no Cargo.toml here or above; run `init` in a cargo project, or {remedy}"
            ),
            Some(_) => bail!(
                "no package in {} has benchmarks on criterion, divan, `#[bench]` or bencher, so \
                 there is nothing to measure; run `cargo add --dev criterion` and write one, \
                 or {remedy}",
                root.display()
            ),
        }
    }
    if !uses_paceline {
        let input = source.for_action(&root, repository).map_err(|error| match &plan.obstacle {
            Some(obstacle) => error.context(format!("the manifests stay as they are: {obstacle}")),
            None => error,
        });
        plan.reporter = Some(input?);
    }
    let folder = source::relative(&root, repository);
    let git = Repository { root: repository.to_owned() };
    let uses_lfs = git.lfs_files().is_ok_and(|files| !files.is_empty());
    for (name, after) in
        workflows::files(&default_branch(&git), &folder, plan.reporter.as_deref(), uses_lfs)
    {
        let path = repository.join(name);
        if !path.try_exists()? {
            plan.workflows.push(Change { path, before: String::new(), after });
        } else if !crate::files::read_text(&path)?.lines().eq(after.lines()) {
            plan.kept.push(path);
        }
    }
    Ok(plan)
}

impl Plan {
    /// Returns whether any package ends up depending on Paceline.
    fn edit_manifests(
        &mut self,
        workspace: &Metadata,
        source: &Source,
        editable: Editable,
    ) -> Result<bool> {
        let members = obstacle::members(workspace).map(|package| package.manifest_path.clone());
        let paths: BTreeSet<_> =
            members.chain([workspace.workspace_root.join("Cargo.toml")]).collect();
        let mut adopted = false;
        for path in paths {
            let cannot = || format!("cannot edit {path}");
            let folder = path.with_file_name("").canonicalize().with_context(cannot)?;
            let before = std::fs::read_to_string(&path).with_context(cannot)?;
            let keys = source.keys(&folder, &self.repository);
            let edit = manifest::adopt(&before, &keys, editable).with_context(cannot)?;
            adopted |= edit.uses_paceline;
            if edit.text != before {
                // Through a symbolic link, so that the link stays one.
                let path = path.canonicalize().with_context(cannot)?;
                self.manifests.push(Change { path, before, after: edit.text });
            }
        }
        Ok(adopted)
    }
}

/// A project that is not in git yet, or has no commit, will most likely get a `main`.
fn default_branch(repository: &Repository) -> String {
    let known = repository.default_branch().ok().or_else(|| repository.branch());
    known.unwrap_or_else(|| "main".to_owned())
}
