//! Why a thread traps.

use std::fmt;

/// The low four bits of [`control::TRAP_CAUSE`](crate::control::TRAP_CAUSE).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum TrapCause {
    /// No trap has happened yet.
    Reset = 0,
    /// The word is no instruction.
    IllegalInstruction = 1,
    /// The instruction needs supervisor mode.
    PrivilegedOperation = 2,
    /// An enabled interrupt is pending.
    Interrupt = 3,
    /// `syscall`
    Syscall = 4,
    /// The address is not a multiple of the access's size.
    Misaligned = 5,
    /// The page's entry is not marked present.
    PageNotPresent = 6,
    /// The TLB has no entry for the page.
    TlbMiss = 7,
    /// A store to a page that is not writable.
    ReadOnlyPage = 8,
    /// An access to a supervisor's page from user mode.
    SupervisorPage = 9,
    /// A fetch from a page that is not executable.
    NotExecutable = 10,
    /// `break`
    Breakpoint = 11,
}

impl TrapCause {
    /// Set beside the cause if a store trapped.
    pub const STORE: u32 = 1 << 4;
    /// Set beside the cause if a data access trapped, rather than a fetch.
    pub const DATA: u32 = 1 << 5;
}

impl fmt::Display for TrapCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Reset => "reset",
            Self::IllegalInstruction => "illegal instruction",
            Self::PrivilegedOperation => "privileged operation",
            Self::Interrupt => "interrupt",
            Self::Syscall => "system call",
            Self::Misaligned => "misaligned access",
            Self::PageNotPresent => "page not present",
            Self::TlbMiss => "TLB miss",
            Self::ReadOnlyPage => "store to a read-only page",
            Self::SupervisorPage => "access to a supervisor page",
            Self::NotExecutable => "page not executable",
            Self::Breakpoint => "breakpoint",
        })
    }
}
