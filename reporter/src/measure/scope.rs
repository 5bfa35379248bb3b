//! Which benchmarks a run is about.

use std::collections::BTreeSet;

use paceline_model::{BenchmarkKey, Shard};
use regex::Regex;

use crate::workload::Workload;

#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub filter: Option<Regex>,
    pub shard: Option<Shard>,
    pub without_commands: bool,
    /// Narrows it to these, for a second measurement.
    pub only: Option<BTreeSet<BenchmarkKey>>,
    /// How often the comparison has been continued, this time included.
    pub continuations: usize,
}

impl Scope {
    /// Whether the filter lets it through.
    pub fn selects(&self, name: &str) -> bool {
        self.filter.as_ref().is_none_or(|filter| filter.is_match(name))
    }

    /// False only if it is known that none of the target's benchmarks is included.
    pub fn has_rows_in(&self, target: &Workload) -> bool {
        let is_in = |key: &BenchmarkKey| *key == target.benchmark(&key.name);
        self.only.as_ref().is_none_or(|only| only.iter().any(is_in))
    }

    pub fn includes(&self, target: &Workload, name: &str) -> bool {
        let in_shard = |shard: Shard| shard_of(target, name, shard.count) == shard.index;
        self.selects(name)
            && self.shard.is_none_or(in_shard)
            && !(self.without_commands && target.is_command())
            && self.only.as_ref().is_none_or(|only| only.contains(&target.benchmark(name)))
    }
}

/// By the name alone, so that every job agrees whatever each side registers. The hash is written
/// out because it must not differ between machines or releases.
fn shard_of(target: &Workload, name: &str, count: u32) -> u32 {
    let parts = match target {
        Workload::Command(command) => ["", command, name],
        Workload::Bench(target) => [&*target.package, &target.name, name],
    };
    let bytes = parts.into_iter().flat_map(|part| part.bytes().chain([0]));
    let hash = bytes.fold(0_u64, |hash, byte| {
        (hash.rotate_left(23) ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    });
    ((hash >> 32) % u64::from(count)) as u32 + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_split_a_suite_about_evenly_with_nothing_twice_or_left_out() {
        let target = Workload::default();
        let size = |index| {
            let scope = Scope { shard: Some(Shard { index, count: 4 }), ..Scope::default() };
            (0..400).filter(|size| scope.includes(&target, &format!("parse/{size}"))).count()
        };
        let sizes = [1, 2, 3, 4].map(size);
        assert_eq!(sizes.iter().sum::<usize>(), 400);
        assert!(sizes.iter().all(|size| (75..125).contains(size)), "{sizes:?}");
    }
}
