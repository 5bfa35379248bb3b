//! Makes a file's time in a copy change when its contents do, and only then.
//!
//! Cargo goes by times. A copy that is exported again, or on another machine, has new ones for the
//! same contents. So each target folder keeps a record of the files that it was last built from.
//! The record is written before cargo starts, so that no build, however it ends, is newer.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::cache::{digest, read_record, write_record};
use super::ignored::is_build_folder;

const RECORD_FILE: &str = "timestamps.json";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Kind {
    File,
    Folder,
    Link,
}

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    kind: Kind,
    length: u64,
    /// A digest of a file's bytes, a folder's names or a link's destination.
    contents: String,
    modified: SystemTime,
    /// It is a file that a build script could read or write.
    is_source: bool,
    /// A build wrote it, and cargo would not know to write it again.
    is_generated: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// A digest of where the copy is.
    tree: String,
    /// By a digest of the path.
    entries: BTreeMap<String, Entry>,
    written: Option<SystemTime>,
    is_build_over: bool,
}

/// How a copy differs from what was last built.
#[derive(Debug, Default, PartialEq)]
pub struct Changes {
    pub any: bool,
    /// Something that a build script wrote beside the source may be gone.
    pub lost_generated: bool,
}

pub struct Timestamps<'a> {
    tree: &'a Path,
    file: PathBuf,
    record: Record,
}

impl<'a> Timestamps<'a> {
    pub fn load(tree: &'a Path, target_folder: &Path) -> Self {
        let file = target_folder.join(RECORD_FILE);
        let record = read_record::<Record>(&file).filter(|it| it.tree == digest(&tree));
        Self { tree, record: record.unwrap_or_default(), file }
    }

    /// Whether the target folder was last used for this copy.
    pub fn is_of_this_copy(&self) -> bool {
        self.record.written.is_some()
    }

    /// Gives what is unchanged its former time, and anything else a time after the last build.
    pub fn restore(&mut self) -> Result<Changes> {
        let (mut found, now) = (self.scan()?, SystemTime::now());
        let Record { entries: before, written, is_build_over, .. } = &self.record;
        // A link has the time of what it leads to, which may be old.
        let is_redirected = found.iter().any(|(_, key, entry)| {
            before.get(key).is_some_and(|old| {
                old.contents != entry.contents && [old.kind, entry.kind].contains(&Kind::Link)
            })
        });
        let mut unchanged = BTreeMap::new();
        let mut any = false;
        for (path, key, entry) in &mut found {
            let old = before.get(key).filter(|it| it.contents == entry.contents && !is_redirected);
            let time = match old {
                Some(old) => old.modified,
                None if written.is_some_and(|it| entry.modified > it) && !is_redirected => {
                    entry.modified
                }
                None => now,
            };
            if time != entry.modified && entry.kind != Kind::Link {
                match set_time(path, time) {
                    Ok(()) => entry.modified = time,
                    // Windows may refuse, and a folder has the time of its last change anyway.
                    Err(_) if entry.kind == Kind::Folder || old.is_some() => {}
                    Err(error) => Err(error).with_context(|| cannot_use(path))?,
                }
            }
            entry.is_generated = old.is_some_and(|it| it.is_generated);
            any |= old.is_none() && entry.is_source;
            unchanged.insert(key.clone(), old.is_some());
        }
        let is_lost = |key: &String| unchanged.get(key) != Some(&true);
        let mut lost = before.iter().filter(|(key, it)| it.is_source && is_lost(key));
        let changes = Changes {
            any: any || lost.clone().next().is_some(),
            lost_generated: !is_build_over || lost.any(|(_, it)| it.is_generated),
        };
        self.record.entries = found.into_iter().map(|(_, key, entry)| (key, entry)).collect();
        Ok(changes)
    }

    pub fn note_build_starts(&mut self) -> Result<()> {
        self.write(false)
    }

    pub fn note_build_is_over(&mut self) -> Result<()> {
        self.write(true)
    }

    fn write(&mut self, is_build_over: bool) -> Result<()> {
        let with_origin = |(_, key, mut entry): (PathBuf, String, Entry)| {
            let old = self.record.entries.get(&key).filter(|it| it.contents == entry.contents);
            entry.is_generated = old.map_or(is_build_over, |it| it.is_generated);
            (key, entry)
        };
        let entries = self.scan()?.into_iter().map(with_origin).collect();
        let (tree, written) = (digest(&self.tree), Some(SystemTime::now()));
        self.record = Record { tree, entries, written, is_build_over };
        write_record(&self.file, &self.record)
    }

    /// Each with its path and its key. A file with the recorded time and length is not read.
    fn scan(&self) -> Result<Vec<(PathBuf, String, Entry)>> {
        // Of git's files only the commit counts. A build folder is that of `setup`, or the user's.
        let is_wanted = |it: &DirEntry| match it.path().parent() {
            _ if it.depth() == 0 => true,
            Some(folder) if folder.ends_with(".git") => it.file_name() == "HEAD",
            _ => it.file_type().is_file() || !is_build_folder(it.path()),
        };
        let mut found = Vec::new();
        for item in WalkDir::new(self.tree).into_iter().filter_entry(is_wanted) {
            // What cannot be read cannot be compiled either.
            let Ok((metadata, item)) = item.and_then(|it| Ok((it.metadata()?, it))) else {
                continue;
            };
            let kind = match metadata.file_type() {
                it if it.is_file() => Kind::File,
                it if it.is_dir() => Kind::Folder,
                it if it.is_symlink() => Kind::Link,
                _ => continue,
            };
            let path = item.into_path();
            let (key, length) = (digest(&path.strip_prefix(self.tree)?), metadata.len());
            let modified = metadata.modified().with_context(|| cannot_use(&path))?;
            let known = self.record.entries.get(&key);
            let known =
                known.filter(|it| (it.kind, it.length, it.modified) == (kind, length, modified));
            let Some(contents) =
                known.map(|it| it.contents.clone()).or_else(|| read(&path, kind).ok())
            else {
                continue;
            };
            let is_source = kind != Kind::Folder && !path.ends_with("Cargo.lock");
            let entry = Entry { kind, length, contents, modified, is_source, is_generated: false };
            found.push((path, key, entry));
        }
        Ok(found)
    }
}

fn cannot_use(path: &Path) -> String {
    format!("cannot read or set the time of {}", path.display())
}

/// A digest of its contents.
fn read(path: &Path, kind: Kind) -> io::Result<String> {
    match kind {
        Kind::Link => Ok(digest(&fs::read_link(path)?)),
        Kind::Folder => {
            let mut names = Vec::from_iter(fs::read_dir(path)?.flatten().map(|it| it.file_name()));
            names.sort();
            Ok(digest(&names))
        }
        Kind::File => {
            let (mut file, mut hasher) = (File::open(path)?, DefaultHasher::new());
            let mut chunk = Vec::new();
            while (&mut file).take(1 << 20).read_to_end(&mut chunk)? > 0 {
                hasher.write(&chunk);
                chunk.clear();
            }
            Ok(digest(&hasher.finish()))
        }
    }
}

/// Unix lets the owner do this to a file that is open for reading, and Windows does not.
fn set_time(path: &Path, time: SystemTime) -> io::Result<()> {
    File::options().read(true).append(cfg!(windows)).open(path)?.set_modified(time)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    struct Slot(tempfile::TempDir);

    impl Slot {
        fn new() -> Self {
            Self(tempfile::tempdir().unwrap())
        }

        fn tree(&self) -> PathBuf {
            self.0.path().join("tree")
        }

        /// Makes a new copy, whose files have a time long ago.
        fn export(&self, files: &[(&str, &str)], seconds: u64) {
            _ = fs::remove_dir_all(self.tree());
            fs::create_dir(self.tree()).unwrap();
            for (name, text) in files {
                let (file, time) = (self.tree().join(name), Duration::from_secs(seconds));
                fs::write(&file, text).unwrap();
                set_time(&file, SystemTime::UNIX_EPOCH + time).unwrap();
            }
        }

        /// `cargo` says whether it came to an end.
        fn build(&self, cargo: impl FnOnce() -> bool) -> Changes {
            let tree = self.tree();
            let mut timestamps = Timestamps::load(&tree, self.0.path());
            let changes = timestamps.restore().unwrap();
            timestamps.note_build_starts().unwrap();
            if cargo() {
                timestamps.note_build_is_over().unwrap();
            }
            changes
        }

        fn time(&self, name: &str) -> SystemTime {
            self.tree().join(name).metadata().unwrap().modified().unwrap()
        }
    }

    #[test]
    fn only_other_contents_get_another_time_even_after_a_build_that_was_killed() {
        let slot = Slot::new();
        let times_after = |text, seconds, is_finished| {
            slot.export(&[("kept", "0"), ("edited", text)], seconds);
            let any = slot.build(|| is_finished).any;
            (any, slot.time("kept"), slot.time("edited"))
        };
        let (_, kept, first) = times_after("1", 10, true);
        assert_eq!(times_after("1", 20, true), (false, kept, first));
        let (any, still, second) = times_after("2", 30, false);
        assert!(any && still == kept && second > first);
        let (any, still, third) = times_after("1", 10, true);
        assert!(any && still == kept && third > second);
    }

    #[test]
    fn the_loss_of_what_a_build_wrote_is_noticed_and_that_of_a_source_is_not_taken_for_it() {
        let slot = Slot::new();
        slot.export(&[("source", "")], 10);
        slot.build(|| fs::write(slot.tree().join("generated"), "").is_ok());
        assert_eq!(slot.build(|| true), Changes::default());
        for (name, lost_generated) in [("source", false), ("generated", true)] {
            fs::remove_file(slot.tree().join(name)).unwrap();
            assert_eq!(slot.build(|| true), Changes { any: true, lost_generated });
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_link_that_leads_to_another_old_file_shows_as_new() {
        let slot = Slot::new();
        slot.export(&[("a", "1"), ("b", "2")], 10);
        let [first, second] = ["a", "b"].map(|name| {
            crate::variant::links::link(name.as_ref(), &slot.tree().join("link")).unwrap();
            slot.build(|| true);
            slot.time("link")
        });
        assert!(second > first);
    }
}
