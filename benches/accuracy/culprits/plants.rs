//! The slowdowns. Each is text of our own, which goes at the start of one of the crate's functions.

/// A function, by its file and its name. A method has its type too.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    pub file: &'static str,
    pub of_type: Option<&'static str>,
    pub function: &'static str,
}

const fn function(file: &'static str, function: &'static str) -> Place {
    Place { file, of_type: None, function }
}

const fn method(file: &'static str, of_type: &'static str, function: &'static str) -> Place {
    Place { file, of_type: Some(of_type), function }
}

pub struct Plant {
    pub kind: &'static str,
    pub benchmark: &'static str,
    pub place: Place,
    pub statements: &'static str,
    /// Goes at the end of the file. A function that it adds is called [`HELPER`].
    pub items: &'static str,
}

pub const HELPER: &str = "planted_helper";

/// Every pull request edits these too, to no effect. Each benchmark runs some, so the guilty
/// function is never the only edited one that ran.
pub const DECOYS: [Place; 10] = [
    method("parse", "Version", "from_str"),
    function("parse", "numeric_identifier"),
    function("parse", "comparator"),
    function("eval", "matches_req"),
    function("eval", "matches_exact"),
    method("display", "Version", "fmt"),
    function("display", "digits"),
    method("identifier", "Identifier", "as_str"),
    method("identifier", "Identifier", "is_empty_or_inline"),
    method("impls", "Prerelease", "partial_cmp"),
];

const fn plant(
    kind: &'static str,
    benchmark: &'static str,
    place: Place,
    statements: &'static str,
) -> Plant {
    Plant { kind, benchmark, place, statements, items: "" }
}

pub const PLANTS: [Plant; 24] = [
    plant("A needless `String`", "parse", function("parse", "dot"), "keep(input.to_owned());"),
    plant(
        "A formatted message that nobody reads",
        "requirement",
        function("parse", "op"),
        r#"keep(format!("operator in {input:?}"));"#,
    ),
    plant(
        "A quadratic scan",
        "parse",
        function("parse", "identifier"),
        "for end in 0..input.len() { keep(input.bytes().take(end).filter(|it| keep(*it) == b'.').count()); }",
    ),
    plant("A deep clone", "matches", function("eval", "matches_impl"), "keep(ver.clone());"),
    plant(
        "A sort",
        "parse",
        function("parse", "prerelease_identifier"),
        "let mut sorted = input.as_bytes().to_vec(); sorted.sort_unstable(); keep(sorted);",
    ),
    plant(
        "A hash set for each call",
        "requirement",
        function("parse", "version_req"),
        "keep(input.chars().collect::<std::collections::HashSet<_>>());",
    ),
    plant(
        "A vector that grows by pushes",
        "display",
        function("display", "pad"),
        "let mut all = Vec::new(); for n in 0..keep(20_u64) { all.push(n); } keep(all);",
    ),
    plant(
        "A large copy",
        "sort",
        method("impls", "Prerelease", "cmp"),
        "static TABLE: [u8; 4096] = [1; 4096]; let copy = *keep(&TABLE); keep(&copy);",
    ),
    plant(
        "A buffer that is zeroed",
        "hash",
        method("impls", "Identifier", "hash"),
        "keep(&mut [0_u8; 2048]);",
    ),
    plant(
        "A division",
        "matches",
        function("eval", "matches_greater"),
        "keep(keep(u128::MAX) / keep(u128::from(ver.patch) + 3));",
    ),
    plant(
        "Floating-point functions",
        "display",
        function("display", "digits"),
        "keep(keep(val as f64 + 2.0).ln().powf(1.7));",
    ),
    plant(
        "An atomic counter",
        "clone",
        method("identifier", "Identifier", "clone"),
        "use std::sync::atomic::*; static CLONES: AtomicU64 = AtomicU64::new(0); CLONES.fetch_add(1, Ordering::SeqCst);",
    ),
    plant(
        "A lock",
        "matches",
        function("eval", "matches_caret"),
        "static CALLS: std::sync::Mutex<u64> = std::sync::Mutex::new(0); *CALLS.lock().unwrap() += 1;",
    ),
    plant(
        "Reading the clock",
        "parse",
        function("parse", "build_identifier"),
        "keep(std::time::Instant::now().elapsed());",
    ),
    plant(
        "Reading the environment",
        "requirement",
        function("parse", "wildcard"),
        r#"keep(std::env::var_os("PLANTED_TRACE"));"#,
    ),
    plant(
        "A system call",
        "requirement",
        method("parse", "VersionReq", "from_str"),
        r#"keep(std::fs::metadata(".").is_ok());"#,
    ),
    plant(
        "Page faults",
        "requirement",
        function("parse", "comparator"),
        "let mut fresh = vec![0_u8; 40 << 20]; for page in 0..8 { fresh[page << 12] = 1; } keep(fresh);",
    ),
    plant(
        "A sleep",
        "requirement",
        function("parse", "op"),
        "std::thread::sleep(std::time::Duration::from_micros(1));",
    ),
    plant(
        "Cache misses",
        "matches",
        function("eval", "matches_tilde"),
        "use std::sync::{LazyLock, atomic::*}; static TABLE: LazyLock<Vec<u8>> = LazyLock::new(|| vec![1; 64 << 20]); static AT: AtomicUsize = AtomicUsize::new(0); let at = AT.load(Ordering::Relaxed); AT.store((at * 5 + 4098 + usize::from(TABLE[at])) % TABLE.len(), Ordering::Relaxed);",
    ),
    plant(
        "A rare, large cost",
        "parse",
        function("parse", "numeric_identifier"),
        "use std::sync::atomic::*; static CALLS: AtomicU32 = AtomicU32::new(0); let calls = CALLS.load(Ordering::Relaxed); CALLS.store((calls + 1) % 5000, Ordering::Relaxed); if calls == 0 { for n in 0..100_000 { keep(n); } }",
    ),
    plant(
        "Calling the crate's own code again",
        "display",
        method("display", "Version", "fmt"),
        "for _ in 0..8 { keep(digits(keep(self.patch + 1_000_000))); }",
    ),
    plant(
        "A few instructions in a large function",
        "sort",
        method("impls", "Prerelease", "cmp"),
        "keep(keep(3_u64).pow(keep(5)));",
    ),
    Plant {
        items: "#[inline(never)] fn planted_helper(text: &str) -> bool { text.to_uppercase().contains(\"SNAPSHOT\") }",
        ..plant(
            "A new helper that validates",
            "parse",
            method("parse", "Version", "from_str"),
            "keep(planted_helper(text));",
        )
    },
    Plant {
        items: "fn planted_helper(n: u64) -> u64 { if n < 2 { n } else { planted_helper(n - 1) + planted_helper(n - 2) } }",
        ..plant(
            "A new recursive helper",
            "matches",
            function("eval", "pre_is_compatible"),
            "keep(planted_helper(keep(7)));",
        )
    },
];
