//! A run or a comparison in, text out. Nothing here reads a clock, a file or the environment.
//!
//! `report` decides what to say, as a `document`; `terminal`, `markdown` and `html` each write
//! any document, and each does its own escaping.

pub mod chart;
mod csv;
mod document;
mod folded;
pub mod history;
mod html;
pub mod markdown;
mod names;
pub mod numbers;
mod ranking;
mod report;
mod terminal;

use anyhow::Result;
use paceline_model::Run;
use paceline_model::store;

use crate::comparison::Comparison;
use crate::text;
use chart::Plan;
use report::Scope;
pub use report::has_news;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Human,
    Json,
    Markdown,
    Csv,
    Html,
    /// Sampled stacks, for flame graph tools
    Folded,
}

pub fn comparison(comparison: &Comparison, format: Format) -> Result<String> {
    let entries = ranking::rank(comparison);
    let document = |scope: &Scope| report::comparison(comparison, &entries, scope);
    Ok(match format {
        Format::Human => terminal::write(&document(&Scope::TERMINAL)),
        Format::Json => store::to_json(comparison),
        Format::Csv => csv::comparison(comparison)?,
        Format::Markdown => markdown::write(&document(&Scope::WHOLE)),
        Format::Html => page(&chart::plan(&entries, chart::PAGE), document)?,
        Format::Folded => folded::comparison(comparison),
    })
}

pub fn run(run: &Run, format: Format) -> Result<String> {
    let names = ranking::display_names(run.benchmarks.iter().map(|benchmark| &benchmark.key));
    let document = |scope: &Scope| report::run(run, &names, scope);
    Ok(match format {
        Format::Human => terminal::write(&document(&Scope::TERMINAL)),
        Format::Json => store::to_json(run),
        Format::Csv => csv::run(run)?,
        Format::Markdown => markdown::write(&document(&Scope::WHOLE)),
        Format::Html => {
            let terse = |scope: &Scope| document(&Scope { terse: true, ..*scope });
            page(&chart::plan_run(run, &names, chart::PAGE), terse)?
        }
        Format::Folded => folded::run(run)?,
    })
}

/// The verdict as one line of plain text.
pub fn headline(comparison: &Comparison) -> String {
    text::without_runner_commands(&report::headline(comparison).plain())
}

fn page(plans: &[Plan], document: impl Fn(&Scope) -> document::Document) -> Result<String> {
    let mut document = document(&Scope { plans, ..Scope::PAGE });
    document.blocks.extend(report::chart_limits(plans, chart::PAGE));
    Ok(html::write(&document, &chart::draw(plans)?))
}
