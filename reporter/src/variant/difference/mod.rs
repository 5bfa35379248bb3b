//! The difference between two programs, function by function, with the data that each refers to.
//!
//! An executable does not say where an unnamed constant ends, and its addresses all move when one
//! function grows. So each program is read from the objects that it was linked from (`inputs`).
//! There every function and constant has a section of its own, and a relocation stands for each
//! address. `objects` turns those into a [`Program`]: a graph of [`Atom`]s, which needs no
//! disassembler and is the same for every architecture. `pairing` walks the two graphs together.
//!
//! Nothing is compiled or linked for this, so the measured code is not affected.

mod elf_file;
mod inputs;
mod objects;
mod pairing;
mod program;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};

pub use program::{Atom, Kind, Program, Reference};

use super::Executable;
use crate::sides::{Sides, Which};
use inputs::Inputs;

pub struct Difference {
    /// With each function that differs marked as changed.
    pub programs: Sides<Program>,
    /// Whether the linker had the same options and system libraries for both.
    pub is_linked_alike: bool,
}

impl Difference {
    /// It must be called before either side's target folder is built again.
    pub fn between(executables: Sides<&Executable>) -> Result<Self> {
        let is_built = |it: &Executable| !it.linked.as_os_str().is_empty();
        ensure!(is_built(executables.base) && is_built(executables.head), "cargo did not build it");
        Self::find(executables.map(|it| &*it.linked), Some(executables.map(|it| &*it.tree)))
    }

    /// Each file needs its objects, and the record of how it was linked. The compiler leaves those
    /// with `-Csave-temps --print=link-args=FILE.link`.
    pub fn of_files(files: Sides<&Path>) -> Result<Self> {
        Self::find(files, None)
    }

    fn find(files: Sides<&Path>, trees: Option<Sides<&Path>>) -> Result<Self> {
        let read = |file| -> Result<_> {
            let inputs = Inputs::of(file)?;
            Ok((objects::read(file, &inputs.files)?, inputs.options))
        };
        let (base, head) = std::thread::scope(|scope| {
            let base = scope.spawn(|| read(files.base));
            let head = read(files.head);
            (base.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), head)
        });
        let ((base, base_options), (head, head_options)) = (base?, head?);
        let mut programs = Sides { base, head };
        let folders = Vec::from_iter(files.map(Path::parent).both().into_iter().chain(trees));
        pairing::mark_changes(&mut programs, &folders);
        Ok(Self { programs, is_linked_alike: base_options == head_options })
    }

    /// The functions whose code or data changed, or that only one side has, as a profile names them.
    pub fn changed_functions(&self) -> BTreeSet<String> {
        let atoms = Which::BOTH.iter().flat_map(|&side| &self.programs[side].atoms);
        let names = atoms.filter(|atom| atom.is_changed).flat_map(Atom::names);
        names.filter(|name| !name.is_empty()).collect()
    }
}
