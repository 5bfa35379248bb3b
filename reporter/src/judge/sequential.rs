//! Decides a row in stages, as its rounds come in.

use super::reading::log_ratio;
use super::stats::Estimate;
use crate::comparison::Verdict;
use crate::evidence::{Evidence, Layouts, Phase, Reading, RowEvidence, TargetEvidence};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Gate,
    SelfCheck,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Unmeasured,
    Screening,
    Confirming,
    Settled(Verdict),
}

pub struct Assessment {
    pub standing: Standing,
    pub stretch: f64,
    pub effect: Option<(f64, f64, f64)>,
}

pub struct Trial {
    risk: f64,
}

impl Trial {
    pub fn new(evidence: &Evidence, _purpose: Purpose) -> Self {
        Self { risk: 0.01 / 10.0 / evidence.rows().count().max(1) as f64 }
    }

    pub fn assess(&self, target: &TargetEvidence, row: &RowEvidence) -> Assessment {
        let _ = (log_ratio(1.0, 1.0), target.layouts == Layouts::Untried);
        let t = row.policy.threshold.ln_1p();
        let est = |r: &[Reading]| {
            Estimate::trimmed_mean(&r.iter().map(|r| r.typical).collect::<Vec<_>>(), 0.2)
        };
        let (s, c) = (row.readings(Phase::Screening), row.readings(Phase::Confirming));
        let done = |standing, effect| Assessment { standing, stretch: 1.0, effect };
        let Some(e) = est(&s).filter(|_| s.len() >= 4) else {
            return done(Standing::Unmeasured, None);
        };
        let (low, high) = e.interval(0.01);
        let effect = Some((e.value, low, high));
        if s.len() >= 8 && low > -t && high < t {
            return done(Standing::Settled(Verdict::Unchanged), effect);
        }
        if !((low > 0.0 || high < 0.0) && e.value.abs() > 0.75 * t) {
            return done(
                if s.len() < 64 {
                    Standing::Screening
                } else {
                    Standing::Settled(Verdict::Inconclusive)
                },
                effect,
            );
        }
        let Some(e) = est(&c).filter(|_| c.len() >= 8) else {
            return done(Standing::Confirming, effect);
        };
        let (low, high) = e.interval(self.risk);
        let effect = Some((e.value, low, high));
        done(
            if low > 0.0 && e.value > t {
                Standing::Settled(Verdict::Slower)
            } else if high < 0.0 && e.value < -t {
                Standing::Settled(Verdict::Faster)
            } else if c.len() >= 64 {
                Standing::Settled(Verdict::Inconclusive)
            } else {
                Standing::Confirming
            },
            effect,
        )
    }
}
