//! How many iterations to count, so that the count for one does not depend on that choice.

use super::dump::Costs;

/// Enough instructions to average out hash seeds and the allocator's state.
const ENOUGH: f64 = 1e6;
/// Two readings of one benchmark must agree this well, or a 2% gate on them would cry wolf.
const TOLERANCE: f64 = 0.005;
/// What the iterations are multiplied by, each time the readings disagree.
const GROWTH: [u64; 3] = [1, 4, 16];
/// Instructions to run in a closure before counting. A CPU takes about a fifth of one of
/// criterion's samples over them.
const LEAD_IN: f64 = 1e8;
/// The same for a count that only explains a change, where time matters more.
const BRIEF_LEAD_IN: f64 = 1e7;

/// The costs of one call, over all its iterations.
pub struct Call {
    pub costs: Costs,
    /// They include set-up that is done once a call.
    pub self_timed: bool,
}

pub struct Count {
    /// For one iteration.
    pub costs: Costs,
    /// How far apart the last two readings were, as a fraction, if that is too far.
    pub unsteady: Option<f64>,
}

/// How far apart two readings may be. A count that only explains a change need not be finer than a tenth of it.
pub fn tolerance(explained_change: f64) -> f64 {
    TOLERANCE.max(explained_change.min(1.0) / 10.0)
}

/// How many iterations to run uncounted, so that what the closure makes, such as a cache, is as
/// warm as it is under criterion. `sample` is how many criterion would run in all.
///
/// Where it can, this follows from `first`, the costs of a closure's first iteration, and not from times.
pub fn lead_in<E>(
    sample: u64,
    gates: bool,
    first: impl FnOnce() -> Result<Costs, E>,
) -> Result<u64, E> {
    if sample < 2 {
        return Ok(0);
    }
    let instructions = if gates { LEAD_IN } else { BRIEF_LEAD_IN };
    let wanted = ((instructions / total(&first()?).max(1.0)) as u64).min(sample / 2);
    Ok(wanted.checked_ilog2().map_or(0, |power| 1 << power))
}

/// Counts an iteration, in calls of at most about `most` iterations.
///
/// A call of one iteration is subtracted from a longer one, which cancels whatever a call costs
/// once: the clock, and the set-up inside `iter_custom`. The lengths follow from the counts, not
/// from times, so the same code is counted the same way on every machine.
pub fn count<E>(
    most: u64,
    tolerance: f64,
    mut call: impl FnMut(u64) -> Result<Call, E>,
) -> Result<Count, E> {
    let one = call(1)?;
    let enough = ((ENOUGH / total(&one.costs).max(1.0)).ceil() as u64).next_power_of_two();
    let most = 1 << most.max(1).ilog2();
    let mut lengths = GROWTH.map(|growth| (enough * growth).min(most)).to_vec();
    lengths.dedup();

    let mut count = Count { costs: Costs::new(), unsteady: None };
    for length in lengths {
        let readings = if enough == 1 && length == 1 && !one.self_timed {
            // Beside so many instructions, what a call costs once is nothing.
            [one.costs.clone(), call(1)?.costs]
        } else {
            let share = 1.0 / length as f64;
            let mut reading =
                || Ok(weighted([(&call(length + 1)?.costs, share), (&one.costs, -share)]));
            [reading()?, reading()?]
        };
        let [first, second] = readings.each_ref().map(total);
        let gap = (first - second).abs() / first.abs().max(second.abs()).max(1.0);
        let costs = weighted(readings.each_ref().map(|reading| (reading, 0.5)));
        count = Count { costs, unsteady: (gap > tolerance).then_some(gap) };
        if count.unsteady.is_none() {
            break;
        }
    }
    Ok(count)
}

pub fn total(costs: &Costs) -> f64 {
    costs.values().sum()
}

fn weighted(terms: [(&Costs, f64); 2]) -> Costs {
    let mut sum = Costs::new();
    for (costs, weight) in terms {
        for (address, cost) in costs {
            *sum.entry(address.clone()).or_default() += cost * weight;
        }
    }
    sum
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use paceline_profile::Address;

    use super::*;

    fn counted(most: u64, self_timed: bool, mut cost: impl FnMut(f64) -> f64) -> (f64, bool) {
        let call = |iterations: u64| {
            assert!(iterations <= most + 1);
            let costs = [(Address { object: None, value: 1 }, cost(iterations as f64))].into();
            Ok::<_, Infallible>(Call { costs, self_timed })
        };
        let Ok(count) = count(most, TOLERANCE, call);
        (total(&count.costs), count.unsteady.is_none())
    }

    #[test]
    fn the_count_is_the_same_however_many_iterations_fit() {
        for most in [1, 7, 1000, 1 << 40] {
            assert_eq!(counted(most, false, |iterations| 150.0 + 12.0 * iterations), (12.0, true));
        }
    }

    #[test]
    fn a_wobble_that_would_spoil_a_gate_still_explains_a_large_change() {
        let is_kept = |change| {
            let mut wobble = 0.005;
            let call = |iterations: u64| {
                wobble = -wobble;
                let costs = [(
                    Address { object: None, value: 1 },
                    2e6 * iterations as f64 * (1.0 + wobble),
                )]
                .into();
                Ok::<_, Infallible>(Call { costs, self_timed: false })
            };
            count(16, tolerance(change), call).is_ok_and(|count| count.unsteady.is_none())
        };
        assert_eq!([0.0, 0.03, 0.5].map(is_kept), [false, false, true]);
    }

    #[test]
    fn the_set_up_inside_iter_custom_cancels() {
        assert_eq!(counted(100, true, |iterations| 5e7 + 300.0 * iterations), (300.0, true));
    }

    #[test]
    fn readings_that_disagree_are_lengthened_and_then_given_up() {
        let alternating = |share_of: fn(f64) -> f64| {
            let mut sign = 1.0;
            move |iterations: f64| {
                sign = -sign;
                2e6 * (iterations + sign * 0.02 * share_of(iterations))
            }
        };
        let (count, steady) = counted(1000, false, alternating(|_| 1.0));
        assert!(steady && (count / 2e6 - 1.0).abs() < TOLERANCE, "{count}");
        assert!(!counted(1000, false, alternating(|iterations| iterations)).1);
    }
}
