//! Where a culprit's change was spent: in its own code, its callees, the allocator or the kernel.

use std::collections::BTreeMap;

use paceline_host::observe::Activity;

use super::Owned;
use crate::cause::{Beneath, BeneathKind};

const MAX_PARTS: usize = 4;
const MIN_SHARE: f64 = 0.05;

/// The parts that went the way of `difference`. Empty if that is all in its own code.
pub fn parts(stacks: &[Owned], difference: f64) -> Vec<Beneath> {
    let mut growths = BTreeMap::<_, f64>::new();
    for owned in stacks {
        let cost = if owned.is_costlier_side { owned.stack.cost } else { -owned.stack.cost };
        *growths.entry(part_of(owned)).or_default() += cost;
    }
    let grown: f64 = growths.values().filter(|growth| **growth > 0.0).sum();
    let mut parts = Vec::from_iter(growths.into_iter().filter(|it| it.1 > MIN_SHARE * grown));
    parts.sort_by(|left, right| right.1.total_cmp(&left.1));
    if parts.iter().all(|((kind, _), _)| *kind == BeneathKind::Own) {
        return Vec::new();
    }
    let fit = (difference.abs() / grown).min(1.0).copysign(difference);
    let part = |((kind, name), growth): ((_, &str), f64)| Beneath {
        name: name.to_owned(),
        kind,
        difference: growth * fit,
    };
    parts.into_iter().take(MAX_PARTS).map(part).collect()
}

fn part_of<'a>(owned: &Owned<'a>) -> (BeneathKind, &'a str) {
    let below = owned.stack.calls[owned.depth..].iter().map(|call| &*call.function);
    let mut callees = below.filter(|function| *function != &*owned.owner().function).peekable();
    match (owned.stack.activity, callees.peek().copied()) {
        (Activity::Waiting, _) => (BeneathKind::Waiting, "waiting"),
        (Activity::Kernel, _) => (BeneathKind::Kernel, "the kernel"),
        _ if callees.any(is_allocator) => (BeneathKind::Allocator, "the allocator"),
        (_, Some(callee)) => (BeneathKind::Function, callee),
        (_, None) => (BeneathKind::Own, "its own code"),
    }
}

/// The entry points of Rust's, the C library's, jemalloc's and mimalloc's, and what they jump to.
fn is_allocator(function: &str) -> bool {
    const NAMES: [&str; 6] = ["malloc", "calloc", "realloc", "free", "cfree", "posix_memalign"];
    const PREFIXES: [&str; 5] = ["__rustc::__r", "_int_", "_rjem_", "mi_", "_mi_"];
    NAMES.contains(&function)
        || function.contains("GlobalAlloc>::")
        || PREFIXES.iter().any(|prefix| function.starts_with(prefix))
            && (!function.contains("::") || function.contains("alloc"))
}
