//! Libtest's lines, which `bencher` prints too: `test parse ... bench: 1,234.50 ns/iter (+/- 56.00)`.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use paceline_model::Benchmark;
use paceline_model::metric::name;
use regex::Regex;

use super::{Line, Section, benchmark, pattern};
use crate::import::number::{DecimalMark, excerpt};

/// Cargo's line before each target. The program's name has a hash that its package alone decides.
static RUNNING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^Running\s+(.+)$"));
static COUNT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^running\s+([0-9]{1,9})\s+tests?$"));
static TEST: LazyLock<Regex> = LazyLock::new(|| pattern(r"^test\s+(.+?)\s+(?:\.\.\.|…)\s*(.*)$"));
/// Under `--quiet`, an ignored test is an `i`, and only a benchmark or a count ends the line.
const IGNORED: &str = r"(?:test\s+\S+\s+\.\.\.\s*)?i";
static ONE_IGNORED: LazyLock<Regex> = LazyLock::new(|| pattern(IGNORED));
static ALL_IGNORED: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"^((?:{IGNORED})+)(?:\s+[0-9]+/[0-9]+|(test\s.*))?$")));
static QUIETLY_FAILED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\S+)\s+---\s+(FAILED)$"));
/// It prints no decimals or two, so three can only be thousands that were grouped with a point.
static RESULT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"bench:\s*([0-9][0-9,]*(?:\.[0-9]{1,2})?)\s+ns/iter\s+\(\+/-\s*[0-9,.]+\)")
});

pub fn read(lines: &[Line]) -> Result<Vec<Section>> {
    let mut reader = Reader::default();
    for line in lines {
        reader.add(line).with_context(|| format!("line {}", line.number))?;
    }
    reader.end_section()?;
    Ok(reader.sections)
}

#[derive(Default)]
struct Reader<'a> {
    sections: Vec<Section>,
    current: Section,
    /// The line that announced some tests, and how many of them are still to come.
    expected: Option<(usize, usize)>,
    /// A test whose result is yet to come, after whatever it printed itself.
    waiting: Option<(&'a Line, &'a str)>,
}

impl<'a> Reader<'a> {
    fn add(&mut self, line: &'a Line) -> Result<()> {
        let mut text = line.text.trim();
        if let Some(ignored) = ALL_IGNORED.captures(text).filter(|_| self.waiting.is_none()) {
            self.count_off(ONE_IGNORED.find_iter(&ignored[1]).count());
            text = ignored.get(2).map_or("", |rest| rest.as_str());
        }
        let test = || TEST.captures(text).or_else(|| QUIETLY_FAILED.captures(text));
        if let Some(running) = RUNNING.captures(text) {
            self.end_section()?;
            self.current.title = Some(running[1].to_owned());
        } else if let Some(count) = COUNT.captures(text) {
            if self.expected.is_some() || !self.current.benchmarks.is_empty() {
                self.end_section()?;
            }
            self.expected = Some((line.number, count[1].parse()?));
        } else if text.starts_with("test result:") {
            self.expected = None;
            self.end_section()?;
        } else if let Some((name, rest)) = test().and_then(|it| it.get(1).zip(it.get(2))) {
            self.check_has_result()?;
            self.count_off(1);
            (self.waiting, text) = (Some((line, name.as_str())), rest.as_str());
        }
        self.add_result(text)
    }

    fn count_off(&mut self, tests: usize) {
        self.expected.iter_mut().for_each(|(_, left)| *left = left.saturating_sub(tests));
    }

    fn add_result(&mut self, text: &str) -> Result<()> {
        let result = RESULT.captures(text).and_then(|it| DecimalMark::Point.read(&it[1]));
        let found = match (self.waiting, result) {
            (Some((_, name)), Some(time)) => Some(benchmark(name, &[(name::TIME, time / 1e9)])),
            (Some((_, name)), None) if text == "FAILED" => {
                Some(Benchmark { failure: Some("it failed".to_owned()), ..benchmark(name, &[]) })
            }
            (Some(_), None)
                if text == "ok" || text.starts_with("ok <") || text.starts_with("ignored") =>
            {
                None
            }
            _ if text.contains("bench:") && text.contains("ns/iter") => bail!(
                "`{}` is cut short or altered; it should be like `test NAME ... bench: 1,234.50 ns/iter (+/- 6.00)`",
                excerpt(text)
            ),
            _ => return Ok(()),
        };
        self.current.benchmarks.extend(found);
        self.waiting = None;
        Ok(())
    }

    fn check_has_result(&self) -> Result<()> {
        let Some((Line { number, .. }, name)) = self.waiting else { return Ok(()) };
        bail!("`{}` on line {number} has no result, so the output was cut short", excerpt(name))
    }

    fn end_section(&mut self) -> Result<()> {
        self.check_has_result()?;
        if let Some((number, left @ 1..)) = self.expected.take() {
            bail!(
                "{left} of the tests that line {number} announces are missing, so the output was cut short"
            );
        }
        self.sections.push(std::mem::take(&mut self.current));
        Ok(())
    }
}
