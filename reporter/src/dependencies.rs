//! The dependency lines of a cargo manifest.

use cargo_metadata::{Metadata, Package};
use toml_edit::{Item, TableLike};

use crate::workload::libtest;

pub const HARNESS: &str = "paceline";
pub const CRITERION: &str = "criterion";
pub const CODSPEED: &str = "codspeed-criterion-compat";
pub const CRITERION2: &str = "criterion2";
pub const DIVAN: &str = "divan";
pub const CODSPEED_DIVAN: &str = "codspeed-divan-compat";
pub const BENCHER: &str = "bencher";
/// The crates for which the reporter has a stand-in.
pub const HARNESSES: [&str; 7] =
    [HARNESS, CRITERION, CODSPEED, CRITERION2, DIVAN, CODSPEED_DIVAN, BENCHER];
/// It only passes the API of `bencher` on, and so gets the stand-in for that.
const CODSPEED_BENCHER: &str = "codspeed-bencher-compat";

/// Whether any member names a harness that has a stand-in, or has `#[bench]` functions.
pub fn has_harness(workspace: &Metadata) -> bool {
    let is_harness = |name: &str| HARNESSES.contains(&name) || name == CODSPEED_BENCHER;
    let has = |package: &Package| {
        package.dependencies.iter().any(|it| is_harness(&it.name))
            || package.targets.iter().any(libtest::has_benchmarks)
    };
    workspace.packages.iter().any(has)
}

/// Every dependency table of a package or a workspace, for every platform.
pub fn tables(parent: &mut dyn TableLike) -> Vec<&mut dyn TableLike> {
    let mut found = Vec::new();
    for (key, item) in parent.iter_mut() {
        let Some(table) = item.as_table_like_mut() else { continue };
        match key.get() {
            "workspace" => found.extend(tables(table)),
            "target" => {
                let platforms = table.iter_mut().filter_map(|(_, it)| it.as_table_like_mut());
                found.extend(platforms.flat_map(|platform| tables(platform)));
            }
            name if name.ends_with("dependencies") => found.push(table),
            _ => {}
        }
    }
    found
}

/// The package that a line names. `None` if it is inherited, since the workspace's line decides.
pub fn package<'a>(name: &'a str, line: &'a Item) -> Option<&'a str> {
    let renamed = line.get("package").and_then(Item::as_str);
    line.get("workspace").is_none().then_some(renamed.unwrap_or(name))
}
