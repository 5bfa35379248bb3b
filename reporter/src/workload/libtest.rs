//! Finding the targets that have `#[bench]` functions, which no manifest declares.

use std::path::Path;
use std::sync::LazyLock;

use cargo_metadata::{Package, Target};
use regex::Regex;
use walkdir::WalkDir;

use crate::files::read_text;

/// Whether its root asks for the unstable `test` crate, as every user of `#[bench]` must.
pub fn enables_feature(target: &Target) -> bool {
    static ATTRIBUTE: LazyLock<Regex> =
        LazyLock::new(|| outside_comments(r"#!\[[^\]]*\bfeature\s*\([^)]*\btest\s*[,)]"));
    !target.is_custom_build() && is_in(&ATTRIBUTE, target.src_path.as_std_path())
}

/// A library or a binary may want the feature only for `black_box`, so it must show the attribute.
pub fn has_benchmarks(target: &Target) -> bool {
    static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
        outside_comments(r"#\[\s*(\w+::)*bench\s*\]|#\[cfg_attr\(.*,\s*bench\s*\)\]")
    });
    enables_feature(target) && (target.is_bench() || is_in_folder(&ATTRIBUTE, target))
}

/// Whether its library has helpers for other crates' benchmarks, which must share their `Bencher`.
pub fn exports_helpers(package: &Package) -> bool {
    static SIGNATURE: LazyLock<Regex> =
        LazyLock::new(|| outside_comments(r"\bpub\s+(fn|trait)\s[^}]*\bBencher\b"));
    let mut libraries = package.targets.iter().filter(|it| it.is_lib() || it.is_rlib());
    libraries.any(|library| enables_feature(library) && is_in_folder(&SIGNATURE, library))
}

fn outside_comments(pattern: &str) -> Regex {
    Regex::new(&format!(r"(?m)^[^/\n]*({pattern})")).expect("the pattern is valid")
}

fn is_in(pattern: &Regex, file: &Path) -> bool {
    read_text(file).is_ok_and(|text| pattern.is_match(&text))
}

/// A root may lie at the top of its package, beside `benches` and `target`.
fn is_in_folder(pattern: &Regex, target: &Target) -> bool {
    let is_apart = |entry: &walkdir::DirEntry| {
        let path = entry.path();
        let is_beside_manifest = path.with_file_name("Cargo.toml").exists();
        entry.depth() > 0
            && (path.join("Cargo.toml").exists()
                || is_beside_manifest && (path.ends_with("benches") || path.ends_with("target")))
    };
    let entries = WalkDir::new(target.src_path.with_file_name("")).into_iter();
    let mut files = entries.filter_entry(|entry| !is_apart(entry)).flatten();
    files.any(|it| it.path().extension().is_some_and(|it| it == "rs") && is_in(pattern, it.path()))
}
