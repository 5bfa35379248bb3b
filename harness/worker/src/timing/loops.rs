//! Each loop, written once for plain routines and for those that return futures.

use super::Extent;

/// How many inputs are made at a time. Neither number may be zero.
#[derive(Clone, Copy)]
pub enum Batch {
    /// This many batches make a sample.
    PerSample(u64),
    Iterations(u64),
}

impl Batch {
    pub(super) fn length_in(self, sample: u64) -> u64 {
        match self {
            Self::PerSample(count) => sample.div_ceil(count),
            Self::Iterations(length) => length,
        }
        .max(1)
    }
}

/// The size of each batch.
fn batches(Extent { iterations, sample }: Extent, size: Batch) -> impl Iterator<Item = usize> {
    let most = size.length_in(sample);
    (0..iterations).step_by(most as usize).map(move |done| most.min(iterations - done) as usize)
}

// The loops are never inlined, so that each is compiled alike whatever surrounds its benchmark.
macro_rules! loops {
    ($($async:ident)?, $(.$await:ident)?) => {
        use std::hint::black_box;

        use super::{Batch, batches};
        use crate::timing::{Clock, Extent, Stopwatch, Timing};

        #[inline(never)]
        pub $($async)? fn repeated<C: Clock, R: Returned>(
            extent: Extent,
            mut stopwatch: Stopwatch<'_, C>,
            routine: &mut impl FnMut() -> R,
        ) -> Timing {
            let started = stopwatch.start();
            for _ in 0..extent.iterations {
                black_box(routine()$(.$await)?);
            }
            stopwatch.stop(started);
            stopwatch.timing()
        }

        #[inline(never)]
        pub $($async)? fn consuming<C: Clock, I, R: Returned>(
            extent: Extent,
            mut stopwatch: Stopwatch<'_, C>,
            size: Batch,
            setup: &mut impl FnMut() -> I,
            routine: &mut impl FnMut(I) -> R,
        ) -> Timing {
            for length in batches(extent, size) {
                let mut inputs = black_box((0..length).map(|_| setup()).collect::<Vec<_>>());
                let mut outputs = Vec::with_capacity(length);
                let started = stopwatch.start();
                for input in inputs.drain(..) {
                    outputs.push(routine(input)$(.$await)?);
                }
                black_box(&mut outputs);
                stopwatch.stop(started);
            }
            stopwatch.timing()
        }

        #[inline(never)]
        pub $($async)? fn borrowing<C: Clock, I, R: Returned>(
            extent: Extent,
            mut stopwatch: Stopwatch<'_, C>,
            size: Batch,
            setup: &mut impl FnMut() -> I,
            routine: &mut impl FnMut(&mut I) -> R,
        ) -> Timing {
            for length in batches(extent, size) {
                let mut inputs = black_box((0..length).map(|_| setup()).collect::<Vec<_>>());
                let mut outputs = Vec::with_capacity(length);
                let started = stopwatch.start();
                for input in &mut inputs {
                    outputs.push(routine(input)$(.$await)?);
                }
                black_box((&mut inputs, &mut outputs));
                stopwatch.stop(started);
            }
            stopwatch.timing()
        }
    };
}

pub mod blocking {
    use std::marker::Sized as Returned;

    loops!(,);

    #[inline(never)]
    pub fn self_timed<C: Clock>(
        extent: Extent,
        stopwatch: Stopwatch<'_, C>,
        routine: &mut impl FnMut(u64) -> C::Value,
    ) -> Timing {
        stopwatch.observer.start();
        let value = routine(extent.iterations);
        stopwatch.reported(&value)
    }

    /// Each iteration chooses for itself which of its work is a timed section.
    #[inline(never)]
    pub fn sectioned<'a, C: Clock>(
        extent: Extent,
        mut stopwatch: Stopwatch<'a, C>,
        iteration: &mut impl FnMut(&mut Stopwatch<'a, C>),
    ) -> Timing {
        (0..extent.iterations).for_each(|_| iteration(&mut stopwatch));
        stopwatch.timing()
    }
}

pub mod awaiting {
    use std::future::Future as Returned;

    loops!(async, .await);

    pub async fn self_timed<C: Clock, F: Future<Output = C::Value>>(
        extent: Extent,
        stopwatch: Stopwatch<'_, C>,
        routine: &mut impl FnMut(u64) -> F,
    ) -> Timing {
        stopwatch.observer.start();
        let value = routine(extent.iterations).await;
        stopwatch.reported(&value)
    }

    /// Like [`consuming`], where making an input awaits too.
    pub async fn consuming_awaited<C: Clock, S: Future, F: Future>(
        extent: Extent,
        mut stopwatch: Stopwatch<'_, C>,
        size: Batch,
        setup: &mut impl FnMut() -> S,
        routine: &mut impl FnMut(S::Output) -> F,
    ) -> Timing {
        for length in batches(extent, size) {
            let (mut inputs, mut outputs) =
                (Vec::with_capacity(length), Vec::with_capacity(length));
            for _ in 0..length {
                inputs.push(setup().await);
            }
            black_box(&mut inputs);
            let started = stopwatch.start();
            for input in inputs.drain(..) {
                outputs.push(routine(input).await);
            }
            black_box(&mut outputs);
            stopwatch.stop(started);
        }
        stopwatch.timing()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_cover_every_iteration_once() {
        let sizes = |iterations, size| batches(Extent::whole(iterations), size).collect::<Vec<_>>();
        assert_eq!(sizes(25, Batch::PerSample(10)), [3, 3, 3, 3, 3, 3, 3, 3, 1]);
        assert_eq!(sizes(2, Batch::PerSample(1000)), [1, 1]);
        assert_eq!(sizes(2, Batch::Iterations(1)), [1, 1]);
        assert_eq!(sizes(5, Batch::PerSample(2)), [3, 2]);
        assert_eq!(sizes(5, Batch::Iterations(100)), [5]);
        assert!(sizes(0, Batch::PerSample(10)).is_empty());
    }

    #[test]
    fn a_slice_has_the_batches_of_its_sample() {
        let sizes = |size| Vec::from_iter(batches(Extent { iterations: 25, sample: 10_000 }, size));
        assert_eq!(sizes(Batch::PerSample(10)), [25]);
        assert_eq!(sizes(Batch::PerSample(1000)), [10, 10, 5]);
    }
}
