//! What tracing needs to know of the architecture.

use nix::libc::{c_long, user_regs_struct};
use nix::sys::ptrace;
use nix::unistd::Pid;

/// `int3`.
#[cfg(target_arch = "x86_64")]
pub const TRAP: [u8; 1] = [0xcc];
/// `brk #0`.
#[cfg(target_arch = "aarch64")]
pub const TRAP: [u8; 4] = 0xd420_0000_u32.to_le_bytes();

pub struct Registers(user_regs_struct);

impl Registers {
    pub fn of(task: Pid) -> nix::Result<Self> {
        ptrace::getregs(task).map(Self)
    }
}

#[cfg(target_arch = "x86_64")]
impl Registers {
    /// The address of the trap that stopped the task.
    pub fn trap(&self) -> u64 {
        self.0.rip.wrapping_sub(TRAP.len() as u64)
    }

    /// Has the task run the instruction that the trap stood in for.
    pub fn rewind(&self, task: Pid) -> nix::Result<()> {
        ptrace::setregs(task, user_regs_struct { rip: self.trap(), ..self.0 })
    }

    pub fn stack(&self) -> u64 {
        self.0.rsp
    }

    /// Only at a function's entry.
    pub fn return_address(&self, task: Pid) -> nix::Result<u64> {
        ptrace::read(task, self.0.rsp as ptrace::AddressType).map(|word| word as u64)
    }

    /// The number and the arguments of a system call that is beginning, and not of one that is ending.
    pub fn system_call(&self) -> Option<(c_long, [u64; 4])> {
        let user_regs_struct { rax, orig_rax, rdi, rsi, rdx, r10, .. } = self.0;
        // The kernel puts this in the place of the result until the call has run.
        let is_beginning = rax as i64 == -i64::from(nix::libc::ENOSYS);
        is_beginning.then_some((orig_rax as c_long, [rdi, rsi, rdx, r10]))
    }
}

#[cfg(target_arch = "aarch64")]
impl Registers {
    pub fn trap(&self) -> u64 {
        self.0.pc
    }

    /// The task stops before the trap here, so it is already in its place.
    pub fn rewind(&self, _: Pid) -> nix::Result<()> {
        Ok(())
    }

    pub fn stack(&self) -> u64 {
        self.0.sp
    }

    pub fn return_address(&self, _: Pid) -> nix::Result<u64> {
        Ok(self.0.regs[30])
    }

    pub fn system_call(&self) -> Option<(c_long, [u64; 4])> {
        // While the task is stopped, the kernel sets `x7` to 0 at the beginning and 1 at the end.
        let [x0, x1, x2, x3, _, _, _, x7, x8, ..] = self.0.regs;
        (x7 == 0).then_some((x8 as c_long, [x0, x1, x2, x3]))
    }
}
