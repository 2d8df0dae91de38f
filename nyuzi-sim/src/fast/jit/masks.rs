//! AVX-512's mask registers `k1` to `k6`, as a write-back cache of the guest's masks.
//!
//! Most comparisons are used only as masks and are soon overwritten, so their results never reach
//! a scalar's own location.

use iced_x86::Code::*;
use iced_x86::Register::{self, K1, K7};
use nyuzi_isa::{Access, Instruction, Opcode, Operand, Register as Guest, Scalar};

use super::assembler::Arg;
use super::compiler::Compiler;

pub(super) const CACHED_MASKS: usize = 6;
/// Free for any instruction's own use.
pub(super) const SPARE_MASK: Register = K7;

#[derive(Clone, Copy)]
struct Held {
    scalar: Scalar,
    /// Whether the scalar is known to have no bits above its mask.
    is_whole: bool,
    /// Whether the scalar's own location is up to date. If not, it is whole.
    is_stored: bool,
    /// How many other registers have been used since.
    age: u8,
}

/// The scalars whose low halves the mask registers hold.
#[derive(Clone, Copy, Default)]
pub(super) struct MaskRegisters([Option<Held>; CACHED_MASKS]);

pub(super) fn mask_register(index: usize) -> Register {
    K1 + index as u32
}

impl MaskRegisters {
    fn position(&self, scalar: Scalar) -> Option<usize> {
        (self.0.iter()).position(|held| held.is_some_and(|held| held.scalar == scalar))
    }

    fn get(&self, scalar: Scalar) -> Option<Held> {
        self.0[self.position(scalar)?]
    }

    pub(super) fn find(&self, scalar: Scalar) -> Option<Register> {
        self.position(scalar).map(mask_register)
    }

    /// The register that holds `scalar`, if nothing else does.
    pub(super) fn find_unstored(&self, scalar: Scalar) -> Option<Register> {
        self.find(scalar)
            .filter(|_| self.get(scalar).is_some_and(|held| !held.is_stored))
    }

    /// The scalars that are nowhere else, each with the index of its register.
    pub(super) fn unstored(self) -> impl Iterator<Item = (usize, Scalar)> {
        let held = self.0.into_iter().enumerate();
        held.filter_map(|(index, held)| Some((index, held.filter(|it| !it.is_stored)?.scalar)))
    }

    pub(super) fn forget(&mut self, scalar: Scalar) {
        if let Some(index) = self.position(scalar) {
            self.0[index] = None;
        }
    }

    fn touch(&mut self, index: usize) {
        for (other, held) in self.0.iter_mut().enumerate() {
            if let Some(held) = held {
                held.age = if other == index {
                    0
                } else {
                    held.age.saturating_add(1)
                };
            }
        }
    }

    /// A free register, or else the one that has been unused for longest.
    fn victim(&self) -> usize {
        let age = |&index: &usize| self.0[index].map_or(u16::MAX, |held| held.age.into());
        (0..CACHED_MASKS).max_by_key(age).unwrap_or(0)
    }
}

/// The destination and the sources of `and`, `or` or `xor` of two scalars.
pub(super) fn logic(instruction: Instruction) -> Option<(Opcode, Scalar, [Scalar; 2])> {
    match instruction {
        Instruction::Arithmetic {
            opcode: opcode @ (Opcode::And | Opcode::Or | Opcode::Xor),
            dest: Guest::Scalar(dest),
            a: Guest::Scalar(a),
            b: Operand::Scalar(b),
            ..
        } => Some((opcode, dest, [a, b])),
        _ => None,
    }
}

impl Compiler<'_> {
    /// The register that holds `mask`. If none does it evicts one, which must not happen once an
    /// instruction has a refusal or has branched.
    pub(super) fn load_mask(&mut self, mask: Scalar) -> Register {
        if let Some(index) = self.deferred.masks.position(mask) {
            self.deferred.masks.touch(index);
            return mask_register(index);
        }
        let register = self.take_mask(mask, false, true);
        let location = self.locations.scalar(mask);
        let code = match location {
            Arg::Register(_) => VEX_Kmovw_kr_r32,
            _ => VEX_Kmovw_kr_km16,
        };
        self.asm.emit(code, (register, location));
        register
    }

    /// Puts the 16 bits of `mask` in a general register.
    pub(super) fn mask_as_number(&mut self, dest: Register, mask: Scalar) {
        if self.target.has_avx512 {
            let mask = self.load_mask(mask);
            self.asm.emit(VEX_Kmovw_r32_kr, (dest, mask));
        } else {
            self.extend_into(dest, self.locations.scalar(mask), Access::U16);
        }
    }

    /// A register that the caller will fill with the whole new value of `dest`.
    pub(super) fn new_mask(&mut self, dest: Scalar) -> Register {
        self.take_mask(dest, true, false)
    }

    fn take_mask(&mut self, scalar: Scalar, is_whole: bool, is_stored: bool) -> Register {
        self.deferred.masks.forget(scalar);
        let index = self.deferred.masks.victim();
        if let Some(evicted) = self.deferred.masks.0[index] {
            self.store_mask(evicted.scalar);
        }
        self.deferred.masks.0[index] = Some(Held {
            scalar,
            is_whole,
            is_stored,
            age: 0,
        });
        self.deferred.masks.touch(index);
        mask_register(index)
    }

    /// Brings a scalar's own location up to date.
    pub(super) fn store_mask(&mut self, scalar: Scalar) {
        let Some(register) = self.deferred.masks.find_unstored(scalar) else {
            return;
        };
        let location = self.locations.scalar(scalar);
        let code = match location {
            Arg::Register(_) => VEX_Kmovw_r32_kr,
            _ => VEX_Kmovd_m32_kr,
        };
        self.asm.emit(code, (location, register));
        for held in self.deferred.masks.0.iter_mut().flatten() {
            held.is_stored |= held.scalar == scalar;
        }
    }

    /// Compiles an instruction in the mask registers, if it combines a mask that is there into
    /// another mask. The way through a scalar and back would take twice as long.
    pub(super) fn combine_masks(&mut self, instruction: Instruction) -> Option<()> {
        let (opcode, dest, sources) = logic(instruction)?;
        let held = sources.map(|source| self.deferred.masks.get(source));
        let [a, b] = held.map(|held| held.is_some_and(|held| held.is_whole));
        if !self.plan().makes_mask || !(a || b) {
            return None;
        }
        let (code, is_whole) = match opcode {
            Opcode::And => (VEX_Kandw_kr_kr_kr, true),
            Opcode::Or => (VEX_Korw_kr_kr_kr, a && b),
            _ => (VEX_Kxorw_kr_kr_kr, a && b),
        };
        let [left, right] = sources.map(|source| self.load_mask(source));
        if !is_whole {
            sources.into_iter().for_each(|it| self.store_mask(it));
            self.scalar_arithmetic(opcode, dest, sources[0], sources[1].into());
        }
        let result = self.take_mask(dest, is_whole, !is_whole);
        self.asm.emit(code, (result, left, right));
        Some(())
    }
}
