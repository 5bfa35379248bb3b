//! From an address in a process to the file that holds it.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::image::Image;
use super::unwind::Rule;
use crate::names;
use paceline_host::observe::Frame;
use paceline_worker::sampling::MemoryMap;

#[derive(Clone)]
struct Mapping {
    addresses: Range<u64>,
    offset: u64,
    path: PathBuf,
    image: OnceCell<Option<Rc<Image>>>,
}

impl Mapping {
    /// Reads a line such as `7f00-7f80 r-xp 00026000 fe:00 1234   /lib/libc.so.6`, if it is code.
    fn parse(line: &str) -> Option<Self> {
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let fields: Vec<&str> = line.splitn(6, ' ').collect();
        let [addresses, access, offset, _device, _inode, path] = fields[..] else { return None };
        let (start, end) = addresses.split_once('-').filter(|_| access.contains('x'))?;
        Some(Self {
            addresses: hex(start)?..hex(end)?,
            offset: hex(offset)?,
            path: path.trim_start().into(),
            image: OnceCell::new(),
        })
    }
}

#[derive(Clone)]
pub struct AddressSpace {
    /// The project's own code is this file, or in this folder.
    own: PathBuf,
    code: Vec<Mapping>,
}

impl AddressSpace {
    pub fn new(map: &MemoryMap) -> Self {
        let code = map.listing.lines().filter_map(Mapping::parse).collect();
        Self { own: map.executable.clone(), code }
    }

    pub fn empty(own: &Path) -> Self {
        Self { own: own.to_owned(), code: Vec::new() }
    }

    pub fn map(&mut self, addresses: Range<u64>, offset: u64, path: PathBuf) {
        self.code.push(Mapping { addresses, offset, path, image: OnceCell::new() });
    }

    pub fn is_at_spin_hint(&self, address: u64) -> bool {
        let found = self.mapping_at(address).and_then(|mapping| self.resolve(mapping, address));
        found.is_some_and(|(image, address)| image.is_at_spin_hint(address))
    }

    pub fn rule_at(&self, address: u64) -> Option<Rule> {
        let (image, address) = self.resolve(self.mapping_at(address)?, address)?;
        image.rule_at(address)
    }

    /// The functions at an address in memory, innermost first. There is at least one.
    pub fn frames_at(&self, address: u64) -> Vec<Frame> {
        let mapping = self.mapping_at(address);
        match mapping.and_then(|mapping| self.resolve(mapping, address)) {
            Some((image, address)) => image.frames_at(address),
            None => vec![unresolved(mapping.and_then(|mapping| self.module(&mapping.path)))],
        }
    }

    /// The same, for one of a file's own addresses.
    pub fn frames_in(&self, object: &Path, address: u64) -> Vec<Frame> {
        match Image::cached(object, self.module(object)) {
            Some(image) => image.frames_at(address),
            None => vec![unresolved(self.module(object))],
        }
    }

    fn mapping_at(&self, address: u64) -> Option<&Mapping> {
        self.code.iter().rfind(|mapping| mapping.addresses.contains(&address))
    }

    fn resolve<'a>(&self, mapping: &'a Mapping, address: u64) -> Option<(&'a Image, u64)> {
        let read = || match &mapping.path {
            path if path.is_absolute() => Image::cached(path, self.module(path)),
            path => Image::vdso().filter(|_| path == Path::new("[vdso]")),
        };
        let image = mapping.image.get_or_init(read).as_ref()?;
        Some((image, image.address_of(address - mapping.addresses.start + mapping.offset)?))
    }

    /// The project's own code has none, because its file's name changes from build to build.
    fn module(&self, path: &Path) -> Option<Arc<str>> {
        let name = path
            .file_name()
            .filter(|_| self.own.as_os_str().is_empty() || !path.starts_with(&self.own))?;
        Some(name.to_string_lossy().trim_matches(['[', ']']).into())
    }
}

fn unresolved(module: Option<Arc<str>>) -> Frame {
    Frame { function: names::unresolved(module.as_deref()).into(), module, ..Frame::default() }
}
