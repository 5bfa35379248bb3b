//! Sampling, for real. Each test skips where the kernel does not allow it.

mod linkers;
#[path = "../../../host/tests/support/skip.rs"]
mod skip;

use std::hint::black_box;
use std::path::Path;
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;

use paceline_host::observe::{Findings, Observer, Pass, Runnable};
use paceline_model::Part;
use paceline_profile::sample;
use paceline_worker::sampling::SamplePlan;

/// Enough for hundreds of samples on the fastest processor.
const ROUNDS: u64 = 8_000_000;

/// Spelled out in each function that needs it, so that the cost is that function's own.
#[collapse_debuginfo(yes)]
macro_rules! spin {
    ($rounds:expr, $salt:literal) => {{
        let (mut left, mut state): (u64, u64) = (black_box($rounds), $salt);
        while left > 0 {
            state = (state ^ (state >> 7) ^ left) % 1_000_000_007 + $salt;
            left -= 1;
        }
        black_box(state);
    }};
}

#[inline(never)]
fn known_hot(rounds: u64) {
    spin!(rounds, 1);
}
const HOT_LINE: u32 = line!() - 2;

#[inline(never)]
fn untimed(rounds: u64) {
    spin!(rounds, 2);
}

#[inline(never)]
fn on_new_thread(rounds: u64) {
    spin!(rounds, 3);
}

#[inline(always)]
fn inlined(rounds: u64) {
    spin!(rounds, 4);
}

#[inline(never)]
fn caller(rounds: u64) {
    known_hot(rounds);
    black_box(());
}

struct Body<F>(F);

impl<F: FnMut(&mut dyn Observer)> Runnable for Body<F> {
    fn run(&mut self, _iterations: u64, observer: &mut dyn Observer) -> Pass {
        self.0(observer);
        Pass::default()
    }
}

fn timed(observer: &mut dyn Observer, code: impl FnOnce()) {
    observer.start();
    code();
    observer.stop();
}

fn plan() -> SamplePlan {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).into();
    SamplePlan { root: Some(root), ..SamplePlan::default() }
}

fn profile(plan: &SamplePlan, body: impl FnMut(&mut dyn Observer)) -> Option<Findings> {
    // Sampling covers the whole process, so the tests take turns.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let findings = sample(&mut Body(body), 1, plan);
    if let Some(reason) = findings.unavailable.first() {
        skip::skip(reason);
        return None;
    }
    Some(findings)
}

fn find<'a>(findings: &'a Findings, function: &str) -> Option<&'a Part> {
    findings.parts.iter().find(|part| part.name.rsplit("::").next() == Some(function))
}

#[test]
fn the_hot_function_is_first_with_its_line_and_its_caller() {
    let Some(findings) = profile(&plan(), |it| timed(it, || caller(ROUNDS))) else { return };
    let first = &findings.parts[0];
    assert_eq!(first.name, "hotspots::known_hot");
    let location = first.location.as_ref().unwrap();
    assert_eq!((&*location.file, location.in_repository), ("tests/hotspots/main.rs", true));
    assert_eq!(location.line, Some(HOT_LINE));
    assert_eq!(first.metrics["cpu_time"].source, "sampling");

    // Another test's thread may be waiting for its turn all the while.
    let running = findings.stacks.iter().filter(|it| it.frames.iter().all(|it| it != "[waiting]"));
    let stack = running.max_by(|a, b| a.seconds.total_cmp(&b.seconds)).unwrap();
    let innermost = ["hotspots::caller".to_owned(), "hotspots::known_hot".to_owned()];
    assert!(stack.frames.ends_with(&innermost), "{stack:?}");
    assert!(!stack.frames.iter().any(|frame| frame.contains("paceline_worker::")));
}

#[test]
fn an_inlined_function_keeps_its_cost() {
    let Some(findings) = profile(&plan(), |it| timed(it, || inlined(ROUNDS))) else { return };
    assert_eq!(find(&findings, "inlined"), findings.parts.first(), "{findings:?}");
    assert!(!findings.parts.is_empty());
}

#[test]
fn set_up_between_sections_is_left_out() {
    let body = |observer: &mut dyn Observer| {
        for _ in 0..8 {
            untimed(ROUNDS / 8);
            timed(observer, || known_hot(ROUNDS / 8));
        }
        untimed(ROUNDS / 8);
    };
    let Some(findings) = profile(&plan(), body) else { return };
    assert!(find(&findings, "known_hot").is_some());
    assert_eq!(find(&findings, "untimed"), None);
}

#[test]
fn threads_old_and_new_are_sampled() {
    let (order, orders) = mpsc::channel();
    let (finish, finished) = mpsc::channel();
    let pool = thread::spawn(move || {
        for rounds in orders {
            known_hot(rounds);
            finish.send(()).unwrap();
        }
    });
    let findings = profile(&plan(), move |observer| {
        timed(observer, || {
            order.send(ROUNDS).unwrap();
            thread::spawn(|| on_new_thread(ROUNDS)).join().unwrap();
            finished.recv().unwrap();
        })
    });
    pool.join().unwrap();
    let Some(findings) = findings else { return };
    assert!(find(&findings, "known_hot").is_some() && find(&findings, "on_new_thread").is_some());
}

#[test]
fn backtraces_and_panics_on_four_threads_do_no_harm() {
    let unwind_and_work = || {
        for _ in 0..20 {
            drop(black_box(std::backtrace::Backtrace::force_capture()));
            let caught = std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(())));
            assert!(caught.is_err());
            known_hot(ROUNDS / 80);
        }
    };
    let on_four = || thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(unwind_and_work))));
    let Some(findings) = profile(&plan(), |it| timed(it, on_four)) else { return };
    assert!(find(&findings, "known_hot").is_some());
}

#[test]
fn a_panic_in_the_workload_reaches_the_caller() {
    struct FromWorkload;
    let fail = || profile(&plan(), |_| std::panic::resume_unwind(Box::new(FromWorkload)));
    match std::panic::catch_unwind(fail) {
        Ok(findings) => assert!(findings.is_none(), "the panic was swallowed"),
        Err(payload) => assert!(payload.is::<FromWorkload>(), "something else panicked"),
    }
}

#[test]
fn the_data_limit_ends_sampling_and_is_reported() {
    let plan = SamplePlan { data_limit: 1, ..plan() };
    let Some(findings) = profile(&plan, |it| timed(it, || known_hot(4 * ROUNDS))) else { return };
    assert!(findings.notes.iter().any(|note| note.contains("data_limit")), "{:?}", findings.notes);
    assert!(findings.parts[0].metrics["cpu_time"].coverage.is_some_and(|share| share < 1.0));
}
