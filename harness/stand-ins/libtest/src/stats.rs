//! The statistics that libtest and `bencher` make public. Paceline judges with none of them.

use crate::functions::Timed;

/// Makes the median absolute deviation of a normal distribution equal its standard deviation.
const NORMAL_SCALE: f64 = 1.4826;

pub trait Stats {
    fn sum(&self) -> f64;
    fn mean(&self) -> f64;
    /// Of a sample, so it divides by one less than the count.
    fn var(&self) -> f64;
    fn median_abs_dev(&self) -> f64;
    /// It interpolates between the two nearest values.
    fn percentile(&self, percent: f64) -> f64;

    fn min(&self) -> f64 {
        self.percentile(0.0)
    }

    fn max(&self) -> f64 {
        self.percentile(100.0)
    }

    fn median(&self) -> f64 {
        self.percentile(50.0)
    }

    fn std_dev(&self) -> f64 {
        self.var().sqrt()
    }

    fn std_dev_pct(&self) -> f64 {
        100.0 * self.std_dev() / self.mean()
    }

    fn median_abs_dev_pct(&self) -> f64 {
        100.0 * self.median_abs_dev() / self.median()
    }

    fn quartiles(&self) -> (f64, f64, f64) {
        [25.0, 50.0, 75.0].map(|percent| self.percentile(percent)).into()
    }

    fn iqr(&self) -> f64 {
        self.percentile(75.0) - self.percentile(25.0)
    }
}

impl Stats for [f64] {
    fn sum(&self) -> f64 {
        self.iter().sum()
    }

    fn mean(&self) -> f64 {
        self.sum() / self.len() as f64
    }

    fn var(&self) -> f64 {
        let (mean, freedom) = (self.mean(), self.len().max(2) - 1);
        self.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / freedom as f64
    }

    fn median_abs_dev(&self) -> f64 {
        let median = self.median();
        NORMAL_SCALE * Vec::from_iter(self.iter().map(|value| (value - median).abs())).median()
    }

    fn percentile(&self, percent: f64) -> f64 {
        let mut sorted = self.to_vec();
        sorted.sort_by(f64::total_cmp);
        let place = percent / 100.0 * (sorted.len() - 1) as f64;
        let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
        below + (above - below) * place.fract()
    }
}

macro_rules! summary {
    ($($field:ident: $kind:ty),+) => {
        /// Each field is the [`Stats`] method of its name.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct Summary {
            $(pub $field: $kind),+
        }

        impl Summary {
            pub fn new(samples: &[f64]) -> Self {
                Self { $($field: Stats::$field(samples)),+ }
            }
        }
    };
}

summary! {
    sum: f64, min: f64, max: f64, mean: f64, median: f64, var: f64, std_dev: f64, std_dev_pct: f64,
    median_abs_dev: f64, median_abs_dev_pct: f64, quartiles: (f64, f64, f64), iqr: f64
}

impl From<Timed> for Summary {
    fn from(timed: Timed) -> Self {
        Self::new(&[timed.nanoseconds / timed.iterations.max(1) as f64])
    }
}

/// Moves the values in each tail of `percent` to that tail's edge.
pub fn winsorize(samples: &mut [f64], percent: f64) {
    let (low, high) = (samples.percentile(percent), samples.percentile(100.0 - percent));
    samples.iter_mut().for_each(|value| *value = f64::min(f64::max(*value, low), high));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_has_the_textbook_values() {
        let mut samples = [9.0, 1.0, 3.0, 7.0];
        let summary = Summary::new(&samples);
        assert_eq!((summary.min, summary.max, summary.mean), (1.0, 9.0, 5.0));
        assert_eq!((summary.quartiles, summary.var), ((2.5, 5.0, 7.5), 40.0 / 3.0));
        assert_eq!(summary.median_abs_dev, 3.0 * NORMAL_SCALE);
        winsorize(&mut samples, 25.0);
        assert_eq!(samples, [7.5, 2.5, 3.0, 7.0]);
    }
}
