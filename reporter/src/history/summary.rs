//! A chain, judged: what `history show` prints, and the trend of a pull request's row.

use paceline_model::BenchmarkKey;

use super::drift::Doubt;
use super::{Chain, Entry, Point, Ratio, RecordedCause, Series, Span, drift_threshold};
use crate::comparison::{Change, Outcome, Row, Verdict};
use crate::settings::Settings;
use crate::text::counted;
use crate::trend::Trend;

/// How many of the commits that added most are named.
const LARGEST_STEPS: usize = 5;
/// How many of the latest changes a trend shows.
const RECENT_POINTS: usize = 12;

/// Every benchmark over a span of commits.
pub struct History {
    pub span: Span,
    pub verdict: Outcome,
    /// Why the verdict is `error`: each a cause with its remedy.
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
    /// The place of the latest record.
    pub end: u32,
    /// The biggest movers first.
    pub benchmarks: Vec<Drift>,
    pub causes: Vec<RecordedCause>,
    /// The repository's address on the web, under which commits and files are linked.
    pub web_url: Option<String>,
}

/// One benchmark over the span.
pub struct Drift {
    pub key: BenchmarkKey,
    pub verdict: Verdict,
    pub reason: Option<String>,
    pub gates: bool,
    pub threshold: f64,
    pub change: Option<Change>,
    /// The place from which it was measured.
    pub start: u32,
    pub points: Vec<Point>,
    /// The steps that added most to its change, largest first.
    pub largest: Vec<Point>,
}

impl History {
    /// Only the benchmarks that are wanted take part in the verdict.
    pub fn judge(
        span: Span,
        chain: Chain,
        settings: &Settings,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Self {
        let end = chain.end();
        let is_listed = |series: &Series| match series.latest {
            // The start's own record says which benchmarks there are, while nothing has followed it.
            (0, entry) => end == 0 && entry != Entry::Removed,
            (place, entry) => series.start.is_some() || place == end || entry == Entry::Removed,
        };
        let missing = span.commits.len() - 1 - end as usize;
        let listed = chain.series.into_iter().filter(|it| is_listed(it) && is_wanted(&it.key.name));
        let mut benchmarks = Vec::from_iter(listed.map(|it| drift(it, &span, end, settings)));
        benchmarks.sort_by(|left, right| {
            let ([left_class, left_size], [class, size]) = (left.order(), right.order());
            let by_size = class.total_cmp(&left_class).then(size.total_cmp(&left_size));
            by_size.then_with(|| left.key.cmp(&right.key))
        });

        let (mut errors, mut warnings) = (Vec::new(), Vec::new());
        let remedy = format!("`history record {}..{}`", span.label, span.short(span.tip()));
        if end == 0 && missing > 0 {
            benchmarks.clear();
            errors.push(format!("no commit since {} has a record; run {remedy}", span.label));
        } else if benchmarks.is_empty() {
            errors.push(format!(
                "no recorded benchmark since {} is selected; check the filter, or name an earlier start with --since",
                span.label
            ));
        } else if benchmarks.iter().all(|it| it.verdict == Verdict::Inconclusive) {
            errors.push(format!("no benchmark has an answer; {remedy} measures what is missing"));
        }
        if end > 0 && missing > 0 {
            let (last, newer) = (span.short(end), counted(missing, "newer commit"));
            warnings.push(format!("the records end at {last}, which leaves out {newer}"));
        }
        let fails =
            |it: &Drift| it.gates && matches!(it.verdict, Verdict::Slower | Verdict::Failed);
        let verdict = match (errors.is_empty(), benchmarks.iter().any(fails)) {
            (false, _) => Outcome::Error,
            (true, true) => Outcome::Fail,
            (true, false) => Outcome::Pass,
        };
        let causes = chain.causes;
        Self { span, verdict, errors, warnings, end, benchmarks, causes, web_url: None }
    }

    pub fn cause_of(&self, point: &Point) -> Option<&RecordedCause> {
        self.causes.get(point.step?.measurement.cause? as usize)
    }
}

impl Drift {
    /// What has moved comes before what has not, and then the larger before the smaller.
    fn order(&self) -> [f64; 2] {
        let class = match self.verdict {
            Verdict::Failed => 3.0,
            Verdict::Slower | Verdict::Faster => 2.0,
            Verdict::Removed => 0.0,
            _ => 1.0,
        };
        [class, self.change.map_or(0.0, |change| change.estimate.ln_1p().abs())]
    }
}

fn drift(series: Series, span: &Span, end: u32, settings: &Settings) -> Drift {
    let threshold = drift_threshold(settings, &series.key.name);
    let (verdict, doubt) = series.judge(threshold, end);
    let reason = doubt.map(|doubt| match doubt {
        Doubt::NeverMeasured => "no record could compare it".to_owned(),
        Doubt::EndsEarly(place) => format!("it was last measured at {}", span.short(place)),
        Doubt::StartsLate(place) => format!("it was first measured at {}", span.short(place)),
        Doubt::Gap => "some commits in between were not measured".to_owned(),
        Doubt::Unconfirmed => format!("no direct comparison with {} confirms it", span.label),
        Doubt::TooWide => "its interval reaches the drift threshold".to_owned(),
    });
    let has_number = !series.points.is_empty() || series.start == Some(0);
    Drift {
        verdict: if end == 0 && !has_number { Verdict::Unchanged } else { verdict },
        reason: reason.filter(|_| end > 0),
        gates: settings.policy(&series.key.name).gates,
        threshold,
        change: (has_number || end == 0).then(|| series.total().change()),
        start: series.start.unwrap_or_default(),
        largest: largest_steps(&series),
        key: series.key,
        points: series.points,
    }
}

/// A noisy step can be large by chance, so each counts only for what its interval is sure of.
fn largest_steps(series: &Series) -> Vec<Point> {
    let direction = series.total().log.signum();
    let least = |point: &Point| {
        point.step.map_or(0.0, |step| step.measurement.ratio.towards(direction).low())
    };
    let mut points = Vec::from_iter(series.points.iter().filter(|it| least(it) > 0.0).copied());
    points.sort_by(|left, right| least(right).total_cmp(&least(left)));
    points.truncate(LARGEST_STEPS);
    points.shrink_to_fit();
    points
}

impl Series {
    /// For a row whose base ends the span. `None` if there is nothing to tell, or the series stops short of it.
    pub fn trend(&self, row: &Row, span: &Span, threshold: f64) -> Option<Trend> {
        let step = Entry::of(row).measurement()?;
        let start = self.start.filter(|_| self.end == span.tip() && !self.level.has_gap)?;
        let (limit, base): (f64, Ratio) = (threshold.ln_1p(), self.total());
        let head = base + step.ratio;
        let crosses_threshold =
            base.log < limit && head.log >= limit && step.ratio.low() > 0.0 && head.low() > 0.0;
        let has_changed = matches!(row.verdict, Verdict::Slower | Verdict::Faster);
        if !crosses_threshold && (!has_changed || self.points.is_empty()) {
            return None;
        }
        let has_moved = |it: &&Point| it.is_direct || it.step.is_some_and(|it| !it.has_same_code);
        let moved = self.points.iter().filter(has_moved).map(|it| it.total().change().estimate);
        let totals = Vec::from_iter([0.0].into_iter().chain(moved));
        Some(Trend {
            since: if start == 0 { span.label.clone() } else { span.short(start).to_owned() },
            recent: totals[totals.len().saturating_sub(RECENT_POINTS)..].to_vec(),
            head: head.change().estimate,
            drift_threshold: threshold,
            crosses_threshold,
        })
    }
}
