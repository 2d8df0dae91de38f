//! Which bits of a result are certainly zero. Alignments and ranges both follow from that.

use super::{Function, Op, Type, Value};

pub(super) fn known_zero(function: &Function, op: Op, ty: Type, args: &[Value]) -> u64 {
    !(possibly_set(function, op, ty, args) & ty.ones())
}

fn possibly_set(function: &Function, op: Op, ty: Type, args: &[Value]) -> u64 {
    let set = |index: usize| !function[args[index]].known_zero;
    let count = || Some(function.as_constant(args[1])? as u32 % ty.bits());
    let multiple_of = |zeros: u32| u64::MAX.checked_shl(zeros).unwrap_or(0);
    match op {
        Op::Const(bits) => bits,
        Op::And => set(0) & set(1),
        Op::Or | Op::Xor => set(0) | set(1),
        Op::Select => set(1) | set(2),
        Op::Add => {
            up_to(set(0).checked_add(set(1))) & multiple_of((set(0) | set(1)).trailing_zeros())
        }
        Op::Sub => multiple_of((set(0) | set(1)).trailing_zeros()),
        Op::Mul => {
            let zeros = set(0).trailing_zeros() + set(1).trailing_zeros();
            up_to(set(0).checked_mul(set(1))) & multiple_of(zeros)
        }
        Op::MulHighUnsigned => up_to(Some((set(0) * set(1)) >> 32)),
        Op::Shl => count().map_or(multiple_of(set(0).trailing_zeros()), |by| set(0) << by),
        Op::Shr => count().map_or(up_to(Some(set(0))), |by| set(0) >> by),
        Op::Sar => count().map_or(u64::MAX, |by| (ty.signed(set(0)) >> by) as u64),
        Op::LeadingZeros | Op::TrailingZeros => 127,
        Op::Pair => set(0) | set(1) << 32,
        Op::Low | Op::ReadLane | Op::Shuffle => set(0),
        Op::High => set(0) >> 32,
        Op::LaneId => 15,
        Op::Ballot | Op::WavefrontMask | Op::CallerMask => 0xffff,
        Op::Load(access) => u64::MAX >> (64 - 8 * access.bytes),
        Op::ScalarLoad(bytes) => u64::MAX >> (64 - 8 * bytes),
        Op::ArgumentTarget(_, align) => multiple_of(align.trailing_zeros()),
        Op::MultipleOf(factor) => multiple_of(factor.trailing_zeros()),
        _ => u64::MAX,
    }
}

/// The bits that a number no greater than `limit` can have.
fn up_to(limit: Option<u64>) -> u64 {
    limit.map_or(u64::MAX, |limit| {
        u64::MAX.checked_shr(limit.leading_zeros()).unwrap_or(0)
    })
}
