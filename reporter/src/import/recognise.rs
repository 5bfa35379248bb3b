//! Telling which tool wrote a text, whatever its file is called.

use std::num::NonZeroUsize;

use anyhow::Result;

use super::dataset::Dataset;
use super::number::excerpt;
use super::sheet::{Sheet, line_at, lines};
use super::{console, criterion, hyperfine, papi, perf, vtune};

pub const FORMATS: &str = "Paceline imports VTune's CSV reports and result folders, PAPI's \
                           high-level JSON, `perf stat -x` and `-j`, hyperfine's JSON, \
                           target/criterion, and what libtest, bencher and divan print";

pub enum Content {
    Datasets(Vec<Dataset>),
    /// It means something only together with the other files of its folder.
    Criterion,
    /// With the reason, which is an error unless the file merely lay in a folder.
    Unknown(String),
}

/// Reads a file's text. `threads` keeps the first rows of a thread report.
pub fn read(text: String, threads: Option<NonZeroUsize>) -> Result<Content> {
    let one = |dataset| Ok(Content::Datasets(vec![dataset]));
    let Some((offset, first_line)) = lines(&text).next() else {
        return Ok(Content::Unknown("it is empty; export it again".to_owned()));
    };
    let top = text.char_indices().nth(1 << 16).map_or(&*text, |(end, _)| &text[..end]);
    let is_json = first_line.trim_start().starts_with('{');
    let is_xml = first_line.trim_start().starts_with('<');
    if top.contains("\"counter-value\"") {
        perf::json::read(&text).map(Content::Datasets)
    } else if is_json
        && ["\"papi_version\"", "\"parent_region_id\""].iter().any(|it| top.contains(it))
    {
        one(papi::read(&text)?)
    } else if ["<bag xmlns", "<bag>", "<contextValue"].iter().any(|it| top.contains(it)) && is_xml {
        one(vtune::config::read(&text)?)
    } else if is_json && top.contains("\"schema\"") {
        Ok(Content::Unknown("it is Paceline's own already; give it to `show` or `diff`".to_owned()))
    } else if is_json && hyperfine::recognises(top) {
        hyperfine::read(&text).map(Content::Datasets)
    } else if console::recognises(&text) {
        console::read(&text).map(Content::Datasets)
    } else if criterion::recognises(if is_json { top } else { first_line }) {
        Ok(Content::Criterion)
    } else if let Some((start, header)) = vtune::find_header(&text) {
        one(vtune::read(&Sheet::new(text, start)?, &header, threads)?)
    } else if let Some(start) = perf::csv::find_first_counter(&text) {
        perf::csv::read(&Sheet::new(text, start)?).map(Content::Datasets)
    } else {
        let line = line_at(text.as_bytes(), offset);
        Ok(Content::Unknown(format!(
            "line {line}: `{}` does not start a known format, and no header follows it; {FORMATS}",
            excerpt(first_line)
        )))
    }
}
