//! Several files of one workload, as one benchmark.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use paceline_model::{Benchmark, Metric, PartKind, Testbed};

use super::dataset::{Dataset, Kind};
use crate::aggregate::{Mean, matching};

/// Datasets of one kind are averaged as repeats, and then the kinds complete each other.
pub fn benchmark(datasets: Vec<(PathBuf, Dataset)>) -> Result<(Benchmark, Testbed)> {
    let mut kinds: BTreeMap<Kind, Vec<_>> = BTreeMap::new();
    for (path, dataset) in datasets {
        kinds.entry(dataset.kind).or_default().push((path, dataset));
    }
    let (mut whole, mut testbed) = (Benchmark::default(), Testbed::default());
    for repeats in kinds.into_values() {
        check_alike(&repeats)?;
        let mut benchmarks = Vec::new();
        for (_, dataset) in repeats {
            complete_testbed(&mut testbed, dataset.testbed);
            benchmarks.push(dataset.benchmark);
        }
        complete(&mut whole, average(benchmarks));
    }
    whole.notes = BTreeSet::from_iter(whole.notes).into_iter().collect();
    Ok((whole, testbed))
}

fn check_alike(repeats: &[(PathBuf, Dataset)]) -> Result<()> {
    let mut first_seen: BTreeMap<&str, (&PathBuf, &Metric)> = BTreeMap::new();
    let (first_path, first) = &repeats[0];
    for (path, dataset) in repeats {
        let refusal = |other: &PathBuf, why: String| {
            let (other, path) = (other.display(), path.display());
            format!(
                "{other} and {path} are not repeats of one measurement: {why}; import them separately"
            )
        };
        let differences = first.testbed.likeness_for_times(&dataset.testbed).differences;
        ensure!(
            differences.is_empty(),
            refusal(first_path, format!("they differ in {}", differences.join(", ")))
        );
        ensure!(
            first.benchmark.throughput == dataset.benchmark.throughput,
            refusal(first_path, "they declare different throughputs".to_owned())
        );
        for (name, metric) in &dataset.benchmark.metrics {
            let (other_path, other) = *first_seen.entry(name).or_insert((path, metric));
            let how = |it: &Metric| format!("{} from {}", it.unit, it.source);
            ensure!(
                metric.is_comparable_with(other),
                refusal(other_path, format!("{name} is {} against {}", how(other), how(metric)))
            );
        }
    }
    Ok(())
}

fn average(mut repeats: Vec<Benchmark>) -> Benchmark {
    if repeats.len() == 1 {
        return repeats.remove(0);
    }
    let most_threads = repeats.iter().max_by_key(|it| it.parts_of(PartKind::Thread).count());
    let model = most_threads.cloned().unwrap_or_default();
    repeats.iter_mut().for_each(|repeat| rename_threads(repeat, &model));
    Benchmark {
        series: model.series,
        throughput: model.throughput,
        failure: repeats.iter().find_map(|repeat| repeat.failure.clone()),
        notes: repeats.iter().flat_map(|repeat| repeat.notes.clone()).collect(),
        ..Mean::from_iter(&repeats).benchmark()
    }
}

/// Each repeat has thread ids of its own, so its threads take the names of their matches.
fn rename_threads(repeat: &mut Benchmark, model: &Benchmark) {
    let matches = matching::matched(model, repeat, PartKind::Thread);
    let new_name =
        |it: &matching::Match| Some((it.head.first()?.name.clone(), it.base.first()?.name.clone()));
    let names: BTreeMap<_, _> = matches.iter().filter_map(new_name).collect();
    for thread in repeat.parts.iter_mut().filter(|part| part.kind == PartKind::Thread) {
        if let Some(name) = names.get(&thread.name) {
            thread.name.clone_from(name);
        }
    }
}

/// Takes the metrics and the kinds of part that the benchmark still lacks.
fn complete(whole: &mut Benchmark, other: Benchmark) {
    for (name, metric) in other.metrics {
        let kept = whole.metrics.entry(name.clone()).or_insert_with(|| metric.clone());
        if kept.source != metric.source {
            whole
                .notes
                .push(format!("{name} is that of {}, not of {}", kept.source, metric.source));
        }
    }
    let present: BTreeSet<_> = whole.parts.iter().map(|part| part.kind).collect();
    whole.parts.extend(other.parts.into_iter().filter(|part| !present.contains(&part.kind)));
    whole.stacks.extend(other.stacks);
    whole.notes.extend(other.notes);
    whole.failure = whole.failure.take().or(other.failure);
    whole.series = whole.series.take().or(other.series);
    whole.throughput = whole.throughput.or(other.throughput);
}

/// Takes the facts that the testbed still lacks.
pub fn complete_testbed(testbed: &mut Testbed, mut other: Testbed) {
    macro_rules! fill {
        ($($fact:ident),*) => {$(testbed.$fact = testbed.$fact.take().or(other.$fact);)*};
    }
    fill!(cpu_model, cpu_frequency_hz, physical_cores, logical_cores, architecture, os, kernel);
    fill!(hypervisor, started, elapsed_seconds);
    other.caches.append(&mut testbed.caches);
    other.collection.append(&mut testbed.collection);
    (testbed.caches, testbed.collection) = (other.caches, other.collection);
}
