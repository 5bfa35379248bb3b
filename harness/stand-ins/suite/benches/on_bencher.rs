#[macro_use]
extern crate bencher;

use bencher::{Bencher, black_box};
use subject::{CostlyDrop, work};

#[global_allocator]
static ALLOCATOR: divan::AllocProfiler = divan::AllocProfiler::system();

fn with_drops(bencher: &mut Bencher) {
    bencher.bytes = 64;
    bencher.iter(|| CostlyDrop(work(black_box(500))));
}

mod nested {
    pub fn plain(bencher: &mut bencher::Bencher) {
        bencher.iter(|| subject::work(500));
    }
}

benchmark_group!(first, with_drops,);
benchmark_group!(second, nested::plain);
benchmark_main!(first, second);
