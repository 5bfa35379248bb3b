//! Paired measuring. A pure planner picks each step, and one driver carries it out.

mod calibrate;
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
        let mut evidence = Evidence { targets, shards, spent: 0.0 };
        let budget = self.settings.budget.map(|span| span.0.as_secs_f64());
        loop {
            match plan::plan(&evidence, budget, purpose) {
                Step::Survey { target } => {
                    self.survey(target, &mut evidence.targets[target], budget)
                }
                Step::TryRelinking { target } => {
                    evidence.targets[target].layouts = self.try_relinking(target)
                }
                Step::Round(round) => {
                    let target = &mut evidence.targets[round.target];
                    self.round(round, target);
                }
                Step::Done => return Ok(evidence),
            }
            evidence.spent = self.lab.now();
            after_step(&evidence)?;
        }
    }

    fn try_relinking(&mut self, target: usize) -> Layouts {
        if !self.settings.layout.shuffle {
            return Layouts::Unavailable { why: "`shuffle` is off in paceline.toml".to_owned() };
        }
        let began = self.lab.now();
        match self.lab.relink(target, 0) {
            Ok(()) => Layouts::Available { cost: self.lab.now() - began },
            Err(Fault(why)) => Layouts::Unavailable { why },
        }
    }
}
