//! Gathers counters and hotspots, in passes of their own that never disturb the timing.
//!
//! Whatever fails here becomes a note on its benchmark, and leaves the verdict on time as it was.
//!
//! For each bench target, `native` counts events, `memory` counts allocations, and `callgrind`
//! counts instructions where the CPU cannot. Then `native` samples stacks, until `conclusion` has
//! the causes of a change:
//!
//! 1. `call_sites` corrects the stacks for functions that the compiler merged or jumped from.
//! 2. `attribution` marks each function on them as edited, new or neither, from both sides' source.
//! 3. `blame` divides the change among them.
//! 4. `listing` and `disassembly` show how the first one differs.
//!
//! Last, [`bound`] makes the profiles in a finished comparison as coarse as its size requires.

mod attribution;
mod blame;
mod bound;
mod call_sites;
pub mod callgrind;
mod conclusion;
mod disassembly;
mod inspector;
mod listing;
mod memory;
mod native;
mod profile_plan;
mod symbol_table;

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use paceline_host::observe::add_once;
use paceline_model::metric::name;
use paceline_model::{Benchmark, BenchmarkKey, Run};

use crate::comparison::{Code, Row, Verdict};
use crate::evidence::{Evidence, Method, RowEvidence, TargetEvidence};
use crate::judge::{self, Measurements, Paired, Profiles, Purpose};
use crate::measure::{WarmUp, WarmUps};
use crate::settings::Settings;
use crate::sides::{Sides, Which};
use crate::variant::Build;
use crate::workload::Workload;
use crate::{console, process};
use attribution::Attribution;
pub use bound::bound;
use callgrind::Valgrind;
use profile_plan::{Needs, ProfilePlan, Subject};

/// Profiles both sides of each confirmed change and each command. Counts each row that has a
/// threshold for a count, and the allocations of each whose code may have changed.
///
/// Only an interruption is an error.
pub fn comparison(
    builds: Sides<&Build>,
    evidence: &Evidence,
    settings: &Settings,
) -> Result<Profiles> {
    let paired = Paired::new(evidence.clone(), Purpose::Gate);
    let judged = judge::judge(Measurements::Paired(&paired), settings).benchmarks;
    let judged = BTreeMap::from_iter(judged.iter().map(|row| (&row.key, row)));
    let wanted = |key: &BenchmarkKey, row: &RowEvidence| {
        let judged = judged.get(key)?;
        let times =
            Sides { base: &judged.base, head: &judged.head }.map(|it| time_of(it.as_ref()?));
        Some((needs(judged, row)?, times))
    };
    gather(&Which::BOTH.map(|side| (side, builds[side])), evidence, settings, wanted)
}

fn needs(judged: &Row, row: &RowEvidence) -> Option<Needs> {
    let thresholds = &row.policy.count_thresholds;
    // Beside all its timed runs, the few that count and sample a command cost little.
    let is_command = Workload::of(&judged.key).is_some_and(|target| target.is_command());
    let changed = match judged.verdict {
        Verdict::Slower | Verdict::Faster => true,
        Verdict::Unchanged | Verdict::Inconclusive => false,
        _ => return None,
    };
    (changed || is_command || row.code() != Some(Code::Same)).then(|| Needs {
        counts: !thresholds.is_empty(),
        instructions: thresholds.contains_key(name::INSTRUCTIONS),
        memory: !is_command,
        explanation: changed || is_command,
        exact_costs: changed,
        blame: Some(name::TIME).filter(|time| changed && judged.metric == *time),
        change: judged.change.map_or(0.0, |change| change.estimate.abs()),
    })
}

fn time_of(benchmark: &Benchmark) -> Option<f64> {
    Some(benchmark.metrics.get(name::TIME)?.value)
}

/// Adds to every benchmark of a run of the head alone.
pub fn run(run: &mut Run, build: &Build, evidence: &Evidence, settings: &Settings) -> Result<()> {
    let everything = Needs {
        counts: true,
        instructions: true,
        explanation: true,
        exact_costs: true,
        ..Needs::default()
    };
    let times = BTreeMap::from_iter(run.benchmarks.iter().map(|it| (&it.key, time_of(it))));
    let wanted = |key: &BenchmarkKey, _: &RowEvidence| {
        Some((everything, Sides { base: None, head: times.get(key).copied().flatten() }))
    };
    let mut profiles = gather(&[(Which::Head, build)], evidence, settings, wanted)?;
    for benchmark in &mut run.benchmarks {
        let found = profiles.found.remove(&benchmark.key).unwrap_or_default();
        found.head.into_iter().for_each(|it| it.add_to(benchmark, &mut run.notes));
    }
    add_once(&mut run.notes, profiles.notes);
    run.testbed.collection.extend(profiles.collection);
    Ok(())
}

/// What is wanted of a benchmark, and the time that it took on each side.
type Wanted = (Needs, Sides<Option<f64>>);

fn gather(
    sides: &[(Which, &Build)],
    evidence: &Evidence,
    settings: &Settings,
    wanted: impl Fn(&BenchmarkKey, &RowEvidence) -> Option<Wanted>,
) -> Result<Profiles> {
    let mut profiles = Profiles::default();
    let valgrind = LazyCell::new(Valgrind::find);
    // Samples name the cause, so counting leaves them most of the time beyond the budget.
    let [deadline, sampling_deadline] = [0.25, 1.0].map(|it| deadline(evidence, settings, it));
    for target in &evidence.targets {
        let rows: Vec<_> = target
            .rows
            .iter()
            .filter(|row| row.gauge.is_none())
            .filter_map(|row| Some((row, wanted(&target.key.benchmark(&row.name), row)?)))
            .collect();
        let is_alone = sides.len() == 1 || rows.iter().any(|(row, _)| target.is_exclusive(row));
        let Some(mut plans) = plans(sides, target, &rows, is_alone, deadline) else { continue };
        announce(&target.key, &plans[0]);
        let together = if is_alone { 1 } else { plans.len() };

        plans.chunks_mut(together).for_each(|plans| native::count(plans, settings));
        memory::count(&mut plans, together, settings);
        let lacks = plans
            .iter()
            .flat_map(|side_plan| &side_plan.subjects)
            .any(callgrind::lacks_instructions);
        if lacks && cfg!(target_os = "linux") && settings.hotspots.callgrind != Some(false) {
            for plans in plans.chunks_mut(together) {
                count_with(valgrind.as_ref(), plans, settings, &mut profiles);
            }
        }
        explain_changed_counts(&mut plans);
        let subjects = plans.iter_mut().flat_map(|side_plan| &mut side_plan.subjects);
        subjects.for_each(|subject| subject.deadline = sampling_deadline);
        sample(&mut plans, together, settings);
        process::check_interrupt()?;

        collect(&target.key, sides, plans, &mut profiles);
        describe(settings, &mut profiles.collection);
    }
    Ok(profiles)
}

fn announce(target: &Workload, side_plan: &ProfilePlan) {
    let needs = side_plan.subjects.iter().map(|subject| subject.needs);
    match needs.filter(|needs| needs.explanation || needs.counts).count() {
        0 => {}
        _ if target.is_command() => console::status("Profiling", &target.to_string()),
        count => console::status("Profiling", &format!("{count} of {target}")),
    }
}

fn sample(plans: &mut [ProfilePlan], together: usize, settings: &Settings) {
    let both = match &*plans {
        [base, head] => Some(Sides { base, head }.map(|it| (it.build, it.executable))),
        _ => None,
    };
    let attribution = LazyCell::new(|| {
        both.map(|both| Attribution::new(both.map(|it| it.0), both.map(|it| it.1)))
    });
    let conclude = |plans: &mut [ProfilePlan], index, may_wait| {
        conclusion::conclude(plans, index, || attribution.as_ref(), may_wait)
    };
    if together == plans.len() {
        native::sample(plans, settings, conclude);
    } else {
        plans.chunks_mut(together).for_each(|it| native::sample(it, settings, |_, _, _| true));
        (0..plans[0].subjects.len()).for_each(|index| _ = conclude(plans, index, false));
    }
}

fn collect(
    target: &Workload,
    sides: &[(Which, &Build)],
    plans: Vec<ProfilePlan>,
    profiles: &mut Profiles,
) {
    if let [base, head] = &plans[..] {
        for (base, head) in base.subjects.iter().zip(&head.subjects) {
            let key = target.benchmark(&head.surveyed.announcement.name);
            let panic = head.panic.clone().filter(|_| base.panic.is_none());
            profiles.head_panics.extend(panic.map(|message| (key, message)));
        }
    }
    for (side_plan, (side, _)) in plans.into_iter().zip(sides) {
        for subject in side_plan.subjects {
            let key = target.benchmark(&subject.surveyed.announcement.name);
            profiles.unsampled.extend((!subject.was_sampled).then(|| key.clone()));
            profiles.causes.extend(subject.causes.map(|causes| (key.clone(), causes)));
            profiles.found.entry(key).or_default()[*side] = subject.found;
        }
    }
}

fn count_with(
    valgrind: Option<&Valgrind>,
    plans: &mut [ProfilePlan],
    settings: &Settings,
    Profiles { notes, collection, .. }: &mut Profiles,
) {
    let Some(valgrind) = valgrind else {
        let note = "Instructions are not counted: install Valgrind, and Callgrind will count them.";
        return add_once(notes, [note.to_owned()]);
    };
    collection.insert("valgrind".to_owned(), valgrind.version.clone());
    collection.insert("valgrind_address_randomisation".to_owned(), valgrind.count(plans, settings));
}

fn describe(settings: &Settings, collection: &mut BTreeMap<String, String>) {
    let plan = settings.hotspots.plan(Path::new(""));
    let counters = if settings.counters.hardware { "hardware where available" } else { "software" };
    collection.insert("counters".to_owned(), counters.to_owned());
    collection.insert("sampling_interval".to_owned(), format!("{:?}", plan.interval));
    collection.insert("sampling_data_limit".to_owned(), format!("{} B", plan.data_limit));
}

/// Explaining may use what is left of a budget, and go a little over, since timing can use it all.
fn deadline(evidence: &Evidence, settings: &Settings, share_of_overrun: f64) -> Option<Instant> {
    let budget = settings.budget?.0;
    let left = budget.saturating_sub(Duration::from_secs_f64(evidence.spent));
    Some(Instant::now() + left + (budget / 5).max(Duration::from_secs(5)).mul_f64(share_of_overrun))
}

/// A plan for each side, of the rows that ran on all of them. `None` if there are no such rows.
fn plans<'a>(
    sides: &[(Which, &'a Build)],
    target: &'a TargetEvidence,
    rows: &[(&'a RowEvidence, Wanted)],
    is_alone: bool,
    deadline: Option<Instant>,
) -> Option<Vec<ProfilePlan<'a>>> {
    let subject = |side: Which, &(row, (needs, times)): &(&'a RowEvidence, Wanted)| {
        let surveyed = row.sides[side].as_ref().filter(|surveyed| surveyed.failure.is_none())?;
        let calibration = row.working_calibration(side)?;
        Some(Subject {
            surveyed,
            calibration: *calibration,
            warm_up: WarmUp::before_measuring(
                calibration,
                &row.working_calibrations(),
                Method::Turns,
            ),
            policy: &row.policy,
            needs,
            deadline,
            time: times[side],
            found: Vec::new(),
            passes: Vec::new(),
            counted: Vec::new(),
            causes: None,
            panic: None,
            was_sampled: false,
        })
    };
    let rows: Vec<_> = rows
        .iter()
        .filter(|row| sides.iter().all(|(side, _)| subject(*side, row).is_some()))
        .collect();
    rows.first()?;
    let side_plan = |&(side, build): &(Which, &'a Build)| {
        let executable = build.executable(&target.key)?;
        let root = executable.tree.clone();
        let subjects = rows.iter().filter_map(|row| subject(side, row)).collect();
        let warm_ups = WarmUps::of(target, side, Method::Turns, is_alone);
        let ids = &target.ids[side];
        let startup = target.startup;
        Some(ProfilePlan { build, executable, ids, root, startup, warm_ups, subjects })
    };
    sides.iter().map(side_plan).collect()
}

/// A count that has crossed its threshold makes its row a change, which then needs explaining.
fn explain_changed_counts(plans: &mut [ProfilePlan]) {
    let [base, head] = plans else { return };
    for (base, head) in base.subjects.iter_mut().zip(&mut head.subjects) {
        let crossed = base.policy.count_thresholds.iter().filter(|(metric, threshold)| {
            base.count(metric)
                .zip(head.count(metric))
                .is_some_and(|(base, head)| head > base * (1.0 + *threshold))
        });
        for (metric, _) in Vec::from_iter(crossed) {
            for needs in [&mut base.needs, &mut head.needs] {
                needs.explanation = true;
                needs.blame = needs.blame.or(Some(name::INSTRUCTIONS).filter(|it| it == metric));
            }
        }
    }
}
