//! Control registers, and what they govern: traps, interrupts and performance counters.

use nyuzi_isa::control::*;
use nyuzi_isa::{Fpu, LANES, TrapCause};

use super::tlb::Tlb;
use super::{Board, Thread, Trap};

/// The events that a performance counter can count.
#[derive(Clone, Copy)]
pub(crate) enum Event {
    Interrupt = 0,
    StoreRollback = 1,
    Store = 2,
    Retired = 3,
    Issued = 4,
    InstructionMiss = 5,
    InstructionHit = 6,
    InstructionTlbMiss = 7,
    DataMiss = 8,
    DataHit = 9,
    DataTlbMiss = 10,
    UnconditionalBranch = 11,
    BranchTaken = 12,
    BranchNotTaken = 13,
}

#[derive(Clone, Copy, Default)]
struct Counter {
    event: u32,
    count: u64,
    /// Whether [`Core::count_each`] saw its event last time.
    is_due: bool,
}

/// What the threads of a core share.
#[derive(Default)]
pub(crate) struct Core {
    pub(crate) fpu: Fpu,
    /// The engine keeps this up to date.
    pub(crate) cycles: u32,
    pub(super) instruction_tlb: Tlb,
    pub(super) data_tlb: Tlb,
    trap_handler: u32,
    tlb_miss_handler: u32,
    level_triggered: u16,
    jtag_data: u32,
    counters: [Counter; 2],
}

impl Core {
    pub(crate) fn new(fpu: Fpu) -> Self {
        Self {
            fpu,
            ..Self::default()
        }
    }

    pub(crate) fn count(&mut self, event: Event, times: u64) {
        for counter in &mut self.counters {
            if counter.event == event as u32 {
                counter.count += times;
            }
        }
    }

    /// Counts one of each event in a bitmap, which shows from the next call on.
    #[inline(always)]
    pub(crate) fn count_each(&mut self, events: u16) {
        for counter in &mut self.counters {
            counter.count += u64::from(counter.is_due);
            counter.is_due = u32::from(events) >> counter.event & 1 != 0;
        }
    }

    pub(crate) fn is_counting(&self, event: Event) -> bool {
        self.counters
            .iter()
            .any(|counter| counter.event == event as u32)
    }
}

/// What a trap saves and `eret` restores.
#[derive(Clone, Copy, Default)]
struct Level {
    flags: u32,
    scratch: [u32; 2],
    cause: u32,
    pc: u32,
    address: u32,
    subcycle: usize,
    syscall: u32,
}

/// A thread's own control registers.
#[derive(Default)]
pub(crate) struct Control {
    id: u32,
    /// The current level, then those that traps have interrupted.
    levels: [Level; 3],
    pub(super) address_space: u8,
    page_directory: u32,
    enabled_interrupts: u16,
    latched_edges: u16,
}

impl Control {
    pub(crate) fn new(id: u32) -> Self {
        let mut control = Self {
            id,
            ..Self::default()
        };
        control.levels[0].flags = FLAG_SUPERVISOR;
        control
    }

    pub(crate) fn id(&self) -> u32 {
        self.id
    }

    pub(crate) fn has_flag(&self, flag: u32) -> bool {
        self.levels[0].flags & flag != 0
    }

    pub(crate) fn flags(&self) -> u32 {
        self.levels[0].flags
    }

    /// Notes that interrupt lines have gone high.
    pub(crate) fn latch_edges(&mut self, lines: u16) {
        self.latched_edges |= lines;
    }

    fn pending_interrupts(&self, core: &Core, board: &impl Board) -> u16 {
        let levels = board.interrupt_lines() & core.level_triggered;
        (levels | self.latched_edges & !core.level_triggered) & self.enabled_interrupts
    }

    pub(super) fn read(&self, register: u8, core: &Core, board: &impl Board) -> u32 {
        let [level, interrupted, _] = &self.levels;
        match register {
            THREAD_ID => self.id,
            TRAP_HANDLER => core.trap_handler,
            TRAP_PC => level.pc,
            TRAP_CAUSE => level.cause,
            FLAGS => level.flags,
            TRAP_ADDRESS => level.address,
            CYCLE_COUNT => core.cycles,
            TLB_MISS_HANDLER => core.tlb_miss_handler,
            SAVED_FLAGS => interrupted.flags,
            ADDRESS_SPACE => self.address_space.into(),
            PAGE_DIRECTORY => self.page_directory,
            SCRATCH_0 => level.scratch[0],
            SCRATCH_1 => level.scratch[1],
            SUBCYCLE => level.subcycle as u32,
            INTERRUPT_ENABLE => self.enabled_interrupts.into(),
            INTERRUPT_PENDING => self.pending_interrupts(core, board).into(),
            INTERRUPT_TRIGGER => core.level_triggered.into(),
            JTAG_DATA => core.jtag_data,
            SYSCALL_NUMBER => level.syscall,
            COUNTER_0_LOW => core.counters[0].count as u32,
            COUNTER_0_HIGH => (core.counters[0].count >> 32) as u32,
            COUNTER_1_LOW => core.counters[1].count as u32,
            COUNTER_1_HIGH => (core.counters[1].count >> 32) as u32,
            _ => u32::MAX,
        }
    }

    pub(super) fn write(
        &mut self,
        register: u8,
        value: u32,
        core: &mut Core,
        board: &mut impl Board,
    ) {
        const ALL_FLAGS: u32 = FLAG_INTERRUPTS | FLAG_MMU | FLAG_SUPERVISOR;
        let [level, interrupted, _] = &mut self.levels;
        match register {
            TRAP_HANDLER => core.trap_handler = value,
            TRAP_PC => level.pc = value,
            FLAGS => level.flags = value & ALL_FLAGS,
            TLB_MISS_HANDLER => core.tlb_miss_handler = value,
            SAVED_FLAGS => interrupted.flags = value & ALL_FLAGS,
            ADDRESS_SPACE => self.address_space = value as u8,
            PAGE_DIRECTORY => self.page_directory = value,
            SCRATCH_0 => level.scratch[0] = value,
            SCRATCH_1 => level.scratch[1] = value,
            SUBCYCLE => level.subcycle = value as usize % LANES,
            INTERRUPT_ENABLE => self.enabled_interrupts = value as u16,
            INTERRUPT_ACKNOWLEDGE => self.latched_edges &= !value as u16,
            INTERRUPT_TRIGGER => core.level_triggered = value as u16,
            JTAG_DATA => core.jtag_data = value,
            SUSPEND_THREADS => board.enable_threads(value, false),
            RESUME_THREADS => board.enable_threads(value, true),
            COUNTER_0_EVENT => core.counters[0].event = value & 15,
            COUNTER_1_EVENT => core.counters[1].event = value & 15,
            _ => {}
        }
    }
}

impl Thread {
    /// The interrupt that the thread must take before its next instruction, if any.
    pub(crate) fn interrupt(&self, core: &Core, board: &impl Board) -> Option<Trap> {
        let control = &self.control;
        (control.has_flag(FLAG_INTERRUPTS) && control.pending_interrupts(core, board) != 0)
            .then(|| Trap::at(TrapCause::Interrupt, self.pc))
    }

    /// Enters the handler of `trap`. Returns false, having changed nothing, if there is none.
    #[must_use]
    pub(crate) fn take_trap(&mut self, trap: Trap, core: &mut Core) -> bool {
        let (handler, cleared) = match trap.cause {
            TrapCause::TlbMiss => (core.tlb_miss_handler, FLAG_INTERRUPTS | FLAG_MMU),
            _ => (core.trap_handler, FLAG_INTERRUPTS),
        };
        if handler == 0 {
            return false;
        }
        if trap.cause == TrapCause::Interrupt {
            core.count(Event::Interrupt, 1);
        }
        let [current, outer, _] = self.control.levels;
        let entered = Level {
            flags: current.flags & !cleared | FLAG_SUPERVISOR,
            scratch: current.scratch,
            cause: trap.code(),
            pc: self.pc,
            address: trap.address,
            subcycle: self.subcycle,
            syscall: trap.syscall,
        };
        self.control.levels = [entered, current, outer];
        self.pc = handler;
        self.subcycle = 0;
        true
    }

    pub(super) fn return_from_trap(&mut self) {
        let [left, outer, outermost] = self.control.levels;
        self.control.levels = [outer, outermost, outermost];
        self.pc = left.pc;
        self.subcycle = left.subcycle;
    }
}
