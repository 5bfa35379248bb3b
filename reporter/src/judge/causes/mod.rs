//! From two sides' counts and function costs to the kind of change and the functions behind it.
//!
//! Two builds that took turns have their causes from `explain`, which has their source. Stored runs
//! have only each function's self cost, and those are ranked here.
//!
//! A wrong name is worse than none, so every rule here prefers to say that nothing stands out.

mod confirmed;
mod kind;
mod profile;
mod rank;
#[cfg(test)]
mod tests;

use paceline_model::metric::name;
use paceline_profile::names;

use crate::comparison::{Cause, ChangeKind, Explanation, Presence, Row};
use confirmed::ConfirmedChange;
use profile::FunctionCosts;
pub use rank::cancel_transfers;

const NO_CAUSE: &str = "no function stands out";

/// Sets `causes` and `explanation` on a slower or faster row, from its `base` and `head`.
pub fn explain(row: &mut Row) {
    explain_with(row, None);
}

/// The same, where `blamed` is what the sides' stacks and sources have shown.
pub fn explain_with(row: &mut Row, blamed: Option<&Vec<Cause>>) {
    let Some(confirmed) = ConfirmedChange::of(row) else { return };
    let (kind, figures) = kind::classify(&confirmed);
    // A count's threshold may since have given the row another verdict than its time did.
    let fits = |cause: &Cause| {
        cause.difference * confirmed.direction > 0.0
            && [name::TIME, &cause.metric].contains(&confirmed.metric)
    };
    let (causes, remark) = match (blamed.filter(|causes| causes.iter().all(fits)), kind) {
        (Some(causes), _) => (causes.clone(), causes.is_empty().then(|| NO_CAUSE.to_owned())),
        // Functions' self costs are CPU time, which is not what changed.
        (None, ChangeKind::Waiting) => {
            (Vec::new(), Some("no function's own work explains it".to_owned()))
        }
        (None, _) => blame(&confirmed),
    };
    let summary = figures.into_iter().chain(remark).collect::<Vec<_>>().join("; ");
    row.explanation = Some(Explanation { kind, summary });
    row.causes = causes;
}

/// The causes, and what must be said about them or about their absence.
fn blame(confirmed: &ConfirmedChange) -> (Vec<Cause>, Option<String>) {
    let exact = FunctionCosts::of(confirmed, name::INSTRUCTIONS);
    let sampled = FunctionCosts::of(confirmed, name::CPU_TIME);
    if exact.is_none() && sampled.is_none() {
        return (Vec::new(), Some("there are no function costs to compare".to_owned()));
    }
    // Exact costs go first, but only as far as instructions are what changed.
    let by_instructions = |least| {
        let accounted = confirmed.accounted_for_by(name::INSTRUCTIONS)?;
        rank::exact(exact.as_ref().filter(|_| accounted >= least)?, confirmed)
    };
    let by_time = || {
        let mut causes = rank::sampled(sampled.as_ref()?, confirmed)?;
        rank::changed_work_first(&mut causes, &by_instructions(0.0).unwrap_or_default());
        Some(causes)
    };
    let causes = by_instructions(0.5)
        .or_else(by_time)
        .or_else(|| by_instructions(kind::MIN_ACCOUNTED_SHARE));
    match causes {
        Some(mut causes) => {
            // That a profile lacks a function does not show that the source does.
            causes.iter_mut().for_each(|cause| cause.presence = Presence::Both);
            let remark = library_remark(&causes, confirmed);
            (causes, remark)
        }
        None => (Vec::new(), Some(NO_CAUSE.to_owned())),
    }
}

/// Says so when the change is mostly in code that is not the project's own.
fn library_remark(causes: &[Cause], confirmed: &ConfirmedChange) -> Option<String> {
    let first = causes.first()?;
    let is_alike = |cause: &&Cause| match &first.module {
        Some(_) => cause.module == first.module,
        None => names::is_standard(&cause.function),
    };
    if causes.iter().filter(is_alike).map(|cause| cause.share).sum::<f64>() < 0.5 {
        return None;
    }
    let library = first.module.as_deref().unwrap_or("the standard library");
    Some(match profile::caller_of(&first.function, confirmed) {
        Some(caller) => format!("mostly in {library}, called from {caller}"),
        None => format!("mostly in {library}"),
    })
}
