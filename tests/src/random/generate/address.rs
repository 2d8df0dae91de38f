//! The ways in which compilers and people work out an address.

use super::Generator;
use super::values::Spread;
use crate::random::operation::Opcode::{self, *};
use crate::random::program::{Access, Address, Program, Segment, Statement};
use crate::random::types::{Bank, Operand, Register, Type};

/// Pointers live only in the first registers of a bank: the two buffers', and one for working out
/// addresses. No pointer can then reach the output, however the shrinker cuts a program.
pub(super) const RESERVED_REGISTERS: usize = 3;
const CURSOR: usize = 2;

/// The byte at `start + index * stride` in an object.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reference {
    pub(super) object: usize,
    pub(super) start: u32,
    pub(super) index: Option<Register>,
    pub(super) stride: u32,
}

impl Generator {
    /// The register that points to a buffer.
    pub(super) fn buffer_register(&self, buffer: usize) -> Register {
        let bank = self.program.address_type(Segment::Global).bank();
        Register {
            bank,
            number: buffer,
        }
    }

    /// An index below `count` and how much it varies: uniform, consecutive or arbitrary.
    pub(super) fn index(&mut self, count: u32) -> (Register, Spread) {
        if self.chance(50) {
            return (self.consecutive_index(count), Spread::Varying);
        }
        let most = self.spread();
        (self.number_below(count, most), most)
    }

    fn consecutive_index(&mut self, count: u32) -> Register {
        let (id, bound) = self.linear_id();
        if bound <= count && self.chance(60) {
            let room = count - bound;
            return match self.rng.u32(..4) {
                0 => id,
                1 => {
                    let shift = self.rng.u32(..=room);
                    self.word(Add, id, shift)
                }
                2 => {
                    let shift = self.number_below(room + 1, Spread::Uniform);
                    self.word(Add, shift, id)
                }
                _ => self.word(Sub, count - 1, id),
            };
        }
        let shift = self.rng.i32(-20..20) as u32;
        let last = self.rng.u32(..count.min(bound + 20));
        let shifted = self.word(Add, id, shift);
        let raised = self.temporary(Max.on(Type::S32), [shifted.into(), 0.into()]);
        self.temporary(Min.on(Type::S32), [raised.into(), last.into()])
    }

    /// Works out the address of `place`, and describes an access to it.
    pub(super) fn access(&mut self, place: Reference, element: Type) -> Access {
        let object = &self.program.objects[place.object];
        let segment = object.segment;
        let stride = place.index.map_or(0, |_| place.stride);
        let known = 1 << (object.alignment | place.start | stride).trailing_zeros();
        Access {
            segment,
            element,
            alignment: self
                .choose([1, element.bytes(), element.bytes(), known])
                .min(known),
            address: self.address(place, segment),
        }
    }

    fn address(&mut self, place: Reference, segment: Segment) -> Address {
        let ty = self.program.address_type(segment);
        let start = i64::from(place.start);
        let Some(index) = place.index else {
            let base = self.base(place.object, ty);
            return Address {
                object: base.is_none().then_some(place.object),
                register: base,
                offset: start,
            };
        };
        // Part of the start goes into the register, at times so much that the constant is negative.
        let moved = self.choose([0, 0, place.start, place.start + place.stride]);
        let offset = self.offset(index, place.stride, moved, ty);
        let base = self.base(place.object, ty);
        Address {
            object: base.is_none().then_some(place.object),
            register: Some(base.map_or(offset, |base| self.advance(base, offset))),
            offset: start - i64::from(moved),
        }
    }

    /// A pointer to an object, or `None` to name it in the instruction.
    fn base(&mut self, object: usize, ty: Type) -> Option<Register> {
        let segment = self.program.objects[object].segment;
        if segment == Segment::Global {
            return Some(self.buffer_register(object));
        }
        (segment != Segment::Arg && self.chance(25)).then(|| {
            self.emit(Statement::Lda(cursor(ty), object));
            cursor(ty)
        })
    }

    /// `index * stride + extra` as an address-sized number.
    fn offset(&mut self, index: Register, stride: u32, extra: u32, ty: Type) -> Register {
        if ty == Type::U32 {
            return self.scale(index, stride, extra, ty);
        }
        match self.rng.u32(..4) {
            0 => {
                let wide = self.temporary(Cvt.between(ty, Type::U32), [index.into()]);
                self.scale(wide, stride, extra, ty)
            }
            // A 32-bit index that is negative in some lanes.
            1 => {
                let bias = self.rng.u32(..30);
                let biased = self.word(Sub, index, bias);
                let wide = self.temporary(Cvt.between(Type::S64, Type::S32), [biased.into()]);
                self.scale(wide, stride, extra + bias * stride, ty)
            }
            _ => {
                let narrow = self.scale(index, stride, extra, Type::U32);
                let source = self.choose([Type::U32, Type::S32]);
                self.temporary(Cvt.between(ty, source), [narrow.into()])
            }
        }
    }

    fn scale(&mut self, index: Register, stride: u32, extra: u32, ty: Type) -> Register {
        let index = Operand::from(index);
        let scaled = match self.rng.u32(..4) {
            0 => return self.temporary(Mad.on(ty), [index, stride.into(), extra.into()]),
            1 | 2 if stride.is_power_of_two() => {
                self.temporary(Shl.on(ty), [index, stride.ilog2().into()])
            }
            _ => self.temporary(Mul.on(ty), [index, stride.into()]),
        };
        match extra {
            0 => scaled,
            _ => self.temporary(Add.on(ty), [scaled.into(), extra.into()]),
        }
    }

    /// Points the cursor at `base + offset`.
    fn advance(&mut self, base: Register, offset: Register) -> Register {
        let ty = base.bank.unsigned_type();
        let cursor = cursor(ty);
        let steps: Vec<(Opcode, [Register; 2])> = match self.rng.u32(..12) {
            // From the other buffer, by an offset that is as wide as a pointer.
            0 if base != cursor => {
                let other = self.buffer_register(Program::INPUT + Program::OUTPUT - base.number);
                vec![
                    (Sub, [base, other]),
                    (Add, [cursor, offset]),
                    (Add, [other, cursor]),
                ]
            }
            // By an offset that is not made from 32-bit values.
            1 if base.bank == Bank::Double => {
                let detour = self.value(Bank::Double, Spread::Varying).register;
                let back = self.temporary(Sub.on(ty), [offset.into(), detour.into()]);
                let whole = self.temporary(Add.on(ty), [back.into(), detour.into()]);
                vec![(Add, [base, whole])]
            }
            2..5 => vec![(Add, [offset, base])],
            _ => vec![(Add, [base, offset])],
        };
        for (opcode, sources) in steps {
            self.emit(Statement::Compute(
                opcode.on(ty),
                cursor,
                sources.map(Into::into).into(),
            ));
        }
        cursor
    }
}

fn cursor(ty: Type) -> Register {
    Register {
        bank: ty.bank(),
        number: CURSOR,
    }
}
