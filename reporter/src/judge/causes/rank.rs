//! Which functions' changes are real, and how much of the whole each explains.

use paceline_model::baseline::OTHER_FUNCTIONS;
use paceline_model::metric::name;
use paceline_model::{Benchmark, PartKind};
use paceline_profile::names;

use super::confirmed::ConfirmedChange;
use super::profile::{Function, FunctionCosts};
use crate::comparison::{Cause, Presence};

const MAX_CAUSES: usize = 5;
/// Below this, not even the first function is worth naming.
const MIN_FIRST_SHARE: f64 = 0.25;
const MIN_SHARE: f64 = 0.05;
/// How many standard errors of sampling a change must exceed. Noise passes that one way in about
/// 1 function of 4,000, and a profile has many.
const STANDARD_ERRORS: f64 = 3.5;
/// A busy neighbour slows some functions more than others, by up to about this much.
const UNEVEN_DRIFT: f64 = 0.15;
/// The error of an imported profile without sample counts: two ticks of a 100 Hz timer.
const IMPORTED_ERROR_SECONDS: f64 = 0.02;

/// One function's change, positive in the verdict's direction.
struct CostChange<'a> {
    name: &'a str,
    function: Function<'a>,
    /// The part of the change that did not just move here from another function.
    net: f64,
    error: f64,
    stands_out: bool,
}

/// Ranks by counted instructions, which have no noise.
pub fn exact(function_costs: &FunctionCosts, confirmed: &ConfirmedChange) -> Option<Vec<Cause>> {
    let whole = function_costs.whole;
    let changes = function_costs.functions.iter().map(|(name, function)| {
        let difference = function.head.value - function.base.value;
        let rest =
            (whole.head.value - function.head.value) / (whole.base.value - function.base.value);
        // When everything grows alike there is more work, and the largest is not to blame for it.
        let leads = confirmed.along(function.head.value / function.base.value)
            > 1.5 * confirmed.along(rest);
        let stands_out = leads || function.base.value >= 0.5 * whole.base.value;
        CostChange {
            name,
            function: *function,
            net: difference * confirmed.direction,
            error: 0.0,
            stands_out,
        }
    });
    causes(
        changes.collect(),
        (whole.head.value - whole.base.value) * confirmed.direction,
        function_costs,
        confirmed,
    )
}

/// Ranks by sampled time, where the machine's speed can differ between the two sides' passes.
pub fn sampled(function_costs: &FunctionCosts, confirmed: &ConfirmedChange) -> Option<Vec<Cause>> {
    // Hardware counts instructions for the whole alone, and samples are all there is to divide it.
    let by_instructions = confirmed.metric == name::INSTRUCTIONS;
    let ratio =
        confirmed.time_ratio.or(confirmed.ratio(name::INSTRUCTIONS).filter(|_| by_instructions))?;
    let whole = function_costs.whole;
    let sampled_ratio = whole.head.value / whole.base.value;
    // The verdict's ratio is the better one, so the samples only divide it up.
    let scale = ratio / sampled_ratio;
    // The change could be in the kernel, which is not sampled, unless the samples saw it too.
    let drift: f64 = if confirmed.paired { 0.1 } else { 0.25 };
    let whole_confirms = by_instructions
        || confirmed.along(sampled_ratio) >= drift.max(0.5 * confirmed.along(ratio));

    let changes = function_costs.functions.iter().map(|(name, function)| {
        let (base, head) = (function.base.value, function.head.value * scale);
        let error = sampling_error(function, &whole, scale);
        let rest = (whole.head.value * scale - head) / (whole.base.value - base);
        let (base_share, head_share) =
            (base / whole.base.value, function.head.value / whole.head.value);
        let gains_share = (head_share - base_share) * confirmed.direction
            > STANDARD_ERRORS * share_error(function, &whole)
            && confirmed.along(head / base) - confirmed.along(rest) > UNEVEN_DRIFT;
        // With no rest to speak of, there is no share to gain.
        let is_the_whole = base_share.min(head_share) >= 0.8 && whole_confirms;
        let difference = head - base;
        let stands_out = gains_share || is_the_whole;
        CostChange {
            name,
            function: *function,
            net: difference * confirmed.direction,
            error,
            stands_out,
        }
    });
    causes(
        changes.collect(),
        whole.base.value * (ratio - 1.0) * confirmed.direction,
        function_costs,
        confirmed,
    )
}

/// New work can slow its neighbours, through the caches and the branch predictor, by more than it
/// costs itself. They are not what a reviewer can mend, so they go after it.
pub fn changed_work_first(by_time: &mut [Cause], by_instructions: &[Cause]) {
    by_time.sort_by_key(|cause| {
        let is_counted = by_instructions.first().is_some_and(|it| it.function == cause.function);
        !(cause.share >= MIN_FIRST_SHARE && (is_counted || cause.presence != Presence::Both))
    });
}

/// The standard error of the change in a function's time, given the sides' totals.
fn sampling_error(function: &Function, whole: &Function, scale: f64) -> f64 {
    share_error(function, whole) * (whole.base.value * whole.head.value * scale).sqrt()
}

/// The standard error of the change in a function's share of the samples.
fn share_error(function: &Function, whole: &Function) -> f64 {
    let (base, head) = (whole.base.samples, whole.head.samples);
    if base == 0.0 || head == 0.0 {
        return IMPORTED_ERROR_SECONDS / (whole.base.value * whole.head.value).sqrt();
    }
    // The added samples keep the error above zero at shares of none and all.
    let share = (function.base.samples + function.head.samples + 1.0) / (base + head + 2.0);
    (share * (1.0 - share) * (1.0 / base + 1.0 / head)).sqrt()
}

fn causes(
    mut changes: Vec<CostChange>,
    whole: f64,
    function_costs: &FunctionCosts,
    confirmed: &ConfirmedChange,
) -> Option<Vec<Cause>> {
    if whole <= 0.0 {
        return None;
    }
    let mut nets = Vec::from_iter(changes.iter().map(|it| (it.net, it.error)));
    cancel_transfers(&mut nets, whole);
    changes.iter_mut().zip(nets).for_each(|(it, net)| (it.net, it.error) = net);
    changes.retain(|it| it.stands_out && it.net > STANDARD_ERRORS * it.error);
    changes.sort_by(|left, right| right.net.total_cmp(&left.net));
    // Noise must not let the parts add up to more than the whole.
    let fit = (whole / changes.iter().map(|it| it.net).sum::<f64>()).min(1.0);
    changes.iter_mut().for_each(|it| it.net *= fit);
    // Unresolved code in a library still tells where to look. In the executable it does not.
    let is_vague = |name: &str| name == names::unresolved(None) || name == OTHER_FUNCTIONS;
    let first = changes.first().filter(|first| !is_vague(first.name))?;
    let causes = changes.iter().take_while(|it| it.net >= MIN_SHARE * whole).take(MAX_CAUSES);
    (first.net >= MIN_FIRST_SHARE * whole)
        .then(|| causes.map(|it| cause(it, it.net / whole, function_costs, confirmed)).collect())
}

/// Renaming, splitting or no longer inlining a function moves cost without changing it. So each
/// large change against the verdict is set against those with it that are nearest in size.
///
/// Each change is positive in the verdict's direction, and has its standard error.
pub fn cancel_transfers(changes: &mut [(f64, f64)], whole: f64) {
    let is_large = |(net, error): &&(f64, f64)| -net > (MIN_FIRST_SHARE * whole).max(2.0 * error);
    let mut losses: Vec<_> =
        changes.iter().filter(is_large).map(|(net, error)| (-net, *error)).collect();
    losses.sort_by(|left, right| right.0.total_cmp(&left.0));
    for (mut loss, error) in losses {
        while loss > 2.0 * error {
            let distance = |(net, _): &(f64, f64)| (net / loss).ln().abs();
            let gains = changes.iter_mut().filter(|(net, _)| *net > 0.0);
            let Some((gain, gain_error)) = gains.min_by(|a, b| distance(a).total_cmp(&distance(b)))
            else {
                return;
            };
            let moved = gain.min(loss);
            *gain -= moved;
            *gain_error = gain_error.hypot(error);
            loss -= moved;
        }
    }
}

fn cause(
    change: &CostChange,
    share: f64,
    function_costs: &FunctionCosts,
    confirmed: &ConfirmedChange,
) -> Cause {
    // By any measure: what sampling missed, Callgrind may have seen.
    let seen_in =
        |side: &Benchmark| side.parts_of(PartKind::Function).any(|it| it.name == change.name);
    let part = change.function.head.part.or(change.function.base.part);
    let mut location = part.and_then(|part| part.location.clone());
    let presence = match (seen_in(confirmed.base), seen_in(confirmed.head)) {
        (false, _) => Presence::New,
        (_, false) => Presence::Vanished,
        _ => Presence::Both,
    };
    if let Some(location) = &mut location {
        // Links go to the head, where the base's line numbers mean something else.
        location.in_repository &= change.function.head.part.is_some();
    }
    Cause {
        function: change.name.to_owned(),
        location,
        module: part.and_then(|part| part.module.clone()),
        presence,
        share,
        metric: function_costs.metric.to_owned(),
        unit: function_costs.unit.to_owned(),
        difference: change.net * confirmed.direction,
        ..Cause::default()
    }
}
