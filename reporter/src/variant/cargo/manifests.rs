//! Edits to the manifests in a side's copy, which last only while cargo runs.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cargo_metadata::{Metadata, Target};
use toml_edit::{Array, DocumentMut, InlineTable, Item, TableLike};

use super::invocation::{Invocation, Subcommand};
use crate::files::{read_text, write_if_changed};
use crate::workload::libtest;

/// An edited manifest ends with this and its own former text, in case the reporter is killed.
const MARK: &str = "\n# Before Paceline's edits: ";

/// The edited manifests. Dropping this restores them.
#[derive(Default)]
pub struct Edited(Vec<PathBuf>);

impl Edited {
    /// `--bench NAME` means that target in every package of the command, and leaving a package out
    /// would change the others' features. So one that is not wanted gets another name.
    pub fn rename_namesakes(&mut self, invocation: &Invocation) -> Result<()> {
        for package in &invocation.packages {
            let is_namesake = |target: &&Target| {
                let mut wanted = invocation.targets.iter().filter(|it| it.name == target.name);
                target.is_bench()
                    && wanted.clone().next().is_some()
                    && wanted.all(|it| *package.name != it.package)
            };
            let namesakes = Vec::from_iter(package.targets.iter().filter(is_namesake));
            if invocation.subcommand == Subcommand::Bench && !namesakes.is_empty() {
                self.edit(package.manifest_path.as_std_path(), |it| rename(it, &namesakes))?;
            }
        }
        Ok(())
    }

    /// A cargo that a build script runs in this workspace does not get `flags`, which patch the
    /// stand-ins in. It would find the lock file wrong, unless the manifest has the patches too.
    pub fn add_patches(&mut self, workspace: &Metadata, flags: &[String]) -> Result<()> {
        let mut targets = workspace.packages.iter().flat_map(|it| &it.targets);
        if flags.is_empty() || !targets.any(Target::is_custom_build) {
            return Ok(());
        }
        let lines = Vec::from_iter(flags.iter().map(|it| it.trim_start_matches("--config=")));
        let patches: DocumentMut = lines.join("\n").parse()?;
        self.edit(workspace.workspace_root.join("Cargo.toml").as_std_path(), |manifest| {
            merge(manifest.as_table_mut(), patches.as_table());
            Ok(())
        })
    }

    /// A dependency named `test` takes the place of the toolchain's crate of that name.
    pub fn add_libtest(
        &mut self,
        workspace: &Metadata,
        subcommand: Subcommand,
        folder: &Path,
    ) -> Result<()> {
        let folder = toml_edit::Value::from(&*folder.to_string_lossy());
        for package in workspace.workspace_packages() {
            let table = if subcommand == Subcommand::Bench && libtest::exports_helpers(package) {
                "dependencies"
            } else if package.targets.iter().any(libtest::has_benchmarks) {
                "dev-dependencies"
            } else {
                continue;
            };
            // This table is for every platform, and cannot clash with an old `dev_dependencies`.
            let line: DocumentMut = format!(
                "target.'cfg(all())'.{table}.test = {{ package = 'paceline-libtest', path = {folder} }}"
            )
            .parse()?;
            self.edit(package.manifest_path.as_std_path(), |manifest| {
                merge(manifest.as_table_mut(), line.as_table());
                Ok(())
            })?;
        }
        Ok(())
    }

    fn edit(
        &mut self,
        manifest: &Path,
        change: impl FnOnce(&mut DocumentMut) -> Result<()>,
    ) -> Result<()> {
        let text = read_text(manifest)?;
        let (current, former) = match text.rsplit_once(MARK) {
            Some((current, former)) => (current, former.to_owned()),
            None => (&*text, serde_json::to_string(&text)?),
        };
        let mut document = current.parse()?;
        change(&mut document)?;
        self.0.push(manifest.to_owned());
        rewrite(manifest, &format!("{document}{MARK}{former}"))
    }
}

impl Drop for Edited {
    fn drop(&mut self) {
        self.0.iter().for_each(|manifest| _ = restore(manifest));
    }
}

/// Undoes what a reporter that was killed has left. Says whether there was anything.
pub fn restore_all(workspace: &Metadata) -> Result<bool> {
    let members = workspace.packages.iter().map(|it| it.manifest_path.clone());
    let mut manifests = members.chain([workspace.workspace_root.join("Cargo.toml")]);
    manifests.try_fold(false, |any, manifest| Ok(restore(manifest.as_std_path())? || any))
}

fn restore(manifest: &Path) -> Result<bool> {
    let text = read_text(manifest)?;
    let Some((_, former)) = text.rsplit_once(MARK) else { return Ok(false) };
    rewrite(manifest, &serde_json::from_str::<String>(former)?).map(|()| true)
}

fn rename(manifest: &mut DocumentMut, targets: &[&Target]) -> Result<()> {
    let declared = manifest.remove("bench").and_then(|it| it.into_value().ok());
    let declared = declared.unwrap_or_else(|| Array::new().into());
    let mut declared = declared.as_array().context("`bench` is not an array")?.clone();
    for target in targets {
        let name_of =
            |it: &toml_edit::Value| Some(it.as_inline_table()?.get("name")?.as_str()?.to_owned());
        declared.retain(|it| name_of(it).as_ref() != Some(&target.name));
        // Cargo does not discover a file by itself once it is declared.
        let keys =
            [("name", format!("{}-namesake", target.name)), ("path", target.src_path.to_string())];
        declared.push(InlineTable::from_iter(keys));
    }
    manifest.insert("bench", toml_edit::value(declared));
    Ok(())
}

fn merge(into: &mut dyn TableLike, from: &dyn TableLike) {
    for (key, item) in from.iter() {
        match (into.get_mut(key).and_then(Item::as_table_like_mut), item.as_table_like()) {
            (Some(into), Some(from)) => merge(into, from),
            // An inline table can go into either kind of table.
            _ => _ = into.insert(key, item.clone().into_value().map_or(Item::None, Item::Value)),
        }
    }
}

/// Keeps the file's time, or cargo would run the package's build script again.
fn rewrite(manifest: &Path, text: &str) -> Result<()> {
    let modified = manifest.metadata()?.modified()?;
    write_if_changed(manifest, text.as_bytes())?;
    Ok(File::options().append(true).open(manifest)?.set_modified(modified)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patches_join_a_manifests_own_and_it_is_restored_after_any_number_of_edits() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("Cargo.toml");
        let patches: DocumentMut =
            "patch.crates-io.new.path = 'n'\npatch.'a.b'.c.path = 'c'".parse().unwrap();
        for own in [
            "[patch.crates-io]\nold.path = 'o' # why",
            "patch = { crates-io = { old = { path = 'o' } } }",
            "[patch.crates-io.old]\r\npath = 'o'\r\n",
        ] {
            std::fs::write(&file, own).unwrap();
            let mut edited = Edited::default();
            let add = |it: &mut DocumentMut| {
                merge(it.as_table_mut(), patches.as_table());
                Ok(())
            };
            edited.edit(&file, add).unwrap();
            edited.edit(&file, |_| Ok(())).unwrap();
            let expected = format!("{patches}\npatch.crates-io.old.path = 'o'");
            assert_eq!(read_text(&file).unwrap().parse::<toml::Table>(), expected.parse());
            // As if the reporter had been killed.
            std::mem::forget(edited);
            assert!(restore(&file).unwrap());
            assert_eq!(read_text(&file).unwrap(), own);
        }
    }
}
