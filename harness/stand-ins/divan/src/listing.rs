//! Every registered benchmark, with divan's id for it, in divan's order.

use paceline_model::Series;

use crate::Bencher;
use crate::expansion::entries::{BENCH_ENTRIES, BenchEntryRunner, EntryMeta, GROUP_ENTRIES};
use crate::options::BenchOptions;

/// A function, with one choice from each of its `types`, `consts` and `args`.
pub struct Benchmark {
    /// Its modules and its function, as they are shown.
    function: Vec<String>,
    /// Those choices.
    instance: Vec<String>,
    /// Whether the last choice is a value, and not a type.
    has_value: bool,
    meta: &'static EntryMeta,
    /// With those of its groups.
    pub options: BenchOptions,
    pub call: Box<dyn Fn(Bencher)>,
}

impl Benchmark {
    pub fn id(&self) -> String {
        [&self.function[..], &self.instance].concat().join("::")
    }

    /// For the charts by input size. `threads` is the part of the id that counts those, if any does.
    pub fn series(&self, threads: Option<&String>) -> Option<Series> {
        let (parameter, others) = self.instance.split_last().filter(|_| self.has_value)?;
        let others = Vec::from_iter(others.iter().chain(threads).map(String::as_str));
        Some(Series {
            group: self.function.join("::"),
            function: (!others.is_empty()).then(|| others.join("::")),
            parameter: parameter.clone(),
        })
    }
}

pub fn benchmarks() -> Vec<Benchmark> {
    let mut all = Vec::new();
    for entry in BENCH_ENTRIES.entries() {
        add(&mut all, &entry.meta, entry.bench, None, None);
    }
    for group in GROUP_ENTRIES.entries() {
        for entry in group.generic_benches.into_iter().flatten().copied().flatten() {
            let of_type = entry.ty.map(|it| it.name().to_owned());
            let of_const = entry.const_value.map(|it| it.0.to_string());
            add(&mut all, &group.meta, entry.bench, of_type, of_const);
        }
    }
    // The location parts equal ids, so that every order of linking numbers them alike.
    all.sort_by_cached_key(|it| (place(it), &it.meta.location));
    all
}

fn add(
    all: &mut Vec<Benchmark>,
    meta: &'static EntryMeta,
    runner: BenchEntryRunner,
    of_type: Option<String>,
    of_const: Option<String>,
) {
    let (mut function, inherited) = enclosing(meta.module_path);
    function.push(meta.display_name.to_owned());
    let options = options_of(meta).or(&inherited);
    let mut push = |argument: Option<String>, call| {
        let choices = [&of_type, &of_const, &argument];
        all.push(Benchmark {
            function: function.clone(),
            instance: choices.into_iter().flatten().cloned().collect(),
            has_value: of_const.is_some() || argument.is_some(),
            meta,
            options: options.clone(),
            call,
        });
    };
    match runner {
        BenchEntryRunner::Plain(call) => push(None, Box::new(call) as Box<dyn Fn(Bencher)>),
        BenchEntryRunner::Args(bound) => {
            bound().into_iter().for_each(|argument| push(Some(argument.name), argument.call));
        }
    }
}

/// The names of a module and of those around it, and the options that their groups pass down.
fn enclosing(module: &str) -> (Vec<String>, BenchOptions) {
    let (parent, name) = module.rsplit_once("::").unwrap_or(("", module));
    let (mut names, inherited) =
        if parent.is_empty() { Default::default() } else { enclosing(parent) };
    let mut modules = GROUP_ENTRIES.entries().filter(|it| it.generic_benches.is_none());
    let group = modules.find(|it| it.meta.module_path == parent && it.meta.raw_name == name);
    names.push(group.map_or(name.trim_start_matches("r#"), |it| it.meta.display_name).to_owned());
    (names, group.map(|it| options_of(&it.meta)).unwrap_or_default().or(&inherited))
}

fn options_of(meta: &EntryMeta) -> BenchOptions {
    meta.bench_options.as_deref().cloned().unwrap_or_default()
}

/// At each level, plain functions come before modules and generic functions, and then names decide.
fn place(benchmark: &Benchmark) -> Vec<(bool, Vec<(usize, String)>)> {
    let is_generic = GROUP_ENTRIES.entries().any(|it| std::ptr::eq(&it.meta, benchmark.meta));
    let parents = benchmark.function.len() - usize::from(!is_generic);
    let names = benchmark.function.iter().chain(&benchmark.instance).enumerate();
    names.map(|(depth, name)| (depth < parents, natural_key(name))).collect()
}

/// Sorts a run of digits by its number, so that `9` comes before `10`.
fn natural_key(name: &str) -> Vec<(usize, String)> {
    let characters = Vec::from_iter(name.chars());
    let runs = characters.chunk_by(|left, right| left.is_ascii_digit() == right.is_ascii_digit());
    let key = |run: &[char]| {
        (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, String::from_iter(run))
    };
    runs.map(key).collect()
}
