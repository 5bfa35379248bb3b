//! Samples this thread by wall time, with a timer's signal, which needs no permission.
//!
//! A signal that comes while the thread is in the kernel is handled as it returns, so the stack
//! then is that of the system call or the page fault. It can also cut a wait short, which a
//! program may not expect. So this is only for time that `perf_event` was not allowed to see.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::time::Duration;
use std::{io, mem, ptr};

use super::sampler::STACK_BYTES;
use crate::sampling::{Registers, Sample};
use paceline_host::observe::Activity;
use paceline_host::platform::clock;
use paceline_host::platform::counting::{Host, Kernel};

/// Room is reserved for this many, since a signal's handler cannot allocate.
pub const MAX_SAMPLES: usize = 8192;

thread_local! {
    static LOG: Cell<*mut Log> = const { Cell::new(ptr::null_mut()) };
}

struct Log {
    samples: Vec<Sample>,
    /// `STACK_BYTES` for each sample, and how many of those it has used.
    stacks: Vec<u8>,
    lengths: Vec<usize>,
    own_stack: Range<usize>,
    /// In nanoseconds.
    interval: u64,
    /// The wall time and the thread's CPU time at the latest signal, in nanoseconds.
    latest: (u64, u64),
}

/// Each sample stands for the time since the one before.
pub fn during(interval: Duration, work: impl FnOnce()) -> io::Result<Vec<Sample>> {
    let mut log = Log {
        samples: Vec::with_capacity(MAX_SAMPLES),
        stacks: vec![0; MAX_SAMPLES * STACK_BYTES as usize],
        lengths: Vec::with_capacity(MAX_SAMPLES),
        own_stack: own_stack()?,
        interval: interval.as_nanos() as u64,
        latest: (clock::now(), cpu_time()),
    };
    let timer = Timer::start(interval, &raw mut log)?;
    work();
    drop(timer);
    let (process, thread) = (std::process::id(), Host.this_thread());
    let stacks = log.stacks.chunks(STACK_BYTES as usize).zip(log.lengths);
    let whole = |(sample, (stack, length)): (Sample, (&[u8], usize))| Sample {
        process,
        thread,
        stack: stack[..length].to_vec(),
        ..sample
    };
    Ok(log.samples.into_iter().zip(stacks).map(whole).collect())
}

struct Timer(libc::timer_t);

impl Timer {
    fn start(interval: Duration, log: *mut Log) -> io::Result<Self> {
        let checked = |status| if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) };
        // Programs that use real-time signals count up from the first.
        let signal = libc::SIGRTMAX() - 3;
        // SAFETY: these are structs of integers and pointers, for which zeros mean the defaults.
        let (mut action, mut event, mut id, mut times): (
            libc::sigaction,
            libc::sigevent,
            _,
            libc::itimerspec,
        ) = unsafe { mem::zeroed() };
        action.sa_sigaction = handle as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        // SAFETY: the handler has the signature that `SA_SIGINFO` asks for. It stays installed, since
        // a last signal may still be on its way when the timer is gone.
        checked(unsafe { libc::sigaction(signal, &action, ptr::null_mut()) })?;
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, signal);
        event.sigev_notify_thread_id = Host.this_thread() as c_int;
        // SAFETY: both pointers are to locals.
        checked(unsafe { libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut id) })?;
        let timer = Self(id);
        LOG.set(log);
        times.it_value.tv_sec = interval.as_secs() as _;
        times.it_value.tv_nsec = interval.subsec_nanos().into();
        times.it_interval = times.it_value;
        // SAFETY: the timer exists, and the pointer is to a local.
        checked(unsafe { libc::timer_settime(timer.0, 0, &times, ptr::null_mut()) })?;
        Ok(timer)
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        LOG.set(ptr::null_mut());
        // SAFETY: the timer exists, and is deleted once.
        unsafe { libc::timer_delete(self.0) };
    }
}

/// It neither allocates nor locks, and its only calls read clocks.
extern "C" fn handle(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the pointer is set only while the log lives and nothing else on this thread uses it,
    // and this signal is blocked while it is handled.
    let Some(log) = (unsafe { LOG.get().as_mut() }).filter(|it| it.samples.len() < MAX_SAMPLES)
    else {
        return;
    };
    // SAFETY: the kernel passes the interrupted context to a handler with `SA_SIGINFO`.
    let (registers, is_system_call) = interrupted(unsafe { &*context.cast() });
    let (time, on_cpu) = (clock::now(), cpu_time());
    let (elapsed, ran) = (time - log.latest.0, on_cpu - log.latest.1);
    let (activity, nanoseconds) = match is_system_call {
        true if ran < elapsed / 2 => (Activity::Waiting, elapsed),
        // A signal that is late by more than the thread has run found it preempted.
        true => (Activity::Kernel, ran.max(log.interval)),
        false => (Activity::User, ran.max(log.interval)),
    };
    let from = registers.stack as usize;
    let above = if log.own_stack.contains(&from) { log.own_stack.end - from } else { 0 };
    let length = above.min(STACK_BYTES as usize);
    let room = &mut log.stacks[log.samples.len() * STACK_BYTES as usize..][..length];
    // SAFETY: these bytes are of this thread's stack and above its pointer, so they are mapped.
    unsafe { ptr::copy_nonoverlapping(from as *const u8, room.as_mut_ptr(), length) };
    let stands_for = Duration::from_nanos(nanoseconds);
    log.samples.push(Sample { time, activity, stands_for, registers, ..Sample::default() });
    log.lengths.push(length);
    log.latest = (time, on_cpu);
}

/// The registers, and whether the thread was in a system call.
#[cfg(target_arch = "x86_64")]
fn interrupted(context: &libc::ucontext_t) -> (Registers, bool) {
    let [instruction, stack, frame, rcx] =
        [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP, libc::REG_RCX]
            .map(|register| context.uc_mcontext.gregs[register as usize] as u64);
    // `syscall` leaves the next instruction's address there. One that will restart is 2 bytes back.
    let is_system_call = rcx == instruction || rcx == instruction + 2;
    (Registers { instruction, stack, frame, link: None }, is_system_call)
}

#[cfg(target_arch = "aarch64")]
fn interrupted(context: &libc::ucontext_t) -> (Registers, bool) {
    const SVC: u32 = 0xd400_0001;
    let machine = &context.uc_mcontext;
    let (instruction, link) = (machine.pc, Some(machine.regs[30]));
    // The word before is looked at only within the smallest page that the instruction is in.
    let before = instruction - if instruction % 4096 == 0 { 0 } else { 4 };
    // SAFETY: both words are aligned, and in the page of code that the thread was running.
    let is_system_call =
        [instruction, before].iter().any(|at| unsafe { *(*at as *const u32) } == SVC);
    (Registers { instruction, stack: machine.sp, frame: machine.regs[29], link }, is_system_call)
}

fn cpu_time() -> u64 {
    // SAFETY: zeros are a valid time, and the pointer is to that local.
    let time = unsafe {
        let mut time: libc::timespec = mem::zeroed();
        libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time);
        time
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

fn own_stack() -> io::Result<Range<usize>> {
    let (mut lowest, mut size) = (ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once they have been filled in, and all
    // the pointers are to locals.
    unsafe {
        let mut attributes = mem::zeroed();
        if let error @ 1.. = libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) {
            return Err(io::Error::from_raw_os_error(error));
        }
        libc::pthread_attr_getstack(&attributes, &mut lowest, &mut size);
        libc::pthread_attr_destroy(&mut attributes);
    }
    Ok(lowest as usize..lowest as usize + size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sleep_is_sampled_as_waiting_with_its_stack_and_still_ends() {
        let sleep = || std::thread::sleep(Duration::from_millis(50));
        let samples = during(Duration::from_millis(1), sleep).unwrap();
        let waits = Vec::from_iter(samples.iter().filter(|it| it.activity == Activity::Waiting));
        assert!(!waits.is_empty() && waits.iter().all(|it| !it.stack.is_empty()));
    }
}
