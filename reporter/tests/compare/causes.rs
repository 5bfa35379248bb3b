//! Causes and memory, from a real edit to the stored row.
//!
//! The verdicts rest on made-up times. Where the samples fall does not: each edit adds nearly all
//! that its benchmark does.

use serde_json::{Value, json};

use crate::project::{Project, harness, has_program, manifest, value};
use crate::skip::skip;

const LIBRARY: &str = r#"use std::hint::black_box;
pub const NS: u64 = 1000;
#[inline(never)]
pub fn never_called(n: u64) -> u64 { (0..black_box(n)).fold(1, |sum, it| black_box(sum ^ it)) }
#[inline(never)]
pub fn twin(n: u64) -> u64 { (0..black_box(n)).fold(1, |sum, it| black_box(sum ^ it)) }
#[inline(never)]
pub fn lookup() -> u64 {
    black_box(1)
}
#[inline(never)]
pub fn scan() -> usize {
    black_box(2)
}
#[inline(never)]
pub fn poll() -> u64 {
    black_box(3)
}
pub fn encode() -> Vec<u8> { Vec::with_capacity(4000) }
#[inline(never)]
pub fn clear(buffer: &mut [u8; 1 << 18]) { buffer[..512].fill(0) }
pub trait Codec { fn pack(&self) -> u64; }
pub struct Careful;
pub struct Quick;
impl Codec for Careful {
    #[inline(never)]
    fn pack(&self) -> u64 { (0..black_box(3000)).fold(1, |sum, it| black_box(sum | it)) }
}
impl Codec for Quick {
    #[inline(never)]
    fn pack(&self) -> u64 { (0..black_box(100)).fold(1, |sum, it| black_box(sum | it)) }
}
"#;

const BENCHES: &str = r#"
    macro_rules! runs {
        ($name:expr, $each:expr, $call:expr) => {
            c.bench_function($name, |b| b.iter_custom(|n| {
                for _ in 0..n { std::hint::black_box($call); }
                std::time::Duration::from_nanos(n * $each)
            }));
        };
    }
    runs!("merged", demo::NS, demo::lookup());
    runs!("new", demo::NS, demo::scan());
    runs!("sleep", demo::NS, demo::poll());
    runs!("method", demo::NS, { use demo::Codec; demo::Quick.pack() });
    let mut buffer = [1; 1 << 18]; runs!("ends in libc", demo::NS, demo::clear(&mut buffer));
    runs!("memory", 1000, demo::encode());
"#;

fn row<'a>(json: &'a Value, name: &str) -> &'a Value {
    json["benchmarks"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap()
}

fn memory(side: &Value) -> [f64; 3] {
    ["allocations", "allocated_bytes", "peak_allocated_bytes"].map(|metric| value(side, metric))
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Linux")]
fn each_kind_of_edit_is_named_and_memory_is_counted_with_no_allocator_added() {
    let project = Project::with_benches(BENCHES);
    // Only an optimised build merges functions.
    let optimised =
        manifest("demo", &harness(), "[workspace]\n[profile.dev.package.demo]\nopt-level = 3");
    project.write("Cargo.toml", &optimised).write("src/lib.rs", LIBRARY).commit();
    project.git(&["branch", "--force", "main"]);
    let edited = LIBRARY
        .replace("= 1000", "= 5000")
        .replace("    black_box(1)", "    twin(2000) + 1")
        .replace("    black_box(2)", "    remember(\"word\") + 1")
        .replace(
            "    black_box(3)",
            "    std::thread::sleep(std::time::Duration::from_micros(1));\n    3",
        )
        .replace("(100)", "(3000)")
        .replace("[..512]", "")
        .replace("4000", "8000");
    let remember = "#[inline(never)]\nfn remember(word: &str) -> usize { black_box(word.repeat(300)).len() }\n";
    let json = project.write("src/lib.rs", &(edited + remember)).compare(&[]).exits(1).json();

    let encode = row(&json, "memory");
    assert_eq!(encode["verdict"], "unchanged");
    assert_eq!(memory(&encode["base"]), [1.0, 4000.0, 4000.0]);
    assert_eq!(memory(&encode["head"]), [1.0, 8000.0, 8000.0]);
    if json["notes"].to_string().contains("not sampled") {
        return skip(&json["notes"]);
    }

    let merged = row(&json, "merged");
    let lookup = &merged["causes"][0];
    assert_eq!(
        (&lookup["function"], &lookup["presence"]),
        (&json!("demo::lookup"), &json!("both"))
    );
    assert_eq!(lookup["location"], json!({"file": "src/lib.rs", "line": 9, "in_repository": true}));
    assert_eq!(lookup["edited_lines"], json!([{"first": 9, "last": 9}]));
    assert_eq!(lookup["beneath"][0]["name"], "demo::twin");
    assert!(!merged["head"].to_string().contains("never_called"), "{merged}");
    let added =
        lookup["source"].as_array().unwrap().iter().find(|it| it["head_line"] == 9).unwrap();
    assert!(added["base_line"].is_null() && added["head_seconds"].as_f64() > Some(4e-6), "{added}");
    assert_eq!(lookup["machine_code"]["hunks"].is_array(), has_program("objdump"));

    assert_eq!(row(&json, "method")["causes"][0]["function"], "<demo::Quick as demo::Codec>::pack");

    assert_eq!(row(&json, "ends in libc")["causes"][0]["function"], "demo::clear");

    let new = &row(&json, "new")["causes"][0];
    assert_eq!((&new["function"], &new["presence"]), (&json!("demo::remember"), &json!("new")));
    assert!(new["difference"].as_f64() <= Some(4.001e-6), "{new}");

    let poll = &row(&json, "sleep")["causes"][0];
    assert_eq!(poll["function"], "demo::poll");
    assert!(poll["beneath"].as_array().unwrap().iter().any(|it| it["kind"] == "waiting"), "{poll}");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Linux")]
fn a_projects_own_allocator_is_counted_and_gates() {
    // What the benchmark asks of it never reaches the C library, where it could be watched.
    let library = r#"use std::alloc::*;
        struct Arena;
        static mut SPACE: [u8; SIZE] = [0; SIZE];
        unsafe impl GlobalAlloc for Arena {
            unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
                if layout.size() == SIZE { return (&raw mut SPACE).cast() }
                System.alloc(layout.align_to(64).unwrap().pad_to_align())
            }
            unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
                if layout.size() != SIZE { System.dealloc(block, layout) }
            }
        }
        #[global_allocator]
        static ARENA: Arena = Arena;
        const SIZE: usize = 40001;
        pub fn encode() -> Vec<u8> { Vec::with_capacity(SIZE) }"#;
    let benches = BENCHES.lines().filter(|line| !line.contains("demo::NS"));
    let project = Project::with_benches(&Vec::from_iter(benches).join("\n"));
    let settings = std::fs::read_to_string(project.root.join("paceline.toml")).unwrap();
    project
        .write("paceline.toml", &format!("thresholds.allocated_bytes = '5%'\n{settings}"))
        .write("src/lib.rs", library)
        .commit();
    project.git(&["branch", "--force", "main"]);
    project.write("src/lib.rs", &library.replace("40001", "60001"));
    let json = project.compare(&[]).exits(1).json();
    let encode = row(&json, "memory");
    assert_eq!(
        (&encode["verdict"], &encode["metric"]),
        (&json!("slower"), &json!("allocated_bytes"))
    );
    assert_eq!(memory(&encode["head"]), [1.0, 60001.0, 60001.0]);
}
