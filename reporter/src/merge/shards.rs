//! The shards of one comparison, as that comparison.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use paceline_host::observe::add_once;
use paceline_model::Shard;

use super::{Input, check_disjoint, describe, keep_testbed};
use crate::comparison::{Comparison, Outcome, Verdict};
use crate::explain;
use crate::judge::gate;
use crate::workload::Workload;

/// Joins every shard of one comparison. With any other set the gate would pass unchecked rows.
pub fn join_shards(mut shards: Vec<Input<Comparison>>) -> Result<Comparison> {
    shards.sort_by_key(|shard| position(&shard.content).index);
    let first = shards.first().context("there is nothing to merge")?;
    shards.iter().try_for_each(|shard| check_belongs(shard, first))?;
    check_complete(&shards, position(&first.content).count)?;
    // A bench target that stops outside any benchmark does so in every shard.
    let mut stopped = BTreeSet::new();
    for shard in &mut shards {
        shard.content.benchmarks.retain(|row| {
            let is_whole = Workload::of(&row.key).is_some_and(|target| target.whole() == row.key);
            !(is_whole && row.verdict == Verdict::Failed) || stopped.insert(row.key.clone())
        });
    }
    check_disjoint(shards.iter().flat_map(|shard| {
        shard.content.benchmarks.iter().map(|row| (shard.name.as_str(), &row.key))
    }))?;

    let Comparison { method, base, head, selection, fail_on, accepted_by, .. } = &shards[0].content;
    let mut joined = Comparison::new(*method, base.clone(), head.clone());
    (joined.selection, joined.fail_on) = (selection.clone(), fail_on.clone());
    joined.accept_label.clone_from(&shards[0].content.accept_label);
    if shards.iter().all(|shard| shard.content.accepted_by == *accepted_by) {
        joined.accepted_by = accepted_by.clone();
    }
    let erred = shards.iter().any(|shard| shard.content.verdict == Outcome::Error);
    for shard in shards {
        absorb(&mut joined, shard.content);
    }
    gate::conclude_joined(&mut joined, erred);
    explain::bound(&mut joined);
    Ok(joined)
}

/// A whole comparison is its own only shard.
fn position(comparison: &Comparison) -> Shard {
    comparison.shard.unwrap_or(Shard { index: 1, count: 1 })
}

/// What every shard of one comparison has in common.
fn identity(comparison: &Comparison) -> [(&'static str, String); 10] {
    let Comparison { base, head, .. } = comparison;
    let known = |fact: &Option<String>| fact.as_deref().unwrap_or("unknown").to_owned();
    [
        ("number of shards", position(comparison).count.to_string()),
        ("base", describe(base.revision.as_ref())),
        ("head", describe(head.revision.as_ref())),
        ("method", serde_json::json!(comparison.method).to_string()),
        ("fail_on", serde_json::json!(comparison.fail_on).to_string()),
        ("accept_label", serde_json::json!(comparison.accept_label).to_string()),
        ("filter and flags", serde_json::json!(comparison.selection).to_string()),
        ("OS", known(&head.testbed.os)),
        ("architecture", known(&head.testbed.architecture)),
        ("profile", known(&head.testbed.profile)),
    ]
}

fn check_belongs(shard: &Input<Comparison>, first: &Input<Comparison>) -> Result<()> {
    let Shard { index, count } = position(&shard.content);
    ensure!(
        (1..=count).contains(&index),
        "{} says that it is shard {index}/{count}, which cannot be; measure it again",
        shard.name
    );
    for ((fact, own), (_, other)) in identity(&shard.content).iter().zip(&identity(&first.content))
    {
        ensure!(
            own == other,
            "{} and {} are from different comparisons ({fact}: {other} against {own}); \
             merge only the shards of one run",
            first.name,
            shard.name
        );
    }
    Ok(())
}

fn check_complete(shards: &[Input<Comparison>], count: u32) -> Result<()> {
    let mut present = BTreeMap::new();
    for shard in shards {
        let index = position(&shard.content).index;
        if let Some(other) = present.insert(index, &shard.name) {
            bail!("{other} and {} are both shard {index}/{count}; give each once", shard.name);
        }
    }
    if let Some(index) = (1..=count).find(|index| !present.contains_key(index)) {
        let others = match count as usize - present.len() - 1 {
            0 => String::new(),
            more => format!(", with {more} more"),
        };
        bail!(
            "shard {index}/{count} is missing{others}, so some benchmarks were not checked; \
             run `compare --shard {index}/{count}` again"
        );
    }
    Ok(())
}

fn absorb(joined: &mut Comparison, shard: Comparison) {
    joined.measuring_seconds += shard.measuring_seconds;
    // Each shard counts them over the whole suite.
    joined.filtered_out = joined.filtered_out.max(shard.filtered_out);
    add_once(&mut joined.errors, shard.errors);
    add_once(&mut joined.skipped, shard.skipped);
    add_once(&mut joined.warnings, shard.warnings);
    add_once(&mut joined.notes, shard.notes);
    let cpu = &shard.head.testbed.cpu_model;
    if let Some(cpu) = cpu.as_ref().filter(|_| *cpu != joined.head.testbed.cpu_model) {
        add_once(&mut joined.notes, [format!("Some shards ran on another CPU: {cpu}.")]);
    }
    for mut row in shard.benchmarks {
        if let Some(base) = &mut row.base {
            keep_testbed(base, &shard.base.testbed, &joined.base.testbed);
        }
        if let Some(head) = &mut row.head {
            keep_testbed(head, &shard.head.testbed, &joined.head.testbed);
        }
        joined.benchmarks.push(row);
    }
}
