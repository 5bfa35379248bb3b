//! Bench targets that were not measured, and what would measure them.

use indexmap::IndexSet;
use paceline_model::SkippedTarget;

use super::common;
use super::scope::Scope;
use crate::render::document::{Block, Line, name, text};
use crate::text::{counted, shorten};

/// Harnesses that a headline names.
const HARNESSES: usize = 3;
/// More than any `[[command]]` that Paceline suggests.
const COMMAND_LINES: usize = 12;

/// Ends a headline with `; 2 bench targets skipped (iai needs a [[command]])`.
pub fn clause(line: Line, skipped: &[SkippedTarget]) -> Line {
    if skipped.is_empty() {
        return line;
    }
    let mut line = line.text(format!("; {} skipped", counted(skipped.len(), "bench target")));
    let unknown = skipped.iter().filter(|it| it.command.is_some() || it.harness.is_some());
    let harnesses: IndexSet<_> = unknown.map(|it| it.harness.as_deref()).collect();
    for (index, harness) in harnesses.iter().take(HARNESSES).enumerate() {
        line = line.text(if index == 0 { " (" } else { ", " });
        line = match harness {
            Some(harness) => line.name(shorten(harness, 40)),
            None => line.text("a custom harness"),
        };
    }
    match harnesses.len() {
        0 => line,
        1 => line.text(" needs a `[[command]]`)"),
        2..=HARNESSES => line.text(" each need a `[[command]]`)"),
        _ => line.text(" and others each need a `[[command]]`)"),
    }
}

/// Each target with its reason, then the commands together, so that they can be copied at once.
pub fn section(skipped: &[SkippedTarget], scope: &Scope) -> Option<Block> {
    let reason = |it: &SkippedTarget| {
        name(format!("{}/{}", it.package, it.target)).text(": ").text(&it.reason)
    };
    let reasons = scope.messages(skipped.iter().map(reason));
    let mut blocks = Vec::from_iter((!reasons.is_empty()).then_some(Block::List(reasons)));
    let commands = skipped.iter().filter_map(|it| it.command.as_deref()).take(scope.messages);
    let commands: Vec<Vec<_>> =
        commands.map(|it| it.trim().lines().take(COMMAND_LINES).map(name).collect()).collect();
    if !commands.is_empty() {
        blocks.push(Block::Paragraph(text("To time each as a whole, add to `paceline.toml`:")));
        blocks.push(Block::Snippet(commands.join(&Line::default())));
    }
    common::section(text("Skipped bench targets"), true, blocks)
}
