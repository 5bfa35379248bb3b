//! An executable's functions, by the names that profiles give them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use object::{Object, ObjectSymbol, SymbolKind};
use paceline_profile::names;

use crate::variant::sources::bare_name;

#[derive(Default)]
pub struct SymbolTable {
    /// A generic function, or one with closures, has several pieces of code.
    code: BTreeMap<String, Vec<Range<u64>>>,
    by_address: BTreeMap<u64, Vec<String>>,
    /// The address that the loader puts in each entry of the global offset table.
    entries: BTreeMap<u64, u64>,
}

impl SymbolTable {
    /// Empty if the file has no symbols that can be read.
    pub fn read(path: &Path) -> Self {
        let mut table = Self::default();
        let Ok(contents) = std::fs::read(path) else { return table };
        let Ok(file) = object::File::parse(&*contents) else { return table };
        for symbol in file.symbols().filter(|it| it.kind() == SymbolKind::Text && it.size() > 0) {
            let (name, start) =
                (names::function(symbol.name().unwrap_or_default()), symbol.address());
            table.code.entry(name.clone()).or_default().push(start..start + symbol.size());
            table.by_address.entry(start).or_default().push(name);
        }
        let relocations = file.dynamic_relocations().into_iter().flatten();
        table.entries = relocations.map(|(entry, it)| (entry, it.addend() as u64)).collect();
        table
    }

    /// The executable's own function that a call through this entry reaches.
    pub fn called_through(&self, entry: u64) -> Option<String> {
        Some(self.by_address.get(self.entries.get(&entry)?)?.join(" or "))
    }

    pub fn code_of(&self, function: &str) -> &[Range<u64>] {
        self.code.get(function).map_or(&[], Vec::as_slice)
    }

    /// All the names of this function's code.
    pub fn aliases(&self, function: &str) -> impl Iterator<Item = &str> {
        let names = self.code_of(function).iter().flat_map(|code| &self.by_address[&code.start]);
        names.map(String::as_str)
    }

    pub fn with_bare_name(&self, name: &str) -> impl Iterator<Item = &str> {
        self.code.keys().map(String::as_str).filter(move |it| bare_name(it) == name)
    }
}
