//! Stack samples from the kernel, through `perf_event_open` and its ring buffers.

use std::fs;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::LazyLock;
use std::time::Duration;

use paceline_host::observe::Activity;
use perf_event::data::Record;
use perf_event::events::Software;
use perf_event::{Builder, Clock, Counter, ReadFormat, SampleFlag};

use super::sideband::{SWITCH, SidebandRecord};
use crate::sampling::{Registers, Sample};

/// How much of a thread's stack each sample copies.
pub(super) const STACK_BYTES: u32 = 8 << 10;
/// The most that the rings take together, which is what `RLIMIT_MEMLOCK` usually allows.
const ALL_RINGS_BYTES: usize = 8 << 20;
/// What the kernel grants every user for each CPU, by default.
const USUAL_RING_BYTES: usize = 512 << 10;
const SMALLEST_RING_BYTES: usize = 32 << 10;
/// Keeps clear of the usual limit of 1,024 open files.
const MAX_EVENTS: usize = 512;
/// The clock's period is at least this many nanoseconds. A smaller one is a number of switches.
const SHORTEST_CLOCK_PERIOD: u64 = 10_000;
// From `linux/perf_event.h`: the bits of `misc` that give the CPU's mode, and the user's mode.
const MODE_MASK: u16 = 7;
const MODE_USER: u16 = 2;

impl Registers {
    /// Bits of `enum perf_event_x86_regs` (BP, SP, IP) or `perf_event_arm_regs` (FP, LR, SP, PC).
    const MASK: u64 = if cfg!(target_arch = "x86_64") { 0b111 << 6 } else { 0b1111 << 29 };

    fn from_values(values: &[u64]) -> Option<Self> {
        match *values {
            [frame, stack, instruction] => Some(Self { instruction, stack, frame, link: None }),
            [frame, link, stack, instruction] => {
                Some(Self { instruction, stack, frame, link: Some(link) })
            }
            _ => None,
        }
    }
}

/// What has been read from the rings.
#[derive(Debug, Default)]
pub struct Delivery {
    pub samples: Vec<Sample>,
    pub sideband: Vec<SidebandRecord>,
    pub bytes: u64,
    /// Samples that did not fit in a ring.
    pub lost: u64,
    /// The kernel skipped samples because taking them cost too much.
    pub throttled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    OwnThreads,
    /// Report [`SidebandRecord`]s too, since another program is gone before its samples are read.
    Programs,
}

/// The step at which the kernel said no.
#[derive(Debug)]
pub enum Refusal {
    Open(io::Error),
    Map(io::Error),
}

/// Samples the CPU time of some threads, and of the threads that they start. Where the kernel
/// permits, that includes its own time for them, and the moments at which they leave the CPU.
pub struct Sampler {
    rings: Vec<perf_event::Sampler>,
    /// Events that write to another's ring.
    guests: Vec<Counter>,
}

impl Sampler {
    /// Starts sampling. Any thread but the first may have ended already.
    pub fn start(threads: &[u32], interval: Duration, scope: Scope) -> Result<Self, Refusal> {
        // SAFETY: `sysconf` takes no pointers.
        let cpus = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_CONF) }.max(1) as usize;
        let largest = (ALL_RINGS_BYTES / 2 / cpus).next_power_of_two().max(USUAL_RING_BYTES);
        let mut sampler =
            with_largest_ring(largest, |bytes| Self::open(threads, cpus, interval, scope, bytes))?;
        for event in sampler.events() {
            event.enable().map_err(Refusal::Open)?;
        }
        Ok(sampler)
    }

    fn open(
        threads: &[u32],
        cpus: usize,
        interval: Duration,
        scope: Scope,
        ring_bytes: usize,
    ) -> Result<Self, Refusal> {
        let mut sampler = Self { rings: Vec::new(), guests: Vec::new() };
        let open = |kind, thread, cpu| open_event(kind, thread, cpu, interval, scope, ring_bytes);
        let kinds = [Software::CPU_CLOCK, Software::CONTEXT_SWITCHES];
        let kinds = if may_sample_kernel() { &kinds[..] } else { &kinds[..1] };
        // An event that new threads inherit can be mapped only if it is tied to a CPU, so it takes
        // one for each thread and CPU. Threads beyond the limit go without inheritance.
        let most = (MAX_EVENTS / cpus / kinds.len()).max(1);
        let (inherited, alone) = threads.split_at(threads.len().min(most));
        for cpu in 0..cpus {
            let mut events = inherited.iter().flat_map(|thread| {
                kinds.iter().filter_map(move |kind| open(*kind, *thread, Some(cpu)))
            });
            let Some(first) = events.next() else { continue };
            let ring = first?.sampled(ring_bytes).map_err(Refusal::Map)?;
            for guest in events {
                sampler.guests.push(redirect(guest?, &ring).map_err(Refusal::Open)?);
            }
            sampler.rings.push(ring);
        }
        if sampler.rings.is_empty() {
            return Err(Refusal::Open(io::Error::from_raw_os_error(libc::ENODEV)));
        }
        for event in alone.iter().filter_map(|thread| open(Software::CPU_CLOCK, *thread, None)) {
            sampler.rings.push(event?.sampled(ring_bytes).map_err(Refusal::Map)?);
        }
        Ok(sampler)
    }

    fn events(&mut self) -> impl Iterator<Item = &mut Counter> {
        self.rings.iter_mut().map(|ring| ring.as_counter_mut()).chain(&mut self.guests)
    }

    /// Sleeps until a ring needs emptying. Returns false once `stop` is readable or closed.
    pub fn wait(&self, stop: BorrowedFd<'_>) -> bool {
        let watch = |fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
        let rings = self.rings.iter().map(|ring| watch(ring.as_raw_fd()));
        let mut watched: Vec<_> = [watch(stop.as_raw_fd())].into_iter().chain(rings).collect();
        // SAFETY: the pointer and the length describe `watched`, which outlives the call.
        unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as libc::nfds_t, -1) };
        // The ring of a thread that has ended is always ready, and must not make this a busy loop.
        if watched[1..].iter().any(|ring| ring.revents & libc::POLLHUP != 0) {
            std::thread::sleep(Duration::from_micros(500));
        }
        watched[0].revents == 0
    }

    /// Empties the rings.
    pub fn drain(&mut self, delivery: &mut Delivery) {
        for ring in &mut self.rings {
            while let Some(record) = ring.next_record() {
                delivery.bytes += record.len() as u64;
                match record.parse_record() {
                    Ok(Record::Sample(sample)) => {
                        delivery.samples.extend(copy(&sample, record.misc()))
                    }
                    Ok(Record::Lost(lost)) => delivery.lost += lost.lost,
                    Ok(Record::Throttle(_)) => delivery.throttled = true,
                    Ok(other) => delivery.sideband.extend(SidebandRecord::of(&record, Some(other))),
                    // A switch has no body, which the parser takes for a record cut short.
                    Err(_) if record.ty() == SWITCH => {
                        delivery.sideband.extend(SidebandRecord::of(&record, None));
                    }
                    Err(_) => delivery.lost += 1,
                }
            }
        }
    }

    /// Stops sampling, and takes what is left.
    pub fn finish(mut self, delivery: &mut Delivery) {
        // A ring reports a loss only with the next record that fits, so the last ones hide.
        let lost: u64 = self
            .events()
            .filter_map(|event| event.disable().and_then(|()| event.read_full()).ok()?.lost())
            .sum();
        self.drain(delivery);
        delivery.lost = delivery.lost.max(lost);
    }
}

/// Halves the size of the rings for as long as the kernel refuses to map them.
fn with_largest_ring<T>(
    mut bytes: usize,
    mut open: impl FnMut(usize) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    loop {
        match open(bytes) {
            Err(Refusal::Map(_)) if bytes > SMALLEST_RING_BYTES => bytes /= 2,
            outcome => return outcome,
        }
    }
}

/// It takes root, `CAP_PERFMON`, or `kernel.perf_event_paranoid` at 1 or lower.
pub fn may_sample_kernel() -> bool {
    static IS_PERMITTED: LazyLock<bool> =
        LazyLock::new(|| Builder::new(Software::CPU_CLOCK).include_kernel().build().is_ok());
    *IS_PERMITTED
}

/// `None` when the thread has ended or the CPU is offline.
fn open_event(
    kind: Software,
    thread: u32,
    cpu: Option<usize>,
    interval: Duration,
    scope: Scope,
    ring_bytes: usize,
) -> Option<Result<Counter, Refusal>> {
    let mut builder = Builder::new(kind);
    builder
        .observe_pid(thread as libc::pid_t)
        .exclude_kernel(!may_sample_kernel())
        .sample(SampleFlag::TID | SampleFlag::TIME | SampleFlag::PERIOD)
        .sample(SampleFlag::REGS_USER | SampleFlag::STACK_USER)
        .sample_id_all(true)
        .sample_regs_user(Registers::MASK)
        .sample_stack_user(STACK_BYTES)
        .clockid(Clock::MONOTONIC)
        .wakeup_watermark(ring_bytes / 4);
    if let Some(cpu) = cpu {
        builder.one_cpu(cpu).inherit(true);
    }
    if kind == Software::CONTEXT_SWITCHES {
        // Threads can switch far more often than their stacks can be copied.
        builder.sample_frequency((interval.as_secs_f64().recip() as u64).max(1));
    } else {
        builder.sample_period((interval.as_nanos() as u64).max(SHORTEST_CLOCK_PERIOD));
        builder.context_switch(scope == Scope::Programs || may_sample_kernel());
        if scope == Scope::Programs {
            builder.mmap(true).mmap2(true).comm(true).task(true);
        }
    }
    // Kernels before 6.0 cannot count lost samples.
    let event = builder.read_format(ReadFormat::LOST).build();
    let event = event.or_else(|_| builder.read_format(ReadFormat::empty()).build());
    match event {
        Err(error) if matches!(error.raw_os_error(), Some(libc::ESRCH | libc::ENODEV)) => None,
        event => Some(event.map_err(Refusal::Open)),
    }
}

fn redirect(event: Counter, ring: &perf_event::Sampler) -> io::Result<Counter> {
    /// `_IO('$', 5)` in `linux/perf_event.h`.
    const SET_OUTPUT: libc::Ioctl = 0x2405;
    // SAFETY: both descriptors are open, and this request takes a descriptor, not a pointer.
    match unsafe { libc::ioctl(event.as_raw_fd(), SET_OUTPUT, ring.as_raw_fd()) } {
        0 => Ok(event),
        _ => Err(io::Error::last_os_error()),
    }
}

fn copy(sample: &perf_event::data::Sample<'_>, misc: u16) -> Option<Sample> {
    let activity = match misc & MODE_MASK {
        _ if sample.period()? < SHORTEST_CLOCK_PERIOD => Activity::Waiting,
        MODE_USER => Activity::User,
        _ => Activity::Kernel,
    };
    Some(Sample {
        process: sample.pid()?,
        thread: sample.tid()?,
        time: sample.time()?,
        activity,
        stands_for: Duration::ZERO,
        registers: Registers::from_values(&sample.regs_user()?.regs)?,
        stack: sample.stack_user().unwrap_or_default().to_vec(),
    })
}

/// The shortest interval that the kernel will keep to. It lengthens this when sampling is costly.
pub fn shortest_interval() -> Option<Duration> {
    let rate = fs::read_to_string("/proc/sys/kernel/perf_event_max_sample_rate").ok()?;
    // At the limit itself, a tick that comes late is throttled.
    Duration::from_millis(1250).checked_div(rate.trim().parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn map_up_to(limit: usize) -> impl FnMut(usize) -> Result<usize, Refusal> {
        move |bytes| {
            let refusal = Refusal::Map(io::Error::from_raw_os_error(libc::EPERM));
            if bytes <= limit { Ok(bytes) } else { Err(refusal) }
        }
    }

    #[test]
    fn a_refused_mapping_is_retried_smaller() {
        assert_eq!(with_largest_ring(2 << 20, map_up_to(100_000)).unwrap(), 64 << 10);
        assert!(matches!(with_largest_ring(2 << 20, map_up_to(4096)), Err(Refusal::Map(_))));
    }
}
