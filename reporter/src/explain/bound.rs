//! Keeps a comparison small enough to store and to send, however many of its rows have profiles.
//!
//! Profiles get coarser, and never wrong: a stack that is left out is added to its caller's, and a
//! function that is left out to `[other functions]`. Verdicts and metrics are never touched.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use paceline_model::baseline::{OTHER_FUNCTIONS, pool};
use paceline_model::{Benchmark, PartKind, Stack};
use serde::Serialize;

use crate::comparison::{Comparison, Row};

/// Bytes for all the rows' profiles. It leaves 500 changed rows half of 20 MB for all the rest.
const ALL_PROFILES: usize = 10_000_000;
/// This already draws more frames than a flame graph has room for.
const ONE_PROFILE: usize = 400_000;
/// What indentation and punctuation add, in the stored form, to each of these.
const FRAME_BYTES: usize = 18;
const STACK_BYTES: usize = 110;
const LINE_BYTES: usize = 8;

pub fn bound(comparison: &mut Comparison) {
    let is_profiled = |row: &Row| {
        let has_costs = |it: &Benchmark| !it.stacks.is_empty() || functions(it) > 0;
        row.base.iter().chain(&row.head).any(has_costs)
    };
    let mut rows = Vec::from_iter(comparison.benchmarks.iter_mut().filter(|row| is_profiled(row)));
    let bytes = (ALL_PROFILES / rows.len().max(1)).min(ONE_PROFILE);
    // A report shows a cause's listings once, for all the rows that share it.
    let (mut listed, mut for_listings) = (BTreeSet::new(), ALL_PROFILES / 4);
    let has_room_for_all = bytes == ONE_PROFILE;
    for row in &mut rows {
        for cause in row.causes.iter_mut().filter(|_| !has_room_for_all) {
            let size = size_of(&(&cause.source, &cause.machine_code));
            match for_listings.checked_sub(size) {
                Some(left) if listed.insert(cause.function.clone()) => for_listings = left,
                _ => (cause.source, cause.machine_code) = (Vec::new(), None),
            }
        }
        keep_functions(row, bytes / 4);
        let sides = [&mut row.base, &mut row.head].into_iter().flatten();
        keep_stacks(&mut Vec::from_iter(sides.map(|side| &mut side.stacks)), bytes / 2);
    }
}

fn functions(benchmark: &Benchmark) -> usize {
    benchmark.parts_of(PartKind::Function).count()
}

fn size_of(value: &impl Serialize) -> usize {
    let text = serde_json::to_string_pretty(value).unwrap_or_default();
    text.len() + LINE_BYTES * text.lines().count()
}

/// Keeps the same functions on both sides: those that have the largest share of any of their costs.
fn keep_functions(row: &mut Row, bytes: usize) {
    let mut ranked = BTreeMap::<&str, (f64, usize)>::new();
    for side in row.base.iter().chain(&row.head) {
        let mut totals = BTreeMap::<&str, f64>::new();
        for (name, metric) in side.parts_of(PartKind::Function).flat_map(|it| &it.metrics) {
            *totals.entry(name).or_default() += metric.value;
        }
        for part in side.parts_of(PartKind::Function) {
            let shares = part.metrics.iter().map(|(name, it)| it.value / totals[name.as_str()]);
            let (share, size) = ranked.entry(&part.name).or_default();
            (*share, *size) = (shares.fold(*share, f64::max), *size + size_of(part));
        }
    }
    for change in row.parts.iter().filter(|it| it.kind == PartKind::Function) {
        ranked.entry(&change.name).or_default().1 += size_of(change);
    }
    let mut ranked = Vec::from_iter(ranked);
    ranked.sort_by(|left, right| right.1.0.total_cmp(&left.1.0));
    let mut used = 0;
    let fitting = ranked.iter().take_while(|(_, (_, size))| {
        used += size;
        used <= bytes
    });
    let kept = BTreeSet::from_iter(fitting.map(|(name, _)| (*name).to_owned()));
    if kept.len() < ranked.len() {
        row.parts.retain(|it| it.kind != PartKind::Function || kept.contains(&it.name));
        for side in [&mut row.base, &mut row.head].into_iter().flatten() {
            pool(side, |function| !kept.contains(&function.name));
        }
    }
}

/// Folds recursion and keeps the heaviest calls, if the stacks do not fit as they are.
fn keep_stacks(sides: &mut [&mut Vec<Stack>], bytes: usize) {
    let size = |stack: &Stack| {
        STACK_BYTES + stack.frames.iter().map(|it| it.len() + FRAME_BYTES).sum::<usize>()
    };
    if sides.iter().flat_map(|stacks| stacks.iter()).map(size).sum::<usize>() > bytes {
        let tree = CallTree::of(sides.iter().map(|stacks| &stacks[..]));
        let kept = tree.stacks_within(bytes);
        sides.iter_mut().zip(kept).for_each(|(stacks, kept)| **stacks = kept);
    }
}

/// Both sides' calls in one tree, so that a cut never looks like a change. A caller comes before
/// its callees, and the first node is the root.
struct CallTree<'a>(Vec<Node<'a>>);

#[derive(Default)]
struct Node<'a> {
    name: &'a str,
    caller: usize,
    /// What a stack that ends here takes to store.
    bytes: usize,
    /// On each side, with its callees.
    seconds: [f64; 2],
    own_seconds: [f64; 2],
}

impl<'a> CallTree<'a> {
    fn of(sides: impl Iterator<Item = &'a [Stack]>) -> Self {
        let mut nodes = vec![Node { bytes: STACK_BYTES, ..Node::default() }];
        let mut callees = HashMap::new();
        for (side, stacks) in sides.enumerate() {
            for stack in stacks {
                let mut caller = 0;
                for name in without_recursion(&stack.frames) {
                    caller = *callees.entry((caller, name)).or_insert_with(|| {
                        let bytes = nodes[caller].bytes + name.len() + FRAME_BYTES;
                        nodes.push(Node { name, caller, bytes, ..Node::default() });
                        nodes.len() - 1
                    });
                    nodes[caller].seconds[side] += stack.seconds;
                }
                nodes[caller].own_seconds[side] += stack.seconds;
            }
        }
        Self(nodes)
    }

    fn stacks_within(&self, bytes: usize) -> [Vec<Stack>; 2] {
        let mut weights = Vec::from_iter(self.0.iter().map(Node::weight));
        weights.sort_by(f64::total_cmp);
        let is_too_large = |least: &f64| {
            let stacks = self.cut(*least).into_iter().flatten();
            stacks.map(|(node, _)| self.0[node].bytes).sum::<usize>() > bytes
        };
        let least = weights.get(weights.partition_point(is_too_large)).copied();
        let stack = |(node, seconds)| Stack { frames: self.frames(node), seconds };
        self.cut(least.unwrap_or(f64::INFINITY)).map(|side| side.into_iter().map(stack).collect())
    }

    /// The nodes that end a stack, with their seconds, once the lighter ones are in their callers.
    fn cut(&self, least: f64) -> [Vec<(usize, f64)>; 2] {
        [0, 1].map(|side| {
            let mut own = Vec::from_iter(self.0.iter().map(|node| node.own_seconds[side]));
            for (index, node) in self.0.iter().enumerate().skip(1).rev() {
                if node.weight() < least {
                    own[node.caller] += std::mem::take(&mut own[index]);
                }
            }
            own.into_iter().enumerate().filter(|(_, seconds)| *seconds != 0.0).collect()
        })
    }

    fn frames(&self, node: usize) -> Vec<String> {
        let callers = std::iter::successors(Some(node), |it| Some(self.0[*it].caller));
        let names = callers.take_while(|it| *it != 0).map(|it| self.0[it].name.to_owned());
        let mut frames = Vec::from_iter(names);
        frames.extend(frames.is_empty().then(|| OTHER_FUNCTIONS.to_owned()));
        frames.reverse();
        frames
    }
}

impl Node<'_> {
    fn weight(&self) -> f64 {
        self.seconds[0].max(self.seconds[1])
    }
}

/// A call of a function that is on the stack already goes back to where that was first called.
fn without_recursion(frames: &[String]) -> Vec<&str> {
    let mut folded: Vec<&str> = Vec::new();
    for frame in frames {
        folded.truncate(folded.iter().position(|it| it == frame).unwrap_or(usize::MAX));
        folded.push(frame);
    }
    folded
}

#[cfg(test)]
mod tests {
    use paceline_model::{BenchmarkKey, Metric, Part, store};

    use super::*;
    use crate::comparison::{Cause, Method, Side, SourceLine, Verdict};

    const GUILTY: &str = "parser::state::ParserState<R>::match_string";

    /// A recursive parser with many light callees, where one function costs `guilty` seconds.
    fn side(guilty: f64) -> Benchmark {
        let name =
            |n: usize| format!("<grammar::Parser as parser::Parser<grammar::Rule>>::rule_{n}");
        let light = (0..60).map(|n| Stack {
            frames: [0, 1, 2, 1, 2, 3 + n % 5, 10 + n].map(name).into(),
            seconds: 1.0 + n as f64 / 100.0,
        });
        let heavy = Stack { frames: vec![name(0), name(1), GUILTY.to_owned()], seconds: guilty };
        let stacks = Vec::from_iter(light.chain([heavy]));
        let part = |stack: &Stack| Part {
            metrics: [("cpu_time".to_owned(), Metric::new(stack.seconds, "s", "sampling"))].into(),
            ..Part::new(PartKind::Function, stack.frames.last().unwrap())
        };
        let metric = |n| (format!("metric_{n}"), Metric::new(1.0 / 3.0, "count", "getrusage"));
        let mut metrics = BTreeMap::from_iter((0..9).map(metric));
        metrics.get_mut("metric_0").unwrap().repeats = vec![1.0 / 3.0; 30];
        Benchmark {
            metrics,
            parts: stacks.iter().map(part).collect(),
            stacks,
            ..Benchmark::default()
        }
    }

    fn comparison(rows: usize) -> Comparison {
        let source = vec![SourceLine { text: "x".repeat(80), ..SourceLine::default() }; 60];
        let row = Row {
            base: Some(side(5.0)),
            head: Some(side(300.0)),
            causes: vec![Cause { function: GUILTY.to_owned(), source, ..Cause::default() }],
            ..Row::new(BenchmarkKey::named("a"), Verdict::Slower, "time", 0.02)
        };
        let empty = Comparison::new(Method::Paired, Side::default(), Side::default());
        Comparison { benchmarks: vec![row; rows], ..empty }
    }

    #[test]
    fn five_hundred_changed_rows_fit_in_20_mb_and_keep_their_totals_and_their_culprit() {
        let mut bounded = comparison(500);
        assert!(500 * store::to_json(&comparison(1)).len() > 50_000_000);
        bound(&mut bounded);
        assert!(store::to_json(&bounded).len() < 20_000_000);
        assert_eq!(bounded.benchmarks[0].causes[0].source.len(), 60);

        let last = &bounded.benchmarks[499];
        for (kept, guilty) in [(&last.base, 5.0), (&last.head, 300.0)] {
            let (kept, whole) = (kept.as_ref().unwrap(), side(guilty));
            let in_stacks = |it: &Benchmark| it.stacks.iter().map(|it| it.seconds).sum::<f64>();
            let in_parts: f64 = kept.parts.iter().map(|it| it.metrics["cpu_time"].value).sum();
            assert!(
                [in_stacks(kept), in_parts].iter().all(|it| (it - in_stacks(&whole)).abs() < 1e-9)
            );
            assert!(kept.stacks.contains(whole.stacks.last().unwrap()) && kept.stacks.len() > 5);
            assert!(kept.parts.contains(whole.parts.last().unwrap()));
        }
    }

    #[test]
    fn a_comparison_that_fits_is_left_as_it_is() {
        let mut bounded = comparison(3);
        bound(&mut bounded);
        assert_eq!(bounded, comparison(3));
    }
}
