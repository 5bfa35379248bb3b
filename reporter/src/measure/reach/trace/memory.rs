//! Whether a benchmark changed memory that outlives it, such as what its closure captured.
//!
//! That is the stack above the worker, the heap's blocks that were in use both before and after,
//! and what the program has mapped for itself. A new block matters only if one of those points to
//! it. A shared library's statics count too, and so do those whose address set-up took. Other
//! statics and thread-locals are left to the analysis.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use nix::unistd::Pid;

/// These make glibc keep every block in one heap, and mark each as free as soon as it is freed.
pub const ALLOCATOR_TUNABLES: &str = "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0:\
    glibc.malloc.arena_max=1:glibc.malloc.mmap_max=0";
/// The reporter holds a copy. A process with more is taken to have changed some of it.
const MAX_BYTES: u64 = 256 << 20;
const WORD: usize = 8;
/// Every program writes these libraries' statics, which hold nothing that it computed.
const RUNTIME: [&str; 6] = ["ld-", "libc.", "libm.", "libgcc_s.", "libpthread.", "libstd-"];

pub struct Mapping {
    range: Range<u64>,
    name: String,
}

/// In the order of their addresses.
pub fn writable_mappings(process: Pid) -> io::Result<Vec<Mapping>> {
    let parse = |line: &str| {
        let mut fields = line.split_whitespace();
        let (start, end) = fields.next()?.split_once('-')?;
        let range = u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?;
        fields.next().filter(|permissions| permissions.contains('w'))?;
        Some(Mapping { range, name: fields.nth(3).unwrap_or_default().to_owned() })
    };
    let text = fs::read(format!("/proc/{process}/maps"))?;
    Ok(String::from_utf8_lossy(&text).lines().filter_map(parse).collect())
}

/// What the loader mapped, without the statics of any library that a benchmark may keep state in.
pub fn unwatched(mut loaded: Vec<Mapping>) -> Vec<Mapping> {
    let (mut is_watched, mut end) = (false, 0);
    loaded.retain(|Mapping { range, name }| {
        // A library's zeroed statics follow its others, in a mapping without a name.
        if !name.is_empty() || range.start != end {
            let file = name.rsplit('/').next().unwrap_or_default();
            is_watched = file.contains(".so") && !RUNTIME.iter().any(|it| file.starts_with(it));
        }
        end = range.end;
        !is_watched
    });
    loaded
}

pub struct Snapshot {
    process: Pid,
    heap: Vec<u8>,
    /// Each with its address.
    regions: Vec<(u64, Vec<u8>)>,
}

impl Snapshot {
    /// It leaves out `loaded`, apart from `statics`. `stack` is where the worker's frames end.
    pub fn take(
        process: Pid,
        memory: &File,
        loaded: &[Mapping],
        statics: Vec<Range<u64>>,
        stack: u64,
    ) -> Option<Self> {
        let (mappings, mut ranges) = (writable_mappings(process).ok()?, statics);
        for Mapping { range, name } in &mappings {
            match name.as_str() {
                _ if range.contains(&stack) => ranges.push(stack..range.end),
                "[stack]" => ranges.push(range.clone()),
                "[heap]" => {}
                _ => ranges.extend(outside(range.clone(), loaded)),
            }
        }
        let heap = heap_in(&mappings);
        let size: u64 = ranges.iter().chain([&heap]).map(|range| range.end - range.start).sum();
        if size > MAX_BYTES {
            return None;
        }
        let regions = ranges.into_iter().map(|range| Some((range.start, read(memory, range)?)));
        Some(Self { process, regions: regions.collect::<Option<_>>()?, heap: read(memory, heap)? })
    }

    pub fn still_holds(&self, memory: &File) -> bool {
        let is_intact = |(start, before): &(u64, Vec<u8>)| {
            read(memory, *start..start + before.len() as u64).is_some_and(|now| now == *before)
        };
        let heap = writable_mappings(self.process).ok().map(|mappings| heap_in(&mappings));
        let heap = heap.filter(|heap| heap.end - heap.start <= MAX_BYTES);
        self.regions.iter().all(is_intact)
            && heap.and_then(|it| read(memory, it)).is_some_and(|it| keeps_blocks(&self.heap, &it))
    }
}

fn read(memory: &File, range: Range<u64>) -> Option<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    memory.read_exact_at(&mut bytes, range.start).ok().map(|()| bytes)
}

fn heap_in(mappings: &[Mapping]) -> Range<u64> {
    let parts = mappings.iter().filter(|it| it.name == "[heap]").map(|it| it.range.clone());
    parts.reduce(|first, last| first.start..last.end).unwrap_or_default()
}

/// The kernel joins neighbouring mappings, so one can be partly old and partly new.
fn outside(mut range: Range<u64>, old: &[Mapping]) -> Vec<Range<u64>> {
    let mut parts = Vec::new();
    for Mapping { range: old, .. } in old {
        if old.start < range.end && range.start < old.end {
            parts.push(range.start..old.start);
            range.start = old.end;
        }
    }
    parts.push(range);
    parts.retain(|part| !part.is_empty());
    parts
}

/// Whether each block that is in use in both has the same contents in both.
fn keeps_blocks(before: &[u8], after: &[u8]) -> bool {
    let (Some(old), Some(new)) = (blocks_in_use(before), blocks_in_use(after)) else {
        return before == after;
    };
    old.into_iter().all(|old| match new.binary_search_by_key(&old.start, |new| new.start) {
        Ok(place) => before[old] == after[new[place].clone()],
        Err(_) => true,
    })
}

/// `None` unless the heap is glibc's. There, a chunk's second word holds its size, and the lowest
/// bit of that says whether the chunk before it is in use. The last chunk is always free.
fn blocks_in_use(heap: &[u8]) -> Option<Vec<Range<usize>>> {
    let header =
        |chunk: usize| Some(usize::from_ne_bytes(*heap.get(chunk + WORD..)?.first_chunk()?));
    let (mut blocks, mut chunk) = (Vec::new(), 0);
    loop {
        let size = header(chunk)? & !(2 * WORD - 1);
        let next = chunk.checked_add(size).filter(|&next| size > 0 && next <= heap.len())?;
        if next == heap.len() {
            return Some(blocks);
        }
        // A block in use has the first word of the next chunk as well.
        blocks.extend((header(next)? & 1 == 1).then_some(chunk + 2 * WORD..next + WORD));
        chunk = next;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Chunks of 32 bytes, each in use or not and filled with one byte, and then the last chunk.
    fn heap(chunks: &[(bool, u8)]) -> Vec<u8> {
        let (mut bytes, mut follows_used) = (vec![0; WORD], true);
        for &(is_used, filling) in chunks.iter().chain(&[(false, 0)]) {
            bytes.extend((32 + usize::from(follows_used)).to_ne_bytes());
            bytes.extend([filling; 24]);
            follows_used = is_used;
        }
        bytes[..bytes.len() - WORD].to_vec()
    }

    #[test]
    fn only_a_block_that_stays_in_use_must_keep_its_contents() {
        let before = heap(&[(true, 1), (false, 2), (true, 3)]);
        assert!(keeps_blocks(&before, &heap(&[(true, 1), (true, 7), (false, 8), (true, 9)])));
        assert!(!keeps_blocks(&before, &heap(&[(true, 1), (false, 2), (true, 4)])));
    }

    #[test]
    fn a_heap_of_another_allocator_must_not_change_at_all() {
        assert!(keeps_blocks(&[9; 64], &[9; 64]) && keeps_blocks(&[], &[]));
        assert!(!keeps_blocks(&[9; 64], &[0; 64]));
    }

    #[test]
    fn only_the_statics_of_a_library_beyond_the_runtime_are_watched() {
        let names = ["/bench", "", "/lib/libz.so.1", "", "/lib/libc.so.6", ""];
        let mapping =
            |(start, name): (u64, &str)| Mapping { range: start..start + 1, name: name.into() };
        let left = unwatched((0..).zip(names).map(mapping).collect());
        assert_eq!(Vec::from_iter(left.iter().map(|it| it.range.start)), [0, 1, 4, 5]);
    }

    #[test]
    fn a_mapping_that_grew_is_new_only_where_it_grew() {
        let old = [20..30, 40..60].map(|range| Mapping { range, name: String::new() });
        assert_eq!(outside(10..50, &old), [10..20, 30..40]);
        assert!(outside(20..30, &old).is_empty());
    }
}
