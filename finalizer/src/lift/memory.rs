//! Loads and stores, as accesses of at most a word each.

use hsail::{Address, Instruction, Operand, Segment};
use nyuzi_isa::LANES;
use nyuzi_isa::convention::register;

use super::address::is_private;
use super::registers::{Words, elements};
use super::{Lifted, Lifter, Refusal};
use crate::ir::{Access, Op, Type, Val};
use crate::library::bits::low_bits;

/// Where the pieces of an access lie.
#[derive(Clone, Copy)]
enum Place<'b> {
    /// From this device address on.
    Device(Val<'b>),
    /// From this offset on in interleaved private memory, where no piece crosses a word.
    Interleaved(Val<'b>),
    /// From this offset on in the kernel's arguments, where no piece crosses a word.
    Argument(u32),
}

/// The accesses that an instruction makes, one after the other.
struct Pieces {
    access: Access,
    count: u32,
}

impl Pieces {
    fn of(instruction: &Instruction) -> Self {
        let element_bytes = instruction.ty.bytes();
        let bytes = element_bytes.min(4);
        let align = instruction.alignment.clamp(1, bytes);
        Self {
            access: Access {
                bytes: bytes as u8,
                align: align as u8,
            },
            count: elements(&instruction.operands[0]).len() as u32 * element_bytes / bytes,
        }
    }

    fn bytes(&self) -> u32 {
        self.access.bytes.into()
    }

    fn offsets(&self) -> impl Iterator<Item = u32> + '_ {
        (0..self.count).map(|index| index * self.bytes())
    }
}

const WHOLE_WORD: Access = Access { bytes: 4, align: 4 };

impl<'b> Lifter<'b> {
    pub(super) fn lift_load(&self, instruction: &Instruction) -> Lifted {
        let (destination, ty) = (&instruction.operands[0], instruction.ty);
        let pieces = Pieces::of(instruction);
        let place = self.place(instruction, &pieces)?;
        if let (Place::Argument(offset), 2, 64) = (place, pieces.count, ty.bits()) {
            return self.give(
                instruction,
                Ok(self.builder.op(Op::Argument(offset), Type::Wide, &[])),
            );
        }
        let load = |offset| {
            self.load(place, offset, pieces.access)
                .extend_from(ty.bits(), ty.is_signed())
        };
        let words: Words<'b> = pieces.offsets().map(load).collect();
        self.registers.write_words(destination, &words);
        Ok(())
    }

    pub(super) fn lift_store(&self, instruction: &Instruction) -> Lifted {
        let pieces = Pieces::of(instruction);
        let place = self.place(instruction, &pieces)?;
        let words = self
            .registers
            .read_words(&instruction.operands[0], instruction.ty);
        for (offset, word) in pieces.offsets().zip(words) {
            self.store(place, offset, pieces.access, word)?;
        }
        Ok(())
    }

    fn place(&self, instruction: &Instruction, pieces: &Pieces) -> Lifted<Place<'b>> {
        let (segment, Operand::Address(address)) = (instruction.segment, &instruction.operands[1])
        else {
            return Err(Refusal::Unsupported);
        };
        if segment == Segment::Kernarg
            && let Some(offset) = self.argument_offset(address, pieces)
        {
            return Ok(Place::Argument(offset));
        }
        let address = self.segment_address(address, segment)?;
        Ok(
            match is_private(segment) && self.source.segments.is_interleaved {
                true => Place::Interleaved(address),
                false => Place::Device(self.device_address(address, segment, pieces.access)),
            },
        )
    }

    fn device_address(&self, address: Val<'b>, segment: Segment, access: Access) -> Val<'b> {
        if segment == Segment::Group || is_private(segment) {
            return self.segment_base(segment) + address;
        }
        let unpromised = if access.align < access.bytes {
            access.bytes
        } else {
            1
        };
        match address.ty() {
            Type::Wide => address.unary(Op::Resolve(unpromised), Type::Word),
            _ => address,
        }
    }

    /// The offset of an access that is sure to be aligned and among the arguments.
    fn argument_offset(&self, address: &Address, pieces: &Pieces) -> Option<u32> {
        let base = self
            .variable_offset(address)
            .filter(|_| address.register.is_none())?;
        let offset = base.checked_add(address.offset.try_into().ok()?)?;
        let end = offset.checked_add(pieces.count * pieces.bytes())?;
        (end <= self.source.segments.kernarg.bytes && offset.is_multiple_of(pieces.bytes()))
            .then_some(offset)
    }

    /// The device address of the work-item's word that holds the byte at `offset`.
    fn interleaved_word(&self, offset: Val<'b>) -> Val<'b> {
        self.private_base() + (offset & !3) * LANES as u32 + self.builder.lane_id() * 4
    }

    /// The result may have other bytes above those asked for.
    fn load(&self, place: Place<'b>, offset: u32, access: Access) -> Val<'b> {
        let (word, byte) = match place {
            Place::Device(start) => return (start + offset).unary(Op::Load(access), Type::Word),
            Place::Interleaved(start) => {
                let word = self.interleaved_word(start + offset);
                (word.unary(Op::Load(WHOLE_WORD), Type::Word), start + offset)
            }
            Place::Argument(start) => {
                let word = self.dispatch(register::KERNARG) + ((start + offset) & !3);
                (
                    word.unary(Op::ConstantLoad, Type::Word),
                    self.builder.word(start + offset),
                )
            }
        };
        if access.bytes == 4 {
            word
        } else {
            word >> (byte << 3)
        }
    }

    fn store(&self, place: Place<'b>, offset: u32, access: Access, value: Val<'b>) -> Lifted {
        let b = self.builder;
        let (address, access, value) = match place {
            Place::Device(start) => (start + offset, access, value),
            Place::Interleaved(start) if access.bytes == 4 => {
                (self.interleaved_word(start + offset), WHOLE_WORD, value)
            }
            Place::Interleaved(start) => {
                // No other work-item has a share in this word, so it may be read and written whole.
                let (address, shift) =
                    (self.interleaved_word(start + offset), (start + offset) << 3);
                let old = address.unary(Op::Load(WHOLE_WORD), Type::Word);
                let field = low_bits(value, b.word(8 * u32::from(access.bytes))) << shift;
                (
                    address,
                    WHOLE_WORD,
                    old ^ ((old ^ (value << shift)) & field),
                )
            }
            Place::Argument(_) => return Err(Refusal::Unsupported),
        };
        b.op(Op::Store(access), Type::Void, &[address, value]);
        Ok(())
    }
}
