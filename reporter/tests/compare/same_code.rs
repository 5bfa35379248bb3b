//! Which rows run the same code, when a change hides behind instructions that did not change.
#![cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]

use crate::project::{Project, SETTINGS, bench_source, harness, manifest};

/// `EDIT` is a number that differs between the sides.
const LIBRARY: &str = r#"
    use std::{fs, hint::black_box, process::Command};
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
    static TABLE: [u64; 3] = [5, 7, EDIT];
    const PAIRS: &[(u8, u64)] = &[(1, 2), (3, EDIT)];
    static CACHE: AtomicU64 = AtomicU64::new(0);
    #[inline(never)] pub fn moved(n: usize) -> u64 { [2, 3, 5][black_box(n)] }
    #[inline(never)] pub fn edited() -> u64 { black_box(EDIT) }
    #[inline(never)] pub fn allocates() -> Vec<String> { vec![edited().to_string(); 9] }
    #[inline(never)] pub fn table() -> u64 { TABLE[black_box(0)] }
    #[inline(never)] pub fn constant() -> u64 { PAIRS[black_box(0)].1 }
    #[inline(never)] pub fn rarely() -> u64 { if black_box(false) { edited() } else { 0 } }
    #[inline(never)] pub fn store() { CACHE.store(edited(), Relaxed) }
    #[inline(never)] pub fn cell() -> &'static AtomicU64 { black_box(&CACHE) }
    #[inline(never)] pub fn load() -> u64 { CACHE.load(Relaxed) }
    #[inline(never)] pub fn only_base_writes(place: &mut u64) { if edited() == 11 { *place = 1 } }
    fn data(name: &str) -> String { format!("{}/data/{name}", env!("CARGO_MANIFEST_DIR")) }
    pub fn read(name: &str) -> Vec<u8> { fs::read(data(black_box(name))).unwrap() }
    pub fn rarely_reads() -> bool { black_box(false) && fs::read("data/edited").is_ok() }
    pub fn list() -> usize { fs::read_dir(data("")).unwrap().count() }
    pub fn run(name: &str) { Command::new("sh").arg(data(black_box(name))).status().unwrap(); }
    pub trait Shape { fn area(&self) -> u64; }
    impl Shape for u64 { fn area(&self) -> u64 { self * edited() } }
    #[inline(never)] pub fn shape() -> Box<dyn Shape> { Box::new(black_box(3)) }"#;

/// Each row is named for the `code` that it must get. A change that is left behind spoils the rest
/// of its process, so each of those has a bench target to itself.
const TARGETS: [(&str, &str); 10] = [
    (
        "the-bench",
        r#"let input = vec![1, 2];
        row!("changed/first", allocates().len() + input[0]);
        row!("same/after the first", moved(input[0]));
        row!("changed/table", table());
        row!("changed/constant", constant());
        row!("changed/rare path", rarely());
        row!("changed/data file", read("edited"));
        row!("changed/rarely read file", rarely_reads());
        row!("changed/listing", list());
        row!("same/data file", read("kept"));
        row!("same/thread", thread::spawn(|| moved(0)).join().unwrap());
        row!("same/child", run("kept"));
        row!("changed/child", run("edited"));
        row!("changed/writes a static", store());
        row!("same/between", moved(2));
        row!("changed/reads the static", load());
        row!("same/last", moved(1));
        row!("changed/thread", thread::spawn(edited).join().unwrap());"#,
    ),
    (
        "set_up",
        r#"row!("same/before set-up", moved(0));
        let size = edited();
        row!("changed/set-up", size);"#,
    ),
    (
        "object",
        r#"let shape = shape();
        row!("changed/rare method", black_box(false) && shape.area() > 0);
        row!("changed/method", shape.area());"#,
    ),
    (
        "stack",
        r#"let mut output = 0;
        row!("changed/writes on the base", only_base_writes(&mut output));
        row!("changed/reads the stack", output);"#,
    ),
    (
        "heap",
        r#"let mut output = vec![0; 100_000];
        row!("changed/writes the heap", output[70_000] = edited());
        row!("changed/reads the heap", output[70_000]);"#,
    ),
    (
        "file",
        r#"let path = std::env::temp_dir().join("output");
        row!("changed/writes a file", fs::write(&path, edited().to_string()).unwrap());
        row!("changed/reads the file", fs::read(&path).ok());"#,
    ),
    (
        "captured_static",
        r#"let cell = cell();
        row!("changed/writes through a reference", cell.store(edited(), Ordering::Relaxed));
        row!("changed/reads through it", cell.load(Ordering::Relaxed));"#,
    ),
    (
        "captured_name",
        r#"let path = black_box("data/edited");
        row!("changed/rarely reads a captured name", black_box(false) && fs::read(path).is_ok());"#,
    ),
    (
        "link",
        r#"let link = std::env::temp_dir().join("link");
        _ = std::os::unix::fs::symlink(std::path::absolute("data").unwrap(), &link);
        row!("same/linked file", fs::read(link.join("kept")).unwrap());
        row!("changed/linked file", fs::read(link.join("edited")).unwrap());"#,
    ),
    (
        "pool",
        r#"let (jobs, queue) = std::sync::mpsc::channel();
        thread::spawn(move || queue.iter().filter(|&is_hard| is_hard).map(|_| edited()).sum::<u64>());
        row!("changed/waiting thread", jobs.send(false));"#,
    ),
];

/// The expression runs once for each call, and the time is made up.
const PRELUDE: &str = r#"
    use std::{fs, hint::black_box, sync::atomic::Ordering, thread, time::Duration};
    use subject::*;
    macro_rules! row {
        ($name:expr, $work:expr) => {
            c.bench_function($name, |b| b.iter_custom(|n| {
                black_box($work);
                Duration::from_nanos(n * 100)
            }));
        };
    }"#;

#[test]
fn a_row_is_the_same_only_if_no_change_can_get_to_it() {
    let project = Project::empty();
    let mut manifest = manifest("subject", &harness(), "[workspace]\n");
    for (name, body) in TARGETS {
        if name != "the-bench" {
            manifest += &format!("[[bench]]\nname = '{name}'\nharness = false\n");
        }
        project.write(&format!("benches/{name}.rs"), &bench_source(&format!("{PRELUDE}{body}")));
    }
    let write_side = |edit: usize| {
        let library = "\n".repeat(edit) + &LIBRARY.replace("EDIT", &edit.to_string());
        project.write("src/lib.rs", &library).write(&format!("data/{edit}"), "");
        project.write("data/edited", &format!("# {edit}")).write("data/kept", "#");
    };
    project.write("Cargo.toml", &manifest).write("paceline.toml", SETTINGS);
    write_side(11);
    project.branch_off();
    write_side(13);

    let comparison = project.compare(&[]).exits(0).json();
    let rows = comparison["benchmarks"].as_array().unwrap();
    let expected_rows: usize = TARGETS.iter().map(|(_, body)| body.matches("row!").count()).sum();
    assert_eq!(rows.len(), expected_rows);
    let wrong = rows.iter().map(|row| (row["name"].as_str().unwrap(), row["code"].as_str()));
    let wrong = Vec::from_iter(wrong.filter(|(name, code)| name.split('/').next() != *code));
    assert!(wrong.is_empty(), "{wrong:?}, with the notes {}", comparison["notes"]);
}

#[test]
fn a_new_version_alone_changes_nothing_though_it_renames_the_build_scripts_folder() {
    let project = Project::with_benches(r#"cost!("a", 100);"#);
    project.write("build.rs", "fn main() {}").commit();
    project.write(
        "Cargo.toml",
        &manifest("demo", &harness(), "[workspace]")
            .replace("[package]", "[package]\nversion = '0.2.0'"),
    );
    let comparison = project.compare(&["--base=HEAD"]).exits(0).json();
    assert_eq!(comparison["benchmarks"][0]["code"], "same");
}

#[test]
fn another_folder_of_shared_libraries_is_a_change() {
    let project = Project::with_benches(r#"cost!("a", 100);"#);
    let script = |folder| {
        format!(
            r#"fn main() {{ println!("cargo:rustc-link-arg=-Wl,-rpath,{{}}/{folder}", env!("CARGO_MANIFEST_DIR")) }}"#
        )
    };
    project.write("build.rs", &script("v1")).commit();
    let code = || project.compare(&["--base=HEAD"]).exits(0).json()["benchmarks"][0]["code"].take();
    project.write("build.rs", &(script("v1") + "\n"));
    assert_eq!(code(), "same");
    project.write("build.rs", &script("v2"));
    assert_eq!(code(), "changed");
}
