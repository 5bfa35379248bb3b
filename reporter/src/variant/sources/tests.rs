use super::*;

const BASE: &str = "\
use std::hash::Hash;
const COST: u32 = 4;
const ROUNDS: u64 = 1 << COST;
fn derive() { mix(ROUNDS) }
fn mix(n: u64) { N }
#[derive(Hash)]
struct Path { a: u8 }
impl<K: Hash> Hash for Key<K> {
    fn hash() { one() }
    fn other() {}
}
cfg_if! { if #[cfg(unix)] {
    fn first() { two() }
    fn second() {}
} }
fn read() {}
mod inner {
    const COST: u32 = 9;
    fn shadowed() { COST }
    fn qualified() { super::COST }
}
const MAX: u64 = 7;
fn largest() { u64::MAX }
";

/// The head's definition of a function that was sampled on the line with `sampled`, if on any.
fn defined(edit: [&str; 2], function: &str, sampled: Option<&str>) -> Option<(Status, String)> {
    let (folder, head) = (tempfile::tempdir().unwrap(), BASE.replace(edit[0], edit[1]));
    let trees = Sides::from_fn(|it| folder.path().canonicalize().unwrap().join(it.name()));
    for (tree, text) in [(&trees.base, BASE), (&trees.head, &head)] {
        std::fs::create_dir(tree).unwrap();
        std::fs::write(tree.join("lib.rs"), text).unwrap();
    }
    let sources =
        Sources::new(trees.as_ref().map(|it| &**it), Vec::new(), ["lib.rs".into()].into());
    let line = sampled.map(|text| head.lines().position(|it| it.contains(text)).unwrap() + 1);
    let frame = Frame {
        function: function.into(),
        line: line.map(|it| (trees.head.join("lib.rs").to_string_lossy().into(), it as u32)),
        module: line.is_none().then(|| "libc.so.6".into()),
        ..Frame::default()
    };
    let found = sources.definition(Which::Head, &frame)?;
    let edit = sources.edit_behind(&found).unwrap_or(Rc::clone(&found));
    let removed = edit.diff.iter().filter(|it| it.head_line.is_none());
    Some((found.status, removed.map(|it| it.text.trim()).collect()))
}

#[test]
fn only_what_was_edited_counts_as_edited() {
    let in_tests = ["fn read() {}", "#[cfg(test)] mod tests { const N: u8 = 1; }"];
    for (edit, function, sampled) in [
        (["one()", "many()"], "<a::Path as core::hash::Hash>::hash", "#[derive"),
        (["K: Hash", "K: Hash + Clone"], "a::Key::other", "fn other"),
        (in_tests, "a::mix", "fn mix"),
        (["= 4", "= 5"], "a::inner::shadowed", "fn shadowed"),
        (["= 7", "= 8"], "a::largest", "fn largest"),
        (["two()", "many()"], "a::second", "fn second"),
        (["fn first", "fn helper() {}\nfn first"], "a::second", "fn second"),
    ] {
        let expected = Some((Status::Unedited, String::new()));
        assert_eq!(defined(edit, function, Some(sampled)), expected, "{edit:?}");
    }
    assert_eq!(defined(["read() {}", "read() { 1 }"], "read", None), None);
}

#[test]
fn an_edit_is_found_behind_a_constant_a_derive_or_a_macro() {
    for (edit, function, sampled, removed) in [
        (["= 4", "= 5"], "a::derive", "fn derive", "const COST: u32 = 4;"),
        (["= 4", "= 5"], "a::inner::qualified", "fn qualified", "const COST: u32 = 4;"),
        (["a: u8", "a: String"], "<a::Path as Hash>::hash", "#[derive", "struct Path { a: u8 }"),
        (["two()", "many()"], "a::first", "fn first", "fn first() { two() }"),
    ] {
        let expected = Some((Status::Edited, removed.to_owned()));
        assert_eq!(defined(edit, function, Some(sampled)), expected, "{edit:?}");
    }
}

#[test]
fn source_that_may_be_private_is_not_for_the_repositorys_readers() {
    let checkout = tempfile::tempdir().unwrap();
    for folder in [".git", "vendor/secret/.git"] {
        std::fs::create_dir_all(checkout.path().join(folder)).unwrap();
    }
    let is_public = |path: &str, folder: Option<&str>| {
        let file = File {
            path: path.to_owned(),
            dependency: folder.map(|_| Dependency { name: "a".into(), base: None, head: None }),
            whole_paths: Sides { base: None, head: folder.map(Arc::from) },
            lines: Sides::default(),
            items: Sides::default(),
        };
        file.is_as_public_as(checkout.path())
    };
    assert!(is_public("src/lib.rs", None) && !is_public("vendor/secret/src/lib.rs", None));
    assert!(is_public("lib.rs", Some("/cargo/registry/src/index.crates.io-19/a/lib.rs")));
    assert!(!is_public("lib.rs", Some("/cargo/git/checkouts/secret-7f/ab12/lib.rs")));
}
