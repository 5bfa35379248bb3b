// The accuracy benchmark rewrites this file for each pull request.
pub const TINY: u32 = 200;
pub const PARSE: u32 = 200;
pub const ALLOCATE: u32 = 200;
pub const SEARCH: u32 = 200;
pub const LONG: u32 = 200;
pub const BATCHED: u32 = 200;
pub const THREADS: u32 = 200;
