//! Arithmetic. With a constant opcode each function here folds to the few host instructions that
//! it needs, which is how the fast engine specialises it.

use nyuzi_isa::{Kind, LANES, Opcode};

use super::float::FloatUnit;
use super::{ALL_LANES, Lanes};

/// The operations across lanes, for which compilers do not find the host's instructions.
pub(crate) trait CrossLane: Copy {
    /// Lane `i` is `lanes[indices[i] & 15]`.
    #[inline(always)]
    fn shuffle(self, lanes: &Lanes, indices: &Lanes) -> Lanes {
        indices.map(|index| lanes[index as usize % LANES])
    }

    /// The top bit of each lane.
    #[inline(always)]
    fn sign_bits(self, lanes: &Lanes) -> u16 {
        (0..LANES).fold(0, |bits, lane| bits | lanes[lane] >> 31 << lane) as u16
    }
}

/// Runs on any host.
#[derive(Clone, Copy)]
pub(crate) struct Portable;

impl CrossLane for Portable {}

#[inline(always)]
fn ones_if(truth: bool) -> u32 {
    if truth { u32::MAX } else { 0 }
}

/// `new` in the lanes of `mask`, and `old` in the others.
#[inline(always)]
pub(crate) fn blend(mask: u16, new: &Lanes, old: &Lanes) -> Lanes {
    let mut result = *old;
    for lane in 0..LANES {
        let enabled = u32::from(mask) & 1 << lane != 0;
        result[lane] = std::hint::select_unpredictable(enabled, new[lane], old[lane]);
    }
    result
}

/// What one lane computes. A comparison gives all ones or zero.
#[inline(always)]
fn lane<F: FloatUnit>(opcode: Opcode, a: u32, b: u32) -> u32 {
    let signed_a = a as i32;
    let signed_b = b as i32;
    match opcode {
        Opcode::Or => a | b,
        Opcode::And => a & b,
        Opcode::Xor => a ^ b,
        Opcode::AddI => a.wrapping_add(b),
        Opcode::SubI => a.wrapping_sub(b),
        Opcode::MullI => a.wrapping_mul(b),
        Opcode::MulhU => ((u64::from(a) * u64::from(b)) >> 32) as u32,
        Opcode::MulhI => ((i64::from(signed_a) * i64::from(signed_b)) >> 32) as u32,
        Opcode::Ashr => signed_a.wrapping_shr(b) as u32,
        Opcode::Shr => a.wrapping_shr(b),
        Opcode::Shl => a.wrapping_shl(b),
        Opcode::Clz => b.leading_zeros(),
        Opcode::Ctz => b.trailing_zeros(),
        Opcode::Move => b,
        Opcode::Sext8 => b as i8 as u32,
        Opcode::Sext16 => b as i16 as u32,
        // A scalar is the same in every lane.
        Opcode::Shuffle | Opcode::GetLane => a,
        Opcode::CmpEqI => ones_if(a == b),
        Opcode::CmpNeI => ones_if(a != b),
        Opcode::CmpGtI => ones_if(signed_a > signed_b),
        Opcode::CmpGeI => ones_if(signed_a >= signed_b),
        Opcode::CmpLtI => ones_if(signed_a < signed_b),
        Opcode::CmpLeI => ones_if(signed_a <= signed_b),
        Opcode::CmpGtU => ones_if(a > b),
        Opcode::CmpGeU => ones_if(a >= b),
        Opcode::CmpLtU => ones_if(a < b),
        Opcode::CmpLeU => ones_if(a <= b),
        Opcode::Ftoi => F::to_integer(b),
        Opcode::Itof => F::from_integer(b),
        Opcode::Reciprocal => F::reciprocal(b),
        Opcode::AddF => F::add(a, b),
        Opcode::SubF => F::subtract(a, b),
        Opcode::MulF => F::multiply(a, b),
        Opcode::CmpGtF => ones_if(F::rank(a) > F::rank(b)),
        Opcode::CmpGeF => ones_if(F::rank(a) >= F::rank(b)),
        Opcode::CmpLtF => ones_if(F::rank(a) < F::rank(b)),
        Opcode::CmpLeF => ones_if(F::rank(a) <= F::rank(b)),
        Opcode::CmpEqF => ones_if(F::rank(a) == F::rank(b)),
        Opcode::CmpNeF => ones_if(F::rank(a) != F::rank(b)),
    }
}

/// The result of an instruction in a scalar format.
#[inline(always)]
pub(crate) fn scalar<F: FloatUnit>(opcode: Opcode, a: u32, b: u32) -> u32 {
    match opcode.kind() {
        Kind::Compare => lane::<F>(opcode, a, b) & u32::from(ALL_LANES),
        _ => lane::<F>(opcode, a, b),
    }
}

/// The result of an instruction that writes a vector, before its mask is applied.
#[inline(always)]
pub(crate) fn vector<F: FloatUnit>(
    host: impl CrossLane,
    opcode: Opcode,
    a: &Lanes,
    b: &Lanes,
) -> Lanes {
    if matches!(opcode, Opcode::Shuffle) {
        return host.shuffle(a, b);
    }
    let mut lanes = [0; LANES];
    for index in 0..LANES {
        lanes[index] = lane::<F>(opcode, a[index], b[index]);
    }
    lanes
}

/// The result of an instruction that reads vectors and writes a scalar.
#[inline(always)]
pub(crate) fn reduce<F: FloatUnit>(
    host: impl CrossLane,
    opcode: Opcode,
    a: &Lanes,
    b: &Lanes,
) -> u32 {
    match opcode {
        Opcode::GetLane => a[b[LANES - 1] as usize % LANES],
        _ => host.sign_bits(&vector::<F>(host, opcode, a, b)).into(),
    }
}

/// The result of `movehi`.
pub(crate) fn move_high(value: u32) -> u32 {
    value << 13
}
