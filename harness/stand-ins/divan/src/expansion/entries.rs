//! The static that each attribute defines, and the lists that those join before `main`.

use std::fmt::Display;
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

use super::arguments::Argument;
use crate::Bencher;
use crate::options::BenchOptions;

pub static BENCH_ENTRIES: Registry<BenchEntry> = Registry(Mutex::new(None));
/// The modules that are groups, and the generic functions.
pub static GROUP_ENTRIES: Registry<GroupEntry> = Registry(Mutex::new(None));

/// A linked list, since a project's own allocator may not be ready before `main`.
pub struct Registry<T: 'static>(Mutex<Option<&'static EntryList<T>>>);

impl<T> Registry<T> {
    pub fn push(&self, node: &'static EntryList<T>) {
        let mut latest = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(earlier) = latest.replace(node) {
            _ = node.earlier.set(earlier);
        }
    }

    /// In an order that depends on the linker.
    pub(crate) fn entries(&self) -> impl Iterator<Item = &'static T> {
        let latest = *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        std::iter::successors(latest, |node| node.earlier.get().copied()).map(|node| node.entry)
    }
}

pub struct EntryList<T: 'static> {
    entry: &'static T,
    earlier: OnceLock<&'static Self>,
}

impl<T> EntryList<T> {
    pub const fn new(entry: &'static T) -> Self {
        Self { entry, earlier: OnceLock::new() }
    }
}

pub struct EntryMeta {
    pub module_path: &'static str,
    /// As in the source.
    pub raw_name: &'static str,
    pub display_name: &'static str,
    pub bench_options: Option<LazyLock<BenchOptions>>,
    pub location: EntryLocation,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct EntryLocation {
    pub file: &'static str,
    pub line: u32,
    pub col: u32,
}

#[derive(Clone, Copy)]
pub enum BenchEntryRunner {
    Plain(fn(Bencher)),
    Args(fn() -> Vec<Argument>),
}

pub struct BenchEntry {
    pub meta: EntryMeta,
    pub bench: BenchEntryRunner,
}

pub struct GroupEntry {
    pub meta: EntryMeta,
    /// `None` for a module.
    pub generic_benches: Option<&'static [&'static [GenericBenchEntry]]>,
}

/// One instance of a generic function.
#[derive(Clone, Copy)]
pub struct GenericBenchEntry {
    pub ty: Option<EntryType>,
    pub const_value: Option<EntryConst>,
    pub bench: BenchEntryRunner,
    pub group: &'static GroupEntry,
}

#[derive(Clone, Copy)]
pub struct EntryType(fn() -> &'static str);

impl EntryType {
    pub const fn new<T: ?Sized>() -> Self {
        Self(std::any::type_name::<T>)
    }

    /// Without its module. Its generic arguments keep theirs.
    pub(crate) fn name(self) -> &'static str {
        let whole = self.0();
        let before_arguments = &whole[..whole.find('<').unwrap_or(whole.len())];
        &whole[before_arguments.rfind("::").map_or(0, |at| at + "::".len())..]
    }
}

#[derive(Clone, Copy)]
pub struct EntryConst(pub(crate) &'static (dyn Display + Sync));

impl EntryConst {
    pub const fn new<T: Display + Sync>(value: &'static T) -> Self {
        Self(value)
    }
}

/// Where it cannot count the `consts`, the attribute makes 20 instances, and this keeps those needed.
pub const fn shrink_array<T: Copy, const ALL: usize, const KEPT: usize>(
    all: [T; ALL],
) -> Option<[T; KEPT]> {
    all.first_chunk().copied()
}
