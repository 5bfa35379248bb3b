//! A bench target on a harness for which there is no stand-in: its name, and what to do instead.

use cargo_metadata::{Dependency, DependencyKind, Package, Target};
use paceline_model::SkippedTarget;
use toml_edit::{Array, Value};

use crate::files::read_text;
use crate::workload::CargoTarget;

/// Harnesses whose names do not say so. A criterion that gets here is too old, or a local copy.
const HARNESSES: [&str; 9] = [
    "binggan",
    "brunch",
    "criterion",
    "divan",
    "gungraun",
    "iai",
    "iai-callgrind",
    "libtest-mimic",
    "yab",
];

/// For a target with a `main` of its own.
pub fn skipped(package: &Package, target: &Target) -> SkippedTarget {
    let source = read_text(target.src_path.as_std_path()).unwrap_or_default();
    let harness = harness_in(&source, &package.dependencies);
    let key = CargoTarget::of(package, target);
    let reason = match harness {
        Some(harness) if harness.path.is_some() => {
            format!("it uses {} from a folder, which Paceline cannot drive", harness.name)
        }
        Some(harness) => {
            format!("it uses {} {}, which Paceline cannot drive", harness.name, harness.req)
        }
        None => "its `main` uses no harness that Paceline knows".to_owned(),
    };
    SkippedTarget {
        harness: harness.map(|it| it.name.clone()),
        command: Some(command_for(&key, &target.required_features)),
        ..key.skipped(reason)
    }
}

/// The dependency that the source names and that looks most like a harness.
fn harness_in<'a>(source: &str, dependencies: &'a [Dependency]) -> Option<&'a Dependency> {
    let words = Vec::from_iter(source.split(|it: char| !(it.is_alphanumeric() || it == '_')));
    let likeness = |dependency: &Dependency| {
        let name = dependency.rename.as_ref().unwrap_or(&dependency.name).replace('-', "_");
        let is_for_tests = dependency.kind == DependencyKind::Development;
        let signs = [
            HARNESSES.contains(&&*dependency.name),
            ["::main!", "::main("].iter().any(|call| source.contains(&format!("{name}{call}"))),
            dependency.name.contains("bench"),
            // Then one of its macros writes that.
            is_for_tests && !source.contains("fn main"),
        ];
        (words.contains(&&*name) && signs.contains(&true)).then_some(signs)
    };
    let candidates = dependencies.iter().filter_map(|it| Some((likeness(it)?, it)));
    candidates.max_by_key(|(signs, _)| *signs).map(|(_, dependency)| dependency)
}

/// Each side builds in a folder of its own, even where `CARGO_TARGET_DIR` is set.
fn command_for(target: &CargoTarget, features: &[String]) -> String {
    let CargoTarget { package, name } = target;
    let mut run = Array::from_iter(["cargo", "bench", "-p", package, "--bench", name]);
    run.extend(features.iter().flat_map(|feature| ["--features", feature]));
    run.extend(["--target-dir", "target"]);
    let mut build = run.clone();
    build.push("--no-run");
    let name = Value::from(format!("{package}/{name}"));
    format!("[[command]]\nname = {name}\nbuild = {build}\nrun = {run}\n")
}
