//! One routine on several threads at once.

use std::sync::{Barrier, mpsc};
use std::thread;

use paceline_host::observe::Observer;

use super::Timing;
use super::short_batches::OneBatch;

/// Gives `body` a batch that runs whole on each of `count` threads, of which the caller is one.
///
/// Its time is the mean of theirs. The threads last as long as `body`, and so does their state.
pub fn on_threads(
    count: usize,
    batch: &(dyn Fn(u64, &mut dyn Observer) -> Timing + Sync),
    body: &mut dyn FnMut(&mut OneBatch<'_>),
) {
    let barrier = &Barrier::new(count);
    let together = &|length, observer: &mut dyn Observer| {
        let _guard = ExitOnPanic;
        batch(length, &mut Together { barrier, observer })
    };
    thread::scope(|scope| {
        let start = |_| {
            let ((ask, asked), (answer, answered)) = (mpsc::channel(), mpsc::channel());
            scope.spawn(move || asked.iter().try_for_each(|it| answer.send(together(it, &mut ()))));
            (ask, answered)
        };
        let others = Vec::from_iter((1..count).map(start));
        body(&mut |length, observer| {
            others.iter().for_each(|(ask, _)| _ = ask.send(length));
            let own = together(length, observer);
            let theirs = others.iter().flat_map(|(_, answered)| answered.recv());
            let total = own.raw_value + theirs.map(|timing| timing.raw_value).sum::<f64>();
            Timing { raw_value: total / count as f64, ..own }
        });
    });
}

/// Keeps each thread's set-up and drops out of the others' timed sections.
struct Together<'a> {
    barrier: &'a Barrier,
    observer: &'a mut dyn Observer,
}

impl Observer for Together<'_> {
    /// The first wait ends when the last thread is ready, and it takes the others a while to wake.
    /// The observer counts all threads, so it starts before any of them and stops after all.
    fn start(&mut self) {
        self.barrier.wait();
        self.observer.start();
        self.barrier.wait();
    }

    fn stop(&mut self) {
        self.barrier.wait();
        self.observer.stop();
        self.barrier.wait();
    }
}

/// The other threads would wait at the barrier for ever. The panic has been printed by now.
struct ExitOnPanic;

impl Drop for ExitOnPanic {
    fn drop(&mut self) {
        if thread::panicking() {
            std::process::exit(101);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::Mutex;

    use super::*;

    #[test]
    fn the_same_threads_run_every_batch_and_their_times_are_averaged() {
        let (caller, seen) = (thread::current().id(), Mutex::new(HashSet::new()));
        let batch = |length: u64, observer: &mut dyn Observer| {
            observer.start();
            seen.lock().unwrap().insert(thread::current().id());
            observer.stop();
            let each = if thread::current().id() == caller { 40 } else { 10 };
            Timing { raw_value: (length * each) as f64, sections: 1, self_timed: false }
        };
        let mut times = Vec::new();
        on_threads(3, &batch, &mut |run| times.extend([1, 5].map(|it| run(it, &mut ()).raw_value)));
        assert_eq!((times, seen.lock().unwrap().len()), (vec![20.0, 100.0], 3));
    }

    #[test]
    fn the_observer_sees_the_work_of_every_thread_and_none_of_their_set_up() {
        struct Counter<'a>(&'a Mutex<u64>, Vec<u64>);
        impl Observer for Counter<'_> {
            fn start(&mut self) {
                *self.0.lock().unwrap() = 0;
            }
            fn stop(&mut self) {
                self.1.push(*self.0.lock().unwrap());
            }
        }
        let count = Mutex::new(0);
        let batch = |_, observer: &mut dyn Observer| {
            observer.start();
            *count.lock().unwrap() += 1;
            observer.stop();
            *count.lock().unwrap() += 100;
            Timing { raw_value: 1.0, sections: 1, self_timed: false }
        };
        let mut counter = Counter(&count, Vec::new());
        on_threads(4, &batch, &mut |run| (0..100).for_each(|_| _ = run(1, &mut counter)));
        assert_eq!(counter.1, [4; 100]);
    }
}
