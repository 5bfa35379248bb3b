//! What the benchmarks share.

/// The input sizes to measure: the first alone, or all of them with `FULL_SIZE=1`.
///
/// The speed bars are set at sizes that take seconds, which is too long to gate every pull request on.
pub fn sizes<T>(all: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
    all.into_iter().take(if is_full_size() { usize::MAX } else { 1 })
}

pub fn is_full_size() -> bool {
    std::env::var_os("FULL_SIZE").is_some()
}
