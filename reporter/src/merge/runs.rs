//! Runs of different benchmarks, as one run.

use anyhow::{Context, Result, ensure};
use paceline_probe::model::Run;

use super::{Input, add_new, check_disjoint, describe, keep_testbed};

pub fn join_runs(runs: Vec<Input<Run>>) -> Result<Run> {
    check_one_revision(&runs)?;
    check_disjoint(runs.iter().flat_map(|run| {
        run.content.benchmarks.iter().map(|benchmark| (run.name.as_str(), &benchmark.key))
    }))?;
    let first = &runs.first().context("there is nothing to merge")?.content;
    let mut joined = Run::new(first.testbed.clone(), Vec::new());
    if runs.iter().all(|run| run.content.revision.is_some()) {
        joined.revision = first.revision.clone();
    }
    for Input { content: run, .. } in runs {
        add_new(&mut joined.skipped, run.skipped);
        add_new(&mut joined.notes, run.notes);
        for mut benchmark in run.benchmarks {
            keep_testbed(&mut benchmark, &run.testbed, &joined.testbed);
            joined.benchmarks.push(benchmark);
        }
    }
    joined.benchmarks.sort_by(|left, right| left.key.cmp(&right.key));
    Ok(joined)
}

/// An imported run has no revision, and so contradicts none.
fn check_one_revision(runs: &[Input<Run>]) -> Result<()> {
    let known: Vec<_> = runs.iter().filter(|run| run.content.revision.is_some()).collect();
    for (one, other) in known.iter().zip(known.iter().skip(1)) {
        ensure!(
            one.content.revision == other.content.revision,
            "{} measured {}, but {} measured {}; a run is of one revision, and `diff` compares two",
            one.name,
            describe(one.content.revision.as_ref()),
            other.name,
            describe(other.content.revision.as_ref())
        );
    }
    Ok(())
}
