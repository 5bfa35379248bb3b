//! The records of one suite, as files on the history's branch.
//!
//! A record is at `SUITE/AB/COMMIT-DIGEST.json`, where `AB` starts the commit's hash and `DIGEST`
//! tells the records of one commit apart.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Chain, Record, build_flags};
use crate::git::Repository;
use crate::git::data_branch::{DataBranch, Edit};
use crate::git::lineage::Commit;
use crate::settings::Settings;

pub const BRANCH: &str = "paceline-history";
const ID_VARIABLE: &str = "PACELINE_HISTORY_ID";
/// As that of the action's `id`.
const DEFAULT_ID: &str = "benchmarks";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
/// A history names this many of the records that it cannot read.
const NAMED_FILES: usize = 5;

pub struct Store<'a> {
    branch: DataBranch<'a>,
    /// The suite's, with a final slash.
    folder: String,
    files: HashMap<String, Vec<File>>,
}

struct File {
    path: String,
    blob: String,
}

impl<'a> Store<'a> {
    /// What this clone has for the project at `root`. Nothing is fetched.
    pub fn open(repository: &'a Repository, root: &Path) -> Result<Self> {
        let id = std::env::var(ID_VARIABLE).ok().filter(|id| !id.is_empty());
        let mut folder =
            utf8_percent_encode(id.as_deref().unwrap_or(DEFAULT_ID), ESCAPED).to_string();
        // Two projects in one repository must not take each other's records for their own.
        for part in root.strip_prefix(&repository.root).unwrap_or(Path::new("")) {
            folder += &format!(".{}", utf8_percent_encode(&part.to_string_lossy(), ESCAPED));
        }
        let branch = DataBranch::new(repository, BRANCH);
        let mut store = Self { branch, folder: folder + "/", files: HashMap::new() };
        store.list()?;
        Ok(store)
    }

    fn list(&mut self) -> Result<()> {
        self.files.clear();
        for (path, blob) in self.branch.files()? {
            let name = path.strip_prefix(&self.folder).and_then(|rest| rest.rsplit('/').next());
            if let Some((commit, _)) = name.and_then(|it| it.strip_suffix(".json")?.split_once('-'))
            {
                self.files.entry(commit.to_owned()).or_default().push(File { path, blob });
            }
        }
        Ok(())
    }

    pub fn fetch(&mut self) -> Result<()> {
        self.branch.fetch()?;
        self.list()
    }

    pub fn push(&self) -> Result<()> {
        self.branch.push()
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// They may all be damaged.
    pub fn has_files_for(&self, commit: &str) -> bool {
        self.files.contains_key(commit)
    }

    fn files_of(&self, commit: &str) -> &[File] {
        self.files.get(commit).map_or(&[], Vec::as_slice)
    }

    /// Those that can be read.
    pub fn records_of(&self, commit: &str) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        let blobs = Vec::from_iter(self.files_of(commit).iter().map(|file| &*file.blob));
        self.branch.read(&blobs, |_, json| records.extend(parse(json, commit).ok()))?;
        Ok(records)
    }

    /// Of the build that the settings choose. Also returns a warning for what was left out.
    pub fn chain(&self, commits: &[Commit], settings: &Settings) -> Result<(Chain, Vec<String>)> {
        let (build, mut other_builds) = (build_flags(settings), BTreeSet::new());
        let ids = || commits.iter().map(|commit| commit.id.as_str());
        let files = ids().flat_map(|id| self.files_of(id).iter().map(move |file| (id, file)));
        let files = Vec::from_iter(files);
        let (mut chain, mut records, mut warnings) = (Chain::new(ids()), Vec::new(), Vec::new());
        let blobs = Vec::from_iter(files.iter().map(|(_, file)| &*file.blob));
        self.branch.read(&blobs, |index, json| {
            let (commit, file) = files[index];
            match parse(json, commit) {
                Ok(record) if record.build == build => records.push(record),
                Ok(record) => _ = other_builds.insert(record.build),
                Err(error) if Record::is_newer(json) => {
                    warnings.push(format!("{BRANCH}:{} was left out: {error}", file.path));
                }
                Err(error) => warnings.push(format!(
                    "{BRANCH}:{} is damaged ({error}); `history record {}` replaces it",
                    file.path,
                    &commit[..7]
                )),
            }
            if files.get(index + 1).is_none_or(|(next, _)| *next != commit) {
                chain.add(&std::mem::take(&mut records));
            }
        })?;
        if let rest @ 1.. = warnings.len().saturating_sub(NAMED_FILES) {
            warnings.truncate(NAMED_FILES);
            warnings.push(format!("{rest} more of the records could not be read"));
        }
        warnings.extend(other_builds.into_iter().map(|flags| {
            let flags = if flags.is_empty() { "no flags".to_owned() } else { flags.join(" ") };
            format!("the records of another build ({flags}) were left out; `history show` takes its flags")
        }));
        Ok((chain, warnings))
    }

    /// Commits the records to the local branch.
    pub fn add(&mut self, records: &[Record]) -> Result<()> {
        let edit = |record: &Record| {
            let (json, commit) = (record.to_json(), &record.commit);
            let mut hasher = DefaultHasher::new();
            json.hash(&mut hasher);
            let name = format!("{}/{commit}-{:016x}.json", &commit[..2], hasher.finish());
            (self.folder.clone() + &name, Edit::Write(json.into_bytes()))
        };
        let mut edits = Vec::new();
        for record in records {
            if self.records_of(&record.commit)?.iter().all(|it| it.to_json() != record.to_json()) {
                edits.push(edit(record));
            }
        }
        let Some(last) = records.last().filter(|_| !edits.is_empty()) else { return Ok(()) };
        let message = format!("Record {} against {}", last.commit, last.base);
        self.branch.commit(&message, edits).context("cannot store the record")?;
        self.list()
    }

    /// Deletes a commit's records that no Paceline can read.
    pub fn remove_damaged(&mut self, commit: &str) -> Result<()> {
        let (files, mut edits) = (self.files_of(commit), Vec::new());
        self.branch.read(&Vec::from_iter(files.iter().map(|it| &*it.blob)), |index, json| {
            if parse(json, commit).is_err() && !Record::is_newer(json) {
                edits.push((files[index].path.clone(), Edit::Delete));
            }
        })?;
        if edits.is_empty() {
            return Ok(());
        }
        self.branch.commit(&format!("Remove the damaged records of {commit}"), edits)?;
        self.list()
    }
}

fn parse(json: &[u8], commit: &str) -> Result<Record> {
    let record = Record::parse(json)?;
    ensure!(record.commit == commit, "it is about another commit");
    Ok(record)
}
