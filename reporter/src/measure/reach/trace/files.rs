//! Whether a file that one side uses is the same on the other.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

pub struct Files {
    /// This side's own folders, each with the other side's. The deepest comes first.
    folders: Vec<(PathBuf, PathBuf)>,
    /// What this process made. It differs only if the code that made it does.
    outputs: HashSet<PathBuf>,
    compared: HashMap<(PathBuf, Use), bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Use {
    /// A folder only has to be there, and a file has to have the same contents.
    Read,
    List,
}

impl Files {
    /// Each side's folders are as [`Build::folders`](crate::variant::Build::folders) gives them.
    pub fn new(own: &[(String, String)], others: &[(String, String)]) -> Self {
        let pair = |(own, meant): &(String, String)| {
            let other = others.iter().find(|(_, it)| it == meant).map_or(meant, |(other, _)| other);
            (PathBuf::from(own), PathBuf::from(other))
        };
        let mut folders = Vec::from_iter(own.iter().map(pair));
        folders.sort_by_key(|(own, _)| std::cmp::Reverse(own.components().count()));
        Self { folders, outputs: HashSet::new(), compared: HashMap::new() }
    }

    pub fn add_output(&mut self, path: PathBuf) {
        self.outputs.insert(path);
    }

    /// Whether a constant of the program's is the path of a file that differs, from `folder`.
    pub fn is_named_by(&mut self, constant: &[u8], folder: &Path) -> bool {
        let text = str::from_utf8(constant.strip_suffix(b"\0").unwrap_or(constant));
        // A program holds the names of its source files for messages, and does not read them.
        let is_path = |text: &&str| {
            text.contains(['.', '/']) && !text.ends_with(".rs") && !text.contains(char::is_control)
        };
        let path = text.ok().filter(is_path).map(|text| folder.join(text));
        path.is_some_and(|path| path.is_file() && self.differs(path, Use::Read))
    }

    /// What is outside the sides' own folders is one file for both, unless it is a link into them.
    pub fn differs(&mut self, path: PathBuf, how: Use) -> bool {
        let with_counterpart = |path: PathBuf| {
            let other = self
                .folders
                .iter()
                .find_map(|(own, other)| path.strip_prefix(own).ok().map(|rest| other.join(rest)));
            Some((path, other?))
        };
        let linked = || with_counterpart(path.canonicalize().ok()?);
        let Some((path, other)) = with_counterpart(path.clone()).or_else(linked) else {
            return false;
        };
        !path.ancestors().any(|it| self.outputs.contains(it))
            && *(self.compared.entry((path, how)))
                .or_insert_with_key(|(path, _)| !are_same(path, &other, how).unwrap_or(false))
    }
}

fn are_same(own: &Path, other: &Path, how: Use) -> io::Result<bool> {
    let names = |folder| -> io::Result<BTreeSet<_>> {
        fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
    };
    Ok(match (fs::metadata(own), fs::metadata(other)) {
        (Err(own), Err(other)) => own.kind() == other.kind(),
        (Ok(a), Ok(b)) if a.is_dir() && b.is_dir() => {
            how == Use::Read || names(own)? == names(other)?
        }
        (Ok(a), Ok(b)) if a.is_file() && b.is_file() && a.len() == b.len() => {
            have_same_contents(own, other)?
        }
        _ => false,
    })
}

/// A benchmark's input can be larger than the memory that is free.
fn have_same_contents(own: &Path, other: &Path) -> io::Result<bool> {
    let (mut own, mut other) =
        (BufReader::new(File::open(own)?), BufReader::new(File::open(other)?));
    loop {
        let (left, right) = (own.fill_buf()?, other.fill_buf()?);
        let length = left.len().min(right.len());
        if length == 0 || left[..length] != right[..length] {
            return Ok(left.is_empty() && right.is_empty());
        }
        own.consume(length);
        other.consume(length);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_differs_by_its_contents_and_a_folder_by_its_names() {
        let top = tempfile::tempdir().unwrap();
        let long = "x".repeat(20_000);
        let files = [
            ("a/same/long", &*format!("{long}1")),
            ("b/same/long", &format!("{long}1")),
            ("a/same/edited", &format!("{long}1")),
            ("b/same/edited", &format!("{long}2")),
            ("a/grown/new", ""),
            ("b/grown/gone", ""),
            ("a/made/output", ""),
            ("shared", ""),
        ];
        for (name, text) in files {
            let path = top.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let folders = |side| [(top.path().join(side).display().to_string(), "checkout".to_owned())];
        let mut files = Files::new(&folders("a"), &folders("b"));
        files.add_output(top.path().join("a/made"));
        let mut differs = |name, how| files.differs(top.path().join(name), how);

        for name in ["a/same/long", "a/absent", "a/grown", "a/made/output", "shared"] {
            assert!(!differs(name, Use::Read), "{name}");
        }
        for name in ["a/same/edited", "a/grown/new", "a/grown/gone", "a/grown/../same/edited"] {
            assert!(differs(name, Use::Read), "{name}");
        }
        assert!(differs("a/grown", Use::List) && !differs("a/same", Use::List));
    }
}
