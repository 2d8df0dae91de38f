//! Integer and bit instructions.

use hsail::{Instruction, Opcode};

use super::{Lifted, Lifter, Refusal};
use crate::ir::{Integer, Math, Order, Type, Val};
use crate::library::bits::{low_bits, multiply_high, population_count, reverse_bits};

pub(super) fn order_of(ty: hsail::Type) -> Order {
    if ty.is_signed() {
        Order::Signed
    } else {
        Order::Unsigned
    }
}

pub(super) fn integer_of(ty: hsail::Type) -> Integer {
    Integer {
        is_signed: ty.is_signed(),
        bits: ty.bits() as u8,
    }
}

impl<'b> Lifter<'b> {
    pub(super) fn lift_integer(&self, instruction: &Instruction) -> Lifted<Val<'b>> {
        let read = |index: usize, ty| self.registers.read(&instruction.operands[index], ty);
        self.lift_integer_from(instruction, read)
    }

    /// `read` gives the operand at an index, as a value of a type.
    pub(super) fn lift_integer_from(
        &self,
        instruction: &Instruction,
        read: impl Fn(usize, hsail::Type) -> Val<'b>,
    ) -> Lifted<Val<'b>> {
        use Opcode::*;
        let ty = instruction.ty;
        let is_signed = ty.is_signed();
        let source = |index: usize| read(index, ty);
        let count = |index: usize| read(index, hsail::Type::U32);
        let scanned = || read(1, instruction.source_type);
        Ok(match instruction.opcode {
            Add => source(1) + source(2),
            Sub => source(1) - source(2),
            // The 24-bit forms are undefined for operands out of range.
            Mul | Mul24 => source(1) * source(2),
            Mad | Mad24 => source(1) * source(2) + source(3),
            MulHi | Mul24Hi => multiply_high(source(1), source(2), is_signed),
            Mad24Hi => multiply_high(source(1), source(2), is_signed) + source(3),
            Div => self
                .builder
                .math(Math::Divide(integer_of(ty)), &[source(1), source(2)]),
            Rem => self
                .builder
                .math(Math::Remainder(integer_of(ty)), &[source(1), source(2)]),
            Neg => -source(1),
            Abs => source(1).unless(source(1).lt_signed(0), -source(1)),
            Min => source(1).min(source(2), order_of(ty)),
            Max => source(1).max(source(2), order_of(ty)),
            Carry => (source(1) + source(2)).lt(source(1)).to_number(Type::Word),
            Borrow => source(1).lt(source(2)).to_number(Type::Word),
            Shl => source(1) << count(2),
            Shr => source(1).shift_right(count(2), is_signed),
            And => source(1) & source(2),
            Or => source(1) | source(2),
            Xor => source(1) ^ source(2),
            Not => !source(1),
            Cmov => read(1, hsail::Type::B1).select(source(2), source(3)),
            PopCount => population_count(scanned()),
            BitRev => reverse_bits(source(1)),
            BitSelect => select_bits(source(1), source(2), source(3)),
            BitMask => {
                low_bits(
                    self.builder.constant(super::registers::ir_type(ty), 0),
                    count(2),
                ) << count(1)
            }
            BitInsert => {
                let field = low_bits(source(1), count(4)) << count(3);
                select_bits(field, source(2) << count(3), source(1))
            }
            BitExtract => extract_bits(source(1), count(2), count(3), is_signed),
            BitAlign => (source(1).pair(source(2)) >> (source(3) & 31)).low(),
            ByteAlign => (source(1).pair(source(2)) >> ((source(3) & 3) << 3)).low(),
            FirstBit if instruction.source_type.is_signed() => {
                first_bit(scanned() ^ scanned().sign())
            }
            FirstBit => first_bit(scanned()),
            LastBit => scanned().trailing_zeros().unless(scanned().eq(0), -1),
            _ => return Err(Refusal::Unsupported),
        })
    }
}

fn select_bits<'b>(mask: Val<'b>, if_set: Val<'b>, if_clear: Val<'b>) -> Val<'b> {
    ((if_set ^ if_clear) & mask) ^ if_clear
}

fn extract_bits<'b>(x: Val<'b>, offset: Val<'b>, width: Val<'b>, is_signed: bool) -> Val<'b> {
    let shifted = x.shift_right(offset, is_signed);
    if !is_signed {
        return shifted & low_bits(x, width);
    }
    let is_empty = (width & (x.ty().bits() - 1)).eq(0);
    (shifted << -width).sar(-width).unless(is_empty, 0)
}

fn first_bit(x: Val<'_>) -> Val<'_> {
    x.leading_zeros().unless(x.eq(0), -1)
}
