//! `diff`, from two runs' JSON to the comparison's. The bar is 2 s at 10,000 benchmarks.

use std::cell::LazyCell;
use std::path::Path;

use cargo_paceline::judge::unpaired;
use cargo_paceline::settings::Settings;
use criterion::{
    BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use paceline_probe::model::{Benchmark, BenchmarkKey, Metric, Part, PartKind, Run, Testbed};
use paceline_probe::store;

/// Each benchmark has repeats, a count and three functions. Every tenth takes `factor` times as long.
fn stored_run(benchmarks: u64, factor: f64) -> String {
    let benchmark = |index: u64| {
        let seconds =
            (index + 1) as f64 * 1e-6 * if index.is_multiple_of(10) { factor } else { 1.0 };
        let repeats = [0.98, 0.99, 1.0, 1.01, 1.02].map(|noise| seconds * noise).to_vec();
        let function = |name: &str| Part {
            metrics: [("cpu_time".to_owned(), Metric::new(seconds / 3.0, "s", "sampling"))].into(),
            ..Part::new(PartKind::Function, name)
        };
        let metrics = [
            ("time".to_owned(), Metric { repeats, ..Metric::new(seconds, "s", "clock") }),
            ("allocations".to_owned(), Metric::new(12.0, "count", "allocator")),
        ];
        Benchmark {
            metrics: metrics.into(),
            parts: ["parser::scan", "parser::validate", "memcpy"].map(function).to_vec(),
            ..Benchmark::new(BenchmarkKey::named(format!("group_{}/case/{index}", index % 100)))
        }
    };
    store::to_json(&Run::new(Testbed::default(), (0..benchmarks).map(benchmark).collect()))
}

fn two_runs(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("diff/benchmarks");
    group.sampling_mode(SamplingMode::Flat).sample_size(10);
    for benchmarks in paceline_benches::sizes([100, 10_000]) {
        let texts = LazyCell::new(|| [1.0, 1.5].map(|factor| stored_run(benchmarks, factor)));
        group.throughput(Throughput::Elements(benchmarks));
        group.bench_function(BenchmarkId::from_parameter(benchmarks), |bencher| {
            let texts = texts.each_ref();
            bencher.iter(|| {
                let [base, head]: [Run; 2] =
                    texts.map(|text| store::parse(text, Path::new("run")).expect("it is a run"));
                store::to_json(&unpaired::compare(
                    &base,
                    &head,
                    "base",
                    "head",
                    &Settings::default(),
                ))
            });
        });
    }
    group.finish();
}

criterion_group!(benches, two_runs);
criterion_main!(benches);
