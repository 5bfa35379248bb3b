//! A group-sequential test, which decides a row in stages as its rounds come in.
//!
//! Screening looks after every round and only ever clears a row or makes it a suspect. A suspect
//! is then tested on fresh rounds at fixed looks. Those rounds had no part in choosing it, so
//! sharing the chance of a false alarm among the suspects and the looks (a Bonferroni correction)
//! bounds it for the whole pull request.
//!
//! A row is tested in short turns first. Where `plain_check` finds that they measure it wrongly, it
//! is tested again from the start in whole samples, as one more suspect.

use super::brief_look::{self, Look};
use super::effect::{self, Effect, RareCosts};
use super::floors;
use super::outliers::{self, Outliers};
use super::plain_check::{self, Check};
use super::stats::INTERVAL_RISK;
use super::work::Work;
use crate::comparison::{Change, Code, Verdict};
use crate::evidence::{Evidence, Layouts, Method, Phase, RowEvidence, TargetEvidence};

/// The most that chance may fail a pull request that changed nothing.
const FALSE_ALARM_RISK: f64 = 0.01;
/// The share of that chance which is kept for continuing the comparison, however often.
const CONTINUATIONS_SHARE: f64 = 0.1;
/// The chance, each way, that one look makes a suspect of a row that did not change.
const SUSPICION_RISK: f64 = 0.01;
/// The share of the threshold that a suspect's estimate must reach.
const SUSPECT_SHARE: f64 = 0.8;
/// The numbers of confirming rounds at which a change may be declared. Each look takes a share of
/// the risk, so they are spaced by a factor of about 1.5.
const LOOKS: [usize; 11] = [5, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192];
/// A row with fewer rounds than this has not been checked.
const MIN_ROUNDS_TO_ESTIMATE: usize = 4;
/// Fewer rounds than this could all miss a way in which a process can go.
const MIN_ROUNDS: usize = 8;
/// The same where a round takes more than [`SLOW_ROUND_SECONDS`] seconds.
const MIN_SLOW_ROUNDS: usize = 5;
const SLOW_ROUND_SECONDS: f64 = 2.0;
/// Each outlying process that the other side has not matched delays `unchanged` by this many
/// rounds. If one process in five is slow, another shows in that many 97 times in 100 (1 − 0.8¹⁶).
const FOLLOW_UP_ROUNDS: usize = 16;
/// Each phase ends here.
const MAX_ROUNDS: usize = 192;
/// From here on, a row that more rounds would not settle is stopped for futility.
const FUTILITY_ROUNDS: usize = 32;
/// The standard errors that a row needs to be cleared: 1.96 for a 95% interval, rounded up.
const ERRORS_TO_CLEAR: f64 = 2.0;
/// The same to be confirmed. One look at a lone suspect may take a risk of 1% / (11 looks × 3
/// estimates), whose normal quantile is 3.43.
const ERRORS_TO_CONFIRM: f64 = 3.5;
/// How many standard errors later rounds are assumed to move the estimate, at best. Under normal
/// noise they move it further 31 and 7 times in 100. Both are choices, which lean towards going on
/// with a row that may have changed.
const DRIFT_TO_CLEAR: f64 = 0.5;
const DRIFT_TO_CONFIRM: f64 = 1.5;
/// The chance of missing a change as large as the resolution that a self-check reports.
const MISS_RISK: f64 = 0.1;
/// A self-check takes this many rounds, and says what a confirmation of as many would find.
const SELF_CHECK_ROUNDS: usize = 24;
/// What code layout alone can do to a row that cannot be relinked.
pub const LAYOUT_ALLOWANCE: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Gate,
    /// Measure every row alike, to learn how noisy it is.
    SelfCheck,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    BriefLook,
    Unmeasured,
    Screening,
    Confirming,
    /// The plain run disagrees with the turns, and rounds of whole samples will say which is right.
    Checking {
        /// The plain run's change, as a fraction.
        plain: f64,
        /// The verdict that both would give, if there is one.
        agreed: Option<Verdict>,
    },
    Settled(Verdict),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Assessment {
    pub status: Status,
    /// How the row was measured or, while it is unsettled, how to measure it next.
    pub method: Method,
    pub change: Option<Change>,
    /// The row's threshold, or the floor where that is larger.
    pub threshold: f64,
    /// A cost may fall on few iterations, so each process should run more of them.
    pub needs_long_visits: bool,
    /// Much of the change does fall on few iterations.
    pub rare_costs: bool,
    /// A process has stood far out, and more rounds must show whether that was chance.
    pub is_following_up: bool,
    /// Some of one side's processes are far slower than its others.
    pub slow_processes: bool,
    /// The interval has [`LAYOUT_ALLOWANCE`] added to each end.
    pub widened: bool,
    /// The smallest change that confirming would find nine times in ten.
    pub resolution: Option<f64>,
}

impl Assessment {
    /// Whether the estimate is still about as large as what makes a suspect.
    pub fn looks_changed(&self) -> bool {
        self.change.is_some_and(|change| change.estimate.abs() >= SUSPECT_SHARE * self.threshold)
    }

    /// Whether whole processes differ so much that the row may have changed by far.
    pub fn could_be_far_off(&self) -> bool {
        let is_far = |change: Change| change.estimate.ln_1p().abs() >= outliers::MIN_FACTOR.ln();
        self.is_following_up || self.slow_processes || self.change.is_some_and(is_far)
    }

    pub fn could_be_much_slower(&self) -> bool {
        self.change.is_some_and(|change| change.could_be_much_slower(self.threshold))
    }

    pub fn is_surely_slower(&self) -> bool {
        self.change.and_then(|change| change.low).is_some_and(|low| low > self.threshold)
    }
}

/// The rules that all the rows of one comparison are tested under.
pub struct SequentialTest {
    purpose: Purpose,
    /// The chance of a false alarm that one look at one suspect may take.
    risk: f64,
}

impl SequentialTest {
    pub fn new(evidence: &Evidence, purpose: Purpose) -> Self {
        let row_tests = evidence
            .rows()
            .flat_map(|(target, row)| Method::ALL.map(|method| RowTest::new(target, row, method)));
        let suspects = row_tests.filter(RowTest::is_suspect).count();
        // Each look may use any of three estimates: the trimmed mean, the untrimmed one, or the plain mean.
        let chances = suspects.max(1) * evidence.shards.max(1) * LOOKS.len() * 3;
        let share = match evidence.continuations {
            0 => 1.0 - CONTINUATIONS_SHARE,
            // ½ + ⅙ + 1/12 + … is 1.
            nth => CONTINUATIONS_SHARE / (nth * (nth + 1)) as f64,
        };
        Self { purpose, risk: FALSE_ALARM_RISK * share / chances as f64 }
    }

    pub fn assess(&self, target: &TargetEvidence, row: &RowEvidence) -> Assessment {
        let row_test = RowTest::new(target, row, Method::Turns);
        if let Some(brief) = row_test.brief_look() {
            return brief;
        }
        let turns = self.run(&row_test);
        let is_due = matches!(turns.status, Status::Settled(_)) || row.rounds.len() >= MIN_ROUNDS;
        if self.purpose != Purpose::Gate || !is_due {
            return turns;
        }
        match plain_check::check(row, turns.threshold) {
            Check::Settled(Method::Turns) => turns,
            Check::Settled(method) => self.run(&RowTest::new(target, row, method)),
            Check::Pending { method, plain } => {
                let plain = (plain - Work::of_evidence(row).ratio().ln()).exp_m1();
                let agreed = match turns.status {
                    Status::Settled(Verdict::Slower) if plain >= turns.threshold => {
                        Some(Verdict::Slower)
                    }
                    Status::Settled(Verdict::Faster) if plain <= -turns.threshold => {
                        Some(Verdict::Faster)
                    }
                    _ => None,
                };
                Assessment { status: Status::Checking { plain, agreed }, method, ..turns }
            }
        }
    }

    fn run(&self, row_test: &RowTest<'_>) -> Assessment {
        let row = row_test.row;
        let (status, screened) = row_test.screen();
        let screening = row_test.assessment(status, screened, 0.0);
        match (self.purpose, screened) {
            (Purpose::Gate, _) if status == Status::Confirming => {
                row_test.confirm(screening, self.risk)
            }
            (Purpose::SelfCheck, Some(Effect { estimate, .. })) => {
                let margin = |risk| estimate.interval(risk).1 - estimate.value;
                let verdict = if row_test.is_inside(estimate.interval(INTERVAL_RISK)) {
                    Verdict::Unchanged
                } else {
                    Verdict::Inconclusive
                };
                Assessment {
                    status: if row.rounds.len() < SELF_CHECK_ROUNDS {
                        Status::Screening
                    } else {
                        Status::Settled(verdict)
                    },
                    resolution: Some(
                        (margin(self.risk) + margin(MISS_RISK) + row_test.allowance).exp_m1(),
                    ),
                    ..screening
                }
            }
            _ => screening,
        }
    }
}

/// One row, with the rounds of one method.
struct RowTest<'a> {
    row: &'a RowEvidence,
    method: Method,
    threshold: f64,
    /// The logarithm of the change in declared work.
    offset: f64,
    min_rounds: usize,
    allowance: f64,
}

impl<'a> RowTest<'a> {
    fn new(target: &TargetEvidence, row: &'a RowEvidence, method: Method) -> Self {
        let calibrations = row.calibrations();
        let least = calibrations
            .map(|calibrations| calibrations.map(|it| it.warm_up.seconds + it.set_up + it.turn));
        let round = target.startup + least.map_or(0.0, |least| least.base + least.head);
        let mut confirming = row.rounds_of(method).filter(|round| round.phase == Phase::Confirming);
        let one_layout = match target.layouts {
            Layouts::Needless => false,
            Layouts::Unavailable { .. } => true,
            _ => confirming.any(|round| round.layout.is_none()),
        };
        Self {
            row,
            method,
            threshold: row.policy.threshold.max(floors::paired(row)),
            offset: Work::of_evidence(row).ratio().ln(),
            min_rounds: if round > SLOW_ROUND_SECONDS { MIN_SLOW_ROUNDS } else { MIN_ROUNDS },
            allowance: if one_layout { LAYOUT_ALLOWANCE.ln_1p() } else { 0.0 },
        }
    }

    fn effect(&self, phase: Phase, min_rounds: usize) -> (usize, Option<Effect>) {
        let readings = self.row.readings(self.method, phase);
        (
            readings.len(),
            effect::estimate(&readings, self.threshold, self.offset)
                .filter(|_| readings.len() >= min_rounds),
        )
    }

    /// `None` for a row that needs the full trial.
    fn brief_look(&self) -> Option<Assessment> {
        let readings = &self.row.brief_look;
        let status = match brief_look::look(readings, self.threshold) {
            _ if self.row.code() != Some(Code::Same) => return None,
            Look::SignOfChange => return None,
            Look::Pending => Status::BriefLook,
            Look::Cleared => Status::Settled(Verdict::Unchanged),
        };
        Some(self.assessment(status, effect::estimate(readings, self.threshold, self.offset), 0.0))
    }

    /// Only a suspect has confirming rounds, so most need not be screened again.
    fn is_suspect(&self) -> bool {
        let mut rounds = self.row.rounds_of(self.method);
        rounds.any(|round| round.phase == Phase::Confirming)
            || self.screen().0 == Status::Confirming
    }

    fn screen(&self) -> (Status, Option<Effect>) {
        let (rounds, Some(effect)) = self.effect(Phase::Screening, MIN_ROUNDS_TO_ESTIMATE) else {
            return (Status::Unmeasured, None);
        };
        let (low, high) = effect.estimate.interval(SUSPICION_RISK);
        let status = if rounds >= self.min_rounds && self.may_clear(effect) {
            Status::Settled(Verdict::Unchanged)
        } else if (low > 0.0 || high < 0.0) && self.reaches(effect.estimate.value / SUSPECT_SHARE) {
            Status::Confirming
        } else if self.is_futile(effect, rounds, 0.0) {
            Status::Settled(Verdict::Inconclusive)
        } else {
            Status::Screening
        };
        (status, Some(effect))
    }

    fn confirm(&self, screening: Assessment, risk: f64) -> Assessment {
        let (rounds, Some(effect)) = self.effect(Phase::Confirming, self.min_rounds) else {
            return screening;
        };
        let estimate = effect.estimate;
        let (low, high) = estimate.interval(risk);
        let size = estimate.value.abs();
        // Stopping the moment that noise lifts a small change over the threshold would favour such moments.
        let doubt = if rounds < FUTILITY_ROUNDS { estimate.standard_error.min(size) } else { 0.0 };
        let confirmed = LOOKS.contains(&rounds)
            && (low > self.allowance || high < -self.allowance)
            && self.reaches(estimate.value.signum() * (size - doubt));

        let open = Assessment {
            // Long visits are dear, so screening's reason for them must still hold.
            needs_long_visits: effect.rare_costs >= RareCosts::Likely
                || (screening.needs_long_visits && effect.rare_costs == RareCosts::Possible),
            slow_processes: screening.slow_processes || effect.slow_processes,
            ..self.assessment(Status::Confirming, Some(effect), self.allowance)
        };
        let verdict = if confirmed {
            if estimate.value > 0.0 { Verdict::Slower } else { Verdict::Faster }
        } else if self.may_clear(effect) {
            return self.assessment(Status::Settled(Verdict::Unchanged), Some(effect), 0.0);
        } else if LOOKS.last().is_some_and(|last| rounds >= *last)
            || (!open.is_surely_slower() && self.is_futile(effect, rounds, self.allowance))
        {
            Verdict::Inconclusive
        } else {
            return open;
        };
        Assessment {
            status: Status::Settled(verdict),
            slow_processes: effect.slow_processes,
            ..open
        }
    }

    /// Whether it is inside the threshold, and any process that stood far out has been followed up.
    fn may_clear(&self, effect: Effect) -> bool {
        let (low, high) = effect.estimate.interval(INTERVAL_RISK);
        // The same code need only meet the bar of its brief look, as long as nothing points to a change.
        let was_false_sign = self.row.code() == Some(Code::Same)
            && !self.reaches(effect.estimate.value / SUSPECT_SHARE)
            && high.max(-low) < brief_look::margin(self.threshold);
        (self.is_inside((low, high)) || was_false_sign) && !self.is_following_up()
    }

    /// Whether a process has stood far out, and too few rounds have been taken to dismiss that.
    fn is_following_up(&self) -> bool {
        let rounds = || self.row.rounds_of(self.method);
        // The rounds in the order that cargo linked share its bias, so they are a group apart.
        let unmatched = |is_relinked: bool| {
            let group = rounds().filter(|round| round.layout.is_some() == is_relinked);
            Outliers::among(&Vec::from_iter(group.map(|it| it.reading)), self.threshold).unmatched()
        };
        let in_plain_run =
            self.method == Method::Turns && plain_check::stands_far_out(self.row, self.threshold);
        let outliers = unmatched(true) + unmatched(false) + usize::from(in_plain_run);
        outliers > 0 && rounds().count() < self.min_rounds + FOLLOW_UP_ROUNDS * outliers
    }

    fn reaches(&self, effect: f64) -> bool {
        effect.exp_m1().abs() >= self.threshold
    }

    fn is_inside(&self, (low, high): (f64, f64)) -> bool {
        !self.reaches(low) && !self.reaches(high)
    }

    /// Whether [`MAX_ROUNDS`] would neither clear the row nor confirm it, even with some luck.
    fn is_futile(&self, effect: Effect, rounds: usize, allowance: f64) -> bool {
        let (size, error) = (effect.estimate.value.abs(), effect.estimate.standard_error);
        let final_error = error * (rounds as f64 / MAX_ROUNDS as f64).sqrt();
        let smallest = (size - DRIFT_TO_CLEAR * error).max(0.0);
        let largest = size + DRIFT_TO_CONFIRM * error;
        let may_clear = !self.reaches(smallest + ERRORS_TO_CLEAR * final_error);
        let may_confirm =
            self.reaches(largest) && largest > allowance + ERRORS_TO_CONFIRM * final_error;
        // More rounds may at least rule that out.
        let may_be_much_slower = || change_of(effect, 0.0).could_be_much_slower(self.threshold);
        rounds >= MAX_ROUNDS
            || (rounds >= FUTILITY_ROUNDS && !may_clear && !may_confirm && !may_be_much_slower())
    }

    fn assessment(&self, status: Status, effect: Option<Effect>, allowance: f64) -> Assessment {
        let rare_costs = effect.map_or(RareCosts::None, |effect| effect.rare_costs);
        Assessment {
            status,
            method: self.method,
            change: effect.map(|effect| change_of(effect, allowance)),
            threshold: self.threshold,
            needs_long_visits: rare_costs >= RareCosts::Likely,
            rare_costs: rare_costs == RareCosts::Certain,
            is_following_up: self.is_following_up(),
            slow_processes: effect.is_some_and(|effect| effect.slow_processes),
            widened: allowance > 0.0,
            resolution: None,
        }
    }
}

/// `allowance` is added to each end of its interval.
fn change_of(Effect { estimate, .. }: Effect, allowance: f64) -> Change {
    let (low, high) = estimate.interval(INTERVAL_RISK);
    let fraction = |logarithm: f64| Some(logarithm.exp_m1()).filter(|it| it.is_finite());
    Change {
        estimate: estimate.value.exp_m1(),
        low: fraction(low - allowance),
        high: fraction(high + allowance),
    }
}
