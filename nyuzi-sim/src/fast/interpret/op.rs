//! Pre-decoded instructions, and how one leads to the next.
//!
//! Each [`Op`] holds a function that does its work and then calls the next op's. An optimising
//! build makes that call a jump; any other needs a stack frame for each op of one block.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::offset_of;
use std::ptr::NonNull;

use axi::MemoryView;
use nyuzi_isa::{Opcode, Scalar};

use crate::fast::inline_io::InlineIo;
use crate::fast::simd::{Simd, SimdLevel};
use crate::semantics::alu::Portable;
use crate::semantics::{Counts, Lanes, Registers, Reserved};

/// Runs a block from an op on.
///
/// # Safety
/// The op must be one of a living [`Ops`], and the pointer good for all of those.
pub(in crate::fast) type Handler = unsafe fn(&mut Registers, &mut Frame<'_>, NonNull<Op>) -> Exit;

/// What a kind of op does.
pub(in crate::fast) trait Action {
    /// Gives `None`, having done nothing, if the instruction needs a step.
    fn attempt(
        simd: impl Simd,
        registers: &mut Registers,
        frame: &mut Frame<'_>,
        op: &Op,
    ) -> Option<Flow>;
}

/// `A` as a [`Handler`] for any host.
///
/// # Safety
/// As for a handler.
pub(super) unsafe fn portable<A: Action>(
    registers: &mut Registers,
    frame: &mut Frame<'_>,
    op: NonNull<Op>,
) -> Exit {
    // SAFETY: this has the contract of any handler.
    unsafe { Op::perform::<A>(Portable, registers, frame, op) }
}

#[cfg(target_arch = "x86_64")]
macro_rules! level_handler {
    ($name:ident: $($feature:tt),*) => {
        impl crate::fast::simd::$name {
            /// `self` proves that the host has the features which the handler needs.
            fn handler<A: Action>(self) -> Handler {
                $(#[target_feature(enable = $feature)])*
                unsafe fn run<A: Action>(
                    registers: &mut Registers,
                    frame: &mut Frame<'_>,
                    op: NonNull<Op>,
                ) -> Exit {
                    let simd = crate::fast::simd::$name::in_use();
                    // SAFETY: this has the contract of any handler.
                    unsafe { Op::perform::<A>(simd, registers, frame, op) }
                }
                run::<A>
            }
        }
    };
}

#[cfg(target_arch = "x86_64")]
crate::fast::simd::x86_levels!(level_handler);

impl SimdLevel {
    /// `A`, compiled for these instructions.
    pub(super) fn handler<A: Action>(self) -> Handler {
        match self {
            Self::Portable => portable::<A>,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(simd) => simd.handler::<A>(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(simd) => simd.handler::<A>(),
        }
    }
}

/// Where an op leads.
pub(in crate::fast) enum Flow {
    Next,
    Jump(u32),
    /// The op stands for no instruction, and marks the end of its block.
    End,
}

/// How a block ended.
pub(in crate::fast) struct Exit {
    /// What it ran.
    pub(in crate::fast) counts: Counts,
    /// The next program counter, with [`Self::STEP`] set if that instruction needs a step. The two
    /// share a word so that an `Exit` is returned in host registers.
    next: u64,
}

impl Exit {
    const STEP: u64 = 1 << 32;

    pub(in crate::fast) fn pc(&self) -> u32 {
        self.next as u32
    }

    pub(in crate::fast) fn needs_step(&self) -> bool {
        self.next >= Self::STEP
    }
}

/// The offset of a register within [`Registers`].
#[derive(Clone, Copy)]
struct Slot<T>(u16, PhantomData<T>);

impl Slot<u32> {
    const ZERO: Self = Self(offset_of!(Registers, zero) as u16, PhantomData);
}

impl<T> Slot<T> {
    #[inline(always)]
    fn get(self, registers: &Registers) -> &T {
        // SAFETY: only `Operand` makes slots, with the offset of a `T` inside the registers.
        unsafe {
            NonNull::from_ref(registers)
                .byte_add(self.0.into())
                .cast()
                .as_ref()
        }
    }

    #[inline(always)]
    fn set(self, registers: &mut Registers, value: T) {
        // SAFETY: as in `get`.
        unsafe {
            NonNull::from_mut(registers)
                .byte_add(self.0.into())
                .cast()
                .write(value)
        }
    }
}

/// A register number, scaled ahead of time for use as either a scalar or a vector.
#[derive(Clone, Copy)]
pub(in crate::fast) struct Operand {
    scalar: Slot<u32>,
    vector: Slot<Lanes>,
}

impl Operand {
    /// Reads as the scalar 0.
    pub(in crate::fast) const ZERO: Self = Self {
        scalar: Slot::ZERO,
        ..Self::new(0)
    };

    pub(in crate::fast) const fn new(number: u8) -> Self {
        let number = number as usize % 32;
        let scalar = offset_of!(Registers, scalars) + number * size_of::<u32>();
        let vector = offset_of!(Registers, vectors) + number * size_of::<Lanes>();
        Self {
            scalar: Slot(scalar as u16, PhantomData),
            vector: Slot(vector as u16, PhantomData),
        }
    }

    #[inline(always)]
    pub(in crate::fast) fn scalar(&self, registers: &Registers) -> u32 {
        *self.scalar.get(registers)
    }

    #[inline(always)]
    pub(in crate::fast) fn vector<'a>(&self, registers: &'a Registers) -> &'a Lanes {
        self.vector.get(registers)
    }

    #[inline(always)]
    pub(in crate::fast) fn set_scalar(&self, registers: &mut Registers, value: u32) {
        self.scalar.set(registers, value);
    }

    #[inline(always)]
    pub(in crate::fast) fn set_vector(&self, registers: &mut Registers, value: Lanes) {
        self.vector.set(registers, value);
    }
}

/// One instruction of a block.
pub(in crate::fast) struct Op {
    pub(in crate::fast) handler: Handler,
    /// What the block has run before this op.
    pub(in crate::fast) before: Counts,
    pub(in crate::fast) pc: u32,
    /// A constant operand, an offset or a branch target.
    pub(in crate::fast) constant: u32,
    /// The destination, or what a store writes.
    pub(in crate::fast) data: Operand,
    /// The first operand, a base address or what a branch tests.
    pub(in crate::fast) a: Operand,
    pub(in crate::fast) b: Operand,
    pub(in crate::fast) mask: Scalar,
    pub(in crate::fast) opcode: Opcode,
    /// How often the block has ended here since it was last compiled. It wraps.
    pub(in crate::fast) exits: Cell<u32>,
    /// The controller's register that it last used, or the address that it last jumped to, or 0.
    pub(in crate::fast) hint: Cell<u32>,
}

impl Op {
    /// The body of every [`Handler`].
    ///
    /// # Safety
    /// As for a handler.
    #[inline(always)]
    unsafe fn perform<A: Action>(
        simd: impl Simd,
        registers: &mut Registers,
        frame: &mut Frame<'_>,
        pointer: NonNull<Self>,
    ) -> Exit {
        // SAFETY: the caller vouches for the op.
        let op = unsafe { pointer.as_ref() };
        let flow = A::attempt(simd, registers, frame, op);
        if !matches!(flow, Some(Flow::Next)) {
            op.exits.update(|exits| exits.wrapping_add(1));
        }
        match flow {
            // SAFETY: the last of any `Ops` never goes on, so there is a next one.
            Some(Flow::Next) => unsafe {
                let next = pointer.add(1);
                (next.as_ref().handler)(registers, frame, next)
            },
            Some(Flow::Jump(target)) => Exit {
                counts: op.before + Counts::INSTRUCTION,
                next: target.into(),
            },
            None => Exit {
                counts: op.before,
                next: u64::from(op.pc) + Exit::STEP,
            },
            Some(Flow::End) => Exit {
                counts: op.before,
                next: op.pc.into(),
            },
        }
    }

    /// An op without operands.
    pub(in crate::fast) fn new(handler: Handler, pc: u32, before: Counts) -> Self {
        let unused = Operand::new(0);
        Self {
            handler,
            before,
            pc,
            constant: 0,
            data: unused,
            a: unused,
            b: Operand::ZERO,
            mask: Scalar(0),
            opcode: Opcode::Or,
            exits: Cell::new(0),
            hint: Cell::new(0),
        }
    }
}

struct End;

impl Action for End {
    fn attempt(_: impl Simd, _: &mut Registers, _: &mut Frame<'_>, _: &Op) -> Option<Flow> {
        Some(Flow::End)
    }
}

/// The ops of a block. The last one always ends it.
pub(in crate::fast) struct Ops(Vec<Op>);

impl Ops {
    /// Ends `ops`, which run `counts` and then go on at `pc`.
    pub(in crate::fast) fn new(mut ops: Vec<Op>, pc: u32, counts: Counts) -> Self {
        ops.push(Op::new(portable::<End>, pc, counts));
        Self(ops)
    }

    pub(in crate::fast) fn iter(&self) -> impl Iterator<Item = &Op> {
        self.0.iter()
    }

    #[inline]
    pub(in crate::fast) fn run(&self, registers: &mut Registers, frame: &mut Frame<'_>) -> Exit {
        // SAFETY: the entry is good for all these ops, which are alive.
        unsafe { (self.0[0].handler)(registers, frame, self.entry()) }
    }

    /// The first op, which stays where it is when `self` moves.
    pub(in crate::fast) fn entry(&self) -> NonNull<Op> {
        NonNull::from_ref(self.0.as_slice()).cast()
    }
}

/// What ops need beside registers, and what they count.
pub(in crate::fast) struct Frame<'a> {
    pub(in crate::fast) view: &'a MemoryView<'a>,
    pub(in crate::fast) io: &'a mut dyn InlineIo,
    pub(in crate::fast) reserved: Reserved,
    /// See [`Engine::set_runs_alone`](crate::fast::Engine::set_runs_alone).
    pub(in crate::fast) runs_alone: bool,
    /// What the blocks before the current one have run.
    pub(in crate::fast) counts: Counts,
    /// The enabled lanes so far, minus `wavefront_lanes` times the unmasked instructions so far.
    /// [`Self::finish`] adds that product, so those instructions need not count. It wraps.
    enabled_lanes: u64,
    wavefront_lanes: u32,
}

impl<'a> Frame<'a> {
    pub(in crate::fast) fn new(
        view: &'a MemoryView<'a>,
        io: &'a mut dyn InlineIo,
        reserved: Reserved,
    ) -> Self {
        let wavefront_lanes = io.lanes();
        Self {
            view,
            io,
            reserved,
            runs_alone: false,
            counts: Counts::default(),
            enabled_lanes: 0,
            wavefront_lanes,
        }
    }

    #[inline(always)]
    pub(in crate::fast) fn count_mask(&mut self, mask: u16) {
        self.count_lanes(mask.count_ones().into());
    }

    /// Adds the enabled lanes of masked instructions.
    #[inline(always)]
    pub(in crate::fast) fn count_lanes(&mut self, lanes: u64) {
        self.enabled_lanes = self.enabled_lanes.wrapping_add(lanes);
    }

    /// Counts unmasked instructions as `lanes` wide from `op` on.
    #[inline(always)]
    pub(in crate::fast) fn set_wavefront_lanes(&mut self, lanes: u32, op: &Op) {
        if lanes != self.wavefront_lanes {
            let narrowing = u64::from(self.wavefront_lanes).wrapping_sub(lanes.into());
            let correction = (self.counts + op.before).unmasked().wrapping_mul(narrowing);
            self.enabled_lanes = self.enabled_lanes.wrapping_add(correction);
            self.wavefront_lanes = lanes;
        }
    }

    /// What has run, and the sum of its enabled lanes.
    pub(in crate::fast) fn finish(self) -> (Counts, u64) {
        let unmasked = self.counts.unmasked() * u64::from(self.wavefront_lanes);
        (self.counts, self.enabled_lanes.wrapping_add(unmasked))
    }
}
