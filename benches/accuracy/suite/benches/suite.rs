//! Each benchmark repeats one unit of work, so its number of units sets its true cost.

use std::collections::BTreeSet;
use std::hint::black_box;

use criterion::{BatchSize, Criterion, criterion_group, criterion_main};
use suite::scrambled;
use suite::units::{ALLOCATE, BATCHED, LONG, PARSE, SEARCH, THREADS, TINY};

fn repeat<T>(units: u32, mut unit: impl FnMut() -> T) {
    (0..black_box(units)).for_each(|_| drop(black_box(unit())));
}

fn all(c: &mut Criterion) {
    black_box(suite::idle(1));
    let values = scrambled(4096);
    let text = values[..16].iter().map(|value| format!("{}.25,", value % 9999)).collect::<String>();
    let mut sorted = scrambled(100_000);
    sorted.sort_unstable();
    let set: BTreeSet<_> = values[..400].iter().copied().collect();

    c.bench_function("tiny", |b| {
        b.iter(|| (0..black_box(TINY)).fold(1, |value, _| suite::mix(value)))
    });
    c.bench_function("parse", |b| b.iter(|| repeat(PARSE, || suite::parse(black_box(&text)))));
    c.bench_function("allocate", |b| {
        b.iter(|| repeat(ALLOCATE, || suite::allocate(black_box(&values[..24]))))
    });
    c.bench_function("search", |b| {
        b.iter(|| repeat(SEARCH, || suite::search(&sorted, black_box(&values[..32]))))
    });
    c.bench_function("long", |b| {
        b.iter(|| repeat(LONG, || suite::heap(black_box(&values[..2048]))))
    });
    c.bench_function("batched", |b| {
        let work = |set: &mut BTreeSet<u64>| repeat(BATCHED, || suite::drain(set));
        b.iter_batched_ref(|| set.clone(), work, BatchSize::SmallInput)
    });
    c.bench_function("threads", |b| {
        let work = || repeat(THREADS, || suite::checksum(black_box(&values)));
        b.iter(|| std::thread::scope(|scope| (scope.spawn(work), work()).1))
    });
}

criterion_group!(benches, all);
criterion_main!(benches);
