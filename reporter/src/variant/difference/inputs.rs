//! What the linker was given for an executable.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::variant::LinkCommand;

#[derive(Debug, Default, PartialEq)]
pub struct Inputs {
    /// Objects and archives, in the linker's order.
    pub files: Vec<PathBuf>,
    /// The arguments that hold no path, and so can be compared between the sides.
    pub options: Vec<String>,
}

impl Inputs {
    pub fn of(executable: &Path) -> Result<Self> {
        let command =
            LinkCommand::read(executable).context("the command that linked it was not recorded")?;
        Ok(Self::parse(&command.arguments, Path::is_file))
    }

    fn parse(arguments: &[String], exists: impl Fn(&Path) -> bool) -> Self {
        let joined = arguments.iter().filter_map(|word| word.strip_prefix("-L"));
        let apart = arguments.windows(2).filter(|pair| pair[0] == "-L").map(|pair| &*pair[1]);
        let folders = Vec::from_iter(joined.chain(apart).filter(|it| !it.is_empty()));
        let mut inputs = Self::default();
        for word in arguments {
            if let Some(library) = word.strip_prefix("-l") {
                // An archive that is not in these folders is the system's, and both sides share it.
                let name =
                    library.strip_prefix(':').map_or_else(|| format!("lib{library}.a"), Into::into);
                let mut places = folders.iter().map(|folder| Path::new(folder).join(&name));
                inputs.files.extend(places.find(|file| is_input(&name) && exists(file)));
            } else if !word.starts_with('-') && is_input(word) {
                inputs.files.push(word.into());
            }
            // There is a `-L` for each folder, and the files that are found there are compared.
            if !word.contains('/') && word != "-L" {
                inputs.options.push(word.clone());
            }
        }
        inputs
    }
}

fn is_input(name: &str) -> bool {
    [".o", ".rlib", ".a"].iter().any(|extension| name.ends_with(extension))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn objects_archives_and_native_libraries_are_found_in_order() {
        let words = "-m64 /t/b.o -lown /t/libx.rlib -lc -l:odd.a -L /empty -L/out -o /t/b -pie";
        let words = Vec::from_iter(words.split(' ').map(str::to_owned));
        let exists = |file: &Path| ["/out/libown.a", "/out/odd.a"].map(Path::new).contains(&file);
        let Inputs { files, options } = Inputs::parse(&words, exists);
        assert_eq!(files, ["/t/b.o", "/out/libown.a", "/t/libx.rlib", "/out/odd.a"].map(Path::new));
        assert_eq!(options, ["-m64", "-lown", "-lc", "-l:odd.a", "-o", "-pie"]);
    }
}
