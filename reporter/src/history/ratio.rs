//! A measured ratio with its uncertainty, in a form that adds up.

use std::ops::{Add, Sub};

use crate::comparison::Change;

/// The standard errors on each side of a 95% interval.
const ERRORS_IN_MARGIN: f64 = 1.96;

/// The logarithm of head over base. The default is exactly no change.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ratio {
    pub log: f64,
    pub variance: f64,
}

impl Ratio {
    /// `margin` is half the width of the 95% interval of `log`.
    pub fn new(log: f64, margin: f64) -> Self {
        Self { log, variance: (margin / ERRORS_IN_MARGIN).powi(2) }
    }

    /// `None` for a change without an interval, which cannot be weighed.
    pub fn of(change: Change) -> Option<Self> {
        let margin = (change.high?.ln_1p() - change.low?.ln_1p()) / 2.0;
        let log = change.estimate.ln_1p();
        (log.is_finite() && margin.is_finite()).then(|| Self::new(log, margin))
    }

    pub fn margin(self) -> f64 {
        ERRORS_IN_MARGIN * self.variance.sqrt()
    }

    pub fn low(self) -> f64 {
        self.log - self.margin()
    }

    pub fn high(self) -> f64 {
        self.log + self.margin()
    }

    /// The same change, seen from the other side if `direction` is -1.
    pub fn towards(self, direction: f64) -> Self {
        Self { log: self.log * direction, ..self }
    }

    /// The best estimate from two measurements of one ratio: the mean, weighted by precision.
    pub fn pooled(self, other: Self) -> Self {
        let both = self.variance + other.variance;
        let weight = if both > 0.0 { other.variance / both } else { 0.5 };
        Self {
            log: weight * self.log + (1.0 - weight) * other.log,
            variance: weight * self.variance,
        }
    }

    /// As fractions, without digits that nothing could measure.
    pub fn change(self) -> Change {
        let fraction = |log: f64| (log.exp_m1() * 1e5).round() / 1e5;
        Change {
            estimate: fraction(self.log),
            low: Some(fraction(self.low())),
            high: Some(fraction(self.high())),
        }
    }
}

/// One change after another, measured apart.
impl Add for Ratio {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { log: self.log + other.log, variance: self.variance + other.variance }
    }
}

/// What is left of a change without a part of it, measured apart.
impl Sub for Ratio {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + other.towards(-1.0)
    }
}
