//! Which functions have other source in the base than in the head.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use paceline_model::Location;
use paceline_profile::names;

use super::Build;
use super::dependency_versions::changed_dependencies;
use super::items::{self, Item};
use super::named_paths::is_rust;
use crate::git::Repository;
use crate::sides::{Sides, Which};

#[derive(Default)]
pub struct Edits {
    /// By their paths from the repository's root. The flag says that the other side lacks the item.
    files: BTreeMap<String, Sides<Vec<(Item, bool)>>>,
    /// The bare names of the functions in all such items.
    functions: BTreeSet<String>,
    /// Dependencies that only one side has, or has at that version.
    crates: BTreeSet<String>,
}

impl Edits {
    /// `located` are the files that will be asked about. They may be untracked, or in a submodule.
    pub fn between<'a>(
        builds: Sides<&Build>,
        repository: &Repository,
        located: impl Iterator<Item = &'a str>,
    ) -> Result<Self> {
        let commits = builds.map(|build| build.variant.source.commit());
        let mut paths = BTreeSet::from_iter(repository.changed_files(commits.base, commits.head)?);
        paths.retain(|path| is_rust(path.as_ref()));
        paths.extend(located.map(str::to_owned));

        let crates = changed_dependencies(builds).into_iter().map(|it| it.crate_name).collect();
        let mut edits = Self { crates, ..Self::default() };
        for path in paths {
            let texts = builds.map(|build| items::read(&build.tree.join(&path)));
            edits.add_file(path, texts.as_ref().map(String::as_str));
        }
        Ok(edits)
    }

    fn add_file(&mut self, path: String, texts: Sides<&str>) {
        let items = texts.map(|text| items::of_file(path.as_ref(), text));
        let Sides { base, head } = items
            .as_ref()
            .map(|items| HashSet::<_>::from_iter(items.iter().map(|it| it.text.clone())));
        let marked = items.map(|items| {
            Vec::from_iter(items.into_iter().map(|item| {
                let is_edited = !(base.contains(&item.text) && head.contains(&item.text));
                (item, is_edited)
            }))
        });
        let edited = marked.base.iter().chain(&marked.head).filter(|(_, is_edited)| *is_edited);
        self.functions.extend(edited.flat_map(|(item, _)| item.functions.clone()));
        self.files.insert(path, marked);
    }

    /// Whether a function in one side's profile was edited. In doubt, it was.
    pub fn touch(&self, side: Which, function: &str, location: Option<&Location>) -> bool {
        let paths = function.split(|it: char| !it.is_alphanumeric() && !"_:".contains(it));
        let mut crates = paths.filter_map(|path| Some(path.split_once("::")?.0));
        if crates.any(|name| self.crates.contains(name)) {
            return true;
        }
        let name = function.rsplit("::").next().unwrap_or(function);
        let place = location
            .filter(|it| it.in_repository)
            .and_then(|it| Some((&self.files.get(&it.file)?[side], it.line? as usize)));
        let around = Vec::from_iter(place.into_iter().flat_map(|(items, line)| {
            items.iter().filter(move |(item, _)| item.lines.contains(&line))
        }));
        if around.iter().any(|(_, is_edited)| *is_edited) {
            return true;
        }
        // A mere caller has no location, and a location may be in a macro that the function uses.
        let is_found = around.iter().any(|(item, _)| item.defines(name));
        !is_found && !names::is_standard(function) && self.functions.contains(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BASE: &str = "\
mod a {
    /// Old words.
    #[inline]
    pub fn hot(step: impl Fn()) -> impl Sized {
        step()
    }
    impl A { fn new() -> u8 { 1 } }
    impl B {
        fn new() -> u8 { 2 }
    }
}
const LIMIT: u8 = 1;
macro_rules! twice {
    ($e:expr) => { $e + $e };
}";

    fn edits(path: &str, head: &str) -> Edits {
        let mut edits = Edits::default();
        edits.add_file(path.to_owned(), Sides { base: BASE, head });
        edits
    }

    fn at(file: &str, line: u32) -> Location {
        Location { file: file.to_owned(), line: Some(line), in_repository: true }
    }

    /// Which of the base's functions the replacement edits.
    fn touched(from: &str, to: &str) -> Vec<&'static str> {
        let edits = edits("lib.rs", &BASE.replace(from, to));
        let functions =
            [("x::a::hot", 5), ("x::a::A::new", 7), ("x::a::B::new", 9), ("x::user", 14)];
        let is_touched =
            |(name, line): &(&str, u32)| edits.touch(Which::Base, name, Some(&at("lib.rs", *line)));
        functions.into_iter().filter(is_touched).map(|(name, _)| name).collect()
    }

    #[test]
    fn an_edit_belongs_to_the_item_around_it() {
        assert_eq!(touched("#[inline]", ""), ["x::a::hot"]);
        assert_eq!(touched("{ 2 }", "{ 3 }"), ["x::a::B::new"]);
        assert_eq!(touched("impl A", "impl C"), ["x::a::A::new"]);
        assert_eq!(touched("$e + $e", "2 * $e"), ["x::user"]);
    }

    #[test]
    fn comments_spacing_and_neighbours_are_no_edit() {
        for (from, to) in [
            ("Old words.", "New\n/// words."),
            ("step()", "// Why.\nstep( )"),
            ("LIMIT: u8 = 1", "LIMIT: u8 = 2"),
            ("mod a {", "mod a { //! About.\nfn cold() {}"),
        ] {
            assert_eq!(touched(from, to), [""; 0], "{to}");
        }
    }

    #[test]
    fn a_caller_is_matched_by_name_and_a_dependency_by_crate() {
        let mut edits = edits("lib.rs", &BASE.replace("{ 2 }", "{ 3 }"));
        edits.crates.insert("itoa".to_owned());
        let touch = |name| edits.touch(Which::Head, name, None);
        assert_eq!(["x::a::B::new", "<u8 as itoa::Write>::write"].map(touch), [true; 2]);
        assert_eq!(["x::a::hot", "alloc::vec::Vec::new", "x::itoa::f"].map(touch), [false; 3]);
    }

    #[test]
    fn a_file_that_is_not_rust_is_edited_as_a_whole() {
        let touch = |head| edits("a.c", head).touch(Which::Base, "f", Some(&at("a.c", 5)));
        assert_eq!([BASE, &BASE.replace("{ 2 }", "{ 3 }")].map(touch), [false, true]);
    }
}
