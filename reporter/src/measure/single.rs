//! Measures the head alone, for a baseline or for a comparison with one.

use anyhow::Result;
use paceline_model::Benchmark;

use super::diagnose::record_failure;
use super::lab::Lab;
use super::visit::Visit;
use super::{Driver, gauges};
use crate::evidence::{Evidence, Method, Phase, RowEvidence, TargetEvidence};
use crate::judge::{paired, reading, stats};
use crate::sides::{Sides, Which};

/// Fresh processes for each benchmark, which give its repeats.
const REPEATS: usize = 10;
/// Seconds for each benchmark after which the fewest repeats will do.
const ALLOWANCE: f64 = 5.0;
const FEWEST_REPEATS: usize = 3;

impl<L: Lab> Driver<'_, L> {
    /// `after_step` is told how many steps are done, of how many at most.
    pub fn measure_head(
        &mut self,
        mut targets: Vec<TargetEvidence>,
        mut after_step: impl FnMut(usize, usize) -> Result<()>,
    ) -> Result<(Vec<Benchmark>, Evidence)> {
        let budget = self.settings.budget.map(|span| span.0.as_secs_f64());
        let steps = targets.len() * (1 + REPEATS);
        self.survey_all(&mut targets, |done| after_step(done, steps))?;
        let mut repeats: Vec<_> =
            targets.iter().map(|target| vec![Vec::new(); target.rows.len()]).collect();
        let rows: usize = repeats.iter().map(Vec::len).sum();
        let allowance = self.lab.now() + ALLOWANCE * rows as f64;
        // Going round the targets spreads each benchmark's repeats over the whole time.
        for step in targets.len()..steps {
            let (index, limit) = (
                step % targets.len(),
                (step / targets.len() > FEWEST_REPEATS).then_some(allowance),
            );
            if budget.or(limit).is_some_and(|limit| self.lab.now() > limit) {
                break;
            }
            self.repeat(index, &mut targets[index], &mut repeats[index]);
            after_step(step + 1, steps)?;
        }

        let mut benchmarks = Vec::new();
        for (target, repeats) in targets.iter().zip(repeats) {
            benchmarks.extend(
                target
                    .rows
                    .iter()
                    .zip(repeats)
                    .filter_map(|(row, repeats)| summarise(target, row, repeats)),
            );
            let stopped = |why: &String| Benchmark {
                failure: Some(why.clone()),
                ..Benchmark::new(target.key.whole())
            };
            benchmarks.extend(target.faults.head.as_ref().map(stopped));
        }
        Ok((
            benchmarks,
            Evidence { targets, shards: 1, spent: self.lab.now(), ..Evidence::default() },
        ))
    }

    fn repeat(&mut self, index: usize, target: &mut TargetEvidence, repeats: &mut [Vec<f64>]) {
        let visit = |(place, row): (usize, &RowEvidence)| {
            let calibration = row.working_calibration(Which::Head)?;
            // With no other side to alternate with, short turns would gain nothing.
            let method = if calibration.is_command { Method::Turns } else { Method::Samples };
            Some(Visit::new(
                place,
                Phase::Screening,
                Sides { base: calibration, head: calibration },
                method,
                1.0,
            ))
        };
        let visits: Vec<_> = target.rows.iter().enumerate().filter_map(visit).collect();
        let Some(first) = visits.first() else { return };
        let setup = self.setup(index, first.method, None);
        match self.alone(setup, Which::Head, &visits.iter().collect::<Vec<_>>(), target) {
            Ok(turns) => {
                for visit in &visits {
                    let turns = &turns[&visit.row];
                    gauges::keep_details(
                        target.rows[visit.row].sides.head.get_or_insert_default(),
                        turns,
                    );
                    repeats[visit.row].push(reading::mean_of(
                        turns,
                        visit.iterations.head,
                        visit.threaded,
                    ));
                }
            }
            Err(interruption) => record_failure(interruption, target),
        }
    }
}

fn summarise(target: &TargetEvidence, row: &RowEvidence, repeats: Vec<f64>) -> Option<Benchmark> {
    let surveyed = row.sides.head.as_ref()?;
    if surveyed.failure.is_none() && repeats.len() < FEWEST_REPEATS {
        // So few give no interval, and chance would decide a verdict.
        return Some(Benchmark {
            key: target.key.benchmark(&surveyed.announcement.name),
            notes: vec!["the budget ran out before it was measured; raise --budget".to_owned()],
            ..surveyed.announcement.described()
        });
    }
    let value = stats::Estimate::trimmed_mean(&repeats, 0.2).map(|estimate| estimate.value);
    Some(paired::benchmark(&target.key, surveyed, value, repeats))
}
