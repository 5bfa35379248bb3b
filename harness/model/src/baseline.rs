//! Baselines: runs that are kept in the repository, and so must stay small and review well.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crate::metric::name;
use crate::store;
use crate::{
    Benchmark, BenchmarkKey, Metric, Metrics, Origin, Part, PartKind, Run, Spread, Testbed,
};

/// Enough to name the cause of a later change, since the rest are each a small share.
const FUNCTIONS_KEPT: usize = 6;
const RANKED_BY: [&str; 2] = [name::CPU_TIME, name::INSTRUCTIONS];
/// The part that holds the sum of the functions that were not kept.
pub const OTHER_FUNCTIONS: &str = "[other functions]";

/// The folder of baselines, in the workspace root.
pub const FOLDER: &str = "baselines";
/// The counts that gate with no setting.
const GATING_COUNTS: [&str; 2] = [name::INSTRUCTIONS, name::ALLOCATIONS];

/// `baselines/NAME.json` under the workspace root.
pub fn path(root: &Path, name: &str) -> io::Result<PathBuf> {
    let allowed = |character: char| character.is_alphanumeric() || "-_.".contains(character);
    if name.is_empty() || name.starts_with('.') || !name.chars().all(allowed) {
        let message = format!(
            "{name:?} cannot name a baseline; use letters, digits, `-`, `_` and `.`, as in `main`"
        );
        return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
    }
    Ok(root.join(FOLDER).join(format!("{}.json", name.strip_suffix(".json").unwrap_or(name))))
}

/// The gating counts that a baseline would lose if `fresh` took the place of `stored`.
pub fn lost_counts(stored: &Benchmark, fresh: &Benchmark) -> Vec<&'static str> {
    let is_lost = |it: &&str| stored.metrics.contains_key(*it) && !fresh.metrics.contains_key(*it);
    GATING_COUNTS.into_iter().filter(is_lost).collect()
}

/// Writes `fresh` into the baseline at `path`, and returns the rows that it removed: those that
/// `fresh` lacks and that are `obsolete`, given the testbed that they were measured on.
///
/// `read` turns the file into text. Writers take turns through a lock in the folder `output`.
pub fn update(
    path: &Path,
    output: &Path,
    read: impl FnOnce(&Path) -> io::Result<String>,
    fresh: Run,
    obsolete: impl Fn(&BenchmarkKey, &Testbed) -> bool,
) -> io::Result<Vec<BenchmarkKey>> {
    std::fs::create_dir_all(output)?;
    let lock = File::create(output.join("baselines.lock"))?;
    lock.lock()?;
    // With the lock held, a draft can only be that of a writer that was killed.
    for entry in path.parent().into_iter().flat_map(std::fs::read_dir).flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(store::DRAFT_PREFIX) {
            _ = std::fs::remove_file(entry.path());
        }
    }
    let stored = if path.try_exists()? { Some(store::parse(&read(path)?, path)?) } else { None };
    let mut removed = Vec::new();
    let baseline = merged(stored, fresh, |key, testbed| {
        let is_obsolete = obsolete(key, testbed);
        removed.extend(is_obsolete.then(|| key.clone()));
        is_obsolete
    });
    store::write_atomically(path, store::to_json(&baseline).as_bytes())?;
    Ok(removed)
}

fn merged(
    stored: Option<Run>,
    mut fresh: Run,
    obsolete: impl FnMut(&BenchmarkKey, &Testbed) -> bool,
) -> Run {
    fresh.benchmarks.iter_mut().for_each(shrink);
    round_testbed(&mut fresh.testbed);
    if let Some(stored) = stored {
        keep_other_rows(&mut fresh, &stored, obsolete);
    }
    fresh
}

/// Gives `fresh` the rows of `stored` that it does not replace and that are not `obsolete`. Each
/// remembers its own testbed and revision.
pub fn keep_other_rows(
    fresh: &mut Run,
    stored: &Run,
    mut obsolete: impl FnMut(&BenchmarkKey, &Testbed) -> bool,
) {
    // An imported row has only its name, and gives way to any namesake.
    let keys = fresh.benchmarks.iter().map(|benchmark| &benchmark.key);
    let replaced: HashSet<_> =
        keys.flat_map(|key| [key.clone(), BenchmarkKey::named(&key.name)]).collect();
    for row in &stored.benchmarks {
        let (testbed, revision) = (stored.testbed_of(row), stored.revision_of(row).cloned());
        if !replaced.contains(&row.key) && !obsolete(&row.key, testbed) {
            fresh.benchmarks.push(Benchmark {
                testbed: (!fresh.testbed.stands_for(testbed)).then(|| Box::new(testbed.clone())),
                kept_from: (revision != fresh.revision).then_some(Origin { revision }),
                ..row.clone()
            });
        }
    }
    Run::sort(&mut fresh.benchmarks);
}

fn shrink(benchmark: &mut Benchmark) {
    benchmark.stacks.clear();
    let costliest = |metric| {
        let cost = |part: &Part| part.metrics.get(metric).map(|metric| metric.value);
        let mut functions: Vec<_> = benchmark
            .parts_of(PartKind::Function)
            .filter_map(|part| Some((cost(part)?, part.name.clone())))
            .collect();
        functions.sort_by(|left, right| right.0.total_cmp(&left.0));
        functions.into_iter().take(FUNCTIONS_KEPT).map(|(_, name)| name)
    };
    let kept: Vec<_> = RANKED_BY.into_iter().flat_map(costliest).collect();
    pool(benchmark, |function| !kept.contains(&function.name));
    benchmark.parts.sort_by(|left, right| (left.kind, &left.name).cmp(&(right.kind, &right.name)));
    benchmark.parts.iter_mut().for_each(|part| round_metrics(&mut part.metrics));
    round_metrics(&mut benchmark.metrics);
    benchmark.testbed.as_deref_mut().into_iter().for_each(round_testbed);
}

/// Pools the functions that `stored` may have pooled too, which would otherwise look new.
pub fn pool_like(stored: &Benchmark, other: &mut Benchmark) {
    let functions = || stored.parts_of(PartKind::Function);
    if functions().all(|function| function.name != OTHER_FUNCTIONS) {
        return;
    }
    // Whatever was left out cost no more than the last that was kept.
    let most_left_out = RANKED_BY.map(|metric| {
        let listed = functions().filter(|function| function.name != OTHER_FUNCTIONS);
        let mut costs: Vec<_> =
            listed.filter_map(|function| Some(function.metrics.get(metric)?.value)).collect();
        costs.sort_by(|left, right| right.total_cmp(left));
        costs.get(FUNCTIONS_KEPT - 1).copied().unwrap_or_default()
    });
    pool(other, |function| {
        // The margin leaves room for noise.
        let is_small = |(metric, most): (&&str, f64)| {
            function.metrics.get(*metric).is_none_or(|cost| most == 0.0 || cost.value <= 1.5 * most)
        };
        functions().all(|known| known.name != function.name)
            && RANKED_BY.iter().zip(most_left_out).all(is_small)
    });
}

/// Puts the sum of the minor functions in their place, as [`OTHER_FUNCTIONS`].
pub fn pool(benchmark: &mut Benchmark, is_minor: impl Fn(&Part) -> bool) {
    let mut others = Part::new(PartKind::Function, OTHER_FUNCTIONS);
    let is_pooled = |part: &mut Part| {
        part.kind == PartKind::Function && (part.name == OTHER_FUNCTIONS || is_minor(part))
    };
    for (name, metric) in benchmark.parts.extract_if(.., is_pooled).flat_map(|part| part.metrics) {
        let value = metric.value;
        others
            .metrics
            .entry(name)
            .and_modify(|sum| sum.value += value)
            .or_insert(Metric { repeats: Vec::new(), ..metric });
    }
    benchmark.parts.extend((!others.metrics.is_empty()).then_some(others));
}

fn round_metrics(metrics: &mut Metrics) {
    for metric in metrics.values_mut() {
        round(&mut metric.value);
        metric.repeats.iter_mut().chain(&mut metric.coverage).for_each(round);
        if let Some(Spread { minimum, maximum, total, mean }) = metric.ranks.as_deref_mut() {
            [minimum, maximum, total, mean].into_iter().for_each(round);
        }
    }
}

fn round_testbed(testbed: &mut Testbed) {
    testbed.cpu_frequency_hz.iter_mut().chain(&mut testbed.elapsed_seconds).for_each(round);
}

/// Six digits are more than any measurement has. They are also few enough for the harness, which
/// is without serde_json's `float_roundtrip`, to write back the rows that it keeps unchanged.
fn round(value: &mut f64) {
    *value = format!("{value:.5e}").parse().expect("a formatted float parses");
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(cpu: &str, names: &[&str]) -> Run {
        let testbed = Testbed { cpu_model: Some(cpu.to_owned()), ..Testbed::default() };
        Run::new(
            testbed,
            names.iter().map(|name| Benchmark::new(BenchmarkKey::named(*name))).collect(),
        )
    }

    #[test]
    fn writers_at_once_lose_no_row() {
        let folder = tempfile::tempdir().unwrap();
        let (output, file) = (folder.path(), &folder.path().join("main.json"));
        let read = |path: &Path| std::fs::read_to_string(path);
        std::thread::scope(|scope| {
            for name in ["a", "b", "c", "d"] {
                let save = move || update(file, output, read, run("cpu", &[name]), |_, _| false);
                scope.spawn(move || save().unwrap());
            }
        });
        assert_eq!(store::parse::<Run>(&read(file).unwrap(), file).unwrap().benchmarks.len(), 4);
    }

    #[test]
    fn kept_rows_remember_another_machine() {
        let baseline =
            merged(Some(run("old", &["a", "b", "gone"])), run("new", &["b"]), |key, _| {
                key.name == "gone"
            });
        let origins: Vec<_> = baseline
            .benchmarks
            .iter()
            .map(|row| {
                (&*row.key.name, row.testbed.as_ref().and_then(|it| it.cpu_model.as_deref()))
            })
            .collect();
        assert_eq!(origins, [("a", Some("old")), ("b", None)]);
    }

    #[test]
    fn kept_rows_remember_their_revision_even_if_it_is_unknown() {
        let at = |commit: Option<&str>, name| Run {
            revision: commit.map(|it| crate::Revision { commit: it.to_owned(), dirty: false }),
            ..run("cpu", &[name])
        };
        let saves = [at(None, "a"), at(Some("1"), "b"), at(Some("2"), "c"), at(Some("2"), "d")];
        let save = |stored, fresh| Some(merged(stored, fresh, |_, _| false));
        let baseline = saves.into_iter().fold(None, save).unwrap();
        let commit = |row| baseline.revision_of(row).map(|it| it.commit.as_str());
        let commits = Vec::from_iter(baseline.benchmarks.iter().map(commit));
        assert_eq!(commits, [None, Some("1"), Some("2"), Some("2")]);
        assert_eq!(baseline.benchmarks[2].kept_from, None);
    }

    #[test]
    fn only_what_sets_a_cfg_can_hide_a_benchmark() {
        let built = |flags: &[&str]| {
            let mut testbed = Testbed::default();
            testbed.set_flags(flags.iter().copied());
            testbed
        };
        let with_a = built(&["--cfg", "a"]);
        assert!(!with_a.differs_in_cfg(&built(&["-Cdebuginfo=1", "--cfg", "a"])));
        assert!(with_a.differs_in_cfg(&built(&["--cfg", "b"])));
        assert!(with_a.differs_in_cfg(&Testbed { os: Some("macos".into()), ..with_a.clone() }));
    }

    #[test]
    fn an_imported_row_gives_way_to_its_namesake_and_others_keep_their_unknown_origin() {
        let imported = Run { testbed: Testbed::default(), ..run("", &["a", "b"]) };
        let mut fresh = run("cpu", &["b"]);
        fresh.benchmarks[0].key.package = Some("demo".to_owned());
        let rows = merged(Some(imported), fresh.clone(), |_, _| false).benchmarks;
        assert_eq!((&rows[1..], &rows[0].testbed), (&fresh.benchmarks[..], &Some(Box::default())));
    }

    #[test]
    fn every_number_keeps_six_digits() {
        let third = 1.0 / 3.0;
        let mut fresh = run("cpu", &["a"]);
        (fresh.testbed.cpu_frequency_hz, fresh.testbed.elapsed_seconds) =
            (Some(third), Some(third));
        let ranks = Spread { minimum: third, maximum: third, total: third, mean: third };
        let metric = Metric {
            repeats: vec![third],
            coverage: Some(third),
            ranks: Some(Box::new(ranks)),
            ..Metric::new(third, "s", "clock")
        };
        fresh.benchmarks[0].metrics.insert(name::TIME.to_owned(), metric);
        fresh.benchmarks[0].testbed = Some(Box::new(fresh.testbed.clone()));
        let text = store::to_json(&merged(None, fresh, |_, _| false));
        assert_eq!((text.matches("0.333333").count(), text.matches("0.3333333").count()), (11, 0));
    }

    #[test]
    fn minor_functions_are_pooled_and_only_one_that_outgrew_them_stands_out_later() {
        let mut fresh = run("cpu", &["a"]);
        fresh.benchmarks[0].parts.extend((10..40).map(|cost| {
            let mut part = Part::new(PartKind::Function, format!("f{cost}"));
            part.metrics.insert(
                name::CPU_TIME.to_owned(),
                Metric::new(f64::from(cost) / 7.0, "s", "sampling"),
            );
            part
        }));
        let mut head = fresh.benchmarks[0].clone();
        let parts = &merged(None, fresh, |_, _| false).benchmarks[0].parts;
        let cost = |index: usize| (&*parts[index].name, parts[index].metrics[name::CPU_TIME].value);
        // The 24 others sum to 516 sevenths.
        assert_eq!(
            (parts.len(), cost(0), cost(1)),
            (7, (OTHER_FUNCTIONS, 73.7143), ("f34", 4.85714))
        );

        let stored = Benchmark { parts: parts.clone(), ..Benchmark::default() };
        head.parts[0].metrics.get_mut(name::CPU_TIME).unwrap().value = 50.0;
        pool_like(&stored, &mut head);
        let names: Vec<_> = head.parts.iter().map(|part| &*part.name).collect();
        assert_eq!(names, ["f10", "f34", "f35", "f36", "f37", "f38", "f39", OTHER_FUNCTIONS]);
    }

    #[test]
    fn a_damaged_baseline_is_named_and_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("main.json");
        std::fs::write(&file, "{\"schema\": 1, \"ben").unwrap();
        let error = update(
            &file,
            folder.path(),
            |path| std::fs::read_to_string(path),
            run("cpu", &["a"]),
            |_, _| false,
        )
        .unwrap_err();
        assert!(error.to_string().contains("main.json is cut short"));
        assert_eq!(std::fs::read_to_string(&file).unwrap(), "{\"schema\": 1, \"ben");
    }

    #[test]
    fn a_name_cannot_leave_the_folder() {
        for name in ["", "../x", "a/b", ".hidden"] {
            assert!(path(Path::new("."), name).is_err(), "{name}");
        }
        assert_eq!(path(Path::new("."), "v1.2").unwrap(), Path::new("./baselines/v1.2.json"));
    }

    #[test]
    fn flags_lose_their_folders() {
        let mut testbed = Testbed::default();
        testbed.set_flags(["-Ctarget-cpu=native", "", "-Clink-arg=-L/home/me/lib"]);
        assert_eq!(testbed.flags, ["-Ctarget-cpu=native", "-Clink-arg=-L…/lib"]);
    }
}
