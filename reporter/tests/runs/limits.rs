//! Input beyond any limit of size or nesting, under a cap on memory and on CPU time.
#![cfg(target_os = "linux")]

use std::process::Command;

use cargo_paceline::files::SIZE_LIMIT;
use paceline_probe::store::to_json;

use crate::support::{Folder, assert_mentions, compare, run};

const DEPTH: usize = 200_000;

#[track_caller]
fn refuses(folder: &Folder, arguments: &str, phrases: &[&str]) {
    let output = Command::new("sh")
        .args(["-c", &format!(r#"ulimit -d 300000; ulimit -t 60; exec "$0" {arguments}"#)])
        .arg(env!("CARGO_BIN_EXE_cargo-paceline"))
        .current_dir(folder.0.path())
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2), "{arguments}: {stderr:.2000}");
    assert!(stderr.len() < 2000, "{arguments}: {stderr:.2000}");
    assert_mentions(&stderr, phrases);
}

fn nested(open: &str, close: &str) -> String {
    open.repeat(DEPTH) + &close.repeat(DEPTH)
}

#[test]
fn a_huge_file_is_refused_unread() {
    let folder = Folder::new();
    for name in ["huge.json", "paceline.toml"] {
        std::fs::File::create(folder.0.path().join(name)).unwrap().set_len(SIZE_LIMIT + 1).unwrap();
    }
    for arguments in
        ["show huge.json", "merge huge.json -o out", "import huge.json -o out", "compare"]
    {
        refuses(&folder, arguments, &["512 MiB"]);
    }
}

#[test]
fn endless_nesting_is_refused_in_every_syntax() {
    let folder = Folder::new();
    let one = run(&[("time", 1.0)]);
    let regions = format!(r#""regions": {}, "gate""#, nested(r#"[{"regions":"#, "}]"));
    folder.write("rows.json", to_json(&compare(&one, &one, "")).replace(r#""gate""#, &regions));
    let unknown = format!(r#""later": {}, "metrics""#, nested("[", "]"));
    folder.write("run.json", to_json(&one).replace(r#""metrics""#, &unknown));
    folder
        .write("papi.json", format!(r#"{{"papi_version": "7", "threads": {}}}"#, nested("[", "]")));
    folder.write("r000hs/config/collection.cfg", nested("<bag>", "</bag>"));
    for file in ["rows.json", "run.json"] {
        refuses(&folder, &format!("show {file}"), &[file]);
    }
    refuses(&folder, "import papi.json -o out", &["papi.json"]);
    refuses(&folder, "import r000hs -o out", &["collection.cfg"]);
    folder.write("paceline.toml", format!("fail_on = {}", nested("[", "]")));
    refuses(&folder, "compare", &["paceline.toml"]);
}
