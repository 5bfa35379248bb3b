//! Tells whose code an edited benchmark's change is in, from the two sides' stacks.

use std::collections::{BTreeSet, HashMap};

use paceline_model::metric::name;
use paceline_model::{Benchmark, PartKind};
use paceline_profile::names;

use crate::comparison::Row;
use crate::sides::{Sides, Which};
use crate::workload::Workload;

/// With less of the samples than this, the library's growth says nothing about the input's.
const MIN_LIBRARY_SHARE: f64 = 0.05;
/// From this factor on, a change stands out in the number of samples despite a machine's noise.
const CLEAR_FACTOR: f64 = 1.5;
/// How many standard errors of sampling the bench target's own growth must exceed.
const STANDARD_ERRORS: f64 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    BenchTarget,
    /// The library or a dependency was given more to do, or less.
    Input,
    Unknown,
}

/// Sampled seconds for one iteration.
#[derive(Clone, Copy, Default)]
struct Split {
    own: f64,
    library: f64,
}

impl Split {
    fn whole(self) -> f64 {
        self.own + self.library
    }
}

/// `sources` are the bench target's own files.
pub fn origin(row: &Row, target: &Workload, sources: &BTreeSet<String>) -> Origin {
    let Some(sides) = Sides { base: row.base.as_ref(), head: row.head.as_ref() }.both() else {
        return Origin::Unknown;
    };
    let own_crate = target.as_bench().map(|it| it.name.replace('-', "_")).unwrap_or_default();
    let seconds = sides.map(|side| seconds_by_owner(side, &own_crate, sources));
    // A benchmark that hardly runs the project's code is one of a dependency.
    let is_of_dependency = Which::BOTH.iter().any(|side| {
        let seconds = &seconds[*side];
        seconds(Owner::Project) < MIN_LIBRARY_SHARE * seconds(Owner::Dependency)
    });
    let splits = seconds.map(|seconds| {
        let [own, library, other] =
            [Owner::BenchTarget, Owner::Project, Owner::Dependency].map(seconds);
        match is_of_dependency {
            true => Split { own, library: library + other },
            false => Split { own: own + other, library },
        }
    });
    let times = sides.map(|side| Some(side.metrics.get(name::TIME)?.value)).both();
    let factor = match (times, row.change) {
        (Some(times), _) if row.metric == name::TIME && times.base > 0.0 => times.head / times.base,
        (_, Some(change)) => 1.0 + change.estimate,
        _ => f64::INFINITY,
    };
    // Less time on the head is more on the base.
    let (less, more, factor, time) = match factor < 1.0 {
        true => (splits.head, splits.base, 1.0 / factor, times.map(|it| it.head)),
        false => (splits.base, splits.head, factor, times.map(|it| it.base)),
    };
    if more.library <= MIN_LIBRARY_SHARE * more.whole() {
        return Origin::BenchTarget;
    }
    // Waiting and the kernel's work are sampled only where the kernel allows it.
    if row.metric == name::TIME
        && factor >= CLEAR_FACTOR
        && more.whole() < less.whole() * factor.sqrt()
    {
        let always_waits = time.is_some_and(|time| less.whole() < time / 2.0);
        return if always_waits { Origin::Unknown } else { Origin::BenchTarget };
    }
    if less.whole() == 0.0 || factor.is_infinite() {
        return if more.own > more.library { Origin::BenchTarget } else { Origin::Input };
    }

    // Shares of the samples are known far better than their number, so the paired change scales them.
    let (before, after) = (less.own / less.whole(), factor * more.own / more.whole());
    let library_growth =
        if 1.0 - before < MIN_LIBRARY_SHARE { 1.0 } else { (factor - after) / (1.0 - before) };
    // A larger input makes the code that prepares it take longer too.
    let excess = after - before * library_growth.max(1.0);
    let variance = Which::BOTH.map(|side| variance_of_share(sides[side], splits[side]));
    let error = factor * (variance[0] + variance[1]).sqrt() / (1.0 - before).max(MIN_LIBRARY_SHARE);
    match excess {
        _ if excess < (factor - 1.0) / 2.0 => Origin::Input,
        _ if excess < STANDARD_ERRORS * error => Origin::Unknown,
        _ => Origin::BenchTarget,
    }
}

/// That of the bench target's own share of the samples.
fn variance_of_share(benchmark: &Benchmark, split: Split) -> f64 {
    let functions = benchmark.parts_of(PartKind::Function);
    let samples: f64 = functions.filter_map(|it| Some(it.metrics.get(name::SAMPLES)?.value)).sum();
    let share = split.own / split.whole();
    if samples > 0.0 { share * (1.0 - share) / samples } else { 0.0 }
}

/// Whose a function is, unless it is Rust's, C's or the harness's.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    BenchTarget,
    Project,
    Dependency,
}

/// A sample counts for its innermost function from the repository. `Dependency` has the time in
/// dependencies that the bench target calls itself.
fn seconds_by_owner(
    benchmark: &Benchmark,
    own_crate: &str,
    sources: &BTreeSet<String>,
) -> impl Fn(Owner) -> f64 + use<> {
    let located = benchmark.parts_of(PartKind::Function).filter_map(|function| {
        let location = function.location.as_ref().filter(|it| it.in_repository)?;
        let is_own = sources.contains(&location.file);
        Some((&*function.name, if is_own { Owner::BenchTarget } else { Owner::Project }))
    });
    let located = HashMap::<_, _>::from_iter(located);
    // A mere caller has no location, so its crate has to tell.
    let of_project = located.iter().filter(|(_, owner)| **owner == Owner::Project);
    let project = BTreeSet::from_iter(of_project.filter_map(|(function, _)| crate_of(function)));
    let owner_of = |function: &String| {
        located.get(function.as_str()).copied().or_else(|| match crate_of(function)? {
            name if names::is_standard(function) || name.starts_with("paceline") => None,
            name if name == own_crate => Some(Owner::BenchTarget),
            name if project.contains(name) => Some(Owner::Project),
            _ => Some(Owner::Dependency),
        })
    };
    let mut seconds = [0.0; 3];
    for stack in &benchmark.stacks {
        let owners = Vec::from_iter(stack.frames.iter().rev().filter_map(owner_of));
        let owner = match owners.iter().find(|owner| **owner != Owner::Dependency) {
            Some(Owner::Project) => Owner::Project,
            _ => owners.first().copied().unwrap_or(Owner::BenchTarget),
        };
        seconds[owner as usize] += stack.seconds;
    }
    move |owner| seconds[owner as usize]
}

fn crate_of(function: &str) -> Option<&str> {
    let (before, _) = function.split_once("::")?;
    before.rsplit(|it: char| !it.is_alphanumeric() && it != '_').next()
}

#[cfg(test)]
mod tests {
    use paceline_model::{BenchmarkKey, Location, Metric, Part, Stack};

    use super::*;
    use crate::comparison::Verdict;

    /// Each side has its seconds in the bench target, in the library, waiting, and in a dependency.
    fn origin_of(base: [f64; 4], head: [f64; 4]) -> Origin {
        let side = |[own, library, waiting, dependency]: [f64; 4]| {
            let stack = |frames: &[&str], seconds| Stack {
                frames: frames.iter().map(|it| (*it).to_owned()).collect(),
                seconds,
            };
            let time = Metric::new(own + library + waiting + dependency, "s", "clock");
            let location = Location { file: "src/lib.rs".into(), line: None, in_repository: true };
            let mut step = Part::new(PartKind::Function, "parser::step");
            step.metrics.insert(name::SAMPLES.into(), Metric::new(2000.0, "count", "sampling"));
            Some(Benchmark {
                metrics: [(name::TIME.into(), time)].into(),
                parts: vec![Part { location: Some(location), ..step }],
                stacks: vec![
                    stack(&["tokio::block_on", "my_bench::run", "paceline_host::now"], own),
                    stack(&["my_bench::run", "parser::parse", "memchr::find", "malloc"], library),
                    stack(&["my_bench::run", "rand::fill", "core::iter::sum"], dependency),
                ],
                ..Benchmark::default()
            })
        };
        let row = Row::new(BenchmarkKey::named("a"), Verdict::Slower, name::TIME, 0.02);
        let row = Row { base: side(base), head: side(head), ..row };
        origin(&row, &Workload::bench("parser", "my-bench"), &BTreeSet::new())
    }

    #[test]
    fn a_larger_input_is_told_from_slower_code_in_the_bench_target() {
        for (base, head, expected) in [
            ([0.0, 1.0, 0.0, 0.0], [0.0, 2.0, 0.0, 0.0], Origin::Input),
            ([0.0, 1.0, 0.0, 0.0], [0.0, 0.5, 0.0, 0.0], Origin::Input),
            ([4.0, 1.0, 0.0, 0.0], [8.0, 2.0, 0.0, 0.0], Origin::Input),
            ([1.0, 0.0, 0.0, 0.0], [2.0, 0.0, 0.0, 0.0], Origin::BenchTarget),
            ([0.0, 1.0, 0.0, 0.0], [0.1, 1.0, 0.0, 0.0], Origin::BenchTarget),
            ([1.0, 1.0, 0.0, 0.0], [0.5, 1.0, 0.0, 0.0], Origin::BenchTarget),
            ([0.0, 1.0, 0.0, 0.0], [0.0, 1.0, 5.0, 0.0], Origin::BenchTarget),
            ([0.0, 1.0, 5.0, 0.0], [0.0, 1.0, 11.0, 0.0], Origin::Unknown),
            ([1.0, 3.0, 0.0, 0.0], [1.08, 3.0, 0.0, 0.0], Origin::Unknown),
            ([0.0, 1.0, 0.0, 0.0], [0.0, 1.0, 0.0, 1.0], Origin::BenchTarget),
            ([0.0, 0.0, 0.0, 1.0], [0.0, 0.0, 0.0, 2.0], Origin::Input),
        ] {
            assert_eq!(origin_of(base, head), expected, "{base:?} to {head:?}");
        }
    }
}
