//! What `hyperfine --export-json` writes, in the layouts of its versions 1 and 2.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use paceline_model::metric::{name, source, unit};
use paceline_model::{Benchmark, BenchmarkKey, Metric};
use serde::Deserialize;
use serde_json::Value;

use super::dataset::{Dataset, Kind};
use super::number::excerpt;

#[derive(Deserialize)]
struct Export {
    results: Vec<Measured>,
}

#[derive(Deserialize)]
struct Measured {
    command: String,
    /// Version 1 puts a `--command-name` in place of the command.
    name: Option<String>,
    #[serde(default)]
    parameters: Value,
    /// Version 1 has these.
    mean: Option<f64>,
    median: Option<f64>,
    user: Option<f64>,
    system: Option<f64>,
    times: Option<Vec<f64>>,
    #[serde(default)]
    exit_codes: Vec<Option<i64>>,
    /// Version 2 has these instead.
    #[serde(default)]
    measurements: Vec<Measurement>,
    #[serde(default)]
    summary: Summary,
}

#[derive(Deserialize)]
struct Measurement {
    time_wall_clock: Quantity,
    exit_code: Option<i64>,
}

#[derive(Deserialize)]
struct Quantity {
    value: f64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Summary {
    time_wall_clock: Statistics,
    time_user: Statistics,
    time_system: Statistics,
}

#[derive(Default, Deserialize)]
struct Statistics {
    unit: Option<String>,
    mean: Option<f64>,
    median: Option<f64>,
}

pub fn recognises(json: &str) -> bool {
    json.contains("\"results\"") && json.contains("\"command\"")
}

pub fn read(text: &str) -> Result<Vec<Dataset>> {
    let export: Export = serde_json::from_str(text)
        .context("it is cut short or not as hyperfine wrote it; export it again")?;
    let mut uses = HashMap::<_, usize>::new();
    export.results.iter().for_each(|it| *uses.entry(it.title()).or_default() += 1);
    let dataset = |measured: &Measured| {
        let title = measured.title();
        // One `--command-name` can stand for every value of a parameter.
        let parameters =
            measured.parameters.as_object().filter(|it| uses[title] > 1 && !it.is_empty());
        let name =
            parameters.map_or(title.to_owned(), |_| format!("{title} {}", measured.parameters));
        let benchmark =
            measured.benchmark(name).with_context(|| format!("in `{}`", excerpt(title)))?;
        Ok(Dataset::new(Kind::Hyperfine, benchmark))
    };
    export.results.iter().map(dataset).collect()
}

impl Measured {
    fn title(&self) -> &str {
        self.name.as_ref().unwrap_or(&self.command)
    }

    fn benchmark(&self, title: String) -> Result<Benchmark> {
        let Summary { time_wall_clock: wall, time_user, time_system } = &self.summary;
        ensure!(wall.unit.as_ref().is_none_or(|it| it == "second"), "its times are not in seconds");
        let mean = self.mean.or(wall.mean).context("it has no `mean`; export it again")?;
        let cpu = self.user.or(time_user.mean).zip(self.system.or(time_system.mean));
        let values = [
            (name::TIME, Some(mean), source::CLOCK),
            ("median_time", self.median.or(wall.median), source::CLOCK),
            (name::CPU_TIME, cpu.map(|(user, system)| user + system), source::RUSAGE),
        ];
        let of_each = self.measurements.iter().map(|it| it.time_wall_clock.value);
        let repeats = Vec::from_iter(self.times.iter().flatten().copied().chain(of_each));
        let all = values.iter().filter_map(|it| it.1).chain(repeats.iter().copied());
        ensure!(all.clone().all(|it| (0.0..1e30).contains(&it)), "a time is negative or too large");

        let mut benchmark = Benchmark::new(BenchmarkKey::named(title));
        for (name, value, source) in values {
            let Some(value) = value else { continue };
            let repeats =
                if name == name::TIME && repeats.len() > 1 { repeats.clone() } else { Vec::new() };
            let metric = Metric { repeats, ..Metric::new(value, unit::SECONDS, source) };
            benchmark.metrics.insert(name.to_owned(), metric);
        }
        let codes =
            self.exit_codes.iter().copied().chain(self.measurements.iter().map(|it| it.exit_code));
        if let failed @ 1.. = codes.filter(|code| *code != Some(0)).count() {
            benchmark.notes.push(format!("{failed} of its runs did not exit with 0"));
        }
        Ok(benchmark)
    }
}
