//! A document as text for a terminal or a CI log. Whoever prints it strips the colours if need be.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::document::{Align, Block, Document, Line, Table, Tone, text, toned};
use crate::text::without_runner_commands;

/// A longer cell pushes the rest of its own row along, or down, and leaves the other rows alone.
const MAX_COLUMN_WIDTH: usize = 56;
/// Beyond this the headline has scrolled away, so it is said again.
const SCREEN_LINES: usize = 40;

pub fn write(document: &Document) -> String {
    let mut title = String::new();
    push_line(&mut title, 0, &[(0, &document.title)], style(document.tone).bold());
    let mut out = title.clone();
    push_blocks(&mut out, &document.blocks, 0);
    if out.lines().nth(SCREEN_LINES).is_some() {
        out = out + "\n" + &title;
    }
    without_runner_commands(&out)
}

fn push_blocks(out: &mut String, blocks: &[Block], indent: usize) {
    let mut after_prose = true;
    for block in blocks {
        let is_prose = matches!(block, Block::Paragraph(_) | Block::List(_) | Block::Snippet(_));
        match block {
            Block::Figure { .. } | Block::Listing(_) => continue,
            Block::Section(section) if !section.in_terminal => continue,
            // What follows a section's heading stays close to it.
            _ if after_prose && (is_prose || indent > 0) => {}
            _ => out.push('\n'),
        }
        push_block(out, block, indent);
        after_prose = is_prose;
    }
}

fn push_block(out: &mut String, block: &Block, indent: usize) {
    let mut labelled = |label: Line, lines: &[Line]| {
        for line in lines {
            push_line(out, indent, &[(0, &label), (1, line)], Style::new());
        }
    };
    match block {
        Block::Alerts(Tone::Bad, lines) => labelled(toned(Tone::Bad, "error:"), lines),
        Block::Alerts(tone, lines) => labelled(toned(*tone, "warning:"), lines),
        Block::List(lines) => labelled(text("-"), lines),
        Block::Paragraph(line) => push_line(out, indent, &[(0, line)], Style::new()),
        Block::Snippet(lines) => {
            lines.iter().for_each(|line| push_line(out, indent + 4, &[(0, line)], Style::new()));
        }
        Block::Table(table) => push_table(out, table),
        Block::Section(section) => {
            push_line(out, 0, &[(0, &section.heading)], Style::new().bold());
            push_blocks(out, &section.blocks, 2);
        }
        Block::Figure { .. } | Block::Listing(_) => {}
    }
}

fn push_table(out: &mut String, table: &Table) {
    let headings: Vec<Line> = table.columns.iter().map(|(heading, _)| heading.clone()).collect();
    let mut layout: Vec<_> = table.columns.iter().map(|(it, align)| (width(it), *align)).collect();
    for row in &table.rows {
        for ((widest, _), cell) in layout.iter_mut().zip(&row.cells) {
            if let fitting @ ..=MAX_COLUMN_WIDTH = width(cell) {
                *widest = fitting.max(*widest);
            }
        }
    }
    for (index, row) in table.rows.iter().enumerate() {
        if index > 0 && !row.heading.is_empty() {
            out.push('\n');
        }
        for (place, line) in row.heading.iter().enumerate() {
            push_line(out, if place == 0 { 0 } else { 2 }, &[(0, line)], Style::new());
        }
        if index == 0 && headings.iter().any(|heading| !heading.is_empty()) {
            push_row(out, &headings, &layout, Style::new().dimmed());
        }
        push_row(out, &row.cells, &layout, Style::new());
        for remark in &row.remarks {
            push_line(out, 6, &[(0, remark)], Style::new());
        }
    }
}

fn push_row(out: &mut String, cells: &[Line], layout: &[(usize, Align)], base: Style) {
    let mut pieces = Vec::with_capacity(cells.len());
    let mut gap = 0;
    for (index, (cell, (room, align))) in cells.iter().zip(layout).enumerate() {
        let spare = room.saturating_sub(width(cell));
        if index == 0 && width(cell) > *room {
            push_line(out, 2, &[(0, cell)], base);
            gap = room + 2;
        } else if cell.is_empty() {
            gap += room + 2;
        } else if *align == Align::Right {
            pieces.push((gap + spare, cell));
            gap = 2;
        } else {
            pieces.push((gap, cell));
            gap = spare + 2;
        }
    }
    push_line(out, 2, &pieces, base);
}

/// One line of output from `pieces`, each after its number of spaces.
fn push_line(out: &mut String, indent: usize, pieces: &[(usize, &Line)], base: Style) {
    let looks_like_command = Line::start_like_command(pieces.iter().map(|(_, line)| *line));
    let _ = write!(out, "{:>indent$}", if looks_like_command { "\\" } else { "" });
    for (gap, line) in pieces {
        let _ = write!(out, "{:gap$}", "");
        for span in line.spans() {
            let style = if span.tone == Tone::Plain { base } else { style(span.tone) };
            let _ = write!(out, "{style}{}{style:#}", span.text);
        }
    }
    out.push('\n');
}

fn width(line: &Line) -> usize {
    line.spans().iter().map(|span| span.text.width()).sum()
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Muted => Style::new().dimmed(),
        Tone::Good => AnsiColor::Green.on_default().bold(),
        Tone::Caution => AnsiColor::Yellow.on_default(),
        Tone::Bad => AnsiColor::Red.on_default().bold(),
    }
}
