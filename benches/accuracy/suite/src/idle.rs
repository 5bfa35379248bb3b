//! Code that is never timed. The accuracy benchmark rewrites it, which moves the code that is.

#[inline(never)]
pub fn idle(value: u64) -> u64 {
    std::hint::black_box(value)
}
