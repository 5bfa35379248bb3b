//! What a benchmark function is given.

use paceline_libtest::functions::{self, Outcome, Timed};

use crate::stats::Summary;

#[derive(Clone, Copy)]
pub struct Bencher {
    timed: Option<Timed>,
    /// How many bytes one iteration processes.
    pub bytes: u64,
}

impl Bencher {
    const UNUSED: Self = Self { timed: None, bytes: 0 };

    pub(crate) fn run(function: impl FnOnce(&mut Self)) -> Outcome {
        let mut bencher = Self::UNUSED;
        function(&mut bencher);
        Outcome { timed: bencher.timed, bytes: bencher.bytes }
    }

    /// Times the routine, and the dropping of what it returns.
    pub fn iter<T, F: FnMut() -> T>(&mut self, mut routine: F) {
        self.timed = Some(functions::iter(&mut routine));
    }

    pub fn ns_elapsed(&mut self) -> u64 {
        self.timed.map_or(0, |timed| timed.nanoseconds as u64)
    }

    pub fn ns_per_iter(&mut self) -> u64 {
        self.summary().median as u64
    }

    /// The reporter chooses how many iterations run, so the count has no effect.
    pub fn bench_n<F: FnOnce(&mut Self)>(&mut self, _iterations: u64, function: F) {
        function(self);
    }

    pub fn auto_bench<F: FnMut(&mut Self)>(&mut self, mut function: F) -> Summary {
        function(self);
        self.summary()
    }

    fn summary(&self) -> Summary {
        self.timed.map_or_else(|| Summary::new(&[0.0]), Summary::from)
    }
}

#[derive(Clone, PartialEq)]
pub struct BenchSamples(Summary);

pub fn fmt_bench_samples(samples: &BenchSamples) -> String {
    format!("{:.0} ns/iter", samples.0.median)
}

/// It has no name by which to report it, so it runs once and is no benchmark.
pub fn benchmark<F: FnMut(&mut Bencher)>(function: F) -> BenchSamples {
    let mut bencher = Bencher::UNUSED;
    BenchSamples(bencher.auto_bench(function))
}

pub fn run_once<F: FnOnce(&mut Bencher)>(function: F) {
    Bencher::run(function);
}
