//! Reads a [`Program`] from ELF objects, following relocations from the executable's functions.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use object::read::elf::{Rela, SectionHeader, Sym};
use object::{SectionIndex, SymbolIndex, elf};

use super::elf_file::{ElfFile, LE};
use super::program::{Atom, Kind, Program, Reference};
use crate::process::platform::map_artifact;

/// A small constant takes its section's alignment, up to this, if the compiler makes it mergeable.
/// That depends on the codegen units, so only a larger alignment counts.
const MERGEABLE_ALIGNMENT: u64 = 32;

pub fn read(executable: &Path, inputs: &[PathBuf]) -> Result<Program> {
    let map = |path: &Path| {
        map_artifact(path).with_context(|| format!("cannot read `{}`", path.display()))
    };
    let (image, contents) = (map(executable)?, inputs.iter().map(|it| map(it)));
    let contents = contents.collect::<Result<Vec<_>>>()?;
    let mut objects = Vec::new();
    for (path, bytes) in inputs.iter().zip(&contents) {
        let found = ElfFile::all_in(bytes);
        objects.extend(found.with_context(|| format!("cannot read `{}`", path.display()))?);
    }
    link(&ElfFile::parse(&image)?, &objects)
}

fn link(executable: &ElfFile<'_>, objects: &[ElfFile<'_>]) -> Result<Program> {
    let whole = objects.iter().map(|file| vec![None; file.sections.len()]).collect();
    let resolved = objects.iter().map(|file| vec![None; file.symbols.len()]).collect();
    let mut linker = Linker { objects, whole, resolved, ..Linker::default() };
    linker.index_globals()?;
    linker.add_functions_of(executable)?;
    let main = linker.global(b"main")?.0;
    ensure!(linker.atoms[main].is_function(), "its `main` is in none of its objects");
    let constructors = linker.list_of(|name| name.starts_with(b".init_array"))?;
    while let Some((atom, object, section)) = linker.unread.pop() {
        linker.atoms[atom].references = linker.references(atom, object, section)?;
    }
    linker.atoms[main].references.push(Reference { target: constructors, ..Reference::default() });
    linker.name_atoms(executable)?;
    let (entry, shared_libraries) = (executable.entry, executable.shared_libraries()?);
    let mut program = Program { atoms: linker.atoms, main, entry, shared_libraries };
    program.forget_locations();
    Ok(program)
}

#[derive(Default)]
struct Linker<'a, 'data> {
    objects: &'a [ElfFile<'data>],
    atoms: Vec<Atom>,
    /// The object that defines each global symbol.
    globals: HashMap<&'data [u8], (usize, SymbolIndex)>,
    /// By object and section, the atoms that are whole sections.
    whole: Vec<Vec<Option<usize>>>,
    /// By object, section and offset, the atoms that are not.
    pieces: HashMap<(usize, SectionIndex, u64), usize>,
    /// By object and symbol, what `global` returned. Hashing long names is much of the work.
    resolved: Vec<Vec<Option<(usize, i64)>>>,
    imports: HashMap<&'data [u8], usize>,
    /// Atoms whose relocations have yet to be followed, each with its object and section.
    unread: Vec<(usize, usize, SectionIndex)>,
}

impl<'data> Linker<'_, 'data> {
    fn index_globals(&mut self) -> Result<()> {
        // A map that grows hashes every name again.
        let symbols = self.objects.iter().flat_map(|file| file.symbols.iter());
        self.globals.reserve(symbols.filter(|it| !it.is_local() && !it.is_undefined(LE)).count());
        for (object, file) in self.objects.iter().enumerate() {
            for (index, symbol) in file.symbols.enumerate() {
                if symbol.is_local() || symbol.is_undefined(LE) {
                    continue;
                }
                match self.globals.entry(file.name_of(symbol)?) {
                    Entry::Vacant(place) => _ = place.insert((object, index)),
                    Entry::Occupied(mut place) => {
                        let (first, first_index) = *place.get();
                        let first = self.objects[first].symbols.symbol(first_index)?;
                        if first.is_weak() && !symbol.is_weak() {
                            place.insert((object, index));
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// The objects hold much that the linker dropped, and the executable's symbols say what it kept.
    fn add_functions_of(&mut self, executable: &ElfFile<'data>) -> Result<()> {
        let mut kept = HashMap::<_, (Vec<u64>, bool)>::with_capacity(executable.symbols.len());
        for (_, symbol) in executable.functions() {
            let key = (executable.name_of(symbol)?, symbol.st_size(LE));
            kept.entry(key).or_default().0.push(symbol.st_value(LE));
        }
        ensure!(!kept.is_empty(), "it has no symbols");
        for (object, file) in self.objects.iter().enumerate() {
            for (index, symbol) in file.functions() {
                let key = (file.name_of(symbol)?, symbol.st_size(LE));
                if let Some((addresses, is_found)) = kept.get_mut(&key) {
                    *is_found = true;
                    let atom = self.definition(object, index, 0)?.0;
                    self.atoms[atom].kind = Kind::Function;
                    self.atoms[atom].addresses.extend(&*addresses);
                }
            }
        }
        // The C compiler adds start-up code of its own, but all that is Rust must be accounted for.
        let missing = kept.iter().filter(|(_, (_, is_found))| !is_found);
        for name in missing.map(|((name, _), _)| String::from_utf8_lossy(name)) {
            if name.starts_with("_R") || (name.starts_with("_ZN") && name.contains("17h")) {
                bail!("`{:#}` is in none of its objects", rustc_demangle::demangle(&name));
            }
        }
        Ok(())
    }

    fn references(
        &mut self,
        atom: usize,
        object: usize,
        section: SectionIndex,
    ) -> Result<Vec<Reference>> {
        let file = &self.objects[object];
        let mut references = Vec::new();
        for relocation in file.relocations(section)? {
            let Some(index) = relocation.symbol(LE, false) else { continue };
            let (symbol, addend) = (file.symbols.symbol(index)?, relocation.r_addend(LE));
            let (target, start) = match self.resolved[object][index.0] {
                Some(known) => known,
                None if symbol.is_local() => self.definition(object, index, addend)?,
                None => {
                    let found = self.global(file.name_of(symbol)?)?;
                    *self.resolved[object][index.0].insert(found)
                }
            };
            references.push(Reference {
                offset: relocation.r_offset(LE),
                form: relocation.r_type(LE, false).0,
                target,
                addend: start.wrapping_add(addend),
                is_call: file.is_call(section, relocation, &self.atoms[atom].bytes),
            });
        }
        Ok(references)
    }

    /// The atom that holds a global symbol, and the symbol's offset in it.
    fn global(&mut self, name: &'data [u8]) -> Result<(usize, i64)> {
        if let Some(&(object, index)) = self.globals.get(name) {
            return self.definition(object, index, 0);
        }
        if let Some(&atom) = self.imports.get(name) {
            return Ok((atom, 0));
        }
        // The linker defines these around all sections of one name, which is how registries are made.
        let atom = match name.strip_prefix(b"__start_").or(name.strip_prefix(b"__stop_")) {
            Some(section) => self.list_of(|name| name == section)?,
            None => self.add(Atom { kind: Kind::Import, bytes: name.into(), ..Atom::default() }),
        };
        self.imports.insert(name, atom);
        Ok((atom, 0))
    }

    /// The same for a symbol that this object defines.
    fn definition(
        &mut self,
        object: usize,
        index: SymbolIndex,
        addend: i64,
    ) -> Result<(usize, i64)> {
        let file = &self.objects[object];
        let symbol = file.symbols.symbol(index)?;
        let value = symbol.st_value(LE);
        let Some(section) = file.symbols.symbol_section(LE, symbol, index)? else {
            // An absolute symbol is only a number, and a common one only room.
            let bytes = [file.name_of(symbol)?, &value.to_le_bytes()].concat();
            let kind = if symbol.is_common(LE) { Kind::Variable } else { Kind::Import };
            let size = symbol.st_size(LE);
            let new = self.atoms.len();
            let atom = *self.pieces.entry((object, SectionIndex(0), index.0 as u64)).or_insert(new);
            if atom == new {
                self.add(Atom { kind, bytes, size, ..Atom::default() });
            }
            return Ok((atom, 0));
        };
        // As for a linker, the addend chooses among mergeable constants only if no symbol does.
        let is_section = symbol.st_type() == elf::STT_SECTION;
        let offset = if is_section { value.wrapping_add_signed(addend) } else { value };
        let (atom, start) = self.atom_at(object, section, offset)?;
        Ok((atom, value.wrapping_sub(start) as i64))
    }

    /// The atom at an offset in a section, and the offset at which it starts.
    fn atom_at(
        &mut self,
        object: usize,
        section: SectionIndex,
        offset: u64,
    ) -> Result<(usize, u64)> {
        let file = &self.objects[object];
        let header = file.sections.section(section)?;
        let piece = file.mergeable_piece(section, offset)?;
        let start = piece.map_or(0, |(start, _)| start);
        let known = match piece {
            Some(_) => self.pieces.get(&(object, section, start)).copied(),
            None => self.whole[object][section.0],
        };
        if let Some(atom) = known {
            return Ok((atom, start));
        }
        let is_variable = header.sh_flags(LE).contains(elf::SHF_WRITE) && {
            let name = file.sections.section_name(LE, header)?;
            !name.starts_with(b".data.rel.ro") && !name.starts_with(b".init_array")
        };
        let is_code = header.sh_flags(LE).contains(elf::SHF_EXECINSTR);
        let least_alignment = if is_variable || is_code { 1 } else { MERGEABLE_ALIGNMENT };
        let (bytes, size) = match piece {
            Some((_, bytes)) => (bytes, bytes.len() as u64),
            None => (header.data(LE, file.bytes)?, header.sh_size(LE)),
        };
        let atom = self.add(Atom {
            kind: if is_variable { Kind::Variable } else { Kind::Constant },
            bytes: bytes.into(),
            size,
            alignment: header.sh_addralign(LE).max(least_alignment),
            ..Atom::default()
        });
        if piece.is_some() {
            self.pieces.insert((object, section, start), atom);
        } else {
            self.whole[object][section.0] = Some(atom);
            self.unread.push((atom, object, section));
        }
        Ok((atom, start))
    }

    /// An atom that refers to every section whose name is chosen.
    fn list_of(&mut self, is_chosen: impl Fn(&[u8]) -> bool) -> Result<usize> {
        let mut references = Vec::new();
        for (object, file) in self.objects.iter().enumerate() {
            for (section, header) in file.sections.enumerate() {
                let is_loaded = header.sh_flags(LE).contains(elf::SHF_ALLOC);
                if is_loaded && is_chosen(file.sections.section_name(LE, header)?) {
                    let target = self.atom_at(object, section, 0)?.0;
                    references.push(Reference { target, ..Reference::default() });
                }
            }
        }
        Ok(self.add(Atom { references, ..Atom::default() }))
    }

    fn add(&mut self, atom: Atom) -> usize {
        self.atoms.push(atom);
        self.atoms.len() - 1
    }

    /// A constant is only its contents, so only functions and variables get their symbols.
    fn name_atoms(&mut self, executable: &ElfFile<'data>) -> Result<()> {
        let mut statics = HashMap::<_, Vec<_>>::new();
        for symbol in executable.symbols.iter().filter(|it| it.st_type() == elf::STT_OBJECT) {
            statics.entry(executable.name_of(symbol)?).or_default().push(symbol.st_value(LE));
        }
        for (object, file) in self.objects.iter().enumerate() {
            for (index, symbol) in file.symbols.enumerate() {
                if [elf::STT_FUNC, elf::STT_OBJECT, elf::STT_TLS].contains(&symbol.st_type())
                    && let Some(section) = file.symbols.symbol_section(LE, symbol, index)?
                    && let Some(&Some(atom)) = self.whole[object].get(section.0)
                    && self.atoms[atom].kind != Kind::Constant
                {
                    if symbol.st_type() == elf::STT_OBJECT
                        && self.atoms[atom].kind == Kind::Variable
                    {
                        let places = statics.get(file.name_of(symbol)?).into_iter().flatten();
                        let starts = places.map(|it| it.wrapping_sub(symbol.st_value(LE)));
                        self.atoms[atom].addresses.extend(starts);
                    }
                    let name = String::from_utf8_lossy(file.name_of(symbol)?);
                    // ThinLTO adds a hash of the codegen unit to what another unit uses.
                    let name = name.split_once(".llvm.").map_or(&*name, |(name, _)| name);
                    self.atoms[atom].symbols.push(name.to_owned());
                }
            }
        }
        Ok(())
    }
}
