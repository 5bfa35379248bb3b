//! One benchmark: both sides' distributions, and what changed in its counters and functions.

use anyhow::{Context, Result};
use paceline_model::PartKind;

use super::bars::{Bar, MAX_BARS, Panel};
use super::canvas::{self, BODY, LABEL, NAME, NAMED_TITLE};
use super::distribution::Distribution;
use crate::comparison::{Cause, MetricChange, PartChange, Presence, Row};
use crate::render::names::{function_within, short_function};
use crate::render::numbers::{self, metric_label, metric_order, quantity, signed, transition};
use crate::render::ranking::{Entry, word};

/// What fits the widest label of a panel.
const NAME_COLUMNS: usize = 45;

pub fn can_show(entry: &Entry) -> bool {
    matches!(entry.quantities(), [Some((_, base)), Some((_, head))] if base == head)
        && (entry.row.change.is_some() || !entry.row.metrics.is_empty())
}

pub fn draw(entry: &Entry, title: &str) -> Result<String> {
    let row = entry.row;
    let [base, head] = entry.quantities();
    let ((base, unit), (head, _)) = base.zip(head).context("a side has no value")?;
    let [base_metric, head_metric] =
        [&row.base, &row.head].map(|side| side.as_ref().and_then(|it| it.metrics.get(&row.metric)));
    let distribution = Distribution::new(unit, [(base, base_metric), (head, head_metric)]);
    // Self costs would lead with the allocator, where the causes name the function that called it.
    let is_inclusive = row.causes.iter().any(|cause| cause.inclusive);
    let functions = parts(row).filter(|_| !is_inclusive).unwrap_or_else(|| causes(row));
    let mut panels = vec![counters(entry), functions];
    panels.retain(|panel| !panel.bars.is_empty());

    let height = BODY + distribution.height() + panels.iter().map(Panel::height).sum::<i32>();
    canvas::svg(title, height + 6, |canvas| {
        canvas.heading(&entry.name, NAMED_TITLE, &subtitle(entry, distribution.has_repeats()))?;
        distribution.draw(canvas, BODY)?;
        let mut top = BODY + distribution.height();
        for panel in &panels {
            panel.draw(canvas, top)?;
            top += panel.height();
        }
        Ok(())
    })
}

fn subtitle(entry: &Entry, has_repeats: bool) -> String {
    let row = entry.row;
    let interval = row.change.and_then(numbers::interval).map(|it| format!(" {it}"));
    let key = if has_repeats {
        "Each dot is one process or report; the line is the value compared."
    } else {
        "One measurement a side."
    };
    let (metric, verdict) = (metric_label(&row.metric), word(row.verdict));
    format!("{metric} {}{}, {verdict}. {key}", entry.change(), interval.unwrap_or_default())
}

fn counters(entry: &Entry) -> Panel {
    let row = entry.row;
    let is_counter = |it: &&MetricChange| it.metric != row.metric && !numbers::is_noise(it);
    let mut counters: Vec<_> = row.metrics.iter().filter(is_counter).collect();
    counters.sort_by_key(|counter| metric_order(&counter.metric));
    let bar = |it: &MetricChange| Bar {
        label: metric_label(&it.metric),
        detail: entry
            .transition_in(&it.metric, [it.base, it.head].map(|value| Some((value, &*it.unit)))),
        length: it.change.map(|change| change.estimate),
        figure: numbers::metric_change(it),
    };
    let mut bars: Vec<_> = counters.into_iter().take(MAX_BARS).map(bar).collect();
    let mut heading = "Counters".to_owned();
    // Beside a count that grew a hundredfold, one that only doubled would have no bar.
    if bars.iter().any(|bar| bar.length > Some(10.0)) {
        heading += ", with increases on a log scale";
        let increases =
            bars.iter_mut().filter_map(|bar| bar.length.as_mut()).filter(|it| **it > 0.0);
        increases.for_each(|length| *length = length.ln_1p());
    }
    Panel { heading, labels: LABEL, least_span: 0.05, bars }
}

/// The functions, else the other parts, in one metric.
fn parts(row: &Row) -> Option<Panel> {
    let fit = |it: &&PartChange| (it.kind != PartKind::Function, it.metric != row.metric);
    let first = row.parts.iter().min_by_key(fit)?;
    let alike = |it: &&PartChange| {
        (it.kind, &it.metric, &it.unit) == (first.kind, &first.metric, &first.unit)
    };
    let bar = |part: &PartChange| {
        let value = |value| quantity(value, &part.unit);
        let (length, figure) = match (part.base, part.head) {
            (Some(base), Some(head)) => (Some(head - base), signed(head - base, &part.unit)),
            (None, head) => (head, "head only".to_owned()),
            (base, None) => (base.map(|base| -base), "base only".to_owned()),
        };
        let label = match part.kind {
            PartKind::Function => function_within(&short_function(&part.name), NAME_COLUMNS),
            _ => part.name.clone(),
        };
        let detail = transition(part.base.map(value), part.head.map(value));
        Bar { label, detail, length, figure }
    };
    let what = if first.kind == PartKind::Function { "Functions" } else { "Parts" };
    Some(Panel {
        heading: format!("{what}, by the change in their own {}", metric_label(&first.metric)),
        labels: NAME,
        least_span: 0.0,
        bars: row.parts.iter().filter(alike).take(MAX_BARS).map(bar).collect(),
    })
}

fn causes(row: &Row) -> Panel {
    let bar = |cause: &Cause| {
        let presence = match cause.presence {
            Presence::Both => "",
            Presence::New => "new, ",
            Presence::Vanished => "vanished, ",
        };
        Bar {
            label: function_within(&short_function(&cause.function), NAME_COLUMNS),
            detail: format!("{presence}{}", numbers::share(cause.share)),
            length: Some(cause.share.abs().copysign(cause.difference)),
            figure: signed(cause.difference, &cause.unit),
        }
    };
    let metric = row.causes.first().map(|cause| metric_label(&cause.metric)).unwrap_or_default();
    Panel {
        heading: format!("Functions, by their share of the change in {metric}"),
        labels: NAME,
        least_span: 0.0,
        bars: row.causes.iter().take(MAX_BARS).map(bar).collect(),
    }
}
