//! Numbers in, verdicts out. Nothing here reads a clock, a file or a process.
//!
//! [`judge`] turns [`Measurements`] into a [`Comparison`], and nothing outside this module sets a
//! verdict. A caller that learns more, such as a second measurement, adds it to the input and
//! judges again.
//!
//! # Sides that took turns
//!
//! A *row* is one benchmark on both sides. A *round* is one fresh pair of processes, which run it
//! in short alternating *turns*. Processes of one program differ by a few percent, so rounds, not
//! turns, are the independent observations.
//!
//! 1. `reading` reduces a round's turns to a ratio of head to base.
//! 2. `effect` estimates the change from all the rounds, with its error. It trims unlucky
//!    processes, unless `outliers` finds that they all fall on one side.
//! 3. `sequential` tests that estimate as the rounds come in, unless the row runs the same code on
//!    both sides and a `brief_look` has cleared it. *Screening* clears a row as unchanged
//!    or makes it a *suspect*. Only *confirming*, on fresh rounds, calls a suspect slower or faster.
//!    The suspects share one chance of a false alarm. The planner asks the same test which rows
//!    need more rounds.
//! 4. `plain_check` compares the turns with a run like that of `cargo bench`. Where the turns are
//!    wrong, the row is tested again in whole samples.
//! 5. `paired` makes each result a row. A row that is still open is inconclusive. The profiler
//!    reads these verdicts to choose its work, and returns [`Profiles`].
//!
//! # Runs from different moments
//!
//! `unpaired` matches the benchmarks by name, and lets the best metric that both sides measured
//! alike decide: instructions before time. `change` tests it with Welch's interval. Times have a
//! much wider threshold here, because the machine's speed drifts between runs. Beyond that drift, time
//! overrules instructions. A row that stays in doubt gives way to its turns with the base's commit.
//!
//! # Both
//!
//! A change is per call, or per unit of declared `work` where the sides' inputs may differ. It must
//! pass its threshold and one of the `floors`.
//! Each row then goes through these steps:
//!
//! 1. `metrics` compares the other metrics. One with a threshold of its own can make the row slower.
//! 2. `regions` completes the rows of a program's marked stages, and `causes` names the functions
//!    behind a change. Neither alters the row's verdict.
//! 3. `redraw` weighs a paired change against its second measurement, with one codegen unit. A
//!    change that goes away there was the compiler's doing, and becomes inconclusive.
//! 4. In a bench target that was edited, a paired row gives way to its measurement with the head's
//!    bench sources on both sides, unless its change is in the bench target's own code.
//!
//! A row without a plain answer has a `reason`. If the gate needed that answer, the row is also
//! *unchecked*. Last, [`gate`] derives the outcome from the rows: an error if a gating row is
//! unchecked or nothing was compared, and otherwise a pass or a failure. It is public so that the
//! outcome can be derived again for stored rows, when shards are joined or a label accepts them.

mod brief_look;
mod causes;
mod change;
mod effect;
mod floors;
pub mod gate;
mod metrics;
mod outliers;
pub(crate) mod paired;
mod parts;
mod plain_check;
pub(crate) mod reading;
mod reason;
mod redraw;
mod regions;
pub(crate) mod sequential;
pub(crate) mod stats;
mod unpaired;
mod work;

pub(crate) use causes::cancel_transfers;
pub use paired::{EditedTarget, Paired, Profiles};
pub(crate) use redraw::{functions_run, has_change};
pub use sequential::Purpose;
pub use unpaired::Unpaired;

use crate::comparison::Comparison;
use crate::settings::Settings;

/// Everything that a verdict depends on, besides the settings.
#[derive(Clone, Copy)]
pub enum Measurements<'a> {
    Paired(&'a Paired),
    Unpaired(&'a Unpaired<'a>),
}

/// Gives every row its verdict, and the gate its outcome.
///
/// The caller may add what no verdict depends on, such as warnings and the time taken.
pub fn judge(measurements: Measurements, settings: &Settings) -> Comparison {
    let mut comparison = match measurements {
        Measurements::Paired(paired) => paired::compare(paired, settings),
        Measurements::Unpaired(unpaired) => unpaired::compare(unpaired, settings),
    };
    comparison.fail_on = settings.failing_verdicts();
    gate::mark_base_settings(&mut comparison, settings);
    gate::conclude(&mut comparison);
    comparison
}
