//! Finds what is to blame when a benchmark that the survey ran well fails in a round.

use super::Driver;
use super::cursor::Failure;
use super::lab::{Fault, Lab};
use super::round::{Endings, Interruption, RoundSetup};
use super::visit::Visit;
use crate::evidence::{Layouts, Phase, TargetEvidence};
use crate::sides::{Sides, Which};

/// A conflict is shown by this many more failures with both sides alive, and none alone.
const FAILURES_TO_SHOW_CONFLICT: usize = 2;
/// A race may need many tries to show again. They stop at the least number once time is up.
const CONFLICT_TRIES: std::ops::Range<usize> = 4..24;
const CONFLICT_SECONDS: f64 = 30.0;

/// The tries that a failure gets to come again.
struct Tries {
    began: f64,
    taken: usize,
}

impl Tries {
    fn starting_at(began: f64) -> Self {
        Self { began, taken: 0 }
    }

    /// Whether one was left.
    fn take_one(&mut self, now: f64) -> bool {
        let is_late = now - self.began > CONFLICT_SECONDS;
        self.taken += 1;
        self.taken <= if is_late { CONFLICT_TRIES.start } else { CONFLICT_TRIES.end }
    }
}

impl<L: Lab> Driver<'_, L> {
    /// Takes away what has changed since the survey, one thing at a time: the other side, unless
    /// this one `was_alone`, the new layout, and cutting earlier benchmarks short.
    pub(super) fn diagnose(
        &mut self,
        setup: RoundSetup,
        interruption: Interruption<'_>,
        was_alone: bool,
        target: &mut TargetEvidence,
    ) {
        let side = interruption.side;
        let Some(row) = row_to_blame(&interruption, target) else {
            return record_failure(interruption, target);
        };
        let own =
            target.rows[row].working_calibration(side).expect("only what was calibrated is run");
        let visit = if row == interruption.visit.row {
            interruption.visit.clone()
        } else {
            Visit::new(row, Phase::Screening, Sides { base: own, head: own }, setup.method, 1.0)
        };
        let as_built = RoundSetup { layout: None, ..setup };
        if let Err(again) = self.alone(as_built, side, &[&visit], target) {
            // It may need more of an earlier benchmark than it was given in passing.
            let was_in_full = std::mem::replace(&mut target.needs_earlier_in_full, true);
            if was_in_full || self.alone(as_built, side, &[&visit], target).is_err() {
                target.needs_earlier_in_full = was_in_full;
                record_failure(again, target);
            }
            return;
        }
        let Failure { fault: Fault(why), benchmark } = &interruption.failure;
        if setup.layout.is_some() && self.alone(setup, side, &[&visit], target).is_err() {
            let why = format!("the relinked program failed: {why}");
            target.layouts = Layouts::Unavailable { why };
        } else if was_alone
            // The wait beside the other side is a short one, which a busy machine can overrun.
            || side == Which::Head
                && !why.contains("timed out")
                && !self.shows_conflict(setup, &visit, target)
        {
            // It fails only now and then, which is still failing.
            record_failure(interruption, target);
        } else {
            let conflict = if benchmark.is_some() {
                &mut target.rows[row].conflict
            } else {
                &mut target.conflict
            };
            *conflict = Some(format!("the {}: {why}", side.name()));
        }
    }

    /// Fails the head for a panic after its last visit, unless it comes again or on the base too.
    /// The survey ended well, so such a one is due to skipped benchmarks or to the other side.
    pub(super) fn diagnose_endings(
        &mut self,
        setup: RoundSetup,
        visits: &[&Visit],
        endings: Endings,
        target: &mut TargetEvidence,
    ) {
        target.ends_badly_in_rounds |= endings.base.is_some();
        let panic = endings.head.filter(|it| it.0.contains("panicked"));
        let Some(Fault(why)) = panic.filter(|_| !target.ends_badly_in_rounds) else { return };
        let mut tries = Tries::starting_at(self.lab.now());
        while tries.take_one(self.lab.now()) {
            if self.try_together(setup, visits, target) != Ok(Endings::default()) {
                target.ends_badly_in_rounds = true;
                return;
            }
        }
        target.faults.head = Some(why);
    }

    /// Whether the head's failure needs the base to be alive, as over a port, a lock or a file.
    fn shows_conflict(
        &mut self,
        setup: RoundSetup,
        visit: &Visit,
        target: &TargetEvidence,
    ) -> bool {
        let (mut tries, mut failures) = (Tries::starting_at(self.lab.now()), 0);
        while tries.take_one(self.lab.now()) {
            match self.try_together(setup, &[visit], target) {
                // It ran well alone, so it is not only the head's code that fails.
                Err(Which::Base) => return true,
                Err(Which::Head) => failures += 1,
                Ok(_) => {}
            }
            // A failure that is merely rare is then more likely to come alone.
            if (0..2).any(|_| self.alone(setup, Which::Head, &[visit], target).is_err()) {
                return false;
            }
            if failures == FAILURES_TO_SHOW_CONFLICT {
                return true;
            }
        }
        false
    }
}

/// Fails the row that is to blame on that side, so that no later process runs it there.
pub(super) fn record_failure(interruption: Interruption<'_>, target: &mut TargetEvidence) {
    let row = row_to_blame(&interruption, target);
    let Interruption { side, failure: Failure { fault: Fault(why), benchmark }, .. } = interruption;
    match row {
        Some(row) => target.rows[row].sides[side].get_or_insert_default().failure = Some(why),
        // It is another shard's to report. Both sides skip it, so that they stay alike.
        None => Which::BOTH.into_iter().for_each(|side| {
            target.unjudged[side].retain(|name, _| Some(name) != benchmark.as_ref());
        }),
    }
}

/// The benchmark that failed or, for a failure in set-up, the one that could not be reached.
fn row_to_blame(interruption: &Interruption<'_>, target: &TargetEvidence) -> Option<usize> {
    match &interruption.failure.benchmark {
        Some(name) => target.rows.iter().position(|row| row.name == *name),
        None => Some(interruption.visit.row),
    }
}
