//! The builds that are kept: a few numbered slots, each a target folder with a copy of the source.
//!
//! A variant goes back to the slot that last held it, whichever side it was on then, and cargo
//! finds it fresh. A slot's label only guides that choice. Cargo still decides what to compile, so
//! a label that is wrong costs time and never a result.
//!
//! Cargo tells apart builds that differ in flags or profile, so those share a slot. It does not
//! know of a variable that a build script or a procedural macro reads without saying so. A target
//! folder therefore only ever sees one environment.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use paceline_model::store::write_atomically;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::Variant;
use super::links::remove;
use crate::files::write_if_changed;
use crate::sides::{Sides, Which};

const SLOTS_VARIABLE: &str = "PACELINE_CACHE_BUILDS";
/// Room for the working tree, a base with its extra variants, and two more bases.
const DEFAULT_SLOTS: usize = 6;
/// Each side needs one. All names have two digits, so that no side's paths are the longer.
const SLOT_COUNTS: std::ops::RangeInclusive<usize> = 2..=100;
/// Slots beyond the two that are needed must fit in this.
const MAX_BYTES: u64 = 10 << 30;
/// Cargo never removes what it no longer uses. A slot is emptied at this many times its first size,
const GROWTH: u64 = 3;
/// or at this size, since emptying a small one would save little.
const SMALL_BYTES: u64 = 1 << 30;

const LABEL_FILE: &str = "label.json";
/// The versions that a slot was last built with.
const RESOLUTION_FILE: &str = "resolution.json";
/// What marks a cache, by <https://bford.info/cachedir>.
const TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

/// What a slot holds, mostly as digests.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Contents {
    /// Several checkouts may share a target folder.
    project: String,
    environment: String,
    /// The features, and which files were added to the source.
    additions: String,
    /// Missing for a working tree with edits.
    commit: Option<String>,
    /// Only the working tree has used it, so the working tree's next state may replace it.
    is_draft: bool,
}

impl Contents {
    /// `clean_commit` is the working tree's, if it has no edits.
    pub fn of(variant: &Variant, project: &Path, clean_commit: Option<&str>) -> Self {
        let edited = variant.bench_sources.as_ref().map(|it| Vec::from_iter(it.targets.keys()));
        let edited = edited.map(|keys| format!("{keys:?}"));
        Self {
            project: digest(&project),
            environment: digest(&variant.environment),
            additions: digest(&(&variant.features, &variant.ignored.copied, edited)),
            commit: variant.source.commit().or(clean_commit).map(str::to_owned),
            is_draft: variant.source.commit().is_none(),
        }
    }

    fn is_built_like(&self, other: &Self) -> bool {
        (&self.project, &self.environment, &self.additions)
            == (&other.project, &other.environment, &other.additions)
    }

    fn is_same(&self, other: &Self) -> bool {
        self.is_built_like(other) && self.commit.is_some() && self.commit == other.commit
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Label {
    contents: Contents,
    /// The slot that was used last has the highest.
    last_use: u64,
    bytes: u64,
    /// After its first build.
    first_bytes: Option<u64>,
}

impl Label {
    fn has_outgrown(&self) -> bool {
        self.first_bytes.is_some_and(|it| self.bytes > it.saturating_mul(GROWTH).max(SMALL_BYTES))
    }
}

pub struct Cache {
    folder: PathBuf,
    max_slots: usize,
    in_use: Sides<Option<PathBuf>>,
}

impl Cache {
    /// `output` is Paceline's folder.
    pub fn open(output: &Path) -> Result<Self> {
        let text = std::env::var(SLOTS_VARIABLE).unwrap_or_default();
        let count = if text.is_empty() { Some(DEFAULT_SLOTS) } else { text.parse().ok() };
        let count = count.filter(|it| SLOT_COUNTS.contains(it)).with_context(|| {
            let (least, most) = SLOT_COUNTS.into_inner();
            format!("{SLOTS_VARIABLE} is `{text}`; set it to a number from {least} to {most}")
        })?;
        Self::with_slots(output, count)
    }

    /// Removes the slots that there is no room for, and whatever is not a slot.
    fn with_slots(output: &Path, max_slots: usize) -> Result<Self> {
        let cache = Self { folder: output.join("build"), max_slots, in_use: Sides::default() };
        let (mut kept, mut bytes) = (Vec::new(), 0);
        for (folder, label) in cache.slots() {
            bytes += label.bytes;
            if cache.has_room(kept.len(), bytes) {
                kept.push(folder);
            }
        }
        cache.folders().filter(|it| !kept.contains(it)).try_for_each(|it| empty(&it))?;
        Ok(cache)
    }

    /// Keeps the other side out of the slot that has these contents, if one does.
    pub fn reserve(&mut self, side: Which, contents: &Contents) {
        let found = self.slots().into_iter().find(|(_, label)| label.contents.is_same(contents));
        self.in_use[side] = found.map(|(folder, _)| folder);
    }

    /// The target folder to build these contents in. The side gives up the one that it had.
    pub fn take(&mut self, side: Which, mut contents: Contents) -> Result<PathBuf> {
        let mut slots = self.slots();
        let last_use = slots.first().map_or(0, |(_, label)| label.last_use + 1);
        let sizes = || slots.iter().map(|(_, label)| label.bytes);
        let has_room = self.has_room(slots.len(), sizes().chain(sizes().max()).sum());
        let latest = slots.iter().filter(|(_, label)| label.contents.project == contents.project);
        let resolution = { latest }.find_map(|(it, _)| fs::read(it.join(RESOLUTION_FILE)).ok());

        self.in_use[side] = None;
        slots.retain(|(it, _)| {
            Which::BOTH.iter().all(|&side| self.in_use[side].as_ref() != Some(it))
        });
        let held = || slots.iter().map(|(_, label)| &label.contents);
        let is_replaced =
            |it: &Contents| it.is_draft && contents.is_draft && it.is_built_like(&contents);
        let own = held().position(|it| it.is_same(&contents)).or(held().position(is_replaced));
        let (folder, mut label) = match own.or(slots.len().checked_sub(1).filter(|_| !has_room)) {
            Some(place) => slots.swap_remove(place),
            None => (self.unused_folder(), Label::default()),
        };
        if label.contents.environment != contents.environment || label.has_outgrown() {
            empty(&folder)?;
            label = Label::default();
        } else if own.is_some() {
            contents.is_draft &= label.contents.is_draft;
        }
        let is_new = own.is_none() || label.first_bytes.is_none();
        write_record(&folder.join(LABEL_FILE), &Label { contents, last_use, ..label })?;
        // Without a lock file, resolving afresh could move versions, and have everything compiled.
        match resolution.filter(|_| is_new) {
            Some(text) => write_if_changed(&folder.join(RESOLUTION_FILE), &text)?,
            None if own.is_none() => remove(&folder.join(RESOLUTION_FILE))?,
            None => {}
        }
        self.in_use[side] = Some(folder.clone());
        Ok(folder)
    }

    /// The other slots that were built with the variables of this one, latest first.
    pub fn others_like(&self, folder: &Path) -> Vec<PathBuf> {
        let own = read_record::<Label>(&folder.join(LABEL_FILE)).unwrap_or_default();
        let mut slots = self.slots();
        slots.retain(|(_, label)| label.contents.environment == own.contents.environment);
        slots.into_iter().map(|(other, _)| other).filter(|other| other != folder).collect()
    }

    /// Whether one more than `count` slots may be kept, if all of them then have these `bytes`.
    fn has_room(&self, count: usize, bytes: u64) -> bool {
        count < *SLOT_COUNTS.start() || count < self.max_slots && bytes <= MAX_BYTES
    }

    fn folders(&self) -> impl Iterator<Item = PathBuf> {
        fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path())
    }

    /// Latest first.
    fn slots(&self) -> Vec<(PathBuf, Label)> {
        let labelled = |it: PathBuf| read_record(&it.join(LABEL_FILE)).map(|label| (it, label));
        let mut slots: Vec<(_, Label)> = self.folders().filter_map(labelled).collect();
        slots.sort_by_key(|(_, label)| std::cmp::Reverse(label.last_use));
        slots
    }

    fn unused_folder(&self) -> PathBuf {
        let mut folders = (0..).map(|number: usize| self.folder.join(format!("{number:02}")));
        folders.find(|it| !it.exists()).expect("the numbers do not end")
    }
}

fn empty(folder: &Path) -> Result<()> {
    // First, so that a slot that is only half removed is never trusted.
    _ = fs::remove_file(folder.join(LABEL_FILE));
    remove(folder).with_context(|| format!("cannot empty {}; remove it", folder.display()))
}

/// Keeps a folder out of backups. Cargo tags only one that it creates itself.
pub fn tag(folder: &Path) -> Result<()> {
    let file = folder.join("CACHEDIR.TAG");
    if !file.is_file() {
        write_atomically(&file, TAG.as_bytes())?;
    }
    Ok(())
}

/// Call this after a build that compiled anything.
pub fn note_size(folder: &Path) -> Result<()> {
    let file = folder.join(LABEL_FILE);
    let label = read_record::<Label>(&file).unwrap_or_default();
    let entries = WalkDir::new(folder).into_iter().flatten();
    let bytes = entries.flat_map(|it| it.metadata()).map(|it| it.len()).sum();
    write_record(&file, &Label { bytes, first_bytes: label.first_bytes.or(Some(bytes)), ..label })
}

/// `None` if it is missing or damaged, which every reader must be able to do without.
pub fn read_record<T: DeserializeOwned>(file: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

pub fn write_record(file: &Path, record: &impl Serialize) -> Result<()> {
    let folder = file.with_file_name("");
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    write_if_changed(file, &serde_json::to_vec(record)?)
}

pub fn digest(value: &impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::variant::Source;

    /// A commit, the working tree at a commit as `=a`, or the working tree with edits as `*`.
    fn contents(source: &str) -> Contents {
        let is_commit = !source.starts_with(['=', '*']);
        let commit = Source::Commit(source.to_owned());
        let variant = Variant {
            source: if is_commit { commit } else { Source::WorkingTree },
            ..Variant::default()
        };
        Contents::of(&variant, Path::new(""), source.strip_prefix('='))
    }

    /// The slots of each `base head` pair in turn.
    fn slots_of(max_slots: usize, pairs: &[&str]) -> Vec<String> {
        let output = tempfile::tempdir().unwrap();
        let slots = |pair: &&str| {
            let (base, head) = pair.split_once(' ').unwrap();
            let mut cache = Cache::with_slots(output.path(), max_slots).unwrap();
            cache.reserve(Which::Base, &contents(base));
            let [head, base] = [(Which::Head, head), (Which::Base, base)].map(|(side, source)| {
                cache.take(side, contents(source)).unwrap().file_name().unwrap().to_owned()
            });
            format!("{} {}", base.display(), head.display())
        };
        pairs.iter().map(slots).collect()
    }

    #[test]
    fn a_base_keeps_its_slot_until_it_is_the_least_recently_used() {
        assert_eq!(
            slots_of(3, &["a *", "b *", "a =x", "c *", "a *"]),
            ["01 00", "02 00", "01 00", "02 00", "01 00"]
        );
    }

    #[test]
    fn a_head_becomes_the_next_base_even_with_two_slots() {
        let swapping = ["01 00", "00 01", "01 00"];
        assert_eq!(slots_of(2, &["a b", "b c", "c d"]), swapping);
        assert_eq!(slots_of(2, &["a =b", "b =c", "c *"]), swapping);
    }

    #[test]
    fn edits_do_not_replace_a_commit_that_the_working_tree_has_visited() {
        assert_eq!(slots_of(6, &["a b", "a =b", "a *"]), ["01 00", "01 00", "01 02"]);
    }

    #[test]
    fn the_bytes_of_one_slot_and_of_all_are_bounded() {
        let output = tempfile::tempdir().unwrap();
        let open = || Cache::with_slots(output.path(), DEFAULT_SLOTS).unwrap();
        // Sparse, so it takes no room.
        let build = |source, gigabytes: u64| {
            let folder = open().take(Which::Head, contents(source)).unwrap();
            let was_kept = folder.join("unit").exists();
            fs::File::create(folder.join("unit")).unwrap().set_len(gigabytes << 30).unwrap();
            note_size(&folder).unwrap();
            was_kept
        };
        assert_eq!([2, 5, 7, 3].map(|size| build("a", size)), [false, true, true, false]);
        assert_eq!(["b", "c", "d"].map(|it| build(it, 3)), [false, false, true]);
        build("d", 8);
        assert_eq!(open().folders().count(), 2);
    }
}
