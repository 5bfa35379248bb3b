//! Runs and comparisons for spreadsheets and scripts. Numbers are unscaled, in base units.

use anyhow::Result;
use paceline_model::{BenchmarkKey, PartKind, Run};
use serde::{Serialize, Serializer};

use crate::comparison::{Change, Comparison, MetricChange, PartChange, Row, Verdict};
use crate::text::{clean, without_runner_commands};

const RUN_HEADER: &str =
    "benchmark,part,metric,value,unit,source,coverage,part_kind,package,target\n";
const COMPARISON_HEADER: &str = "benchmark,part,metric,base,head,unit,source,change,low,high,verdict,reason,part_kind,package,target,code\n";

/// One value a row.
pub fn run(run: &Run) -> Result<String> {
    let mut writer = writer(RUN_HEADER);
    for benchmark in &run.benchmarks {
        let parts = benchmark.parts.iter().map(|it| (&*it.name, Some(it.kind), &it.metrics));
        for (part, kind, metrics) in [("", None, &benchmark.metrics)].into_iter().chain(parts) {
            for (name, metric) in metrics {
                let over_ranks = metric.ranks.iter().flat_map(|spread| spread.named());
                let over_ranks =
                    over_ranks.map(|(statistic, value)| (format!("{name}.{statistic}"), value));
                for (name, value) in [(name.clone(), metric.value)].into_iter().chain(over_ranks) {
                    let what = (Text(&benchmark.key.name), Text(part), Text(&name));
                    let value = (value, Text(&metric.unit), Text(&metric.source));
                    writer.serialize((
                        what,
                        value,
                        metric.coverage,
                        kind,
                        origin(&benchmark.key),
                    ))?;
                }
            }
        }
    }
    finish(writer)
}

/// For each benchmark, the metric that decided with the verdict, then the others, then the parts.
pub fn comparison(comparison: &Comparison) -> Result<String> {
    let mut writer = writer(COMPARISON_HEADER);
    for row in &comparison.benchmarks {
        let others = row.metrics.iter().filter(|it| it.metric != row.metric).map(Line::of_metric);
        let parts =
            row.parts.iter().filter(|it| it.kind != PartKind::Region || row.regions.is_empty());
        let parts = row.regions.iter().map(Line::of_region).chain(parts.map(Line::of_part));
        for line in [Line::of_verdict(row)].into_iter().chain(others).chain(parts) {
            let change = line.change.map(|it| [Some(it.estimate), it.low, it.high]);
            writer.serialize((
                (Text(&row.key.name), Text(line.part), Text(line.metric)),
                (line.base, line.head, Text(line.unit), Text(line.source)),
                change.unwrap_or_default(),
                (line.verdict, Text(line.reason), line.kind),
                origin(&row.key),
                row.code,
            ))?;
        }
    }
    finish(writer)
}

#[derive(Default)]
struct Line<'a> {
    part: &'a str,
    kind: Option<PartKind>,
    metric: &'a str,
    base: Option<f64>,
    head: Option<f64>,
    unit: &'a str,
    source: &'a str,
    change: Option<Change>,
    verdict: Option<Verdict>,
    reason: &'a str,
}

impl<'a> Line<'a> {
    fn of_verdict(row: &'a Row) -> Self {
        let [base, head] = [&row.base, &row.head].map(|it| it.as_ref()?.metrics.get(&row.metric));
        let described = head.or(base);
        // One row has one unit and one source.
        let base = base.filter(|base| head.is_none_or(|head| head.is_comparable_with(base)));
        Self {
            metric: &row.metric,
            base: base.map(|metric| metric.value),
            head: head.map(|metric| metric.value),
            unit: described.map_or("", |metric| &metric.unit),
            source: described.map_or("", |metric| &metric.source),
            change: row.change,
            verdict: Some(row.verdict),
            reason: row.reason.as_deref().unwrap_or_default(),
            ..Self::default()
        }
    }

    fn of_region(region: &'a Row) -> Self {
        Self { part: &region.key.name, kind: Some(PartKind::Region), ..Self::of_verdict(region) }
    }

    fn of_metric(metric: &'a MetricChange) -> Self {
        Self {
            metric: &metric.metric,
            base: Some(metric.base),
            head: Some(metric.head),
            unit: &metric.unit,
            source: &metric.source,
            change: metric.change,
            ..Self::default()
        }
    }

    fn of_part(part: &'a PartChange) -> Self {
        Self {
            part: &part.name,
            kind: Some(part.kind),
            metric: &part.metric,
            base: part.base,
            head: part.head,
            unit: &part.unit,
            source: &part.source,
            change: part.base.zip(part.head).and_then(|(base, head)| Change::between(base, head)),
            ..Self::default()
        }
    }
}

/// Users' text, which no spreadsheet, terminal or CI runner may take for an order.
pub(super) struct Text<'a>(pub(super) &'a str);

impl Serialize for Text<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = without_runner_commands(&clean(self.0));
        let start = text.trim_start();
        let is_order = start.starts_with(['=', '+', '-', '@']) || start.starts_with("::");
        serializer.serialize_str(&if is_order { format!("'{text}") } else { text })
    }
}

pub(super) fn origin(key: &BenchmarkKey) -> [Option<Text<'_>>; 2] {
    [&key.package, &key.target].map(|name| name.as_deref().map(Text))
}

pub(super) fn writer(header: &str) -> csv::Writer<Vec<u8>> {
    csv::WriterBuilder::new().has_headers(false).from_writer(header.into())
}

pub(super) fn finish(writer: csv::Writer<Vec<u8>>) -> Result<String> {
    Ok(String::from_utf8(writer.into_inner()?)?)
}
