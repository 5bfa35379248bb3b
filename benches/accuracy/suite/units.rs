// The accuracy benchmark rewrites this file for each pull request.
const TINY: u32 = 200;
const PARSE: u32 = 200;
const ALLOCATE: u32 = 200;
const SEARCH: u32 = 200;
const LONG: u32 = 200;
const BATCHED: u32 = 200;
const THREADS: u32 = 200;
