//! How often the edited function is the first cause, for slowdowns planted in a published crate.
//!
//! The crate is fetched from the registry and copied into a scratch repository. `suite.rs` is the
//! bench target that it gets there.

mod plants;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use cargo_paceline::comparison::{Row, Verdict};
use cargo_paceline::process::capture;
use cargo_paceline::render::numbers;
use paceline_benches::repository::{Harness, Repository};
use plants::{DECOYS, HELPER, PLANTS, Place, Plant};

const CRATE: &str = "semver";
const VERSION: &str = "1.0.28";

/// `only` keeps the plants whose kind contains it.
pub fn print_table(only: &str) -> Result<()> {
    let published = published_sources()?;
    let repository = Repository::create("planted", Harness::Paceline)?;
    let manifest = fs::read_to_string(repository.root.join("Cargo.toml"))?;
    // The crate is written for this edition, and is `no_std` without this feature.
    let features = "features = { default = ['std'], std = [], serde = [] }\n";
    repository.write("Cargo.toml", &(manifest.replace("'2024'", "'2021'") + features))?;
    repository.write("benches/suite.rs", include_str!("suite.rs"))?;
    repository.copy_folder(&published, "src")?;
    repository.commit_base()?;

    println!("| Planted in {CRATE} {VERSION} | Function | Change | First cause | Right |");
    println!("|---|---|---|---|---|");
    let plants = Vec::from_iter(PLANTS.iter().filter(|plant| plant.kind.contains(only)));
    let mut right = 0;
    for plant in &plants {
        repository.copy_folder(&published, "src")?;
        apply(&repository, plant)?;
        let comparison = repository.compare(&[&format!("^{}$", plant.benchmark)])?;
        let row = comparison.benchmarks.first();
        let row = row.with_context(|| format!("{}: {:?}", plant.kind, comparison.errors))?;
        let is_right = names_the_edit(row, plant.place);
        right += usize::from(is_right);
        println!(
            "| {} | `{}` | {} | {} | {} |",
            plant.kind,
            plant.place.function,
            row.change.map_or("none".to_owned(), |change| numbers::change(change.estimate)),
            row.causes.first().map_or("none".to_owned(), |cause| format!("`{}`", cause.function)),
            if is_right { "yes" } else { "no" }
        );
    }
    println!(
        "\nThe edited function, or the one that it adds, is first in {right} of {}.",
        plants.len()
    );
    Ok(())
}

/// The crate's `src`, where cargo has unpacked it.
fn published_sources() -> Result<PathBuf> {
    let folder = tempfile::tempdir()?;
    let manifest = format!(
        "package.name = 'fetch'\nlib.path = 'lib.rs'\nworkspace = {{}}\ndependencies.{CRATE} = '={VERSION}'"
    );
    fs::write(folder.path().join("Cargo.toml"), manifest)?;
    let mut cargo = Command::new("cargo");
    let metadata = capture(cargo.args(["metadata", "--format-version=1"]).current_dir(&folder))?;
    let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let manifest =
        packages.find(|it| it["name"] == CRATE).and_then(|it| it["manifest_path"].as_str());
    Ok(PathBuf::from(manifest.context("cargo did not list the crate")?).with_file_name("src"))
}

fn apply(repository: &Repository, plant: &Plant) -> Result<()> {
    for decoy in DECOYS {
        insert(repository, decoy, "let _harmless = ();", "")?;
    }
    let statements = format!("{{ use std::hint::black_box as keep; {} }}", plant.statements);
    insert(repository, plant.place, &statements, plant.items)
}

fn insert(repository: &Repository, place: Place, statements: &str, items: &str) -> Result<()> {
    let path = format!("src/{}.rs", place.file);
    let mut source = fs::read_to_string(repository.root.join(&path))?;
    let body =
        body_of(&source, place).with_context(|| format!("{path} lacks `{}`", place.function))?;
    source.insert_str(body, &format!("\n{statements}"));
    repository.write(&path, &format!("{source}{items}\n"))
}

/// The offset just inside the function's opening brace.
fn body_of(source: &str, place: Place) -> Option<usize> {
    let is_it = |(start, found): &(usize, &str)| {
        let block = source[..*start].rsplit("\nimpl").next().and_then(|it| it.lines().next());
        let is_of_type = |name| block.is_some_and(|it| it.ends_with(&format!(" {name} {{")));
        source[start + found.len()..].starts_with(['(', '<'])
            && place.of_type.is_none_or(is_of_type)
    };
    let (start, _) = source.match_indices(&format!("fn {}", place.function)).find(is_it)?;
    Some(start + source[start..].find('{')? + 1)
}

fn names_the_edit(row: &Row, place: Place) -> bool {
    row.causes.first().filter(|_| row.verdict == Verdict::Slower).is_some_and(|cause| {
        let is_named = |name| cause.function.rsplit("::").next() == Some(name);
        is_named(HELPER)
            || is_named(place.function)
                && cause.function.contains(place.of_type.unwrap_or_default())
    })
}
