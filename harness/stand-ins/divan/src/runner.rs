//! The builder behind `divan::main`, which offers each benchmark to the reporter.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use paceline_worker::protocol::Announcement;
use paceline_worker::timing::Driver;
use paceline_worker::{Case, Scale, serve};
use regex_lite::Regex;

use crate::bencher;
use crate::counter::{BytesCount, BytesFormat, CharsCount, CyclesCount, IntoCounter, ItemsCount};
use crate::listing::{self, Benchmark};
use crate::options::BenchOptions;

#[derive(Default)]
pub struct Divan {
    /// They override those of every attribute.
    options: BenchOptions,
    ignored: Ignored,
    skipped_ids: Vec<String>,
    skipped_patterns: Vec<Regex>,
}

#[derive(Default)]
enum Ignored {
    #[default]
    Skip,
    RunToo,
    RunAlone,
}

macro_rules! setters {
    ($($option:ident: $kind:ty),+) => {$(
        #[must_use]
        pub fn $option(mut self, value: $kind) -> Self {
            self.options.$option = Some(value);
            self
        }
    )+};
}

macro_rules! counter_setters {
    ($($name:ident: $counter:ty),+) => {$(
        #[must_use]
        pub fn $name<C: Into<$counter>>(self, count: C) -> Self {
            self.counter(count.into())
        }
    )+};
}

impl Divan {
    pub fn from_args() -> Self {
        Self::default().config_with_args()
    }

    /// The reporter passes no options, so only divan's variables can hold any.
    #[must_use]
    pub fn config_with_args(mut self) -> Self {
        let seconds = |name| variable(name).map(Duration::from_secs_f64);
        let threads = variable::<String>("DIVAN_THREADS").map(|list| {
            list.split(',').map(|count| parsed::<usize>("DIVAN_THREADS", count)).collect()
        });
        let from_variables = BenchOptions {
            threads,
            sample_size: variable("DIVAN_SAMPLE_SIZE"),
            sample_count: variable("DIVAN_SAMPLE_COUNT"),
            min_time: seconds("DIVAN_MIN_TIME"),
            max_time: seconds("DIVAN_MAX_TIME"),
            ..BenchOptions::default()
        };
        self.options = from_variables.or(&self.options);
        self = variable::<u64>("DIVAN_BYTES_COUNT").into_iter().fold(self, Self::bytes_count);
        self = variable::<u64>("DIVAN_CHARS_COUNT").into_iter().fold(self, Self::chars_count);
        self = variable::<u64>("DIVAN_CYCLES_COUNT").into_iter().fold(self, Self::cycles_count);
        variable::<u64>("DIVAN_ITEMS_COUNT").into_iter().fold(self, Self::items_count)
    }

    pub fn main(&self) {
        self.run_benches();
    }

    pub fn run_benches(&self) {
        // This says hello, so that the reporter knows a target with no benchmarks from a crash.
        serve::is_coordinated();
        listing::benchmarks().iter().for_each(|benchmark| self.offer(benchmark));
        serve::finish();
    }

    /// It measures nothing, so there is nothing to report.
    pub fn test_benches(&self) {}

    /// The same holds for this.
    pub fn list_benches(&self) {}

    fn offer(&self, benchmark: &Benchmark) {
        let (id, options) = (benchmark.id(), self.options.clone().or(&benchmark.options));
        let is_ignored = options.ignore == Some(true);
        let is_left_out = match self.ignored {
            Ignored::Skip => is_ignored,
            Ignored::RunToo => false,
            Ignored::RunAlone => !is_ignored,
        };
        if is_left_out
            || options.allow_no_sample()
            || self.skipped_ids.contains(&id)
            || self.skipped_patterns.iter().any(|pattern| pattern.is_match(&id))
        {
            return;
        }
        let counts = options.thread_counts();
        for &threads in &counts {
            let label = (counts.len() > 1).then(|| format!("t={threads}"));
            let announcement = Announcement {
                name: label.as_ref().map_or(id.clone(), |label| format!("{id}::{label}")),
                series: benchmark.series(label.as_ref()),
                schedule: options.schedule(),
                ..Announcement::default()
            };
            let mut body =
                |driver: &mut dyn Driver| bencher::call(&benchmark.call, driver, &options, threads);
            serve::benchmark(&mut Case::new(announcement, Scale::NANOSECONDS, &mut body));
        }
    }

    #[must_use]
    pub fn run_ignored(self) -> Self {
        Self { ignored: Ignored::RunToo, ..self }
    }

    #[must_use]
    pub fn run_only_ignored(self) -> Self {
        Self { ignored: Ignored::RunAlone, ..self }
    }

    /// Takes a pattern's text, or a compiled one.
    #[must_use]
    pub fn skip_regex(mut self, pattern: impl fmt::Display) -> Self {
        self.skipped_patterns.push(parsed("the pattern for `skip_regex`", &pattern.to_string()));
        self
    }

    #[must_use]
    pub fn skip_exact(mut self, id: impl Into<String>) -> Self {
        self.skipped_ids.push(id.into());
        self
    }

    #[must_use]
    pub fn threads<T: IntoIterator<Item = usize>>(mut self, counts: T) -> Self {
        self.options.threads = Some(counts.into_iter().collect());
        self
    }

    #[must_use]
    pub fn counter<C: IntoCounter>(mut self, counter: C) -> Self {
        self.options.counters = self.options.counters.with(counter);
        self
    }

    counter_setters! {
        bytes_count: BytesCount, chars_count: CharsCount, cycles_count: CyclesCount,
        items_count: ItemsCount
    }

    setters! {
        sample_count: u32, sample_size: u32, min_time: Duration, max_time: Duration,
        skip_ext_time: bool
    }

    /// It has no effect, since the reporter shows the results.
    #[must_use]
    pub fn color(self, _is_on: impl Into<Option<bool>>) -> Self {
        self
    }

    /// Nor has this.
    #[must_use]
    pub fn bytes_format(self, _format: BytesFormat) -> Self {
        self
    }
}

impl fmt::Debug for Divan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Divan")
    }
}

fn variable<T: FromStr<Err: fmt::Display>>(name: &str) -> Option<T> {
    std::env::var(name).ok().map(|text| parsed(name, &text))
}

fn parsed<T: FromStr<Err: fmt::Display>>(what: &str, text: &str) -> T {
    text.parse().unwrap_or_else(|error| panic!("{what} cannot be `{text}`: {error}"))
}
