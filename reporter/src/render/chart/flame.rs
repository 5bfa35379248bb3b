//! Flame graphs, coloured by how much of the change lies in and beneath each frame.

use std::fmt::Write;

use anyhow::{Context, Result};
use paceline_model::metric::unit;
use paceline_model::{Benchmark, Stack};
use paceline_profile::names::is_standard;

use super::call_tree::{Node, is_usable};
use super::canvas::{self, AMBER, BAND, BODY, LESS, MARGIN, MORE, NAMED_TITLE, RIGHT, TEXT};
use crate::comparison::Cause;
use crate::render::names::{function_within, short_function};
use crate::render::numbers::{percent, quantity, signed};
use crate::render::ranking::Entry;
use crate::text::{clean, escape, shorten, width};

const ROW: i32 = 20;
const FONT_SIZE: f64 = 11.0;
/// The width of a monospaced character at that size.
const COLUMN: f64 = FONT_SIZE * 0.61;
/// A frame of fewer pixels is not drawn, and nor is what it calls.
const NARROWEST: f64 = 5.0;
/// A label of fewer columns says nothing.
const SHORTEST_LABEL: usize = 4;
/// Below this fraction of the largest change, the difference between two samplings is mostly chance.
const LEAST_CHANGE: f64 = 0.05;
/// The strongest tint that the text is still legible on, in both themes.
const FULL_TINT: f64 = 0.55;

pub struct Flame<'a> {
    pub name: &'a str,
    /// The base's and the head's. A run has only the head's.
    stacks: [&'a [Stack]; 2],
    cause: Option<&'a Cause>,
}

/// A node in its place.
struct Frame<'a> {
    function: &'a str,
    node: &'a Node<'a>,
    left: f64,
    width: f64,
    depth: i32,
}

impl<'a> Flame<'a> {
    pub fn of(name: &'a str, head: &'a Benchmark) -> Option<Self> {
        has_stacks(head).then_some(Self { name, stacks: [&[], &head.stacks], cause: None })
    }

    pub fn between(entry: &'a Entry) -> Option<Self> {
        let row = entry.row;
        let [base, head] = [&row.base, &row.head].map(|it| it.as_ref().filter(|it| has_stacks(it)));
        let cause = row.causes.first();
        Some(Self { name: &entry.name, stacks: [&base?.stacks, &head?.stacks], cause })
    }

    pub fn draw(&self, title: &str) -> Result<String> {
        let root = Node::tree(self.stacks, self.cause.map(|cause| cause.function.as_str()));
        // Widths come from the slower side, where the code that came or went can be seen.
        let side = usize::from(root.growth() >= 0.0);
        let mut frames = lay_out(&root, side);
        // Rows of nothing but nameless slivers would only add height.
        let labelled = frames.iter().filter(|frame| label(frame, "", "").is_some());
        let deepest = labelled.map(|frame| frame.depth).max().unwrap_or(0);
        frames.retain(|frame| frame.depth <= deepest + 1);
        let subtitle = match (self.is_comparison(), ["base", "head"][side]) {
            (false, _) => {
                "Width is time. Callers are above what they call, and recursion is folded."
                    .to_owned()
            }
            (true, side) if self.contradicts_cause() => format!(
                "Width is the {side}'s time; ▲ grew and ▼ shrank. These samples disagree with the counts that name the cause."
            ),
            (true, side) => format!(
                "Width is the {side}'s time. With what it calls, a function grew where red (▲) and shrank where blue (▼)."
            ),
        };
        let rows = frames.iter().map(|frame| frame.depth + 1).max().unwrap_or(0);
        let chart = canvas::svg(title, BODY + rows * ROW + MARGIN - 4, |canvas| {
            canvas.heading(self.name, NAMED_TITLE, &subtitle)
        })?;
        // Plotters cannot give a shape a tooltip, so the frames are written by hand.
        let mut svg =
            chart.trim_end().strip_suffix("</svg>").context("the chart has no end")?.to_owned();
        writeln!(svg, "<g font-family=\"monospace\" font-size=\"{FONT_SIZE}\" fill=\"{TEXT}\">")?;
        let largest_change = root.largest_change();
        for frame in &frames {
            let change = (frame.node.growth() / largest_change).clamp(-1.0, 1.0);
            let change = (self.is_comparison() && change.abs() >= LEAST_CHANGE).then_some(change);
            self.write_frame(&mut svg, frame, change)?;
        }
        Ok(svg + "</g>\n</svg>\n")
    }

    fn is_comparison(&self) -> bool {
        !self.stacks[0].is_empty()
    }

    /// Samples can fall a few instructions late, which misleads in a function of a few nanoseconds.
    fn contradicts_cause(&self) -> bool {
        self.cause.filter(|cause| cause.unit == unit::COUNT).is_some_and(|cause| {
            let [base, head] = self.stacks.map(|stacks| {
                let within = stacks.iter().filter(|stack| stack.frames.contains(&cause.function));
                within.map(|stack| stack.seconds).sum::<f64>()
            });
            (head - base) * cause.difference < 0.0
        })
    }

    /// `change` is the frame's, as a fraction of the largest.
    fn write_frame(&self, svg: &mut String, frame: &Frame, change: Option<f64>) -> Result<()> {
        let [base, head] = frame.node.seconds.map(|seconds| quantity(seconds, unit::SECONDS));
        let share = frame.width / f64::from(RIGHT - MARGIN);
        let (cost, figure, tint) = match change {
            _ if !self.is_comparison() => {
                let is_own = frame.function.contains("::") && !is_standard(frame.function);
                (head, percent(share), is_own.then_some((AMBER, 0.5)))
            }
            Some(change) => (
                format!("{base} → {head}"),
                signed(frame.node.growth(), unit::SECONDS),
                Some((if change > 0.0 { MORE } else { LESS }, change.abs().sqrt())),
            ),
            None => (format!("{base} → {head}"), String::new(), None),
        };
        let top = BODY + frame.depth * ROW;
        let place = format!(
            "x=\"{:.1}\" y=\"{top}\" width=\"{:.1}\" height=\"{}\" rx=\"2\"",
            frame.left,
            frame.width - 1.0,
            ROW - 1
        );
        let function = shorten(&clean(frame.function), 200);
        write!(
            svg,
            "<g><title>{}: {cost}</title><rect {place} fill=\"{BAND}\"/>",
            escape(&function)
        )?;
        if let Some((colour, strength)) = tint {
            let opacity = FULL_TINT * strength;
            write!(svg, "<rect {place} fill=\"{colour}\" fill-opacity=\"{opacity:.2}\"/>")?;
        }
        let is_cause = self.cause.is_some_and(|cause| cause.function == frame.function);
        if is_cause {
            write!(svg, "<rect {place} fill=\"none\" stroke=\"{TEXT}\" stroke-width=\"1.5\"/>")?;
        }
        let mark = change.map_or("", |change| if change > 0.0 { "▲ " } else { "▼ " });
        if let Some(label) = label(frame, mark, &figure) {
            let weight = if is_cause { " font-weight=\"bold\"" } else { "" };
            let (x, y) = (frame.left + 4.0, top + 14);
            write!(svg, "<text x=\"{x:.1}\" y=\"{y}\"{weight}>{}</text>", escape(&label))?;
        }
        Ok(writeln!(svg, "</g>")?)
    }
}

/// Every frame that is wide enough to draw, with the widest callee at the left.
fn lay_out<'a>(root: &'a Node<'a>, side: usize) -> Vec<Frame<'a>> {
    let mut frames = Vec::new();
    let mut callers = vec![(root, f64::from(MARGIN), 0)];
    while let Some((caller, mut left, depth)) = callers.pop() {
        let mut callees: Vec<_> = caller.callees.iter().collect();
        callees.sort_by(|(_, left), (_, right)| right.seconds[side].total_cmp(&left.seconds[side]));
        for (function, node) in callees {
            let width = node.seconds[side] / root.seconds[side] * f64::from(RIGHT - MARGIN);
            if width >= NARROWEST {
                frames.push(Frame { function, node, left, width, depth });
                callers.push((node, left, depth + 1));
                left += width;
            }
        }
    }
    frames
}

/// As much of `▲ State::step +12 µs` as fits. The figure goes before the name is cut.
fn label(frame: &Frame, mark: &str, figure: &str) -> Option<String> {
    let columns = (((frame.width - 8.0) / COLUMN) as usize).checked_sub(width(mark))?;
    if columns < SHORTEST_LABEL {
        return None;
    }
    let name = function_within(&short_function(frame.function), columns);
    let figure = if width(&name) + 1 + width(figure) <= columns { figure } else { "" };
    Some(format!("{mark}{name} {figure}").trim_end().to_owned())
}

/// Whether there are stacks, and their weights can be added up.
fn has_stacks(benchmark: &Benchmark) -> bool {
    let stacks = benchmark.stacks.iter().filter(|stack| is_usable(stack));
    (1e-12..1e9).contains(&stacks.map(|stack| stack.seconds).sum::<f64>())
}
