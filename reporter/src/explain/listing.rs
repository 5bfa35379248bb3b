//! A culprit's source as a reviewer sees it: where it was edited, and what each line costs.

use std::collections::BTreeMap;
use std::sync::Arc;

use paceline_host::observe::CallPath;

use crate::cause::{LineRange, SourceLine};
use crate::sides::{Sides, Which};
use crate::text::shorten;
use crate::variant::sources::{Definition, Sources};

const MAX_LINES: usize = 60;
const LONGEST_LINE: usize = 160;
const MAX_RANGES: usize = 10;

/// The head's lines that are new or different, apart from comments.
pub fn edited_lines(diff: &[SourceLine]) -> Vec<LineRange> {
    let mut ranges: Vec<LineRange> = Vec::new();
    for line in diff.iter().filter(|line| line.base_line.is_none() && is_code(line)) {
        let Some(number) = line.head_line else { continue };
        match ranges.last_mut() {
            Some(range) if range.last + 1 == number => range.last = number,
            _ => ranges.push(LineRange { first: number, last: number }),
        }
    }
    ranges.truncate(MAX_RANGES);
    ranges
}

/// The head's line to open: the first that was added, or the one that follows the first removed.
pub fn first_edit(diff: &[SourceLine]) -> Option<u32> {
    let from_removal = diff.iter().skip_while(|line| line.head_line.is_some() || !is_code(line));
    let added = edited_lines(diff).first().map(|range| range.first);
    added.or_else(|| from_removal.into_iter().find_map(|line| line.head_line))
}

fn is_code(line: &SourceLine) -> bool {
    let text = line.text.trim();
    !text.is_empty() && !text.starts_with("//")
}

/// A recursive function's cost goes to the line of its innermost call, and so is counted once.
pub fn with_costs(
    function: &Arc<str>,
    definition: &Definition,
    sources: &Sources,
    paths: Sides<&[CallPath]>,
) -> Vec<SourceLine> {
    let costs = Sides::from_fn(|side: Which| {
        let mut costs = BTreeMap::<u32, f64>::new();
        for path in paths[side] {
            let frame = path.frames.iter().rfind(|frame| frame.function == *function);
            let is_here = |it: &&_| {
                sources.file_of(side, it).is_some_and(|it| it.path == definition.file.path)
            };
            if let Some((_, line)) = frame.filter(is_here).and_then(|it| it.line.as_ref()) {
                *costs.entry(*line).or_default() += path.cost;
            }
        }
        costs
    });
    let cost = |side: Which, number: Option<u32>| costs[side].get(&number?).copied();
    let lines = definition.diff.iter().map(|line| SourceLine {
        text: shorten(line.text.replace('\t', "    ").trim_end(), LONGEST_LINE).to_string(),
        base_seconds: cost(Which::Base, line.base_line),
        head_seconds: cost(Which::Head, line.head_line),
        ..*line
    });
    most_telling(lines.collect())
}

/// The first line, those whose cost changed most, the edited ones, and then their neighbours.
fn most_telling(lines: Vec<SourceLine>) -> Vec<SourceLine> {
    let change =
        |it: &SourceLine| (it.head_seconds.unwrap_or(0.0) - it.base_seconds.unwrap_or(0.0)).abs();
    let whole = lines.iter().map(change).sum::<f64>().max(f64::MIN_POSITIVE);
    let worth = |line: &SourceLine| {
        let is_edited = line.base_line.is_none() || line.head_line.is_none();
        change(line) / whole + if is_edited { 0.05 } else { 0.0 }
    };
    let with_neighbours = |index: usize| {
        let near = index.saturating_sub(2)..lines.len().min(index + 3);
        let lent =
            near.map(|other| worth(&lines[other]) / 10_f64.powi(index.abs_diff(other) as i32));
        if index == 0 { f64::INFINITY } else { lent.sum() }
    };
    let mut order = Vec::from_iter((0..lines.len()).map(|index| (index, with_neighbours(index))));
    order.sort_by(|left, right| right.1.total_cmp(&left.1));
    order.truncate(MAX_LINES);
    order.sort_by_key(|(index, _)| *index);
    order.into_iter().map(|(index, _)| lines[index].clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(text: &str, base_line: Option<u32>, head_line: Option<u32>) -> SourceLine {
        SourceLine { text: text.to_owned(), base_line, head_line, ..SourceLine::default() }
    }

    #[test]
    fn the_link_passes_over_comments_and_finds_a_removal() {
        let added =
            [line("// Why.", None, Some(4)), line("a", None, Some(5)), line("b", None, Some(6))];
        assert_eq!(edited_lines(&added), [LineRange { first: 5, last: 6 }]);
        let removed =
            [line("a", Some(1), Some(1)), line("b", Some(2), None), line("c", Some(3), Some(2))];
        assert_eq!([&added[..], &removed, &removed[..1]].map(first_edit), [Some(5), Some(2), None]);
    }

    #[test]
    fn a_long_function_keeps_its_first_its_edited_and_its_costly_lines() {
        let mut lines = Vec::from_iter((1..=500).map(|it| line("", Some(it), Some(it))));
        (lines[299].base_line, lines[449].head_seconds) = (None, Some(1.0));
        let kept = Vec::from_iter(most_telling(lines).iter().filter_map(|it| it.head_line));
        assert_eq!(kept.len(), MAX_LINES);
        assert!([1, 299, 300, 450, 451].iter().all(|it| kept.contains(it)), "{kept:?}");
    }
}
