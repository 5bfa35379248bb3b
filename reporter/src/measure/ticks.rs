//! Finds a CPU's timer interrupts, and evens out their cost over the turns.
//!
//! In a virtual machine the host's timer can take 25 µs of every millisecond, unseen by the guest.
//! A turn is about as long as that period, so some turns have a tick and some have none. When a
//! pair of turns lasts a whole number of periods, every tick falls on the same side, and a round is
//! off by 5%. Ticks keep strict time, so each turn's own number of them can be counted.

use paceline_host::platform::clock;
use paceline_worker::platform::scheduling::Pinned;
use paceline_worker::protocol::Turn;

use crate::judge::stats;
use crate::sides::Sides;

/// Seconds between the ticks of a Linux kernel built for 1,000, 300 or 250 Hz. At 100 Hz so few
/// turns have one that the median is not moved.
const PERIODS: [f64; 3] = [1e-3, 1.0 / 300.0, 4e-3];
/// Seconds to watch the clock for, which hold four ticks of any of them.
const WATCH: f64 = 0.017;
/// Seconds that an interrupt takes. A shorter gap does not matter, and a longer one is preemption.
const INTERRUPT: std::ops::Range<f64> = 3e-6..200e-6;
/// Seconds by which a tick may be early or late.
const JITTER: f64 = 10e-6;
/// The share of a timer's ticks that must be seen. Any longer period would give half at most.
const SEEN_SHARE: f64 = 0.7;
/// A turn with less than this share inside the timing may have had its ticks outside it.
const TIMED_SHARE: f64 = 0.9;

/// A time at which the CPU was taken away, and for how long. Both are in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Gap {
    at: f64,
    length: f64,
}

/// A periodic interrupt. All are in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timer {
    pub period: f64,
    /// One of its ticks, on the system's monotonic clock.
    pub tick: f64,
    pub cost: f64,
}

impl Timer {
    /// What its ticks cost this turn beyond what an average turn of its length pays.
    fn excess_in(&self, turn: &Turn) -> f64 {
        let periods = |moment: f64| (moment - self.tick) / self.period;
        let (from, to) = (periods(turn.began), periods(turn.began + turn.elapsed));
        self.cost * ((to.floor() - from.floor()) - (to - from))
    }
}

/// The timers of the host and of the guest, as far as they show on `cpu` now.
pub fn find_timers(cpu: usize) -> Vec<Timer> {
    let Some(_pinned) = Pinned::to(cpu) else { return Vec::new() };
    let now = || clock::now() as f64 * 1e-9;
    let (began, mut gaps) = (now(), Vec::with_capacity(256));
    let mut at = began;
    while at < began + WATCH {
        let length = now() - at;
        gaps.extend(INTERRUPT.contains(&length).then_some(Gap { at, length }));
        at += length;
    }
    timers_among(gaps)
}

fn timers_among(mut gaps: Vec<Gap>) -> Vec<Timer> {
    let mut timers = Vec::new();
    for period in PERIODS {
        let needed = ((SEEN_SHARE * WATCH / period) as usize).max(4);
        let are_in_step = |tick: f64, gap: &Gap| {
            let periods = (gap.at - tick) / period;
            (periods - periods.round()).abs() * period < JITTER
        };
        let in_step = |tick, gaps: &[Gap]| gaps.iter().filter(|it| are_in_step(tick, it)).count();
        while let Some(tick) = gaps.iter().map(|it| it.at).find(|it| in_step(*it, &gaps) >= needed)
        {
            let lengths = gaps.extract_if(.., |gap| are_in_step(tick, gap)).map(|gap| gap.length);
            timers.push(Timer { period, tick, cost: stats::median(lengths.collect()) });
        }
    }
    timers
}

/// Gives every turn the average number of ticks.
///
/// A benchmark that sleeps or spins until a deadline does not pay for them. Its turns would only
/// become less even, and so are left as they are.
pub fn even_out(turns: &mut Sides<Vec<Turn>>, timers: &[Timer]) {
    let evened = |turn: &Turn| {
        let is_timed = !turn.self_timed && turn.value >= TIMED_SHARE * turn.elapsed;
        let excess: f64 = timers.iter().map(|timer| timer.excess_in(turn)).sum();
        if is_timed && excess < turn.value / 2.0 { turn.value - excess } else { turn.value }
    };
    let unevenness = |value: &dyn Fn(&Turn) -> f64| -> f64 {
        let neighbours = turns.base.windows(2).chain(turns.head.windows(2));
        neighbours.map(|pair| (value(&pair[1]) - value(&pair[0])).abs()).sum()
    };
    // Where every tick falls on one side, neither is more even, and this is needed most.
    let tie = 0.1 * timers.iter().map(|timer| timer.cost).sum::<f64>() * turns.base.len() as f64;
    if unevenness(&evened) <= unevenness(&|turn| turn.value) + tie {
        turns.base.iter_mut().chain(&mut turns.head).for_each(|turn| turn.value = evened(turn));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::reading;

    const HOST: Timer = Timer { period: 1e-3, tick: 7.0002, cost: 25e-6 };

    #[test]
    fn two_timers_are_told_from_each_other_and_from_stray_interrupts() {
        let grid = |first: f64, period: f64, length| {
            let count = (WATCH / period) as u32;
            (0..count).map(move |tick| Gap { at: first + f64::from(tick) * period, length })
        };
        let stray = [7.00137, 7.00561, 7.01109].map(|at| Gap { at, length: 80e-6 });
        let gaps = grid(7.0002, 1e-3, 25e-6).chain(grid(7.0009, 4e-3, 40e-6)).chain(stray);
        let guest = Timer { period: 4e-3, tick: 7.0009, cost: 40e-6 };
        assert_eq!(timers_among(gaps.collect()), [HOST, guest]);
        assert_eq!(timers_among(stray.to_vec()), []);
    }

    /// The typical change over turns of 0.42 ms that begin every `spacing` seconds, before and after.
    fn changes(spacing: f64, cost_of_a_tick: f64) -> [f64; 2] {
        let turn = |index: u32| {
            let began = 7.0 + f64::from(index) * spacing;
            let ticks_by = |moment: f64| ((moment - HOST.tick) / HOST.period).floor();
            let value = 420e-6 + cost_of_a_tick * (ticks_by(began + 420e-6) - ticks_by(began));
            Turn { began, value, elapsed: value, ..Turn::default() }
        };
        let side = |first| Vec::from_iter((first..40).step_by(2).map(turn));
        let mut turns = Sides { base: side(0), head: side(1) };
        let change = |turns: &_| reading::of_turns(turns, Sides::from_fn(|_| 1), false).typical;
        let (before, untouched) = (change(&turns), turns.clone());
        even_out(&mut turns, &[HOST]);
        assert_eq!(turns == untouched, cost_of_a_tick == 0.0);
        [before, change(&turns)]
    }

    #[test]
    fn ticks_that_all_fall_on_one_side_are_no_change() {
        let [before, after] = changes(0.5e-3, HOST.cost);
        assert!(before < -0.05 && after.abs() < 0.002, "{before}, {after}");
    }

    #[test]
    fn turns_that_do_not_pay_for_ticks_are_left_alone() {
        assert_eq!(changes(0.63e-3, 0.0), [0.0; 2]);
    }
}
