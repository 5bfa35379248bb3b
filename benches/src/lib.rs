//! What the benchmarks share.

/// The input sizes to measure: the first alone, or all of them with `FULL_SIZE=1`.
///
/// The speed bars are set at sizes that take seconds, which is too long to gate every pull request on.
pub fn sizes<T>(all: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
    all.into_iter().take(if std::env::var_os("FULL_SIZE").is_some() { usize::MAX } else { 1 })
}
