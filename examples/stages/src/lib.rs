/// Keeps a CPU busy for a time in proportion to `rounds`, in the function that calls it.
#[macro_export]
#[collapse_debuginfo(yes)]
macro_rules! work {
    ($rounds:expr) => {{
        let (mut left, mut state): (u64, u64) = (std::hint::black_box($rounds), 1);
        while left > 0 {
            state = (state ^ (state >> 7) ^ left) % 1_000_000_007;
            left -= 1;
        }
        std::hint::black_box(state);
    }};
}
