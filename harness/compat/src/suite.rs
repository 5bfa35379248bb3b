// Every part of criterion 0.8's API. It is included once over Paceline and once over criterion itself.

use criterion::measurement::{Measurement, ValueFormatter, WallTime};
use criterion::profiler::ExternalProfiler;
use criterion::{
    criterion_group, criterion_main, AxisScale, BatchSize, Bencher, BenchmarkGroup, BenchmarkId, Criterion,
    PlotConfiguration, SamplingMode, Throughput,
};
use std::cell::Cell;
use std::hint::black_box;
use std::rc::Rc;
use std::time::Duration;

fn quick() -> Criterion {
    Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(2))
        .measurement_time(Duration::from_millis(10))
        .nresamples(1001)
        .with_profiler(ExternalProfiler)
        .without_plots()
}

fn by_name(b: &mut Bencher) {
    b.iter(|| black_box(2) + 2);
}

fn plain(c: &mut Criterion) {
    c.bench_function("plain", by_name).bench_with_input(BenchmarkId::new("input", 3), &3, |b, n| b.iter(|| n + 1));
    c.bench_function("fixed", |b| b.iter_custom(|n| Duration::from_nanos(250 * (0..n).map(black_box).count() as u64)));
    c.bench_function("other thread", |b| std::thread::scope(|scope| drop(scope.spawn(|| b.iter(|| 1)))));
}

fn batched(group: &mut BenchmarkGroup<'_, WallTime>) {
    let input = || vec![3, 1, 2];
    group
        .bench_function("owned", |b| b.iter_batched(input, |list| list.len(), BatchSize::SmallInput))
        .bench_function("borrowed", |b| b.iter_batched_ref(input, |list| list.sort(), BatchSize::LargeInput))
        .bench_function(String::from("drop"), |b| b.iter_with_large_drop(input))
        .bench_function("setup", |b| b.iter_with_setup(input, drop));
}

fn grouped(c: &mut Criterion) {
    let mut group = c.benchmark_group("group");
    group.sampling_mode(SamplingMode::Flat).plot_config(PlotConfiguration::default().summary_scale(AxisScale::Logarithmic));
    batched(&mut group);
    group.throughput(Throughput::ElementsAndBytes { elements: 2, bytes: 4 });
    group.bench_with_input(BenchmarkId::from_parameter(4), "four", |b, text: &str| b.iter(|| text.len()));
    group.bench_with_input(BenchmarkId::new("slice", 2), &[1, 2][..], |b, slice| b.iter(|| slice[0]));
    group.finish();
}

fn asynchronous(c: &mut Criterion) {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let mut group = c.benchmark_group("async");
    group.bench_function("iter", |b| b.to_async(&runtime).iter(|| async { 1 }));
    group.bench_function("custom", |b| b.to_async(runtime.handle()).iter_custom(|n| async move { Duration::from_nanos((0..n).map(black_box).count() as u64) }));
    group.bench_function("owned", |b| b.to_async(&runtime).iter_batched(|| 1, |n| async move { n }, BatchSize::PerIteration));
    group.bench_function("borrowed", |b| b.to_async(&runtime).iter_batched_ref(|| 1, |_| async {}, BatchSize::NumBatches(2)));
    group.bench_function("drop", |b| b.to_async(&runtime).iter_with_large_drop(|| async { vec![1] }));
    group.bench_function("setup", |b| b.to_async(&runtime).iter_with_large_setup(|| 1, |n| async move { n }));
}

thread_local!(static STEPS: Rc<Cell<u64>> = Rc::default());

/// Counts steps. It is neither `Send` nor `Sync`, which criterion allows.
struct Steps(Rc<Cell<u64>>);

impl Measurement for Steps {
    type Intermediate = u64;
    type Value = u64;

    fn start(&self) -> u64 {
        self.0.get()
    }
    fn end(&self, start: u64) -> u64 {
        self.0.get() - start
    }
    fn add(&self, left: &u64, right: &u64) -> u64 {
        left + right
    }
    fn zero(&self) -> u64 {
        0
    }
    fn to_f64(&self, value: &u64) -> f64 {
        *value as f64
    }
    fn formatter(&self) -> &dyn ValueFormatter {
        self
    }
}

impl ValueFormatter for Steps {
    fn scale_values(&self, _: f64, _: &mut [f64]) -> &'static str {
        "steps"
    }
    fn scale_throughputs(&self, _: f64, _: &Throughput, _: &mut [f64]) -> &'static str {
        "steps"
    }
    fn scale_for_machines(&self, _: &mut [f64]) -> &'static str {
        "steps"
    }
}

fn counted<M: Measurement>(c: &mut Criterion<M>) {
    let step = |count| STEPS.with(|steps| steps.set(steps.get() + count));
    // Only the routine's 3 steps are inside the measurement.
    c.benchmark_group("steps").bench_function("batched", |b| b.iter_batched(|| step(100), |()| step(3), BatchSize::SmallInput));
}

criterion_group! { name = timed; config = quick(); targets = plain, grouped, asynchronous, }
criterion_group!(name = custom; config = quick().with_measurement(Steps(STEPS.with(Rc::clone))); targets = counted);
criterion_main!(timed, custom,);
