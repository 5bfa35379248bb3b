//! What a `#[bench]` function is given.

use crate::functions::{self, Outcome, Timed};
use crate::stats::Summary;

pub use std::hint::black_box;

#[derive(Clone)]
pub struct Bencher {
    timed: Option<Timed>,
    /// How many bytes one iteration processes.
    pub bytes: u64,
}

impl Bencher {
    pub(crate) fn run(function: impl FnOnce(&mut Self)) -> Outcome {
        let mut bencher = Self { timed: None, bytes: 0 };
        function(&mut bencher);
        Outcome { timed: bencher.timed, bytes: bencher.bytes }
    }

    /// Times the routine, and the dropping of what it returns.
    pub fn iter<T, F: FnMut() -> T>(&mut self, mut routine: F) {
        self.timed = Some(functions::iter(&mut routine));
    }

    pub fn bench<F>(&mut self, mut function: F) -> Result<Option<Summary>, String>
    where
        F: FnMut(&mut Self) -> Result<(), String>,
    {
        function(self)?;
        Ok(self.timed.map(Summary::from))
    }
}

pub fn iter<T, F: FnMut() -> T>(routine: &mut F) -> Summary {
    functions::iter(routine).into()
}

pub fn run_once<F>(mut function: F) -> Result<(), String>
where
    F: FnMut(&mut Bencher) -> Result<(), String>,
{
    function(&mut Bencher { timed: None, bytes: 0 })
}
