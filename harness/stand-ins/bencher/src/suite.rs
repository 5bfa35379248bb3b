//! Lists of benchmarks, as the macros make them or as a hand-written `main` does.

use std::borrow::Cow;
use std::path::PathBuf;
use std::{fmt, io};

use paceline_libtest::functions;

pub use TestFn::{DynBenchFn, StaticBenchFn};

use crate::Bencher;

/// The real crate calls a function afresh for each sample, and reports those of 5 ms or more.
const CALLS: usize = 450;

pub type TestName = Cow<'static, str>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TestDesc {
    pub name: TestName,
    pub ignore: bool,
}

pub trait TDynBenchFn: Send {
    fn run(&self, bencher: &mut Bencher);
}

pub enum TestFn {
    StaticBenchFn(fn(&mut Bencher)),
    DynBenchFn(Box<dyn TDynBenchFn>),
}

impl fmt::Debug for TestFn {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("TestFn").finish_non_exhaustive()
    }
}

#[derive(Debug)]
pub struct TestDescAndFn {
    pub desc: TestDesc,
    pub testfn: TestFn,
}

#[derive(Clone)]
pub struct TestPaths {
    pub file: PathBuf,
    pub base: PathBuf,
    pub relative_dir: PathBuf,
}

/// Only the first two choose what runs. The rest are about output, which is the reporter's.
#[derive(Default)]
pub struct TestOpts {
    pub filter: Option<String>,
    /// Run the ignored ones, and no others.
    pub run_ignored: bool,
    pub logfile: Option<PathBuf>,
    pub quiet: bool,
    pub test_threads: Option<usize>,
}

pub fn run_tests_console(options: &TestOpts, tests: Vec<TestDescAndFn>) -> io::Result<bool> {
    let part = options.filter.as_deref().unwrap_or_default();
    let chosen = tests
        .iter()
        .filter(|test| test.desc.ignore == options.run_ignored && test.desc.name.contains(part))
        .map(|test| (&*test.desc.name, &test.testfn));
    functions::serve(chosen.collect(), CALLS, |function| match function {
        StaticBenchFn(function) => Bencher::run(function),
        DynBenchFn(function) => Bencher::run(|bencher| function.run(bencher)),
    });
    Ok(true)
}

/// Defines a function that lists some benchmarks, each under its path as it is written here.
#[macro_export]
macro_rules! benchmark_group {
    ($group:ident, $($function:path),+ $(,)?) => {
        pub fn $group() -> ::std::vec::Vec<$crate::TestDescAndFn> {
            ::std::vec![$($crate::TestDescAndFn {
                desc: $crate::TestDesc { name: ::std::stringify!($function).into(), ignore: false },
                testfn: $crate::StaticBenchFn($function),
            }),+]
        }
    };
}

/// Defines a `main` that runs the groups from [`benchmark_group!`]. The reporter does the filtering.
#[macro_export]
macro_rules! benchmark_main {
    ($($group:path),+ $(,)?) => {
        fn main() {
            let all = ::std::iter::empty()$(.chain($group()))+.collect();
            let _ = $crate::run_tests_console(&::std::default::Default::default(), all);
        }
    };
}
