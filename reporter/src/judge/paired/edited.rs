//! Judges the rows of a bench target that the pull request edited.
//!
//! Such a target is measured twice. With each side's own bench sources, a change may be only a new
//! input. With the head's sources on both sides, a change is the library's, and that decides. The
//! first measurement still shows what was removed, and time that the bench target's own code added.
//! For that alone, a removed benchmark is paired with an added one that may be it under a new name.
//!
//! Where the head's sources need the head's library, each side's own decide. A smaller input could
//! then hide a slowdown, so a row that is not slower is tried with the base's sources on both sides.

use std::collections::{BTreeSet, HashMap};

use paceline_model::{Benchmark, BenchmarkKey};

use super::Paired;
use super::own_code::{self, Origin};
use crate::comparison::{Comparison, Row, Verdict};
use crate::judge::reason::{Reason, in_brackets};
use crate::workload::Workload;

const IN_OWN_CODE: &str = "the change is in the bench target's own code";

pub struct EditedTarget {
    /// Its own files on either side, as paths from the repository's root.
    pub sources: BTreeSet<String>,
    /// By the head's id, the base's that the first measurement paired it with.
    pub former_ids: HashMap<String, String>,
    /// Its rows with the head's sources on both sides, or why those do not build on the base.
    pub with_head_sources: Result<Vec<Row>, String>,
}

pub fn reconsider(
    comparison: &mut Comparison,
    key: &Workload,
    target: &EditedTarget,
    paired: &Paired,
) {
    let is_of_target = |row: &&mut Row| Workload::of(&row.key).as_ref() == Some(key);
    let mut removed = Vec::new();
    for row in comparison.benchmarks.iter_mut().filter(is_of_target) {
        let origin = match paired.profiles.unsampled.contains(&row.key) {
            true => Origin::Unknown,
            false => own_code::origin(row, key, &target.sources),
        };
        let mut as_renamed = None;
        if let Some(former) = target.former_ids.get(&row.key.name).filter(|_| row.base.is_some()) {
            as_renamed = Some(row.clone());
            removed.push(split_off_base(row, key.benchmark(former)));
        }
        if !matches!(row.verdict, Verdict::Removed | Verdict::Failed) {
            take_second(row, target, &paired.with_base_sources, origin);
        }
        let is_own_slowdown =
            |it: &Row| it.verdict == Verdict::Slower && origin == Origin::BenchTarget;
        // One that cannot run on the base's library is about something new.
        if let Some(as_renamed) = as_renamed.filter(is_own_slowdown)
            && !matches!(row.verdict, Verdict::Added | Verdict::Slower | Verdict::Failed)
        {
            *row = as_renamed;
            row.notes.push(IN_OWN_CODE.to_owned());
        }
    }
    comparison.benchmarks.extend(removed);
    if let Ok(rows) = &target.with_head_sources {
        // The head may stop outside any benchmark in this measurement alone.
        let stopped = rows.iter().find(|row| row.key == key.whole());
        if comparison.benchmarks.iter().all(|row| row.key != key.whole()) {
            comparison.benchmarks.extend(stopped.cloned());
        }
        let note = format!("{key} was edited, so the head's bench sources ran on both sides");
        comparison.notes.push(note);
    }
}

/// Makes `row` the head's alone, and returns the base's benchmark as a removed row with `key`.
fn split_off_base(row: &mut Row, key: BenchmarkKey) -> Row {
    let alone = |key, verdict| Row {
        gates: row.gates,
        edited: row.edited,
        ..Row::new(key, verdict, &row.metric, row.threshold)
    };
    let base = row.base.clone().map(|base| Benchmark { key: key.clone(), ..base });
    let removed = Row { base, ..alone(key, Verdict::Removed) };
    if row.verdict != Verdict::Failed {
        *row = Row { head: row.head.clone(), ..alone(row.key.clone(), Verdict::Added) };
    }
    removed
}

/// `origin` is that of the row's change in the first measurement, if it has one.
fn take_second(row: &mut Row, target: &EditedTarget, with_base_sources: &[Row], origin: Origin) {
    let obstacle = match with_head_sources(target, &row.key) {
        Ok(second) => return weigh(row, second, origin),
        Err(obstacle) => Reason::NeedsHeadLibrary(obstacle).to_string(),
    };
    let is_compared = |it: &&Row| it.key == row.key && it.change.is_some() && !it.unchecked;
    match with_base_sources.iter().find(is_compared) {
        _ if row.verdict == Verdict::Added && row.reason.is_none() => row.reason = Some(obstacle),
        _ if row.base_failed => {}
        Some(second) if row.verdict != Verdict::Slower => {
            weigh(row, second, origin);
            row.notes.push(format!("both sides also ran the base's benchmark, since {obstacle}"));
        }
        _ => {
            row.own_sources = row.verdict != Verdict::Added;
            row.notes.push(format!("each side ran its own benchmark, since {obstacle}"));
        }
    }
}

/// The error says what kept the head's benchmark from the base's library.
fn with_head_sources<'a>(target: &'a EditedTarget, key: &BenchmarkKey) -> Result<&'a Row, String> {
    let rows = (target.with_head_sources.as_ref())
        .map_err(|why| format!("the head's bench sources do not build: {why}"))?;
    match rows.iter().find(|second| second.key == *key) {
        Some(second) if second.base_failed && !second.unchecked => {
            let why = second.base.as_ref().and_then(|base| base.failure.as_deref());
            let why = why.unwrap_or("its bench target stops before it");
            Err(format!("the head's benchmark fails: {why}"))
        }
        Some(second) if second.verdict != Verdict::Added => Ok(second),
        _ => Err("the head's bench sources do not register it".to_owned()),
    }
}

fn weigh(row: &mut Row, second: &Row, origin: Origin) {
    let first = std::mem::replace(row, Row { edited: true, ..second.clone() });
    let may_prevail = match first.verdict {
        Verdict::Slower => !matches!(second.verdict, Verdict::Slower | Verdict::Failed),
        Verdict::Faster => second.verdict == Verdict::Unchanged,
        _ => false,
    };
    let looks_slower = first.change.is_some_and(|change| change.estimate >= first.threshold);
    let is_open = first.unchecked || first.verdict == Verdict::Inconclusive && looks_slower;
    if is_open && second.verdict == Verdict::Unchanged {
        // Nothing has ruled out time that was added in its own code.
        *row = first;
        return;
    }
    if !may_prevail {
        return;
    }
    let size = in_brackets(first.change.map(|change| change.estimate));
    match origin {
        Origin::BenchTarget => {
            *row = first;
            row.notes.push(IN_OWN_CODE.to_owned());
        }
        Origin::Unknown if first.verdict == Verdict::Slower => {
            let reason = Some(Reason::EditUnexplained.to_string());
            *row = Row {
                verdict: Verdict::Inconclusive,
                unchecked: second.unchecked,
                reason,
                explanation: None,
                causes: Vec::new(),
                ..first
            };
            let slower = row.metrics.iter_mut().filter(|it| it.verdict == Some(Verdict::Slower));
            slower.for_each(|metric| metric.verdict = Some(Verdict::Inconclusive));
        }
        _ => row.notes.push(format!(
            "the edit to the benchmark changes what it asks of the library{size}, which does not count"
        )),
    }
}
