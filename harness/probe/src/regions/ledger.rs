//! One thread's regions.
//!
//! Every mark charges what has passed since the last one to the innermost open region, or to
//! nothing while that is off. So what is paused or excluded is in no total.

use std::collections::HashMap;
use std::sync::Arc;

use super::RegionSettings;
use super::costs::{Costs, Meter};
use super::pace::Pace;
use super::switches::Toggles;

/// These keep memory bounded under recursion, and under names that are made from data.
pub const DEEPEST: usize = 64;
pub const MOST_CHAINS: usize = 4096;

/// The node for code outside every region.
pub const OUTSIDE: usize = 0;

/// One chain of regions.
#[derive(Default)]
pub struct Node {
    pub name: Box<str>,
    /// Always an earlier node.
    pub parent: usize,
    pub is_on: bool,
    pub calls: u64,
    pub total: Costs,
    pub own: Costs,
    children: HashMap<Box<str>, usize>,
    /// What was entered next last time. Loops repeat themselves, so this saves most lookups.
    successor: usize,
}

struct Open {
    node: usize,
    measured_before: Costs,
    was_collecting: bool,
}

pub struct Ledger {
    settings: Arc<RegionSettings>,
    pub meter: Meter,
    pub nodes: Vec<Node>,
    open: Vec<Open>,
    last_entered: usize,
    is_collecting: bool,
    last_reading: Costs,
    /// All that was charged to any node.
    pub measured: Costs,
    /// What was not, while collecting, because its region is off.
    pub left_out: Costs,
    pub pace: Pace,
    /// When this thread went off and on, if that is wanted.
    pub toggles: Option<Toggles>,
    /// How many of `start`'s regions were past the limits, and still await their `stop`.
    unrecorded: usize,
    pub passed_limits: bool,
    /// The first name that was stopped without having started.
    pub stray_stop: Option<String>,
}

impl Ledger {
    pub fn new(settings: Arc<RegionSettings>, mut meter: Meter, is_collecting: bool) -> Self {
        Self {
            nodes: vec![Node { is_on: settings.is_on_outside(), ..Node::default() }],
            open: Vec::with_capacity(DEEPEST),
            last_entered: OUTSIDE,
            is_collecting,
            measured: Costs::default(),
            left_out: Costs::default(),
            pace: Pace::new(&settings),
            toggles: None,
            unrecorded: 0,
            passed_limits: false,
            stray_stop: None,
            last_reading: meter.read(),
            meter,
            settings,
        }
    }

    /// Past the limits there is no node, and the cost stays with the enclosing region.
    pub fn enter(&mut self, name: &str) -> Option<usize> {
        let Some(node) = self.child_named(name) else {
            self.passed_limits = true;
            return None;
        };
        self.charge();
        let was_collecting = self.is_collecting;
        self.open.push(Open { node, measured_before: self.measured, was_collecting });
        self.log_toggle();
        Some(node)
    }

    pub fn leave(&mut self, node: usize) {
        self.charge();
        if let Some(place) = self.open.iter().rposition(|open| open.node == node) {
            self.close(place);
        }
    }

    pub fn start(&mut self, name: &str) {
        self.unrecorded += usize::from(self.enter(name).is_none());
    }

    pub fn stop(&mut self, name: &str) {
        self.charge();
        if self.unrecorded > 0 {
            self.unrecorded -= 1;
            return;
        }
        match self.open.iter().rposition(|open| *self.nodes[open.node].name == *name) {
            Some(place) => self.close(place),
            None => _ = self.stray_stop.get_or_insert_with(|| name.to_owned()),
        }
    }

    pub fn begin_event(&mut self, is_in_window: bool) {
        self.charge();
        self.pace.next_event(self.measured.time, is_in_window);
    }

    pub fn set_collecting(&mut self, is_collecting: bool) {
        self.charge();
        self.is_collecting = is_collecting;
    }

    /// Ends whatever is open, as when the program exits from inside a region.
    pub fn finish(&mut self) {
        self.begin_event(false);
        (0..self.open.len()).rev().for_each(|place| self.close(place));
        self.is_collecting = false;
    }

    fn innermost(&self) -> usize {
        self.open.last().map_or(OUTSIDE, |open| open.node)
    }

    #[inline]
    fn charge(&mut self) {
        if self.meter.reads_only_time() {
            let now = self.meter.time();
            let spent = now - std::mem::replace(&mut self.last_reading.time, now);
            self.spend(Costs::of_time(spent));
        } else {
            let reading = self.meter.read();
            let spent = reading - std::mem::replace(&mut self.last_reading, reading);
            self.spend(spent);
        }
    }

    /// Inlined, so that adding counts of zero compiles to nothing.
    #[inline(always)]
    fn spend(&mut self, spent: Costs) {
        let innermost = self.innermost();
        let node = &mut self.nodes[innermost];
        if self.is_collecting && node.is_on {
            node.own += spent;
            self.measured += spent;
        } else if self.is_collecting {
            self.left_out += spent;
        }
    }

    #[inline]
    fn close(&mut self, place: usize) {
        let open = self.open.remove(place);
        let (node, spent) = (&mut self.nodes[open.node], self.measured - open.measured_before);
        node.total += spent;
        node.calls += u64::from(open.was_collecting || spent.time > 0);
        self.log_toggle();
    }

    #[inline]
    fn log_toggle(&mut self) {
        let innermost = self.innermost();
        if let Some(toggles) = &mut self.toggles {
            toggles.set(self.nodes[innermost].is_on, self.last_reading.time);
        }
    }

    #[inline]
    fn child_named(&mut self, name: &str) -> Option<usize> {
        let (parent, guess) = (self.innermost(), self.nodes[self.last_entered].successor);
        let guessed = &self.nodes[guess];
        let node = if self.open.len() >= DEEPEST {
            return None;
        } else if guess != OUTSIDE && guessed.parent == parent && *guessed.name == *name {
            guess
        } else if let Some(known) = self.nodes[parent].children.get(name) {
            *known
        } else {
            self.add_child(parent, name)?
        };
        self.nodes[self.last_entered].successor = node;
        self.last_entered = node;
        Some(node)
    }

    #[cold]
    fn add_child(&mut self, parent: usize, name: &str) -> Option<usize> {
        let node = Some(self.nodes.len()).filter(|node| *node <= MOST_CHAINS)?;
        let is_on = self.settings.is_on(name, self.nodes[parent].is_on);
        self.nodes[parent].children.insert(name.into(), node);
        self.nodes.push(Node { name: name.into(), parent, is_on, ..Node::default() });
        Some(node)
    }
}
