//! What instructions mean, with no notion of time or of the host. Every engine builds on this.

pub(crate) mod alu;
mod arithmetic;
mod bus;
mod control;
mod counts;
pub(crate) mod custom;
mod execute;
pub(crate) mod float;
mod reserved;
mod tlb;
mod transfer;
mod trap;
mod width;

use nyuzi_isa::{LANES, Scalar};

pub(crate) use bus::{Board, Memory};
pub(crate) use control::{Control, Core, Event};
pub(crate) use counts::Counts;
pub(crate) use execute::Execution;
pub(crate) use reserved::Reserved;
pub(crate) use transfer::extend;
pub(crate) use trap::{Fault, Purpose, Trap};
pub(crate) use width::Width;

/// The value of a vector register.
pub(crate) type Lanes = [u32; LANES];

/// The mask that enables every lane.
pub(crate) const ALL_LANES: u16 = u16::MAX;

/// The lanes that `mask` enables, in order.
#[inline(always)]
pub(crate) fn enabled_lanes(mask: u16) -> impl Iterator<Item = usize> {
    (0..LANES).filter(move |lane| mask >> lane & 1 != 0)
}

/// A thread's registers, laid out for engines that address them by offset.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[repr(C, align(64))]
pub(crate) struct Registers {
    pub(crate) vectors: [Lanes; 32],
    pub(crate) scalars: [u32; 32],
    /// No instruction names this. It lets an engine treat a constant as a register plus a constant.
    pub(crate) zero: u32,
}

impl Registers {
    pub(crate) fn scalar(&self, register: Scalar) -> u32 {
        self.scalars[usize::from(register.0)]
    }

    fn set_scalar(&mut self, register: Scalar, value: u32) {
        self.scalars[usize::from(register.0)] = value;
    }

    /// The lanes that an instruction with this mask register acts on.
    pub(crate) fn mask(&self, register: Option<Scalar>) -> u16 {
        register.map_or(ALL_LANES, |register| self.scalar(register) as u16)
    }
}

/// A hardware thread.
pub(crate) struct Thread {
    pub(crate) registers: Registers,
    pub(crate) pc: u32,
    /// The lane that the gather or scatter at `pc` has got to.
    pub(crate) subcycle: usize,
    pub(crate) control: Control,
}

impl Thread {
    /// A thread as after reset. `id` counts through the threads of all cores.
    pub(crate) fn new(id: u32) -> Self {
        Self {
            registers: Registers::default(),
            pc: 0,
            subcycle: 0,
            control: Control::new(id),
        }
    }
}
