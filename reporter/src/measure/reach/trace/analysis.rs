//! Decides each benchmark's reach from the functions that ran, in order. It is pure.
//!
//! Set-up runs the same way every time, so it counts for what it really ran. A benchmark's timed
//! code will run far longer than it was watched, so it counts for all that it could run.

use crate::evidence::Reach;
use crate::variant::difference::{Atom, Kind, Program};

/// The worker's modules that serve a benchmark and that time it, as both manglings spell them.
const WORKER_MODULES: [&str; 2] = ["15paceline_worker5serve", "15paceline_worker6timing"];
/// A benchmark lasts from this function's entry to its return. All else is set-up.
const SERVING_FUNCTION: &str = "paceline_worker::serve::benchmark";
/// Every benchmark shares the variables of the standard library and of the harness, which hold
/// nothing that it computed.
const RUNTIME_PREFIXES: [&str; 7] =
    ["std::", "std_detect::", "core::", "alloc::", "__rust", "_rust_", "paceline_"];
/// The same goes for what the worker itself uses, such as an allocator's counters. A variable of
/// more bytes than this may be that allocator's whole heap.
const MAX_WORKER_VARIABLE: u64 = 4096;
/// The environment is in the C library's memory, which is not watched.
const ENVIRONMENT_SETTERS: [&[u8]; 3] = [b"setenv", b"unsetenv", b"putenv"];

/// Each vector has a place for every atom.
pub struct Analysis<'a> {
    atoms: &'a [Atom],
    referrers: Vec<Vec<usize>>,
    /// It is a constant with the path of a file that differs.
    names_changed_file: Vec<bool>,
    /// It is a changed function or names a changed file, or could lead to one that does.
    reaches_change: Vec<bool>,
    /// The same, or it could lead to a variable that is `written`.
    is_suspect: Vec<bool>,
    /// It leads to the worker, as `main`, a group's function and a benchmark's closure do.
    is_scaffolding: Vec<bool>,
    /// A variable of the project's or of a dependency's.
    is_state: Vec<bool>,
    /// A suspect benchmark could reach it. If it is a variable, it may hold anything.
    is_written: Vec<bool>,
    /// Set-up took its address, and so could have handed that to any benchmark.
    is_held: Vec<bool>,
    /// All later benchmarks may start from something that differs.
    is_spoiled: bool,
    benchmark: Option<Running>,
}

#[derive(Default)]
struct Running {
    functions: Vec<usize>,
    reaches_change: bool,
    is_suspect: bool,
}

impl<'a> Analysis<'a> {
    /// `names_changed_file` is asked of constants, since a rare path may open what one names.
    pub fn new(program: &'a Program, mut names_changed_file: impl FnMut(&[u8]) -> bool) -> Self {
        let atoms = &program.atoms[..];
        let mut referrers = vec![Vec::new(); atoms.len()];
        for (index, atom) in atoms.iter().enumerate() {
            atom.targets().for_each(|target| referrers[target].push(index));
        }
        let is_in_worker = |atom: &Atom| {
            atom.symbols.iter().any(|symbol| WORKER_MODULES.iter().any(|it| symbol.contains(it)))
        };
        let names_changed_file = Vec::from_iter(
            atoms.iter().map(|it| it.kind == Kind::Constant && names_changed_file(&it.bytes)),
        );
        let reaches_change = leading_to(&referrers, |index| match &atoms[index] {
            Atom { kind: Kind::Constant, .. } => names_changed_file[index],
            atom => atom.is_changed,
        });
        let mut is_workers = vec![false; atoms.len()];
        spread(&mut is_workers, serving_functions(program), |index| atoms[index].targets());
        let is_own_state = |(atom, is_workers): (&Atom, bool)| {
            is_state(atom) && (!is_workers || atom.size > MAX_WORKER_VARIABLE)
        };
        Self {
            atoms,
            is_suspect: reaches_change.clone(),
            reaches_change,
            names_changed_file,
            is_scaffolding: leading_to(&referrers, |index| is_in_worker(&atoms[index])),
            is_state: atoms.iter().zip(is_workers).map(is_own_state).collect(),
            is_written: vec![false; atoms.len()],
            is_held: vec![false; atoms.len()],
            is_spoiled: false,
            benchmark: None,
            referrers,
        }
    }

    /// The functions that it needs to be told of.
    pub fn watched(&self) -> impl Iterator<Item = usize> {
        let watched = leading_to(&self.referrers, |it| self.is_suspect[it] || self.is_state[it]);
        (0..watched.len()).filter(move |&index| watched[index] && self.atoms[index].is_function())
    }

    pub fn ran(&mut self, function: usize) {
        match &mut self.benchmark {
            Some(benchmark) => {
                benchmark.functions.push(function);
                benchmark.reaches_change |= self.reaches_change[function];
                benchmark.is_suspect |= self.is_suspect[function];
            }
            None => {
                self.is_spoiled |= self.atoms[function].is_changed;
                self.hold_addresses_in(function);
            }
        }
    }

    pub fn used_changed_file(&mut self) {
        match &mut self.benchmark {
            Some(benchmark) => (benchmark.reaches_change, benchmark.is_suspect) = (true, true),
            None => self.is_spoiled = true,
        }
    }

    pub fn begin_benchmark(&mut self) {
        self.benchmark = Some(Running::default());
    }

    /// Whether it makes a difference what the running benchmark leaves behind from now on.
    pub fn minds_leftovers(&self) -> bool {
        !self.is_spoiled && self.benchmark.as_ref().is_some_and(|benchmark| benchmark.is_suspect)
    }

    /// A benchmark can write these through a pointer that it captured, which no relocation shows.
    pub fn held_variables(&self) -> impl Iterator<Item = &Atom> {
        let held = (0..self.atoms.len()).filter(|&it| self.is_held[it] && self.is_state[it]);
        held.map(|index| &self.atoms[index])
    }

    /// `left_something` is about all but variables: captured state, files and threads.
    pub fn end_benchmark(&mut self, left_something: bool) -> Reach {
        let benchmark = self.benchmark.take().unwrap_or_default();
        let reach = match benchmark {
            Running { reaches_change: true, .. } => Reach::Own,
            _ if benchmark.is_suspect || self.is_spoiled => Reach::Earlier,
            _ => Reach::Nothing,
        };
        if benchmark.is_suspect {
            self.is_spoiled |= left_something;
            self.write_variables_of(benchmark.functions);
        }
        reach
    }

    /// No relocation shows a call through a pointer, such as to a method of a trait object. So a
    /// suspect function whose address set-up took may be on a rare path of any later benchmark.
    fn hold_addresses_in(&mut self, function: usize) {
        let mut pending = vec![function];
        while let Some(owner) = pending.pop() {
            for reference in self.atoms[owner].references.iter().filter(|it| !it.is_call) {
                let target = reference.target;
                let is_function = self.atoms[target].is_function();
                // A jump table holds addresses inside its function.
                let is_exempt = is_function && (target == function || self.is_scaffolding[target]);
                if !is_exempt && !std::mem::replace(&mut self.is_held[target], true) {
                    self.is_spoiled |= self.spoils_if_held(target);
                    pending.extend((!is_function).then_some(target));
                }
            }
        }
    }

    fn spoils_if_held(&self, index: usize) -> bool {
        match self.atoms[index].is_function() {
            true => self.is_suspect[index],
            false => {
                self.names_changed_file[index] || self.is_state[index] && self.is_written[index]
            }
        }
    }

    fn write_variables_of(&mut self, functions: Vec<usize>) {
        let reached = spread(&mut self.is_written, functions, |index| self.atoms[index].targets());
        let sets_environment = |&index: &usize| {
            let Atom { kind, bytes, .. } = &self.atoms[index];
            *kind == Kind::Import && ENVIRONMENT_SETTERS.contains(&&bytes[..])
        };
        self.is_spoiled |= reached.iter().any(sets_environment);
        let variables = Vec::from_iter(reached.into_iter().filter(|&index| self.is_state[index]));
        let readers = spread(&mut self.is_suspect, variables.clone(), |index| {
            self.referrers[index].iter().copied()
        });
        let mut affected = variables.into_iter().chain(readers);
        self.is_spoiled |= affected.any(|index| self.is_held[index] && self.spoils_if_held(index));
    }
}

/// The optimiser can make several copies of it.
pub fn serving_functions(program: &Program) -> Vec<usize> {
    let serves = |symbol: &String| {
        symbol.contains(WORKER_MODULES[0])
            && paceline_profile::names::function(symbol).split('.').next() == Some(SERVING_FUNCTION)
    };
    let atoms = program.atoms.iter().enumerate();
    atoms.filter(|(_, atom)| atom.symbols.iter().any(serves)).map(|(index, _)| index).collect()
}

fn is_state(atom: &Atom) -> bool {
    let is_runtimes = |name: String| {
        RUNTIME_PREFIXES.iter().any(|prefix| name.trim_start_matches('<').starts_with(prefix))
    };
    atom.kind == Kind::Variable && (atom.symbols.is_empty() || !atom.names().all(is_runtimes))
}

/// For each atom, whether it is chosen or refers to one that is, however indirectly.
fn leading_to(referrers: &[Vec<usize>], mut is_chosen: impl FnMut(usize) -> bool) -> Vec<bool> {
    let mut marks = vec![false; referrers.len()];
    let chosen = (0..referrers.len()).filter(|&index| is_chosen(index)).collect();
    spread(&mut marks, chosen, |index| referrers[index].iter().copied());
    marks
}

/// Marks `pending` and all that follows from them, and returns those that had no mark before.
fn spread<Next: Iterator<Item = usize>>(
    marks: &mut [bool],
    mut pending: Vec<usize>,
    next: impl Fn(usize) -> Next,
) -> Vec<usize> {
    let mut marked = Vec::new();
    while let Some(index) = pending.pop() {
        if !std::mem::replace(&mut marks[index], true) {
            marked.push(index);
            pending.extend(next(index));
        }
    }
    marked
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::variant::difference::Reference;

    /// A line is an atom's name and then what it refers to, with `&` before an address that is
    /// not called. `CACHE` is a variable, and `edited` is the function that changed.
    const PROGRAM: &str = "
        group &touched &plain &reader &writer &rare
        touched loop edited
        plain loop other
        rare loop seldom
        writer loop edited CACHE
        reader loop CACHE
        seldom edited
        makes_object &seldom
        takes_cache &CACHE
        exports edited setenv
        setenv
        loop
        edited
        other
        CACHE";

    /// Each step is functions that ran, in brackets for a benchmark. `!` leaves something behind.
    fn reaches(steps: &[&str]) -> Vec<Reach> {
        let lines = Vec::from_iter(PROGRAM.trim().lines().map(str::split_whitespace));
        let index = |name| lines.iter().position(|it| it.clone().next() == Some(name)).unwrap();
        let atom = |mut words: std::str::SplitWhitespace<'static>| {
            let name = words.next().unwrap();
            let reference = |word: &'static str| Reference {
                target: index(word.trim_start_matches('&')),
                is_call: !word.starts_with('&'),
                ..Reference::default()
            };
            Atom {
                kind: match name {
                    "CACHE" => Kind::Variable,
                    "setenv" => Kind::Import,
                    _ => Kind::Function,
                },
                bytes: name.into(),
                symbols: vec![name.replace("loop", "_ZN15paceline_worker6timing4loopE")],
                references: words.map(reference).collect(),
                is_changed: name == "edited",
                ..Atom::default()
            }
        };
        let program =
            Program { atoms: lines.iter().cloned().map(atom).collect(), ..Program::default() };
        let mut analysis = Analysis::new(&program, |_| false);
        let watched = Vec::from_iter(analysis.watched());
        let mut reaches = Vec::new();
        for step in steps {
            if step.starts_with('[') {
                analysis.begin_benchmark();
            }
            for name in step.trim_matches(['[', ']', '!']).split(' ') {
                let function = program.atoms.iter().position(|it| it.symbols == [name]);
                function
                    .filter(|it| watched.contains(it))
                    .into_iter()
                    .for_each(|it| analysis.ran(it));
            }
            reaches
                .extend(step.starts_with('[').then(|| analysis.end_benchmark(step.ends_with('!'))));
        }
        reaches
    }

    use Reach::{Earlier, Nothing, Own};

    #[test]
    fn a_benchmark_reaches_what_it_could_call_and_set_up_only_what_it_ran() {
        assert_eq!(reaches(&["group seldom", "[rare]", "[plain]"]), [Own, Nothing]);
        let steps = ["group", "[plain]", "edited", "[plain]", "[touched]"];
        assert_eq!(reaches(&steps), [Nothing, Earlier, Own]);
    }

    #[test]
    fn only_what_a_suspect_benchmark_leaves_affects_later_ones() {
        assert_eq!(reaches(&["[plain]!", "[touched]", "[plain]"]), [Nothing, Own, Nothing]);
        assert_eq!(reaches(&["[touched]!", "[plain]"]), [Own, Earlier]);
        assert_eq!(reaches(&["[exports]", "[plain]"]), [Own, Earlier]);
    }

    #[test]
    fn a_variable_affects_those_that_can_get_to_it() {
        let steps = ["[reader]", "[writer]", "[plain]", "[reader]", "[plain]"];
        assert_eq!(reaches(&steps), [Nothing, Own, Nothing, Earlier, Nothing]);
        assert_eq!(
            reaches(&["takes_cache", "[plain]", "[writer]", "[plain]"]),
            [Nothing, Own, Earlier]
        );
        assert_eq!(reaches(&["[writer]", "takes_cache", "[plain]"]), [Own, Earlier]);
    }

    #[test]
    fn a_method_that_set_up_made_callable_may_be_called_by_any_later_benchmark() {
        assert_eq!(reaches(&["[plain]", "makes_object", "[plain]"]), [Nothing, Earlier]);
    }
}
