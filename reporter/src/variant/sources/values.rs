//! The constants, statics and macros that were edited, and the code that names them.

use std::rc::Rc;

use super::File;
use crate::sides::Which;
use crate::variant::items::Item;

/// A file, and a place among its items on the head.
type Place = (Rc<File>, usize);

/// Their constants, such as `u64::MAX`, are never the project's.
const PRIMITIVES: [&str; 15] = [
    "u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize", "f32",
    "f64", "char",
];

#[derive(Default)]
pub struct EditedValues(Vec<Value>);

struct Value {
    place: Place,
    /// The one whose own text was edited: itself, or one that it is made from.
    origin: Place,
}

impl EditedValues {
    /// A new one is left out, since whatever names it was edited too.
    pub fn in_files(changed: &[Rc<File>]) -> Self {
        let values = |side| {
            let items = changed.iter().flat_map(move |file| {
                file.items[side].iter().enumerate().map(move |(index, item)| (file, index, item))
            });
            items.filter(|(.., item)| item.value.is_some() && !item.is_for_tests())
        };
        let (mut edited, mut others) = (Self::default(), Vec::new());
        for (file, index, item) in values(Which::Head) {
            let earlier = || values(Which::Base).map(|it| it.2).filter(|it| it.value == item.value);
            let place = (Rc::clone(file), index);
            if earlier().next().is_some() && earlier().all(|it| it.text != item.text) {
                edited.0.push(Value { origin: place.clone(), place });
            } else {
                others.push((place, item));
            }
        }
        loop {
            let count = others.len();
            others.retain(|(place, item)| {
                let Some(origin) = edited.behind(&place.0, item).cloned() else { return true };
                edited.0.push(Value { place: place.clone(), origin });
                false
            });
            if others.len() == count {
                return edited;
            }
        }
    }

    /// The edited one that `item`, which is in `file`, is made from.
    pub fn behind(&self, file: &File, item: &Item) -> Option<&Place> {
        let named = self.0.iter().find(|value| value.is_named_by(file, item));
        named.filter(|_| file.dependency.is_none()).map(|value| &value.origin)
    }
}

impl Value {
    fn is_named_by(&self, file: &File, item: &Item) -> bool {
        let own = &self.place.0.items.head[self.place.1];
        let Some(name) = own.value.as_ref().filter(|name| item.mentions(name)) else {
            return false;
        };
        // A name with no path before it is that of the nearest declaration around the item.
        let is_in_scope =
            |it: &&Item| it.value == own.value && item.headers.starts_with(&it.headers);
        let nearest = file.items.head.iter().filter(is_in_scope).max_by_key(|it| it.headers.len());
        let is_shadowed = nearest.is_some_and(|it| !std::ptr::eq(it, own));
        let words = Vec::from_iter(item.text.split(' '));
        (0..words.len()).filter(|&at| words[at] == name).any(|at| match words[..at] {
            [.., owner, ":", ":"] if owner != "Self" => !PRIMITIVES.contains(&owner),
            _ => !is_shadowed,
        })
    }
}
