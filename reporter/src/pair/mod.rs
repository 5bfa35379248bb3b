//! Paired measuring. A pure planner picks each step, and one driver carries it out.

mod calibrate;
mod gauges;
pub mod lab;
pub mod plan;
mod processes;
mod round;
mod scope;
mod single;
mod survey;
mod worker;

use anyhow::Result;

pub use processes::Processes;
pub use scope::Scope;
pub use worker::WorkerProcess;

use crate::evidence::{Evidence, Layouts, TargetEvidence};
use crate::judge::sequential::Purpose;
use crate::settings::Settings;
use lab::{Fault, Lab};
use plan::Step;

/// Seconds beyond which a dozen layouts would take longer than anyone waits for a gate.
const DEAREST_RELINK: f64 = 20.0;

pub struct Driver<'a, L> {
    pub lab: &'a mut L,
    pub settings: &'a Settings,
    pub scope: &'a Scope,
    pub random: fastrand::Rng,
}

impl<L: Lab> Driver<'_, L> {
    /// Measures until the planner is done. `after_step` can show progress, or stop it with an error.
    pub fn measure(
        &mut self,
        targets: Vec<TargetEvidence>,
        purpose: Purpose,
        mut after_step: impl FnMut(&Evidence) -> Result<()>,
    ) -> Result<Evidence> {
        let shards = self.scope.shard.map_or(1, |shard| shard.count as usize);
        let mut evidence = Evidence { targets, shards, ..Evidence::default() };
        let budget = self.settings.budget.map(|span| span.0.as_secs_f64());
        loop {
            let mut went_to_plan = false;
            let commands = evidence.targets.iter_mut().filter(|target| target.key.is_command());
            commands.for_each(|target| gauges::discover(target, self.settings));
            match plan::plan(&evidence, budget, purpose) {
                Step::Survey { target } => {
                    self.survey(target, &mut evidence.targets[target], budget)
                }
                Step::TryRelinking { target } => {
                    let seed = self.random.u32(..);
                    evidence.targets[target].latest_layout = seed;
                    evidence.targets[target].layouts = self.try_relinking(target, seed);
                }
                Step::Round(round) => {
                    let target = &mut evidence.targets[round.target];
                    went_to_plan = self.round(round, target).is_ok();
                }
                Step::Done => return Ok(evidence),
            }
            if !went_to_plan {
                evidence.spent_aside += self.lab.now() - evidence.spent;
            }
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
            Ok(()) if self.lab.now() - began > DEAREST_RELINK => Layouts::Unavailable {
                why: format!("one relink takes {:.0} s", self.lab.now() - began),
            },
            Ok(()) => Layouts::Available { cost: self.lab.now() - began },
            Err(Fault(why)) => Layouts::Unavailable { why },
        }
    }
}
