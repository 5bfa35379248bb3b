//! Finds a sampled function in both sides' source, and tells how it was edited.
//!
//! That covers the repository, and each dependency that the sides have at different versions.

#[cfg(test)]
mod tests;
mod values;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use paceline_host::observe::Frame;
use paceline_profile::names;
use similar::{Algorithm, ChangeTag};
use values::EditedValues;

use super::dependency_versions::changed_dependencies;
use super::items::{self, Item};
use super::{Build, Executable};
use crate::cause::{Dependency, SourceLine};
use crate::sides::{Sides, Which};

pub struct Sources {
    /// The repository is last, since a dependency can be inside it.
    roots: Vec<Root>,
    /// The repository's files that differ between the sides.
    changed: Vec<Rc<File>>,
    /// The user's own folder, which both sides are copies of.
    pub checkout: PathBuf,
    edited_values: EditedValues,
    files: RefCell<HashMap<(usize, PathBuf), Rc<File>>>,
    definitions: RefCell<HashMap<Place, Option<Rc<Definition>>>>,
}

/// A side, a function's name, a file and a line.
type Place = (Which, Arc<str>, Arc<str>, u32);

struct Root {
    folders: Sides<Option<PathBuf>>,
    dependency: Option<Dependency>,
}

/// One file on both sides. It is empty on a side that lacks it.
pub struct File {
    /// From the root of the repository, or of the dependency.
    pub path: String,
    pub dependency: Option<Dependency>,
    /// Its whole path on each side that has its root.
    pub whole_paths: Sides<Option<Arc<str>>>,
    lines: Sides<Vec<String>>,
    items: Sides<Vec<Item>>,
}

impl File {
    /// Whether all who can read the repository at `checkout` can read this too. A submodule, or a
    /// dependency from anywhere but crates.io, may be private.
    pub fn is_as_public_as(&self, checkout: &Path) -> bool {
        let Sides { base, head } = &self.whole_paths;
        let is_submodule =
            |it: &Path| it != Path::new("") && checkout.join(it).join(".git").exists();
        match self.dependency {
            Some(_) => base.iter().chain(head).all(|it| it.contains("/src/index.crates.io-")),
            None => !Path::new(&self.path).ancestors().any(is_submodule),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Unedited,
    /// Its own text was edited, or a constant, static or macro that it names.
    Edited,
    /// The other side's source does not have it.
    OneSided,
}

/// A function's source.
pub struct Definition {
    pub file: Rc<File>,
    pub status: Status,
    /// Absent on a side whose version of this file lacks it.
    pub lines: Sides<Option<RangeInclusive<usize>>>,
    /// Those lines, as one diff with no costs.
    pub diff: Vec<SourceLine>,
    item: (Which, usize),
}

impl Sources {
    pub fn between(builds: Sides<&Build>, executables: Sides<&Executable>) -> Self {
        let dependencies = changed_dependencies(builds).into_iter();
        let roots =
            dependencies.map(|it| Root { folders: it.folders, dependency: Some(it.dependency) });
        let mut compiled = BTreeSet::new();
        for side in Which::BOTH {
            let files = builds[side].library_sources().into_iter();
            let files = files.chain(executables[side].sources.iter().cloned());
            compiled.extend(files.filter_map(|file| builds[side].relative(&file)));
        }
        let sources = Self::new(executables.map(|it| &*it.tree), roots.collect(), compiled);
        Self { checkout: builds.head.checkout.clone(), ..sources }
    }

    /// `compiled` are the repository's files that either side was built from.
    fn new(trees: Sides<&Path>, mut roots: Vec<Root>, compiled: BTreeSet<PathBuf>) -> Self {
        roots.push(Root { folders: trees.map(|tree| Some(tree.to_owned())), dependency: None });
        // The compiler records paths with their links resolved.
        for root in &mut roots {
            let resolved = |it: &Option<PathBuf>| it.as_ref()?.canonicalize().ok();
            root.folders = root.folders.as_ref().map(resolved);
        }
        let mut sources = Self {
            roots,
            changed: Vec::new(),
            checkout: trees.head.to_owned(),
            edited_values: EditedValues::default(),
            files: RefCell::default(),
            definitions: RefCell::default(),
        };
        let differs = |path: &&PathBuf| {
            let texts = trees.map(|tree| items::read(&tree.join(path)));
            super::named_paths::is_rust(path) && texts.base != texts.head
        };
        let changed = compiled.iter().filter(differs);
        sources.changed = changed.map(|path| sources.file(sources.roots.len() - 1, path)).collect();
        sources.edited_values = EditedValues::in_files(&sources.changed);
        sources
    }

    /// The file that a frame's line is in, unless that is a library's which both sides share.
    pub fn file_of(&self, side: Which, frame: &Frame) -> Option<Rc<File>> {
        let (file, _) = frame.line.as_ref()?;
        self.roots.iter().enumerate().find_map(|(index, root)| {
            let folder = root.folders[side].as_ref()?;
            let relative = match root.dependency {
                Some(_) => Path::new(&**file).strip_prefix(folder).ok()?.to_owned(),
                None => Some(names::locate(file, None, Some(folder)))
                    .filter(|it| it.in_repository)?
                    .file
                    .into(),
            };
            Some(self.file(index, &relative))
        })
    }

    fn file(&self, root: usize, path: &Path) -> Rc<File> {
        let read = || {
            let Root { folders, dependency } = &self.roots[root];
            let whole = folders.as_ref().map(|folder| Some(folder.as_ref()?.join(path)));
            let texts = whole.as_ref().map(|it| it.as_deref().map(items::read).unwrap_or_default());
            Rc::new(File {
                path: path.to_string_lossy().into_owned(),
                dependency: dependency.clone(),
                whole_paths: whole.map(|it| Some(it?.to_string_lossy().into())),
                lines: texts.as_ref().map(|text| text.lines().map(str::to_owned).collect()),
                items: texts.as_ref().map(|text| items::of_file(path, text)),
            })
        };
        Rc::clone(self.files.borrow_mut().entry((root, path.to_owned())).or_insert_with(read))
    }

    /// `None` for a library's function, and for one whose source cannot be told.
    pub fn definition(&self, side: Which, frame: &Frame) -> Option<Rc<Definition>> {
        let (file, line) = frame.line.clone().unwrap_or_default();
        let place = (side, frame.function.clone(), file, line);
        if let Some(known) = self.definitions.borrow().get(&place) {
            return known.clone();
        }
        let found = self.find(side, frame, line as usize);
        self.definitions.borrow_mut().insert(place, found.clone());
        found
    }

    fn find(&self, side: Which, frame: &Frame, line: usize) -> Option<Rc<Definition>> {
        let name = bare_name(&frame.function);
        let file = self.file_of(side, frame);
        let is_elsewhere = frame.line.is_some() || frame.module.is_some();
        if file.is_none() && (is_elsewhere || names::is_standard(&frame.function)) {
            return None;
        }
        let at_line = |must_name: bool| {
            let file = file.clone()?;
            let index = file.items[side].iter().position(|item| {
                item.lines.contains(&line) && (!must_name || item.defines(name))
            })?;
            Some(self.define(file, side, index))
        };
        // The line can be in a macro that the function uses, or in one that wrote the function.
        let by_name = || {
            let mut named = self.named(side, name, file.clone());
            named.retain(|it| it.could_be(&frame.function, file.as_ref()));
            named.pop().filter(|_| named.is_empty())
        };
        at_line(true).or_else(by_name).or_else(|| at_line(false))
    }

    /// The functions of this name in `near`, and in the files that differ.
    pub fn named(&self, side: Which, name: &str, near: Option<Rc<File>>) -> Vec<Rc<Definition>> {
        let is_other = |file: &&Rc<File>| near.as_ref().is_none_or(|near| !Rc::ptr_eq(near, file));
        let mut named = Vec::new();
        for file in near.iter().chain(self.changed.iter().filter(is_other)) {
            let items = file.items[side].iter().enumerate().filter(|(_, it)| it.defines(name));
            named.extend(items.map(|(index, _)| self.define(Rc::clone(file), side, index)));
        }
        named
    }

    /// The edited constant, static or macro that a function names.
    pub fn edit_behind(&self, function: &Definition) -> Option<Rc<Definition>> {
        let (file, index) = self.edited_values.behind(&function.file, function.item())?;
        Some(self.define(Rc::clone(file), Which::Head, *index))
    }

    fn define(&self, file: Rc<File>, side: Which, index: usize) -> Rc<Definition> {
        let other = if side == Which::Base { Which::Head } else { Which::Base };
        let item = &file.items[side][index];
        let is_same = |it: &&Item| it.text == item.text;
        let is_namesake = |it: &&Item| it.is_named_like(item);
        let is_twin = |it: &&Item| is_namesake(it) && it.headers == item.headers;
        // Its `impl` may have been edited, and then no item here has the other one's headers.
        let is_orphan = |it: &&Item| {
            is_namesake(it) && file.items[side].iter().all(|own| own.headers != it.headers)
        };
        let here = || file.items[other].iter();
        let twin = here()
            .find(is_same)
            .or_else(|| here().find(is_twin))
            .or_else(|| here().find(is_orphan));
        // It has moved if another file has lost its like.
        let elsewhere = self.changed.iter().filter(|_| file.dependency.is_none());
        let moved = elsewhere.filter(|it| !it.items[side].iter().any(|it| is_twin(&it)));
        let moved = moved.flat_map(|it| &it.items[other]).find(is_twin);
        let uses_an_edit = || self.edited_values.behind(&file, item).is_some();
        let status = match twin.or(moved) {
            // All of a new dependency is new, and the edit is in whatever calls it.
            None if file.whole_paths[other].is_none() => Status::Unedited,
            None => Status::OneSided,
            Some(it) if it.own_text() != item.own_text() || uses_an_edit() => Status::Edited,
            Some(_) => Status::Unedited,
        };
        let lines = Sides::from_fn(|it| {
            if it == side { Some(item) } else { twin }.map(|it| it.lines.clone())
        });
        let diff = file.diff(&lines);
        Rc::new(Definition { file, status, lines, diff, item: (side, index) })
    }
}

impl File {
    /// Lines count from 1.
    pub fn line(&self, side: Which, number: u32) -> Option<&str> {
        self.lines[side].get((number as usize).checked_sub(1)?).map(String::as_str)
    }

    /// Indentation alone makes no difference.
    fn diff(&self, ranges: &Sides<Option<RangeInclusive<usize>>>) -> Vec<SourceLine> {
        let firsts = ranges.as_ref().map(|it| it.as_ref().map_or(1, |range| *range.start()).max(1));
        let lines = Sides::from_fn(|side| {
            let range = ranges[side].as_ref().map(|range| firsts[side] - 1..*range.end());
            range.and_then(|range| self.lines[side].get(range)).unwrap_or_default()
        });
        let trimmed = lines.map(|lines| Vec::from_iter(lines.iter().map(|line| line.trim())));
        let steps = similar::capture_diff_slices(Algorithm::Myers, &trimmed.base, &trimmed.head);
        let changes = steps.iter().flat_map(|step| step.iter_changes(lines.base, lines.head));
        let line = |change: similar::Change<String>| SourceLine {
            base_line: change.old_index().map(|index| (firsts.base + index) as u32),
            head_line: change.new_index().map(|index| (firsts.head + index) as u32),
            text: match (change.tag(), change.new_index()) {
                (ChangeTag::Equal, Some(index)) => lines.head[index].clone(),
                _ => change.value(),
            },
            ..SourceLine::default()
        };
        changes.map(line).collect()
    }
}

impl Definition {
    fn item(&self) -> &Item {
        &self.file.items[self.item.0][self.item.1]
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.item().mentions(word)
    }

    pub fn shares_impl_with(&self, other: &Self) -> bool {
        let headers = &self.item().headers;
        headers.split(' ').any(|it| it == "impl") && *headers == other.item().headers
    }

    /// A method's name has its type's and its trait's in it, and so has the `impl` around it. Any
    /// other function's has its module's. `sampled_in` is the file that its code was placed in.
    pub fn could_be(&self, function: &str, sampled_in: Option<&Rc<File>>) -> bool {
        let words = function.split(|it: char| !it.is_alphanumeric() && it != '_');
        let mut types = words.filter(|word| word.starts_with(char::is_uppercase)).peekable();
        let headers = Vec::from_iter(self.item().headers.split(' '));
        match types.peek() {
            Some(_) if headers.contains(&"impl") => types.all(|name| headers.contains(&name)),
            Some(_) => types.any(|name| headers.contains(&name)),
            None if headers.contains(&"impl") => false,
            None if sampled_in.is_some_and(|file| Rc::ptr_eq(file, &self.file)) => true,
            None => match Vec::from_iter(function.split("::"))[..] {
                [_, .., module, _] => {
                    headers.contains(&module)
                        || self.file.path.split(['/', '.']).any(|it| it == module)
                }
                _ => true,
            },
        }
    }

    /// Whether the other side lacks this line of `side`.
    pub fn is_edited_at(&self, side: Which, number: u32) -> bool {
        let numbers = if side == Which::Base { (Some(number), None) } else { (None, Some(number)) };
        self.diff.iter().any(|line| (line.base_line, line.head_line) == numbers)
    }
}

/// A function's name without its path.
pub fn bare_name(function: &str) -> &str {
    function.rsplit("::").next().unwrap_or(function)
}
