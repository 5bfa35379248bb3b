//! One executable or shared library: its segments, symbols and debug information.

use std::cell::RefCell;
use std::collections::HashMap;
use std::convert::Infallible;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;

use addr2line::gimli::{self, NativeEndian};
use elf::ElfBytes;
use elf::abi::{PF_X, PT_LOAD, STT_FUNC, STT_GNU_IFUNC};
use elf::note::Note;
use elf::segment::ProgramHeader;

use super::spin;
use super::unwind::{Bytes, Rule, Tables};
use crate::names;
use paceline_host::observe::Frame;

type Elf = ElfBytes<'static, elf::endian::NativeEndian>;

struct Symbol {
    start: u64,
    size: u64,
    name: &'static [u8],
}

pub struct Image {
    module: Option<Arc<str>>,
    code: Vec<ProgramHeader>,
    contents: &'static [u8],
    /// Ordered by address.
    symbols: Vec<Symbol>,
    debug: Option<addr2line::Context<Bytes>>,
    tables: Tables,
    known_rules: RefCell<HashMap<u64, Option<Rule>>>,
    known_frames: RefCell<HashMap<u64, Vec<Frame>>>,
}

impl Image {
    /// Reads the file once, however many benchmarks ask for it, and again once it has been rebuilt.
    pub fn cached(path: &Path, module: Option<Arc<str>>) -> Option<Rc<Self>> {
        type Version = (PathBuf, SystemTime);
        thread_local! {
            static IMAGES: RefCell<HashMap<Version, Option<Rc<Image>>>> = RefCell::default();
        }
        let version = (path.into(), path.metadata().and_then(|file| file.modified()).ok()?);
        IMAGES.with_borrow_mut(|images| {
            images.entry(version).or_insert_with(|| Self::read(path, module).map(Rc::new)).clone()
        })
    }

    /// The kernel's clock functions. They have no file, but every process has the same copy.
    pub fn vdso() -> Option<Rc<Self>> {
        thread_local! {
            static VDSO: Option<Rc<Image>> =
                own_vdso().and_then(|it| Image::parse(it.leak(), Some("vdso".into()))).map(Rc::new);
        }
        VDSO.with(Clone::clone)
    }

    fn read(path: &Path, module: Option<Arc<str>>) -> Option<Self> {
        Self::parse(map_object(path).ok()?, module)
    }

    fn parse(contents: &'static [u8], module: Option<Arc<str>>) -> Option<Self> {
        let elf = Elf::minimal_parse(contents).ok()?;
        let is_code =
            |segment: &ProgramHeader| segment.p_type == PT_LOAD && segment.p_flags & PF_X != 0;
        let dwarf = gimli::Dwarf::load(|id| {
            Ok::<_, Infallible>(Bytes::new(section(&elf, id.name()).1, NativeEndian))
        });
        Some(Self {
            module,
            code: elf.segments()?.iter().filter(is_code).collect(),
            contents,
            symbols: symbols(&elf),
            debug: dwarf.ok().and_then(|dwarf| addr2line::Context::from_dwarf(dwarf).ok()),
            tables: Tables::new(section(&elf, ".eh_frame"), section(&elf, ".eh_frame_hdr")),
            known_rules: RefCell::default(),
            known_frames: RefCell::default(),
        })
    }

    /// The address that the file's own tables give to the code at this offset in it.
    ///
    /// The two differ by an amount that each linker chooses, segment by segment.
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        self.code.iter().find_map(|segment| {
            let within = offset.checked_sub(segment.p_offset)?;
            (within < segment.p_filesz).then(|| segment.p_vaddr + within)
        })
    }

    pub fn is_at_spin_hint(&self, address: u64) -> bool {
        let offset = self.code.iter().find_map(|segment| {
            let within =
                address.checked_sub(segment.p_vaddr).filter(|it| *it < segment.p_filesz)?;
            usize::try_from(segment.p_offset + within).ok()
        });
        offset.is_some_and(|offset| spin::is_near_hint(self.contents, offset))
    }

    pub fn rule_at(&self, address: u64) -> Option<Rule> {
        *self
            .known_rules
            .borrow_mut()
            .entry(address)
            .or_insert_with(|| self.tables.rule_at(address))
    }

    /// The functions that an instruction is in, innermost first. There is at least one.
    ///
    /// What was inlined from the standard library is left out, which charges it to its caller.
    pub fn frames_at(&self, address: u64) -> Vec<Frame> {
        self.known_frames
            .borrow_mut()
            .entry(address)
            .or_insert_with(|| self.look_up(address))
            .clone()
    }

    fn look_up(&self, address: u64) -> Vec<Frame> {
        let mut inlined = self.debug_frames(address);
        let mut outermost = inlined.pop().unwrap_or_else(|| self.frame(String::new(), None));
        // Line tables alone give names without their paths, where the symbol has the whole.
        if !outermost.function.contains("::")
            && let Some(symbol) = self.symbol_at(address)
        {
            outermost.function = names::function(&String::from_utf8_lossy(symbol.name)).into();
        }
        if outermost.function.is_empty() {
            outermost.function = names::unresolved(self.module.as_deref()).into();
        }
        inlined.retain(|frame| match &frame.line {
            _ if frame.function.is_empty() => false,
            Some((file, _)) => names::in_standard_library(file).is_none(),
            None => !names::is_standard(&frame.function) && frame.function.contains("::"),
        });
        inlined.iter_mut().for_each(|frame| frame.is_inlined = true);
        inlined.push(outermost);
        inlined
    }

    fn debug_frames(&self, address: u64) -> Vec<Frame> {
        let found = self.debug.as_ref().map(|debug| debug.find_frames(address).skip_all_loads());
        let Some(Ok(mut found)) = found else { return Vec::new() };
        std::iter::from_fn(|| found.next().ok().flatten())
            .map(|frame| {
                let symbol = frame.function.map(|function| function.name.to_string_lossy());
                let column = frame.location.as_ref().and_then(|it| it.column).unwrap_or(0);
                // Code without a line carries the file of whatever came before it.
                let line = frame.location.and_then(|it| Some((it.file?.into(), it.line?)));
                Frame { column, ..self.frame(names::function(&symbol.unwrap_or_default()), line) }
            })
            .collect()
    }

    fn frame(&self, function: String, line: Option<(Arc<str>, u32)>) -> Frame {
        Frame { function: function.into(), module: self.module.clone(), line, ..Frame::default() }
    }

    fn symbol_at(&self, address: u64) -> Option<&Symbol> {
        let after = self.symbols.partition_point(|symbol| symbol.start <= address);
        self.symbols[..after].last().filter(|symbol| address - symbol.start < symbol.size)
    }
}

/// The contents of an executable or a library, for the rest of the process's life.
#[allow(unsafe_code)]
fn map_object(path: &Path) -> io::Result<&'static [u8]> {
    // SAFETY: the bytes must not change while they are mapped. These files are running code, which
    // linkers and package managers replace and never rewrite.
    let map = unsafe { memmap2::Mmap::map(&File::open(path)?) }?;
    Ok(Box::leak(Box::new(map)))
}

fn own_vdso() -> Option<Vec<u8>> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let line = maps.lines().find(|line| line.ends_with("[vdso]"))?;
    let mut bounds = line.split(['-', ' ']).map(|digits| u64::from_str_radix(digits, 16).ok());
    let (start, end) = (bounds.next()??, bounds.next()??);
    let mut contents = vec![0; usize::try_from(end - start).ok()?];
    File::open("/proc/self/mem").ok()?.read_exact_at(&mut contents, start).ok()?;
    Some(contents)
}

fn open(path: &Path) -> Option<Elf> {
    Elf::minimal_parse(map_object(path).ok()?).ok()
}

/// A section's address and contents, which are empty if it is missing or compressed.
fn section(elf: &Elf, name: &str) -> (u64, &'static [u8]) {
    let header = elf.section_header_by_name(name).ok().flatten();
    let found = header.and_then(|header| match elf.section_data(&header) {
        Ok((data, None)) => Some((header.sh_addr, data)),
        _ => None,
    });
    found.unwrap_or_default()
}

/// From the file itself, else from its separate debug file, else only what it exports.
fn symbols(elf: &Elf) -> Vec<Symbol> {
    let full_table = |elf: &Elf| elf.symbol_table().ok().flatten();
    let table = full_table(elf)
        .or_else(|| full_table(&open(&debug_file(elf)?)?))
        .or_else(|| elf.dynamic_symbol_table().ok().flatten());
    let Some((table, names)) = table else { return Vec::new() };
    let mut symbols: Vec<Symbol> = table
        .iter()
        .filter(|symbol| matches!(symbol.st_symtype(), STT_FUNC | STT_GNU_IFUNC))
        .filter(|symbol| !symbol.is_undefined() && symbol.st_size > 0)
        .filter_map(|symbol| {
            let name = names.get_raw(symbol.st_name as usize).ok()?;
            Some(Symbol { start: symbol.st_value, size: symbol.st_size, name })
        })
        .collect();
    // Of several names for one function, the shortest is the familiar one: `free`, not `__libc_free`.
    symbols.sort_unstable_by_key(|symbol| (symbol.start, symbol.name.len(), symbol.name));
    symbols.dedup_by_key(|symbol| symbol.start);
    symbols
}

/// Where distributions install the symbols that they strip from a library.
fn debug_file(elf: &Elf) -> Option<PathBuf> {
    let header = elf.section_header_by_name(".note.gnu.build-id").ok()??;
    let Note::GnuBuildId(id) = elf.section_data_as_notes(&header).ok()?.next()? else {
        return None;
    };
    let id: String = id.0.iter().map(|byte| format!("{byte:02x}")).collect();
    let (folder, file) = id.split_at_checked(2)?;
    Some(format!("/usr/lib/debug/.build-id/{folder}/{file}.debug").into())
}
