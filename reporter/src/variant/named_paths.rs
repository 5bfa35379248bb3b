//! Which files a program may open at run time, as far as the strings in its source tell.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::items;
use crate::files::read_text;

/// Each string, as the parts of a path.
#[derive(Default)]
pub struct NamedPaths(BTreeSet<Vec<String>>);

impl NamedPaths {
    pub fn in_files(files: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let mut named = Self::default();
        for file in files.into_iter().filter(|file| is_rust(file.as_ref())) {
            named.add(&read_text(file.as_ref()).unwrap_or_default());
        }
        named
    }

    /// The same, but only right about `paths`. Parsing is slow, and few files mention any of them.
    pub fn near<'a>(files: impl Iterator<Item = &'a PathBuf>, paths: &[&PathBuf]) -> Self {
        let parts = paths.iter().flat_map(|path| path.iter()).map(|part| part.to_string_lossy());
        let parts = BTreeSet::from_iter(parts);
        let mentions = |file: &&PathBuf| {
            let text = read_text(file).unwrap_or_default();
            parts
                .iter()
                .any(|it| text.contains(&format!("{it}\"")) || text.contains(&format!("{it}/")))
        };
        Self::in_files(files.filter(|file| is_rust(file)).filter(mentions))
    }

    fn add(&mut self, source: &str) {
        for string in items::strings(source) {
            let parts = Vec::from_iter(string.split('/').map(str::to_owned));
            // What `format!` fills in is unknown, and so is where a path starts from.
            let is_unknown =
                |part: &String| part.contains('{') || ["", ".", ".."].contains(&&**part);
            self.0.extend(parts.split(is_unknown).filter(|it| !it.is_empty()).map(<[_]>::to_vec));
        }
    }

    /// Whether a string names `path`, a folder that it is in, or a file that is in it.
    pub fn reaches(&self, path: &Path) -> bool {
        self.closeness(path) > 0
    }

    /// How much of `path` the best string has. Its own name counts as more than any folder.
    pub fn closeness(&self, path: &Path) -> usize {
        let parts = Vec::from_iter(path.iter().map(|part| part.to_string_lossy().into_owned()));
        let closeness = |named: &Vec<String>| {
            if parts.last().is_some_and(|last| named.contains(last)) {
                usize::MAX
            } else if parts.windows(named.len()).any(|window| window == named) {
                named.len()
            } else {
                0
            }
        };
        self.0.iter().map(closeness).max().unwrap_or(0)
    }
}

pub fn is_rust(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rs")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_reaches_its_file_its_folders_files_and_its_folder() {
        let mut named = NamedPaths::default();
        named.add(
            r##"/// See "README.md".
            #[cfg(test)] mod tests { const NOTES: &str = "notes.md"; }
            fn f() { read(format!("benches/data/{name}.json")); read(r#"../corpus/big.txt"#) }"##,
        );
        let reaches = |path: &str| named.reaches(path.as_ref());
        assert_eq!(["a/benches/data/b.json", "corpus", "corpus/big.txt"].map(reaches), [true; 3]);
        assert_eq!(["README.md", "benches/notes.md", "corpus/other.txt"].map(reaches), [false; 3]);
    }
}
