//! A copy of a bench target whose own global allocator counts, for the memory pass alone.
//!
//! Such an allocator may be inlined into all its callers, so that nothing can watch it from outside.
//! The crate that declares it is compiled again with the declaration wrapped, and so is each crate
//! between that one and the bench target. The build that is timed, and its sources, are not touched.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::{Captures, Regex};
use tempfile::TempDir;

use super::invocation::Invocation;
use super::links::link;
use super::{Build, Executable, items};
use crate::process;

const ATTRIBUTE: &str = "global_allocator";

/// Dropping it removes the copy.
pub struct Counting {
    pub executable: Executable,
    _folder: TempDir,
}

impl Counting {
    pub fn build(build: &Build, executable: &Executable) -> Result<Self> {
        let host = build.artifacts.compiled.iter().filter(|it| it.target.name == "paceline_host");
        let host = host.flat_map(|it| &it.filenames).find(|it| it.extension() == Some("rlib"));
        let parent = executable.linked.parent().context("cargo did not build it")?;
        let folder = tempfile::Builder::new().prefix("paceline-counting-").tempdir_in(parent)?;
        let mut rebuild = Rebuild {
            folder: folder.path(),
            host: host.context("the harness was not found")?.as_ref(),
            executable,
            done: HashMap::new(),
        };
        let stem = rebuild.crate_at(&executable.linked)?;
        let stem = stem.context("its `#[global_allocator]` was not found in its sources")?;
        let executable = Executable { path: folder.path().join(stem), ..executable.clone() };
        Ok(Self { executable, _folder: folder })
    }
}

struct Rebuild<'a> {
    folder: &'a Path,
    /// The library that has the counting allocator.
    host: &'a Path,
    executable: &'a Executable,
    /// By each crate's file stem, whether it was compiled again.
    done: HashMap<String, bool>,
}

impl Rebuild<'_> {
    /// Compiles it again if it declares the allocator or depends on a crate that does, and then
    /// returns the stem of its files.
    fn crate_at(&mut self, output: &Path) -> Result<Option<String>> {
        let is_macro = output.extension().is_some_and(|it| it == std::env::consts::DLL_EXTENSION);
        let Some(mut invocation) = Invocation::read(output).filter(|_| !is_macro) else {
            return Ok(None);
        };
        let stem = invocation.file_stem().context("the compiler was given no crate name")?;
        if !self.done.contains_key(&stem) {
            let mut is_stale = self.redirect_dependencies(&mut invocation)?;
            is_stale |= self.wrap_allocator(&mut invocation, &output.with_file_name(&stem))?;
            if is_stale {
                self.compile(&invocation)?;
            }
            self.done.insert(stem.clone(), is_stale);
        }
        Ok(self.done[&stem].then_some(stem))
    }

    fn redirect_dependencies(&mut self, invocation: &mut Invocation) -> Result<bool> {
        let mut has_changed = false;
        for index in 1..invocation.words.len() {
            if invocation.words[index - 1] == "--extern"
                && let Some((name, file)) = invocation.words[index].split_once('=')
                && let Some(stem) = self.crate_at(file.as_ref())?
            {
                let file = self.folder.join(format!("lib{stem}.rlib"));
                invocation.words[index] = format!("{name}={}", file.display());
                has_changed = true;
            }
        }
        Ok(has_changed)
    }

    /// Points the compiler at a copy of its folder, made of links, in which the declaration is wrapped.
    fn wrap_allocator(&self, invocation: &mut Invocation, stem: &Path) -> Result<bool> {
        let listing = items::read(&stem.with_extension("d"));
        // Each file that the compiler read has a rule of its own there, with no prerequisites.
        let files = listing.lines().filter_map(|line| line.strip_suffix(':'));
        let files = files.map(|file| invocation.folder.join(file.replace("\\ ", " ")));
        let rewritten = Vec::from_iter(files.filter_map(|file| {
            let source = items::read(&file);
            let wrapped = source.contains(ATTRIBUTE).then(|| wrapped(&source))?;
            (wrapped != source).then_some((file.canonicalize().ok()?, wrapped))
        }));
        if rewritten.is_empty() || invocation.after("--crate-name") == Some("paceline_host") {
            return Ok(false);
        }
        let shadow = self.folder.join(format!("sources-{}", self.done.len()));
        let (tree, folder) =
            (self.executable.tree.canonicalize()?, invocation.folder.canonicalize()?);
        let top = if folder.starts_with(&tree) { &tree } else { &folder };
        let within = |path: &Path| {
            let outside = || format!("{} is outside its project", path.display());
            anyhow::Ok(shadow.join(path.strip_prefix(top).with_context(outside)?))
        };
        for (file, text) in &rewritten {
            let copy = within(file)?;
            let folders = file.ancestors().skip(1).take_while(|it| it.starts_with(top));
            for folder in Vec::from_iter(folders).into_iter().rev() {
                open_up(folder, &within(folder)?)?;
            }
            // It is a link so far, and writing must not follow it.
            fs::remove_file(&copy)?;
            fs::write(&copy, text)?;
        }
        for word in
            invocation.words.iter_mut().filter(|it| it.starts_with('/') && it.ends_with(".rs"))
        {
            *word = within(&Path::new(word).canonicalize()?)?.display().to_string();
        }
        invocation.folder = within(&folder)?;
        invocation.words.push(format!("--extern=paceline_host={}", self.host.display()));
        Ok(true)
    }

    fn compile(&self, invocation: &Invocation) -> Result<()> {
        let mut compiler = process::command(&invocation.words[0]);
        let mut words = invocation.words[1..].iter();
        while let Some(word) = words.next() {
            let is_incremental =
                || words.as_slice().first().is_some_and(|it| it.starts_with("incremental="));
            match word.as_str() {
                "--out-dir" | "--cap-lints" => _ = words.next(),
                "-C" if is_incremental() => _ = words.next(),
                _ if word.starts_with("--json=") || word.starts_with("--error-format=") => {}
                _ => _ = compiler.arg(word),
            }
        }
        compiler.args(["--cap-lints=allow", "--out-dir"]).arg(self.folder).arg("-L");
        compiler.arg(format!("dependency={}", self.folder.display()));
        // What a build script sets for the compiler, cargo sets for the executable too.
        compiler.envs(self.executable.environment.iter().cloned());
        compiler.envs(invocation.variables.iter().cloned()).current_dir(&invocation.folder);
        process::capture(&mut compiler).map(drop).context("it did not compile with a counting one")
    }
}

/// Makes `copy` a real folder, with a link to each entry of `folder`.
fn open_up(folder: &Path, copy: &Path) -> Result<()> {
    // A path that ends in a separator would be followed, were it a link.
    let copy = copy.components().as_path();
    if copy.is_symlink() {
        fs::remove_file(copy)?;
    } else if copy.is_dir() {
        return Ok(());
    }
    fs::create_dir(copy)?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        link(&entry.path(), &copy.join(entry.file_name()))?;
    }
    Ok(())
}

/// The static stays as it is, and a second one that passes each call on to it takes its attribute.
fn wrapped(source: &str) -> String {
    static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
        let attributes = r"(?m)^[ \t]*((?:#\[[^\]]*\]\s*|//.*\s*)+)";
        let item = r"((?:pub\s*(?:\([^)]*\))?\s*)?static\s+(\$?\w+))";
        Regex::new(&format!("{attributes}{item}")).expect("the pattern is valid")
    });
    let wrap = |found: &Captures<'_>| {
        let (attributes, declaration, name) = (&found[1], &found[2], &found[3]);
        let is_active =
            |line: &str| !line.trim_start().starts_with("//") && line.contains(ATTRIBUTE);
        if !attributes.lines().any(is_active) {
            return found[0].to_owned();
        }
        let inert = attributes.replace(ATTRIBUTE, "allow(unused)");
        format!(
            "{inert} const _: () = {{
                extern crate paceline_host as host;
                {attributes} static PACELINE_COUNTING: host::platform::allocator::CountingAllocator<
                    host::platform::allocator::Shared,
                > = host::platform::allocator::CountingAllocator::around(&{name});
            }};
            {inert} {declaration}"
        )
    };
    DECLARATION.replace_all(source, wrap).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_real_declaration_is_wrapped_and_it_keeps_its_conditions() {
        for idle in ["/// #[global_allocator]\nstatic A: B = B;", "#[used]\nstatic A: u8 = 0;"] {
            assert_eq!(wrapped(idle), idle);
        }
        let source = wrapped("#[cfg(unix)]\n#[global_allocator] pub(crate) static HEAP: B = B;");
        let counts = ["#[cfg(unix)]", ATTRIBUTE, "around(&HEAP)", "pub(crate) static HEAP: B = B;"];
        assert_eq!(counts.map(|text| source.matches(text).count()), [3, 1, 1, 1], "{source}");
    }
}
