//! Makes one side's `[[command]]` workloads ready to run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::{Build, Builder, Executable, Source};
use crate::process;
use crate::settings::CommandSettings;
use crate::workload::{Program, Workload};

impl Builder<'_> {
    /// `build` has the commands' cargo binaries already.
    pub(super) fn add_commands(&self, build: &mut Build) -> Result<()> {
        let root = &build.root;
        let mut outcomes = BTreeMap::new();
        for &command in &self.commands {
            let mut command = command.clone();
            command.env.extend(build.tools.environment.clone());
            let key = Workload::command(&command.name);
            let program = Some(Program::new(&command, self.settings, self.project.output.clone())?);
            if command.bin.is_some() {
                if let Some(built) = build.executables.iter_mut().find(|built| built.key == key) {
                    (built.program, built.folder) = (program, root.to_owned());
                }
                continue;
            }
            let make = || {
                process::run_step(root, &command.build, &command.env)
                    .map_err(|it| format!("{it:#}"))
            };
            let outcome = outcomes
                .entry((command.build.clone(), command.env.clone()))
                .or_insert_with(make)
                .clone();
            process::check_interrupt()?;
            match outcome {
                Ok(()) => build.executables.push(Executable {
                    key,
                    folder: root.to_owned(),
                    workspace_root: root.to_owned(),
                    tree: match build.variant.source {
                        Source::WorkingTree => self.checkout.clone(),
                        Source::Commit(_) => build.tree.clone(),
                    },
                    is_compiled: !command.build.is_empty() || !self.settings.build.setup.is_empty(),
                    program,
                    ..Executable::default()
                }),
                Err(why) => build.broken.push((key, why)),
            }
        }
        Ok(())
    }
}

/// With a whole path into the checkout, the base would run the head's files and never differ.
pub(super) fn check_is_relative(command: &CommandSettings, root: &Path) -> Result<()> {
    if let Some(file) = found_inside(command, root) {
        bail!(
            "the command `{}` finds {} through PATH, which would be the head's on both sides; write it as a path from the root, or from `dir`",
            command.name,
            file.display()
        );
    }
    let root = root.to_string_lossy();
    let paths = [&command.dir].into_iter().chain(&command.stdin).filter_map(|path| path.to_str());
    let words = [&command.run, &command.args, &command.launcher, &command.build, &command.prepare]
        .into_iter()
        .flatten();
    let leads_inside = |word: &&str| {
        word.match_indices(&*root).any(|(start, _)| {
            let is_of_name = |it: char| it.is_alphanumeric() || "-_.".contains(it);
            !word[..start].ends_with(is_of_name)
                && !word[start + root.len()..].starts_with(is_of_name)
        })
    };
    match words.chain(command.env.values()).map(String::as_str).chain(paths).find(leads_inside) {
        Some(word) => bail!(
            "the command `{}` has `{word}`, which would be the head's on both sides; write it as a path from the root, or from `dir`",
            command.name
        ),
        None => Ok(()),
    }
}

/// The command's program, if it has a bare name that `PATH` leads into the checkout for.
fn found_inside(command: &CommandSettings, root: &Path) -> Option<PathBuf> {
    let name = command.run.first().filter(|it| !it.contains(std::path::is_separator))?;
    let path = command.env.get("PATH").map(Into::into).or_else(|| std::env::var_os("PATH"))?;
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    let file = folders.map(|folder| folder.join(name)).find(|file| file.is_file())?;
    // A virtual environment's interpreter is a link to one outside.
    file.canonicalize().ok()?.starts_with(root.canonicalize().ok()?).then_some(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_path_into_the_checkout_is_refused() {
        let is_refused = |word: &str| {
            let command =
                CommandSettings { run: vec![word.to_owned()], ..CommandSettings::default() };
            check_is_relative(&command, Path::new("/src")).is_err()
        };
        assert_eq!(["/src/solver", "cd /src && make", "--in=/src"].map(is_refused), [true; 3]);
        assert_eq!(
            ["./src/solver", "lib/src/a", "/src-data/a", "/usr/src"].map(is_refused),
            [false; 4]
        );
    }

    #[test]
    fn a_program_is_refused_only_if_path_finds_it_in_the_checkout() {
        let top = tempfile::tempdir().unwrap();
        let [checkout, outside] = ["checkout", "outside"].map(|name| top.path().join(name));
        for folder in [&checkout, &outside] {
            std::fs::create_dir(folder).unwrap();
            std::fs::write(folder.join("solver"), "").unwrap();
        }
        let found = |folders: [&PathBuf; 2]| {
            let path = std::env::join_paths(folders).unwrap().into_string().unwrap();
            let (run, env) = (vec!["solver".to_owned()], [("PATH".to_owned(), path)].into());
            found_inside(&CommandSettings { run, env, ..CommandSettings::default() }, &checkout)
        };
        assert_eq!(found([&checkout, &outside]), Some(checkout.join("solver")));
        assert_eq!(found([&outside, &checkout]), None);
    }
}
