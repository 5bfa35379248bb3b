//! What kind of change it is, from the counts of the whole benchmark.

use paceline_model::display;
use paceline_model::metric::{name, unit};

use super::confirmed::ConfirmedChange;
use crate::comparison::ChangeKind;

/// Added instructions can be five times as slow as the rest and still be the reason.
pub const MIN_ACCOUNTED_SHARE: f64 = 0.2;

/// The kind, and the figures that show it.
pub fn classify(confirmed: &ConfirmedChange) -> (ChangeKind, Option<String>) {
    if let Some(figures) = waiting(confirmed) {
        return (ChangeKind::Waiting, Some(figures));
    }
    let instructions = confirmed.figure("instructions", name::INSTRUCTIONS);
    let accounts =
        |metric| confirmed.accounted_for_by(metric).map(|share| share >= MIN_ACCOUNTED_SHARE);
    let allocation =
        [("allocations", name::ALLOCATIONS), ("bytes allocated", name::ALLOCATED_BYTES)]
            .into_iter()
            .find(|(_, metric)| confirmed.metric == *metric || allocation_leads(confirmed, metric));
    if let Some((label, metric)) = allocation {
        return (ChangeKind::Allocation, list([confirmed.figure(label, metric), instructions]));
    }
    let (kind, figures) = match accounts(name::INSTRUCTIONS) {
        Some(true) => (ChangeKind::Instructions, instructions),
        Some(false) if confirmed.time_ratio.is_some() => {
            (ChangeKind::Speed, speed(confirmed, instructions))
        }
        _ => (ChangeKind::Unknown, instructions),
    };
    let allocations = confirmed.figure("allocations", name::ALLOCATIONS);
    (kind, list([figures, allocations.filter(|_| accounts(name::ALLOCATIONS) == Some(true))]))
}

/// More of the same work allocates more too, so allocation has to have moved further than the rest.
fn allocation_leads(confirmed: &ConfirmedChange, metric: &str) -> bool {
    let Some((base, head)) = confirmed.values(metric).filter(|(base, head)| base != head) else {
        return false;
    };
    let rest = confirmed.time_ratio.or_else(|| confirmed.ratio(confirmed.metric));
    rest.is_some_and(|rest| confirmed.along(head / base) >= (1.5 * confirmed.along(rest)).max(0.01))
}

/// Time and CPU time come from different passes, so a small gap between them means nothing.
fn waiting(confirmed: &ConfirmedChange) -> Option<String> {
    const MIN_IDLE_SHARE: f64 = 0.15;
    const MIN_SWITCHES: f64 = 0.5;
    confirmed.time_ratio.filter(|_| confirmed.metric == name::TIME)?;
    let (base_time, head_time) = confirmed.values(name::TIME)?;
    let (base_cpu, head_cpu) = confirmed.values(name::CPU_TIME)?;
    let off_cpu = (head_time - head_cpu).max(0.0) - (base_time - base_cpu).max(0.0);
    let idle_share = base_cpu / base_time - head_cpu / head_time;
    let explains_most = off_cpu / (head_time - base_time) >= 0.5;
    let is_clear = match confirmed.values(name::CONTEXT_SWITCHES) {
        // A benchmark that already waits can wait longer without switching more often.
        Some((base, head)) if base.max(head) >= MIN_SWITCHES => {
            base_cpu.max(head_cpu) < 0.5 * base_time.min(head_time)
                || idle_share * confirmed.direction >= MIN_IDLE_SHARE
                || (head - base) * confirmed.direction >= MIN_SWITCHES.max(base.min(head))
        }
        Some(_) => false,
        None => idle_share * confirmed.direction >= MIN_IDLE_SHARE,
    };
    let more = if confirmed.direction > 0.0 { "more" } else { "less" };
    let time = format!("{} {more} off the CPU", display::quantity(off_cpu.abs(), unit::SECONDS));
    let switches = confirmed.values(name::CONTEXT_SWITCHES).map(|(base, head)| {
        let count = |value| display::quantity(value, unit::COUNT);
        format!("context switches {} → {}", count(base), count(head))
    });
    list([Some(time), switches]).filter(|_| explains_most && is_clear)
}

fn speed(confirmed: &ConfirmedChange, instructions: Option<String>) -> Option<String> {
    let pace = if confirmed.direction > 0.0 { "slower" } else { "faster" };
    let misses = [
        ("last-level cache misses", name::LLC_MISSES),
        ("L1D misses", name::L1D_MISSES),
        ("branch misses", name::BRANCH_MISSES),
        ("page faults", name::PAGE_FAULTS),
    ];
    // A miss in every few iterations is noise, however large its ratio.
    let telling = misses.into_iter().filter(|(_, metric)| {
        confirmed.values(metric).is_some_and(|(base, head)| {
            (head - base) * confirmed.direction >= 1.0 && confirmed.along(head / base) >= 0.1
        })
    });
    let figures = telling.map(|(label, metric)| confirmed.figure(label, metric));
    list([instructions.map(|it| format!("{it}, running {pace}"))].into_iter().chain(figures))
}

fn list(figures: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    figures.into_iter().flatten().reduce(|list, figure| format!("{list}, {figure}"))
}
