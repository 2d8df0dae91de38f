//! Loads and stores.
//!
//! Every pointer has 64 bits. One into group or private memory is the offset with bit 32 set, so
//! that only null is 0. An access takes the low word, and the finalizer drops the other.

use hsail::build::{Mnemonic, Operation};
use hsail::source_info::AccessMarks;
use hsail::{Opcode, Segment, Type, VariableId};
use spirv::{MemoryAccess, Op, StorageClass};

use super::Importer;
use super::chains::is_access_chain;
use super::convert::regroup;
use super::value::{Part, Value};
use crate::code::{Operand, Val};
use crate::error::Result;
use crate::reader::{Id, Instruction, Kind, Scalar};

/// A longer copy is a loop.
const MAX_UNROLLED_PIECES: u64 = 32;

pub(super) fn segment_pointer(offset: Val<'_>) -> Val<'_> {
    offset.resize(Type::U64) | 1_u64 << 32
}

/// An address in a segment, with what is known about the loads and stores that go there.
#[derive(Clone, Copy)]
pub(super) struct Access<'c> {
    pub(super) segment: Segment,
    /// What `base` counts from, if not the segment's start.
    pub(super) variable: Option<VariableId>,
    pub(super) base: Val<'c>,
    pub(super) alignment: u64,
    pub(super) marks: AccessMarks,
}

/// The greatest power of two that divides both.
fn common_alignment(x: u64, y: u64) -> u64 {
    1 << (x | y | 256).trailing_zeros()
}

impl<'c> Access<'c> {
    pub(super) fn new(segment: Segment, base: Val<'c>, alignment: u64) -> Self {
        Self {
            segment,
            variable: None,
            base,
            alignment,
            marks: AccessMarks::default(),
        }
    }

    /// `count` times `stride` bytes further on.
    pub(super) fn advanced(self, count: Val<'c>, stride: u64) -> Self {
        let base = self.base + count.resize(self.base.ty()) * stride;
        Self {
            base,
            alignment: common_alignment(self.alignment, stride),
            ..self
        }
    }

    pub(super) fn address(self, offset: u64) -> Operand {
        match self.variable {
            Some(variable) => self.base.address_in(variable, offset),
            None => self.base.address(offset),
        }
    }

    fn mnemonic(self, opcode: Opcode, offset: u64, scalar: Scalar) -> Mnemonic {
        let alignment = common_alignment(self.alignment, offset).min(scalar.bytes());
        let mnemonic = Mnemonic::new(opcode, scalar.stored_type());
        mnemonic.segment(self.segment).alignment(alignment as u32)
    }

    fn marks_at(self, offset: u64) -> AccessMarks {
        let alignment = if offset == 0 { self.marks.alignment } else { 0 };
        AccessMarks {
            alignment,
            ..self.marks
        }
    }

    pub(super) fn load(self, offset: u64, scalar: Scalar) -> Val<'c> {
        if scalar == Scalar::Bool {
            return (self.load(offset, Scalar::Integer(8)) & 1).ne(0);
        }
        let mnemonic = self.mnemonic(Opcode::Ld, offset, scalar);
        let code = self.base.code();
        let result = code.body().new_register(scalar.holder());
        let address = vec![self.address(offset)];
        // A read can be a mistake even if its value is never used.
        let load = if code.output().is_for_checks {
            Operation::effect(mnemonic, Some(result), address)
        } else {
            Operation::pure(mnemonic, result, address)
        };
        code.body().push(load.marked(self.marks_at(offset)));
        Val::in_register(code, scalar.holder(), result)
    }

    pub(super) fn store(self, offset: u64, Part { val, scalar }: Part<'c>) {
        let val = match (scalar, val.as_constant()) {
            (Scalar::Bool, _) => val.convert(Type::U32),
            (Scalar::Integer(_), Some(_)) => Part { val, scalar }.unsigned(),
            _ => val,
        };
        let mnemonic = self.mnemonic(Opcode::St, offset, scalar);
        let store = Operation::effect(mnemonic, None, vec![val.into(), self.address(offset)]);
        self.base
            .code()
            .body()
            .push(store.marked(self.marks_at(offset)));
    }

    pub(super) fn copy_from(self, mut source: Self, bytes: Val<'c>) {
        let known = bytes.as_constant();
        let size = common_alignment(self.alignment | source.alignment, known.unwrap_or(1) | 4);
        let scalar = Scalar::Integer(8 * size as u32);
        // A struct may be copied before all of its bytes are set.
        source.marks.is_copy |= matches!(source.segment, Segment::Group | Segment::Private);
        let copy = |to: Self, from: Self, offset| {
            let val = from.load(offset, scalar);
            to.store(offset, Part { val, scalar });
        };
        if let Some(bytes) = known.filter(|bytes| bytes / size <= MAX_UNROLLED_PIECES) {
            return (0..bytes / size).for_each(|index| copy(self, source, index * size));
        }
        let code = bytes.code();
        let count = bytes.resize(Type::U32) >> size.ilog2();
        let index = count.number(0).to_variable();
        code.repeat_while(
            || index.lt(count),
            || {
                copy(self.advanced(index, size), source.advanced(index, size), 0);
                index.set(index + 1);
            },
        );
    }
}

/// What the memory operands of an instruction state. A copy may have a set for each of its pointers.
#[derive(Default)]
struct MemoryOperands {
    /// The least.
    alignment: Option<u64>,
    is_volatile: bool,
}

impl MemoryOperands {
    fn read(operands: &[u32]) -> Self {
        let mut stated = Self::default();
        let mut words = operands.iter().copied();
        while let Some(mask) = words.next().map(MemoryAccess::from_bits_retain) {
            stated.is_volatile |= mask.contains(MemoryAccess::VOLATILE);
            if mask.contains(MemoryAccess::ALIGNED) {
                let bytes = words.next().unwrap_or(1).max(1).into();
                stated.alignment = Some(common_alignment(stated.alignment.unwrap_or(0), bytes));
            }
        }
        stated
    }
}

impl<'c> Importer<'c> {
    /// Where a pointer points, and the type that is there.
    pub(super) fn pointee(&self, pointer: &Value<'c>) -> Result<(Access<'c>, Id)> {
        let (class, target) = self.module.pointer(pointer.ty)?;
        let (segment, address_type) = match class {
            StorageClass::CrossWorkgroup | StorageClass::UniformConstant => {
                (Segment::Global, Type::U64)
            }
            StorageClass::Workgroup => {
                self.sees_groups.set(true);
                (Segment::Group, Type::U32)
            }
            StorageClass::Function => (Segment::Private, Type::U32),
            class => return Err(unsupported!("an access in the address space {class:?}")),
        };
        let (variable, offset) = pointer.within.unzip();
        let base = offset.unwrap_or(pointer.only()?.val).resize(address_type);
        let alignment = self.module.ty(target)?.alignment;
        let access = Access::new(segment, base, alignment);
        Ok((Access { variable, ..access }, target))
    }

    /// As [`Self::pointee`], for an instruction with these memory operands.
    fn accessed(&self, pointer: Id, operands: &[u32]) -> Result<(Access<'c>, Id)> {
        let (mut access, target) = self.pointee(&self.value(pointer)?)?;
        let stated = MemoryOperands::read(operands);
        access.alignment = stated.alignment.unwrap_or(access.alignment);
        // Nobody else can change private memory.
        access.marks.is_volatile = stated.is_volatile && access.segment != Segment::Private;
        // A vector is accessed element by element, so nothing else would tell of its own alignment.
        let is_vector = matches!(self.module.ty(target)?.kind, Kind::Vector(..));
        if self.is_for_checks() && is_vector && access.segment != Segment::Private {
            access.marks.alignment = access.alignment as u32;
        }
        Ok((access, target))
    }

    /// The pieces in which a value is moved, if not its scalars: words for a vector of small
    /// elements, and bytes for an integer that does not fill its register's share of memory.
    fn pieces(&self, ty: Id, access: Access) -> Result<Option<(Scalar, u64)>> {
        let layout = self.module.ty(ty)?;
        Ok(match layout.kind {
            Kind::Scalar(scalar) => {
                let bytes = scalar.bits().div_ceil(8);
                (!bytes.is_power_of_two()).then_some((Scalar::Integer(8), bytes.into()))
            }
            Kind::Vector(_, count) if access.alignment >= 4 => {
                let bits = u64::from(self.element(ty)?.bits());
                (matches!(bits, 8 | 16) && bits * count % 32 == 0)
                    .then_some((Scalar::Integer(32), bits * count / 32))
            }
            _ => None,
        })
    }

    pub(super) fn load(&self, access: Access<'c>, ty: Id) -> Result<Vec<Val<'c>>> {
        let Some((scalar, count)) = self.pieces(ty, access)? else {
            return Ok(self
                .module
                .parts(ty)?
                .into_iter()
                .map(|(scalar, offset)| access.load(offset, scalar))
                .collect());
        };
        let piece = |index| Part {
            val: access.load(index * scalar.bytes(), scalar),
            scalar,
        };
        let mut vals = regroup(&Vec::from_iter((0..count).map(piece)), self.element(ty)?);
        vals.truncate(self.module.ty(ty)?.parts as usize);
        Ok(vals)
    }

    pub(super) fn store(&self, access: Access<'c>, value: &Value<'c>) -> Result {
        match self.pieces(value.ty, access)? {
            Some((scalar, _)) => {
                for (index, val) in (0..).zip(regroup(&value.parts, scalar)) {
                    access.store(index * scalar.bytes(), Part { val, scalar });
                }
            }
            None => {
                for (&part, (_, offset)) in value.parts.iter().zip(self.module.parts(value.ty)?) {
                    access.store(offset, part);
                }
            }
        }
        Ok(())
    }

    pub(super) fn read_memory(&self, instruction: Instruction) -> Result<Option<Vec<Val<'c>>>> {
        if instruction.op == Op::Load {
            let [ty, _, pointer] = instruction.take()?;
            return self
                .load(self.accessed(pointer, instruction.from(3))?.0, ty)
                .map(Some);
        }
        if !is_access_chain(instruction.op) {
            return Ok(None);
        }
        let base = self.value(instruction.take::<3>()?[2])?;
        Ok(Some(vec![self.follow_chain(
            instruction,
            base.ty,
            base.only()?.val,
        )?]))
    }

    pub(super) fn write_memory(&mut self, instruction: Instruction) -> Result {
        let [target, source] = instruction.take()?;
        let operands = instruction.from(if instruction.op == Op::CopyMemorySized {
            3
        } else {
            2
        });
        let (access, ty) = self.accessed(target, operands)?;
        let bytes = match instruction.op {
            Op::Store => {
                let value = self.value(source)?;
                if self.defer_store(access, target, &value, instruction.location)? {
                    return Ok(());
                }
                return self.store_changes(access, target, &value);
            }
            Op::CopyMemory => self.code.constant(Type::U64, self.module.ty(ty)?.bytes),
            _ => self.scalar(instruction.take::<3>()?[2])?.unsigned(),
        };
        let [mut to, mut from] =
            [access, self.accessed(source, operands)?.0].map(|it| self.copying(it));
        to.marks.alignment = 0;
        from.marks.alignment = 0;
        to.copy_from(from, bytes);
        if let Some(bytes) = bytes
            .as_constant()
            .filter(|_| to.segment == Segment::Global)
        {
            self.show_copied_members(source, from, bytes);
        }
        Ok(())
    }

    /// In SPIR-V that [`crate::llvm`] has had no part in, one element of a vector is set by loading
    /// and storing all. Other work-items may own the rest, so what has not changed is left alone.
    fn store_changes(&mut self, access: Access<'c>, pointer: Id, value: &Value<'c>) -> Result {
        let known = self
            .known_vectors
            .remove(&pointer)
            .map(|(_, vals)| vals)
            .unwrap_or_default();
        let is_there = |index: usize| {
            let register = value.parts[index].val.register();
            register.is_some() && known.get(index).is_some_and(|it| it.register() == register)
        };
        if (0..value.parts.len()).any(is_there) {
            let parts = value
                .parts
                .iter()
                .zip(self.module.parts(value.ty)?)
                .enumerate();
            for (_, (&part, (_, offset))) in parts.filter(|&(index, _)| !is_there(index)) {
                access.store(offset, part);
            }
        } else {
            self.store(access, value)?;
        }
        let (class, _) = self.module.pointer(self.value(pointer)?.ty)?;
        self.known_vectors.retain(|_, (other, _)| *other != class);
        self.note_vector(pointer, value)
    }

    /// Notes that `pointer` points to `value`, if that is a vector.
    pub(super) fn note_vector(&mut self, pointer: Id, value: &Value<'c>) -> Result {
        if matches!(self.module.ty(value.ty)?.kind, Kind::Vector(..)) {
            let (class, _) = self.module.pointer(self.value(pointer)?.ty)?;
            self.known_vectors.insert(pointer, (class, value.vals()));
        }
        Ok(())
    }
}
