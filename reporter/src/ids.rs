//! Matches benchmarks whose ids differ between the sides although their source is the same.
//!
//! An id may hold a file's whole path, which is in that side's copy, or a value from the library,
//! such as the size of an output.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::sides::Sides;

/// Turns the ids that one side announces into the names of rows.
#[derive(Clone, Debug, Default)]
pub struct Ids {
    /// The side's own folders, each with the one that it stands for.
    pub folders: Vec<(String, String)>,
    /// The head's id for each of this side's that differs.
    pub renamed: HashMap<String, String>,
}

impl Ids {
    pub fn name_of(&self, id: &str) -> String {
        let id = self.folders.iter().fold(id.to_owned(), |id, (own, meant)| id.replace(own, meant));
        self.renamed.get(&id).cloned().unwrap_or(id)
    }

    /// The side's own id for a row, if it is another.
    pub fn own_id(&self, name: &str) -> Option<&str> {
        self.renamed.iter().find(|(_, row)| *row == name).map(|(own, _)| own.as_str())
    }
}

/// Takes each side's ids in the order of registering, and gives the head's id for each that only
/// the base has. A wrong pair would be a false alarm, so an id in doubt stays without one.
pub fn pair_up(ids: Sides<&[String]>) -> HashMap<String, String> {
    let all = ids.map(HashSet::<_>::from_iter);
    let is_alone = |id: &&String| !(all.base.contains(id) && all.head.contains(id));
    let Sides { base, head } = ids.map(|ids| {
        let mut families = BTreeMap::<_, Vec<_>>::new();
        ids.iter().for_each(|id| families.entry(words(id)).or_default().push(id));
        families
    });
    let mut pairs = HashMap::new();
    for (words, base) in &base {
        // The order of registering may be random, so the order of the numbers must agree with it.
        let Some(head) = head.get(words).filter(|head| ranking(head) == ranking(base)) else {
            continue;
        };
        let differing = base.iter().zip(head).filter(|(base, head)| base != head);
        // An id that both have in different places could be an input, or the value of another.
        if differing.clone().all(|(base, head)| is_alone(base) && is_alone(head)) {
            pairs.extend(differing.map(|(&base, &head)| (base.clone(), head.clone())));
        }
    }

    // Ids that differ in words match if all the others are in the same places on both sides.
    let taken = HashSet::<_>::from_iter(pairs.values());
    let mut rest = Vec::new();
    for (base, head) in ids.base.iter().zip(ids.head) {
        if pairs.get(base).unwrap_or(base) == head {
            continue;
        }
        if !is_alone(&base) || !is_alone(&head) || pairs.contains_key(base) || taken.contains(head)
        {
            return pairs;
        }
        rest.push((base.clone(), head.clone()));
    }
    // With several, each must keep a part that tells it from the others.
    let is_nearest = |(base, head): &(String, String)| {
        let own = shared_length(base, head);
        rest.iter().all(|(_, other)| other == head || shared_length(base, other) < own)
    };
    if ids.base.len() == ids.head.len() && rest.iter().all(is_nearest) {
        pairs.extend(rest);
    }
    pairs
}

/// The same where the source was edited, so that ids may have moved too. If one id is then left on
/// each side, those two are a pair.
pub fn pair_up_edited(ids: Sides<&[String]>) -> HashMap<String, String> {
    let mut pairs = pair_up(ids);
    let matched = HashSet::<_>::from_iter(ids.base.iter().map(|id| pairs.get(id).unwrap_or(id)));
    let of_head = HashSet::<_>::from_iter(ids.head);
    let removed = ids.base.iter().filter(|id| !of_head.contains(id) && !pairs.contains_key(*id));
    let added = ids.head.iter().filter(|id| !matched.contains(id));
    if let ([base], [head]) = (&Vec::from_iter(removed)[..], &Vec::from_iter(added)[..]) {
        let (base, head) = ((*base).clone(), (*head).clone());
        pairs.insert(base, head);
    }
    pairs
}

fn words(id: &str) -> Vec<&str> {
    id.split(|it: char| it.is_ascii_digit()).filter(|word| !word.is_empty()).collect()
}

/// The ids' places, in the order of their numbers.
fn ranking(ids: &[&String]) -> Vec<usize> {
    let numbers = |id: &str| {
        let numbers = id.split(|it: char| !it.is_ascii_digit());
        Vec::from_iter(numbers.filter_map(|digits| digits.parse::<u128>().ok()))
    };
    let mut places = Vec::from_iter(0..ids.len());
    places.sort_by_cached_key(|place| numbers(ids[*place]));
    places
}

/// How many bytes two ids have in common at their starts and at their ends.
fn shared_length(left: &str, right: &str) -> usize {
    let is_same = |(left, right): &(u8, u8)| left == right;
    left.bytes().zip(right.bytes()).take_while(is_same).count()
        + left.bytes().rev().zip(right.bytes().rev()).take_while(is_same).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(base: &str, head: &str) -> Vec<String> {
        let ids = Sides { base, head }.map(|ids| Vec::from_iter(ids.split(' ').map(str::to_owned)));
        let pairs = BTreeMap::from_iter(pair_up(ids.as_ref().map(|ids| &ids[..])));
        pairs.iter().map(|(base, head)| format!("{base}>{head}")).collect()
    }

    #[test]
    fn ids_that_differ_in_a_value_match() {
        assert_eq!(
            pairs("a zip/90 zip/700", "new a zip/110 zip/800"),
            ["zip/700>zip/800", "zip/90>zip/110"]
        );
        assert_eq!(pairs("a sum/avx", "a sum/neon"), ["sum/avx>sum/neon"]);
        assert_eq!(
            pairs("avx/sum avx/max", "sse/sum sse/max"),
            ["avx/max>sse/max", "avx/sum>sse/sum"]
        );
    }

    #[test]
    fn after_an_edit_a_lone_removed_id_matches_a_lone_added_one_wherever_it_is() {
        let pairs = |base: &str, head: &str| {
            let ids =
                Sides { base, head }.map(|it| Vec::from_iter(it.split(' ').map(str::to_owned)));
            Vec::from_iter(pair_up_edited(ids.as_ref().map(|ids| &ids[..])))
        };
        assert_eq!(pairs("a b old", "new a b"), [("old".to_owned(), "new".to_owned())]);
        assert_eq!(pairs("a old", "a new other"), []);
    }

    #[test]
    fn ids_in_doubt_do_not() {
        for (base, head) in [
            ("zip/90 zip/700", "zip/800 zip/110"),
            ("zip/90 zip/700", "zip/110"),
            ("zip/20 zip/40", "zip/10 zip/20"),
            ("a b old", "new a b"),
            ("avx/sum avx/max", "sse/max sse/sum"),
            ("a old", "a new other"),
        ] {
            assert_eq!(pairs(base, head), [""; 0], "{base} and {head}");
        }
    }
}
