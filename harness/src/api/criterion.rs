//! The value that every benchmark function is given.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use criterion::measurement::{Measurement, WallTime};
use criterion::profiler::Profiler;
use criterion::{BenchmarkFilter, PlottingBackend};

use super::{Bencher, BenchmarkGroup, BenchmarkId};
use crate::plain::{self, Forwarded, Mode, Upstream};
use crate::worker;

/// Configures and runs benchmarks. Each setting means what it does in criterion.
pub struct Criterion<M: Measurement = WallTime> {
    pub(super) measurement: Rc<M>,
    /// Absent under `cargo paceline`, since constructing it starts other programs.
    pub(super) upstream: Option<Upstream<M>>,
    pub(super) filter: BenchmarkFilter,
    pub(super) mode: Mode,
}

impl Default for Criterion {
    fn default() -> Self {
        let measurement = Rc::new(WallTime);
        let upstream = (!worker::is_coordinated()).then(|| {
            criterion::Criterion::default().with_measurement(Forwarded::new(&measurement))
        });
        Self { measurement, upstream, filter: BenchmarkFilter::AcceptAll, mode: Mode::Measure }
    }
}

macro_rules! forward_settings {
    ($($(#[$attribute:meta])* $setting:ident($($value:ident: $kind:ty),*);)*) => {$(
        $(#[$attribute])*
        #[must_use]
        pub fn $setting(self, $($value: $kind),*) -> Self {
            self.forward(|upstream| upstream.$setting($($value),*))
        }
    )*};
}

impl<M: Measurement> Criterion<M> {
    fn forward(self, change: impl FnOnce(Upstream<M>) -> Upstream<M>) -> Self {
        Self { upstream: self.upstream.map(change), ..self }
    }

    forward_settings! {
        /// How many samples to take, at least 10.
        sample_size(count: usize);
        /// How long to run each benchmark before sampling it.
        warm_up_time(duration: Duration);
        /// How long to sample each benchmark for.
        measurement_time(duration: Duration);
        /// How many times the bootstrap resamples.
        nresamples(count: usize);
        /// The fraction below which criterion calls a change noise.
        noise_threshold(threshold: f64);
        /// The confidence of criterion's intervals.
        confidence_level(level: f64);
        /// The significance level of criterion's test for a change.
        significance_level(level: f64);
        /// What draws criterion's plots.
        plotting_backend(backend: PlottingBackend);
        /// Turns criterion's plots on.
        with_plots();
        /// Turns criterion's plots off.
        without_plots();
        /// Saves the results as this criterion baseline.
        save_baseline(name: String);
        /// Compares with this criterion baseline and keeps it. With `strict`, it must exist.
        retain_baseline(name: String, strict: bool);
        /// Turns colour on or off.
        with_output_color(enabled: bool);
        #[doc(hidden)]
        output_directory(path: &Path);
    }

    /// Measures something other than wall time.
    pub fn with_measurement<M2: Measurement>(self, measurement: M2) -> Criterion<M2> {
        let measurement = Rc::new(measurement);
        let upstream =
            self.upstream.map(|upstream| upstream.with_measurement(Forwarded::new(&measurement)));
        Criterion { measurement, upstream, filter: self.filter, mode: self.mode }
    }

    /// The profiler that `--profile-time` starts and stops.
    #[must_use]
    pub fn with_profiler<P: Profiler + 'static>(self, profiler: P) -> Self {
        self.forward(|upstream| upstream.with_profiler(profiler))
    }

    /// Runs only the benchmarks whose ids match a regular expression.
    #[must_use]
    pub fn with_filter<S: Into<String>>(self, pattern: S) -> Self {
        self.with_benchmark_filter(plain::pattern_filter(&pattern.into()))
    }

    /// Runs only the benchmarks that the filter accepts.
    pub fn with_benchmark_filter(self, filter: BenchmarkFilter) -> Self {
        Self { filter: filter.clone(), ..self }
            .forward(|upstream| upstream.with_benchmark_filter(filter))
    }

    #[doc(hidden)]
    #[must_use]
    pub fn profile_time(self, duration: Option<Duration>) -> Self {
        let mode = if duration.is_some() { Mode::Exercise } else { Mode::Measure };
        Self { mode, ..self }.forward(|upstream| upstream.profile_time(duration))
    }

    /// Applies the command line, which takes criterion's flags.
    #[must_use]
    pub fn configure_from_args(self) -> Self {
        // Criterion goes first, so that it is the one to refuse a bad command line.
        let configured = self.forward(Upstream::configure_from_args);
        let (mode, filter) = plain::read_arguments(
            std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()),
        );
        Self { mode, filter, ..configured }
    }

    #[doc(hidden)]
    pub fn final_summary(&self) {
        let Some(upstream) = &self.upstream else { return worker::finish() };
        upstream.final_summary();
        plain::finish();
    }

    /// Begins a group of related benchmarks, whose ids start with its name.
    pub fn benchmark_group<S: Into<String>>(&mut self, name: S) -> BenchmarkGroup<'_, M> {
        BenchmarkGroup::new(self, name.into())
    }
}

impl<M: Measurement + 'static> Criterion<M> {
    /// Runs one benchmark. The closure must call one of the bencher's `iter` methods.
    pub fn bench_function<F>(&mut self, name: &str, mut benchmark: F) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>),
    {
        self.run_alone(name, None, &mut benchmark)
    }

    /// Runs one benchmark on an input.
    pub fn bench_with_input<F, I>(
        &mut self,
        id: BenchmarkId,
        input: &I,
        mut benchmark: F,
    ) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>, &I),
    {
        let name = id
            .function
            .expect("outside a group, an id needs a function's name; use `BenchmarkId::new`");
        self.run_alone(&name, id.parameter, &mut |bencher| {
            benchmark(bencher, std::hint::black_box(input))
        })
    }

    /// A benchmark outside any group is a group of one, with no function name of its own.
    fn run_alone(
        &mut self,
        name: &str,
        parameter: Option<String>,
        body: &mut dyn FnMut(&mut Bencher<'_, M>),
    ) -> &mut Self {
        let id = BenchmarkId { function: None, parameter };
        let mut case =
            crate::case::Case::new(name, &id, None, &*self.measurement, &self.filter, body);
        match &mut self.upstream {
            Some(upstream) => plain::run(&mut case, self.mode, |sample| match id.parameter {
                Some(parameter) => {
                    upstream.bench_with_input(
                        criterion::BenchmarkId::new(name, parameter),
                        &(),
                        |bencher, ()| sample(bencher),
                    );
                }
                None => _ = upstream.bench_function(name, sample),
            }),
            None => worker::serve(&mut case),
        }
        self
    }
}
