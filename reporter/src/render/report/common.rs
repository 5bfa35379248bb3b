//! Pieces that the reports of a comparison and of a run both use.

use paceline_model::{Location, PartKind};

use crate::render::document::{Block, Line, Section};

/// A section, unless it would be empty.
pub(super) fn section(heading: Line, in_terminal: bool, blocks: Vec<Block>) -> Option<Block> {
    (!blocks.is_empty()).then_some(Block::Section(Section { heading, in_terminal, blocks }))
}

pub(super) const PART_KINDS: [(PartKind, &str); 5] = [
    (PartKind::Function, "Function"),
    (PartKind::Region, "Region"),
    (PartKind::Thread, "Thread"),
    (PartKind::Rank, "Rank"),
    (PartKind::Other, "Part"),
];

/// `src/parser.rs:88`.
pub fn place(location: &Location) -> String {
    match location.line {
        Some(line) => format!("{}:{line}", location.file),
        None => location.file.clone(),
    }
}

pub fn short_commit(commit: &str) -> String {
    commit.chars().take(7).collect()
}
