//! The lines that stand over a cause's rows: which function, where, and how much it explains.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use paceline_model::Location;
use paceline_model::metric::name as metric;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::common::place;
use super::groups::{Group, identity};
use super::scope::Scope;
use crate::comparison::{BeneathKind, Cause, Dependency, Presence, Verdict};
use crate::render::document::{Line, Tone, text, toned};
use crate::render::names::{function_within, short_function};
use crate::render::numbers::{self, metric_label};
use crate::text::shorten;

/// A longer function loses its path.
const FUNCTION_COLUMNS: usize = 72;
const LESSER_CAUSES: usize = 2;
/// A lesser cause of less than this is left to the charts and the page.
const LEAST_SHARE_IN_COMMENT: f64 = 0.1;
const CALLEES: usize = 3;
/// A smaller part of a cause is not worth a reader's time.
const LEAST_CALLEE_SHARE: f64 = 0.05;

/// The cause, what it spent the difference on, and the lesser causes of the same rows.
///
/// The group must have a cause.
pub fn heading(group: &Group, scope: &Scope) -> Vec<Line> {
    let ranked = group.worst_first();
    let rows = || ranked.iter().map(|entry| entry.row);
    let first: Vec<_> = rows().filter_map(|row| row.causes.first()).collect();
    let opening = match group.worst.1.row.verdict {
        Verdict::Faster => toned(Tone::Good, "Faster"),
        Verdict::Slower => toned(Tone::Bad, "Slower"),
        _ => text("Changed"),
    };
    let function = function_within(&first[0].function, FUNCTION_COLUMNS);
    let mut lines = vec![blame(opening.text(" in ").name(function), &first, scope)];
    lines.extend(callees(&first));

    let mut lesser = IndexMap::<_, Vec<_>>::new();
    for cause in rows().flat_map(|row| row.causes.iter().skip(1)) {
        lesser.entry(identity(cause)).or_default().push(cause);
    }
    if scope.terse {
        lesser.retain(|_, causes| causes.iter().any(|it| it.share >= LEAST_SHARE_IN_COMMENT));
    }
    lines.extend(lesser.values().take(LESSER_CAUSES).map(|causes| {
        let function = function_within(&short_function(&causes[0].function), FUNCTION_COLUMNS);
        blame(text("Also in ").name(function), causes, scope)
    }));
    lines
}

/// Follows a function's name with ` (new), src/parser.rs:88: 84% to 92% of the increase`.
///
/// `causes` is one function, as each of its rows has it, with the worst row's first.
fn blame(line: Line, causes: &[&Cause], scope: &Scope) -> Line {
    let cause = causes[0];
    let line = line.text(match cause.presence {
        Presence::Both if cause.edited_lines.is_empty() => "",
        Presence::Both => " (edited)",
        Presence::New => " (new)",
        Presence::Vanished => " (vanished)",
    });
    let line = match (&cause.dependency, &cause.location, &cause.module) {
        (Some(dependency), ..) => line.text(", ").name(versions(dependency)),
        (None, Some(at), _) => line.text(", ").linked(place(at), link(cause, at, scope)),
        (None, None, Some(module)) => line.text(", ").name(module),
        (None, None, None) => line,
    };

    // Shares of time and of instructions make no one range.
    let mut ranges = IndexMap::<_, (f64, f64)>::new();
    for cause in causes {
        let (least, most) = ranges.entry(change(cause)).or_insert((cause.share, cause.share));
        (*least, *most) = (least.min(cause.share), most.max(cause.share));
    }
    let shown = |(change, (least, most)): (String, (f64, f64))| {
        let mut range = vec![numbers::share(least), numbers::share(most)];
        range.dedup();
        format!("{} of the {change}", range.join(" to "))
    };
    let shares: Vec<_> = ranges.into_iter().take(2).map(shown).collect();
    let rows = match causes.len() {
        1 => String::new(),
        count => format!(" in {count} benchmarks"),
    };
    line.text(format!(": {}{rows}", shares.join(" or ")))
}

/// What a share is a share of. Only a change in time goes without saying.
fn change(cause: &Cause) -> String {
    let direction = if cause.difference < 0.0 { "decrease" } else { "increase" };
    match cause.metric.as_str() {
        metric::TIME | metric::CPU_TIME => direction.to_owned(),
        metric::INSTRUCTIONS if cause.difference < 0.0 => "saved instructions".to_owned(),
        metric::INSTRUCTIONS => "added instructions".to_owned(),
        other => format!("{} {direction}", metric_label(other)),
    }
}

/// `serde_json 1.0.1 → 1.0.2`.
fn versions(dependency: &Dependency) -> String {
    let versions = match (&dependency.base, &dependency.head) {
        (Some(base), Some(head)) => format!("{base} → {head}"),
        (None, Some(head)) => format!("{head}, added"),
        (Some(base), None) => format!("{base}, removed"),
        (None, None) => return dependency.name.clone(),
    };
    format!("{} {versions}", dependency.name)
}

/// `Of that, 61% is in the allocator, 20% in Tokens::add`, as means over the rows.
fn callees(causes: &[&Cause]) -> Option<Line> {
    let causes: Vec<_> = causes.iter().filter(|it| !it.beneath.is_empty()).collect();
    let mut shares = BTreeMap::<_, f64>::new();
    for cause in &causes {
        for callee in &cause.beneath {
            *shares.entry((callee.kind, &callee.name)).or_default() +=
                callee.difference / cause.difference / causes.len() as f64;
        }
    }
    shares.retain(|_, share| *share >= LEAST_CALLEE_SHARE);
    if shares.keys().all(|(kind, _)| *kind == BeneathKind::Own) {
        return None;
    }
    let mut shares = Vec::from_iter(shares);
    shares.sort_by(|(_, left), (_, right)| right.total_cmp(left));
    let mut line = text("Of that");
    for (index, ((kind, name), share)) in shares.into_iter().take(CALLEES).enumerate() {
        let verb = if index == 0 { " is" } else { "" };
        // One part can grow by more than the whole, where another shrank.
        line = line.text(format!(", {}{verb} ", numbers::share(share.min(1.0))));
        line = match kind {
            BeneathKind::Function => {
                line.text("in ").name(shorten(&short_function(name), FUNCTION_COLUMNS))
            }
            BeneathKind::Waiting => line.text(name),
            _ => line.text("in ").text(name),
        };
    }
    Some(line)
}

/// The address of the first edited lines, unless their path could lead out of the repository.
fn link(cause: &Cause, location: &Location, scope: &Scope) -> Option<String> {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'_').remove(b'-');
    // A vanished function's line is the base's, and the address is the head's.
    let source_url = scope.source_url.filter(|_| cause.presence != Presence::Vanished)?;
    let strays = location.file.split('/').any(|segment| matches!(segment, "" | "." | ".."));
    if !location.in_repository || strays || location.file.len() > 400 {
        return None;
    }
    let anchor = match (cause.edited_lines.first(), location.line) {
        (Some(lines), _) if lines.first < lines.last => {
            format!("#L{}-L{}", lines.first, lines.last)
        }
        (_, Some(line)) => format!("#L{line}"),
        (_, None) => String::new(),
    };
    let path = utf8_percent_encode(&location.file, RESERVED);
    Some(format!("{}/{path}{anchor}", source_url.trim_end_matches('/')))
}
