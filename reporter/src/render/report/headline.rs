//! The verdict in one line, and the lines that say what was compared.

use std::collections::BTreeSet;

use paceline_model::metric::unit;

use super::common::short_commit;
use super::skipped;
use crate::comparison::{
    Code, Comparison, Method, Outcome, Row, Side, Verdict, large_memory_changes,
};
use crate::render::document::{Line, Tone, text, toned};
use crate::render::numbers::{percent, quantity};
use crate::render::ranking::word;
use crate::text::{counted, shorten};

const COMPARED: [Verdict; 4] =
    [Verdict::Slower, Verdict::Faster, Verdict::Unchanged, Verdict::Inconclusive];

pub fn headline(comparison: &Comparison) -> Line {
    let line = text(if comparison.verdict == Outcome::Error { "No verdict: " } else { "" });
    let mut line = match comparison.method {
        _ if compared(comparison) == 0 => {
            let nothing = if line.is_empty() { "Nothing" } else { "nothing" };
            side(line.text(nothing).text(" was compared with "), &comparison.base)
        }
        Method::SelfCheck => line.text(self_check(comparison)),
        _ => finding(line, comparison),
    };
    for (count, how) in
        [(allocating(comparison, true), "more"), (allocating(comparison, false), "less")]
    {
        if count > 0 {
            let verb = if count == 1 { "allocates" } else { "allocate" };
            line = line.text(format!("; {count} {verb} {how}"));
        }
    }
    let [failed, added, removed] =
        [Verdict::Failed, Verdict::Added, Verdict::Removed].map(|it| comparison.count(it));
    for (count, what) in [
        (failed, word(Verdict::Failed)),
        (broken_on_base(comparison), "broken on the base"),
        (added, word(Verdict::Added)),
        (removed, word(Verdict::Removed)),
        (comparison.filtered_out, "filtered out"),
    ] {
        if count > 0 {
            line = line.text(format!("; {count} {what}"));
        }
    }
    let edited = comparison.benchmarks.iter().filter(|row| row.edited);
    let edited = BTreeSet::from_iter(edited.map(|row| (&row.key.package, &row.key.target)));
    if !edited.is_empty() {
        line = line.text(format!("; {} edited", counted(edited.len(), "bench target")));
    }
    for verdict in &comparison.fail_on {
        let failing = comparison.regions().filter(|it| it.verdict == *verdict && it.gates);
        if let count @ 1.. = failing.count() {
            line = line.text(format!("; {} {}", counted(count, "region"), word(*verdict)));
        }
    }
    if let count @ 1.. = unchecked(comparison) {
        line = line.text(format!("; {count} not checked"));
    }
    if comparison.method == Method::Unpaired {
        line = line.text("; unpaired");
    }
    if let Some(shard) = comparison.shard.filter(|shard| shard.count > 1) {
        line = line.text(format!("; shard {} of {}", shard.index, shard.count));
    }
    skipped::clause(line, &comparison.skipped)
}

pub fn tone(comparison: &Comparison) -> Tone {
    let tolerated = comparison.count(Verdict::Slower)
        + comparison.count(Verdict::Failed)
        + slower_regions(comparison)
        + allocating(comparison, true);
    // One that went may be back under another name, and then nothing has compared its own code.
    let may_be_renamed = comparison.count(Verdict::Removed) > 0
        && comparison.benchmarks.iter().any(|row| row.edited || row.verdict == Verdict::Added);
    let is_in_doubt = may_be_renamed
        || comparison.rows_and_regions().any(|(_, it)| it.own_sources || it.could_be_much_slower());
    match comparison.verdict {
        Outcome::Fail | Outcome::Error => Tone::Bad,
        Outcome::Pass if tolerated > 0 || is_in_doubt => Tone::Caution,
        Outcome::Pass => Tone::Good,
    }
}

fn finding(line: Line, comparison: &Comparison) -> Line {
    let [slower, faster, _, inconclusive] = COMPARED.map(|it| settled(comparison, it));
    let all = counted(compared(comparison), "benchmark");
    let some = |count, how| {
        format!("{count} of {all} {} {how} than ", if count == 1 { "is" } else { "are" })
    };
    let confirmed = if inconclusive > 0 { "confirmed slower" } else { "slower" };
    let regions = slower_regions(comparison);
    let opening = match (slower, faster) {
        (0, _) if regions > 0 => {
            let all = counted(comparison.regions().count(), "region");
            format!("{regions} of {all} {} slower than ", if regions == 1 { "is" } else { "are" })
        }
        (0, 0) if compared(comparison) == 1 => format!("No benchmark is {confirmed} than "),
        (0, 0) => format!("None of {all} is {confirmed} than "),
        (0, _) => some(faster, "faster"),
        _ => some(slower, "slower"),
    };
    let mut line = side(line.text(opening), &comparison.base);
    if slower + regions > 0 {
        line = excuse(line, comparison);
        if slower > 0 && regions > 0 {
            line = line.text(format!("; {} slower", counted(regions, "region")));
        }
        if faster > 0 {
            line = line.text(format!("; {faster} faster"));
        }
    } else if faster > 0 {
        line = line.text(format!(", none {confirmed}"));
    }
    if inconclusive > 0 {
        line = line.text(format!("; {inconclusive} inconclusive"));
    }
    line
}

/// Why slower rows do not fail the gate, if they do not.
fn excuse(line: Line, comparison: &Comparison) -> Line {
    let gates =
        comparison.rows_and_regions().any(|(_, row)| row.verdict == Verdict::Slower && row.gates);
    match &comparison.accepted_by {
        _ if !gates => line.text(", not gating"),
        Some(label) => line.text(", accepted by the label ").name(shorten(label, 50)),
        None => line,
    }
}

fn self_check(comparison: &Comparison) -> String {
    let all = counted(compared(comparison), "benchmark");
    let alarms = comparison.count(Verdict::Slower) + comparison.count(Verdict::Faster);
    let opening = format!("Self-check: {alarms} of {all} differed on identical code");
    let mut found: Vec<f64> = comparison.benchmarks.iter().filter_map(|it| it.resolution).collect();
    found.sort_by(f64::total_cmp);
    match found[..] {
        [] => opening,
        [only] => format!("{opening}; this machine resolves {}", percent(only)),
        [.., worst] => format!(
            "{opening}; this machine resolves {} typically, {} at worst",
            percent(found[found.len() / 2]),
            percent(worst)
        ),
    }
}

/// The counts, then the two sides and the method.
pub fn context(comparison: &Comparison) -> Vec<Line> {
    let mut sides = side(toned(Tone::Muted, "Base "), &comparison.base);
    sides = side(sides.toned(Tone::Muted, " · head "), &comparison.head);
    sides = sides.toned(Tone::Muted, format!(" · {}", method(comparison)));
    let mut lines = vec![text(counts(comparison)), sides];
    let (base, head) = (&comparison.base.revision, &comparison.head.revision);
    let is_one_commit = base == head && base.as_ref().is_some_and(|revision| !revision.dirty);
    let is_of_one_side = |flag: &String| flag.starts_with("--base-") || flag.starts_with("--head-");
    let is_built_alike = !comparison.selection.iter().any(is_of_one_side);
    if is_one_commit && is_built_alike && comparison.method == Method::Paired {
        lines.push(toned(Tone::Caution, "This commit was compared with itself."));
    }
    lines
}

fn counts(comparison: &Comparison) -> String {
    let kinds = COMPARED.map(|verdict| (settled(comparison, verdict), word(verdict)));
    let kinds = kinds.iter().filter(|(count, _)| *count > 0);
    let kinds: Vec<_> = kinds.map(|(count, word)| format!("{count} {word}")).collect();
    let mut counts = format!("{} compared", compared(comparison));
    if !kinds.is_empty() {
        counts += &format!(" ({})", kinds.join(", "));
    }
    let same_code = comparison.benchmarks.iter().filter(|row| row.code == Some(Code::Same));
    if let count @ 1.. = same_code.count() {
        counts += &format!(" · {count} {} the same code", if count == 1 { "runs" } else { "run" });
    }
    for verdict in [Verdict::Added, Verdict::Removed, Verdict::Failed] {
        counts += &format!(" · {} {}", comparison.count(verdict), word(verdict));
    }
    if let count @ 1.. = broken_on_base(comparison) {
        counts += &format!(" · {count} broken on the base");
    }
    if let count @ 1.. = unchecked(comparison) {
        counts += &format!(" · {count} not checked");
    }
    counts
}

fn method(comparison: &Comparison) -> String {
    let mut method = match comparison.method {
        Method::Unpaired => "unpaired: measured at different moments".to_owned(),
        _ => format!("paired, in {}", quantity(comparison.measuring_seconds, unit::SECONDS)),
    };
    // The brief look at a row with the same code may settle for a wider threshold.
    let (brief, full): (Vec<_>, Vec<_>) = (comparison.benchmarks.iter())
        .partition(|row| row.code == Some(Code::Same) && row.verdict == Verdict::Unchanged);
    let narrowest = full.iter().chain(&brief).map(|row| row.threshold).reduce(f64::min);
    if let Some(threshold) = narrowest.filter(|it| full.iter().all(|row| row.threshold == *it)) {
        method += &format!(" · threshold {}", percent(threshold));
        if brief.iter().any(|row| row.threshold != threshold) {
            method += ", or wider for the same code";
        }
    }
    method
}

/// `main (a1b2c3d)`.
fn side(line: Line, side: &Side) -> Line {
    let label = shorten(&side.label, 50);
    let Some(revision) = &side.revision else {
        return if label.is_empty() { line.text("an unnamed run") } else { line.name(label) };
    };
    let commit = short_commit(&revision.commit);
    let edits = if revision.dirty { " with uncommitted edits" } else { "" };
    if label.is_empty() || (label.len() >= commit.len() && revision.commit.starts_with(&label)) {
        line.name(commit).text(edits)
    } else {
        line.name(label).text(" (").name(commit).text(edits).text(")")
    }
}

/// How many rows have this verdict from a measurement that the gate could use.
fn settled(comparison: &Comparison, verdict: Verdict) -> usize {
    let rows = comparison.benchmarks.iter().filter(|row| !row.unchecked && !row.base_failed);
    rows.filter(|row| row.verdict == verdict).count()
}

/// How many rows allocate much more, or only less, where their verdict does not already say so.
fn allocating(comparison: &Comparison, more: bool) -> usize {
    let told_by = if more { Verdict::Slower } else { Verdict::Faster };
    let has_changed = |row: &&Row| {
        let rose = large_memory_changes(&row.metrics).map(|it| match it.change {
            Some(change) => change.estimate > 0.0,
            None => it.head > it.base,
        });
        row.verdict != told_by && rose.max() == Some(more)
    };
    comparison.benchmarks.iter().filter(has_changed).count()
}

fn broken_on_base(comparison: &Comparison) -> usize {
    comparison.benchmarks.iter().filter(|row| row.base_failed && !row.unchecked).count()
}

fn compared(comparison: &Comparison) -> usize {
    COMPARED.into_iter().map(|verdict| settled(comparison, verdict)).sum()
}

fn unchecked(comparison: &Comparison) -> usize {
    comparison.rows_and_regions().filter(|(_, row)| row.unchecked).count()
}

fn slower_regions(comparison: &Comparison) -> usize {
    comparison.regions().filter(|region| region.verdict == Verdict::Slower).count()
}
