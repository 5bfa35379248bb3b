//! Gives each sample of a thread that left the CPU the length of the wait that followed.

use std::collections::HashMap;
use std::ops::Range;
use std::slice;
use std::time::Duration;

use super::Sample;
use crate::platform::sideband::{SidebandKind, SidebandRecord};
use paceline_host::observe::Activity;
use paceline_host::timeline;

/// Drops the samples of threads that were only preempted.
///
/// The kernel reports every switch but samples only some, so a thread's sampled waits are
/// stretched to stand for all of its waits.
pub fn measure(samples: &mut Vec<Sample>, sideband: &[SidebandRecord], timed: &[Range<u64>]) {
    let departures = departures(sideband, timed);
    let mut sampled = HashMap::<u32, Duration>::new();
    for sample in samples.iter_mut().filter(|it| it.activity == Activity::Waiting) {
        let of_thread = departures.get(&sample.thread).map_or(&[][..], Vec::as_slice);
        // The sample is taken just before the switch is reported.
        let next = of_thread.get(of_thread.partition_point(|(time, _)| *time < sample.time));
        sample.stands_for = next.map(|(_, waited)| *waited).unwrap_or_default();
        *sampled.entry(sample.thread).or_default() += sample.stands_for;
    }
    samples.retain(|it| it.activity != Activity::Waiting || !it.stands_for.is_zero());
    sampled.retain(|_, waited| !waited.is_zero());
    let stretch = |(thread, sampled): (u32, Duration)| {
        let all: Duration = departures[&thread].iter().map(|(_, waited)| *waited).sum();
        (thread, all.div_duration_f64(sampled))
    };
    let stretches = HashMap::<_, _>::from_iter(sampled.into_iter().map(stretch));
    for sample in samples.iter_mut().filter(|it| it.activity == Activity::Waiting) {
        sample.stands_for = sample.stands_for.mul_f64(stretches[&sample.thread]);
    }
}

/// Each time that a thread left the CPU in the timed code, and how long it then waited there.
fn departures(
    sideband: &[SidebandRecord],
    timed: &[Range<u64>],
) -> HashMap<u32, Vec<(u64, Duration)>> {
    let is_switch = |record: &&SidebandRecord| {
        matches!(record.kind, SidebandKind::SwitchIn | SidebandKind::SwitchOut { .. })
    };
    let mut switches = Vec::from_iter(sideband.iter().filter(is_switch));
    // Each CPU has a ring of its own.
    switches.sort_by_key(|record| (record.thread, record.time));
    let mut departures = HashMap::<_, Vec<_>>::new();
    for (index, record) in switches.iter().enumerate() {
        let SidebandKind::SwitchOut { to_wait } = record.kind else { continue };
        if timeline::holds(timed, record.time) {
            let next = switches.get(index + 1).filter(|next| next.thread == record.thread);
            let end = if to_wait { next.map_or(u64::MAX, |next| next.time) } else { record.time };
            let wait = timeline::overlap(slice::from_ref(&(record.time..end)), timed);
            let waited = Duration::from_nanos(timeline::length(&wait));
            departures.entry(record.thread).or_default().push((record.time, waited));
        }
    }
    departures
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sampled_waits_stand_for_all_and_a_preemption_is_no_wait() {
        let out = |to_wait| SidebandKind::SwitchOut { to_wait };
        let back = || SidebandKind::SwitchIn;
        let sideband = [
            (11, out(true)),
            (21, back()),
            (31, out(false)),
            (41, back()),
            (51, out(true)),
            (91, back()),
            (170, out(true)),
        ]
        .map(|(time, kind)| SidebandRecord { time, process: 1, thread: 1, kind });
        let sample = |(time, activity)| Sample { thread: 1, time, activity, ..Sample::default() };
        let waiting = [10, 30, 169].map(|time| (time, Activity::Waiting));
        let mut samples =
            Vec::from_iter([(5, Activity::User)].into_iter().chain(waiting).map(sample));
        measure(&mut samples, &sideband, slice::from_ref(&(0..200)));
        let told = samples.iter().map(|it| (it.time, it.stands_for.as_nanos()));
        assert_eq!(Vec::from_iter(told), [(5, 0), (10, 20), (169, 60)]);
    }
}
