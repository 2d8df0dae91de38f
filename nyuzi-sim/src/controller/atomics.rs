//! The atomic operations that the controller does in memory and on signals.

use std::sync::atomic::Ordering::SeqCst;

use axi::MemoryView;
use nyuzi_isa::LINE_BYTES;
use nyuzi_isa::convention::{Atomic, AtomicOperation, AtomicTarget, register};

use crate::semantics::Lanes;

/// What a thread has written before asking for an atomic operation.
#[derive(Default)]
pub(super) struct AtomicOperands([u32; 6]);

impl AtomicOperands {
    pub(super) fn write(&mut self, offset: u32, value: u32) -> Option<()> {
        let index = offset.checked_sub(register::ATOMIC_TARGET)? / 4;
        *self.0.get_mut(index as usize)? = value;
        Some(())
    }

    fn get(&self, offset: u32) -> u64 {
        let index = (offset - register::ATOMIC_TARGET) as usize / 4;
        u64::from(self.0[index + 1]) << 32 | u64::from(self.0[index])
    }

    pub(super) fn handle(&self) -> u64 {
        self.get(register::ATOMIC_TARGET)
    }

    pub(super) fn address(&self) -> u32 {
        self.handle() as u32
    }

    fn apply(&self, atomic: Atomic, old: u64) -> Option<u64> {
        let operand = self.get(register::ATOMIC_OPERAND);
        atomic.apply(old, operand, self.get(register::ATOMIC_EXPECTED))
    }

    /// Works on `line` in place of memory. Gives the old value, if the address is aligned.
    pub(super) fn perform_in_line(&self, atomic: Atomic, line: &mut Lanes) -> Option<u64> {
        let size = match atomic.target {
            AtomicTarget::Word => 4,
            _ => 8,
        };
        let offset = (self.address() % LINE_BYTES) as usize;
        if !offset.is_multiple_of(size) {
            return None;
        }
        let bytes = &mut bytemuck::bytes_of_mut(line)[offset..][..size];
        let mut old = [0; 8];
        old[..size].copy_from_slice(bytes);
        let old = u64::from_le_bytes(old);
        if let Some(new) = self.apply(atomic, old) {
            bytes.copy_from_slice(&new.to_le_bytes()[..size]);
        }
        Some(old)
    }

    /// Gives the old value, unless there is no such signal or no aligned memory that permits it.
    pub(super) fn perform(&self, atomic: Atomic, view: &MemoryView<'_>) -> Option<u64> {
        let change = |old: u64| self.apply(atomic, old);
        let either = |(Ok(old) | Err(old)): Result<u64, u64>| old;
        match atomic.target {
            AtomicTarget::Signal => view.smmu().update_signal(self.handle(), &change),
            AtomicTarget::Word if atomic.operation == AtomicOperation::Load => {
                view.load_word(self.address()).map(u64::from)
            }
            AtomicTarget::Wide if atomic.operation == AtomicOperation::Load => {
                view.load_wide(self.address())
            }
            AtomicTarget::Word => {
                let change = |old: u32| change(old.into()).map(|new| new as u32);
                let outcome = view
                    .word(self.address())?
                    .fetch_update(SeqCst, SeqCst, change);
                Some(either(outcome.map(u64::from).map_err(u64::from)))
            }
            AtomicTarget::Wide => Some(either(
                view.wide(self.address())?
                    .fetch_update(SeqCst, SeqCst, change),
            )),
        }
    }
}
