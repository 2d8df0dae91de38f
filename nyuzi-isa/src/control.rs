//! The numbers of the control registers. Each belongs to a thread unless it says otherwise.

/// The thread's number among those of all cores.
pub const THREAD_ID: u8 = 0;
/// Where the core's threads go on a trap.
pub const TRAP_HANDLER: u8 = 1;
/// The instruction that trapped, where `eret` resumes.
pub const TRAP_PC: u8 = 2;
/// A [`TrapCause`](crate::TrapCause) and its flags.
pub const TRAP_CAUSE: u8 = 3;
/// [`FLAG_INTERRUPTS`], [`FLAG_MMU`] and [`FLAG_SUPERVISOR`].
pub const FLAGS: u8 = 4;
/// The address that faulted.
pub const TRAP_ADDRESS: u8 = 5;
/// The core's cycles, modulo 2^32.
pub const CYCLE_COUNT: u8 = 6;
/// Where the core's threads go on a TLB miss.
pub const TLB_MISS_HANDLER: u8 = 7;
/// The flags that `eret` restores.
pub const SAVED_FLAGS: u8 = 8;
/// The 8-bit id that TLB entries are matched against.
pub const ADDRESS_SPACE: u8 = 9;
/// Storage for the TLB miss handler; the hardware does not read it.
pub const PAGE_DIRECTORY: u8 = 10;
/// Storage that a nested trap saves.
pub const SCRATCH_0: u8 = 11;
/// More such storage.
pub const SCRATCH_1: u8 = 12;
/// The lane at which `eret` resumes a gather or scatter.
pub const SUBCYCLE: u8 = 13;
/// A bit for each of the 16 interrupts.
pub const INTERRUPT_ENABLE: u8 = 14;
/// Writing a bit clears that edge-triggered interrupt.
pub const INTERRUPT_ACKNOWLEDGE: u8 = 15;
/// The interrupts that are pending and enabled.
pub const INTERRUPT_PENDING: u8 = 16;
/// For the core: which interrupts are level-triggered.
pub const INTERRUPT_TRIGGER: u8 = 17;
/// The core's mailbox for the debugger.
pub const JTAG_DATA: u8 = 18;
/// The number of the last `syscall`.
pub const SYSCALL_NUMBER: u8 = 19;
/// Writing a bit stops that thread, of any core.
pub const SUSPEND_THREADS: u8 = 20;
/// Writing a bit lets that thread, of any core, go on.
pub const RESUME_THREADS: u8 = 21;
/// The event that the core's first performance counter counts.
pub const COUNTER_0_EVENT: u8 = 22;
/// The event that its second counts.
pub const COUNTER_1_EVENT: u8 = 23;
/// The first counter's low word.
pub const COUNTER_0_LOW: u8 = 24;
/// The first counter's high word.
pub const COUNTER_0_HIGH: u8 = 25;
/// The second counter's low word.
pub const COUNTER_1_LOW: u8 = 26;
/// The second counter's high word.
pub const COUNTER_1_HIGH: u8 = 27;

/// In [`FLAGS`]: interrupts are taken.
pub const FLAG_INTERRUPTS: u32 = 1;
/// In [`FLAGS`]: addresses go through the TLBs.
pub const FLAG_MMU: u32 = 2;
/// In [`FLAGS`]: privileged instructions are allowed.
pub const FLAG_SUPERVISOR: u32 = 4;
