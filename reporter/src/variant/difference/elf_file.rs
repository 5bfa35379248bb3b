//! The tables of one ELF file, and what depends on its architecture.

use anyhow::{Context, Result, ensure};
use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, Rela, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{LittleEndian, SectionIndex, SymbolIndex, elf};

pub const LE: LittleEndian = LittleEndian;
type Header = elf::FileHeader64<LittleEndian>;
type Symbol = elf::Sym64<LittleEndian>;
type Relocation = elf::Rela64<LittleEndian>;

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

pub struct ElfFile<'data> {
    pub bytes: &'data [u8],
    pub entry: u64,
    pub sections: SectionTable<'data, Header>,
    pub symbols: SymbolTable<'data, Header>,
    machine: elf::Machine,
    /// For each section, the one that holds its relocations.
    relocation_sections: Vec<Option<SectionIndex>>,
}

impl<'data> ElfFile<'data> {
    /// An object, or the objects in an archive.
    pub fn all_in(bytes: &'data [u8]) -> Result<Vec<Self>> {
        let mut members = vec![bytes];
        if let Ok(archive) = ArchiveFile::parse(bytes) {
            ensure!(!archive.is_thin(), "it is a thin archive");
            members = archive.members().map(|it| it?.data(bytes)).collect::<Result<_, _>>()?;
        }
        let has_bitcode = members.iter().any(|member| member.starts_with(BITCODE_MAGIC));
        ensure!(!has_bitcode, "it holds bitcode, which only the linker compiles");
        members.into_iter().filter(|it| it.starts_with(&elf::ELFMAG)).map(Self::parse).collect()
    }

    pub fn parse(bytes: &'data [u8]) -> Result<Self> {
        const UNSUPPORTED: &str = "it is not an ELF file for x86-64 or AArch64";
        let header = Header::parse(bytes).ok().context(UNSUPPORTED)?;
        let machine = header.e_machine(LE);
        ensure!([elf::EM_X86_64, elf::EM_AARCH64].contains(&machine), UNSUPPORTED);
        let sections = header.sections(LE, bytes)?;
        let mut relocation_sections = vec![None; sections.len()];
        for (index, section) in sections.enumerate() {
            let form = section.sh_type(LE);
            ensure!(form != elf::SHT_CREL, "its relocations are compressed");
            if form == elf::SHT_RELA
                && let Some(place) = relocation_sections.get_mut(section.info_link(LE).0)
            {
                *place = Some(index);
            }
        }
        let symbols = sections.symbols(LE, bytes, elf::SHT_SYMTAB)?;
        let entry = header.e_entry(LE);
        Ok(Self { bytes, entry, sections, symbols, machine, relocation_sections })
    }

    /// The shared libraries that an executable asks the loader for, and the folders to look in.
    pub fn shared_libraries(&self) -> Result<Vec<String>> {
        let table = self.sections.dynamic_table(LE, self.bytes)?;
        let named = table.iter().filter(|it| it.is_string());
        named.map(|it| Ok(String::from_utf8_lossy(table.string(it)?).into_owned())).collect()
    }

    pub fn name_of(&self, symbol: &Symbol) -> Result<&'data [u8]> {
        Ok(self.symbols.symbol_name(LE, symbol)?)
    }

    /// Those that it defines.
    pub fn functions(&self) -> impl Iterator<Item = (SymbolIndex, &'data Symbol)> {
        let symbols = self.symbols.enumerate();
        symbols.filter(|(_, symbol)| symbol.st_type() == elf::STT_FUNC && !symbol.is_undefined(LE))
    }

    pub fn relocations(&self, section: SectionIndex) -> Result<&'data [Relocation]> {
        let Some(&Some(index)) = self.relocation_sections.get(section.0) else { return Ok(&[]) };
        Ok(self.sections.section(index)?.data_as_array(LE, self.bytes)?)
    }

    /// The start and the contents of the constant at `offset`, if the section is a pool of them.
    pub fn mergeable_piece(
        &self,
        section: SectionIndex,
        offset: u64,
    ) -> Result<Option<(u64, &'data [u8])>> {
        let header = self.sections.section(section)?;
        let (flags, unit) = (header.sh_flags(LE), header.sh_entsize(LE) as usize);
        if !flags.contains(elf::SHF_MERGE) || unit == 0 || !self.relocations(section)?.is_empty() {
            return Ok(None);
        }
        let start = offset as usize / unit * unit;
        let rest = header.data(LE, self.bytes)?.get(start..).unwrap_or_default();
        let is_last = |it: &[u8]| !flags.contains(elf::SHF_STRINGS) || it.iter().all(|it| *it == 0);
        let length = rest.chunks(unit).position(is_last).map(|last| (last + 1) * unit);
        Ok(Some((start as u64, length.and_then(|length| rest.get(..length)).unwrap_or(rest))))
    }

    /// Whether a relocation in `code` is the operand of a call or a jump.
    pub fn is_call(&self, section: SectionIndex, relocation: &Relocation, code: &[u8]) -> bool {
        let form = relocation.r_type(LE, false);
        if self.machine == elf::EM_AARCH64 {
            return [elf::R_AARCH64_CALL26, elf::R_AARCH64_JUMP26].contains(&form);
        }
        let before = code.get(..relocation.r_offset(LE) as usize).unwrap_or_default();
        let is_code = (self.sections.section(section))
            .is_ok_and(|header| header.sh_flags(LE).contains(elf::SHF_EXECINSTR));
        match form {
            elf::R_X86_64_PLT32 => is_code,
            // These bytes begin a call and a jump through the global offset table.
            elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX => {
                is_code && matches!(before, [.., 0xff, 0x15 | 0x25])
            }
            _ => false,
        }
    }
}
