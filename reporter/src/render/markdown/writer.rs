//! A document as Markdown, cut between rows when it would pass a limit.

use std::collections::BTreeMap;

use super::inline::{self, Place};
use crate::render::document::{Align, Block, Document, Line, Section, Table, TableRow, Tone};
use crate::text::{escape, shorten, without_runner_commands};

const END_OF_FOLD: &str = "\n</details>\n";

pub struct Writer<'a> {
    pub text: String,
    /// Whether something was left out. Nothing is written after that, so the worst rows stay.
    pub is_cut: bool,
    pub benchmarks_written: usize,
    limit: usize,
    chart_urls: &'a BTreeMap<String, String>,
}

impl<'a> Writer<'a> {
    pub fn write(
        document: &Document,
        chart_urls: &'a BTreeMap<String, String>,
        limit: usize,
    ) -> Self {
        let mut writer =
            Self { text: String::new(), is_cut: false, benchmarks_written: 0, limit, chart_urls };
        let sign = match document.tone {
            Tone::Bad => "❌ ",
            Tone::Caution => "⚠️ ",
            Tone::Good => "✅ ",
            Tone::Plain | Tone::Muted => "",
        };
        writer.push(&format!("### {sign}{}\n", inline::line(&document.title, Place::Text)));
        writer.blocks(&document.blocks);
        writer
    }

    /// Adds all of `piece` or none of it.
    fn push(&mut self, piece: &str) -> bool {
        let piece = without_runner_commands(piece);
        self.is_cut |= self.text.len() + piece.len() + END_OF_FOLD.len() > self.limit;
        if !self.is_cut {
            self.text += &piece;
        }
        !self.is_cut
    }

    /// Adds the items that fit, and `opening` only with the first of them. Returns how many.
    fn items(&mut self, opening: &str, items: impl Iterator<Item = String>) -> usize {
        let mut opening = Some(opening);
        items
            .take_while(|item| self.push(&format!("{}{item}\n", opening.take().unwrap_or(""))))
            .count()
    }

    fn blocks(&mut self, blocks: &[Block]) {
        let prose = |line: &Line| inline::line(line, Place::Text);
        for block in blocks {
            match block {
                Block::Paragraph(line) => _ = self.push(&format!("\n{}\n", prose(line))),
                Block::Alerts(tone, lines) => {
                    let kind = if *tone == Tone::Bad { "CAUTION" } else { "WARNING" };
                    let bullet = if lines.len() > 1 { "- " } else { "" };
                    let lines = lines.iter().map(|line| format!("> {bullet}{}", prose(line)));
                    self.items(&format!("\n> [!{kind}]\n"), lines);
                }
                Block::List(lines) => {
                    self.items("\n", lines.iter().map(|line| format!("- {}", prose(line))));
                }
                Block::Table(table) => self.table(table),
                Block::Snippet(lines) => _ = self.push(&inline::fenced(lines)),
                Block::Listing(_) => {}
                Block::Figure { file_name, title } => self.figure(file_name, title),
                Block::Section(section) => self.section(section),
            }
        }
    }

    fn table(&mut self, table: &Table) {
        let headings = table.columns.iter().map(|(heading, _)| inline::line(heading, Place::Cell));
        let rules = table.columns.iter().map(|(_, align)| match align {
            Align::Left => ":--".to_owned(),
            Align::Right => "--:".to_owned(),
        });
        let columns = format!("\n{}\n{}\n", joined(headings), joined(rules));
        // No cell can span the columns, so each heading is a paragraph over a table of its own.
        for rows in table.rows.chunk_by(|_, next| next.heading.is_empty()) {
            let heading = match &rows[0].heading[..] {
                [] => String::new(),
                [first, rest @ ..] => {
                    format!("\n{}{}\n", inline::line(first, Place::Text), below(rest, Place::Text))
                }
            };
            let rows = rows.iter().map(|row| table_row(table, row));
            let written = self.items(&(heading + &columns), rows);
            if table.lists_benchmarks {
                self.benchmarks_written += written;
            }
        }
    }

    fn figure(&mut self, file_name: &str, title: &str) {
        if let Some(url) = self.chart_urls.get(file_name) {
            let (url, title) = (inline::url(url), shorten(title, 160));
            self.push(&format!(
                "\n<p><img src=\"{}\" alt=\"{}\"/></p>\n",
                escape(&url),
                escape(&title)
            ));
        }
    }

    fn section(&mut self, section: &Section) {
        let start = self.text.len();
        self.push(&format!(
            "\n<details><summary>{}</summary>\n",
            inline::summary(&section.heading)
        ));
        let opened = self.text.len();
        self.blocks(&section.blocks);
        if self.text.len() == opened {
            self.text.truncate(start);
        } else {
            self.text += END_OF_FOLD;
        }
    }
}

fn table_row(table: &Table, row: &TableRow) -> String {
    joined(row.cells.iter().zip(&table.columns).enumerate().map(|(index, (cell, (_, align)))| {
        let mut cell = inline::line(cell, Place::Cell);
        if index == 0 {
            cell = with_remarks(cell, &row.remarks);
        }
        // A number stays on one line with its unit.
        if *align == Align::Right { cell.replace(' ', "\u{a0}") } else { cell }
    }))
}

/// A bold name over its remarks.
fn with_remarks(name: String, remarks: &[Line]) -> String {
    if remarks.is_empty() { name } else { format!("<b>{name}</b>{}", below(remarks, Place::Cell)) }
}

/// Each line after a break, the minor ones in small print.
fn below(lines: &[Line], place: Place) -> String {
    let broken = |line: &Line| {
        let written = inline::line(line, place);
        let is_minor = line.spans().iter().all(|span| span.tone == Tone::Muted);
        if is_minor { format!("<br><sub>{written}</sub>") } else { format!("<br>{written}") }
    };
    lines.iter().map(broken).collect()
}

fn joined(cells: impl Iterator<Item = String>) -> String {
    format!("| {} |", cells.collect::<Vec<_>>().join(" | "))
}
