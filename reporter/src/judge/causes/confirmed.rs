//! A slower or faster row, and how each of its metrics moved against the verdict's direction.

use paceline_model::metric::name;
use paceline_model::{Benchmark, display};

use crate::comparison::{Row, Verdict};

/// A count that moved less than this has not changed.
const MIN_CHANGE: f64 = 0.002;

/// The change that is to be explained.
pub struct ConfirmedChange<'a> {
    pub base: &'a Benchmark,
    pub head: &'a Benchmark,
    /// The metric that decided the verdict.
    pub metric: &'a str,
    /// 1 for slower and −1 for faster.
    pub direction: f64,
    /// The head's time over the base's, when time decided.
    pub time_ratio: Option<f64>,
    /// The sides took turns, so the machine drifted little between them.
    pub paired: bool,
}

impl<'a> ConfirmedChange<'a> {
    pub fn of(row: &'a Row) -> Option<Self> {
        let direction = match row.verdict {
            Verdict::Slower => 1.0,
            Verdict::Faster => -1.0,
            _ => return None,
        };
        let (base, head) = (row.base.as_ref()?, row.head.as_ref()?);
        let metric = row.metric.as_str();
        let mut confirmed =
            Self { base, head, metric, direction, time_ratio: None, paired: row.rounds > 0 };
        if [name::TIME, name::CPU_TIME].contains(&metric) {
            // The verdict's estimate is the better one, but it is per unit where the work changed.
            let estimate = row.change.filter(|_| base.throughput == head.throughput);
            let ratio =
                estimate.map(|change| 1.0 + change.estimate).or_else(|| confirmed.ratio(metric));
            confirmed.time_ratio = ratio.filter(|ratio| confirmed.along(*ratio) > 0.0);
        }
        Some(confirmed)
    }

    /// Both sides' values, if they can be compared.
    pub fn values(&self, metric: &str) -> Option<(f64, f64)> {
        let (base, head) = (self.base.metrics.get(metric)?, self.head.metrics.get(metric)?);
        base.is_comparable_with(head).then_some((base.value, head.value))
    }

    pub fn ratio(&self, metric: &str) -> Option<f64> {
        self.values(metric).map(|(base, head)| head / base).filter(|ratio| ratio.is_finite())
    }

    /// How far a ratio goes in the verdict's direction, on a scale where up and down are alike.
    pub fn along(&self, ratio: f64) -> f64 {
        ratio.ln() * self.direction
    }

    /// How much of the change in time this metric's change would account for.
    pub fn accounted_for_by(&self, metric: &str) -> Option<f64> {
        let (base, head) = self.values(metric)?;
        let moved = if base == head { 0.0 } else { self.along(head / base) };
        Some(match self.time_ratio {
            Some(time_ratio) => moved / self.along(time_ratio),
            // A count decided, so there is no time to measure it against.
            None => f64::from(moved >= MIN_CHANGE),
        })
    }

    /// As in `instructions +5.1%`.
    pub fn figure(&self, label: &str, metric: &str) -> Option<String> {
        let (base, head) = self.values(metric)?;
        // Allocations can grow a thousandfold, which a percentage tells badly.
        Some(if base == 0.0 || head >= 10.0 * base && metric == name::ALLOCATIONS {
            let unit = &self.head.metrics[metric].unit;
            let [base, head] = [base, head].map(|value| display::quantity(value, unit));
            format!("{label} {base} → {head}")
        } else {
            format!("{label} {}", display::change(head / base - 1.0))
        })
    }
}
