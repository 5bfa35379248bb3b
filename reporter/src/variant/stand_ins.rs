//! The harnesses that the reporter brings, as packages that take the place of a project's own.
//!
//! The reporter carries the sources of the model, the host, the worker, and each harness's API. Here
//! they are written out with manifests of their own. Criterion's API gets a package for each shape
//! that it has had. Over the APIs go packages of one line, with the names, versions and features of
//! the crates that they replace. Libtest is no dependency, so its stand-in is added as one.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use cargo_metadata::semver::Version;
use include_dir::Dir;

use super::cache::digest;
use crate::dependencies::{
    BENCHER, CODSPEED, CODSPEED_DIVAN, CRITERION, CRITERION2, DIVAN, HARNESS,
};

/// What a line that names `paceline` is given. It cannot have that name, since a workspace may
/// hold the real one.
pub const FOR_PACELINE: &str = "paceline-stand-in";

/// In Paceline's folder, it holds a folder for the stand-ins of this release.
const FOLDER: &str = "harness";

/// Each shape by the first minor release of criterion that had it, with the API's features for it.
const SHAPES: [(u64, &str); 5] =
    [(3, "'before-0-4'"), (4, "'before-0-5'"), (5, "'before-0-7'"), (7, "'before-0-8'"), (8, "")];

const PACKAGE: &str = include_str!("../../templates/harness/package.toml");
const API: &str = include_str!("../../templates/harness/api.toml");
const ALIAS: &str = include_str!("../../templates/harness/alias.toml");
const PLAIN_ALIAS: &str = include_str!("../../templates/harness/plain-alias.toml");
const CRATES: [(&str, &Dir, &str); 6] = [
    ("model", &paceline_model::SOURCES, include_str!("../../templates/harness/model.toml")),
    ("host", &paceline_host::SOURCES, include_str!("../../templates/harness/host.toml")),
    ("worker", &paceline_worker::SOURCES, include_str!("../../templates/harness/worker.toml")),
    ("divan", &paceline_divan::SOURCES, include_str!("../../templates/harness/divan.toml")),
    ("libtest", &paceline_libtest::SOURCES, include_str!("../../templates/harness/libtest.toml")),
    ("bencher", &paceline_bencher::SOURCES, include_str!("../../templates/harness/bencher.toml")),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Api {
    /// Its release of criterion's API, and the features for what it adds.
    Criterion { shape: u64, additions: &'static str },
    /// One of `CRATES`, which has a single shape.
    Plain(&'static str),
}

/// What puts the stand-ins in place.
#[derive(Default)]
pub struct Patches {
    /// For cargo.
    pub flags: Vec<String>,
    /// The folder of the stand-in for libtest.
    pub libtest: PathBuf,
}

/// A harness's crate, as a project has it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Harness {
    pub name: String,
    pub version: Version,
    /// As `Cargo.lock` gives it.
    pub source: String,
}

impl Harness {
    fn api(&self) -> Option<Api> {
        let criterion = |shape, additions| Api::Criterion { shape, additions };
        match (&*self.name, self.version.major, self.version.minor) {
            (CRITERION, 0, minor) => {
                SHAPES.iter().rfind(|(first, _)| *first <= minor).map(|it| criterion(it.0, ""))
            }
            (CRITERION | HARNESS | FOR_PACELINE, ..) => Some(criterion(8, "")),
            (CODSPEED, ..) => Some(criterion(5, "'codspeed'")),
            (CRITERION2, ..) => Some(criterion(5, "'criterion2'")),
            (DIVAN, 0, 1) | (CODSPEED_DIVAN, ..) => Some(Api::Plain("divan")),
            (BENCHER, 0, 1) => Some(Api::Plain("bencher")),
            _ => None,
        }
    }

    pub fn has_stand_in(&self) -> bool {
        self.api().is_some()
    }

    /// What `[patch]` calls its source.
    fn patched_source(&self) -> &str {
        match self.source.split_once('+') {
            Some(("registry", "https://github.com/rust-lang/crates.io-index")) => "crates-io",
            Some(("registry", index)) => index,
            Some(("git", url)) => url.split(['?', '#']).next().unwrap_or(url),
            _ => &self.source,
        }
    }
}

pub struct StandIns {
    /// Named for its contents, so that cargo never takes one release's build for another's.
    pub folder: PathBuf,
}

impl StandIns {
    /// Writes them under `output`, Paceline's folder, and removes those of other releases.
    pub fn write(output: &Path) -> Result<Self> {
        let files = common_files();
        let parent = output.join(FOLDER);
        let stand_ins = Self { folder: parent.join(digest(&(&files, ALIAS, PLAIN_ALIAS))) };
        for other in fs::read_dir(&parent).into_iter().flatten().flatten() {
            if other.path() != stand_ins.folder {
                _ = fs::remove_dir_all(other.path());
            }
        }
        files.iter().try_for_each(|(path, contents)| stand_ins.put(path, contents))?;
        stand_ins.alias(&for_paceline())?;
        Ok(stand_ins)
    }

    pub fn folder_for_paceline(&self) -> PathBuf {
        self.folder.join(folder_of(&for_paceline()))
    }

    /// The flags replace these wherever they are used, by a plug-in or a helper crate too.
    pub fn patches(&self, harnesses: &[Harness]) -> Result<Patches> {
        let mut flags = Vec::new();
        for (index, harness) in harnesses.iter().enumerate() {
            let quoted = |text: &str| toml_edit::Value::from(text).to_string();
            let source = toml_edit::Key::new(harness.patched_source());
            let folder = self.alias(harness)?;
            let entry = format!("--config=patch.{source}.stand-in-{index}");
            flags.push(format!("{entry}.package={}", quoted(&harness.name)));
            flags.push(format!("{entry}.path={}", quoted(&folder.to_string_lossy())));
        }
        Ok(Patches { flags, libtest: self.folder.join("libtest") })
    }

    fn alias(&self, harness: &Harness) -> Result<PathBuf> {
        let (api, rest) = match harness.api().context("there is no stand-in for this crate")? {
            Api::Plain(api) => (api, PLAIN_ALIAS.replace("{api}", api)),
            Api::Criterion { shape, additions } => {
                let library = if harness.name == CRITERION2 { CRITERION } else { &harness.name };
                let rest = ALIAS
                    .replace("{library}", &library.replace('-', "_"))
                    .replace("{shape}", &shape.to_string())
                    .replace("{additions}", additions);
                (CRITERION, rest)
            }
        };
        let folder = folder_of(harness);
        self.put(
            &folder.join("Cargo.toml"),
            &manifest(&harness.name, &harness.version.to_string(), &rest),
        )?;
        self.put(&folder.join("src/lib.rs"), format!("pub use paceline_{api}::*;\n").as_bytes())?;
        Ok(self.folder.join(folder))
    }

    /// Every file has one old time, so that a build that CI has cached is still fresh.
    fn put(&self, path: &Path, contents: &[u8]) -> Result<()> {
        let path = self.folder.join(path);
        let write = || -> io::Result<()> {
            fs::create_dir_all(path.parent().unwrap_or(&self.folder))?;
            fs::write(&path, contents)?;
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
            File::options().write(true).open(&path)?.set_modified(time)
        };
        if fs::read(&path).is_ok_and(|existing| existing == contents) {
            return Ok(());
        }
        write().with_context(|| format!("cannot write the harness to {}", path.display()))
    }
}

/// Whether a file is one of the stand-ins'.
pub fn contain(file: &Path) -> bool {
    let is_digest = |name: &str| name.len() == 16 && name.chars().all(|it| it.is_ascii_hexdigit());
    let names = Vec::from_iter(file.iter().map(|name| name.to_string_lossy()));
    names.windows(3).any(|it| it[0] == "paceline" && it[1] == FOLDER && is_digest(&it[2]))
}

fn for_paceline() -> Harness {
    Harness { name: FOR_PACELINE.to_owned(), version: Version::new(0, 0, 0), source: String::new() }
}

fn folder_of(harness: &Harness) -> PathBuf {
    format!("{}-{}", harness.name, harness.version).into()
}

/// No release has these versions, so a lock file can hold the real crates beside them.
fn common_files() -> Vec<(PathBuf, Vec<u8>)> {
    let mut files = Vec::new();
    for (name, sources, rest) in CRATES {
        let text = manifest(&format!("paceline-{name}"), "0.0.0", rest);
        files.push((Path::new(name).join("Cargo.toml"), text));
        add_sources(&mut files, &Path::new(name).join("src"), sources);
    }
    add_sources(&mut files, Path::new("api"), &paceline_criterion::SOURCES);
    for (shape, features) in SHAPES {
        let rest = API.replace("{features}", features);
        let text = manifest("paceline-criterion", &format!("0.0.{shape}"), &rest);
        files.push((format!("api-{shape}/Cargo.toml").into(), text));
    }
    files
}

fn manifest(name: &str, version: &str, rest: &str) -> Vec<u8> {
    let package = PACKAGE
        .replace("{name}", name)
        .replace("{version}", version)
        .replace("{rust}", env!("CARGO_PKG_RUST_VERSION"));
    (package + rest).into_bytes()
}

fn add_sources(files: &mut Vec<(PathBuf, Vec<u8>)>, to: &Path, sources: &Dir) {
    files.extend(sources.files().map(|file| (to.join(file.path()), file.contents().to_vec())));
    sources.dirs().for_each(|folder| add_sources(files, to, folder));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn harness(name: &str, version: &str, source: &str) -> Harness {
        Harness {
            name: name.to_owned(),
            version: version.parse().unwrap(),
            source: source.to_owned(),
        }
    }

    #[test]
    fn each_release_of_criterion_gets_the_shape_that_it_had() {
        let shape = |version| match harness(CRITERION, version, "").api()? {
            Api::Criterion { shape, .. } => Some(shape),
            Api::Plain(_) => None,
        };
        let versions = ["0.2.11", "0.3.6", "0.4.0", "0.5.1", "0.6.0", "0.7.0", "0.8.2"];
        assert_eq!(
            versions.map(shape),
            [None, Some(3), Some(4), Some(5), Some(5), Some(7), Some(8)]
        );
    }

    #[test]
    fn a_patch_names_the_source_that_the_lock_file_has() {
        for (source, patched) in [
            ("registry+https://github.com/rust-lang/crates.io-index", "crates-io"),
            ("sparse+https://example.com/index/", "sparse+https://example.com/index/"),
            ("git+https://example.com/fork.git?branch=x#ab12", "https://example.com/fork.git"),
        ] {
            assert_eq!(harness(CRITERION, "0.5.1", source).patched_source(), patched);
        }
    }
}
