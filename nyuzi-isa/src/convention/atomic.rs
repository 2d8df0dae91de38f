//! The atomic operations that the controller does for a thread.
//!
//! Nyuzi's own are 32 bits wide and end at its L2 cache, so those of 64 bits, those of system scope
//! and those on signals need the controller. It first writes the line back and drops it from every
//! cache, which also ends its reservations.

use super::register;

/// What an [`Atomic`] works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicTarget {
    /// 32 bits at a device address.
    Word,
    /// 64 bits at a device address.
    Wide,
    /// The value of the signal with a handle.
    Signal,
}

/// How an [`Atomic`] changes the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "they are HSAIL's")]
pub enum AtomicOperation {
    Load,
    Exchange,
    CompareExchange,
    Add,
    Sub,
    And,
    Or,
    Xor,
    MinSigned,
    MinUnsigned,
    MaxSigned,
    MaxUnsigned,
    WrapIncrement,
    WrapDecrement,
}

/// One of the registers from [`register::ATOMIC`] on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Atomic {
    /// What it works on.
    pub target: AtomicTarget,
    /// What it does.
    pub operation: AtomicOperation,
}

const BYTES_PER_TARGET: u32 = 0x40;

impl Atomic {
    /// Its offset among the registers.
    pub fn register(self) -> u32 {
        register::ATOMIC + self.target as u32 * BYTES_PER_TARGET + 4 * self.operation as u32
    }

    /// The operation that the register at `offset` does, if any.
    pub fn at(offset: u32) -> Option<Self> {
        use AtomicOperation::*;
        let targets = [AtomicTarget::Word, AtomicTarget::Wide, AtomicTarget::Signal];
        let operations = [
            Load,
            Exchange,
            CompareExchange,
            Add,
            Sub,
            And,
            Or,
            Xor,
            MinSigned,
            MinUnsigned,
            MaxSigned,
            MaxUnsigned,
            WrapIncrement,
            WrapDecrement,
        ];
        let offset = offset.checked_sub(register::ATOMIC)?;
        Some(Self {
            target: *targets.get((offset / BYTES_PER_TARGET) as usize)?,
            operation: *operations.get((offset % BYTES_PER_TARGET / 4) as usize)?,
        })
    }

    /// What to store in place of `old`, if anything. For a word, only the low halves count.
    pub fn apply(self, old: u64, operand: u64, expected: u64) -> Option<u64> {
        // Extending the sign keeps both the signed and the unsigned order.
        let [old, operand, expected] = [old, operand, expected].map(|value| match self.target {
            AtomicTarget::Word => value as i32 as u64,
            _ => value,
        });
        Some(match self.operation {
            AtomicOperation::Load => return None,
            AtomicOperation::CompareExchange if old != expected => return None,
            AtomicOperation::Exchange | AtomicOperation::CompareExchange => operand,
            AtomicOperation::Add => old.wrapping_add(operand),
            AtomicOperation::Sub => old.wrapping_sub(operand),
            AtomicOperation::And => old & operand,
            AtomicOperation::Or => old | operand,
            AtomicOperation::Xor => old ^ operand,
            AtomicOperation::MinSigned => (old as i64).min(operand as i64) as u64,
            AtomicOperation::MinUnsigned => old.min(operand),
            AtomicOperation::MaxSigned => (old as i64).max(operand as i64) as u64,
            AtomicOperation::MaxUnsigned => old.max(operand),
            AtomicOperation::WrapIncrement if old >= operand => 0,
            AtomicOperation::WrapIncrement => old + 1,
            AtomicOperation::WrapDecrement if old == 0 || old > operand => operand,
            AtomicOperation::WrapDecrement => old - 1,
        })
    }
}
