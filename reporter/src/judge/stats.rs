//! Estimates of a mean, with their uncertainty.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// The chance that the truth lies above, or below, a reported interval. That makes it a 95% one.
pub const INTERVAL_RISK: f64 = 0.025;
/// For normal noise, the standard deviation over the median absolute deviation: 1 / Φ⁻¹(3/4).
const DEVIATION_PER_MAD: f64 = 1.4826;

/// A mean that is known to within a standard error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub standard_error: f64,
    pub degrees_of_freedom: f64,
}

impl Estimate {
    /// The plain mean. It takes two values to say how uncertain that is.
    pub fn mean(values: &[f64]) -> Option<Self> {
        Self::trimmed_mean(values, 0.0)
    }

    /// The mean without `share` of the values at each end, with Tukey and McLaughlin's error.
    pub fn trimmed_mean(values: &[f64], share: f64) -> Option<Self> {
        let mut sorted = values.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let cut = (sorted.len() as f64 * share) as usize;
        let kept = &sorted[cut..sorted.len() - cut];
        let [lowest, .., highest] = *kept else { return None };
        let winsorised: Vec<f64> =
            sorted.iter().map(|value| value.clamp(lowest, highest)).collect();
        let centre = mean(&winsorised);
        let squares: f64 = winsorised.iter().map(|value| (value - centre).powi(2)).sum();
        let count = kept.len() as f64;
        Some(Self {
            value: mean(kept),
            standard_error: (squares / (count * (count - 1.0))).sqrt(),
            degrees_of_freedom: count - 1.0,
        })
    }

    /// The mean of values with positive weights.
    pub fn weighted_mean(values: &[(f64, f64)]) -> Option<Self> {
        let count = values.len() as f64;
        let total: f64 = values.iter().map(|(_, weight)| weight).sum();
        let value = values.iter().map(|(value, weight)| value * weight).sum::<f64>() / total;
        // A heavy value pulls the mean towards itself, which would hide its own distance from it.
        let squares: f64 = values
            .iter()
            .map(|(each, weight)| {
                ((each - value) * weight / total).powi(2) / (1.0 - weight / total)
            })
            .sum();
        (count >= 2.0).then(|| Self {
            value,
            standard_error: squares.sqrt(),
            degrees_of_freedom: count - 1.0,
        })
    }

    /// The sum of two estimates whose errors are unrelated.
    pub fn plus(self, other: Self) -> Self {
        Self {
            value: self.value + other.value,
            standard_error: self.standard_error.hypot(other.standard_error),
            degrees_of_freedom: self.degrees_of_freedom.min(other.degrees_of_freedom),
        }
    }

    /// The interval that the true mean lies above, or below, with a chance of `risk` each.
    pub fn interval(&self, risk: f64) -> (f64, f64) {
        let student = StudentsT::new(0.0, 1.0, self.degrees_of_freedom)
            .expect("the degrees of freedom are positive");
        let margin = -student.inverse_cdf(risk) * self.standard_error;
        (self.value - margin, self.value + margin)
    }
}

/// The mean of at least one value.
pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The median of at least one value.
pub fn median(mut values: Vec<f64>) -> f64 {
    let (middle, is_even) = (values.len() / 2, values.len().is_multiple_of(2));
    let (below, &mut upper, _) = values.select_nth_unstable_by(middle, f64::total_cmp);
    let lower = if is_even { below.iter().copied().fold(f64::MIN, f64::max) } else { upper };
    lower.midpoint(upper)
}

/// The standard deviation of at least one value, as their median absolute deviation gives it for
/// normal noise. Outliers barely move it.
pub fn robust_deviation(values: &[f64]) -> f64 {
    let centre = median(values.to_vec());
    DEVIATION_PER_MAD * median(values.iter().map(|value| (value - centre).abs()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_matches_the_t_table() {
        // Mean 3, standard error √0.5, and t(4) leaves 2.5% beyond 2.7764.
        let (low, high) = Estimate::mean(&[1.0, 2.0, 3.0, 4.0, 5.0]).unwrap().interval(0.025);
        assert!((low - 1.0368).abs() < 1e-3 && (high - 4.9632).abs() < 1e-3, "{low} {high}");
    }

    #[test]
    fn a_median_lies_between_the_middle_values() {
        assert_eq!([median(vec![9.0, -1.0, 4.0, 2.0]), median(vec![3.0, 1.0, 2.0])], [3.0, 2.0]);
    }

    #[test]
    fn trimming_sheds_an_outlier() {
        let estimate = Estimate::trimmed_mean(&[1.0, 2.0, 3.0, 4.0, 500.0], 0.2).unwrap();
        assert_eq!((estimate.value, estimate.degrees_of_freedom), (3.0, 2.0));
        assert!((estimate.standard_error - (4.0_f64 / 6.0).sqrt()).abs() < 1e-12);
    }

    #[test]
    fn equal_weights_give_the_plain_mean() {
        let (weighted, plain) = (
            Estimate::weighted_mean(&[(1.0, 7.0), (2.0, 7.0), (6.0, 7.0)]).unwrap(),
            Estimate::mean(&[1.0, 2.0, 6.0]).unwrap(),
        );
        assert_eq!(weighted.value, 3.0);
        assert!((weighted.standard_error - plain.standard_error).abs() < 1e-12);
    }

    #[test]
    fn one_value_has_no_interval() {
        assert_eq!(Estimate::mean(&[1.0]), None);
        assert_eq!(Estimate::mean(&[]), None);
    }
}
