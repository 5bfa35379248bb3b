//! Tables and listings, marked up so that `page.js` can filter and sort them.

use std::fmt::{Result, Write};

use super::inline;
use crate::comparison::Presence;
use crate::render::document::{Align, Listing, ListingLine, Table};
use crate::text::escape;

/// Each row is a `tbody` with its remarks, and so is each heading, so that they move as one.
pub fn table(out: &mut String, table: &Table) -> Result {
    let aligned = |align: &Align| if *align == Align::Right { " class=\"number\"" } else { "" };
    let class = if table.lists_benchmarks { " class=\"benchmarks\"" } else { "" };
    let span = table.columns.len();
    writeln!(out, "<div class=\"table\"><table{class}>")?;
    if table.columns.iter().any(|(heading, _)| !heading.is_empty()) {
        *out += "<thead><tr>";
        for (heading, align) in &table.columns {
            write!(out, "<th scope=\"col\"{}>{}</th>", aligned(align), inline(heading))?;
        }
        *out += "</tr></thead>\n";
    }
    for row in &table.rows {
        if !row.heading.is_empty() {
            write!(out, "<tbody class=\"heading\"><tr><td colspan=\"{span}\">")?;
            row.heading.iter().try_for_each(|line| write!(out, "<p>{}</p>", inline(line)))?;
            *out += "</td></tr></tbody>\n";
        }
        *out += "<tbody><tr>";
        for (cell, (_, align)) in row.cells.iter().zip(&table.columns) {
            let key = cell.sort_key.map(|key| format!(" data-key=\"{key:e}\"")).unwrap_or_default();
            write!(out, "<td{}{key}>{}</td>", aligned(align), inline(cell))?;
        }
        *out += "</tr>";
        for remark in &row.remarks {
            let remark = inline(remark);
            write!(out, "\n<tr class=\"remark\"><td colspan=\"{span}\">{remark}</td></tr>")?;
        }
        *out += "</tbody>\n";
    }
    writeln!(out, "</table></div>")
}

pub fn listing(out: &mut String, listing: &Listing) -> Result {
    let class = if listing.columns.is_empty() { "instructions" } else { "source" };
    writeln!(out, "<p>{}</p>", inline(&listing.caption))?;
    writeln!(out, "<div class=\"listing {class}\" tabindex=\"0\"><table>")?;
    if !listing.columns.is_empty() {
        *out += "<thead><tr>";
        listing.columns.iter().try_for_each(|it| write!(out, "<th scope=\"col\">{it}</th>"))?;
        *out += "<td></td></tr></thead>\n";
    }
    for hunk in &listing.hunks {
        *out += "<tbody>\n";
        hunk.iter().try_for_each(|line| listing_line(out, line))?;
        *out += "</tbody>\n";
    }
    writeln!(out, "</table></div>")
}

fn listing_line(out: &mut String, line: &ListingLine) -> Result {
    let (class, sign) = match line.presence {
        Presence::Both => ("", ' '),
        Presence::New => (" class=\"new\"", '+'),
        Presence::Vanished => (" class=\"vanished\"", '-'),
    };
    write!(out, "<tr{class}>")?;
    for margin in &line.margins {
        let bar =
            margin.weight.map(|it| format!(" class=\"cost\" style=\"--bar:{:.0}%\"", it * 100.0));
        write!(out, "<td{}>{}</td>", bar.unwrap_or_default(), escape(&margin.text))?;
    }
    writeln!(out, "<td><code>{sign} {}</code></td></tr>", escape(&line.code))
}
