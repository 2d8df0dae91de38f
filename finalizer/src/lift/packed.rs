//! Packed and multimedia instructions, one element at a time.

use hsail::{Instruction, Opcode, Operand};
use smallvec::{SmallVec, smallvec};

use super::float::{flush_if, format_of};
use super::integer::{integer_of, order_of};
use super::registers::{Words, ir_type};
use super::{Lifted, Lifter, Refusal};
use crate::ir::{Direction, FloatOp, Format, Order, Type, Val};
use crate::library::bits::multiply_high;

use crate::library::saturation;

/// Each in a word or a wide value, and extended as its type demands.
type Elements<'b> = SmallVec<[Val<'b>; 16]>;

impl<'b> Lifter<'b> {
    /// A type that is not packed has one element.
    fn read_elements(&self, operand: &Operand, ty: hsail::Type) -> Elements<'b> {
        let words = self.registers.read_words(operand, ty);
        let bits = ty.element().bits();
        let element = |index: u32| {
            let word = (index * bits / 32) as usize;
            match bits {
                64 => words[word].pair(words[word + 1]),
                _ => (words[word] >> (index * bits % 32)).extend_from(bits, ty.is_signed()),
            }
        };
        (0..ty.element_count()).map(element).collect()
    }

    /// Truncates each element to its size.
    fn write_elements(&self, operand: &Operand, ty: hsail::Type, elements: &[Val<'b>]) {
        let bits = ty.element().bits();
        let join = |parts: &[Val<'b>]| {
            (0..)
                .zip(parts)
                .fold(self.builder.word(0), |word, (index, part)| {
                    word | (part.resize(Type::Word, false).extend_from(bits, false)
                        << (index * bits))
                })
        };
        let words: Words<'b> = match bits {
            64 => elements
                .iter()
                .flat_map(|it| [it.low(), it.high()])
                .collect(),
            _ => elements.chunks(32 / bits as usize).map(join).collect(),
        };
        self.registers.write_words(operand, &words);
    }

    pub(super) fn lift_packed(&self, instruction: &Instruction) -> Lifted {
        use Opcode::*;
        let elements = match instruction.opcode {
            Shuffle | UnpackHi | UnpackLo | Pack | Unpack | Cmov => self.rearrange(instruction),
            Lerp | Sad | SadHi | PackCvt | UnpackCvt => self.lift_multimedia(instruction),
            _ => self.lift_elementwise(instruction)?,
        };
        self.write_elements(&instruction.operands[0], instruction.ty, &elements);
        Ok(())
    }

    fn lift_elementwise(&self, instruction: &Instruction) -> Lifted<Elements<'b>> {
        let opcode = instruction.opcode;
        let packing = instruction.packing;
        let ty = if opcode == Opcode::Cmp {
            instruction.source_type
        } else {
            instruction.ty
        };
        let read = |(index, operand)| match (opcode, index) {
            (Opcode::Shl | Opcode::Shr, 1) => self.read_elements(operand, hsail::Type::U32),
            _ if packing.is_scalar(index) => smallvec![self.read_elements(operand, ty)[0]],
            _ => self.read_elements(operand, ty),
        };
        let sources: Vec<Elements<'b>> = instruction.operands[1..]
            .iter()
            .enumerate()
            .map(read)
            .collect();
        // If all sources are scalar, the destination keeps its other elements.
        let mut results = self.read_elements(&instruction.operands[0], instruction.ty);
        let count = sources.iter().map(|source| source.len()).max().unwrap_or(0);
        let element = ty.element();
        for (index, result) in results[..count].iter_mut().enumerate() {
            let pick = |source: &Elements<'b>| {
                flush_if(
                    instruction.ftz,
                    format_of(element),
                    source[index % source.len()],
                )
            };
            let own: Words<'b> = sources.iter().map(pick).collect();
            *result = if opcode == Opcode::Cmp {
                let holds = self.compare(instruction.compare, element, own[0], own[1]);
                holds.select(result.like(-1), 0)
            } else if element.is_float() {
                self.compute_float(instruction, &own)?
            } else {
                compute_integer(instruction, own[0], own[own.len() - 1])?
            };
        }
        Ok(results)
    }

    fn rearrange(&self, instruction: &Instruction) -> Elements<'b> {
        let ty = instruction.ty;
        let source_type = instruction.source_type;
        let read = |index: usize, ty| self.read_elements(&instruction.operands[index], ty);
        let word = |index: usize| read(index, hsail::Type::U32)[0];
        let count = ty.element_count() as usize;
        match instruction.opcode {
            Opcode::Shuffle => {
                let halves = [read(1, ty), read(2, ty)];
                let choices = word(3);
                let choose = |index: usize| {
                    element_at(
                        &halves[2 * index / count],
                        choices >> (index as u32 * count.ilog2()),
                    )
                };
                (0..count).map(choose).collect()
            }
            Opcode::UnpackLo | Opcode::UnpackHi => {
                let first = if instruction.opcode == Opcode::UnpackHi {
                    count / 2
                } else {
                    0
                };
                let pairs = read(1, ty).into_iter().zip(read(2, ty)).skip(first);
                pairs.flat_map(<[Val<'b>; 2]>::from).take(count).collect()
            }
            Opcode::Pack => {
                let new = read(2, source_type)[0].resize(ir_type(ty.element()), ty.is_signed());
                let place = word(3) & (count as u32 - 1);
                let replace = |(index, old): (u32, Val<'b>)| old.unless(place.eq(index), new);
                (0..).zip(read(1, ty)).map(replace).collect()
            }
            Opcode::Unpack => {
                let element = element_at(&read(1, source_type), word(2));
                smallvec![element.resize(ir_type(ty), ty.is_signed())]
            }
            _ => {
                let [conditions, if_set, if_clear] = [1, 2, 3].map(|index| read(index, ty));
                let choose = |at: usize| conditions[at].ne(0).select(if_set[at], if_clear[at]);
                (0..count).map(choose).collect()
            }
        }
    }

    fn lift_multimedia(&self, instruction: &Instruction) -> Elements<'b> {
        let ty = instruction.ty;
        let source_type = instruction.source_type;
        let read = |index: usize, ty| self.read_elements(&instruction.operands[index], ty);
        let nearest = Direction::NearestEven;
        match instruction.opcode {
            Opcode::Lerp => {
                let [x, y, up] = [1, 2, 3].map(|index| read(index, ty));
                (0..4)
                    .map(|at| (x[at] + y[at] + (up[at] & 1)) >> 1)
                    .collect()
            }
            Opcode::PackCvt => {
                let op = FloatOp::ToInteger(integer_of(hsail::Type::U8), nearest);
                let convert = |index| self.float(Format::Single, op, &read(index, source_type));
                (1..=4).map(convert).collect()
            }
            Opcode::UnpackCvt => {
                let byte = element_at(&read(1, source_type), read(2, hsail::Type::U32)[0]);
                let op = FloatOp::FromInteger(integer_of(hsail::Type::U8), nearest);
                smallvec![self.float(Format::Single, op, &[byte])]
            }
            // The sum of differences goes to the highest element, which for `sad` is the only one.
            _ => {
                let mut sums = read(3, ty);
                let last = sums.len() - 1;
                for (x, y) in read(1, source_type).into_iter().zip(read(2, source_type)) {
                    sums[last] =
                        sums[last] + (x.max(y, Order::Unsigned) - x.min(y, Order::Unsigned));
                }
                sums
            }
        }
    }
}

/// The index wraps at the number of elements.
fn element_at<'b>(elements: &[Val<'b>], index: Val<'b>) -> Val<'b> {
    let (lower, upper) = elements.split_at(elements.len() / 2);
    if lower.is_empty() {
        return upper[0];
    }
    let is_upper = (index & lower.len() as u32).ne(0);
    is_upper.select(element_at(upper, index), element_at(lower, index))
}

fn compute_integer<'b>(instruction: &Instruction, x: Val<'b>, y: Val<'b>) -> Lifted<Val<'b>> {
    use Opcode::*;
    let ty = instruction.ty.element();
    let bits = ty.bits();
    let is_signed = ty.is_signed();
    let saturates = instruction.packing.saturates();
    Ok(match instruction.opcode {
        Add if saturates => saturation::add(x, y, bits, is_signed),
        Sub if saturates => saturation::subtract(x, y, bits, is_signed),
        Mul if saturates => saturation::multiply(x, y, bits, is_signed),
        Add => x + y,
        Sub => x - y,
        Mul => x * y,
        MulHi if bits < 32 => (x * y) >> bits,
        MulHi => multiply_high(x, y, is_signed),
        Neg => -x,
        Abs => x.negate_if(x.sign()),
        Min => x.min(y, order_of(ty)),
        Max => x.max(y, order_of(ty)),
        Shl => x << (y & (bits - 1)),
        Shr => x.shift_right(y & (bits - 1), is_signed),
        _ => return Err(Refusal::Unsupported),
    })
}
