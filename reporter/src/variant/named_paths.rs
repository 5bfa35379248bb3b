//! Which files a program may open at run time, as far as the strings in its source tell.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::items;
use crate::files::read_text;

/// Each string, as the parts of a path, and whether it has a slash.
#[derive(Default)]
pub struct NamedPaths(BTreeSet<(Vec<String>, bool)>);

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
            let known = parts.split(is_unknown).filter(|it| !it.is_empty());
            self.0.extend(known.map(|it| (it.to_vec(), parts.len() > 1)));
        }
    }

    /// Whether a string names `path`, a folder that it is in, or a file that is in it.
    pub fn reaches(&self, path: &Path) -> bool {
        self.closeness(path) > 0
    }

    /// How much of `path` the best string has. Its own name counts as more than any folder.
    /// A string with a slash wins a tie, since a lone word may be no path at all.
    pub fn closeness(&self, path: &Path) -> usize {
        let parts = Vec::from_iter(path.iter().map(|part| part.to_string_lossy().into_owned()));
        let closeness = |(named, has_slash): &(Vec<String>, bool)| {
            if parts.last().is_some_and(|last| named.contains(last)) {
                usize::MAX
            } else if parts.windows(named.len()).any(|window| window == named) {
                2 * named.len() + usize::from(*has_slash)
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

    #[test]
    fn a_path_is_closer_than_a_word_and_a_benchmarks_name_is_no_path() {
        let closeness = |source| {
            let mut named = NamedPaths::default();
            named.add(source);
            named.closeness("data/big.json".as_ref())
        };
        assert!(closeness(r#"read(format!("data/{name}"))"#) > closeness(r#"field("data")"#));
        assert_eq!(closeness(r#"c.benchmark_group("data").bench_function("data/", run)"#), 0);
        assert!(closeness(r#"c.bench_function("a", |b| read_dir("data"))"#) > 0);
    }
}
