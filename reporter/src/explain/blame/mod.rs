//! Divides a change among functions, from both sides' stacks and what was edited. It is pure.
//!
//! 1. Each stack has one *owner*: its innermost edited function, or failing that the innermost
//!    that is the project's. So an owner is charged with all that it calls, no cost is charged
//!    twice, and the owners' changes add up to the whole.
//! 2. A function that is new in the source takes over its stacks from their owner, if it explains
//!    the owner's change. One that only received moved or renamed code does not.
//! 3. An owner is named if its change is more than the sampling noise. An edited function needs
//!    less evidence than one that nobody touched.
//!
//! For a change to the better, the sides swap roles, and "new" then means "removed".

mod beneath;
mod new_functions;
mod tally;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use paceline_host::observe::Activity;

use crate::cause::Beneath;
use crate::judge::cancel_transfers;
use crate::sides::{Sides, Which};
use tally::{Estimate, Tally};

const MAX_CAUSES: usize = 5;
/// Below this share of the change, not even the first function is worth naming.
const MIN_FIRST_SHARE: f64 = 0.2;
const MIN_SHARE: f64 = 0.05;
/// How many standard errors a change must exceed. Noise passes 2.5 in 1 function of 160, and few
/// are edited. It passes 3.5 in 1 of 4,000.
const ERRORS_IF_EDITED: f64 = 2.5;
const ERRORS_IF_UNEDITED: f64 = 3.5;
/// A busy neighbour slows some functions more than others, by up to about this much.
const UNEVEN_DRIFT: f64 = 0.15;

/// What is known of a function. Of those on a stack, the innermost with the highest role owns it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// The standard library's, or a shared library's.
    System,
    /// A dependency's that both sides share.
    Dependency,
    /// The project's, with the same source on both sides.
    Unedited,
    /// Only this side's source has it.
    OneSided,
    Edited,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub function: Arc<str>,
    pub role: Role,
    pub is_on_edited_line: bool,
}

/// The calls are outermost first, and there is at least one.
#[derive(Clone, Debug)]
pub struct Stack {
    pub calls: Vec<Call>,
    pub activity: Activity,
    pub cost: f64,
    /// Zero for a cost that was counted.
    pub samples: f64,
}

#[derive(Clone, Debug)]
pub struct Culprit {
    pub function: Arc<str>,
    /// The head's cost less the base's.
    pub difference: f64,
    pub beneath: Vec<Beneath>,
}

#[derive(Debug, Default)]
pub struct Blame {
    pub culprits: Vec<Culprit>,
    /// The first was edited or is new, and more samples would not change that it is first.
    pub is_settled: bool,
}

/// A stack, on the side that costs more or on the other, and the depth of its owner.
#[derive(Clone, Copy)]
struct Owned<'a> {
    stack: &'a Stack,
    is_costlier_side: bool,
    depth: usize,
}

struct Candidate<'a> {
    function: &'a Arc<str>,
    is_edited: bool,
    stacks: Vec<Owned<'a>>,
    /// The function that a new one took its stacks from.
    caller: Option<&'a Arc<str>>,
    tally: Tally,
    growth: Estimate,
}

/// `change` is the head's cost less the base's, in the unit of the stacks.
pub fn blame(stacks: Sides<&[Stack]>, change: f64) -> Blame {
    let costlier = if change > 0.0 { Which::Head } else { Which::Base };
    let owned = Which::BOTH.into_iter().flat_map(|side| {
        let is_costlier_side = side == costlier;
        stacks[side].iter().map(move |stack| Owned { stack, is_costlier_side, depth: owner(stack) })
    });
    let mut owned = Vec::from_iter(owned);
    charge_added_calls_to_their_callers(&mut owned);
    let (all, whole) = (Tally::of(&owned), change.abs());
    let mut candidates = candidates(owned, &all, whole);

    let mut growths =
        Vec::from_iter(candidates.iter().map(|it| (it.growth.value, it.growth.error)));
    cancel_transfers(&mut growths, whole);
    for (candidate, (value, error)) in candidates.iter_mut().zip(growths) {
        candidate.growth = Estimate { value, error };
    }
    let is_clear = |it: &Candidate| it.is_edited && it.is_significant(&all);
    let is_settled = candidates.iter().any(|it| {
        let growth = it.growth;
        is_clear(it)
            && (growth.value >= 0.6 * whole && growth.error <= 0.2 * whole
                || growth.value >= MIN_FIRST_SHARE * whole && growth.error <= 0.06 * whole)
    });
    candidates.iter_mut().for_each(|it| it.sharpen_by_edited_lines(&all));

    let (mut named, doubtful): (Vec<_>, Vec<_>) =
        candidates.into_iter().partition(|it| it.is_significant(&all));
    named.retain(|it| it.growth.value >= MIN_SHARE * whole);
    if named.iter().all(|it| it.growth.value < MIN_FIRST_SHARE * whole) {
        named = Vec::from_iter(only_possible_edit(doubtful, whole));
    }
    rank(&mut named, whole);
    named.truncate(MAX_CAUSES);
    // Noise must not let the parts add up to more than the whole.
    let fit = (whole / named.iter().map(|it| it.growth.value).sum::<f64>()).min(1.0);
    let culprit = |it: &Candidate| {
        let difference = (it.growth.value * fit).copysign(change);
        let beneath = beneath::parts(&it.stacks, difference);
        Culprit { function: Arc::clone(it.function), difference, beneath }
    };
    Blame { culprits: named.iter().map(culprit).collect(), is_settled }
}

fn owner(stack: &Stack) -> usize {
    let roles = || stack.calls.iter().map(|call| call.role);
    let innermost = roles().enumerate().max_by_key(|(_, role)| *role).map_or(0, |it| it.0);
    if stack.calls[innermost].role != Role::OneSided {
        return innermost;
    }
    // A new function has no cost on the other side to set against its own, and its caller has.
    let outermost = roles().position(|role| role == Role::OneSided).unwrap_or(innermost);
    roles().take(outermost).rposition(|role| role == Role::Unedited).unwrap_or(outermost)
}

/// An edit that adds a call of a function is to blame for that call, even if the function was
/// edited too, except for the lines that were edited in it.
fn charge_added_calls_to_their_callers(owned: &mut [Owned]) {
    let edited_callers = |it: &Owned<'_>| {
        let callers = it.stack.calls[..it.depth].iter().enumerate().rev();
        let is_edit = |call: &Call| call.role == Role::Edited && call.is_on_edited_line;
        Vec::from_iter(callers.filter(|(_, call)| is_edit(call)).map(|(depth, _)| depth))
    };
    // For each owner on the cheaper side, the functions that reach it from an edited line there.
    let mut known = BTreeMap::<_, BTreeSet<_>>::new();
    for it in owned.iter().filter(|it| !it.is_costlier_side) {
        let callers = edited_callers(it).into_iter().map(|depth| &it.stack.calls[depth].function);
        known.entry(&it.owner().function).or_default().extend(callers);
    }
    for it in owned.iter_mut().filter(|it| it.is_costlier_side && !it.owner().is_on_edited_line) {
        let Some(callers) = known.get(&it.owner().function) else { continue };
        let is_added = |depth: &usize| !callers.contains(&it.stack.calls[*depth].function);
        it.depth = edited_callers(it).into_iter().find(is_added).unwrap_or(it.depth);
    }
}

impl<'a> Owned<'a> {
    fn owner(&self) -> &'a Call {
        &self.stack.calls[self.depth]
    }
}

fn candidates<'a>(owned: Vec<Owned<'a>>, all: &Tally, whole: f64) -> Vec<Candidate<'a>> {
    let mut by_owner = BTreeMap::<_, Vec<_>>::new();
    owned.into_iter().for_each(|it| by_owner.entry(&it.owner().function).or_default().push(it));
    let mut merged = BTreeMap::<_, (Vec<_>, Option<_>)>::new();
    for (function, mut stacks) in by_owner {
        if let Some((heir, taken)) = new_functions::take_over(&mut stacks, all, whole) {
            let (stacks, caller) = merged.entry(heir).or_default();
            stacks.extend(taken);
            *caller = Some(function);
        }
        merged.entry(function).or_default().0.extend(stacks);
    }
    let candidate = |(function, (stacks, caller)): (_, (Vec<Owned<'a>>, _))| {
        let tally = Tally::of(&stacks);
        let is_edited =
            stacks.iter().any(|it| [Role::Edited, Role::OneSided].contains(&it.owner().role));
        Candidate { function, is_edited, caller, growth: tally.growth(all), tally, stacks }
    };
    merged.into_iter().map(candidate).collect()
}

impl Candidate<'_> {
    fn is_significant(&self, all: &Tally) -> bool {
        match self.is_edited {
            true => self.growth.exceeds(ERRORS_IF_EDITED),
            // When everything grows alike, the largest is not to blame for it.
            false => {
                self.growth.exceeds(ERRORS_IF_UNEDITED)
                    && (self.tally.outgrows_rest(all, UNEVEN_DRIFT) || self.tally.is_most_of(all))
            }
        }
    }

    /// A few added lines in a large function are measured far more precisely than all of it.
    fn sharpen_by_edited_lines(&mut self, all: &Tally) {
        let lines = on_edited_lines(&self.stacks).growth(all);
        let agrees = (lines.value - self.growth.value).abs() < 2.0 * self.growth.error;
        if agrees && lines.exceeds(ERRORS_IF_UNEDITED) && lines.error < self.growth.error / 2.0 {
            self.growth = lines;
        }
    }
}

fn on_edited_lines(stacks: &[Owned]) -> Tally {
    Tally::of(stacks.iter().filter(|it| it.owner().is_on_edited_line))
}

/// Where the noise hides the change: the edited function that could hold all of it, if the samples
/// make every other one much less likely.
fn only_possible_edit(mut candidates: Vec<Candidate>, whole: f64) -> Option<Candidate> {
    // The logarithm of how much likelier its samples are if it holds the whole change than none.
    let support =
        |it: &Candidate| whole * (it.growth.value - whole / 2.0) / it.growth.error.powi(2);
    candidates.retain(|it| {
        it.is_edited
            && it.tally.costlier() >= whole
            && it.growth.value + 2.0 * it.growth.error >= whole
    });
    candidates.sort_by(|left, right| support(left).total_cmp(&support(right)));
    let mut best = candidates.pop()?;
    let is_alone = candidates.last().is_none_or(|next| support(&best) - support(next) >= 2.0);
    best.growth.value = whole;
    is_alone.then_some(best)
}

/// New work can slow its neighbours, through the caches and the branch predictor, by more than it
/// costs itself. They are not what a reviewer can mend, so an edit that explains enough goes first.
fn rank(named: &mut Vec<Candidate>, whole: f64) {
    let leads = |it: &Candidate| it.is_edited && it.growth.value >= MIN_FIRST_SHARE * whole;
    named.sort_by(|left, right| {
        leads(right).cmp(&leads(left)).then(right.growth.value.total_cmp(&left.growth.value))
    });
    let first = named.first().map(|it| it.function);
    if let Some(index) = named.iter().position(|it| leads(it) && it.caller == first) {
        let heir = named.remove(index);
        named.insert(0, heir);
    }
}
