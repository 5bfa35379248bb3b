//! The measurement that criterion itself is given.

use std::rc::Rc;

use criterion::measurement::{Measurement, ValueFormatter};
use send_wrapper::SendWrapper;

/// Stands in for the benchmark's measurement. Paceline's loops do the measuring and hand over
/// numbers, so criterion needs only the formatter.
///
/// The wrapper makes criterion's bencher `Send` for every measurement. Criterion formats on the
/// thread that made it, so the wrapper's check of the thread always passes.
pub struct Forwarded<M>(SendWrapper<Rc<M>>);

impl<M> Forwarded<M> {
    pub fn new(measurement: &Rc<M>) -> Self {
        Self(SendWrapper::new(Rc::clone(measurement)))
    }
}

impl<M: Measurement> Measurement for Forwarded<M> {
    type Intermediate = M::Intermediate;
    type Value = f64;

    fn start(&self) -> M::Intermediate {
        self.0.start()
    }

    fn end(&self, started: M::Intermediate) -> f64 {
        self.0.to_f64(&self.0.end(started))
    }

    fn add(&self, left: &f64, right: &f64) -> f64 {
        left + right
    }

    fn zero(&self) -> f64 {
        0.0
    }

    fn to_f64(&self, value: &f64) -> f64 {
        *value
    }

    fn formatter(&self) -> &dyn ValueFormatter {
        self.0.formatter()
    }
}
