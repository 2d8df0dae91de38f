//! The instructions that compute one value from others, and what each of them means.
//!
//! Integers are worked out as exact numbers and then wrapped, so that one rule serves all widths.

use std::cmp::Ordering;
use std::fmt;

use super::types::{Type, keyword};

/// The result of float arithmetic that is some NaN. HSAIL does not say which, so only other float
/// instructions may look at it. No real `$s` value equals it.
pub(super) const ANY_NAN: u64 = 1 << 32 | 0x7fc0_0000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Opcode {
    Abs,
    Add,
    And,
    BitExtract,
    BitInsert,
    BitMask,
    BitRev,
    BitSelect,
    Borrow,
    Carry,
    Cmov,
    Cmp(Relation),
    Combine,
    Cvt,
    Div,
    FirstBit,
    LastBit,
    Mad,
    Mad24,
    Mad24Hi,
    Max,
    Min,
    Mov,
    Mul,
    Mul24,
    Mul24Hi,
    MulHi,
    Neg,
    Not,
    Or,
    PopCount,
    Rem,
    /// `cvt` from a float to an integer.
    Round {
        direction: Direction,
        saturate: bool,
    },
    Shl,
    Shr,
    Sub,
    Xor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Direction {
    Near,
    Zero,
    Up,
    Down,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Relation {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Equ,
    Neu,
    Ltu,
    Leu,
    Gtu,
    Geu,
    Num,
    Nan,
}

impl Relation {
    pub(super) const ORDERED: [Self; 6] =
        [Self::Eq, Self::Ne, Self::Lt, Self::Le, Self::Gt, Self::Ge];
    pub(super) const FLOAT_ONLY: [Self; 8] = [
        Self::Equ,
        Self::Neu,
        Self::Ltu,
        Self::Leu,
        Self::Gtu,
        Self::Geu,
        Self::Num,
        Self::Nan,
    ];

    fn holds(self, order: Option<Ordering>) -> bool {
        let Some(order) = order else {
            return self != Self::Num && Self::FLOAT_ONLY.contains(&self);
        };
        match self {
            Self::Eq | Self::Equ => order.is_eq(),
            Self::Ne | Self::Neu => order.is_ne(),
            Self::Lt | Self::Ltu => order.is_lt(),
            Self::Le | Self::Leu => order.is_le(),
            Self::Gt | Self::Gtu => order.is_gt(),
            Self::Ge | Self::Geu => order.is_ge(),
            Self::Num => true,
            Self::Nan => false,
        }
    }
}

/// An opcode with its types. Most opcodes have one type, which is then in both fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Operation {
    pub(super) opcode: Opcode,
    pub(super) result: Type,
    pub(super) source: Type,
}

impl Opcode {
    /// The operation on one type.
    pub(super) fn on(self, ty: Type) -> Operation {
        self.between(ty, ty)
    }

    /// The operation on two types, given in HSAIL's order.
    pub(super) fn between(self, result: Type, source: Type) -> Operation {
        Operation {
            opcode: self,
            result,
            source,
        }
    }
}

impl Operation {
    /// The types of the source operands.
    pub(super) fn source_types(self) -> Vec<Type> {
        use Opcode::*;
        let ty = self.source;
        match self.opcode {
            Abs | BitRev | Cvt | FirstBit | LastBit | Mov | Neg | Not | PopCount => vec![ty],
            Round { .. } => vec![ty],
            BitSelect | Mad | Mad24 | Mad24Hi => vec![ty; 3],
            BitExtract => vec![ty, Type::U32, Type::U32],
            BitInsert => vec![ty, ty, Type::U32, Type::U32],
            BitMask => vec![Type::U32; 2],
            Cmov => vec![Type::B1, ty, ty],
            Shl | Shr => vec![ty, Type::U32],
            _ => vec![ty; 2],
        }
    }

    /// The result for these source bits, or `None` where HSAIL leaves it undefined.
    pub(super) fn apply(self, sources: &[u64]) -> Option<u64> {
        if self.opcode == Opcode::Cmov {
            return Some(sources[if sources[0] == 1 { 1 } else { 2 }]);
        }
        if self.source == Type::F32 {
            let float = |bits: u64| f32::from_bits(bits as u32);
            return self.apply_float(float(sources[0]), float(sources[sources.len() - 1]));
        }
        let mut numbers = [0; 4];
        for ((number, &bits), ty) in numbers.iter_mut().zip(sources).zip(self.source_types()) {
            if ty.bits() < 64 && bits == ANY_NAN {
                return None;
            }
            *number = ty.number(bits);
        }
        let [a, b, ..] = numbers;
        Some(match self.opcode {
            Opcode::Cmp(relation) => self.truth(relation.holds(Some(a.cmp(&b)))),
            Opcode::Cvt if self.result == Type::B1 => u64::from(a != 0),
            Opcode::Cvt if self.result == Type::F32 => (a as f32).to_bits().into(),
            _ => self.result.wrap(self.apply_integer(numbers)?),
        })
    }

    fn apply_integer(self, [a, b, c, d]: [i128; 4]) -> Option<i128> {
        use Opcode::*;
        let ty = self.source;
        let bits = i128::from(ty.bits());
        let unsigned = |number: i128| number.rem_euclid(1 << bits);
        let is_set = |number: i128, bit: i128| number >> bit & 1 == 1;
        let field = |offset: i128, width: i128| {
            let (offset, width) = (offset % bits, width % bits);
            (offset + width <= bits).then_some(((1 << width) - 1) << offset)
        };
        let (least, greatest) = ty.bounds();
        let fits_24 = |number| (least >> 8..=greatest >> 8).contains(&number);
        Some(match self.opcode {
            Abs => a.abs(),
            Add => a + b,
            And => a & b,
            BitExtract => {
                let value = (a & field(b, c)?) >> (b % bits);
                let width = c % bits;
                let is_negative = ty.is_signed() && width > 0 && is_set(value, width - 1);
                value - (i128::from(is_negative) << width)
            }
            BitInsert => a & !field(c, d)? | b << (c % bits) & field(c, d)?,
            BitMask => field(a, b)?,
            BitRev => (0..bits).fold(0, |reversed, bit| reversed << 1 | a >> bit & 1),
            BitSelect => b & a | c & !a,
            Borrow => (unsigned(a) < unsigned(b)).into(),
            Carry => (unsigned(a) + unsigned(b)) >> bits,
            Combine => b << 32 | a,
            Cvt | Mov => a,
            Div => a.checked_div(b).filter(|&quotient| quotient <= greatest)?,
            FirstBit => (0..bits)
                .find(|skipped| is_set(a, bits - 1 - skipped) != (a < 0))
                .unwrap_or(-1),
            LastBit => (0..bits).find(|&bit| is_set(a, bit)).unwrap_or(-1),
            Mad24 | Mad24Hi | Mul24 | Mul24Hi if ![a, b, c].into_iter().all(fits_24) => {
                return None;
            }
            Mad | Mad24 | Mul | Mul24 => a.wrapping_mul(b).wrapping_add(c),
            Mad24Hi | Mul24Hi | MulHi => (a.wrapping_mul(b) >> bits) + c,
            Max => a.max(b),
            Min => a.min(b),
            Neg => -a,
            Not => !a,
            Or => a | b,
            PopCount => a.count_ones().into(),
            Rem => a.checked_rem(b)?,
            Shl => a << (b % bits),
            Shr => a >> (b % bits),
            Sub => a - b,
            Xor => a ^ b,
            Cmov | Cmp(_) | Round { .. } => unreachable!("{self} is not integer arithmetic"),
        })
    }

    fn apply_float(self, a: f32, b: f32) -> Option<u64> {
        let bits = |result: f32| match result.is_nan() {
            true => ANY_NAN,
            false => result.to_bits().into(),
        };
        Some(match self.opcode {
            Opcode::Add => bits(a + b),
            Opcode::Sub => bits(a - b),
            Opcode::Mul => bits(a * b),
            Opcode::Cmp(relation) => self.truth(relation.holds(a.partial_cmp(&b))),
            Opcode::Cvt => u64::from(a != 0.0),
            Opcode::Round {
                direction,
                saturate,
            } => {
                let whole = match direction {
                    Direction::Near => a.round_ties_even(),
                    Direction::Zero => a.trunc(),
                    Direction::Up => a.ceil(),
                    Direction::Down => a.floor(),
                } as i128;
                let (least, greatest) = self.result.bounds();
                let clamped = whole.clamp(least, greatest);
                let is_defined = saturate || (clamped == whole && !a.is_nan());
                is_defined.then(|| self.result.wrap(clamped))?
            }
            _ => unreachable!("{self} is not float arithmetic"),
        })
    }

    /// The result of a comparison.
    fn truth(self, holds: bool) -> u64 {
        match self.result {
            Type::F32 => f32::from(holds).to_bits().into(),
            ty => ty.wrap(-i128::from(holds)),
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Opcode::*;
        let Self { result, source, .. } = self;
        match self.opcode {
            Cmp(relation) => write!(f, "cmp_{}_{result}_{source}", keyword(relation)),
            Combine => write!(f, "combine_v2_{result}_{source}"),
            Cvt | FirstBit | LastBit | PopCount => {
                write!(f, "{}_{result}_{source}", keyword(self.opcode))
            }
            Round {
                direction,
                saturate,
            } => {
                let suffix = if saturate { "_sat" } else { "" };
                write!(f, "cvt_{}i{suffix}_{result}_{source}", keyword(direction))
            }
            opcode => write!(f, "{}_{result}", keyword(opcode)),
        }
    }
}
