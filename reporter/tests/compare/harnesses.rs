//! Projects on divan, `#[bench]` and `bencher`, with no edit.
//!
//! None of these harnesses can report a made-up time, so the tests look at ids and at counts.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use cargo_paceline::import::recognise::{self, Content};
use serde_json::{Value, json};

use crate::project::{Finished, Project, SETTINGS, value};

/// The suite in `harness/stand-ins/suite`, committed.
fn suite() -> Project {
    let project = Project::empty();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../harness/stand-ins/suite");
    let read = |path: &str| std::fs::read_to_string(folder.join(path)).unwrap();
    let benches = ["bencher", "divan", "libtest"].map(|name| format!("benches/on_{name}.rs"));
    for path in benches.iter().map(String::as_str).chain(["src/lib.rs"]) {
        project.write(path, &read(path));
    }
    project.write("Cargo.toml", &read("copy.toml")).write("paceline.toml", SETTINGS);
    project.write(".gitignore", "/target\nCargo.lock\n").branch_off();
    project
}

/// The ids that the real harnesses print. Libtest only lists them, since it takes seconds for each.
fn real_ids(project: &Project) -> BTreeSet<String> {
    let bench = |arguments: &str| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["bench", "--offline", "--profile=dev", "--config=profile.dev.debug=false"]);
        cargo.args(arguments.split(' ')).current_dir(&project.root);
        cargo
            .env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("real harnesses"));
        let output = cargo.env("RUSTC_BOOTSTRAP", "subject,on_libtest").output().unwrap();
        Finished::from(output).exits(0).stdout
    };
    let listed = |flags: &str| {
        let list = bench(&format!("--lib --bench=on_libtest -- --list{flags}"));
        BTreeSet::from_iter(
            list.lines().filter_map(|it| Some(it.strip_suffix(": benchmark")?.to_owned())),
        )
    };
    let mut ids = &listed("") - &listed(" --ignored");
    let printed = bench("--bench=on_divan --bench=on_bencher");
    let Ok(Content::Datasets(datasets)) = recognise::read(printed.clone(), None) else {
        panic!("`import` cannot read {printed}");
    };
    ids.extend(datasets.into_iter().map(|dataset| dataset.benchmark.key.name));
    ids
}

fn row<'a>(run: &'a Value, name: &str) -> &'a Value {
    let found = run["benchmarks"].as_array().unwrap().iter().find(|it| it["name"] == name);
    found.unwrap_or_else(|| panic!("there is no {name} in {run:#}"))
}

#[test]
fn each_stand_in_has_the_ids_and_the_meaning_of_its_harness() {
    let project = suite();
    let mut save = project.command(&["save", "main", "--format=json"]);
    let run = Finished::from(save.env("DIVAN_MAX_TIME", "0.01").output().unwrap()).exits(0).json();
    let names = run["benchmarks"].as_array().unwrap().iter();
    let names = BTreeSet::from_iter(names.map(|it| it["name"].as_str().unwrap().to_owned()));
    assert_eq!(names, real_ids(&project));
    assert_eq!(row(&run, "inside::library")["target"], "(lib)");

    // Only its drops allocate.
    for (name, allocations) in [
        ("drops", 1.0),
        ("with_drops", 1.0),
        ("on_divan::drops", 0.0),
        ("on_divan::inputs::drops", 0.0),
    ] {
        assert_eq!(value(row(&run, name), "allocations"), allocations, "{name}");
        assert_eq!(row(&run, name)["throughput"]["bytes"], 64, "{name}");
    }
    for (name, throughput) in [
        ("inputs::drops", json!({ "bytes": 64, "elements": 3 })),
        ("inputs::values", json!({ "elements": 500 })),
        ("inputs::local::500", json!({ "bytes": 8, "elements": 9 })),
        ("only Debug::Steps(500)", json!({ "elements": 2 })),
    ] {
        assert_eq!(row(&run, &format!("on_divan::{name}"))["throughput"], throughput, "{name}");
    }
    assert_eq!(
        row(&run, "on_divan::generic::Vec<u64>::400::3")["series"],
        json!({ "group": "on_divan::generic", "function": "Vec<u64>::400", "parameter": "3" })
    );
}

#[test]
fn what_cannot_be_measured_is_named_and_only_a_new_fault_stops_the_rest() {
    let project = Project::with_benches(r#"cost!("kept", 100);"#);
    let manifest = std::fs::read_to_string(project.root.join("Cargo.toml")).unwrap();
    let more = "\n[[bench]]\nname = 'other'\nharness = false\n[dev-dependencies.stopwatch]\npath = 'stopwatch'";
    let libtest = |body: &str| {
        format!(
            "#![feature(test)] extern crate test; #[bench] fn it(_b: &mut test::Bencher) {{ {body} }}"
        )
    };
    project
        .write("Cargo.toml", &(manifest + more))
        .write("stopwatch/Cargo.toml", "package.name = 'stopwatch'")
        .write("stopwatch/src/lib.rs", "pub fn main() { loop {} }")
        .write("benches/other.rs", "fn main() { stopwatch::main() }")
        .write("benches/stale.rs", &libtest("gone()"))
        // It builds only if no crate of the harness lets integers be compared with other types.
        .write("benches/sound.rs", &libtest("assert_eq!(Vec::<u8>::new(), [])"))
        .commit();
    let result = project.compare(&["--base=HEAD"]).exits(0);
    assert_eq!(result.verdicts(), ["kept unchanged"]);
    let skipped = &result.json()["skipped"];
    assert_eq!([&skipped[0]["harness"], &skipped[1]["target"]], ["stopwatch", "stale"]);
    assert_eq!(skipped[2]["target"], "sound");
    assert!(skipped[2]["reason"].as_str().unwrap().contains("no benchmarks in this build"));
    let settings =
        cargo_paceline::settings::Settings::parse(skipped[0]["command"].as_str().unwrap());
    assert_eq!(
        settings.unwrap().commands[0].run[..6].join(" "),
        "cargo bench -p demo --bench other"
    );

    project.write("benches/sound.rs", &libtest("_b.iter(|| vec![1])"));
    project.run(&["save", "main"]).exits(0);
    project.write("benches/sound.rs", &libtest("gone()"));
    for base in ["--base=HEAD", "--baseline=main"] {
        project.compare(&[base]).exits(2).says("demo/sound does not build");
    }
}
