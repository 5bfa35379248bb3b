//! Divan's table, whose first column is a tree of modules, functions and arguments.

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use paceline_model::metric::name;
use regex::Regex;

use super::{Line, Section, benchmark, pattern};
use crate::import::number::{excerpt, units_in_a_second};

static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(\s*)(\S.*?)\s+fastest\s*│\s*slowest\s*│\s*median\s*│\s*mean\s*│\s*samples\s*│\s*iters",
    )
});
/// Its indentation, its branch, and the rest of its line.
static NODE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([│ ]*)([├╰])─ (.*)$"));
/// The six cells of a benchmark. Rows of throughput and allocations leave the last two empty.
static TIMES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"[0-9][0-9.,]*\s\S+\s*│[^│]+│([^│]+)│([^│]+)│\s*([0-9]+)\s*│\s*[0-9]+\s*$")
});
static NO_TIMES: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\(ignored\))?(\s*│){5}\s*$"));

/// The width of each level's indentation.
const LEVEL: usize = 3;

pub fn read(lines: &[Line]) -> Result<Vec<Section>> {
    let mut trees = Vec::<Tree>::new();
    for line in lines {
        if let Some(header) = HEADER.captures(&line.text) {
            trees.push(Tree::new(&header[2], header[1].chars().count(), line.number));
        } else if let Some(tree) = trees.last_mut() {
            tree.add(line).with_context(|| format!("line {}", line.number))?;
        }
    }
    trees.into_iter().map(Tree::finish).collect()
}

struct Tree {
    section: Section,
    /// What the whole table is indented by, as when it was pasted.
    margin: usize,
    /// From the root to the latest row, each name with whether it is the last of its parent's.
    path: Vec<(String, bool)>,
    latest_line: usize,
    latest: Row,
}

#[derive(PartialEq)]
enum Row {
    Parent,
    /// Its times may yet come, after what it printed itself.
    Waiting,
    Complete,
}

impl Tree {
    fn new(root: &str, margin: usize, latest_line: usize) -> Self {
        let path = vec![(root.to_owned(), true)];
        Self { section: Section::default(), margin, path, latest_line, latest: Row::Parent }
    }

    fn add(&mut self, line: &Line) -> Result<()> {
        if let Some(node) = NODE.captures(&line.text) {
            let (indent, rest) = (node[1].chars().count().saturating_sub(self.margin), &node[3]);
            let depth = indent / LEVEL + 1;
            let fits = match self.latest {
                Row::Parent => depth == self.path.len(),
                _ => depth < self.path.len() && !self.path[depth].1,
            };
            ensure!(
                fits && indent % LEVEL == 0,
                "the row does not fit the tree above it; keep every row and its indentation"
            );
            let (name, row) = match (TIMES.find(rest), NO_TIMES.find(rest)) {
                (Some(times), _) => (&rest[..times.start()], Row::Waiting),
                (_, Some(cells)) if cells.as_str().starts_with('(') => (rest, Row::Complete),
                (_, Some(cells)) => (&rest[..cells.start()], Row::Parent),
                _ => {
                    ensure!(!rest.contains('│'), "`{}` is cut short or altered", excerpt(rest));
                    (rest.split("  ").next().unwrap_or(rest), Row::Waiting)
                }
            };
            self.path.truncate(depth);
            self.path.push((name.trim_end().to_owned(), &node[2] == "╰"));
            (self.latest, self.latest_line) = (row, line.number);
        }
        if let Some(times) = TIMES.captures(&line.text).filter(|_| self.latest == Row::Waiting) {
            let id = Vec::from_iter(self.path.iter().map(|(name, _)| &**name)).join("::");
            let metrics = [(name::TIME, seconds(&times[1])?), ("mean_time", seconds(&times[2])?)];
            self.section.benchmarks.extend((&times[3] != "0").then(|| benchmark(&id, &metrics)));
            self.latest = Row::Complete;
        }
        Ok(())
    }

    fn finish(self) -> Result<Section> {
        ensure!(
            self.latest != Row::Parent && self.path.iter().all(|(_, is_last)| *is_last),
            "line {}: the table ends before its last row, so the output was cut short",
            self.latest_line
        );
        Ok(self.section)
    }
}

fn seconds(cell: &str) -> Result<f64> {
    let read = || {
        let (number, unit) = cell.trim().split_once(char::is_whitespace)?;
        let number = number.parse::<f64>().ok().filter(|it| (0.0..1e30).contains(it))?;
        Some(match unit {
            "ps" => number / 1e12,
            "m" => number * 60.0,
            "h" => number * 3600.0,
            "d" => number * 86_400.0,
            unit => number / units_in_a_second(unit)?,
        })
    };
    read().with_context(|| {
        format!("`{}` is not a time as divan prints one, such as `1.25 ms`", excerpt(cell.trim()))
    })
}
