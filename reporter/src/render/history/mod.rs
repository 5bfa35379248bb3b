//! A history or a bisection in, text out. Also what a comparison says of its rows' histories.

mod bisection;
mod chart;
mod data;
mod links;
mod report;
mod trend;

use std::io::{self, Write};

pub use bisection::bisection;
pub(super) use trend::{drift_notice, trend};

use super::chart::Chart;
use super::{Format, html, markdown, ranking, terminal};
use crate::history::History;

pub fn write(history: &History, format: Format, out: &mut impl Write) -> io::Result<()> {
    let names = ranking::display_names(history.benchmarks.iter().map(|it| &it.key));
    let text = match format {
        Format::Json => return data::json(history, out),
        Format::Csv => return data::csv(history, out),
        Format::Folded => data::folded(history, &names),
        Format::Human => terminal::write(&report::summary(history, &names)),
        Format::Markdown => markdown::write(&report::summary(history, &names)),
        Format::Html => {
            let drawn = history.benchmarks.iter().zip(&names).enumerate();
            let charts = drawn.filter(|(_, (drift, _))| !drift.points.is_empty()).map(
                |(rank, (drift, name))| {
                    let title = format!("{name} since {}", history.span.label);
                    let svg =
                        chart::draw(history, drift, name, &title).map_err(io::Error::other)?;
                    Ok(Chart { file_name: chart::file_name(rank), title, svg })
                },
            );
            html::write(&report::page(history, &names), &charts.collect::<io::Result<Vec<_>>>()?)
        }
    };
    out.write_all(text.as_bytes())
}
