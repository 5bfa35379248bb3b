//! Charts, as SVG. Which ones there are is planned first, so a comment can name them undrawn.

pub(super) mod axis;
mod bars;
mod benchmark;
mod call_tree;
pub(super) mod canvas;
mod distribution;
mod flame;
mod overview;
mod sizes;

use std::collections::HashSet;

use anyhow::{Context, Result};
use paceline_model::Run;

use super::ranking::{self, Entry};
use crate::comparison::Comparison;
use crate::text::clean;
use flame::Flame;
use sizes::Group;

/// One picture.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chart {
    /// Unique among a comparison's charts, and safe in a path or a URL.
    pub file_name: String,
    pub title: String,
    pub svg: String,
}

/// The charts that a pull request comment shows: nine at most.
pub fn for_comment(comparison: &Comparison) -> Result<Vec<Chart>> {
    draw(&plan(&ranking::rank(comparison), COMMENT))
}

/// How many charts a report holds, however large the suite.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    overview_rows: usize,
    pub benchmarks: usize,
    pub groups: usize,
    /// Whether what did not change is drawn too, while there is room.
    unchanged: bool,
}

pub(super) const COMMENT: Limits =
    Limits { overview_rows: 20, benchmarks: 3, groups: 2, unchanged: false };
pub(super) const PAGE: Limits =
    Limits { overview_rows: 30, benchmarks: 30, groups: 12, unchanged: true };

/// Where in a report a chart belongs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subject {
    Overview,
    /// By its rank in a comparison, or its place in a run.
    Benchmark(usize),
    Sizes,
}

/// A chart that there is data for.
pub(super) struct Plan<'a> {
    pub subject: Subject,
    pub file_name: String,
    pub title: String,
    drawing: Drawing<'a>,
}

enum Drawing<'a> {
    Overview { shown: Vec<&'a Entry<'a>>, of: usize },
    Benchmark(&'a Entry<'a>),
    Flame(Flame<'a>),
    Sizes(Group<'a>),
}

impl<'a> Plan<'a> {
    /// File names hold a number and none of the user's text.
    fn new(subject: Subject, number: usize, drawing: Drawing<'a>) -> Self {
        let (stem, title) = match &drawing {
            Drawing::Overview { .. } => ("overview", overview::TITLE.to_owned()),
            Drawing::Benchmark(entry) => ("benchmark", format!("Base and head of {}", entry.name)),
            Drawing::Flame(flame) => ("flame", format!("Flame graph of {}", flame.name)),
            Drawing::Sizes(group) => ("sizes", format!("{} by input size", group.name)),
        };
        let number =
            if subject == Subject::Overview { "".into() } else { format!("-{}", number + 1) };
        Self { subject, file_name: format!("{stem}{number}.svg"), title: clean(&title), drawing }
    }
}

pub(super) fn plan<'a>(entries: &'a [Entry<'a>], limits: Limits) -> Vec<Plan<'a>> {
    let mut plans = Vec::new();
    let mut shown: Vec<_> =
        entries.iter().filter(|entry| overview::can_show(entry) && !entry.is_untouched()).collect();
    if let of @ 1.. = shown.len() {
        shown.truncate(limits.overview_rows);
        plans.push(Plan::new(Subject::Overview, 0, Drawing::Overview { shown, of }));
    }
    let wanted =
        |entry: &Entry| (limits.unchanged && !entry.is_untouched()) || entry.merits_details();
    let drawable = |(_, entry): &(_, &Entry)| wanted(entry) && benchmark::can_show(entry);
    let mut drawn: Vec<_> = entries.iter().enumerate().filter(drawable).collect();
    // The second row of a cause looks much like its first, so it waits for the other changes.
    let mut causes = HashSet::new();
    drawn.sort_by_cached_key(|(_, entry)| {
        let is_repeat = entry.row.causes.first().is_some_and(|it| !causes.insert(&it.function));
        (!entry.merits_details(), is_repeat)
    });
    for (rank, entry) in drawn.into_iter().take(limits.benchmarks) {
        let flame = Flame::between(entry).map(Drawing::Flame);
        let drawings = [Drawing::Benchmark(entry)].into_iter().chain(flame);
        plans.extend(drawings.map(|it| Plan::new(Subject::Benchmark(rank), rank, it)));
    }
    let groups = sizes::groups(entries.iter().map(|entry| {
        let row = entry.row;
        (row.metric.as_str(), [row.base.as_ref(), row.head.as_ref()], wanted(entry))
    }));
    plans.extend(size_plans(groups, limits));
    plans
}

/// `names` holds what each of the run's benchmarks is called.
pub(super) fn plan_run<'a>(run: &'a Run, names: &'a [String], limits: Limits) -> Vec<Plan<'a>> {
    let flames = run.benchmarks.iter().zip(names).enumerate().filter_map(|(index, (it, name))| {
        Some(Plan::new(Subject::Benchmark(index), index, Drawing::Flame(Flame::of(name, it)?)))
    });
    let groups = sizes::groups(run.benchmarks.iter().filter_map(|benchmark| {
        Some((super::numbers::main_metric(&benchmark.metrics)?, [None, Some(benchmark)], true))
    }));
    flames.take(limits.benchmarks).chain(size_plans(groups, limits)).collect()
}

fn size_plans(groups: Vec<Group<'_>>, limits: Limits) -> impl Iterator<Item = Plan<'_>> {
    let groups = groups.into_iter().take(limits.groups).enumerate();
    groups.map(|(index, group)| Plan::new(Subject::Sizes, index, Drawing::Sizes(group)))
}

pub(super) fn draw(plans: &[Plan]) -> Result<Vec<Chart>> {
    let chart = |Plan { file_name, title, drawing, .. }: &Plan| {
        let svg = match drawing {
            Drawing::Overview { shown, of } => overview::draw(shown, *of),
            Drawing::Benchmark(entry) => benchmark::draw(entry, title),
            Drawing::Flame(flame) => flame.draw(title),
            Drawing::Sizes(group) => group.draw(title),
        };
        let svg = svg.with_context(|| format!("cannot draw the chart \"{title}\""))?;
        Ok(Chart { file_name: file_name.clone(), title: title.clone(), svg })
    };
    plans.iter().map(chart).collect()
}
