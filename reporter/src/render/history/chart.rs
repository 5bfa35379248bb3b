//! One benchmark over the commits: its total with its band, the releases, and its largest steps.

use std::fmt::Write;

use anyhow::Result;

use super::links::Links;
use super::report::subject;
use crate::comparison::Verdict;
use crate::history::{Drift, History, Point as Commit, Ratio};
use crate::render::chart::axis::{Axis, Scale};
use crate::render::chart::canvas::{self, *};
use crate::render::names::function_within;
use crate::render::numbers;
use crate::text::{clean, escape};

const MAX_STEPS: usize = 20;
/// The largest steps get a label, where it has room.
const MAX_LABELS: usize = 3;
/// A step below this share of the largest gets none.
const LABELLED_SHARE: f64 = 0.2;
const LEFT: i32 = MARGIN + 50;
const TOP: i32 = BODY + 14;
const BOTTOM: i32 = TOP + 200;
const END: i32 = RIGHT - 12;
/// A long history gets one corner for this many pixels, which keeps a page of many charts small.
const COLUMN: i32 = 3;

pub fn file_name(rank: usize) -> String {
    format!("history-{}.svg", rank + 1)
}

/// The confirmed steps and those that added most, oldest first.
pub fn notable_steps(drift: &Drift) -> Vec<&Commit> {
    let is_notable = |point: &&Commit| {
        point
            .step
            .is_some_and(|it| matches!(it.measurement.verdict, Verdict::Slower | Verdict::Faster))
            || matches!(drift.verdict, Verdict::Slower | Verdict::Faster)
                && drift.largest.iter().any(|it| it.place == point.place)
    };
    let mut steps = by_size(drift.points.iter().filter(is_notable).collect());
    steps.truncate(MAX_STEPS);
    steps.sort_by_key(|point| point.place);
    steps
}

fn by_size(mut steps: Vec<&Commit>) -> Vec<&Commit> {
    steps.sort_by(|left, right| size(right).abs().total_cmp(&size(left).abs()));
    steps
}

fn size(point: &Commit) -> f64 {
    point.step.map_or(0.0, |step| step.measurement.ratio.log)
}

struct Plot<'a> {
    history: &'a History,
    drift: &'a Drift,
    y: Axis,
}

pub fn draw(history: &History, drift: &Drift, name: &str, title: &str) -> Result<String> {
    let totals = || drift.points.iter().map(Commit::total);
    let low = totals().map(Ratio::low).fold(0.0, f64::min).exp_m1();
    let high = totals().map(Ratio::high).fold(0.0, f64::max).exp_m1();
    let y = Axis::new([low, high, drift.threshold], Scale::Linear, (BOTTOM, TOP));
    let (plot, steps) = (Plot { history, drift, y }, notable_steps(drift));
    let svg = canvas::svg(title, BOTTOM + 34, |canvas| {
        let key = "The band is the 95% interval, and the dashes are the drift threshold.";
        let from =
            if drift.start == 0 { &history.span.label } else { history.span.short(drift.start) };
        canvas.heading(name, NAMED_TITLE, &format!("change since {from}, by commit. {key}"))?;
        plot.frame(canvas)?;
        plot.total(canvas)?;
        plot.steps(canvas, &steps)
    })?;
    // Plotters has no word for a link.
    let body = svg.trim_end().trim_end_matches("</svg>");
    Ok(format!("{body}{}</svg>", plot.links(&steps)))
}

impl Plot<'_> {
    fn x(&self, place: u32) -> i32 {
        LEFT + (f64::from(END - LEFT) * f64::from(place) / f64::from(self.history.end.max(1)))
            as i32
    }

    fn at(&self, point: &Commit) -> Point {
        (self.x(point.place), self.y.at(point.total().log.exp_m1()))
    }

    fn frame(&self, canvas: &Canvas) -> Result<()> {
        for (at, label) in self.y.ticks(36, |it| numbers::change(it).replace(".0%", "%")) {
            canvas.line(&[(LEFT, at), (END, at)], BAND, 1)?;
            canvas.text(&label, (LEFT - 8, at), NOTE.ending(), 60)?;
        }
        let [zero, threshold] = [0.0, self.drift.threshold].map(|value| self.y.at(value));
        canvas.line(&[(LEFT, zero), (END, zero)], RULE, 1)?;
        // A few long dashes, since plotters makes each an element of its own.
        for x in (LEFT..END).step_by(30) {
            canvas.line(&[(x, threshold), ((x + 16).min(END), threshold)], AMBER, 1)?;
        }

        let (span, end) = (&self.history.span, self.history.end);
        let last = span.commit(end).tags.first().map_or(span.short(end), String::as_str);
        canvas.text(&span.label, (LEFT, BOTTOM + 16), NAME.colour(MUTED), 150)?;
        canvas.text(last, (END, BOTTOM + 16), NAME.colour(MUTED).ending(), 150)?;
        let mut free = LEFT + NAME.measure(&span.label).min(150);
        for place in 1..end {
            let Some(tag) = span.commit(place).tags.first() else { continue };
            let (x, half) = (self.x(place), NAME.measure(tag).min(150) / 2 + 6);
            canvas.line(&[(x, TOP), (x, BOTTOM + 4)], RULE, 1)?;
            if x - half > free && x + half < END - NAME.measure(last).min(150) {
                canvas.text(tag, (x, BOTTOM + 16), NAME.colour(MUTED).centred(), 150)?;
                free = x + half;
            }
        }
        canvas.line(&[(LEFT, TOP), (LEFT, BOTTOM), (END, BOTTOM)], RULE, 1)
    }

    fn total(&self, canvas: &Canvas) -> Result<()> {
        let outline = |of: fn(Ratio) -> f64| {
            let mut corners = vec![(self.x(self.drift.start), self.y.at(0.0))];
            let column = |point: &Commit| self.x(point.place) / COLUMN;
            for points in self.drift.points.chunk_by(|left, right| column(left) == column(right)) {
                // Its extreme too, so that a spike of a few commits is not lost.
                let (last, before) = (&points[points.len() - 1], corners[corners.len() - 1].1);
                let is_further = |a: &&Commit, b: &&Commit| {
                    let distance = |it: &Commit| (it.total().log - last.total().log).abs();
                    distance(a).total_cmp(&distance(b))
                };
                let extreme = points.iter().max_by(is_further).unwrap_or(last);
                let [extreme, y] = [extreme, last].map(|it| self.y.at(of(it.total()).exp_m1()));
                let x = self.x(last.place);
                if y != before || (extreme - y).abs() > 2 {
                    corners.extend([(x, before), (x, extreme), (x, y)]);
                }
            }
            let end = self.drift.points.last().map_or(LEFT, |last| self.x(last.place));
            corners.push((end, corners[corners.len() - 1].1));
            corners.dedup();
            corners
        };
        let band = outline(Ratio::high).into_iter().chain(outline(Ratio::low).into_iter().rev());
        canvas.area(&Vec::from_iter(band), HEAD, 0.2)?;
        canvas.line(&outline(|total| total.log), HEAD, 2)
    }

    fn steps(&self, canvas: &Canvas, steps: &[&Commit]) -> Result<()> {
        let largest = steps.iter().map(|point| size(point).abs()).fold(0.0, f64::max);
        let mut labels: Vec<[i32; 3]> = Vec::new();
        for point in by_size(steps.to_vec()) {
            let (x, y) = self.at(point);
            let (marker, colour) =
                if size(point) > 0.0 { (Marker::Up, MORE) } else { (Marker::Down, LESS) };
            canvas.marker((x, y), marker, colour)?;
            let function = self.history.cause_of(point).map(|it| function_within(&it.function, 28));
            let label = format!(
                "{} {}",
                self.history.span.short(point.place),
                function.unwrap_or_default()
            );
            let (label, width) = (label.trim_end(), NAME.measure(label.trim_end()));
            // A step up leaves room above and before it, and a step down below and before it.
            let left = if x - width - 8 > LEFT { x - width - 8 } else { x + 8 };
            let y = (y + if size(point) > 0.0 { -13 } else { 13 }).min(BOTTOM - 8);
            let is_clear = |[from, to, at]: &[i32; 3]| {
                (at - y).abs() > 14 || left > *to || left + width < *from
            };
            let is_large = size(point).abs() >= LABELLED_SHARE * largest;
            if is_large && labels.len() < MAX_LABELS && labels.iter().all(is_clear) {
                canvas.text(label, (left, y), NAME.colour(colour), width + 8)?;
                labels.push([left, left + width, y]);
            }
        }
        Ok(())
    }

    /// A clear disc over each step, with its tooltip and its link.
    fn links(&self, steps: &[&Commit]) -> String {
        let mut svg = String::new();
        for point in steps {
            let (commit, (x, y)) = (self.history.span.commit(point.place), self.at(point));
            let url = Links(self.history.web_url.as_deref()).commit_url(&commit.id);
            let link = url.map(|url| format!(" href=\"{}\"", escape(&url))).unwrap_or_default();
            let cause = self.history.cause_of(point).map(|it| function_within(&it.function, 100));
            let (step, subject) =
                (numbers::change(size(point).exp_m1()), subject(self.history, point));
            let cause = cause.map(|function| format!(", in {function}")).unwrap_or_default();
            let tip = clean(&format!("{step} {} {subject}{cause}", commit.short()));
            _ = writeln!(
                svg,
                "<a{link}><title>{}</title><circle cx=\"{x}\" cy=\"{y}\" r=\"9\" fill=\"transparent\"/></a>",
                escape(&tip)
            );
        }
        svg
    }
}
