//! A program as its linker saw it.

use paceline_profile::names;

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub atoms: Vec<Atom>,
    /// The index of C's `main`, which also stands for the list of constructors.
    pub main: usize,
    /// The address of the executable's first instruction.
    pub entry: u64,
    /// The names that it gives the loader: those of libraries, and of folders to find them in.
    pub shared_libraries: Vec<String>,
}

/// The smallest thing that a linker keeps or drops: a section, or one constant of a mergeable one.
#[derive(Clone, Debug, Default)]
pub struct Atom {
    pub kind: Kind,
    /// As they are mangled. Functions that the compiler merged share an atom.
    pub symbols: Vec<String>,
    /// With zeros in the place of addresses. It is empty if it is all zeros and takes no room on disk.
    pub bytes: Vec<u8>,
    pub size: u64,
    pub alignment: u64,
    pub references: Vec<Reference>,
    /// For a function or a static, where it starts in the executable. It can have several copies.
    pub addresses: Vec<u64>,
    /// A function whose code or data is not the same on the other side.
    pub is_changed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    Function,
    /// Also code with no function symbol, which counts as a part of whatever refers to it.
    #[default]
    Constant,
    /// A static or a thread-local that can be written.
    Variable,
    /// A symbol that a shared library or the linker defines. Its name is its contents.
    Import,
}

/// A relocation.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reference {
    pub offset: u64,
    /// The architecture's number for the type of relocation.
    pub form: u32,
    /// An index into the atoms.
    pub target: usize,
    /// From the start of the target.
    pub addend: i64,
    /// The address is called or jumped to, and so is not kept.
    pub is_call: bool,
}

impl Atom {
    pub fn is_function(&self) -> bool {
        self.kind == Kind::Function
    }

    /// Its symbols as a profile names them: without hashes or generic arguments.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.symbols.iter().map(|symbol| names::function(symbol))
    }

    pub fn targets(&self) -> impl Iterator<Item = usize> {
        self.references.iter().map(|reference| reference.target)
    }
}

impl Program {
    /// Empties each `core::panic::Location`, so that code which only moved in its file is the same.
    pub(super) fn forget_locations(&mut self) {
        for index in 0..self.atoms.len() {
            if self.is_location(&self.atoms[index]) == Some(true) {
                self.atoms[index] = Atom::default();
            }
        }
    }

    /// A location is the address and length of a source file's name, a line and a column.
    fn is_location(&self, atom: &Atom) -> Option<bool> {
        let ([file], Kind::Constant, 24) = (&atom.references[..], atom.kind, atom.bytes.len())
        else {
            return None;
        };
        let length = usize::try_from(u64::from_le_bytes(*atom.bytes[8..].first_chunk()?)).ok()?;
        let from_start = self.atoms[file.target].bytes.get(usize::try_from(file.addend).ok()?..)?;
        let name = from_start.get(..length)?;
        // Lines and columns start at 1, which tells them from one number of 64 bits.
        let has_position = atom.bytes[16..].chunks(4).all(|number| number != [0; 4]);
        // Some releases count the zero that ends the name.
        let is_source = name.strip_suffix(b"\0").unwrap_or(name).ends_with(b".rs");
        Some(file.offset == 0 && has_position && is_source)
    }
}
