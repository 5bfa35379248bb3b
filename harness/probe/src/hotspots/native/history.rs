//! A program's processes and threads, rebuilt from what the kernel reported.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use super::space::AddressSpace;
use crate::platform::happenings::{Happening, What};

/// One thread, from its birth or its `exec` to its end. Times are in nanoseconds.
#[derive(Default)]
pub struct Strand {
    pub process: u32,
    pub thread: u32,
    pub name: String,
    /// An index into the history's spaces.
    pub space: usize,
    pub running: Vec<Range<u64>>,
    pub waiting: Vec<Range<u64>>,
    born: u64,
    running_since: Option<u64>,
    waiting_since: Option<u64>,
}

impl Strand {
    fn settle(&mut self, time: u64) {
        self.running.extend(self.running_since.take().map(|since| since..time));
        self.waiting.extend(self.waiting_since.take().map(|since| since..time));
    }
}

#[derive(Default)]
pub struct History {
    /// In the order that they began.
    pub strands: Vec<Strand>,
    pub spaces: Vec<AddressSpace>,
    /// Each thread id's strands, the latest last.
    by_thread: HashMap<u32, Vec<usize>>,
}

impl History {
    /// A thread counts from its process's first `exec`, which leaves the launcher out.
    /// Code under the path `own` is the project's.
    pub fn replay(mut happenings: Vec<Happening>, own: &Path, end: u64) -> Self {
        // Each CPU has a ring of its own.
        happenings.sort_by_key(|happening| happening.time);
        let mut history = Self::default();
        happenings.into_iter().for_each(|happening| history.apply(happening, own));
        history.strands.iter_mut().for_each(|strand| strand.settle(end));
        history
    }

    pub fn strand_at(&self, thread: u32, time: u64) -> Option<usize> {
        let strands = self.by_thread.get(&thread)?;
        strands.iter().copied().rfind(|index| self.strands[*index].born <= time)
    }

    fn apply(&mut self, Happening { time, process, thread, what }: Happening, own: &Path) {
        let born = Strand { process, thread, born: time, ..Strand::default() };
        let current = self.strand_at(thread, time).map(|index| &mut self.strands[index]);
        match (what, current) {
            (What::Named { name, by_exec: true }, current) => {
                current.into_iter().for_each(|strand| strand.settle(time));
                let space = self.add_space(AddressSpace::empty(own));
                self.add(Strand { name, space, running_since: Some(time), ..born });
            }
            (What::Born { parent_process, parent_thread }, _) => {
                let Some(parent) = self.strand_at(parent_thread, time) else { return };
                let (name, mut space) =
                    (self.strands[parent].name.clone(), self.strands[parent].space);
                if parent_process != process {
                    space = self.add_space(self.spaces[space].clone());
                }
                self.add(Strand { name, space, ..born });
            }
            (_, None) => {}
            (What::Named { name, .. }, Some(strand)) => strand.name = name,
            (What::MappedCode { addresses, offset, path }, Some(strand)) => {
                self.spaces[strand.space].map(addresses, offset, path);
            }
            (What::GotCpu, Some(strand)) => {
                // If the record of its leaving was lost, how long it ran is not known.
                strand.running_since = None;
                strand.settle(time);
                strand.running_since = Some(time);
            }
            (What::LeftCpu { to_wait }, Some(strand)) => {
                strand.waiting_since = None;
                strand.settle(time);
                strand.waiting_since = to_wait.then_some(time);
            }
            (What::Ended, Some(strand)) => strand.settle(time),
        }
    }

    fn add_space(&mut self, space: AddressSpace) -> usize {
        self.spaces.push(space);
        self.spaces.len() - 1
    }

    fn add(&mut self, strand: Strand) {
        self.by_thread.entry(strand.thread).or_default().push(self.strands.len());
        self.strands.push(strand);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_preempted_thread_neither_runs_nor_waits_and_the_launcher_is_left_out() {
        let named = |name: &str, by_exec| What::Named { name: name.to_owned(), by_exec };
        let born = |parent| What::Born { parent_process: parent, parent_thread: parent };
        let happenings = [
            (1, 7, born(1)),
            (2, 1, What::LeftCpu { to_wait: true }),
            (10, 7, named("solver", true)),
            (12, 8, born(7)),
            (13, 8, What::GotCpu),
            (14, 8, named("worker", false)),
            (20, 7, What::LeftCpu { to_wait: true }),
            (30, 8, What::LeftCpu { to_wait: false }),
            (40, 8, What::GotCpu),
            (45, 8, What::Ended),
            (50, 7, What::GotCpu),
        ];
        let happening =
            |(time, thread, what)| Happening { time, process: 7.min(thread), thread, what };
        let history = History::replay(happenings.map(happening).into(), Path::new("/own"), 60);
        let ends = |spans: &[Range<u64>]| Vec::from_iter(spans.iter().map(|it| (it.start, it.end)));
        let told =
            history.strands.iter().map(|it| (&*it.name, ends(&it.running), ends(&it.waiting)));
        assert_eq!(
            Vec::from_iter(told),
            [
                ("solver", vec![(10, 20), (50, 60)], vec![(20, 50)]),
                ("worker", vec![(13, 30), (40, 45)], vec![])
            ]
        );
        assert_eq!(history.spaces.len(), 1);
    }
}
