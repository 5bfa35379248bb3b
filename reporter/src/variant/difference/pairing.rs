//! Finds the functions that differ, by walking two programs together from `main`.
//!
//! Where two atoms have the same contents, their first references are a pair, and their second,
//! and so on. That needs no names, so it tells apart closures and the instances of a generic
//! function, and it outlasts new symbol hashes. Names are only for what lies behind a difference.
//!
//! A function has changed if it differs itself, or if data that it refers to does, however
//! indirectly. Another function is not data: a change in a callee does not change its callers.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::program::{Atom, Kind, Program};
use crate::sides::{Sides, Which};

/// The compiler copies a short string as constants of this many bytes, so only that much of a
/// path need be in one place.
const PATH_WINDOW: usize = 8;
/// How many namesakes are tried as a function's partner. A poor choice only makes it look changed.
const MAX_CANDIDATES: usize = 64;

/// `folders` are each side's own, which its code may hold, as from `env!("CARGO_MANIFEST_DIR")`.
pub fn mark_changes(programs: &mut Sides<Program>, folders: &[Sides<&Path>]) {
    let mut pairing = Pairing::new(programs.as_ref(), folders);
    pairing.walk_from(programs.as_ref().map(|program| program.main));
    pairing.pair_the_rest();
    let changed = pairing.changed();
    for side in Which::BOTH {
        for (atom, &is_changed) in programs[side].atoms.iter_mut().zip(&changed[side]) {
            atom.is_changed = is_changed && atom.is_function();
        }
    }
}

struct Pair {
    atoms: Sides<usize>,
    differs: bool,
    /// For data, the pairs that refer to it.
    owners: Vec<usize>,
}

struct Pairing<'a> {
    atoms: Sides<&'a [Atom]>,
    /// The functions that have each symbol.
    by_symbol: Sides<HashMap<&'a str, Vec<usize>>>,
    /// The stretches in which the sides' folders differ.
    path_windows: HashSet<(&'a [u8], &'a [u8])>,
    pairs: Vec<Pair>,
    places: HashMap<(usize, usize), usize>,
    is_paired: Sides<Vec<bool>>,
}

impl<'a> Pairing<'a> {
    fn new(programs: Sides<&'a Program>, folders: &[Sides<&'a Path>]) -> Self {
        let atoms = programs.map(|program| &program.atoms[..]);
        let mut path_windows = HashSet::new();
        for folder in folders {
            let Sides { base, head } =
                folder.map(|path| path.as_os_str().as_encoded_bytes().windows(PATH_WINDOW));
            path_windows.extend(base.zip(head).filter(|(base, head)| base != head));
        }
        Self {
            atoms,
            by_symbol: atoms.map(|all| functions_by(all, |it| it.symbols.iter().map(|it| &**it))),
            path_windows,
            pairs: Vec::new(),
            places: HashMap::with_capacity(atoms.head.len()),
            is_paired: atoms.map(|atoms| vec![false; atoms.len()]),
        }
    }

    fn get(&self, indices: Sides<usize>) -> Sides<&'a Atom> {
        Sides::from_fn(|side| &self.atoms[side][indices[side]])
    }

    fn add(&mut self, atoms: Sides<usize>) -> usize {
        *self.places.entry((atoms.base, atoms.head)).or_insert_with(|| {
            Which::BOTH.into_iter().for_each(|side| self.is_paired[side][atoms[side]] = true);
            self.pairs.push(Pair { atoms, differs: false, owners: Vec::new() });
            self.pairs.len() - 1
        })
    }

    fn walk_from(&mut self, first: Sides<usize>) {
        let mut next = self.pairs.len();
        self.add(first);
        while next < self.pairs.len() {
            self.pairs[next].differs = !self.compare(next);
            next += 1;
        }
    }

    /// Returns whether the two are the same in themselves, and if so pairs what they refer to.
    fn compare(&mut self, pair: usize) -> bool {
        let atoms = self.get(self.pairs[pair].atoms);
        let targets = atoms.base.targets().zip(atoms.head.targets());
        let targets = Vec::from_iter(targets.map(|(base, head)| Sides { base, head }));
        if !self.have_same_contents(atoms)
            || (atoms.head.is_function() && targets.iter().any(|&it| self.are_other_functions(it)))
        {
            return false;
        }
        for target in targets {
            let (child, Sides { base, head }) = (self.add(target), self.get(target));
            if !(base.is_function() && head.is_function()) {
                self.pairs[child].owners.push(pair);
            }
        }
        true
    }

    fn have_same_contents(&self, Sides { base, head }: Sides<&Atom>) -> bool {
        let outline = |atom: &Atom| (atom.kind, atom.size, atom.alignment, atom.references.len());
        let mut references = base.references.iter().zip(&head.references);
        outline(base) == outline(head)
            && self.are_same_bytes(&base.bytes, &head.bytes)
            && references.all(|(base, head)| {
                (base.offset, base.form, base.addend) == (head.offset, head.form, head.addend)
            })
            // Two variables may start alike and still be shared with other code.
            && (base.kind != Kind::Variable || base.symbols == head.symbols || are_namesakes(base, head))
    }

    fn are_same_bytes(&self, base: &[u8], head: &[u8]) -> bool {
        let is_path = |start: usize| {
            let window = start..start + PATH_WINDOW;
            let both = base.get(window.clone()).zip(head.get(window));
            both.is_some_and(|both| self.path_windows.contains(&both))
        };
        let is_excused =
            |place: usize| (place.saturating_sub(PATH_WINDOW - 1)..=place).any(is_path);
        base == head
            || (base.len() == head.len()
                && (0..base.len()).all(|place| base[place] == head[place] || is_excused(place)))
    }

    /// Whether a caller went from one function to another, as opposed to its callee being edited.
    fn are_other_functions(&self, indices: Sides<usize>) -> bool {
        let atoms @ Sides { base, head } = self.get(indices);
        if !(base.is_function() && head.is_function())
            || base.symbols.iter().any(|symbol| head.symbols.contains(symbol))
            || self.have_same_contents(atoms)
        {
            return false;
        }
        let is_also_in = |side, atom: &Atom| {
            atom.symbols.iter().any(|symbol| self.by_symbol[side].contains_key(&**symbol))
        };
        (is_also_in(Which::Head, base) && is_also_in(Which::Base, head))
            || !are_namesakes(base, head)
    }

    /// Gives partners to the functions that only a changed one refers to.
    fn pair_the_rest(&mut self) {
        let by_bytes = (self.atoms)
            .map(|atoms| LazyCell::new(move || functions_by(atoms, |atom| [&atom.bytes[..]])));
        for (side, other) in [(Which::Head, Which::Base), (Which::Base, Which::Head)] {
            for (index, atom) in self.atoms[side].iter().enumerate() {
                if !atom.is_function() || self.is_paired[side][index] {
                    continue;
                }
                let with = |partner| Sides::from_fn(|it| if it == side { index } else { partner });
                let by_symbol = atom.symbols.iter().find_map(|it| self.by_symbol[other].get(&**it));
                let candidates = by_symbol.or_else(|| by_bytes[other].get(&*atom.bytes));
                let best = (candidates.into_iter().flatten().take(MAX_CANDIDATES))
                    .filter(|&&it| {
                        by_symbol.is_some() || are_namesakes(atom, &self.atoms[other][it])
                    })
                    .map(|&partner| with(partner))
                    .max_by_key(|&pair| self.likeness(pair));
                if let Some(pair) = best {
                    self.walk_from(pair);
                }
            }
        }
    }

    fn likeness(&self, indices: Sides<usize>) -> (bool, usize) {
        let atoms = self.get(indices);
        let targets = atoms.base.targets().zip(atoms.head.targets());
        let alike = |&(base, head): &_| self.have_same_contents(self.get(Sides { base, head }));
        (self.have_same_contents(atoms), targets.filter(alike).count())
    }

    /// For each atom, whether it has no partner, or one that differs or has data that does.
    fn changed(mut self) -> Sides<Vec<bool>> {
        let mut changed = self.is_paired.map(|all| Vec::from_iter(all.iter().map(|it| !it)));
        let mut pending =
            Vec::from_iter((0..self.pairs.len()).filter(|&it| self.pairs[it].differs));
        while let Some(index) = pending.pop() {
            let pair = &mut self.pairs[index];
            Which::BOTH.into_iter().for_each(|side| changed[side][pair.atoms[side]] = true);
            pending.append(&mut pair.owners);
        }
        changed
    }
}

fn functions_by<'a, Key: Eq + std::hash::Hash, Keys: IntoIterator<Item = Key>>(
    atoms: &'a [Atom],
    keys_of: impl Fn(&'a Atom) -> Keys,
) -> HashMap<Key, Vec<usize>> {
    let mut functions = HashMap::<_, Vec<_>>::with_capacity(atoms.len());
    for (index, atom) in atoms.iter().enumerate().filter(|(_, atom)| atom.is_function()) {
        keys_of(atom).into_iter().for_each(|key| functions.entry(key).or_default().push(index));
    }
    functions
}

fn are_namesakes(one: &Atom, other: &Atom) -> bool {
    let names = HashSet::<_>::from_iter(one.names());
    other.names().any(|name| names.contains(&name))
}
