//! The limits on a report's length, and the blocks that they cut short.

use super::common::section;
use crate::render::chart::{Plan, Subject};
use crate::render::document::{Block, Line, Tone, text, toned};

/// How much a report holds, and what it can refer to.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// Rows before the first fold.
    pub leading_rows: usize,
    /// With more unchanged rows that run the same code, they are counted and not listed.
    pub untouched_rows: usize,
    /// Causes whose source and machine code are shown.
    pub listings: usize,
    /// Whether a row leaves its counters and hotspots to its section.
    pub terse: bool,
    /// Benchmarks with a section of their own.
    pub sections: usize,
    /// Rows in one breakdown.
    pub parts: usize,
    /// Rows in a breakdown that only supports a verdict, unlike that of a program or an import.
    pub supporting_parts: usize,
    /// Items in one list of errors, warnings or notes.
    pub messages: usize,
    pub plans: &'a [Plan<'a>],
    pub source_url: Option<&'a str>,
    pub charts_missing: Option<&'a str>,
}

impl Scope<'_> {
    pub const TERMINAL: Self = Self { untouched_rows: 20, supporting_parts: 5, ..Self::WHOLE };
    pub const PAGE: Self = Self { listings: 10, ..Self::WHOLE };
    pub const COMMENT: Self = Self {
        leading_rows: 10,
        untouched_rows: 20,
        terse: true,
        sections: 5,
        parts: 10,
        messages: 10,
        ..Self::WHOLE
    };
    pub const WHOLE: Self = Self {
        leading_rows: usize::MAX,
        untouched_rows: usize::MAX,
        listings: 0,
        terse: false,
        sections: 100,
        parts: 25,
        supporting_parts: usize::MAX,
        messages: usize::MAX,
        plans: &[],
        source_url: None,
        charts_missing: None,
    };

    pub(super) fn figures(&self, subject: Subject) -> Vec<Block> {
        let figure = |plan: &Plan| Block::Figure {
            file_name: plan.file_name.clone(),
            title: plan.title.clone(),
        };
        self.plans.iter().filter(|plan| plan.subject == subject).map(figure).collect()
    }

    pub(super) fn messages(&self, all: impl ExactSizeIterator<Item = Line>) -> Vec<Line> {
        let rest = all.len().saturating_sub(self.messages);
        all.take(self.messages)
            .filter(|line| !line.plain().trim().is_empty())
            .chain((rest > 0).then(|| text(format!("and {rest} more"))))
            .collect()
    }

    /// Charts by input size, skipped targets and notes, which end both kinds of report.
    pub(super) fn appendix(&self, skipped: Option<Block>, notes: &[String]) -> Vec<Block> {
        let list =
            |lines: Vec<Line>| Vec::from_iter((!lines.is_empty()).then_some(Block::List(lines)));
        [
            section(text("By input size"), false, self.figures(Subject::Sizes)),
            skipped,
            section(text("Notes"), true, list(self.messages(notes.iter().map(text)))),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// The sections of single benchmarks, with a word on any that there was no room for.
    pub(super) fn bounded(&self, mut sections: impl Iterator<Item = Block>) -> Vec<Block> {
        let mut blocks: Vec<Block> = sections.by_ref().take(self.sections).collect();
        if sections.next().is_some() {
            let limit = format!("Only the first {} benchmarks are broken down.", self.sections);
            blocks.push(Block::Paragraph(toned(Tone::Muted, limit)));
        }
        blocks
    }
}

/// Says how many rows of a breakdown are not shown.
pub(super) fn rows_beyond(all: usize, scope: &Scope) -> Option<Block> {
    let rest = all.checked_sub(scope.parts).filter(|rest| *rest > 0)?;
    let note = format!("and {rest} more, which `--format json` lists");
    Some(Block::Paragraph(toned(Tone::Muted, note)))
}
