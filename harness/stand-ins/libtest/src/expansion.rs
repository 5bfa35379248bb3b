//! The names in the code that the compiler writes for `#[bench]`, `#[test]` and `main`.
//!
//! `rustc --test -Zunpretty=expanded` shows that code.

pub use std::process::ExitCode;
use std::process::Termination;

pub use TestFn::{StaticBenchFn, StaticTestFn};
pub use TestName::StaticTestName;

use crate::{Bencher, functions};

/// Libtest calls a function once. Calls of about 75 ms keep its state alive for many batches.
const CALLS: usize = 60;

pub struct TestDescAndFn {
    pub desc: TestDesc,
    pub testfn: TestFn,
}

pub struct TestDesc {
    pub name: TestName,
    pub ignore: bool,
    pub ignore_message: Option<&'static str>,
    pub source_file: &'static str,
    pub start_line: usize,
    pub start_col: usize,
    pub end_line: usize,
    pub end_col: usize,
    pub compile_fail: bool,
    pub no_run: bool,
    pub should_panic: ShouldPanic,
    pub test_type: TestType,
}

pub enum TestName {
    StaticTestName(&'static str),
}

pub enum TestFn {
    StaticTestFn(fn() -> Result<(), String>),
    StaticBenchFn(fn(&mut Bencher) -> Result<(), String>),
}

pub enum ShouldPanic {
    No,
    Yes,
    YesWithMessage(&'static str),
}

pub enum TestType {
    UnitTest,
    IntegrationTest,
    DocTest,
    Unknown,
}

/// `report` prints the error of a function that returns one.
pub fn assert_test_result<T: Termination>(result: T) -> Result<(), String> {
    let is_success = result.report() == ExitCode::SUCCESS;
    is_success.then_some(()).ok_or_else(|| "the benchmark returned an error".to_owned())
}

pub fn test_main_static(tests: &[&TestDescAndFn]) {
    let benchmarks = tests.iter().filter_map(|test| match (&test.desc.name, &test.testfn) {
        (StaticTestName(name), StaticBenchFn(function)) if !test.desc.ignore => {
            Some((*name, function))
        }
        _ => None,
    });
    functions::serve(benchmarks.collect(), CALLS, |function| {
        Bencher::run(|bencher| function(bencher).unwrap_or_else(|why| panic!("{why}")))
    });
}

/// What later compilers call instead.
pub fn test_main_env_args(tests: &[&TestDescAndFn]) -> ExitCode {
    test_main_static(tests);
    ExitCode::SUCCESS
}

pub use test_main_env_args as test_main_env_args_abort;
pub use test_main_static as test_main_static_abort;
