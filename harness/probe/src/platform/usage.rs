//! What `getrusage` knows, which needs no permission on any Unix.

/// Totals for every thread of this process, and for the child processes that it has waited for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// In user and kernel mode.
    pub cpu_microseconds: u64,
    pub page_faults: u64,
    pub context_switches: u64,
}

#[cfg(unix)]
pub fn current() -> Option<Usage> {
    let microseconds = |time: libc::timeval| time.tv_sec as u64 * 1_000_000 + time.tv_usec as u64;
    let mut total = Usage::default();
    for who in [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN] {
        // SAFETY: `rusage` holds only integers, so zeroes are valid, and the call writes only to it.
        let used = unsafe {
            let mut used: libc::rusage = std::mem::zeroed();
            (libc::getrusage(who, &mut used) == 0).then_some(used)
        }?;
        total.cpu_microseconds += microseconds(used.ru_utime) + microseconds(used.ru_stime);
        total.page_faults += used.ru_minflt as u64 + used.ru_majflt as u64;
        total.context_switches += used.ru_nvcsw as u64 + used.ru_nivcsw as u64;
    }
    Some(total)
}

#[cfg(not(unix))]
pub fn current() -> Option<Usage> {
    None
}
