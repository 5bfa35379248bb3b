//! Instructions, in all and by function, from Callgrind: for machines without hardware counters.

pub mod dump;
mod steady;

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use paceline_host::observe::Findings;
use paceline_model::metric::{name, source, unit};
use paceline_model::{Metric, PartKind};
use paceline_profile::charge_addresses;
use paceline_worker::callgrind::Bracketed;
use paceline_worker::platform::valgrind::fix_addresses_of_children;
use paceline_worker::protocol::{Inspection, Slice};
use paceline_worker::sampling::MemoryMap;

use super::inspector::Inspector;
use super::profile_plan::{ProfilePlan, Subject};
use crate::measure::lab::{Fault, Worker};
use crate::settings::Settings;
use crate::{files, process};

/// Every option that shapes the dump is given, and no `.valgrindrc` is read.
const OPTIONS: [&str; 15] = [
    "--command-line-only=yes",
    "--tool=callgrind",
    "--quiet",
    "--vgdb=no",
    "--fair-sched=try",
    "--collect-atstart=yes",
    "--separate-threads=no",
    "--cache-sim=no",
    "--branch-sim=no",
    "--skip-plt=yes",
    "--demangle=no",
    "--dump-instr=yes",
    "--dump-line=no",
    "--compress-strings=no",
    "--compress-pos=no",
];

/// A benchmark turns counting on itself. A command is counted from its start, with all that it starts.
const FOR_A_BENCHMARK: [&str; 2] = ["--trace-children=no", "--instr-atstart=no"];
const FOR_A_COMMAND: [&str; 2] = ["--trace-children=yes", "--instr-atstart=yes"];

/// About how many times slower code runs while Callgrind counts it.
const SLOWDOWN: f64 = 50.0;
/// The most that one call may be expected to take, when only an explanation rests on it.
const EXPLAINING: Duration = Duration::from_secs(2);
const EXPLAINING_A_COMMAND: Duration = Duration::from_secs(10);
/// A target that starts this quickly can afford a process for each benchmark.
const QUICK_START_SECONDS: f64 = 1.0;
/// Functions with less than this share of the instructions are left out.
const LEAST_SHARE: f64 = 1e-4;

pub struct Valgrind {
    pub version: String,
}

impl Valgrind {
    /// The one on the `PATH`.
    pub fn find() -> Option<Self> {
        let answer = process::capture(process::command("valgrind").arg("--version")).ok()?;
        Some(Self { version: answer.trim().strip_prefix("valgrind-")?.to_owned() })
    }

    /// Counts each side in a thread of its own. Returns how address randomisation was left.
    pub fn count(&self, plans: &mut [ProfilePlan], settings: &Settings) -> String {
        std::thread::scope(|scope| {
            let side = |side_plan| {
                scope.spawn(move || {
                    let fixed = fix_addresses_of_children();
                    self.count_side(side_plan, settings);
                    fixed
                })
            };
            let sides: Vec<_> = plans.iter_mut().map(side).collect();
            randomisation(
                sides
                    .into_iter()
                    .try_for_each(|side| side.join().expect("counting does not panic")),
            )
        })
    }

    fn count_side(&self, side_plan: &mut ProfilePlan, settings: &Settings) {
        let folder = tempfile::Builder::new().prefix("paceline-callgrind-").tempdir();
        let folder = folder.as_ref().map(|folder| folder.path());
        let patience = if side_plan.subjects.iter().any(|subject| subject.needs.instructions) {
            settings.startup_timeout()
        } else {
            settings
                .startup_timeout()
                .min(10 * EXPLAINING + Duration::from_secs_f64(10.0 * side_plan.startup))
        };
        let mut inspector = Inspector::new(
            side_plan.executable,
            side_plan.ids,
            launcher(folder.unwrap_or(Path::new("")), side_plan.executable.key.is_command()),
            side_plan.warm_ups.with_one_iteration(),
            patience,
        );
        for subject in side_plan.subjects.iter_mut().filter(|subject| lacks_instructions(subject)) {
            if !subject.needs.instructions
                && !subject.has_time_to_explain(SLOWDOWN * subject.calibration.turn)
            {
                continue;
            }
            // What earlier benchmarks leave in the heap changes the allocator's work, and a count
            // that gates must not depend on the filter or the shard.
            if subject.needs.instructions && side_plan.startup <= QUICK_START_SECONDS {
                inspector.dismiss();
            }
            let mut outcome = folder
                .map_err(|error| anyhow!("there is nowhere to write its dumps ({error})"))
                .and_then(|folder| {
                    self.count_one(&mut inspector, subject, folder, &side_plan.root)
                });
            if let Ok(findings) = &mut outcome {
                subject.counted = std::mem::take(&mut findings.paths);
            }
            subject.record(
                outcome.map_err(|error| Fault(format!("{error:#}"))),
                "Callgrind left its instructions unmeasured",
            );
        }
    }

    fn count_one(
        &self,
        inspector: &mut Inspector,
        subject: &Subject,
        folder: &Path,
        root: &Path,
    ) -> Result<Findings> {
        let each = SLOWDOWN * subject.calibration.turn / subject.calibration.iterations as f64;
        let (longest, patience) = match subject.policy.timeout {
            timeout if subject.needs.instructions => (timeout / 2, timeout),
            timeout if subject.calibration.is_command => (EXPLAINING_A_COMMAND, timeout),
            timeout => (EXPLAINING, timeout.min(10 * EXPLAINING)),
        };
        let remedy =
            if subject.needs.instructions { "; raise `timeout` to wait for it" } else { "" };
        ensure!(
            each <= longest.as_secs_f64(),
            "one iteration would take about {each:.0} s under it{remedy}"
        );

        let details = &subject.surveyed.details;
        ensure!(
            !details.has(name::UNMEASURED_TIME),
            "it cannot leave out what is paused or excluded"
        );
        ensure!(
            details.names_of(PartKind::Rank).next().is_none(),
            "ranks poll, so their counts follow their timing"
        );
        if !subject.calibration.is_command {
            let warmed = inspector.visit(subject.surveyed, |worker| {
                subject.warm_up.run(worker, patience)?;
                worker.run(Slice::whole(1), patience)
            });
            warmed.map_err(|fault| diagnose(fault, &inspector.last_words))?;
        }
        let mut map = MemoryMap::default();
        let tolerance =
            steady::tolerance(if subject.needs.instructions { 0.0 } else { subject.needs.change });
        // No call need take more than a second or so.
        let most = if subject.calibration.is_command { 1 } else { each.recip() as u64 };
        let lead_in =
            steady::lead_in(subject.calibration.sample, subject.needs.instructions, || {
                anyhow::Ok(bracket(inspector, subject, (0, 1), folder, patience)?.0)
            })?;
        let count = steady::count(most, tolerance, |iterations| {
            let (costs, bracketed) =
                bracket(inspector, subject, (lead_in, iterations), folder, patience)?;
            map = bracketed.map;
            anyhow::Ok(steady::Call { costs, self_timed: bracketed.self_timed })
        })?;
        if let Some(gap) = count.unsteady {
            bail!(
                "two counts of it differ by {:.1}%, so its work is not the same each time",
                gap * 100.0
            );
        }
        self.findings(count.costs, &map, root)
    }

    fn findings(&self, costs: dump::Costs, map: &MemoryMap, root: &Path) -> Result<Findings> {
        let total = steady::total(&costs);
        ensure!(total > 0.0, "more iterations of it do no more work");
        let source = format!("{} {}", source::CALLGRIND, self.version);
        let metric = |value| Metric::new(value, unit::COUNT, &source);
        let costs: Vec<_> = costs.into_iter().filter(|(_, cost)| *cost != 0.0).collect();
        let mut findings = charge_addresses(&costs, map, Some(root), (name::INSTRUCTIONS, &metric));
        findings.parts.retain(|part| part.metrics[name::INSTRUCTIONS].value >= LEAST_SHARE * total);
        findings.metrics.insert(name::INSTRUCTIONS.to_owned(), metric(total));
        Ok(findings)
    }
}

pub fn lacks_instructions(subject: &Subject) -> bool {
    (subject.needs.instructions || subject.needs.exact_costs)
        && subject.count(name::INSTRUCTIONS).is_none()
}

fn launcher(folder: &Path, is_command: bool) -> Vec<OsString> {
    // Valgrind expands `%` in this path. The process id keeps a fork's dump apart.
    let output =
        format!("--callgrind-out-file={}/dump.%p", folder.to_string_lossy().replace('%', "%%"));
    let extent = if is_command { FOR_A_COMMAND } else { FOR_A_BENCHMARK };
    ["valgrind"]
        .into_iter()
        .chain(OPTIONS)
        .chain(extent)
        .chain([output.as_str()])
        .map(OsString::from)
        .collect()
}

/// One call's costs. The folder holds nothing else, before or after.
fn bracket(
    inspector: &mut Inspector,
    subject: &Subject,
    (lead_in, iterations): (u64, u64),
    folder: &Path,
    patience: Duration,
) -> Result<(dump::Costs, Bracketed)> {
    let files =
        || -> io::Result<Vec<_>> { fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect() };
    files()?.into_iter().try_for_each(fs::remove_file)?;
    let receipt = folder.join("receipt");
    let inspection = Inspection::Bracket { iterations, lead_in, receipt: receipt.clone() };
    let answer = inspector.inspect(subject.surveyed, inspection, patience);
    if let Some(why) =
        answer.map_err(|fault| diagnose(fault, &inspector.last_words))?.unavailable.pop()
    {
        bail!(why);
    }
    let bracketed = Bracketed::read(&receipt).context("the benchmark left no receipt")?;
    ensure!(!bracketed.ran_processes, "it runs other processes, whose work Callgrind does not see");
    let mut costs = dump::Costs::new();
    for file in files()?.iter().filter(|file| **file != receipt) {
        dump::add(&files::read_text(file)?, &mut costs).context("its dump is unusable")?;
    }
    Ok((costs, bracketed))
}

/// Says what Valgrind's own complaints mean.
fn diagnose(Fault(why): Fault, stderr: &str) -> anyhow::Error {
    if stderr.contains("unhandled instruction") || stderr.contains("Unrecognised instruction") {
        let level = if cfg!(target_arch = "x86_64") { "x86-64-v3" } else { "generic" };
        anyhow!(
            "Valgrind does not know an instruction in this build, as happens with `target-cpu=native`; build with `-Ctarget-cpu={level}`"
        )
    } else if stderr.contains("unhandled dwarf2") || stderr.contains("debuginfo reader") {
        anyhow!(
            "Valgrind cannot read this build's debug information; install Valgrind 3.23 or later"
        )
    } else {
        anyhow!(why)
    }
}

/// Containers often refuse to turn it off, which is no reason to stop.
fn randomisation(turned_off: io::Result<()>) -> String {
    turned_off.map_or_else(|error| format!("stayed on: {error}"), |()| "off".to_owned())
}
