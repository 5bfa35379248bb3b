//! A document as one page that needs no network and runs no script.

use std::fmt::{Result, Write};

use super::chart::Chart;
use super::document::{Align, Block, Document, Line, Role, Table, Tone};
use crate::text::escape;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
/// A page opens this many of its first sections, and folds the rest.
const OPEN_SECTIONS: usize = 3;

pub fn write(document: &Document, charts: &[Chart]) -> String {
    let mut page = Page { out: String::new(), charts, sections: 0 };
    page.document(document).expect("writing to a string cannot fail");
    page.out
}

struct Page<'a> {
    out: String,
    charts: &'a [Chart],
    sections: usize,
}

impl Page<'_> {
    fn document(&mut self, document: &Document) -> Result {
        writeln!(
            self.out,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\"/>\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\"/>\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"/>\n\
             <title>{}</title>\n<style>\n{}</style>\n</head>\n<body>\n<main>\n\
             <p class=\"brand\">Paceline</p>\n<h1 class=\"{}\">{}</h1>",
            escape(&document.title.plain()),
            include_str!("page.css"),
            class(document.tone),
            inline(&document.title),
        )?;
        self.blocks(&document.blocks)?;
        writeln!(self.out, "</main>\n</body>\n</html>")
    }

    fn blocks(&mut self, blocks: &[Block]) -> Result {
        blocks.iter().try_for_each(|block| self.block(block))
    }

    fn block(&mut self, block: &Block) -> Result {
        match block {
            Block::Paragraph(line) => writeln!(self.out, "<p>{}</p>", inline(line)),
            Block::Alerts(tone, lines) => lines.iter().try_for_each(|line| {
                let label = if *tone == Tone::Bad { "Error" } else { "Warning" };
                let (tone, line) = (class(*tone), inline(line));
                writeln!(self.out, "<p class=\"alert {tone}\"><b>{label}</b> {line}</p>")
            }),
            Block::List(lines) => {
                let items: Vec<_> = lines.iter().map(inline).collect();
                writeln!(self.out, "<ul><li>{}</li></ul>", items.join("</li>\n<li>"))
            }
            Block::Table(table) => self.table(table),
            Block::Figure { file_name, .. } => {
                let mut charts = self.charts.iter().filter(|chart| chart.file_name == *file_name);
                charts.try_for_each(|chart| writeln!(self.out, "<figure>{}</figure>", chart.svg))
            }
            Block::Section(section) => {
                self.sections += 1;
                let open = if self.sections <= OPEN_SECTIONS { " open=\"\"" } else { "" };
                let heading = inline(&section.heading);
                writeln!(self.out, "<details{open}><summary>{heading}</summary>")?;
                self.blocks(&section.blocks)?;
                writeln!(self.out, "</details>")
            }
        }
    }

    fn table(&mut self, table: &Table) -> Result {
        let aligned = |align: &Align| if *align == Align::Right { " class=\"number\"" } else { "" };
        self.out += "<div class=\"table\"><table>\n";
        if table.columns.iter().any(|(heading, _)| !heading.is_empty()) {
            self.out += "<tr>";
            for (heading, align) in &table.columns {
                write!(self.out, "<th scope=\"col\"{}>{}</th>", aligned(align), inline(heading))?;
            }
            self.out += "</tr>\n";
        }
        for row in &table.rows {
            self.out += "<tr>";
            for (cell, (_, align)) in row.cells.iter().zip(&table.columns) {
                write!(self.out, "<td{}>{}</td>", aligned(align), inline(cell))?;
            }
            self.out += "</tr>\n";
            for remark in &row.remarks {
                let (span, remark) = (table.columns.len(), inline(remark));
                writeln!(
                    self.out,
                    "<tr class=\"remark\"><td colspan=\"{span}\">{remark}</td></tr>"
                )?;
            }
        }
        writeln!(self.out, "</table></div>")
    }
}

fn inline(line: &Line) -> String {
    let mut out = String::new();
    for span in line.spans() {
        let (text, tone) = (escape(&span.text), class(span.tone));
        let _ = match span.role {
            Role::Name(_) => write!(out, "<code>{text}</code>"),
            Role::Badge => write!(out, "<span class=\"badge {tone}\">{text}</span>"),
            Role::Prose if span.tone == Tone::Plain => out.write_str(&text),
            Role::Prose => write!(out, "<span class=\"{tone}\">{text}</span>"),
        };
    }
    out
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "plain",
        Tone::Muted => "muted",
        Tone::Good => "good",
        Tone::Caution => "caution",
        Tone::Bad => "bad",
    }
}
