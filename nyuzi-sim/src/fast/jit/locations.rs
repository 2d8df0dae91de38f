//! Register allocation: where a guest thread's registers live while compiled code runs.
//!
//! The most used ones stay in host registers from entry to exit, and the others in [`Registers`].

use std::cmp::Reverse;
use std::mem::offset_of;

use iced_x86::Register::{
    self, EDI, EDX, ESI, R8D, R9D, R10D, R11D, R12, R13, R14D, R15D, RBP, RBX, YMM0, ZMM0, ZMM31,
};
use nyuzi_isa::{Register as Guest, Scalar, Vector};

use super::anchors::Addressing;
use super::assembler::{Arg, at};
use super::operands::{destination, mask, sources};
use super::plan::Plan;
use super::strategy::Strategy;
use super::{Site, Target};
use crate::semantics::{Lanes, Registers};

/// Points at the thread's scalars. `rax` and `rcx` are free for any instruction's own use.
pub(super) const REGISTERS: Register = RBX;
pub(super) const WORKSPACE: Register = RBP;
pub(super) const PAGE_TABLE: Register = R12;
/// Holds `Counts` plus a bias, with which it turns negative when the budget is spent.
pub(super) const COUNTS: Register = R13;
/// In a region that has raw vectors, a bit for each that is so now.
pub(super) const RAW_VECTORS: Register = R15D;
/// With AVX-512, how many masked instructions have had each lane enabled.
pub(super) const LANE_COUNTS: Register = ZMM31;

/// The last one is [`RAW_VECTORS`].
const FOR_SCALARS: [Register; 9] = [EDX, ESI, EDI, R8D, R9D, R10D, R11D, R14D, R15D];
/// The first vector registers are free for any instruction's own use.
const TEMPORARIES: usize = 4;

impl Target {
    /// How many host registers a vector takes.
    pub(super) fn parts(self) -> usize {
        if self.has_avx512 { 1 } else { 2 }
    }

    pub(super) fn part_bytes(self) -> usize {
        size_of::<Lanes>() / self.parts()
    }

    pub(super) fn vector_register(self, number: usize) -> Register {
        (if self.has_avx512 { ZMM0 } else { YMM0 }) + number as u32
    }

    fn room_for_vectors(self) -> usize {
        (if self.has_avx512 { 31 } else { 16 } - TEMPORARIES) / self.parts()
    }
}

/// How some code uses each scalar and each vector.
#[derive(Default)]
pub(super) struct Usage {
    uses: [[u64; 32]; 2],
    is_written: [[bool; 32]; 2],
}

impl Usage {
    pub(super) fn add(&mut self, site: &Site, plan: &Plan) {
        let instruction = site.instruction;
        let is_inline = matches!(plan.strategy, Strategy::Inline | Strategy::Previewed);
        let runs = if is_inline { site.runs } else { 0 };
        // An anchor stands in for the base, which is the first source.
        let is_anchored = matches!(plan.addressing, Addressing::Follows | Addressing::Standing);
        let sources = sources(instruction).skip(is_anchored.into());
        let index = |register: Guest| (usize::from(register.is_vector()), register.number());
        for (file, number) in sources.chain(mask(instruction).map(Guest::from)).map(index) {
            self.uses[file][usize::from(number)] += runs;
        }
        if let Some((file, number)) = destination(instruction).map(index) {
            self.uses[file][usize::from(number)] += runs;
            self.is_written[file][usize::from(number)] = true;
        }
    }

    /// The rank of each of the `room` most used registers that have more than `least` uses.
    fn rank(uses: &[u64; 32], room: usize, least: u64) -> [Option<usize>; 32] {
        let mut numbers: Vec<usize> = (0..32).filter(|&number| uses[number] > least).collect();
        numbers.sort_by_key(|&number| Reverse(uses[number]));
        let mut ranks = [None; 32];
        for (rank, number) in numbers.into_iter().take(room).enumerate() {
            ranks[number] = Some(rank);
        }
        ranks
    }
}

/// A scalar or a part of a vector that lives in a host register.
pub(super) struct Resident {
    pub(super) register: Register,
    pub(super) memory: Arg,
    pub(super) is_vector: bool,
    pub(super) is_written: bool,
}

pub(super) struct Locations {
    target: Target,
    scalars: [Option<usize>; 32],
    vectors: [Option<usize>; 32],
    is_written: [[bool; 32]; 2],
}

impl Locations {
    /// A resident is stored and loaded at each of the `crossings` into other code, so a register
    /// with fewer uses than that stays in memory.
    pub(super) fn choose(
        usage: &Usage,
        crossings: u64,
        has_raw_vectors: bool,
        target: Target,
    ) -> Self {
        let [scalars, vectors] = &usage.uses;
        let room_for_scalars = FOR_SCALARS.len() - usize::from(has_raw_vectors);
        Self {
            target,
            scalars: Usage::rank(scalars, room_for_scalars, 2 * crossings),
            vectors: Usage::rank(vectors, target.room_for_vectors(), 2 * crossings),
            is_written: usage.is_written,
        }
    }

    pub(super) fn scalar(&self, scalar: Scalar) -> Arg {
        self.scalars[usize::from(scalar.0)].map_or(Self::scalar_in_memory(scalar), |rank| {
            FOR_SCALARS[rank].into()
        })
    }

    pub(super) fn vector(&self, vector: Vector, part: usize) -> Arg {
        let target = self.target;
        match self.vectors[usize::from(vector.0)] {
            Some(rank) => {
                (target.vector_register(TEMPORARIES + rank * target.parts() + part)).into()
            }
            None => Self::vector_in_memory(vector).plus(part * target.part_bytes()),
        }
    }

    fn scalar_in_memory(scalar: Scalar) -> Arg {
        at(REGISTERS, i32::from(scalar.0) * 4)
    }

    /// Where a vector lies, relative to [`REGISTERS`].
    pub(super) fn vector_offset(vector: Vector) -> i32 {
        let offset = offset_of!(Registers, vectors) + usize::from(vector.0) * size_of::<Lanes>();
        offset as i32 - offset_of!(Registers, scalars) as i32
    }

    pub(super) fn vector_in_memory(vector: Vector) -> Arg {
        at(REGISTERS, Self::vector_offset(vector))
    }

    pub(super) fn residents(&self) -> Vec<Resident> {
        let mut residents = Vec::new();
        for number in 0..32 {
            let mut add = |location: Arg, memory, is_vector| {
                residents.extend(location.register().map(|register| Resident {
                    register,
                    memory,
                    is_vector,
                    is_written: self.is_written[usize::from(is_vector)][usize::from(number)],
                }));
            };
            let scalar = Scalar(number);
            let vector = Vector(number);
            add(self.scalar(scalar), Self::scalar_in_memory(scalar), false);
            for part in 0..self.target.parts() {
                let memory = Self::vector_in_memory(vector).plus(part * self.target.part_bytes());
                add(self.vector(vector, part), memory, true);
            }
        }
        residents
    }
}
