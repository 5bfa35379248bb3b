//! Workloads of several shapes. None shares hot code with another, so an edit to one is its own.

mod idle;
pub mod units;

use std::collections::{BTreeSet, BinaryHeap};
use std::hint::black_box;

pub use idle::idle;

pub fn scrambled(count: u64) -> Vec<u64> {
    (1..=count).map(|index| index.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(17)).collect()
}

/// A few nanoseconds of dependent arithmetic.
#[inline(never)]
pub fn mix(value: u64) -> u64 {
    (value ^ value >> 31).wrapping_mul(0x7fb5_d329_728e_a185)
}

#[inline(never)]
pub fn parse(text: &str) -> f64 {
    text.split(',').filter_map(|field| field.parse::<f64>().ok()).sum()
}

#[inline(never)]
pub fn allocate(values: &[u64]) -> Vec<Box<[u8]>> {
    values.iter().map(|value| vec![0; 16 + *value as usize % 200].into()).collect()
}

#[inline(never)]
pub fn search(sorted: &[u64], wanted: &[u64]) -> usize {
    wanted.iter().filter(|value| sorted.binary_search(value).is_ok()).count()
}

#[inline(never)]
pub fn heap(values: &[u64]) -> Vec<u64> {
    values.iter().copied().collect::<BinaryHeap<_>>().into_sorted_vec()
}

#[inline(never)]
pub fn drain(set: &mut BTreeSet<u64>) -> Option<u64> {
    set.pop_first()
}

#[inline(never)]
pub fn checksum(values: &[u64]) -> u64 {
    values.iter().fold(1, |sum, value| black_box(sum % 65_521) + (value & 0xff))
}
