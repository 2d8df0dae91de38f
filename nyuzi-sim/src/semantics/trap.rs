//! Why an instruction did not complete.

use std::fmt;

use nyuzi_isa::TrapCause;

/// What an address was needed for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Fetch,
    Load,
    Store,
}

/// An exception that a handler can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Trap {
    pub(crate) cause: TrapCause,
    /// [`Purpose::Fetch`] unless a data access trapped.
    pub(crate) purpose: Purpose,
    /// The data address, or else the instruction's.
    pub(crate) address: u32,
    /// The number of a `syscall`.
    pub(crate) syscall: u32,
}

impl Trap {
    pub(crate) fn on_access(cause: TrapCause, purpose: Purpose, address: u32) -> Self {
        Self {
            cause,
            purpose,
            address,
            syscall: 0,
        }
    }

    pub(crate) fn at(cause: TrapCause, pc: u32) -> Self {
        Self::on_access(cause, Purpose::Fetch, pc)
    }

    /// The value of the cause register.
    pub(crate) fn code(&self) -> u32 {
        self.cause as u32
            | match self.purpose {
                Purpose::Fetch => 0,
                Purpose::Load => TrapCause::DATA,
                Purpose::Store => TrapCause::DATA | TrapCause::STORE,
            }
    }
}

/// Something that keeps an instruction from completing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Trap(Trap),
    /// Nothing serves this access at this physical address. The core has no trap for that.
    Bus(Purpose, u32),
}

impl Fault {
    /// The address that could not be reached, if that is what went wrong.
    pub(crate) fn address(&self) -> Option<u32> {
        match *self {
            Self::Bus(_, address) => Some(address),
            Self::Trap(trap) => {
                let is_access =
                    trap.purpose != Purpose::Fetch || trap.cause == TrapCause::Misaligned;
                is_access.then_some(trap.address)
            }
        }
    }
}

impl From<Trap> for Fault {
    fn from(trap: Trap) -> Self {
        Self::Trap(trap)
    }
}

impl fmt::Display for Purpose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Fetch => "instruction fetch from",
            Self::Load => "load from",
            Self::Store => "store to",
        })
    }
}

impl fmt::Display for Fault {
    /// Leaves out the address, which each kind of run reports in its own way.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Bus(purpose, _) => write!(f, "{purpose} unmapped memory"),
            Self::Trap(Trap {
                cause: TrapCause::Syscall,
                syscall,
                ..
            }) => write!(f, "system call {syscall}"),
            Self::Trap(Trap {
                cause: TrapCause::Misaligned,
                purpose,
                ..
            }) => write!(f, "{purpose} a misaligned address"),
            Self::Trap(trap) => trap.cause.fmt(f),
        }
    }
}
