//! The ways to time a routine. None of them times making inputs, or dropping inputs or outputs.

use std::fmt;
use std::hint::black_box;
use std::mem::needs_drop;
use std::sync::{Mutex, PoisonError};

use paceline_host::observe::Observer;
use paceline_worker::timing::short_batches::{self, OneBatch};
use paceline_worker::timing::{
    Batch, Declared, Driver, Extent, Stopwatch, Timing, WallClock, blocking, on_threads,
};

use crate::counter::{AsCount, Counter, Counts, IntoCounter};
use crate::options::BenchOptions;

/// Calls a benchmark's function once.
pub fn call(
    function: &dyn Fn(Bencher),
    driver: &mut dyn Driver,
    options: &BenchOptions,
    threads: usize,
) {
    let (counts, length) = (options.counters, options.sample_size.map(u64::from));
    let mut call = Call { driver, threads, length, counts, chosen_length: None, is_empty: true };
    function(Bencher { call: &mut call, inputs: NoInputs });
    let Call { driver, counts, chosen_length, is_empty, .. } = call;
    driver.declare(Declared { throughput: counts.throughput(), batch: chosen_length, is_empty });
}

/// One call of a benchmark's function. Nothing here is generic, so bench targets do not compile it again.
struct Call<'a> {
    driver: &'a mut dyn Driver,
    threads: usize,
    /// Of a batch, if an option sets it.
    length: Option<u64>,
    counts: Counts,
    chosen_length: Option<u64>,
    is_empty: bool,
}

impl Call<'_> {
    fn time_here(&mut self, batch: &mut OneBatch<'_>) {
        self.chosen_length = short_batches::drive(self.driver, self.length, batch);
        self.is_empty = false;
    }

    fn time_on_threads(&mut self, batch: &(dyn Fn(u64, &mut dyn Observer) -> Timing + Sync)) {
        match self.threads {
            1 => self.time_here(&mut |length, observer| batch(length, observer)),
            count => on_threads(count, batch, &mut |together| self.time_here(together)),
        }
    }
}

#[must_use = "call one of its `bench` methods, or nothing is measured"]
pub struct Bencher<'a, 'b, C = NoInputs> {
    call: &'a mut Call<'b>,
    inputs: C,
}

pub struct NoInputs;

pub struct Inputs<G, I> {
    generate: G,
    counters: InputCounters<I>,
}

impl<C> Bencher<'_, '_, C> {
    pub fn counter<N: IntoCounter>(self, counter: N) -> Self {
        self.call.counts = self.call.counts.with(counter);
        self
    }
}

impl<C> fmt::Debug for Bencher<'_, '_, C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Bencher")
    }
}

impl<'a, 'b> Bencher<'a, 'b> {
    pub fn bench<O, B: Fn() -> O + Sync>(self, routine: B) {
        match self.call.threads {
            1 => self.bench_local(routine),
            _ => self.with_inputs(|| ()).bench_values(|()| routine()),
        }
    }

    pub fn bench_local<O, B: FnMut() -> O>(self, mut routine: B) {
        if needs_drop::<O>() {
            return self.with_inputs(|| ()).bench_local_values(|()| routine());
        }
        // With nothing to do between batches, there is no reason to stop the clock.
        self.call.driver.drive(&mut |extent, observer| {
            blocking::repeated(extent, Stopwatch::new(WallClock, observer), &mut routine)
        });
        self.call.is_empty = false;
    }

    /// `G` has no bound here, since `FnMut` would keep a closure from being `Fn` too.
    pub fn with_inputs<G, I>(self, generate: G) -> Bencher<'a, 'b, Inputs<G, I>> {
        let counters = InputCounters { each: Vec::new(), shared: Mutex::new(None) };
        Bencher { call: self.call, inputs: Inputs { generate, counters } }
    }
}

/// One batch of a loop from [`blocking`]. An output is kept only if it has a drop to put off.
macro_rules! batch {
    ($timed_loop:ident, $generate:ident, $counters:ident, $routine:ident) => {
        |length, observer| {
            let (extent, size) = (Extent::whole(length), Batch::Iterations(length));
            let stopwatch = Stopwatch::new(WallClock, observer);
            let setup = &mut || $counters.counted($generate());
            if needs_drop::<O>() {
                blocking::$timed_loop(extent, stopwatch, size, setup, &mut |it| $routine(it))
            } else {
                blocking::$timed_loop(extent, stopwatch, size, setup, &mut |it| {
                    black_box($routine(it));
                })
            }
        }
    };
}

impl<G: FnMut() -> I, I> Bencher<'_, '_, Inputs<G, I>> {
    pub fn input_counter<C, F>(mut self, count: F) -> Self
    where
        C: IntoCounter,
        F: Fn(&I) -> C + Sync + 'static,
    {
        self.inputs.counters.each.push(Box::new(move |counts, input| counts.with(count(input))));
        self
    }

    pub fn count_inputs_as<C: Counter>(self) -> Self
    where
        I: AsCount,
    {
        self.input_counter(|input| C::of_number(input.as_count()))
    }

    pub fn bench_values<O, B: Fn(I) -> O + Sync>(self, routine: B)
    where
        G: Fn() -> I + Sync,
    {
        let Inputs { generate, counters } = self.inputs;
        self.call.time_on_threads(&batch!(consuming, generate, counters, routine));
        counters.add_to(self.call);
    }

    pub fn bench_refs<O, B: Fn(&mut I) -> O + Sync>(self, routine: B)
    where
        G: Fn() -> I + Sync,
    {
        let Inputs { generate, counters } = self.inputs;
        self.call.time_on_threads(&batch!(borrowing, generate, counters, routine));
        counters.add_to(self.call);
    }

    pub fn bench_local_values<O, B: FnMut(I) -> O>(self, mut routine: B) {
        let Inputs { mut generate, counters } = self.inputs;
        self.call.time_here(&mut batch!(consuming, generate, counters, routine));
        counters.add_to(self.call);
    }

    pub fn bench_local_refs<O, B: FnMut(&mut I) -> O>(self, mut routine: B) {
        let Inputs { mut generate, counters } = self.inputs;
        self.call.time_here(&mut batch!(borrowing, generate, counters, routine));
        counters.add_to(self.call);
    }
}

/// Adds an input's count of one kind to its others.
type InputCounter<I> = dyn Fn(Counts, &I) -> Counts + Sync;

/// A count that varies between inputs is left out. Its mean would differ between the sides by chance.
struct InputCounters<I> {
    each: Vec<Box<InputCounter<I>>>,
    /// The counts that all inputs so far have had.
    shared: Mutex<Option<Counts>>,
}

impl<I> InputCounters<I> {
    fn counted(&self, input: I) -> I {
        if !self.each.is_empty() {
            let counts = self.each.iter().fold(Counts::default(), |all, add| add(all, &input));
            let mut shared = self.shared.lock().unwrap_or_else(PoisonError::into_inner);
            *shared = Some(shared.unwrap_or(counts).shared_with(counts));
        }
        input
    }

    fn add_to(self, call: &mut Call) {
        let shared = self.shared.into_inner().unwrap_or_else(PoisonError::into_inner);
        call.counts = shared.unwrap_or_default().or(call.counts);
    }
}
