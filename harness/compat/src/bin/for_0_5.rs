//! Habits from criterion 0.4 and 0.5, under a hand-written `main`.
#![deny(deprecated)]

#[macro_use]
extern crate criterion;

use criterion::{black_box, BenchmarkFilter, Criterion, Throughput};

fn old(c: &mut Criterion) {
    let mut group = c.benchmark_group("old");
    group.throughput(Throughput::BytesDecimal(8));
    group.bench_function("setup", |b| b.iter_with_large_setup(|| 1, black_box));
    group.bench_function("x".repeat(120), |b| b.iter(|| eprintln!("called")));
    group.bench_function("idle", |_| {});
}

criterion_group!(benches, old,);

fn main() {
    benches();
    let mut unwanted = Criterion::default().with_benchmark_filter(BenchmarkFilter::RejectAll);
    unwanted.bench_function("unwanted", |_| unreachable!());
    unwanted.final_summary();
}
