//! Loads and stores, as accesses of at most a word each.

use std::cell::RefCell;

use hsail::source_info::AccessMarks;
use hsail::{Address, Instruction, Operand, Segment};
use nyuzi_isa::LANES;

use rustc_hash::FxHashMap;

use super::registers::Words;
use super::{Lifted, Lifter, Refusal};
use crate::ir::{Access, Op, Query, Type, Val, Var};
use crate::library::bits::low_bits;
use crate::segments::is_private;

/// The words of private memory that live in registers, by offset.
pub(super) type PromotedWords = RefCell<FxHashMap<u32, Var>>;

/// Where the pieces of an access lie.
#[derive(Clone, Copy)]
enum Storage<'b> {
    /// From this device address on.
    Device(Val<'b>),
    /// From this offset on in memory that is only accessed in whole words. No piece crosses one.
    Words(WordStore, Val<'b>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum WordStore {
    Interleaved,
    /// The offset is constant.
    Promoted,
    /// The offset is constant.
    Arguments,
}

/// The accesses that an instruction makes, one after the other.
struct Pieces {
    access: Access,
    count: u32,
}

impl Pieces {
    fn of(instruction: &Instruction, marks: AccessMarks) -> Self {
        let element_bytes = instruction.ty.bytes();
        let bytes = element_bytes.min(4);
        let align = instruction.alignment.clamp(1, bytes);
        Self {
            access: Access {
                bytes: bytes as u8,
                align: align as u8,
                is_volatile: marks.is_volatile,
            },
            count: instruction.operands[0].elements().len() as u32 * element_bytes / bytes,
        }
    }

    fn bytes(&self) -> u32 {
        self.access.bytes.into()
    }

    fn offsets(&self) -> impl Iterator<Item = u32> + '_ {
        (0..self.count).map(|index| index * self.bytes())
    }
}

impl<'b> Lifter<'b> {
    pub(super) fn lift_load(&self, instruction: &Instruction, marks: AccessMarks) -> Lifted {
        let ty = instruction.ty;
        let pieces = Pieces::of(instruction, marks);
        let storage = self.storage(instruction, &pieces)?;
        let load = |offset| {
            self.load(storage, offset, pieces.access)
                .extend_from(ty.bits(), ty.is_signed())
        };
        let words: Words<'b> = pieces.offsets().map(load).collect();
        if marks.is_volatile {
            self.builder.effect(Op::Poll, &[]);
        }
        if let (Storage::Words(WordStore::Arguments, offset), &[low, high], 64) =
            (storage, words.as_slice(), ty.bits())
        {
            let argument = low
                .pair(high)
                .unary(Op::Argument(constant(offset)), Type::Wide);
            return self.write_result(instruction, Ok(argument));
        }
        self.registers.write_words(&instruction.operands[0], &words);
        Ok(())
    }

    pub(super) fn lift_store(&self, instruction: &Instruction, marks: AccessMarks) -> Lifted {
        let pieces = Pieces::of(instruction, marks);
        let storage = self.storage(instruction, &pieces)?;
        let words = self
            .registers
            .read_words(&instruction.operands[0], instruction.ty);
        for (offset, word) in pieces.offsets().zip(words) {
            self.store(storage, offset, pieces.access, word);
        }
        Ok(())
    }

    fn storage(&self, instruction: &Instruction, pieces: &Pieces) -> Lifted<Storage<'b>> {
        let (segment, Operand::Address(address)) = (instruction.segment, &instruction.operands[1])
        else {
            return Err(Refusal::Unsupported);
        };
        if segment == Segment::Kernarg
            && let Some(offset) = self.argument_offset(address, pieces)
        {
            return Ok(Storage::Words(
                WordStore::Arguments,
                self.builder.word(offset),
            ));
        }
        Ok(self.storage_of(
            self.segment_address(address, segment)?,
            segment,
            pieces.access,
        ))
    }

    fn storage_of(&self, address: Val<'b>, segment: Segment, access: Access) -> Storage<'b> {
        let segments = self.source.segments;
        if segments.is_promoted(segment) {
            Storage::Words(WordStore::Promoted, address)
        } else if is_private(segment) && segments.is_interleaved {
            Storage::Words(WordStore::Interleaved, address)
        } else {
            Storage::Device(self.device_address(address, segment, access))
        }
    }

    /// One aligned piece at an offset in private memory. Other bytes may lie above those asked for.
    pub(super) fn load_from_frame(
        &self,
        segment: Segment,
        offset: Val<'b>,
        access: Access,
    ) -> Val<'b> {
        self.load(self.storage_of(offset, segment, access), 0, access)
    }

    pub(super) fn store_in_frame(
        &self,
        segment: Segment,
        offset: Val<'b>,
        access: Access,
        value: Val<'b>,
    ) {
        self.store(self.storage_of(offset, segment, access), 0, access, value);
    }

    pub(super) fn device_address(
        &self,
        address: Val<'b>,
        segment: Segment,
        access: Access,
    ) -> Val<'b> {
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

    fn promoted_word(&self, offset: Val<'b>) -> Var {
        let mut words = self.promoted.borrow_mut();
        *words
            .entry(constant(offset & !3))
            .or_insert_with(|| self.builder.var(Type::Word))
    }

    /// The word that holds the byte at `offset`.
    fn load_word(&self, store: WordStore, offset: Val<'b>) -> Val<'b> {
        match store {
            WordStore::Interleaved => self
                .interleaved_word(offset)
                .unary(Op::Load(Access::WORD), Type::Word),
            WordStore::Promoted => self.builder.get(self.promoted_word(offset)),
            WordStore::Arguments => (self.builder.query(Query::KernargBase) + (offset & !3))
                .unary(Op::ConstantLoad, Type::Word),
        }
    }

    /// The result may have other bytes above those asked for.
    fn load(&self, storage: Storage<'b>, offset: u32, access: Access) -> Val<'b> {
        match storage {
            Storage::Device(start) => (start + offset).unary(Op::Load(access), Type::Word),
            Storage::Words(store, start) if access.bytes == 4 => {
                self.load_word(store, start + offset)
            }
            Storage::Words(store, start) => {
                self.load_word(store, start + offset) >> ((start + offset) << 3)
            }
        }
    }

    fn store(&self, storage: Storage<'b>, offset: u32, access: Access, mut value: Val<'b>) {
        let b = self.builder;
        let (store, offset) = match storage {
            Storage::Device(start) => {
                b.op(Op::Store(access), Type::Void, &[start + offset, value]);
                return;
            }
            Storage::Words(store, start) => (store, start + offset),
        };
        if access.bytes < 4 {
            // No other work-item has a share in this word, so it may be read and written whole.
            let old = self.load_word(store, offset);
            let shift = offset << 3;
            let field = low_bits(value, b.word(8 * u32::from(access.bytes))) << shift;
            value = (old & !field) | ((value << shift) & field);
        }
        match store {
            WordStore::Promoted => b.set(self.promoted_word(offset), value),
            _ => b.effect(
                Op::Store(Access::WORD),
                &[self.interleaved_word(offset), value],
            ),
        }
    }
}

fn constant(offset: Val<'_>) -> u32 {
    offset
        .as_constant()
        .expect("the offset was found to be constant") as u32
}
