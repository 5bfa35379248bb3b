//! From one benchmark's call paths on both sides to its causes, with the sources and the programs.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use paceline_host::observe::{CallPath, Frame};
use paceline_model::Location;
use paceline_model::metric::{name, unit};
use paceline_profile::names;

use super::blame::{self, Blame, Call, Culprit, Role, Stack};
use super::symbol_table::SymbolTable;
use super::{call_sites, disassembly, listing};
use crate::cause::{Cause, MachineCode, Presence};
use crate::sides::{Sides, Which};
use crate::variant::sources::{Sources, Status};
use crate::variant::{Build, Difference, Executable};

/// Counted instructions choose the function only if they moved at least this share as far as time.
const MIN_ACCOUNTED_SHARE: f64 = 0.2;

/// What is known of one bench target's two builds.
pub struct Attribution<'a> {
    executables: Sides<&'a Executable>,
    sources: Sources,
    symbols: Sides<SymbolTable>,
    /// The functions whose machine code or data differ. Finding them is slow, and seldom needed.
    recompiled: OnceCell<BTreeSet<String>>,
    disassembled: RefCell<BTreeMap<Arc<str>, Option<MachineCode>>>,
}

/// One benchmark's costs on both sides.
#[derive(Clone, Copy)]
pub struct Costs<'a> {
    /// In seconds. Each side's add up to its time, as far as that could be sampled.
    pub sampled: Sides<&'a [CallPath]>,
    /// In instructions. Empty without Callgrind.
    pub counted: Sides<&'a [CallPath]>,
    pub times: Sides<f64>,
}

impl Costs<'_> {
    fn instructions(&self) -> Sides<f64> {
        self.counted.map(|paths| paths.iter().map(|path| path.cost).sum())
    }
}

pub struct Suspects {
    blame: Blame,
    /// The change in instructions, if those were blamed and not time.
    instructions: Option<f64>,
}

impl Suspects {
    pub fn are_settled(&self) -> bool {
        self.blame.is_settled
    }
}

impl<'a> Attribution<'a> {
    pub fn new(builds: Sides<&Build>, executables: Sides<&'a Executable>) -> Self {
        Self {
            executables,
            sources: Sources::between(builds, executables),
            symbols: executables.map(|executable| SymbolTable::read(&executable.path)),
            recompiled: OnceCell::new(),
            disassembled: RefCell::default(),
        }
    }

    /// Returns for each side the names that are gone from its paths, each with the one that took its place.
    pub fn correct(&self, mut paths: Sides<&mut [CallPath]>) -> Sides<BTreeMap<Arc<str>, Frame>> {
        let mut renamed = Sides::<BTreeMap<_, _>>::default();
        for side in Which::BOTH {
            renamed[side] =
                call_sites::correct(paths[side], side, &self.sources, &self.symbols[side]);
        }
        let mut follow = |side, own: &mut [CallPath], others: &[CallPath]| {
            let (sources, symbols) = (&self.sources, &self.symbols[side]);
            renamed[side]
                .extend(call_sites::follow_other_side(own, others, side, sources, symbols));
        };
        follow(Which::Head, paths.head, paths.base);
        follow(Which::Base, paths.base, paths.head);
        renamed
    }

    /// Sampled time goes first. Counts have no noise, and decide where the samples cannot.
    pub fn suspects(&self, costs: Costs) -> Suspects {
        let change = costs.times.head - costs.times.base;
        let by_time = |recompiled: &BTreeSet<String>| {
            let stacks = Sides::from_fn(|side| self.stacks(side, costs.sampled[side], recompiled));
            (blame::blame(stacks.as_ref().map(Vec::as_slice), change), stacks)
        };
        let (mut blame, stacks) = by_time(&BTreeSet::new());
        if !blame.is_settled
            && let Some(counted) = self.by_instructions(costs, &stacks, &blame)
        {
            return counted;
        }
        if blame.culprits.is_empty() {
            let compare = || Difference::between(self.executables).map(|it| it.changed_functions());
            blame = by_time(self.recompiled.get_or_init(|| compare().unwrap_or_default())).0;
        }
        Suspects { blame, instructions: None }
    }

    /// For a row whose instructions have crossed their own threshold.
    pub fn suspects_by_count(&self, costs: Costs) -> Suspects {
        let sampled =
            Sides::from_fn(|side| self.stacks(side, costs.sampled[side], &BTreeSet::new()));
        let change = costs.instructions().head - costs.instructions().base;
        let blame = Blame { is_settled: true, ..self.blame_counts(costs, &sampled, change) };
        Suspects { blame, instructions: Some(change) }
    }

    fn blame_counts(&self, costs: Costs, sampled: &Sides<Vec<Stack>>, change: f64) -> Blame {
        let stacks = Sides::from_fn(|side| {
            let counted = self.stacks(side, costs.counted[side], &BTreeSet::new());
            with_callers(counted, &sampled[side])
        });
        blame::blame(stacks.as_ref().map(Vec::as_slice), change)
    }

    fn by_instructions(
        &self,
        costs: Costs,
        sampled: &Sides<Vec<Stack>>,
        by_time: &Blame,
    ) -> Option<Suspects> {
        let totals = costs.instructions();
        let accounted =
            (totals.head / totals.base).ln() / (costs.times.head / costs.times.base).ln();
        let change =
            Some(totals.head - totals.base).filter(|_| accounted >= MIN_ACCOUNTED_SHARE)?;
        let mut blame = self.blame_counts(costs, sampled, change);
        let first = &blame.culprits.first()?.function;
        // Where the two agree, time is the measure that a reader wants.
        if by_time.culprits.first().is_some_and(|it| it.function == *first) {
            blame.culprits.clone_from(&by_time.culprits);
            return Some(Suspects { blame, instructions: None });
        }
        let prevails = by_time.culprits.is_empty() || blame.is_settled && accounted >= 0.5;
        prevails.then_some(Suspects { blame, instructions: Some(change) })
    }

    fn stacks(&self, side: Which, paths: &[CallPath], recompiled: &BTreeSet<String>) -> Vec<Stack> {
        // Some instructions have no line. Another frame of their function says where that is.
        let frames = paths.iter().flat_map(|path| &path.frames).filter(|it| it.line.is_some());
        let located = HashMap::<_, _>::from_iter(frames.map(|it| (&it.function, it)));
        let call = |frame: &Frame| match located
            .get(&frame.function)
            .filter(|_| frame.line.is_none())
        {
            Some(other) => Call { is_on_edited_line: false, ..self.call(side, other, recompiled) },
            None => self.call(side, frame, recompiled),
        };
        let mut known = HashMap::new();
        let mut stacks = Vec::new();
        for CallPath { frames, activity, cost, samples } in paths {
            let calls = frames
                .iter()
                .map(|frame| known.entry(frame).or_insert_with(|| call(frame)).clone());
            stacks.push(Stack {
                calls: calls.collect(),
                activity: *activity,
                cost: *cost,
                samples: *samples,
            });
        }
        stacks
    }

    fn call(&self, side: Which, frame: &Frame, recompiled: &BTreeSet<String>) -> Call {
        let definition = self.sources.definition(side, frame);
        let is_own =
            self.sources.file_of(side, frame).is_some_and(|file| file.dependency.is_none());
        let role = match definition.as_ref().map(|it| it.status) {
            _ if names::is_harness(&frame.function) || frame.function.starts_with('[') => {
                Role::System
            }
            Some(Status::Edited) => Role::Edited,
            Some(Status::OneSided) => Role::OneSided,
            _ if is_own && recompiled.contains(&*frame.function) => Role::Edited,
            _ if is_own || definition.is_some() => Role::Unedited,
            _ if frame.module.is_some() || names::is_standard(&frame.function) => Role::System,
            _ => Role::Dependency,
        };
        let line = definition.zip(frame.line.as_ref());
        let is_on_edited_line = line.is_some_and(|(it, (_, line))| it.is_edited_at(side, *line));
        Call { function: Arc::clone(&frame.function), role, is_on_edited_line }
    }

    /// The first has its source and its machine code too.
    pub fn causes(&self, suspects: Suspects, costs: Costs) -> Vec<Cause> {
        let (whole, metric, unit) = match suspects.instructions {
            Some(change) => (change, name::INSTRUCTIONS, unit::COUNT),
            None => (costs.times.head - costs.times.base, name::TIME, unit::SECONDS),
        };
        // Unresolved code in a library still tells where to look. In the executable it does not.
        let is_vague = |it: &str| it == names::unresolved(None) || names::is_harness(it);
        let culprits = suspects.blame.culprits.into_iter().take_while(|it| !is_vague(&it.function));
        let cause = |(rank, culprit): (usize, Culprit)| Cause {
            share: culprit.difference / whole,
            metric: metric.to_owned(),
            unit: unit.to_owned(),
            ..self.describe(culprit, costs, rank == 0)
        };
        culprits.enumerate().map(cause).collect()
    }

    fn describe(&self, culprit: Culprit, costs: Costs, in_full: bool) -> Cause {
        let Culprit { function, difference, beneath } = culprit;
        let mut cause = Cause {
            function: function.to_string(),
            difference,
            beneath,
            inclusive: true,
            ..Cause::default()
        };
        let seen = |side| {
            let paths = [costs.sampled[side], costs.counted[side]];
            Some((side, paths.into_iter().find_map(|paths| costliest_call(paths, &function))?))
        };
        let Some((side, (frame, symbol))) = seen(Which::Head).or_else(|| seen(Which::Base)) else {
            return cause;
        };
        cause.module = frame.module.as_deref().map(str::to_owned);
        let root = self.executables[side].tree.canonicalize().ok();
        cause.location = frame.line.as_ref().map(|(file, line)| {
            let location = names::locate(file, Some(*line), root.as_deref());
            // Links go to the head, where the base's line numbers mean something else.
            Location { in_repository: location.in_repository && side == Which::Head, ..location }
        });
        if in_full && frame.module.is_none() {
            cause.machine_code = self.machine_code(symbol);
        }
        let Some(definition) = self.sources.definition(side, frame) else { return cause };
        cause.dependency = definition.file.dependency.clone();
        if definition.status == Status::OneSided {
            cause.presence = if side == Which::Head { Presence::New } else { Presence::Vanished };
        }
        let is_edited_elsewhere =
            definition.status == Status::Edited && listing::first_edit(&definition.diff).is_none();
        let value = self.sources.edit_behind(&definition).filter(|_| is_edited_elsewhere);
        let edited = value.unwrap_or_else(|| Rc::clone(&definition));
        // A cause has one file, which the lines of its source must be in.
        let definition =
            if edited.file.path == definition.file.path { &definition } else { &edited };
        if definition.status != Status::Unedited {
            cause.edited_lines = listing::edited_lines(&edited.diff);
        }
        if let Some(lines) = &definition.lines.head {
            let sampled = frame.line.as_ref().map(|it| it.1).filter(|_| side == Which::Head);
            let sampled = sampled.filter(|line| lines.contains(&(*line as usize)));
            let edit =
                listing::first_edit(&edited.diff).filter(|_| definition.status == Status::Edited);
            let line = edit.or(sampled).or(Some(*lines.start() as u32));
            let file = definition.file.whole_paths.head.as_deref().unwrap_or_default();
            let root = self.executables.head.tree.canonicalize().ok();
            cause.location = Some(names::locate(file, line, root.as_deref()));
        }
        // A comparison is uploaded where the repository's readers can get it.
        if in_full && definition.file.is_as_public_as(&self.sources.checkout) {
            cause.source = listing::with_costs(&function, definition, &self.sources, costs.sampled);
        }
        cause
    }

    fn machine_code(&self, symbol: &Arc<str>) -> Option<MachineCode> {
        let compare =
            || disassembly::compare(symbol, self.executables.map(|it| &*it.path), &self.symbols);
        self.disassembled.borrow_mut().entry(Arc::clone(symbol)).or_insert_with(compare).clone()
    }
}

/// The function's frame with the most cost under it, and the function that it was compiled into.
fn costliest_call<'a>(paths: &'a [CallPath], function: &str) -> Option<(&'a Frame, &'a Arc<str>)> {
    let mut costs = HashMap::<_, f64>::new();
    for CallPath { frames, cost, .. } in paths {
        if let Some(depth) = frames.iter().rposition(|frame| *frame.function == *function) {
            let host = frames[..=depth].iter().rfind(|it| !it.is_inlined).unwrap_or(&frames[depth]);
            *costs.entry((&frames[depth], &host.function)).or_default() += cost;
        }
    }
    let has_line = |((frame, _), _): &((&Frame, _), f64)| frame.line.is_some();
    costs
        .into_iter()
        .max_by(|a, b| has_line(a).cmp(&has_line(b)).then(a.1.total_cmp(&b.1)))
        .map(|(call, _)| call)
}

/// Callgrind's counts have no callers, so each function's are shared out as its samples are.
fn with_callers(counted: Vec<Stack>, sampled: &[Stack]) -> Vec<Stack> {
    // Only the calls that can own a stack matter, and they leave few different chains.
    let mut callers = HashMap::<&Arc<str>, HashMap<Vec<_>, (Vec<Call>, f64)>>::new();
    let outermost = BTreeSet::from_iter(counted.iter().map(|it| Arc::clone(&it.calls[0].function)));
    for stack in sampled {
        let is_counted = |call: &Call| outermost.contains(&call.function);
        let Some(depth) = stack.calls.iter().rposition(is_counted) else { continue };
        let outer = &stack.calls[..depth];
        let edited = outer.iter().rposition(|call| call.role == Role::Edited);
        let own = outer.iter().rposition(|call| call.role == Role::Unedited);
        let start = edited.or(own).unwrap_or(0);
        let chain = outer[start..].iter().enumerate();
        let chain = chain.filter(|(index, call)| *index == 0 || call.role == Role::OneSided);
        let chain = Vec::from_iter(chain.map(|(_, call)| call.clone()));
        let key = chain.iter().map(|it| (Arc::clone(&it.function), it.is_on_edited_line)).collect();
        let chains = callers.entry(&stack.calls[depth].function).or_default();
        chains.entry(key).or_insert((chain, 0.0)).1 += stack.cost;
    }
    let mut stacks = Vec::new();
    for stack in counted {
        let Some(chains) = callers.get(&stack.calls[0].function) else {
            stacks.push(stack);
            continue;
        };
        let whole: f64 = chains.values().map(|(_, cost)| cost).sum();
        stacks.extend(chains.values().map(|(chain, cost)| Stack {
            calls: [&chain[..], &stack.calls].concat(),
            cost: stack.cost * cost / whole,
            ..stack
        }));
    }
    stacks
}
