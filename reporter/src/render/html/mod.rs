//! A document as one page that needs no network. Its one script adds a filter and sorting.

mod tables;

use std::fmt::{Result, Write};

use super::chart::Chart;
use super::document::{Block, Document, Line, Role, Tone, benchmarks_in};
use crate::text::escape;

/// The markers let the page be read as XML too.
const SCRIPT: &str = concat!("//<![CDATA[\n", include_str!("page.js"), "//]]>");
/// The hash lets `SCRIPT` run and nothing else. After an edit, the browser test gives the new one.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; \
                      script-src 'sha256-rTaLEisxCaFxsCbKjYv5jRiMvGbS1MzdLVq6blCFxwM='";
/// A page opens this many of its first sections, and folds the rest.
const OPEN_SECTIONS: usize = 3;
/// A section with more benchmarks is folded wherever it stands.
const OPEN_ROWS: usize = 30;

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
        writeln!(self.out, "</main>\n<script>{SCRIPT}</script>\n</body>\n</html>")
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
            Block::Table(table) => tables::table(&mut self.out, table),
            Block::Snippet(lines) => {
                let lines: Vec<_> = lines.iter().map(Line::plain).collect();
                writeln!(self.out, "<pre><code>{}</code></pre>", escape(&lines.join("\n")))
            }
            Block::Listing(listing) => tables::listing(&mut self.out, listing),
            Block::Figure { file_name, .. } => {
                let mut charts = self.charts.iter().filter(|chart| chart.file_name == *file_name);
                charts.try_for_each(|chart| writeln!(self.out, "<figure>{}</figure>", chart.svg))
            }
            Block::Section(section) => {
                // Code is long, so only the worst cause's is open.
                let is_later_code = self.sections > 0
                    && section.blocks.iter().any(|block| matches!(block, Block::Listing(_)));
                self.sections += usize::from(!is_later_code);
                let is_short = benchmarks_in(&section.blocks) <= OPEN_ROWS && !is_later_code;
                let open =
                    if self.sections <= OPEN_SECTIONS && is_short { " open=\"\"" } else { "" };
                let heading = inline(&section.heading);
                writeln!(self.out, "<details{open}><summary>{heading}</summary>")?;
                self.blocks(&section.blocks)?;
                writeln!(self.out, "</details>")
            }
        }
    }
}

fn inline(line: &Line) -> String {
    let mut out = String::new();
    for span in line.spans() {
        let (text, tone) = (escape(&span.text), class(span.tone));
        let _ = match &span.role {
            Role::Name(Some(url)) if url.starts_with("https://") || url.starts_with("http://") => {
                write!(out, "<a href=\"{}\"><code>{text}</code></a>", escape(url))
            }
            Role::Name(_) => write!(out, "<code>{text}</code>"),
            Role::Badge => write!(out, "<span class=\"badge {tone}\">{text}</span>"),
            Role::Prose if span.tone == Tone::Plain => out.write_str(&with_code(&text)),
            Role::Prose => write!(out, "<span class=\"{tone}\">{}</span>", with_code(&text)),
        };
    }
    out
}

/// Escaped prose, with each phrase in backticks set as code, as in Paceline's own messages.
fn with_code(mut escaped: &str) -> String {
    let mut out = String::new();
    while let Some((before, rest)) = escaped.split_once('`')
        && let Some((code, after)) = rest.split_once('`')
    {
        let _ = write!(out, "{before}<code>{code}</code>");
        escaped = after;
    }
    out + escaped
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
