//! Paired measuring. A pure planner picks each step, and one driver carries it out.
//!
//! 1. The `survey` starts each side of a bench target alone. Every benchmark gets a `plain_run`, as
//!    under `cargo bench`, from which `calibrate` finds how it can be cut into turns. The run is
//!    shorter the further the benchmark's `reach` is from what differs between the sides.
//! 2. `plan` asks `judge` which rows are unsettled, and picks the next `round` for them.
//! 3. A round starts a fresh process for each side. A `cursor` brings both to the same benchmark,
//!    and in a `visit` they take turns in it. Once their timer `ticks` are evened out, each visit adds
//!    one reading to the `Evidence`.
//! 4. Where the turns disagree with the plain run, `judge` asks for rounds of whole samples.
//!
//! The driver reaches processes, the linker and the clock only through a `Lab`, so that tests can
//! simulate them.

mod calibrate;
mod cursor;
mod diagnose;
mod gauges;
pub mod lab;
mod listener;
mod plain_run;
pub mod plan;
mod processes;
pub mod reach;
mod round;
mod scope;
mod single;
mod survey;
mod temporary;
mod ticks;
mod visit;
mod warm_up;
mod worker;

use anyhow::Result;

pub use cursor::{Cursor, Failure, WarmUps, finish};
pub use processes::Processes;
pub use scope::Scope;
pub use temporary::TemporaryFolder;
pub use ticks::Timer;
pub use warm_up::WarmUp;
pub use worker::WorkerProcess;

use crate::evidence::{Evidence, Layouts, Method, TargetEvidence};
use crate::judge::sequential::Purpose;
use crate::settings::Settings;
use lab::{Fault, Lab};
use plan::Step;

/// Seconds beyond which a dozen layouts would take longer than anyone waits for a gate.
const MAX_RELINK_SECONDS: f64 = 20.0;
/// Rounds of whole samples that a row gets on top of the default budget: enough to screen and confirm it.
const UNBUDGETED_ROUNDS: usize = 24;
/// On a quiet machine a round takes up to this many times what was planned. More is other programs'
/// doing, and is not taken from the default budget, so that a busy machine gets as many rounds.
const OVERRUN: f64 = 1.5;

pub struct Driver<'a, L> {
    pub lab: &'a mut L,
    pub settings: &'a Settings,
    pub scope: &'a Scope,
    pub random: fastrand::Rng,
}

impl<L: Lab> Driver<'_, L> {
    /// The first step of [`measure`](Self::measure), for a caller that wants to look before the rest.
    pub fn survey_all(
        &mut self,
        targets: &mut [TargetEvidence],
        mut after_step: impl FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        let count = targets.len();
        targets.iter_mut().enumerate().try_for_each(|(index, target)| {
            self.survey(index, target, count);
            after_step(index + 1)
        })
    }

    /// Measures until the planner is done. `after_step` can show progress, or stop it with an error.
    pub fn measure(
        &mut self,
        targets: Vec<TargetEvidence>,
        purpose: Purpose,
        mut after_step: impl FnMut(&Evidence) -> Result<()>,
    ) -> Result<Evidence> {
        let shards = self.scope.shard.map_or(1, |shard| shard.count as usize);
        let spent = self.lab.now();
        let continuations = self.scope.continuations;
        let mut evidence = Evidence { targets, shards, continuations, spent, spent_aside: spent };
        let budget = self.settings.budget.map(|span| span.0.as_secs_f64());
        loop {
            let (mut budgeted, targets) = (0.0, evidence.targets.len());
            let commands = evidence.targets.iter_mut().filter(|target| target.key.is_command());
            commands.for_each(|target| gauges::discover(target, self.settings));
            match plan::plan(&evidence, budget, purpose) {
                Step::Survey { target } => {
                    self.survey(target, &mut evidence.targets[target], targets)
                }
                Step::PlainRuns { target, rows } => {
                    self.add_plain_runs(target, &rows, &mut evidence.targets[target], targets)
                }
                Step::TryRelinking { target } => {
                    let seed = self.random.u32(..);
                    evidence.targets[target].latest_layout = seed;
                    evidence.targets[target].layouts = self.try_relinking(target, seed);
                }
                Step::Round(round) => {
                    let target = &mut evidence.targets[round.target];
                    let is_extra = round.method != Method::Turns
                        && round.visits.iter().any(|visit| {
                            target.rows[visit.row].rounds_of(round.method).count()
                                < UNBUDGETED_ROUNDS
                        });
                    if self.round(&round, target).is_ok() && !is_extra {
                        budgeted = round.seconds * OVERRUN;
                    }
                }
                Step::Done => return Ok(evidence),
            }
            evidence.spent_aside += (self.lab.now() - evidence.spent - budgeted).max(0.0);
            evidence.spent = self.lab.now();
            after_step(&evidence)?;
        }
    }

    fn try_relinking(&mut self, target: usize, seed: u32) -> Layouts {
        if !self.settings.layout.shuffle {
            return Layouts::Unavailable { why: "`shuffle` is off in paceline.toml".to_owned() };
        }
        let began = self.lab.now();
        match self.lab.relink(target, seed) {
            Ok(()) if self.lab.now() - began > MAX_RELINK_SECONDS => Layouts::Unavailable {
                why: format!("one relink takes {:.0} s", self.lab.now() - began),
            },
            Ok(()) => Layouts::Available { cost: self.lab.now() - began },
            Err(Fault(why)) => Layouts::Unavailable { why },
        }
    }
}
