//! What the base's manifests need in order to build the head's bench sources.

use std::path::Path;

use anyhow::{Context, Result};
use toml::{Table, Value};
use toml_edit::{DocumentMut, Item};

use super::packages::Renamed;
use crate::dependencies;

const DEV_DEPENDENCIES: &str = "dev-dependencies";

/// Gives a package the head's bench target `name`, whose `main` is in `root`, and the head's
/// dev-dependencies. Other bench targets go unless they are edited too, since cargo refuses one
/// whose file the head has removed.
pub fn with_bench(
    base: &str,
    head: &str,
    name: &str,
    root: &Path,
    is_edited: impl Fn(&str) -> bool,
) -> Result<String> {
    let (mut base, head): (Table, Table) = (base.parse()?, head.parse()?);
    let is_it = |bench: &Value| bench.get("name").and_then(Value::as_str) == Some(name);
    let declared = head.get("bench").and_then(|it| it.as_array()?.iter().find(|it| is_it(it)));
    let mut bench = declared.and_then(Value::as_table).cloned().unwrap_or_default();
    bench.insert("name".to_owned(), name.into());
    bench.insert("path".to_owned(), root.to_string_lossy().into_owned().into());
    let benches = base.entry("bench").or_insert_with(|| Value::Array(Vec::new()));
    let benches = benches.as_array_mut().context("`bench` is not an array of tables")?;
    benches
        .retain(|it| !is_it(it) && it.get("name").and_then(Value::as_str).is_some_and(&is_edited));
    benches.push(bench.into());

    let platforms = head.get("target").and_then(Value::as_table).into_iter().flat_map(Table::keys);
    let places = platforms.map(|platform| vec!["target", platform.as_str(), DEV_DEPENDENCIES]);
    for place in places.chain([vec![DEV_DEPENDENCIES]]) {
        if let Some(lines) = table_at(&head, &place) {
            table_made_at(&mut base, &place)?.extend(lines.clone());
        }
    }
    Ok(base.to_string())
}

/// Adds `members`, and what only the head's workspace has for its members to inherit.
pub fn with_workspace(base: &str, head: &str, members: &[&Path]) -> Result<String> {
    let (mut base, head): (Table, Table) = (base.parse()?, head.parse()?);
    for place in ["dependencies", "package", "lints"].map(|key| ["workspace", key]) {
        for (name, line) in table_at(&head, &place).into_iter().flatten() {
            table_made_at(&mut base, &place)?.entry(name.clone()).or_insert_with(|| line.clone());
        }
    }
    for member in members {
        let workspace = table_made_at(&mut base, &["workspace"])?;
        let list = workspace.entry("members").or_insert_with(|| Value::Array(Vec::new()));
        let list = list.as_array_mut().context("`members` is not an array")?;
        list.push(member.to_string_lossy().into_owned().into());
    }
    Ok(base.to_string())
}

/// Gives packages the head's names. One that depends on such a package keeps its name for it.
pub fn with_names(base: &str, renamed: &Renamed) -> Result<String> {
    let mut manifest: DocumentMut = base.parse()?;
    for table in dependencies::tables(manifest.as_table_mut()) {
        for (key, line) in table.iter_mut().filter(|(_, line)| line.get("path").is_some()) {
            if let Some(to) =
                dependencies::package(key.get(), line).and_then(|it| renamed.0.get(it))
            {
                line["package"] = toml_edit::value(&to.name);
            }
        }
    }
    let own = manifest.get("package").and_then(|it| it.get("name")).and_then(Item::as_str);
    if let Some(to) = own.and_then(|it| renamed.0.get(it)) {
        manifest["package"]["name"] = toml_edit::value(&to.name);
        if let Some(library) = &to.library {
            manifest["lib"]["name"] = toml_edit::value(&library.head);
        }
    }
    Ok(manifest.to_string())
}

fn table_at<'a>(table: &'a Table, keys: &[&str]) -> Option<&'a Table> {
    keys.iter().try_fold(table, |table, key| table.get(*key)?.as_table())
}

fn table_made_at<'a>(table: &'a mut Table, keys: &[&str]) -> Result<&'a mut Table> {
    keys.iter().try_fold(table, |table, key| {
        let inner = table.entry(*key).or_insert_with(|| Table::new().into());
        inner.as_table_mut().with_context(|| format!("`{key}` is not a table"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_base_gets_the_heads_bench_and_its_dependencies_and_keeps_its_librarys() {
        let base = "dependencies.fast = '1'\nworkspace.dependencies.fast = '1'\nbench = [{ name = 'old' }, { name = 'gone' }, { name = 'b', bench = false }]";
        let head = "dependencies.fast = '2'\nworkspace.dependencies = { fast = '2', rand = '3' }\nbench = [{ name = 'b', harness = false }, { name = 'other' }]\ntarget.unix.dev-dependencies.rand.workspace = true";
        let merged =
            with_bench(base, head, "b", "benches/b.rs".as_ref(), |name| name == "old").unwrap();
        let merged: Table = with_workspace(&merged, head, &[]).unwrap().parse().unwrap();
        let expected = "dependencies.fast = '1'\nworkspace.dependencies = { fast = '1', rand = '3' }\nbench = [{ name = 'old' }, { name = 'b', harness = false, path = 'benches/b.rs' }]\ntarget.unix.dev-dependencies.rand.workspace = true";
        assert_eq!(merged, expected.parse().unwrap());
    }
}
