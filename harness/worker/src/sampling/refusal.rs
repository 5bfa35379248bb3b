//! What to do when the kernel will not sample.

use crate::platform::sampler::Refusal;

pub fn explain(refusal: &Refusal) -> String {
    let cause = match refusal {
        Refusal::Map(error) => format!(
            "the kernel would not map even a small sample buffer ({error}); raise `kernel.perf_event_mlock_kb` or `ulimit -l`"
        ),
        Refusal::Open(error) => {
            let remedy = match error.raw_os_error() {
                Some(libc::EACCES) => "run `sudo sysctl kernel.perf_event_paranoid=1`",
                Some(libc::EPERM) => "in a container, add `--cap-add PERFMON`",
                Some(libc::EMFILE | libc::ENFILE) => "raise `ulimit -n`",
                _ => "this kernel or sandbox cannot sample",
            };
            format!("perf_event_open failed ({error}); {remedy}")
        }
    };
    format!("Stacks are not sampled: {cause}.")
}

#[cfg(test)]
mod tests {
    use std::io::Error;

    use super::*;

    #[test]
    fn each_refusal_has_its_own_remedy() {
        for (refusal, remedy) in [
            (Refusal::Map(Error::from_raw_os_error(libc::EPERM)), "ulimit -l"),
            (Refusal::Open(Error::from_raw_os_error(libc::EPERM)), "PERFMON"),
            (Refusal::Open(Error::from_raw_os_error(libc::EACCES)), "perf_event_paranoid"),
            (Refusal::Open(Error::from_raw_os_error(libc::EMFILE)), "ulimit -n"),
            (Refusal::Open(Error::from_raw_os_error(libc::ENOSYS)), "cannot sample"),
        ] {
            assert!(explain(&refusal).contains(remedy), "{}", explain(&refusal));
        }
    }
}
