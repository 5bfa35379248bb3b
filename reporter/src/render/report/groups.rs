//! Which rows are listed together, and in what order.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use crate::comparison::{Cause, Verdict};
use crate::render::names::SizedName;
use crate::render::ranking::Entry;

/// An entry with its rank in the whole comparison.
pub type Member<'a> = (usize, &'a Entry<'a>);

/// The rows that have the same first cause, or that have no cause and the same verdict.
pub struct Group<'a> {
    pub worst: Member<'a>,
    /// In the order to list them.
    pub members: Vec<Member<'a>>,
}

impl<'a> Group<'a> {
    pub fn cause(&self) -> Option<&'a Cause> {
        self.worst.1.row.causes.first()
    }

    pub fn worst_first(&self) -> Vec<&'a Entry<'a>> {
        let mut members = self.members.clone();
        members.sort_by_key(|(rank, _)| *rank);
        members.into_iter().map(|(_, entry)| entry).collect()
    }
}

/// What makes the causes of two rows one. A function that slows some and speeds others is two.
pub fn identity(cause: &Cause) -> (&str, Option<&str>, bool) {
    let file = cause.location.as_ref().map(|location| location.file.as_str());
    (&cause.function, file, cause.difference < 0.0)
}

/// The groups of these ranked entries, worst first.
pub fn of<'a>(entries: &'a [Entry<'a>]) -> Vec<Group<'a>> {
    let mut groups = IndexMap::<_, Vec<Member>>::new();
    for (rank, entry) in entries.iter().enumerate() {
        let key = match entry.row.causes.first() {
            Some(cause) => (Some((identity(cause), entry.row.verdict)), None),
            None => (None, Some(entry.class())),
        };
        groups.entry(key).or_default().push((rank, entry));
    }
    groups
        .into_values()
        .map(|members| Group { worst: members[0], members: in_order(members) })
        .collect()
}

/// Keeps the sizes of one benchmark together and ascending, where its worst size would stand.
fn in_order(members: Vec<Member<'_>>) -> Vec<Member<'_>> {
    let mut worst_ranks = HashMap::new();
    let mut keyed = Vec::new();
    for (rank, entry) in members {
        let name = SizedName::of(&entry.name);
        // Among unchanged rows the size of the change is chance, so their names order them.
        let worst_rank = (entry.row.verdict != Verdict::Unchanged)
            .then(|| *worst_ranks.entry(name.family.clone()).or_insert(rank));
        keyed.push(((worst_rank, name), (rank, entry)));
    }
    keyed.sort_by(|(left, _), (right, _)| left.cmp(right));
    keyed.into_iter().map(|(_, member)| member).collect()
}

/// The ranks of up to `limit` rows that are `wanted`. Each group's worst row gets a place first, so
/// that a cause with many rows hides no other cause.
pub fn leading(groups: &[Group], wanted: impl Fn(&Entry) -> bool, limit: usize) -> HashSet<usize> {
    let mut candidates = Vec::new();
    for group in groups {
        let members = group.members.iter().filter(|(_, entry)| wanted(entry));
        candidates.extend(members.map(|(rank, _)| (*rank != group.worst.0, *rank)));
    }
    candidates.sort_unstable();
    candidates.into_iter().take(limit).map(|(_, rank)| rank).collect()
}
