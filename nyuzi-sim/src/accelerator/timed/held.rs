//! The reads whose answers wait for the flush controller and the bus: fences and atomics.

use axi::{Burst, MemoryPort};
use nyuzi_isa::LINE_BYTES;
use nyuzi_isa::convention::register::{ACQUIRE, BASE, RELEASE};
use nyuzi_isa::convention::{Atomic, AtomicOperation, AtomicTarget};

use super::{TimedNyuzi, Waiter};
use crate::controller::Translator;
use crate::timed::{Backing, IoAccess, Maintenance};

/// A signal has no device address, and takes the time that this would, which is below all windows.
const SIGNAL: u32 = 0x2_0000;

/// What a thread reads, once the bus has carried its atomic operation.
pub(super) struct Answer {
    pub(super) cycle: u64,
    pub(super) thread: u32,
    pub(super) value: u32,
}

impl TimedNyuzi {
    /// Begins to serve the reads that the controller has held.
    pub(super) fn take_up_held(&mut self, translator: &mut Translator<'_>) {
        for access in std::mem::take(&mut self.held) {
            let offset = access.address.wrapping_sub(BASE);
            let maintenance = match (offset, self.memory_target(access, translator)) {
                (RELEASE, _) => Maintenance::Flush,
                (ACQUIRE, _) => Maintenance::Invalidate,
                (_, Some(address)) => Maintenance::Evict(address),
                (_, None) => {
                    self.finish_held(access, translator);
                    continue;
                }
            };
            self.maintain(maintenance, Waiter::Thread(access));
        }
    }

    /// The device address that a read works on, if it is an atomic operation on memory.
    fn memory_target(&mut self, access: IoAccess, translator: &mut Translator<'_>) -> Option<u32> {
        let port = self.allocator.port(access.thread as usize, translator)?;
        let address = port.atomic_address();
        (atomic(access)?.target != AtomicTarget::Signal && address < axi::IO_BASE)
            .then(|| translator.view.canonical(address))
    }

    /// Lets a read take effect, now that the caches have let go of what it needs.
    pub(super) fn finish_held(&mut self, access: IoAccess, translator: &mut Translator<'_>) {
        let thread = access.thread;
        let now = self.processor.now();
        let value = self.perform(access, translator);
        let (Some(value), Some(atomic)) = (value, atomic(access)) else {
            return self.processor.answer(thread, value);
        };
        let address = self.memory_target(access, translator).unwrap_or(SIGNAL);
        let bytes = if atomic.target == AtomicTarget::Word {
            4
        } else {
            8
        };
        let mut cycle = self.link.transfer(now, Burst::read(address, bytes));
        self.own_counters.bytes_read += u64::from(bytes);
        if atomic.operation != AtomicOperation::Load {
            cycle = self.link.transfer(cycle, Burst::write(address, bytes));
            self.own_counters.bytes_written += u64::from(bytes);
        }
        self.answers.push_back(Answer {
            cycle,
            thread,
            value,
        });
    }

    /// An atomic operation passes the L2 by, so it must itself keep to that one's backing.
    fn perform(&mut self, access: IoAccess, translator: &mut Translator<'_>) -> Option<u32> {
        let thread = access.thread as usize;
        if let Some(atomic) = atomic(access) {
            let target = self.memory_target(access, translator);
            let backing = self.processor.backing();
            match target {
                Some(address) => {
                    let line = address & !(LINE_BYTES - 1);
                    if let Some(words) = backing.prepare_change(translator.view, line) {
                        let mut port = self.allocator.port(thread, translator)?;
                        return port.perform_in_line(atomic, words);
                    }
                }
                None if matches!(backing, Backing::Private(_)) => return None,
                None => backing.spoil(),
            }
        }
        let now = self.processor.now();
        self.allocator.read(thread, access.address, now, translator)
    }

    pub(super) fn give_due_answers(&mut self) {
        let now = self.processor.now();
        while let Some(answer) = self.answers.pop_front_if(|answer| answer.cycle <= now) {
            self.processor.answer(answer.thread, Some(answer.value));
        }
    }
}

fn atomic(access: IoAccess) -> Option<Atomic> {
    Atomic::at(access.address.checked_sub(BASE)?)
}
