//! A lab whose benchmarks are formulas and whose clock is a sum.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use cargo_paceline::comparison::{Comparison, Row};
use cargo_paceline::evidence::{Evidence, Reach, TargetEvidence};
use cargo_paceline::judge::{Measurements, Paired, Purpose, judge};
use cargo_paceline::measure::lab::{Arrival, Fault, Lab, Launch, Worker};
use cargo_paceline::measure::{Driver, Scope, Timer};
use cargo_paceline::settings::Settings;
use cargo_paceline::sides::{Sides, Which};
use cargo_paceline::workload::Workload;
use fastrand::Rng;
use paceline_model::{Benchmark, Metric, Part, PartKind, Throughput};
use paceline_worker::platform::memory::Memory;
use paceline_worker::protocol::{Announcement, Slice, Turn};

#[derive(Clone, Default)]
pub struct Bench {
    pub name: String,
    /// Seconds for one iteration.
    pub cost: f64,
    pub bytes: Option<u64>,
    pub quirk: Quirk,
    /// With any, it is a command.
    pub stages: Vec<Stage>,
    /// Its `event_time_p99`.
    pub slowest_event: Option<f64>,
}

#[derive(Clone)]
pub struct Stage {
    pub chain: String,
    /// Seconds outside the stages inside it.
    pub own: f64,
    pub calls: f64,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Quirk {
    /// It has a custom measurement.
    InCycles,
    #[default]
    None,
    /// Every so many calls in a process cost this many times as much.
    Rare(u64, f64),
    /// The nth call in a process panics.
    PanicsAt(u64),
    /// It panics in every process from the nth on, counting both sides'.
    PanicsFromStart(usize),
    /// It panics in the nth process alone, counting its own side's.
    PanicsOnce(usize),
    /// Its side's processes from the first number to the second panic as they end.
    PanicsAtEnd(usize, usize),
    /// It fails with this message in every process.
    Fails(&'static str),
    Hangs,
    Threaded,
    /// Its set-up binds a port.
    HoldsPort,
    /// The process dies on the way to it.
    DiesBefore,
    /// The process exits cleanly on the way to it.
    ExitsBefore,
    /// The order that cargo links gives it this factor.
    AsBuilt(f64),
    /// The first iteration in a process takes this many seconds more.
    FirstCall(f64),
    /// After so many iterations in one call of its closure, each has this factor.
    WarmsUpInClosure(u64, f64),
    /// After so many iterations in a process, each has this factor. Until then its memory grows.
    FillsUp(u64, f64),
    /// After so many iterations without a wait, each has this factor.
    WarmsUpInTurn(u64, f64),
    /// It costs nothing unless the benchmark before it has run this many iterations.
    ReadsEarlier(u64),
    /// The same, but it panics.
    NeedsEarlier(u64),
    /// It has this factor unless another process is alive, whose file it then reads.
    AloneOnly(f64),
    /// A command that enters no stage in every third run.
    SkipsStages,
    /// With this chance, a process has this factor throughout.
    SlowProcesses(f64, f64),
}

pub fn bench(name: &str, cost: f64) -> Bench {
    Bench { name: name.to_owned(), cost, ..Bench::default() }
}

impl Bench {
    pub fn with(self, quirk: Quirk) -> Self {
        Self { quirk, ..self }
    }
}

/// Standard deviations and chances, as fractions.
#[derive(Clone, Copy, Default)]
pub struct Noise {
    pub turn: f64,
    /// Of each stage of a command, apart from the others.
    pub stage: f64,
    /// A bias that lasts as long as a process.
    pub process: f64,
    /// The chance that a process is a third slower throughout.
    pub unlucky_process: f64,
    /// The step of a random walk in the machine's speed.
    pub drift: f64,
    /// The chance that a turn starts or ends a spell at half speed.
    pub burst: f64,
    /// The chance that a turn is held up unseen, with a heavy tail.
    pub stall: f64,
    /// The chance that a turn is preempted, which the worker sees.
    pub preemption: f64,
}

#[derive(Default)]
pub struct Machine {
    pub now: f64,
    speed: f64,
    bursting: bool,
    /// How many processes hold the port.
    port: usize,
    alive: usize,
    /// Alive and not paused.
    running: usize,
    pub started: Vec<Launch>,
    pub pins: usize,
    /// Turns taken while another process was alive and not paused.
    pub turns_beside_another: usize,
    pub first_movers: Sides<usize>,
    moved: bool,
}

#[derive(Clone)]
pub struct Scenario {
    pub suites: Sides<Vec<Bench>>,
    pub noise: Noise,
    pub settings: String,
    pub startup: f64,
    /// Seconds to relink, or `None` if it cannot be done.
    pub relink: Option<f64>,
    /// Each process registers its benchmarks in an order of its own.
    pub random_order: bool,
    /// The two sides have different bench sources.
    pub is_edited: bool,
    /// What each benchmark is known to reach.
    pub reaches: HashMap<String, Reach>,
    pub purpose: Purpose,
    pub scope: Scope,
}

pub struct Played {
    pub comparison: Comparison,
    pub evidence: Evidence,
    pub machine: Machine,
}

impl Played {
    pub fn row(&self, name: &str) -> &Row {
        self.comparison.benchmarks.iter().find(|row| row.key.name == name).unwrap()
    }
}

impl Scenario {
    pub fn new(base: Vec<Bench>, head: Vec<Bench>) -> Self {
        let noise = Noise { turn: 0.01, process: 0.002, ..Noise::default() };
        Self {
            suites: Sides { base, head },
            noise,
            settings: String::new(),
            startup: 0.005,
            relink: Some(0.1),
            random_order: false,
            is_edited: false,
            reaches: HashMap::new(),
            purpose: Purpose::Gate,
            scope: Scope::default(),
        }
    }

    fn drive<T>(
        &self,
        seed: u64,
        measure: impl FnOnce(&mut Driver<Simulation>, Vec<TargetEvidence>) -> T,
    ) -> (T, Settings, Machine) {
        let settings = Settings::parse(&self.settings).unwrap();
        let mut lab = Simulation {
            scenario: Rc::new(self.clone()),
            machine: Rc::default(),
            random: Rng::with_seed(seed),
        };
        let command = self.suites.head.iter().find(|bench| !bench.stages.is_empty());
        let target = TargetEvidence {
            key: command.map(|it| Workload::command(&it.name)).unwrap_or_default(),
            built: Sides { base: !self.suites.base.is_empty(), head: true },
            is_edited: self.is_edited,
            reaches: self.reaches.clone(),
            ..TargetEvidence::default()
        };
        let mut driver = Driver {
            lab: &mut lab,
            settings: &settings,
            scope: &self.scope,
            random: Rng::with_seed(!seed),
        };
        (measure(&mut driver, vec![target]), settings, lab.machine.take())
    }

    /// The head alone, as `save` measures it.
    pub fn save(&self, seed: u64) -> Vec<Benchmark> {
        self.drive(seed, |driver, targets| driver.measure_head(targets, |_, _| Ok(())).unwrap().0).0
    }

    pub fn play(&self, seed: u64) -> Played {
        let (evidence, settings, machine) = self.drive(seed, |driver, targets| {
            driver.measure(targets, self.purpose, |_| Ok(())).unwrap()
        });
        let paired = Paired { shard: self.scope.shard, ..Paired::new(evidence, self.purpose) };
        let comparison = judge(Measurements::Paired(&paired), &settings);
        Played { comparison, evidence: paired.evidence, machine }
    }
}

struct Simulation {
    scenario: Rc<Scenario>,
    machine: Rc<RefCell<Machine>>,
    random: Rng,
}

impl Lab for Simulation {
    type Worker = Scripted;

    fn start(&mut self, launch: Launch) -> Result<Scripted, Fault> {
        let mut machine = self.machine.borrow_mut();
        // Two processes set up at once.
        machine.now += if machine.running == 0 { self.scenario.startup } else { 0.0 };
        machine.running += 1;
        machine.alive += 1;
        machine.moved = false;
        machine.started.push(launch);
        let number = machine.started.iter().filter(|it| it.side == launch.side).count();
        let (scenario, machine) = (Rc::clone(&self.scenario), Rc::clone(&self.machine));
        let mut suite = scenario.suites[launch.side].clone();
        if scenario.random_order {
            self.random.shuffle(&mut suite);
        }
        Ok(Scripted {
            scenario,
            suite,
            machine,
            random: self.random.fork(),
            launch,
            number,
            next: 0,
            bias: 1.0,
            calls: 0,
            calls_in_closure: 0,
            calls_of_earlier: 0,
            holds_port: false,
        })
    }

    fn relink(&mut self, _target: usize, _seed: u32) -> Result<(), Fault> {
        self.machine.borrow_mut().now +=
            self.scenario.relink.ok_or(Fault("no linker".to_owned()))?;
        Ok(())
    }

    fn cpus(&self) -> &[usize] {
        // No machine has this CPU, so the test's own thread stays free.
        &[usize::MAX]
    }

    fn timers(&mut self, _cpu: usize) -> &[Timer] {
        &[]
    }

    fn now(&self) -> f64 {
        self.machine.borrow().now
    }
}

struct Scripted {
    scenario: Rc<Scenario>,
    machine: Rc<RefCell<Machine>>,
    random: Rng,
    launch: Launch,
    /// Among its side's processes, from 1.
    number: usize,
    suite: Vec<Bench>,
    next: usize,
    bias: f64,
    calls: u64,
    calls_in_closure: u64,
    calls_of_earlier: u64,
    holds_port: bool,
}

impl Scripted {
    fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.random.f64()).ln()).sqrt()
            * (std::f64::consts::TAU * self.random.f64()).cos()
    }

    /// What a command reports of a run in which the machine took `slowness` times as long.
    fn details(&mut self, command: &Bench, slowness: f64) -> Benchmark {
        let mut noisy =
            |seconds: f64| seconds * slowness * (self.scenario.noise.stage * self.normal()).exp();
        let owns: Vec<_> = command.stages.iter().map(|stage| noisy(stage.own)).collect();
        let metric = |name: &str, value, unit| (name.to_owned(), Metric::new(value, unit, "clock"));
        let part = |(stage, own): (&Stage, &f64)| {
            let inside = command
                .stages
                .iter()
                .zip(&owns)
                .filter(|(it, _)| it.chain.starts_with(&stage.chain));
            let metrics = [
                metric("time", inside.map(|(_, own)| own).sum(), "s"),
                metric("self_time", *own, "s"),
                metric("calls", stage.calls, "count"),
            ];
            Part { metrics: metrics.into(), ..Part::new(PartKind::Region, &stage.chain) }
        };
        Benchmark {
            parts: command.stages.iter().zip(&owns).map(part).collect(),
            metrics: command
                .slowest_event
                .iter()
                .map(|it| metric("event_time_p99", noisy(*it), "s"))
                .collect(),
            ..Benchmark::default()
        }
    }
}

impl Worker for Scripted {
    fn depart(&mut self) {}

    fn arrive(&mut self, _patience: Duration) -> Result<Arrival, Fault> {
        let Some(bench) = self.suite.get(self.next).cloned() else {
            return match self.suite.last().map(|bench| bench.quirk) {
                Some(Quirk::PanicsAtEnd(first, last)) if (first..=last).contains(&self.number) => {
                    Err(Fault("panicked".to_owned()))
                }
                _ => Ok(Arrival::End { summarised: true }),
            };
        };
        self.next += 1;
        let noise = self.scenario.noise;
        let unlucky = self.random.f64() < noise.unlucky_process;
        self.bias = (noise.process * self.normal()).exp() * if unlucky { 1.33 } else { 1.0 };
        match bench.quirk {
            Quirk::DiesBefore => return Err(Fault("set-up panicked".to_owned())),
            Quirk::ExitsBefore => return Ok(Arrival::End { summarised: false }),
            Quirk::HoldsPort if self.machine.borrow().port > 0 => {
                return Err(Fault("address in use".to_owned()));
            }
            Quirk::HoldsPort => (self.machine.borrow_mut().port, self.holds_port) = (1, true),
            Quirk::SlowProcesses(chance, factor) if self.random.f64() < chance => {
                self.bias *= factor
            }
            _ => {}
        }
        self.calls_of_earlier = std::mem::take(&mut self.calls);
        let throughput =
            bench.bytes.map(|bytes| Throughput { bytes: Some(bytes), ..Throughput::default() });
        Ok(Arrival::At(Box::new(Announcement {
            name: bench.name,
            throughput,
            custom_unit: (bench.quirk == Quirk::InCycles).then(|| "cycles".to_owned()),
            ..Announcement::default()
        })))
    }

    fn set_paused(&mut self, paused: bool) {
        let running = &mut self.machine.borrow_mut().running;
        *running = if paused { *running - 1 } else { *running + 1 };
    }

    fn run(&mut self, slice: Slice, patience: Duration) -> Result<Turn, Fault> {
        let (noise, jitter, step) = (self.scenario.noise, self.normal(), self.normal());
        let (bench, machine) = (&self.suite[self.next - 1].clone(), Rc::clone(&self.machine));
        let mut machine = machine.borrow_mut();
        machine.pins += usize::from(slice.cpu.is_some());
        let (iterations, before, before_in_closure) =
            (slice.iterations, self.calls, self.calls_in_closure);
        self.calls += iterations;
        self.calls_in_closure = if slice.ends_call { 0 } else { before_in_closure + iterations };
        // The work of this turn, when those of its iterations that come after `count` have a factor.
        let changing = |count: u64, factor: f64, done: u64| {
            let early = count.saturating_sub(done).min(iterations);
            early as f64 + (iterations - early) as f64 * factor
        };
        let work = match bench.quirk {
            Quirk::PanicsAt(call) if self.calls >= call => {
                return Err(Fault("panicked".to_owned()));
            }
            Quirk::PanicsFromStart(start) if machine.started.len() >= start => {
                return Err(Fault("panicked".to_owned()));
            }
            Quirk::PanicsOnce(start) if self.number == start => {
                return Err(Fault("panicked".to_owned()));
            }
            Quirk::Fails(message) => return Err(Fault(message.to_owned())),
            Quirk::Hangs => {
                machine.now += patience.as_secs_f64();
                return Err(Fault(format!("timed out after {patience:?}")));
            }
            Quirk::Rare(every, factor) => {
                iterations as f64 + (self.calls / every - before / every) as f64 * (factor - 1.0)
            }
            Quirk::AsBuilt(factor) if !self.launch.shuffled => iterations as f64 * factor,
            Quirk::FirstCall(extra) if before == 0 => iterations as f64 + extra / bench.cost,
            Quirk::WarmsUpInClosure(count, factor) => changing(count, factor, before_in_closure),
            Quirk::FillsUp(count, factor) => changing(count, factor, before),
            Quirk::WarmsUpInTurn(count, factor) => changing(count, factor, 0),
            Quirk::NeedsEarlier(needed) if self.calls_of_earlier < needed => {
                return Err(Fault("panicked".to_owned()));
            }
            Quirk::AloneOnly(factor) if machine.alive == 1 => iterations as f64 * factor,
            Quirk::ReadsEarlier(needed) if self.calls_of_earlier < needed => 0.0,
            _ => iterations as f64,
        };
        machine.speed = 0.999 * machine.speed + noise.drift * step;
        machine.bursting ^= self.random.f64() < noise.burst;
        let mut value = work
            * bench.cost
            * self.bias
            * (machine.speed + noise.turn * jitter).exp()
            * if machine.bursting { 2.0 } else { 1.0 };
        if self.random.f64() < noise.stall {
            value += 2e-4 / (1.0 - self.random.f64()).powf(1.0 / 1.5);
        }
        let lost = if self.random.f64() < noise.preemption { 3e-3 } else { 0.0 };
        machine.now += value + lost;
        machine.turns_beside_another += usize::from(machine.running > 1);
        if machine.running > 1 && !std::mem::replace(&mut machine.moved, true) {
            machine.first_movers[self.launch.side] += 1;
        }
        let elsewhere = if bench.quirk == Quirk::Threaded { value } else { 0.0 };
        let held =
            if let Quirk::FillsUp(count, _) = bench.quirk { self.calls.min(count) } else { 0 };
        let skips_stages = bench.quirk == Quirk::SkipsStages && self.calls.is_multiple_of(3);
        Ok(Turn {
            memory: Memory { heap: Some(8 * held), resident: None },
            value: value + lost,
            elapsed: value + lost,
            lost,
            elsewhere,
            clock_cost: 25e-9,
            details: (!bench.stages.is_empty() && !skips_stages)
                .then(|| self.details(bench, value / bench.cost).into()),
            ..Turn::default()
        })
    }
}

impl Drop for Scripted {
    fn drop(&mut self) {
        let mut machine = self.machine.borrow_mut();
        machine.running -= 1;
        machine.alive -= 1;
        machine.port -= usize::from(self.holds_port);
    }
}

pub fn count_started(played: &Played, side: Which) -> usize {
    played.machine.started.iter().filter(|launch| launch.side == side).count()
}
