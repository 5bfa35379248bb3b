//! Finds the new function, among those that an owner calls, that explains the owner's change.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::tally::Tally;
use super::{ERRORS_IF_EDITED, MIN_FIRST_SHARE, Owned, Role, on_edited_lines};

/// An inner function explains an outer one's change from this share of it on.
const MOST: f64 = 2.0 / 3.0;

type Name<'a> = &'a Arc<str>;

/// Removes the stacks of that function from one owner's, and returns them with its name.
pub fn take_over<'a>(
    stacks: &mut Vec<Owned<'a>>,
    all: &Tally,
    whole: f64,
) -> Option<(Name<'a>, Vec<Owned<'a>>)> {
    let successors = successors(stacks);
    // The new functions that a stack counts for, each with its depth.
    let passes_through = |owned: &Owned<'a>| -> BTreeMap<Name<'a>, usize> {
        let mut inside = one_sided(owned);
        match owned.is_costlier_side {
            true => inside.collect(),
            false => {
                let replaced =
                    inside.next().and_then(|(it, depth)| Some((*successors.get(it)?, depth)));
                replaced.into_iter().collect()
            }
        }
    };
    let mut found = BTreeMap::<Name, (Tally, f64)>::new();
    for owned in stacks.iter() {
        for (function, depth) in passes_through(owned) {
            let (tally, depths) = found.entry(function).or_default();
            tally.add(owned);
            if owned.is_costlier_side {
                *depths += (depth - owned.depth) as f64 * owned.stack.cost;
            }
        }
    }
    let owner = Tally::of(stacks.iter()).growth(all);
    let lines = on_edited_lines(stacks).growth(all);
    found.retain(|_, (tally, _)| {
        let own = tally.growth(all);
        let noise = own.error.hypot(owner.error);
        let was_moved_there = own.value - owner.value > 0.5 * whole + 3.0 * noise;
        let explains_owner = own.value + 2.0 * own.error >= 0.5 * owner.value;
        // What a new call does to the speed of the lines around it is that call's doing too.
        let explains_edit = own.value + own.error >= MIN_FIRST_SHARE * whole
            && lines.value > 0.0
            && own.value >= MOST * lines.value;
        own.exceeds(ERRORS_IF_EDITED) && !was_moved_there && (explains_owner || explains_edit)
    });
    let growth = |tally: &Tally| tally.costlier() - tally.cheaper();
    let largest = found.values().map(|(tally, _)| growth(tally)).reduce(f64::max)?;
    let mean_depth = |(tally, depths): &(Tally, f64)| depths / tally.costlier();
    let enough = found.iter().filter(|(_, (tally, _))| growth(tally) >= MOST * largest);
    let (heir, _) = enough.max_by(|a, b| mean_depth(a.1).total_cmp(&mean_depth(b.1)))?;

    let mut taken = Vec::new();
    stacks.retain(|owned| {
        let depth = passes_through(owned).get(heir).copied();
        taken.extend(depth.map(|depth| Owned { depth, ..*owned }));
        depth.is_none()
    });
    Some((heir, taken))
}

/// The functions below the owner that only this side has, outermost first, with their depths.
fn one_sided<'a>(owned: &Owned<'a>) -> impl Iterator<Item = (Name<'a>, usize)> + use<'a> {
    let calls = owned.stack.calls.iter().enumerate().skip(owned.depth + 1);
    let calls = calls.filter(|(_, call)| call.role == Role::OneSided);
    calls.map(|(depth, call)| (&call.function, depth))
}

/// For each function that the owner no longer calls, the new one that is nearest to it in cost.
fn successors<'a>(stacks: &[Owned<'a>]) -> BTreeMap<Name<'a>, Name<'a>> {
    let mut costs = [BTreeMap::<Name, f64>::new(), BTreeMap::new()];
    for owned in stacks {
        if let Some((function, _)) = one_sided(owned).next() {
            *costs[usize::from(owned.is_costlier_side)].entry(function).or_default() +=
                owned.stack.cost;
        }
    }
    let [gone, new] = costs;
    let successor = |(function, cost): (Name<'a>, f64)| {
        let distance = |other: &f64| (other / cost).ln().abs();
        let (nearest, _) = new.iter().min_by(|a, b| distance(a.1).total_cmp(&distance(b.1)))?;
        Some((function, *nearest))
    };
    gone.into_iter().filter_map(successor).collect()
}
