//! The cost of some stacks on both sides, and how well the samples pin down its change.

use super::Owned;

/// One function's share of a benchmark differs by about this fraction from process to process.
const PROCESS_VARIATION: f64 = 0.02;
/// From this share on, there is no rest to measure a function's growth against.
const NEARLY_ALL: f64 = 0.8;

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub value: f64,
    /// The standard error.
    pub error: f64,
}

impl Estimate {
    pub fn exceeds(self, errors: f64) -> bool {
        self.value > errors * self.error
    }
}

#[derive(Clone, Copy, Default)]
struct Sum {
    cost: f64,
    /// As if each stack's samples were a Poisson count.
    variance: f64,
}

/// The cheaper side, and then the costlier.
#[derive(Clone, Copy, Default)]
pub struct Tally([Sum; 2]);

impl Tally {
    pub(super) fn of<'a, 'b: 'a>(stacks: impl IntoIterator<Item = &'a Owned<'b>>) -> Self {
        let mut tally = Self::default();
        stacks.into_iter().for_each(|it| tally.add(it));
        tally
    }

    pub(super) fn add(&mut self, Owned { stack, is_costlier_side, .. }: &Owned) {
        let sum = &mut self.0[usize::from(*is_costlier_side)];
        sum.cost += stack.cost;
        sum.variance += if stack.samples > 0.0 { stack.cost.powi(2) / stack.samples } else { 0.0 };
    }

    pub fn cheaper(&self) -> f64 {
        self.0[0].cost
    }

    pub fn costlier(&self) -> f64 {
        self.0[1].cost
    }

    /// The sides' totals, `all`, were timed. Only the shares of them rest on samples.
    pub fn growth(&self, all: &Self) -> Estimate {
        let variance = |(part, all): (&Sum, &Sum)| {
            if all.variance == 0.0 {
                return 0.0;
            }
            let share = part.cost / all.cost;
            let sampling = (1.0 - share).powi(2) * part.variance
                + share.powi(2) * (all.variance - part.variance).max(0.0);
            // One more sample's worth keeps the error above zero at shares of none and all.
            sampling
                + (all.variance / all.cost).powi(2)
                + (PROCESS_VARIATION * part.cost * (1.0 - share)).powi(2)
        };
        let error = self.0.iter().zip(&all.0).map(variance).sum::<f64>().sqrt();
        Estimate { value: self.costlier() - self.cheaper(), error }
    }

    /// Whether it grew by a factor that is larger than all the rest's, by this logarithm.
    pub fn outgrows_rest(&self, all: &Self, margin: f64) -> bool {
        let rest = (all.costlier() - self.costlier()) / (all.cheaper() - self.cheaper());
        (self.costlier() / self.cheaper() / rest).ln() > margin
    }

    pub fn is_most_of(&self, all: &Self) -> bool {
        self.0.iter().zip(&all.0).all(|(part, all)| part.cost >= NEARLY_ALL * all.cost)
    }
}
