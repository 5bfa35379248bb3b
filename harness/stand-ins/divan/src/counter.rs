//! The work in one iteration, which Paceline reports as throughput.

use paceline_model::Throughput;

pub(crate) use sealed::{AsCount, Counts};
use sealed::{Declares, Unsigned};

pub trait Counter: Declares + Sized + 'static {}

/// A bare number is a count of items.
pub trait IntoCounter {
    type Counter: Counter;

    fn into_counter(self) -> Self::Counter;
}

impl<C: Counter> IntoCounter for C {
    type Counter = Self;

    fn into_counter(self) -> Self {
        self
    }
}

mod sealed {
    /// At most one count of each kind.
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub struct Counts {
        pub(super) bytes: Option<u64>,
        pub(super) chars: Option<u64>,
        pub(super) cycles: Option<u64>,
        pub(super) items: Option<u64>,
    }

    pub trait Declares {
        fn of_number(number: u64) -> Self;
        fn counts(self) -> Counts;
    }

    /// An unsigned number, or a reference to one.
    pub trait AsCount {
        fn as_count(&self) -> u64;
    }

    pub trait Unsigned: AsCount {}
}

impl Counts {
    #[must_use]
    pub fn with(self, counter: impl IntoCounter) -> Self {
        counter.into_counter().counts().or(self)
    }

    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            bytes: self.bytes.or(other.bytes),
            chars: self.chars.or(other.chars),
            cycles: self.cycles.or(other.cycles),
            items: self.items.or(other.items),
        }
    }

    /// Those on which the two agree.
    pub(crate) fn shared_with(self, other: Self) -> Self {
        let shared = |own: Option<u64>, other| own.filter(|_| own == other);
        Self {
            bytes: shared(self.bytes, other.bytes),
            chars: shared(self.chars, other.chars),
            cycles: shared(self.cycles, other.cycles),
            items: shared(self.items, other.items),
        }
    }

    pub(crate) fn throughput(self) -> Option<Throughput> {
        let elements = self.items.or(self.chars).or(self.cycles);
        (self != Self::default()).then_some(Throughput { bits: None, bytes: self.bytes, elements })
    }
}

impl<N: AsCount> AsCount for &N {
    fn as_count(&self) -> u64 {
        N::as_count(self)
    }
}

macro_rules! numbers {
    ($($number:ty),+) => {$(
        impl AsCount for $number {
            fn as_count(&self) -> u64 {
                *self as u64
            }
        }

        impl Unsigned for $number {}

        impl IntoCounter for $number {
            type Counter = ItemsCount;

            fn into_counter(self) -> ItemsCount {
                self.into()
            }
        }
    )+};
}

numbers!(u8, u16, u32, u64, usize);

macro_rules! counters {
    ($($counter:ident: $field:ident),+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub struct $counter(u64);

        impl $counter {
            pub fn new<N: Unsigned>(number: N) -> Self {
                number.into()
            }
        }

        impl<N: AsCount> From<N> for $counter {
            fn from(number: N) -> Self {
                Self(number.as_count())
            }
        }

        impl Declares for $counter {
            fn of_number(number: u64) -> Self {
                Self(number)
            }

            fn counts(self) -> Counts {
                Counts { $field: Some(self.0), ..Counts::default() }
            }
        }

        impl Counter for $counter {}
    )+};
}

counters!(BytesCount: bytes, CharsCount: chars, CyclesCount: cycles, ItemsCount: items);

macro_rules! sizes_of {
    ($($primitive:ident)+) => {$(
        pub const fn $primitive(count: usize) -> Self {
            Self::of_many::<$primitive>(count)
        }
    )+};
}

impl BytesCount {
    pub const fn of<T>() -> Self {
        Self::of_many::<T>(1)
    }

    pub const fn of_many<T>(count: usize) -> Self {
        Self((count as u64).saturating_mul(size_of::<T>() as u64))
    }

    pub fn of_val<T: ?Sized>(value: &T) -> Self {
        size_of_val(value).into()
    }

    pub fn of_iter<T, I: IntoIterator<Item = T>>(values: I) -> Self {
        Self::of_many::<T>(values.into_iter().count())
    }

    pub fn of_str<S: AsRef<str> + ?Sized>(text: &S) -> Self {
        text.as_ref().len().into()
    }

    pub fn of_slice<T, S: AsRef<[T]> + ?Sized>(values: &S) -> Self {
        Self::of_many::<T>(values.as_ref().len())
    }

    sizes_of!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);
}

impl CharsCount {
    pub fn of_str<S: AsRef<str> + ?Sized>(text: &S) -> Self {
        text.as_ref().chars().count().into()
    }
}

impl ItemsCount {
    pub fn of_iter<T, I: IntoIterator<Item = T>>(values: I) -> Self {
        values.into_iter().count().into()
    }
}

/// It has no effect, since the reporter shows the numbers.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum BytesFormat {
    #[default]
    Decimal,
    Binary,
}
