//! The `args` option: making the values, naming them, and passing each to the function.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::sync::OnceLock;

use crate::Bencher;

/// A function, bound to one of its `args`.
pub struct Argument {
    pub(crate) name: String,
    pub(crate) call: Box<dyn Fn(Bencher)>,
}

/// Holds a `Vec` of the values, which all instances of a generic function share.
#[derive(Default)]
pub struct BenchArgs(OnceLock<Box<dyn Any + Send + Sync>>);

impl BenchArgs {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn runner<I: IntoIterator<Item: Any + Send + Sync>>(
        &'static self,
        make: impl FnOnce() -> I,
        name: impl Fn(&I::Item) -> String,
        function: impl Fn(Bencher, &I::Item) + Copy + 'static,
    ) -> Vec<Argument> {
        let values = self.0.get_or_init(|| Box::new(Vec::from_iter(make())));
        let values: &Vec<I::Item> = values.downcast_ref().expect("one expression has one type");
        let bind = |value: &'static I::Item| Argument {
            name: name(value),
            call: Box::new(move |bencher| function(bencher, std::hint::black_box(value))),
        };
        values.iter().map(bind).collect()
    }
}

/// Its `to_string` is the value's own if there is one, and otherwise gives the value's `Debug`.
pub struct ToStringHelper<'a, T>(pub &'a T);

impl<T: ToString> ToStringHelper<'_, T> {
    #[allow(
        clippy::inherent_to_string,
        clippy::inherent_to_string_shadow_display,
        reason = "shadowing is how it chooses"
    )]
    pub fn to_string(&self) -> String {
        T::to_string(self.0)
    }
}

impl<T: fmt::Debug> fmt::Display for ToStringHelper<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}", self.0)
    }
}

/// Turns a reference to a value into the type of the function's parameter.
pub trait Arg<Parameter> {
    fn get(value: Self) -> Parameter;
}

macro_rules! conversions {
    ($([$($generics:tt)*] $from:ty => $to:ty, |$value:ident| $converted:expr;)+) => {$(
        impl<$($generics)*> Arg<$to> for $from {
            #[inline]
            fn get($value: Self) -> $to {
                $converted
            }
        }
    )+};
}

conversions! {
    [T] T => T, |value| value;
    [T: Copy] &T => T, |value| *value;
    [T: Copy] &&T => T, |value| **value;
    [T: Copy] &&&T => T, |value| ***value;
    ['a] &'a String => &'a str, |value| value.as_str();
    ['a, T: ToOwned + ?Sized] &'a Cow<'a, T> => &'a T, |value| value.as_ref();
}
