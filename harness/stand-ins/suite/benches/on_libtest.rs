#![feature(test)]

extern crate test;

use subject::{CostlyDrop, work};
use test::{Bencher, black_box};

#[global_allocator]
static ALLOCATOR: divan::AllocProfiler = divan::AllocProfiler::system();

#[bench]
fn drops(bencher: &mut Bencher) {
    bencher.iter(|| CostlyDrop(work(black_box(500))));
    bencher.bytes = 64;
}

#[bench]
#[ignore = "it would end the run"]
fn ignored(_: &mut Bencher) {
    std::process::abort();
}

#[test]
#[should_panic = "never"]
fn is_never_run() {
    std::process::abort();
}

mod nested {
    /// It can hold the `Bencher`, whose type has no lifetime of its own.
    struct Holder<'a>(&'a mut test::test::Bencher);

    #[bench]
    fn elsewhere(bencher: &mut test::Bencher) -> Result<(), String> {
        let holder = Holder(bencher);
        std::thread::scope(|scope| _ = scope.spawn(move || holder.0.iter(|| subject::work(500))));
        Ok(())
    }
}
