#![cfg_attr(test, feature(test))]

use std::hint::black_box;

/// Each step waits for the last, so its time hardly depends on where its code lies.
#[inline(never)]
pub fn work(steps: u64) -> u64 {
    (0..black_box(steps)).fold(1, |sum: u64, step| (sum ^ step).wrapping_mul(sum | 3))
}

/// Dropping it takes time and allocates once, which shows whether a harness measures drops.
pub struct CostlyDrop(pub u64);

impl Drop for CostlyDrop {
    fn drop(&mut self) {
        black_box(Box::new(work(500)));
    }
}

#[cfg(test)]
mod inside {
    extern crate test;

    #[bench]
    fn library(bencher: &mut test::Bencher) {
        bencher.iter(|| super::work(500));
    }

    #[test]
    fn is_never_run() {
        std::process::abort();
    }
}
