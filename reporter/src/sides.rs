//! One of something for the base, and one for the head.

use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Which {
    Base,
    Head,
}

impl Which {
    pub const BOTH: [Self; 2] = [Self::Base, Self::Head];

    /// Both names have one length, so that paths made from them take the same room in a process.
    pub fn name(self) -> &'static str {
        match self {
            Self::Base => "base",
            Self::Head => "head",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sides<T> {
    pub base: T,
    pub head: T,
}

impl<T> Sides<T> {
    pub fn from_fn(mut make: impl FnMut(Which) -> T) -> Self {
        Self { base: make(Which::Base), head: make(Which::Head) }
    }

    pub fn map<U>(self, mut change: impl FnMut(T) -> U) -> Sides<U> {
        Sides { base: change(self.base), head: change(self.head) }
    }

    pub fn as_ref(&self) -> Sides<&T> {
        Sides { base: &self.base, head: &self.head }
    }
}

impl<T> Sides<Option<T>> {
    pub fn both(self) -> Option<Sides<T>> {
        Some(Sides { base: self.base?, head: self.head? })
    }
}

impl<T> Index<Which> for Sides<T> {
    type Output = T;

    fn index(&self, which: Which) -> &T {
        match which {
            Which::Base => &self.base,
            Which::Head => &self.head,
        }
    }
}

impl<T> IndexMut<Which> for Sides<T> {
    fn index_mut(&mut self, which: Which) -> &mut T {
        match which {
            Which::Base => &mut self.base,
            Which::Head => &mut self.head,
        }
    }
}
