use std::collections::BTreeSet;
use std::time::Duration;

use divan::counter::{BytesCount, CharsCount, ItemsCount};
use divan::{AllocProfiler, Bencher, Divan, black_box};
use subject::{CostlyDrop, work};

#[global_allocator]
static ALLOCATOR: AllocProfiler = AllocProfiler::system();

fn main() {
    let divan = Divan::from_args().color(false).sample_count(400);
    divan.skip_exact("on_divan::numbers::7").skip_regex("skipped$").main();
}

#[divan::bench(bytes_count = 64u8)]
fn drops() -> CostlyDrop {
    CostlyDrop(work(500))
}

#[divan::bench(args = [7, 900, 10_000], max_time = 0.5)]
fn numbers(steps: u64) -> u64 {
    work(steps)
}

#[derive(Debug)]
struct Steps(u64);

#[divan::bench(name = "only Debug", args = [Steps(500)], min_time = Duration::from_millis(1))]
fn r#debug(bencher: Bencher, steps: &Steps) {
    let mut calls = 0u64;
    bencher.counter(CharsCount::of_str("né")).bench_local(|| {
        calls += 1;
        work(steps.0)
    });
}

#[divan::bench(args = vec!["two words".to_owned()])]
fn text(text: &str) -> u64 {
    work(50 * text.len() as u64)
}

const LENGTHS: &[usize] = &[400];

#[divan::bench(types = [Vec<u64>, BTreeSet<u64>], consts = LENGTHS, args = [3])]
fn generic<const LENGTH: usize, T: FromIterator<u64>>(step: u64) -> T {
    (0..2).map(|index| index * step + work(LENGTH as u64)).collect()
}

#[divan::bench(threads = [1, 2], sample_size = 64, skip_ext_time)]
fn threads() -> u64 {
    work(500)
}

#[divan::bench_group(name = "inputs", items_count = 3u32)]
mod with_inputs {
    use super::*;

    #[divan::bench]
    fn drops(bencher: Bencher) {
        let mut bencher = bencher.with_inputs(|| (vec![1u8; 64], CostlyDrop(500)));
        bencher = bencher.input_counter(|(bytes, _)| BytesCount::of_slice(bytes));
        bencher.bench_refs(|(_, steps)| work(steps.0));
    }

    #[divan::bench]
    fn values(bencher: Bencher) {
        bencher.with_inputs(|| 500u64).count_inputs_as::<ItemsCount>().bench_values(work);
    }

    /// Its time depends on how many outputs are alive at once.
    #[divan::bench]
    fn large_output(bencher: Bencher) {
        let length = 16 << 10;
        bencher.with_inputs(|| &length).bench_local_values(|length| vec![work(500) as u8; *length]);
    }

    #[divan::bench(consts = [500], counters = [BytesCount::u32(2), 9usize])]
    fn local<const STEPS: u64>(bencher: Bencher) {
        let mut made = 0u64;
        let make = || {
            made += 1;
            STEPS
        };
        bencher.with_inputs(make).bench_local_refs(|steps| work(black_box(*steps)));
    }
}

#[divan::bench_group(ignore)]
mod ignored {
    #[divan::bench]
    fn inherits() {
        std::process::abort();
    }

    #[divan::bench(ignore = false)]
    fn overrides() -> u64 {
        subject::work(500)
    }
}

#[divan::bench]
fn skipped() {
    std::process::abort();
}

/// As when the CPU lacks a feature.
#[divan::bench]
fn times_nothing(_: Bencher) {}
