//! Work that straight code puts off: counting, storing masks, and noting raw vectors.
//!
//! The compiler keeps track of it. A jump has code that catches up, and at an exit Rust does.

use std::mem;

use iced_x86::Code::*;
use iced_x86::Register::{EAX, RAX};
use nyuzi_isa::{Access, Instruction, Register as Guest, Scalar};

use super::compiler::Compiler;
use super::lanes::FinalOp;
use super::locations::{COUNTS, LANE_COUNTS, RAW_VECTORS};
use super::masks::MaskRegisters;
use super::operands::destination;
use super::run::{Shared, field};
use super::vector::ADD;
use crate::semantics::float::NAN;
use crate::semantics::{Counts, Registers};

#[derive(Clone, Copy, Default)]
pub(super) struct Deferred {
    /// What has run since the code last counted.
    pub(super) counts: Counts,
    /// How many of those instructions had each scalar, at its present value, as their mask.
    pub(super) mask_uses: [u8; 32],
    pub(super) masks: MaskRegisters,
    /// A bit for each vector that has been written since [`RAW_VECTORS`] was right, and for each
    /// of those that is raw.
    written: u32,
    raw: u32,
}

impl Deferred {
    /// Takes note of an instruction that has run.
    pub(super) fn record(&mut self, instruction: Instruction, is_raw: bool) {
        self.counts = self.counts + Counts::of(instruction);
        if let Some(Guest::Vector(dest)) = destination(instruction) {
            self.written |= 1 << dest.0;
            self.raw = self.raw & !(1 << dest.0) | u32::from(is_raw) << dest.0;
        }
    }

    /// Brings `registers` up to date after an exit. Gives the enabled lanes of the whole run.
    #[inline]
    pub(super) fn catch_up(&self, shared: &Shared, registers: &mut Registers) -> u64 {
        for (index, scalar) in self.masks.unstored() {
            registers.scalars[usize::from(scalar.0)] = shared.masks[index].into();
        }
        let mut raw = shared.raw_vectors & !self.written | self.raw;
        while raw != 0 {
            for lane in &mut registers.vectors[raw.trailing_zeros() as usize] {
                *lane = if f32::from_bits(*lane).is_nan() {
                    NAN
                } else {
                    *lane
                };
            }
            raw &= raw - 1;
        }
        let mut lanes: u32 = shared.lane_counts.iter().sum();
        if self.mask_uses != [0; 32] {
            for (mask, times) in (0..).map(Scalar).zip(self.mask_uses) {
                lanes += registers.mask(Some(mask)).count_ones() * u32::from(times);
            }
        }
        shared.enabled_lanes + u64::from(lanes)
    }
}

impl Compiler<'_> {
    /// Does all that has been put off. It sets the sign flag if the budget is spent, and keeps `ecx`.
    pub(super) fn settle(&mut self) {
        self.release_masks();
        let deferred = mem::take(&mut self.deferred);
        let cleaned = deferred.written & !deferred.raw & self.ever_raw;
        if cleaned != 0 {
            (self.asm).emit(And_rm32_imm32, (RAW_VECTORS, !cleaned as i32));
        }
        if deferred.raw != 0 {
            (self.asm).emit(Or_rm32_imm32, (RAW_VECTORS, deferred.raw as i32));
        }
        self.asm.add_wide(COUNTS, deferred.counts.bits());
    }

    /// Counts and stores all masks, and leaves the mask registers free.
    pub(super) fn release_masks(&mut self) {
        for (_, scalar) in self.deferred.masks.unstored() {
            self.store_mask(scalar);
        }
        (0..32).for_each(|number| self.count_mask(Scalar(number)));
        self.deferred.masks = MaskRegisters::default();
    }

    /// Counts the enabled lanes of the instructions that have had `mask`.
    pub(super) fn count_mask(&mut self, mask: Scalar) {
        let times = mem::take(&mut self.deferred.mask_uses[usize::from(mask.0)]);
        if times == 0 {
            return;
        }
        if let Some(register) = self.deferred.masks.find(mask) {
            let sum = FinalOp(ADD, Some(LANE_COUNTS), self.splat(times.into()));
            return self.finish_in(LANE_COUNTS, register, sum);
        }
        self.extend_into(EAX, self.locations.scalar(mask), Access::U16);
        self.asm.emit(Popcnt_r32_rm32, (EAX, EAX));
        if times > 1 {
            (self.asm).emit(Imul_r32_rm32_imm8, (EAX, EAX, i32::from(times)));
        }
        self.asm.emit(Add_rm64_r64, (field!(enabled_lanes), RAX));
    }
}
